//! Statistics from the event log, which show whether the notes work.

use std::cmp::Reverse;
use std::collections::HashMap;

use anyhow::Result;
use serde::Serialize;

use super::{Filter, NoteView, StandingFilter};
use crate::ids::NoteId;
use crate::notes::index::Index;
use crate::notes::index::card::{Card, Standing};
use crate::notes::{Notebook, report};
use crate::project::Project;
use crate::scrub::Scrubber;
use crate::session::record::events::{Events, NoteEvent};
use crate::store::State;
use crate::sys::clock::Time;

/// In how many sessions each event happened to a note.
#[derive(Clone, Copy, Default, Serialize)]
pub struct EventCounts {
    pub taught: u64,
    pub given: u64,
    pub mentioned: u64,
    pub reminded: u64,
    pub heeded: u64,
    pub ignored: u64,
    pub repeated: u64,
    pub reversed: u64,
}

impl EventCounts {
    fn count(&mut self, event: NoteEvent) {
        match event {
            NoteEvent::Taught => self.taught += 1,
            NoteEvent::Given => self.given += 1,
            NoteEvent::Mentioned => self.mentioned += 1,
            NoteEvent::Reminded => self.reminded += 1,
            NoteEvent::Heeded => self.heeded += 1,
            NoteEvent::Ignored => self.ignored += 1,
            NoteEvent::Repeated => self.repeated += 1,
            NoteEvent::Reversed => self.reversed += 1,
        }
    }

    pub fn each(&self) -> [(NoteEvent, u64); 8] {
        [
            (NoteEvent::Taught, self.taught),
            (NoteEvent::Given, self.given),
            (NoteEvent::Mentioned, self.mentioned),
            (NoteEvent::Reminded, self.reminded),
            (NoteEvent::Heeded, self.heeded),
            (NoteEvent::Ignored, self.ignored),
            (NoteEvent::Repeated, self.repeated),
            (NoteEvent::Reversed, self.reversed),
        ]
    }
}

/// The event counts, summed over all the selected notes.
#[derive(Default, Serialize)]
pub struct Totals {
    /// The time of the oldest event that is counted; `None` if there is none.
    pub since: Option<Time>,
    pub sessions: usize,
    #[serde(flatten)]
    pub counts: EventCounts,
    /// The number of taught events plus repeated events. `repeated_share` is the fraction that were
    /// repeated.
    pub corrections: u64,
    pub repeated_share: Option<f64>,
}

/// The event counts, in total and for each note.
#[derive(Default, Serialize)]
pub struct NoteStats {
    #[serde(flatten)]
    pub totals: Totals,
    /// The notes, each with its `events`, most failures first. A note that has gone counts only in
    /// the totals.
    pub notes: Vec<NoteView>,
}

/// The event log, summed in total and for each note.
struct EventTally<'a> {
    totals: Totals,
    /// Each note's counts, most failures first.
    by_note: Vec<(&'a Card, EventCounts)>,
}

impl<'a> EventTally<'a> {
    /// Sums the events of the notes that pass `is_wanted`, which gets `None` for a note that has
    /// gone. A merged note's events count towards the note that it was merged into.
    fn of(
        state: &State,
        index: &'a Index,
        is_wanted: impl Fn(Option<&Card>) -> bool,
    ) -> Result<Self> {
        Self::since(Time::MIN_UTC, state, index, is_wanted)
    }

