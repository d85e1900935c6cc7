//! The small files: stamps, switches and to-do lists.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::marker::Recall;
use super::{State, json};
use crate::base::clock::{self, Time};
use crate::base::disk::{self, Durability};
use crate::base::text;

const LAST_RUN: &str = "drain.last-run";
const MAINTAIN_COUNT: &str = "drain.maintain-count";
const PAUSED: &str = "paused.json";
const HANDOFF: &str = "handoff.json";
const IDLE: &str = "idle-state.json";
const SESSION_STARTS: &str = "session-starts.json";
const LAST_EVENT: &str = "last-event.json";

#[derive(Default, Serialize, Deserialize)]
struct Pause {
    since: Time,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reindex {
    #[default]
    None,
    Incremental,
    /// Only this makes reflect forget an archived note.
    Forced,
}

/// What reflect has not been told yet.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Handoff {
    /// File stems in `documents/`.
    pub notes: BTreeSet<String>,
    pub reindex: Reindex,
    /// Runs that failed to finish this list.
    pub failures: u64,
}

/// Transcript path to the modification time at which the sweep last examined it.
pub type Examined = BTreeMap<String, f64>;

/// What one session start passes on to the next.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct SessionStarts {
    pub last_recall: Recall,
    pub last_notice: Option<Time>,
}

/// The latest failure of a hook, in reflect's shape.
#[derive(Serialize, Deserialize)]
pub struct HookFailure {
    pub event: String,
    pub hook: String,
    pub kind: String,
    pub detail: String,
    pub ts: f64,
}

impl State {
    pub(super) fn read_number(&self, name: &str) -> Option<i64> {
        text::without_bom(&disk::read_text(&self.path(name), 64).ok()??).trim().parse().ok()
    }

    pub(super) fn write_number(&self, name: &str, number: i64) -> Result<()> {
        disk::replace(&self.path(name), format!("{number}\n").as_bytes(), Durability::Cached)
    }

    /// When a drain last got past the debounce.
    pub fn last_run(&self) -> Option<Time> {
        Time::from_timestamp(self.read_number(LAST_RUN)?, 0)
    }

    pub fn stamp_run(&self, now: Time) -> Result<()> {
        self.write_number(LAST_RUN, now.timestamp())
    }

    /// Counts a reindexing run, and says whether it is the one in `every` that sweeps the graph.
    pub fn graph_sweep_is_due(&self, every: u64) -> Result<bool> {
        let runs = self.read_number(MAINTAIN_COUNT).unwrap_or(0).max(0).saturating_add(1);
        let due = runs.unsigned_abs() >= every;
        self.write_number(MAINTAIN_COUNT, if due { 0 } else { runs })?;
        Ok(due)
    }

    /// The file's presence is the switch, whatever it holds.
    pub fn is_paused(&self) -> bool {
        self.path(PAUSED).exists()
    }

    pub fn set_paused(&self, paused: bool) -> Result<()> {
        if paused {
            json::save(&self.path(PAUSED), &Pause { since: clock::now() }, Durability::Synced)
        } else {
            disk::remove(&self.path(PAUSED))
        }
    }

    pub fn pending_handoff(&self) -> Option<Handoff> {
        json::load(&self.path(HANDOFF)).ok().flatten()
    }

    /// Needs the queue's lock.
    pub fn save_handoff(&self, handoff: &Handoff) -> Result<()> {
        if handoff.notes.is_empty() && handoff.reindex == Reindex::None {
            return disk::remove(&self.path(HANDOFF));
        }
        json::save(&self.path(HANDOFF), handoff, Durability::Synced)
    }

    pub fn examined(&self) -> Examined {
        json::load_plain(&self.path(IDLE)).ok().flatten().unwrap_or_default()
    }

    pub fn save_examined(&self, examined: &Examined) -> Result<()> {
        json::save_plain(&self.path(IDLE), examined, Durability::Cached)
    }

    pub fn session_starts(&self) -> SessionStarts {
        json::load_or_default(&self.path(SESSION_STARTS))
    }

    pub fn save_session_starts(&self, starts: &SessionStarts) -> Result<()> {
        json::save(&self.path(SESSION_STARTS), starts, Durability::Cached)
    }

    pub fn save_hook_failure(&self, failure: &HookFailure) -> Result<()> {
        json::save_plain(&self.path(LAST_EVENT), failure, Durability::Cached)
    }
}
