//! Chooses the notes for a context's start: all that apply, or the highest ranked if not all fit.

use super::message::RecallMessage;
use crate::notes::index::card::Card;
use crate::notes::search::Hit;
use crate::sys::clock::Time;

const HALF_LIFE_DAYS: f64 = 90.0;

/// The fraction of the message that is reserved for global notes, however many the project has.
const GLOBAL_SHARE: f64 = 0.25;

/// Sorts notes for a start: pinned notes first, then the user's own, then by rank, with findings last.
pub fn ranked(cards: Vec<Card>, now: Time) -> Vec<Hit> {
    let mut hits = Vec::with_capacity(cards.len());
    for card in cards {
        let score = rank(&card, now) as f32;
        hits.push(Hit { card, score });
    }
    let class = |hit: &Hit| (hit.card.pinned, hit.card.is_persons, !hit.card.is_finding);
    hits.sort_by(|a, b| class(b).cmp(&class(a)).then(b.score.total_cmp(&a.score)));
    hits
}

/// Scores a note without a query, from its confidence, proofs, age and scope.
fn rank(card: &Card, now: Time) -> f64 {
    let age_days = (now - card.updated).num_seconds().max(0) as f64 / 86_400.0;
    // Age takes away at most half: a rule that nobody had to repeat may simply be working.
    let freshness = 0.5 + 0.5 * (-age_days / HALF_LIFE_DAYS).exp2();
    let proof = 1.0 + (card.proofs as f64).ln();
    let nearness = if card.project.is_none() { 1.0 } else { 1.25 };
    let certainty = if card.speculative { 0.9 } else { 1.0 };
    card.confidence * proof * freshness * nearness * certainty
}

/// Adds as many of the ranked notes as fit, and says how many more there are.
pub fn fill(message: &mut RecallMessage<'_>, ranked: &[&Hit], may_search: bool) {
    if message.has_room_for(ranked) {
        return message.add_all(ranked, 0.0);
    }
    let those = |is_wanted: fn(&Card) -> bool| {
        let mut hits = ranked.to_vec();
        hits.retain(|hit| is_wanted(&hit.card));
        hits
    };
    // Reserve room for the closing "more did not fit" line first.
    message.end_with(more_line(ranked.len(), may_search));
    message.add_all(&those(|card| card.pinned), 0.0);

    let persons = those(|card| card.is_persons);
    let keep_free = if message.has_room_for(&persons) {
        0.0
    } else {
        GLOBAL_SHARE
    };
    message.add_all(&persons, keep_free);
    message.add_all(
        &those(|card| card.project.is_none()),
        message.room() - GLOBAL_SHARE,
    );
    message.add_all(ranked, 0.0);

    let more = ranked
        .iter()
        .filter(|hit| message.can_still_give(hit))
        .count();
    message.end_with(more_line(more, may_search));
}

fn more_line(count: usize, may_search: bool) -> String {
    if !may_search {
        return format!("{count} more did not fit.\n");
    }
    format!(
        "{count} more did not fit. To search them: `reflect-drain notes search --project . WORDS`\n"
    )
}
