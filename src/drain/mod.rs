//! One drain, from the kill switch to the hand-off.

pub mod breaker;
pub mod budget;
mod conclude;
mod entries;
pub mod examine;
pub mod gates;
pub mod hold;
mod judge;
pub mod plan;
pub mod quota;
pub mod rows;
mod stop;
mod summary;

use std::collections::HashSet;
use std::path::Path;

use anyhow::Result;
use tracing::info;

use crate::app::App;
use crate::base::disk::{self, Durability};
use crate::base::{clock, interrupt};
use crate::model::entry::{Entry, Line};
use crate::model::error_kind::ErrorKind;
use crate::model::finding::Severity;
use crate::model::outcome::{Outcome, QueueEffect};
use crate::ops::queue as requeue;
use crate::reflect::handoff;
use crate::state::drain_lock::{Acquired, DrainLock, Holder};
use crate::state::journal::QueueLock;
use crate::state::logs::{DRAIN_START, OWN_WORDS};
use crate::state::prune;
use examine::Examiner;
use gates::Gates;
use hold::{Cause, Hold};

pub use summary::Summary;

#[derive(Default)]
pub struct Request {
    /// Transcripts to drain now, in place of the queue.
    pub entries: Vec<Entry>,
    pub force: bool,
    pub scheduled: bool,
}

impl Request {
    fn skips_debounce(&self) -> bool {
        self.force || self.scheduled || !self.entries.is_empty()
    }
}

pub struct Progress<'a> {
    pub done: usize,
    pub total: usize,
    pub transcript: &'a str,
}

/// A drain that holds the lock.
struct Run<'a> {
    app: &'a App,
    lock: &'a DrainLock,
    examiner: Examiner<'a>,
    /// Transcripts that have had their one try of this run.
    tried: HashSet<String>,
    /// `--force` is good for one call through an open breaker.
    may_probe: bool,
    summary: &'a mut Summary,
    progress: &'a mut dyn FnMut(Progress<'_>),
}

