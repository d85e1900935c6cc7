//! Settles a job on the hub. The settlement is computed as for a local entry, but with the job's
//! own retry counters.

use anyhow::Result;
use std::time::Duration;

use crate::app::App;
use crate::drain::settle::{self, EntryHistory, SettleInput, Settled};
use crate::hub::client::Hub;
use crate::hub::client::jobs::{JobSettlement, whole_seconds};
use crate::hub::client::ledger::{Booking, SharedRow};
use crate::hub::sync::aliases::Aliases;
use crate::ids;
use crate::store::hub::job::JobOrigin;
use crate::store::ledger::outcome::{Blame, QueueEffect};
use crate::sys::clock;

/// A snapshot of a job as the caller last saw it. The job is settled only if it has not changed.
pub struct JobSnapshot<'a> {
    pub id: &'a str,
    pub origin: &'a JobOrigin,
    pub call: Option<&'a str>,
    pub is_charged: bool,
    /// A call that was taken for cut off may still bring its answer, which must not be dropped.
    pub has_answer: bool,
}

/// Computes a job's settlement, and writes its row and its change to the job on the hub. Returns
/// `None` if the job had changed. If the job uses a retry, no worker sees it for `rest`.
pub fn settle(
    app: &App,
    hub: &mut Hub,
    job: &JobSnapshot<'_>,
    past: &EntryHistory,
    input: &SettleInput<'_>,
    rest: Duration,
) -> Result<Option<Settled>> {
    let mut settled = settle::settle(input, past, app.settings(), &app.scrubber, clock::now());
    let mut booking = None;
    if let Some(row) = settled.effects.rows.first_mut() {
        row.id.get_or_insert_with(ids::new_id);
        let mut shared = SharedRow {
            row: row.clone(),
            origin: job.origin.clone(),
            taught: input
                .applied()
                .map(|applied| applied.taught.clone())
                .unwrap_or_default(),
        };
        // Each machine fills in its own path or label for the transcript when it copies the row.
        shared.row.transcript.clear();
        if !shared.row.notes.is_empty() || !shared.row.detail.is_empty() {
            shared =
                Aliases::load(&app.state.root, &app.notebook, &app.exclusion)?.hide_in(shared)?;
        }
        booking = Some(Booking::of(&shared)?);
    }
    let mut tries = past.tries.clone();
    if let Some(row) = &settled.job.retry {
        (tries.retries, tries.timeouts) = (row.count, row.timeouts);
    }
    if let Some(row) = settled.job.streaks.last() {
        tries.streak.clone_from(&row.categories);
    }
    let must_rest = tries.retries > past.tries.retries;
    let was_open = hub.settle(&JobSettlement {
        job: job.id,
        call: job.call,
        was_charged: job.is_charged,
        had_answer: job.has_answer,
        effect: settled
            .job
            .edit
            .as_ref()
            .map_or(QueueEffect::Keep, |(_, effect)| *effect),
        rest_seconds: if must_rest { whole_seconds(rest) } else { 0 },
        keeps_answer: settled.result.outcome.effects().blame == Blame::Store,
        tries,
        booking,
    })?;
    Ok(was_open.then_some(settled))
}
