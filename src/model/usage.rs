//! The tokens of a call, and what they cost where the writer does not say.

use std::ops::AddAssign;

use serde::{Deserialize, Serialize};

use crate::config::Price;

/// What an answer is guessed to take when the writer does not say.
const GUESSED_OUTPUT_TOKENS: u64 = 500;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Usage {
    pub input: u64,
    pub output: u64,
    pub cache_read: u64,
    pub cache_creation: u64,
}

impl Usage {
    /// The usage of a call of which only the prompt is known.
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

    /// In dollars. Reading from a cache costs a tenth of input, and writing to one a quarter more.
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
