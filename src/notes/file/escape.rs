//! Escapes the text in a note that would crash reflect, without changing the note's rule.

use anyhow::Result;

use super::note::Note;
use super::set_keys::Yaml::Text;
use crate::notes::edit::operations::Operations;

/// The start of a closing tag in the markup that reflect prints titles with.
const CLOSING_MARKUP: &str = "[/";
/// reflect's tokenizer rejects text that contains `<|` followed by one of these.
const SPECIAL_TOKENS: [&str; 3] = ["endoftext|>", "endofprompt|>", "fim_"];
/// The escaped form of a special token's `<|` in Markdown, which renders the same.
pub(super) const IN_MARKDOWN: &str = r"<\|";
/// The escaped form of a special token's `<|` in a quoted YAML value, which parses the same.
const IN_YAML: &str = r"<\u007C";

/// Returns a title or category with closing tags broken up, so that reflect can print it.
pub fn break_closing_tags(words: &str) -> String {
    words.replace(CLOSING_MARKUP, "[ /")
}

fn has_closing_tag(words: &str) -> bool {
    let after = words.split_once(CLOSING_MARKUP);
    after.is_some_and(|(_, rest)| rest.contains(']'))
}

/// Returns the text with the `<|` of each special token replaced by `opening`.
pub fn escape_special_tokens(text: &str, opening: &str) -> String {
    let mut text = text.to_owned();
    for token in SPECIAL_TOKENS {
        text = text.replace(&format!("<|{token}"), &format!("{opening}{token}"));
    }
    text
}

fn has_token(text: &str) -> bool {
    text.contains("<|") && escape_special_tokens(text, "") != text
}

/// Whether the note contains text that crashes reflect. reflect reads only notes with front matter.
pub fn breaks_reflect(note: &Note) -> bool {
    let lesson = &note.front.lesson;
    note.has_front_matter()
        && (has_closing_tag(&lesson.title)
            || has_closing_tag(&lesson.category)
            || has_token(&note.text))
}

/// Escapes whatever would crash reflect in the note's file. Returns whether the file changed.
pub fn escape_for_reflect(notes: &mut Operations<'_>, mut note: Note) -> Result<bool> {
    let before = note.text.clone();
    let lesson = note.front.lesson.clone();
    for (key, words) in [("title", &lesson.title), ("category", &lesson.category)] {
        if has_closing_tag(words) {
            notes.set_keys(&mut note, &[(key, Text(&break_closing_tags(words)))])?;
        }
    }
    // Rewrite these values in double quotes, the only YAML style that allows escapes.
    for (key, words) in [("rule", &lesson.rule), ("key_insight", &lesson.key_insight)] {
        if has_token(words) {
            notes.set_keys(&mut note, &[(key, Text(words))])?;
        }
    }
    if has_token(&note.text) {
        let (front, body) = note.text.split_at(note.body_start);
        let text =
            escape_special_tokens(front, IN_YAML) + &escape_special_tokens(body, IN_MARKDOWN);
        note = Note::parse(&note.path, text)?;
        notes.write(&note)?;
    }
    Ok(note.text != before)
}
