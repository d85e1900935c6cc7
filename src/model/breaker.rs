//! The health of a writer as a whole, apart from any one entry.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::error_kind::ErrorKind;
use super::outcome::Recorded;
use crate::base::clock::Time;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Breaker {
    /// Whose health this is. `None` in a file that was written when there was only one breaker.
    pub account: Option<String>,
    /// Whether it takes the place of a breaker that names no account, once it is saved.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub replaces_unnamed: bool,
    /// The transcripts of the charged failures since the last success.
    pub failed: BTreeSet<PathBuf>,
    /// When it opened, or when the last probe failed.
    pub opened_at: Option<Time>,
    /// The last call, unless it succeeded.
    pub fault: Option<LastFault>,
    pub last_success: Option<Time>,
    /// Transcripts that drew a provider error, and whether another has succeeded since.
    pub suspects: BTreeMap<PathBuf, bool>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LastFault {
    pub outcome: Recorded,
    pub kind: ErrorKind,
    pub detail: String,
    pub at: Time,
    /// The first failure since the last success.
    pub since: Time,
    /// How many failures have followed that one.
    #[serde(default)]
    pub repeats: u64,
}
