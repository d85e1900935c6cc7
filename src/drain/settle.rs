//! Computes all that a verdict changes: the ledger, the queue, the counters, the cursor, the
//! breaker, the errors, the event log and the session's marker. Every outcome is settled here,
//! according to the columns of the outcome table. Only `EntryHistory::read` reads state, and
//! nothing is written.

use std::path::Path;

use super::gates::breaker;
use super::judge::{self, FinishedCall, StoreResult, Verdict};
use super::summary::EntryResult;
use super::{bill, events};
use crate::config::Settings;
use crate::ids::{LineId, SESSION_CHARS};
use crate::notes::learn::revise::Applied;
use crate::scrub::Scrubber;
use crate::session::record::events::{Events, NoteEvent};
use crate::session::record::marker::{Learning, SessionResult, SessionStatus};
use crate::store::State;
use crate::store::attempt::Stage;
use crate::store::breaker::Breaker;
use crate::store::errors::finding::{Finding, Severity};
use crate::store::errors::kind::ErrorKind;
use crate::store::journal::{AttemptEnd, Settlement};
use crate::store::ledger::outcome::{Blame, Outcome, OutcomeClass, QueueEffect, Retry};
use crate::store::ledger::row::{CallFacts, Row};
use crate::store::queue::counters::{RetryRow, StreakRow, Tries};
use crate::store::queue::entry::{Entry, QueueLine};
use crate::sys::clock::Time;
use crate::sys::text;

const DETAIL_CHARS: usize = 500;
const PROJECT_CHARS: usize = 200;

/// A verdict to settle, with the queue line, entry and call that it applies to, if any.
pub struct SettleInput<'a> {
    pub verdict: &'a Verdict,
    line: Option<&'a LineId>,
    entry: Option<&'a Entry>,
    pub call: Option<&'a FinishedCall<'a>>,
}

impl<'a> SettleInput<'a> {
    /// Wraps a verdict that applies to the whole run and not to a line.
    pub fn of_run(verdict: &'a Verdict) -> Self {
        Self {
            verdict,
            line: None,
            entry: None,
            call: None,
        }
    }

    pub fn of_line(line: &'a QueueLine, verdict: &'a Verdict) -> Self {
        Self {
            verdict,
            line: Some(&line.id),
            entry: line.entry.as_deref(),
            call: None,
        }
    }

    pub fn of_call(called: &'a FinishedCall<'a>, verdict: &'a Verdict) -> Self {
        Self {
            verdict,
            line: Some(&called.attempt.line),
            entry: Some(&called.attempt.entry),
            call: Some(called),
        }
    }

    /// Returns the name of the entry's subject, or an empty path if there is no entry.
    pub fn name(&self) -> &'a Path {
        self.entry
            .map_or(Path::new(""), |entry| entry.subject.name())
    }

    /// Returns the call's changes to the notes, if there was a call and its answer was stored.
    pub fn applied(&self) -> Option<&'a Applied> {
        match &self.call?.stored {
            StoreResult::Applied(applied) => Some(applied),
            StoreResult::NoAnswer | StoreResult::Discarded | StoreResult::Failed(_) => None,
        }
    }

    /// The entry's session, as rows and markers name it.
    pub fn session(&self) -> Option<&'a str> {
        Some(text::head(self.entry?.session.as_deref()?, SESSION_CHARS))
    }
}

/// An entry's state before this settlement: its retry counters, and its session's status and
/// events.
#[derive(Default)]
pub struct EntryHistory {
    pub tries: Tries,
    /// The breaker of the login that the call used, if there was a call.
    pub breaker: Breaker,
    /// The learning status from the session's marker, if there is a marker.
    pub learning: Option<Learning>,
    /// The note events that the hooks saw in the session. `logged` has those already in the event
    /// log.
    pub seen: Events,
    pub logged: Events,
}

impl EntryHistory {
    pub fn read(input: &SettleInput<'_>, tries: Tries, state: &State) -> Self {
        let mut past = Self {
            tries,
            ..Self::default()
        };
        let Some(session) = input.session() else {
            return past;
        };
        if let Some(marker) = state.sessions.get(session) {
            past.seen.add_all(&marker.guard_events);
            for note in marker.given() {
                past.seen.add(NoteEvent::Given, &note);
            }
            past.learning = Some(marker.learning);
            past.logged = marker.logged;
        }
        past
    }
}

/// What a settlement changes about the job itself. The store that holds the job writes it in its
/// own way.
#[derive(Clone, Default)]
pub struct JobChange {
    pub edit: Option<(LineId, QueueEffect)>,
    pub retry: Option<RetryRow>,
    pub streaks: Vec<StreakRow>,
    pub attempt: Option<AttemptEnd>,
}

