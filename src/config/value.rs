//! The kinds of value that a setting can hold, and how each is read from text.

use std::path::PathBuf;
use std::time::Duration;

use serde_json::{Value, json};

use crate::base::{Named, named_enum, platform};
use crate::harness::{self, Harness};
use crate::writer::{self, Writer};

/// A value as it was written: text, or a TOML array.
#[derive(Clone)]
pub enum Raw {
    Text(String),
    List(Vec<String>),
}

/// The error says what was expected.
pub type Parsed<T> = Result<T, String>;

pub trait Kind: Sized {
    fn from_text(text: &str) -> Parsed<Self>;
    fn to_json(&self) -> Value;
    fn schema() -> Value;

    fn from_list(_items: &[String]) -> Parsed<Self> {
        Err("expected one value, not a list".into())
    }

    fn from_raw(raw: &Raw) -> Parsed<Self> {
        match raw {
            Raw::Text(text) => Self::from_text(text.trim()),
            Raw::List(items) => Self::from_list(items),
        }
    }
}

/// The candidate that `word` is most likely a misspelling of, and the number of edits between them.
pub fn nearest<'a>(
    word: &str,
    candidates: impl IntoIterator<Item = &'a str>,
) -> Option<(usize, &'a str)> {
    let word = crate::base::text::head(word, 100).to_lowercase();
    candidates
        .into_iter()
        .map(|name| {
            (
                strsim::damerau_levenshtein(&word, &name.to_lowercase()),
                name,
            )
        })
        .min()
}

fn one_of(text: &str, names: &[&str]) -> String {
    let hint = match nearest(text, names.iter().copied()) {
        Some((edits, name)) if edits <= 2 && edits < name.len() => {
            format!("; did you mean `{name}`?")
        }
        _ => String::new(),
    };
    format!("expected one of {}{hint}", names.join(", "))
}

impl<T: Named> Kind for T {
    fn from_text(text: &str) -> Parsed<Self> {
        T::from_name(text).ok_or_else(|| one_of(text, &T::names()))
    }
    fn to_json(&self) -> Value {
        json!(self.name())
    }
    fn schema() -> Value {
        json!({"enum": T::names()})
    }
}

impl Kind for bool {
    fn from_text(text: &str) -> Parsed<Self> {
        const ON_THEN_OFF: [&str; 8] = ["1", "true", "yes", "on", "0", "false", "no", "off"];
        let position = ON_THEN_OFF
            .iter()
            .position(|word| word.eq_ignore_ascii_case(text));
        position
            .map(|position| position < 4)
            .ok_or_else(|| one_of(text, &ON_THEN_OFF))
    }
    fn to_json(&self) -> Value {
        json!(self)
    }
    fn schema() -> Value {
        json!({"type": ["boolean", "string", "integer"]})
    }
}

