//! The checks of the hub, by what this machine last saw of it. They open no connection.

use super::Subject;
use super::observation::Observation;
use crate::base::{clock, text};
use crate::drain::on_hub::places::Places;
use crate::model::condition::Condition;
use crate::model::error_kind::ErrorKind;
use crate::model::hub::JobState;

pub fn hub(subject: &Subject<'_>) -> Vec<Observation> {
    let app = subject.app;
    if !app.has_hub() {
        return Vec::new();
    }
    let Some(fault) = app.state.hub.fault.load() else {
        let jobs = app.state.hub.jobs.load().unwrap_or_default().total();
        let state = format!(
            "it answers; {} waiting, {} in progress",
            jobs.waiting, jobs.working
        );
        return vec![Observation::well(state)];
    };
    let (condition, likely) = if fault.is_outage {
        (
            Condition::HubDown,
            "It is down, this machine is offline, or the URL names the wrong host or port.",
        )
    } else {
        (
            Condition::HubRefuses,
            "The URL, the role or the schema is not what the hub needs.",
        )
    };
    vec![
        Observation::new(condition, fault.message)
            .likely(likely)
            .fix(ErrorKind::Hub.fix()),
    ]
}

/// Jobs for a writer that this machine does not have: its own, or any that has waited a day.
pub fn stranded_jobs(subject: &Subject<'_>) -> Vec<Observation> {
    let (app, settings) = (subject.app, subject.timer_settings);
    if !app.has_hub() || !settings.hub_work {
        return Vec::new();
    }
    let (ours, places) = (settings.signatures(), Places::new(&app.state));
    let mut jobs = app.state.hub.jobs.load().unwrap_or_default().listed;
    jobs.retain(|job| {
        let is_old = job
            .origin
            .queued_at
            .is_some_and(|at| clock::older_than(at, clock::DAY, subject.now));
        job.state == JobState::Waiting
            && !ours.contains(&job.writer)
            && (is_old || places.is_ours(&job.origin))
    });
    let Some(first) = jobs.first() else {
        return Vec::new();
    };
    let state = format!(
        "{} waiting for `{}`, and this machine's writer is `{}`",
        text::counted(jobs.len(), "job"),
        first.writer,
        ours.join("` or `")
    );
    vec![
        Observation::new(Condition::JobsStranded, state)
            .likely("A job goes only to the writer that it was submitted for, and no machine may have that one now.")
            .fix("run once with that writer; or `hub leave` and `hub join`, which gives this machine's jobs to its present one"),
    ]
}
