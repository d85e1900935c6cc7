//! The latest reading of how full each window of a subscription is: `quota-state.json` for Claude,
//! and `quota-state-<account>.json` for any other account.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use serde_with::{As, DefaultOnError};

use super::journal::QueueLock;
use crate::sys::clock::{self, Time};
use crate::sys::disk::Durability;
use crate::sys::document::Document;

pub const FIVE_HOUR_WINDOW: &str = "five_hour";
pub const SEVEN_DAY_WINDOW: &str = "seven_day";
pub const DEFAULT_WINDOW: &str = "default";

/// The latest reading of each quota window, by the window's name.
pub type QuotaReadings = BTreeMap<String, QuotaReading>;

/// One report of how full a quota window is. The CLI's stream, reflect's file and
/// `cost --quota --json` all have this shape.
#[serde_with::apply(_ => #[serde(with = "As::<DefaultOnError>")])]
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct QuotaReading {
    pub status: String,
    /// When the window resets: milliseconds in the file, as reflect has it, and seconds in the
    /// CLI's stream.
    #[serde(alias = "resets_at", skip_serializing_if = "Option::is_none")]
    pub resets_at: Option<serde_json::Number>,
    #[serde(alias = "rate_limit_type")]
    pub rate_limit_type: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub utilization: Option<f64>,
    #[serde(alias = "overage_status", skip_serializing_if = "Option::is_none")]
    pub overage_status: Option<String>,
    #[serde(alias = "overage_resets_at", skip_serializing_if = "Value::is_null")]
    pub overage_resets_at: Value,
    #[serde(alias = "is_using_overage")]
    pub is_using_overage: bool,
    /// Whether a usage threshold was passed, as a share or a boolean, depending on who wrote it.
    #[serde(alias = "surpassed_threshold", skip_serializing_if = "Value::is_null")]
    pub surpassed_threshold: Value,
    #[serde(rename = "observed_at")]
    pub observed_at: f64,
}

const REJECTED: &str = "rejected";

impl QuotaReading {
    /// Creates a reading that says only that the provider refuses calls.
    pub fn rejected() -> Self {
        Self {
            status: REJECTED.into(),
            ..Self::default()
        }
    }

    /// Creates a reading that says only how full a window is, from 0 to 100, and when it resets.
    pub fn of_percent(used: f64, resets_at: Option<serde_json::Number>) -> Self {
        Self {
            status: "allowed".into(),
            utilization: Some(used / 100.0),
            resets_at,
            ..Self::default()
        }
    }

    /// Returns this reading in its stored form: observed at `at`, with its reset time in
    /// milliseconds.
    pub fn observed(&self, at: Time) -> Self {
        Self {
            resets_at: self.resets().map(|time| time.timestamp_millis().into()),
            observed_at: clock::epoch(at),
            ..self.clone()
        }
    }

    pub fn is_rejected(&self) -> bool {
        self.status == REJECTED
    }

    pub fn is_overage_rejected(&self) -> bool {
        self.overage_status.as_deref() == Some(REJECTED)
    }

    /// When the window resets, if the reading says.
    pub fn resets(&self) -> Option<Time> {
        let stamp = self.resets_at.as_ref()?.as_f64()?;
        if stamp <= 0.0 {
            return None;
        }
        // 1e11 separates the units: as seconds it is the year 5138, and as milliseconds 1973.
        let seconds = if stamp < 1e11 { stamp } else { stamp / 1000.0 };
        clock::from_epoch(seconds)
    }

    pub fn has_surpassed_threshold(&self) -> bool {
        match &self.surpassed_threshold {
            Value::Bool(flag) => *flag,
            share => share.as_f64().is_some_and(|share| share > 0.0),
        }
    }
}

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
            deferral: Document::unversioned(root.join("quota-deferred.json"), Durability::Cached),
        }
    }

    /// The file is not synced: if it is lost, the next call brings new readings.
    fn file(&self, account: &str) -> Document<Map<String, Value>> {
        let name = match account {
            "claude" => "quota-state.json".into(),
            other => format!("quota-state-{other}.json"),
        };
        Document::unversioned(self.root.join(name), Durability::Cached)
    }

    /// Returns the account's last reading of each window. A missing or damaged file gives none,
    /// which leaves the gate open, as it does in reflect.
    pub fn readings(&self, account: &str) -> QuotaReadings {
        let mut readings = QuotaReadings::new();
        for (window, written) in self.file(account).load().unwrap_or_default() {
            if let Ok(reading) = QuotaReading::deserialize(written) {
                readings.insert(window, reading);
            }
        }
        readings
    }

    pub fn remove_readings(&self, account: &str, _lock: &QueueLock<'_>) -> Result<()> {
        self.file(account).remove()
    }

    /// Saves the readings in `new`, and keeps the stored readings of the other windows.
    pub fn record(
        &self,
        account: &str,
        new: &QuotaReadings,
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
