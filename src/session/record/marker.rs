//! `status/<session>.json`: a session's marker, which records how far the session got and so
//! distinguishes "never ran" from "was killed". Markers only inform, so they are not synced to
//! disk.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use chrono::SubsecRound;
use serde::{Deserialize, Serialize};

use super::events::Events;
use crate::ids::{NoteId, SESSION_CHARS};
use crate::project::Project;
use crate::scrub::Scrubber;
use crate::sys::clock::{self, Time};
use crate::sys::disk::{self, Durability};
use crate::sys::{json, text};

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

/// The stored record of one session: its state, the notes that it was given, and its learning
/// status.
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
    pub recall: StartRecall,
    #[serde(rename = "reflect")]
    pub learning: Learning,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub first_seen: Option<SessionLocation>,
    /// The notes that the session was given, apart from those recalled at its last start.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    given_before: Vec<NoteId>,
    /// When each note was first given, for the notes that the session did not have from its
    /// beginning.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub given_at: BTreeMap<NoteId, Time>,
    /// The session's note events that are already in the event log.
    #[serde(default, skip_serializing_if = "Events::is_empty")]
    pub logged: Events,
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

impl Marker {
    pub fn new(session: &str, now: Time) -> Self {
        Self {
            session: text::head(session, SESSION_CHARS).to_owned(),
            state: SessionState::Active,
            updated_at: now,
            last_error: None,
            transcript_path: String::new(),
            captured: Captured::default(),
            recall: StartRecall::default(),
            learning: Learning::not_begun(now),
            first_seen: None,
            given_before: Vec::new(),
            given_at: BTreeMap::new(),
            logged: Events::default(),
        }
    }

    /// Records the notes that were recalled at a start of the session.
    pub fn set_recall(&mut self, recall: StartRecall) {
        self.given_before = self.given();
        self.given_before.retain(|id| !recall.sources.contains(id));
        self.recall = recall;
    }

    /// Records notes that were given at any time other than a start, or to a sub-agent.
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

    /// Returns every note that the session has been given.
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
    /// The id of the newest ledger row that the user has been notified of.
    pub last_row: Option<String>,
    /// How many notes were held for review. `held_told_at` is when the user was last notified of
    /// held notes.
    pub held: usize,
    pub held_told_at: Option<Time>,
}

/// How long to wait for the markers' lock before continuing without it. A hook must not hang.
const LOCK_WAIT: Duration = Duration::from_millis(100);

pub struct Markers {
    pub folder: PathBuf,
    flock: PathBuf,
}

impl Markers {
    pub fn new(root: &Path) -> Self {
        Self {
            folder: root.join("status"),
            flock: root.join("status.flock"),
        }
    }

    fn path(&self, session: &str) -> PathBuf {
        json::path_for(&self.folder, session)
    }

    pub fn get(&self, session: &str) -> Option<Marker> {
        json::load(&self.path(session)).unwrap_or(None)
    }

    /// Returns every readable marker, least recently updated first.
    pub fn all(&self) -> Vec<Marker> {
        let mut markers: Vec<Marker> = Vec::new();
        for file in disk::list(&self.folder).unwrap_or_default() {
            let path = file.path();
            if path.extension().is_some_and(|end| end == "json") {
                markers.extend(json::load(&path).unwrap_or(None));
            }
        }
        markers.sort_by(|a, b| (a.updated_at, &a.session).cmp(&(b.updated_at, &b.session)));
        markers
    }

    /// Applies `change` to a session's marker, creating it if needed. Writes only if it changed.
    pub fn update(&self, session: &str, change: impl FnOnce(&mut Marker)) -> Result<()> {
        let lock = disk::open_append(&self.flock)?;
        disk::lock_within(&lock, LOCK_WAIT);
        let before = self.get(session);
        let mut marker = before
            .clone()
            .unwrap_or_else(|| Marker::new(session, clock::now()));
        change(&mut marker);
        if before.as_ref() == Some(&marker) {
            return Ok(());
        }
        marker.updated_at = clock::now();
        json::save(&self.path(session), &marker, Durability::Cached)
    }

    /// Changes a session's status from `Detached` to `Undrained`: a drain was started for the
    /// session, but it is still waiting.
    pub fn mark_undrained(&self, session: &str) {
        let is_detached = |marker: &Marker| marker.status() == SessionStatus::Detached;
        if !self.get(session).is_some_and(|marker| is_detached(&marker)) {
            return;
        }
        let _ = self.update(session, |marker| {
            // A drain may have updated the marker while we waited for the lock.
            if is_detached(marker) {
                marker.set_status(SessionStatus::Undrained, clock::now());
            }
        });
    }

    pub fn record(&self, result: &SessionResult) {
        let _ = self.update(&result.session, |marker| {
            if marker.transcript_path.is_empty() {
                marker.transcript_path.clone_from(&result.transcript);
            }
            marker.logged.add_all(&result.events);
            // The journal may be replayed after a hook has set a newer status.
            if result.learning.at < marker.learning.at
                && marker.learning.at <= clock::now()
                && marker.status() != SessionStatus::Started
            {
                return;
            }
            marker.learning = result.learning.clone();
            marker.last_error.clone_from(&result.last_error);
            marker.captured.pending = if result.still_queued {
                marker.captured.pending.max(1)
            } else {
                0
            };
        });
    }
}

/// Returns a session id in its stored form: scrubbed, on one line and truncated.
pub fn session_name(id: &str, scrubber: &Scrubber) -> String {
    text::shorten(&text::one_line(&scrubber.clean(id)), SESSION_CHARS)
}
