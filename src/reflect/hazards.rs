//! Repairs notes and sidecars that would break reflect, which reads the notes folder directly.

use std::path::Path;

use anyhow::Result;

use crate::notes::edit::operations::Operations;
use crate::notes::file::{escape, render};
use crate::notes::index::Index;
use crate::notes::index::card::Card;
use crate::notes::{Notebook, sidecar_of};
use crate::store::journal::QueueLock;
use crate::sys::disk;

const MAX_SIDECAR_BYTES: u64 = 1 << 20;

/// The notes that reflect indexes: those directly in `documents/`.
pub fn indexed<'a>(index: &'a Index, notebook: &Notebook) -> Vec<&'a Card> {
    let documents = notebook.documents();
    let is_indexed = |card: &&Card| index.path(card).parent() == Some(&documents);
    index.cards().iter().filter(is_indexed).collect()
}

/// Repairs each note that reflect indexes, and its sidecar, whoever wrote the note. Returns whether
/// anything changed.
pub fn mend(notebook: &Notebook, lock: &QueueLock<'_>) -> Result<bool> {
    let mut notes = Operations::open(notebook, lock)?;
    let index = notes.index();
    let mut has_mended = false;
    let mut hazards = Vec::new();
    for card in indexed(index, notebook) {
        has_mended |= mend_sidecar(&sidecar_of(&index.path(card)), &card.title)?;
        if card.breaks_reflect {
            hazards.extend(index.read(card));
        }
    }
    for note in hazards {
        has_mended |= escape::mend(&mut notes, note)?;
    }
    Ok(has_mended)
}

/// Breaks up the special tokens (`<|`) in a sidecar, and adds an entity if it has none, since
/// reflect's search fails on such a sidecar. Returns whether the sidecar was changed.
fn mend_sidecar(sidecar: &Path, title: &str) -> Result<bool> {
    let Ok(Some(text)) = disk::read_text(sidecar, MAX_SIDECAR_BYTES) else {
        return Ok(false);
    };
    let mended = render::with_an_entity(&text, title).unwrap_or_else(|| text.clone());
    let mended = escape::with_tokens_opened_by(&mended, "< |");
    if mended != text {
        disk::replace_through_links(sidecar, mended.as_bytes())?;
    }
    Ok(mended != text)
}
