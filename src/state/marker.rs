//! `status/<session>.json`: how far each session got, so that "never ran" can be told from "was
//! killed". Markers only inform, so they are not synced and trouble with them stops nothing.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::{State, json};
use crate::base::clock::{self, Time};
use crate::base::disk::{self, Durability};
use crate::base::{named_enum, text};

pub(super) const MARKERS: &str = "status";

named_enum! {
    pub enum Status {
        /// The session started; its end hook has not run.
        Started = "",
        /// The end hook began and has not queued the session.
        Handoff = "handoff",
        /// Queued; a drain was started and has not reported.
        Detached = "detached",
        Ok = "ok",
        Failed = "failed",
        Disabled = "skipped:disabled",
        NotIngested = "skipped:not-ingested",
        Undrained = "skipped:undrained",
    }
}

named_enum! {
    pub enum EmptyReason {
        PolicyDenied = "policy_denied",
        BudgetExhausted = "budget_exhausted",
        BreakerOpen = "breaker_open",
        NoEvidence = "no_evidence",
    }
}

named_enum! {
    pub enum SessionState { Active = "active", Ended = "ended" }
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Marker {
    /// The session id.
    pub run_id: String,
    pub state: SessionState,
    #[serde(with = "clock::seconds")]
    pub updated_at: Time,
    pub last_error: Option<String>,
    #[serde(default)]
    pub transcript_path: String,
    pub captured: Captured,
    pub recall: Recall,
    pub reflect: Reflect,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Captured {
    /// Times that the session was queued since its last result.
    pub pending: u64,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Recall {
    /// The ids of the notes that were recalled.
    pub sources: Vec<String>,
    /// Session starts in a row, this one included, that recalled nothing.
    pub dry_streak: u64,
    pub empty_reason: Option<EmptyReason>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Reflect {
    pub status: Status,
    #[serde(with = "clock::seconds")]
    pub at: Time,
    /// `None` until an answer has been stored.
    pub lessons_stored: Option<usize>,
    pub attempts: u64,
    /// How much of the transcript the result covers.
    #[serde(default)]
    pub bytes_read: u64,
}

impl Marker {
    pub fn new(session: &str) -> Self {
        let now = clock::now();
        Self {
            run_id: text::head(session, 200).to_owned(),
            state: SessionState::Active,
            updated_at: now,
            last_error: None,
            transcript_path: String::new(),
            captured: Captured::default(),
            recall: Recall::default(),
            reflect: Reflect {
                status: Status::Started,
                at: now,
                lessons_stored: None,
                attempts: 0,
                bytes_read: 0,
            },
        }
    }

    pub fn set_status(&mut self, status: Status) {
        self.reflect.status = status;
        self.reflect.at = clock::now();
    }

    pub fn is_stuck_in(&self, status: Status, limit: Duration, now: Time) -> bool {
        self.reflect.status == status && clock::older_than(self.reflect.at, limit, now)
    }
}

/// What a drain has to say about a session.
#[derive(Clone, Serialize, Deserialize)]
pub struct SessionResult {
    pub session: String,
    pub transcript: String,
    pub reflect: Reflect,
    pub last_error: Option<String>,
    pub still_queued: bool,
}

impl State {
    /// An id that is not plainly a name is hashed, so that it cannot be a path.
    fn marker_path(&self, session: &str) -> PathBuf {
        let name = if text::is_plain_name(session) {
            session.to_owned()
        } else {
            format!("id-{}", text::digest(session, 24))
        };
        self.path(MARKERS).join(name + ".json")
    }

    pub fn marker(&self, session: &str) -> Option<Marker> {
        json::load(&self.marker_path(session)).ok().flatten()
    }

    /// Oldest first.
    pub fn markers(&self) -> Vec<Marker> {
        let files = disk::list(&self.path(MARKERS))
            .unwrap_or_default()
            .into_iter()
            .map(|file| file.path());
        let files = files.filter(|path| path.extension().is_some_and(|end| end == "json"));
        let mut markers: Vec<Marker> = files
            .filter_map(|path| json::load(&path).ok().flatten())
            .collect();
        markers.sort_by(|a, b| (a.updated_at, &a.run_id).cmp(&(b.updated_at, &b.run_id)));
        markers
    }

    pub fn update_marker(&self, session: &str, change: impl FnOnce(&mut Marker)) -> Result<()> {
        // A hook must not hang, so after a short wait it goes ahead without the lock.
        let lock = disk::open_append(&self.path("status.flock"))?;
        for _ in 0..50 {
            if lock.try_lock().is_ok() {
                break;
            }
            std::thread::sleep(Duration::from_millis(2));
        }
        let before = self.marker(session);
        let mut marker = before.clone().unwrap_or_else(|| Marker::new(session));
        change(&mut marker);
        if before.as_ref() == Some(&marker) {
            return Ok(());
        }
        marker.updated_at = clock::now();
        json::save(&self.marker_path(session), &marker, Durability::Cached)
    }

    /// Says of the sessions that were promised a drain that they are still waiting for one.
    pub fn mark_undrained<'a>(&self, sessions: impl IntoIterator<Item = &'a str>) {
        let is_detached = |marker: &Marker| marker.reflect.status == Status::Detached;
        for session in sessions.into_iter().filter(|session| {
            self.marker(session)
                .is_some_and(|marker| is_detached(&marker))
        }) {
            let _ = self.update_marker(session, |marker| {
                if is_detached(marker) {
                    marker.set_status(Status::Undrained);
                }
            });
        }
    }

    pub(super) fn mark_result(&self, result: &SessionResult) {
        let _ = self.update_marker(&result.session, |marker| {
            if marker.transcript_path.is_empty() {
                marker.transcript_path.clone_from(&result.transcript);
            }
            marker.reflect = result.reflect.clone();
            marker.last_error.clone_from(&result.last_error);
            marker.captured.pending = if result.still_queued {
                marker.captured.pending.max(1)
            } else {
                0
            };
        });
    }
}
