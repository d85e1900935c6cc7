//! One drain, from the kill switch to the hand-off. [`drain`] and [`work`] list its steps.
//!
//! The decisions are pure functions that the run and the dry run share: what to do next in
//! [`pass`], what a reply means in [`judge`], and what that changes in [`settle`].

mod agenda;
mod bill;
pub mod call;
mod events;
pub mod examine;
pub mod gates;
pub mod job;
pub mod judge;
mod long_pass;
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
mod stop;
pub mod summary;
pub mod sweep;
#[cfg(test)]
mod tests;
pub mod tidy;
mod wording;
pub mod writer;

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use tracing::info;
use tracing::subscriber::DefaultGuard;

use crate::app::App;
use crate::config::{Config, HUB_URL, Settings};
use crate::reflect::handoff;
use crate::scrub::Scrubber;
use crate::store::drain_lock::{AcquireResult, DrainLock, LockFolder, LockHolder};
use crate::store::errors::ErrorLog;
use crate::store::errors::finding::Severity;
use crate::store::errors::kind::{ClearedBy, ErrorKind};
use crate::store::hub::HubFiles;
use crate::store::hub::job::{HubFault, JobState};
use crate::store::hub::leave::LeaveReport;
use crate::store::hub::origins::JobLine;
use crate::store::logs::{DRAIN_START, UNSCRUBBED_TARGET};
use crate::store::queue::entry::{Entry, QueueLine};
use crate::store::stamps::TimeFile;
use crate::store::{State, damage};
use crate::sys::clock;
use crate::sys::disk::{self};
use crate::sys::feature::Feature;
use examine::Need;
use gates::hold::{Cause, Hold};
use judge::Verdict;
use pass::PassStep;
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
        .and_then(|()| require_hub_if_submit_only(&app.config, &app.state.hub))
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
    enqueue(&app.state, &request.entries)?;
    if !has_work(app, request)? {
        info!(target: UNSCRUBBED_TARGET, "queue empty or missing; nothing to do");
        return Ok(());
    }
    if app.state.hub.is_joined(&app.config) && !request.entries.is_empty() {
        wait_for_other_drain(&app.state.drain_lock);
    }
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
    if let Some(shared) = shared_queue(&run.app.config, &run.app.state.hub, run.request.hub)? {
        return shared.work(run, progress);
    }
    let mut agenda = run.take_queue()?;
    if agenda.is_empty() {
        return Ok(());
    }
    let total = agenda.len();
    let mut gates = run.open_gates()?;
    while let Some((line, lane)) = agenda.pop() {
        if run.pass.should_skip(&line, lane) {
            continue;
        }
        progress(Progress {
            done: total - agenda.len() - 1,
            total,
            transcript: line.transcript(),
        });
        let need = run.examine(&line)?;
        if matches!(&need, Need::Call(job) if agenda.defer(&line, lane, job)) {
            continue;
        }
        match run.next_step(need, &mut gates)? {
            PassStep::Settle(verdict) => run.settle_without_call(&line, &verdict, total)?,
            PassStep::Call(job) => {
                let gates = gates.for_account(&job.account());
                let attempt = job.attempt(&line, gates, run.app.settings());
                run.call_writer(&line, &job, &attempt, gates)?;
            }
            PassStep::Wait { hold, job } => run.pass.close(&job.account(), hold)?,
        }
    }
    run.check_interrupt()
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
#[derive(Default)]
pub struct Request {
    pub hub: HubSupport,
    /// The entries to drain now. If there are any, the rest of the queue is left alone.
    pub entries: Vec<Entry>,
    /// Whether to skip the debounce, probe an open breaker and recheck a closed quota.
    pub force: bool,
    /// Whether the timer started the run. Such a run skips the debounce.
    pub scheduled: bool,
    /// Whether the run fails unless it syncs with the hub, even on an idle machine.
    pub strict: bool,
    /// Whether a hook started the run. The hook has already checked the debounce.
    pub from_hook: bool,
    /// In a dry run, the entries that the sweep would have queued.
    pub swept: Vec<Entry>,
    /// The number of concurrent calls in a round of `hub work`. Such a round ignores the debounce
    /// and the per-run cap.
    pub workers: Option<usize>,
}

