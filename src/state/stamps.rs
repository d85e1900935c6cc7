//! The files that hold one time or count: the debounce stamp, the pause, the graph sweep's counter.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::{State, json};
use crate::base::clock::{self, Time};
use crate::base::disk::{self, Durability};
use crate::base::text;

const LAST_RUN: &str = "drain.last-run";
const MAINTAIN_COUNT: &str = "drain.maintain-count";
const PAUSED: &str = "paused.json";

#[derive(Default, Serialize, Deserialize)]
struct Pause {
    since: Time,
}

impl State {
    pub(super) fn read_number(&self, name: &str) -> Option<i64> {
        text::without_bom(&disk::read_text(&self.path(name), 64).ok()??)
            .trim()
            .parse()
            .ok()
    }

    pub(super) fn write_number(&self, name: &str, number: i64) -> Result<()> {
        disk::replace(
            &self.path(name),
            format!("{number}\n").as_bytes(),
            Durability::Cached,
        )
    }

    /// When a drain last got past the debounce.
    pub fn last_run(&self) -> Option<Time> {
        Time::from_timestamp(self.read_number(LAST_RUN)?, 0)
    }

    pub fn stamp_run(&self, now: Time) -> Result<()> {
        self.write_number(LAST_RUN, now.timestamp())
    }

    /// Counts a reindexing run, and says whether it is the one in `every` that sweeps the graph.
    pub fn graph_sweep_is_due(&self, every: u64) -> Result<bool> {
        let runs = self
            .read_number(MAINTAIN_COUNT)
            .unwrap_or(0)
            .max(0)
            .saturating_add(1);
        let due = runs.unsigned_abs() >= every;
        self.write_number(MAINTAIN_COUNT, if due { 0 } else { runs })?;
        Ok(due)
    }

    /// The file's presence is the switch, whatever it holds.
    pub fn is_paused(&self) -> bool {
        self.path(PAUSED).exists()
    }

    pub fn set_paused(&self, paused: bool) -> Result<()> {
        if paused {
            json::save(
                &self.path(PAUSED),
                &Pause {
                    since: clock::now(),
                },
                Durability::Synced,
            )
        } else {
            disk::remove(&self.path(PAUSED))
        }
    }
}
