//! From a writer's reply and an entry's past to an outcome, and the words that report it.

use super::wording;
use crate::base::text;
use crate::config::Settings;
use crate::model::attempt::{Attempt, Work};
use crate::model::breaker::Breaker;
use crate::model::cursor::Advance;
use crate::model::error_kind::ErrorKind;
use crate::model::handoff::Handoff;
use crate::model::names::WriterName;
use crate::model::outcome::{Outcome, TIMEOUT_EXIT};
use crate::notes::revise::Applied;
use crate::scrub::Scrubber;
use crate::state::counters::Tries;
use crate::writer::Writer;
use crate::writer::reply::{Fault, OutputClass, Reply, Response};

/// How much of what the writer said is reported.
const SAID_CHARS: usize = 200;

/// An outcome, with or without a call, and what is to be said about it.
pub struct Verdict {
    pub outcome: Outcome,
    /// For `errors.json` and the ledger. Where reflect has a message, it is the same, so ids match.
    pub message: String,
    /// What to do, where that is not the usual thing for the outcome's error.
    pub fix: Option<String>,
    pub log: Vec<String>,
    /// What is worth a warning besides the outcome's own error.
    pub warnings: Vec<(ErrorKind, String)>,
    /// Where the cursor goes, if it moves.
    pub advance: Option<Advance>,
    /// Whether it took reading the transcript to reach it.
    pub was_read: bool,
    /// The session whose speculative notes are to be confirmed, now that it has ended.
    pub closes: Option<String>,
}

impl Verdict {
    pub fn new(outcome: Outcome, message: impl Into<String>) -> Self {
        Self {
            outcome,
            message: message.into(),
            fix: None,
            log: Vec::new(),
            warnings: Vec::new(),
            advance: None,
            was_read: false,
            closes: None,
        }
    }

    /// The same, with a line for `drain.log`.
    pub fn logged_as(mut self, line: impl Into<String>) -> Self {
        self.log.push(line.into());
        self
    }

    /// A verdict whose message is its line in the log too.
    pub fn logged(outcome: Outcome, message: String) -> Self {
        Self::new(outcome, &message).logged_as(message)
    }
}

/// A call that has ended, and what stood in the state folder at that moment.
pub struct Called<'a> {
    pub attempt: &'a Attempt,
    pub writer: &'static dyn Writer,
    pub reply: &'a Reply,
    pub stored: Stored,
    pub breaker: Breaker,
    /// What reflect is owed so far; `None` where it is not in use.
    pub handoff: Option<Handoff>,
}

impl Called<'_> {
    /// Names the login whose breaker the call counts toward.
    pub fn account(&self) -> String {
        let named = self.breaker.account.clone();
        named.unwrap_or_else(|| self.writer.account().into())
    }
}

/// What became of a reply's notes.
pub enum Stored {
    NoAnswer,
    Applied(Applied),
    /// The person dropped the entry while the writer worked.
    Discarded,
    Failed(String),
}

/// An entry's streak and timeouts with this reply counted in.
pub fn tries_with(reply: &Reply, before: &Tries) -> Tries {
    let mut tries = before.clone();
    if reply.class == OutputClass::Valid {
        tries.streak.clear();
    } else {
        tries.streak.push(reply.class.to_string());
    }
    if reply.fault() == Some(Fault::TimedOut) {
        tries.timeouts += 1;
    }
    tries
}

