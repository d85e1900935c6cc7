//! The turns that were already sent, so that a fork's copy of them is not paid for again.

use std::collections::HashSet;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::cursor::{Advance, TurnId};
use super::{State, json};
use crate::base::clock::{self, Time};
use crate::base::disk::{self, Durability};

const SEEN: &str = "seen-turns.jsonl";
const KEEP_DAYS: u32 = 90;

/// Keeps a row well under the longest line that is read back.
const TURNS_PER_ROW: usize = 10_000;

#[derive(Serialize, Deserialize)]
struct SeenRow {
    version: u32,
    #[serde(with = "clock::seconds")]
    ts: Time,
    turns: Vec<TurnId>,
}

impl State {
    pub fn seen_turns(&self) -> Result<HashSet<TurnId>> {
        let mut seen = HashSet::new();
        json::each_row(&self.path(SEEN), 0, |row: SeenRow| seen.extend(row.turns))?;
        Ok(seen)
    }

    /// Not synced: after a power cut, at worst a fork is paid for in full.
    pub(super) fn record_seen(&self, advances: &[Advance]) -> Result<()> {
        let batches = advances
            .iter()
            .flat_map(|advance| advance.turns.chunks(TURNS_PER_ROW));
        let rows = batches.map(|turns| SeenRow {
            version: json::VERSION,
            ts: clock::now(),
            turns: turns.to_vec(),
        });
        disk::append(&self.path(SEEN), &json::rows(rows)?, Durability::Cached)
    }

    /// Needs the queue's lock.
    pub(super) fn prune_seen(&self, now: Time) -> Result<()> {
        let mut rows = Vec::new();
        json::each_row(&self.path(SEEN), 0, |row: SeenRow| rows.push(row))?;
        let before = rows.len();
        rows.retain(|row| !clock::older_than(row.ts, clock::DAY * KEEP_DAYS, now));
        if rows.len() == before {
            Ok(())
        } else {
            disk::replace(&self.path(SEEN), &json::rows(rows)?, Durability::Synced)
        }
    }
}
