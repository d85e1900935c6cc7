//! The health checks, whose one assessment is shown by `doctor`, `status`, the badge, `watch` and
//! the notice at a session's start. Nothing here calls a model, writes a file or repairs anything.

mod assessment;
mod basics;
#[cfg(feature = "serve")]
pub mod dashboard;
pub mod doctor;
mod gates;
mod notes;
mod search;
mod sessions;
mod setup;
pub mod status;
pub mod watch;
mod writer;

use std::cell::OnceCell;
use std::time::Duration;

use crate::app::App;
use crate::config::Settings;
use crate::drain::writer::Writer;
use crate::notes::index::Index;
use crate::reflect;
use crate::store::breaker::Breaker;
use crate::store::errors::condition::{Condition, HealthSurvey, Topic};
use crate::store::errors::observation::Observation;
use crate::store::hub::checks;
use crate::store::installation::Installation;
use crate::sys::clock::{self, Time};
pub use assessment::{Assessment, CheckResult};

/// How long the results in a saved survey are used: three runs of `watch`.
const SURVEY_TTL: Duration = Duration::from_secs(15 * 60);
const WRITER_CHECK_TTL: Duration = clock::HOUR;

/// How thorough an assessment is, which depends on the time that its caller can afford.
#[derive(Clone, Copy, PartialEq)]
pub enum Depth {
    /// Runs only the quick checks, and takes the other results from the survey that `watch` saved.
    /// Used by the badge and the session's notice.
    Quick,
    /// Runs every check, but does not start a writer that was healthy within the last hour. Used by
    /// `status` and `watch`.
    Usual,
    /// Runs every check. Used by `doctor`.
    Full,
}

#[derive(Clone, Copy, PartialEq)]
enum CheckCost {
    /// The check reads a few small files.
    Quick,
    /// The check reads many or large files, or queries the service manager.
    Slow,
    /// The check starts the writer's program.
    Slowest,
}

type CheckFn = fn(&CheckContext<'_>) -> Vec<Observation>;

/// Every health check, in the order of [`Topic`]. A topic has at most one check that is not quick.
const CHECKS: &[(Topic, CheckCost, CheckFn)] = &[
    (Topic::Settings, CheckCost::Quick, basics::settings),
    (Topic::Switch, CheckCost::Quick, basics::switch),
    (Topic::State, CheckCost::Quick, basics::folders),
    (Topic::State, CheckCost::Slow, basics::whole_queue),
    (Topic::Sessions, CheckCost::Slow, sessions::markers),
    (Topic::Sessions, CheckCost::Quick, sessions::recall),
    (Topic::Lock, CheckCost::Quick, basics::lock),
    (Topic::Hooks, CheckCost::Quick, setup::hooks),
    (Topic::Timer, CheckCost::Quick, setup::timer),
    (Topic::Timer, CheckCost::Slow, setup::jobs),
    (Topic::Competition, CheckCost::Slow, setup::competing_drain),
    (Topic::Hub, CheckCost::Quick, |it| {
        checks::hub(&it.app.config, &it.app.state.hub)
    }),
    (Topic::Hub, CheckCost::Slow, |it| {
        checks::privileged_members(&it.app.config, &it.app.state.hub)
    }),
    (Topic::Hub, CheckCost::Slow, writer::stranded_jobs),
    (Topic::Writer, CheckCost::Quick, writer::program),
    (Topic::Writer, CheckCost::Slowest, writer::checkup),
    (Topic::Writer, CheckCost::Quick, writer::last_call),
    (Topic::Gates, CheckCost::Quick, gates::gates),
    (Topic::Gates, CheckCost::Slow, gates::failures_in_a_row),
    (Topic::Answers, CheckCost::Slow, gates::answers),
    (Topic::Reflect, CheckCost::Slow, |it| {
        reflect::checks::reflect(&it.app.config, &it.app.state.handoff, it.now)
    }),
    (Topic::Notes, CheckCost::Slow, notes::notes),
    (Topic::Search, CheckCost::Slow, search::search),
];

/// The inputs that several checks share, each loaded once.
pub struct CheckContext<'a> {
    pub app: &'a App,
    pub now: Time,
    depth: Depth,
    installation: Option<Installation>,
    /// The settings of unattended runs. They may differ from this process's, because the timer has
    /// its own environment variables.
    pub timer_settings: &'a Settings,
    index: OnceCell<Option<Index>>,
}

