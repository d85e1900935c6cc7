//! The status marker: the fields of a session's record that say how far it got, and so distinguish
//! "never ran" from "was killed".

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::events::Events;
use crate::ids::{HarnessName, NoteId};
use crate::project::Project;
use crate::sys::clock::{self, Time};

/// How far a session has got through queueing and learning.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum SessionStatus {
    /// The session started; its end hook has not run.
    #[serde(rename = "")]
    Started,
    /// The end hook began and has not queued the session.
    Handoff,
    /// The session is queued, and a drain was started and has not reported.
    Detached,
    Ok,
    Failed,
    /// The session was skipped: the drain was paused, or the session was excluded or dropped.
    #[serde(rename = "skipped:disabled")]
    Disabled,
    /// There was nothing to learn from.
    #[serde(rename = "skipped:not-ingested")]
    NotIngested,
    /// The session is still queued, behind a gate.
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

/// The folder and project in which a hook saw a session. By the time of the drain, that folder may
/// be gone or belong to another project.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct SessionLocation {
    pub folder: PathBuf,
    pub project: Project,
}

/// The count of times that hooks queued a session.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Captured {
    /// Times that the session was queued since its last result.
    pub pending: u64,
}

/// The result of recall at a session's start.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct StartRecall {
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
    /// The number of lessons stored, or `None` until an answer has been stored.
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

/// The result of draining a session, which is written to its marker.
#[derive(Clone, Serialize, Deserialize)]
pub struct SessionResult {
    pub session: String,
    pub transcript: String,
    #[serde(rename = "reflect")]
    pub learning: Learning,
    pub last_error: Option<String>,
    pub still_queued: bool,
    /// The note events that are not yet in the event log.
    #[serde(default, skip_serializing_if = "Events::is_empty")]
    pub events: Events,
}

/// The state that one session start passes on to the next.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct SessionStarts {
    pub last_recall: StartRecall,
    /// When the user was last notified of a problem.
    pub last_notice: Option<Time>,
    /// The id of the newest ledger row that the user has been notified of, in any project.
    pub last_row: Option<String>,
    /// That id for each project's own notes, by a hash of the project's folder.
    pub last_row_in: BTreeMap<String, String>,
    /// The notes whose guards the user has been told have stepped down.
    pub stepped_down: BTreeSet<NoteId>,
    /// The harnesses of which the user has been told that their sessions are not sent.
    pub not_sent: BTreeSet<HarnessName>,
    /// When a start last did the timer's sweep.
    pub last_sweep: Option<Time>,
    /// How many notes were held for review. `held_told_at` is when the user was last notified of
    /// held notes.
    pub held: usize,
    pub held_told_at: Option<Time>,
}
