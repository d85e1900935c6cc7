//! What a model costs.

use serde_json::{Value, json};

use super::value::{Dollars, Kind, Parsed};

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
}

impl Kind for Price {
    fn from_text(text: &str) -> Parsed<Self> {
        if let Some((input, output)) = text.split_once('/')
            && let Ok(Dollars(input)) = Dollars::from_text(input.trim())
            && let Ok(Dollars(output)) = Dollars::from_text(output.trim())
        {
            return Ok(Self { input, output });
        }
        Err("expected the dollars for a million tokens in and out, such as 1.25/10".into())
    }

    fn to_json(&self) -> Value {
        json!(format!("{}/{}", self.input, self.output))
    }

    fn schema() -> Value {
        String::schema()
    }
}
