//! Finds notes that state the same rule.

use std::cmp::Reverse;
use std::collections::HashMap;

use super::Proposal;
use crate::notes::edit::merge;
use crate::notes::file::lesson::{Lesson, ProposalKind};
use crate::notes::index::card::Card;
use crate::notes::learn::similarity::NormalizedRule;

/// Proposes a merge for each group of duplicates. The kept note is the one with the widest scope;
/// ties go to an exception, then a pinned note, then the user's own, then the one with most proofs.
pub fn find(rules: &[(&Card, String)]) -> Vec<Proposal> {
    let mut notes = Vec::new();
    for (card, rule) in rules {
        notes.push((*card, NormalizedRule::of(&Lesson::of_rule(rule))));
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
            proposals.push(Proposal::new(
                ProposalKind::Merge,
                targets,
                "they say the same",
            ));
        }
    }
    proposals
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
