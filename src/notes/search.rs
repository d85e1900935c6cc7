//! BM25 over the index's cards. A search crate would build its own index on every start, which takes
//! longer than a whole search may.

use super::index::{Card, Index, Posting, Standing, term_key};
use super::words;
use crate::app::App;
use crate::base::project::Project;
use crate::base::text;
use crate::cascade::prompt::KnownNote;

const SATURATION: f64 = 1.2;
const LENGTH_WEIGHT: f64 = 0.75;
const RELATED_NOTES: usize = 5;
const RELATED_CHARS: usize = 240;

pub struct Hit<'a> {
    pub card: &'a Card,
    pub score: f64,
}

fn key_of([a, b, c, d, _]: &Posting) -> u32 {
    u32::from_be_bytes([*a, *b, *c, *d])
}

/// The query terms that a card holds, by position in `keys`, with their counts. A query may be one
/// word or a whole session, so the shorter list is looked up in the longer.
fn matches(card: &Card, keys: &[u32]) -> Vec<(usize, f64)> {
    let postings = card.postings();
    if keys.len() < postings.len() {
        let count = |key| {
            postings
                .binary_search_by_key(key, key_of)
                .ok()
                .map(|at| f64::from(postings[at][4]))
        };
        keys.iter()
            .enumerate()
            .filter_map(|(term, key)| Some((term, count(key)?)))
            .collect()
    } else {
        postings
            .iter()
            .filter_map(|posting| {
                Some((
                    keys.binary_search(&key_of(posting)).ok()?,
                    posting[4].into(),
                ))
            })
            .collect()
    }
}

impl Index {
    /// The best `limit` of the wanted notes, best first.
    pub fn search(
        &self,
        query: &str,
        limit: usize,
        wanted: impl Fn(&Card) -> bool,
    ) -> Vec<Hit<'_>> {
        let mut keys: Vec<u32> = words::query_terms(query)
            .iter()
            .map(|term| term_key(term))
            .collect();
        keys.sort_unstable();
        keys.dedup();

        let matched = self.cards.iter().map(|card| (card, matches(card, &keys)));
        let matched: Vec<_> = matched.filter(|(_, found)| !found.is_empty()).collect();
        let mut holders = vec![0.0; keys.len()];
        matched
            .iter()
            .flat_map(|(_, found)| found)
            .for_each(|(term, _)| holders[*term] += 1.0);
        let notes = self.cards.len() as f64;
        let rarity: Vec<f64> = holders
            .iter()
            .map(|held| ((notes - held + 0.5) / (held + 0.5)).ln_1p())
            .collect();
        let mean_length = self
            .cards
            .iter()
            .map(|card| card.postings().len())
            .sum::<usize>() as f64
            / notes;

        let score = |(card, found): &(&'_ Card, Vec<(usize, f64)>)| {
            let damping = SATURATION
                * (1.0 - LENGTH_WEIGHT
                    + LENGTH_WEIGHT * card.postings().len() as f64 / mean_length);
            found
                .iter()
                .map(|(term, count)| rarity[*term] * count * (SATURATION + 1.0) / (count + damping))
                .sum()
        };
        let wanted = matched.iter().filter(|(card, _)| wanted(card));
        let mut hits: Vec<_> = wanted
            .map(|matched| Hit {
                card: matched.0,
                score: score(matched),
            })
            .collect();
        let best_first = |a: &Hit<'_>, b: &Hit<'_>| {
            b.score
                .total_cmp(&a.score)
                .then_with(|| a.card.file.cmp(&b.card.file))
        };
        if hits.len() > limit {
            hits.select_nth_unstable_by(limit, best_first);
            hits.truncate(limit);
        }
        hits.sort_unstable_by(best_first);
        hits
    }

    /// The notes that a writer should know of before it answers about this dialogue.
    pub fn related(&self, dialogue: &str, project: Option<&Project>, app: &App) -> Vec<KnownNote> {
        if self.cards.is_empty() {
            return Vec::new();
        }
        let hits = self.search(dialogue, RELATED_NOTES, |card| {
            card.standing == Standing::Live && card.applies_to(project)
        });
        let known = |hit: &Hit<'_>| {
            let rule = text::shorten(
                &self.read(hit.card).ok()?.lesson(&app.scrubber),
                RELATED_CHARS,
            );
            Some(KnownNote {
                id: hit.card.id.clone(),
                rule,
            })
        };
        hits.iter().filter_map(known).collect()
    }
}
