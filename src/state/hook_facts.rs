//! `hook-facts/`: what a hook knew of a session that its transcript does not say, and that decides
//! whether it may be sent. Few sessions have a file, and none is ever deleted.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::json;
use crate::base::disk::Durability;
use crate::base::text;

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Facts {
    /// A hook ran with `REFLECT_DISABLED` in its own environment.
    pub disabled: bool,
    /// The repositories that it worked in from a folder outside them, such as a worktree.
    pub repositories: Vec<PathBuf>,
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

    /// Adds to what is known. Nothing is written if nothing is new.
    pub fn add(&self, session: &str, disabled: bool, repository: Option<PathBuf>) -> Result<()> {
        if !disabled && repository.is_none() {
            return Ok(());
        }
        let before = self.get(session);
        let mut facts = before.clone();
        facts.disabled |= disabled;
        if let Some(repository) = repository
            && !facts.repositories.contains(&repository)
        {
            facts.repositories.push(repository);
        }
        if facts == before {
            return Ok(());
        }
        json::save(&self.path(session), &facts, Durability::Synced)
    }
}
