//! A graph of a few notes and the entities that they name, small enough to read at a glance.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap, HashSet};

use super::library::Library;
use crate::notes::file::sidecar::{Sidecar, entity_key};
use crate::notes::index::card::Card;

const MAX_NOTES: usize = 16;
const MAX_ENTITIES: usize = 24;
const MAX_RELATIONS: usize = 24;

/// The note or entity that the graph is centred on. It narrows the notes that a filter has chosen.
pub enum Centre<'a> {
    None,
    Note(&'a Card),
    Entity(&'a str),
}

#[derive(Default)]
pub struct NoteGraph<'a> {
    pub notes: Vec<&'a Card>,
    /// How many notes there would be with no limit.
    pub all_notes: usize,
    /// The entities, in an order that keeps each near its notes.
    pub entities: Vec<EntityNode<'a>>,
    /// The relations between entities, each as source, kind and target.
    pub relations: BTreeSet<[&'a str; 3]>,
}

pub struct EntityNode<'a> {
    pub name: &'a str,
    /// The notes that name the entity, as indices into the graph's `notes`.
    pub notes: Vec<usize>,
}

pub fn graph<'a>(library: &'a Library, chosen: &[&'a Card], centre: &Centre<'a>) -> NoteGraph<'a> {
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
        Centre::Entity(name) => keep_sharing(&mut notes, &HashSet::from([&*entity_key(name)])),
        Centre::Note(card) => {
            let own = with_sidecar(card);
            let keys = own.iter().flat_map(|(_, sidecar)| &sidecar.entities);
            notes.retain(|(other, _)| other.file != card.file);
            keep_sharing(&mut notes, &keys.map(|it| it.key.as_str()).collect());
            notes.splice(0..0, own);
        }
    }

    let mut graph = NoteGraph {
        all_notes: notes.len(),
        ..NoteGraph::default()
    };
    notes.truncate(MAX_NOTES);
    graph.entities = entities(&notes);
    for (card, sidecar) in notes {
        graph.notes.push(card);
        for relation in &sidecar.relationships {
            if graph.relations.len() < MAX_RELATIONS {
                let parts = [&relation.source, &relation.kind, &relation.target];
                graph.relations.insert(parts.map(String::as_str));
            }
        }
    }
    graph
}

/// Keeps the notes that name any entity in `keys`, sorted by how many they name, most first.
fn keep_sharing(notes: &mut Vec<(&Card, &Sidecar)>, keys: &HashSet<&str>) {
    let shared = |sidecar: &Sidecar| {
        let entities = sidecar.entities.iter();
        entities.filter(|it| keys.contains(it.key.as_str())).count()
    };
    notes.retain(|(_, sidecar)| shared(sidecar) > 0);
    notes.sort_by_cached_key(|(_, sidecar)| Reverse(shared(sidecar)));
}

/// Returns the entities that `notes` name. If there are too many, it keeps the entities that the
/// most notes name.
fn entities<'a>(notes: &[(&Card, &'a Sidecar)]) -> Vec<EntityNode<'a>> {
    let mut entities: Vec<EntityNode<'a>> = Vec::new();
    let mut positions = HashMap::new();
    for (note, (_, sidecar)) in notes.iter().enumerate() {
        for entity in &sidecar.entities {
            let position = *positions.entry(&entity.key).or_insert(entities.len());
            if position == entities.len() {
                entities.push(EntityNode {
                    name: &entity.name,
                    notes: Vec::new(),
                });
            }
            if !entities[position].notes.contains(&note) {
                entities[position].notes.push(note);
            }
        }
    }
    entities.sort_by_key(|entity| Reverse(entity.notes.len()));
    entities.truncate(MAX_ENTITIES);
    // Sort the entities by the mean position of their notes, in hundredths.
    entities.sort_by_key(|it| 100 * it.notes.iter().sum::<usize>() / it.notes.len());
    entities
}
