//! A card for each note, cached in the state folder. Every file is checked against its card on
//! each use, so an index that is stale, damaged or missing costs time and nothing else.

use std::collections::{BTreeMap, HashMap};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};
use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::files::{Listing, NoteFile};
use super::note::Note;
use super::{ARCHIVED, FORGOTTEN, REVIEW, words};
use crate::app::App;
use crate::base::disk::{self, Durability};
use crate::base::project::Project;
use crate::base::{clock, named_enum, text, threads};

/// Changes whenever cards or terms are made differently.
const LAYOUT: u32 = 1;
const MAX_INDEX_BYTES: u64 = 1 << 30;
const LARGE_INDEX_BYTES: u64 = 256 << 10;
const INDEXED_BODY_CHARS: usize = 20_000;

named_enum! {
    pub enum Standing {
        Live = "live",
        /// Waits for a person.
        Held = "held",
        Quarantined = "quarantined",
        /// A session reversed it, so a later one may bring it back.
        Reversed = "reversed",
        /// By a person, for good.
        Retired = "retired",
    }
}

/// A term's hash, big-endian, and how often it occurs.
pub(super) type Posting = [u8; 5];

#[derive(Serialize, Deserialize)]
pub struct Card {
    /// Relative to the knowledge base.
    pub file: String,
    stamp: u64,
    pub id: String,
    pub title: String,
    pub standing: Standing,
    /// Empty for a global note.
    pub project_id: String,
    project_root: String,
    pub proofs: u64,
    pub confidence: f64,
    pub speculative: bool,
    /// Epoch seconds.
    pub updated: i64,
    /// Sorted postings.
    #[serde(with = "serde_bytes")]
    terms: Vec<u8>,
}

#[derive(Default, Serialize, Deserialize)]
struct Saved {
    /// Also tells whether this build hashes as the last one did.
    signature: u64,
    cards: Vec<Card>,
}

pub struct Index {
    pub(super) root: PathBuf,
    cache: PathBuf,
    pub cards: Vec<Card>,
    /// What is wrong with each file that is no note.
    pub broken: Vec<String>,
    /// False if the deadline passed before every changed file was read.
    pub complete: bool,
    changed: bool,
}

pub(super) fn hash(value: impl Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(value)
}

pub(super) fn term_key(term: &str) -> u32 {
    hash(term) as u32
}

impl Index {
    pub fn open(app: &App) -> Result<Self> {
        Self::open_by(app, None)
    }

    pub(super) fn open_by(app: &App, deadline: Option<Instant>) -> Result<Self> {
        let (root, cache) = (
            app.settings().global_learnings_path.clone(),
            app.state.notes_index.clone(),
        );
        let load = || {
            let saved: Saved =
                postcard::from_bytes(&disk::read(&cache, MAX_INDEX_BYTES).ok()??).ok()?;
            (saved.signature == hash((LAYOUT, &root))).then_some(saved.cards)
        };
        let (listing, is_large) = (
            Listing::new(&root),
            disk::length(&cache) > LARGE_INDEX_BYTES,
        );
        let ((cards, some), others) = threads::side_by_side(
            is_large,
            || (load(), listing.take_files()),
            || listing.take_files(),
        )?;
        let cards = cards.unwrap_or_default();
        let mut index = Self {
            root,
            cache,
            cards,
            broken: Vec::new(),
            complete: true,
            changed: false,
        };
        index.match_with(some?.iter().chain(&others?), deadline);
        Ok(index)
    }

    pub(super) fn refresh(&mut self) -> Result<()> {
        let listed = Listing::new(&self.root).take_files()?;
        self.match_with(listed.iter(), None);
        Ok(())
    }

