//! `hook-facts/`: facts about a session that only a hook can see, since the transcript lacks them.
//! They decide whether the session may be sent to a writer, and under which login. No file is ever
//! deleted.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::cursor::TurnId;
use crate::sys::clock::Time;
use crate::sys::disk::{self, Durability};
use crate::sys::{json, text};

/// What the hooks have recorded about one session.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct SessionHookFacts {
    /// Whether a hook ran with `REFLECT_DISABLED` in its own environment.
    pub disabled: bool,
    /// When the session was resumed or forked with its hooks disabled. Earlier turns may belong to
    /// another session.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub disabled_since: Option<Time>,
    /// The transcript of a disabled session. Its turns must be known even if its record is lost.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub transcript: Option<PathBuf>,
    #[serde(default)]
    pub withheld: WithheldTurns,
    /// Hashes of the prompts with which a stop hook made the agent continue.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub sent_back: Vec<PromptKey>,
    /// Hashes of our own commands, and of their words, which the prompt's hook has carried out.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub commands: Vec<PromptKey>,
    /// The folder of the agent's profile, if it is not the default one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub profile: Option<PathBuf>,
    /// The repositories that the session worked on from a folder outside them, such as a worktree.
    pub repositories: Vec<PathBuf>,
}

impl SessionHookFacts {
    /// Whether a turn in the user's role is a stop hook's or one of our commands, and so teaches nothing.
    pub fn is_aside(&self, words: &str) -> bool {
        if self.sent_back.is_empty() && self.commands.is_empty() {
            return false;
        }
        let key = PromptKey::of(words);
        self.sent_back.contains(&key) || self.commands.contains(&key)
    }
}

/// A hash of a prompt's text, which identifies the prompt.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct PromptKey(u64);

impl PromptKey {
    pub fn of(words: &str) -> Self {
        Self(text::digest_number(words.trim()))
    }
}

/// The ids of the user's turns in a disabled session. They identify forks of that session.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct WithheldTurns {
    /// The length of the transcript when the turns were read.
    pub bytes: u64,
    pub turns: Vec<TurnId>,
}

pub struct HookFacts {
    pub(super) folder: PathBuf,
}

impl HookFacts {
    pub fn new(root: &Path) -> Self {
        Self {
            folder: root.join("hook-facts"),
        }
    }

    fn path(&self, session: &str) -> PathBuf {
        self.folder
            .join(format!("{}.json", text::digest(session, 24)))
    }

    /// Returns the facts of a session. A damaged file might have disabled the session, so it reads
    /// as disabled.
    pub fn get(&self, session: &str) -> SessionHookFacts {
        match json::load(&self.path(session)) {
            Ok(facts) => facts.unwrap_or_default(),
            Err(_) => SessionHookFacts {
                disabled: true,
                ..SessionHookFacts::default()
            },
        }
    }

    /// Returns the facts of every session whose hooks were disabled.
    pub fn disabled(&self) -> Vec<SessionHookFacts> {
        let mut all: Vec<SessionHookFacts> = Vec::new();
        for file in disk::list(&self.folder).unwrap_or_default() {
            all.extend(json::load(&file.path()).unwrap_or(None));
        }
        all.retain(|facts| facts.disabled);
        all
    }

    /// Applies `change` to a session's facts, and saves them if they changed.
    pub fn update(&self, session: &str, change: impl FnOnce(&mut SessionHookFacts)) -> Result<()> {
        let before = self.get(session);
        let mut facts = before.clone();
        change(&mut facts);
        if facts == before {
            return Ok(());
        }
        json::save(&self.path(session), &facts, Durability::Synced)
    }
}
