//! What has been spent, and whether another call fits. Call caps are exact. A call's price is not
//! known until it ends, so a dollar or token cap can be passed by one call.

use std::num::NonZeroU32;

use anyhow::{Context, Result};
use chrono::Datelike;
use governor::clock::{Clock, FakeRelativeClock};
use governor::{Quota, RateLimiter};
use serde::Serialize;

use super::hold::{Cause, Hold};
use crate::base::clock::{self, Time};
use crate::config::{Dollars, Settings};
use crate::model::attempt::Stage;
use crate::state::State;

/// Of the current UTC day, unless a field says otherwise.
#[derive(Clone, Default, Serialize)]
pub struct Spend {
    pub calls: u64,
    pub successes: u64,
    pub failures: u64,
    pub tokens: u64,
    pub usd: f64,
    /// Only counted under a monthly cap.
    #[serde(skip)]
    pub month_usd: f64,
    #[serde(skip)]
    recent_calls: Vec<Time>,
}

impl Spend {
    /// The ledger's rows, and the calls that have none yet. An error here closes the gate.
    pub fn read(state: &State, settings: &Settings, now: Time) -> Result<Self> {
        let today = now.date_naive();
        let yesterday = today.pred_opt().unwrap_or(today);
        let month = today.with_day(1).unwrap_or(today);
        let mut spend = Self::default();
        let first_day = if settings.monthly_usd.is_some() {
            month.min(yesterday)
        } else {
            yesterday
        };
        let rows = state.ledger.spending_since(first_day, |row| {
            let day = row.day.unwrap_or(today);
            spend.month_usd += if day.with_day(1) == Some(month) {
                row.bill.usd
            } else {
                0.0
            };
            spend
                .recent_calls
                .extend(row.at.filter(|_| row.bill.calls > 0 && day >= yesterday));
            if day == today {
                spend.calls += row.bill.calls;
                *if row.is_success() {
                    &mut spend.successes
                } else {
                    &mut spend.failures
                } += row.bill.calls;
                spend.tokens += row.bill.tokens;
                spend.usd += row.bill.usd;
            }
        });
        for attempt in rows
            .and_then(|()| state.attempts.open())
            .context("cannot tell what has been spent")?
        {
            if attempt.stage == Stage::Reserved && attempt.started.date_naive() == today {
                spend.add_call(attempt.started, attempt.prompt_tokens, 0.0);
            }
        }
        Ok(spend)
    }

    pub fn add_call(&mut self, at: Time, tokens: u64, usd: f64) {
        self.calls += 1;
        self.tokens += tokens;
        self.usd += usd;
        self.month_usd += usd;
        self.recent_calls.push(at);
    }

    /// An outage, as opposed to throttling.
    pub fn is_all_failures(&self) -> bool {
        self.failures > 0 && self.successes == 0
    }

    /// The first cap of which `share` is spent.
    pub fn over_cap(&self, settings: &Settings, share: f64, now: Time) -> Option<Hold> {
        let Self {
            calls,
            successes,
            failures,
            tokens,
            usd,
            month_usd,
            ..
        } = *self;
        let midnight = clock::next_midnight(now);
        // Sums of cents are not exact in floating point.
        let reached = |spent: f64, cap: f64| spent + 1e-9 >= cap * share;
        let dollars =
            |spent, cap: Option<Dollars>| cap.map(|cap| cap.0).filter(|cap| reached(spent, *cap));
        if reached(calls as f64, settings.daily_max as f64) {
            let max = settings.daily_max;
            let reason = format!(
                "daily cap reached (today={calls} >= {max}; successes={successes} failures={failures})"
            );
            Some(Hold::new(
                Cause::DailyCap,
                reason,
                resets(max as f64, midnight),
            ))
        } else if let Some(cap) = dollars(month_usd, settings.monthly_usd) {
            let next_month = now
                .date_naive()
                .with_day(1)
                .and_then(|first| first.checked_add_months(chrono::Months::new(1)));
            let reason = format!("monthly dollar budget reached (${month_usd:.2} >= ${cap:.2})");
            Some(Hold::new(
                Cause::MonthlyUsd,
                reason,
                resets(cap, next_month.map(clock::start_of)),
            ))
        } else if let Some(cap) = dollars(usd, settings.daily_usd) {
            Some(Hold::new(
                Cause::DailyUsd,
                format!("daily dollar budget reached (${usd:.2} >= ${cap:.2})"),
                resets(cap, midnight),
            ))
        } else {
            let cap = settings
                .daily_tokens
                .filter(|cap| reached(tokens as f64, *cap as f64))?;
            Some(Hold::new(
                Cause::DailyTokens,
                format!("daily token budget reached ({tokens} >= {cap})"),
                resets(cap as f64, midnight),
            ))
        }
    }

    /// Replays the recent calls through a rate limiter. At 30 an hour, 30 calls may come at once,
    /// and then one every two minutes.
    pub fn over_pace(&self, settings: &Settings, now: Time) -> Option<Hold> {
        let per_hour = NonZeroU32::new(settings.calls_per_hour?.min(3_600_000) as u32)?;
        let mut calls: Vec<Time> = self
            .recent_calls
            .iter()
            .copied()
            .filter(|at| *at <= now)
            .collect();
        calls.sort();
        let replay = FakeRelativeClock::default();
        let limiter = RateLimiter::direct_with_clock(Quota::per_hour(per_hour), replay.clone());
        let mut previous = *calls.first()?;
        let mut check_at = |at: Time| {
            replay
                .advance(clock::age(std::mem::replace(&mut previous, at), at).unwrap_or_default());
            limiter.check()
        };
        for at in calls {
            let _ = check_at(at);
        }
        let wait = check_at(now).err()?.wait_time_from(replay.now());
        Some(Hold::new(
            Cause::Pacing,
            format!("pacing: {per_hour} calls an hour reached"),
            clock::after(now, wait),
        ))
    }
}

/// A cap of zero holds for good.
fn resets(cap: f64, at: impl Into<Option<Time>>) -> Option<Time> {
    at.into().filter(|_| cap > 0.0)
}
