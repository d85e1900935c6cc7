//! The check of the hub, by how the last try to use it ended. It opens no connection.

use super::Subject;
use super::observation::Observation;
use crate::model::condition::Condition;
use crate::model::error_kind::ErrorKind;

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
