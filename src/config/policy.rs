//! Policy files: settings, plus the user's own cues, commands and secret rules.

use std::path::Path;

use anyhow::{Context, Result, anyhow, bail};
use serde::Deserialize;
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::choice::nearest;
use super::commands::CommandLists;
use super::value::RawSetting;
use super::{DECLARATIONS, Source};
use crate::sys::{disk, text};

pub const MAX_POLICY_BYTES: u64 = 1 << 20;

const PRESETS: [(&str, &str); 3] = [
    ("default", include_str!("../../policies/default.toml")),
    ("frugal", include_str!("../../policies/frugal.toml")),
    ("backfill", include_str!("../../policies/backfill.toml")),
];

/// A pattern whose matches are redacted. If it has a group named `secret`, only that group is
/// redacted.
#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SecretRule {
    pub class: String,
    pub pattern: String,
    /// Keywords of which a text must hold one before a built-in pattern is compiled.
    #[serde(default)]
    #[cfg_attr(
        not(test),
        expect(dead_code, reason = "the scrubber reads the built-in ones itself")
    )]
    pub keywords: Vec<String>,
    #[serde(default)]
    pub matches: Vec<String>,
    #[serde(default)]
    pub ignores: Vec<String>,
}

impl SecretRule {
    /// Returns a warning if the pattern is unlikely to match what the user meant.
    pub(super) fn warning(&self) -> Option<String> {
        let pattern = self.pattern.trim_end_matches(['g', 'i']);
        let problem = if pattern.contains(['\u{8}', '\u{c}']) {
            "TOML reads `\\b` in double quotes as a backspace; use single quotes"
        } else if pattern.len() > 2 && pattern.starts_with('/') && pattern.ends_with('/') {
            "the slashes around it are taken as a part of it"
        } else {
            return None;
        };
        Some(format!(
            "secret rule `{}` may match nothing: {problem}",
            self.class
        ))
    }

    /// Validates the rule's class and pattern, and tests the pattern against the rule's own
    /// samples.
    pub fn check(&self) -> Result<()> {
        let class = &self.class;
        if class.is_empty() || !class.chars().all(text::is_name_char) {
            bail!("the class of a secret rule is a name such as `internal_token`");
        }
        let pattern = match regex::Regex::new(&self.pattern) {
            Ok(pattern) => pattern,
            Err(error) => {
                // The lines before the last quote the pattern, which may itself be a secret.
                let message = error.to_string();
                let reason = message.lines().last().unwrap_or_default();
                bail!("secret rule `{class}`: {reason}");
            }
        };
        if pattern.is_match("") {
            bail!("secret rule `{class}` matches empty text");
        }
        for (number, sample) in (1..).zip(&self.matches) {
            if !pattern.is_match(sample) {
                bail!("secret rule `{class}` misses sample {number} of `matches`");
            }
        }
        for (number, sample) in (1..).zip(&self.ignores) {
            if pattern.is_match(sample) {
                bail!("secret rule `{class}` matches sample {number} of `ignores`");
            }
        }
        Ok(())
    }
}

/// Cue phrases in one or more languages. `policies/cues.toml` says what each list is for.
#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct CueLists {
    pub cause: Vec<String>,
    pub rule: Vec<String>,
    pub filler: Vec<String>,
}

/// One `key = value` setting of a policy file, not yet validated.
pub struct Assignment {
    pub key: String,
    pub value: RawSetting,
    pub source: Source,
}

/// A parsed policy file or preset.
#[derive(Default)]
pub struct Policy {
    pub assignments: Vec<Assignment>,
    pub secrets: Vec<SecretRule>,
    pub cues: CueLists,
    pub commands: CommandLists,
}

impl Policy {
    /// Loads the preset called `name`, or else the file at that path.
    pub fn named(name: &str) -> Result<Self> {
        if let Some((preset, text)) = preset(name) {
            return Self::parse(&format!("preset {preset}"), text);
        }
        if let Some(policy) = Self::from_file(Path::new(name))? {
            return Ok(policy);
        }
        let presets = PRESETS.map(|(preset, _)| preset);
        let (_, closest) = nearest(name, presets).unwrap_or_default();
        bail!(
            "--policy {name}: no such file or preset; the nearest of {} is `{closest}`",
            presets.join(", ")
        )
    }

    pub fn is_preset(name: &str) -> bool {
        preset(name).is_some()
    }

    /// Loads a policy file. Returns `None` if there is no such file.
    pub fn from_file(path: &Path) -> Result<Option<Self>> {
        let Some(text) = disk::read_text(path, MAX_POLICY_BYTES)? else {
            // The link's target may be on an unmounted disk, and may hold every privacy rule.
            if let Some(link) = path
                .ancestors()
                .find(|ancestor| disk::is_dangling(ancestor))
            {
                bail!("{} is a link that leads nowhere", link.display());
            }
            return Ok(None);
        };
        Ok(Some(Self::parse(&path.display().to_string(), &text)?))
    }

