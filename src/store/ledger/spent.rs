//! `spent.json`: each day's spending totals, recorded separately from the ledger. The budget uses
//! the larger of the two, so emptying or truncating the ledger resets no cap.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use chrono::NaiveDate;
use serde::{Deserialize, Serialize};

use super::row::Row;
use crate::store::journal::{QueueLock, SettlementIds};
use crate::sys::{disk, json};

/// How many days are kept: enough for a monthly cap, even after some days with the clock set ahead.
const DAYS_KEPT: usize = 62;

/// What was spent on one day.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct DayTotal {
    pub calls: u64,
    pub tokens: u64,
    pub usd: f64,
    /// The dollars of the calls that the user approved for one run. The other fields leave those out.
    #[serde(default)]
    pub approved_usd: f64,
}

impl DayTotal {
    pub fn at_least(self, other: Self) -> Self {
        Self {
            calls: self.calls.max(other.calls),
            tokens: self.tokens.max(other.tokens),
            usd: self.usd.max(other.usd),
            approved_usd: self.approved_usd.max(other.approved_usd),
        }
    }
}

#[derive(Default, Serialize, Deserialize)]
struct SpentFile {
    days: BTreeMap<NaiveDate, DayTotal>,
    /// The id of the last settlement added, so that replaying it after a crash does not add it
    /// twice.
    settlement: String,
}

/// The handle to `spent.json`.
pub struct DailyTotals {
    path: PathBuf,
}

impl DailyTotals {
    pub fn new(root: &Path) -> Self {
        Self {
            path: root.join("spent.json"),
        }
    }

    fn load(&self) -> SpentFile {
        json::load_or_default(&self.path)
    }

    /// Overwrites the file in place, since it changes with every call. While the file is partly
    /// written, only the ledger counts.
    fn save(&self, file: &SpentFile) -> Result<()> {
        disk::overwrite(&self.path, &json::serialize_document(file)?)
    }

    pub fn by_day(&self) -> BTreeMap<NaiveDate, DayTotal> {
        self.load().days
    }

    pub fn add(&self, rows: &[Row], ids: SettlementIds<'_>, _lock: &QueueLock<'_>) -> Result<()> {
        let has_spent = |row: &&Row| row.is_charged() || row.bill.tokens > 0 || row.bill.usd > 0.0;
        let rows: Vec<_> = rows.iter().filter(has_spent).collect();
        if rows.is_empty() {
            return Ok(());
        }
        let mut file = self.load();
        if ids.is_covered_by(&file.settlement) {
            return Ok(());
        }
        for row in rows {
            let total = file.days.entry(row.day.unwrap_or_default()).or_default();
            if row.bill.approved {
                total.approved_usd += row.bill.usd;
                continue;
            }
            total.calls = total.calls.saturating_add(row.bill.calls);
            total.tokens = total.tokens.saturating_add(row.bill.tokens);
            total.usd += row.bill.usd;
        }
        while file.days.len() > DAYS_KEPT {
            file.days.pop_first();
        }
        file.settlement = ids.current();
        self.save(&file)
    }

    /// Raises a day's total to at least `total`, which comes from the ledger. reflect and older
    /// releases write to the ledger but not to this file.
    pub fn raise(&self, day: NaiveDate, total: DayTotal, _lock: &QueueLock<'_>) -> Result<()> {
        let mut file = self.load();
        let known = file.days.get(&day).copied().unwrap_or_default();
        if known.at_least(total) == known {
            return Ok(());
        }
        file.days.insert(day, known.at_least(total));
        self.save(&file)
    }
}