impl Request {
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
    let is_idle = || request.hub.is_some_and(|hub| hub.is_idle(app));
    let is_the_timers = request.scheduled && !request.force && !request.strict;
    Ok(
        (app.state.hub.is_joined(&app.config) && !(is_the_timers && is_idle()))
            || app.state.needs_recovery()
            || app.state.queue.may_have_work()?
            || handoff::is_due(&app.config, &app.state.handoff)
            || matches!(app.state.drain_lock.holder(), LockHolder::Stale { .. }),
    )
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

const LOCK_WAIT: Duration = Duration::from_secs(60);

/// Fails if `hub_work` is off and no hub is configured. A machine that should only submit jobs must
/// not make the calls itself because the hub's URL is missing.
pub fn require_hub_if_submit_only(config: &Config, hub_files: &HubFiles) -> Result<()> {
    ensure!(
        config.settings.hub_work || hub_files.is_joined(config) || config.flags.sandbox.is_some(),
        "{}: `hub_work` is off, and there is no hub to submit to; set {HUB_URL}, or run `reflect-drain hub join`",
        config.source("hub_work")
    );
    Ok(())
}

/// Waits up to `LOCK_WAIT` for another drain to release the lock. A CI runner's final run must not
/// be locked out by the drain that its last hook started.
pub fn wait_for_other_drain(drain_lock: &LockFolder) {
    let began = Instant::now();
    while matches!(drain_lock.holder(), LockHolder::Live { .. }) && began.elapsed() < LOCK_WAIT {
        std::thread::sleep(Duration::from_millis(50));
    }
}

/// A queue that several machines share. `hub/` implements it, so the drain never imports the hub.
pub trait SharedQueue: Sync {
    /// Whether the timer's run may skip connecting, because nothing has happened since the last.
    fn is_idle(&self, app: &App) -> bool;

    /// Submits the local queue and works on the shared one, in place of the run's own loop.
    fn work(&self, run: &mut Run<'_>, progress: &mut dyn FnMut(Progress<'_>)) -> Flow;

    /// Updates the local copy of the shared jobs, ledger and budget, which the reports read.
    fn refresh(&self, app: &App) -> Result<()>;

    /// Returns every job that is in this state now.
    fn jobs(&self, app: &App, state: JobState) -> Result<Vec<JobLine>>;

    /// Archives jobs, and returns the lines of those that were still waiting.
    fn archive(&self, app: &App, jobs: Vec<JobLine>, verdict: &Verdict) -> Result<Vec<QueueLine>>;

    /// Queues archived jobs again, and returns the lines of those that were still archived.
    fn retry(&self, app: &App, jobs: Vec<JobLine>) -> Result<Vec<QueueLine>>;

    /// Syncs a last time, and moves this machine's waiting jobs into its local queue.
    fn take_jobs_back(&self, app: &App, left: &mut LeaveReport) -> Result<()>;
}

/// The hub's implementation of [`SharedQueue`], or `None` in a build without the `hub` feature.
pub type HubSupport = Option<&'static dyn SharedQueue>;

/// Returns the shared queue if this machine has joined a hub. A build that cannot reach the hub
/// records an error, since working alone could exceed the member's budget.
pub fn shared_queue(
    config: &Config,
    hub_files: &HubFiles,
    support: HubSupport,
) -> Result<Option<&'static dyn SharedQueue>> {
    if !hub_files.is_joined(config) {
        return Ok(None);
    }
    if support.is_none() {
        let reason = match hub_files.url_in_use(config) {
            Ok(_) => Feature::Hub.missing_message(),
            Err(unreadable) => unreadable.to_string(),
        };
        let fault = HubFault::refusal(reason);
        // The file only informs the health checks.
        let _ = hub_files.fault.save(&fault);
        return Err(fault.into());
    }
    Ok(support)
}
