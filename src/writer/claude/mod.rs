//! What the writers that run `claude` share: its restraints, its login and its output.

mod reply;
mod stream;

use std::process::Command;

use anyhow::Result;
use serde::Deserialize;
use serde_json::{Value, json};

use super::agentic::Agentic;
use super::reply::Reply;
use super::{Ask, Call, Login, Metering, Traits, process};
use crate::base::child::{Exit, Finished};
use crate::base::text;
use crate::config::{Billing, Settings};
use crate::model::entry::Entry;
use crate::model::usage::Usage;
use crate::state::attempts::Spool;
use crate::writer::Checkup;

pub const API_KEYS: [&str; 2] = ["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"];
const OLDEST_TESTED: [u64; 3] = [2, 1, 100];

/// Whether a run may use tools, and so may have done its work without a final answer.
#[derive(Clone, Copy, PartialEq)]
pub enum Tools {
    None,
    Allowed,
}

pub fn traits(name: &'static str) -> Traits {
    Traits {
        name,
        account: "claude",
        metering: Metering::Priced(Usage::at_list_prices),
        login: Some(Login {
            variables: &[API_KEYS[0], API_KEYS[1], "CLAUDE_CODE_OAUTH_TOKEN"],
            key_variable: API_KEYS[0],
            advice: "run `claude /login`, or put the variable under \"env\" in Claude Code's settings.json",
        }),
        reads_known_notes: true,
        skill_editor: Some(&Agentic),
    }
}

pub fn destination(settings: &Settings) -> String {
    format!(
        "is sent through your `claude` login to its provider (Anthropic, unless you chose another), model {}",
        settings.model
    )
}

/// In reflect's words, which its log readers know.
pub fn describe_call(settings: &Settings, entry: &Entry) -> String {
    let called = format!(
        "{} -p --model {} ... /reflect",
        settings.claude_bin, settings.model
    );
    match &entry.skill {
        Some(skill) => format!("{called} skill-refresh {}", skill.name),
        None => called,
    }
}

/// In reflect's words, so that the error gets reflect's id.
pub fn describe_silence(exit_code: i32) -> String {
    format!("claude -p produced no output (exit={exit_code})")
}

/// `claude -p` with no MCP, no project files, no file mentions and no saved session.
pub fn command(call: &Call<'_>) -> Result<Command> {
    let settings = call.settings;
    let mut command = process::command(&settings.claude_bin, call)?;
    command
        .env("CLAUDE_CODE_DISABLE_ATTACHMENTS", "1")
        .env("CLAUDE_CODE_DISABLE_CLAUDE_MDS", "1")
        .env("CLAUDE_CODE_DISABLE_AUTO_MEMORY", "1")
        .env("CLAUDE_CODE_MAX_RETRIES", "2")
        .env(
            "CLAUDE_CODE_MAX_OUTPUT_TOKENS",
            settings.max_output_tokens.0.to_string(),
        )
        .args(["-p", "--model", &settings.model])
        .args(["--output-format", "stream-json", "--verbose"])
        .args(["--strict-mcp-config", "--no-session-persistence"])
        .args(["--permission-mode", "dontAsk"])
        .args(["--setting-sources", "user"]);
    Ok(command)
}

/// What to give as `--settings`. `env` in the user's settings beats the process's environment, and
/// this beats both.
pub fn overrides(settings: &Settings) -> Value {
    let mut overrides = json!({"env": {"CLAUDE_CODE_DISABLE_ATTACHMENTS": "1"}});
    if settings.billing == Billing::Subscription {
        for key in API_KEYS {
            overrides["env"][key] = json!("");
        }
        overrides["apiKeyHelper"] = json!("");
    }
    overrides
}

pub fn read(spool: &Spool, finished: &Finished, tools: Tools) -> Result<Reply> {
    process::read(spool, finished, |stdout| {
        reply::interpret(stdout, finished, tools)
    })
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct AuthStatus {
    logged_in: bool,
    #[serde(default)]
    auth_method: String,
}

impl AuthStatus {
    fn who_is_billed(&self) -> &'static str {
        if self.auth_method.to_lowercase().contains("key") {
            "an API key"
        } else if self.auth_method == "third_party" {
            "a cloud provider"
        } else {
            "the subscription"
        }
    }
}

/// Asks for the version and the login. That sends no request, so only a call can show that a login
/// has expired.
pub fn check(settings: &Settings, ask: &Ask<'_>) -> Checkup {
    let (finished, printed) = ask(&["--version"]);
    if matches!(finished.exit, Exit::NotStarted(_) | Exit::Code(126 | 127)) {
        return Checkup::DoesNotStart {
            state: format!(
                "claude does not start. {}",
                text::one_line(&finished.stderr)
            ),
            fix: "reinstall claude".into(),
        };
    }
    let first_word = printed.split_whitespace().next().unwrap_or_default();
    let is_version = first_word.starts_with(|c: char| c.is_ascii_digit());
    let version = if is_version {
        text::head(first_word, 30)
    } else {
        "of unknown version"
    };

    let (_, status) = ask(&["auth", "status"]);
    let login = match serde_json::from_str::<AuthStatus>(&status) {
        Ok(status) if status.logged_in => {
            format!("logged in; {} is billed", status.who_is_billed())
        }
        Ok(_) => {
            return Checkup::LoggedOut {
                state: format!("claude {version} is not logged in"),
            };
        }
        Err(_) => "its login could not be checked".into(),
    };
    let numbers: Vec<u64> = version
        .split('.')
        .filter_map(|number| number.parse().ok())
        .collect();
    if !numbers.is_empty() && numbers[..] < OLDEST_TESTED[..] {
        return Checkup::Old {
            state: format!("claude {version}, {login}"),
            fix: "claude update".into(),
        };
    }
    Checkup::Ready {
        state: format!("claude {version}, model {}, {login}", settings.model),
    }
}
