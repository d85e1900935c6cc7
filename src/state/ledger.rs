//! `drain-cost.jsonl`: one row for everything that became of an entry. It is never compacted,
//! since reflect's hooks read it, so questions about recent days are answered from its end.

use std::collections::HashSet;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use chrono::NaiveDate;
use memchr::memmem::Finder;
use serde::{Deserialize, Serialize};

use super::{State, json};
use crate::base::clock::{self, Time};
use crate::base::disk::{self, Durability};
use crate::base::{lenient, lines};
use crate::model::names::LineId;
use crate::model::usage::Usage;

/// A clock that was set back leaves older days among newer ones, so reading goes on this many
/// rows past the last one of interest.
const DISORDER_ROWS: usize = 1000;

fn one() -> u64 {
    1
}

/// reflect's fields, then ours.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Row {
    #[serde(deserialize_with = "lenient::or_default")]
    pub ts: String,
    #[serde(deserialize_with = "lenient::or_default")]
    pub day: String,
    /// 1 if the row counts against the call caps.
    #[serde(default = "one", deserialize_with = "lenient::count")]
    pub entries: u64,
    #[serde(deserialize_with = "lenient::or_default")]
    pub transcript: String,
    #[serde(deserialize_with = "lenient::or_default")]
    pub outcome: String,
    #[serde(deserialize_with = "lenient::or_default")]
    pub model: String,
    #[serde(deserialize_with = "lenient::count")]
    pub turns: u64,
    #[serde(deserialize_with = "lenient::count")]
    pub tokens: u64,
    #[serde(deserialize_with = "lenient::amount")]
    pub cost_usd: f64,
    #[serde(deserialize_with = "lenient::count")]
    pub input: u64,
    #[serde(deserialize_with = "lenient::count")]
    pub output: u64,
    #[serde(deserialize_with = "lenient::count")]
    pub cache_read: u64,
    #[serde(deserialize_with = "lenient::count")]
    pub cache_creation: u64,
    #[serde(deserialize_with = "lenient::or_default")]
    pub writer_class: String,

    /// On every row of ours, and on none of reflect's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub attempt_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line_id: Option<LineId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub session_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub queued_at: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub trigger: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub writer: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub auth_source: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub prompt_chars: Option<usize>,
    /// The writer reported no usage, so tokens and cost are our guess.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub estimated: bool,
    #[serde(skip_serializing_if = "NoteChanges::is_empty")]
    pub notes: NoteChanges,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub detail: String,
}

/// The ids of the notes that one answer touched.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct NoteChanges {
    pub created: Vec<String>,
    pub held: Vec<String>,
    pub updated: Vec<String>,
    pub archived: Vec<String>,
}

impl NoteChanges {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    pub fn lessons(&self) -> usize {
        self.created.len() + self.held.len() + self.updated.len()
    }
}

impl Row {
    pub fn at(time: Time, outcome: String) -> Self {
        Self {
            ts: clock::stamp(time),
            day: time.date_naive().to_string(),
            outcome,
            ..Self::default()
        }
    }

    pub fn time(&self) -> Option<Time> {
        clock::parse(&self.ts).or_else(|| clock::parse(&self.day))
    }

    pub fn date(&self) -> Option<NaiveDate> {
        self.day
            .parse()
            .ok()
            .or_else(|| Some(self.time()?.date_naive()))
    }

    /// By name, as the two below: a row may be reflect's, with an outcome that we do not have.
    pub fn is_archiving(&self) -> bool {
        ["poison", "quarantine", "skip_dropped"]
            .iter()
            .any(|kind| self.outcome.starts_with(kind))
    }

    pub fn is_failed_try(&self) -> bool {
        !self.is_success() && (self.entries > 0 || self.outcome.starts_with("fail_"))
    }

    pub fn is_success(&self) -> bool {
        matches!(
            self.outcome.as_str(),
            "ok" | "partial_max_turns" | "dry_run"
        )
    }

    pub fn set_usage(&mut self, usage: Usage) {
        self.tokens = usage.total();
        Usage {
            input: self.input,
            output: self.output,
            cache_read: self.cache_read,
            cache_creation: self.cache_creation,
        } = usage;
    }

