//! The writers: what runs, under what restraint, and what its output means.

pub mod agentic;
pub mod answer;

pub mod reply;
pub mod rules;
mod stream;

use std::fs::File;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};
use serde_json::{Value, json};

use crate::base::child::{self, Exit, Finished, Supervision};
use crate::base::{disk, platform, text};
use crate::cascade::prompt;
use crate::config::{Billing, Settings, WriterKind, long_spelling};

pub const INSTRUCTIONS: &str = include_str!("../../policies/extract-prompt.md");
pub const API_KEYS: [&str; 2] = ["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"];
pub const NOT_FOUND: &str = "is not on PATH, or is not executable";
const WORK: &str = "work";

#[derive(Clone, Copy)]
pub enum Task<'a> {
    Learn,
    RefreshSkill(&'a Path),
}

pub struct Call<'a> {
    pub writer: WriterKind,
    pub task: Task<'a>,
    pub settings: &'a Settings,
    pub prompt: &'a str,
    /// A folder that does not exist yet, for the writer's temporary files and its work.
    pub scratch: &'a Path,
    pub spool: &'a File,
    pub flock: &'a File,
}

/// Roughly what a call with this prompt sends, the instructions included.
pub fn estimate_tokens(prompt: &str) -> u64 {
    text::estimate_tokens(prompt) + text::estimate_tokens(INSTRUCTIONS)
}

/// The program that this writer runs; none for `rules`.
pub fn program(writer: WriterKind, settings: &Settings) -> Option<&str> {
    match writer {
        WriterKind::Extract | WriterKind::Agentic => Some(&settings.claude_bin),
        WriterKind::Command => settings.command.0.first().map(String::as_str),
        WriterKind::Rules => None,
    }
}

/// Runs the writer to its end. Its stdout is in the spool.
pub fn call(call: &Call<'_>) -> Finished {
    let (command, stdin) = match prepare(call) {
        Ok(prepared) => prepared,
        Err(error) => return Finished::without_stderr(Exit::NotStarted(format!("{error:#}"))),
    };
    let supervision = Supervision {
        stdin: stdin.as_bytes(),
        stdout: call.spool,
        deadline: call.settings.timeout,
        flock: Some(call.flock),
    };
    let finished = child::supervise(command, &supervision);
    // From here on, a power cut cannot make us buy this answer again.
    let _ = call.spool.sync_data();
    // Faults are told by phrases in stderr, and a transcript's words must not pass for an outage.
    Finished {
        stderr: prompt::without_echo(&finished.stderr),
        ..finished
    }
}

fn prepare(call: &Call<'_>) -> Result<(Command, String)> {
    let settings = call.settings;
    let name = program(call.writer, settings).unwrap_or_default();
    let found = platform::find_program(name, &platform::search_path());
    let mut command = Command::new(found.with_context(|| format!("`{name}` {NOT_FOUND}"))?);

    let (temporary, work) = (call.scratch.join("tmp"), call.scratch.join(WORK));
    [&temporary, &work]
        .into_iter()
        .try_for_each(|folder| disk::create_folder(folder))?;
    let work = work.canonicalize()?;
    command
        .env("TMPDIR", temporary)
        .current_dir(settings.cwd.as_ref().unwrap_or(&work));
    mark_nested(&mut command);
    withhold_keys(&mut command, settings);

    let stdin = match call.writer {
        WriterKind::Agentic => {
            agentic::prepare(restrain_claude(&mut command, settings), call, &work)?
        }
        WriterKind::Extract => {
            let mut overrides = claude_overrides(settings);
            overrides["disableAllHooks"] = json!(true);
            restrain_claude(&mut command, settings)
                .envs([
                    ("CLAUDE_CODE_SAFE_MODE", "1"),
                    ("DISABLE_PROMPT_CACHING", "1"),
                ])
                .args([
                    "--tools",
                    "",
                    "--disable-slash-commands",
                    "--max-turns",
                    "1",
                ])
                .args([
                    "--settings",
                    &overrides.to_string(),
                    "--system-prompt",
                    INSTRUCTIONS,
                ]);
            call.prompt.to_owned()
        }
        WriterKind::Command | WriterKind::Rules => {
            command.args(settings.command.0.iter().skip(1));
            format!("{INSTRUCTIONS}\n{}", call.prompt)
        }
    };
    Ok((command, stdin))
}

/// Keeps our hooks and reflect's from acting inside a child.
pub fn mark_nested(command: &mut Command) {
    for variable in ["REFLECT_NESTED", "REFLECT_DISABLED"] {
        command
            .env(variable, "1")
            .envs(long_spelling(variable).map(|long| (long, "1")));
    }
}

pub fn withhold_keys(command: &mut Command, settings: &Settings) {
    if settings.billing == Billing::Subscription {
        for key in API_KEYS {
            command.env_remove(key);
        }
    }
}

/// What both of claude's writers share: no MCP, no project files, no file mentions, no saved session.
fn restrain_claude<'a>(claude: &'a mut Command, settings: &Settings) -> &'a mut Command {
    let switches = [
        "CLAUDE_CODE_DISABLE_ATTACHMENTS",
        "CLAUDE_CODE_DISABLE_CLAUDE_MDS",
        "CLAUDE_CODE_DISABLE_AUTO_MEMORY",
    ];
    claude
        .envs(switches.map(|switch| (switch, "1")))
        .env("CLAUDE_CODE_MAX_RETRIES", "2")
        .env(
            "CLAUDE_CODE_MAX_OUTPUT_TOKENS",
            settings.max_output_tokens.0.to_string(),
        )
        .args([
            "-p",
            "--model",
            &settings.model,
            "--output-format",
            "stream-json",
            "--verbose",
        ])
        .args([
            "--strict-mcp-config",
            "--no-session-persistence",
            "--permission-mode",
            "dontAsk",
        ])
        .args(["--setting-sources", "user"])
}

/// `env` in the user's settings beats the process's environment, and `--settings` beats both.
fn claude_overrides(settings: &Settings) -> Value {
    let mut overrides = json!({"env": {"CLAUDE_CODE_DISABLE_ATTACHMENTS": "1"}});
    if settings.billing == Billing::Subscription {
        API_KEYS
            .into_iter()
            .for_each(|key| overrides["env"][key] = json!(""));
        overrides["apiKeyHelper"] = json!("");
    }
    overrides
}
