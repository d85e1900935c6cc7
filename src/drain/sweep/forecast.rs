//! Estimates what a backfill costs, and how long it takes under the current budget.

use serde::Serialize;

use super::SweepResult;
use crate::config::{Dollars, Settings};
use crate::drain::writer;
use crate::store::ledger::usage::Usage;

const SCHEDULED_RUNS_A_DAY: f64 = 144.0;

/// The estimated cost and duration of a backfill.
#[derive(Serialize)]
pub struct Forecast {
    pub estimated_usd: f64,
    /// How many days the backfill takes. `None` if the budget allows no call at all.
    pub days: Option<u64>,
}

/// Returns how many of the swept sessions need a paid call, and what those calls cost if each has the
/// `usage` that is worked out from the tokens of a mean prompt.
pub fn price(swept: &SweepResult, settings: &Settings, usage: fn(u64) -> Usage) -> (u64, f64) {
    let usage = usage(swept.mean_tokens());
    let (mut calls, mut usd) = (0, 0.0);
    for entry in &swept.entries {
        let writer = writer::for_harness(settings, entry.harness_name());
        if !writer.is_free() {
            calls += 1;
            usd += writer.cost(usage, &writer.model(settings), settings);
        }
    }
    (calls, usd)
}

pub fn forecast(swept: &SweepResult, settings: &Settings) -> Forecast {
    let all = swept.entries.len() as u64;
    let usage = Usage::guessed(swept.mean_tokens());
    let (calls, estimated_usd) = price(swept, settings, Usage::guessed);
    let sessions = calls as f64;
    if sessions == 0.0 {
        return Forecast {
            estimated_usd,
            days: Some(all.min(1)),
        };
    }
    let cost = estimated_usd / sessions;

    // The calls a day that each limit allows. The smallest decides.
    let backfills_share = |calls: f64| (calls * settings.backfill_share.0).ceil();
    let mut limits = vec![
        settings.max as f64 * SCHEDULED_RUNS_A_DAY,
        backfills_share(settings.daily_max as f64),
    ];
    if let Some(Dollars(cap)) = settings.daily_usd {
        limits.push(backfills_share(cap / cost));
    }
    if let Some(Dollars(cap)) = settings.monthly_usd
        && backfills_share(cap / cost) < sessions
    {
        limits.push(backfills_share(cap / cost) / 30.0);
    }
    if let Some(cap) = settings.daily_tokens {
        limits.push(backfills_share(cap as f64 / usage.total() as f64));
    }
    if let Some(calls @ 1..) = settings.calls_per_hour {
        limits.push(calls as f64 * 24.0);
    }
    let calls_a_day = limits.into_iter().fold(f64::INFINITY, f64::min);
    Forecast {
        estimated_usd,
        days: if calls_a_day > 0.0 {
            Some((sessions / calls_a_day).ceil() as u64)
        } else {
            None
        },
    }
}
