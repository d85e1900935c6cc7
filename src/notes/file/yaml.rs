//! Parses front matter leniently. Users type a sentence after `rule:` with no thought of YAML, in
//! which a colon, a `#`, a backtick or a backslash has a special meaning.

use std::borrow::Cow;
use std::ops::Range;

use serde_json::{Map, Value};

use super::flaw::Flaw;

pub const GUARD_KEY: &str = "guard";

/// The keys whose value is free text. The last three occur in the files that we import.
const FREE_TEXT_KEYS: [&str; 11] = [
    "rule",
    "title",
    "applies_when",
    "key_insight",
    "problem",
    "root_cause",
    "fix",
    "evidence",
    "name",
    "description",
    "globs",
];

/// Parses the front matter at byte range `place` of `file`, and normalizes the key names. The guard
/// is left to [`crate::notes::guard::key`], so that a mistake in it does not disable the rule.
pub fn keys(file: &str, place: Range<usize>) -> Result<Map<String, Value>, Flaw> {
    let lines_before = file[..place.start].lines().count();
    let yaml = &file[place];
    let mut meant = String::with_capacity(yaml.len());
    let mut lines: Vec<_> = yaml.lines().collect();
    let guard = lines_of_key(&lines, GUARD_KEY);
    lines[guard].fill("");
    let mut lines = lines.into_iter().peekable();
    while let Some(line) = lines.next() {
        let goes_on = lines
            .peek()
            .is_some_and(|next| next.starts_with([' ', '\t']) || next.is_empty());
        match quote_free_text(line, goes_on) {
            Some(mended) => meant += &mended,
            None => meant += line,
        }
        meant.push('\n');
    }
    let written: Option<Map<String, Value>> = serde_saphyr::from_str(&meant).map_err(|error| {
        Flaw::new(
            lines_before + line_of(&error, yaml.lines().count()),
            "the front matter is not valid YAML",
            "write each key once, as `key: value` on one line with no tab before it, and close every \
             quote and bracket",
        )
    })?;
    let mut keys = Map::new();
    for (key, value) in written.unwrap_or_default() {
        keys.insert(normalize_key(&key).into_owned(), value);
    }
    Ok(keys)
}

/// Returns the 1-based line number of a parse error, clamped to `count` lines.
pub fn line_of(error: &serde_saphyr::Error, count: usize) -> usize {
    let line = error.location().map_or(1, |place| place.line() as usize);
    line.clamp(1, count.max(1))
}

/// The lines that hold `key` and its value; an empty range at the end if there are none.
pub fn lines_of_key(lines: &[impl AsRef<str>], key: &str) -> Range<usize> {
    let Some(start) = lines.iter().position(|line| sets_key(line.as_ref(), key)) else {
        return lines.len()..lines.len();
    };
    let mut end = start + 1;
    for (index, line) in lines.iter().map(AsRef::as_ref).enumerate().skip(end) {
        if line.trim().is_empty() || line.starts_with('#') {
            continue;
        }
        if !line.starts_with([' ', '\t', '-', ']']) {
            break;
        }
        end = index + 1;
    }
    start..end
}

fn sets_key(line: &str, key: &str) -> bool {
    let is_nested = line.starts_with([' ', '\t']);
    !is_nested
        && line
            .split_once(':')
            .is_some_and(|(name, _)| normalize_key(name) == key)
}

/// Normalizes a key name to lower case with underscores. `project` becomes `project_id`.
pub fn normalize_key(key: &str) -> Cow<'_, str> {
    let mut key = Cow::from(key);
    // Nearly every key is already normalized, so avoid the allocation.
    if !key.bytes().all(|it| it.is_ascii_lowercase() || it == b'_') {
        let bare = key.trim().trim_matches(['"', '\'']);
        key = bare.to_lowercase().replace(['-', ' '], "_").into();
    }
    if key == "project" {
        "project_id".into()
    } else {
        key
    }
}

