//! Validates note files. A note that has lost its project would apply in every project, so an
//! unclear scope is an error.

use std::fmt;
use std::path::Path;

use serde_json::{Map, Value};

use super::note::Note;
use super::yaml;
use crate::notes::index::sync_copies;
use crate::notes::stem_of;
use crate::project;

/// The values of `scope` that mean global, as found in reflect's notes and hand-written ones.
const GLOBAL_SCOPES: [&str; 6] = ["", "global", "universal", "cross-project", "all", "user"];

/// Keys that users write by mistake for `project_id`.
const PROJECT_KEY_SYNONYMS: [&str; 5] = ["repo", "repository", "workspace", "folder", "directory"];

/// The stems of files that commonly sit in a git folder and are not notes. The first two are
/// skipped silently unless they state a rule.
const NON_NOTE_STEMS: [&str; 4] = ["readme", "license", "changelog", "contributing"];

/// A validation error in a file: the line, the problem and how to fix it.
#[derive(Debug)]
pub struct Flaw {
    line: usize,
    problem: String,
    fix: &'static str,
}

impl Flaw {
    pub fn new(line: usize, problem: impl Into<String>, fix: &'static str) -> Self {
        Self {
            line,
            problem: problem.into(),
            fix,
        }
    }
}

impl fmt::Display for Flaw {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} (line {}); {}", self.problem, self.line, self.fix)
    }
}

impl std::error::Error for Flaw {}

/// Returns the 1-based number of the first line that satisfies `test`.
fn line_where(text: &str, test: impl Fn(&str) -> bool) -> Option<usize> {
    Some(text.lines().position(test)? + 1)
}

fn line_of_key(text: &str, key: &str) -> usize {
    line_where(text, |line| key_of(line).is_some_and(|its| its == key)).unwrap_or(1)
}

pub fn key_of(line: &str) -> Option<String> {
    Some(yaml::normalize_key(line.split_once([':', '='])?.0).into_owned())
}

/// Checks a file's text before it is parsed.
pub fn check_text(text: &str) -> Result<(), Flaw> {
    if text
        .trim_matches(|c: char| c.is_whitespace() || c == '\u{feff}')
        .is_empty()
    {
        let fix = "write the rule into it, or delete it";
        return Err(Flaw::new(1, "the file is empty", fix));
    }
    if text.contains('\0') {
        let line = line_where(text, |line| line.contains('\0')).unwrap_or(1);
        let fix = "save it as UTF-8, or restore it from a backup";
        return Err(Flaw::new(line, "the file is not text", fix));
    }
    check_conflict(text)
}

pub fn check_conflict(text: &str) -> Result<(), Flaw> {
    if text.contains("<<<<<<<") || text.contains(">>>>>>>") {
        let is_marker = |line: &str| line.starts_with("<<<<<<<") || line.starts_with(">>>>>>>");
        if let Some(line) = line_where(text, is_marker) {
            let fix = "keep one side, and delete the marker lines";
            return Err(Flaw::new(line, "it holds a merge conflict", fix));
        }
    }
    Ok(())
}

/// Rejects a file whose lines end in CR alone, since it cannot be read line by line.
pub fn check_line_ends(file: &[u8]) -> Result<(), Flaw> {
    if file.contains(&b'\r') && !file.contains(&b'\n') {
        let fix = "save it with LF or CRLF line ends";
        return Err(Flaw::new(1, "its lines end in CR alone", fix));
    }
    Ok(())
}

/// Rejects a misspelt `rule` key, and a list under `rule`, `project_id` or `scope`. These would
/// otherwise be ignored silently.
pub(super) fn check_keys(keys: &Map<String, Value>, text: &str) -> Result<(), Flaw> {
    for key in ["rule", "project_id", "scope"] {
        if keys
            .get(key)
            .is_some_and(|value| value.is_array() || value.is_object())
        {
            let problem = format!("`{key}` holds a list");
            let fix = "write one value on the key's own line";
            return Err(Flaw::new(line_of_key(text, key), problem, fix));
        }
    }
    if !keys.contains_key("rule")
        && let Some(key) = keys
            .keys()
            .find(|key| is_within_one_typo(key, "rule") && *key != "role")
    {
        let problem = format!("`{key}` is not a key that we read");
        return Err(Flaw::new(line_of_key(text, key), problem, "write `rule:`"));
    }
    Ok(())
}

pub fn is_within_one_typo(key: &str, known: &str) -> bool {
    strsim::damerau_levenshtein(key, known) <= 1
}