    fn match_with<'a>(
        &mut self,
        listed: impl Iterator<Item = &'a NoteFile>,
        deadline: Option<Instant>,
    ) {
        let mut unknown: HashMap<_, _> = listed.map(|file| (file.stamp, file)).collect();
        let before = self.cards.len();
        self.cards
            .retain(|card| unknown.remove(&card.stamp).is_some());
        self.changed |= self.cards.len() != before;
        self.broken.clear();
        for (stamp, file) in unknown {
            self.complete = deadline.is_none_or(|deadline| Instant::now() < deadline);
            if !self.complete {
                break;
            }
            match Note::read(&self.root.join(file.relative_path())) {
                Ok(note) => {
                    self.cards
                        .push(Card::new(file.relative_path(), stamp, &note));
                    self.changed = true;
                }
                Err(error) => self.broken.push(format!("{error:#}")),
            }
        }
        self.broken.sort();
    }

    /// A cache that cannot be written stops nothing.
    pub fn save(self) {
        if self.changed
            && let Ok(bytes) = postcard::to_stdvec(&Saved {
                signature: hash((LAYOUT, &self.root)),
                cards: self.cards,
            })
        {
            let _ = disk::replace(&self.cache, &bytes, Durability::Cached);
        }
    }

    pub fn path(&self, card: &Card) -> PathBuf {
        self.root.join(&card.file)
    }

    pub fn read(&self, card: &Card) -> Result<Note> {
        Note::read(&self.path(card))
    }

    /// Of two notes with one id, the one in use.
    pub fn by_id(&self, id: &str) -> Option<&Card> {
        self.cards
            .iter()
            .filter(|card| card.id == id)
            .min_by_key(|card| (card.standing, &card.file))
    }
}

impl Card {
    fn new(file: String, stamp: u64, note: &Note) -> Self {
        let front = &note.front;
        let is_shelved =
            file.starts_with(ARCHIVED) || file.split('/').any(|part| part == FORGOTTEN);
        let standing = match () {
            () if (is_shelved || front.is_retired())
                && front.retired_by == super::shelf::BY_WRITER =>
            {
                Standing::Reversed
            }
            () if is_shelved || front.is_retired() => Standing::Retired,
            () if file.starts_with(REVIEW) => Standing::Held,
            () if front.is_quarantined() => Standing::Quarantined,
            () => Standing::Live,
        };
        let is_global = front.scope.eq_ignore_ascii_case("global");
        let of_project = |value: &String| {
            if is_global {
                String::new()
            } else {
                value.clone()
            }
        };
        let dated = clock::parse(&front.updated).or_else(|| clock::parse(&front.created));
        Self {
            file,
            stamp,
            id: front.id.clone(),
            title: text::one_line(&front.title),
            standing,
            project_id: of_project(&front.project_id),
            project_root: of_project(&front.project_root),
            proofs: front.proofs(),
            confidence: front.confidence(),
            speculative: front.is_speculative(),
            updated: dated
                .or_else(|| Some(disk::modified(&note.path.metadata().ok()?)))
                .unwrap_or_default()
                .timestamp(),
            terms: postings(note),
        }
    }

    /// Whether the note is global or this project's.
    pub fn applies_to(&self, project: Option<&Project>) -> bool {
        let root = Some(Path::new(&self.project_root)).filter(|_| !self.project_root.is_empty());
        self.project_id.is_empty()
            || project.is_some_and(|project| project.owns(&self.project_id, root))
    }

    pub(super) fn postings(&self) -> &[Posting] {
        self.terms.as_chunks().0
    }
}

fn postings(note: &Note) -> Vec<u8> {
    let front = &note.front;
    // The title counts twice.
    let fields = [
        &front.title,
        &front.title,
        &front.rule,
        &front.key_insight,
        &front.problem,
        &front.root_cause,
    ];
    let fields = fields
        .into_iter()
        .chain([&front.fix, &front.category])
        .chain(&front.tags)
        .chain(&front.entities);
    let body = text::head(note.body(), INDEXED_BODY_CHARS);
    let mut counts = BTreeMap::<u32, u8>::new();
    for term in fields
        .map(String::as_str)
        .chain(super::draft::own_words(body))
        .flat_map(words::terms)
    {
        let count = counts.entry(term_key(&term)).or_default();
        *count = count.saturating_add(1);
    }
    counts
        .into_iter()
        .flat_map(|(key, count)| key.to_be_bytes().into_iter().chain([count]))
        .collect()
}
