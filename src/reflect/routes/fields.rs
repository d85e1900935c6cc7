//! A note's front matter as reflect's browser reads it, with the same fallbacks.

use std::fmt;
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError, Weak};

use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_with::SerializeDisplay;

use crate::notes::file::front_matter::Confidence;
use crate::notes::file::note::Note;
use crate::notes::index::parse_cache::ParsedFileCache;
use crate::notes::report::browse::library::Library;
use crate::sys::clock::{self, Time};
use crate::sys::{disk, lenient, text};

#[serde_with::apply(String => #[serde(deserialize_with = "lenient::text")])]
#[derive(Default, Deserialize)]
#[serde(default)]
struct Keys {
    title: String,
    name: String,
    confidence: String,
    learning_type: String,
    category: String,
    r#type: String,
    scope: String,
    created: String,
    captured_at: String,
    updated: String,
    provenance: Value,
    agent: Value,
}

/// The fields of a note that reflect's browser shows, after its fallbacks are applied.
#[derive(Serialize)]
pub struct ReflectFields {
    pub title: String,
    pub confidence: Rating,
    #[serde(rename = "type")]
    pub kind: String,
    pub scope: String,
    pub tags: Vec<String>,
    date: String,
    #[serde(skip)]
    pub time: Time,
    superseded_by: Option<String>,
    provenance: Value,
    key_insight: Option<String>,
    agent: Value,
    word_count: usize,
}

/// The value of a note's `confidence:` key, or `None` if it cannot be parsed.
#[derive(Clone, Copy, SerializeDisplay)]
pub struct Rating(Option<Confidence>);

impl fmt::Display for Rating {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            Some(word) => word.fmt(f),
            None => f.write_str("unknown"),
        }
    }
}

impl Rating {
    fn of(written: &str) -> Self {
        let by_number = written.trim().parse().ok().map(Confidence::of_number);
        Self(written.trim().parse().ok().or(by_number))
    }

    pub fn weight(self) -> f64 {
        match self.0 {
            Some(Confidence::High) => 1.0,
            Some(Confidence::Medium) => 0.7,
            Some(Confidence::Low) => 0.4,
            None => 0.55,
        }
    }
}

fn first_of<const N: usize>(choices: [String; N], otherwise: &str) -> String {
    let first = choices.into_iter().find(|it| !it.trim().is_empty());
    first.unwrap_or_else(|| otherwise.to_owned())
}

impl ReflectFields {
    pub fn read(path: &Path) -> Option<Self> {
        let note = Note::read(path).ok()?;
        let keys: Keys = note.keys_as().ok()?;
        let modified = disk::modified_at(path).unwrap_or_default();
        let dates = [keys.created, keys.captured_at, keys.updated];
        let date = first_of(dates, &clock::stamp(modified));
        let kinds = [keys.learning_type, keys.category, keys.r#type];
        Some(Self {
            title: first_of([keys.title, keys.name], note.title()),
            confidence: Rating::of(&keys.confidence),
            kind: first_of(kinds, "uncategorized"),
            scope: first_of([keys.scope], "unscoped"),
            time: clock::parse(&date).unwrap_or(modified),
            date,
            provenance: keys.provenance,
            agent: keys.agent,
            word_count: note.body().split_whitespace().count(),
            superseded_by: text::non_empty(note.front.superseded_by),
            key_insight: text::non_empty(note.front.lesson.key_insight),
            tags: note.front.lesson.tags,
        })
    }
}

/// The fields of each card of a library, in the cards' order. `None` if the note's file has gone.
type Fields = Arc<Vec<Option<Arc<ReflectFields>>>>;

/// The notes, together with the fields that only reflect's routes show.
pub struct FieldLibrary {
    pub(super) notes: Arc<Library>,
    pub(super) fields: Fields,
}

/// Keeps the fields between requests, so that only the files that have changed are read again.
#[derive(Default)]
pub struct FieldCache {
    parsed: ParsedFileCache<ReflectFields>,
    latest: Mutex<(Weak<Library>, Fields)>,
}

impl FieldCache {
    pub fn add_to(&self, notes: Arc<Library>) -> FieldLibrary {
        let mut latest = self.latest.lock().unwrap_or_else(PoisonError::into_inner);
        let (library, fields) = &mut *latest;
        if library.as_ptr() != Arc::as_ptr(&notes) {
            let paths = notes
                .index
                .cards()
                .iter()
                .map(|card| notes.index.path(card));
            *fields = Arc::new(self.parsed.get_or_read_all(paths, ReflectFields::read));
            *library = Arc::downgrade(&notes);
        }
        FieldLibrary {
            notes,
            fields: Arc::clone(fields),
        }
    }
}
