//! What stands in for the hub in a build without it. A machine that has joined one does no work,
//! since working alone could exceed the member's budget.

use anyhow::{Error, Result};

use crate::app::App;
use crate::drain::job_queue::JobQueue;
use crate::drain::run::Run;
use crate::drain::{Flow, Progress, Request};
use crate::store::drain_lock::DrainLock;
use crate::store::hub::job::{HubFault, JobState};
use crate::store::hub::leave::LeaveReport;
use crate::store::hub::origins::JobLine;
use crate::sys::feature::Feature;

pub struct HubQueue;

impl JobQueue for HubQueue {
    fn work(&self, run: &mut Run<'_>, _: &mut dyn FnMut(Progress<'_>)) -> Flow {
        Err(refusal(run.app).into())
    }

    fn may_have_work(&self, _: &App, _: &Request) -> bool {
        true
    }

    fn spread_erasures(&self, app: &App, _: &DrainLock) -> Result<()> {
        Err(refusal(app))
    }

    fn jobs(&self, app: &App, _: JobState) -> Result<Vec<JobLine>> {
        Err(refusal(app))
    }
}

pub fn refresh_mirror(app: &App) -> Result<()> {
    Err(refusal(app))
}

pub fn take_jobs_back(app: &App, _: &mut LeaveReport, _: &DrainLock) -> Result<()> {
    Err(refusal(app))
}

/// Returns why the hub cannot be used, and saves that for the health checks.
fn refusal(app: &App) -> Error {
    let fault = HubFault::refusal(match app.state.hub.url_in_use(&app.config) {
        Ok(_) => Feature::Hub.missing_message(),
        Err(unreadable) => unreadable.to_string(),
    });
    let _ = app.state.hub.fault.save(&fault);
    fault.into()
}
