//! `hook-facts/`: what a hook knew of a session that its transcript does not say, and that decides
//! whether it may be sent, and through which login. No file is ever deleted.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::json;
use crate::base::clock::Time;
use crate::base::disk::{self, Durability};
use crate::base::text;
use crate::model::cursor::TurnId;

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Facts {
    /// A hook ran with `REFLECT_DISABLED` in its own environment.
    pub disabled: bool,
    /// When it was resumed or forked in that way. The turns before then may be another session's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub disabled_since: Option<Time>,
    #[serde(default)]
    pub withheld: WithheldTurns,
    /// The prompts with which a stop hook sent the agent back to work.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub sent_back: Vec<PromptKey>,
    /// The folder of the agent's profile, where that is not the usual one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub profile: Option<PathBuf>,
    /// The repositories that it worked in from a folder outside them, such as a worktree.
    pub repositories: Vec<PathBuf>,
}

/// Names a prompt by its words.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct PromptKey(u64);

impl PromptKey {
    pub fn of(words: &str) -> Self {
        Self(text::digest_number(words.trim()))
    }
}

/// What the person said in a session that was switched off, by which its forks are known.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct WithheldTurns {
    /// The length of the transcript when they were read.
    pub bytes: u64,
    pub turns: Vec<TurnId>,
}

pub struct HookFacts {
    pub(super) folder: PathBuf,
}

impl HookFacts {
    pub(super) fn new(root: &Path) -> Self {
        Self {
            folder: root.join("hook-facts"),
        }
    }

    fn path(&self, session: &str) -> PathBuf {
        self.folder
            .join(format!("{}.json", text::digest(session, 24)))
    }

    /// A file that is damaged may have said anything, so it keeps its session back.
    pub fn get(&self, session: &str) -> Facts {
        match json::load(&self.path(session)) {
            Ok(facts) => facts.unwrap_or_default(),
            Err(_) => Facts {
                disabled: true,
                ..Facts::default()
            },
        }
    }

    /// The facts of every session whose hooks were switched off.
    pub fn disabled(&self) -> Vec<Facts> {
        let mut all: Vec<Facts> = Vec::new();
        for file in disk::list(&self.folder).unwrap_or_default() {
            all.extend(json::load(&file.path()).unwrap_or(None));
        }
        all.retain(|facts| facts.disabled);
        all
    }

    /// Changes what is known of a session. Nothing is written if nothing is new.
    pub fn update(&self, session: &str, change: impl FnOnce(&mut Facts)) -> Result<()> {
        let before = self.get(session);
        let mut facts = before.clone();
        change(&mut facts);
        if facts == before {
            return Ok(());
        }
        json::save(&self.path(session), &facts, Durability::Synced)
    }
}
