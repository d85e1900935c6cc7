//! What a call came to, whichever writer made it.

use serde::{Deserialize, Serialize};
use strum::Display;

use super::phrases;
use crate::base::child::{Exit, Finished};
use crate::model::lesson::Answer;
use crate::model::outcome::TIMEOUT_EXIT;
use crate::model::quota::Readings;
use crate::model::usage::Usage;

pub struct Reply {
    pub response: Response,
    pub class: OutputClass,
    /// What the writer said went wrong. Not scrubbed.
    pub detail: String,
    /// The writer's word for why it stopped.
    pub terminal_reason: String,
    /// `None` when the writer reported nothing.
    pub spent: Option<Spent>,
    /// The model, where that was not known before the call.
    pub model: Option<String>,
    pub auth_source: Option<String>,
    pub quota: Readings,
    /// The tools that the writer was refused.
    pub denied: Vec<String>,
}

pub enum Response {
    Whole(Answer),
    /// What a writer with tools had done when it reached its turn cap.
    Partial(Answer),
    Failed(Fault),
}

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
    /// It printed nothing, and exited with this code.
    NoOutput(i32),
    /// It printed something, and exited with this code.
    Exit(i32),
    /// It reported an error of no kind that we know.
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
    /// The class of text that is no answer.
    pub(super) fn of_unusable(said: &str) -> Self {
        match said.trim().chars().next() {
            None => Self::Idle,
            Some('{' | '[') => Self::Malformed,
            Some(_) => Self::Prose,
        }
    }
}

/// What the writer says that it used.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Spent {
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
            quota: Readings::new(),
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

    /// For a writer that said something that is no answer, for the given reason.
    pub(super) fn invalid(reason: &str, said: &str) -> Self {
        Self::failed(
            Fault::InvalidOutput,
            OutputClass::of_unusable(said),
            &format!("{reason}: {said}"),
        )
    }

    /// For a writer that printed nothing, by how it ended.
    pub(super) fn silent(finished: &Finished) -> Self {
        let stderr = finished.stderr.as_str();
        let (fault, detail) = match &finished.exit {
            Exit::NotStarted(reason) => (Fault::Install, reason.as_str()),
            Exit::Interrupted | Exit::Flooded => {
                (Fault::Interrupted, "the drain was stopped during the call")
            }
            Exit::TimedOut => (Fault::TimedOut, "no answer before the deadline"),
            // What a shell exits with when it cannot find or run a program.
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

    /// What there is to store, if anything.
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
