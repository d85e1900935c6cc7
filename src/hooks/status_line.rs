//! Records the plan usage that Claude Code passes to its status line, for the quota gate.

use std::io::Read;
use std::time::Duration;

use serde::Deserialize;
use serde_with::{As, DefaultOnError};

use crate::app::App;
use crate::config::WriterKind;
use crate::drain::gates::quota;
use crate::drain::profiles::Logins;
use crate::drain::writer;
use crate::store::State;
use crate::store::journal::QueueLock;
use crate::store::quota::{FIVE_HOUR_WINDOW, QuotaReading, QuotaReadings, SEVEN_DAY_WINDOW};
use crate::sys::clock::{self, Time};

const MAX_INPUT_BYTES: u64 = 1 << 20;

/// The largest difference between two reset times that still belong to the same window.
const SAME_RESET: Duration = Duration::from_secs(120);

#[derive(Deserialize)]
struct StatusLineInput {
    /// The plan's usage. Absent before a session's first reply.
    rate_limits: StatusLineLimits,
}

/// The usage in each window. Each is parsed leniently, so that a window with no figure yet does not
/// hide the other.
#[serde_with::apply(_ => #[serde(default, with = "As::<DefaultOnError>")])]
#[derive(Deserialize)]
struct StatusLineLimits {
    five_hour: Option<StatusLineWindow>,
    seven_day: Option<StatusLineWindow>,
}

#[derive(Deserialize)]
struct StatusLineWindow {
    used_percentage: f64,
    resets_at: serde_json::Number,
}

/// Saves any new quota readings in the input. Errors are ignored, since a status line has no place
/// to show them and is redrawn in a moment.
pub fn record(app: &App, input: impl Read) {
    // Read only one object, since the pipe may stay open.
    let mut values = serde_json::Deserializer::from_reader(input.take(MAX_INPUT_BYTES)).into_iter();
    let Some(Ok(StatusLineInput { rate_limits })) = values.next() else {
        return;
    };
    let (settings, now) = (app.settings(), clock::now());
    let account = account(&app.state);
    let news = || {
        let mut saved = app.state.quota.readings(&account);
        saved.retain(|_, reading| quota::expiry(reading, settings, now).is_some());
        new_readings(&rate_limits, &saved, now)
    };
    // There is rarely a new reading, so check for one before taking the lock.
    if settings.quota_gate
        && !news().is_empty()
        && let Some(lock) = QueueLock::take_if_idle(&app.state)
    {
        let _ = app.state.quota.record(&account, &news(), now, &lock);
    }
}

/// Returns the account of the profile that runs this status line.
fn account(state: &State) -> String {
    let writer = writer::of(WriterKind::Extract);
    let profile = Logins::of(writer, state).and_then(|logins| logins.own_profile());
    writer.account_in(profile.as_deref())
}

fn new_readings(limits: &StatusLineLimits, saved: &QuotaReadings, now: Time) -> QuotaReadings {
    let mut news = QuotaReadings::new();
    for (name, window) in [
        (FIVE_HOUR_WINDOW, &limits.five_hour),
        (SEVEN_DAY_WINDOW, &limits.seven_day),
    ] {
        let Some(window) = window else { continue };
        let seen = QuotaReading::of_percent(window.used_percentage, Some(window.resets_at.clone()));
        if let Some(reading) = merged(seen, saved.get(name), now) {
            news.insert(name.into(), reading);
        }
    }
    news
}

/// Returns the reading to save, or `None` if `seen` adds nothing. An idle session keeps showing an
/// old figure and usage only grows within a window, so a lower figure is ignored.
fn merged(seen: QuotaReading, saved: Option<&QuotaReading>, now: Time) -> Option<QuotaReading> {
    let resets = seen.resets().filter(|resets| *resets > now)?;
    let Some(saved) = saved else {
        return Some(seen);
    };
    match saved.resets() {
        Some(old) if clock::older_than(old, SAME_RESET, resets) => Some(seen),
        Some(old) if clock::older_than(resets, SAME_RESET, old) => None,
        // Keep the rest of the saved reading: one from a call says more, such as that it was
        // refused.
        _ => (seen.utilization > saved.utilization).then(|| QuotaReading {
            utilization: seen.utilization,
            ..saved.clone()
        }),
    }
}
