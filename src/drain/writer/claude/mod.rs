//! Code shared by the writers that run `claude`: its restrictions, its login and its output.

mod reply;
mod stream;

use std::process::Command;
use std::time::Duration;

use anyhow::Result;
use serde::Deserialize;
use serde_json::{Value, json};

use super::reply::{Fault, Reply, Response};
use super::{
    Call, Checkup, Login, Metering, RunProgram, Writer, WriterProperties, agentic, extract, process,
};
use crate::config::{Billing, Price, Settings, WriterKind};
use crate::store::attempt::{Attempt, Spool};
use crate::store::queue::entry::{Entry, Subject};
use crate::store::quota::QuotaReadings;
use crate::sys::child::{self, Exit, Finished};
use crate::sys::text;

pub const API_KEYS: [&str; 2] = ["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"];
const BASE_URL: &str = "ANTHROPIC_BASE_URL";
const VERSION_DEADLINE: Duration = Duration::from_secs(20);
const OLDEST_TESTED: [u64; 3] = [2, 1, 100];

/// Whether a run may use tools, and so may have done its work without a final answer.
#[derive(Clone, Copy, PartialEq)]
pub enum Tools {
    None,
    Allowed,
}

/// The `extract` writer or, with tools, the `agentic` writer.
pub struct ClaudeWriter(pub Tools);

impl Writer for ClaudeWriter {
    fn properties(&self) -> WriterProperties {
        WriterProperties {
            kind: match self.0 {
                Tools::None => WriterKind::Extract,
                Tools::Allowed => WriterKind::Agentic,
            },
            account: "claude",
            metering: Metering::Reported(Price::of_claude),
            login: Some(Login {
                variables: &[API_KEYS[0], API_KEYS[1], "CLAUDE_CODE_OAUTH_TOKEN"],
                key_variable: API_KEYS[0],
                // Claude Code's transcripts hold no quota figures. Our status line receives and
                // saves them.
                saved_quota_readings: |_| QuotaReadings::new(),
                command: "claude /login",
                advice: "run `claude /login`, or put the variable under \"env\" in Claude Code's settings.json",
            }),
            reads_known_notes: true,
            has_tools: self.0 == Tools::Allowed,
        }
    }

    fn program<'a>(&self, settings: &'a Settings) -> Option<&'a str> {
        Some(&settings.claude_bin)
    }

    fn model(&self, settings: &Settings) -> String {
        settings.model.clone()
    }

    fn signature(&self, _settings: &Settings) -> String {
        <&str>::from(self.properties().kind).into()
    }

    fn destination(&self, settings: &Settings) -> String {
        format!(
            "is sent through your `claude` login to its provider (Anthropic, unless you chose another), model {}",
            settings.model
        )
    }

    /// Describes a call for a dry run, in reflect's wording, which readers of reflect's log expect.
    fn describe_call(&self, settings: &Settings, entry: &Entry) -> String {
        let called = format!(
            "{} -p --model {} ... /reflect",
            settings.claude_bin, settings.model
        );
        match &entry.subject {
            Subject::Skill(skill) => format!("{called} skill-refresh {}", skill.name),
            _ => called,
        }
    }

    /// Returns the error for a run with no output, in reflect's wording so that it gets reflect's
    /// id.
    fn describe_no_output(&self, exit_code: i32, _stderr: &str) -> String {
        format!("claude -p produced no output (exit={exit_code})")
    }

    fn call(&self, call: &Call<'_>) -> Result<Reply> {
        match self.0 {
            Tools::None => extract::call(call),
            Tools::Allowed => agentic::call(call),
        }
    }

    fn recover(&self, attempt: &Attempt, spool: &Spool) -> Result<Reply> {
        match self.0 {
            Tools::None => extract::recover(spool),
            Tools::Allowed => agentic::recover(attempt, spool),
        }
    }

    fn check(&self, settings: &Settings, ask: &RunProgram<'_>) -> Option<Checkup> {
        Some(check(settings, ask))
    }
}

