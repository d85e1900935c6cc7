//! Deduplicates notes that this machine and another both have, under different file names.

use std::collections::{HashMap, HashSet};

use anyhow::Result;

use crate::notes::edit::merge;
use crate::notes::edit::operations::Operations;
use crate::notes::edit::retirement::{Ending, Retirement};
use crate::notes::file::lesson::ProposalKind;
use crate::notes::index::Index;
use crate::notes::index::card::{Card, Standing};
use crate::scrub::Scrubber;

/// Merges each new local note into an incoming one with the same rule and project. `is_new` selects
/// the notes that no other machine has yet, and `arrived` lists the files just received. A merged
/// note is retired, and `notes accept` restores it.
pub fn merge_duplicates(
    notes: &mut Operations<'_>,
    scrubber: &Scrubber,
    arrived: &HashSet<String>,
    is_new: impl Fn(&Card) -> bool,
) -> Result<()> {
    for (ours, theirs) in pairs(notes.index(), arrived, is_new) {
        let index = notes.index();
        let card_of = |file: &str| index.card_at_path(&index.root().join(file));
        let (Some(ours), Some(theirs)) = (card_of(&ours), card_of(&theirs)) else {
            continue;
        };
        let is_mergeable = merge::check(theirs, ours).is_ok();
        let (ours, mut theirs) = (index.load(ours)?, index.load(theirs)?);
        let is_retired_since = theirs.standing.has_ended()
            && ours.updated <= theirs.note.front.retired_at().unwrap_or(theirs.updated);
        let is_one_more_proposal =
            ours.standing == Standing::Held && theirs.standing.is_live_or_held();
        if is_mergeable && (ours.standing, theirs.standing) == (Standing::Live, Standing::Live) {
            merge::merge(notes, &mut theirs, vec![ours], scrubber)?;
        } else if is_retired_since || (is_mergeable && is_one_more_proposal) {
            let reason = "another machine has the same note";
            let retirement = Retirement::now(Ending::Merged(&theirs.id), reason);
            notes.retire(&ours.id, ours.note, &retirement)?;
        }
    }
    Ok(())
}

/// Pairs the path of each new local note with that of its incoming duplicate. Of several
/// duplicates, the one most in use is chosen.
fn pairs(
    index: &Index,
    arrived: &HashSet<String>,
    is_new: impl Fn(&Card) -> bool,
) -> Vec<(String, String)> {
    let is_a_rule =
        |card: &&Card| card.links().kind == ProposalKind::Note && card.standing < Standing::Merged;
    let mut by_rule: HashMap<_, Vec<&Card>> = HashMap::new();
    for card in index.cards().iter().filter(is_a_rule) {
        if arrived.contains(&card.file) {
            by_rule.entry(card.rule_key).or_default().push(card);
        }
    }
    let mut pairs = Vec::new();
    for card in index.cards().iter().filter(is_a_rule) {
        if card.standing.is_live_or_held()
            && is_new(card)
            && let Some(alike) = by_rule.get(&card.rule_key)
            && let Some(twin) = alike
                .iter()
                .filter(|other| other.covers_scope_of(card) && card.covers_scope_of(other))
                .min_by_key(|other| (other.standing, &other.file))
        {
            pairs.push((card.file.clone(), twin.file.clone()));
        }
    }
    pairs
}

/// Breaks merge cycles by restoring one note of each. Two machines may have merged two notes into
/// each other, which leaves neither in use.
pub fn break_merge_cycles(notes: &mut Operations<'_>, arrived: &HashSet<String>) -> Result<()> {
    loop {
        let index = notes.index();
        let is_in_a_circle = |card: &&Card| {
            card.standing == Standing::Merged
                && card
                    .links()
                    .merged_into
                    .as_ref()
                    .is_some_and(|id| index.get(id).is_some())
        };
        let merged = index
            .cards()
            .iter()
            .filter(|it| it.standing == Standing::Merged && arrived.contains(&it.file));
        let Some(card) = merged.map(|it| index.survivor(it)).find(is_in_a_circle) else {
            return Ok(());
        };
        let found = index.load(card)?;
        merge::undo(notes, found)?;
    }
}
