//! The hub: a PostgreSQL database through which several machines share jobs, a budget and notes.

mod budget;
pub mod client;
pub mod commands;
mod erasures;
mod files;
mod sync;
mod worker;

use anyhow::Result;
use std::time::{Duration, Instant};

use crate::app::App;
use crate::drain::job_queue::JobQueue;
use crate::drain::judge::Verdict;
use crate::drain::run::Run;
use crate::drain::{Flow, Progress, Request};
use crate::store::drain_lock::{DrainLock, LockHolder};
use crate::store::hub::job::JobState;
use crate::store::hub::origins::JobLine;
use crate::store::queue::entry::QueueLine;
use commands::jobs;

pub use commands::membership::take_jobs_back;
pub use commands::refresh_mirror;

const LOCK_WAIT: Duration = Duration::from_secs(60);

/// Connects the drain and the queue commands to the hub.
pub struct HubQueue;

impl JobQueue for HubQueue {
    /// The timer's run need not connect if nothing has happened since the last.
    fn may_have_work(&self, app: &App, request: &Request) -> bool {
        let is_the_timers = request.scheduled && !request.force && !request.strict;
        !(is_the_timers
            && worker::idle::is_idle(app.settings(), &app.state, &app.notebook, &app.scrubber))
    }

    /// Waits for another drain to end. A CI runner's final run must not be locked out by the drain that
    /// its last hook started.
    fn before_lock(&self, app: &App, request: &Request) {
        let began = Instant::now();
        while !request.entries.is_empty()
            && matches!(app.state.drain_lock.holder(), LockHolder::Live { .. })
            && began.elapsed() < LOCK_WAIT
        {
            std::thread::sleep(Duration::from_millis(50));
        }
    }

    fn work(&self, run: &mut Run<'_>, progress: &mut dyn FnMut(Progress<'_>)) -> Flow {
        worker::work(run, progress)
    }

    fn spread_erasures(&self, app: &App, lock: &DrainLock) -> Result<()> {
        worker::with_hub(&app.config, &app.state.hub, |hub| {
            erasures::exchange(app, hub, lock).map(drop)
        })
    }

    fn jobs(&self, app: &App, state: JobState) -> Result<Vec<JobLine>> {
        jobs::listed(app, state)
    }

    fn archive(&self, app: &App, jobs: Vec<JobLine>, verdict: &Verdict) -> Result<Vec<QueueLine>> {
        jobs::archive(app, jobs, verdict)
    }

    fn retry(&self, app: &App, jobs: Vec<JobLine>) -> Result<Vec<QueueLine>> {
        jobs::retry(&app.config, &app.state, &app.scrubber, jobs)
    }
}
