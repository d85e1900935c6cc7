//! The breaker stops a sick writer from using up every entry's retries.
//!
//! With the defaults: five entries in a row fail, charged, and it opens at 10:00. Runs make no call
//! until 11:00, and then one. If that fails, the entry keeps its retries and the next probe is at
//! 12:00. Any success closes it. Faults that cost nothing never open it; each run probes them once.

use std::path::Path;

use crate::base::clock::{self, Time};
use crate::config::Settings;
use crate::model::breaker::{Breaker, LastFault};
use crate::model::outcome::{Blame, Outcome, Recorded};

const MAX_REMEMBERED: usize = 1000;

#[derive(Clone, Copy, PartialEq)]
pub enum Position {
    Closed,
    Open {
        until: Time,
    },
    /// Open, with its cooldown over.
    Probing,
}

pub fn position(breaker: &Breaker, settings: &Settings, now: Time) -> Position {
    match breaker.opened_at.filter(|_| settings.breaker_failures > 0) {
        None => Position::Closed,
        Some(opened) if clock::within(opened, settings.breaker_cooldown_sec, now) => {
            Position::Open {
                until: clock::after(opened, settings.breaker_cooldown_sec),
            }
        }
        Some(_) => Position::Probing,
    }
}

pub fn cause(breaker: &Breaker) -> String {
    let last = breaker
        .fault
        .as_ref()
        .map_or("unknown".into(), |fault| fault.outcome.to_string());
    format!(
        "breaker open after {} failures in a row (last: {last})",
        breaker.failed.len()
    )
}

pub struct Call<'a> {
    pub transcript: &'a Path,
    pub outcome: Outcome,
    pub charged: bool,
    pub detail: &'a str,
    pub at: Time,
}

pub fn after(mut breaker: Breaker, call: &Call<'_>, settings: &Settings) -> Breaker {
    let Call {
        transcript,
        outcome,
        at,
        ..
    } = *call;
    if outcome.is_success() {
        let others = breaker
            .suspects
            .into_keys()
            .filter(|suspect| suspect != transcript);
        return Breaker {
            last_success: Some(at),
            suspects: others.map(|other| (other, true)).collect(),
            ..Breaker::default()
        };
    }
    // These say nothing about the writer's health.
    let is_telling = !matches!(outcome.effects().blame, Blame::Nobody | Blame::Entry);
    let Some((_, kind)) = outcome.effects().error.filter(|_| is_telling) else {
        return breaker;
    };
    let since = breaker.fault.as_ref().map_or(at, |fault| fault.since);
    breaker.fault = Some(LastFault {
        outcome: Recorded::Known(outcome),
        kind,
        detail: call.detail.to_owned(),
        at,
        since,
    });
    if outcome == Outcome::FailProvider {
        if breaker.suspects.len() >= MAX_REMEMBERED {
            breaker.suspects.pop_first();
        }
        breaker.suspects.insert(transcript.to_owned(), false);
    }
    if call.charged && outcome != Outcome::FailStore {
        if breaker.failed.len() < MAX_REMEMBERED {
            breaker.failed.insert(transcript.to_owned());
        }
        if (1..=breaker.failed.len() as u64).contains(&settings.breaker_failures) {
            breaker.opened_at = Some(at);
        }
    }
    breaker
}
