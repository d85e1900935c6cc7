//! The default writer: one `claude -p` without tools.

use anyhow::Result;
use serde_json::json;

use super::claude::{self, Tools};
use super::process::{self, Process};
use super::reply::Reply;
use super::{Ask, Call, Checkup, Traits, Writer, instructions};
use crate::config::Settings;
use crate::store::attempt::{Attempt, Spool};
use crate::store::queue::entry::Entry;

pub struct Extract;

impl Writer for Extract {
    fn traits(&self) -> Traits {
        claude::traits("extract", Tools::None)
    }

    fn program<'a>(&self, settings: &'a Settings) -> Option<&'a str> {
        Some(&settings.claude_bin)
    }

    fn missing_setting(&self, _settings: &Settings) -> Option<String> {
        None
    }

    fn model(&self, settings: &Settings) -> String {
        settings.model.clone()
    }

    fn signature(&self, _settings: &Settings) -> String {
        self.traits().name.into()
    }

    fn destination(&self, settings: &Settings) -> String {
        claude::destination(settings)
    }

    fn describe_call(&self, settings: &Settings, entry: &Entry) -> String {
        claude::describe_call(settings, entry)
    }

    fn describe_silence(&self, exit_code: i32, _stderr: &str) -> String {
        claude::describe_silence(exit_code)
    }

    fn call(&self, call: &Call<'_>) -> Result<Reply> {
        let finished = process::run(prepare(call), call);
        let reply = claude::read(call.spool, &finished, Tools::None)?;
        Ok(claude::blame_install(reply, call))
    }

    fn recover(&self, _attempt: &Attempt, spool: &Spool) -> Result<Reply> {
        claude::read(spool, &process::cut_off(), Tools::None)
    }

    fn check(&self, settings: &Settings, ask: &Ask<'_>) -> Option<Checkup> {
        Some(claude::check(settings, ask))
    }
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
