//! The changes to the notes that have not yet been handed off to reflect.

use crate::model::names::NoteId;
use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::row::NoteChanges;

/// The kind of reindex that reflect needs, from weakest to strongest, so that the maximum of two
/// covers both.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reindex {
    #[default]
    None,
    Incremental,
    /// A full reindex. Only this makes reflect forget a retired note, or the old text of an edited
    /// one.
    Forced,
}

/// The outstanding work of the hand-off to reflect.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Handoff {
    /// The notes to hand off, as file stems in `documents/`.
    pub notes: BTreeSet<String>,
    pub reindex: Reindex,
    /// How many runs have failed to finish this hand-off.
    pub failures: u64,
    /// A change counter, so that a change made during a hand-off is detected even if it adds
    /// nothing new.
    pub changes: u64,
}

impl Handoff {
    /// Adds `changes` to the outstanding hand-off, and resets its failure count.
    pub fn with(mut self, changes: &NoteChanges) -> Self {
        for id in &changes.created {
            self.notes
                .insert(id.0.trim_start_matches(NoteId::PREFIX).to_owned());
        }
        let needed = if changes.archived.is_empty() && changes.updated.is_empty() {
            Reindex::Incremental
        } else {
            Reindex::Forced
        };
        self.reindex = self.reindex.max(needed);
        self.failures = 0;
        self.changes = self.changes.wrapping_add(1);
        self
    }

    pub fn with_forced_reindex(self) -> Self {
        Self {
            reindex: Reindex::Forced,
            ..self.with(&NoteChanges::default())
        }
    }

    pub fn is_empty(&self) -> bool {
        self.notes.is_empty() && self.reindex == Reindex::None
    }
}
