//! The steps after a call: its notes are stored, and one settlement records all its effects. Crash
//! recovery takes the same steps, with whatever a killed run left in the spool.

use anyhow::Result;
use tracing::info;

use super::examine::Examiner;
use super::job::Job;
use super::judge::{FinishedCall, StoreResult};
use super::long_pass::LongPass;
use super::settle::{SettleInput, Settled};
use super::writer::reply::Reply;
use super::writer::{self, Writer};
use super::{profiles, reader, tidy};
use crate::app::App;
use crate::config::{Review, Settings};
use crate::notes::Notebook;
use crate::notes::edit::operations::Operations;
use crate::notes::file::lesson::{Answer, Provenance};
use crate::notes::index::CachedIndex;
use crate::notes::learn::revise::{self, Applied, Revision};
use crate::scrub::Scrubber;
use crate::store::State;
use crate::store::attempt::{Attempt, SentSlice, Work};
use crate::store::errors::ErrorLog;
use crate::store::errors::finding::{Finding, Severity};
use crate::store::errors::kind::{ClearedBy, ErrorKind};
use crate::store::journal::QueueLock;
use crate::store::queue::entry::QueueLine;
use crate::sys::{clock, text};

/// Stores the reply's notes and settles the attempt.
///
/// The notes are stored first and the attempt is closed last, so after a crash in between the saved
/// answer is applied again, which changes nothing. The queue's lock is held throughout: it keeps
/// the user from changing the notes at the same time, and keeps what is read here from going stale
/// before the write.
pub fn store_and_settle(
    app: &App,
    examiner: &mut Examiner<'_>,
    writer: &'static dyn Writer,
    attempt: &Attempt,
    reply: &Reply,
    mut long_pass: Option<&mut LongPass>,
) -> Result<Settled> {
    let lock = QueueLock::take(&app.state)?;
    let profile = attempt.profile.as_deref();
    if app.settings().quota_gate {
        app.state.quota.record(
            &writer.account_in(profile),
            &reply.quota,
            clock::now(),
            &lock,
        )?;
    }
    let index = match &mut long_pass {
        Some(pass) => &mut pass.index,
        None => &mut CachedIndex::default(),
    };
    if may_change_notes(attempt, reply) {
        examiner.invalidate_index();
    }
    let stored = store(app, attempt, reply, index, &lock);
    let called = FinishedCall {
        attempt,
        writer,
        reply,
        stored,
        breaker: writer.breaker(&app.state.breakers, profile),
        handoff: app.state.handoff.pending_if_in_use(&app.config),
    };
    let verdict = examiner.judge(&called);
    for message in &verdict.log {
        info!("    {message}");
    }
    let settled = examiner.settle(&SettleInput::of_call(&called, &verdict));
    match long_pass {
        Some(pass) => pass.settle(settled.settlement.clone(), &lock)?,
        None => lock.settle_before_checkpoint(settled.settlement.clone())?,
    }
    examiner.forget_unsaved_cursors();
    if verdict.outcome.is_success() {
        clear_errors(app.settings(), &app.state, writer, attempt);
    }
    Ok(settled)
}

/// Clears the recorded errors that a successful call has shown to be resolved. A free writer's
/// success clears no login error, and no success clears an error that another account still has.
pub fn clear_errors(
    settings: &Settings,
    state: &State,
    writer: &'static dyn Writer,
    attempt: &Attempt,
) {
    let transcript = attempt.entry.transcript.to_str();
    let account = writer.account_in(attempt.profile.as_deref());
    let mut others = profiles::all_logins(&writer::configured(settings), state);
    others.retain(|(other, profile)| other.account_in(profile.as_deref()) != account);
    let is_anothers = |kind: ErrorKind| {
        others.iter().any(|(other, profile)| {
            let breaker = other.breaker(&state.breakers, profile.as_deref());
            breaker.fault.is_some_and(|fault| fault.kind == kind)
                || (kind == ErrorKind::BreakerOpen && breaker.opened_at.is_some())
        })
    };
    state
        .errors
        .clear_resolved(|record, kind| match kind.cleared_by() {
            Some(ClearedBy::Call) => !writer.is_free() && !is_anothers(kind),
            Some(ClearedBy::Entry) => record.context["transcript_path"].as_str() == transcript,
            _ => false,
        });
}

