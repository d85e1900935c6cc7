//! A writer call that has not been settled, with all that is needed to use its answer.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::cursor::Advance;
use super::entry::Entry;
use super::names::{LineId, NoteId, WriterName};
use super::question::Question;
use crate::base::clock::{self, Time};
use crate::base::project::Project;
use crate::config::Review;

const SAME_MOMENT: Duration = Duration::from_secs(2);

/// A writer call that has been started and not yet settled.
#[derive(Clone)]
pub struct Attempt {
    pub id: String,
    pub stage: Stage,
    pub started: Time,
    pub line: LineId,
    pub entry: Entry,
    pub writer: WriterName,
    /// The folder of the profile whose login is used, or `None` for the main profile.
    pub profile: Option<PathBuf>,
    pub model: String,
    /// Whether the call tests an open breaker, in which case a failure is not the entry's fault.
    pub is_probe: bool,
    pub prompt_chars: usize,
    pub prompt_tokens: u64,
    pub work: Work,
}

/// How far an unsettled attempt has got.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stage {
    /// The call counts against the caps, and has no ledger row yet.
    Reserved,
    /// The call has its ledger row, but its notes could not be stored.
    Charged,
}

/// What the writer is asked to do.
#[derive(Clone)]
pub enum Work {
    Learn(Box<Sent>),
    /// Edit the skill that the entry names.
    RefreshSkill,
    Tidy(Question),
}

/// The part of a session that a writer is asked to learn from.
#[derive(Clone)]
pub struct Sent {
    pub project: Option<Project>,
    /// Whether the session had only gone quiet, and so may still take back what it said.
    pub speculative: bool,
    /// Whether the session has ended and has speculative notes, which this call confirms.
    pub closes: bool,
    /// For a hub's job, the `review` setting of the machine that submitted it.
    pub review: Option<Review>,
    pub shown: Shown,
    /// Where the cursor goes once the answer is stored.
    pub advance: Advance,
}

/// The text that the writer was shown, by speaker, against which its quotes are checked.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Shown {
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

impl Shown {
    /// Whether the agent had been given `note` before a turn at `said_at`. Notes that were recalled
    /// for that very prompt have about the same timestamp, and count as too late.
    pub fn was_told_before(&self, note: &NoteId, said_at: Time) -> bool {
        let is_earlier = |given_at: &Time| clock::after(*given_at, SAME_MOMENT) < said_at;
        self.given.contains(note) && self.given_at.get(note).is_none_or(is_earlier)
    }

    pub fn turns(&self) -> impl Iterator<Item = &String> {
        self.person.iter().chain(&self.agent)
    }
}

impl Work {
    pub fn sent(&self) -> Option<&Sent> {
        match self {
            Self::Learn(sent) => Some(sent),
            Self::RefreshSkill | Self::Tidy(_) => None,
        }
    }
}
