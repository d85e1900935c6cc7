//! Whether a call may be made now: budgets, then quota, breaker and pacing.

use anyhow::Result;

use super::breaker::{self, Position};
use super::budget::Spend;
use super::hold::{Cause, Hold};
use super::quota;
use crate::app::App;
use crate::base::clock::{self, Time};
use crate::config::Settings;
use crate::model::breaker::Breaker;
use crate::model::entry::Line;
use crate::model::quota::Readings;

/// What the gates know at one moment.
pub struct Gates<'a> {
    settings: &'a Settings,
    pub now: Time,
    pub spend: Spend,
    pub readings: Readings,
    pub breaker: Breaker,
}

impl<'a> Gates<'a> {
    pub fn read(app: &'a App) -> Result<Self> {
        let (settings, state, now) = (app.settings(), &app.state, clock::now());
        let spend = Spend::read(state, settings, now)?;
        Ok(Self {
            settings,
            now,
            spend,
            readings: state.quota.readings(),
            breaker: state.breakers.load(),
        })
    }

    pub fn position(&self) -> Position {
        breaker::position(&self.breaker, self.settings, self.now)
    }

    pub fn quota(&self) -> Option<quota::Closed> {
        quota::check(&self.readings, self.settings, self.now)
    }

    /// `force` probes an open breaker, and passes nothing else.
    pub fn hold(&self, force: bool) -> Option<Hold> {
        if self.settings.writer.is_free() {
            return None;
        }
        let quota = || {
            self.quota()
                .map(|closed| Hold::new(Cause::Quota, closed.reason, closed.until))
        };
        let breaker = || match self.position() {
            Position::Open { until } if !force => Some(Hold::new(
                Cause::Breaker,
                breaker::cause(&self.breaker),
                until,
            )),
            _ => None,
        };
        let pace = || self.spend.over_pace(self.settings, self.now);
        self.spend
            .over_cap(self.settings, 1.0, self.now)
            .or_else(quota)
            .or_else(breaker)
            .or_else(pace)
    }

    pub fn hold_for(&self, line: &Line, force: bool) -> Option<Hold> {
        self.hold(force)
            .or_else(|| self.backfill_hold().filter(|_| line.is_backfill()))
    }

    /// What a plain run would wait for before it called the writer for `line`, or for anything.
    pub fn wait_of(&self, app: &App, line: Option<&Line>) -> Option<Hold> {
        Hold::switched_off(app).or_else(|| match line {
            Some(line) => self
                .hold_for(line, false)
                .or_else(|| debounce(app, self.now)),
            None => self.hold(false),
        })
    }

    /// Old sessions stop early, so that the rest of each budget is there for today's.
    fn backfill_hold(&self) -> Option<Hold> {
        let share = self.settings.backfill_share.0;
        let over = self
            .spend
            .over_cap(self.settings, share, self.now)
            .filter(|_| !self.settings.writer.is_free())?;
        Some(Hold::new(
            Cause::BackfillShare,
            format!("backfill has had its {:.0}% of the budget", share * 100.0),
            over.until,
        ))
    }
}

/// A stamp in the future blocks nothing.
pub fn debounce(app: &App, now: Time) -> Option<Hold> {
    let (last, limit) = (app.state.last_run.read()?, app.settings().debounce_sec);
    let age = clock::age(last, now).filter(|age| *age < limit)?;
    let reason = format!(
        "debounce: last drain {}s ago (< {}s)",
        age.as_secs(),
        limit.as_secs()
    );
    Some(Hold::new(
        Cause::Debounce,
        reason,
        clock::after(last, limit),
    ))
}
