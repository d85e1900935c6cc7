//! An in-memory cache of the notes index and of data derived from it, shared by many readers.

use std::cmp::Reverse;
use std::path::Path;
use std::sync::{Arc, Mutex, Once, OnceLock, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;

use crate::notes::file::note::Note;
use crate::notes::file::sidecar::Sidecar;
use crate::notes::index::card::Card;
use crate::notes::index::parse_cache::ParsedFileCache;
use crate::notes::index::{Index, files};
use crate::notes::search::Query;
use crate::notes::search::typed::Haystack;
use crate::notes::{Notebook, sidecar_of};

/// The number of notes from which checking every file for each page takes too long.
const MANY_NOTES: usize = 1000;
/// How long a library of at least `MANY_NOTES` notes is reused without checking every file. An edit
/// in place may go unnoticed for this long.
const RECHECK_INTERVAL: Duration = Duration::from_secs(2);

/// A snapshot of the notes.
pub struct Library {
    pub index: Index,
    /// Indices into the index's cards, newest note first.
    newest_first: Vec<usize>,
    caches: Arc<FileCaches>,
    sidecars: OnceLock<Vec<Option<Arc<Sidecar>>>>,
    texts: OnceLock<Vec<Option<Arc<SearchedText>>>>,
    preparing: Once,
}

/// What the index does not hold. It is read on first use, and is reused by later libraries.
#[derive(Default)]
struct FileCaches {
    sidecars: ParsedFileCache<Sidecar>,
    texts: ParsedFileCache<SearchedText>,
}

/// The words of a note that a typed search looks in.
pub struct SearchedText {
    /// The rule and the title, where a match ranks first.
    pub headline: Haystack,
    pub whole: Haystack,
}

impl SearchedText {
    fn read(path: &Path) -> Option<Self> {
        let note = Note::read(path).ok()?;
        Some(Self {
            headline: Haystack::of([&note.front.lesson.rule, note.title()]),
            whole: Haystack::of(note.searched_texts()),
        })
    }
}

impl Library {
    fn open(notebook: &Notebook, caches: Arc<FileCaches>) -> Result<Self> {
        let mut index = Index::open(notebook)?;
        let _ = index.save();
        let cards = index.cards();
        let mut newest_first = Vec::from_iter(0..cards.len());
        newest_first.sort_unstable_by_key(|&it| (Reverse(cards[it].updated), &cards[it].file));
        Ok(Self {
            index,
            newest_first,
            caches,
            texts: OnceLock::new(),
            preparing: Once::new(),
            sidecars: OnceLock::new(),
        })
    }

    /// Finds a note by its exact id, so that no text from a request is treated as a path or a part
    /// of one.
    pub fn card(&self, id: &str) -> Option<&Card> {
        self.index.cards().iter().find(|card| card.id.0 == id)
    }

    pub fn newest_first(&self) -> impl Iterator<Item = &Card> {
        self.newest_first.iter().map(|&it| &self.index.cards()[it])
    }

    /// Returns each card with its searched text, newest note first.
    pub fn texts(&self) -> impl Iterator<Item = (&Card, &SearchedText)> {
        let cards = self.index.cards();
        let texts = self.texts.get_or_init(|| {
            let paths = cards.iter().map(|it| self.index.path(it));
            self.caches.texts.get_or_read_all(paths, SearchedText::read)
        });
        let with_text = |&it: &usize| Some((&cards[it], texts[it].as_deref()?));
        self.newest_first.iter().filter_map(with_text)
    }

    /// Reads the searched texts in the background, so that the first letter of a search need not wait.
    pub fn prepare_for_search(self: &Arc<Self>) {
        let library = Arc::clone(self);
        self.preparing
            .call_once(|| drop(thread::spawn(move || drop(library.texts()))));
    }

    /// Returns the notes that pass `is_wanted` and have any of the query's words, best first, each
    /// with its score.
    pub fn search(
        &self,
        query: &Query,
        is_wanted: impl Fn(&Card) -> bool,
    ) -> Result<Vec<(&Card, f32)>> {
        let cards = self.index.cards();
        self.index.with_database(|database| {
            let mut candidates = Vec::new();
            for (card, number) in cards.iter().zip(0..) {
                if is_wanted(card) {
                    candidates.push(number);
                }
            }
            let mut hits = Vec::new();
            for (score, number) in query.ranked(database, &candidates, usize::MAX)? {
                hits.push((&cards[number as usize], score));
            }
            Ok(hits)
        })
    }

    /// Returns each card with its sidecar, if it has one.
    pub fn sidecars(&self) -> impl Iterator<Item = (&Card, Option<&Sidecar>)> {
        let cards = self.index.cards();
        let sidecars = self.sidecars.get_or_init(|| {
            let paths = cards.iter().map(|it| sidecar_of(&self.index.path(it)));
            self.caches.sidecars.get_or_read_all(paths, Sidecar::read)
        });
        cards.iter().zip(sidecars.iter().map(Option::as_deref))
    }
}

/// Caches the [`Library`], and opens a new one when a note has changed.
#[derive(Default)]
pub struct LibraryCache {
    caches: Arc<FileCaches>,
    cached: Mutex<Option<CachedLibrary>>,
}

struct CachedLibrary {
    notebook: Notebook,
    library: Arc<Library>,
    /// The stamp of the saved index, which gains vectors without a change to any note.
    index_stamp: Option<u64>,
    checked_at: Instant,
}

impl LibraryCache {
    /// Returns a library that has every change made by a command or a drain. Edits made in an
    /// editor within `RECHECK_INTERVAL` may be missing.
    pub fn recent(&self, notebook: &Notebook) -> Result<Arc<Library>> {
        self.checked_within(notebook, RECHECK_INTERVAL)
    }

    /// Returns a library that has every change, by checking every file.
    pub fn current(&self, notebook: &Notebook) -> Result<Arc<Library>> {
        self.checked_within(notebook, Duration::ZERO)
    }

    fn checked_within(&self, notebook: &Notebook, span: Duration) -> Result<Arc<Library>> {
        let mut slot = self.cached.lock().unwrap_or_else(PoisonError::into_inner);
        let now = Instant::now();
        if let Some(kept) = slot.as_mut()
            && kept.notebook == *notebook
            && kept.index_stamp == files::stamp(&notebook.index)
            && kept.library.index.is_current()
        {
            let index = &kept.library.index;
            if index.cards().len() >= MANY_NOTES && now - kept.checked_at < span {
                return Ok(Arc::clone(&kept.library));
            }
            if index.matches_every_file() {
                kept.checked_at = now;
                return Ok(Arc::clone(&kept.library));
            }
        }
        // Drop the old library first, so that two are not in memory at once.
        *slot = None;
        let library = Arc::new(Library::open(notebook, Arc::clone(&self.caches))?);
        *slot = Some(CachedLibrary {
            notebook: notebook.clone(),
            library: Arc::clone(&library),
            index_stamp: files::stamp(&notebook.index),
            checked_at: now,
        });
        Ok(library)
    }
}
