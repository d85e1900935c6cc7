//! Says what a writer's run came to: by error kind, then by status, then by text.

use super::answer;
use super::stream::{Event, Stream};
use crate::base::child::{Exit, Finished, MAX_STDOUT_BYTES};
use crate::base::{named_enum, text};
use crate::config::WriterKind;
use crate::model::lesson::Answer;
use crate::model::outcome::TIMEOUT_EXIT;
use crate::model::quota::{DEFAULT_WINDOW, Reading, Readings};
use crate::model::usage::Usage;

/// Phrases in a lower-cased error, and what they mean. The first match wins.
const PHRASES: [(Fault, &[&str]); 6] = [
    (
        Fault::Billing,
        &[
            "credit balance is too low",
            "insufficient_quota",
            "insufficient credits",
        ],
    ),
    (
        Fault::Auth,
        &[
            "not logged in",
            "invalid api key",
            "failed to authenticate",
            "/login",
            "token has expired",
            "unauthorized",
            "no key found",
            "api error: 401",
            "api error: 403",
        ],
    ),
    (
        Fault::Install,
        &[
            "unknown option",
            "unknown flag",
            "no such option",
            "unexpected argument",
            "issue with the selected model",
            "unknown model",
            "model not found",
            "try pulling it",
            "cannot be used with root",
            "command not found",
            "cannot find module",
        ],
    ),
    (
        Fault::Oversized,
        &[
            "prompt is too long",
            "context window",
            "maximum context length",
            "context length exceeded",
            "conversation is too long",
            "request too large",
            "stdin input exceeds",
        ],
    ),
    (
        Fault::Provider,
        &[
            "api error: 5",
            "connection refused",
            "connection error",
            "could not connect",
            "unable to connect",
            "connection to the api",
            "request timed out",
            "temporarily limiting",
            "you've hit your",
            "econnreset",
            "enotfound",
        ],
    ),
    (
        Fault::Poisoned,
        &[
            "session exhausted",
            "session limit reached",
            "no longer able to continue",
        ],
    ),
];
const THROTTLING: [&str; 5] = [
    "rate limit",
    "rate_limit",
    "overloaded",
    "quota exceeded",
    "exceeded your quota",
];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fault {
    Auth,
    Billing,
    Install,
    Provider,
    Oversized,
    /// The writer says that it cannot go on with this input.
    Poisoned,
    /// Exit code 124 is a timeout.
    NoOutput(i32),
    Exit(i32),
    IsError,
    InvalidOutput,
    NoTurns,
    /// An agentic run reached its turn cap, perhaps with some work done.
    TurnCap,
    Interrupted,
}

named_enum! {
    /// reflect's classes of writer output.
    pub enum Class { Valid = "valid", Idle = "idle", Poisoned = "poisoned", Malformed = "malformed", Prose = "prose" }
}

pub struct Reply {
    pub answer: Result<Answer, Fault>,
    pub class: Class,
    /// What the writer said went wrong. Not scrubbed.
    pub detail: String,
    pub terminal_reason: String,
    /// `None` when the writer reported nothing.
    pub spent: Option<Spent>,
    pub auth_source: Option<String>,
    pub quota: Readings,
    /// The tools that an agentic run was refused.
    pub denied: Vec<String>,
}

#[derive(Clone, Copy, Default)]
pub struct Spent {
    pub usage: Usage,
    pub cost_usd: f64,
    pub turns: u64,
}

impl Reply {
    pub fn answered(answer: Answer) -> Self {
        let (quota, denied) = Default::default();
        Self {
            answer: Ok(answer),
            class: Class::Valid,
            detail: String::new(),
            terminal_reason: String::new(),
            spent: None,
            auth_source: None,
            quota,
            denied,
        }
    }

    fn failed(fault: Fault, class: Class, detail: &str) -> Self {
        let class = if matches!(fault, Fault::Oversized | Fault::Poisoned) {
            Class::Poisoned
        } else {
            class
        };
        Self {
            answer: Err(fault),
            class,
            detail: detail.trim().to_owned(),
            ..Self::answered(Answer::default())
        }
    }