/// Builds a `claude -p` command with no MCP, project files, file mentions or saved session.
pub fn command(call: &Call<'_>, tools: Tools) -> Result<Command> {
    let settings = call.settings;
    let mut command = process::command(&settings.claude_bin, call)?;
    if settings.billing == Billing::Subscription && trusted_base_url(call).is_none() {
        command.env_remove(BASE_URL);
    }
    command
        .envs(restrictions(settings, tools))
        .args(["-p", "--model", &settings.model])
        .args(["--output-format", "stream-json", "--verbose"])
        .args(["--strict-mcp-config", "--no-session-persistence"])
        .args(["--permission-mode", "dontAsk"])
        .args(["--setting-sources", "user"]);
    Ok(command)
}

/// Returns the environment variables that limit what `claude` reads and spends.
fn restrictions(settings: &Settings, tools: Tools) -> Vec<(&'static str, String)> {
    let mut variables = vec![
        ("CLAUDE_CODE_DISABLE_ATTACHMENTS", "1".into()),
        ("CLAUDE_CODE_DISABLE_CLAUDE_MDS", "1".into()),
        ("CLAUDE_CODE_DISABLE_AUTO_MEMORY", "1".into()),
        ("CLAUDE_CODE_MAX_RETRIES", "2".into()),
        (
            "CLAUDE_CODE_MAX_OUTPUT_TOKENS",
            settings.max_output_tokens.0.to_string(),
        ),
    ];
    // Writing the prompt cache costs extra, and a single turn never reads it.
    if tools == Tools::None {
        variables.push(("DISABLE_PROMPT_CACHING", "1".into()));
    }
    variables
}

/// Returns the call's `ANTHROPIC_BASE_URL`, if the subscription's token may be sent there. A URL
/// that comes with an API key is taken for a gateway and refused, unless it is on this machine.
fn trusted_base_url(call: &Call<'_>) -> Option<String> {
    let url = call.variables.get(BASE_URL)?;
    let has_key = API_KEYS.iter().any(|key| call.variables.get(key).is_some());
    let (_, address) = url.split_once("://")?;
    let is_local = ["127.0.0.1:", "localhost:", "[::1]:"]
        .iter()
        .any(|host| address.starts_with(host));
    (is_local || !has_key).then_some(url)
}

/// Returns the value for `--settings`. `env` in the user's settings overrides the process's
/// environment, and `--settings` overrides both.
pub fn overrides(call: &Call<'_>, tools: Tools) -> Value {
    let settings = call.settings;
    let mut overrides = json!({"env": {}});
    for (name, value) in restrictions(settings, tools) {
        overrides["env"][name] = json!(value);
    }
    if settings.billing == Billing::Subscription {
        // Override the URL too: with its key cleared, a gateway in the user's settings would be
        // sent the login's token.
        overrides["env"][BASE_URL] = json!(trusted_base_url(call).unwrap_or_default());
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

/// Changes the fault to `Fault::Install` if `claude` crashed before it began to work and
/// `claude --version` fails too.
pub fn detect_broken_install(mut reply: Reply, call: &Call<'_>) -> Reply {
    let has_crashed = matches!(reply.fault(), Some(Fault::NoOutput(_) | Fault::IsError));
    let had_begun = reply.spent.is_some() || reply.auth_source.is_some();
    if has_crashed
        && !had_begun
        && let Ok(mut command) = process::command(&call.settings.claude_bin, call)
    {
        command.arg("--version");
        let (finished, _) = child::capture(command, VERSION_DEADLINE, Some(call.lock.flock()));
        if has_died(&finished) {
            reply.response = Response::Failed(Fault::Install);
        }
    }
    reply
}

fn has_died(finished: &Finished) -> bool {
    match finished.exit {
        Exit::Code(code) => code != 0,
        Exit::NotStarted(_) => true,
        Exit::TimedOut | Exit::Interrupted | Exit::TooMuchOutput => false,
    }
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

/// Checks the version and login of `claude`. The check sends no request, so only a call can show
/// that a login has expired.
fn check(settings: &Settings, ask: &RunProgram<'_>) -> Checkup {
    let (finished, printed) = ask(&["--version"]);
    if has_died(&finished) {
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
        .split(['.', '-', '+'])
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
