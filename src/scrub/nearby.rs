//! Finds random-looking values near a word that suggests a secret, whatever the syntax between
//! them.

use std::ops::Range;

use super::names::{self, NameClass};
use super::shape::{self, MIN_RANDOM_BYTES, Shape};
use crate::sys::text::is_name_char;

/// How far before a value its name may be. A table heading or a column list can be some way off.
const BYTES_BEFORE: usize = 200;
const WORDS_BEFORE: usize = 16;
const BYTES_AFTER: usize = 48;
const WORDS_AFTER: usize = 5;

/// How many words before a hash or a UUID its name may be. Such ids are common, so the limit is
/// lower.
const WORDS_BEFORE_AN_ID: usize = 5;
const WORDS_BEFORE_A_LONE_ID: usize = 12;

/// The shortest value that counts directly after a word such as "password".
const MIN_PASSWORD_BYTES: usize = 12;

/// How many words before a value count as its direct label. A word such as `commit` applies only to
/// the value that comes next.
const WORDS_OF_A_LABEL: usize = 2;

/// Returns the byte ranges of the secret values in `text`, in order.
pub fn find(text: &str) -> Vec<Range<usize>> {
    let mut found = Vec::new();
    let mut searched = 0;
    while let Some(stretch) = next_long_stretch(text.as_bytes(), searched) {
        searched = stretch.end;
        for between in candidate_values(text, stretch) {
            let value = trimmed(text, between);
            let is_secret = if shape::is_random(&text[value.clone()]) {
                has_secret_name_nearby(text, &value)
            } else {
                is_short_password(text, &value)
            };
            if is_secret {
                found.push(with_symbols_around(text, value));
            }
        }
    }
    found
}

/// Whether `byte` can be part of a stretch: a run of printable ASCII without spaces or quotes,
/// which may hold a value.
fn is_in_stretch(byte: u8) -> bool {
    byte.is_ascii_graphic() && !matches!(byte, b'"' | b'\'' | b'`')
}

/// Returns the first run without spaces or quotes, from `start` on, that is long enough for a
/// value. Each window is searched from its end, so most bytes of prose are never examined.
fn next_long_stretch(text: &[u8], mut start: usize) -> Option<Range<usize>> {
    let is_gap = |byte: &u8| !is_in_stretch(*byte);
    while let Some(gap) = text
        .get(start..start + MIN_PASSWORD_BYTES)?
        .iter()
        .rposition(is_gap)
    {
        start += gap + 1;
    }
    let length = text[start..]
        .iter()
        .position(is_gap)
        .unwrap_or(text.len() - start);
    Some(start..start + length)
}

/// Whether `byte` can be part of a field: a run of characters that no syntax uses as a delimiter.
fn is_in_field(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || b"+/_-.~".contains(&byte)
}

/// Returns the ranges of the fields in `part`, that is, the runs of bytes that pass `is_in_field`.
fn fields(text: &str, part: Range<usize>) -> impl Iterator<Item = Range<usize>> {
    let mut start = part.start;
    let pieces = text.as_bytes()[part].split(|byte| !is_in_field(*byte));
    pieces.filter_map(move |piece| {
        let run = start..start + piece.len();
        start = run.end + 1;
        if run.is_empty() { None } else { Some(run) }
    })
}

/// Returns the candidate values in `stretch`, which are what is left without its names and paths:
/// `X` in `<secret>X</secret>`. Symbols between the remaining fields are kept, since a password may
/// contain any.
fn candidate_values(text: &str, stretch: Range<usize>) -> Vec<Range<usize>> {
    let mut found = Vec::new();
    let mut open: Option<Range<usize>> = None;
    for field in fields(text, stretch) {
        let (before, after) = (&text[..field.start], &text[field.end..]);
        let is_a_query_key = before.ends_with('&') && after.starts_with('=');
        let touches_a_symbol = !is_a_query_key
            && (before.ends_with(shape::is_symbol) || after.starts_with(shape::is_symbol));
        if is_word_or_path(&text[field.clone()], touches_a_symbol) {
            found.extend(open.take());
        } else {
            let start = open.map_or(field.start, |earlier| earlier.start);
            open = Some(start..field.end);
        }
    }
    found.extend(open);
    found
}

/// Whether a field is a name, words, an address or a path, and so not part of a value. A piece of a
/// password may look like a short word by chance, so next to a symbol only a long word counts.
fn is_word_or_path(field: &str, touches_a_symbol: bool) -> bool {
    let is_short_name = matches!(field.len(), 3..=8)
        && field.bytes().all(|byte| !byte.is_ascii_digit())
        && names::classify(field) != NameClass::Neutral;
    let is_words =
        Shape::of(field).is_nearly_all_words() && (field.len() >= 7 || !touches_a_symbol);
    let is_address = field.starts_with("//") && field.contains('.');
    is_short_name || is_words || is_address || shape::is_path(field)
}