    /// The recorded cost, or an estimate for one of reflect's rows that has none.
    pub fn cost(&self) -> f64 {
        if self.cost_usd > 0.0 || self.attempt_id.is_some() {
            return self.cost_usd;
        }
        let Self {
            input,
            output,
            cache_read,
            cache_creation,
            ..
        } = *self;
        Usage {
            input,
            output,
            cache_read,
            cache_creation,
        }
        .estimate_cost(&self.model)
    }
}

impl State {
    pub fn ledger_path(&self) -> PathBuf {
        self.path("drain-cost.jsonl")
    }

    /// Visits the rows of `first_day` and later, newest first.
    pub fn rows_since(&self, first_day: NaiveDate, visit: impl FnMut(Row)) -> Result<()> {
        scan_since(&self.ledger_path(), first_day, |_| true, visit)
    }

    /// The same, without the cost of parsing rows that spent nothing.
    pub fn spending_since(&self, first_day: NaiveDate, visit: impl FnMut(Row)) -> Result<()> {
        let [entries, tokens, cost] =
            ["\"entries\":", "\"tokens\":", "\"cost_usd\":"].map(Finder::new);
        let is_zero = |key, line: &[u8]| {
            value_after(key, line)
                .is_some_and(|value| value.starts_with(b"0,") || value.starts_with(b"0.0,"))
        };
        scan_since(
            &self.ledger_path(),
            first_day,
            |line| {
                ![&entries, &tokens, &cost]
                    .into_iter()
                    .all(|key| is_zero(key, line))
            },
            visit,
        )
    }

    /// reflect's estimates of what was spent before it kept a ledger. They are in no order.
    pub fn backfilled_rows(&self, visit: impl FnMut(Row)) -> Result<()> {
        json::each_row(&self.path("drain-cost-backfill.jsonl"), 0, visit)
    }

    /// Visits the rows that hold `text` anywhere, newest first, until `visit` breaks.
    pub fn search_rows(
        &self,
        text: &str,
        mut visit: impl FnMut(Row) -> ControlFlow<()>,
    ) -> Result<()> {
        let finder = Finder::new(text);
        // reflect writes text beyond ASCII as escapes, which only parsing can match.
        let may_match = |line: &[u8]| finder.find(line).is_some() || line.contains(&b'\\');
        scan(&self.ledger_path(), |line| {
            match may_match(line).then(|| json::parse_row(line)).flatten() {
                Some(row) => visit(row),
                None => ControlFlow::Continue(()),
            }
        })
    }

    pub(super) fn append_missing_rows(&self, rows: &[Row], since: u64) -> Result<()> {
        let mut present = HashSet::new();
        json::each_row(&self.ledger_path(), since, |row: Row| {
            present.extend([row.attempt_id])
        })?;
        let missing = rows.iter().filter(|row| !present.contains(&row.attempt_id));
        disk::append(
            &self.ledger_path(),
            &json::rows(missing)?,
            Durability::Synced,
        )
    }
}

fn scan(path: &Path, visit: impl FnMut(&[u8]) -> ControlFlow<()>) -> Result<()> {
    let Some(file) = disk::open(path)? else {
        return Ok(());
    };
    lines::backwards(&file, json::MAX_ROW_BYTES, visit).with_context(|| disk::cannot_read(path))
}

fn value_after<'a>(key: &Finder<'_>, line: &'a [u8]) -> Option<&'a [u8]> {
    Some(line[key.find(line)? + key.needle().len()..].trim_ascii_start())
}

fn scan_since(
    path: &Path,
    first_day: NaiveDate,
    wanted: impl Fn(&[u8]) -> bool,
    mut visit: impl FnMut(Row),
) -> Result<()> {
    let day = Finder::new("\"day\":");
    let first = format!("\"{first_day}");
    let mut older_in_a_row = 0;
    scan(path, |line| {
        if value_after(&day, line).is_some_and(|day| day < first.as_bytes()) {
            older_in_a_row += 1;
        } else {
            older_in_a_row = 0;
            let row = wanted(line).then(|| json::parse_row::<Row>(line)).flatten();
            row.filter(|row| row.date().is_some_and(|date| date >= first_day))
                .map(&mut visit);
        }
        if older_in_a_row > DISORDER_ROWS {
            ControlFlow::Break(())
        } else {
            ControlFlow::Continue(())
        }
    })
}
