//! Whether a call may be made now: the switch, then budgets, quota, breaker and pacing.

use super::breaker::{self, Position};
use super::budget::Spend;
use super::hold::{Cause, Hold};
use super::job::Job;
use super::profiles;
use super::quota;
use crate::app::App;
use crate::base::clock::{self, Time};
use crate::config::Settings;
use crate::hub::ledger::Spending;
use crate::model::breaker::Breaker;
use crate::model::priority::Priority;
use crate::model::quota::Readings;
use crate::state::journal::Settlement;
use crate::writer::Writer;
use std::path::{Path, PathBuf};

/// What one writer's gates know at one moment. Every answer is a pure function of it.
pub struct Gates<'a> {
    pub settings: &'a Settings,
    pub writer: &'static dyn Writer,
    /// The folder of the profile whose login is used, unless that is the main one.
    pub profile: Option<PathBuf>,
    /// Whether calls come out of a subscription's quota.
    pub uses_quota: bool,
    pub now: Time,
    /// The same moment on the clock that the spend is dated by, which is the hub's if there is one.
    pub spend_now: Time,
    pub switched_off: Option<Hold>,
    pub spend: Spend,
    pub readings: Readings,
    pub breaker: Breaker,
}

impl<'a> Gates<'a> {
    pub(super) fn with_spend(
        app: &'a App,
        writer: &'static dyn Writer,
        profile: Option<&Path>,
        spend: Spend,
        now: Time,
    ) -> Self {
        let settings = app.settings();
        // A key in this process is not given to another profile's call.
        let uses_key = writer.key_in_use(settings).is_some_and(|key| {
            profiles::call_variables(writer, profile, &app.state)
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
            switched_off: Hold::switched_off(app),
            spend,
            readings: quota::readings(writer, profile, &app.state.quota),
            breaker: writer.breaker(&app.state.breakers, profile),
        }
    }

    /// This machine's switch, quota and breaker, with a hub's spend. `settings` have its budget.
    pub(super) fn of_hub(
        app: &'a App,
        settings: &'a Settings,
        job: &Job,
        spending: &Spending,
    ) -> Self {
        Self {
            settings,
            spend_now: spending.now,
            ..Self::with_spend(
                app,
                job.writer,
                job.profile.as_deref(),
                Spend::of_hub(spending),
                clock::now(),
            )
        }
    }

    /// Takes in a call of any writer's that was settled only in memory.
    pub(super) fn note(&mut self, settlement: &Settlement, readings: &Readings) {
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

    /// Names the login that the quota and the breaker belong to.
    pub fn account(&self) -> String {
        self.writer.account_in(self.profile.as_deref())
    }

    pub fn breaker_position(&self) -> Position {
        breaker::position(&self.breaker, self.settings, self.now)
    }

    /// Why the quota gate is closed, if it is.
    pub fn quota(&self) -> Option<quota::Closed> {
        if !self.uses_quota {
            return None;
        }
        let mut closed = quota::check(&self.readings, self.settings, self.now)?;
        closed.reason = self.settings.about(self.writer, closed.reason);
        Some(closed)
    }

    /// Why the breaker is not closed, if it is not.
    pub fn breaker_cause(&self) -> Option<String> {
        if self.breaker_position() == Position::Closed {
            return None;
        }
        let cause = breaker::cause(&self.breaker);
        Some(self.settings.about(self.writer, cause))
    }

    pub fn calls_left_today(&self) -> u64 {
        self.settings.daily_max.saturating_sub(self.spend.calls)
    }

    /// The first gate that is closed to any call. `may_probe` passes an open breaker and no other.
    pub fn hold(&self, may_probe: bool) -> Option<Hold> {
        if self.switched_off.is_some() {
            return self.switched_off.clone();
        }
        self.limit(may_probe)
    }

    /// The same without the switch, which is the person's own doing.
    pub fn limit(&self, may_probe: bool) -> Option<Hold> {
        if self.writer.is_free() {
            return None;
        }
        if let Some(hold) = self.over_cap(1.0) {
            return Some(hold);
        }
        if let Some(closed) = self.quota() {
            return Some(Hold::new(Cause::Quota, closed.reason, Some(closed.until)));
        }
        if let Position::Open { until } = self.breaker_position()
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

    /// The first cap of which `share` is spent. A writer with no price ignores the dollars spent.
    fn over_cap(&self, share: f64) -> Option<Hold> {
        let (settings, now) = (self.settings, self.spend_now);
        if self.writer.has_price(settings) {
            self.spend.over_cap(settings, share, now)
        } else {
            self.spend.without_dollars().over_cap(settings, share, now)
        }
    }

    /// The first gate that is closed to a call of this priority.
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
        // They stop early, so that the rest of each budget is there for a correction.
        let share = self.settings.backfill_share.0;
        let over = self.over_cap(share)?;
        let reason = format!("{who_has_had} {:.0}% of the budget", share * 100.0);
        Some(Hold::new(cause, reason, over.until))
    }

    /// What a plain run would wait for before it made a call of this priority.
    pub fn wait_of(&self, priority: Priority, last_run: Option<Time>) -> Option<Hold> {
        self.hold_for(priority, false)
            .or_else(|| debounce(last_run, self.settings, self.now))
    }

    /// Whether today's budget has gone on failures alone. That is an outage, and not throttling.
    pub fn is_budget_burned(&self) -> bool {
        let is_spent = self
            .limit(false)
            .is_some_and(|hold| hold.cause.is_daily_budget());
        is_spent && self.spend.failures > 0 && self.spend.successes == 0
    }
}

/// The hold of a run that comes too soon after the last. A stamp in the future blocks nothing.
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
