//! Notes that say the same thing.

use std::cmp::Reverse;
use std::collections::HashMap;

use super::Proposal;
use crate::model::lesson::{Kind, Lesson};
use crate::notes::card::Card;
use crate::notes::merge;
use crate::notes::sameness::Claim;

/// A merge for each group of copies. The note that stays is the widest, and then the one that the
/// person cares most for or that has most proof.
pub fn find(rules: &[(&Card, String)]) -> Vec<Proposal> {
    let mut notes = Vec::new();
    for (card, rule) in rules {
        notes.push((*card, Claim::of(&Lesson::of_rule(rule))));
    }
    notes.sort_by_key(|(card, _)| {
        let standing = (
            card.links().overrides().is_some(),
            card.pinned,
            card.is_persons,
            card.proofs,
        );
        (card.project.is_some(), Reverse(standing), &card.file)
    });
    let copies = copies(&notes);

    let mut is_taken = vec![false; notes.len()];
    let mut proposals = Vec::new();
    for (position, (kept, _)) in notes.iter().enumerate() {
        if is_taken[position] {
            continue;
        }
        let mut targets = vec![kept.id.clone()];
        for &other in &copies[position] {
            if !is_taken[other] && merge::check(kept, notes[other].0).is_ok() {
                is_taken[other] = true;
                targets.push(notes[other].0.id.clone());
            }
        }
        if targets.len() > 1 {
            proposals.push(Proposal::new(Kind::Merge, targets, "they say the same"));
        }
    }
    proposals
}

/// For each note, the later ones that are copies of it. Of two copies, one has all the words of the
/// other, so each note is compared only with those that have its rarest word.
fn copies(notes: &[(&Card, Claim)]) -> Vec<Vec<usize>> {
    let mut holders = HashMap::<&str, Vec<usize>>::new();
    for (position, (_, claim)) in notes.iter().enumerate() {
        for word in claim.subject() {
            holders.entry(word).or_default().push(position);
        }
    }
    let mut copies = vec![Vec::new(); notes.len()];
    for (position, (_, claim)) in notes.iter().enumerate() {
        let lists = claim.subject().into_iter().map(|word| &holders[word]);
        for &other in lists.min_by_key(|list| list.len()).into_iter().flatten() {
            if other != position && claim.is_near_copy(&notes[other].1) {
                copies[position.min(other)].push(position.max(other));
            }
        }
    }
    copies
}
