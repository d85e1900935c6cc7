//! The passage of a note that shows why a search found it.

use crate::notes::file::note::Note;
use crate::notes::search::typed::Needle;
use crate::scrub::Scrubber;
use crate::sys::text;

const CHARS_BEFORE: usize = 60;
const CHARS: usize = 220;

/// Returns the scrubbed passage around the first match of `needle` in the note.
pub fn of(note: &Note, needle: &Needle, scrubber: &Scrubber) -> Option<String> {
    for written in note.searched_texts() {
        if needle.places_in(written).is_empty() {
            continue;
        }
        // Scrub before truncating, since half of a secret would not be recognized.
        let line = text::one_line(&scrubber.clean(written));
        if let Some(first) = needle.places_in(&line).first() {
            return Some(around(&line, first.start));
        }
    }
    None
}

fn around(line: &str, at: usize) -> String {
    let before = text::tail(&line[..at], CHARS_BEFORE);
    if before.len() == at {
        return text::shorten(line, CHARS);
    }
    let whole_words = before.split_once(' ').map_or(before, |(_, rest)| rest);
    text::shorten(&format!("…{whole_words}{}", &line[at..]), CHARS)
}
