//! Settings that map names to values, as in `codex=codex` or `command=0.5/1.5`.

use serde_json::{Value, json};

use super::choice::NamedChoice;
use super::value::{ParseResult, SettingType};

/// Pairs of `NAME=VALUE`: a list, or in a policy file also a TOML table.
#[derive(Clone)]
pub struct Table<Name, T>(pub Vec<(Name, T)>);

impl<Name: NamedChoice, T> Table<Name, T> {
    pub fn get(&self, name: &str) -> Option<&T> {
        let (_, value) = self.0.iter().find(|(its, _)| its.spelling() == name)?;
        Some(value)
    }
}

impl<Name: NamedChoice, T: SettingType> SettingType for Table<Name, T> {
    fn from_text(text: &str) -> ParseResult<Self> {
        Self::from_list(&Vec::<String>::from_text(text)?)
    }

    fn from_list(items: &[String]) -> ParseResult<Self> {
        let mut table = Self(Vec::new());
        for item in Vec::<String>::from_list(items)? {
            let (name, value) = item.split_once('=').ok_or("expected NAME=VALUE")?;
            let name = Name::from_text(name.trim())?;
            if table.get(name.spelling()).is_some() {
                return Err(format!("expected `{}` only once", name.spelling()));
            }
            table.0.push((name, T::from_text(value.trim())?));
        }
        Ok(table)
    }

    fn to_json(&self) -> Value {
        let mut pairs = Vec::new();
        for (name, value) in &self.0 {
            let value = value.to_json();
            let value = value.as_str().unwrap_or_default();
            pairs.push(format!("{}={value}", name.spelling()));
        }
        json!(pairs)
    }

    fn schema() -> Value {
        json!({
            "type": ["object", "array", "string"],
            "propertyNames": Name::schema(),
            "additionalProperties": T::schema(),
            "items": {"type": "string"},
        })
    }
}
