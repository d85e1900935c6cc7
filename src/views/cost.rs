//! Sums of the ledger, in the groupings and the JSON shape of reflect's cost reporter.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::ops::Not;
use std::time::Duration;

use anyhow::Result;
use serde::{Serialize, Serializer};
use strum::Display;

use crate::base::clock::{self, Time};
use crate::model::row::{Bill, Row};
use crate::state::ledger::Ledger;

#[derive(Clone, Copy, PartialEq, Display, clap::ValueEnum)]
#[strum(serialize_all = "lowercase")]
pub enum Grouping {
    Day,
    Transcript,
    Model,
    Outcome,
    Writer,
}

#[derive(Clone, Copy, Default, Serialize)]
pub struct Sum {
    pub runs: u64,
    pub tokens: u64,
    pub cache_read: u64,
    pub cache_creation: u64,
    /// Input and output tokens, without the cache's.
    pub io: u64,
    pub cost: f64,
    pub max_run_tokens: u64,
    /// Whether any of the cost is our guess.
    #[serde(skip_serializing_if = "Not::not")]
    pub estimated: bool,
}

impl Sum {
    fn add(&mut self, bill: &Bill) {
        self.runs += 1;
        self.tokens += bill.tokens;
        self.cache_read += bill.usage.cache_read;
        self.cache_creation += bill.usage.cache_creation;
        self.io += bill.usage.input + bill.usage.output;
        // Rounded, so that sums of cents print as cents.
        self.cost = ((self.cost + bill.usd) * 1e9).round() / 1e9;
        self.max_run_tokens = self.max_run_tokens.max(bill.tokens);
        self.estimated |= bill.has_estimated_dollars();
    }
}

pub struct Costs {
    /// Days in order; any other grouping by tokens, most first.
    pub groups: Vec<(String, Sum)>,
    pub total: Sum,
}

/// As JSON it is an object with a key for each group.
impl Serialize for Costs {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.collect_map(self.groups.iter().map(|(key, sum)| (key, sum)))
    }
}

fn group_of(row: &Row, grouping: Grouping) -> String {
    let key = match grouping {
        Grouping::Day => row.day.map(|day| day.to_string()).unwrap_or_default(),
        Grouping::Transcript => row
            .transcript
            .file_name()
            .unwrap_or_default()
            .display()
            .to_string(),
        Grouping::Model => row.bill.model.clone(),
        Grouping::Outcome => row.outcome.to_string(),
        Grouping::Writer => row.call.output_class.clone(),
    };
    if key.is_empty() { "?".into() } else { key }
}

/// Sums the rows of the last `span`, or all of them. The ledger is read only as far back as that.
pub fn costs(
    ledger: &Ledger,
    span: Option<Duration>,
    grouping: Grouping,
    now: Time,
) -> Result<Costs> {
    let start = match span {
        Some(span) => clock::before(now, span).max(Time::UNIX_EPOCH),
        None => Time::UNIX_EPOCH,
    };
    let mut groups = HashMap::<String, Sum>::new();
    let mut total = Sum::default();
    let mut add = |row: Row| {
        if row.at.is_some_and(|at| at >= start) {
            groups
                .entry(group_of(&row, grouping))
                .or_default()
                .add(&row.bill);
            total.add(&row.bill);
        }
    };
    ledger.since(start.date_naive(), &mut add)?;
    ledger.backfilled(&mut add)?;

    let mut groups = Vec::from_iter(groups);
    groups.sort_by(|a, b| a.0.cmp(&b.0));
    if grouping != Grouping::Day {
        groups.sort_by_key(|(_, sum)| Reverse(sum.tokens));
    }
    Ok(Costs { groups, total })
}
