//! The queued work that a gate holds back, and when it will go on.

use serde::Serialize;

use crate::config::Config;
use crate::config::Settings;
use crate::drain::agenda::Lane;
use crate::drain::gates::all::AllGates;
use crate::drain::gates::hold::{Cause, Hold};
use crate::store::State;
use crate::store::hub::job::JobState;
use crate::store::hub::view;
use crate::store::queue::entry::Line;
use crate::store::stamps::TimeFile;

/// The number of queued entries that one hold delays.
#[derive(Serialize)]
pub struct Held {
    pub entries: usize,
    #[serde(flatten)]
    pub hold: Hold,
}

/// Counts the queue's lines and the hub's waiting jobs in each lane. The lanes are sorted by
/// priority.
pub fn lanes(
    config: &Config,
    state: &State,
    lines: &[Line],
    timer: &Settings,
) -> Vec<(Lane, usize)> {
    let known = state.waiting.load().unwrap_or_default();
    let mut all = Vec::from_iter(lines.iter().map(|line| Lane::of(line, &known, timer)));
    for (line, job) in view::jobs(config, state) {
        if matches!(job.state, JobState::Unsent | JobState::Waiting) {
            all.push(Lane {
                priority: job.origin.priority(),
                ..Lane::of(&line, &known, timer)
            });
        }
    }
    let mut lanes: Vec<(Lane, usize)> = Vec::new();
    for lane in all {
        match lanes.iter_mut().find(|(other, _)| *other == lane) {
            Some((_, count)) => *count += 1,
            None => lanes.push((lane, 1)),
        }
    }
    lanes.sort_by_key(|(lane, _)| lane.priority);
    lanes
}

/// Returns the entries that the budget, pacing, quota or breaker gate holds back, grouped by
/// reason. The group that resumes soonest comes first.
pub fn held(lanes: &[(Lane, usize)], gates: &AllGates<'_>) -> Vec<Held> {
    let mut all: Vec<Held> = Vec::new();
    for &(lane, entries) in lanes {
        let hold = gates
            .of(lane.writer.account())
            .hold_for(lane.priority, false);
        let Some(hold) = hold.filter(|hold| hold.cause != Cause::SwitchedOff) else {
            continue;
        };
        match all.iter_mut().find(|held| held.hold.reason == hold.reason) {
            Some(held) => held.entries += entries,
            None => all.push(Held { entries, hold }),
        }
    }
    all.sort_by_key(|held| (held.hold.until.is_none(), held.hold.until));
    all
}

/// Returns what the next call waits for. The next call is in the first lane that no gate holds, or
/// in the first lane if all are held.
pub fn next_hold(
    last_run: &TimeFile,
    lanes: &[(Lane, usize)],
    gates: &AllGates<'_>,
) -> Option<Hold> {
    let is_held = |lane: &Lane| {
        gates
            .of(lane.writer.account())
            .hold_for(lane.priority, false)
            .is_some()
    };
    let next = lanes.iter().map(|(lane, _)| *lane).min_by_key(is_held);
    match next {
        Some(lane) => gates
            .of(lane.writer.account())
            .wait_of(lane.priority, last_run.read()),
        None => gates.hold(false),
    }
}
