//! Which notes an agent context has been given. A context is a session or a sub-agent.

use std::collections::HashSet;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::project::Project;
use crate::sys::text;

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
    /// The fingerprint of the index version that the context is up to date with.
    pub fingerprint: Option<u64>,
    /// Whether the context has every applicable note of that index, so no prompt needs a search.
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
