//! The breaker's stored state: the health of a writer as a whole, apart from any one entry.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::errors::kind::ErrorKind;
use super::journal::QueueLock;
use super::ledger::outcome::Recorded;
use crate::sys::clock::Time;
use crate::sys::disk::Durability;
use crate::sys::document::Document;

/// The circuit breaker state of one writer account.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Breaker {
    /// The account that this breaker tracks. `None` in a file from when there was only one breaker.
    pub account: Option<String>,
    /// Whether saving this breaker removes the stored breaker that has no account.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub replaces_unnamed: bool,
    /// The transcripts of the charged failures since the last success.
    pub failed: BTreeSet<PathBuf>,
    /// When the breaker opened, or when the last probe failed.
    pub opened_at: Option<Time>,
    /// The failure of the last call, or `None` if that call succeeded.
    pub fault: Option<LastFault>,
    pub last_success: Option<Time>,
    /// The transcripts that got a provider error, each with whether another transcript has
    /// succeeded since.
    pub suspects: BTreeMap<PathBuf, bool>,
}

/// The latest failure in an unbroken series of failed writer calls.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LastFault {
    pub outcome: Recorded,
    pub kind: ErrorKind,
    pub detail: String,
    pub at: Time,
    /// The time of the first failure since the last success.
    pub since: Time,
    /// How many failures have followed the first.
    #[serde(default)]
    pub repeats: u64,
}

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
