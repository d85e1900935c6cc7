//! Session markers, `status/<session>.json`: the status of each session. Markers are informational,
//! so they are not synced to disk and a failure to write one stops nothing.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;

use super::json;
use crate::base::clock;
use crate::base::disk::{self, Durability};
use crate::model::marker::{Marker, SessionResult, SessionStatus};

/// How long to wait for the markers' lock before continuing without it. A hook must not hang.
const LOCK_WAIT: Duration = Duration::from_millis(100);

pub struct Markers {
    pub(super) folder: PathBuf,
    flock: PathBuf,
}

impl Markers {
    pub(super) fn new(root: &Path) -> Self {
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

    pub(super) fn record(&self, result: &SessionResult) {
        let _ = self.update(&result.session, |marker| {
            if marker.transcript_path.is_empty() {
                marker.transcript_path.clone_from(&result.transcript);
            }
            marker.learning = result.learning.clone();
            marker.logged.add_all(&result.events);
            marker.last_error.clone_from(&result.last_error);
            marker.captured.pending = if result.still_queued {
                marker.captured.pending.max(1)
            } else {
                0
            };
        });
    }
}
