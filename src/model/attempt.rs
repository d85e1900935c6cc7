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

#[derive(Clone)]
pub struct Attempt {
    pub id: String,
    pub stage: Stage,
    pub started: Time,
    pub line: LineId,
    pub entry: Entry,
    pub writer: WriterName,
    /// The folder of the profile whose login is used, unless that is the main one.
    pub profile: Option<PathBuf>,
    pub model: String,
    /// Made to test an open breaker, so a failure is not the entry's fault.
    pub is_probe: bool,
    pub prompt_chars: usize,
    pub prompt_tokens: u64,
    pub work: Work,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stage {
    /// Counts against the caps, and has no ledger row yet.
    Reserved,
    /// Has its row, but the notes could not be stored.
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
    /// The session was only quiet, and may still take back what it said.
    pub speculative: bool,
    /// It has ended, and has speculative notes that this confirms.
    pub closes: bool,
    /// The setting of the machine that submitted it to a hub.
    pub review: Option<Review>,
    pub shown: Shown,
    /// Where the cursor goes once the answer is stored.
    pub advance: Advance,
}

/// What the writer was shown, by speaker, to check its quotes against.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Shown {
    pub person: Vec<String>,
    pub agent: Vec<String>,
    /// The only notes that the answer may revise.
    pub note_ids: Vec<NoteId>,
    /// When each of the person's turns was said, and when the last turn of anyone's.
    pub person_times: Vec<Time>,
    pub last_time: Option<Time>,
    /// The notes that the session had been given.
    pub given: Vec<NoteId>,
    /// When, for those that it had not had from the beginning.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub given_at: BTreeMap<NoteId, Time>,
}

impl Shown {
    /// Whether the agent had been given the note before words that were said at this time. A prompt
    /// brings the notes that match it, at about the time that it is dated, and those came too late.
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
