//! The tokens of a call, and what they cost where the writer does not say.

use std::ops::AddAssign;

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Usage {
    pub input: u64,
    pub output: u64,
    pub cache_read: u64,
    pub cache_creation: u64,
}

impl Usage {
    pub fn total(self) -> u64 {
        [self.output, self.cache_read, self.cache_creation]
            .into_iter()
            .fold(self.input, u64::saturating_add)
    }

    /// Dollars at list prices per million input tokens; output costs five times as much.
    pub fn estimate_cost(self, model: &str) -> f64 {
        let model = model.to_lowercase();
        let family = [("opus", 5.0), ("haiku", 1.0)]
            .into_iter()
            .find(|(family, _)| model.contains(family));
        let weighted = self.input as f64
            + 5.0 * self.output as f64
            + 0.1 * self.cache_read as f64
            + 1.25 * self.cache_creation as f64;
        weighted * family.map_or(3.0, |(_, price)| price) / 1e6
    }
}

impl AddAssign for Usage {
    fn add_assign(&mut self, other: Self) {
        self.input = self.input.saturating_add(other.input);
        self.output = self.output.saturating_add(other.output);
        self.cache_read = self.cache_read.saturating_add(other.cache_read);
        self.cache_creation = self.cache_creation.saturating_add(other.cache_creation);
    }
}
