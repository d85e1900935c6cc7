//! The `guard` key of a note: reading it, and changing it.

use anyhow::Result;
use serde_json::{Map, Value};

use crate::guard::patterns::{ACTION_KEY, GuardAction, Patterns};
use crate::guard::{Author, Guard};
use crate::notes::edit::operations::Operations;
use crate::notes::file::flaw::{self, Flaw};
use crate::notes::file::note::Note;
use crate::notes::file::set_keys::{STAMP_KEY, STEPPED_DOWN_KEY, Yaml};
use crate::notes::file::yaml::{self, GUARD_KEY};
use crate::notes::index::{BrokenNote, Index};
use crate::sys::text;

const KNOWN_KEYS: &str = "write `command`, `path`, `text`, `tool`, `finish`, `except`, `branch`, \
                          `edited`, `unless_ran`, `unless_edited` or `action`";
/// The keys that are taken for a guard's if they follow it without being indented. A note may have a
/// `branch`, a `tool` or an `edited` of its own.
const OWN_KEYS: [&str; 8] = [
    "command",
    "path",
    "text",
    "finish",
    "except",
    "unless_ran",
    "unless_edited",
    ACTION_KEY,
];
const HOW_TO_WRITE: &str = "write each key once, indented by spaces, as in `command: ['npm install']`; \
                            inside single quotes, write a `'` twice";

/// The parsed `guard` key of a note's front matter.
pub enum GuardKey {
    Absent,
    /// The user has removed the guard, so no writer may add another.
    Off,
    Valid(Box<Guard>),
    /// The guard is invalid and matches nothing. Agents are still given the note's rule.
    Broken(Flaw),
}

impl GuardKey {
    pub fn of(note: &Note) -> Self {
        let mut key = Self::Absent;
        if let Some(place) = note.yaml.clone() {
            let front = LineSpan {
                line_offset: note.text[..place.start].lines().count(),
                lines: &note.text[place].lines().collect::<Vec<_>>(),
            };
            key = read(&front).unwrap_or_else(Self::Broken);
        }
        match key {
            Self::Absent => misplaced(note).map_or(Self::Absent, Self::Broken),
            key => key,
        }
    }

    pub fn into_valid(self) -> Option<Guard> {
        match self {
            Self::Valid(guard) => Some(*guard),
            Self::Absent | Self::Off | Self::Broken(_) => None,
        }
    }
}

/// Finds a guard that was typed in the note's body, where it has no effect. One in a code block is
/// only an example.
pub fn misplaced(note: &Note) -> Option<Flaw> {
    let (front, body) = note.text.split_at(note.body_start);
    let mut is_in_code = false;
    for (index, line) in text::without_bom(body).lines().enumerate() {
        is_in_code ^= line.starts_with("```") || line.starts_with("~~~");
        let value = line.trim().strip_prefix("guard:").map(str::trim);
        if !is_in_code && value.is_some_and(|it| it.is_empty() || it.starts_with(['{', '#'])) {
            let problem = "the guard is outside the front matter";
            let fix = "move it between the two `---` lines at the top";
            return Some(Flaw::new(front.lines().count() + index + 1, problem, fix));
        }
    }
    None
}

/// Returns the notes in use or held whose guards are invalid. An invalid guard does not disable a
/// note's rule.
pub fn broken(index: &Index) -> Vec<BrokenNote> {
    let mut broken = Vec::new();
    for card in index.cards() {
        if card.standing.is_live_or_held()
            && let Some(flaw) = card.guard_flaw()
        {
            let path = index.path(card);
            broken.push(BrokenNote {
                problem: format!("the guard of {}: {flaw}", path.display()),
                path,
                is_in_retired_folder: false,
            });
        }
    }
    broken.sort_by(|a, b| a.path.cmp(&b.path));
    broken
}

/// Sets the note's guard, or writes `guard: off` if `guard` is `None`.
pub fn set(notes: &mut Operations<'_>, note: &mut Note, guard: Option<&Guard>) -> Result<()> {
    let value = guard.map_or(Yaml::Plain(&"off"), Yaml::Guard);
    notes.require_keys(note, &[(GUARD_KEY, value)])
}

/// Sets the note's guard. Returns false if its front matter cannot be edited line by line.
pub(super) fn try_set(notes: &mut Operations<'_>, note: &mut Note, guard: &Guard) -> Result<bool> {
    notes.set_keys(note, &[(GUARD_KEY, Yaml::Guard(guard))])
}

/// A range of a file's lines, with its offset for error messages.
struct LineSpan<'a> {
    lines: &'a [&'a str],
    /// The number of lines in the file before `lines`.
    line_offset: usize,
}

