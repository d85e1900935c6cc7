//! The result of one health check: a condition, with its details.

use super::condition::Condition;
use super::finding::Severity;
use super::kind::ErrorKind;

/// A condition that a check detected, with its likely cause and its fix. The texts are for the
/// user, and are not yet scrubbed.
pub struct Observation {
    pub condition: Condition,
    /// A description of what the check found.
    pub state: String,
    /// The likely reason.
    pub likely: String,
    pub fix: String,
    /// The error record that reflect's watchdog writes for this condition, if it writes one.
    pub record: Option<WatchdogRecord>,
    /// Named values for the `context` of the error record.
    pub figures: Vec<(&'static str, String)>,
}

/// An error record as reflect's watchdog writes it. The same kind and message give the same error
/// id as reflect's, so the two records merge.
pub struct WatchdogRecord {
    pub severity: Severity,
    pub kind: ErrorKind,
    pub message: String,
}

impl Observation {
    pub fn new(condition: Condition, state: impl Into<String>) -> Self {
        Self {
            condition,
            state: state.into(),
            likely: String::new(),
            fix: String::new(),
            record: None,
            figures: Vec::new(),
        }
    }

    /// Creates an observation whose `state` is the condition's standard sentence.
    pub fn with_default_text(condition: Condition) -> Self {
        Self::new(condition, condition.display().sentence)
    }

    pub fn healthy(state: impl Into<String>) -> Self {
        Self::new(Condition::Well, state)
    }

    pub fn is_healthy(&self) -> bool {
        self.condition == Condition::Well
    }

    pub fn likely(mut self, likely: impl Into<String>) -> Self {
        self.likely = likely.into();
        self
    }

    pub fn fix(mut self, fix: impl Into<String>) -> Self {
        self.fix = fix.into();
        self
    }

    pub fn record(
        mut self,
        severity: Severity,
        kind: ErrorKind,
        message: impl Into<String>,
    ) -> Self {
        self.record = Some(WatchdogRecord {
            severity,
            kind,
            message: message.into(),
        });
        self
    }

    pub fn figure(mut self, name: &'static str, value: impl ToString) -> Self {
        self.figures.push((name, value.to_string()));
        self
    }
}
