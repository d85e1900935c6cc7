//! `handoff.json`: what reflect has not been told yet.

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::{State, json};
use crate::base::disk::{self, Durability};

const HANDOFF: &str = "handoff.json";

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reindex {
    #[default]
    None,
    Incremental,
    /// Only this makes reflect forget an archived note.
    Forced,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Handoff {
    /// File stems in `documents/`.
    pub notes: BTreeSet<String>,
    pub reindex: Reindex,
    /// Runs that failed to finish this list.
    pub failures: u64,
}

impl State {
    /// Holds the copy of a note that `reflect add` is given.
    pub fn handoff_folder(&self) -> PathBuf {
        self.path("handoff")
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
}
