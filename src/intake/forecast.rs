//! How long a backfill takes under the budget as it is.

use serde::Serialize;

use super::sweep::Swept;
use crate::config::Settings;
use crate::model::usage::Usage;

const SCHEDULED_RUNS_A_DAY: f64 = 144.0;

#[derive(Serialize)]
pub struct Forecast {
    pub estimated_usd: f64,
    /// `None` if the budget allows no call at all.
    pub days: Option<u64>,
}

pub fn forecast(swept: &Swept, settings: &Settings) -> Forecast {
    let sessions = swept.entries.len() as u64;
    if sessions == 0 || settings.writer.is_free() {
        return Forecast {
            estimated_usd: 0.0,
            days: Some(sessions.min(1)),
        };
    }
    let usage = Usage::guessed(swept.estimated_tokens / sessions);
    let cost = settings
        .writer
        .traits()
        .metering
        .estimate(usage, &settings.writer.model(settings));
    let share = |calls: f64| (calls * settings.backfill_share.0).ceil();
    let calls_a_day = [
        Some(share(settings.daily_max as f64)),
        settings.daily_usd.map(|cap| share(cap.0 / cost)),
        settings
            .monthly_usd
            .filter(|cap| share(cap.0 / cost) < sessions as f64)
            .map(|cap| share(cap.0 / cost) / 30.0),
        settings
            .daily_tokens
            .map(|cap| share(cap as f64 / usage.total() as f64)),
        settings
            .calls_per_hour
            .filter(|calls| *calls > 0)
            .map(|calls| calls as f64 * 24.0),
        Some(settings.max as f64 * SCHEDULED_RUNS_A_DAY),
    ];
    let calls_a_day = calls_a_day
        .into_iter()
        .flatten()
        .fold(f64::INFINITY, f64::min);
    Forecast {
        estimated_usd: cost * sessions as f64,
        days: (calls_a_day > 0.0).then(|| (sessions as f64 / calls_a_day).ceil() as u64),
    }
}
