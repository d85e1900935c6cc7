//! How far one session got, so that "never ran" can be told from "was killed".

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use chrono::SubsecRound;
use serde::{Deserialize, Serialize};

use super::event::Events;
use super::names::{NoteId, SESSION_CHARS};
use crate::base::clock::{self, Time};
use crate::base::project::Project;
use crate::base::text;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum SessionStatus {
    /// The session started; its end hook has not run.
    #[serde(rename = "")]
    Started,
    /// The end hook began and has not queued the session.
    Handoff,
    /// Queued; a drain was started and has not reported.
    Detached,
    Ok,
    Failed,
    /// Paused, excluded or dropped.
    #[serde(rename = "skipped:disabled")]
    Disabled,
    /// There was nothing to learn from.
    #[serde(rename = "skipped:not-ingested")]
    NotIngested,
    /// Still queued, behind a gate.
    #[serde(rename = "skipped:undrained")]
    Undrained,
}

/// Why a session start recalled nothing.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum EmptyReason {
    /// Recall is switched off.
    PolicyDenied,
    /// Reading the notes took too long.
    BudgetExhausted,
    /// The notes cannot be read.
    BreakerOpen,
    /// No note applies.
    NoEvidence,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum SessionState {
    Active,
    Ended,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Marker {
    #[serde(rename = "run_id")]
    pub session: String,
    pub state: SessionState,
    #[serde(with = "clock::seconds")]
    pub updated_at: Time,
    pub last_error: Option<String>,
    #[serde(default)]
    pub transcript_path: String,
    pub captured: Captured,
    pub recall: Recall,
    #[serde(rename = "reflect")]
    pub learning: Learning,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub first_seen: Option<Sighting>,
    /// The notes that the session was given, apart from those of its last start.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    given_before: Vec<NoteId>,
    /// When it was first given each note that it has not had from the very beginning.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub given_at: BTreeMap<NoteId, Time>,
    /// What the event log has of it.
    #[serde(default, skip_serializing_if = "Events::is_empty")]
    pub logged: Events,
}

/// Where a hook found a session. By the time of the drain, that folder may be gone or another's.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Sighting {
    pub folder: PathBuf,
    pub project: Project,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Captured {
    /// Times that the session was queued since its last result.
    pub pending: u64,
}

/// What a session was given at its start.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Recall {
    /// The ids of the notes that were recalled.
    pub sources: Vec<NoteId>,
    /// Session starts in a row, this one included, that recalled nothing.
    pub dry_streak: u64,
    pub empty_reason: Option<EmptyReason>,
}

/// How far learning from a session has come.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Learning {
    pub status: SessionStatus,
    #[serde(with = "clock::seconds")]
    pub at: Time,
    /// `None` until an answer has been stored.
    pub lessons_stored: Option<usize>,
    pub attempts: u64,
    /// How much of the transcript the result covers.
    #[serde(default)]
    pub bytes_read: u64,
}

impl Learning {
    pub fn not_begun(now: Time) -> Self {
        Self {
            status: SessionStatus::Started,
            at: now,
            lessons_stored: None,
            attempts: 0,
            bytes_read: 0,
        }
    }
}

impl Marker {
    pub fn new(session: &str, now: Time) -> Self {
        Self {
            session: text::head(session, SESSION_CHARS).to_owned(),
            state: SessionState::Active,
            updated_at: now,
            last_error: None,
            transcript_path: String::new(),
            captured: Captured::default(),
            recall: Recall::default(),
            learning: Learning::not_begun(now),
            first_seen: None,
            given_before: Vec::new(),
            given_at: BTreeMap::new(),
            logged: Events::default(),
        }
    }

    /// Records what a start of the session was given.
    pub fn set_recall(&mut self, recall: Recall) {
        self.given_before = self.given();
        self.given_before.retain(|id| !recall.sources.contains(id));
        self.recall = recall;
    }

    /// Records what it was given at any other moment, or one of its sub-agents was.
    pub fn add_given(&mut self, ids: &[NoteId], at: Time) {
        let at = at.trunc_subsecs(0);
        for id in ids {
            if let Some(earliest) = self.given_at.get_mut(id) {
                *earliest = at.min(*earliest);
            } else if !self.given_before.contains(id) && !self.recall.sources.contains(id) {
                self.given_before.push(id.clone());
                self.given_at.insert(id.clone(), at);
            }
        }
    }

    /// Every note that the session has been given.
    pub fn given(&self) -> Vec<NoteId> {
        [&self.given_before[..], &self.recall.sources].concat()
    }

    pub fn status(&self) -> SessionStatus {
        self.learning.status
    }

    pub fn set_status(&mut self, status: SessionStatus, now: Time) {
        self.learning.status = status;
        self.learning.at = now;
    }

    /// Whether the session has had this status for longer than `limit`.
    pub fn is_stuck_in(&self, status: SessionStatus, limit: Duration, now: Time) -> bool {
        self.status() == status && clock::older_than(self.learning.at, limit, now)
    }
}

/// What a drain has to say about a session.
#[derive(Clone, Serialize, Deserialize)]
pub struct SessionResult {
    pub session: String,
    pub transcript: String,
    #[serde(rename = "reflect")]
    pub learning: Learning,
    pub last_error: Option<String>,
    pub still_queued: bool,
    /// Those that the log does not have yet.
    #[serde(default, skip_serializing_if = "Events::is_empty")]
    pub events: Events,
}

/// What one session start passes on to the next.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct SessionStarts {
    pub last_recall: Recall,
    /// When the person was last told of trouble.
    pub last_notice: Option<Time>,
    /// The newest row of the ledger that they have been told of.
    pub last_row: Option<String>,
    /// How many notes waited for review, and when they were last told.
    pub held: usize,
    pub held_told_at: Option<Time>,
}
