//! `handoff.json`, the list of what reflect is owed, and the folder in which notes are handed over.

use std::collections::BTreeSet;
use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::document::Document;
use super::journal::QueueLock;
use crate::base::clock::Time;
use crate::base::disk;
use crate::base::disk::Durability;
use crate::model::handoff::{Handoff, Reindex};

/// Its presence says that reflect was found to build no index, and that this has been reported.
#[derive(Serialize, Deserialize)]
pub struct NoGraph {
    pub since: Time,
}

/// The notes' files as they were at reflect's last reindex.
#[derive(Serialize, Deserialize)]
pub struct Indexed {
    pub stamps: BTreeSet<u64>,
}

pub struct HandoffFiles {
    adding: PathBuf,
    pub indexed: Document<Indexed>,
    list: Document<Handoff>,
    /// Holds the copy of a note that `reflect add` is given.
    pub folder: PathBuf,
    /// Holds a copy of reflect's index while that is rebuilt.
    pub index_copy: PathBuf,
    pub no_graph: Document<NoGraph>,
}

impl HandoffFiles {
    pub(super) fn new(root: &Path) -> Self {
        Self {
            list: Document::ours(root.join("handoff.json"), Durability::Synced),
            adding: root.join("handoff.lock"),
            indexed: Document::ours(root.join("reflect-indexed.json"), Durability::Cached),
            folder: root.join("handoff"),
            index_copy: root.join("reflect-index"),
            no_graph: Document::ours(root.join("reflect-no-graph.json"), Durability::Cached),
        }
    }

    /// Held during `reflect add`, and by whoever changes a note. It waits for its turn, which the
    /// deadline of an `add` bounds.
    pub fn lock_adding(&self) -> Result<File> {
        let file = disk::open_append(&self.adding)?;
        // A disk that has no locks stops nothing.
        let _ = file.lock();
        Ok(file)
    }

    pub fn pending(&self) -> Option<Handoff> {
        let pending = self.list.load();
        // A list that is damaged may have held anything, and a forced reindex covers all of it.
        if pending.is_none() && self.list.exists() {
            return Some(Handoff {
                reindex: Reindex::Forced,
                ..Handoff::default()
            });
        }
        pending
    }

    pub fn save(&self, handoff: &Handoff, _lock: &QueueLock<'_>) -> Result<()> {
        if handoff.is_empty() {
            self.list.remove()
        } else {
            self.list.save(handoff)
        }
    }
}
