//! The state files that only the hub's worker and sync use.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::sync::synced::{SyncedByPath, SyncedNotes};
use crate::store::hub::{FOLDER, Names};
use crate::sys::disk::Durability::Synced;
use crate::sys::document::Document;
use crate::sys::{disk, text};

pub struct SyncFiles {
    replaced: PathBuf,
    pub notes: Document<SyncedNotes>,
    pub notes_by_path: Document<SyncedByPath>,
    /// The names of notes that hold a secret.
    pub secret_names: Document<Names>,
    /// The sessions that have ended while notes from their earlier jobs may still arrive.
    pub ended_sessions: Document<Names>,
}

impl SyncFiles {
    pub fn at(state_folder: &Path) -> Self {
        let folder = state_folder.join(FOLDER);
        Self {
            replaced: folder.join("replaced"),
            notes: Document::ours(folder.join("synced.json"), Synced),
            notes_by_path: Document::ours(folder.join("notes.json"), Synced),
            secret_names: Document::ours(folder.join("secret-names.json"), Synced),
            ended_sessions: Document::ours(folder.join("ended-sessions.json"), Synced),
        }
    }

    /// Backs up a note whose secrets the hub never had, before the hub's version replaces it.
    /// Returns the path of the backup.
    pub fn keep_replaced(&self, note: &str) -> Result<PathBuf> {
        let file = self.replaced.join(format!("{}.md", text::digest(note, 12)));
        disk::replace(&file, note.as_bytes(), Synced)?;
        Ok(file)
    }
}