    fn since(
        start: Time,
        state: &State,
        index: &'a Index,
        is_wanted: impl Fn(Option<&Card>) -> bool,
    ) -> Result<Self> {
        let mut cards = HashMap::new();
        let mut totals = Totals::default();
        let mut by_session = HashMap::<String, Events>::new();
        state.events.each_row(|row| {
            if cards.is_empty() {
                cards.extend(index.cards().iter().map(|it| (&it.id, index.survivor(it))));
            }
            for id in &row.notes {
                let card = cards.get(id).copied();
                if row.ts >= start && is_wanted(card) {
                    totals.since.get_or_insert(row.ts);
                    let events = by_session.entry(row.session.clone()).or_default();
                    events.add(row.event, card.map_or(id, |card| &card.id));
                }
            }
        })?;

        let mut counts = HashMap::<&NoteId, EventCounts>::new();
        for events in by_session.values() {
            for (event, id) in events.each() {
                // Skip a `Heeded` event if the session went on to show that the note failed.
                if event != NoteEvent::Heeded || !events.shows_failure_of(id) {
                    totals.counts.count(event);
                    counts.entry(id).or_default().count(event);
                }
            }
        }
        totals.sessions = by_session.len();
        totals.corrections = totals.counts.taught + totals.counts.repeated;
        if totals.corrections > 0 {
            totals.repeated_share = Some(totals.counts.repeated as f64 / totals.corrections as f64);
        }
        let with_card = |(id, counts)| Some((*cards.get(id)?, counts));
        let mut by_note: Vec<(&Card, EventCounts)> =
            counts.into_iter().filter_map(with_card).collect();
        by_note.sort_by_key(|(card, it)| {
            (
                Reverse([it.repeated, it.ignored, it.reminded, it.given]),
                &card.id,
            )
        });
        Ok(Self { totals, by_note })
    }

    fn into_stats(self, scrubber: &Scrubber, index: &Index) -> NoteStats {
        let view = |(card, counts)| NoteView {
            events: Some(counts),
            ..report::view(scrubber, index, card)
        };
        NoteStats {
            totals: self.totals,
            notes: self.by_note.into_iter().map(view).collect(),
        }
    }
}

/// Returns the statistics of all notes, or only of the notes that apply in `project`.
pub fn stats(
    state: &State,
    notebook: &Notebook,
    scrubber: &Scrubber,
    project: Option<Project>,
) -> Result<NoteStats> {
    let index = Index::open(notebook)?;
    let filter = Filter {
        standings: StandingFilter::All,
        project,
    };
    let admits = filter.predicate(&index);
    let is_wanted = |card: Option<&Card>| card.map_or(filter.project.is_none(), &admits);
    Ok(EventTally::of(state, &index, is_wanted)?.into_stats(scrubber, &index))
}

/// Returns the totals of all notes, but lists only the notes in use whose lesson had to be
/// repeated.
pub fn of_failures(state: &State, scrubber: &Scrubber, index: &Index) -> Result<NoteStats> {
    let mut tally = EventTally::of(state, index, |_| true)?;
    tally
        .by_note
        .retain(|(card, counts)| counts.repeated > 0 && card.standing == Standing::Live);
    Ok(tally.into_stats(scrubber, index))
}

/// Returns the totals since `start`, and the notes whose guards have stopped the agent since then, the
/// busiest first.
#[cfg(feature = "serve")]
pub fn of_guards(
    state: &State,
    index: &Index,
    start: Time,
) -> Result<(Totals, Vec<(NoteId, EventCounts)>)> {
    let tally = EventTally::since(start, state, index, |_| true)?;
    let mut caught = Vec::new();
    for (card, counts) in tally.by_note {
        if counts.reminded > 0 {
            caught.push((card.id.clone(), counts));
        }
    }
    caught.sort_by_key(|(_, counts)| Reverse(counts.reminded));
    Ok((tally.totals, caught))
}

pub fn of_note(state: &State, index: &Index, card: &Card) -> Result<EventCounts> {
    let is_it = |other: Option<&Card>| other.is_some_and(|it| it.id == card.id);
    Ok(EventTally::of(state, index, is_it)?.totals.counts)
}

/// Returns the counts of each note that has any.
pub fn by_note<'a>(state: &State, index: &'a Index) -> Result<HashMap<&'a NoteId, EventCounts>> {
    let counted = EventTally::of(state, index, |_| true)?.by_note.into_iter();
    Ok(counted.map(|(card, counts)| (&card.id, counts)).collect())
}
