//! The passage of a note that shows why a search found it.

use crate::notes::file::note::Note;
use crate::notes::search::terms::{self, Term};
use crate::scrub::Scrubber;
use crate::sys::text;

const CHARS_BEFORE: usize = 60;
const CHARS: usize = 220;

/// A span of a snippet: either a match of a search term, or the text between matches.
pub struct SnippetSpan {
    pub text: String,
    pub is_match: bool,
}

/// Returns a snippet from the first of the note's texts that contains one of `terms`. Empty if none
/// does.
pub fn of(note: &Note, terms: &[Term], scrubber: &Scrubber) -> Vec<SnippetSpan> {
    for written in note.searched_texts() {
        if terms::match_ranges(written, terms).is_empty() {
            continue;
        }
        // Scrub before truncating, since half of a secret would not be recognized.
        let line = text::one_line(&scrubber.clean(written));
        if let Some(first) = terms::match_ranges(&line, terms).first() {
            return pieces(&around(&line, first.start), terms);
        }
    }
    Vec::new()
}

fn around(line: &str, at: usize) -> String {
    let before = text::tail(&line[..at], CHARS_BEFORE);
    if before.len() == at {
        return text::shorten(line, CHARS);
    }
    let whole_words = before.split_once(' ').map_or(before, |(_, rest)| rest);
    text::shorten(&format!("…{whole_words}{}", &line[at..]), CHARS)
}

fn pieces(passage: &str, terms: &[Term]) -> Vec<SnippetSpan> {
    let piece = |text: &str, is_match| SnippetSpan {
        text: text.to_owned(),
        is_match,
    };
    let mut pieces = Vec::new();
    let mut end = 0;
    for place in terms::match_ranges(passage, terms) {
        pieces.push(piece(&passage[end..place.start], false));
        end = place.end;
        pieces.push(piece(&passage[place], true));
    }
    pieces.push(piece(&passage[end..], false));
    pieces
}