/// Returns the line with its free-text value quoted, if YAML would reject or misread it. `goes_on`
/// says whether the next line may continue the value.
fn quote_free_text(line: &str, goes_on: bool) -> Option<String> {
    let (key, after_colon) = line.split_once(':')?;
    let value = after_colon.trim();
    let is_sentence = FREE_TEXT_KEYS
        .iter()
        .any(|known| key.trim_end().eq_ignore_ascii_case(known));
    if !is_sentence || is_plainly_quoted(after_colon) || matches!(value, "" | "null" | "~") {
        return None;
    }
    let is_quoted = value.starts_with(['"', '\'']);
    let read = serde_saphyr::from_str::<Map<String, Value>>(line).ok();
    let read = read
        .as_ref()
        .and_then(|keys| keys.values().next()?.as_str());
    let is_read_right = match read {
        // `\b` and `\n` are valid escapes between quotes, but the user means them literally.
        Some(read) if is_quoted => !read.contains(char::is_control),
        Some(read) => read == value,
        None => false,
    };
    // A value of several lines is left to YAML.
    let opens_a_block = value.starts_with(['|', '>']) && value.len() <= 3;
    let opens_a_quote = is_quoted && goes_on && inside_quotes(value).is_none();
    if is_read_right || opens_a_block || opens_a_quote {
        return None;
    }
    let sentence = inside_quotes(value).unwrap_or_else(|| value.to_owned());
    Some(format!("{key}: {}", Value::from(sentence)))
}

/// Whether the value is double-quoted with no escapes or inner quotes, as we write it, and so needs
/// no repair.
fn is_plainly_quoted(after_colon: &str) -> bool {
    let inner = after_colon
        .strip_prefix(" \"")
        .and_then(|rest| rest.strip_suffix('"'));
    inner.is_some_and(|inner| !inner.contains(['"', '\\']))
}

/// Returns the text between a value's outer quotes, undoing only the escapes that we write.
fn inside_quotes(value: &str) -> Option<String> {
    if let Some(rest) = value.strip_prefix('\'') {
        return Some(rest.strip_suffix('\'')?.replace("''", "'"));
    }
    let inner = value.strip_prefix('"')?.strip_suffix('"')?;
    let mut parts = Vec::new();
    for part in inner.split("\\\\") {
        parts.push(part.replace("\\\"", "\"").replace("\\u002d", "-"));
    }
    Some(parts.join("\\"))
}

#[cfg(test)]
mod tests {
    use super::keys;

    #[test]
    fn a_sentence_is_read_as_it_was_typed() {
        for (typed, meant) in [
            ("rule: Note: use tabs", "Note: use tabs"),
            ("Rule:Use tabs", "Use tabs"),
            ("rule: `make` comes first", "`make` comes first"),
            ("rule: Leave ticket #12 open", "Leave ticket #12 open"),
            ("rule: *Never* squash", "*Never* squash"),
            ("rule: !important is banned", "!important is banned"),
            ("rule: @ops reviews it", "@ops reviews it"),
            ("rule: [WIP] stays a draft", "[WIP] stays a draft"),
            ("rule: [WIP]", "[WIP]"),
            ("rule: - one dash", "- one dash"),
            ("rule: > 80 columns is too wide", "> 80 columns is too wide"),
            (r#"rule: "Match \d+ in \"ids\"""#, r#"Match \d+ in "ids""#),
            (r#"rule: "End with \b in C:\new""#, r"End with \b in C:\new"),
            (r#"rule: "Say "please" first""#, r#"Say "please" first"#),
            (r#"rule: "main" is protected"#, r#""main" is protected"#),
            ("rule: 'Don't guess'", "Don't guess"),
            (r#"rule: "a \\ b" # why"#, r"a \ b"),
            ("rule: Note: tabs\n\ntitle: x", "Note: tabs"),
            ("rule: >-\n  two\n  lines", "two lines"),
            ("rule: two\n  lines", "two lines"),
            ("rule: \"two\n  lines\"", "two lines"),
        ] {
            let read = keys(typed, 0..typed.len()).unwrap_or_else(|flaw| panic!("{typed}: {flaw}"));
            assert_eq!(read["rule"], meant, "{typed}");
        }
    }
}
