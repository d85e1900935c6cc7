//! A condition as one check saw it, with the particulars.

use crate::model::condition::Condition;
use crate::model::error_kind::ErrorKind;
use crate::model::finding::Severity;

/// Its texts are for a person, and are not yet scrubbed.
pub struct Observation {
    pub condition: Condition,
    /// What was seen.
    pub state: String,
    /// The likely reason.
    pub likely: String,
    pub fix: String,
    /// Where reflect's watchdog has a record of its own for this, that record.
    pub record: Option<Record>,
    /// Figures for the record's context.
    pub figures: Vec<(&'static str, String)>,
}

/// The same kind and message give the same error id as reflect's, so the two merge.
pub struct Record {
    pub severity: Severity,
    pub kind: ErrorKind,
    pub message: String,
}

impl Observation {
    pub(super) fn new(condition: Condition, state: impl Into<String>) -> Self {
        Self {
            condition,
            state: state.into(),
            likely: String::new(),
            fix: String::new(),
            record: None,
            figures: Vec::new(),
        }
    }

    /// With the table's sentence for its state.
    pub(super) fn plain(condition: Condition) -> Self {
        Self::new(condition, condition.showing().sentence)
    }

    pub(super) fn well(state: impl Into<String>) -> Self {
        Self::new(Condition::Well, state)
    }

    pub(super) fn is_well(&self) -> bool {
        self.condition == Condition::Well
    }

    pub(super) fn likely(mut self, likely: impl Into<String>) -> Self {
        self.likely = likely.into();
        self
    }

    pub(super) fn fix(mut self, fix: impl Into<String>) -> Self {
        self.fix = fix.into();
        self
    }

    pub(super) fn record(
        mut self,
        severity: Severity,
        kind: ErrorKind,
        message: impl Into<String>,
    ) -> Self {
        self.record = Some(Record {
            severity,
            kind,
            message: message.into(),
        });
        self
    }

    pub(super) fn figure(mut self, name: &'static str, value: impl ToString) -> Self {
        self.figures.push((name, value.to_string()));
        self
    }
}
