//! The assessment of health as `doctor` and `status` show it: one line for each topic.

use serde::Serialize;
use strum::VariantArray;

use super::{Assessment, CheckResult, Depth};
use crate::app::App;
use crate::drain::sweep::past::{PastSessions, past_sessions};
use crate::health;
use crate::scrub::Scrubber;
use crate::store::errors::condition::{Level, Topic};
use crate::sys::platform;

/// The health of one topic. Every text is scrubbed and has `~` for the home folder, so it can go in
/// a bug report.
#[derive(Clone, Serialize)]
pub struct CheckView {
    pub name: Topic,
    pub level: Level,
    /// A stable identifier of the condition. Empty if the topic is healthy, or if another check
    /// reports the cause.
    pub cause: &'static str,
    pub state: String,
    pub likely: String,
    pub fix: String,
}

impl CheckView {
    fn of(found: &CheckResult, scrubber: &Scrubber) -> Self {
        let clean = |text: &str| platform::without_home(&scrubber.clean(text));
        let observation = &found.observation;
        let mut check = Self {
            name: found.topic,
            level: found.level,
            cause: "",
            state: clean(&observation.state),
            likely: String::new(),
            fix: String::new(),
        };
        if !found.is_explained {
            check.cause = observation.condition.display().cause;
            check.likely = clean(&observation.likely);
            check.fix = clean(&observation.fix);
        }
        check
    }
}

pub fn checks(scrubber: &Scrubber, assessment: &Assessment) -> Vec<CheckView> {
    Topic::VARIANTS
        .iter()
        .filter_map(|topic| assessment.worst_of(*topic))
        .map(|found| CheckView::of(found, scrubber))
        .collect()
}

#[derive(Serialize)]
pub struct DoctorReport {
    pub version: &'static str,
    pub os: &'static str,
    pub healthy: bool,
    pub checks: Vec<CheckView>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub past_sessions: Option<PastSessions>,
}

/// Runs every health check and builds the report of `doctor`. Unless `all` is set, the report ends
/// at the first broken topic, except that a problem with the notes is always shown.
pub fn report(app: &App, all: bool) -> DoctorReport {
    let mut checks = checks(&app.scrubber, &health::assess(app, Depth::Full));
    let first_broken = checks.iter().position(|check| check.level == Level::Broken);
    if let Some(position) = first_broken
        && !all
    {
        let later = checks.split_off(position + 1);
        // Keep a problem with the notes, since no other fault explains it.
        let is_of_the_notes =
            |check: &CheckView| check.name == Topic::Notes && check.level != Level::Ok;
        checks.extend(later.into_iter().filter(is_of_the_notes));
    }
    DoctorReport {
        version: env!("CARGO_PKG_VERSION"),
        os: std::env::consts::OS,
        healthy: first_broken.is_none(),
        checks,
        past_sessions: past_sessions(app),
    }
}
