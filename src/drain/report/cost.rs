//! Sums of the ledger, in the groupings and the JSON shape of reflect's cost reporter, and by
//! project and agent.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::ops::Not;
use std::time::Duration;

use anyhow::Result;
use serde::{Serialize, Serializer};
use strum::Display;

use crate::config::{Config, Settings};
use crate::ids::NoteId;
use crate::notes::Notebook;
use crate::notes::index::Index;
use crate::notes::index::card::Standing;
use crate::session::harness::transcripts::Profile;
use crate::store::ledger::row::{Bill, Row};
use crate::store::{State, installation};
use crate::sys::clock::{self, Time};
use crate::sys::text;

#[derive(Clone, Copy, PartialEq, Display, clap::ValueEnum)]
#[strum(serialize_all = "lowercase")]
pub enum Grouping {
    Day,
    Transcript,
    Model,
    Outcome,
    Writer,
    Project,
    Harness,
}

impl Grouping {
    /// Whether this grouping sums only the rows of calls, and reports the cost per note.
    pub fn counts_notes(self) -> bool {
        matches!(self, Self::Project | Self::Harness)
    }
}

/// The totals of a group of ledger rows.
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
    /// Whether any of the cost is estimated.
    #[serde(skip_serializing_if = "Not::not")]
    pub estimated: bool,
    #[serde(flatten)]
    pub notes: Option<NotesInUse>,
}

/// How many of the notes that a group's calls wrote are in use now, and their cost.
#[derive(Clone, Copy, Serialize)]
pub struct NotesInUse {
    pub notes_in_use: usize,
    /// The total cost of the group's calls, divided by `notes_in_use`; `None` if that is 0.
    pub cost_per_note: Option<f64>,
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

    pub fn percent_from_cache(&self) -> f64 {
        100.0 * self.cache_read as f64 / self.tokens.max(1) as f64
    }

    fn set_notes_in_use(&mut self, notes_in_use: usize) {
        self.notes = Some(NotesInUse {
            notes_in_use,
            cost_per_note: (notes_in_use > 0).then(|| self.cost / notes_in_use as f64),
        });
    }
}

/// The ledger's totals, by group and overall.
pub struct Costs {
    /// Each group's name and totals. Days are in date order; other groups are sorted by tokens,
    /// most first.
    pub groups: Vec<(String, Sum)>,
    pub total: Sum,
}

/// Serializes as a JSON object with a key for each group.
impl Serialize for Costs {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.collect_map(self.groups.iter().map(|(key, sum)| (key, sum)))
    }
}

/// Finds the group that a ledger row belongs to, and the row's notes that are in use.
struct RowGrouper<'a> {
    settings: &'a Settings,
    grouping: Grouping,
    /// The notes index, loaded only if the grouping counts notes.
    index: Option<Index>,
    profiles: Vec<Profile>,
}

impl RowGrouper<'_> {
    fn group_of(&self, row: &Row) -> String {
        let key = match self.grouping {
            Grouping::Day => row.day.map(|day| day.to_string()),
            Grouping::Transcript => row
                .transcript
                .file_name()
                .map(|it| it.display().to_string()),
            Grouping::Model => Some(row.bill.model.clone()),
            Grouping::Outcome => Some(row.outcome.to_string()),
            Grouping::Writer => Some(row.call.output_class.clone()),
            Grouping::Project => self.project_of(row),
            Grouping::Harness => self.harness_of(row),
        };
        key.and_then(text::non_empty).unwrap_or_else(|| "?".into())
    }

    /// Returns the row's project. If the row names none, as in older rows, falls back on the
    /// project of its notes.
    fn project_of(&self, row: &Row) -> Option<String> {
        let of_note = |id| Some(self.index.as_ref()?.get(id)?.project.as_ref()?.id.clone());
        let named = row.call.project.clone();
        named.or_else(|| row.notes.ids().find_map(of_note))
    }

    /// Returns the row's harness. If the row names none, as in older rows, falls back on the
    /// harness whose folder holds the transcript.
    fn harness_of(&self, row: &Row) -> Option<String> {
        if let Some(name) = &row.call.harness {
            return Some(name.0.clone());
        }
        let mut profiles = self.profiles.iter();
        let holder = profiles.find(|it| it.holds(&row.transcript, self.settings))?;
        Some(holder.harness.name().into())
    }

    /// Returns the notes that the row's call wrote and that are in use now.
    fn notes_in_use(&self, row: &Row) -> Vec<NoteId> {
        let mut written = [&row.notes.created[..], &row.notes.held].concat();
        written.retain(|id| {
            let card = self.index.as_ref().and_then(|index| index.get(id));
            card.is_some_and(|card| card.standing == Standing::Live)
        });
        written
    }
}

/// Sums the ledger rows of the last `span`, or all rows if it is `None`. The ledger is read only as
/// far back as needed.
pub fn costs(
    config: &Config,
    state: &State,
    notebook: &Notebook,
    span: Option<Duration>,
    grouping: Grouping,
    now: Time,
) -> Result<Costs> {
    let mut sorter = RowGrouper {
        settings: &config.settings,
        grouping,
        index: None,
        profiles: Vec::new(),
    };
    if grouping.counts_notes() {
        sorter.index = Some(Index::open_read_only(notebook)?);
        sorter.profiles = installation::known_profiles(config, &state.installation);
    }
    let start = match span {
        Some(span) => clock::before(now, span).max(Time::UNIX_EPOCH),
        None => Time::UNIX_EPOCH,
    };
    let mut groups = HashMap::<String, Sum>::new();
    let mut total = Sum::default();
    // Maps each note to the group of the first row that is found to have written it.
    let mut notes = HashMap::<NoteId, String>::new();
    let mut add = |row: Row| {
        let was_called = row.call.writer.is_some() || row.is_charged() || row.bill.tokens > 0;
        if row.at.is_none_or(|at| at < start) || (grouping.counts_notes() && !was_called) {
            return;
        }
        let group = sorter.group_of(&row);
        if grouping.counts_notes() {
            for id in sorter.notes_in_use(&row) {
                notes.entry(id).or_insert_with(|| group.clone());
            }
        }
        groups.entry(group).or_default().add(&row.bill);
        total.add(&row.bill);
    };
    state.ledger.since(start.date_naive(), &mut add)?;
    state.ledger.backfilled(&mut add)?;
    if grouping.counts_notes() {
        total.set_notes_in_use(notes.len());
        for (group, sum) in &mut groups {
            sum.set_notes_in_use(notes.values().filter(|its| *its == group).count());
        }
    }

    let mut groups = Vec::from_iter(groups);
    groups.sort_by(|a, b| a.0.cmp(&b.0));
    if grouping != Grouping::Day {
        groups.sort_by_key(|(_, sum)| Reverse(sum.tokens));
    }
    Ok(Costs { groups, total })
}
