//! A member's budget on the hub, made from this machine's settings or from flags.

use anyhow::Result;

use crate::config::value::RawSetting;
use crate::config::{Budget, Config, Settings, Source};

pub fn of(settings: &Settings) -> Budget {
    Budget {
        daily_max: settings.daily_max,
        daily_usd: settings.daily_usd.map(|cap| cap.0),
        monthly_usd: settings.monthly_usd.map(|cap| cap.0),
        daily_tokens: settings.daily_tokens,
        calls_per_hour: settings.calls_per_hour,
        backfill_share: settings.backfill_share.0,
    }
}

/// Builds a budget from the defaults and the given (key, value) flags. Fails if a value is
/// invalid.
pub fn from_flags(typed: &[(&'static str, &str)]) -> Result<Budget> {
    let mut config = Config::default();
    for (key, value) in typed {
        config.assign(
            key,
            &RawSetting::Text((*value).into()),
            Source::Flag("hub budget"),
        );
    }
    config.require_valid()?;
    Ok(of(&config.settings))
}
