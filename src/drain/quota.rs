//! The quota gate: leaves the last of a subscription's quota to the person. It reads only what
//! earlier calls reported.

use std::time::Duration;

use crate::base::clock::{self, Time};
use crate::config::{Billing, Settings};
use crate::model::quota::{DEFAULT_WINDOW, Reading, Readings};

pub const OVERAGE_WINDOW: &str = "overage";

/// In the order in which they are checked, with the utilization that closes each.
pub const WINDOWS: [(&str, f64); 6] = [
    ("five_hour", 0.95),
    ("seven_day_opus", 0.93),
    ("seven_day_sonnet", 0.92),
    ("seven_day", 0.93),
    (OVERAGE_WINDOW, 0.95),
    (DEFAULT_WINDOW, 0.95),
];

pub struct Closed {
    pub window: &'static str,
    pub reason: String,
    pub until: Time,
}

pub fn ttl(settings: &Settings) -> Duration {
    if settings.quota_ttl_sec.is_zero() {
        clock::HOUR
    } else {
        settings.quota_ttl_sec
    }
}

/// When a reading stops counting; `None` if it has, or if it was taken in the future.
pub fn expiry(reading: &Reading, settings: &Settings, now: Time) -> Option<Time> {
    let observed = clock::from_epoch(reading.observed_at).filter(|observed| *observed <= now)?;
    Some(
        reading
            .resets()
            .unwrap_or_else(|| clock::after(observed, ttl(settings))),
    )
    .filter(|expiry| *expiry > now)
}

/// Calls that are billed to an API key use no subscription quota.
pub fn applies(settings: &Settings) -> bool {
    let Some(login) = settings.writer.traits().login else {
        return false;
    };
    let has_key = std::env::var(login.key_variable).is_ok_and(|key| !key.trim().is_empty());
    settings.quota_gate && (settings.billing == Billing::Subscription || !has_key)
}

pub fn check(readings: &Readings, settings: &Settings, now: Time) -> Option<Closed> {
    WINDOWS
        .into_iter()
        .filter(|_| applies(settings))
        .find_map(|(window, ceiling)| {
            let reading = readings.get(window)?;
            let until = expiry(reading, settings, now)?;
            let ceiling = settings
                .quota_util_threshold
                .map_or(ceiling, |share| share.0);
            let reason = objection(
                reading,
                window == OVERAGE_WINDOW,
                ceiling,
                settings.allow_overage,
            )?;
            Some(Closed {
                window,
                reason: format!("quota:{window} {reason}"),
                until,
            })
        })
}

fn objection(
    reading: &Reading,
    is_overage_window: bool,
    ceiling: f64,
    allow_overage: bool,
) -> Option<String> {
    let overage_rejected = is_overage_window && reading.is_overage_rejected();
    if reading.is_using_overage && !allow_overage {
        Some("paid overage in use".into())
    } else if reading.is_using_overage && !is_overage_window {
        None
    } else if reading.is_rejected() || overage_rejected {
        Some("rejected by provider".into())
    } else if reading.has_surpassed_threshold() && !reading.is_using_overage {
        Some("surpassedThreshold without overage".into())
    } else {
        let used = reading.utilization.filter(|used| *used >= ceiling)?;
        Some(format!(
            "utilization {:.1}% >= {:.0}%",
            used * 100.0,
            ceiling * 100.0
        ))
    }
}
