//! The changes to notes that reflect's browser offers. They use our own operations, but keep
//! reflect's error messages and file names.

use std::path::Path;

use anyhow::{Result, bail};
use strum::Display;

use crate::notes::edit::commands::{RETIRED_BY_HAND, accept_all, retire_all};
use crate::notes::edit::locked::{Editor, LockedNotes, with_locked_notes};
use crate::notes::edit::{amend, successors};
use crate::notes::file::front_matter::Confidence;
use crate::notes::file::note::Note;
use crate::notes::index::card::{Card, Standing};
use crate::notes::{sidecar_of, stem_of};
use crate::reflect::compress_queue::CompressQueue;
use crate::sys::clock;

/// An error of reflect's browser API, in reflect's wording. Scripts may match on the text.
#[derive(Debug, Display)]
pub enum Refusal {
    #[strum(to_string = "unknown memory: {0}")]
    Unknown(String),
    #[strum(to_string = "not in archive: {0}")]
    NotInArchive(String),
    #[strum(to_string = "archive already contains {0}")]
    TakenInArchive(String),
    #[strum(to_string = "a live note already occupies {0}")]
    TakenInUse(String),
    #[strum(to_string = "destination sidecar already exists: {0}")]
    SidecarTaken(String),
    #[strum(to_string = "confidence must be one of ('high', 'medium', 'low')")]
    NoConfidence,
    #[strum(to_string = "note has no frontmatter to edit")]
    NoFrontMatter,
    #[strum(to_string = "compress needs at least two live memories")]
    TooFew,
    #[strum(to_string = "{0} lies in a linked folder; `notes retire` retires it there")]
    Linked(String),
}

impl std::error::Error for Refusal {}

/// Finds the note with this id among those that `lies_there` accepts. A note that lost its own id
/// to a note of the same name in another folder is also found by that id, unless it is ambiguous.
fn find<'a>(
    locked: &'a LockedNotes<'_>,
    id: &str,
    lies_there: fn(&Card) -> bool,
) -> Option<&'a Card> {
    let mut namesakes = Vec::new();
    for card in locked.notes.index().cards() {
        if !lies_there(card) {
            continue;
        }
        if card.id.0 == id {
            return Some(card);
        }
        if card.own_id == id {
            namesakes.push(card);
        }
    }
    match namesakes[..] {
        [only] => Some(only),
        _ => None,
    }
}

fn in_use<'a>(locked: &'a LockedNotes<'_>, id: &str) -> Result<&'a Card, Refusal> {
    find(locked, id, Card::is_in_documents).ok_or_else(|| Refusal::Unknown(id.into()))
}

/// Fails unless the note and its sidecar can keep their names in `folder`.
fn check_names(note: &Path, folder: &Path, taken: fn(String) -> Refusal) -> Result<(), Refusal> {
    let name = |path: &Path| path.file_name().unwrap_or_default().display().to_string();
    let destination = folder.join(name(note));
    if destination.exists() {
        return Err(taken(name(note)));
    }
    let sidecar = sidecar_of(&destination);
    if sidecar_of(note).exists() && sidecar.exists() {
        return Err(Refusal::SidecarTaken(name(&sidecar)));
    }
    Ok(())
}

pub fn archive(editor: Editor<'_>, id: &str) -> Result<()> {
    with_locked_notes(editor, |locked| {
        let card = in_use(locked, id)?;
        let (named, mut path) = (locked.note_ref(card), locked.notes.index().path(card));
        let (stem, is_live) = (stem_of(&path), card.standing == Standing::Live);
        check_names(&path, &editor.notebook.archived(), Refusal::TakenInArchive)?;
        if editor.notebook.is_in_a_linked_folder(&path) {
            bail!(Refusal::Linked(id.into()));
        }
        // Update the compress queue first, so that the note is not moved if the queue is
        // unreadable.
        CompressQueue::of(editor.notebook).remove_note(id)?;
        // A note that is already out of use keeps the front-matter keys that say why.
        if is_live {
            for changed in retire_all(locked, &[named], RETIRED_BY_HAND)? {
                path = changed.note.path;
            }
        }
        locked.notes.move_to_archived(&path, &stem)
    })
}

pub fn restore(editor: Editor<'_>, id: &str) -> Result<()> {
    with_locked_notes(editor, |locked| {
        let Some(card) = find(locked, id, Card::is_in_archive) else {
            bail!(Refusal::NotInArchive(id.into()));
        };
        let (named, path) = (locked.note_ref(card), locked.notes.index().path(card));
        check_names(&path, &editor.notebook.documents(), Refusal::TakenInUse)?;
        let found = locked.read(&named)?;
        let mut note = found.note;
        locked.schedule_reindex()?;
        // Undo a merge completely, or the note's proofs would count twice.
        if found.standing == Standing::Merged {
            for changed in accept_all(locked, &[named])? {
                note = Note::read(&changed.note.path)?;
            }
        }
        successors::retire_successor(&mut locked.notes, &found.id)?;
        locked.notes.move_to_documents(note, &stem_of(&path))
    })
}

pub fn rate(editor: Editor<'_>, id: &str, word: Confidence) -> Result<()> {
    with_locked_notes(editor, |locked| {
        let mut note = locked.notes.index().read(in_use(locked, id)?)?;
        if !note.has_front_matter() {
            bail!(Refusal::NoFrontMatter);
        }
        locked.schedule_reindex()?;
        amend::set_confidence(&mut locked.notes, &mut note, word)
    })
}

/// A group of notes that was added to the compress queue.
pub struct QueuedGroup {
    pub ids: Vec<String>,
    /// How many groups the whole compress queue now has.
    pub groups: usize,
}

/// Queues notes for `notes tidy` to merge. Unknown and repeated ids are dropped.
pub fn queue_group(editor: Editor<'_>, asked: Vec<String>) -> Result<QueuedGroup> {
    with_locked_notes(editor.for_upkeep(), |locked| {
        let mut ids = Vec::new();
        for id in asked {
            if !ids.contains(&id) && in_use(locked, &id).is_ok() {
                ids.push(id);
            }
        }
        if ids.len() < 2 {
            bail!(Refusal::TooFew);
        }
        let groups = CompressQueue::of(editor.notebook).add(&ids, clock::now())?;
        Ok(QueuedGroup { ids, groups })
    })
}

/// Removes the waiting group with this key from the compress queue, and returns its notes' ids.
pub fn unqueue_group(editor: Editor<'_>, key: &str) -> Result<Vec<String>> {
    with_locked_notes(editor.for_upkeep(), |_| {
        let queue = CompressQueue::of(editor.notebook);
        let mut groups = queue.pending()?;
        groups.retain(|group| group.key() == key);
        queue.remove(&groups)?;
        Ok(groups.into_iter().flat_map(|group| group.ids).collect())
    })
}
