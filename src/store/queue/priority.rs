//! Which sessions the budget goes to first.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::entry::{Entry, Trigger};
use crate::ids::HarnessName;

/// The priority of an entry's call, highest first. All but `First` stop at `backfill_share` of each
/// budget.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Priority {
    First,
    /// The user had only one turn, so the session rarely holds a correction.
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

/// The cached facts about each transcript that a run left waiting.
#[derive(Default, PartialEq, Serialize, Deserialize)]
pub struct WaitingTranscripts {
    pub transcripts: BTreeMap<PathBuf, WaitingTranscript>,
}

/// The cached facts about one waiting transcript.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct WaitingTranscript {
    /// The transcript's size when it was read. The other fields are stale once that changes.
    pub bytes: u64,
    pub harness: Option<HarnessName>,
    pub is_one_turn: bool,
}
