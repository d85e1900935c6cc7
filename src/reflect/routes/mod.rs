//! The notes in the JSON shapes of reflect's browser, for the scripts that were written for it.

pub mod changes;
pub mod fields;
pub mod graph;
pub mod stats;

use std::cmp::Reverse;
use std::collections::HashMap;
use std::path::Path;

use anyhow::Result;
use serde::Serialize;

use crate::ids::NoteId;
use crate::notes::file::sidecar::Sidecar;
use crate::notes::index::card::Card;
use crate::notes::search::Query;
use crate::sys::clock;
pub use fields::{FieldLibrary, ReflectFields};

const DECAY_DAYS: f64 = 180.0;
const MAX_HITS: usize = 25;
const MAX_RELATED: usize = 6;

/// A note in the JSON shape of reflect's browser, which calls it a memory.
#[derive(Clone, Serialize)]
pub struct ReflectMemory<'a> {
    pub id: &'a NoteId,
    file: &'a str,
    #[serde(flatten)]
    pub written: &'a ReflectFields,
    entity_names: Vec<&'a str>,
    entity_count: usize,
    pub browse_score: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    match_score: Option<f64>,
    #[serde(skip)]
    card: &'a Card,
    #[serde(skip)]
    pub sidecar: Option<&'a Sidecar>,
}

/// Returns the name of the note's file, without its folders.
pub fn file_name(card: &Card) -> &str {
    let name = Path::new(&card.file).file_name().and_then(|it| it.to_str());
    name.unwrap_or(&card.file)
}

fn rounded(score: f64) -> f64 {
    (score * 1e4).round() / 1e4
}

/// Returns the notes that pass `is_wanted`, sorted by file name.
fn memories_where(library: &FieldLibrary, is_wanted: fn(&Card) -> bool) -> Vec<ReflectMemory<'_>> {
    let now = clock::now();
    let mut memories = Vec::new();
    for ((card, sidecar), written) in library
        .notes
        .sidecars()
        .zip(library.fields.iter().map(Option::as_deref))
    {
        let Some(written) = written.filter(|_| is_wanted(card)) else {
            continue;
        };
        let entities = sidecar.iter().flat_map(|sidecar| &sidecar.entities);
        let entity_names: Vec<_> = entities.map(|entity| entity.name.as_str()).collect();
        let age = clock::age(written.time, now).unwrap_or_default();
        let fading = (-age.div_duration_f64(clock::DAY) / DECAY_DAYS).exp();
        memories.push(ReflectMemory {
            id: &card.id,
            file: file_name(card),
            written,
            entity_count: entity_names.len(),
            entity_names,
            browse_score: rounded(written.confidence.weight() * fading),
            match_score: None,
            card,
            sidecar,
        });
    }
    memories.sort_unstable_by_key(|memory| (memory.file, memory.id));
    memories
}

pub fn memories(library: &FieldLibrary) -> Vec<ReflectMemory<'_>> {
    memories_where(library, Card::is_in_documents)
}

/// A note in the folder `archived/`, as reflect's browser lists it.
#[derive(Serialize)]
pub struct Archived<'a> {
    id: &'a NoteId,
    title: &'a str,
    confidence: fields::Rating,
    #[serde(rename = "type")]
    kind: &'a str,
    scope: &'a str,
}

pub fn archived(library: &FieldLibrary) -> Vec<Archived<'_>> {
    let mut archived = Vec::new();
    for ReflectMemory { id, written, .. } in memories_where(library, Card::is_in_archive) {
        archived.push(Archived {
            id,
            title: &written.title,
            confidence: written.confidence,
            kind: &written.kind,
            scope: &written.scope,
        });
    }
    archived
}

/// Searches the notes by words, with our own ranking. A word that is one of a note's tags raises
/// its browse score, as in reflect.
pub fn search<'a>(library: &'a FieldLibrary, words: &str) -> Result<Vec<ReflectMemory<'a>>> {
    let mut hits = library
        .notes
        .search(&Query::by_words(words), Card::is_in_documents)?;
    hits.truncate(MAX_HITS);
    let mut by_id: HashMap<_, _> = memories(library)
        .into_iter()
        .map(|it| (it.id, it))
        .collect();
    let words = words.to_lowercase();
    let mut found = Vec::new();
    for (card, score) in hits {
        if let Some(mut memory) = by_id.remove(&card.id) {
            let is_a_tag = |word: &&str| card.tags().any(|tag| tag == *word);
            let tags = words.split_whitespace().filter(is_a_tag).count();
            memory.browse_score = rounded(memory.browse_score * (1.0 + 0.5 * tags as f64));
            memory.match_score = Some(rounded(score.into()));
            found.push(memory);
        }
    }
    Ok(found)
}

/// One note in full, with its body, its sidecar and its related notes.
#[derive(Serialize)]
pub struct MemoryDetail<'a> {
    #[serde(flatten)]
    memory: ReflectMemory<'a>,
    body: String,
    #[serde(flatten)]
    sidecar: Sidecar,
    related: Vec<Related<'a>>,
}

#[derive(Serialize)]
struct Related<'a> {
    id: &'a NoteId,
    title: &'a str,
    confidence: fields::Rating,
    shared: usize,
}

pub fn open<'a>(library: &'a FieldLibrary, id: &str) -> Result<Option<MemoryDetail<'a>>> {
    let mut others = memories(library);
    let Some(position) = others.iter().position(|memory| memory.id.0 == id) else {
        return Ok(None);
    };
    let memory = others.remove(position);
    let mut related = Vec::new();
    for other in others {
        related.push(Related {
            id: other.id,
            title: &other.written.title,
            confidence: other.written.confidence,
            shared: closeness(&memory, &other),
        });
    }
    related.retain(|other| other.shared > 0);
    related.sort_by_key(|other| Reverse(other.shared));
    related.truncate(MAX_RELATED);
    Ok(Some(MemoryDetail {
        body: library.notes.index.read(memory.card)?.body().to_owned(),
        sidecar: memory.sidecar.cloned().unwrap_or_default(),
        memory,
        related,
    }))
}

/// Scores how closely two notes are related: 3 for each shared tag, 1 for each shared entity, and
/// 10 if one superseded the other.
fn closeness(one: &ReflectMemory<'_>, other: &ReflectMemory<'_>) -> usize {
    let has_tag = |tag: &&str| other.card.tags().any(|its| its == *tag);
    let has_entity = |key: &&str| other.entity_keys().any(|its| its == *key);
    let gave_way = |old: &ReflectMemory<'_>, new: &ReflectMemory<'_>| {
        old.card.links().superseded_by.as_ref() == Some(new.id)
    };
    3 * one.card.tags().filter(has_tag).count()
        + one.entity_keys().filter(has_entity).count()
        + 10 * usize::from(gave_way(one, other) || gave_way(other, one))
}

impl ReflectMemory<'_> {
    fn entity_keys(&self) -> impl Iterator<Item = &str> {
        let entities = self.sidecar.into_iter().flat_map(|it| &it.entities);
        entities.map(|entity| entity.key.as_str())
    }
}