/// Whether the user may have meant this key to say where the note applies.
fn looks_like_project_key(key: &str) -> bool {
    key.starts_with("project")
        || PROJECT_KEY_SYNONYMS.contains(&key)
        || is_within_one_typo(key, "project_id")
        || is_within_one_typo(key, "project")
        || (is_within_one_typo(key, "scope") && !matches!(key, "scope" | "score"))
}

/// Checks that it is clear where the note applies.
pub(super) fn check_scope(note: &Note) -> Result<(), Flaw> {
    let front = &note.front;
    let scope = front.written_scope.trim().to_lowercase();
    if scope == "global" {
        return Ok(());
    }
    if let Some(name) = front.project_name() {
        return check_project(&name, note);
    }
    // reflect's skills invent their own scope values.
    let is_reflects_word = front.is_from_reflect() && !scope.starts_with("project");
    if !GLOBAL_SCOPES.contains(&scope.as_str()) && !is_reflects_word {
        return Err(Flaw::new(
            line_of_key(&note.text, "scope"),
            "its scope is not global, and it names no project",
            "add `project_id: NAME`, or write `scope: global`",
        ));
    }
    // Scan the lines, not the parsed keys, so that empty values and nested keys count too.
    let front_lines = note.text[..note.body_start].lines();
    for (index, key) in front_lines.map(key_of).enumerate() {
        if let Some(key) = key.filter(|key| looks_like_project_key(key) && !front.is_from_reflect())
        {
            let fix = "write `project_id: NAME` with the name of its folder, or `scope: global`";
            return Err(Flaw::new(
                index + 1,
                format!("`{key}` names no project"),
                fix,
            ));
        }
    }
    match stray_key(note) {
        Some(line) => Err(Flaw::new(
            line,
            "this key is outside the front matter",
            "put the keys between two `---` lines at the very top of the file",
        )),
        None => Ok(()),
    }
}

/// Checks that `project_id` agrees with `project_root`. If the user changed only the name, the
/// other project keys would override it.
fn check_project(name: &str, note: &Note) -> Result<(), Flaw> {
    match note.front.project_folder() {
        Some(folder) if project::name_of(&folder) != name.to_lowercase() => Err(Flaw::new(
            line_of_key(&note.text, "project_id"),
            "`project_id` and `project_root` name different projects",
            "keep the one that you mean, and delete the other `project_` lines",
        )),
        _ => Ok(()),
    }
}

/// Returns the line number of a front matter key found in the body, as when a `---` line was lost
/// or has text above it.
fn stray_key(note: &Note) -> Option<usize> {
    let (front, body) = note.text.split_at(note.body_start);
    let mut is_in_code = false;
    let mut follows_a_fence = false;
    for (index, line) in body.lines().enumerate() {
        is_in_code ^= line.starts_with("```");
        let is_stray = match key_of(line).as_deref() {
            Some("project_id" | "project_root") => true,
            Some("scope") => line.to_lowercase().contains("project"),
            Some("type" | "id" | "title" | "rule") => follows_a_fence && note.yaml.is_none(),
            _ => false,
        };
        if is_stray && !is_in_code {
            return Some(front.lines().count() + index + 1);
        }
        follows_a_fence = line.trim() == "---";
    }
    None
}

/// Whether the file is a README or licence that states no rule, and so is not a note.
pub fn is_readme_or_licence(path: &Path, text: &str) -> bool {
    let name = stem_of(path).to_lowercase();
    NON_NOTE_STEMS[..2].contains(&name.as_str()) && !states_a_rule(text)
}

fn states_a_rule(text: &str) -> bool {
    let is_its_key = |key: String| key == "rule" || key == "key_insight";
    text.lines().filter_map(key_of).any(is_its_key)
}

/// Rejects a sync tool's copy of a note, and a file such as a changelog that states no rule.
pub(super) fn check_name(note: &Note, root: &Path) -> Result<(), Flaw> {
    if sync_copies::is_copy(note, root) {
        let fix =
            "take what you want from it and delete it, or rename it if it is a note of its own";
        return Err(Flaw::new(
            1,
            "it is a sync tool's copy of another note",
            fix,
        ));
    }
    let name = stem_of(&note.path).to_lowercase();
    if NON_NOTE_STEMS.contains(&name.as_str()) && !states_a_rule(&note.text) {
        let fix = "rename it or give it a `rule:` if it is a note, or else move it away";
        return Err(Flaw::new(
            1,
            "it is named like a file that describes its folder",
            fix,
        ));
    }
    Ok(())
}
