//! Chooses the existing notes that a writer is shown along with a slice.

use std::cell::OnceCell;
use std::cmp::Reverse;
use std::collections::{BTreeMap, HashSet};
use std::time::Duration;

use crate::app::App;
use crate::notes::for_agents::sendable;
use crate::notes::index::Index;
use crate::notes::index::card::{Card, Standing};
use crate::notes::index::coverage::Coverage;
use crate::notes::learn::known::{Describer, KnownLines};
use crate::notes::search::Query;
use crate::session::cascade::{buffer, frame};
use crate::store::excerpt::Excerpt;
use crate::sys::{clock, text};

const MAX_CANDIDATES: usize = 20;
/// A candidate lapses once a session is this much later than the candidate's own.
const CANDIDATE_LIFETIME: Duration = Duration::from_secs(60 * 86_400);
const CLOSEST_IN_USE: usize = 20;
const CLOSEST_REJECTED: usize = 2;

/// How many of the user's last turns the search model reads.
const PASSAGES: usize = 8;

/// Returns the lines of the notes to show the writer, in at most `room` characters.
///
/// These are all the notes in use that apply, and after them the candidates, the closest notes that
/// the user has rejected and the held notes.
pub fn lines(app: &App, index: &Index, excerpt: &Excerpt, room: usize) -> KnownLines {
    let chooser = Chooser {
        app,
        index,
        excerpt,
        query: OnceCell::new(),
    };
    let describer = Describer {
        index,
        scrubber: &app.scrubber,
        given: &excerpt.shown.given,
    };
    let mut applying = chooser.applying();
    applying.sort_unstable_by_key(|card| (Reverse(card.updated), &card.file));
    let having = |standing: Standing| {
        let cards = applying.iter().copied();
        cards.filter(move |card| card.standing == standing)
    };

    let mut in_use = Vec::from_iter(having(Standing::Live));
    in_use.sort_by_key(|card| Reverse((card.times_taught, card.pinned, card.is_persons)));
    let limit = frame::limit_for_notes(excerpt.prompt_cap).min(room);
    let mut known = describer.lines(&in_use, limit);
    if known.is_cut {
        let closest = chooser.closest(Standing::Live, CLOSEST_IN_USE);
        known = describer.lines(&alternating(&in_use, &closest), limit);
    }

    let session_time = excerpt.shown.last_time.unwrap_or_else(clock::now);
    let is_recent = |card: &&Card| clock::after(card.updated, CANDIDATE_LIFETIME) >= session_time;
    let mut others = Vec::from_iter(having(Standing::Candidate).filter(is_recent));
    others.truncate(MAX_CANDIDATES);
    for standing in [Standing::Retired, Standing::Refused] {
        if having(standing).next().is_some() {
            others.extend(chooser.closest(standing, CLOSEST_REJECTED));
        }
    }
    others.extend(having(Standing::Held));
    let limit = (limit / 2).min(room - text::char_count(&known.text));
    known.followed_by(describer.lines(&others, limit))
}

/// Returns the notes of both lists once each, taking from the lists in turn.
fn alternating<'a>(most_taught: &[&'a Card], closest: &[&'a Card]) -> Vec<&'a Card> {
    let mut cards = Vec::new();
    for (position, card) in most_taught.iter().enumerate() {
        cards.push(*card);
        cards.extend(closest.get(position));
    }
    let mut seen = HashSet::new();
    cards.retain(|card| seen.insert(&card.id));
    cards
}

/// Finds the notes that concern one slice.
struct Chooser<'a> {
    app: &'a App,
    index: &'a Index,
    excerpt: &'a Excerpt,
    /// The query for the slice. It is expensive, and most slices need none.
    query: OnceCell<Query>,
}

impl<'a> Chooser<'a> {
    /// Returns the rules of any standing that apply in the slice's project, and may be sent.
    fn applying(&self) -> Vec<&'a Card> {
        let exclusion = &self.app.exclusion;
        let project = self.excerpt.project.as_ref();
        let project = project.filter(|project| !exclusion.excludes_project(project));
        let coverage = Coverage::new(self.index, project);
        let mut is_excluded = BTreeMap::new();
        let mut cards = Vec::new();
        for card in self.index.cards() {
            if card.is_a_rule()
                && coverage.covers(card)
                && !card.project.as_ref().is_some_and(|filed| {
                    *is_excluded
                        .entry(filed)
                        .or_insert_with(|| filed.is_excluded(exclusion))
                })
            {
                cards.push(card);
            }
        }
        cards
    }

    /// Returns the `limit` notes of this standing that are closest to the slice, the closest first.
    fn closest(&self, standing: Standing, limit: usize) -> Vec<&'a Card> {
        let Self { app, excerpt, .. } = self;
        let query = self.query.get_or_init(|| {
            let dialogue = &excerpt.dialogue;
            let turns = Vec::from_iter(buffer::persons_turns(dialogue).rev().take(PASSAGES));
            Query::with_word_fallback(app.settings(), &app.notebook, dialogue, &turns)
        });
        let hits = self.index.with_database(|database| {
            let notes = sendable(database, excerpt.project.as_ref(), standing, &app.exclusion);
            query.search(database, &notes.notes, limit)
        });
        let mut cards = Vec::new();
        for hit in hits.unwrap_or_default() {
            cards.extend(self.index.get(&hit.card.id).filter(|card| card.is_a_rule()));
        }
        cards
    }
}
