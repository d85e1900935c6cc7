//! Converts the output of `codex exec` into a `Reply`. Its errors have no kind, only a message.

use anyhow::Result;
use serde::Deserialize;

use super::{probe, restrictions};
use crate::drain::writer::reply::{Fault, OutputClass, Reply, ReportedUsage};
use crate::drain::writer::{answer, phrases, process};
use crate::store::attempt::Spool;
use crate::store::ledger::usage::Usage;
use crate::store::quota::{DEFAULT_WINDOW, QuotaReading};
use crate::sys::child::{Exit, Finished};

/// Phrases in a lower-cased error, and the fault that each means. The first match wins.
const ERRORS: [(&str, Fault); 18] = [
    // The model ran, and a content filter or the length limit cut the answer short.
    ("incomplete response", Fault::IsError),
    ("hit your usage limit", Fault::Limit),
    ("quota exceeded", Fault::Billing),
    ("ran out of room", Fault::Oversized),
    ("status 401", Fault::Auth),
    ("status 403", Fault::Auth),
    ("sign in again", Fault::Auth),
    ("missing environment variable", Fault::Auth),
    ("status 402", Fault::Billing),
    ("status 404", Fault::Install),
    ("model is not supported", Fault::Install),
    ("status 413", Fault::Oversized),
    ("unexpected status 5", Fault::Provider),
    ("exceeded retry limit", Fault::Provider),
    ("high demand", Fault::Provider),
    ("at capacity", Fault::Provider),
    ("stream disconnected", Fault::Provider),
    ("connection failed", Fault::Provider),
];

/// The item types that a run can have without using a tool.
const NON_TOOL_ITEMS: [&str; 3] = ["agent_message", "reasoning", "error"];

#[derive(Deserialize)]
#[serde(tag = "type")]
enum CodexEvent {
    #[serde(rename = "thread.started")]
    Started,
    #[serde(rename = "item.completed", alias = "item.started")]
    Item { item: EventItem },
    #[serde(rename = "turn.completed")]
    Completed {
        #[serde(default)]
        usage: CodexTokens,
    },
    #[serde(rename = "turn.failed")]
    Failed { error: CodexError },
    /// An error event, which can occur in a successful run too.
    #[serde(rename = "error")]
    Trouble(CodexError),
}

#[derive(Deserialize)]
struct EventItem {
    #[serde(rename = "type")]
    kind: String,
    #[serde(default)]
    text: String,
}

#[derive(Deserialize)]
struct CodexError {
    message: String,
}

/// A turn's token counts. The input includes cached tokens, and the output includes reasoning.
#[derive(Default, Deserialize)]
#[serde(default)]
struct CodexTokens {
    input_tokens: u64,
    cached_input_tokens: u64,
    output_tokens: u64,
}

#[derive(Default)]
struct ExecOutput {
    has_started: bool,
    last_message: Option<String>,
    /// The type of the first item that shows a tool was used.
    tool: Option<String>,
    usage: Option<Usage>,
    failure: Option<String>,
    last_error: String,
}

pub fn read(spool: &Spool, finished: &Finished) -> Result<Reply> {
    process::read(spool, finished, |stdout| {
        let run = ExecOutput::parse(&String::from_utf8_lossy(stdout));
        let mut reply = run.reply(finished);
        if let Some(usage) = run.usage.filter(|usage| usage.total() > 0) {
            reply.spent = Some(ReportedUsage {
                usage,
                cost_usd: 0.0,
                turns: 1,
            });
        }
        // Codex gives the reset time only in prose, so this reading lasts for `quota_ttl_sec`.
        if reply.fault() == Some(Fault::Limit) {
            let rejected = QuotaReading::rejected();
            reply.quota.insert(DEFAULT_WINDOW.into(), rejected);
        }
        reply
    })
}

impl ExecOutput {
    fn parse(stdout: &str) -> Self {
        let mut run = Self::default();
        for line in stdout.lines() {
            let Ok(event) = serde_json::from_str(line) else {
                continue;
            };
            run.has_started = true;
            match event {
                CodexEvent::Started => {}
                CodexEvent::Item { item } if item.kind == "agent_message" => {
                    run.last_message = Some(item.text)
                }
                CodexEvent::Item { item } if NON_TOOL_ITEMS.contains(&item.kind.as_str()) => {}
                CodexEvent::Item { item } => _ = run.tool.get_or_insert(item.kind),
                CodexEvent::Completed { usage } => {
                    run.usage = Some(Usage {
                        input: usage.input_tokens.saturating_sub(usage.cached_input_tokens),
                        output: usage.output_tokens,
                        cache_read: usage.cached_input_tokens,
                        cache_creation: 0,
                    });
                }
                CodexEvent::Failed { error } => run.failure = Some(error.message),
                CodexEvent::Trouble(trouble) => run.last_error = trouble.message,
            }
        }
        run
    }

    fn reply(&self, finished: &Finished) -> Reply {
        let failed = |fault, detail: &str| Reply::failed(fault, OutputClass::Valid, detail);
        // This failure is charged, so that the breaker stops a Codex that can still use its tools.
        if let Some(tool) = &self.tool {
            let detail = format!("codex used a tool ({tool}), so its answer is not used");
            return failed(Fault::IsError, &detail);
        }
        let said = self.last_message.as_deref().unwrap_or_default();
        let reason = match answer::parse(&restrictions::unescape_dollars(said)) {
            // A complete answer was paid for, so use it whatever ended the run afterwards.
            Ok(answer) => return Reply::answered(answer),
            Err(reason) => reason,
        };
        if let Some(message) = &self.failure {
            return failed(fault_in(message).unwrap_or(Fault::IsError), message);
        }
        if self.usage.is_some() {
            return Reply::invalid(&reason, said);
        }
        if finished.exit == Exit::TimedOut
            && let Some(fault) = fault_in(&self.last_error)
        {
            return failed(fault, &self.last_error);
        }
        // Codex rejected a flag or a setting, and so sent nothing.
        if !self.has_started && matches!(finished.exit, Exit::Code(1..)) {
            return Reply::failed(
                Fault::Install,
                OutputClass::Idle,
                &probe::failure_reason(finished),
            );
        }
        Reply::no_output(finished)
    }
}

fn fault_in(message: &str) -> Option<Fault> {
    let lower = message.to_lowercase();
    let known = ERRORS.iter().find(|(words, _)| lower.contains(words));
    known
        .map(|(_, fault)| *fault)
        .or(phrases::fault_in(message))
}
