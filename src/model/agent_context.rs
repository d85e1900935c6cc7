//! What one context of an agent has been given. A context is a session or a sub-agent.

use std::collections::HashSet;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::base::project::Project;
use crate::base::text;

/// Names a rule by its words, so a note that is reworded is another rule and a copy is the same.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct RuleKey(u64);

impl RuleKey {
    pub fn of(rule: &str) -> Self {
        Self(text::digest_number(rule))
    }
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct AgentContext {
    /// Where it began. It keeps that project's notes wherever the agent goes.
    pub folder: Option<PathBuf>,
    pub project: Option<Project>,
    /// It is new or has been compacted, so it is owed the notes of a start.
    pub needs_start: bool,
    pub given: Vec<Given>,
    /// The exported rules that it read in the repository, and that have not been withdrawn.
    pub exported: Vec<String>,
    /// The catalog whose every change it has been told of.
    pub fingerprint: Option<u64>,
    /// It has every note of that catalog that applies, so no prompt needs a search.
    pub has_them_all: bool,
    /// The rules that applied when it last looked, given or not. Any other is new to it.
    pub known: Option<RuleKeys>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Given {
    pub key: RuleKey,
    /// As it was told, so that it can be withdrawn after its note has gone.
    pub rule: String,
    /// It came from the hook of a session's start.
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

    /// Takes in that the agent no longer has these rules.
    pub fn forget(&mut self, is_lost: impl Fn(&Given) -> bool) {
        self.given.retain(|given| !is_lost(given));
        self.needs_start = true;
    }
}

/// Keys as hex digits. There may be thousands, and most prompts have no need to decode them.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct RuleKeys(String);

impl RuleKeys {
    pub fn of(keys: impl Iterator<Item = RuleKey>) -> Self {
        let bytes: Vec<u8> = keys.flat_map(|key| key.0.to_be_bytes()).collect();
        Self(hex::encode(bytes))
    }

    /// `None` if they are damaged.
    pub fn decoded(&self) -> Option<HashSet<RuleKey>> {
        let bytes = hex::decode(&self.0).ok()?;
        let keys = bytes.as_chunks().0.iter();
        Some(keys.map(|key| RuleKey(u64::from_be_bytes(*key))).collect())
    }
}
