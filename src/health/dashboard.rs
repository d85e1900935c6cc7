//! The dashboard: the whole state of the drain, and what its notes have done in the last week.

use std::collections::HashSet;

use chrono::NaiveDate;

use super::Depth;
use super::doctor::{self, CheckView};
use super::status::{self, CHART_DAYS, Status};
use crate::app::App;
use crate::drain::report::cost::{self, Grouping};
use crate::health;
use crate::ids::NoteId;
use crate::notes::index::Index;
use crate::notes::index::card::Standing;
use crate::notes::report::stats::{self, EventCounts, Totals};
use crate::store::errors::ErrorRecord;
use crate::store::errors::condition::{HealthSurvey, Level, Topic};
use crate::sys::clock::{self, Time};

const WEEK_DAYS: u32 = 7;

pub struct Dashboard {
    pub status: Status,
    pub checks: SortedChecks,
    pub is_paused: bool,
    /// The dollars spent on each day of `status.days`.
    pub spend: Vec<(NaiveDate, f64)>,
    pub errors: Vec<ErrorRecord>,
    /// The notes in use that were learned or written in the last week, newest first.
    pub learned: Vec<NoteId>,
    /// The totals of the last week's events.
    pub week: Totals,
    /// The notes whose guards have stopped the agent in the last week.
    pub caught: Vec<(NoteId, EventCounts)>,
    /// The results of the slow checks, which let the next assessment skip them.
    survey: HealthSurvey,
}

impl Dashboard {
    pub fn made_at(&self) -> Time {
        self.survey.at
    }
}

/// The health checks, by what the user has to make of each.
#[derive(Default)]
pub struct SortedChecks {
    /// The check that says that the user has paused the drain or switched it off, which is no fault.
    pub stop: Option<CheckView>,
    pub faults: Vec<CheckView>,
    pub warnings: Vec<CheckView>,
    /// The checks that passed, or that only show a symptom of one of the above.
    pub others: Vec<CheckView>,
}

impl SortedChecks {
    fn of(checks: Vec<CheckView>) -> Self {
        let mut sorted = Self::default();
        for check in checks {
            match check.level {
                _ if check.level == Level::Ok || check.cause.is_empty() => {
                    sorted.others.push(check)
                }
                Level::Broken if check.name == Topic::Switch => sorted.stop = Some(check),
                Level::Broken => sorted.faults.push(check),
                _ => sorted.warnings.push(check),
            }
        }
        sorted
    }
}

/// Returns the newer of the survey that `watch` saved and the one of the `last` dashboard.
fn newest_survey(app: &App, last: Option<&Dashboard>) -> Option<HealthSurvey> {
    let surveys = [app.state.survey.load(), last.map(|it| it.survey.clone())];
    surveys.into_iter().flatten().max_by_key(|survey| survey.at)
}

/// Runs only the quick checks, for a page that has no time for the whole dashboard.
pub fn quick_checks(app: &App, last: Option<&Dashboard>) -> SortedChecks {
    let assessment = health::assess_with_survey(app, Depth::Quick, newest_survey(app, last));
    SortedChecks::of(doctor::checks(&app.scrubber, &assessment))
}

/// Builds the dashboard. An unreadable file leaves its part empty, and the health checks report the error.
pub fn dashboard(app: &App, index: &Index, last: Option<&Dashboard>) -> Dashboard {
    let assessment = health::assess_with_survey(app, Depth::Usual, newest_survey(app, last));
    let checks = doctor::checks(&app.scrubber, &assessment);
    let status = status::status_of(&app.config, &app.state, &app.scrubber, &checks, Some(index));
    let week_start = clock::before(clock::now(), clock::DAY * WEEK_DAYS);
    let (week, caught) = stats::of_guards(&app.state, index, week_start).unwrap_or_default();
    Dashboard {
        spend: spend_by_day(app, &status),
        status,
        checks: SortedChecks::of(checks),
        is_paused: app.state.pause.exists(),
        errors: app.state.errors.unacked(),
        learned: learned_since(app, index, week_start),
        week,
        caught,
        survey: assessment.survey,
    }
}

fn spend_by_day(app: &App, status: &Status) -> Vec<(NaiveDate, f64)> {
    let span = Some(clock::DAY * CHART_DAYS as u32);
    let costs = cost::costs(
        &app.config,
        &app.state,
        &app.notebook,
        span,
        Grouping::Day,
        clock::now(),
    );
    let by_day = costs.map(|costs| costs.groups).unwrap_or_default();
    let mut spend = Vec::new();
    for day in status.days.iter().map(|it| it.day) {
        let found = by_day.iter().find(|(key, _)| *key == day.to_string());
        spend.push((day, found.map_or(0.0, |(_, sum)| sum.cost)));
    }
    spend
}

/// A note has its session's date, so the ledger must say which notes came from old sessions lately.
fn learned_since(app: &App, index: &Index, start: Time) -> Vec<NoteId> {
    let mut stored = HashSet::new();
    let _ = app.state.ledger.since(start.date_naive(), |row| {
        if row.at >= Some(start) {
            stored.extend(row.notes.created.into_iter().chain(row.notes.held));
        }
    });
    let mut cards = Vec::from_iter(index.cards());
    cards.retain(|card| {
        card.standing == Standing::Live && (card.created >= start || stored.contains(&card.id))
    });
    cards.sort_by_key(|card| card.created);
    cards
        .into_iter()
        .rev()
        .map(|card| card.id.clone())
        .collect()
}
