//! What Claude Code hands its status line says how full the plan is. The quota gate is told of it.

use std::io::Read;
use std::time::Duration;

use serde::Deserialize;
use serde_with::{As, DefaultOnError};

use crate::app::App;
use crate::base::clock::{self, Time};
use crate::config::Settings;
use crate::drain::profiles::Logins;
use crate::drain::quota;
use crate::model::quota::{FIVE_HOUR_WINDOW, Reading, Readings, SEVEN_DAY_WINDOW};
use crate::state::journal::QueueLock;

const MAX_INPUT_BYTES: u64 = 1 << 20;

/// Two resets that lie this close together are of the same window.
const SAME_RESET: Duration = Duration::from_secs(120);

#[derive(Deserialize)]
struct Input {
    /// Absent before a session's first reply.
    rate_limits: Limits,
}

/// A window that has no figure yet must not hide the other.
#[serde_with::apply(_ => #[serde(default, with = "As::<DefaultOnError>")])]
#[derive(Deserialize)]
struct Limits {
    five_hour: Option<Window>,
    seven_day: Option<Window>,
}

#[derive(Deserialize)]
struct Window {
    used_percentage: f64,
    resets_at: serde_json::Number,
}

/// Saves what is new in the input. A status line is drawn again in a moment and has no place for an
/// error, so anything in the way is passed over.
pub fn record(app: &App, input: impl Read) {
    // One object and no further, since the pipe may stay open.
    let mut values = serde_json::Deserializer::from_reader(input.take(MAX_INPUT_BYTES)).into_iter();
    let Some(Ok(Input { rate_limits })) = values.next() else {
        return;
    };
    let (settings, now) = (app.settings(), clock::now());
    let account = account(app);
    let news = || {
        let mut saved = app.state.quota.readings(&account);
        saved.retain(|_, reading| quota::expiry(reading, settings, now).is_some());
        news_in(&rate_limits, &saved, now)
    };
    // Nearly always there are none, and no lock is taken.
    if settings.quota_gate
        && !news().is_empty()
        && let Some(lock) = QueueLock::take_if_idle(&app.state)
    {
        let _ = app.state.quota.record(&account, &news(), now, &lock);
    }
}

/// The login of the profile whose status line this is.
fn account(app: &App) -> String {
    // The default writer is the one that runs `claude`.
    let writer = Settings::default().writer;
    let profile = Logins::of(writer, &app.state).and_then(|logins| logins.own_profile());
    writer.account_in(profile.as_deref())
}

fn news_in(limits: &Limits, saved: &Readings, now: Time) -> Readings {
    let mut news = Readings::new();
    for (name, window) in [
        (FIVE_HOUR_WINDOW, &limits.five_hour),
        (SEVEN_DAY_WINDOW, &limits.seven_day),
    ] {
        let Some(window) = window else { continue };
        let seen = Reading::of_percent(window.used_percentage, Some(window.resets_at.clone()));
        if let Some(reading) = merged(seen, saved.get(name), now) {
            news.insert(name.into(), reading);
        }
    }
    news
}

/// What to save, if anything. An idle session goes on showing an old figure, and within one window
/// use only grows, so a lower figure is no news.
fn merged(seen: Reading, saved: Option<&Reading>, now: Time) -> Option<Reading> {
    let resets = seen.resets().filter(|resets| *resets > now)?;
    let Some(saved) = saved else {
        return Some(seen);
    };
    match saved.resets() {
        Some(old) if clock::older_than(old, SAME_RESET, resets) => Some(seen),
        Some(old) if clock::older_than(resets, SAME_RESET, old) => None,
        // A call's own report says more, such as that it was refused.
        _ => (seen.utilization > saved.utilization).then(|| Reading {
            utilization: seen.utilization,
            ..saved.clone()
        }),
    }
}
