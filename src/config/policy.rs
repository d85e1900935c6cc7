//! Policy files: settings, plus the user's own cues and secret rules.

use std::path::Path;

use anyhow::{Context, Result, bail};
use serde::Deserialize;
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::value::{Raw, nearest};
use super::{DECLARATIONS, Declaration, Source};
use crate::base::{disk, text};

const MAX_BYTES: u64 = 1 << 20;

const PRESETS: [(&str, &str); 3] = [
    ("default", include_str!("../../policies/default.toml")),
    ("frugal", include_str!("../../policies/frugal.toml")),
    ("backfill", include_str!("../../policies/backfill.toml")),
];

/// A pattern whose matches are redacted. With a group named `secret`, only that group is.
#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SecretRule {
    pub class: String,
    pub pattern: String,
    /// The pattern is only compiled for text that holds one of these. None means any text.
    #[serde(default)]
    pub keywords: Vec<String>,
    #[serde(default)]
    pub matches: Vec<String>,
    #[serde(default)]
    pub ignores: Vec<String>,
}

impl SecretRule {
    /// Holds the rule to its own samples.
    pub fn check(&self) -> Result<()> {
        let class = &self.class;
        if class.is_empty()
            || !class
                .chars()
                .all(|c| c.is_ascii_alphanumeric() || "_-".contains(c))
        {
            bail!("the class of a secret rule is a name such as `internal_token`");
        }
        // The library's message quotes the pattern, which may itself be a secret.
        let pattern = regex::Regex::new(&self.pattern).map_err(|error| {
            anyhow::anyhow!(
                "secret rule `{class}`: {}",
                error.to_string().lines().last().unwrap_or_default()
            )
        })?;
        if pattern.is_match("") {
            bail!("secret rule `{class}` matches empty text");
        }
        if let Some(index) = self
            .matches
            .iter()
            .position(|sample| !pattern.is_match(sample))
        {
            bail!(
                "secret rule `{class}` misses sample {} of `matches`",
                index + 1
            );
        }
        if let Some(index) = self
            .ignores
            .iter()
            .position(|sample| pattern.is_match(sample))
        {
            bail!(
                "secret rule `{class}` matches sample {} of `ignores`",
                index + 1
            );
        }
        Ok(())
    }
}

/// Phrases of one or more languages; `policies/cues.toml` says what each list is for.
#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct CueLists {
    pub cause: Vec<String>,
    pub rule: Vec<String>,
    pub filler: Vec<String>,
}

pub struct Assignment {
    pub key: String,
    pub value: Raw,
    pub source: Source,
}

#[derive(Default)]
pub struct Policy {
    pub assignments: Vec<Assignment>,
    pub secrets: Vec<SecretRule>,
    pub cues: CueLists,
}

impl Policy {
    /// A preset by name, or else a file.
    pub fn named(name: &str) -> Result<Self> {
        if let Some((preset, text)) = PRESETS
            .iter()
            .find(|(preset, _)| preset.eq_ignore_ascii_case(name))
        {
            return Self::parse(&format!("preset {preset}"), text);
        }
        Self::from_file(Path::new(name))?.with_context(|| {
            let presets = PRESETS.map(|(preset, _)| preset);
            let closest = nearest(name, presets)
                .map(|(_, preset)| preset)
                .unwrap_or_default();
            format!(
                "--policy {name}: no such file or preset; the nearest of {} is `{closest}`",
                presets.join(", ")
            )
        })
    }

    pub fn is_preset(name: &str) -> bool {
        PRESETS
            .iter()
            .any(|(preset, _)| preset.eq_ignore_ascii_case(name))
    }

    pub fn from_file(path: &Path) -> Result<Option<Self>> {
        disk::read_text(path, MAX_BYTES)?
            .map(|text| Self::parse(&path.display().to_string(), &text))
            .transpose()
    }

    fn parse(origin: &str, text: &str) -> Result<Self> {
        let text = text::without_bom(text);
        let place = |offset: usize| Source::Policy {
            origin: origin.to_owned(),
            line: 1 + text
                .bytes()
                .take(offset)
                .filter(|byte| *byte == b'\n')
                .count(),
        };
        let located = |error: toml::de::Error| {
            let is_setting = |declaration: &Declaration| {
                error
                    .message()
                    .starts_with(&format!("unknown field `{}`", declaration.key))
            };
            let hint = if DECLARATIONS.iter().any(is_setting) {
                "; move settings above the first [table]"
            } else {
                ""
            };
            anyhow::anyhow!(
                "{}: {}{hint}",
                place(error.span().map_or(0, |span| span.start)),
                error.message()
            )
        };
        let mut policy = Self::default();
        for (key, value) in DeTable::parse(text).map_err(located)?.into_inner() {
            let source = place(key.span().start);
            match key.get_ref().to_lowercase().replace('-', "_").as_str() {
                "secret" if matches!(value.get_ref(), DeValue::Table(_)) => {
                    bail!("{source}: write `[[secret]]`, with two brackets")
                }
                "secret" => {
                    policy.secrets = nested(value).map_err(located)?;
                    policy
                        .secrets
                        .iter()
                        .try_for_each(SecretRule::check)
                        .with_context(|| source.to_string())?;
                }
                "cues" => policy.cues = nested(value).map_err(located)?,
                key => {
                    let value = raw(value.get_ref()).with_context(|| {
                        format!("{source}: `{key}` cannot be a table; settings stand at the top of the file")
                    })?;
                    policy.assignments.push(Assignment {
                        key: key.to_owned(),
                        value,
                        source,
                    });
                }
            }
        }
        Ok(policy)
    }
}

fn nested<'a, T: Deserialize<'a>>(value: Spanned<DeValue<'a>>) -> Result<T, toml::de::Error> {
    T::deserialize(toml::de::ValueDeserializer::from(value))
}

fn raw(value: &DeValue<'_>) -> Option<Raw> {
    match value {
        DeValue::Array(items) => items
            .iter()
            .map(|item| scalar(item.get_ref()))
            .collect::<Option<_>>()
            .map(Raw::List),
        value => scalar(value).map(Raw::Text),
    }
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
