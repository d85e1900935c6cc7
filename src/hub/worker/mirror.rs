//! Copies the hub's ledger rows, jobs and budget into the state folder. Every view reads them from
//! there, like this machine's own data, and so keeps working while the hub is down.

use std::collections::HashSet;

use anyhow::{Context, Result};

use crate::config::Settings;
use crate::drain::gates::budget::first_of_month;
use crate::drain::judge::Verdict;
use crate::drain::settle::{self, EntryHistory, SettleInput};
use crate::hub::client::ledger::{Booking, SharedRow, StoredRow};
use crate::hub::client::{Hub, Member};
use crate::hub::{budget, files};
use crate::notes::learn::revise::Applied;
use crate::scrub::Scrubber;
use crate::store::State;
use crate::store::errors::ErrorLog;
use crate::store::errors::kind::ClearedBy;
use crate::store::hub::job::JobOrigin;
use crate::store::hub::origins::OriginResolver;
use crate::store::hub::{HubFiles, Mirror};
use crate::store::journal::{QueueLock, Settlement};
use crate::store::ledger::outcome::{Blame, RecordedOutcome};
use crate::store::ledger::row::{CallFacts, Row};
use crate::store::queue::counters::Tries;
use crate::sys::{clock, fault};

const BATCH_ROWS: usize = 2500;

/// Returns this machine's member record from the hub. On first contact, uploads this month's spend,
/// and the local budget if the member has none. Does the same for a hub that has lost them.
pub fn enrol(
    settings: &Settings,
    state: &State,
    scrubber: &Scrubber,
    hub: &mut Hub,
) -> Result<Member> {
    Ok(handshake(settings, state, scrubber, hub)?.0)
}

fn handshake(
    settings: &Settings,
    state: &State,
    scrubber: &Scrubber,
    hub: &mut Hub,
) -> Result<(Member, Mirror)> {
    let known = state.hub.mirror.load();
    let rows_until = known.as_ref().map_or(0, |known| known.rows_until);
    let mut member = hub.member_since(rows_until)?;
    if let Some(known) = &known
        && known.budget_revision > member.budget_revision
    {
        hub.restore_budget(&known.budget, known.budget_revision)?;
        member = hub.member_since(rows_until)?;
    } else if member.budget.is_none() {
        hub.set_budget(&serde_json::Map::new(), &budget::of(settings))?;
        member = hub.member_since(rows_until)?;
    }
    let mut mirror = Mirror {
        identity: member.identity.clone(),
        rows_until,
        budget: member.budget.clone().context("the hub has no budget")?,
        budget_revision: member.budget_revision,
    };
    if known.is_none() || member.has_lost_rows {
        let today = clock::now().date_naive();
        let mut rows = Vec::new();
        state
            .ledger
            .spending_since(first_of_month(today), |row| rows.push(row))?;
        rows.retain(|row| row.id.is_some());
        rows.reverse();
        book_spend(&state.hub, scrubber, hub, rows)?;
        mirror.rows_until = 0;
    }
    if known.as_ref() != Some(&mirror) {
        state.hub.mirror.save(&mirror)?;
    }
    Ok((member, mirror))
}

/// Uploads the cost of these rows to the hub, without their transcript, session, project, notes or
/// detail.
pub(super) fn book_spend(
    hub_files: &HubFiles,
    scrubber: &Scrubber,
    hub: &mut Hub,
    rows: Vec<Row>,
) -> Result<()> {
    let origin = JobOrigin {
        machine: scrubber.clean(&files::machine_name(hub_files)?),
        ..JobOrigin::default()
    };
    let mut bookings = Vec::new();
    for row in rows {
        bookings.push(Booking::of(&SharedRow {
            row: Row {
                transcript: Default::default(),
                session: None,
                trigger: None,
                notes: Default::default(),
                detail: String::new(),
                call: CallFacts {
                    project: None,
                    slice_hash: None,
                    ..row.call
                },
                ..row
            },
            origin: origin.clone(),
            taught: Vec::new(),
        })?);
    }
    hub.book(&bookings)
}

