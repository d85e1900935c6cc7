//! How far a transcript has been learned from, so that a grown one sends only its new turns.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::base::clock::Time;
use crate::config::Harness;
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
    pub harness: Option<Harness>,
    pub session_id: Option<String>,
    /// Each folder that the session worked in; the first is its project.
    pub folders: Vec<PathBuf>,
    /// The user role of this file is another agent.
    pub subagent: bool,
    /// Codex keeps no ids through a fork, so its turns are named by a hash of all before them.
    pub chain: u64,
    /// Messages whose second copy may be still to come.
    pub unpaired: Vec<Unpaired>,
    /// Tool calls that asked the person a question.
    pub questions: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Unpaired {
    pub hash: u64,
    pub bytes: usize,
    /// Which of the two copies has been seen.
    pub announced: bool,
}

/// A cursor's next position, and the turns that it passed on the way.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Advance {
    pub cursor: Cursor,
    pub turns: Vec<TurnId>,
}
