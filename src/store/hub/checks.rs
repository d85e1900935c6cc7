//! Health checks of the hub. They read this machine's cached copy of its state, and open no
//! connection.

use super::job::JobState;
use super::origins::Places;
use crate::health::Subject;
use crate::hub::worker::lanes;
use crate::store::errors::condition::Condition;
use crate::store::errors::kind::ErrorKind;
use crate::store::errors::observation::Observation;
use crate::sys::{clock, text};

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

/// Reports hub roles whose privileges would let them read other members' data. A role can gain a
/// privilege after `hub grant` has checked it.
pub fn powerful_members(subject: &Subject<'_>) -> Vec<Observation> {
    let app = subject.app;
    let members = app
        .state
        .hub
        .powerful_members
        .load()
        .filter(|_| app.has_hub());
    let mut observations = Vec::new();
    for (role, how) in members.unwrap_or_default().roles {
        let state = format!("the role {role} {how}, so it could read other members' data");
        observations.push(
            Observation::new(Condition::HubMembersExposed, text::one_line(&state))
                .likely("The role was given that right after it was let in, or before `hub grant` checked for it.")
                .fix("have the hub's owner take that right from the role; `hub revoke` does not"),
        );
    }
    observations
}

/// Reports jobs that wait for a writer which this machine does not have. A job counts if this
/// machine submitted it, or if it has waited for a day.
pub fn stranded_jobs(subject: &Subject<'_>) -> Vec<Observation> {
    let (app, settings) = (subject.app, subject.timer_settings);
    if !app.has_hub() || !settings.hub_work {
        return Vec::new();
    }
    let (lanes, places) = (
        lanes::all(app, &settings.all_writers()),
        Places::new(&app.state),
    );
    let mut jobs = app.state.hub.jobs.load().unwrap_or_default().listed;
    jobs.retain(|job| {
        let is_old = job
            .origin
            .queued_at
            .is_some_and(|at| clock::older_than(at, clock::DAY, subject.now));
        job.state == JobState::Waiting
            && lanes.iter().all(|lane| lane.name != job.writer)
            && (is_old || places.is_ours(&job.origin))
    });
    let Some(first) = jobs.first() else {
        return Vec::new();
    };
    let state = format!(
        "{} waiting for `{}`, and this machine's writer is `{}`",
        text::counted(jobs.len(), "job"),
        first.writer,
        settings.signatures().join("` or `")
    );
    vec![
        Observation::new(Condition::JobsStranded, state)
            .likely("A job goes only to the writer and the profile that it was submitted for, and no machine may have those now.")
            .fix("run once with that writer; or `hub leave` and `hub join`, which gives this machine's jobs to its present one"),
    ]
}
