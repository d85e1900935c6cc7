//! A few notes and the entities that they name: as many as can be read at a glance.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap, HashSet};

use super::library::Library;
use crate::notes::card::Card;
use crate::notes::sidecar::{Sidecar, entity_key};

const MAX_NOTES: usize = 16;
const MAX_ENTITIES: usize = 24;
const MAX_RELATIONS: usize = 24;

/// What the graph is drawn around, besides the notes that a filter has chosen.
pub enum Centre<'a> {
    None,
    Note(&'a Card),
    Entity(&'a str),
}

#[derive(Default)]
pub struct Graph<'a> {
    pub notes: Vec<&'a Card>,
    /// How many notes there would be with no limit.
    pub all_notes: usize,
    /// In the order that keeps each near its notes.
    pub entities: Vec<Entity<'a>>,
    /// Source, kind and target.
    pub relations: BTreeSet<[&'a str; 3]>,
}

pub struct Entity<'a> {
    pub name: &'a str,
    /// Positions among the graph's notes.
    pub notes: Vec<usize>,
}

pub fn graph<'a>(library: &'a Library, chosen: &[&'a Card], centre: &Centre<'a>) -> Graph<'a> {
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

    let mut graph = Graph {
        all_notes: notes.len(),
        ..Graph::default()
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

/// Keeps the notes that name any of these entities, those that name most first.
fn keep_sharing(notes: &mut Vec<(&Card, &Sidecar)>, keys: &HashSet<&str>) {
    let shared = |sidecar: &Sidecar| {
        let entities = sidecar.entities.iter();
        entities.filter(|it| keys.contains(it.key.as_str())).count()
    };
    notes.retain(|(_, sidecar)| shared(sidecar) > 0);
    notes.sort_by_cached_key(|(_, sidecar)| Reverse(shared(sidecar)));
}

/// Where there are too many, those stay that the most notes name.
fn entities<'a>(notes: &[(&Card, &'a Sidecar)]) -> Vec<Entity<'a>> {
    let mut entities: Vec<Entity<'a>> = Vec::new();
    let mut positions = HashMap::new();
    for (note, (_, sidecar)) in notes.iter().enumerate() {
        for entity in &sidecar.entities {
            let position = *positions.entry(&entity.key).or_insert(entities.len());
            if position == entities.len() {
                entities.push(Entity {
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
    // By the mean position of its notes, in hundredths.
    entities.sort_by_key(|it| 100 * it.notes.iter().sum::<usize>() / it.notes.len());
    entities
}
