//! The index of the notes: one card for each note, cached in the state folder. Opening it checks
//! every file against its card, so a stale, damaged or missing cache only costs time.

mod batch;
pub mod card;
pub mod catalog;
pub mod coverage;
pub mod files;
pub mod lookup;
#[cfg(feature = "serve")]
pub mod parse_cache;
pub mod sync_copies;

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use anyhow::Result;
use bytes::Bytes;

use super::Notebook;
use super::file::note::Note;
use crate::ids::NoteId;
use crate::notes::index::catalog::build::build;
use crate::sys::blocks::Blocks;
use crate::sys::clock::Time;
use crate::sys::disk::{self, Durability};
use crate::sys::threads;
use batch::CardBatch;
use card::{Card, Standing};
use catalog::{Catalog, DamagedCatalog};

/// The cache's format version. Increase it whenever cards or terms are made differently.
const FORMAT_VERSION: u32 = 19;
const MAX_INDEX_BYTES: u64 = 1 << 30;
const LARGE_INDEX_BYTES: u64 = 256 << 10;
const MAX_MERGES: usize = 32;
const MANY_CARDS: usize = 1000;
const MANY_UNREAD: usize = 100;

/// A file in the notes' folders that failed to load as a note.
pub struct BrokenNote {
    pub path: PathBuf,
    /// The error message, which names the file, the problem and the fix.
    pub problem: String,
    /// Whether the file is among the retired notes, where the error does no harm.
    pub is_in_retired_folder: bool,
}

/// A note read from its file, with its id, status and time from the index.
pub struct IndexedNote {
    pub id: NoteId,
    pub standing: Standing,
    pub updated: Time,
    pub note: Note,
}

/// The cards of all notes, and the files that failed to load.
pub struct Index {
    notebook: Notebook,
    /// Whether the cards and their catalog are saved when the index is dropped.
    saves_on_drop: bool,
    cards: Vec<Card>,
    broken: Vec<BrokenNote>,
    /// The stamps of the files that were read but produced no card.
    cardless_stamps: Vec<u64>,
    /// The folders' modification times when the cards were last updated.
    folder_times: [Option<Time>; 3],
    is_complete: bool,
    has_changed: bool,
    has_damaged_catalog: AtomicBool,
}

impl Index {
    /// Opens the index. The cache is saved when the index is dropped.
    pub fn open(notebook: &Notebook) -> Result<Self> {
        Self::open_with_deadline(notebook, None)
    }

    /// Opens the index without ever saving the cache, for read-only commands.
    pub fn open_read_only(notebook: &Notebook) -> Result<Self> {
        let mut index = Self::open(notebook)?;
        index.saves_on_drop = false;
        Ok(index)
    }

    /// Like [`Self::open`], but changed files that are not read by the deadline are left out.
    pub(super) fn open_with_deadline(
        notebook: &Notebook,
        deadline: Option<Instant>,
    ) -> Result<Self> {
        let folder_times = folder_times(notebook);
        let is_large = disk::length(&notebook.cache) > LARGE_INDEX_BYTES;
        let (cached, folders) = threads::run_in_parallel(
            is_large,
            || load_cards(notebook),
            || files::list(&notebook.folders()),
        )?;
        let folders = folders?;
        let mut unread = files::by_stamp(&folders)?;

        let mut cards = cached.unwrap_or_default();
        let cached_count = cards.len();
        cards.retain(|card| unread.remove(&card.stamp).is_some());
        let mut index = Self {
            notebook: notebook.clone(),
            saves_on_drop: true,
            has_changed: cards.len() != cached_count,
            cards,
            broken: Vec::new(),
            cardless_stamps: Vec::new(),
            folder_times,
            is_complete: true,
            has_damaged_catalog: AtomicBool::new(false),
        };
        let mut paths = Vec::new();
        for (stamp, (folder, name)) in unread {
            paths.push((stamp, folder.join(name)));
        }
        let (front, back) = paths.split_at(paths.len() / 2);
        let (front, back) = threads::run_in_parallel(
            paths.len() >= MANY_UNREAD,
            || CardBatch::read(notebook, front, deadline),
            || CardBatch::read(notebook, back, deadline),
        )?;
        index.add(front);
        index.add(back);
        index.broken.sort_by(|a, b| a.path.cmp(&b.path));
        if index.has_changed {
            assign_ids(&mut index.cards);
        }
        Ok(index)
    }

    fn add(&mut self, batch: CardBatch) {
        self.has_changed |= !batch.cards.is_empty();
        self.is_complete &= !batch.missed_deadline;
        self.cards.extend(batch.cards);
        self.broken.extend(batch.broken);
        self.cardless_stamps.extend(batch.cardless_stamps);
    }

