//! A graph of a few notes and the entities that they name, small enough to read at a glance.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap, HashSet};

use super::library::Library;
use crate::notes::file::sidecar::{Sidecar, entity_key};
use crate::notes::index::card::Card;

const MAX_ENTITIES: usize = 24;

/// The note or entity that the graph is centred on. It narrows the notes that a filter has chosen.
pub enum Centre<'a> {
    None,
    Note(&'a Card),
    /// An entity, with the note from which the user came to it.
    Entity(&'a str, Option<&'a Card>),
}

pub type GraphNote<'a> = (&'a Card, &'a Sidecar);

#[derive(Default)]
pub struct NoteGraph<'a> {
    /// The entities that the most notes name, in an order that keeps each near its notes.
    pub entities: Vec<EntityNode<'a>>,
    /// The entities for which there is no room.
    pub other_entities: Vec<EntityNode<'a>>,
    /// The relations between entities, each as source, kind and target.
    pub relations: BTreeSet<[&'a str; 3]>,
}

pub struct EntityNode<'a> {
    pub name: &'a str,
    pub is_centre: bool,
    /// The notes that name the entity, as indices into the graph's notes.
    pub notes: Vec<usize>,
}

/// Returns those of `chosen` that share an entity with the centre. The notes of the centre's project come
/// first, then the global ones, and then those of other projects.
pub fn notes_around<'a>(
    library: &'a Library,
    chosen: &[&'a Card],
    centre: &Centre<'a>,
) -> Vec<GraphNote<'a>> {
    let mut sidecars = HashMap::new();
    for (card, sidecar) in library.sidecars() {
        if let Some(sidecar) = sidecar.filter(|it| !it.entities.is_empty()) {
            sidecars.insert(card.file.as_str(), sidecar);
        }
    }
    let with_sidecar = |card: &&'a Card| Some((*card, *sidecars.get(card.file.as_str())?));
    let mut notes: Vec<_> = chosen.iter().filter_map(with_sidecar).collect();
    match centre {
        Centre::None => {}
        Centre::Entity(name, from) => {
            keep_sharing(&mut notes, &HashSet::from([&*entity_key(name)]));
            if let Some(from) = from {
                notes.sort_by_key(|(other, _)| distance(from, other));
            }
        }
        Centre::Note(card) => {
            let own = with_sidecar(card);
            let keys = own.iter().flat_map(|(_, sidecar)| &sidecar.entities);
            notes.retain(|(other, _)| other.file != card.file);
            keep_sharing(&mut notes, &keys.map(|it| it.key.as_str()).collect());
            notes.sort_by_key(|(other, _)| distance(card, other));
            notes.splice(0..0, own);
        }
    }
    notes
}

fn distance(centre: &Card, other: &Card) -> u8 {
    match (&centre.project, &other.project) {
        (Some(ours), Some(theirs)) if ours.is_same_as(theirs) => 0,
        (_, None) => 1,
        _ => 2,
    }
}

pub fn graph<'a>(notes: &[GraphNote<'a>], centre: &Centre<'_>) -> NoteGraph<'a> {
    let mut graph = NoteGraph {
        entities: entities(notes, centre),
        ..NoteGraph::default()
    };
    let entities = &mut graph.entities;
    entities.sort_by_key(|entity| Reverse((entity.is_centre, entity.notes.len())));
    graph.other_entities = entities.split_off(entities.len().min(MAX_ENTITIES));
    // Sort the entities by the mean position of their notes, in hundredths.
    entities.sort_by_key(|it| 100 * it.notes.iter().sum::<usize>() / it.notes.len());
    for relation in notes.iter().flat_map(|(_, sidecar)| &sidecar.relationships) {
        let parts = [&relation.source, &relation.kind, &relation.target];
        graph.relations.insert(parts.map(String::as_str));
    }
    graph
}

/// Keeps the notes that name any entity in `keys`, sorted by how many they name, most first.
fn keep_sharing(notes: &mut Vec<GraphNote<'_>>, keys: &HashSet<&str>) {
    let shared = |sidecar: &Sidecar| {
        let entities = sidecar.entities.iter();
        entities.filter(|it| keys.contains(it.key.as_str())).count()
    };
    notes.retain(|(_, sidecar)| shared(sidecar) > 0);
    notes.sort_by_cached_key(|(_, sidecar)| Reverse(shared(sidecar)));
}

/// Returns the entities that `notes` name.
fn entities<'a>(notes: &[GraphNote<'a>], centre: &Centre<'_>) -> Vec<EntityNode<'a>> {
    let mut entities: Vec<EntityNode<'a>> = Vec::new();
    let mut positions = HashMap::new();
    for (note, (_, sidecar)) in notes.iter().enumerate() {
        for entity in &sidecar.entities {
            let position = *positions.entry(&entity.key).or_insert(entities.len());
            if position == entities.len() {
                entities.push(EntityNode {
                    name: &entity.name,
                    is_centre: matches!(centre, Centre::Entity(name, _) if entity_key(name) == entity.key),
                    notes: Vec::new(),
                });
            }
            if !entities[position].notes.contains(&note) {
                entities[position].notes.push(note);
            }
        }
    }
    entities
}
