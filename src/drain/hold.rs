//! Why work waits.

use serde::Serialize;

use crate::app::App;
use crate::base::clock::Time;
use crate::base::{named_enum, text};

named_enum! {
    pub enum Cause {
        SwitchedOff = "switched_off",
        Locked = "locked",
        Debounce = "debounce",
        RunCap = "run_cap",
        DailyCap = "daily_cap",
        DailyUsd = "daily_usd",
        MonthlyUsd = "monthly_usd",
        DailyTokens = "daily_tokens",
        BackfillShare = "backfill_share",
        Pacing = "pacing",
        Quota = "quota",
        Breaker = "breaker",
        /// The last call met a fault that the next would meet too.
        Fault = "fault",
        Interrupted = "interrupted",
    }
}

#[derive(Clone, Serialize)]
pub struct Hold {
    pub cause: Cause,
    pub reason: String,
    /// When it ends by itself, if that is known.
    pub until: Option<Time>,
}

impl Hold {
    pub fn new(cause: Cause, reason: impl Into<String>, until: impl Into<Option<Time>>) -> Self {
        Self {
            cause,
            reason: reason.into(),
            until: until.into(),
        }
    }

    pub fn switched_off(app: &App) -> Option<Self> {
        let reason = match () {
            () if app.settings().disabled => {
                format!("switched off by {}", app.config.source("disabled"))
            }
            () if app.is_nested() => format!("switched off by {}", app.config.source("nested")),
            () if app.state.pause.exists() => "paused; `reflect-drain resume` goes on".into(),
            () => return None,
        };
        Some(Self::new(Cause::SwitchedOff, reason, None))
    }

    pub fn locked(pid: Option<u32>) -> Self {
        let pid = pid.map_or("?".into(), |pid| pid.to_string());
        Self::new(
            Cause::Locked,
            format!("another drain is running (pid={pid})"),
            None,
        )
    }

    pub fn run_cap(max: u64) -> Self {
        Self::new(
            Cause::RunCap,
            format!("the cap of {} a run is reached", text::counted(max, "call")),
            None,
        )
    }
}
