//! Health checks of the hub. They read this machine's cached copy of its state, and open no
//! connection.

use super::HubFiles;
use crate::config::Config;
use crate::store::errors::condition::Condition;
use crate::store::errors::kind::ErrorKind;
use crate::store::errors::observation::Observation;
use crate::sys::text;

pub fn hub(config: &Config, hub_files: &HubFiles) -> Vec<Observation> {
    if !hub_files.is_joined(config) {
        return Vec::new();
    }
    let Some(fault) = hub_files.fault.load() else {
        let jobs = hub_files.jobs.load().unwrap_or_default().total();
        let state = format!(
            "it answers; {} waiting, {} in progress",
            jobs.waiting, jobs.working
        );
        return vec![Observation::healthy(state)];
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
pub fn privileged_members(config: &Config, hub_files: &HubFiles) -> Vec<Observation> {
    let members = hub_files
        .powerful_members
        .load()
        .filter(|_| hub_files.is_joined(config));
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