/// Updates the local copy of the hub's rows, jobs and budget. Returns the member record.
pub fn refresh(
    settings: &Settings,
    state: &State,
    scrubber: &Scrubber,
    hub: &mut Hub,
) -> Result<Member> {
    let files = &state.hub;
    let (member, mut mirror) = handshake(settings, state, scrubber, hub)?;
    let jobs = hub.jobs()?;
    let mut rows = Vec::new();
    loop {
        let page = hub.rows_after(mirror.rows_until)?;
        match page.last() {
            Some(last) if last.revision > mirror.rows_until => mirror.rows_until = last.revision,
            _ => break,
        }
        rows.extend(page.iter().filter_map(StoredRow::read));
    }
    if !rows.is_empty() {
        copy_rows(state, scrubber, rows)?;
        fault::kill_point("hub-rows-copied");
        files.mirror.save(&mirror)?;
    }
    if files.jobs.load().as_ref() != Some(&jobs) {
        files.jobs.save(&jobs)?;
    }
    Ok(member)
}

/// Adds the hub's rows to the local ledger, skipping those that it already has.
fn copy_rows(state: &State, scrubber: &Scrubber, rows: Vec<SharedRow>) -> Result<()> {
    let Some(first_day) = rows.iter().filter_map(|shared| shared.row.day).min() else {
        return Ok(());
    };
    let lock = QueueLock::take(state)?;
    // A row without an id would be mistaken for one of reflect's, so it is skipped as if known.
    let mut known = HashSet::from([None]);
    state.ledger.since(first_day, |row| {
        known.insert(row.id);
    })?;
    let places = OriginResolver::new(state);
    let mut batch = Settlement::default();
    for mut shared in rows {
        if !known.insert(shared.row.id.clone()) {
            continue;
        }
        shared.row.transcript = places.subject(&shared.origin).name().to_owned();
        let told = local_effects_of_row(state, scrubber, &places, &shared);
        // A marker change is written at once, since the session's next row must see it.
        let has_marker = !told.results.is_empty();
        batch.merge(told);
        batch.rows.push(shared.row);
        if has_marker || batch.rows.len() >= BATCH_ROWS {
            write(&state.errors, std::mem::take(&mut batch), &lock)?;
        }
    }
    write(&state.errors, batch, &lock)
}

fn write(errors: &ErrorLog, batch: Settlement, lock: &QueueLock<'_>) -> Result<()> {
    if batch.rows.is_empty() {
        return Ok(());
    }
    let mut cured = HashSet::new();
    for row in &batch.rows {
        let transcript = row.transcript.to_string_lossy().into_owned();
        if row.is_success() {
            cured.insert(transcript);
        } else {
            cured.remove(&transcript);
        }
    }
    lock.settle(batch)?;
    errors.clear_resolved(|record, kind| {
        let transcript = record.context["transcript_path"].as_str();
        kind.cleared_by() == Some(ClearedBy::Entry)
            && transcript.is_some_and(|path| cured.contains(path))
    });
    Ok(())
}

/// Returns the local errors and marker update that follow from a row copied from the hub.
fn local_effects_of_row(
    state: &State,
    scrubber: &Scrubber,
    places: &OriginResolver<'_>,
    shared: &SharedRow,
) -> Settlement {
    let SharedRow {
        row,
        origin,
        taught,
    } = shared;
    if origin.session.is_empty() {
        return Settlement::default();
    }
    let RecordedOutcome::Known(outcome) = &row.outcome else {
        return Settlement::default();
    };
    let line = places.line("", origin);
    let verdict = Verdict::new(*outcome, &row.detail);
    let ending = SettleInput::of_line(&line, &verdict);
    let applied = Applied {
        changes: row.notes.clone(),
        taught: taught.clone(),
        dropped: Vec::new(),
    };
    let now = clock::now();
    let past = EntryHistory::read(&ending, Tries::default(), state);
    let mut told = Settlement {
        findings: settle::findings(&ending, scrubber),
        results: Vec::from_iter(settle::session_result(
            &ending,
            row,
            Some(&applied),
            &past,
            now,
        )),
        ..Settlement::default()
    };
    let is_ours = places.is_ours(origin);
    if !is_ours {
        told.results.clear();
    }
    // A login or storage failure is reported only by the machine that had it, and a machine that
    // has just joined need not report other machines' old errors.
    let is_old = row
        .at
        .is_none_or(|at| clock::older_than(at, clock::DAY, now));
    if matches!(outcome.effects().blame, Blame::Outage | Blame::Store) || (is_old && !is_ours) {
        told.findings.clear();
    }
    told
}