fn is_short_password(text: &str, value: &Range<usize>) -> bool {
    if !(MIN_PASSWORD_BYTES..MIN_RANDOM_BYTES).contains(&value.len()) {
        return false;
    }
    let before =
        &text[text.ceil_char_boundary(value.start.saturating_sub(BYTES_AFTER))..value.start];
    let mut meanings = words_backwards(before)
        .take(WORDS_OF_A_LABEL)
        .map(names::classify);
    let nearest = meanings.find(|meaning| *meaning != NameClass::Neutral);
    nearest == Some(NameClass::Password) && Shape::of(&text[value.clone()]).is_odd()
}

/// Narrows `value` to exclude a trailing full stop and a descriptive prefix such as `req_`.
fn trimmed(text: &str, value: Range<usize>) -> Range<usize> {
    let whole = text[value.clone()].trim_end_matches('.');
    let mut rest = whole;
    while let Some((prefix, after)) = rest.split_once(['_', '-', '.', '/'])
        && prefix.len() >= 3
        && after.len() >= MIN_RANDOM_BYTES
        && shape::is_lower_case(prefix)
    {
        rest = after;
    }
    let end = value.start + whole.len();
    end - rest.len()..end
}

/// Widens `value` to include adjacent symbols. A password may begin or end with a symbol, and
/// base64 ends with padding.
fn with_symbols_around(text: &str, value: Range<usize>) -> Range<usize> {
    let before = text[..value.start].trim_end_matches(['!', '#', '$', '%', '^']);
    let after = text[value.end..].trim_start_matches(['!', '#', '$', '%', '^', '=']);
    before.len()..text.len() - after.len()
}

fn has_secret_name_nearby(text: &str, value: &Range<usize>) -> bool {
    let start = text.ceil_char_boundary(value.start.saturating_sub(BYTES_BEFORE));
    let end = text.floor_char_boundary(value.end + BYTES_AFTER);
    let before = &text[start..value.start];
    let after = text[value.end..end].lines().next().unwrap_or_default();
    let is_like_an_id = shape::is_like_an_id(&text[value.clone()]);

    // The nearest meaningful word decides.
    let reach = if is_like_an_id {
        words_to_search_before_id(before, after)
    } else {
        WORDS_BEFORE
    };
    let mut words = words_backwards(before).peekable();
    for distance in 1..=reach {
        let Some(word) = words.next() else { break };
        let is_public_key = word.eq_ignore_ascii_case("key")
            && words
                .peek()
                .is_some_and(|kind| names::PUBLIC_KEYS.contains(&kind.to_lowercase().as_str()));
        // A preposition before an id suggests a commit, as in "fixed in <hash>".
        let is_a_place = is_like_an_id && distance == 1 && ["in", "at", "since"].contains(&word);
        let meaning = if is_public_key || is_a_place {
            NameClass::Public
        } else {
            names::classify(word)
        };
        match meaning {
            NameClass::Public if distance <= WORDS_OF_A_LABEL => return false,
            NameClass::Password | NameClass::Secret => return true,
            NameClass::Hint if !is_like_an_id || distance <= WORDS_OF_A_LABEL => return true,
            _ => {}
        }
    }
    let same_line = before.rsplit('\n').next().unwrap_or_default();
    if names::has_non_ascii_name(if is_like_an_id { same_line } else { before }) {
        return true;
    }
    has_secret_name_after(after, is_like_an_id)
}

/// Returns how many words before a hash or a UUID to search for a secret's name. An id that starts
/// a log line is unrelated to the line before, but an id alone on its line may be under a heading,
/// as on a settings page. `after` is the rest of the id's line.
fn words_to_search_before_id(before: &str, after: &str) -> usize {
    let opens_its_line = before
        .trim_end_matches([' ', '\t', '*', '-'])
        .ends_with('\n');
    if opens_its_line && after.trim().is_empty() {
        WORDS_BEFORE_A_LONE_ID
    } else if opens_its_line && !before.trim_end().ends_with([':', '=', '`', '>', '|', '\\']) {
        0
    } else {
        WORDS_BEFORE_AN_ID
    }
}

/// Whether the text after a value calls it a secret, as in "X is the password". After an id, the
/// text must start with "is" or "as", since a commit's subject may say anything.
fn has_secret_name_after(after: &str, is_like_an_id: bool) -> bool {
    let words: Vec<&str> = words_backwards(after).rev().take(WORDS_AFTER).collect();
    if is_like_an_id && !matches!(words.first(), Some(&("is" | "as"))) {
        return false;
    }
    let is_name = |word: &&str| {
        matches!(
            names::classify(word),
            NameClass::Password | NameClass::Secret
        )
    };
    words.iter().any(is_name) || names::has_non_ascii_name(after)
}

fn words_backwards(text: &str) -> impl DoubleEndedIterator<Item = &str> {
    text.rsplit(|c| !is_name_char(c))
        .filter(|word| word.contains(|c: char| c.is_ascii_alphabetic()))
}
