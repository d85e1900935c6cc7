//! What reflect has not been told yet.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

/// From the weakest to the strongest, so that the larger of two covers both.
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

impl Handoff {
    pub fn is_empty(&self) -> bool {
        self.notes.is_empty() && self.reindex == Reindex::None
    }
}
