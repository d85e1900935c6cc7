//! Removes invisible characters, which the user cannot see but a terminal or a model may act on.

use std::borrow::Cow;

/// Whether a character could control a terminal, reorder a line or hide a message. Newlines and
/// tabs do not count.
pub fn is_unprintable(c: char) -> bool {
    (c.is_control() && c != '\n' && c != '\t')
        || matches!(c,
            // Line separators and bidirectional marks.
            '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}'
            // Zero-width spaces, hyphens and fillers.
            | '\u{ad}' | '\u{34f}' | '\u{115f}' | '\u{1160}' | '\u{17b4}' | '\u{17b5}' | '\u{200b}'
            | '\u{2060}'..='\u{206f}' | '\u{3164}' | '\u{feff}' | '\u{ffa0}'
            // Annotations, noncharacters, and marks of shorthand and of music.
            | '\u{fff0}'..='\u{fffb}' | '\u{fffe}' | '\u{ffff}'
            | '\u{1bca0}'..='\u{1bca3}' | '\u{1d173}'..='\u{1d17a}'
            // Tags, which can spell any ASCII text.
            | '\u{e0000}'..='\u{e00ff}' | '\u{e01f0}'..='\u{e0fff}')
}

fn is_joiner(c: char) -> bool {
    matches!(c, '\u{200c}' | '\u{200d}')
}

/// Whether a character is a variation selector, which picks a form of the character before it.
fn is_selector(c: char) -> bool {
    matches!(c, '\u{180b}'..='\u{180f}' | '\u{fe00}'..='\u{fe0f}' | '\u{e0100}'..='\u{e01ef}')
}

/// Whether the joiner or variation selector `c` affects rendering between `before` and `after`. In
/// a run of such characters, or in Latin text, it can only carry a hidden message.
fn is_needed(c: char, before: Option<char>, after: Option<char>) -> bool {
    let Some(before) = before else { return false };
    let is_keycap = c == '\u{fe0f}' && after == Some('\u{20e3}');
    // Arabic and the later Unicode blocks, including symbols and emoji, use these characters.
    let takes_them = before >= '\u{600}' && !matches!(before, '\u{2000}'..='\u{203b}');
    let is_in_a_row = is_joiner(before) || (is_selector(before) && is_selector(c));
    (takes_them || is_keycap) && !is_in_a_row
}

/// Whether [`printable`] may remove this character.
pub fn may_be_removed(c: char) -> bool {
    !matches!(c, ' '..='~') && (is_unprintable(c) || is_joiner(c) || is_selector(c))
}

/// Removes escape sequences and invisible characters. Unicode's line breaks become `\n`, and the
/// joiners that a script or an emoji needs are kept.
pub fn printable(text: &str) -> Cow<'_, str> {
    if !may_change(text) {
        return Cow::Borrowed(text);
    }
    let mut plain = String::with_capacity(text.len());
    let without_escapes = console::strip_ansi_codes(text);
    let mut chars = without_escapes.chars().peekable();
    while let Some(c) = chars.next() {
        if matches!(c, '\u{85}' | '\u{2028}' | '\u{2029}') {
            plain.push('\n');
        } else if is_joiner(c) || is_selector(c) {
            if is_needed(c, plain.chars().next_back(), chars.peek().copied()) {
                plain.push(c);
            }
        } else if !is_unprintable(c) {
            plain.push(c);
        }
    }
    Cow::Owned(plain)
}

/// Whether [`printable`] may change the text. For speed, it decodes only the blocks that hold a
/// byte other than printable ASCII.
fn may_change(text: &str) -> bool {
    const BLOCK: usize = 64;
    for (number, block) in text.as_bytes().chunks(BLOCK).enumerate() {
        // With `&` and `|` there is no branch, so the compiler checks many bytes at once.
        let mut is_suspect = false;
        for &byte in block {
            is_suspect |= (byte < b' ') & (byte != b'\n') & (byte != b'\t');
            is_suspect |= byte >= 0x7f;
        }
        if is_suspect {
            let start = text.floor_char_boundary(number * BLOCK);
            let end = text.ceil_char_boundary(number * BLOCK + block.len());
            if text[start..end].contains(may_be_removed) {
                return true;
            }
        }
    }
    false
}

#[cfg(test)]
mod tests {
    use super::printable;

    #[test]
    fn what_cannot_be_seen_goes() {
        for (text, seen) in [
            ("Use tabs\u{e0041}\u{e0042}\u{e007f}", "Use tabs"),
            ("a\u{200b}b\u{2060}c\u{ad}d\u{3164}", "abcd"),
            ("\u{202e}left\u{200f}\u{61c}\u{2066}", "left"),
            ("\u{200d}a\u{200d}b\u{200c}c\u{fe01}", "abc"),
            ("🙂\u{e0100}\u{e0101}\u{fe02}", "🙂\u{e0100}"),
            ("می\u{200c}\u{200d}\u{200c}", "می\u{200c}"),
        ] {
            assert_eq!(printable(text), seen);
        }
    }

    #[test]
    fn what_a_script_or_an_emoji_needs_stays() {
        for text in [
            "می\u{200c}خواهم",
            "क्\u{200d}ष",
            "👩\u{200d}💻",
            "🏳\u{fe0f}\u{200d}🌈",
            "1\u{fe0f}\u{20e3}",
            "葛\u{e0100}",
        ] {
            assert_eq!(printable(text), text);
        }
    }
}
