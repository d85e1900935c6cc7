//! Per transcript: retries used, and unusable answers in a row. The last row for a path wins.

use std::collections::HashMap;
use std::path::Path;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::{State, json};
use crate::base::disk::{self, Durability};
use crate::base::{clock, lenient};

const RETRIES: &str = "retry-count.jsonl";
const DRIFT: &str = "writer-health.jsonl";
const COMPACT_ABOVE_BYTES: u64 = 64 << 10;

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct RetryRow {
    pub ts: String,
    pub transcript: String,
    #[serde(deserialize_with = "lenient::count")]
    pub count: u64,
    /// How many of them were silent timeouts.
    pub timeouts: u64,
}

impl RetryRow {
    pub fn new(transcript: &str, count: u64, timeouts: u64) -> Self {
        Self {
            ts: clock::stamp(clock::now()),
            transcript: transcript.to_owned(),
            count,
            timeouts,
        }
    }
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct DriftRow {
    pub ts: String,
    pub transcript: String,
    pub category: String,
    #[serde(deserialize_with = "lenient::count")]
    pub consecutive: u64,
    #[serde(deserialize_with = "lenient::or_default")]
    pub categories: Vec<String>,
    pub respawn: bool,
}

impl DriftRow {
    /// `streak` holds the class of each unusable answer in a row, this one included.
    pub fn new(transcript: &str, category: &str, streak: Vec<String>, respawn: bool) -> Self {
        let ts = clock::stamp(clock::now());
        Self {
            ts,
            transcript: transcript.to_owned(),
            category: category.to_owned(),
            consecutive: streak.len() as u64,
            categories: streak,
            respawn,
        }
    }

    pub fn reset(transcript: &str) -> Self {
        Self::new(transcript, "_reset", Vec::new(), false)
    }
}

/// Only the counters that are not zero.
#[derive(Default)]
pub struct Counters {
    retries: HashMap<String, RetryRow>,
    drift: HashMap<String, DriftRow>,
}

impl Counters {
    pub fn retries(&self, transcript: &str) -> u64 {
        self.retries.get(transcript).map_or(0, |row| row.count)
    }

    pub fn timeouts(&self, transcript: &str) -> u64 {
        self.retries.get(transcript).map_or(0, |row| row.timeouts)
    }

    pub fn streak(&self, transcript: &str) -> &[String] {
        self.drift
            .get(transcript)
            .map_or(&[], |row| &row.categories)
    }

    pub fn note_retry(&mut self, row: RetryRow) {
        match row.count {
            0 => self.retries.remove(&row.transcript),
            _ => self.retries.insert(row.transcript.clone(), row),
        };
    }

    pub fn note_drift(&mut self, row: DriftRow) {
        match row.consecutive {
            0 => self.drift.remove(&row.transcript),
            _ => self.drift.insert(row.transcript.clone(), row),
        };
    }
}

impl State {
    pub fn counters(&self) -> Result<Counters> {
        let mut counters = Counters::default();
        json::each_row(&self.path(RETRIES), 0, |row| counters.note_retry(row))?;
        json::each_row(&self.path(DRIFT), 0, |row| counters.note_drift(row))?;
        Ok(counters)
    }

    /// The retries alone bound what an entry can cost, so only they are synced.
    pub(super) fn append_counters(&self, retries: &[RetryRow], drift: &[DriftRow]) -> Result<()> {
        disk::append(
            &self.path(RETRIES),
            &json::rows(retries)?,
            Durability::Synced,
        )?;
        disk::append(&self.path(DRIFT), &json::rows(drift)?, Durability::Cached)
    }

    /// Keeps the last row of each transcript that still exists. Needs the queue's lock.
    pub(super) fn compact_counters(&self) -> Result<()> {
        if disk::length(&self.path(RETRIES)) + disk::length(&self.path(DRIFT))
            <= COMPACT_ABOVE_BYTES
        {
            return Ok(());
        }
        let Counters { retries, drift } = self.counters()?;
        let retries = json::rows(
            retries
                .values()
                .filter(|row| Path::new(&row.transcript).exists()),
        )?;
        let drift = json::rows(
            drift
                .values()
                .filter(|row| Path::new(&row.transcript).exists()),
        )?;
        disk::replace(&self.path(RETRIES), &retries, Durability::Synced)?;
        disk::replace(&self.path(DRIFT), &drift, Durability::Synced)
    }
}
