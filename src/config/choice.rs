//! The settings that name one of a list, and the hint for a name that is nearly right.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use strum::{IntoStaticStr, VariantArray};

use super::value::{Kind, Parsed};
use crate::base::text;
use crate::harness::{self, Harness};
use crate::writer::{self, Writer};

/// Which login pays for `claude`.
#[derive(Clone, Copy, Debug, PartialEq, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "lowercase")]
pub enum Billing {
    Auto,
    Subscription,
}

/// Which new notes wait for a person, from the fewest to the most.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    IntoStaticStr,
    VariantArray,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Review {
    None,
    Unverified,
    All,
}

pub trait Choice: Copy + 'static {
    const ALL: &[Self];

    fn spelling(self) -> &'static str;
}

impl Choice for Billing {
    const ALL: &[Self] = Self::VARIANTS;

    fn spelling(self) -> &'static str {
        self.into()
    }
}

impl Choice for Review {
    const ALL: &[Self] = Self::VARIANTS;

    fn spelling(self) -> &'static str {
        self.into()
    }
}

impl Choice for &'static dyn Writer {
    const ALL: &[Self] = writer::ALL;

    fn spelling(self) -> &'static str {
        self.name()
    }
}

impl Choice for &'static dyn Harness {
    const ALL: &[Self] = harness::ALL;

    fn spelling(self) -> &'static str {
        self.name()
    }
}

fn spellings<T: Choice>() -> Vec<&'static str> {
    T::ALL.iter().map(|choice| choice.spelling()).collect()
}

impl<T: Choice> Kind for T {
    fn from_text(text: &str) -> Parsed<Self> {
        for choice in T::ALL {
            if choice.spelling().eq_ignore_ascii_case(text) {
                return Ok(*choice);
            }
        }
        Err(one_of(text, &spellings::<T>()))
    }

    fn to_json(&self) -> Value {
        json!(self.spelling())
    }

    fn schema() -> Value {
        json!({"enum": spellings::<T>()})
    }
}

/// The error for a `text` that is none of `names`.
pub fn one_of(text: &str, names: &[&str]) -> String {
    let mut expected = format!("expected one of {}", names.join(", "));
    if let Some((edits, name)) = nearest(text, names.iter().copied())
        && edits <= 2
        && edits < name.len()
    {
        expected += &format!("; did you mean `{name}`?");
    }
    expected
}

/// The candidate that `word` is most likely a misspelling of, after the number of edits between
/// them.
pub fn nearest<'a>(
    word: &str,
    candidates: impl IntoIterator<Item = &'a str>,
) -> Option<(usize, &'a str)> {
    let word = text::head(word, 100).to_lowercase();
    let edits_to = |name: &str| strsim::damerau_levenshtein(&word, &name.to_lowercase());
    candidates
        .into_iter()
        .map(|name| (edits_to(name), name))
        .min()
}
