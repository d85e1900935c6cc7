//! What in the notes' folder would break reflect, which reads that folder for itself.

use anyhow::{Result, bail};

use crate::base::disk;
use crate::notes::card::Card;
use crate::notes::draft::crashes_reflect;
use crate::notes::index::Index;
use crate::notes::{Notebook, render, sidecar_of};
use crate::state::journal::QueueLock;

const MAX_SIDECAR_BYTES: u64 = 1 << 20;

/// The notes that reflect indexes: those directly in `documents/`.
fn indexed<'a>(index: &'a Index, notebook: &Notebook) -> Vec<&'a Card> {
    let documents = notebook.documents();
    let is_indexed = |card: &&Card| index.path(card).parent() == Some(&documents);
    index.cards().iter().filter(is_indexed).collect()
}

/// Fails if a note has a title that a reindex would crash on. None that we write now has.
pub fn check_titles(notebook: &Notebook) -> Result<()> {
    let index = Index::open(notebook)?;
    for card in indexed(&index, notebook) {
        if crashes_reflect(&card.title) {
            bail!(
                "reflect crashes on `[/` in a title; take it out of {}",
                index.path(card).display()
            );
        }
    }
    Ok(())
}

/// Gives an entity to each sidecar that has none, as older releases wrote them. reflect's search
/// fails on those. Returns whether there were any.
pub fn mend_sidecars(notebook: &Notebook, _lock: &QueueLock<'_>) -> Result<bool> {
    let index = Index::open(notebook)?;
    let mut has_mended = false;
    for card in indexed(&index, notebook) {
        let sidecar = sidecar_of(&index.path(card));
        if let Ok(Some(text)) = disk::read_text(&sidecar, MAX_SIDECAR_BYTES)
            && let Some(mended) = render::with_an_entity(&text, &card.title)
        {
            disk::replace_through_links(&sidecar, mended.as_bytes())?;
            has_mended = true;
        }
    }
    Ok(has_mended)
}
