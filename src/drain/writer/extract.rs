//! The default writer: one `claude -p` without tools.

use anyhow::Result;
use serde_json::json;

use super::claude::{self, Tools};
use super::process::{self, Process};
use super::reply::Reply;
use super::{Call, instructions};
use crate::store::attempt::Spool;

pub fn call(call: &Call<'_>) -> Result<Reply> {
    let finished = process::run(prepare(call), call);
    let reply = claude::read(call.spool, &finished, Tools::None)?;
    Ok(claude::detect_broken_install(reply, call))
}

pub fn recover(spool: &Spool) -> Result<Reply> {
    claude::read(spool, &process::interrupted(), Tools::None)
}

fn prepare(call: &Call<'_>) -> Result<Process> {
    let mut overrides = claude::overrides(call, Tools::None);
    overrides["disableAllHooks"] = json!(true);
    let mut command = claude::command(call, Tools::None)?;
    command
        .env("CLAUDE_CODE_SAFE_MODE", "1")
        .args([
            "--tools",
            "",
            "--disable-slash-commands",
            "--max-turns",
            "1",
        ])
        .args(["--settings", &overrides.to_string()])
        .args(["--system-prompt", instructions(&call.attempt.work)]);
    Ok(Process {
        command,
        stdin: call.prompt.to_owned(),
    })
}
