//! The types of value that a setting can hold, and how each is parsed from text.

use std::path::PathBuf;
use std::time::Duration;

use serde_json::{Value, json};

use super::choice::expected_one_of;
use crate::project::exclusion::ProjectGlob;
use crate::sys::platform;

/// A setting's unparsed value: text, or a TOML array.
#[derive(Clone)]
pub enum RawSetting {
    Text(String),
    List(Vec<String>),
}

/// The result of parsing a setting's value. The error says what was expected.
pub type ParseResult<T> = Result<T, String>;

/// A type that a setting can have, with its parsing, its JSON form and its schema.
pub trait SettingType: Sized {
    fn from_text(text: &str) -> ParseResult<Self>;
    fn to_json(&self) -> Value;
    fn schema() -> Value;

    fn from_list(_items: &[String]) -> ParseResult<Self> {
        Err("expected one value, not a list".into())
    }

    fn from_raw(raw: &RawSetting) -> ParseResult<Self> {
        match raw {
            RawSetting::Text(text) => Self::from_text(text.trim()),
            RawSetting::List(items) => Self::from_list(items),
        }
    }
}

fn is_any_of(text: &str, words: &[&str]) -> bool {
    words.iter().any(|word| word.eq_ignore_ascii_case(text))
}

impl SettingType for bool {
    fn from_text(text: &str) -> ParseResult<Self> {
        const ON: [&str; 4] = ["1", "true", "yes", "on"];
        const OFF: [&str; 4] = ["0", "false", "no", "off"];
        if is_any_of(text, &ON) {
            Ok(true)
        } else if is_any_of(text, &OFF) {
            Ok(false)
        } else {
            Err(expected_one_of(text, &[ON, OFF].concat()))
        }
    }

    fn to_json(&self) -> Value {
        json!(self)
    }

    fn schema() -> Value {
        json!({"type": ["boolean", "string", "integer"]})
    }
}

impl SettingType for u64 {
    fn from_text(text: &str) -> ParseResult<Self> {
        text.parse()
            .map_err(|_| "expected a whole number, 0 or more".into())
    }

    fn to_json(&self) -> Value {
        json!(self)
    }

    fn schema() -> Value {
        json!({"type": "integer", "minimum": 0})
    }
}

/// A whole number within bounds.
#[derive(Clone, Copy)]
pub struct Between<const MIN: usize, const MAX: usize>(pub usize);

impl<const MIN: usize, const MAX: usize> SettingType for Between<MIN, MAX> {
    fn from_text(text: &str) -> ParseResult<Self> {
        match text.parse() {
            Ok(number) if (MIN..=MAX).contains(&number) => Ok(Self(number)),
            _ => Err(format!("expected a whole number from {MIN} to {MAX}")),
        }
    }

    fn to_json(&self) -> Value {
        json!(self.0)
    }

    fn schema() -> Value {
        json!({"type": "integer", "minimum": MIN, "maximum": MAX})
    }
}

#[derive(Clone, Copy)]
pub struct Dollars(pub f64);

impl SettingType for Dollars {
    fn from_text(text: &str) -> ParseResult<Self> {
        match text.trim_start_matches('$').parse::<f64>() {
            Ok(amount) if amount.is_finite() && amount >= 0.0 => Ok(Self(amount)),
            _ => Err("expected dollars, such as 5 or 0.50".into()),
        }
    }

    fn to_json(&self) -> Value {
        json!(self.0)
    }

    fn schema() -> Value {
        json!({"type": "number", "minimum": 0})
    }
}

/// A fraction above 0 and at most 1.
#[derive(Clone, Copy)]
pub struct Share(pub f64);

impl SettingType for Share {
    fn from_text(text: &str) -> ParseResult<Self> {
        match text.parse() {
            Ok(share) if share > 0.0 && share <= 1.0 => Ok(Self(share)),
            _ => Err("expected a number above 0 and at most 1, such as 0.9".into()),
        }
    }

    fn to_json(&self) -> Value {
        json!(self.0)
    }

    fn schema() -> Value {
        json!({"type": "number", "exclusiveMinimum": 0, "maximum": 1})
    }
}

impl SettingType for Duration {
    fn from_text(text: &str) -> ParseResult<Self> {
        let span = match text.parse() {
            Ok(seconds) => Ok(Duration::from_secs(seconds)),
            Err(_) => humantime::parse_duration(&text.to_lowercase()),
        };
        match span {
            Ok(span) if span.as_secs() <= u32::MAX.into() => Ok(span),
            _ => Err("expected seconds or a duration, such as 300 or 5m".into()),
        }
    }

    fn to_json(&self) -> Value {
        if self.subsec_nanos() == 0 {
            json!(self.as_secs())
        } else {
            json!(humantime::format_duration(*self).to_string())
        }
    }

    fn schema() -> Value {
        json!({"type": ["integer", "string"], "minimum": 0})
    }
}

impl SettingType for String {
    fn from_text(text: &str) -> ParseResult<Self> {
        if text.contains(char::is_control) {
            Err("expected text on one line".into())
        } else {
            Ok(text.to_owned())
        }
    }

