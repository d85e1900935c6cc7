//! The checks of the ledger: what holds calls back, and what the calls have yielded.

use std::ops::ControlFlow;

use super::{Check, Level, Patient};
use crate::base::clock;
use crate::drain::breaker::{self, Position};
use crate::drain::gates::Gates;
use crate::drain::hold::{Cause, Hold};
use crate::model::error_kind::ErrorKind;
use crate::model::outcome::Outcome;

/// Most sessions teach nothing, but hardly this many in a row.
const EMPTY_ANSWERS: usize = 20;
const FAILED_CALLS: usize = 3;

pub fn gates(patient: &Patient<'_>) -> Check {
    let gates = match Gates::of_timer(patient.app) {
        Ok(gates) => gates,
        Err(error) => {
            return Check::broken(
                "state_unreadable",
                format!("{error:#}"),
                "No call is made until it can be read.",
                "make that file readable",
            );
        }
    };
    let (spend, now) = (&gates.spend, patient.now);
    let last_error = gates
        .breaker
        .fault
        .as_ref()
        .map(|fault| format!(" The last error: {}", fault.detail))
        .unwrap_or_default();
    let until = |hold: &Hold| {
        hold.until
            .map(|until| format!("; work resumes {}", clock::relative(until, now)))
            .unwrap_or_default()
    };

    match gates.limit(false) {
        Some(hold) if gates.is_budget_burned() => Check::broken(
            "budget_burned",
            format!(
                "today's budget was burned by {} failures and no success{}",
                spend.failures,
                until(&hold)
            ),
            format!("This is an outage, not throttling.{last_error}"),
            "reflect-drain cost --since 1d --by outcome",
        ),
        _ if gates.breaker_position() != Position::Closed => Check::broken(
            "breaker_open",
            breaker::cause(&gates.breaker),
            format!("The writer fails whatever it is given.{last_error}"),
            "put that right, then reflect-drain run --force",
        ),
        Some(hold) if hold.cause == Cause::Quota => Check::broken(
            "quota_closed",
            format!("the quota gate is closed ({}){}", hold.reason, until(&hold)),
            "The subscription is nearly spent. This is throttling, and the queue is kept.",
            "wait; see reflect-drain cost --quota",
        ),
        Some(hold) => Check::warn(
            "throttled",
            hold.reason.clone() + &until(&hold),
            "This is throttling, and the queue is kept.",
            format!(
                "{}raise the cap; see reflect-drain config show",
                if hold.until.is_some() {
                    "wait, or "
                } else {
                    ""
                }
            ),
        ),
        None => match gates
            .breaker
            .fault
            .as_ref()
            .filter(|fault| fault.kind == ErrorKind::Provider)
        {
            Some(fault) => Check::found(
                if clock::older_than(fault.since, clock::DAY, fault.at) {
                    Level::Broken
                } else {
                    Level::Warn
                },
                "provider_down",
                format!(
                    "the provider stopped answering {}",
                    clock::relative(fault.since, now)
                ),
                format!(
                    "It is down or the machine is offline. Each run tries again, for free.{last_error}"
                ),
                "reflect-drain run --force",
            ),
            None if gates.breaker.fault.is_some() && failures_in_a_row(patient) >= FAILED_CALLS => {
                Check::warn(
                    "calls_failing",
                    format!("the last {FAILED_CALLS} calls failed"),
                    format!("One transcript may be at fault, or the writer.{last_error}"),
                    "reflect-drain errors list",
                )
            }
            None => Check::ok(format!(
                "open; {} of {} calls used today",
                spend.calls,
                patient.app.settings().daily_max
            )),
        },
    }
}

/// Counts no further than [`FAILED_CALLS`].
fn failures_in_a_row(patient: &Patient<'_>) -> usize {
    let mut failures = 0;
    let _ = patient.app.state.ledger.newest_first(|row| {
        failures += usize::from(row.bill.calls > 0 && !row.is_success());
        if row.is_success() || failures == FAILED_CALLS {
            ControlFlow::Break(())
        } else {
            ControlFlow::Continue(())
        }
    });
    failures
}

pub fn answers(patient: &Patient<'_>) -> Check {
    let (mut empty, mut rows) = (0, 0);
    let _ = patient.app.state.ledger.with_outcome(Outcome::Ok, |row| {
        rows += 1;
        let is_ours = row
            .call
            .writer
            .as_ref()
            .is_some_and(|writer| writer.0 != "rules");
        empty += usize::from(is_ours && row.notes.is_empty());
        if !row.notes.is_empty() || rows > 10 * EMPTY_ANSWERS {
            ControlFlow::Break(())
        } else {
            ControlFlow::Continue(())
        }
    });
    if empty < EMPTY_ANSWERS {
        return Check::ok("no long run without a note");
    }
    let likely = "The model may be too small for the job, or the slices may lack the dialogue.";
    Check::warn(
        "no_notes",
        format!("the last {empty} answers gave no note"),
        likely,
        "reflect-drain slice PATH shows what the writer is sent",
    )
}
