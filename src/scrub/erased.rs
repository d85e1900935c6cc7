//! Finds a text that the user has erased, without knowing that text.
//!
//! Only a salted hash of it is kept, so that it can be stored and sent to a hub. Texts are compared in
//! a *normal form*, which is their letters and digits in lower case. So spaces, escapes and hyphens hide
//! nothing.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::sys::clock::Time;
use crate::sys::text;

/// What stands in an erased text's place. It needs no quotes in YAML, JSON or a file's name.
const PLACEHOLDER: &str = "ERASED";
const ESCAPES: [&str; 3] = ["\\n", "\\r", "\\t"];
const ROLLING_BASE: u32 = 0x0100_0193;

/// What is kept of an erased text.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct TextPrint {
    /// The length of the normal form in bytes.
    length: usize,
    /// How many of its first bytes are only context, and stay.
    #[serde(default)]
    context: usize,
    /// A weak hash, which rules out most places quickly.
    rolling: u16,
    salt: String,
    hash: String,
}

impl TextPrint {
    /// Makes the print of a text in normal form, of which the first `context` bytes are not to be erased.
    pub fn of(normal: &str, context: usize) -> Self {
        let salt = format!("{:032x}", fastrand::u128(..));
        Self {
            length: normal.len(),
            context,
            rolling: high_half(normal.bytes().fold(0, roll_in)),
            hash: salted(&salt, normal.as_bytes()),
            salt,
        }
    }

    /// Adds the ranges of `normal` that are to be erased to `found`.
    fn find(&self, normal: &[u8], found: &mut Vec<Range<usize>>) {
        if self.context >= self.length || self.length > normal.len() {
            return;
        }
        let oldest_weight = ROLLING_BASE.wrapping_pow(self.length as u32);
        let mut rolling = 0;
        for (position, byte) in normal.iter().enumerate() {
            rolling = roll_in(rolling, *byte);
            if let Some(oldest) = position.checked_sub(self.length) {
                rolling = rolling.wrapping_sub(oldest_weight.wrapping_mul(mixed(normal[oldest])));
            }
            let end = position + 1;
            if end >= self.length
                && high_half(rolling) == self.rolling
                && salted(&self.salt, &normal[end - self.length..end]) == self.hash
            {
                found.push(end - self.length + self.context..end);
            }
        }
    }
}

fn mixed(byte: u8) -> u32 {
    u32::from(byte).wrapping_mul(0x9e37_79b1)
}

fn roll_in(hash: u32, byte: u8) -> u32 {
    hash.wrapping_mul(ROLLING_BASE).wrapping_add(mixed(byte))
}

fn high_half(hash: u32) -> u16 {
    (hash >> 16) as u16
}

fn salted(salt: &str, normal: &[u8]) -> String {
    text::digest([salt.as_bytes(), normal].concat(), 32)
}

pub fn normal_form(text: &str) -> String {
    let letters = text.chars().filter(|c| c.is_alphanumeric());
    letters.flat_map(char::to_lowercase).collect()
}

/// Returns the ranges of `text` that match a print.
fn matches(prints: &[TextPrint], text: &str) -> Vec<Range<usize>> {
    let (normal, mut found) = (normal_form(text), Vec::new());
    for print in prints {
        print.find(normal.as_bytes(), &mut found);
    }
    if found.is_empty() {
        return found;
    }
    // For each byte of the normal form, the character of `text` that it comes from.
    let mut sources = Vec::with_capacity(normal.len());
    for (start, c) in text.char_indices().filter(|(_, c)| c.is_alphanumeric()) {
        let bytes = c.to_lowercase().map(char::len_utf8).sum();
        sources.extend(std::iter::repeat_n(start..start + c.len_utf8(), bytes));
    }
    for range in &mut found {
        *range = sources[range.start].start..sources[range.end - 1].end;
    }
    found.retain(|span| !is_across_words(text, span) && !is_in_timestamp(text, span));
    found
}

/// Whether a match runs from the middle of one word to the middle of another.
fn is_across_words(text: &str, span: &Range<usize>) -> bool {
    // Some scripts put no space between words.
    let is_letter = |c: char| c.is_ascii_alphabetic();
    text[..span.start].ends_with(is_letter)
        && text[span.end..].starts_with(is_letter)
        && text[span.clone()].contains(char::is_whitespace)
}

/// Whether a match is only a part of a timestamp, as a PIN may be of its date.
fn is_in_timestamp(text: &str, span: &Range<usize>) -> bool {
    let is_its_char = |c: char| c.is_ascii_digit() || "-:TZ".contains(c);
    let start = text[..span.start].trim_end_matches(is_its_char).len();
    let end = text.len() - text[span.end..].trim_start_matches(is_its_char).len();
    (start..end) != *span && text[start..end].parse::<Time>().is_ok()
}

