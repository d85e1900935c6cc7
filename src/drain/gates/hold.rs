//! Holds: the reasons why a run leaves work in the queue for later.

use serde::Serialize;
use serde_with::SerializeDisplay;
use strum::Display;

use crate::config::{Config, Source};
use crate::store::drain_lock;
use crate::store::stamps::Pause;
use crate::sys::clock::Time;
use crate::sys::document::Document;
use crate::sys::text;

/// The kind of a [`Hold`].
#[derive(Clone, Copy, Debug, PartialEq, Display, SerializeDisplay)]
#[strum(serialize_all = "snake_case")]
pub enum Cause {
    SwitchedOff,
    Locked,
    Debounce,
    RunCap,
    DailyCap,
    DailyUsd,
    MonthlyUsd,
    DailyTokens,
    BackfillShare,
    OneTurnShare,
    Pacing,
    Quota,
    Breaker,
    /// The last call failed in a way that the next call would too.
    Fault,
    Interrupted,
}

impl Cause {
    pub fn holds_every_writer(self) -> bool {
        matches!(self, Self::SwitchedOff | Self::RunCap | Self::Interrupted)
    }

    pub fn is_daily_budget(self) -> bool {
        matches!(self, Self::DailyCap | Self::DailyUsd | Self::DailyTokens)
    }
}

/// A reason why calls must wait, with a message for the user.
#[derive(Clone, Debug, Serialize)]
pub struct Hold {
    pub cause: Cause,
    pub reason: String,
    /// When the hold ends by itself, if that is known.
    pub until: Option<Time>,
}

impl Hold {
    pub fn new(cause: Cause, reason: impl Into<String>, until: Option<Time>) -> Self {
        Self {
            cause,
            reason: reason.into(),
            until,
        }
    }

    /// Returns the hold of the kill switch or of `pause`, if either is on.
    pub fn switched_off(config: &Config, pause: &Document<Pause>) -> Option<Self> {
        if let Some(source) = config.kill_switch() {
            Some(Self::kill_switch(source))
        } else if pause.exists() {
            let reason = "paused; `reflect-drain resume` goes on";
            Some(Self::new(Cause::SwitchedOff, reason, None))
        } else {
            None
        }
    }

    pub fn kill_switch(source: &Source) -> Self {
        Self::new(Cause::SwitchedOff, source.switched_off_message(), None)
    }

    pub fn locked(pid: Option<u32>) -> Self {
        Self::new(Cause::Locked, drain_lock::busy_message(pid), None)
    }

    pub fn approved_price(usd: f64) -> Self {
        let reason = format!("the approved price of ${usd:.2} is reached");
        Self::new(Cause::RunCap, reason, None)
    }

    pub fn run_cap(max: u64) -> Self {
        let reason = format!("the cap of {} a run is reached", text::counted(max, "call"));
        Self::new(Cause::RunCap, reason, None)
    }
}
