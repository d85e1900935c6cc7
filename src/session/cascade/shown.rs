//! The record of what a writer was shown, which its quotes are checked against.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::ids::NoteId;
use crate::sys::clock::{self, Time};

const SAME_MOMENT: Duration = Duration::from_secs(2);

/// The text that the writer was shown, by speaker, against which its quotes are checked.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ShownToWriter {
    pub person: Vec<String>,
    pub agent: Vec<String>,
    /// The only notes that the answer may revise.
    pub note_ids: Vec<NoteId>,
    /// The time of each of the user's turns. `last_time` is that of the last turn by either
    /// speaker.
    pub person_times: Vec<Time>,
    pub last_time: Option<Time>,
    /// The notes that the session had been given.
    pub given: Vec<NoteId>,
    /// When each note was given, for the notes that the session did not have from its beginning.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub given_at: BTreeMap<NoteId, Time>,
}

impl ShownToWriter {
    /// Whether the agent had been given `note` before a turn at `said_at`. Notes that were recalled
    /// for that very prompt have about the same timestamp, and count as too late.
    pub fn was_given_before(&self, note: &NoteId, said_at: Time) -> bool {
        let is_earlier = |given_at: &Time| clock::after(*given_at, SAME_MOMENT) < said_at;
        self.given.contains(note) && self.given_at.get(note).is_none_or(is_earlier)
    }

    /// Returns a hash of the turns, by which a slice that is made anew can be told from the one sent.
    pub fn hash(&self) -> u32 {
        let turns = Vec::from_iter(self.turns().map(String::as_str));
        crc32fast::hash(turns.join("\0").as_bytes())
    }

    pub fn turns(&self) -> impl Iterator<Item = &String> {
        self.person.iter().chain(&self.agent)
    }
}

/// The names of what a session ran and edited, each list with the commonest first.
#[serde_with::apply(Vec<String> => #[serde(skip_serializing_if = "Vec::is_empty")])]
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct CallDigest {
    pub commands: Vec<String>,
    /// The kinds of files, such as `*.rs`.
    pub edited: Vec<String>,
    /// The MCP tools.
    pub tools: Vec<String>,
}