/// Returns the brackets of a span that have no partner in it. Without them, the list or the pattern
/// around the span would not parse.
fn lone_brackets(span: &str) -> String {
    let mut lone = String::new();
    for c in span.chars().filter(|c| "()[]{}".contains(*c)) {
        lone.push(c);
        if ["()", "[]", "{}"].iter().any(|pair| lone.ends_with(pair)) {
            lone.truncate(lone.len() - 2);
        }
    }
    lone
}

/// Returns `text` with each erased text replaced, or `None` if it holds none. The result is never longer.
pub fn remove(prints: &[TextPrint], text: &str) -> Option<String> {
    if prints.is_empty() {
        return None;
    }
    let mut found = matches(prints, text);
    // The letter of an escaped line break or tab may be no letter of the text.
    if ESCAPES.iter().any(|escape| text.contains(escape)) {
        let mut unescaped = text.to_owned();
        for escape in ESCAPES {
            unescaped = unescaped.replace(escape, "  ");
        }
        found.extend(matches(prints, &unescaped));
    }
    if found.is_empty() {
        return None;
    }
    found.sort_by_key(|range| range.start);
    let mut spans: Vec<Range<usize>> = Vec::new();
    for span in found {
        match spans.last_mut() {
            Some(last) if span.start < last.end => last.end = last.end.max(span.end),
            _ => spans.push(span),
        }
    }

    let (mut rest, mut copied) = (String::new(), 0);
    for span in spans {
        let brackets = lone_brackets(&text[span.clone()]);
        let placeholder = &PLACEHOLDER[..PLACEHOLDER.len().min(span.len() - brackets.len())];
        rest += &text[copied..span.start];
        // A note's id is in lower case, and has a hyphen after each word.
        if text[span.end..].starts_with('-') {
            rest += &placeholder.to_lowercase();
        } else {
            rest += placeholder;
        }
        rest += &brackets;
        copied = span.end;
    }
    Some(rest + &text[copied..])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_text_is_found_whatever_its_case_and_punctuation() {
        for (erased, context, text, expected) in [
            (
                "Tr0ub4dor&3",
                0,
                "use Tr0ub4dor&3 twice: tr0ub4dor\\&3.",
                Some("use ERASED twice: ERASED."),
            ),
            (
                "Tr0ub4dor&3",
                0,
                "lrn-use-tr0ub4dor-3-abc123",
                Some("lrn-use-erased-abc123"),
            ),
            ("Tr0ub4dor&3", 0, "Tr0ub4dor&4", None),
            ("secret", 0, "sec ret", Some("ERASED")),
            ("aaaaaa", 0, "baaaaaaaab", Some("bERASEDb")),
            ("Straße 7", 0, "ÜSTRAßE\n7İ", Some("ÜERASEDİ")),
            (
                "the key is abcd",
                8,
                "the-key-is-abcd-123456",
                Some("the-key-is-eras-123456"),
            ),
            ("abcdef", 9, "abcdef", None),
        ] {
            let print = TextPrint::of(&normal_form(erased), context);
            assert_eq!(remove(&[print], text).as_deref(), expected, "{text}");
        }
    }

    #[test]
    fn a_text_is_found_however_it_is_spaced_or_escaped() {
        for (erased, text, left) in [
            ("4711081542", "PIN 4711-0815-42.", "PIN ERASED."),
            ("4711 0815 42", "PIN 4711081542.", "PIN ERASED."),
            ("OReilly", "o'reilly's", "ERASED's"),
            (
                "Acme Corp",
                "myAcmeCorps and acme corps",
                "myERASEDs and ERASEDs",
            ),
            ("open sesame", r#""say\nopen\nsesame""#, r#""say\nERASED""#),
            ("northwind", r"CORP\northwind", r"CORP\ERASED"),
            (
                "northwind.example",
                r"(a|northwind)\.example|b",
                "(a|ERASED)|b",
            ),
            ("pass(w)ord", "pass(w)ord", "ERASED"),
            ("İSTANBUL", "in İstanbul", "in ERASED"),
            ("山田太郎", "私は山田 太郎です", "私はERASEDです"),
            (
                "20260304",
                "2026-03-04 at 2026-03-04T10:00:00Z.",
                "ERASED at 2026-03-04T10:00:00Z.",
            ),
            ("stores", "the best or estimate", "the best or estimate"),
        ] {
            let prints = [TextPrint::of(&normal_form(erased), 0)];
            assert_eq!(remove(&prints, text).as_deref().unwrap_or(text), left);
        }
    }
}