    /// Recovers, line by line, the settings that blocking guards need from a file that does not
    /// parse: the state and notes folders, `guards` and `disabled`.
    pub fn salvaged(path: &Path) -> Self {
        let text = disk::read_text(path, MAX_POLICY_BYTES)
            .ok()
            .flatten()
            .unwrap_or_default();
        let mut policy = Self::default();
        for line in text
            .lines()
            .take_while(|line| !line.trim_start().starts_with('['))
        {
            let parsed = Self::parse(&path.display().to_string(), line).unwrap_or_default();
            policy.assignments.extend(parsed.assignments);
        }
        let needed = ["state_dir", "global_learnings_path", "guards", "disabled"];
        policy
            .assignments
            .retain(|it| needed.contains(&it.key.as_str()));
        policy
    }

    pub(super) fn parse(origin: &str, text: &str) -> Result<Self> {
        let file = PolicyText {
            origin,
            text: text::without_bom(text),
        };
        let located = |error| file.locate(&error);
        let mut policy = Self::default();
        for (key, value) in DeTable::parse(file.text).map_err(located)?.into_inner() {
            let source = file.source_at(key.span().start);
            let key = normalize_key(key.get_ref());
            match key.as_str() {
                "secret" if matches!(value.get_ref(), DeValue::Table(_)) => {
                    bail!("{source}: write `[[secret]]`, with two brackets")
                }
                "secret" => {
                    policy
                        .secrets
                        .extend(nested::<Vec<_>>(value).map_err(located)?);
                    for rule in &policy.secrets {
                        rule.check().with_context(|| source.to_string())?;
                    }
                }
                "cues" => policy.cues = nested(value).map_err(located)?,
                "commands" => policy.commands = nested(value).map_err(located)?,
                _ => {
                    let Some(value) = raw(&key, value.get_ref()) else {
                        bail!(
                            "{source}: `{key}` cannot be a table; settings stand at the top of \
                             the file"
                        );
                    };
                    policy.assignments.push(Assignment { key, value, source });
                }
            }
        }
        Ok(policy)
    }
}

/// Normalizes a key, which a file may write in any case and with `-` for `_`.
pub(super) fn normalize_key(key: &str) -> String {
    key.to_lowercase().replace('-', "_")
}

/// Looks up a preset, ignoring case, and returns its canonical name and its text.
fn preset(name: &str) -> Option<(&'static str, &'static str)> {
    PRESETS
        .into_iter()
        .find(|(preset, _)| preset.eq_ignore_ascii_case(name))
}

/// A policy's text and origin, used to turn byte offsets into line numbers.
struct PolicyText<'a> {
    origin: &'a str,
    text: &'a str,
}

impl PolicyText<'_> {
    fn source_at(&self, offset: usize) -> Source {
        let before = self.text.bytes().take(offset);
        Source::Policy {
            origin: self.origin.to_owned(),
            line: 1 + before.filter(|byte| *byte == b'\n').count(),
        }
    }

    fn locate(&self, error: &toml::de::Error) -> anyhow::Error {
        let place = self.source_at(error.span().map_or(0, |span| span.start));
        let message = error.message();
        for declaration in DECLARATIONS {
            if message.starts_with(&format!("unknown field `{}`", declaration.key)) {
                return anyhow!("{place}: {message}; move settings above the first [table]");
            }
        }
        anyhow!("{place}: {message}")
    }
}

fn nested<'a, T: Deserialize<'a>>(value: Spanned<DeValue<'a>>) -> Result<T, toml::de::Error> {
    T::deserialize(toml::de::ValueDeserializer::from(value))
}

fn raw(key: &str, value: &DeValue<'_>) -> Option<RawSetting> {
    let mut texts = Vec::new();
    match value {
        DeValue::Array(items) => {
            for item in items {
                texts.push(scalar(item.get_ref())?);
            }
        }
        DeValue::Table(pairs) if DECLARATIONS.iter().any(|it| it.key == key && it.is_table()) => {
            for (name, value) in pairs {
                texts.push(format!("{}={}", name.get_ref(), scalar(value.get_ref())?));
            }
        }
        _ => return scalar(value).map(RawSetting::Text),
    }
    Some(RawSetting::List(texts))
}

fn scalar(value: &DeValue<'_>) -> Option<String> {
    match value {
        DeValue::String(text) => Some(text.to_string()),
        DeValue::Integer(number) => Some(number.to_string()),
        DeValue::Float(number) => Some(number.to_string()),
        DeValue::Boolean(on) => Some(on.to_string()),
        DeValue::Datetime(time) => Some(time.to_string()),
        DeValue::Array(_) | DeValue::Table(_) => None,
    }
}
