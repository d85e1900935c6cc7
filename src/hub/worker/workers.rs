//! The worker threads of one run with a hub. Each claims a job, makes its call and settles it,
//! until no job is left or a gate stops the run.

use std::cell::OnceCell;
use std::collections::HashSet;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;
use tracing::info;

use super::claim::{self, ClaimResult, Claimant, ReservedJob};
use super::lanes::{self, HubLane};
use crate::app::App;
use crate::drain::gates::breaker::{self, BreakerState};
use crate::drain::job::{Job, PreparedSlice};
use crate::drain::pass::Pass;
use crate::drain::run::Run;
use crate::drain::settle::Settled;
use crate::drain::summary::Summary;
use crate::drain::writer::{self, Writer};
use crate::drain::{Flow, Halt, steps};
use crate::hub::client::Hub;
use crate::hub::client::jobs::{ClaimFilter, PassedJob};
use crate::hub::sync::Syncer;
use crate::hub::worker::hub_store::{CalledBy, SharedByWorkers};
use crate::notes::index::Index;
use crate::store::drain_lock::DrainLock;
use crate::store::ledger::outcome::Outcome;
use crate::sys::{clock, fault, interrupt, text};

/// How long a round of `hub work` takes new jobs. The round then ends, so that the next round can
/// submit what has been queued meanwhile.
const ROUND: Duration = Duration::from_secs(60);

const POLL_INTERVAL: Duration = Duration::from_secs(1);

/// The state that the worker threads of one run share.
pub(super) struct WorkerPool<'a, 'b> {
    app: &'a App,
    stores: SharedByWorkers<'a, 'b>,
    lanes: Vec<HubLane>,
    /// The transcripts that the run was asked to drain. Empty means any job.
    only: Vec<String>,
    round_began: Option<Instant>,
    shared: Mutex<PoolState<'b>>,
}

struct PoolState<'b> {
    pass: &'b mut Pass,
    summary: &'b mut Summary,
    /// The ids of the jobs that have had their one try.
    tried: HashSet<String>,
    passed: Vec<PassedJob>,
    /// The number of workers that have not run out of jobs.
    busy: usize,
    halt: Option<Halt>,
}

impl<'a, 'b> WorkerPool<'a, 'b> {
    pub fn work(run: &'b mut Run<'a>, hub: &mut Hub, syncer: &'b mut Syncer<'a>) -> Flow {
        let (app, request) = (run.app, run.request);
        let named = request.entries.iter();
        let named = named.map(|entry| app.scrubber.clean(&entry.subject.name().to_string_lossy()));
        // A worker that stays up would otherwise use up a job's retries in seconds.
        let rest = request
            .workers
            .map_or(Duration::ZERO, |_| app.settings().debounce_sec);
        let pool = Self {
            app,
            stores: SharedByWorkers::new(
                app,
                run.files.lock,
                run.files.examiner.cues(),
                rest,
                syncer,
            ),
            lanes: lanes::all(
                app.settings(),
                &app.state,
                &app.scrubber,
                &writer::configured(app.settings()),
            ),
            only: named.collect(),
            round_began: request.workers.map(|_| Instant::now()),
            shared: Mutex::new(PoolState {
                pass: &mut run.pass,
                summary: run.summary,
                tried: HashSet::new(),
                passed: Vec::new(),
                busy: 0,
                halt: None,
            }),
        };
        pool.recover(hub, run.files.lock)?;
        if app.settings().hub_work {
            pool.run_workers(hub, request.workers.unwrap_or(1));
        }
        let mut ended = pool.lock_shared();
        let shown = hub.show_again(&ended.passed);
        match ended.halt.take() {
            Some(halt) => Err(halt),
            None => Ok(shown?),
        }
    }

