//! A card for each note, cached in the state folder. Every file is checked against its card when
//! the index is opened, so one that is stale, damaged or missing costs time and nothing else.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::Result;
use bytes::Bytes;

use super::card::{Card, Standing};
use super::note::{self, Note};
use super::{Notebook, files, flaw, is_put_away};
use crate::base::clock::Time;
use crate::base::disk::{self, Durability};
use crate::base::threads;
use crate::model::names::NoteId;

/// Changes whenever cards or terms are made differently.
const LAYOUT: u32 = 9;
const MAX_INDEX_BYTES: u64 = 1 << 30;
const LARGE_INDEX_BYTES: u64 = 256 << 10;
const MAX_MERGES: usize = 32;
const MANY_CARDS: usize = 1000;

/// A file that should be a note and is not.
pub struct BrokenNote {
    pub path: PathBuf,
    /// Names the file, what is wrong with it and the fix.
    pub problem: String,
    /// It lies among the retired notes, so nobody misses it.
    pub is_put_away: bool,
}

/// A note that has been read, with what the index knows of it.
pub struct Found {
    pub id: NoteId,
    pub standing: Standing,
    pub updated: Time,
    pub note: Note,
}

pub struct Index {
    root: PathBuf,
    /// Where the cards are saved when the index is dropped; `None` if they are not to be.
    cache: Option<PathBuf>,
    cards: Vec<Card>,
    broken: Vec<BrokenNote>,
    is_complete: bool,
    has_changed: bool,
}

impl Index {
    /// Opens the index, and brings the cache up to date when it is dropped.
    pub fn open(notebook: &Notebook) -> Result<Self> {
        Self::open_by(notebook, None)
    }

    /// Opens the index and writes nothing, for a command that promises to change nothing.
    pub fn peek(notebook: &Notebook) -> Result<Self> {
        let mut index = Self::open(notebook)?;
        index.cache = None;
        Ok(index)
    }

    /// Like [`Self::open`], but changed files that are not read by the deadline are left out.
    pub(super) fn open_by(notebook: &Notebook, deadline: Option<Instant>) -> Result<Self> {
        let is_large = disk::length(&notebook.cache) > LARGE_INDEX_BYTES;
        let (cached, folders) = threads::side_by_side(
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
            root: notebook.root.clone(),
            cache: Some(notebook.cache.clone()),
            has_changed: cards.len() != cached_count,
            cards,
            broken: Vec::new(),
            is_complete: true,
        };
        for (stamp, (folder, name)) in unread {
            if deadline.is_some_and(|deadline| Instant::now() >= deadline) {
                index.is_complete = false;
                break;
            }
            index.add(&folder.join(name), stamp);
        }
        index.broken.sort_by(|a, b| a.path.cmp(&b.path));
        if index.has_changed {
            assign_ids(&mut index.cards);
        }
        Ok(index)
    }

    fn add(&mut self, path: &Path, stamp: u64) {
        let read = match note::read_text(path) {
            Ok(text) if flaw::is_no_note(path, &text) => return,
            Ok(text) => Note::checked(path, text, &self.root),
            // It has been moved since it was listed.
            Err(_) if path.symlink_metadata().is_err() => return,
            Err(error) => Err(error),
        };
        match read {
            Ok(note) => {
                let card = Card::new(self.relative(path), stamp, &note);
                self.cards.push(card);
                self.has_changed = true;
            }
            Err(error) => self.broken.push(BrokenNote {
                path: path.to_owned(),
                problem: format!("{error:#}"),
                is_put_away: is_put_away(self.relative(path)),
            }),
        }
    }

    /// Takes in that the note at `old` has been written, and perhaps moved, and now lies at `new`.
    pub(super) fn update(&mut self, old: &Path, new: &Path) {
        let old = self.relative(old).to_string_lossy();
        let position = self.cards.iter().position(|card| card.file == old);
        let old = position.map(|position| self.cards.swap_remove(position));
        let count = self.cards.len();
        self.has_changed = true;
        if let Some(stamp) = files::stamp(new) {
            self.add(new, stamp);
        }
        // Most changes leave every id as it is, and assigning them takes long.
        let (others, added) = self.cards.split_at_mut(count);
        match (old, added) {
            (Some(old), [new]) if old.has_the_same_claim(new) => new.id = old.id,
            (None, [new])
                if new.own_id != new.file
                    && !others.iter().any(|other| other.shares_a_name_with(new)) => {}
            _ => assign_ids(&mut self.cards),
        }
    }

