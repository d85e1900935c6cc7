//! Sums what has been spent, and checks whether another call fits the budgets. Call caps are exact.
//! A call's price is not known until it ends, so a dollar or token cap can be exceeded by one call.

use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::ops::Not;

use anyhow::Result;
use chrono::{Datelike, Months, NaiveDate};
use governor::clock::{Clock, FakeRelativeClock};
use governor::{Quota, RateLimiter};
use serde::Serialize;

use super::hold::{Cause, Hold};
use crate::config::{Dollars, Settings};
use crate::store::attempt::{Attempt, Stage};
use crate::store::ledger::Ledger;
use crate::store::ledger::row::Row;
use crate::store::ledger::spent::{DailyTotals, DayTotal};
use crate::sys::clock::{self, Time};

/// The highest rate that pacing enforces: one call a millisecond.
const MAX_CALLS_PER_HOUR: u64 = 3_600_000;

/// The calls, tokens and dollars spent in the current UTC day, unless a field says otherwise.
#[derive(Clone, Default, Serialize)]
pub struct Spend {
    pub calls: u64,
    pub successes: u64,
    pub failures: u64,
    pub tokens: u64,
    pub usd: f64,
    /// Whether any part of `usd` is an estimate.
    #[serde(skip_serializing_if = "Not::not")]
    pub estimated: bool,
    /// The dollars of today's calls that the user approved for one run. The fields above leave those out.
    #[serde(skip_serializing_if = "is_zero")]
    pub approved_usd: f64,
    /// The dollars spent this month. The sum is complete only if a monthly cap is set.
    #[serde(skip)]
    pub month_usd: f64,
    /// When each charged call of today and yesterday began.
    #[serde(skip)]
    pub recent_calls: Vec<Time>,
}

fn is_zero(usd: &f64) -> bool {
    *usd == 0.0
}

pub fn first_of_month(day: NaiveDate) -> NaiveDate {
    day.with_day(1).unwrap_or(day)
}

fn day_before(day: NaiveDate) -> NaiveDate {
    day.pred_opt().unwrap_or(day)
}

impl Spend {
    /// Sums the ledger's rows and the `open` attempts, which have no row yet.
    pub fn read(
        ledger: &Ledger,
        spent: &DailyTotals,
        open: &[Attempt],
        settings: &Settings,
        now: Time,
    ) -> Result<Self> {
        let today = now.date_naive();
        let mut first_day = day_before(today);
        if settings.monthly_usd.is_some() {
            first_day = first_day.min(first_of_month(today));
        }
        let mut spend = Self::default();
        ledger.spending_since(first_day, |row| spend.add(&row, now))?;
        spend.raise_to(&spent.by_day(), today);
        for attempt in open {
            if attempt.stage == Stage::Reserved
                && !attempt.is_approved
                && attempt.started.date_naive() == today
            {
                spend.calls += 1;
                spend.tokens += attempt.prompt_tokens;
                spend.recent_calls.push(attempt.started);
            }
        }
        Ok(spend)
    }

    pub fn today(&self) -> DayTotal {
        DayTotal {
            calls: self.calls,
            tokens: self.tokens,
            usd: self.usd,
            approved_usd: self.approved_usd,
        }
    }

    pub(super) fn without_dollars(&self) -> Self {
        Self {
            usd: 0.0,
            month_usd: 0.0,
            ..self.clone()
        }
    }

    /// Raises the totals to at least those in `days`, a separate record of daily totals, so that
    /// spend still counts if the ledger has lost rows.
    fn raise_to(&mut self, days: &BTreeMap<NaiveDate, DayTotal>, today: NaiveDate) {
        let total = self
            .today()
            .at_least(days.get(&today).copied().unwrap_or_default());
        (self.calls, self.tokens, self.usd) = (total.calls, total.tokens, total.usd);
        self.approved_usd = total.approved_usd;
        let this_month = days.range(first_of_month(today)..=today);
        let month_usd = this_month.map(|(_, day)| day.usd + day.approved_usd).sum();
        self.month_usd = self.month_usd.max(month_usd);
    }

