//! The tokens of a call, and what they cost where the writer does not say.

use std::ops::AddAssign;

use serde::{Deserialize, Serialize};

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
}

/// Dollars for a million tokens.
#[derive(Clone, Copy, PartialEq)]
pub struct Price {
    pub input: f64,
    pub output: f64,
}

impl Price {
    /// Anthropic's list price for the model's family.
    pub fn of_claude(model: &str) -> Self {
        let model = model.to_lowercase();
        let input = if model.contains("opus") {
            5.0
        } else if model.contains("haiku") {
            1.0
        } else {
            3.0
        };
        Self {
            input,
            output: 5.0 * input,
        }
    }

    /// In dollars. Reading from a cache costs a tenth of input, and writing to one a quarter more.
    pub fn cost(self, usage: Usage) -> f64 {
        let as_input =
            usage.input as f64 + 0.1 * usage.cache_read as f64 + 1.25 * usage.cache_creation as f64;
        (as_input * self.input + usage.output as f64 * self.output) / 1e6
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
