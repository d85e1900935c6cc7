//! The breaker's stored state: the health of a writer as a whole, apart from any one entry.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::error_kind::ErrorKind;
use super::outcome::Recorded;
use crate::base::clock::Time;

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
