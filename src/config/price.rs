//! What a model costs.

use std::sync::LazyLock;

use serde::Deserialize;
use serde_json::{Value, json};

use super::value::{Dollars, ParseResult, SettingType};

/// A model's price, in dollars per million tokens.
#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
pub struct Price {
    pub input: f64,
    pub output: f64,
}

#[derive(Deserialize)]
struct PriceLists {
    claude: PriceList,
    codex: PriceList,
}

#[derive(Deserialize)]
struct PriceList {
    families: Vec<Family>,
}

#[derive(Deserialize)]
struct Family {
    name: String,
    #[serde(flatten)]
    price: Price,
}

static LISTS: LazyLock<PriceLists> = LazyLock::new(|| {
    toml::from_str(include_str!("../../policies/prices.toml"))
        .expect("the built-in prices are valid")
});

impl Price {
    pub fn of_claude(model: &str) -> Self {
        LISTS.claude.price_of(model)
    }

    pub fn of_codex(model: &str) -> Self {
        LISTS.codex.price_of(model)
    }
}

impl PriceList {
    /// Returns the price of the model's family, or the highest listed price for an unknown model.
    fn price_of(&self, model: &str) -> Price {
        let mut highest = Price::default();
        for family in &self.families {
            if is_of_family(model, &family.name) {
                return family.price;
            }
            highest.input = highest.input.max(family.price.input);
            highest.output = highest.output.max(family.price.output);
        }
        highest
    }
}

/// Whether the family's name is a word in the model's name.
pub fn is_of_family(model: &str, family: &str) -> bool {
    let mut words = model.split(|c: char| !c.is_ascii_alphabetic());
    words.any(|word| word.eq_ignore_ascii_case(family))
}

impl SettingType for Price {
    fn from_text(text: &str) -> ParseResult<Self> {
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

#[cfg(test)]
mod tests {
    use super::Price;

    #[test]
    fn a_model_has_its_familys_price_and_an_unknown_one_the_highest() {
        for (price, expected) in [
            (Price::of_claude("sonnet"), (2.0, 10.0)),
            (Price::of_claude("Opus[1m]"), (4.0, 20.0)),
            (
                Price::of_claude("eu.anthropic.claude-haiku-5-5"),
                (0.1, 0.5),
            ),
            (Price::of_claude("fable"), (8.0, 40.0)),
            (Price::of_claude("next"), (8.0, 40.0)),
            (Price::of_codex("gpt-6.3-astra"), (10.0, 50.0)),
            (Price::of_codex("gpt-6.2-sol"), (2.0, 10.0)),
            (Price::of_codex("gpt-6-luna"), (0.1, 0.5)),
            (Price::of_codex("solar-10b"), (10.0, 50.0)),
        ] {
            assert_eq!((price.input, price.output), expected);
        }
    }
}