/// The verdict on a call, given how the entry's earlier tries went.
pub fn judge(
    called: &Called<'_>,
    before: &Tries,
    settings: &Settings,
    scrubber: &Scrubber,
) -> Verdict {
    let Called { attempt, reply, .. } = called;
    let tries = tries_with(reply, before);
    let outcome = match &called.stored {
        Stored::Failed(_) => Outcome::FailStore,
        Stored::Discarded => Outcome::Discarded,
        Stored::NoAnswer | Stored::Applied(_) => {
            outcome_of(reply, &tries, attempt.is_probe, settings)
        }
    };
    let said = match &called.stored {
        Stored::NoAnswer | Stored::Discarded => reply.detail.clone(),
        Stored::Applied(applied) => account(&attempt.writer, applied),
        Stored::Failed(error) => error.clone(),
    };
    let said = text::shorten(scrubber.clean(&said).trim(), SAID_CHARS).replace('\n', " | ");

    let mut verdict = wording::verdict(outcome, called, &tries, &said, settings);
    if !reply.denied.is_empty() {
        let message = format!("the writer was refused: {}", reply.denied.join(", "));
        verdict
            .warnings
            .push((ErrorKind::PermissionDenied, message));
    }
    match (&attempt.work, &called.stored) {
        (Work::Learn(sent), Stored::Applied(_)) if !sent.advance.is_empty() => {
            verdict.advance = Some(sent.advance.clone());
        }
        (Work::RefreshSkill, _) if outcome == Outcome::Ok => {
            let skill = attempt.entry.transcript.display();
            verdict
                .log
                .push(format!("skill-refresh complete: edited {skill} in place"));
        }
        _ => {}
    }
    verdict
}

/// What a reply comes to. A probe's failure is the writer's, so it never gives the entry up.
fn outcome_of(reply: &Reply, tries: &Tries, is_probe: bool, settings: &Settings) -> Outcome {
    let tokens = reply.spent.unwrap_or_default().usage.total();
    let is_over_budget = tokens > settings.token_max;
    let fault = match reply.response {
        Response::Whole(_) | Response::Partial(_) if is_over_budget => {
            return Outcome::PoisonBudget;
        }
        Response::Whole(_) => return Outcome::Ok,
        Response::Partial(_) => return Outcome::PartialMaxTurns,
        Response::Failed(fault) => fault,
    };
    let has_drifted =
        reply.class == OutputClass::Poisoned || tries.streak.len() >= settings.invalid_threshold.0;
    let is_out_of_timeouts =
        settings.timeout_retries > 0 && tries.timeouts > settings.timeout_retries;

    // The first match wins.
    match fault {
        Fault::Auth => Outcome::FailAuth,
        Fault::Billing => Outcome::FailBilling,
        Fault::Install => Outcome::FailInstall,
        Fault::Provider | Fault::Limit => Outcome::FailProvider,
        Fault::Interrupted => Outcome::FailInterrupted,
        Fault::Oversized => Outcome::QuarantineOversized,
        _ if has_drifted && !is_probe => Outcome::PoisonWriterDrift,
        Fault::TimedOut if is_out_of_timeouts && !is_probe => Outcome::PoisonTimeout,
        Fault::TimedOut => Outcome::FailNoOutput(TIMEOUT_EXIT),
        Fault::NoOutput(code) => Outcome::FailNoOutput(code),
        _ if is_over_budget => Outcome::PoisonBudget,
        Fault::IsError | Fault::Poisoned => Outcome::FailIsError,
        Fault::Exit(code) => Outcome::FailExit(code),
        Fault::NoTurns => Outcome::FailUnknownCommand,
        Fault::InvalidOutput => Outcome::FailInvalidOutput,
    }
}

/// What an answer did to the notes, in one line.
fn account(writer: &WriterName, applied: &Applied) -> String {
    let changes = &applied.changes;
    let mut line = format!(
        "{writer}: created {} updated {} deleted {}",
        changes.created.len() + changes.held.len(),
        changes.updated.len(),
        changes.archived.len()
    );
    if !changes.held.is_empty() {
        line += &format!(" | held for review: {}", changes.held.len());
    }
    if !changes.repeated.is_empty() {
        line += &format!(" | had to be repeated: {}", changes.repeated.len());
    }
    if !applied.dropped.is_empty() {
        line += &format!(" | errors: {}", applied.dropped.join("; "));
    }
    line
}
