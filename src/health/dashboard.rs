//! The dashboard: the whole state of the drain, for one screen.

use std::ops::ControlFlow;

use chrono::NaiveDate;

use super::Depth;
use super::doctor::{self, CheckView};
use super::status::{self, CHART_DAYS, Status};
use crate::app::App;
use crate::drain::report::cost::{self, Grouping};
use crate::health;
use crate::notes::index::Index;
use crate::store::errors::ErrorRecord;
use crate::store::errors::condition::HealthSurvey;
use crate::store::ledger::row::Row;
use crate::sys::clock;

const RECENT_ROWS: usize = 12;

pub struct Dashboard {
    pub status: Status,
    pub checks: Vec<CheckView>,
    pub is_paused: bool,
    /// The dollars spent on each day of `status.days`.
    pub spend: Vec<(NaiveDate, f64)>,
    pub errors: Vec<ErrorRecord>,
    /// The ledger's last rows, newest first.
    pub recent: Vec<Row>,
    /// The results of the slow checks, which let the next dashboard skip the slowest check.
    survey: HealthSurvey,
}

/// Builds the dashboard, reusing the survey of `last` if given. An unreadable file leaves its part
/// empty, and the health checks report the error.
pub fn dashboard(app: &App, index: &Index, last: Option<&Dashboard>) -> Dashboard {
    let survey = last.map(|last| last.survey.clone());
    let survey = survey.or_else(|| app.state.survey.load());
    let assessment = health::assess_with_survey(app, Depth::Usual, survey);
    let checks = doctor::checks(&app.scrubber, &assessment);
    let status = status::status_of(&app.config, &app.state, &app.scrubber, &checks, Some(index));

    let span = clock::DAY * CHART_DAYS as u32;
    let costs = cost::costs(
        &app.config,
        &app.state,
        &app.notebook,
        Some(span),
        Grouping::Day,
        clock::now(),
    );
    let by_day = costs.map(|costs| costs.groups).unwrap_or_default();
    let mut spend = Vec::new();
    for day in status.days.iter().map(|it| it.day) {
        let found = by_day.iter().find(|(key, _)| *key == day.to_string());
        spend.push((day, found.map_or(0.0, |(_, sum)| sum.cost)));
    }

    let mut recent = Vec::new();
    let _ = app.state.ledger.newest_first(|row| {
        recent.push(row);
        if recent.len() < RECENT_ROWS {
            ControlFlow::Continue(())
        } else {
            ControlFlow::Break(())
        }
    });
    Dashboard {
        status,
        checks,
        is_paused: app.state.pause.exists(),
        spend,
        errors: app.state.errors.unacked(),
        recent,
        survey: assessment.survey,
    }
}