/// The result of [`settle`]: the state changes to write, and the result to report.
pub struct Settled {
    pub job: JobChange,
    /// The changes to this machine's files, wherever the job is: the ledger, the cursor and so on.
    pub effects: Settlement,
    /// The result to show the user.
    pub result: EntryResult,
}

impl Settled {
    /// Returns all the changes as one settlement, for a job in this machine's queue.
    pub fn for_files(&self) -> Settlement {
        let job = self.job.clone();
        Settlement {
            edits: Vec::from_iter(job.edit),
            retries: Vec::from_iter(job.retry),
            streaks: job.streaks,
            attempt: job.attempt,
            ..self.effects.clone()
        }
    }
}

pub fn settle(
    input: &SettleInput<'_>,
    past: &EntryHistory,
    settings: &Settings,
    scrubber: &Scrubber,
    now: Time,
) -> Settled {
    let verdict = input.verdict;
    let effects = verdict.outcome.effects();
    let row = row(input, settings, scrubber, now);
    let result = EntryResult::of(&row, verdict, input.call.map(FinishedCall::account));
    let mut settlement = Settlement {
        findings: findings(input, scrubber),
        ..Settlement::default()
    };

    let mut job = JobChange::default();
    // A saved answer that still cannot be stored already has its row, and every run retries it.
    let was_kept_before = input
        .call
        .is_some_and(|called| called.attempt.stage == Stage::Charged);
    if effects.blame == Blame::Store && was_kept_before {
        return Settled {
            job,
            effects: settlement,
            result,
        };
    }

    job.edit = input.line.map(|line| (line.clone(), effects.queue));
    settlement.advances.extend(verdict.advance.clone());
    job.retry = retry(input, past, now);
    settlement
        .results
        .extend(session_result(input, &row, input.applied(), past, now));
    if let Some(called) = input.call {
        job.streaks = streaks(called, verdict.outcome, &past.tries, now);
        job.attempt = attempt_end(called, effects.blame);
        let breaker =
            breaker::after_call(past.breaker.clone(), &row, verdict.outcome, settings, now);
        if breaker.opened_at == Some(now) {
            let message = format!(
                "the writer keeps failing ({}), so the breaker is open",
                verdict.outcome
            );
            let finding = Finding::from_drain(
                Severity::Error,
                ErrorKind::BreakerOpen,
                &message,
                "",
                scrubber,
            );
            settlement.findings.push(finding);
        }
        settlement.breaker = Some(breaker);
    }
    settlement.rows.push(row);
    Settled {
        job,
        effects: settlement,
        result,
    }
}

fn row(input: &SettleInput<'_>, settings: &Settings, scrubber: &Scrubber, now: Time) -> Row {
    let verdict = input.verdict;
    // A call is dated when it began, so it counts against the day whose cap admitted it.
    let at = input.call.map_or(now, |called| called.attempt.started);
    let mut row = Row::new(at, verdict.outcome);
    row.detail = text::shorten(&scrubber.clean(&verdict.message), DETAIL_CHARS);
    row.line = input.line.cloned();
    row.transcript = input.name().to_owned();
    row.session = input.session().map(str::to_owned);
    if let Some(entry) = input.entry {
        row.queued_at = entry.queued_at;
        row.trigger.clone_from(&entry.trigger);
    }
    if let Some(called) = input.call {
        let attempt = called.attempt;
        row.id = Some(match attempt.stage {
            Stage::Reserved => attempt.id.clone(),
            // The attempt's earlier `fail_store` row already has the plain id.
            Stage::Charged => format!("{}.stored", attempt.id),
        });
        let sent = attempt.work.sent();
        let project = sent.and_then(|sent| sent.project.as_ref());
        row.call = CallFacts {
            writer: Some(attempt.writer.clone()),
            output_class: called.reply.class.to_string(),
            auth_source: called.reply.auth_source.clone(),
            prompt_chars: Some(attempt.prompt_chars),
            slice_hash: sent.map(|sent| sent.shown.hash()),
            harness: sent.and(attempt.entry.harness.clone()),
            project: project.map(|it| text::shorten(&scrubber.clean(&it.id), PROJECT_CHARS)),
        };
        row.bill = bill::bill(called, verdict.outcome, settings);
        if let StoreResult::Applied(applied) = &called.stored {
            row.notes = applied.changes.clone();
        }
    }
    row
}

pub fn findings(input: &SettleInput<'_>, scrubber: &Scrubber) -> Vec<Finding> {
    let verdict = input.verdict;
    let transcript = input.name().to_string_lossy();
    let mut findings = Vec::new();
    if let Some((severity, kind)) = verdict.outcome.effects().error {
        findings.push(Finding {
            fix: verdict.fix.clone(),
            ..Finding::from_drain(severity, kind, &verdict.message, &transcript, scrubber)
        });
    }
    for (kind, message) in &verdict.warnings {
        findings.push(Finding::from_drain(
            Severity::Warn,
            *kind,
            message,
            &transcript,
            scrubber,
        ));
    }
    findings
}

