//! Writes front matter. Edits replace single keys, so comments, order and unknown keys survive.

use std::fmt;

use serde_json::Value;

use super::history::{Quote, Wording};
use super::note::{MAX_NOTE_BYTES, Note};
use super::yaml;
use crate::guard::patterns::{ACTION_KEY, FINISH_KEY};
use crate::guard::{Author, Guard};
use crate::sys::text;

/// The keys inside a writer's guard that say that it is a writer's, and why it no longer reminds.
pub const STAMP_KEY: &str = "writer_stamp";
pub const STEPPED_DOWN_KEY: &str = "stepped_down";

/// A value in front matter.
pub enum Yaml<'a> {
    /// Arbitrary text, which is written in quotes.
    Text(&'a str),
    Texts(&'a [String]),
    /// A keyword of ours, a number or a time, which needs no quotes.
    Plain(&'a dyn fmt::Display),
    Guard(&'a Guard),
    Quotes(&'a [Quote]),
    Wordings(&'a [Wording]),
}

impl Yaml<'_> {
    /// Serializes this value under `key`, as one or more lines of YAML.
    pub fn under(&self, key: &str) -> String {
        match self {
            Self::Guard(_) | Self::Quotes(_) | Self::Wordings(_) => format!("{key}:{self}\n"),
            _ => format!("{key}: {self}\n"),
        }
    }
}

impl fmt::Display for Yaml<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Text(text) => f.write_str(&quoted(text)),
            Self::Texts(texts) => {
                let items: Vec<_> = texts.iter().map(|text| quoted(text)).collect();
                write!(f, "[{}]", items.join(", "))
            }
            Self::Plain(value) => value.fmt(f),
            Self::Quotes(quotes) => write_records(f, quotes.iter().map(Quote::fields)),
            Self::Wordings(wordings) => write_records(f, wordings.iter().map(Wording::fields)),
            Self::Guard(guard) => {
                for (key, list) in guard.patterns().lists() {
                    if !list.is_empty() {
                        let items: Vec<_> = list.iter().map(|it| quoted_pattern(it)).collect();
                        write!(f, "\n  {key}: [{}]", items.join(", "))?;
                    }
                }
                if guard.finish {
                    write!(f, "\n  {FINISH_KEY}: true")?;
                }
                write!(f, "\n  {ACTION_KEY}: {}", guard.action)?;
                if let Some(reason) = guard.author.stepped_down() {
                    write!(f, "\n  {STEPPED_DOWN_KEY}: {reason}")?;
                }
                if guard.author != Author::Person {
                    write!(f, "\n  {STAMP_KEY}: '{}'", guard.stamp())?;
                }
                Ok(())
            }
        }
    }
}

/// Writes a list of mappings, without their empty fields.
fn write_records<'a>(
    f: &mut fmt::Formatter<'_>,
    records: impl ExactSizeIterator<Item = Vec<(&'static str, &'a str)>>,
) -> fmt::Result {
    if records.len() == 0 {
        return f.write_str(" []");
    }
    for fields in records {
        let mut mark = '-';
        for (key, value) in fields {
            if !value.is_empty() {
                write!(f, "\n  {mark} {key}: {}", quoted(value))?;
                mark = ' ';
            }
        }
    }
    Ok(())
}

/// Serializes `value` as a one-line quoted YAML string. reflect ends front matter at any `---`,
/// even between quotes, so that is escaped too.
fn quoted(value: &str) -> String {
    let json = Value::from(text::printable(value)).to_string();
    json.replace("---", "-\\u002d\\u002d")
}

/// Quotes a guard's pattern, in single quotes where possible. Users copy the style they see, and
/// only single quotes leave a regex's backslashes alone.
fn quoted_pattern(pattern: &str) -> String {
    if pattern.contains("---") {
        return quoted(pattern);
    }
    format!("'{}'", pattern.replace('\'', "''"))
}

/// Returns a copy of the note with these keys set, or `None` if its YAML cannot safely be edited
/// line by line, or if the note would become too large to read.
pub fn with_keys(note: &Note, changes: &[(&str, Yaml<'_>)]) -> Option<Note> {
    let newline = if note.text.contains("\r\n") {
        "\r\n"
    } else {
        "\n"
    };
    let mut lines: Vec<String> = match note.yaml.clone() {
        Some(yaml) => note.text[yaml].lines().map(str::to_owned).collect(),
        None => vec![format!("title: {}", Yaml::Text(note.title()))],
    };
    for (key, value) in changes {
        let old = yaml::lines_of_key(&lines, key);
        let new = value.under(key);
        lines.splice(old, new.lines().map(str::to_owned));
    }
    let yaml = lines.join(newline) + newline;
    let edited = match note.yaml.clone() {
        Some(old) => [&note.text[..old.start], &yaml, &note.text[old.end..]].concat(),
        None => format!(
            "---{newline}{yaml}---{newline}{}",
            text::without_bom(&note.text)
        ),
    };
    // YAML that is one flow mapping ends at its `}`, and a parser may ignore the lines after that.
    if lines.iter().any(|line| line.starts_with('{')) {
        return None;
    }
    if edited.len() as u64 > MAX_NOTE_BYTES {
        return None;
    }
    let edited = Note::parse(&note.path, edited).ok()?;
    let sets_title = changes.iter().any(|(key, _)| *key == "title");
    if sets_title || edited.title() == note.title() {
        Some(edited)
    } else {
        None
    }
}
