//! `breaker.json`: the circuit breaker of each account that a writer has run under.

use std::path::Path;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::document::Document;
use super::journal::QueueLock;
use crate::base::disk::Durability;
use crate::model::breaker::Breaker;

#[derive(Default, Serialize, Deserialize)]
struct BreakerFile {
    /// The breaker that changed last. It is stored at the top level, where format 1 kept its single
    /// breaker.
    #[serde(flatten)]
    latest: Breaker,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    others: Vec<Breaker>,
}

pub struct Breakers {
    file: Document<BreakerFile>,
}

impl Breakers {
    pub(super) fn new(root: &Path) -> Self {
        Self {
            file: Document::ours(root.join("breaker.json"), Durability::Cached),
        }
    }

    /// Returns every breaker. A damaged file reads as a closed breaker, since the budget still
    /// limits what failures cost.
    fn all(&self) -> Vec<Breaker> {
        let BreakerFile { latest, mut others } = self.file.load().unwrap_or_default();
        others.push(latest);
        others
    }

    /// Returns the breaker of `account`. If it has none and `adopts_unnamed` is set, a stored
    /// breaker without an account is used instead.
    pub fn load(&self, account: &str, adopts_unnamed: bool) -> Breaker {
        let all = self.all();
        let named = all
            .iter()
            .find(|its| its.account.as_deref() == Some(account));
        if let Some(breaker) = named {
            return breaker.clone();
        }
        let mut breaker = Breaker::default();
        if adopts_unnamed && let Some(unnamed) = all.iter().find(|its| its.account.is_none()) {
            breaker = unnamed.clone();
            breaker.replaces_unnamed = true;
        }
        breaker.account = Some(account.to_owned());
        breaker
    }

    pub(super) fn save(&self, breaker: &Breaker, _lock: &QueueLock<'_>) -> Result<()> {
        let mut others = self.all();
        others.retain(|other| match other.account {
            Some(_) => other.account != breaker.account,
            None => !breaker.replaces_unnamed && *other != Breaker::default(),
        });
        let mut latest = breaker.clone();
        latest.replaces_unnamed = false;
        self.file.save(&BreakerFile { latest, others })
    }
}