    /// Updates the index after the note at `old` was written or moved. `new` is its current path.
    pub(super) fn update(&mut self, old: &Path, new: &Path) {
        let old = self.relative(old).to_string_lossy();
        let position = self.cards.iter().position(|card| card.file == old);
        let old = position.map(|position| self.cards.swap_remove(position));
        let count = self.cards.len();
        self.has_changed = true;
        self.folder_times = folder_times(&self.notebook);
        if let Some(stamp) = files::stamp(new) {
            let files = [(stamp, new.to_owned())];
            self.add(CardBatch::read(&self.notebook, &files, None));
        }
        // Most changes leave every id as it is, and reassigning them all is slow.
        let (others, added) = self.cards.split_at_mut(count);
        match (old, added) {
            (Some(old), [new]) if old.has_same_id_inputs(new) => new.id = old.id,
            (None, [new])
                if new.own_id != new.file
                    && !others.iter().any(|other| other.may_clash_with(new)) => {}
            _ => assign_ids(&mut self.cards),
        }
    }

    /// Whether the folders' modification times are unchanged. False if another process has added,
    /// replaced or moved a file, as every command that changes a note does.
    pub fn is_current(&self) -> bool {
        self.folder_times == folder_times(&self.notebook)
    }

    /// Whether every file still matches the index. Slower than `is_current`, but also detects edits
    /// made in place.
    pub fn matches_every_file(&self) -> bool {
        self.notebook
            .fingerprint()
            .is_ok_and(|now| now == self.fingerprint())
    }

    /// A hash of the indexed files' stamps, which changes whenever a note's file does.
    pub fn fingerprint(&self) -> u64 {
        let of_cards = self.cards.iter().map(|card| card.stamp);
        files::fingerprint_of(of_cards.chain(self.cardless_stamps.iter().copied()))
    }

    /// Returns the saved catalog, if it was built from exactly these cards.
    fn saved_catalog(&self) -> Option<Catalog> {
        let is_damaged = self.has_damaged_catalog.load(Ordering::Relaxed);
        if self.has_changed || is_damaged || !self.is_complete {
            return None;
        }
        let saved = Catalog::open(&self.notebook).ok()??;
        (saved.fingerprint() == self.fingerprint()).then_some(saved)
    }

    /// Calls `read` with the catalog of these cards. If the saved catalog proves damaged, `read` is
    /// called again with a rebuilt one.
    pub fn with_catalog<T>(&self, read: impl Fn(&Catalog) -> Result<T>) -> Result<T> {
        if let Some(saved) = self.saved_catalog() {
            match read(&saved) {
                Err(error) if error.is::<DamagedCatalog>() => {
                    self.has_damaged_catalog.store(true, Ordering::Relaxed)
                }
                result => return result,
            }
        }
        let blocks = Blocks::in_memory(build(self)?)?;
        read(&Catalog::new(self.root(), blocks)?)
    }

    /// Saves the catalog, unless it is incomplete or would overwrite a newer one. Running sessions
    /// treat a note that is missing from the catalog as retired.
    fn save_catalog(&self) -> Result<()> {
        let path = &self.notebook.catalog;
        let is_needed = !self.cards.is_empty() || path.exists();
        if !is_needed || !self.is_complete || self.saved_catalog().is_some() {
            return Ok(());
        }
        let bytes = build(self)?;
        if self.is_current() {
            disk::replace(path, &bytes, Durability::Cached)?;
        }
        Ok(())
    }

    /// Saves the caches now instead of when the index is dropped.
    pub fn save(&mut self) {
        // A failure to write a cache is not fatal.
        let _ = self.save_catalog();
        if self.has_changed {
            let _ = save_cards(&self.notebook, &self.cards);
        }
        self.has_changed = false;
        self.saves_on_drop = false;
    }

    pub fn root(&self) -> &Path {
        &self.notebook.root
    }

