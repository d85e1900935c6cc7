//! Changes one setting in the text of a policy file, and preserves its comments and everything
//! else.

use std::path::Path;

use anyhow::{Result, anyhow, bail};
use toml_edit::{DocumentMut, Item, Key, Value};

use super::policy::{Policy, normalize_key};
use super::value::RawSetting;
use super::{Config, Declaration, Settings};
use crate::sys::{platform, text};

/// Returns the text of `file` with one setting changed. Fails if the new text has a problem that
/// the old text did not have.
pub fn with_setting(
    file: &Path,
    old_text: &str,
    declaration: &Declaration,
    typed: &str,
) -> Result<String> {
    let origin = platform::tilde(file);
    // Parse with our parser first: toml_edit's errors quote the file, which may hold an API key.
    let old_problems = problems_of(&origin, old_text)?;
    let old_text = text::without_bom(old_text);
    let key = declaration.key;
    let value = value_for(declaration, typed)?;

    let mut document: DocumentMut = old_text.parse()?;
    let mut new_text = if document.is_empty() {
        // toml_edit would put the line above the comments that head the file.
        let comments: String = old_text.lines().map(|line| format!("{line}\n")).collect();
        format!("{comments}{key} = {value}\n")
    } else {
        assign(&mut document, key, value);
        document.to_string()
    };
    if old_text.contains("\r\n") {
        new_text = new_text.lines().map(|line| format!("{line}\r\n")).collect();
    }

    for problem in problems_of(&origin, &new_text)? {
        // The change may have moved an old problem to another line.
        let is_same =
            |old: &String| without_location(old, &origin) == without_location(&problem, &origin);
        if !old_problems.iter().any(is_same) {
            bail!(problem);
        }
    }
    Ok(new_text)
}

/// Returns the problems that the settings would have if this text were their only source.
fn problems_of(origin: &str, text: &str) -> Result<Vec<String>> {
    let mut config = Config::default();
    config.apply_policy(Policy::parse(origin, text)?);
    config.finish();
    Ok(config.problems)
}

/// Strips the leading `file:line: ` from a problem, if it has one.
fn without_location<'a>(problem: &'a str, origin: &str) -> &'a str {
    match problem
        .strip_prefix(origin)
        .and_then(|it| it.split_once(": "))
    {
        Some((_, words)) => words,
        None => problem,
    }
}

/// Validates a typed value, and converts it to the TOML type that the user would have written.
fn value_for(declaration: &Declaration, typed: &str) -> Result<Value> {
    let typed = typed.trim();
    let as_toml = typed.parse::<Value>().ok();
    let raw = match &as_toml {
        Some(Value::Array(items)) if items.iter().all(Value::is_str) => {
            let texts = items.iter().filter_map(Value::as_str);
            RawSetting::List(texts.map(str::to_owned).collect())
        }
        _ => RawSetting::Text(typed.to_owned()),
    };
    let mut settings = Settings::default();
    (declaration.set)(&mut settings, &raw)
        .map_err(|expected| anyhow!(declaration.invalid_value_message(&raw, &expected)))?;

    let Declaration { key, default, .. } = declaration;
    Ok(match ((declaration.get)(&settings), as_toml) {
        (serde_json::Value::Array(items), _) => items.iter().filter_map(|it| it.as_str()).collect(),
        (serde_json::Value::Bool(is_on), _) => is_on.into(),
        (serde_json::Value::Number(_), Some(number @ (Value::Integer(_) | Value::Float(_)))) => {
            number
        }
        (serde_json::Value::String(_), _) if typed.is_empty() && !default.is_empty() => {
            bail!("`{key}` cannot be empty; its default is `{default}`")
        }
        // Keep the text as typed, so that `~` and `10m` stay readable.
        _ => typed.into(),
    })
}

/// Sets `key` where the file first has it, in whatever spelling, and removes its other spellings.
fn assign(document: &mut DocumentMut, key: &str, mut value: Value) {
    let mut spellings = Vec::new();
    for (written, _) in document.iter() {
        if normalize_key(written) == key {
            spellings.push(written.to_owned());
        }
    }
    let first = spellings.first().map_or(key, String::as_str);
    for other in spellings.iter().skip(1) {
        document.remove(other);
    }
    let mut new_key = Key::new(first);
    match document.get_mut(first) {
        Some(Item::Value(old)) => {
            // The decor holds any comment at the end of the line.
            *value.decor_mut() = old.decor().clone();
            *old = value;
            return;
        }
        Some(Item::Table(old)) => {
            if let Some(comment_above) = old.decor().prefix() {
                new_key.leaf_decor_mut().set_prefix(comment_above.clone());
            }
        }
        _ => {}
    }
    document.remove(first);
    document.insert_formatted(&new_key, Item::Value(value));
}
