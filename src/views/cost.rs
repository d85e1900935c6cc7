//! Sums of the ledger, in the groupings and the JSON shape of reflect's cost reporter.

use std::collections::HashMap;
use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use serde::Serialize;

use crate::app::App;
use crate::base::{clock, named_enum};
use crate::state::ledger::Row;

named_enum! {
    pub enum Grouping { Day = "day", Transcript = "transcript", Model = "model", Outcome = "outcome", Writer = "writer" }
}

#[derive(Clone, Copy, Default, Serialize)]
pub struct Sum {
    pub runs: u64,
    pub tokens: u64,
    pub cache_read: u64,
    pub cache_creation: u64,
    pub io: u64,
    pub cost: f64,
    pub max_run_tokens: u64,
}

impl Sum {
    fn add(&mut self, row: &Row) {
        let io = row.input + row.output;
        let tokens = if row.tokens > 0 {
            row.tokens
        } else {
            io + row.cache_read + row.cache_creation
        };
        self.runs += 1;
        self.tokens += tokens;
        self.cache_read += row.cache_read;
        self.cache_creation += row.cache_creation;
        self.io += io;
        // Rounded, so that sums of cents print as cents.
        self.cost = ((self.cost + row.cost()) * 1e9).round() / 1e9;
        self.max_run_tokens = self.max_run_tokens.max(tokens);
    }
}

#[derive(Default)]
pub struct Costs {
    /// Days in order; any other grouping by tokens, most first.
    pub groups: Vec<(String, Sum)>,
    pub total: Sum,
}

fn key(row: &Row, grouping: Grouping) -> String {
    let key = match grouping {
        Grouping::Day => row.date().map(|day| day.to_string()).unwrap_or_default(),
        Grouping::Transcript => Path::new(&row.transcript)
            .file_name()
            .unwrap_or_default()
            .to_string_lossy()
            .into_owned(),
        Grouping::Model => row.model.clone(),
        Grouping::Outcome => row.outcome.clone(),
        Grouping::Writer => row.writer_class.clone(),
    };
    if key.is_empty() { "?".into() } else { key }
}

/// Reads the ledger from its end, and only as far back as `span`.
pub fn costs(app: &App, span: Option<Duration>, grouping: Grouping) -> Result<Costs> {
    let start = span
        .map(|span| clock::before(clock::now(), span))
        .unwrap_or_default()
        .max(clock::Time::UNIX_EPOCH);
    let (mut groups, mut total) = (HashMap::<String, Sum>::new(), Sum::default());
    let mut add = |row: Row| {
        if row.time().is_some_and(|time| time >= start) {
            groups.entry(key(&row, grouping)).or_default().add(&row);
            total.add(&row);
        }
    };
    app.state.rows_since(start.date_naive(), &mut add)?;
    app.state.backfilled_rows(&mut add)?;
    let mut groups = Vec::from_iter(groups);
    groups.sort_by(|a, b| a.0.cmp(&b.0));
    if grouping != Grouping::Day {
        groups.sort_by_key(|(_, sum)| std::cmp::Reverse(sum.tokens));
    }
    Ok(Costs { groups, total })
}
