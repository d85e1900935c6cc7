//! The breaker's stored state: the health of a writer as a whole, apart from any one entry.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::errors::kind::ErrorKind;
use super::journal::QueueLock;
use super::ledger::Ledger;
use super::ledger::outcome::RecordedOutcome;
use super::migrate;
use crate::sys::clock::Time;
use crate::sys::{disk, json};

/// The circuit breaker state of one writer account.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Breaker {
    pub account: String,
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
    pub outcome: RecordedOutcome,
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
pub(super) struct BreakerFile {
    pub breakers: Vec<Breaker>,
}

/// `breaker.json`, with a breaker for each account that a writer has run under.
pub struct Breakers {
    path: PathBuf,
    ledger: Ledger,
}

impl Breakers {
    pub(super) fn new(root: &Path) -> Self {
        Self {
            path: root.join("breaker.json"),
            ledger: Ledger::new(root),
        }
    }

    /// Returns every breaker. A damaged file reads as closed breakers, since the budget still
    /// limits what failures cost.
    fn all(&self) -> Vec<Breaker> {
        let file = migrate::load_breakers(&self.path, &self.ledger).unwrap_or(None);
        file.unwrap_or_default().breakers
    }

    /// Returns the breaker of `account`, or a closed one if it has none yet.
    pub fn load(&self, account: &str) -> Breaker {
        let saved = self.all().into_iter().find(|it| it.account == account);
        saved.unwrap_or_else(|| Breaker {
            account: account.to_owned(),
            ..Breaker::default()
        })
    }

    pub(super) fn save(&self, breaker: &Breaker, _lock: &QueueLock<'_>) -> Result<()> {
        let mut breakers = self.all();
        breakers.retain(|other| other.account != breaker.account);
        breakers.push(breaker.clone());
        // In place, since it changes with every call. Replacing it makes ext4 write it out at once.
        // It never shrinks, or a kill before it is cut would leave the end of the old content.
        let mut bytes = json::serialize_format_2(&BreakerFile { breakers })?;
        bytes.resize(bytes.len().max(disk::length(&self.path) as usize), b' ');
        disk::overwrite(&self.path, &bytes)
    }
}
