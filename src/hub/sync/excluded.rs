//! The notes that come from an excluded project, and so never go to a hub.

use std::collections::{BTreeMap, HashSet};

use crate::ids::NoteId;
use crate::notes::index::Index;
use crate::notes::index::card::Card;
use crate::project::exclusion::Exclusion;

/// Returns the notes that are or were filed under an excluded project, plus, transitively, those
/// that target one of them or were merged into or replaced by one.
pub fn cards<'a>(index: &'a Index, exclusion: &Exclusion) -> Vec<&'a Card> {
    if exclusion.is_empty() {
        return Vec::new();
    }
    let mut verdicts = BTreeMap::new();
    let (mut excluded, mut others): (Vec<_>, Vec<_>) = index.cards().iter().partition(|card| {
        let mut projects = card.project.iter().chain(&card.former_projects);
        projects.any(|it| {
            *verdicts
                .entry(it)
                .or_insert_with(|| it.is_excluded(exclusion))
        })
    });
    loop {
        let ids: HashSet<&NoteId> = excluded.iter().map(|card| &card.id).collect();
        let refers_to_one = |card: &mut &Card| {
            let links = card.links();
            links
                .notes()
                .chain(&links.superseded_by)
                .any(|id| ids.contains(id))
        };
        let found: Vec<_> = others.extract_if(.., refers_to_one).collect();
        if found.is_empty() {
            return excluded;
        }
        excluded.extend(found);
    }
}
