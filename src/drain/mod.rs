//! One drain, from the kill switch to the hand-off. [`drain`] lists the steps of a run, and [`steps`]
//! those of one job.
//!
//! The decisions are pure functions that the run and the dry run share: what to do next in
//! [`pass`], what a reply means in [`judge`], and what that changes in [`settle`].

mod agenda;
pub mod answers;
mod bill;
pub mod consent;
mod events;
pub mod examine;
pub mod file_store;
pub mod gates;
pub mod job;
pub mod job_queue;
pub mod judge;
pub mod learn;
pub mod pass;
pub mod pause;
pub mod plan;
pub mod profiles;
pub mod queue_commands;
pub mod reader;
pub mod report;
pub mod run;
pub mod settle;
pub mod start;
pub mod steps;
mod stop;
pub mod summary;
pub mod sweep;
#[cfg(test)]
mod tests;
pub mod tidy;
mod wording;
pub mod writer;

use std::path::Path;

use anyhow::Result;
use tracing::info;
use tracing::subscriber::DefaultGuard;

use crate::app::App;
use crate::config::Settings;
use crate::reflect::handoff;
use crate::scrub::Scrubber;
use crate::store::drain_lock::{AcquireResult, DrainLock, LockFolder, LockHolder};
use crate::store::errors::ErrorLog;
use crate::store::errors::finding::Severity;
use crate::store::errors::kind::{ClearedBy, ErrorKind};
use crate::store::hub::job::HubFault;
use crate::store::logs::{DRAIN_START, UNSCRUBBED_TARGET};
use crate::store::queue::entry::Entry;
use crate::store::stamps::TimeFile;
use crate::store::{State, damage, prune};
use crate::sys::{clock, disk};
use gates::hold::{Cause, Hold};
use job_queue::JobQueue;
use run::Run;
use summary::Summary;

/// Runs one drain, or plans one in a dry run. Never fails: an error is logged, recorded and put in
/// the summary.
pub fn run(app: &App, request: &Request, progress: &mut dyn FnMut(Progress<'_>)) -> Summary {
    let mut summary = Summary::new(app.settings().dry_run);
    // While the drain is switched off or paused, nothing is written, not even to the log.
    let _log = match Hold::switched_off(&app.config, &app.state.pause) {
        None => Some(start_log(app)),
        Some(_) if summary.dry_run => None,
        Some(hold) => {
            summary.stopped = Some(hold);
            return summary;
        }
    };
    if let Err(problems) = app
        .config
        .require_valid()
        .and_then(|()| request.queue.check_settings(app))
    {
        abort(
            &app.state.errors,
            &app.scrubber,
            ErrorKind::ConfigInvalid,
            &problems,
            &mut summary,
        );
        return summary;
    }
    let ended = if summary.dry_run {
        plan::plan(app, request, &mut summary)
    } else {
        drain(app, request, &mut summary, progress).or_else(|halt| {
            stop::record(&app.config, &app.state, &app.scrubber, halt, &mut summary)
        })
    };
    if let Err(error) = ended {
        let kind = if error.is::<HubFault>() {
            ErrorKind::Hub
        } else {
            ErrorKind::State
        };
        abort(&app.state.errors, &app.scrubber, kind, &error, &mut summary);
    } else if !summary.dry_run && !summary.never_began() {
        app.state.errors.clear_cured(ClearedBy::Run);
    }
    summary
}

fn drain(
    app: &App,
    request: &Request,
    summary: &mut Summary,
    progress: &mut dyn FnMut(Progress<'_>),
) -> Flow {
    damage::repair(&app.state.root)?;
    if !request.entries.is_empty() && !request.has_own_budget() {
        let known = app.state.waiting.load().unwrap_or_default();
        let new = pass::to_queue(request, &app.state.queue.lines()?, &known);
        app.state.queue.append_synced(&new)?;
    }
    if !has_work(app, request)? {
        info!(target: UNSCRUBBED_TARGET, "queue empty or missing; nothing to do");
        if prune::is_due(&app.state, clock::now())
            && let AcquireResult::Held { lock, .. } = app.state.drain_lock.acquire()?
        {
            run::prune_state(app, &lock)?;
        }
        return Ok(());
    }
    request.queue.before_lock(app, request);
    let lock = take_lock(&app.state.drain_lock)?;
    // Recovery from a killed run goes ahead even during the debounce.
    if !app.state.needs_recovery() {
        request.check_debounce(app.settings(), &app.state.last_run)?;
    }
    let mut run = Run::start(app, request, &lock, summary)?;
    let halt = work(&mut run, progress).err();
    run.halt(halt)?;
    run.finish()
}

fn work(run: &mut Run<'_>, progress: &mut dyn FnMut(Progress<'_>)) -> Flow {
    run.recover()?;
    run.check_debounce()?;
    if run.request.force {
        run.forget_closed_quotas()?;
    }
    run.request.queue.work(run, progress)
}

/// The result of a step of a run. An `Err` ends the run.
pub type Flow<T = ()> = Result<T, Halt>;

/// The reason why a run ends early: a hold or an error.
pub enum Halt {
    Held(Hold),
    Failed(anyhow::Error),
}

impl From<Hold> for Halt {
    fn from(hold: Hold) -> Self {
        Self::Held(hold)
    }
}

impl From<anyhow::Error> for Halt {
    fn from(error: anyhow::Error) -> Self {
        Self::Failed(error)
    }
}

/// The options of one run: which entries to drain, and which checks to skip.
pub struct Request {
    /// Where the jobs are worked on.
    pub queue: &'static dyn JobQueue,
    /// The entries to drain now. If there are any, the rest of the queue is left alone.
    pub entries: Vec<Entry>,
    /// Whether to skip the debounce, probe an open breaker and recheck a closed quota.
    pub force: bool,
    /// Whether the timer started the run. Such a run skips the debounce.
    pub scheduled: bool,
    /// Whether the run fails unless it syncs with the hub, even on an idle machine.
    #[allow(
        dead_code,
        reason = "only a hub's queue reads it, and a build may have none"
    )]
    pub strict: bool,
    /// Whether a hook started the run. The hook has already checked the debounce.
    pub from_hook: bool,
    /// In a dry run, the entries that the sweep would have queued.
    pub swept: Vec<Entry>,
    /// The number of concurrent calls in a round of `hub work`. Such a round ignores the debounce
    /// and the per-run cap.
    pub workers: Option<usize>,
    /// The caps that the user has approved for this run alone.
    pub approval: Option<learn::Approval>,
}

