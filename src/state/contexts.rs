//! Per-session files in `contexts/`. `<id>.json` records the notes that a session or sub-agent has
//! been given. `<session>.guarded` records what the guards have seen, and is kept small because a
//! tool call waits while it is read. Losing a file only repeats its notes once, so none is synced
//! to disk.

use std::fs::File;
use std::marker::PhantomData;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, ensure};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::hook_facts::PromptKey;
use super::json;
use crate::base::disk::{self, Durability};
use crate::model::agent_context::AgentContext;
use crate::model::guarded::Guarded;

/// How long to wait for a context's lock. Two hooks of one context may run concurrently, and the
/// second must see which notes the first recalled.
const LOCK_WAIT: Duration = Duration::from_millis(500);

/// The content of `<session>.prompt`: the hash of the latest prompt, kept for a harness that
/// reports only afterwards who wrote a prompt.
#[derive(Default, Serialize, Deserialize)]
struct LastPrompt {
    prompt: Option<PromptKey>,
}

pub struct Contexts {
    pub(super) folder: PathBuf,
}

/// A context file that is locked for as long as this value lives.
pub struct ContextFile<T> {
    path: PathBuf,
    content: PhantomData<T>,
    _lock: File,
}

impl Contexts {
    pub(super) fn new(root: &Path) -> Self {
        Self {
            folder: root.join("contexts"),
        }
    }

    pub fn lock(&self, id: &str) -> Result<ContextFile<AgentContext>> {
        ContextFile::lock(json::path_for(&self.folder, id))
    }

    pub fn lock_guarded(&self, session: &str) -> Result<ContextFile<Guarded>> {
        ContextFile::lock(self.guarded_path(session))
    }

    /// Returns what the guards have recorded for a session, which is usually nothing. Takes no lock
    /// and creates no file.
    pub fn guarded(&self, session: &str) -> Guarded {
        json::load_or_default(&self.guarded_path(session))
    }

    pub fn save_last_prompt(&self, session: &str, prompt: Option<PromptKey>) -> Result<()> {
        json::save(
            &self.prompt_path(session),
            &LastPrompt { prompt },
            Durability::Cached,
        )
    }

    pub fn last_prompt(&self, session: &str) -> Option<PromptKey> {
        json::load_or_default::<LastPrompt>(&self.prompt_path(session)).prompt
    }

    fn prompt_path(&self, session: &str) -> PathBuf {
        json::path_for(&self.folder, session).with_extension("prompt")
    }

    fn guarded_path(&self, session: &str) -> PathBuf {
        json::path_for(&self.folder, session).with_extension("guarded")
    }
}

impl<T: Serialize + DeserializeOwned> ContextFile<T> {
    fn lock(path: PathBuf) -> Result<Self> {
        let lock = disk::open_append(&path)?;
        ensure!(
            disk::lock_within(&lock, LOCK_WAIT),
            "another process holds the lock on {}",
            path.display()
        );
        Ok(Self {
            path,
            content: PhantomData,
            _lock: lock,
        })
    }

    /// Returns the file's content, or `None` if the file is new or damaged.
    pub fn load(&self) -> Option<T> {
        json::load(&self.path).unwrap_or(None)
    }

    /// Overwrites the file in place. It cannot be replaced, since the lock is on the file itself.
    pub fn save(&self, content: &T) -> Result<()> {
        disk::overwrite(&self.path, &json::document(content)?)
    }
}
