//! The breaker stops a failing writer from using up every entry's retries.
//!
//! With the defaults: five entries in a row fail, charged, and it opens at 10:00. Runs make no call
//! until 11:00, and then one. If that fails, the entry keeps its retries and the next probe is at
//! 12:00. Any success closes it. Faults that cost nothing never open it; each run probes them once.

use crate::config::Settings;
use crate::store::breaker::{Breaker, LastFault};
use crate::store::ledger::outcome::{Blame, Outcome, RecordedOutcome, Retry};
use crate::store::ledger::row::Row;
use crate::sys::clock::{self, Time};

const MAX_REMEMBERED: usize = 1000;

/// The state of a breaker at one moment.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum BreakerState {
    Closed,
    Open {
        until: Time,
    },
    /// The breaker is open but its cooldown is over, so one trial call (a probe) is allowed.
    Probing,
}

pub fn state_at(breaker: &Breaker, settings: &Settings, now: Time) -> BreakerState {
    let Some(opened) = breaker.opened_at else {
        return BreakerState::Closed;
    };
    let cooldown = settings.breaker_cooldown_sec;
    if settings.breaker_failures == 0 {
        BreakerState::Closed
    } else if clock::within(opened, cooldown, now) {
        BreakerState::Open {
            until: clock::after(opened, cooldown),
        }
    } else {
        BreakerState::Probing
    }
}

/// Returns the message that tells the user why the breaker is open.
pub fn open_reason(breaker: &Breaker) -> String {
    let last = match &breaker.fault {
        Some(fault) => fault.outcome.to_string(),
        None => "unknown".into(),
    };
    format!(
        "breaker open after {} failures in a row (last: {last})",
        breaker.failed.len()
    )
}

/// Returns the breaker's new state after the call recorded in `row` has ended in `outcome`.
pub fn after_call(
    mut breaker: Breaker,
    row: &Row,
    outcome: Outcome,
    settings: &Settings,
    now: Time,
) -> Breaker {
    let transcript = &row.transcript;
    let effects = outcome.effects();
    if outcome.is_success() {
        breaker.failed.clear();
        breaker.opened_at = None;
        breaker.fault = None;
        breaker.last_success = Some(now);
        breaker.suspects.remove(transcript);
        for another_has_succeeded in breaker.suspects.values_mut() {
            *another_has_succeeded = true;
        }
        return breaker;
    }
    let counts_toward_opening = match effects.blame {
        Blame::Nobody | Blame::Entry => return breaker,
        Blame::Store => false,
        Blame::Writer | Blame::Outage => row.is_charged(),
    };

    if let Some((_, kind)) = effects.error {
        let (since, repeats) = match &breaker.fault {
            Some(earlier) => (earlier.since, earlier.repeats.saturating_add(1)),
            None => (now, 0),
        };
        breaker.fault = Some(LastFault {
            outcome: RecordedOutcome::Known(outcome),
            kind,
            detail: row.detail.clone(),
            at: now,
            since,
            repeats,
        });
    }
    if effects.retry == Retry::IfOthersSucceed {
        if breaker.suspects.len() >= MAX_REMEMBERED {
            breaker.suspects.pop_first();
        }
        breaker.suspects.insert(transcript.clone(), false);
    }
    if counts_toward_opening {
        if breaker.failed.len() < MAX_REMEMBERED {
            breaker.failed.insert(transcript.clone());
        }
        let limit = settings.breaker_failures;
        if limit > 0 && breaker.failed.len() as u64 >= limit {
            breaker.opened_at = Some(now);
        }
    }
    breaker
}
