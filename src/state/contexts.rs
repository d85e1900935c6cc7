//! `contexts/<id>.json`: what each session and sub-agent has been given. A lost file costs one
//! repeat of its notes, so none is synced.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, ensure};

use super::json;
use crate::base::disk;
use crate::model::agent_context::AgentContext;

/// Two hooks of one context may run side by side, and the second must see what the first gave.
const LOCK_WAIT: Duration = Duration::from_millis(500);

pub struct Contexts {
    pub(super) folder: PathBuf,
}

/// One context's file, locked.
pub struct ContextFile {
    path: PathBuf,
    _lock: File,
}

impl Contexts {
    pub(super) fn new(root: &Path) -> Self {
        Self {
            folder: root.join("contexts"),
        }
    }

    /// Reads without the lock. `None` if there is no such context, or it is being written.
    pub fn peek(&self, id: &str) -> Option<AgentContext> {
        json::load(&json::path_for(&self.folder, id)).unwrap_or(None)
    }

    pub fn lock(&self, id: &str) -> Result<ContextFile> {
        let path = json::path_for(&self.folder, id);
        let lock = disk::open_append(&path)?;
        ensure!(
            disk::lock_within(&lock, LOCK_WAIT),
            "another process holds the lock on {}",
            path.display()
        );
        Ok(ContextFile { path, _lock: lock })
    }
}

impl ContextFile {
    /// `None` if it is new or damaged.
    pub fn load(&self) -> Option<AgentContext> {
        json::load(&self.path).unwrap_or(None)
    }

    /// In place, since the lock is on the file itself.
    pub fn save(&self, context: &AgentContext) -> Result<()> {
        disk::overwrite(&self.path, &json::document(context)?)
    }
}
