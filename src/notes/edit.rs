//! Writes front matter. Edits replace single keys, so comments, order and unknown keys survive.

use super::note::Note;
use crate::base::text;

/// One line of YAML that holds `value` as text. reflect ends front matter at any `---`, even one
/// between quotes, so that is escaped too.
pub fn quoted(value: &str) -> String {
    serde_json::Value::from(text::printable(value))
        .to_string()
        .replace("---", "-\\u002d\\u002d")
}

pub fn list<'a>(values: impl IntoIterator<Item = &'a String>) -> String {
    format!(
        "[{}]",
        values
            .into_iter()
            .map(|value| quoted(value))
            .collect::<Vec<_>>()
            .join(", ")
    )
}

/// The note's text with these keys set to these YAML values; `None` if its YAML is laid out in a
/// way that a change of lines would break.
pub fn with_keys(note: &Note, changes: &[(&str, String)]) -> Option<String> {
    let newline = if note.text.contains("\r\n") {
        "\r\n"
    } else {
        "\n"
    };
    let mut lines: Vec<String> = match note.yaml.clone() {
        Some(yaml) => note.text[yaml].lines().map(str::to_owned).collect(),
        None => vec![format!("title: {}", quoted(&note.front.title))],
    };
    for (key, value) in changes {
        set(&mut lines, key, value);
    }
    let yaml = lines.join(newline) + newline;
    let edited = match note.yaml.clone() {
        Some(old) => [&note.text[..old.start], &yaml, &note.text[old.end..]].concat(),
        None => format!(
            "---{newline}{yaml}---{newline}{}",
            text::without_bom(&note.text)
        ),
    };
    let reread = Note::parse(&note.path, edited).ok()?;
    (reread.front.title == note.front.title).then_some(reread.text)
}

fn set(lines: &mut Vec<String>, key: &str, value: &str) {
    let names_key = |line: &String| {
        line.split_once(':').is_some_and(|(name, _)| {
            name.trim_end()
                .trim_matches(['"', '\''])
                .eq_ignore_ascii_case(key)
        })
    };
    let start = lines.iter().position(names_key).unwrap_or(lines.len());
    let below = lines
        .iter()
        .skip(start + 1)
        .take_while(|line| line.is_empty() || line.starts_with([' ', '\t', '-', ']']));
    let length = below
        .enumerate()
        .filter(|(_, line)| !line.trim().is_empty())
        .last()
        .map_or(1, |(at, _)| at + 2);
    lines.splice(
        start..lines.len().min(start + length),
        [format!("{key}: {value}")],
    );
}
