//! A note of this machine's, as the hub may have it.

use anyhow::Result;

use crate::app::App;
use crate::base::text;
use crate::model::error_kind::ErrorKind;
use crate::model::finding::Severity;
use crate::notes::note::{self, Note};
use crate::notes::{sidecar_of, transfer};
use crate::scrub::REDACTED;
use crate::state::hub::Version;

pub(super) struct LocalNote {
    pub written: String,
    pub scrubbed: String,
    /// Of the scrubbed text.
    pub version: Version,
}

impl LocalNote {
    pub fn read(app: &App, file: &str) -> Result<Self> {
        let written = note::read_text(&app.notebook.root.join(file))?;
        let scrubbed = app.scrubber.clean(&written);
        Ok(Self {
            version: transfer::synced_version(&scrubbed),
            written,
            scrubbed,
        })
    }

    /// Whether it has text that was scrubbed out of what replaces it, here or on another machine.
    pub fn would_lose_secrets(&self, replacement: Option<&str>) -> bool {
        let redactions = |text: &str| text.matches(REDACTED).count();
        self.scrubbed != text::printable(&self.written)
            || replacement.is_some_and(|text| redactions(text) > redactions(&self.written))
    }
}

pub(super) fn scrubbed_sidecar(app: &App, file: &str) -> Option<String> {
    let written = note::read_text(&sidecar_of(&app.notebook.root.join(file))).ok()?;
    Some(app.scrubber.clean(&written)).filter(|text| text.len() as u64 <= note::MAX_NOTE_BYTES)
}

/// The note that this text would be in this file, unless it is unfit to be obeyed.
pub(super) fn check(app: &App, file: &str, text: &str) -> Result<Note> {
    anyhow::ensure!(
        text.len() as u64 <= note::MAX_NOTE_BYTES,
        "{file} is larger than the limit of 1 MiB"
    );
    let root = &app.notebook.root;
    Note::checked(&root.join(file), text.to_owned(), root)
}

pub(super) fn warn(app: &App, message: &str) {
    tracing::info!("{message}");
    app.raise(Severity::Warn, ErrorKind::NoteNotSynced, message);
}
