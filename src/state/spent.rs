//! `spent.json`: each day's totals, a second record of what the ledger adds up to. The larger of the
//! two counts, so a ledger that is emptied or cut resets no cap.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use chrono::NaiveDate;
use serde::{Deserialize, Serialize};

use super::journal::QueueLock;
use super::json;
use crate::base::disk;
use crate::model::row::Row;

/// Enough for a monthly cap, even after some days with the clock set ahead.
const DAYS_KEPT: usize = 62;

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Total {
    pub calls: u64,
    pub tokens: u64,
    pub usd: f64,
}

impl Total {
    pub fn at_least(self, other: Self) -> Self {
        Self {
            calls: self.calls.max(other.calls),
            tokens: self.tokens.max(other.tokens),
            usd: self.usd.max(other.usd),
        }
    }
}

#[derive(Default, Serialize, Deserialize)]
struct SpentFile {
    days: BTreeMap<NaiveDate, Total>,
    /// The last settlement that was added, so that one finished after a crash is not added twice.
    settlement: String,
}

pub struct Spent {
    path: PathBuf,
}

impl Spent {
    pub(super) fn new(root: &Path) -> Self {
        Self {
            path: root.join("spent.json"),
        }
    }

    fn load(&self) -> SpentFile {
        json::load_or_default(&self.path)
    }

    /// In place, since it changes with every call. While it is torn, the ledger alone counts.
    fn save(&self, file: &SpentFile) -> Result<()> {
        disk::overwrite(&self.path, &json::document(file)?)
    }

    pub fn by_day(&self) -> BTreeMap<NaiveDate, Total> {
        self.load().days
    }

    pub(super) fn add(&self, rows: &[Row], settlement: &str, _lock: &QueueLock<'_>) -> Result<()> {
        let has_spent = |row: &&Row| row.is_charged() || row.bill.tokens > 0 || row.bill.usd > 0.0;
        let rows: Vec<_> = rows.iter().filter(has_spent).collect();
        if rows.is_empty() {
            return Ok(());
        }
        let mut file = self.load();
        if file.settlement == settlement {
            return Ok(());
        }
        for row in rows {
            let total = file.days.entry(row.day.unwrap_or_default()).or_default();
            total.calls = total.calls.saturating_add(row.bill.calls);
            total.tokens = total.tokens.saturating_add(row.bill.tokens);
            total.usd += row.bill.usd;
        }
        while file.days.len() > DAYS_KEPT {
            file.days.pop_first();
        }
        file.settlement = settlement.to_owned();
        self.save(&file)
    }

    /// Takes in a day's total from the ledger, which reflect and older releases also write to.
    pub fn raise(&self, day: NaiveDate, total: Total, _lock: &QueueLock<'_>) -> Result<()> {
        let mut file = self.load();
        let known = file.days.get(&day).copied().unwrap_or_default();
        if known.at_least(total) == known {
            return Ok(());
        }
        file.days.insert(day, known.at_least(total));
        self.save(&file)
    }
}
