//! What a run has to report.

use serde::Serialize;

use super::hold::Hold;
use super::plan::Planned;
use crate::model::outcome::{Outcome, QueueEffect};
use crate::model::row::{NoteChanges, Row};

#[derive(Default, Serialize)]
pub struct Summary {
    pub dry_run: bool,
    pub results: Vec<Settled>,
    /// Only in a dry run.
    pub plan: Vec<Planned>,
    /// What ended the run with work left, or would.
    pub stopped: Option<Hold>,
    /// A fault of the run as a whole.
    pub error: Option<String>,
    /// Calls of an earlier run that this one settled.
    #[serde(skip)]
    pub(super) recovered: u64,
    #[serde(skip)]
    calls: u64,
}

#[derive(Serialize)]
pub struct Settled {
    pub transcript: String,
    #[serde(serialize_with = "as_name")]
    pub outcome: Outcome,
    pub charged: bool,
    pub tokens: u64,
    pub cost_usd: f64,
    pub notes: NoteChanges,
    pub detail: String,
}

fn as_name<S: serde::Serializer>(outcome: &Outcome, to: S) -> Result<S::Ok, S::Error> {
    to.collect_str(outcome)
}

impl Summary {
    pub(super) fn add(&mut self, row: &Row, outcome: Outcome) {
        self.calls += row.bill.calls;
        self.results.push(Settled {
            transcript: row.transcript.display().to_string(),
            outcome,
            charged: row.bill.calls > 0,
            tokens: row.bill.tokens,
            cost_usd: row.bill.usd,
            notes: row.notes.clone(),
            detail: row.detail.clone(),
        });
    }

    /// The slots that this run has used.
    pub(super) fn charged(&self) -> u64 {
        self.calls - self.recovered
    }

    pub fn count(&self, wanted: impl Fn(Outcome) -> bool) -> usize {
        self.results
            .iter()
            .filter(|result| wanted(result.outcome))
            .count()
    }

    pub fn has_failure(&self) -> bool {
        self.error.is_some() || self.count(Outcome::is_failure) > 0
    }

    pub(super) fn log_line(&self) -> String {
        let with = |effects: &[QueueEffect]| {
            self.count(|outcome| {
                !outcome.is_success() && effects.contains(&outcome.effects().queue)
            })
        };
        format!(
            "summary: processed={} ok={} perm_skip={} retryable_fail={} retry_tail={}",
            self.results.len(),
            self.count(Outcome::is_success),
            with(&[QueueEffect::Remove, QueueEffect::Archive]),
            with(&[QueueEffect::Keep, QueueEffect::Tail]),
            with(&[QueueEffect::Tail]),
        )
    }
}
