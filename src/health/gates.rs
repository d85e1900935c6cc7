//! Health checks based on the ledger: which gates delay calls, and what the calls have produced.

use std::ops::ControlFlow;

use super::{CheckContext, basics, writer};
use crate::drain::gates::Gates;
use crate::drain::gates::accounts::AllGates;
use crate::drain::gates::hold::{Cause, Hold};
use crate::store::breaker::LastFault;
use crate::store::errors::condition::Condition;
use crate::store::errors::kind::ErrorKind;
use crate::store::errors::observation::Observation;
use crate::store::ledger::outcome::Outcome;
use crate::store::ledger::row::Row;
use crate::sys::clock::{self, Time};

/// How many answers in a row without a note count as a problem. Most sessions teach nothing, but
/// hardly this many in a row.
const EMPTY_ANSWER_STREAK: usize = 20;
const FAILED_CALL_STREAK: usize = 3;

pub fn gates(context: &CheckContext<'_>) -> Vec<Observation> {
    let app = context.app;
    match AllGates::of_timer(&app.config, &app.state, context.timer_settings) {
        Ok(all) => all.iter().flat_map(of_one_writer).collect(),
        Err(error) => vec![basics::unreadable(&error)],
    }
}

fn of_one_writer(gates: &Gates<'_>) -> Vec<Observation> {
    let fault = gates.breaker.fault.as_ref();
    let mut seen = vec![Observation::healthy(format!(
        "open; {} of {} calls used today",
        gates.spend.calls, gates.settings.daily_max
    ))];
    if let Some(hold) = gates.hold_ignoring_switch(false) {
        seen.extend(budget(gates, &hold));
    }
    if let Some(cause) = gates.breaker_cause() {
        seen.push(
            Observation::new(Condition::BreakerOpen, cause)
                .likely(with_error("The writer fails whatever it is given.", fault))
                .fix("put that right, then reflect-drain run --force"),
        );
    }
    if let Some(closed) = gates.quota() {
        let resumes = resumes(Some(closed.until), gates.now);
        let state = format!("the quota gate is closed ({}){resumes}", closed.reason);
        seen.push(
            Observation::new(Condition::QuotaClosed, state)
                .likely(
                    "The subscription is nearly spent. This is throttling, and the queue is kept.",
                )
                .fix(ErrorKind::QuotaDeferred.fix()),
        );
    }
    if let Some(mut outage) = fault.and_then(|fault| outage(fault, gates.now)) {
        outage.state =
            crate::drain::writer::with_account(gates.settings, gates.writer, outage.state);
        seen.push(outage);
    }
    seen
}

/// Describes a hold by the budget or pacing gate. Returns `None` for a quota or breaker hold.
fn budget(gates: &Gates<'_>, hold: &Hold) -> Option<Observation> {
    if matches!(hold.cause, Cause::Quota | Cause::Breaker) {
        return None;
    }
    let resumes = resumes(hold.until, gates.now);
    if gates.is_budget_burned() {
        let state = format!(
            "today's budget was burned by {} failures and no success{resumes}",
            gates.spend.failures
        );
        let fault = gates.breaker.fault.as_ref();
        return Some(
            Observation::new(Condition::BudgetBurned, state)
                .likely(with_error("This is an outage, not throttling.", fault))
                .fix(ErrorKind::BudgetAllFailures.fix()),
        );
    }
    let fix = match hold.until {
        Some(_) => "wait, or raise the cap; see reflect-drain config show",
        None => "raise the cap; see reflect-drain config show",
    };
    Some(
        Observation::new(Condition::Throttled, format!("{}{resumes}", hold.reason))
            .likely("This is throttling, and the queue is kept.")
            .fix(fix),
    )
}

/// Reports a provider that does not answer, or a day in which no call succeeded.
fn outage(fault: &LastFault, now: Time) -> Option<Observation> {
    // Two failures with a weekend between them are not a day of failures.
    let has_lasted_a_day = clock::older_than(fault.since, clock::DAY, fault.at)
        && fault.repeats >= FAILED_CALL_STREAK as u64 - 1;
    let began = clock::relative(fault.since, now);
    if fault.kind == ErrorKind::Provider {
        let condition = if has_lasted_a_day {
            Condition::ProviderDownForADay
        } else {
            Condition::ProviderDown
        };
        let likely = "It is down or the machine is offline. Each run tries again, for free.";
        return Some(
            Observation::new(condition, format!("the provider stopped answering {began}"))
                .likely(with_error(likely, Some(fault)))
                .fix("reflect-drain run --force"),
        );
    }
    // `writer::last_call` gives a better report of the faults that need the user.
    if !has_lasted_a_day || writer::needs_user_action(fault).is_some() {
        return None;
    }
    let state = format!("every call has failed since {began}");
    Some(failing(Condition::CallsFailingForADay, state, fault))
}

fn failing(condition: Condition, state: String, fault: &LastFault) -> Observation {
    let likely = "One transcript may be at fault, or the writer.";
    Observation::new(condition, state)
        .likely(with_error(likely, Some(fault)))
        .fix("reflect-drain errors list")
}

fn with_error(sentence: &str, fault: Option<&LastFault>) -> String {
    match fault {
        Some(fault) => format!("{sentence} The last error: {}", fault.detail),
        None => sentence.to_owned(),
    }
}

fn resumes(until: Option<Time>, now: Time) -> String {
    match until {
        Some(until) => format!("; work resumes {}", clock::relative(until, now)),
        None => String::new(),
    }
}

pub fn failures_in_a_row(context: &CheckContext<'_>) -> Vec<Observation> {
    let mut breakers = context.breakers().into_iter();
    let Some(fault) = breakers.find_map(|(_, breaker)| breaker.fault) else {
        return Vec::new();
    };
    let mut failures = 0;
    // A ledger that cannot be read is reported by `gates`.
    let _ = context.app.state.ledger.newest_first(|row| {
        if row.is_success() || failures == FAILED_CALL_STREAK {
            return ControlFlow::Break(());
        }
        if row.is_charged() {
            failures += 1;
        }
        ControlFlow::Continue(())
    });
    if failures < FAILED_CALL_STREAK {
        return Vec::new();
    }
    let state = format!("the last {FAILED_CALL_STREAK} calls failed");
    vec![failing(Condition::CallsFailing, state, &fault)]
}

pub fn answers(context: &CheckContext<'_>) -> Vec<Observation> {
    let mut empty = 0;
    let mut rows = 0;
    let _ = context.app.state.ledger.with_outcome(Outcome::Ok, |row| {
        if !row.notes.is_empty() || rows > 10 * EMPTY_ANSWER_STREAK {
            return ControlFlow::Break(());
        }
        rows += 1;
        if is_from_a_model(&row) {
            empty += 1;
        }
        ControlFlow::Continue(())
    });
    if empty < EMPTY_ANSWER_STREAK {
        return vec![Observation::healthy("no long run without a note")];
    }
    let state = format!("the last {empty} answers gave no note");
    vec![
        Observation::new(Condition::NoNotes, state)
            .likely("The model may be too small for the job, or the slices may lack the dialogue.")
            .fix("to see what the writer is sent, reflect-drain slice PATH"),
    ]
}

/// Whether the row records a call to a writer that is not free. reflect's rows name no writer and
/// no notes, so they do not count.
fn is_from_a_model(row: &Row) -> bool {
    let Some(name) = &row.call.writer else {
        return false;
    };
    crate::drain::writer::named(name).is_ok_and(|writer| !writer.is_free())
}
