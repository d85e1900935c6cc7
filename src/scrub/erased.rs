//! Finds a text that the user has erased, without knowing that text.
//!
//! Only a salted hash of it is kept, so that it can be stored and sent to a hub. Texts are compared in
//! a *normal form*: lower case, with one space for each run of other characters than letters and digits.
//! So escapes and hyphens hide nothing.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::sys::text;

/// What stands in an erased text's place. It needs no quotes in YAML, JSON or a file's name.
const PLACEHOLDER: &str = "ERASED";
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

/// Visits each character of the normal form, with the range in `text` that it comes from.
fn each_normal_char(text: &str, mut visit: impl FnMut(char, Range<usize>)) {
    let (mut has_begun, mut is_in_gap) = (false, false);
    for (start, c) in text.char_indices() {
        if !c.is_alphanumeric() {
            is_in_gap = has_begun;
            continue;
        }
        if is_in_gap {
            visit(' ', start..start);
        }
        (has_begun, is_in_gap) = (true, false);
        for lower in c.to_lowercase() {
            visit(lower, start..start + c.len_utf8());
        }
    }
}

pub fn normal_form(text: &str) -> String {
    let mut normal = String::with_capacity(text.len());
    each_normal_char(text, |c, _| normal.push(c));
    normal
}

/// Returns `text` with each erased text replaced, or `None` if it holds none. The result is never longer.
pub fn remove(prints: &[TextPrint], text: &str) -> Option<String> {
    if prints.is_empty() {
        return None;
    }
    let (normal, mut found) = (normal_form(text), Vec::new());
    for print in prints {
        print.find(normal.as_bytes(), &mut found);
    }
    if found.is_empty() {
        return None;
    }
    let mut sources = Vec::with_capacity(normal.len());
    each_normal_char(text, |c, source| {
        sources.extend(std::iter::repeat_n(source, c.len_utf8()))
    });
    found.sort_by_key(|range| range.start);
    let mut spans: Vec<Range<usize>> = Vec::new();
    for range in found {
        let span = sources[range.start].start..sources[range.end - 1].end;
        match spans.last_mut() {
            Some(last) if span.start < last.end => last.end = last.end.max(span.end),
            _ => spans.push(span),
        }
    }

    let (mut rest, mut copied) = (String::new(), 0);
    for span in spans {
        let placeholder = &PLACEHOLDER[..span.len().min(PLACEHOLDER.len())];
        rest += &text[copied..span.start];
        // A note's id is in lower case, and has a hyphen after each word.
        if text[span.end..].starts_with('-') {
            rest += &placeholder.to_lowercase();
        } else {
            rest += placeholder;
        }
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
            ("secret", 0, "sec ret", None),
            ("aaaaaa", 0, "baaaaaaaab", Some("bERASEDb")),
            ("Straße 7", 0, "ÜSTRAßE\n7İ", Some("ÜERASEDİ")),
            (
                "the key is abcd",
                11,
                "the-key-is-abcd-123456",
                Some("the-key-is-eras-123456"),
            ),
            ("abcdef", 9, "abcdef", None),
        ] {
            let print = TextPrint::of(&normal_form(erased), context);
            assert_eq!(remove(&[print], text).as_deref(), expected, "{text}");
        }
    }
}