pub fn may_change_notes(attempt: &Attempt, reply: &Reply) -> bool {
    let closes = attempt.work.sent().is_some_and(|sent| sent.closes);
    reply
        .answer()
        .is_some_and(|answer| closes || !answer.actions.is_empty())
}

pub fn store(
    app: &App,
    attempt: &Attempt,
    reply: &Reply,
    index: &mut CachedIndex,
    lock: &QueueLock<'_>,
) -> StoreResult {
    let Some(answer) = reply.answer() else {
        return StoreResult::NoAnswer;
    };
    if was_dropped(&app.state, attempt) {
        return StoreResult::Discarded;
    }
    let stored = match &attempt.work {
        Work::Learn(sent) => store_lessons(app, attempt, sent, answer, index, lock),
        // The writer edits the skill file itself, so there is nothing to store.
        Work::RefreshSkill => Ok(Applied::default()),
        Work::Tidy(question) => tidy::store(app, attempt, question, answer, lock),
    };
    match stored {
        Ok(applied) => StoreResult::Applied(applied),
        Err(error) => StoreResult::Failed(format!("{error:#}")),
    }
}

/// Whether `queue drop` has moved the attempt's line to the archive since the call began.
fn was_dropped(state: &State, attempt: &Attempt) -> bool {
    let has_it = |lines: Vec<QueueLine>| lines.iter().any(|line| line.id == attempt.line);
    state.archive.lines().is_ok_and(has_it) && !state.queue.lines().is_ok_and(has_it)
}

fn store_lessons(
    app: &App,
    attempt: &Attempt,
    sent: &SentSlice,
    answer: &Answer,
    index: &mut CachedIndex,
    lock: &QueueLock<'_>,
) -> Result<Applied> {
    if let Some(project) = &sent.project
        && project.root.is_dir()
    {
        app.state.repositories.enter_project(&project.root);
    }
    let provenance = Provenance {
        key: attempt.id.clone(),
        at: attempt.started,
        writer: attempt.writer.clone(),
        session: attempt.entry.session.clone().unwrap_or_default(),
        transcript: attempt.entry.transcript.clone(),
        project: sent.project.clone(),
        speculative: sent.speculative,
    };
    let revision = Revision {
        answer,
        shown: &sent.shown,
        provenance: &provenance,
        // The submitting machine may have another `review` setting. The stricter one applies.
        review: app
            .settings()
            .review
            .max(sent.review.unwrap_or(Review::None)),
        scrubber: &app.scrubber,
    };
    let applied = revise::apply(&revision, &app.notebook, index, lock)?;
    if sent.closes {
        confirm_session_notes(&app.notebook, &provenance.session, lock);
    }
    Ok(applied)
}

/// Confirms the speculative notes of a session that has ended. A failure is only logged, since the
/// notes are in use either way.
pub fn confirm_session_notes(notebook: &Notebook, session: &str, lock: &QueueLock<'_>) {
    match Operations::open(notebook, lock).and_then(|mut notes| notes.confirm(session)) {
        Ok(()) => info!("  the session has ended, which confirms its notes"),
        Err(error) => info!("  the session's notes stay unconfirmed: {error:#}"),
    }
}

/// Logs how much of the transcript is sent, and records a warning for anything that was
/// unexpectedly left out.
pub fn report_slice(settings: &Settings, errors: &ErrorLog, scrubber: &Scrubber, job: &Job) {
    let Some(report) = &job.report else { return };
    let chars = text::char_count(&job.prompt);
    if settings.cascade {
        info!("  cascade: sliced transcript -> {chars} chars on stdin (reflecting on slice)");
    }
    if report.chars_over_cap > 0 {
        let bytes = report.tally.bytes_read;
        let cap = settings.max_input_chars.0;
        info!("  bounded input: {bytes} bytes > {cap} cap -> {chars} chars on stdin");
    }
    for (kind, message) in reader::warnings(report) {
        info!("  {message}");
        let transcript = job.entry.transcript.to_string_lossy();
        let finding = Finding::from_drain(Severity::Warn, kind, &message, &transcript, scrubber);
        errors.report(&[finding]);
    }
}
