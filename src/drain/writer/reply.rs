//! The result of a call, whichever writer made it.

use serde::{Deserialize, Serialize};
use strum::Display;

use super::phrases;
use crate::notes::file::lesson::Answer;
use crate::store::ledger::outcome::TIMEOUT_EXIT;
use crate::store::ledger::usage::Usage;
use crate::store::quota::QuotaReadings;
use crate::sys::child::{Exit, Finished};

/// The result of one call: its answer or fault, with what it cost.
pub struct Reply {
    pub response: Response,
    pub class: OutputClass,
    /// The writer's description of what went wrong. The text is not scrubbed.
    pub detail: String,
    /// The reason that the writer gave for stopping.
    pub terminal_reason: String,
    /// The tokens and cost of the call, or `None` if the writer reported none.
    pub spent: Option<ReportedUsage>,
    /// The model, where that was not known before the call.
    pub model: Option<String>,
    pub auth_source: Option<String>,
    pub quota: QuotaReadings,
    /// The names of the tools that the writer was not allowed to use.
    pub denied: Vec<String>,
}

/// A call's complete answer, partial answer or fault.
pub enum Response {
    Whole(Answer),
    /// The work that a writer with tools had finished when it reached its turn limit.
    Partial(Answer),
    Failed(Fault),
}

/// Why a call failed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fault {
    Auth,
    Billing,
    Install,
    Provider,
    /// The plan's limit is reached. No model has run, whatever usage the writer reports.
    Limit,
    Oversized,
    /// The writer says that it cannot go on with this input.
    Poisoned,
    TimedOut,
    /// The writer printed nothing, and exited with this code.
    NoOutput(i32),
    /// The writer printed something, and exited with this code.
    Exit(i32),
    /// The writer reported an error of an unknown kind.
    IsError,
    InvalidOutput,
    /// The model was never reached.
    NoTurns,
    Interrupted,
}

/// reflect's classes of writer output.
#[derive(Clone, Copy, Debug, PartialEq, Display)]
#[strum(serialize_all = "lowercase")]
pub enum OutputClass {
    Valid,
    Idle,
    Poisoned,
    Malformed,
    Prose,
}

impl OutputClass {
    /// Classifies output that is not a valid answer.
    pub(super) fn of_unusable(said: &str) -> Self {
        match said.trim().chars().next() {
            None => Self::Idle,
            Some('{' | '[') => Self::Malformed,
            Some(_) => Self::Prose,
        }
    }
}

/// The tokens, cost and turns that a writer reports for a call.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct ReportedUsage {
    pub usage: Usage,
    pub cost_usd: f64,
    pub turns: u64,
}

impl Reply {
    pub fn of(response: Response) -> Self {
        Self {
            response,
            class: OutputClass::Valid,
            detail: String::new(),
            terminal_reason: String::new(),
            spent: None,
            model: None,
            auth_source: None,
            quota: QuotaReadings::new(),
            denied: Vec::new(),
        }
    }

    pub fn answered(answer: Answer) -> Self {
        Self::of(Response::Whole(answer))
    }

    pub fn failed(fault: Fault, class: OutputClass, detail: &str) -> Self {
        let gives_up = matches!(fault, Fault::Oversized | Fault::Poisoned);
        Self {
            class: if gives_up {
                OutputClass::Poisoned
            } else {
                class
            },
            detail: detail.trim().to_owned(),
            ..Self::of(Response::Failed(fault))
        }
    }

    /// Builds the failed reply for output that is not a valid answer, for the given reason.
    pub(super) fn invalid(reason: &str, said: &str) -> Self {
        Self::failed(
            Fault::InvalidOutput,
            OutputClass::of_unusable(said),
            &format!("{reason}: {said}"),
        )
    }

    /// Builds the failed reply for a writer that printed nothing, from how its process ended.
    pub(super) fn no_output(finished: &Finished) -> Self {
        let stderr = finished.stderr.as_str();
        let (fault, detail) = match &finished.exit {
            Exit::NotStarted(reason) => (Fault::Install, reason.as_str()),
            Exit::Interrupted | Exit::TooMuchOutput => {
                (Fault::Interrupted, "the drain was stopped during the call")
            }
            Exit::TimedOut => (Fault::TimedOut, "no answer before the deadline"),
            // A shell exits with these codes when it cannot find or run a program.
            Exit::Code(126 | 127) => (Fault::Install, stderr),
            // The program may be run through `timeout`.
            Exit::Code(TIMEOUT_EXIT) => {
                (phrases::fault_in(stderr).unwrap_or(Fault::TimedOut), stderr)
            }
            Exit::Code(code) => (
                phrases::fault_in(stderr).unwrap_or(Fault::NoOutput(*code)),
                stderr,
            ),
        };
        Self::failed(fault, OutputClass::Idle, detail)
    }

    /// Returns the complete or partial answer, or `None` if the call failed.
    pub fn answer(&self) -> Option<&Answer> {
        match &self.response {
            Response::Whole(answer) | Response::Partial(answer) => Some(answer),
            Response::Failed(_) => None,
        }
    }

    pub fn fault(&self) -> Option<Fault> {
        match self.response {
            Response::Whole(_) | Response::Partial(_) => None,
            Response::Failed(fault) => Some(fault),
        }
    }
}
