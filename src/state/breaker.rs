//! `breaker.json`: the health of the writer as a whole, apart from any one entry.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::{State, json};
use crate::base::clock::Time;
use crate::base::disk::Durability;
use crate::model::error_kind::ErrorKind;

const BREAKER: &str = "breaker.json";

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Breaker {
    /// The transcripts of the charged failures since the last success.
    pub failed: BTreeSet<String>,
    /// When it opened, or when the last probe failed.
    pub opened_at: Option<Time>,
    /// The last call, unless it succeeded.
    pub fault: Option<Failure>,
    pub last_success: Option<Time>,
    /// Transcripts that drew a provider error, and whether another has succeeded since.
    pub suspects: BTreeMap<String, bool>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Failure {
    pub outcome: String,
    pub kind: ErrorKind,
    pub detail: String,
    pub at: Time,
    /// The first failure since the last success.
    pub since: Time,
}

impl State {
    /// A damaged file reads as closed: the budget still bounds what failures can cost.
    pub fn breaker(&self) -> Breaker {
        json::load_or_default(&self.path(BREAKER))
    }

    pub(super) fn save_breaker(&self, breaker: &Breaker) -> Result<()> {
        json::save(&self.path(BREAKER), breaker, Durability::Cached)
    }
}
