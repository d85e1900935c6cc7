//! What one hook or sweep leaves for the next.

use std::collections::BTreeMap;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::marker::Recall;
use super::{State, json};
use crate::base::clock::Time;
use crate::base::disk::Durability;

const IDLE: &str = "idle-state.json";
const SESSION_STARTS: &str = "session-starts.json";
const LAST_EVENT: &str = "last-event.json";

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
    pub fn examined(&self) -> Examined {
        json::load_plain(&self.path(IDLE))
            .ok()
            .flatten()
            .unwrap_or_default()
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
