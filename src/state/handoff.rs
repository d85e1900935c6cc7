//! `handoff.json`, the list of what reflect is owed, and the folder in which notes are handed over.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::document::Document;
use super::journal::QueueLock;
use crate::base::disk::Durability;
use crate::model::handoff::Handoff;

pub struct Outbox {
    list: Document<Handoff>,
    /// Holds the copy of a note that `reflect add` is given.
    pub folder: PathBuf,
}

impl Outbox {
    pub(super) fn new(root: &Path) -> Self {
        Self {
            list: Document::ours(root.join("handoff.json"), Durability::Synced),
            folder: root.join("handoff"),
        }
    }

    pub fn pending(&self) -> Option<Handoff> {
        self.list.load()
    }

    pub fn save(&self, handoff: &Handoff, _lock: &QueueLock<'_>) -> Result<()> {
        if handoff.is_empty() {
            self.list.remove()
        } else {
            self.list.save(handoff)
        }
    }
}
