//! Finds notes that state the same rule.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::path::Path;

use super::Proposal;
use crate::notes::edit::merge;
use crate::notes::file::lesson::{Lesson, ProposalKind};
use crate::notes::index::card::Card;
use crate::notes::learn::similarity::NormalizedRule;
use crate::notes::stem_of;

/// Proposes a merge for each group of notes that have nearly the same rule, or the same title.
pub fn find(rules: &[(&Card, String)]) -> Vec<Proposal> {
    let mut notes = Vec::new();
    for (card, rule) in rules {
        notes.push((*card, NormalizedRule::of(&Lesson::of_rule(rule))));
    }
    notes.sort_by_key(|(card, _)| (precedence(card), Reverse(card.proofs), &card.file));
    let (copies, namesakes) = (copies(&notes), namesakes(&notes));

    let mut is_taken = vec![false; notes.len()];
    let mut proposals = Vec::new();
    for (position, (kept, _)) in notes.iter().enumerate() {
        if is_taken[position] {
            continue;
        }
        let same_title = namesakes.get(&kept.title.to_lowercase());
        let same_title = same_title.map_or(&[][..], Vec::as_slice);
        for (others, reason) in [
            (&copies[position][..], "they say the same"),
            (same_title, "they have the same title"),
        ] {
            let mut targets = vec![kept.id.clone()];
            for &other in others {
                if other > position
                    && !is_taken[other]
                    && merge::check(kept, notes[other].0).is_ok()
                {
                    is_taken[other] = true;
                    targets.push(notes[other].0.id.clone());
                }
            }
            if targets.len() > 1 {
                proposals.push(Proposal::new(ProposalKind::Merge, targets, reason));
            }
        }
    }
    proposals
}

/// Proposes to merge a group of notes that a writer found to say the same. It names the best wording
/// first. A note that cannot be merged into the one that stays is left out.
pub fn of_group(mut cards: Vec<&Card>) -> Option<Proposal> {
    cards.sort_by_key(|card| precedence(card));
    let kept = cards.first()?;
    let mut targets = vec![kept.id.clone()];
    for other in &cards {
        if !targets.contains(&other.id) && merge::check(kept, other).is_ok() {
            targets.push(other.id.clone());
        }
    }
    (targets.len() > 1).then(|| {
        Proposal::new(
            ProposalKind::Merge,
            targets,
            "the writer found that they say the same",
        )
    })
}

/// The order in which duplicates are chosen to stay: the widest scope, then an exception, a note with
/// a guard, the user's own words and a pinned note.
fn precedence(card: &Card) -> impl Ord + use<> {
    let claims = (
        card.links().overrides().is_some(),
        card.guard().is_some(),
        card.is_persons,
        card.pinned,
    );
    (card.project.is_some(), Reverse(claims))
}

/// Returns the positions of the notes by their titles, in lower case. A title that was cut short, or
/// that is only a file's name, says too little and is left out.
fn namesakes(notes: &[(&Card, NormalizedRule)]) -> HashMap<String, Vec<usize>> {
    let mut by_title = HashMap::<String, Vec<usize>>::new();
    for (position, (card, _)) in notes.iter().enumerate() {
        if !card.title.ends_with('…') && card.title != stem_of(Path::new(&card.file)) {
            by_title
                .entry(card.title.to_lowercase())
                .or_default()
                .push(position);
        }
    }
    by_title
}

/// Returns, for each note, the indexes of the later notes that duplicate it. One of two duplicates
/// has all the words of the other, so each note is compared only with those that have its rarest
/// word.
fn copies(notes: &[(&Card, NormalizedRule)]) -> Vec<Vec<usize>> {
    let mut holders = HashMap::<&str, Vec<usize>>::new();
    let subjects = Vec::from_iter(notes.iter().map(|(_, claim)| claim.subject()));
    for (position, subject) in subjects.iter().enumerate() {
        for word in subject {
            holders.entry(word).or_default().push(position);
        }
    }
    let mut copies = vec![Vec::new(); notes.len()];
    for (position, (_, claim)) in notes.iter().enumerate() {
        let lists = subjects[position].iter().map(|word| &holders[word]);
        for &other in lists.min_by_key(|list| list.len()).into_iter().flatten() {
            if other != position && claim.is_near_copy(&notes[other].1) {
                copies[position.min(other)].push(position.max(other));
            }
        }
    }
    copies
}