    fn lock_shared(&self) -> MutexGuard<'_, PoolState<'b>> {
        self.shared.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Settles the calls that an earlier run left open. They count toward neither this run's call
    /// cap nor its one try for each job.
    fn recover(&self, hub: &mut Hub, lock: &DrainLock) -> Result<()> {
        let attempts = &self.app.state.hub.attempts;
        for id in attempts.unstarted(lock)? {
            hub.release(&id)?;
            attempts.remove_spool(&id)?;
        }
        for attempt in attempts.list_open()? {
            let mut store = self.stores.store(hub, CalledBy::ThisMachine);
            if let Some(settled) = steps::recover(self.app, &mut store, attempt)? {
                self.lock_shared().report(settled);
            }
        }
        Ok(())
    }

    fn run_workers(&self, hub: &mut Hub, mut workers: usize) {
        let settings = self.app.settings();
        for lane in &self.lanes {
            let breaker = lane
                .writer
                .breaker(&self.app.state.breakers, lane.profile.as_deref());
            // An open breaker allows one probe.
            if breaker::state_at(&breaker, settings, clock::now()) != BreakerState::Closed {
                workers = 1;
            }
        }
        // A worker that is still connecting counts as busy, or the others would exit and leave it
        // to work alone.
        self.lock_shared().busy = workers;
        let log = tracing::dispatcher::get_default(Clone::clone);
        thread::scope(|scope| {
            for _ in 1..workers {
                let (other, log) = (hub.new_connection(), &log);
                scope.spawn(move || {
                    let _log = tracing::dispatcher::set_default(log);
                    self.halt_on_error(other.and_then(|mut hub| self.take_jobs(&mut hub)));
                });
            }
            self.halt_on_error(self.take_jobs(hub));
        });
    }

    fn halt_on_error(&self, ended: Result<()>) {
        if let Err(error) = ended {
            self.lock_shared().halt = Some(error.into());
        }
    }

    /// Runs one worker's loop. A worker that finds no job polls again as long as another is busy.
    fn take_jobs(&self, hub: &mut Hub) -> Result<()> {
        loop {
            let taken = self.take_waiting_jobs(hub);
            self.lock_shared().busy -= 1;
            taken?;
            let began = Instant::now();
            while began.elapsed() < POLL_INTERVAL {
                if !self.may_go_on() || self.lock_shared().busy == 0 {
                    return Ok(());
                }
                thread::sleep(Duration::from_millis(20));
            }
            self.lock_shared().busy += 1;
        }
    }

    /// Takes jobs from every lane until none is left. One-turn sessions and backfill come last.
    fn take_waiting_jobs(&self, hub: &mut Hub) -> Result<()> {
        let with_jobs = hub.counts()?;
        for is_backfill in [false, true] {
            for lane in &self.lanes {
                if !lane.names_a_profile || with_jobs.contains_key(&lane.name) {
                    while self.may_call(lane) && self.take_job(hub, lane, is_backfill)? {}
                }
            }
        }
        Ok(())
    }

    fn may_call(&self, lane: &HubLane) -> bool {
        self.may_go_on()
            && self
                .lock_shared()
                .pass
                .closing_hold(&lane.account())
                .is_none()
    }

    fn may_go_on(&self) -> bool {
        let is_round_over = self
            .round_began
            .is_some_and(|began| began.elapsed() >= ROUND);
        !is_round_over && !interrupt::requested() && self.lock_shared().halt.is_none()
    }

    /// Claims one job from the lane and processes it. Returns whether there was a job.
    fn take_job(&self, hub: &mut Hub, lane: &HubLane, is_backfill: bool) -> Result<bool> {
        let wanted = ClaimFilter {
            writer: &lane.name,
            is_backfill,
            only: &self.only,
        };
        let claimant = Claimant {
            lane,
            hold_for: &|priority, gates| self.lock_shared().pass.hold_for(priority, gates),
            has_tried: &|job| self.lock_shared().tried.contains(job),
        };
        let mut passed = Vec::new();
        let claim = claim::next(self.app, hub, &wanted, &claimant, &mut passed)?;
        self.lock_shared().passed.append(&mut passed);
        match claim {
            ClaimResult::PassedOver => {}
            ClaimResult::Nothing => return Ok(false),
            ClaimResult::Held(hold) => {
                let mut tally = self.lock_shared();
                if let Err(hold) = tally.pass.close(&lane.account(), hold) {
                    tally.halt.get_or_insert(hold.into());
                }
            }
            ClaimResult::Settled(settled) => self.lock_shared().report(*settled),
            ClaimResult::Abandoned(abandoned) => {
                let (attempt, reply) = *abandoned;
                info!("concluding the call {} of job {}", attempt.id, attempt.line);
                let mut store = self.stores.store(hub, CalledBy::VanishedWorker);
                if let Some(settled) = steps::conclude(self.app, &mut store, attempt, &reply)? {
                    self.lock_shared().report(settled);
                }
            }
            ClaimResult::Reserved(reserved) => self.call_writer(hub, lane.writer, *reserved)?,
        }
        Ok(true)
    }

    fn call_writer(
        &self,
        hub: &mut Hub,
        writer: &'static dyn Writer,
        reserved: ReservedJob,
    ) -> Result<()> {
        let app = self.app;
        let mut attempt = reserved.attempt;
        fault::kill_point("hub-reserved");
        self.stores
            .syncer()
            .catch_up(hub, reserved.notes_revision)?;
        let index = OnceCell::new();
        let prepared =
            PreparedSlice::of_job(attempt.entry.clone(), reserved.priority, reserved.excerpt);
        let job = Job::of(app, writer, prepared, || {
            index
                .get_or_init(|| Index::open_read_only(&app.notebook).ok())
                .as_ref()
        });
        drop(index);
        attempt.prompt_chars = text::char_count(&job.prompt);
        attempt.prompt_tokens = writer::estimate_tokens(&job.prompt);
        attempt.work = job.work.clone();

        info!(
            "  job {}: transcript={}",
            attempt.line,
            attempt.entry.subject.name().display()
        );
        let id = attempt.line.0.clone();
        let mut store = self.stores.store(hub, CalledBy::ThisMachine);
        if let Some(settled) = steps::execute(app, &mut store, &job, attempt)? {
            let mut tally = self.lock_shared();
            tally.pass.record_settled(&settled);
            if settled.result.outcome.effects().queue.stays_queued() {
                tally.tried.insert(id);
            }
            tally.report(settled);
        }
        Ok(())
    }
}

impl PoolState<'_> {
    /// Adds a result to the summary, replacing the job's `Submitted` result if this run submitted
    /// it.
    fn report(&mut self, settled: Settled) {
        let result = settled.result;
        if let Err(hold) = self.pass.close_after(&result) {
            self.halt.get_or_insert(hold.into());
        }
        let results = &mut self.summary.results;
        let submitted = results.iter_mut().find(|other| {
            other.outcome == Outcome::Submitted && other.transcript == result.transcript
        });
        match submitted {
            Some(submitted) => *submitted = result,
            None => results.push(result),
        }
    }
}
