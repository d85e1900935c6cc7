//! What reflect has not been told yet.

use crate::model::names::NoteId;
use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::row::NoteChanges;

/// From the weakest to the strongest, so that the larger of two covers both.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reindex {
    #[default]
    None,
    Incremental,
    /// Only this makes reflect forget an archived note, or the old text of an edited one.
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
    /// Counts the changes, so that one made during a hand-off is seen even if it adds nothing new.
    pub changes: u64,
}

impl Handoff {
    /// What is owed once these changes are made too. They earn a failing hand-off a fresh start.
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