    pub(super) fn relative<'a>(&self, path: &'a Path) -> &'a Path {
        path.strip_prefix(&self.root).unwrap_or(path)
    }

    /// Every note's card, in no order.
    pub fn cards(&self) -> &[Card] {
        &self.cards
    }

    /// The speculative notes, in use or held, that the end of this session confirms.
    pub fn unconfirmed_in(&self, session: &str) -> impl Iterator<Item = &Card> {
        self.cards.iter().filter(move |card| {
            card.standing <= Standing::Held
                && card.links().unconfirmed_in.as_deref() == Some(session)
        })
    }

    pub fn broken(&self) -> &[BrokenNote] {
        &self.broken
    }

    /// False if a deadline passed before every changed file was read.
    pub fn is_complete(&self) -> bool {
        self.is_complete
    }

    pub fn path(&self, card: &Card) -> PathBuf {
        self.root.join(&card.file)
    }

    pub fn read(&self, card: &Card) -> Result<Note> {
        Note::read(&self.path(card))
    }

    pub fn found(&self, card: &Card) -> Result<Found> {
        Ok(Found {
            id: card.id.clone(),
            standing: card.standing,
            updated: card.updated,
            note: self.read(card)?,
        })
    }

    /// The note that stands for this one, which is itself unless it was merged.
    pub fn survivor<'a>(&'a self, mut card: &'a Card) -> &'a Card {
        // Hand edits could make the merges a circle.
        for _ in 0..MAX_MERGES {
            let into = card.links().merged_into.as_ref();
            match into.and_then(|id| self.get(id)) {
                Some(next) if card.standing == Standing::Merged => card = next,
                _ => break,
            }
        }
        card
    }

    pub fn at(&self, path: &Path) -> Option<&Card> {
        let file = self.relative(path).to_string_lossy();
        self.cards.iter().find(|card| card.file == file)
    }

    /// The note with this id. A file's path in the knowledge base always names its note too, so an
    /// id that was given for a clash outlives the clash.
    pub fn get(&self, id: &NoteId) -> Option<&Card> {
        self.cards
            .iter()
            .find(|card| card.id == *id || card.file == id.0)
    }
}

/// An index that is kept open between two answers. It is opened anew if a file has been added,
/// replaced or moved meanwhile, as every command that changes a note does.
#[derive(Default)]
pub struct KeptIndex(Option<(Index, [Option<Time>; 3])>);

impl KeptIndex {
    pub(super) fn take(&mut self, notebook: &Notebook) -> Result<Index> {
        match self.0.take() {
            Some((index, times)) if times == folder_times(notebook) => Ok(index),
            _ => Index::open(notebook),
        }
    }

    pub(super) fn keep(&mut self, index: Index, notebook: &Notebook) {
        self.0 = Some((index, folder_times(notebook)));
    }
}

fn folder_times(notebook: &Notebook) -> [Option<Time>; 3] {
    notebook.folders().map(|folder| disk::modified_at(&folder))
}

/// Gives every card an id of its own. Of the notes that call themselves the same, the one that is
/// most in use keeps that id, if there is just one. The others are known by their files.
fn assign_ids(cards: &mut [Card]) {
    let files: HashSet<&str> = cards.iter().map(|card| card.file.as_str()).collect();
    // For each id, the best standing among its notes and how many have that.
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
        if self.has_changed
            && let Some(cache) = &self.cache
        {
            // A cache that cannot be written stops nothing.
            let _ = save_cards(cache, &self.root, &self.cards);
        }
        if self.cards.len() > MANY_CARDS {
            threads::free_in_background(std::mem::take(&mut self.cards));
        }
    }
}

/// Tells whether a cache is of this folder, and of a build that makes and hashes cards as we do.
fn signature(root: &Path) -> u64 {
    files::hash((LAYOUT, root))
}

fn save_cards(cache: &Path, root: &Path, cards: &[Card]) -> Result<()> {
    let mut bytes = postcard::to_stdvec(&(signature(root), cards.len()))?;
    for card in cards {
        bytes = postcard::to_extend(&(card, serde_bytes::Bytes::new(&card.terms)), bytes)?;
    }
    disk::replace(cache, &bytes, Durability::Cached)
}

/// `None` if the cache is missing, damaged or not for this folder.
fn load_cards(notebook: &Notebook) -> Option<Vec<Card>> {
    let bytes = Bytes::from(disk::read(&notebook.cache, MAX_INDEX_BYTES).ok()??);
    let ((saved_for, count), mut rest) = postcard::take_from_bytes::<(u64, usize)>(&bytes).ok()?;
    if saved_for != signature(&notebook.root) {
        return None;
    }
    // The count may be damaged too.
    let mut cards = Vec::with_capacity(count.min(rest.len() / size_of::<Card>()));
    for _ in 0..count {
        let ((mut card, terms), after) = postcard::take_from_bytes::<(Card, &[u8])>(rest).ok()?;
        card.terms = bytes.slice_ref(terms);
        cards.push(card);
        rest = after;
    }
    Some(cards)
}
