//! Decides whether a call may be made now. Checks the switch (kill switch or `pause`), then the
//! budgets, the quota, the breaker and pacing.

pub mod accounts;
pub mod breaker;
pub mod budget;
pub mod hold;
pub mod quota;

use std::path::{Path, PathBuf};

use super::profiles;
use super::writer::{self, Writer};
use crate::config::{Config, Settings};
use crate::store::State;
use crate::store::breaker::Breaker;
use crate::store::journal::Settlement;
use crate::store::queue::priority::Priority;
use crate::store::quota::QuotaReadings;
use crate::sys::clock::{self, Time};
use breaker::BreakerState;
use budget::Spend;
use hold::{Cause, Hold};

/// A snapshot of the state that one writer's gates depend on. Every check is a pure function of it.
pub struct Gates<'a> {
    pub settings: &'a Settings,
    pub writer: &'static dyn Writer,
    /// The folder of the profile whose login is used, or `None` for the main profile.
    pub profile: Option<PathBuf>,
    /// Whether calls come out of a subscription's quota.
    pub uses_quota: bool,
    pub now: Time,
    /// The time `now` on the clock that dates the spend, which is the hub's clock if there is a
    /// hub.
    pub spend_now: Time,
    pub switched_off: Option<Hold>,
    pub spend: Spend,
    pub readings: QuotaReadings,
    pub breaker: Breaker,
}

impl<'a> Gates<'a> {
    pub fn with_spend(
        config: &'a Config,
        state: &'a State,
        writer: &'static dyn Writer,
        profile: Option<&Path>,
        spend: Spend,
        now: Time,
    ) -> Self {
        let settings = &config.settings;
        // An API key in this process's environment is not passed to another profile's call.
        let uses_key = writer.key_in_use(settings).is_some_and(|key| {
            profiles::call_variables(writer, profile, state)
                .get(key)
                .is_some()
        });
        Self {
            settings,
            writer,
            profile: profile.map(Path::to_owned),
            uses_quota: quota::applies(writer, settings) && !uses_key,
            now,
            spend_now: now,
            switched_off: Hold::switched_off(config, &state.pause),
            spend,
            readings: quota::readings(writer, profile, &state.quota),
            breaker: writer.breaker(&state.breakers, profile),
        }
    }

    /// Updates the gates with a call, by any writer, that was settled only in memory.
    pub(super) fn apply_settlement(&mut self, settlement: &Settlement, readings: &QuotaReadings) {
        for row in &settlement.rows {
            self.spend.add(row, self.now);
        }
        if let Some(breaker) = &settlement.breaker
            && breaker.account == self.breaker.account
        {
            self.breaker = breaker.clone();
            for (window, reading) in readings {
                self.readings
                    .insert(window.clone(), reading.observed(self.now));
            }
        }
    }

    /// Returns the name of the login that the quota and the breaker belong to.
    pub fn account(&self) -> String {
        self.writer.account_in(self.profile.as_deref())
    }

    pub fn breaker_state(&self) -> BreakerState {
        breaker::state_at(&self.breaker, self.settings, self.now)
    }

    /// Why the quota gate is closed, if it is.
    pub fn quota(&self) -> Option<quota::ClosedQuota> {
        if !self.uses_quota {
            return None;
        }
        let mut closed = quota::check(&self.readings, self.settings, self.now)?;
        closed.reason = writer::with_account(self.settings, self.writer, closed.reason);
        Some(closed)
    }

    /// Returns the reason why the breaker is open or probing, or `None` if it is closed.
    pub fn breaker_cause(&self) -> Option<String> {
        if self.breaker_state() == BreakerState::Closed {
            return None;
        }
        let cause = breaker::open_reason(&self.breaker);
        Some(writer::with_account(self.settings, self.writer, cause))
    }

    pub fn calls_left_today(&self) -> u64 {
        self.settings.daily_max.saturating_sub(self.spend.calls)
    }

    /// Returns the hold of the switch or of the first gate that blocks calls of every priority.
    /// `may_probe` bypasses an open breaker, and no other gate.
    pub fn hold(&self, may_probe: bool) -> Option<Hold> {
        if self.switched_off.is_some() {
            return self.switched_off.clone();
        }
        self.hold_ignoring_switch(may_probe)
    }

    /// Returns the hold of the first closed gate, ignoring the switch, which the user set on
    /// purpose.
    pub fn hold_ignoring_switch(&self, may_probe: bool) -> Option<Hold> {
        if self.writer.is_free() {
            return None;
        }
        if let Some(hold) = self.over_cap(1.0) {
            return Some(hold);
        }
        if let Some(closed) = self.quota() {
            return Some(Hold::new(Cause::Quota, closed.reason, Some(closed.until)));
        }
        if let BreakerState::Open { until } = self.breaker_state()
            && !may_probe
        {
            return Some(Hold::new(
                Cause::Breaker,
                self.breaker_cause()?,
                Some(until),
            ));
        }
        self.spend.over_pace(self.settings, self.spend_now)
    }

    /// Returns the hold of the first budget cap of which at least the fraction `share` is spent.
    /// Dollars spent are ignored for a writer with no price.
    fn over_cap(&self, share: f64) -> Option<Hold> {
        let (settings, now) = (self.settings, self.spend_now);
        if self.writer.has_price(settings) {
            self.spend.over_cap(settings, share, now)
        } else {
            self.spend.without_dollars().over_cap(settings, share, now)
        }
    }

    /// Returns the hold that blocks a call of this priority, if any.
    pub fn hold_for(&self, priority: Priority, may_probe: bool) -> Option<Hold> {
        if let Some(hold) = self.hold(may_probe) {
            return Some(hold);
        }
        if self.writer.is_free() {
            return None;
        }
        let (cause, who_has_had) = match priority {
            Priority::First => return None,
            Priority::OneTurn => (Cause::OneTurnShare, "sessions of one turn have had their"),
            Priority::Backfill => (Cause::BackfillShare, "backfill has had its"),
        };
        // Low priorities stop early, to leave the rest of each budget for sessions with a
        // correction.
        let share = self.settings.backfill_share.0;
        let over = self.over_cap(share)?;
        let reason = format!("{who_has_had} {:.0}% of the budget", share * 100.0);
        Some(Hold::new(cause, reason, over.until))
    }

    /// Returns the hold, including the debounce, that would keep a run without flags from making a
    /// call of this priority.
    pub fn hold_or_debounce(&self, priority: Priority, last_run: Option<Time>) -> Option<Hold> {
        self.hold_for(priority, false)
            .or_else(|| debounce(last_run, self.settings, self.now))
    }

    /// Whether today's budget is used up and every charged call failed. That means an outage, not
    /// throttling.
    pub fn is_budget_burned(&self) -> bool {
        let is_spent = self
            .hold_ignoring_switch(false)
            .is_some_and(|hold| hold.cause.is_daily_budget());
        is_spent && self.spend.failures > 0 && self.spend.successes == 0
    }
}

/// Returns the debounce hold if a run now would come too soon after `last_run`. A `last_run` in the
/// future blocks nothing.
pub fn debounce(last_run: Option<Time>, settings: &Settings, now: Time) -> Option<Hold> {
    let last_run = last_run?;
    let age = clock::age(last_run, now)?;
    let limit = settings.debounce_sec;
    if age >= limit {
        return None;
    }
    let reason = format!(
        "debounce: last drain {}s ago (< {}s)",
        age.as_secs(),
        limit.as_secs()
    );
    Some(Hold::new(
        Cause::Debounce,
        reason,
        Some(clock::after(last_run, limit)),
    ))
}
