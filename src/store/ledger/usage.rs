//! The token counts of a call, and their estimated cost when the writer reports none.

use std::ops::AddAssign;

use serde::{Deserialize, Serialize};

use crate::config::Price;

/// The assumed size of an answer, in tokens, when the writer reports no usage.
const GUESSED_OUTPUT_TOKENS: u64 = 500;

/// The token counts of one or more writer calls.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Usage {
    pub input: u64,
    pub output: u64,
    pub cache_read: u64,
    pub cache_creation: u64,
}

impl Usage {
    /// Estimates the usage of a call of which only the prompt's size is known.
    pub fn guessed(prompt_tokens: u64) -> Self {
        Self {
            input: prompt_tokens,
            output: GUESSED_OUTPUT_TOKENS,
            ..Self::default()
        }
    }

    pub fn total(self) -> u64 {
        self.input
            .saturating_add(self.output)
            .saturating_add(self.cache_read)
            .saturating_add(self.cache_creation)
    }

    /// Returns the cost in dollars. A cache read costs a tenth of the input price, and a cache
    /// write a quarter more than the input price.
    pub fn cost(self, price: Price) -> f64 {
        let as_input =
            self.input as f64 + 0.1 * self.cache_read as f64 + 1.25 * self.cache_creation as f64;
        (as_input * price.input + self.output as f64 * price.output) / 1e6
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
