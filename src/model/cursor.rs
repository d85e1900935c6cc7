//! How far a transcript has been learned from, so that a grown one sends only its new turns.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::names::HarnessName;
use crate::base::clock::Time;
use crate::scrub::tags::OpenSpans;

/// Names a turn across the files that a fork copies it to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct TurnId(pub u64);

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Cursor {
    /// With its links resolved, so that two spellings of a file share a cursor.
    pub transcript: PathBuf,
    pub offset: u64,
    /// A hash of both ends of what lies before the offset.
    pub fingerprint: String,
    /// reflect learned from the turns up to this time.
    pub learned_until: Option<Time>,
    /// A person asked for everything to be sent again, copied turns included.
    pub from_start: bool,
    /// The person has had at most one turn before the offset.
    pub is_one_turn: bool,
    pub reader: ReaderState,
    pub open_spans: OpenSpans,
    /// The scrubbed end of what was read, to make sense of the next turn.
    pub last_person: String,
    pub last_agent: String,
}

/// What a reader must remember from one record to the next.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ReaderState {
    pub harness: Option<HarnessName>,
    pub session_id: Option<String>,
    /// Each folder that the session worked in; the first is its project.
    pub folders: Vec<PathBuf>,
    #[serde(flatten)]
    pub memory: Memory,
}

/// The fields that only a harness's own reader understands.
pub type Memory = serde_json::Map<String, serde_json::Value>;

/// A cursor's next position, and the turns that it passed on the way.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Advance {
    pub cursor: Cursor,
    pub turns: Vec<TurnId>,
}

impl Advance {
    /// A job of a hub's has an empty one, since its cursor moved when it was submitted.
    pub fn is_empty(&self) -> bool {
        self.cursor.transcript.as_os_str().is_empty()
    }
}
