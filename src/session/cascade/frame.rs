//! The tags and labels around a slice in a writer's prompt, and escaping text that imitates them.

use serde::Serialize;

use crate::session::transcript::OWN_RUN_MARKER;
use crate::sys::text;

const SECTIONS: [&str; 3] = ["transcript", "known_notes", "session_facts"];
const LINE_OPENINGS: [&str; 3] = ["[person", "[agent", "… [bounded"];
/// The most characters that the lines of the notes in use may take.
const MAX_NOTES_CHARS: usize = 12_000;
/// The most room that the dialogue leaves for the session's facts and the known notes.
const MAX_PREFACE_CHARS: usize = 15_000;

/// Returns how many characters are left for the dialogue in a prompt of at most `cap`.
pub fn room_for_dialogue(cap: usize) -> usize {
    cap.saturating_sub(text::char_count(&frame("", "")) + (cap / 4).min(MAX_PREFACE_CHARS))
}

/// Returns the limit on the lines of the notes in use, in a prompt of at most `cap`.
pub fn limit_for_notes(cap: usize) -> usize {
    (cap / 4).min(MAX_NOTES_CHARS)
}

/// Serializes a value as one line of a prompt's section.
pub fn json_line(value: &impl Serialize) -> String {
    escape_markup(&serde_json::to_string(value).unwrap_or_default())
}

pub fn frame(preface: &str, dialogue: &str) -> String {
    format!(
        "{OWN_RUN_MARKER} the end of this message.\n{preface}<transcript>\n{dialogue}</transcript>\n"
    )
}

fn opens_with(text: &str, openings: &[&str]) -> bool {
    openings.iter().any(|opening| {
        text.get(..opening.len())
            .is_some_and(|start| start.eq_ignore_ascii_case(opening))
    })
}

/// Escapes with a backslash anything that looks like one of the prompt's labels or section tags.
pub fn escape_markup(text: &str) -> String {
    let mut defused = String::with_capacity(text.len());
    let mut copied = 0;
    for at in memchr::memchr2_iter(b'<', b'\n', text.as_bytes()) {
        let rest = &text[at + 1..];
        let forged = match text.as_bytes()[at] {
            b'<' => opens_with(rest.trim_start_matches(['/', ' ']), &SECTIONS),
            _ => opens_with(
                rest.trim_start_matches(|c: char| c != '\n' && c.is_whitespace()),
                &LINE_OPENINGS,
            ),
        };
        if forged {
            defused.extend([&text[copied..=at], "\\"]);
            copied = at + 1;
        }
    }
    defused + &text[copied..]
}
