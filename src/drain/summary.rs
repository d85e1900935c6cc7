//! What a run has to report.

use std::ops::Not;
use std::path::PathBuf;

use serde::Serialize;
use tracing::info;

use super::hold::{Cause, Hold};
use super::judge::Verdict;
use super::plan::Planned;
use crate::model::hub::Synced;
use crate::model::outcome::{Outcome, QueueEffect};
use crate::model::row::{NoteChanges, Row};
use crate::state::logs::OWN_WORDS;

#[derive(Default, Serialize)]
pub struct Summary {
    pub dry_run: bool,
    pub results: Vec<EntryResult>,
    /// Only in a dry run.
    pub plan: Vec<Planned>,
    /// Only in a dry run: where an excerpt would go, and what is doubtful in the settings.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub receiver: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
    /// What ended the run with work left, or would.
    pub stopped: Option<Hold>,
    /// A fault of the run as a whole.
    pub error: Option<String>,
    /// Only with a hub, once it has answered.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub synced: Option<Synced>,
}

/// What became of one entry.
#[derive(Serialize)]
pub struct EntryResult {
    pub transcript: PathBuf,
    pub outcome: Outcome,
    pub charged: bool,
    pub tokens: u64,
    pub cost_usd: f64,
    /// Whether those dollars are our guess.
    #[serde(skip_serializing_if = "Not::not")]
    pub estimated: bool,
    pub notes: NoteChanges,
    pub detail: String,
    /// What to do about it, if it has an error.
    #[serde(skip)]
    pub fix: Option<String>,
    /// Whose login was called, if any.
    #[serde(skip)]
    pub account: Option<String>,
}

impl EntryResult {
    pub(super) fn of(row: &Row, verdict: &Verdict, account: Option<String>) -> Self {
        let outcome = verdict.outcome;
        let usual_fix = outcome
            .effects()
            .error
            .map(|(_, kind)| kind.fix().to_owned());
        Self {
            transcript: row.transcript.clone(),
            outcome,
            charged: row.is_charged(),
            tokens: row.bill.tokens,
            cost_usd: row.bill.usd,
            estimated: row.bill.has_estimated_dollars(),
            notes: row.notes.clone(),
            detail: row.detail.clone(),
            fix: verdict.fix.clone().or(usual_fix),
            account,
        }
    }

    /// The hold with which this result ends the run, if it does.
    pub(super) fn hold(&self) -> Option<Hold> {
        if self.outcome.ends_run() {
            Some(Hold::new(Cause::Fault, &self.detail, None))
        } else {
            None
        }
    }
}

impl Summary {
    /// Whether the run left the work to another, and so shows nothing about the state's health.
    pub(super) fn never_began(&self) -> bool {
        let cause = self.stopped.as_ref().map(|hold| hold.cause);
        matches!(cause, Some(Cause::Debounce | Cause::Locked))
    }

    pub(super) fn new(dry_run: bool) -> Self {
        Self {
            dry_run,
            ..Self::default()
        }
    }

    pub fn count(&self, is_wanted: impl Fn(Outcome) -> bool) -> usize {
        self.results
            .iter()
            .filter(|result| is_wanted(result.outcome))
            .count()
    }

    pub fn has_failure(&self) -> bool {
        self.error.is_some() || self.count(Outcome::is_failure) > 0
    }

    /// Writes reflect's closing lines to the log, if any entry was settled.
    pub(super) fn log(&self, still_queued: usize) {
        let processed = self.results.len();
        if processed == 0 {
            return;
        }
        let ok = self.count(Outcome::is_success);
        let retryable = self.count(|outcome| outcome.effects().queue.stays_queued());
        let tail = self.count(|outcome| outcome.effects().queue == QueueEffect::Tail);
        let kept = still_queued.saturating_sub(tail);
        info!(target: OWN_WORDS, "queue rewritten: kept={kept} entries");
        info!(
            target: OWN_WORDS,
            "summary: processed={processed} ok={ok} perm_skip={} retryable_fail={retryable} \
             retry_tail={tail}",
            processed - ok - retryable,
        );
    }
}
