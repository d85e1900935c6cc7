//! A guard as it is written.

use serde::{Deserialize, Serialize};
use serde_with::{As, DefaultOnNull, OneOrMany, Same};
use strum::{Display, EnumString};

/// The tool calls that a guard is for. It is all that a writer can say of one.
#[serde_with::apply(Vec<String> => #[serde(deserialize_with = "As::<DefaultOnNull<OneOrMany<Same>>>::deserialize")])]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Patterns {
    pub command: Vec<String>,
    pub path: Vec<String>,
    pub text: Vec<String>,
}

impl Patterns {
    /// Each list, with its key.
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

    /// Adds those that it lacks.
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
    /// Denies the first matching call of a context.
    #[default]
    Remind,
    /// Denies every matching call. Only a person can choose it.
    Block,
}
