//! The health checks, whose one assessment is shown by `doctor`, `status`, the badge, `watch` and
//! the notice at a session's start. Nothing here calls a model, writes a file or repairs anything.

pub mod assessment;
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
pub mod writer;

use std::cell::OnceCell;
use std::time::Duration;

use crate::app::App;
use crate::config::Settings;
use crate::drain::writer::Writer;
use crate::notes::index::Index;
use crate::reflect;
use crate::store::breaker::Breaker;
use crate::store::errors::condition::Survey;
use crate::store::errors::condition::{Condition, Topic};
use crate::store::errors::observation::Observation;
use crate::store::hub::checks;
use crate::store::installation::Installation;
use crate::sys::clock::{self, Time};
pub use assessment::{Assessment, Found};

/// How long the results in a saved survey are used: three runs of `watch`.
const SURVEY_LIFE: Duration = Duration::from_secs(15 * 60);
const WRITER_CHECK_LIFE: Duration = clock::HOUR;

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
enum Cost {
    /// The check reads a few small files.
    Quick,
    /// The check reads many or large files, or queries the service manager.
    Slow,
    /// The check starts the writer's program.
    Slowest,
}

type Check = fn(&Subject<'_>) -> Vec<Observation>;

/// Every health check, in the order of [`Topic`]. A topic has at most one check that is not quick.
const CHECKS: &[(Topic, Cost, Check)] = &[
    (Topic::Settings, Cost::Quick, basics::settings),
    (Topic::Switch, Cost::Quick, basics::switch),
    (Topic::State, Cost::Quick, basics::folders),
    (Topic::State, Cost::Slow, basics::whole_queue),
    (Topic::Sessions, Cost::Slow, sessions::markers),
    (Topic::Sessions, Cost::Quick, sessions::recall),
    (Topic::Lock, Cost::Quick, basics::lock),
    (Topic::Hooks, Cost::Quick, setup::hooks),
    (Topic::Timer, Cost::Quick, setup::timer),
    (Topic::Timer, Cost::Slow, setup::jobs),
    (Topic::Competition, Cost::Slow, setup::competition),
    (Topic::Hub, Cost::Quick, |it| {
        checks::hub(&it.app.config, &it.app.state.hub)
    }),
    (Topic::Hub, Cost::Slow, |it| {
        checks::powerful_members(&it.app.config, &it.app.state.hub)
    }),
    (Topic::Hub, Cost::Slow, writer::stranded_jobs),
    (Topic::Writer, Cost::Quick, writer::program),
    (Topic::Writer, Cost::Slowest, writer::checkup),
    (Topic::Writer, Cost::Quick, writer::last_call),
    (Topic::Gates, Cost::Quick, gates::gates),
    (Topic::Gates, Cost::Slow, gates::failures_in_a_row),
    (Topic::Answers, Cost::Slow, gates::answers),
    (Topic::Reflect, Cost::Slow, |it| {
        reflect::checks::reflect(&it.app.config, &it.app.state.handoff, it.now)
    }),
    (Topic::Notes, Cost::Slow, notes::notes),
    (Topic::Search, Cost::Slow, search::search),
];

/// The inputs that several checks share, each loaded once.
pub struct Subject<'a> {
    pub app: &'a App,
    pub now: Time,
    depth: Depth,
    installation: Option<Installation>,
    /// The settings of unattended runs. They may differ from this process's, because the timer has
    /// its own environment variables.
    pub timer_settings: &'a Settings,
    index: OnceCell<Option<Index>>,
}

impl Subject<'_> {
    /// Returns the notes index, loading it on first use. `None` if the notes cannot be listed.
    fn index(&self) -> Option<&Index> {
        let peek = || Index::peek(&self.app.notebook).ok();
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
    assess_after(app, depth, app.state.survey.load())
}

/// Runs the health checks, with `saved` as the previous survey. A process that keeps its own survey
/// passes that in place of the one that `watch` saved.
pub fn assess_after(app: &App, depth: Depth, saved: Option<Survey>) -> Assessment {
    let now = clock::now();
    let installation = app.state.installation.load();
    let timer_config = installation
        .as_ref()
        .map(|timer| timer.timer_config(&app.config));
    let subject = Subject {
        app,
        now,
        depth,
        installation,
        timer_settings: &timer_config.as_ref().unwrap_or(&app.config).settings,
        index: OnceCell::new(),
    };
    let mut survey = Survey {
        at: now,
        found: Vec::new(),
        writer_well_at: None,
    };

    let mut observed = Vec::new();
    for &(topic, cost, check) in CHECKS {
        if topic == Topic::Writer
            && app.state.hub.is_joined(&app.config)
            && !subject.timer_settings.hub_work
        {
            continue;
        }
        let observations = match (cost, depth) {
            (Cost::Quick, _) => check(&subject),
            (_, Depth::Quick) => remembered(saved.as_ref(), topic, &subject),
            (Cost::Slow, _) => check(&subject),
            (Cost::Slowest, _) => {
                let well_at = recent_writer_check(saved.as_ref(), now);
                if depth == Depth::Usual && well_at.is_some() {
                    survey.writer_well_at = well_at;
                    continue;
                }
                let observations = check(&subject);
                if observations.iter().all(Observation::is_well) {
                    survey.writer_well_at = Some(now);
                }
                observations
            }
        };
        for observation in observations {
            if cost != Cost::Quick && observation.condition != Condition::Well {
                survey.found.push((topic, observation.condition));
            }
            observed.push((topic, observation));
        }
    }
    Assessment::new(observed, survey)
}

/// Returns the problems that the saved survey found for one topic, unless they are out of date.
fn remembered(saved: Option<&Survey>, topic: Topic, subject: &Subject<'_>) -> Vec<Observation> {
    let Some(survey) = saved else {
        return Vec::new();
    };
    let mut observations = Vec::new();
    for (its_topic, condition) in &survey.found {
        if *its_topic == topic && still_holds(survey, topic, subject) {
            observations.push(Observation::plain(*condition));
        }
    }
    observations
}

fn still_holds(survey: &Survey, topic: Topic, subject: &Subject<'_>) -> bool {
    if !clock::within(survey.at, SURVEY_LIFE, subject.now) {
        return false;
    }
    // A call that succeeded after the survey shows that its writer is healthy.
    let is_about_calls = matches!(topic, Topic::Writer | Topic::Gates);
    let has_succeeded = |(_, breaker): &(_, Breaker)| breaker.last_success > Some(survey.at);
    !(is_about_calls && subject.breakers().iter().all(has_succeeded))
}

fn recent_writer_check(saved: Option<&Survey>, now: Time) -> Option<Time> {
    let well_at = saved?.writer_well_at?;
    clock::within(well_at, WRITER_CHECK_LIFE, now).then_some(well_at)
}
