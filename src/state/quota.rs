//! The quota files. The last reading of each quota window is in `quota-state.json` for Claude, and
//! in `quota-state-<account>.json` for any other account. `quota-deferred.json` records why a run
//! had to wait.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::document::Document;
use super::journal::QueueLock;
use crate::base::clock::Time;
use crate::base::disk::Durability;
use crate::model::quota::{Reading, Readings};

/// Why the last run stopped at the quota gate. The record is only informational.
#[derive(Serialize, Deserialize)]
pub struct Deferral {
    pub ts: f64,
    pub reason: String,
    pub detail: String,
    pub window: String,
}

pub struct QuotaFiles {
    root: PathBuf,
    pub deferral: Document<Deferral>,
}

impl QuotaFiles {
    pub(super) fn new(root: &Path) -> Self {
        Self {
            root: root.to_owned(),
            deferral: Document::reflects(root.join("quota-deferred.json"), Durability::Cached),
        }
    }

    fn file(&self, account: &str) -> Document<Map<String, Value>> {
        let name = match account {
            "claude" => "quota-state.json".into(),
            other => format!("quota-state-{other}.json"),
        };
        Document::reflects(self.root.join(name), Durability::Synced)
    }

    /// Returns the account's last reading of each window. A missing or damaged file gives none,
    /// which leaves the gate open, as it does in reflect.
    pub fn readings(&self, account: &str) -> Readings {
        let mut readings = Readings::new();
        for (window, written) in self.file(account).load().unwrap_or_default() {
            if let Ok(reading) = Reading::deserialize(written) {
                readings.insert(window, reading);
            }
        }
        readings
    }

    pub fn forget(&self, account: &str, _lock: &QueueLock<'_>) -> Result<()> {
        self.file(account).remove()
    }

    /// Saves the readings in `new`, and keeps the stored readings of the other windows.
    pub fn record(
        &self,
        account: &str,
        new: &Readings,
        observed: Time,
        _lock: &QueueLock<'_>,
    ) -> Result<()> {
        if new.is_empty() {
            return Ok(());
        }
        let mut written = self.file(account).load().unwrap_or_default();
        for (window, reading) in new {
            written.insert(
                window.clone(),
                serde_json::to_value(reading.observed(observed))?,
            );
        }
        self.file(account).save(&written)
    }
}
