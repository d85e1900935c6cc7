//! `handoff.json`: the changes to the notes that have not yet been handed off to reflect. Also
//! finds reflect's CLI, since changes are listed only where it is installed.

use std::collections::BTreeSet;
use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::journal::QueueLock;
use super::ledger::row::NoteChanges;
use crate::config::Config;
use crate::ids::NoteId;
use crate::sys::clock::Time;
use crate::sys::disk::{self, Durability, Unsynced};
use crate::sys::document::Document;
use crate::sys::{json, platform};

/// The kind of reindex that reflect needs, from weakest to strongest, so that the maximum of two
/// covers both.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reindex {
    #[default]
    None,
    Incremental,
    /// A full reindex. Only this makes reflect forget a retired note, or the old text of an edited
    /// one.
    Forced,
}

/// The outstanding work of the hand-off to reflect.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Handoff {
    /// The notes to hand off, as file stems in `documents/`.
    pub notes: BTreeSet<String>,
    pub reindex: Reindex,
    /// How many runs have failed to finish this hand-off.
    pub failures: u64,
    /// A change counter, so that a change made during a hand-off is detected even if it adds
    /// nothing new.
    pub changes: u64,
}

impl Handoff {
    /// Adds `changes` to the outstanding hand-off, and resets its failure count.
    pub fn with(mut self, changes: &NoteChanges) -> Self {
        for id in &changes.created {
            self.notes
                .insert(id.0.trim_start_matches(NoteId::PREFIX).to_owned());
        }
        let edited = [&changes.archived, &changes.updated, &changes.reworded];
        let needed = if edited.iter().all(|notes| notes.is_empty()) {
            Reindex::Incremental
        } else {
            Reindex::Forced
        };
        self.reindex = self.reindex.max(needed);
        self.failures = 0;
        self.changes = self.changes.wrapping_add(1);
        self
    }

    pub fn with_forced_reindex(self) -> Self {
        Self {
            reindex: Reindex::Forced,
            ..self.with(&NoteChanges::default())
        }
    }

    pub fn is_empty(&self) -> bool {
        self.notes.is_empty() && self.reindex == Reindex::None
    }
}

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

/// The stamps of the sidecar files that have been checked for what breaks reflect.
#[derive(Default, PartialEq, Serialize, Deserialize)]
pub struct SidecarsChecked {
    pub stamps: BTreeSet<u64>,
}

pub struct HandoffFiles {
    add_lock: PathBuf,
    pub indexed: Document<Indexed>,
    pub sidecars_checked: Document<SidecarsChecked>,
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
            list: Document::versioned(root.join("handoff.json"), Durability::Synced),
            add_lock: root.join("handoff.lock"),
            sidecars_checked: Document::versioned(
                root.join("reflect-sidecars.json"),
                Durability::Cached,
            ),
            indexed: Document::versioned(root.join("reflect-indexed.json"), Durability::Cached),
            folder: root.join("handoff"),
            index_copy: root.join("reflect-index"),
            no_graph: Document::versioned(root.join("reflect-no-graph.json"), Durability::Cached),
        }
    }

    /// Takes the lock that is held during `reflect add` and while a note is changed. Blocks until
    /// it is free; the timeout of an `add` limits the wait.
    pub fn lock_reflect_add(&self) -> Result<File> {
        let file = disk::open_append(&self.add_lock)?;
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

    /// Saves the hand-off of a settlement, which is synced at the journal's checkpoint.
    pub(super) fn save_unsynced(
        &self,
        handoff: &Handoff,
        unsynced: &mut Unsynced,
        _lock: &QueueLock<'_>,
    ) -> Result<()> {
        unsynced.add_file(&self.list.path);
        json::save(&self.list.path, handoff, Durability::Cached)
    }

    /// Returns the pending hand-off, which may be empty, or `None` if reflect is not in use.
    pub fn pending_if_in_use(&self, config: &Config) -> Option<Handoff> {
        reflect_cli(config)?;
        Some(self.pending().unwrap_or_default())
    }
}

/// Returns the path of reflect's CLI, or `None` if it is not installed or this is a sandbox.
pub fn reflect_cli(config: &Config) -> Option<PathBuf> {
    if config.flags.sandbox.is_some() {
        return None;
    }
    let local = platform::home().join(".local/bin");
    let path = format!("{}:{}", platform::search_path(), local.display());
    let find = |name: &str| platform::find_program(name, path.trim_start_matches(':'));
    match &config.settings.reflect_bin {
        Some(chosen) => find(chosen),
        None => find("plugly-reflect-memory").or_else(|| find("reflect")),
    }
}
