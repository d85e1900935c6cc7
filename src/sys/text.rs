//! Truncating, cleaning and hashing text. Lengths are in characters, and no character is split.

use sha2::{Digest, Sha256};

pub use super::invisible::{is_unprintable, printable};

pub fn char_count(text: &str) -> usize {
    text.chars().count()
}

/// Whether a character is allowed in the name of a variable, a flag or a tag.
pub fn is_name_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_' || c == '-'
}

/// Whether a character is Chinese, Japanese or Korean, where spaces do not separate words.
pub fn is_cjk(c: char) -> bool {
    matches!(c, '\u{3040}'..='\u{30fa}' | '\u{30fc}'..='\u{30ff}' | '\u{3400}'..='\u{9fff}' | '\u{ac00}'..='\u{d7af}' | '\u{f900}'..='\u{faff}' | '\u{20000}'..='\u{2ffff}')
}

/// Returns the first `limit` characters.
pub fn head(text: &str, limit: usize) -> &str {
    // Fast path: short or ASCII text needs no decoding.
    if let Some(start) = text.get(..limit.min(text.len()))
        && (start.len() == text.len() || start.is_ascii())
    {
        return start;
    }
    match text.char_indices().nth(limit) {
        Some((end, _)) => &text[..end],
        None => text,
    }
}

/// Returns the last `limit` characters.
pub fn tail(text: &str, limit: usize) -> &str {
    if let Some(end) = text.get(text.len().saturating_sub(limit)..)
        && (end.len() == text.len() || end.is_ascii())
    {
        return end;
    }
    match text.char_indices().rev().take(limit).last() {
        Some((start, _)) => &text[start..],
        None => "",
    }
}

/// Truncates text to at most `limit` characters, ending in `…` if anything was removed.
pub fn shorten(text: &str, limit: usize) -> String {
    if head(text, limit).len() == text.len() {
        return text.to_owned();
    }
    format!("{}…", head(text, limit.saturating_sub(1)).trim_end())
}

/// Removes unprintable characters, and collapses each run of white space to one space.
pub fn one_line(text: &str) -> String {
    printable(text)
        .split_whitespace()
        .collect::<Vec<_>>()
        .join(" ")
}

pub fn without_bom(text: &str) -> &str {
    text.strip_prefix('\u{feff}').unwrap_or(text)
}

/// Returns the first `digits` hex digits of the SHA-256 of `bytes`.
pub fn digest(bytes: impl AsRef<[u8]>, digits: usize) -> String {
    let mut all = hex::encode(Sha256::digest(bytes));
    all.truncate(digits);
    all
}

/// Returns the first eight bytes of the SHA-256 of `bytes` as a number, which is the same in every
/// build.
pub fn digest_number(bytes: impl AsRef<[u8]>) -> u64 {
    u64::from_be_bytes(Sha256::digest(bytes).as_chunks().0[0])
}

/// Formats a count with its noun in the right number: `1 note`, `2 notes`, `3 entries`.
pub fn counted(count: impl TryInto<u64>, noun: &str) -> String {
    let count = count.try_into().unwrap_or(0);
    if count == 1 {
        return format!("1 {noun}");
    }
    match noun.strip_suffix("ry") {
        Some(stem) => format!("{count} {stem}ries"),
        None => format!("{count} {noun}s"),
    }
}

/// Formats a number compactly: `950`, `16K`, `1.2M`.
pub fn compact_number(number: u64) -> String {
    match number {
        ..1000 => number.to_string(),
        1000..1_000_000 => format!("{:.0}K", number as f64 / 1e3),
        _ => format!("{:.1}M", number as f64 / 1e6),
    }
}

/// Estimates a token count at four bytes per token, which also allows for multi-byte scripts.
pub fn estimate_tokens(text: &str) -> u64 {
    text.len().div_ceil(4) as u64
}

/// Escapes text for use in an XML element or attribute.
pub fn escape_xml(text: &str) -> String {
    text.replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;")
        .replace('"', "&quot;")
}

/// Whether `id` is safe as a file name: 1 to 128 ASCII letters, digits, `-` or `_`.
pub fn is_plain_name(id: &str) -> bool {
    (1..=128).contains(&id.len())
        && id
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte))
}
/// Turns empty text into `None`, since most files that we read use empty text for "no value".
pub fn non_empty(text: String) -> Option<String> {
    if text.is_empty() { None } else { Some(text) }
}