/// Never fails: a fault is logged, recorded and put in the summary.
pub fn run(app: &App, request: &Request, progress: &mut dyn FnMut(Progress<'_>)) -> Summary {
    let mut summary = Summary::default();
    summary.dry_run = app.settings().dry_run;
    summary.stopped = Hold::switched_off(app);
    if summary.stopped.is_some() && !summary.dry_run {
        return summary;
    }
    let _log = summary.stopped.is_none().then(|| start_log(app));
    let (kind, result) = match app.config.require_valid() {
        Ok(()) if summary.dry_run => (ErrorKind::State, plan::plan(app, request, &mut summary)),
        Ok(()) => (
            ErrorKind::State,
            drain(app, request, &mut summary, progress),
        ),
        Err(problems) => (ErrorKind::ConfigInvalid, Err(problems)),
    };
    if let Err(error) = result {
        let message = app.scrubber.clean(&format!("{error:#}"));
        info!("aborting run: {kind}: {message}");
        if !summary.dry_run {
            app.raise(Severity::Error, kind, &message);
        }
        summary.error = Some(message);
    }
    summary
}

fn drain(
    app: &App,
    request: &Request,
    summary: &mut Summary,
    progress: &mut dyn FnMut(Progress<'_>),
) -> Result<()> {
    let state = &app.state;
    requeue::add(app, &request.entries, Durability::Synced)?;
    let needs_recovery = state.attempts.may_have_open() || state.journal.is_unfinished();
    let has_work = needs_recovery || state.queue.may_have_work()? || handoff::is_owed(app);
    // A stale lock is cleared even so, or the watchdog would report it until work arrives.
    if !has_work && !matches!(state.drain_lock.holder(), Holder::Stale { .. }) {
        info!(target: OWN_WORDS, "queue empty or missing; nothing to do");
        return Ok(());
    }
    let Some(lock) = take_lock(app, summary)? else {
        return Ok(());
    };
    let debounced = gates::debounce(app, clock::now()).filter(|_| !request.skips_debounce());
    if let Some(hold) = debounced.clone().filter(|_| !needs_recovery) {
        return stop::stop(app, summary, hold);
    }
    interrupt::catch_signals()?;
    // Taking the queue's lock finishes a settlement that was cut short, which all else relies on.
    let queue = QueueLock::take(state)?;
    let examiner = Examiner::new(app)?;
    state.cursors.import(&examiner.cascade.unimported, &queue)?;
    drop(queue);
    let mut run = Run {
        app,
        lock: &lock,
        examiner,
        tried: HashSet::new(),
        may_probe: request.force,
        summary,
        progress,
    };
    match run.recover()?.or(debounced) {
        Some(hold) => run.stop(hold)?,
        None => run.work(request)?,
    }
    run.finish()
}

impl Run<'_> {
    fn work(&mut self, request: &Request) -> Result<()> {
        let (state, settings) = (&self.app.state, self.app.settings());
        let mut lines = entries::in_order(state.queue.lines()?);
        if !request.entries.is_empty() {
            let named: HashSet<_> = request
                .entries
                .iter()
                .map(|entry| entry.transcript.as_path())
                .collect();
            lines.retain(|line| {
                named.contains(Path::new(line.transcript().to_str().unwrap_or_default()))
            });
        } else if !lines.is_empty() {
            state.last_run.write(clock::now())?;
        }
        if lines.is_empty() {
            return Ok(());
        }
        let gates = Gates::read(self.app)?;
        if let Some(hold) = gates.hold(request.force) {
            return self.stop(hold);
        }
        state.quota.deferral.remove()?;
        let slots = if request.entries.is_empty() {
            settings.max
        } else {
            u64::MAX
        };
        let budget::Spend {
            calls,
            successes,
            failures,
            ..
        } = gates.spend;
        let headroom = settings.daily_max.saturating_sub(calls);
        info!(target: OWN_WORDS, "today_count={calls} (successes={successes} failures={failures}) headroom={headroom} run_max={}", slots.min(headroom));
        self.drain_entries(&lines, slots)
    }

    fn stop(&mut self, hold: Hold) -> Result<()> {
        stop::stop(self.app, self.summary, hold)
    }

    fn finish(mut self) -> Result<()> {
        let (app, summary) = (self.app, &self.summary);
        self.examiner.put_index_away();
        let waiting = app.state.queue.lines()?;
        for session in waiting
            .iter()
            .filter_map(|line: &Line| line.entry.as_deref()?.session.as_deref())
        {
            app.state.markers.mark_undrained(session);
        }
        if !summary.results.is_empty() {
            let tail = summary.count(|outcome| outcome.effects().queue == QueueEffect::Tail);
            info!(target: OWN_WORDS, "queue rewritten: kept={} entries", waiting.len().saturating_sub(tail));
            info!(target: OWN_WORDS, "{}", summary.log_line());
        }
        if summary.count(Outcome::is_success) > 0
            && !app.settings().skip_reindex
            && handoff::reflect_cli(app).is_none()
        {
            info!(target: OWN_WORDS, "reindex SKIP: 'reflect' CLI not on PATH");
        }
        if !interrupt::requested() {
            handoff::deliver(app, self.lock.flock())?;
            prune::prune(&app.state, &app.notebook.folders(), clock::now(), self.lock)?;
        }
        // reflect's log has no such line after a run that the daily cap kept from starting.
        if !summary.results.is_empty()
            || summary
                .stopped
                .as_ref()
                .is_none_or(|hold| hold.cause != Cause::DailyCap)
        {
            info!(target: OWN_WORDS, "──── drain end ────");
        }
        Ok(())
    }
}

fn start_log(app: &App) -> tracing::subscriber::DefaultGuard {
    let settings = app.settings();
    let _ = disk::create_folder(&app.state.root);
    let guard = app
        .state
        .logs
        .capture_drain(settings.log_max_bytes, app.scrubber.clone());
    info!(
        target: OWN_WORDS,
        "{DRAIN_START} (pid={} model={} max_per_run={} daily_max={} max_turns={} timeout={}s token_max={} \
         invalid_threshold={} dry_run={}) ────",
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

fn take_lock(app: &App, summary: &mut Summary) -> Result<Option<DrainLock>> {
    let hold = match app.state.drain_lock.acquire()? {
        Acquired::Held { lock, reclaimed } => {
            if let Holder::Stale { pid } = reclaimed {
                let pid = pid.map_or("?".into(), |pid| pid.to_string());
                info!(target: OWN_WORDS, "stale lock detected (pid={pid} not running); reclaiming");
            }
            return Ok(Some(lock));
        }
        Acquired::Busy { pid } => Hold::locked(pid),
        Acquired::LostRace => Hold::new(Cause::Locked, "lost lock-reclaim race", None),
    };
    stop::stop(app, summary, hold).map(|()| None)
}
