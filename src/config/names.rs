//! The accepted spellings of a setting's key and variable, and suggestions for mistyped names.

use super::{DECLARATIONS, Declaration, HUB_URL, nearest, policy};

/// Settings that keep money from being spent or text from being sent.
const SAFEGUARDS: [&str; 9] = [
    "disabled",
    "dry_run",
    "daily_max",
    "daily_usd",
    "monthly_usd",
    "daily_tokens",
    "writer",
    "writer_for",
    "exclude",
];

/// Returns the `PLUGLY_REFLECT_MEMORY_X` form of a variable `REFLECT_X`. reflect 6 reads both, and
/// the long name wins.
pub fn long_spelling(variable: &str) -> Option<String> {
    variable
        .strip_prefix("REFLECT_")
        .map(|rest| format!("PLUGLY_REFLECT_MEMORY_{rest}"))
}

pub fn short_spelling(variable: &str) -> String {
    match variable.strip_prefix("PLUGLY_REFLECT_MEMORY_") {
        Some(rest) => format!("REFLECT_{rest}"),
        None => variable.to_owned(),
    }
}

/// Looks up the setting with this key, in any spelling. The error names the key that was most
/// likely meant.
pub fn declaration_of(key: &str) -> Result<&'static Declaration, String> {
    let key = policy::normalize_key(key);
    if let Some(declaration) = DECLARATIONS.iter().find(|known| known.key == key) {
        return Ok(declaration);
    }
    if key == "hub_url" {
        return Err("a hub's URL may hold a password; give it to `reflect-drain hub join`".into());
    }
    let bare = key
        .trim_start_matches("reflect_")
        .trim_start_matches("drain_");
    let settings = DECLARATIONS.iter().map(|declaration| declaration.key);
    let (_, closest) =
        nearest(bare, settings.chain(["secret", "cues", "commands"])).unwrap_or_default();
    if closest == key {
        return Err(format!("`{key}` is a table, which is written by hand"));
    }
    Err(format!("unknown key `{key}`; did you mean `{closest}`?"))
}

/// Returns the variable that `name` is probably a typo of. reflect has variables of its own, so
/// outside `REFLECT_DRAIN_*` only a typo of one of the `SAFEGUARDS` or of the hub's URL counts.
pub(super) fn misspelt(name: &str) -> Option<&'static str> {
    if !name.starts_with("REFLECT_") {
        return None;
    }
    let bare = |variable: &str| variable.replacen("REFLECT_DRAIN_", "REFLECT_", 1);
    let mut near = Vec::new();
    if let Some((edits @ ..=2, _)) = nearest(&bare(name), [bare(HUB_URL).as_str()]) {
        near.push((edits, HUB_URL));
    }
    for declaration in DECLARATIONS {
        if name.starts_with("REFLECT_DRAIN_") || SAFEGUARDS.contains(&declaration.key) {
            let (edits, _) = nearest(&bare(name), [bare(declaration.variable).as_str()])?;
            if edits <= 2 {
                near.push((edits, declaration.variable));
            }
        }
    }
    let (_, variable) = near.into_iter().min()?;
    Some(variable)
}
