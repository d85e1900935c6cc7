//! The hub: a PostgreSQL database through which several machines share jobs, a budget and notes.

mod budget;
pub mod client;
pub mod commands;
mod files;
mod sync;
mod worker;

use anyhow::Result;

use crate::app::App;
use crate::drain::judge::Verdict;
use crate::drain::run::Run;
use crate::drain::{Flow, Progress, SharedQueue};
use crate::store::hub::job::JobState;
use crate::store::hub::leave::LeaveReport;
use crate::store::hub::origins::JobLine;
use crate::store::queue::entry::QueueLine;
use commands::{jobs, membership};

/// Connects the drain and the queue commands to the hub.
pub struct HubQueue;

impl SharedQueue for HubQueue {
    fn is_idle(&self, app: &App) -> bool {
        worker::idle::is_idle(app.settings(), &app.state, &app.notebook, &app.scrubber)
    }

    fn work(&self, run: &mut Run<'_>, progress: &mut dyn FnMut(Progress<'_>)) -> Flow {
        worker::work(run, progress)
    }

    fn refresh(&self, app: &App) -> Result<()> {
        commands::refresh_mirror(&app.config, &app.state, &app.scrubber)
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

    fn take_jobs_back(&self, app: &App, left: &mut LeaveReport) -> Result<()> {
        worker::with_hub(&app.config, &app.state.hub, |hub| {
            membership::sync_and_take_back(app, hub, left)
        })
    }
}
