//! What happened in the last two hours, in the lanes of reflect's timeline.

use std::ops::ControlFlow;
use std::time::Duration;

use anyhow::Result;
use serde::Serialize;

use crate::app::App;
use crate::base::clock::{self, Time};
use crate::base::{named_enum, platform};

pub const SPAN: Duration = Duration::from_secs(7200);

named_enum! {
    pub enum Lane { Drains = "DRN", Outcomes = "OUT", Errors = "ERR" }
}

#[derive(Serialize)]
pub struct Moment {
    pub at: Time,
    pub text: String,
}

impl Lane {
    pub fn subject(self) -> &'static str {
        match self {
            Self::Drains => "Drain runs started",
            Self::Outcomes => "Entries settled",
            Self::Errors => "Errors",
        }
    }

    pub fn title(self, app: &App) -> String {
        match self {
            Self::Errors => format!(
                "Errors written to {} (unacked only)",
                platform::tilde(app.state.errors.path.as_path())
            ),
            lane => lane.subject().into(),
        }
    }

    /// Oldest first.
    pub fn moments(self, app: &App, now: Time) -> Result<Vec<Moment>> {
        let start = clock::before(now, SPAN);
        let mut moments = Vec::new();
        let mut add = |at: Option<Time>, text| {
            moments.extend(at.filter(|at| *at >= start).map(|at| Moment { at, text }))
        };
        match self {
            Self::Drains => app.state.logs.drain_starts(|at| {
                add(Some(at), "drain start".into());
                if at < start {
                    ControlFlow::Break(())
                } else {
                    ControlFlow::Continue(())
                }
            })?,
            Self::Outcomes => app.state.ledger.since(start.date_naive(), |row| {
                add(
                    row.at,
                    format!("{} {}", row.outcome, platform::tilde(&row.transcript)),
                )
            })?,
            Self::Errors => app
                .state
                .errors
                .unacked()
                .into_iter()
                .for_each(|error| add(error.time(), error.message)),
        }
        moments.reverse();
        moments.sort_by_key(|moment| moment.at);
        Ok(moments)
    }
}
