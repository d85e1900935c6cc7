//! What happened in the last two hours, in the lanes of reflect's timeline.

use std::collections::BTreeMap;
use std::ops::ControlFlow;
use std::time::Duration;

use anyhow::Result;
use serde::Serialize;
use serde_with::SerializeDisplay;
use strum::Display;

use crate::store::State;
use crate::sys::clock::{self, Time};
use crate::sys::platform;

pub const SPAN: Duration = Duration::from_secs(7200);

#[derive(
    Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Display, SerializeDisplay, clap::ValueEnum,
)]
pub enum TimelineLane {
    #[strum(serialize = "DRN")]
    #[value(name = "DRN")]
    Drains,
    #[strum(serialize = "OUT")]
    #[value(name = "OUT")]
    Outcomes,
    #[strum(serialize = "ERR")]
    #[value(name = "ERR")]
    Errors,
}

/// One event on the timeline.
#[derive(Serialize)]
pub struct Moment {
    pub at: Time,
    pub text: String,
}

/// Each lane's moments, oldest first.
pub type Timeline = BTreeMap<TimelineLane, Vec<Moment>>;

pub fn timeline(state: &State, lanes: &[TimelineLane], now: Time) -> Result<Timeline> {
    let start = clock::before(now, SPAN);
    let mut timeline = Timeline::new();
    for lane in lanes {
        let mut moments = newest_first(state, *lane, start)?;
        moments.retain(|moment| moment.at >= start);
        moments.reverse();
        moments.sort_by_key(|moment| moment.at);
        timeline.insert(*lane, moments);
    }
    Ok(timeline)
}

/// Returns one lane's moments, newest first. It includes every moment since `start`, and may
/// include earlier ones.
fn newest_first(state: &State, lane: TimelineLane, start: Time) -> Result<Vec<Moment>> {
    let mut moments = Vec::new();
    match lane {
        TimelineLane::Drains => state.logs.drain_starts(|at| {
            if at < start {
                return ControlFlow::Break(());
            }
            let text = "drain start".into();
            moments.push(Moment { at, text });
            ControlFlow::Continue(())
        })?,
        TimelineLane::Outcomes => state.ledger.since(start.date_naive(), |row| {
            if let Some(at) = row.at {
                let text = format!("{} {}", row.outcome, platform::tilde(&row.transcript));
                moments.push(Moment { at, text });
            }
        })?,
        TimelineLane::Errors => {
            for error in state.errors.unacked() {
                if let Some(at) = error.time() {
                    let text = error.message;
                    moments.push(Moment { at, text });
                }
            }
        }
    }
    Ok(moments)
}
