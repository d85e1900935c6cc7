//! The ledger, `drain-cost.jsonl`: one row for each outcome of an entry. It is never compacted,
//! since reflect's hooks read it, so queries about recent days scan it backwards.

mod format;
pub mod outcome;
pub mod row;
pub mod spent;
pub mod usage;

use std::collections::HashSet;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use chrono::NaiveDate;
use memchr::memmem::Finder;

use super::journal::QueueLock;
use crate::sys::clock::Time;
use crate::sys::disk::{self, Durability, Unsynced};
use crate::sys::{json, lines};
use outcome::{Outcome, RecordedOutcome};
use row::Row;

/// How many consecutive rows older than the wanted days a backward scan reads before it stops. A
/// clock that was set back leaves older days among newer ones.
const DISORDER_ROWS: usize = 1000;

pub struct Ledger {
    path: PathBuf,
    backfill: PathBuf,
}

impl Ledger {
    pub(super) fn new(root: &Path) -> Self {
        Self {
            path: root.join("drain-cost.jsonl"),
            backfill: root.join("drain-cost-backfill.jsonl"),
        }
    }

    pub fn length(&self) -> u64 {
        disk::length(&self.path)
    }

    /// Returns the ledger's modification time, which is when an entry was last settled.
    pub fn last_written(&self) -> Option<Time> {
        disk::modified_at(&self.path)
    }

    /// Visits the rows of `first_day` and later, newest first.
    pub fn since(&self, first_day: NaiveDate, visit: impl FnMut(Row)) -> Result<()> {
        self.scan_since(first_day, |_| true, visit)
    }

    /// Visits the rows of `first_day` and later that may have spent something, newest first. Rows
    /// that clearly spent nothing are skipped without being parsed.
    pub fn spending_since(&self, first_day: NaiveDate, visit: impl FnMut(Row)) -> Result<()> {
        let keys = ["\"entries\":", "\"tokens\":", "\"cost_usd\":"].map(Finder::new);
        let may_have_spent = |line: &[u8]| keys.iter().any(|key| !is_zero(value_after(key, line)));
        self.scan_since(first_day, may_have_spent, visit)
    }

    /// Visits reflect's estimates of what was spent before it kept a ledger, in no particular
    /// order.
    pub fn backfilled(&self, visit: impl FnMut(Row)) -> Result<()> {
        json::each_row(&self.backfill, 0, visit)
    }

    /// Visits every row, newest first, until `visit` breaks.
    pub fn newest_first(&self, visit: impl FnMut(Row) -> ControlFlow<()>) -> Result<()> {
        self.scan_for_text("", visit)
    }

    /// Visits the rows with this outcome, newest first, until `visit` breaks.
    pub fn with_outcome(
        &self,
        outcome: Outcome,
        mut visit: impl FnMut(Row) -> ControlFlow<()>,
    ) -> Result<()> {
        self.scan_for_text(&format!("\"{outcome}\""), |row| {
            if row.outcome == RecordedOutcome::Known(outcome) {
                visit(row)
            } else {
                ControlFlow::Continue(())
            }
        })
    }

    /// Returns the transcripts whose latest row says that the user dropped them.
    pub fn dropped(&self) -> Result<HashSet<PathBuf>> {
        let mut candidates = HashSet::new();
        self.with_outcome(Outcome::SkipDropped, |row| {
            candidates.insert(row.transcript);
            ControlFlow::Continue(())
        })?;
        let mut dropped = HashSet::new();
        self.newest_first(|row| {
            if candidates.remove(&row.transcript)
                && matches!(
                    row.outcome,
                    RecordedOutcome::Known(Outcome::SkipDropped | Outcome::Discarded)
                )
            {
                dropped.insert(row.transcript);
            }
            if candidates.is_empty() {
                ControlFlow::Break(())
            } else {
                ControlFlow::Continue(())
            }
        })?;
        Ok(dropped)
    }

    /// Visits every row that contains `text`, and possibly others, newest first, until `visit`
    /// breaks.
    pub fn scan_for_text(
        &self,
        text: &str,
        mut visit: impl FnMut(Row) -> ControlFlow<()>,
    ) -> Result<()> {
        let finder = Finder::new(text);
        self.scan(|line| {
            // reflect escapes non-ASCII text, so a line with an escape can match only once parsed.
            if (finder.find(line).is_some() || line.contains(&b'\\'))
                && let Some(row) = json::parse_row(line)
            {
                return visit(row);
            }
            ControlFlow::Continue(())
        })
    }

