//! The queued work that a gate holds back, and when it will go on.

use serde::Serialize;

use crate::config::{Config, Settings};
use crate::drain::agenda::Placement;
use crate::drain::gates::accounts::AllGates;
use crate::drain::gates::hold::{Cause, Hold};
use crate::store::State;
use crate::store::hub::job::JobState;
use crate::store::hub::view;
use crate::store::queue::entry::QueueLine;
use crate::store::stamps::TimeFile;

/// The number of queued entries that one hold delays.
#[derive(Serialize)]
pub struct DelayedEntries {
    pub entries: usize,
    #[serde(flatten)]
    pub hold: Hold,
}

/// Counts the queue's lines and the hub's waiting jobs in each lane. The lanes are sorted by
/// priority.
pub fn lanes(
    config: &Config,
    state: &State,
    lines: &[QueueLine],
    timer: &Settings,
) -> Vec<(Placement, usize)> {
    let known = state.waiting.load().unwrap_or_default();
    let mut all = Vec::from_iter(lines.iter().map(|line| Placement::of(line, &known, timer)));
    for (line, job) in view::jobs(config, state) {
        if matches!(job.state, JobState::Unsent | JobState::Waiting) {
            all.push(Placement {
                priority: job.origin.priority(),
                ..Placement::of(&line, &known, timer)
            });
        }
    }
    let mut lanes: Vec<(Placement, usize)> = Vec::new();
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
pub fn held(lanes: &[(Placement, usize)], gates: &AllGates<'_>) -> Vec<DelayedEntries> {
    let mut all: Vec<DelayedEntries> = Vec::new();
    for &(lane, entries) in lanes {
        let hold = gates
            .for_account(lane.writer.account())
            .hold_for(lane.priority, false);
        let Some(hold) = hold.filter(|hold| hold.cause != Cause::SwitchedOff) else {
            continue;
        };
        match all.iter_mut().find(|held| held.hold.reason == hold.reason) {
            Some(held) => held.entries += entries,
            None => all.push(DelayedEntries { entries, hold }),
        }
    }
    all.sort_by_key(|held| (held.hold.until.is_none(), held.hold.until));
    all
}

/// Returns what the next call waits for. The next call is in the first lane that no gate holds, or
/// in the first lane if all are held.
pub fn next_hold(
    last_run: &TimeFile,
    lanes: &[(Placement, usize)],
    gates: &AllGates<'_>,
) -> Option<Hold> {
    let gates_of = |lane: &Placement| gates.for_account(lane.writer.account());
    let is_held = |lane: &Placement| gates_of(lane).hold_for(lane.priority, false).is_some();
    let next = lanes.iter().map(|(lane, _)| *lane).min_by_key(is_held);
    match next {
        Some(lane) => gates_of(&lane).hold_or_debounce(lane.priority, last_run.read()),
        None => gates.hold(false),
    }
}
