//! Removes duplicates of the notes in a linked folder.
//!
//! When two machines link a team's checkout and one pulls a new note first, the other gets a copy
//! from the hub. That copy must be removed once its own checkout has the file.

use std::path::Path;

use anyhow::Result;

use super::synced::SyncedNotes;
use super::transfer::Transfer;
use super::{local, newcomers};
use crate::hub::files::SyncFiles;
use crate::notes::Notebook;
use crate::notes::edit::accept::have_same_scope;
use crate::store::journal::QueueLock;

/// Removes each copy from the hub whose original is now in a linked folder. The copy's row is
/// fetched again, and is then matched to the original by `Newcomers`.
pub(super) fn remove_copies(
    files: &SyncFiles,
    notebook: &Notebook,
    known: &mut SyncedNotes,
    lock: &QueueLock<'_>,
) -> Result<()> {
    if known.notes.values().all(|note| note.hub_path.is_none()) {
        return Ok(());
    }
    let mut linked = newcomers::files(known);
    linked.retain(|file| notebook.is_in_a_linked_folder(Path::new(file)));
    let mut copies = Vec::new();
    for (id, note) in &known.notes {
        if !note.is_unsent
            && let Some(path) = note.hub_path.as_ref().filter(|it| linked.contains(*it))
            && let (Ok(copy), Ok(original)) = (
                local::read(notebook, &note.file),
                local::read(notebook, path),
            )
            && have_same_scope(&copy, &original)
        {
            if copy.text != original.text {
                files.back_up_replaced_note(&copy.text)?;
            }
            Transfer::new(notebook, lock).remove(&note.file)?;
            copies.push(id.clone());
        }
    }
    for id in copies {
        known.notes.remove(&id);
        known.wanted.insert(id);
    }
    Ok(())
}