    /// Visits the rows that reflect wrote after byte `offset`, and returns where the ledger ends.
    pub(super) fn rows_by_reflect(&self, offset: u64, mut visit: impl FnMut(Row)) -> Result<u64> {
        let only_in_ours = Finder::new("\"attempt_id\"");
        let start = if offset > self.length() { 0 } else { offset };
        json::each_line(&self.path, start, |line| {
            if only_in_ours.find(line).is_none()
                && let Some(row) = json::parse_row(line)
            {
                visit(row);
            }
        })
    }

    /// Appends `rows`, skipping any that an interrupted attempt already wrote after byte `since`.
    pub(super) fn append_missing(
        &self,
        rows: &[Row],
        since: u64,
        unsynced: &mut Unsynced,
        _lock: &QueueLock<'_>,
    ) -> Result<()> {
        if rows.is_empty() {
            return Ok(());
        }
        unsynced.add_file(&self.path);
        json::append_rows(&self.path, self.missing(rows, since)?, Durability::Cached)
    }

    /// Returns those of `rows` that are not among the ledger's rows after byte `since`.
    pub fn missing<'a>(&self, rows: &'a [Row], since: u64) -> Result<Vec<&'a Row>> {
        let mut present = HashSet::new();
        json::each_row(&self.path, since, |row: Row| {
            present.insert(row.id);
        })?;
        Ok(rows
            .iter()
            .filter(|row| !present.contains(&row.id))
            .collect())
    }

    fn scan(&self, visit: impl FnMut(&[u8]) -> ControlFlow<()>) -> Result<()> {
        let Some(file) = disk::open(&self.path)? else {
            return Ok(());
        };
        lines::backwards(&file, json::MAX_ROW_BYTES, visit)
            .with_context(|| disk::cannot_read(&self.path))
    }

    fn scan_since(
        &self,
        first_day: NaiveDate,
        is_wanted: impl Fn(&[u8]) -> bool,
        mut visit: impl FnMut(Row),
    ) -> Result<()> {
        let day_key = Finder::new("\"day\":");
        // Dates compare as text, so an old row need not be parsed.
        let first = format!("\"{first_day}");
        let mut older_in_a_row = 0;
        self.scan(|line| {
            if value_after(&day_key, line).is_some_and(|day| day < first.as_bytes()) {
                older_in_a_row += 1;
                return if older_in_a_row > DISORDER_ROWS {
                    ControlFlow::Break(())
                } else {
                    ControlFlow::Continue(())
                };
            }
            older_in_a_row = 0;
            if is_wanted(line)
                && let Some(row) = json::parse_row::<Row>(line)
                && row.day.is_some_and(|day| day >= first_day)
            {
                visit(row);
            }
            ControlFlow::Continue(())
        })
    }
}

/// Returns the rest of a JSON line after the first occurrence of `key`.
fn value_after<'a>(key: &Finder<'_>, line: &'a [u8]) -> Option<&'a [u8]> {
    let start = key.find(line)? + key.needle().len();
    Some(line[start..].trim_ascii_start())
}

fn is_zero(value: Option<&[u8]>) -> bool {
    value.is_some_and(|value| value.starts_with(b"0,") || value.starts_with(b"0.0,"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::store::ledger::row::Bill;

    fn ledger_of(text: &str) -> (tempfile::TempDir, Ledger) {
        let folder = tempfile::tempdir().unwrap();
        let ledger = Ledger::new(folder.path());
        std::fs::write(&ledger.path, text).unwrap();
        (folder, ledger)
    }

    #[test]
    fn a_question_about_today_does_not_read_the_whole_ledger() {
        let old = "{\"day\":\"2025-01-01\"}\n".repeat(DISORDER_ROWS + 1);
        let (_folder, ledger) =
            ledger_of(&format!("not reached\n{old}{{\"day\":\"2026-03-01\"}}\n"));
        let looked_at = std::cell::Cell::new(0);
        let count = |_: &[u8]| {
            looked_at.set(looked_at.get() + 1);
            true
        };
        ledger
            .scan_since("2026-03-01".parse().unwrap(), count, drop)
            .unwrap();
        assert_eq!(looked_at.get(), 1);
    }

    #[test]
    fn a_row_with_odd_fields_still_counts() {
        let odd = r#"{"day":"2026-03-01","outcome":null,"session_id":7,"notes":[],"detail":{},"cost_usd":"0.5"}"#;
        let (_folder, ledger) = ledger_of(odd);
        let mut bills = Vec::new();
        ledger
            .spending_since("2026-03-01".parse().unwrap(), |row| bills.push(row.bill))
            .unwrap();
        assert_eq!(
            bills,
            [Bill {
                calls: 1,
                usd: 0.5,
                ..Bill::default()
            }]
        );
    }
}
