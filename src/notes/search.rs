//! BM25 over the index's cards. A search crate would build its own index on every start, which
//! takes longer than a whole search may.

use super::card::{Card, Posting};
use super::index::Index;
use super::terms;

const SATURATION: f64 = 1.2;
const LENGTH_WEIGHT: f64 = 0.75;

pub struct Hit<'a> {
    pub card: &'a Card,
    pub score: f64,
}

/// One of the query's terms, found in a note.
struct Match {
    /// Its position in the query's keys.
    term: usize,
    count: f64,
}

fn key_of([a, b, c, d, _]: &Posting) -> u32 {
    u32::from_be_bytes([*a, *b, *c, *d])
}

fn count_of([.., count]: &Posting) -> f64 {
    f64::from(*count)
}

/// Adds the query terms that a card holds to `found`. A query may be one word or a whole session,
/// so the shorter list is looked up in the longer.
fn add_matches(card: &Card, keys: &[u32], found: &mut Vec<Match>) {
    let postings = card.postings();
    if keys.len() < postings.len() {
        for (term, key) in keys.iter().enumerate() {
            if let Ok(at) = postings.binary_search_by_key(key, key_of) {
                found.push(Match {
                    term,
                    count: count_of(&postings[at]),
                });
            }
        }
    } else {
        for posting in postings {
            if let Ok(term) = keys.binary_search(&key_of(posting)) {
                found.push(Match {
                    term,
                    count: count_of(posting),
                });
            }
        }
    }
}

/// The best `limit` of the wanted notes, best first.
pub fn search<'a>(
    index: &'a Index,
    query: &str,
    limit: usize,
    is_wanted: impl Fn(&Card) -> bool,
) -> Vec<Hit<'a>> {
    let keys = Vec::from_iter(terms::of_query(query).into_keys());

    // Rarity and length are taken over all notes, wanted or not.
    let mut holders = vec![0.0; keys.len()];
    let mut total_length = 0;
    // One list holds the matches of all cards, and a candidate has its range of that.
    let mut matches = Vec::new();
    let mut candidates = Vec::new();
    for card in index.cards() {
        total_length += card.postings().len();
        let start = matches.len();
        add_matches(card, &keys, &mut matches);
        let found = start..matches.len();
        for one in &matches[found.clone()] {
            holders[one.term] += 1.0;
        }
        if !found.is_empty() && is_wanted(card) {
            candidates.push((card, found));
        }
    }
    let notes = index.cards().len() as f64;
    let mean_length = total_length as f64 / notes;
    let rarity: Vec<f64> = holders
        .iter()
        .map(|held| ((notes - held + 0.5) / (held + 0.5)).ln_1p())
        .collect();

    let mut hits = Vec::with_capacity(candidates.len());
    for (card, found) in candidates {
        let length = card.postings().len() as f64;
        let damping = SATURATION * (1.0 - LENGTH_WEIGHT + LENGTH_WEIGHT * length / mean_length);
        let mut score = 0.0;
        for &Match { term, count } in &matches[found] {
            score += rarity[term] * count * (SATURATION + 1.0) / (count + damping);
        }
        hits.push(Hit { card, score });
    }
    if hits.len() > limit {
        hits.select_nth_unstable_by(limit, best_first);
        hits.truncate(limit);
    }
    hits.sort_unstable_by(best_first);
    hits
}

/// Orders hits by score, and equal ones by file so that the order is always the same.
pub(super) fn best_first(a: &Hit<'_>, b: &Hit<'_>) -> std::cmp::Ordering {
    b.score
        .total_cmp(&a.score)
        .then_with(|| a.card.file.cmp(&b.card.file))
}
