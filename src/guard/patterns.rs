//! A note's guard as it is stored: its uncompiled patterns and its action.

use serde::{Deserialize, Serialize};
use serde_with::{As, DefaultOnNull, OneOrMany, Same};
use strum::{Display, EnumString};

/// The patterns of the tool calls that a guard matches. This is the only part of a guard that a
/// writer can propose.
#[serde_with::apply(Vec<String> => #[serde(deserialize_with = "As::<DefaultOnNull<OneOrMany<Same>>>::deserialize")])]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Patterns {
    pub command: Vec<String>,
    pub path: Vec<String>,
    pub text: Vec<String>,
}

impl Patterns {
    /// Returns each list of patterns with its key.
    pub fn lists(&self) -> [(&'static str, &[String]); 3] {
        [
            ("command", &self.command),
            ("path", &self.path),
            ("text", &self.text),
        ]
    }

    pub fn all(&self) -> impl Iterator<Item = &String> {
        self.lists().into_iter().flat_map(|(_, list)| list)
    }

    pub fn is_empty(&self) -> bool {
        self.all().next().is_none()
    }

    /// Adds the patterns of `other` that are not already present.
    pub fn add(&mut self, other: &Self) {
        let own = [&mut self.command, &mut self.path, &mut self.text];
        for (list, (_, more)) in own.into_iter().zip(other.lists()) {
            for pattern in more {
                if !list.contains(pattern) {
                    list.push(pattern.clone());
                }
            }
        }
    }
}

/// What a guard does to a tool call that matches it.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Display,
    EnumString,
    Serialize,
    Deserialize,
)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
#[serde(rename_all = "lowercase")]
pub enum GuardAction {
    /// Denies the first matching tool call in each session or sub-agent.
    #[default]
    Remind,
    /// Denies every matching tool call. Only the user can choose this action.
    Block,
}
