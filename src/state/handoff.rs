//! `handoff.json`, the list of what reflect is owed, and the folder in which notes are handed over.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::document::Document;
use super::journal::QueueLock;
use crate::base::clock::Time;
use crate::base::disk::Durability;
use crate::model::handoff::{Handoff, Reindex};

/// Its presence says that reflect was found to build no index, and that this has been reported.
#[derive(Serialize, Deserialize)]
pub struct NoGraph {
    pub since: Time,
}

pub struct HandoffFiles {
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
            folder: root.join("handoff"),
            index_copy: root.join("reflect-index"),
            no_graph: Document::ours(root.join("reflect-no-graph.json"), Durability::Cached),
        }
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
