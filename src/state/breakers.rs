//! `breaker.json`.

use std::path::Path;

use anyhow::Result;

use super::document::Document;
use super::journal::QueueLock;
use crate::base::disk::Durability;
use crate::model::breaker::Breaker;

pub struct Breakers {
    file: Document<Breaker>,
}

impl Breakers {
    pub(super) fn new(root: &Path) -> Self {
        Self {
            file: Document::ours(root.join("breaker.json"), Durability::Cached),
        }
    }

    /// A damaged file reads as closed: the budget still bounds what failures can cost.
    pub fn load(&self) -> Breaker {
        self.file.load().unwrap_or_default()
    }

    pub(super) fn save(&self, breaker: &Breaker, _lock: &QueueLock<'_>) -> Result<()> {
        self.file.save(breaker)
    }
}
