//! `quota-state.json`, with the last reading of each window, and `quota-deferred.json`.

use std::path::Path;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::document::Document;
use super::journal::QueueLock;
use crate::base::clock::Time;
use crate::base::disk::Durability;
use crate::model::quota::{Reading, Readings};

/// Why the last run stopped at the gate. It only informs.
#[derive(Serialize, Deserialize)]
pub struct Deferral {
    pub ts: f64,
    pub reason: String,
    pub detail: String,
    pub window: String,
}

pub struct QuotaFiles {
    readings: Document<Map<String, Value>>,
    pub deferral: Document<Deferral>,
}

impl QuotaFiles {
    pub(super) fn new(root: &Path) -> Self {
        Self {
            readings: Document::reflects(root.join("quota-state.json"), Durability::Synced),
            deferral: Document::reflects(root.join("quota-deferred.json"), Durability::Cached),
        }
    }

    /// The last readings. A missing or damaged file leaves the gate open, as it does in reflect.
    pub fn readings(&self) -> Readings {
        let mut readings = Readings::new();
        for (window, written) in self.readings.load().unwrap_or_default() {
            if let Ok(reading) = Reading::deserialize(written) {
                readings.insert(window, reading);
            }
        }
        readings
    }

    /// Replaces the readings of these windows, and keeps the others.
    pub fn record(&self, new: &Readings, observed: Time, _lock: &QueueLock<'_>) -> Result<()> {
        if new.is_empty() {
            return Ok(());
        }
        let mut written = self.readings.load().unwrap_or_default();
        for (window, reading) in new {
            written.insert(
                window.clone(),
                serde_json::to_value(reading.observed(observed))?,
            );
        }
        self.readings.save(&written)
    }
}
