//! Settings whose value is one of a fixed list of names, and suggestions for misspelt names.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use strum::{IntoStaticStr, VariantArray};

use super::value::{ParseResult, SettingType};
use crate::sys::text;

/// Which login pays for `claude`.
#[derive(Clone, Copy, Debug, PartialEq, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "lowercase")]
pub enum Billing {
    Auto,
    Subscription,
}

/// Which new notes are held for the user's review, from the fewest to the most.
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

/// A writer, as the settings name it. `writer::of` returns its implementation.
#[derive(Clone, Copy, Debug, PartialEq, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "lowercase")]
pub enum WriterKind {
    Extract,
    Rules,
    Command,
    Agentic,
    Codex,
}

/// A harness, as the settings name it. `harness::of` returns its implementation.
#[derive(Clone, Copy, Debug, PartialEq, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "lowercase")]
pub enum HarnessKind {
    Claude,
    Codex,
    Copilot,
    Gemini,
}

/// A setting's value that is chosen by name from a fixed list.
pub trait NamedChoice: Copy + VariantArray + Into<&'static str> {
    fn spelling(self) -> &'static str {
        self.into()
    }
}

impl NamedChoice for Billing {}

impl NamedChoice for Review {}

impl NamedChoice for WriterKind {}

impl NamedChoice for HarnessKind {}

fn spellings<T: NamedChoice>() -> Vec<&'static str> {
    T::VARIANTS.iter().map(|choice| choice.spelling()).collect()
}

impl<T: NamedChoice> SettingType for T {
    fn from_text(text: &str) -> ParseResult<Self> {
        for choice in T::VARIANTS {
            if choice.spelling().eq_ignore_ascii_case(text) {
                return Ok(*choice);
            }
        }
        Err(expected_one_of(text, &spellings::<T>()))
    }

    fn to_json(&self) -> Value {
        json!(self.spelling())
    }

    fn schema() -> Value {
        json!({"enum": spellings::<T>()})
    }
}

/// Returns the error message for a `text` that is none of `names`, with a suggestion if one is
/// close.
pub fn expected_one_of(text: &str, names: &[&str]) -> String {
    let mut expected = format!("expected one of {}", names.join(", "));
    if let Some((edits, name)) = nearest(text, names.iter().copied())
        && edits <= 2
        && edits < name.len()
    {
        expected += &format!("; did you mean `{name}`?");
    }
    expected
}

/// Returns the edit distance to the candidate that is nearest to `word`, and that candidate.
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