impl LineSpan<'_> {
    /// Builds an error located at the first line that satisfies `test`, or else at the first line.
    fn flaw(&self, test: impl Fn(&str) -> bool, problem: String, fix: &'static str) -> Flaw {
        let position = self.lines.iter().position(|line| test(line));
        Flaw::new(self.line_offset + position.unwrap_or(0) + 1, problem, fix)
    }

    fn flaw_in_key(&self, key: &str, problem: String, fix: &'static str) -> Flaw {
        let sets_it = |line: &str| flaw::key_of(line).is_some_and(|its| its == key);
        self.flaw(sets_it, problem, fix)
    }
}

fn read(front: &LineSpan<'_>) -> Result<GuardKey, Flaw> {
    let place = yaml::lines_of_key(front.lines, GUARD_KEY);
    for (index, line) in front.lines.iter().enumerate() {
        if line.starts_with(['g', 'G'])
            && index != place.start
            && let Some(key) =
                flaw::key_of(line).filter(|key| flaw::is_within_one_typo(key, GUARD_KEY))
        {
            let problem = format!("this `{key}` is not read");
            let fix = "write one key named `guard`";
            return Err(Flaw::new(front.line_offset + index + 1, problem, fix));
        }
    }
    if place.is_empty() {
        return Ok(GuardKey::Absent);
    }
    let is_inner = |key: &String| OWN_KEYS.contains(&key.as_str());
    if let Some(key) = front
        .lines
        .get(place.end)
        .and_then(|it| flaw::key_of(it))
        .filter(is_inner)
    {
        let problem = format!("`{key}` is not part of the guard");
        return Err(Flaw::new(
            front.line_offset + place.end + 1,
            problem,
            "indent it",
        ));
    }
    let block = LineSpan {
        line_offset: front.line_offset + place.start,
        lines: &front.lines[place],
    };
    match value_of(&block)? {
        Value::Bool(false) => Ok(GuardKey::Off),
        Value::String(word) if word.eq_ignore_ascii_case("off") => Ok(GuardKey::Off),
        Value::Object(keys) => Ok(GuardKey::Valid(Box::new(guard_of(keys, &block)?))),
        _ => Err(block.flaw(
            |_| true,
            "there is no `command: ` or other key under `guard:`".into(),
            HOW_TO_WRITE,
        )),
    }
}

fn value_of(block: &LineSpan<'_>) -> Result<Value, Flaw> {
    match serde_saphyr::from_str::<Map<String, Value>>(&block.lines.join("\n")) {
        Ok(keys) => Ok(keys.into_values().next().unwrap_or_default()),
        Err(error) => {
            let line = block.line_offset + yaml::line_of(&error, block.lines.len());
            Err(Flaw::new(line, "it is not valid YAML", HOW_TO_WRITE))
        }
    }
}

fn guard_of(keys: Map<String, Value>, block: &LineSpan<'_>) -> Result<Guard, Flaw> {
    let mut patterns = Patterns::default();
    let mut action = GuardAction::default();
    let (mut stamp, mut stepped_down) = (None, None);
    for (key, value) in keys {
        let key = yaml::normalize_key(&key).into_owned();
        let flaw = |problem, fix| block.flaw_in_key(&key, problem, fix);
        match key.as_str() {
            ACTION_KEY => {
                let known = value.as_str().and_then(|word| word.parse().ok());
                let fix = "write `mention`, `remind` or `block`";
                action = known.ok_or_else(|| flaw("the guard's action is unknown".into(), fix))?;
            }
            STAMP_KEY => stamp = value.as_str().map(str::to_owned),
            STEPPED_DOWN_KEY => stepped_down = value.as_str().and_then(|word| word.parse().ok()),
            _ => {
                let fix = if Patterns::has_key(&key) {
                    HOW_TO_WRITE
                } else {
                    KNOWN_KEYS
                };
                let read = patterns.read_key(&key, &value);
                read.map_err(|problem| flaw(problem, fix))?;
            }
        }
    }
    let mut guard = Guard::new(&patterns, action).map_err(|bad| {
        // Quoting may escape backslashes and quotes, so fall back to searching for the pattern's
        // longest plain part.
        let pattern = bad.pattern.as_deref().unwrap_or_default();
        let plain_parts = pattern.split(|c: char| "\\'\"".contains(c) || c.is_control());
        let longest = plain_parts.max_by_key(|part| part.len());
        let holds = |part: &str| block.lines.iter().any(|line| line.contains(part));
        let sought = if holds(pattern) {
            Some(pattern)
        } else {
            longest
        };
        let is_its_line = |line: &str| line.contains(sought.unwrap_or_default());
        block.flaw(is_its_line, bad.to_string(), "correct it")
    })?;
    if stamp.is_some_and(|stamp| stamp == guard.stamp()) {
        guard.author = Author::Writer { stepped_down };
    }
    Ok(guard)
}