/// Returns the row with the entry's new retry count, if the count changes. A success resets it.
fn retry(input: &SettleInput<'_>, past: &EntryHistory, now: Time) -> Option<RetryRow> {
    let before = &past.tries;
    let outcome = input.verdict.outcome;
    let transcript = input.name();
    if outcome.is_success() && before.retries > 0 {
        return Some(RetryRow::new(transcript, 0, 0, now));
    }
    let uses_one = match (outcome.effects().retry, input.call) {
        (Retry::NotUsed, _) | (Retry::IfOthersSucceed, None) => false,
        (Retry::Used, None) => true,
        (Retry::Used, Some(called)) => !called.attempt.is_probe,
        (Retry::IfOthersSucceed, Some(_)) => past.breaker.suspects.get(transcript) == Some(&true),
    };
    if !uses_one {
        return None;
    }
    let timeouts = match input.call {
        Some(called) => judge::tries_with(called.reply, before).timeouts,
        None => before.timeouts,
    };
    Some(RetryRow::new(transcript, before.retries + 1, timeouts, now))
}

/// Returns the rows that update the entry's streak of invalid outputs. There are none unless the
/// writer got as far as answering.
fn streaks(
    called: &FinishedCall<'_>,
    outcome: Outcome,
    before: &Tries,
    now: Time,
) -> Vec<StreakRow> {
    let writer_answered = match outcome.effects().blame {
        Blame::Writer | Blame::Store => true,
        Blame::Nobody => outcome.is_success(),
        Blame::Entry | Blame::Outage => false,
    };
    let streak = judge::tries_with(called.reply, before).streak;
    // A probe can end a streak, but a failed probe does not count against the entry.
    if !writer_answered || (called.attempt.is_probe && !streak.is_empty()) {
        return Vec::new();
    }
    let transcript = called.attempt.entry.subject.name();
    let mut row = StreakRow::new(transcript, &called.reply.class.to_string(), streak, now);
    if outcome != Outcome::PoisonWriterDrift {
        return vec![row];
    }
    // reflect marks the row that gave the entry up, and starts the streak afresh.
    row.respawn = true;
    vec![row, StreakRow::reset(transcript, now)]
}

fn attempt_end(called: &FinishedCall<'_>, blame: Blame) -> Option<AttemptEnd> {
    let id = called.attempt.id.clone();
    if called.writer.is_free() {
        // A free writer's attempt is never reserved, so there is nothing to close.
        None
    } else if blame == Blame::Store {
        Some(AttemptEnd::KeepAnswer(id))
    } else {
        Some(AttemptEnd::Close(id))
    }
}

/// Returns the update for the session's marker, or `None` if the entry is not about a session.
pub fn session_result(
    input: &SettleInput<'_>,
    row: &Row,
    applied: Option<&Applied>,
    past: &EntryHistory,
    now: Time,
) -> Option<SessionResult> {
    let session = input.session()?;
    let outcome = input.verdict.outcome;
    let reads_no_session = input
        .call
        .is_some_and(|called| called.attempt.work.sent().is_none());
    // A queue of thousands of vanished transcripts must not leave as many markers.
    let is_long_gone = outcome == Outcome::Stale && past.learning.is_none();
    if reads_no_session || is_long_gone {
        return None;
    }

    let mut learning = past.learning.clone().unwrap_or(Learning::not_begun(now));
    learning.at = now;
    if row.call.writer.is_some() {
        learning.attempts += 1;
    }
    if outcome.is_success() {
        learning.lessons_stored = Some(learning.lessons_stored.unwrap_or(0) + row.notes.lessons());
    }
    if let Some(advance) = &input.verdict.advance {
        learning.bytes_read = advance.cursor.offset;
    }
    learning.status = match outcome.effects().class {
        OutcomeClass::Success => SessionStatus::Ok,
        OutcomeClass::Empty if learning.lessons_stored.is_some() => SessionStatus::Ok,
        OutcomeClass::Empty => SessionStatus::NotIngested,
        OutcomeClass::Withheld => SessionStatus::Disabled,
        OutcomeClass::Deferred => SessionStatus::Undrained,
        OutcomeClass::Failure => SessionStatus::Failed,
    };
    Some(SessionResult {
        events: events::to_log(&past.seen, applied, &past.logged),
        session: session.to_owned(),
        transcript: row.transcript.display().to_string(),
        learning,
        last_error: outcome
            .is_failure()
            .then(|| format!("{outcome}: {}", row.detail)),
        still_queued: outcome.effects().queue.stays_queued(),
    })
}
