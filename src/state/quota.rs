//! `quota-state.json`: the last reading of each of the subscription's windows.

use std::collections::BTreeMap;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{State, json};
use crate::base::clock::{self, Time};
use crate::base::disk::{self, Durability};
use crate::base::lenient;

const READINGS: &str = "quota-state.json";
const DEFERRED: &str = "quota-deferred.json";

pub const DEFAULT_WINDOW: &str = "default";

/// By window name.
pub type Readings = BTreeMap<String, Reading>;

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Reading {
    #[serde(deserialize_with = "lenient::or_default")]
    pub status: String,
    /// Milliseconds in the file, as reflect has it; seconds in the CLI's stream.
    #[serde(
        alias = "resets_at",
        deserialize_with = "lenient::or_default",
        skip_serializing_if = "Option::is_none"
    )]
    pub resets_at: Option<serde_json::Number>,
    #[serde(alias = "rate_limit_type", deserialize_with = "lenient::or_default")]
    pub rate_limit_type: Option<String>,
    #[serde(
        deserialize_with = "lenient::or_default",
        skip_serializing_if = "Option::is_none"
    )]
    pub utilization: Option<f64>,
    #[serde(
        alias = "overage_status",
        deserialize_with = "lenient::or_default",
        skip_serializing_if = "Option::is_none"
    )]
    pub overage_status: Option<String>,
    #[serde(alias = "overage_resets_at", skip_serializing_if = "Value::is_null")]
    pub overage_resets_at: Value,
    #[serde(alias = "is_using_overage", deserialize_with = "lenient::or_default")]
    pub is_using_overage: bool,
    /// A share or a flag, depending on who wrote it.
    #[serde(alias = "surpassed_threshold", skip_serializing_if = "Value::is_null")]
    pub surpassed_threshold: Value,
    #[serde(rename = "observed_at", deserialize_with = "lenient::or_default")]
    pub observed_at: f64,
}

impl Reading {
    pub fn resets(&self) -> Option<Time> {
        // As seconds this would be the year 5138, and as milliseconds it is 1973.
        let stamp = self
            .resets_at
            .as_ref()?
            .as_f64()
            .filter(|stamp| *stamp > 0.0)?;
        clock::from_epoch(if stamp < 1e11 { stamp } else { stamp / 1000.0 })
    }

    pub fn has_surpassed_threshold(&self) -> bool {
        self.surpassed_threshold == true
            || self
                .surpassed_threshold
                .as_f64()
                .is_some_and(|share| share > 0.0)
    }
}

/// Why the last run stopped at the gate. It only informs.
#[derive(Serialize, Deserialize)]
pub struct Deferral {
    pub ts: f64,
    pub reason: String,
    pub detail: String,
    pub window: String,
}

impl State {
    /// A missing or damaged file leaves the gate open, as it does in reflect.
    pub fn quota_readings(&self) -> Readings {
        json::load_plain(&self.path(READINGS))
            .ok()
            .flatten()
            .unwrap_or_default()
    }

    pub fn record_quota(&self, new: &Readings, observed: Time) -> Result<()> {
        if new.is_empty() {
            return Ok(());
        }
        let mut readings = self.quota_readings();
        readings.extend(new.iter().map(|(window, reading)| {
            let resets_at = reading.resets().map(|time| time.timestamp_millis().into());
            (
                window.clone(),
                Reading {
                    resets_at,
                    observed_at: clock::epoch(observed),
                    ..reading.clone()
                },
            )
        }));
        json::save_plain(&self.path(READINGS), &readings, Durability::Synced)
    }

    pub fn quota_deferral(&self) -> Option<Deferral> {
        json::load_plain(&self.path(DEFERRED)).ok().flatten()
    }

    pub fn set_quota_deferral(&self, deferral: Option<&Deferral>) -> Result<()> {
        match deferral {
            Some(deferral) => json::save_plain(&self.path(DEFERRED), deferral, Durability::Cached),
            None => disk::remove(&self.path(DEFERRED)),
        }
    }
}
