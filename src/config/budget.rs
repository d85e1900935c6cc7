//! The settings that a hub holds for all of a member's machines.

use serde::{Deserialize, Serialize};

use super::value::{Dollars, Share};
use super::{Config, Settings, Source};

/// The budget settings that a hub holds for a member. Each field is the setting of that name.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Budget {
    pub daily_max: u64,
    pub daily_usd: Option<f64>,
    pub monthly_usd: Option<f64>,
    pub daily_tokens: Option<u64>,
    pub calls_per_hour: Option<u64>,
    pub backfill_share: f64,
}

impl Budget {
    pub const KEYS: [&str; 6] = [
        "daily_max",
        "daily_usd",
        "monthly_usd",
        "daily_tokens",
        "calls_per_hour",
        "backfill_share",
    ];

    pub fn apply_to(&self, settings: &mut Settings) {
        settings.daily_max = self.daily_max;
        settings.daily_usd = self.daily_usd.map(Dollars);
        settings.monthly_usd = self.monthly_usd.map(Dollars);
        settings.daily_tokens = self.daily_tokens;
        settings.calls_per_hour = self.calls_per_hour;
        settings.backfill_share = Share(self.backfill_share);
    }
}

impl Config {
    /// Overrides this machine's budget settings with the hub's.
    pub fn apply_hub_budget(&mut self, budget: &Budget) {
        budget.apply_to(&mut self.settings);
        for key in Budget::KEYS {
            self.sources.insert(key, Source::Hub);
        }
    }
}