impl Kind for u64 {
    fn from_text(text: &str) -> Parsed<Self> {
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

impl<const MIN: usize, const MAX: usize> Kind for Between<MIN, MAX> {
    fn from_text(text: &str) -> Parsed<Self> {
        let number = text
            .parse()
            .ok()
            .filter(|number| (MIN..=MAX).contains(number));
        number
            .map(Self)
            .ok_or_else(|| format!("expected a whole number from {MIN} to {MAX}"))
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

impl Kind for Dollars {
    fn from_text(text: &str) -> Parsed<Self> {
        let amount = text
            .trim_start_matches('$')
            .parse()
            .ok()
            .filter(|amount: &f64| amount.is_finite() && *amount >= 0.0);
        amount
            .map(Self)
            .ok_or_else(|| "expected dollars, such as 5 or 0.50".into())
    }
    fn to_json(&self) -> Value {
        json!(self.0)
    }
    fn schema() -> Value {
        json!({"type": "number", "minimum": 0})
    }
}

#[derive(Clone, Copy)]
pub struct Share(pub f64);

impl Kind for Share {
    fn from_text(text: &str) -> Parsed<Self> {
        let share = text
            .parse()
            .ok()
            .filter(|share| *share > 0.0 && *share <= 1.0);
        share
            .map(Self)
            .ok_or_else(|| "expected a number above 0 and at most 1, such as 0.9".into())
    }
    fn to_json(&self) -> Value {
        json!(self.0)
    }
    fn schema() -> Value {
        json!({"type": "number", "exclusiveMinimum": 0, "maximum": 1})
    }
}

impl Kind for Duration {
    fn from_text(text: &str) -> Parsed<Self> {
        let span = text
            .parse()
            .map(Duration::from_secs)
            .or_else(|_| humantime::parse_duration(&text.to_lowercase()));
        let span = span.ok().filter(|span| span.as_secs() <= u32::MAX.into());
        span.ok_or_else(|| "expected seconds or a duration, such as 300 or 5m".into())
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

impl Kind for String {
    fn from_text(text: &str) -> Parsed<Self> {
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

impl Kind for PathBuf {
    fn from_text(text: &str) -> Parsed<Self> {
        if text.is_empty() {
            return Err("expected a path".into());
        }
        String::from_text(text).map(|text| platform::absolute(&platform::expand_home(&text)))
    }
    fn to_json(&self) -> Value {
        json!(self.to_string_lossy())
    }
    fn schema() -> Value {
        String::schema()
    }
}

/// A file is read from any working directory, where a relative path would name another place.
pub fn require_fixed_place(text: &str) -> Parsed<()> {
    let is_off = matches!(Option::<String>::from_text(text.trim()), Ok(None));
    let is_fixed = is_off || platform::expand_home(text.trim()).is_absolute();
    is_fixed
        .then_some(())
        .ok_or_else(|| "expected a path that starts with / or ~/".into())
}

/// A value that `off` switches off.
impl<T: Kind> Kind for Option<T> {
    fn from_text(text: &str) -> Parsed<Self> {
        if ["", "off", "none", "false", "no"]
            .iter()
            .any(|word| word.eq_ignore_ascii_case(text))
        {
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

/// An array in TOML, and separated by commas in a variable.
impl<T: Kind> Kind for Vec<T> {
    fn from_text(text: &str) -> Parsed<Self> {
        // A comma inside the braces of a glob belongs to the glob.
        let mut depth = 0_usize;
        let items = text.split(|c| {
            depth = (depth + usize::from(c == '{')).saturating_sub(usize::from(c == '}'));
            c == ',' && depth == 0
        });
        Self::from_list(&items.map(str::to_owned).collect::<Vec<_>>())
    }
    fn from_list(items: &[String]) -> Parsed<Self> {
        items
            .iter()
            .map(|item| item.trim())
            .filter(|item| !item.is_empty())
            .map(T::from_text)
            .collect()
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

impl Kind for Argv {
    fn from_text(text: &str) -> Parsed<Self> {
        shlex::split(text)
            .map(Self)
            .ok_or_else(|| "expected a command line with balanced quotes".into())
    }
    fn from_list(items: &[String]) -> Parsed<Self> {
        Ok(Self(items.to_vec()))
    }
    fn to_json(&self) -> Value {
        json!(self.0)
    }
    fn schema() -> Value {
        Vec::<String>::schema()
    }
}

impl Kind for &'static dyn Writer {
    fn from_text(text: &str) -> Parsed<Self> {
        let names: Vec<_> = writer::ALL.iter().map(|writer| writer.name()).collect();
        let position = names
            .iter()
            .position(|name| name.eq_ignore_ascii_case(text));
        position
            .map(|position| writer::ALL[position])
            .ok_or_else(|| one_of(text, &names))
    }
    fn to_json(&self) -> Value {
        json!(self.name())
    }
    fn schema() -> Value {
        json!({"enum": writer::ALL.iter().map(|writer| writer.name()).collect::<Vec<_>>()})
    }
}

named_enum! { pub enum Billing { Auto = "auto", Subscription = "subscription" }
}

named_enum! {
    pub enum Review { None = "none", Unverified = "unverified", All = "all" }
}

impl Kind for &'static dyn Harness {
    fn from_text(text: &str) -> Parsed<Self> {
        let names: Vec<_> = harness::ALL.iter().map(|harness| harness.name()).collect();
        harness::named(text).ok_or_else(|| one_of(text, &names))
    }
    fn to_json(&self) -> Value {
        json!(self.name())
    }
    fn schema() -> Value {
        json!({"enum": harness::ALL.iter().map(|harness| harness.name()).collect::<Vec<_>>()})
    }
}

/// A switch that decides for itself unless it is set.
#[derive(Clone, Copy)]
pub struct Auto(pub Option<bool>);

impl Kind for Auto {
    fn from_text(text: &str) -> Parsed<Self> {
        if text.eq_ignore_ascii_case("auto") {
            return Ok(Self(None));
        }
        bool::from_text(text)
            .map(|on| Self(Some(on)))
            .map_err(|_| one_of(text, &["auto", "on", "off"]))
    }
    fn to_json(&self) -> Value {
        self.0.map_or(json!("auto"), Value::Bool)
    }
    fn schema() -> Value {
        bool::schema()
    }
}
