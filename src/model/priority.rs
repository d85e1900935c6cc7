//! Which sessions the budget goes to first.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::entry::{Entry, Trigger};
use super::names::HarnessName;

/// In the order of their calls. All but the first stop at `backfill_share` of each budget.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Priority {
    First,
    /// The person spoke only once, so there is rarely a correction in it.
    OneTurn,
    Backfill,
}

impl Priority {
    pub fn of(entry: &Entry, is_one_turn: bool) -> Self {
        if entry.is(&Trigger::Backfill) {
            Self::Backfill
        } else if is_one_turn && !entry.is(&Trigger::ByHand) {
            Self::OneTurn
        } else {
            Self::First
        }
    }
}

/// What a run has found out about each transcript that it left waiting.
#[derive(Default, PartialEq, Serialize, Deserialize)]
pub struct Waiting {
    pub transcripts: BTreeMap<PathBuf, Known>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Known {
    /// The transcript's size when it was read. The other fields are stale once that changes.
    pub bytes: u64,
    pub harness: Option<HarnessName>,
    pub is_one_turn: bool,
}
