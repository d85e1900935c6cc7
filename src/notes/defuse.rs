//! Takes out of a note what reflect crashes on, and leaves its rule as it was.

use anyhow::Result;

use super::edit::Yaml::Text;
use super::note::Note;
use super::operations::Operations;

/// reflect prints titles as markup, in which this starts a closing tag.
const CLOSING_MARKUP: &str = "[/";
/// Its tokenizer refuses a text that has one of these, after `<|`.
const SPECIAL_TOKENS: [&str; 3] = ["endoftext|>", "endofprompt|>", "fim_"];
/// How a token opens in Markdown once it is defused. It shows as before.
pub(super) const IN_MARKDOWN: &str = r"<\|";
/// How it opens in a quoted YAML value, which reads as before.
const IN_YAML: &str = r"<\u007C";

/// A title or a category that reflect can print.
pub(super) fn printable(words: &str) -> String {
    words.replace(CLOSING_MARKUP, "[ /")
}

fn has_closing_tag(words: &str) -> bool {
    let after = words.split_once(CLOSING_MARKUP);
    after.is_some_and(|(_, rest)| rest.contains(']'))
}

/// The text with `opening` in place of the `<|` of each special token.
pub fn with_tokens_opened_by(text: &str, opening: &str) -> String {
    let mut text = text.to_owned();
    for token in SPECIAL_TOKENS {
        text = text.replace(&format!("<|{token}"), &format!("{opening}{token}"));
    }
    text
}

fn has_token(text: &str) -> bool {
    text.contains("<|") && with_tokens_opened_by(text, "") != text
}

/// reflect reads only notes that have front matter.
pub fn breaks_reflect(note: &Note) -> bool {
    let lesson = &note.front.lesson;
    note.has_front_matter()
        && (has_closing_tag(&lesson.title)
            || has_closing_tag(&lesson.category)
            || has_token(&note.text))
}

/// Returns whether the note's file was changed.
pub fn mend(notes: &mut Operations<'_>, mut note: Note) -> Result<bool> {
    let before = note.text.clone();
    let lesson = note.front.lesson.clone();
    for (key, words) in [("title", &lesson.title), ("category", &lesson.category)] {
        if has_closing_tag(words) {
            notes.set_keys(&mut note, &[(key, Text(&printable(words)))])?;
        }
    }
    // Only a value in double quotes can have an escape.
    for (key, words) in [("rule", &lesson.rule), ("key_insight", &lesson.key_insight)] {
        if has_token(words) {
            notes.set_keys(&mut note, &[(key, Text(words))])?;
        }
    }
    if has_token(&note.text) {
        let (front, body) = note.text.split_at(note.body_start);
        let text =
            with_tokens_opened_by(front, IN_YAML) + &with_tokens_opened_by(body, IN_MARKDOWN);
        note = Note::parse(&note.path, text)?;
        notes.write(&note)?;
    }
    Ok(note.text != before)
}
