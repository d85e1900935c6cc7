//! Decides a call's outcome from the writer's reply and the entry's earlier tries, and builds the
//! verdict that reports it.

use super::wording;
use super::writer::Writer;
use super::writer::reply::{Fault, OutputClass, Reply, Response};
use crate::config::Settings;
use crate::ids::WriterName;
use crate::notes::learn::revise::Applied;
use crate::scrub::Scrubber;
use crate::session::record::cursor::CursorAdvance;
use crate::store::attempt::{Attempt, Work};
use crate::store::breaker::{Breaker, Breakers};
use crate::store::errors::kind::ErrorKind;
use crate::store::ledger::outcome::{Outcome, TIMEOUT_EXIT};
use crate::store::queue::counters::Tries;
use crate::sys::text;

/// The most characters of the writer's output that a message quotes.
const MAX_QUOTED_CHARS: usize = 200;

/// An outcome, reached with or without a call, together with its messages and warnings.
pub struct Verdict {
    pub outcome: Outcome,
    /// The message for `errors.json` and the ledger. Where reflect has a message for the outcome,
    /// the text is identical, so that error ids match.
    pub message: String,
    /// Advice for the user that replaces the default fix of the outcome's error.
    pub fix: Option<String>,
    pub log: Vec<String>,
    /// Warnings to record besides the outcome's own error.
    pub warnings: Vec<(ErrorKind, String)>,
    /// The cursor's new position, if it moves.
    pub advance: Option<CursorAdvance>,
    /// Whether the transcript had to be read to reach this verdict.
    pub was_read: bool,
    /// The session whose speculative notes are to be confirmed, now that it has ended.
    pub session_to_confirm: Option<String>,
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
            session_to_confirm: None,
        }
    }

    /// Adds a line for `drain.log` to the verdict.
    pub fn logged_as(mut self, line: impl Into<String>) -> Self {
        self.log.push(line.into());
        self
    }

    /// Creates a verdict whose message is also its line in `drain.log`.
    pub fn logged(outcome: Outcome, message: String) -> Self {
        Self::new(outcome, &message).logged_as(message)
    }
}

/// A finished call, and what became of its notes.
pub struct FinishedCall<'a> {
    pub attempt: &'a Attempt,
    pub writer: &'static dyn Writer,
    pub reply: &'a Reply,
    pub stored: StoreResult,
}

impl FinishedCall<'_> {
    /// Returns the name of the login whose breaker the call counts toward.
    pub fn account(&self) -> String {
        self.writer.account_in(self.attempt.profile.as_deref())
    }

    /// Reads the breaker of the call's login from this machine's files.
    pub fn saved_breaker(&self, breakers: &Breakers) -> Breaker {
        self.writer
            .breaker(breakers, self.attempt.profile.as_deref())
    }
}

/// The result of storing a reply's notes.
pub enum StoreResult {
    NoAnswer,
    Applied(Applied),
    /// The user dropped the entry during the call, so nothing was stored.
    Discarded,
    Failed(String),
}

/// Returns the entry's counters, with its streak of invalid outputs and its timeout count updated
/// for this reply.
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

/// Returns the verdict on a finished call. `before` holds the counters of the entry's earlier
/// tries.
pub fn judge(
    called: &FinishedCall<'_>,
    before: &Tries,
    settings: &Settings,
    scrubber: &Scrubber,
) -> Verdict {
    let FinishedCall { attempt, reply, .. } = called;
    let tries = tries_with(reply, before);
    let outcome = match &called.stored {
        StoreResult::Failed(_) => Outcome::FailStore,
        StoreResult::Discarded => Outcome::Discarded,
        StoreResult::NoAnswer | StoreResult::Applied(_) => {
            outcome_of(reply, &tries, attempt.is_probe, settings)
        }
    };
    let said = match &called.stored {
        StoreResult::NoAnswer | StoreResult::Discarded => reply.detail.clone(),
        StoreResult::Applied(applied) => describe_changes(&attempt.writer, applied),
        StoreResult::Failed(error) => error.clone(),
    };
    let said = text::shorten(scrubber.clean(&said).trim(), MAX_QUOTED_CHARS).replace('\n', " | ");

    let mut verdict = wording::verdict(outcome, called, &tries, &said, settings);
    if !reply.denied.is_empty() {
        let message = format!("the writer was refused: {}", reply.denied.join(", "));
        verdict
            .warnings
            .push((ErrorKind::PermissionDenied, message));
    }
    match (&attempt.work, &called.stored) {
        (Work::Learn(sent), StoreResult::Applied(_)) if !sent.advance.is_empty() => {
            verdict.advance = Some(sent.advance.clone());
        }
        (Work::RefreshSkill, _) if outcome == Outcome::Ok => {
            let skill = attempt.entry.subject.name().display();
            verdict
                .log
                .push(format!("skill-refresh complete: edited {skill} in place"));
        }
        _ => {}
    }
    verdict
}

/// Maps a reply to its outcome. A probe's failure is blamed on the writer, so the entry is not
/// given up on for invalid outputs or timeouts.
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

/// Returns a one-line summary of the changes that an answer made to the notes.
fn describe_changes(writer: &WriterName, applied: &Applied) -> String {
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
    if !changes.reworded.is_empty() {
        line += &format!(" | reworded: {}", changes.reworded.len());
    }
    if !changes.candidates.is_empty() {
        line += &format!(" | candidates: {}", changes.candidates.len());
    }
    if !applied.dropped.is_empty() {
        line += &format!(" | errors: {}", applied.dropped.join("; "));
    }
    line
}
