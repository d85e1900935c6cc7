//! `contexts/`: which notes each agent context has been given. A context is a session or a
//! sub-agent. A lost file only gives its notes again, so none is synced to disk.

use std::collections::HashSet;
use std::fs::File;
use std::marker::PhantomData;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, ensure};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::hook_facts::PromptKey;
use crate::project::Project;
use crate::sys::disk::{self, Durability};
use crate::sys::{json, text};

/// A hash of a rule's text. A reworded note gets a new key, and a copy has the same key.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct RuleKey(u64);

impl RuleKey {
    pub fn of(rule: &str) -> Self {
        Self(text::digest_number(rule))
    }
}

/// The recall state of one session or sub-agent.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct AgentContext {
    /// The folder that the context started in. The context keeps that project's notes wherever the
    /// agent goes.
    pub folder: Option<PathBuf>,
    pub project: Option<Project>,
    /// Whether the context is new or was compacted, and so still needs the session-start notes.
    pub needs_start: bool,
    pub given: Vec<GivenRule>,
    /// The exported rules that the agent read in the repository, and that have not been withdrawn.
    pub exported: Vec<String>,
    /// The fingerprint of the catalog version that the context is up to date with.
    pub fingerprint: Option<u64>,
    /// Whether the context has every applicable note of that catalog, so no prompt needs a search.
    pub has_them_all: bool,
    /// The rules that applied at the last check, whether given or not. Any other rule counts as
    /// new.
    pub known: Option<RuleKeys>,
}

/// A rule that was given to an agent context.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct GivenRule {
    pub key: RuleKey,
    /// The rule's text as given, so that it can be withdrawn after its note is gone.
    pub rule: String,
    /// Whether the session-start hook gave the rule.
    pub at_start: bool,
}

impl AgentContext {
    pub fn new(folder: Option<PathBuf>, project: Option<Project>) -> Self {
        Self {
            folder,
            project,
            ..Self::default()
        }
    }

    /// Records that the agent no longer has the rules for which `is_lost` is true, and so needs the
    /// session-start notes again.
    pub fn forget(&mut self, is_lost: impl Fn(&GivenRule) -> bool) {
        self.given.retain(|given| !is_lost(given));
        self.needs_start = true;
    }
}

/// A set of rule keys, encoded as hex. There may be thousands, and most prompts do not need to
/// decode them.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct RuleKeys(String);

impl RuleKeys {
    pub fn of(keys: impl Iterator<Item = RuleKey>) -> Self {
        let bytes: Vec<u8> = keys.flat_map(|key| key.0.to_be_bytes()).collect();
        Self(hex::encode(bytes))
    }

    /// Decodes the keys. Returns `None` if the text is corrupt.
    pub fn decoded(&self) -> Option<HashSet<RuleKey>> {
        let bytes = hex::decode(&self.0).ok()?;
        let keys = bytes.as_chunks().0.iter();
        Some(keys.map(|key| RuleKey(u64::from_be_bytes(*key))).collect())
    }
}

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
    pub folder: PathBuf,
}

/// A context file that is locked for as long as this value lives.
pub struct ContextFile<T> {
    path: PathBuf,
    content: PhantomData<T>,
    _lock: File,
}

impl Contexts {
    pub fn new(root: &Path) -> Self {
        Self {
            folder: root.join("contexts"),
        }
    }

    pub fn lock(&self, id: &str) -> Result<ContextFile<AgentContext>> {
        ContextFile::lock(json::path_for(&self.folder, id))
    }

    pub fn save_last_prompt(&self, session: &str, prompt: Option<PromptKey>) -> Result<()> {
        json::save(
            &self.path_with(session, "prompt"),
            &LastPrompt { prompt },
            Durability::Cached,
        )
    }

    pub fn last_prompt(&self, session: &str) -> Option<PromptKey> {
        json::load_or_default::<LastPrompt>(&self.path_with(session, "prompt")).prompt
    }

    /// Returns the path of one of a session's other files in this folder.
    pub fn path_with(&self, session: &str, extension: &str) -> PathBuf {
        json::path_for(&self.folder, session).with_extension(extension)
    }
}

impl<T: Serialize + DeserializeOwned> ContextFile<T> {
    pub fn lock(path: PathBuf) -> Result<Self> {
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
        disk::overwrite(&self.path, &json::serialize_document(content)?)
    }
}
