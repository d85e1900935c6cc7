//! Reads this machine's notes for a sync. Their paths are relative to the knowledge base.

use std::path::Path;

use anyhow::{Context, Result, ensure};

use crate::notes::file::note::{self, Note};
use crate::notes::{Notebook, sidecar_of};
use crate::scrub::Scrubber;
use crate::store::errors::ErrorLog;
use crate::store::errors::finding::Severity;
use crate::store::errors::kind::ErrorKind;

pub(super) fn read(notebook: &Notebook, file: &str) -> Result<Note> {
    let written = note::read_text(&notebook.root.join(file))?;
    Note::parse(Path::new(file), written).with_context(|| file.to_owned())
}

pub(super) fn read_sidecar(notebook: &Notebook, file: &str) -> Option<String> {
    note::read_text(&sidecar_of(&notebook.root.join(file))).ok()
}

/// Parses and validates `text` as the note in `file`. Fails if it is too large or not a valid note.
pub(super) fn parse_validated(notebook: &Notebook, file: &str, text: &str) -> Result<Note> {
    ensure!(
        text.len() as u64 <= note::MAX_NOTE_BYTES,
        "{file} is larger than the limit of 1 MiB"
    );
    let root = &notebook.root;
    let mut note = Note::parse_and_validate(&root.join(file), text.to_owned(), root)?;
    note.path = file.into();
    Ok(note)
}

pub(super) fn warn(errors: &ErrorLog, scrubber: &Scrubber, message: &str) {
    tracing::info!("{message}");
    errors.raise(Severity::Warn, ErrorKind::NoteNotSynced, message, scrubber);
}
