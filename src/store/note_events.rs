//! `note-events.jsonl`: a log of what happened to each note. A row holds one kind of event in one
//! session, with every note that it applies to. The log is informational, so appends are not synced
//! to disk.

use std::collections::BTreeSet;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::journal::QueueLock;
use crate::ids::NoteId;
use crate::session::record::events::NoteEvent;
use crate::session::record::marker::SessionResult;
use crate::store::journal::SettlementIds;
use crate::sys::clock::{self, Time};
use crate::sys::disk::{self, Durability};
use crate::sys::{json, lines};

/// The log's size limit. A larger log is trimmed to the newest rows that fill half of the limit.
const MAX_BYTES: u64 = 4 << 20;

#[derive(Serialize, Deserialize)]
pub struct EventRow {
    version: u32,
    /// When the session was settled.
    #[serde(with = "clock::seconds")]
    pub ts: Time,
    settlement: String,
    #[serde(rename = "session_id")]
    pub session: String,
    pub event: NoteEvent,
    pub notes: BTreeSet<NoteId>,
}

pub struct EventLog {
    path: PathBuf,
}

impl EventLog {
    pub(super) fn new(root: &Path) -> Self {
        Self {
            path: root.join("note-events.jsonl"),
        }
    }

    /// Visits every row of the log, oldest first.
    pub fn each_row(&self, visit: impl FnMut(EventRow)) -> Result<()> {
        json::each_row(&self.path, 0, visit)
    }

    /// Appends the events of a settlement, unless they were already appended before a crash.
    pub(super) fn append_once(
        &self,
        results: &[SessionResult],
        ids: SettlementIds<'_>,
        _lock: &QueueLock<'_>,
    ) -> Result<()> {
        let mut rows = Vec::new();
        for result in results {
            for (event, notes) in result.events.by_event() {
                rows.push(EventRow {
                    version: json::VERSION,
                    ts: result.learning.at,
                    settlement: ids.current(),
                    session: result.session.clone(),
                    event: *event,
                    notes: notes.clone(),
                });
            }
        }
        if rows.is_empty()
            || self
                .last_row()?
                .is_some_and(|it| ids.is_covered_by(&it.settlement))
        {
            return Ok(());
        }
        json::append_rows(&self.path, rows, Durability::Cached)?;
        self.trim()
    }

    fn last_row(&self) -> Result<Option<EventRow>> {
        let mut last = None;
        if let Some(file) = disk::open(&self.path)? {
            lines::backwards(&file, json::MAX_ROW_BYTES, |line| {
                last = json::parse_row(line);
                ControlFlow::Break(())
            })?;
        }
        Ok(last)
    }

    fn trim(&self) -> Result<()> {
        let length = disk::length(&self.path);
        if length <= MAX_BYTES {
            return Ok(());
        }
        let mut rows = Vec::new();
        json::each_row(&self.path, length - MAX_BYTES / 2, |row: EventRow| {
            rows.push(row)
        })?;
        json::replace_rows(&self.path, rows)
    }
}
