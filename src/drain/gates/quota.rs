//! The quota gate, which leaves the last of a subscription's quota to the user. It uses the
//! readings from earlier calls and from the user's own sessions, and never makes a call to get one.

use std::path::Path;
use std::time::Duration;

use crate::config::Settings;
use crate::drain::writer::Writer;
use crate::store::quota::{
    DEFAULT_WINDOW, FIVE_HOUR_WINDOW, QuotaFiles, QuotaReading, QuotaReadings, SEVEN_DAY_WINDOW,
};
use crate::sys::clock::{self, Time};

pub const OVERAGE_WINDOW: &str = "overage";

/// The quota windows in the order in which they are checked, each with the utilization at which it
/// closes the gate.
pub const WINDOWS: [(&str, f64); 7] = [
    (FIVE_HOUR_WINDOW, 0.95),
    ("seven_day_opus", 0.93),
    ("seven_day_sonnet", 0.92),
    (SEVEN_DAY_WINDOW, 0.93),
    ("seven_day_overage_included", 0.93),
    (OVERAGE_WINDOW, 0.95),
    (DEFAULT_WINDOW, 0.95),
];

/// A closed quota gate: the window that closed it, why, and until when.
pub struct ClosedQuota {
    pub window: &'static str,
    pub reason: String,
    pub until: Time,
}

/// Returns how long a quota reading stays valid if it has no reset time.
pub fn ttl(settings: &Settings) -> Duration {
    if settings.quota_ttl_sec.is_zero() {
        clock::HOUR
    } else {
        settings.quota_ttl_sec
    }
}

/// Returns when a quota reading expires, or `None` if it has expired or is dated in the future.
pub fn expiry(reading: &QuotaReading, settings: &Settings, now: Time) -> Option<Time> {
    let observed = clock::from_epoch(reading.observed_at)?;
    let expiry = reading
        .resets()
        .unwrap_or(clock::after(observed, ttl(settings)));
    if observed <= now && now < expiry {
        Some(expiry)
    } else {
        None
    }
}

/// Whether the quota gate is enabled and the writer runs under a subscription.
pub fn applies(writer: &'static dyn Writer, settings: &Settings) -> bool {
    settings.quota_gate && writer.properties().login.is_some()
}

/// Returns the quota readings that the user's own sessions have left on disk.
pub fn free_readings(writer: &'static dyn Writer, profile: Option<&Path>) -> QuotaReadings {
    let login = writer.properties().login;
    login
        .map(|login| (login.saved_quota_readings)(profile))
        .unwrap_or_default()
}

/// The newest reading of each of the writer's windows.
pub fn readings(
    writer: &'static dyn Writer,
    profile: Option<&Path>,
    files: &QuotaFiles,
) -> QuotaReadings {
    if writer.properties().login.is_none() {
        return QuotaReadings::new();
    }
    let mut readings = files.readings(&writer.account_in(profile));
    for (window, free) in free_readings(writer, profile) {
        let saved = readings.get(&window);
        if saved.is_none_or(|saved| saved.observed_at < free.observed_at) {
            readings.insert(window, free);
        }
    }
    readings
}

/// Checks the quota windows in order, and returns the first that closes the gate.
pub fn check(readings: &QuotaReadings, settings: &Settings, now: Time) -> Option<ClosedQuota> {
    for (window, own_ceiling) in WINDOWS {
        let ceiling = settings
            .quota_util_threshold
            .map_or(own_ceiling, |share| share.0);
        if let Some(reading) = readings.get(window)
            && let Some(until) = expiry(reading, settings, now)
            && let Some(objection) =
                reason_to_close(reading, window, ceiling, settings.allow_overage)
        {
            let reason = format!("quota:{window} {objection}");
            return Some(ClosedQuota {
                window,
                reason,
                until,
            });
        }
    }
    None
}

/// Returns the reason why this reading forbids another call, if it does.
fn reason_to_close(
    reading: &QuotaReading,
    window: &str,
    ceiling: f64,
    allow_overage: bool,
) -> Option<String> {
    let is_overage_window = window == OVERAGE_WINDOW;
    if reading.is_using_overage {
        if !allow_overage {
            return Some("paid overage in use".into());
        }
        // The window is spent, and only the overage's own window can close the gate now.
        if !is_overage_window {
            return None;
        }
    }
    if reading.is_rejected() || (is_overage_window && reading.is_overage_rejected()) {
        return Some("rejected by provider".into());
    }
    match reading.utilization {
        // The weekly window sets this flag from 75% on, so the flag counts only if the utilization
        // is missing.
        None if reading.has_surpassed_threshold() && !reading.is_using_overage => {
            Some("surpassedThreshold without overage".into())
        }
        Some(used) if used >= ceiling => Some(format!(
            "utilization {:.1}% >= {:.0}%",
            used * 100.0,
            ceiling * 100.0
        )),
        _ => None,
    }
}
