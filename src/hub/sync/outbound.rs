//! Removes from a note whatever must not leave this machine.

use std::collections::{BTreeSet, HashSet};
use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::aliases::Aliases;
use super::synced::{RowId, SyncedNotes, TrackedNote};
use super::{local, redact};
use crate::app::App;
use crate::hub::client::notes::NoteRow;
use crate::notes::file::note::{self, Note};
use crate::notes::index::card::Card;
use crate::sys::text;

/// The longest path that the hub accepts.
const MAX_PATH_BYTES: usize = 2000;

/// Prepares notes for sending: scrubs secrets, and replaces private names by aliases.
pub(super) struct Outbound<'a> {
    pub app: &'a App,
    pub aliases: Aliases,
    /// The files of the notes that must not be sent at all.
    pub excluded: HashSet<String>,
}

impl<'a> Outbound<'a> {
    pub fn new(app: &'a App, secret_names: &BTreeSet<String>, excluded: &[&Card]) -> Result<Self> {
        Ok(Self {
            app,
            aliases: Aliases::of(secret_names, excluded)?,
            excluded: excluded.iter().map(|card| card.file.clone()).collect(),
        })
    }

    pub fn scrub_note_text(&self, written: &str) -> String {
        redact::scrub_words(&self.aliases.hide(written), &self.app.scrubber)
    }

    /// Scrubs a path or a sidecar's text, and replaces private names by aliases.
    pub fn scrub_plain_text(&self, written: &str) -> String {
        self.app.scrubber.clean(&self.aliases.hide(written))
    }

    /// Returns the note as it would be sent. Two machines' versions are compared in this form.
    pub fn note(&self, note: &Note) -> Result<Note> {
        let path = self.scrub_plain_text(&note.path.to_string_lossy());
        Note::parse(Path::new(&path), self.scrub_note_text(&note.text))
    }

    /// Builds the hub row for a note. Warns and returns `None` if the note cannot be sent.
    pub fn row(&self, id: &RowId, note: &TrackedNote) -> Option<NoteRow> {
        let row = self.checked_row(id, note);
        if let Err(error) = &row {
            local::warn(
                &self.app.state.errors,
                &self.app.scrubber,
                &format!("a note is not sent: {error:#}"),
            );
        }
        row.ok()
    }

    fn checked_row(&self, id: &RowId, note: &TrackedNote) -> Result<NoteRow> {
        let path = self.scrub_plain_text(note.path());
        ensure!(
            path.len() <= MAX_PATH_BYTES,
            "the path that ends in {} is over {MAX_PATH_BYTES} bytes long",
            text::tail(&note.file, 100)
        );
        let text =
            self.scrub_note_text(&note::read_text(&self.app.notebook.root.join(&note.file))?);
        local::parse_validated(&self.app.notebook, &note.file, &text)
            .context("without its secrets it is damaged")?;
        let sidecar = local::read_sidecar(&self.app.notebook, &note.file)
            .map(|it| self.scrub_plain_text(&it));
        Ok(NoteRow {
            id: id.clone(),
            revision: 0,
            edits: note.edits.clone(),
            path,
            text: Some(text),
            sidecar: sidecar.filter(|it| it.len() as u64 <= note::MAX_NOTE_BYTES),
        })
    }

    /// Scrubs a row from the hub with this machine's patterns. Returns `None` if nothing changes,
    /// or if a pattern matches its own placeholder, since machines would then rescrub the row for
    /// ever.
    pub fn scrubbed_again(&self, row: &NoteRow) -> Option<NoteRow> {
        let text = self.scrub_note_text(row.text.as_ref()?);
        let path = self.scrub_plain_text(&row.path);
        let sidecar = row.sidecar.as_ref().map(|it| self.scrub_plain_text(it));
        let is_the_same =
            row.text.as_ref() == Some(&text) && row.path == path && row.sidecar == sidecar;
        if is_the_same || self.scrub_note_text(&text) != text {
            return None;
        }
        Some(NoteRow {
            id: row.id.clone(),
            revision: row.revision,
            edits: row.edits.clone(),
            path,
            text: Some(text),
            sidecar,
        })
    }

    /// Marks as unsent each note that scrubbing changes, since the hub's copy may contain a secret.
    pub fn mark_scrubbed_notes_unsent(&self, known: &mut SyncedNotes) {
        for note in known.notes.values_mut().filter(|note| !note.is_unsent) {
            let written =
                note::read_text(&self.app.notebook.root.join(&note.file)).unwrap_or_default();
            let sidecar = local::read_sidecar(&self.app.notebook, &note.file).unwrap_or_default();
            note.is_unsent = self.scrub_note_text(&written) != text::printable(&written)
                || self.scrub_plain_text(&sidecar) != text::printable(&sidecar)
                || self.scrub_plain_text(note.path()) != note.path();
        }
    }
}