    pub fn add(&mut self, row: &Row, now: Time) {
        let today = now.date_naive();
        let day = row.day.unwrap_or(today);
        if first_of_month(day) == first_of_month(today) {
            self.month_usd += row.bill.usd;
        }
        if row.bill.approved {
            if day == today {
                self.approved_usd += row.bill.usd;
            }
            return;
        }
        if row.is_charged() && day >= day_before(today) {
            self.recent_calls.extend(row.at);
        }
        if day != today {
            return;
        }
        self.calls += row.bill.calls;
        if row.is_success() {
            self.successes += row.bill.calls;
        } else {
            self.failures += row.bill.calls;
        }
        self.tokens += row.bill.tokens;
        self.usd += row.bill.usd;
        self.estimated |= row.bill.has_estimated_dollars();
    }

    /// Returns the hold of the first budget cap of which at least the fraction `share` is spent.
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
        // Sums of cents are not exact in floating point.
        let is_reached = |spent: f64, cap: f64| spent + 1e-9 >= cap * share;
        // A cap of zero never resets, so its hold has no end time.
        let hold = |cause, reason: String, cap: f64, resets| {
            Hold::new(cause, reason, (cap > 0.0).then_some(resets))
        };
        let midnight = clock::next_midnight(now);

        let max = settings.daily_max;
        if is_reached(calls as f64, max as f64) {
            let counts =
                format!("today={calls} >= {max}; successes={successes} failures={failures}");
            let reason = format!("daily cap reached ({counts})");
            return Some(hold(Cause::DailyCap, reason, max as f64, midnight));
        }
        if let Some(Dollars(cap)) = settings.monthly_usd
            && is_reached(month_usd, cap)
        {
            let reason = format!("monthly dollar budget reached (${month_usd:.2} >= ${cap:.2})");
            let next_month = first_of_month(now.date_naive()).checked_add_months(Months::new(1));
            let resets = next_month.map_or(Time::MAX_UTC, clock::start_of);
            return Some(hold(Cause::MonthlyUsd, reason, cap, resets));
        }
        if let Some(Dollars(cap)) = settings.daily_usd
            && is_reached(usd, cap)
        {
            let reason = format!("daily dollar budget reached (${usd:.2} >= ${cap:.2})");
            return Some(hold(Cause::DailyUsd, reason, cap, midnight));
        }
        if let Some(cap) = settings.daily_tokens
            && is_reached(tokens as f64, cap as f64)
        {
            let reason = format!("daily token budget reached ({tokens} >= {cap})");
            return Some(hold(Cause::DailyTokens, reason, cap as f64, midnight));
        }
        None
    }

    /// Returns the pacing hold if another call now would exceed `calls_per_hour`. Replays the
    /// recent calls through a rate limiter: at 30 an hour, 30 calls may come at once, and then one
    /// every two minutes.
    pub fn over_pace(&self, settings: &Settings, now: Time) -> Option<Hold> {
        let per_hour = NonZeroU32::new(settings.calls_per_hour?.min(MAX_CALLS_PER_HOUR) as u32)?;
        let mut calls = self.recent_calls.clone();
        calls.retain(|at| *at <= now);
        calls.sort();

        let replay = FakeRelativeClock::default();
        let limiter = RateLimiter::direct_with_clock(Quota::per_hour(per_hour), replay.clone());
        let mut previous = *calls.first()?;
        for at in calls {
            replay.advance(clock::age(previous, at).unwrap_or_default());
            let _ = limiter.check();
            previous = at;
        }
        replay.advance(clock::age(previous, now).unwrap_or_default());
        let Err(too_soon) = limiter.check() else {
            return None;
        };
        let until = clock::after(now, too_soon.wait_time_from(replay.now()));
        let reason = format!("pacing: {per_hour} calls an hour reached");
        Some(Hold::new(Cause::Pacing, reason, Some(until)))
    }
}
