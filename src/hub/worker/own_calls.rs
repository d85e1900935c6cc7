//! Calls about this machine's own files: a skill to refresh, or notes to tidy. They stay in the
//! local queue and are made as without a hub, but each is first reserved in the member's budget.

use anyhow::Result;
use chrono::Days;

use super::{claim, mirror};
use crate::drain::Flow;
use crate::drain::job::Job;
use crate::drain::run::Run;
use crate::hub::client::Hub;
use crate::hub::client::ledger::Booking;
use crate::scrub::Scrubber;
use crate::store::State;
use crate::store::queue::entry::QueueLine;
use crate::sys::clock;

pub(super) type OwnCall = (QueueLine, Job);

/// How many days back the ledger is searched for a reservation's row. A reservation with no row
/// stays at its estimate.
const DAYS_SEARCHED: u64 = 2;

pub(super) fn make(run: &mut Run<'_>, hub: &mut Hub, calls: &[OwnCall]) -> Flow {
    for (line, job) in calls {
        if run.app.settings().hub_work && !run.pass.has_tried(line) {
            run.check_interrupt()?;
            make_one(run, hub, line, job)?;
        }
    }
    Ok(())
}

fn make_one(run: &mut Run<'_>, hub: &mut Hub, line: &QueueLine, job: &Job) -> Flow {
    let app = run.app;
    let attempts = &app.state.hub.attempts;
    let mut settings = app.settings().clone();
    let mut hold = None;
    let reserved = hub.transaction(|hub| {
        let spending = hub.lock_spending()?;
        spending.budget.apply_to(&mut settings);
        let gates = claim::gates_for(&app.config, &app.state, &settings, job, &spending);
        hold = run.pass.hold_for(job.priority, &gates);
        if hold.is_some() {
            return Ok(None);
        }
        let attempt = job.attempt(line, &gates, &settings);
        if !job.writer.is_free() {
            attempts.create_spool(&attempt.id)?;
            hub.book(&[Booking::reservation(
                &attempt,
                &claim::estimated_bill(&attempt, job.writer, &settings),
            )])?;
        }
        Ok(Some((attempt, spending)))
    })?;
    let Some((attempt, spending)) = reserved else {
        if let Some(hold) = hold {
            run.pass.close(&job.account(), hold)?;
        }
        return Ok(());
    };
    // From here on the call may be made, so no later run may take its reservation back.
    attempts.remove_spool(&attempt.id)?;
    run.call_writer(
        line,
        job,
        attempt,
        &claim::gates_for(&app.config, &app.state, &settings, job, &spending),
    )
}

/// Replaces the hub's estimates for this machine's skill and tidy calls with their actual cost.
pub(super) fn report(state: &State, scrubber: &Scrubber, hub: &mut Hub) -> Result<()> {
    let reserved = hub.reservations_without_job()?;
    if reserved.is_empty() {
        return Ok(());
    }
    let mut rows = Vec::new();
    let first_day = clock::now().date_naive() - Days::new(DAYS_SEARCHED);
    state.ledger.since(first_day, |row| {
        if row.id.as_ref().is_some_and(|id| reserved.contains(id)) {
            rows.push(row);
        }
    })?;
    mirror::book_spend(&state.hub, scrubber, hub, rows)
}
