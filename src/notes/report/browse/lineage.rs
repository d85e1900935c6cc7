//! Which notes have replaced which, by merging, superseding or reversal.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

use super::library::Library;
use crate::notes::edit::successors::successor;
use crate::notes::index::Index;
use crate::notes::index::card::{Card, Standing};

/// The longest chain of successors that is followed, since hand edits could create a cycle.
const MAX_GENERATIONS: usize = 32;

/// A note, with all the notes that it has replaced.
pub struct Lineage<'a> {
    /// The final successor. `None` if the note was reversed without a replacement, or if its
    /// successor has gone.
    pub successor: Option<&'a Card>,
    /// Every note that `successor` has replaced, directly or indirectly, newest first.
    pub replaced: Vec<&'a Card>,
}

/// Returns the lineages that include any of the `wanted` notes, most recently updated first.
pub fn lineages<'a>(library: &'a Library, wanted: &[&Card]) -> Vec<Lineage<'a>> {
    let successors = successors(library);
    let mut lineages: Vec<Lineage<'a>> = Vec::new();
    let mut by_heir = HashMap::new();
    for card in library.newest_first() {
        if !successors.contains_key(card.file.as_str()) {
            continue;
        }
        let heir = last_successor(card, &successors);
        let new = lineages.len();
        let position = heir.map_or(new, |heir| *by_heir.entry(&heir.file).or_insert(new));
        if position == new {
            lineages.push(Lineage {
                successor: heir,
                replaced: Vec::new(),
            });
        }
        lineages[position].replaced.push(card);
    }
    let wanted: HashSet<_> = wanted.iter().map(|card| &card.file).collect();
    lineages.retain(|lineage| lineage.cards().any(|card| wanted.contains(&card.file)));
    lineages.sort_by_key(|lineage| Reverse(lineage.cards().map(|card| card.updated).max()));
    lineages
}

impl<'a> Lineage<'a> {
    fn cards(&self) -> impl Iterator<Item = &'a Card> {
        self.successor
            .into_iter()
            .chain(self.replaced.iter().copied())
    }
}

/// Maps the file of each replaced or reversed note to its direct successor, if it has one.
type Successors<'a> = HashMap<&'a str, Option<&'a Card>>;

fn successors(library: &Library) -> Successors<'_> {
    let mut successors = Successors::new();
    for card in library.index.cards() {
        let links = card.links();
        let names_one = links.merged_into.is_some()
            || links.superseded_by.is_some()
            || links.replaced_by.is_some();
        if names_one || card.standing == Standing::Reversed {
            successors.insert(&card.file, direct_successor(&library.index, card));
        }
    }
    successors
}

/// Returns the note that took this one's place. A note that the user refused never did.
pub fn direct_successor<'a>(index: &'a Index, card: &Card) -> Option<&'a Card> {
    let links = card.links();
    let found = match links.merged_into.as_ref().or(links.superseded_by.as_ref()) {
        Some(id) => index.get(id),
        None => successor(index, card),
    };
    found.filter(|it| it.standing != Standing::Refused)
}

fn last_successor<'a>(card: &'a Card, successors: &Successors<'a>) -> Option<&'a Card> {
    let mut heir = None;
    for _ in 0..MAX_GENERATIONS {
        match successors.get(heir.unwrap_or(card).file.as_str()) {
            Some(Some(next)) => heir = Some(*next),
            _ => break,
        }
    }
    heir
}