impl Request {
    /// Requests a run over the whole queue, with no options.
    pub fn new(queue: &'static dyn JobQueue) -> Self {
        Self {
            queue,
            entries: Vec::new(),
            force: false,
            scheduled: false,
            strict: false,
            from_hook: false,
            swept: Vec::new(),
            workers: None,
            approval: None,
        }
    }

    /// Whether the run's calls are paid from an approval, and not from the daily budget. Each entry is
    /// then queued only when its turn comes, so that no later run sends those that this one leaves.
    fn has_own_budget(&self) -> bool {
        self.approval.is_some_and(|it| it.replaces_daily_caps)
    }

    fn check_debounce(&self, settings: &Settings, last_run: &TimeFile) -> Result<(), Hold> {
        let is_unattended = self.scheduled || self.from_hook || self.workers.is_some();
        if self.force || is_unattended || !self.entries.is_empty() {
            return Ok(());
        }
        match gates::debounce(last_run.read(), settings, clock::now()) {
            Some(hold) => Err(hold),
            None => Ok(()),
        }
    }
}

/// How far a run has got through the queue, and the transcript that it is about to read.
pub struct Progress<'a> {
    pub done: usize,
    pub total: usize,
    pub transcript: &'a Path,
    /// The results of the run so far.
    pub results: &'a [summary::EntryResult],
}

/// Appends the entries that are not already waiting to the queue, and returns them.
pub fn enqueue(state: &State, entries: &[Entry]) -> Result<Vec<Entry>> {
    if entries.is_empty() {
        return Ok(Vec::new());
    }
    let known = state.waiting.load().unwrap_or_default();
    let new = pass::not_waiting(entries, &state.queue.lines()?, &known);
    state.queue.append_synced(&new)?;
    Ok(new)
}

/// Whether there is any work that needs the drain lock. A stale lock counts as work, or the
/// watchdog would report it until an entry arrives.
fn has_work(app: &App, request: &Request) -> Result<bool> {
    Ok(!request.entries.is_empty()
        || request.queue.may_have_work(app, request)
        || app.state.needs_recovery()
        || app.state.queue.may_have_work()?
        || handoff::is_due(&app.config, &app.state.handoff)
        || matches!(app.state.drain_lock.holder(), LockHolder::Stale { .. }))
}

fn take_lock(drain_lock: &LockFolder) -> Flow<DrainLock> {
    match drain_lock.acquire()? {
        AcquireResult::Held { lock, reclaimed } => {
            if let LockHolder::Stale { pid } = reclaimed {
                let pid = pid.map_or("?".into(), |pid| pid.to_string());
                info!(target: UNSCRUBBED_TARGET, "stale lock detected (pid={pid} not running); reclaiming");
            }
            Ok(lock)
        }
        AcquireResult::Busy { pid } => Err(Hold::locked(pid).into()),
        AcquireResult::LostRace => {
            Err(Hold::new(Cause::Locked, "lost lock-reclaim race", None).into())
        }
    }
}

/// Logs and records an error that ends the whole run, and puts it in the summary.
fn abort(
    errors: &ErrorLog,
    scrubber: &Scrubber,
    kind: ErrorKind,
    error: &anyhow::Error,
    summary: &mut Summary,
) {
    let message = scrubber.clean(&format!("{error:#}"));
    info!("aborting run: {kind}: {message}");
    if !summary.dry_run {
        errors.raise(Severity::Error, kind, &message, scrubber);
    }
    summary.error = Some(message);
}

fn start_log(app: &App) -> DefaultGuard {
    let settings = app.settings();
    let _ = disk::create_lasting_folder(&app.state.root);
    let guard = app
        .state
        .logs
        .capture_drain(settings.log_max_bytes, app.scrubber.clone());
    info!(
        target: UNSCRUBBED_TARGET,
        "{DRAIN_START} (pid={} model={} max_per_run={} daily_max={} max_turns={} timeout={}s \
         token_max={} invalid_threshold={} dry_run={}) ────",
        std::process::id(),
        settings.model,
        settings.max,
        settings.daily_max,
        settings.max_turns.0,
        settings.timeout.as_secs(),
        settings.token_max,
        settings.invalid_threshold.0,
        u8::from(settings.dry_run),
    );
    guard
}
