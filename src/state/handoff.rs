//! State of the hand-off to reflect: `handoff.json`, which lists the work still to be passed on,
//! and the folder through which notes are passed.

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

/// A marker file. It exists once reflect was found to build no index and that has been reported.
#[derive(Serialize, Deserialize)]
pub struct NoGraph {
    pub since: Time,
}

/// The stamps of the note files at the time of reflect's last reindex.
#[derive(Serialize, Deserialize)]
pub struct Indexed {
    pub stamps: BTreeSet<u64>,
}

pub struct HandoffFiles {
    adding: PathBuf,
    pub indexed: Document<Indexed>,
    list: Document<Handoff>,
    /// The folder for the copy of a note that is passed to `reflect add`.
    pub folder: PathBuf,
    /// The folder for a copy of reflect's index while the index is rebuilt.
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

    /// Takes the lock that is held during `reflect add` and while a note is changed. Blocks until
    /// it is free; the timeout of an `add` limits the wait.
    pub fn lock_adding(&self) -> Result<File> {
        let file = disk::open_append(&self.adding)?;
        // Continue without the lock on a file system that does not support locks.
        let _ = file.lock();
        Ok(file)
    }

    pub fn pending(&self) -> Option<Handoff> {
        let pending = self.list.load();
        // A damaged list may have held anything, and a forced reindex covers every case.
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
