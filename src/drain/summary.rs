//! The summary of a run, and the result of each entry in it.

use std::ops::Not;
use std::path::PathBuf;

use serde::Serialize;
use tracing::info;

use super::gates::hold::{Cause, Hold};
use super::judge::Verdict;
use super::plan::Planned;
use crate::store::hub::job::SyncCounts;
use crate::store::ledger::outcome::{Outcome, QueueEffect};
use crate::store::ledger::row::{NoteChanges, Row};
use crate::store::logs::UNSCRUBBED_TARGET;

/// What a run did, or what a dry run predicts.
#[derive(Default, Serialize)]
pub struct Summary {
    pub dry_run: bool,
    pub results: Vec<EntryResult>,
    /// The planned action for each entry. Only a dry run fills it in.
    pub plan: Vec<Planned>,
    /// Where a slice would be sent. Only a dry run fills in this and `warnings`, the warnings about
    /// the settings.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub receiver: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
    /// The hold that ended the run with work left or, in a dry run, that would.
    pub stopped: Option<Hold>,
    /// The error that ended the whole run, if any.
    pub error: Option<String>,
    /// The result of syncing the notes. It is set only if there is a hub and it was reached.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub synced: Option<SyncCounts>,
}

/// The outcome, cost and note changes of one entry.
#[derive(Serialize)]
pub struct EntryResult {
    pub transcript: PathBuf,
    /// The name of the session's project, if a call was made for it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub project: Option<String>,
    pub outcome: Outcome,
    pub charged: bool,
    pub tokens: u64,
    pub cost_usd: f64,
    /// Whether `cost_usd` is an estimate.
    #[serde(skip_serializing_if = "Not::not")]
    pub estimated: bool,
    pub notes: NoteChanges,
    pub detail: String,
    /// The advice for the user, if the outcome has an error.
    #[serde(skip)]
    pub fix: Option<String>,
    /// The login that the call used, or `None` if there was no call.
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
            project: row.call.project.clone(),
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

    /// Returns a `Fault` hold if this outcome means that the next call would fail too.
    pub(super) fn hold(&self) -> Option<Hold> {
        if self.outcome.ends_run() {
            Some(Hold::new(Cause::Fault, &self.detail, None))
        } else {
            None
        }
    }
}

impl Summary {
    /// Whether the debounce or another drain's lock stopped the run. Such a run shows nothing about
    /// the health of the state folder.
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

    /// Writes the summary lines to the log in reflect's format, if any entry was settled.
    pub(super) fn log(&self, still_queued: usize) {
        let processed = self.results.len();
        if processed == 0 {
            return;
        }
        let ok = self.count(Outcome::is_success);
        let retryable = self.count(|outcome| outcome.effects().queue.stays_queued());
        let tail = self.count(|outcome| outcome.effects().queue == QueueEffect::Tail);
        let kept = still_queued.saturating_sub(tail);
        info!(target: UNSCRUBBED_TARGET, "queue rewritten: kept={kept} entries");
        info!(
            target: UNSCRUBBED_TARGET,
            "summary: processed={processed} ok={ok} perm_skip={} retryable_fail={retryable} \
             retry_tail={tail}",
            processed - ok - retryable,
        );
    }
}