    pub fn read(writer: WriterKind, stdout: &[u8], finished: &Finished) -> Self {
        if finished.exit == Exit::Flooded || stdout.len() as u64 > MAX_STDOUT_BYTES {
            let detail = format!(
                "the writer printed more than the limit of {} MiB",
                MAX_STDOUT_BYTES >> 20
            );
            return Self::failed(Fault::InvalidOutput, Class::Malformed, &detail);
        }
        let printed = String::from_utf8_lossy(stdout);
        if !writer.runs_claude() {
            return from_command(&printed, finished);
        }
        let stream = Stream::parse(stdout);
        let mut reply = match &stream.result {
            Some(result) => from_result(writer, result, &stream, finished),
            None => from_cut_stream(writer, &printed, &stream, finished),
        };
        if let Some(result) = &stream.result {
            reply.spent = Some(Spent {
                usage: result.usage(),
                cost_usd: result.total_cost_usd,
                turns: result.num_turns,
            });
            reply.terminal_reason.clone_from(&result.terminal_reason);
            reply.denied = result
                .permission_denials
                .iter()
                .map(|denial| denial.tool_name.clone())
                .collect();
        }
        reply.auth_source = stream.auth_source.map(|source| {
            if source == "none" {
                "login".into()
            } else {
                source
            }
        });
        reply.quota = stream.quota;
        if reply.quota.is_empty()
            && reply.answer.is_err()
            && is_throttled(&finished.stderr.to_lowercase())
        {
            reply
                .quota
                .insert(DEFAULT_WINDOW.into(), Reading::rejected());
        }
        reply
    }
}

fn class_of(unusable: &str) -> Class {
    match unusable.trim().chars().next() {
        None => Class::Idle,
        Some('{' | '[') => Class::Malformed,
        Some(_) => Class::Prose,
    }
}

fn is_throttled(text: &str) -> bool {
    THROTTLING.iter().any(|phrase| text.contains(phrase))
        || text
            .split(|c: char| !c.is_alphanumeric() && c != '.')
            .any(|word| matches!(word.trim_end_matches('.'), "429" | "529"))
}

fn fault_by_text(text: &str) -> Option<Fault> {
    let text = text.to_lowercase();
    let known = PHRASES
        .iter()
        .find(|(_, phrases)| phrases.iter().any(|phrase| text.contains(phrase)));
    known
        .map(|(fault, _)| *fault)
        .or_else(|| is_throttled(&text).then_some(Fault::Provider))
}

fn fault_by_kind(kind: &str, status: u64) -> Option<Fault> {
    match (kind, status) {
        ("authentication_failed", _) => Some(Fault::Auth),
        ("billing_error", _) => Some(Fault::Billing),
        ("model_not_found", _) => Some(Fault::Install),
        ("rate_limit" | "server_error", _) => Some(Fault::Provider),
        (_, 401 | 403) => Some(Fault::Auth),
        (_, 402) => Some(Fault::Billing),
        (_, 404) => Some(Fault::Install),
        (_, 413) => Some(Fault::Oversized),
        (_, 408 | 429 | 500..) => Some(Fault::Provider),
        _ => None,
    }
}

