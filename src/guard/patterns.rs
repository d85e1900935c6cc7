//! A guard as it is written: its uncompiled patterns and its action.

use std::ops::Not;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use serde_with::{As, DefaultOnNull, OneOrMany, Same};
use strum::{Display, EnumString};

pub const FINISH_KEY: &str = "finish";
pub const ACTION_KEY: &str = "action";

/// When a guard fires, and on what conditions. `docs/guards.md` says what each key means.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Patterns {
    pub command: Vec<String>,
    pub path: Vec<String>,
    pub text: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tool: Vec<String>,
    #[serde(skip_serializing_if = "Not::not")]
    pub finish: bool,
    #[serde(flatten)]
    pub conditions: Conditions,
}

/// The keys that narrow a guard. It fires only if all of them hold.
#[serde_with::apply(Vec<String> => #[serde(skip_serializing_if = "Vec::is_empty")])]
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Conditions {
    pub except: Vec<String>,
    pub branch: Vec<String>,
    pub edited: Vec<String>,
    pub unless_ran: Vec<String>,
    pub unless_edited: Vec<String>,
}

impl Patterns {
    /// Returns each list of patterns with its key.
    pub fn lists(&self) -> [(&'static str, &[String]); 9] {
        let conditions = &self.conditions;
        [
            ("command", &self.command),
            ("path", &self.path),
            ("text", &self.text),
            ("tool", &self.tool),
            ("except", &conditions.except),
            ("branch", &conditions.branch),
            ("edited", &conditions.edited),
            ("unless_ran", &conditions.unless_ran),
            ("unless_edited", &conditions.unless_edited),
        ]
    }

    /// The lists, in the order of [`Self::lists`].
    fn lists_mut(&mut self) -> [&mut Vec<String>; 9] {
        let conditions = &mut self.conditions;
        [
            &mut self.command,
            &mut self.path,
            &mut self.text,
            &mut self.tool,
            &mut conditions.except,
            &mut conditions.branch,
            &mut conditions.edited,
            &mut conditions.unless_ran,
            &mut conditions.unless_edited,
        ]
    }

    /// Whether `key` is `finish` or the key of a list.
    pub fn has_key(key: &str) -> bool {
        key == FINISH_KEY || Self::default().lists().iter().any(|(its, _)| *its == key)
    }

    /// Adds what a note or a writer has under one key. The error says what is wrong with it.
    pub fn read_key(&mut self, key: &str, value: &Value) -> Result<(), String> {
        if key == FINISH_KEY {
            let is_set = Option::<bool>::deserialize(value);
            let is_set = is_set.or(Err("the guard's `finish` is neither true nor false"))?;
            self.finish = is_set == Some(true);
            return Ok(());
        }
        let position = self.lists().iter().position(|(its, _)| *its == key);
        let position = position.ok_or_else(|| format!("a guard has no key `{key}`"))?;
        let patterns: Vec<String> = As::<DefaultOnNull<OneOrMany<Same>>>::deserialize(value)
            .map_err(|_| format!("the guard's `{key}` holds something other than text"))?;
        add_missing(self.lists_mut()[position], &patterns);
        Ok(())
    }

    pub fn all(&self) -> impl Iterator<Item = &String> {
        self.lists().into_iter().flat_map(|(_, list)| list)
    }

    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    pub fn is_for_edits(&self) -> bool {
        !self.path.is_empty() || !self.text.is_empty()
    }

    /// Whether the patterns name a moment at which to fire, and not only conditions.
    pub fn has_trigger(&self) -> bool {
        !self.command.is_empty() || self.is_for_edits() || !self.tool.is_empty() || self.finish
    }

    /// Adds the patterns of `other` that are not already present.
    pub fn add(&mut self, other: &Self) {
        self.finish |= other.finish;
        for (list, (_, more)) in self.lists_mut().into_iter().zip(other.lists()) {
            add_missing(list, more);
        }
    }
}

fn add_missing(list: &mut Vec<String>, more: &[String]) {
    for pattern in more {
        if !list.contains(pattern) {
            list.push(pattern.clone());
        }
    }
}

/// What a guard does when it fires, from the mildest to the strictest.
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
    /// Lets the call run, and shows the agent the rule with its result.
    Mention,
    /// Denies matching calls until the agent repeats one, or sends the agent back once.
    #[default]
    Remind,
    /// Denies every matching call. Only the user can choose this action.
    Block,
}

/// The `guard` of a writer's answer, not yet validated. It is kept as it was written, so that a
/// mistake in it can be reported and costs no note.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct WrittenGuard(Value);

impl WrittenGuard {
    /// Whether the writer proposes no guard.
    pub fn is_empty(&self) -> bool {
        self.read().is_ok_and(|(patterns, _)| patterns.is_empty())
    }

    /// Returns the patterns and the action, which is never `Block`.
    pub fn read(&self) -> Result<(Patterns, GuardAction), String> {
        let keys = match &self.0 {
            Value::Object(keys) => keys,
            Value::Null | Value::Bool(false) => &Map::new(),
            _ => return Err("it is not an object".into()),
        };
        let (mut patterns, mut action) = (Patterns::default(), GuardAction::Remind);
        for (key, value) in keys {
            if key != ACTION_KEY {
                patterns.read_key(key, value)?;
            } else if let Some(Ok(written)) = value.as_str().map(str::parse) {
                action = action.min(written);
            }
        }
        Ok((patterns, action))
    }

    /// Returns a guard in the form in which a writer would propose it.
    pub fn of(patterns: &Patterns, action: GuardAction) -> Self {
        let mut keys = Map::new();
        for (key, list) in patterns.lists() {
            if !list.is_empty() {
                keys.insert(key.into(), list.into());
            }
        }
        if patterns.finish {
            keys.insert(FINISH_KEY.into(), true.into());
        }
        keys.insert(ACTION_KEY.into(), action.to_string().into());
        Self(keys.into())
    }
}
