//! Answers to an operator's questions. Nothing here calls a model or repairs anything.

pub mod doctor;
pub mod watchdog;

use std::time::Duration;

/// An end hook takes milliseconds, and a harness kills it after ten seconds.
const HOOK_PATIENCE: Duration = Duration::from_secs(60);