    fn to_json(&self) -> Value {
        json!(self)
    }

    fn schema() -> Value {
        json!({"type": "string"})
    }
}

/// The value of the `search_model` setting.
#[derive(Clone, PartialEq)]
pub enum SearchModel {
    /// The model that `model fetch` downloaded, if there is one.
    Auto,
    Off,
    Folder(PathBuf),
}

impl SettingType for SearchModel {
    fn from_text(text: &str) -> ParseResult<Self> {
        if is_any_of(text, &["auto", "on", "true"]) {
            Ok(Self::Auto)
        } else if is_off(text) {
            Ok(Self::Off)
        } else {
            PathBuf::from_text(text).map(Self::Folder)
        }
    }

    fn to_json(&self) -> Value {
        match self {
            Self::Auto => json!("auto"),
            Self::Off => json!("off"),
            Self::Folder(folder) => folder.to_json(),
        }
    }

    fn schema() -> Value {
        String::schema()
    }
}

impl SettingType for PathBuf {
    fn from_text(text: &str) -> ParseResult<Self> {
        if text.is_empty() {
            return Err("expected a path".into());
        }
        let text = String::from_text(text)?;
        Ok(platform::absolute(&platform::expand_home(&text)))
    }

    fn to_json(&self) -> Value {
        json!(self.to_string_lossy())
    }

    fn schema() -> Value {
        String::schema()
    }
}

/// Fails unless `text` is an absolute path or `off`. A policy file is read from any working
/// directory, so a relative path in it would have no fixed meaning.
pub fn require_absolute_path(text: &str) -> ParseResult<()> {
    let text = text.trim();
    if is_off(text) || platform::expand_home(text).is_absolute() {
        Ok(())
    } else {
        Err("expected a path that starts with / or ~/".into())
    }
}

fn is_off(text: &str) -> bool {
    is_any_of(text, &["", "off", "none", "false", "no"])
}

/// An optional setting, for which `off` means `None`.
impl<T: SettingType> SettingType for Option<T> {
    fn from_text(text: &str) -> ParseResult<Self> {
        if is_off(text) {
            return Ok(None);
        }
        T::from_text(text)
            .map(Some)
            .map_err(|expected| format!("{expected}, or off"))
    }

    fn to_json(&self) -> Value {
        self.as_ref().map_or(json!("off"), T::to_json)
    }

    fn schema() -> Value {
        json!({"anyOf": [T::schema(), {"const": "off"}]})
    }
}

/// A list setting: an array in TOML, or comma-separated text in a variable.
impl<T: SettingType> SettingType for Vec<T> {
    fn from_text(text: &str) -> ParseResult<Self> {
        // A comma inside the braces of a glob belongs to the glob.
        let mut depth = 0_usize;
        let is_separator = |c| {
            match c {
                '{' => depth += 1,
                '}' => depth = depth.saturating_sub(1),
                _ => {}
            }
            c == ',' && depth == 0
        };
        let items: Vec<String> = text.split(is_separator).map(str::to_owned).collect();
        Self::from_list(&items)
    }

    fn from_list(items: &[String]) -> ParseResult<Self> {
        let mut values = Vec::new();
        for item in items {
            if !item.trim().is_empty() {
                values.push(T::from_text(item.trim())?);
            }
        }
        Ok(values)
    }

    fn to_json(&self) -> Value {
        self.iter().map(T::to_json).collect()
    }

    fn schema() -> Value {
        json!({"type": ["array", "string"], "items": T::schema()})
    }
}

/// A program and its arguments. Text is split as a shell would split it, but no shell runs it.
#[derive(Clone)]
pub struct Argv(pub Vec<String>);

impl SettingType for Argv {
    fn from_text(text: &str) -> ParseResult<Self> {
        shlex::split(text)
            .map(Self)
            .ok_or_else(|| "expected a command line with balanced quotes".into())
    }

    fn from_list(items: &[String]) -> ParseResult<Self> {
        Ok(Self(items.to_vec()))
    }

    fn to_json(&self) -> Value {
        json!(self.0)
    }

    fn schema() -> Value {
        Vec::<String>::schema()
    }
}

/// A boolean setting that may also be `auto` (`None`), which leaves the choice to the program.
#[derive(Clone, Copy)]
pub struct Auto(pub Option<bool>);

impl SettingType for Auto {
    fn from_text(text: &str) -> ParseResult<Self> {
        if text.eq_ignore_ascii_case("auto") {
            return Ok(Self(None));
        }
        bool::from_text(text)
            .map(|on| Self(Some(on)))
            .map_err(|_| expected_one_of(text, &["auto", "on", "off"]))
    }

    fn to_json(&self) -> Value {
        self.0.map_or(json!("auto"), Value::Bool)
    }

    fn schema() -> Value {
        bool::schema()
    }
}

impl SettingType for ProjectGlob {
    fn from_text(text: &str) -> ParseResult<Self> {
        Self::parse(text)
    }

    fn to_json(&self) -> Value {
        json!(self.written)
    }

    fn schema() -> Value {
        String::schema()
    }
}
