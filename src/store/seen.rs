//! `seen-turns.jsonl`: the ids of the turns that were sent to a writer, so that their copies in a
//! forked session are not paid for again.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::journal::QueueLock;
use crate::session::record::cursor::TurnId;
use crate::sys::clock::{self, Time};
use crate::sys::disk::Durability;
use crate::sys::json;

const KEEP: Duration = Duration::from_secs(90 * 86_400);

/// The most turn ids in one row, which keeps a row well under the longest line that is read back.
const TURNS_PER_ROW: usize = 10_000;

#[derive(Serialize, Deserialize)]
struct SeenRow {
    version: u32,
    #[serde(with = "clock::seconds")]
    ts: Time,
    turns: Vec<TurnId>,
}

pub struct SeenTurns {
    path: PathBuf,
}

impl SeenTurns {
    pub(super) fn new(root: &Path) -> Self {
        Self {
            path: root.join("seen-turns.jsonl"),
        }
    }

    pub fn load(&self) -> Result<HashSet<TurnId>> {
        let mut seen = HashSet::new();
        json::each_row(&self.path, 0, |row: SeenRow| seen.extend(row.turns))?;
        Ok(seen)
    }

    /// Appends turn ids without syncing to disk. After a power cut, at worst a fork is paid for in
    /// full.
    pub(super) fn record(&self, turns: &[TurnId], _lock: &QueueLock<'_>) -> Result<()> {
        let mut rows = Vec::new();
        for turns in turns.chunks(TURNS_PER_ROW) {
            rows.push(SeenRow {
                version: json::VERSION,
                ts: clock::now(),
                turns: turns.to_vec(),
            });
        }
        json::append_rows(&self.path, rows, Durability::Cached)
    }

    pub(super) fn prune(&self, now: Time, _lock: &QueueLock<'_>) -> Result<()> {
        let mut rows = Vec::new();
        json::each_row(&self.path, 0, |row: SeenRow| rows.push(row))?;
        let before = rows.len();
        rows.retain(|row| !clock::older_than(row.ts, KEEP, now));
        if rows.len() == before {
            return Ok(());
        }
        json::replace_rows(&self.path, rows)
    }
}
