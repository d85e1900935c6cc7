//! Per-transcript failure counters: retries used, and consecutive unusable answers. The files are
//! append-only, and the last row for a path wins.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_with::{As, DefaultOnError};

use crate::store::journal::QueueLock;
use crate::sys::clock::{self, Time};
use crate::sys::disk::{self, Durability, Unsynced};
use crate::sys::{json, lenient};

const COMPACT_ABOVE_BYTES: u64 = 64 << 10;

/// A row of `retry-count.jsonl`.
#[serde_with::apply(
    String => #[serde(deserialize_with = "lenient::text")],
    u64 => #[serde(deserialize_with = "lenient::count")],
)]
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct RetryRow {
    ts: String,
    transcript: PathBuf,
    pub count: u64,
    /// How many of the `count` retries were silent timeouts.
    pub timeouts: u64,
}

impl RetryRow {
    pub fn new(transcript: &Path, count: u64, timeouts: u64, now: Time) -> Self {
        Self {
            ts: clock::stamp(now),
            transcript: transcript.to_owned(),
            count,
            timeouts,
        }
    }
}

/// A row of `writer-health.jsonl`.
#[serde_with::apply(
    String => #[serde(deserialize_with = "lenient::text")],
    u64 => #[serde(deserialize_with = "lenient::count")],
    Vec => #[serde(with = "As::<DefaultOnError>")],
    bool => #[serde(with = "As::<DefaultOnError>")],
)]
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct StreakRow {
    ts: String,
    transcript: PathBuf,
    /// The output class of the latest answer.
    category: String,
    consecutive: u64,
    /// The output class of each consecutive unusable answer, the latest included.
    pub categories: Vec<String>,
    /// Whether the entry was given up on because of the streak. The name is reflect's.
    pub respawn: bool,
}

impl StreakRow {
    pub fn new(transcript: &Path, class: &str, streak: Vec<String>, now: Time) -> Self {
        Self {
            ts: clock::stamp(now),
            transcript: transcript.to_owned(),
            category: class.to_owned(),
            consecutive: streak.len() as u64,
            categories: streak,
            respawn: false,
        }
    }

    pub fn reset(transcript: &Path, now: Time) -> Self {
        Self::new(transcript, "_reset", Vec::new(), now)
    }
}

/// The failure counters of one transcript.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Tries {
    pub retries: u64,
    /// How many of the retries were silent timeouts.
    pub timeouts: u64,
    /// The output class of each consecutive unusable answer.
    pub streak: Vec<String>,
}

/// The non-zero counters of all transcripts, loaded into memory.
#[derive(Default)]
pub struct Counters {
    retries: HashMap<PathBuf, RetryRow>,
    streaks: HashMap<PathBuf, StreakRow>,
}

impl Counters {
    pub fn tries_for(&self, transcript: &Path) -> Tries {
        let mut tries = Tries::default();
        if let Some(row) = self.retries.get(transcript) {
            tries.retries = row.count;
            tries.timeouts = row.timeouts;
        }
        if let Some(row) = self.streaks.get(transcript) {
            tries.streak.clone_from(&row.categories);
        }
        tries
    }

    pub fn apply_retry(&mut self, row: RetryRow) {
        if row.count == 0 {
            self.retries.remove(&row.transcript);
        } else {
            self.retries.insert(row.transcript.clone(), row);
        }
    }

    pub fn apply_streak(&mut self, row: StreakRow) {
        if row.consecutive == 0 {
            self.streaks.remove(&row.transcript);
        } else {
            self.streaks.insert(row.transcript.clone(), row);
        }
    }
}

/// The two files that store the counters: `retry-count.jsonl` and `writer-health.jsonl`.
pub struct CounterFiles {
    retries: PathBuf,
    streaks: PathBuf,
}

impl CounterFiles {
    pub fn new(root: &Path) -> Self {
        Self {
            retries: root.join("retry-count.jsonl"),
            streaks: root.join("writer-health.jsonl"),
        }
    }

    pub fn load(&self) -> Result<Counters> {
        let mut counters = Counters::default();
        json::each_row(&self.retries, 0, |row| counters.apply_retry(row))?;
        json::each_row(&self.streaks, 0, |row| counters.apply_streak(row))?;
        Ok(counters)
    }

    /// Appends rows to both files. Only the retries must be synced, since they alone limit what
    /// an entry can cost.
    pub fn append(
        &self,
        retries: &[RetryRow],
        streaks: &[StreakRow],
        unsynced: &mut Unsynced,
        _lock: &QueueLock<'_>,
    ) -> Result<()> {
        if !retries.is_empty() {
            unsynced.add_file(&self.retries);
        }
        json::append_rows(&self.retries, retries, Durability::Cached)?;
        json::append_rows(&self.streaks, streaks, Durability::Cached)
    }

    /// Compacts the files once they are large. Keeps the last row of each transcript that still
    /// exists and has a non-zero counter.
    pub fn compact(&self, _lock: &QueueLock<'_>) -> Result<()> {
        if disk::length(&self.retries) + disk::length(&self.streaks) <= COMPACT_ABOVE_BYTES {
            return Ok(());
        }
        let mut counters = self.load()?;
        counters.retries.retain(|transcript, _| transcript.exists());
        counters.streaks.retain(|transcript, _| transcript.exists());
        json::replace_rows(&self.retries, counters.retries.values())?;
        json::replace_rows(&self.streaks, counters.streaks.values())
    }
}