fn from_result(writer: WriterKind, result: &Event, stream: &Stream, finished: &Finished) -> Reply {
    let said = result
        .result
        .clone()
        .unwrap_or_else(|| result.errors.join("; "));
    let said = if said.is_empty() && result.is_error != Some(false) {
        result.subtype.clone()
    } else {
        said
    };
    let structured = result
        .structured_output
        .as_ref()
        .map(ToString::to_string)
        .unwrap_or_default();
    let answer = answer::parse(&structured)
        .or_else(|_| answer::parse(&stream.text))
        .or_else(|_| answer::parse(&said));
    let hit_turn_cap = result.terminal_reason == "max_turns" || result.subtype == "error_max_turns";
    let failed = |fault| Reply::failed(fault, Class::Valid, &said);

    if hit_turn_cap && writer == WriterKind::Agentic {
        return failed(Fault::TurnCap);
    }
    if hit_turn_cap || result.is_error != Some(false) {
        let stopped = result.terminal_reason.starts_with("aborted");
        return match answer {
            // It was paid for, whatever ended the run afterwards.
            Ok(answer) if hit_turn_cap || result.terminal_reason == "budget_exhausted" => {
                Reply::answered(answer)
            }
            _ if stopped => failed(if finished.exit == Exit::TimedOut {
                Fault::NoOutput(TIMEOUT_EXIT)
            } else {
                Fault::Interrupted
            }),
            _ => {
                let by_kind = fault_by_kind(&stream.error_kind, result.api_error_status);
                failed(
                    by_kind
                        .or_else(|| fault_by_text(&said))
                        .unwrap_or(Fault::IsError),
                )
            }
        };
    }
    match (&finished.exit, answer) {
        (Exit::Code(code @ (..=-1 | 1..)), _) => failed(Fault::Exit(*code)),
        _ if result.num_turns == 0 || content_is_unknown_command(&said) => failed(Fault::NoTurns),
        (_, Ok(answer)) => Reply::answered(answer),
        // An agentic run answers with the files that it writes.
        _ if writer == WriterKind::Agentic => Reply::answered(Answer::default()),
        (_, Err(reason)) => invalid(&reason, &said),
    }
}

fn content_is_unknown_command(said: &str) -> bool {
    [
        "Unknown skill:",
        "Unknown command:",
        "Unknown slash command:",
    ]
    .iter()
    .any(|opening| said.starts_with(opening))
}

fn invalid(reason: &str, said: &str) -> Reply {
    Reply::failed(
        Fault::InvalidOutput,
        class_of(said),
        &format!("{reason}: {said}"),
    )
}

/// `claude` ended, or was ended, before its result.
fn from_cut_stream(
    writer: WriterKind,
    printed: &str,
    stream: &Stream,
    finished: &Finished,
) -> Reply {
    if writer == WriterKind::Extract
        && let Ok(answer) = answer::parse(&stream.text)
    {
        return Reply::answered(answer);
    }
    if let Some((status, kind)) = &stream.retrying
        && finished.exit == Exit::TimedOut
    {
        let detail = format!("still retrying at the deadline (status {status}, {kind})");
        return Reply::failed(
            fault_by_kind(kind, *status).unwrap_or(Fault::Provider),
            Class::Valid,
            &detail,
        );
    }
    if stream.has_events || printed.trim().is_empty() || !matches!(finished.exit, Exit::Code(_)) {
        return without_output(finished);
    }
    let fault = fault_by_text(printed)
        .or_else(|| fault_by_text(&finished.stderr))
        .unwrap_or(Fault::IsError);
    Reply::failed(
        fault,
        class_of(printed),
        &format!("not the CLI's JSON: {printed}"),
    )
}

fn from_command(printed: &str, finished: &Finished) -> Reply {
    match (&finished.exit, answer::parse(&text::printable(printed))) {
        (Exit::Code(code @ (..=-1 | 1..)), _) if !printed.trim().is_empty() => {
            let said = format!("{} {printed}", finished.stderr);
            Reply::failed(
                fault_by_text(&finished.stderr).unwrap_or(Fault::Exit(*code)),
                Class::Valid,
                &said,
            )
        }
        (_, Ok(answer)) => Reply::answered(answer),
        (Exit::Code(0), Err(reason)) if !printed.trim().is_empty() => invalid(&reason, printed),
        _ => without_output(finished),
    }
}

fn without_output(finished: &Finished) -> Reply {
    let (fault, detail) = match &finished.exit {
        Exit::NotStarted(reason) => (Fault::Install, reason.as_str()),
        Exit::Interrupted | Exit::Flooded => {
            (Fault::Interrupted, "the drain was stopped during the call")
        }
        Exit::TimedOut => (
            Fault::NoOutput(TIMEOUT_EXIT),
            "no answer before the deadline",
        ),
        Exit::Code(126 | 127) => (Fault::Install, finished.stderr.as_str()),
        Exit::Code(code) => (
            fault_by_text(&finished.stderr).unwrap_or(Fault::NoOutput(*code)),
            finished.stderr.as_str(),
        ),
    };
    Reply::failed(fault, Class::Idle, detail)
}
