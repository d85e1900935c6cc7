//! One row of the ledger: an entry's outcome and its cost.

use std::path::PathBuf;

use chrono::NaiveDate;
use serde::{Deserialize, Serialize};

use super::outcome::{Outcome, RecordedOutcome};
use super::usage::Usage;
use crate::ids::{HarnessName, LineId, NoteId, WriterName};
use crate::store::queue::entry::Trigger;
use crate::sys::clock::Time;

/// One row of the ledger.
#[derive(Clone, Debug)]
pub struct Row {
    /// The row's id. Every row that we have written has one, and no row of reflect's does.
    pub id: Option<String>,
    /// The row's time. `None` only for a row of reflect's that has no readable time.
    pub at: Option<Time>,
    /// The UTC day whose caps the row counts against.
    pub day: Option<NaiveDate>,
    pub outcome: RecordedOutcome,
    /// The entry's transcript, or empty if the row concerns no particular transcript.
    pub transcript: PathBuf,
    pub line: Option<LineId>,
    pub session: Option<String>,
    pub queued_at: Option<Time>,
    pub trigger: Option<Trigger>,
    pub call: CallFacts,
    pub bill: Bill,
    pub notes: NoteChanges,
    pub detail: String,
}

/// The details of a ledger row's writer call. All fields are empty if the outcome needed no call.
#[derive(Clone, Debug, Default)]
pub struct CallFacts {
    pub writer: Option<WriterName>,
    /// reflect's classification of the writer's output, such as `valid` or `prose`.
    pub output_class: String,
    pub auth_source: Option<String>,
    pub prompt_chars: Option<usize>,
    /// The hash of the slice that was sent. Earlier releases recorded none.
    pub slice_hash: Option<u32>,
    /// The session's harness. This and `project` are set only if the call was for a session.
    pub harness: Option<HarnessName>,
    pub project: Option<String>,
}

/// What a row counts against the budgets.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Bill {
    /// 1 if the row counts against the call caps.
    pub calls: u64,
    pub model: String,
    pub turns: u64,
    pub tokens: u64,
    pub usage: Usage,
    pub usd: f64,
    /// Whether the dollars are our estimate. The tokens are too if the writer reported none.
    pub estimated: bool,
    /// Whether the user approved this cost for one run. It then counts only against the monthly cap.
    pub approved: bool,
}

impl Bill {
    pub fn has_estimated_dollars(&self) -> bool {
        self.estimated && self.usd > 0.0
    }
}

/// The notes that one answer touched.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct NoteChanges {
    pub created: Vec<NoteId>,
    pub held: Vec<NoteId>,
    pub updated: Vec<NoteId>,
    pub archived: Vec<NoteId>,
    /// The notes whose lesson the user had to repeat, which does not count as a success.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub repeated: Vec<NoteId>,
    /// The notes in use that got new words.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub reworded: Vec<NoteId>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub candidates: Vec<NoteId>,
}

impl NoteChanges {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    pub fn ids(&self) -> impl Iterator<Item = &NoteId> {
        [
            &self.created,
            &self.held,
            &self.updated,
            &self.archived,
            &self.repeated,
            &self.reworded,
            &self.candidates,
        ]
        .into_iter()
        .flatten()
    }

    /// Returns how many notes were created, held or given a proof.
    pub fn lessons(&self) -> usize {
        self.created.len() + self.held.len() + self.updated.len()
    }
}

impl Row {
    /// Creates a row that has only a time and an outcome.
    pub fn new(at: Time, outcome: Outcome) -> Self {
        Self {
            id: None,
            at: Some(at),
            day: Some(at.date_naive()),
            outcome: RecordedOutcome::Known(outcome),
            transcript: PathBuf::new(),
            line: None,
            session: None,
            queued_at: None,
            trigger: None,
            call: CallFacts::default(),
            bill: Bill::default(),
            notes: NoteChanges::default(),
            detail: String::new(),
        }
    }

    pub fn is_charged(&self) -> bool {
        self.bill.calls > 0
    }

    pub fn is_success(&self) -> bool {
        self.outcome.is_success()
    }

    /// Whether the entry was tried and that failed, whether or not it was charged.
    pub fn is_failed_try(&self) -> bool {
        !self.is_success() && (self.is_charged() || self.outcome.is_retryable_failure())
    }
}
