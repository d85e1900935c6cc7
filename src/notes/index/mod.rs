//! The index of the notes: one card for each note, saved in a [`database`]. Opening it checks
//! every file against its card, so a stale, damaged or missing cache only costs time.

mod batch;
mod build;
pub mod card;
pub mod coverage;
pub mod database;
pub mod files;
pub mod lookup;
#[cfg(feature = "serve")]
pub mod parse_cache;
pub mod sync_copies;

use self::database::{Database, IndexError};
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use anyhow::Result;

use super::Notebook;
use super::file::note::Note;
use crate::ids::{self, NoteId};
use crate::notes::index::card::NoteProject;
use crate::notes::search::meaning::Vector;
use crate::notes::search::meaning::folder::Stamp;
use crate::notes::search::meaning::gist::GistKey;
use crate::notes::search::terms::StemCache;
use crate::scrub::Scrubber;
use crate::sys::clock::Time;
use crate::sys::{disk, threads};
use batch::CardBatch;
use card::{Card, Standing};

/// The cache's format version. Increase it whenever cards, terms or vectors are made differently.
const FORMAT_VERSION: u32 = 25;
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
    /// Whether a changed index is saved when it is dropped.
    saves_on_drop: bool,
    cards: Vec<Card>,
    broken: Vec<BrokenNote>,
    /// The stamps of the files that were read but produced no card.
    cardless_stamps: Vec<u64>,
    /// The folders' modification times when the cards were last updated.
    folder_times: [Option<Time>; 4],
    is_complete: bool,
    /// The positions of the cards by the hash of each of their names: their file, their declared id
    /// and their short id.
    positions: OnceLock<HashMap<u64, Vec<usize>>>,
    /// The database that was on disk. Even an outdated one has the vectors.
    saved: Option<Database>,
    /// Whether the database on disk is damaged, or lacks a change.
    is_unsaved: AtomicBool,
    /// The database of the present cards, once it has been built.
    built: OnceLock<Database>,
    /// Kept from one changed note to the next.
    stems: StemCache,
    /// The vectors that have been made since, and the stamp of the model that made them.
    new_vectors: Option<(HashMap<GistKey, Vector>, Stamp)>,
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
        Self::open_with(notebook, deadline, |saved| saved.all_cards().ok())
    }

    /// Reads every note's file again and saves the index, keeping only the vectors.
    pub fn rebuild(notebook: &Notebook) -> Result<()> {
        Self::open_with(notebook, None, |_| None).map(drop)
    }

    /// Opens the index, with its cards in the database's order. `known` takes from the saved database the
    /// cards that need not be made again.
    fn open_with(
        notebook: &Notebook,
        deadline: Option<Instant>,
        known: fn(&Database) -> Option<Vec<Card>>,
    ) -> Result<Self> {
        let folder_times = folder_times(notebook);
        let saved = Database::open(notebook);
        let folders = &mut Vec::new();
        let (cards, unread) = threads::run_in_parallel(
            saved
                .as_ref()
                .is_some_and(|saved| saved.count() > MANY_CARDS),
            || saved.as_ref().and_then(known),
            move || {
                *folders = files::list(&notebook.folders())?;
                let folders: &Vec<_> = folders;
                files::by_stamp(folders)
            },
        )?;
        let mut unread = unread?;
        let saved_fingerprint = cards
            .as_ref()
            .and(saved.as_ref())
            .filter(|it| it.is_complete())
            .map(Database::fingerprint);
        let mut cards = cards.unwrap_or_default();
        cards.retain(|card| unread.remove(&card.stamp).is_some());
        let mut index = Self {
            notebook: notebook.clone(),
            saves_on_drop: true,
            cards,
            broken: Vec::new(),
            cardless_stamps: Vec::new(),
            folder_times,
            is_complete: true,
            positions: OnceLock::new(),
            saved,
            is_unsaved: AtomicBool::new(false),
            built: OnceLock::new(),
            new_vectors: None,
            stems: StemCache::default(),
        };

        let mut paths = Vec::new();
        for (stamp, (folder, name)) in unread {
            paths.push((stamp, folder.join(name)));
        }
        let (front, back) = paths.split_at(paths.len() / 2);
        let (front, back) = threads::run_in_parallel(
            paths.len() >= MANY_UNREAD,
            || CardBatch::read(notebook, front, deadline, &mut StemCache::default()),
            || CardBatch::read(notebook, back, deadline, &mut StemCache::default()),
        )?;
        index.add(front);
        index.add(back);
        index.broken.sort_by(|a, b| a.path.cmp(&b.path));
        if !index.is_complete || saved_fingerprint != Some(index.fingerprint()) {
            index.mark_changed();
            index
                .cards
                .sort_unstable_by(|a, b| a.order().cmp(&b.order()));
            index.assign_ids(0..index.cards.len());
        }
        Ok(index)
    }

    fn add(&mut self, batch: CardBatch) {
        self.is_complete &= !batch.missed_deadline;
        self.cards.extend(batch.cards);
        self.broken.extend(batch.broken);
        self.cardless_stamps.extend(batch.cardless_stamps);
    }

    /// Updates the index after the note at `old` was written or moved. `new` is its current path.
    pub(super) fn update(&mut self, old: &Path, new: &Path) {
        self.mark_changed();
        self.folder_times = folder_times(&self.notebook);
        let old = self.position_of_file(old);
        let files = Vec::from_iter(files::stamp(new).map(|stamp| (stamp, new.to_owned())));
        let mut batch = CardBatch::read(&self.notebook, &files, None, &mut self.stems);
        let new = batch.cards.pop();
        self.add(batch);

        // Only the notes that share a name with the old card or the new one may get other ids.
        let mut names = Vec::new();
        for card in old.map(|old| &self.cards[old]).into_iter().chain(&new) {
            names.extend([card.file.clone(), card.own_id.clone()]);
            names.extend(ids::ending_hash(&card.own_id).map(str::to_owned));
        }
        let position = old.unwrap_or(self.cards.len());
        if let (Some(card), Some(positions)) = (&new, self.positions.get_mut()) {
            add_position(positions, card, position);
        }
        match (old, new) {
            (Some(old), Some(new)) => self.cards[old] = new,
            (None, Some(new)) => self.cards.push(new),
            (Some(old), None) => {
                self.cards.swap_remove(old);
                self.positions.take();
            }
            (None, None) => {}
        }
        let sharing = names.iter().flat_map(|name| {
            self.positions_of(name)
                .chain(self.positions_ending_in(name))
        });
        self.assign_ids(Vec::from_iter(sharing));
    }

    fn mark_changed(&mut self) {
        *self.is_unsaved.get_mut() = true;
        self.built.take();
    }

    fn positions(&self) -> &HashMap<u64, Vec<usize>> {
        self.positions.get_or_init(|| {
            let mut positions = HashMap::with_capacity(3 * self.cards.len());
            for (position, card) in self.cards.iter().enumerate() {
                add_position(&mut positions, card, position);
            }
            positions
        })
    }

    /// Returns the positions of the cards that have this name as their file or their declared id.
    fn positions_of<'a>(&'a self, name: &'a str) -> impl Iterator<Item = usize> + 'a {
        let candidates = self.positions().get(&files::hash(name));
        let candidates = candidates.into_iter().flatten().copied();
        candidates.filter(move |it| self.cards[*it].file == name || self.cards[*it].own_id == name)
    }

    fn position_of_file(&self, path: &Path) -> Option<usize> {
        let file = self.relative(path).to_string_lossy();
        let mut positions = self.positions_of(&file);
        positions.find(|position| self.cards[*position].file == file)
    }

    /// Gives each of these cards a unique id. Among notes that declare the same id, the one most in use
    /// keeps it, unless there is a tie. The others get their file paths as ids.
    fn assign_ids(&mut self, positions: impl IntoIterator<Item = usize>) {
        for position in positions {
            let card = &self.cards[position];
            let keeps_its_own = self.positions_of(&card.own_id).all(|other| {
                let rival = &self.cards[other];
                rival.file != card.own_id && (other == position || rival.standing > card.standing)
            });
            let id = if keeps_its_own {
                &card.own_id
            } else {
                &card.file
            };
            let id = NoteId(id.clone());
            let is_only_its = |hash: &str| {
                self.positions_ending_in(hash)
                    .all(|other| other == position)
            };
            self.cards[position].has_short_id =
                keeps_its_own && id.ending_hash().is_some_and(is_only_its);
            self.cards[position].id = id;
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
        let cardless = files::fingerprint_of(self.cardless_stamps.iter().copied());
        files::fingerprint_of([self.fingerprint_of(|_| true), cardless])
    }

    /// A hash that changes whenever one of the wanted notes does.
    pub fn fingerprint_of(&self, is_wanted: impl Fn(&Card) -> bool) -> u64 {
        let wanted = self.cards.iter().filter(|card| is_wanted(card));
        files::fingerprint_of(wanted.map(|card| card.stamp))
    }

    /// Calls `read` with the database of these cards. If the saved one proves damaged, `read` is called
    /// again with a new one.
    pub fn with_database<T>(&self, read: impl Fn(&Database) -> Result<T>) -> Result<T> {
        let is_saved = self.built.get().is_none() && !self.is_unsaved.load(Ordering::Relaxed);
        if let Some(saved) = self.saved.as_ref().filter(|_| is_saved) {
            match read(saved) {
                Err(error) if error.is::<IndexError>() => {
                    self.is_unsaved.store(true, Ordering::Relaxed)
                }
                result => return result,
            }
        }
        read(self.built()?)
    }

    fn built(&self) -> Result<&Database> {
        if let Some(built) = self.built.get() {
            return Ok(built);
        }
        let mut vectors = self.vectors();
        let mut model = self
            .saved
            .as_ref()
            .and_then(|saved| saved.vector_state().model);
        if let Some((new, stamp)) = &self.new_vectors {
            vectors.extend(new.clone());
            model = Some(*stamp);
        }
        let built = build::build(self, &vectors, model)?;
        Ok(self.built.get_or_init(|| built))
    }

    /// Returns the saved vectors, by their gists.
    pub fn vectors(&self) -> HashMap<GistKey, Vector> {
        self.saved
            .as_ref()
            .map(Database::vectors)
            .unwrap_or_default()
    }

    pub fn add_vectors(&mut self, vectors: HashMap<GistKey, Vector>, model: Stamp) {
        self.new_vectors = Some((vectors, model));
        self.mark_changed();
    }

    /// Saves a changed index now, unless that would overwrite a newer one.
    pub fn save(&mut self) -> Result<()> {
        let path = &self.notebook.index;
        if *self.is_unsaved.get_mut() && (!self.cards.is_empty() || path.exists()) {
            let built = self.built()?;
            if self.is_current() {
                built.save(path)?;
            }
        }
        *self.is_unsaved.get_mut() = false;
        Ok(())
    }

    pub fn root(&self) -> &Path {
        &self.notebook.root
    }

    pub(super) fn relative<'a>(&self, path: &'a Path) -> &'a Path {
        self.notebook.relative(path)
    }

    /// Every note's card. Until a note is changed, a card's position is its number in the database.
    pub fn cards(&self) -> &[Card] {
        &self.cards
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

    /// Returns what a note tells an agent to do, scrubbed and on one line.
    pub fn instruction(&self, card: &Card, scrubber: &Scrubber) -> Result<String> {
        match card.instruction(scrubber) {
            Some(rule) => Ok(rule),
            None => Ok(self.read(card)?.instruction(scrubber)),
        }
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

    /// Returns the project of each exception in use, with the wider note that it overrides.
    fn exceptions(&self) -> impl Iterator<Item = (Option<&NoteProject>, &Card)> {
        let in_use = self
            .cards
            .iter()
            .filter(|card| card.standing == Standing::Live);
        in_use.filter_map(|card| Some((card.project.as_ref(), self.overridden_by(card)?)))
    }

    /// Returns the only note whose declared id is `short`, or ends in that hash.
    pub fn with_short_id(&self, short: &str) -> Option<&Card> {
        let mut cards = self
            .positions_ending_in(short)
            .map(|position| &self.cards[position]);
        let first = cards.next()?;
        cards.all(|other| other.id == first.id).then_some(first)
    }

    /// Returns the positions of the cards whose declared id is `short`, or ends in that hash.
    fn positions_ending_in<'a>(&'a self, short: &'a str) -> impl Iterator<Item = usize> + 'a {
        let candidates = self.positions().get(&files::hash(short));
        let fits = move |own_id: &str| own_id == short || ids::ending_hash(own_id) == Some(short);
        let candidates = candidates.into_iter().flatten().copied();
        candidates.filter(move |it| fits(&self.cards[*it].own_id))
    }

    pub fn card_at_path(&self, path: &Path) -> Option<&Card> {
        Some(&self.cards[self.position_of_file(path)?])
    }

    /// Returns the card with this id. A note's relative path always works as an id too, so an id
    /// that was assigned because of a clash stays valid after the clash ends.
    pub fn get(&self, id: &NoteId) -> Option<&Card> {
        let mut cards = self
            .positions_of(&id.0)
            .map(|position| &self.cards[position]);
        cards.find(|card| card.id == *id || card.file == id.0)
    }
}

fn folder_times(notebook: &Notebook) -> [Option<Time>; 4] {
    notebook.folders().map(|folder| disk::modified_at(&folder))
}

fn add_position(positions: &mut HashMap<u64, Vec<usize>>, card: &Card, position: usize) {
    let names = [card.file.as_str(), &card.own_id];
    for name in names.into_iter().chain(ids::ending_hash(&card.own_id)) {
        positions
            .entry(files::hash(name))
            .or_default()
            .push(position);
    }
}

impl Drop for Index {
    fn drop(&mut self) {
        if self.saves_on_drop {
            // A failure to save a cache only costs time.
            let _ = self.save();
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
