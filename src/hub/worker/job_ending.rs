//! Settles a job on the hub. The settlement is computed as for a local entry, but with the job's
//! own retry counters.

use anyhow::Result;

use crate::app::App;
use crate::drain::settle::{self, EntryHistory, SettleInput, Settled};
use crate::hub::client::Hub;
use crate::hub::client::jobs::{JobSettlement, whole_seconds};
use crate::hub::client::ledger::{Booking, SharedRow};
use crate::hub::sync::aliases::Aliases;
use crate::ids;
use crate::store::hub::job::JobOrigin;
use crate::store::ledger::outcome::{Blame, QueueEffect};
use crate::store::queue::counters::{Counters, RetryRow, StreakRow, Tries};
use crate::sys::clock;

/// A snapshot of a job as the caller last saw it. The job is settled only if it has not changed.
pub struct JobSnapshot<'a> {
    pub id: &'a str,
    pub origin: &'a JobOrigin,
    pub tries: Tries,
    pub call: Option<&'a str>,
    pub is_charged: bool,
}

/// Computes a job's settlement and writes the hub's part of it. Returns the remaining, local part,
/// and whether the job was still open.
pub fn settle(
    app: &App,
    hub: &mut Hub,
    job: JobSnapshot<'_>,
    ending: &SettleInput<'_>,
) -> Result<(Settled, bool)> {
    let past = EntryHistory {
        tries: job.tries,
        ..EntryHistory::read(ending, &Counters::default(), &app.state)
    };
    let mut settled = settle::settle(ending, &past, app.settings(), &app.scrubber, clock::now());
    let settlement = &mut settled.settlement;

    let mut booking = None;
    if let Some(row) = settlement.rows.first_mut() {
        row.id.get_or_insert_with(ids::new_id);
        let mut shared = SharedRow {
            row: row.clone(),
            origin: job.origin.clone(),
            taught: ending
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
    let retries_before = past.tries.retries;
    let tries = tries_after(past.tries, &settlement.retries, &settlement.streaks);
    let effect = settlement
        .edits
        .pop()
        .map_or(QueueEffect::Keep, |(_, effect)| effect);
    let must_rest = effect == QueueEffect::Tail && tries.retries > retries_before;
    let was_open = hub.settle(&JobSettlement {
        job: job.id,
        call: job.call,
        was_charged: job.is_charged,
        effect,
        rest_seconds: must_rest.then(|| whole_seconds(app.settings().debounce_sec)),
        keeps_answer: settled.result.outcome.effects().blame == Blame::Store,
        tries,
        booking,
    })?;
    settlement.retries.clear();
    settlement.streaks.clear();
    settlement.attempt = None;
    Ok((settled, was_open))
}

/// Returns the counters as they are after these rows, which must all be for one transcript.
fn tries_after(mut tries: Tries, retries: &[RetryRow], streaks: &[StreakRow]) -> Tries {
    if let Some(row) = retries.last() {
        (tries.retries, tries.timeouts) = (row.count, row.timeouts);
    }
    if let Some(row) = streaks.last() {
        tries.streak.clone_from(&row.categories);
    }
    tries
}
