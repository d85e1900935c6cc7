//! How far a transcript has been learned from, so that a grown one sends only its new turns.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::ids::HarnessName;
use crate::scrub::tags::OpenSpans;
use crate::sys::clock::Time;

/// The id of a turn, which stays the same when a fork copies the turn to another transcript.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct TurnId(pub u64);

/// How far one transcript has been read, with the state needed to resume there.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Cursor {
    /// The transcript's path with symlinks resolved, so that two paths to one file share a cursor.
    pub transcript: PathBuf,
    pub offset: u64,
    /// A hash of the start and the end of the bytes before the offset.
    pub fingerprint: String,
    /// The time up to which reflect has already learned from the turns.
    pub learned_until: Option<Time>,
    /// Whether the user asked for everything to be sent again, copied turns included.
    pub from_start: bool,
    /// Whether the user had at most one turn before the offset.
    pub is_one_turn: bool,
    pub reader: ReaderState,
    pub open_spans: OpenSpans,
    /// The user's last turn before the offset, scrubbed. With `last_agent`, it is the context for
    /// the next turn.
    pub last_person: String,
    pub last_agent: String,
}

/// The state that a transcript reader carries from one record to the next.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ReaderState {
    pub harness: Option<HarnessName>,
    pub session_id: Option<String>,
    /// Each folder that the session worked in. The first determines its project.
    pub folders: Vec<PathBuf>,
    #[serde(flatten)]
    pub memory: HarnessState,
}

/// The reader state that is specific to one harness, as untyped JSON.
pub type HarnessState = serde_json::Map<String, serde_json::Value>;

/// A cursor's next position, and the turns that it passed on the way.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct CursorAdvance {
    pub cursor: Cursor,
    pub turns: Vec<TurnId>,
}

impl CursorAdvance {
    /// Whether there is no cursor to move, as for a hub's job, whose cursor moved when it was
    /// submitted.
    pub fn is_empty(&self) -> bool {
        self.cursor.transcript.as_os_str().is_empty()
    }
}
