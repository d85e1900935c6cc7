//! `queue drop` and `queue retry`, for the jobs on the hub.

use anyhow::Result;
use std::time::Duration;

use crate::app::App;
use crate::config::Config;
use crate::drain::judge::Verdict;
use crate::drain::settle::{EntryHistory, SettleInput};
use crate::hub::client::Hub;
use crate::hub::worker::job_ending::{self, JobSnapshot};
use crate::hub::worker::{mirror, submit, with_hub};
use crate::scrub::Scrubber;
use crate::store::State;
use crate::store::hub::job::{JobState, ListedJob};
use crate::store::hub::origins::{JobLine, OriginResolver};
use crate::store::queue::counters::Tries;
use crate::store::queue::entry::QueueLine;

/// Returns every job that is in this state on the hub now.
pub fn listed(app: &App, state: JobState) -> Result<Vec<JobLine>> {
    let mut jobs = with_hub(&app.config, &app.state.hub, |hub| {
        submit::send_outbox(&app.state, &app.notebook, &app.exclusion, hub)?;
        hub.all_jobs()
    })?;
    jobs.retain(|job| job.state == state);
    Ok(OriginResolver::new(&app.state).with_lines(jobs))
}

/// Archives jobs on the hub with `verdict`. Returns the lines of the jobs that were still waiting.
pub fn archive(app: &App, jobs: Vec<JobLine>, verdict: &Verdict) -> Result<Vec<QueueLine>> {
    change_each(
        &app.config,
        &app.state,
        &app.scrubber,
        jobs,
        |hub, line, job| {
            let seen = JobSnapshot {
                id: &job.id,
                origin: &job.origin,
                call: None,
                is_charged: false,
                has_answer: false,
            };
            let input = SettleInput::of_line(line, verdict);
            let past = EntryHistory::read(&input, Tries::default(), &app.state);
            Ok(job_ending::settle(app, hub, &seen, &past, &input, Duration::ZERO)?.is_some())
        },
    )
}

/// Puts archived jobs back in the hub's queue. Returns the lines of the jobs that were still
/// archived.
pub fn retry(
    config: &Config,
    state: &State,
    scrubber: &Scrubber,
    jobs: Vec<JobLine>,
) -> Result<Vec<QueueLine>> {
    change_each(config, state, scrubber, jobs, |hub, _, job| {
        hub.retry(&job.id)
    })
}

fn change_each(
    config: &Config,
    state: &State,
    scrubber: &Scrubber,
    jobs: Vec<JobLine>,
    change: impl Fn(&mut Hub, &QueueLine, &ListedJob) -> Result<bool>,
) -> Result<Vec<QueueLine>> {
    if jobs.is_empty() {
        return Ok(Vec::new());
    }
    with_hub(config, &state.hub, |hub| {
        let mut changed = Vec::new();
        for (line, job) in jobs {
            if change(hub, &line, &job)? {
                changed.push(line);
            }
        }
        mirror::refresh(&config.settings, state, scrubber, hub)?;
        Ok(changed)
    })
}
