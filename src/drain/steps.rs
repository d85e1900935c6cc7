//! The steps of one job: reserve, call, save the answer, store the notes, settle. They are the same
//! over every [`JobStore`].
//!
//! The notes are stored before the job is settled, and settling closes its attempt. So after a crash
//! at any step the attempt is still open, and [`recover`] takes the later steps again.

use anyhow::Result;
use tracing::info;

use super::job::Job;
use super::judge::{self, FinishedCall, StoreResult};
use super::settle::{SettleInput, Settled};
use super::writer::reply::Reply;
use super::writer::{self, Call, Writer};
use super::{profiles, reader};
use crate::app::App;
use crate::config::Settings;
use crate::notes::file::lesson::Answer;
use crate::scrub::Scrubber;
use crate::session::cascade::cues::Cues;
use crate::store::State;
use crate::store::attempt::{Attempt, Attempts};
use crate::store::drain_lock::DrainLock;
use crate::store::errors::ErrorLog;
use crate::store::errors::finding::{Finding, Severity};
use crate::store::errors::kind::{ClearedBy, ErrorKind};
use crate::store::journal::QueueLock;
use crate::store::queue::counters::Tries;
use crate::sys::{clock, text};

/// Where a job's progress is kept: in this machine's files, on a hub, or in a dry run's memory.
pub trait JobStore {
    /// The folder of the open attempts, with their writers' output.
    fn attempts(&self) -> &Attempts;

    /// What a writer needs to run, or `None` if nothing may really be done.
    fn writer_access(&self) -> Option<(&DrainLock, &Cues)>;

    /// Records the attempt, so that it counts from now on. Returns false if its job is gone.
    fn reserve(&mut self, job: &Job, attempt: &Attempt) -> Result<bool>;

    /// Saves what the call has brought, and returns the counters of the job's earlier tries. Returns
    /// `None` if the job has no more use for the call.
    fn save_answer(&mut self, attempt: &mut Attempt, reply: &Reply) -> Result<Option<Tries>>;

    fn store_notes(&mut self, attempt: &Attempt, reply: &Reply) -> Result<StoreResult>;

    /// Records a verdict. Returns `None` if another worker has settled the job first.
    fn settle(&mut self, input: &SettleInput<'_>) -> Result<Option<Settled>>;
}

/// Reserves a job's call, makes it and concludes it. In a dry run every call succeeds.
pub fn execute(
    app: &App,
    store: &mut dyn JobStore,
    job: &Job,
    attempt: Attempt,
) -> Result<Option<Settled>> {
    if !store.reserve(job, &attempt)? {
        return Ok(None);
    }
    let mut reply = Reply::answered(Answer::default());
    if let Some((lock, cues)) = store.writer_access() {
        report_slice(app.settings(), &app.state.errors, &app.scrubber, job);
        reply = job.writer.call(&Call {
            attempt: &attempt,
            prompt: &job.prompt,
            settings: app.settings(),
            variables: profiles::call_variables(job.writer, job.profile.as_deref(), &app.state),
            cues,
            spool: &store.attempts().spool(&attempt.id),
            lock,
        })?;
    }
    conclude(app, store, attempt, &reply)
}

/// Concludes an attempt that an earlier run left open, with whatever its writer had printed. A
/// complete answer is used without a new call.
pub fn recover(app: &App, store: &mut dyn JobStore, attempt: Attempt) -> Result<Option<Settled>> {
    if store.writer_access().is_some() {
        let name = attempt.entry.subject.name().display();
        info!("recovering attempt {} for {name}", attempt.id);
    }
    let spool = store.attempts().spool(&attempt.id);
    let reply = writer::named(&attempt.writer)?.recover(&attempt, &spool)?;
    conclude(app, store, attempt, &reply)
}

/// Saves a call's answer, stores its notes, judges the call and settles its job.
pub fn conclude(
    app: &App,
    store: &mut dyn JobStore,
    mut attempt: Attempt,
    reply: &Reply,
) -> Result<Option<Settled>> {
    let writer = writer::named(&attempt.writer)?;
    let is_real = store.writer_access().is_some();
    if is_real && app.settings().quota_gate && !reply.quota.is_empty() {
        let account = writer.account_in(attempt.profile.as_deref());
        let lock = QueueLock::take(&app.state)?;
        app.state
            .quota
            .record(&account, &reply.quota, clock::now(), &lock)?;
    }
    let Some(tries) = store.save_answer(&mut attempt, reply)? else {
        return Ok(None);
    };
    let called = FinishedCall {
        stored: store.store_notes(&attempt, reply)?,
        attempt: &attempt,
        writer,
        reply,
    };
    let verdict = judge::judge(&called, &tries, app.settings(), &app.scrubber);
    let settled = store.settle(&SettleInput::of_call(&called, &verdict))?;
    if is_real && settled.is_some() {
        for message in &verdict.log {
            info!("    {message}");
        }
        if verdict.outcome.is_success() {
            clear_errors(app.settings(), &app.state, writer, &attempt);
        }
    }
    Ok(settled)
}

/// Clears the recorded errors that a successful call has shown to be resolved. A free writer's
/// success clears no login error, and no success clears an error that another account still has.
fn clear_errors(
    settings: &Settings,
    state: &State,
    writer: &'static dyn Writer,
    attempt: &Attempt,
) {
    let transcript = attempt.entry.subject.name().to_str();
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

/// Logs how much of the transcript is sent, and records a warning for anything that was
/// unexpectedly left out.
fn report_slice(settings: &Settings, errors: &ErrorLog, scrubber: &Scrubber, job: &Job) {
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
        let transcript = job.entry.subject.name().to_string_lossy();
        let finding = Finding::from_drain(Severity::Warn, kind, &message, &transcript, scrubber);
        errors.report(&[finding]);
    }
}