    pub(super) fn relative<'a>(&self, path: &'a Path) -> &'a Path {
        self.notebook.relative(path)
    }

    /// Every note's card, in no order.
    pub fn cards(&self) -> &[Card] {
        &self.cards
    }

    pub fn titles(&self) -> HashMap<&NoteId, &str> {
        let cards = self.cards.iter();
        cards.map(|card| (&card.id, card.title.as_str())).collect()
    }

    /// The speculative notes, in use or held, that the end of this session confirms.
    pub fn unconfirmed_in(&self, session: &str) -> impl Iterator<Item = &Card> {
        self.cards.iter().filter(move |card| {
            card.standing.is_live_or_held()
                && card.links().unconfirmed_in.as_deref() == Some(session)
        })
    }

    pub fn broken(&self) -> &[BrokenNote] {
        &self.broken
    }

    /// Whether every changed file was read before the deadline.
    pub fn is_complete(&self) -> bool {
        self.is_complete
    }

    pub fn path(&self, card: &Card) -> PathBuf {
        self.root().join(&card.file)
    }

    pub fn read(&self, card: &Card) -> Result<Note> {
        Note::read(&self.path(card))
    }

    pub fn load(&self, card: &Card) -> Result<IndexedNote> {
        Ok(IndexedNote {
            id: card.id.clone(),
            standing: card.standing,
            updated: card.updated,
            note: self.read(card)?,
        })
    }

    /// Follows merges from `card`, and returns the note that remains: `card` itself if it was not
    /// merged.
    pub fn survivor<'a>(&'a self, mut card: &'a Card) -> &'a Card {
        // The loop is bounded because hand edits could make the merges cyclic.
        for _ in 0..MAX_MERGES {
            let into = card.links().merged_into.as_ref();
            match into.and_then(|id| self.get(id)) {
                Some(next) if card.standing == Standing::Merged => card = next,
                _ => break,
            }
        }
        card
    }

    /// Returns the wider note that `card` overrides, if `card` is an exception.
    pub fn overridden_by(&self, card: &Card) -> Option<&Card> {
        Some(self.survivor(self.get(card.links().overrides()?)?))
    }

    pub fn card_at_path(&self, path: &Path) -> Option<&Card> {
        let file = self.relative(path).to_string_lossy();
        self.cards.iter().find(|card| card.file == file)
    }

    /// Returns the card with this id. A note's relative path always works as an id too, so an id
    /// that was assigned because of a clash stays valid after the clash ends.
    pub fn get(&self, id: &NoteId) -> Option<&Card> {
        self.cards
            .iter()
            .find(|card| card.id == *id || card.file == id.0)
    }
}

fn folder_times(notebook: &Notebook) -> [Option<Time>; 3] {
    notebook.folders().map(|folder| disk::modified_at(&folder))
}

/// Assigns every card a unique id. Among notes that declare the same id, the one most in use keeps
/// it, unless there is a tie. The others get their file paths as ids.
fn assign_ids(cards: &mut [Card]) {
    let files: HashSet<&str> = cards.iter().map(|card| card.file.as_str()).collect();
    // For each id, the best status among its notes and how many notes have that status.
    let mut best: HashMap<&str, (Standing, usize)> = HashMap::with_capacity(cards.len());
    for card in cards.iter() {
        let (standing, count) = best.entry(&card.own_id).or_insert((card.standing, 0));
        if card.standing < *standing {
            (*standing, *count) = (card.standing, 1);
        } else if card.standing == *standing {
            *count += 1;
        }
    }
    let mut ids = Vec::with_capacity(cards.len());
    for card in cards.iter() {
        let own = card.own_id.as_str();
        let keeps_its_own = best[own] == (card.standing, 1) && !files.contains(own);
        ids.push(NoteId(
            if keeps_its_own { own } else { &card.file }.to_owned(),
        ));
    }
    for (card, id) in cards.iter_mut().zip(ids) {
        card.id = id;
    }
}

impl Drop for Index {
    fn drop(&mut self) {
        if self.saves_on_drop {
            self.save();
        }
        if self.cards.len() > MANY_CARDS {
            threads::free_in_background(std::mem::take(&mut self.cards));
        }
    }
}

/// A hash of the cache format and the notes' folder. A cache from another folder or an incompatible
/// build has a different one.
pub(super) fn signature(root: &Path) -> u64 {
    files::hash((FORMAT_VERSION, root))
}

fn save_cards(notebook: &Notebook, cards: &[Card]) -> Result<()> {
    let mut bytes = postcard::to_stdvec(&(signature(&notebook.root), cards.len()))?;
    for card in cards {
        bytes = postcard::to_extend(&(card, serde_bytes::Bytes::new(&card.packed_terms)), bytes)?;
    }
    disk::replace(&notebook.cache, &bytes, Durability::Cached)
}

/// Loads the cached cards. Returns `None` if the cache is missing, damaged or for another folder.
fn load_cards(notebook: &Notebook) -> Option<Vec<Card>> {
    let bytes = Bytes::from(disk::read(&notebook.cache, MAX_INDEX_BYTES).ok()??);
    let ((saved_for, count), mut rest) = postcard::take_from_bytes::<(u64, usize)>(&bytes).ok()?;
    if saved_for != signature(&notebook.root) {
        return None;
    }
    // Cap the allocation, since the count may be damaged too.
    let mut cards = Vec::with_capacity(count.min(rest.len() / size_of::<Card>()));
    for _ in 0..count {
        let ((mut card, terms), after) = postcard::take_from_bytes::<(Card, &[u8])>(rest).ok()?;
        card.packed_terms = bytes.slice_ref(terms);
        cards.push(card);
        rest = after;
    }
    Some(cards)
}