impl CheckContext<'_> {
    /// Returns the notes index, loading it on first use. `None` if the notes cannot be listed.
    fn index(&self) -> Option<&Index> {
        let peek = || Index::open_read_only(&self.app.notebook).ok();
        self.index.get_or_init(peek).as_ref()
    }

    /// Returns each of the timer's writers with its breaker, which records how the writer's last
    /// call ended.
    fn breakers(&self) -> Vec<(&'static dyn Writer, Breaker)> {
        let writers = crate::drain::writer::needed(self.timer_settings).into_iter();
        let with_breaker =
            |writer: &'static dyn Writer| (writer, writer.breaker(&self.app.state.breakers, None));
        writers.map(with_breaker).collect()
    }
}

pub fn assess(app: &App, depth: Depth) -> Assessment {
    assess_with_survey(app, depth, app.state.survey.load())
}

/// Runs the health checks, with `saved` as the previous survey. A process that keeps its own survey
/// passes that in place of the one that `watch` saved.
pub fn assess_with_survey(app: &App, depth: Depth, saved: Option<HealthSurvey>) -> Assessment {
    let now = clock::now();
    let installation = app.state.installation.load();
    let timer_config = installation
        .as_ref()
        .map(|timer| timer.timer_config(&app.config));
    let context = CheckContext {
        app,
        now,
        depth,
        installation,
        timer_settings: &timer_config.as_ref().unwrap_or(&app.config).settings,
        index: OnceCell::new(),
    };
    let mut survey = HealthSurvey {
        at: now,
        found: Vec::new(),
        writer_well_at: None,
    };

    let mut observed = Vec::new();
    for &(topic, cost, check) in CHECKS {
        if topic == Topic::Writer
            && app.state.hub.is_joined(&app.config)
            && !context.timer_settings.hub_work
        {
            continue;
        }
        let observations = match (cost, depth) {
            (CheckCost::Quick, _) => check(&context),
            (_, Depth::Quick) => cached_observations(saved.as_ref(), topic, &context),
            (CheckCost::Slow, _) => check(&context),
            (CheckCost::Slowest, _) => {
                let well_at = recent_writer_check(saved.as_ref(), now);
                if depth == Depth::Usual && well_at.is_some() {
                    survey.writer_well_at = well_at;
                    continue;
                }
                let observations = check(&context);
                if observations.iter().all(Observation::is_healthy) {
                    survey.writer_well_at = Some(now);
                }
                observations
            }
        };
        for observation in observations {
            if cost != CheckCost::Quick && observation.condition != Condition::Well {
                survey.found.push((topic, observation.condition));
            }
            observed.push((topic, observation));
        }
    }
    Assessment::new(observed, survey)
}

/// Returns the problems that the saved survey found for one topic, unless they are out of date.
fn cached_observations(
    saved: Option<&HealthSurvey>,
    topic: Topic,
    context: &CheckContext<'_>,
) -> Vec<Observation> {
    let Some(survey) = saved else {
        return Vec::new();
    };
    let mut observations = Vec::new();
    for (its_topic, condition) in &survey.found {
        if *its_topic == topic && is_survey_current(survey, topic, context) {
            observations.push(Observation::with_default_text(*condition));
        }
    }
    observations
}

fn is_survey_current(survey: &HealthSurvey, topic: Topic, context: &CheckContext<'_>) -> bool {
    if !clock::within(survey.at, SURVEY_TTL, context.now) {
        return false;
    }
    // A call that succeeded after the survey shows that its writer is healthy.
    let is_about_calls = matches!(topic, Topic::Writer | Topic::Gates);
    let has_succeeded = |(_, breaker): &(_, Breaker)| breaker.last_success > Some(survey.at);
    !(is_about_calls && context.breakers().iter().all(has_succeeded))
}

fn recent_writer_check(saved: Option<&HealthSurvey>, now: Time) -> Option<Time> {
    let well_at = saved?.writer_well_at?;
    clock::within(well_at, WRITER_CHECK_TTL, now).then_some(well_at)
}
