//! Truncates text for a model: between sentences if that loses little, and otherwise between words.

use crate::sys::text;

/// Returns the start of the text, in at most `limit` characters.
pub fn head(whole: &str, limit: usize) -> &str {
    let start = text::head(whole, limit);
    if start.len() == whole.len() {
        return whole;
    }
    let mut second_half = (start.len() / 2..=start.len()).rev();
    let at = second_half
        .find(|at| ends_a_sentence(&whole.as_bytes()[..*at]))
        .or_else(|| word_edge(whole, (1..=start.len()).rev()));
    whole[..at.unwrap_or(start.len())].trim_end()
}

/// Returns the end of the text, in at most `limit` characters.
pub fn tail(whole: &str, limit: usize) -> &str {
    let end = text::tail(whole, limit);
    if end.len() == whole.len() {
        return whole;
    }
    let cut = whole.len() - end.len();
    let at = (cut..=cut + end.len() * 2 / 3)
        .find(|at| ends_a_sentence(&whole.as_bytes()[..*at]))
        .or_else(|| word_edge(whole, cut..whole.len()));
    whole[at.unwrap_or(cut)..].trim_start()
}

/// Returns the [`head`] of the text, followed by `…` if it was truncated, in at most `limit`
/// characters altogether.
pub fn shorten(whole: &str, limit: usize) -> String {
    if text::head(whole, limit).len() == whole.len() {
        return whole.to_owned();
    }
    format!("{}…", head(whole, limit.saturating_sub(1)))
}

/// Returns the [`tail`] of the text, preceded by `…` if it was truncated, in at most `limit`
/// characters altogether.
pub fn shorten_start(whole: &str, limit: usize) -> String {
    if text::tail(whole, limit).len() == whole.len() {
        return whole.to_owned();
    }
    format!("…{}", tail(whole, limit.saturating_sub(1)))
}

/// Whether `text` ends at the end of a sentence or a line. It takes bytes because callers try every
/// offset, including those inside a character.
fn ends_a_sentence(text: &[u8]) -> bool {
    match text {
        [.., b'\n'] | [.., b'.' | b'!' | b'?', b' '] => true,
        [.., 0x80..=0xff] => ["。", "！", "？"]
            .iter()
            .any(|stop| text.ends_with(stop.as_bytes())),
        _ => false,
    }
}

/// Returns the first of the offsets in `places` that is next to whitespace, or failing that, the
/// first that is not inside a run of letters and digits.
fn word_edge(text: &str, places: impl Iterator<Item = usize>) -> Option<usize> {
    /// How many offsets are tried: more than the length of any word.
    const REACH_BYTES: usize = 120;
    let is_letter = |c: char| c.is_alphanumeric() && !text::is_cjk(c);
    let mut between_marks = None;
    for at in places.take(REACH_BYTES) {
        let Some((before, after)) = text.split_at_checked(at) else {
            continue;
        };
        if before.ends_with(char::is_whitespace) || after.starts_with(char::is_whitespace) {
            return Some(at);
        }
        if !(before.ends_with(is_letter) && after.starts_with(is_letter)) {
            between_marks.get_or_insert(at);
        }
    }
    between_marks
}

#[cfg(test)]
mod tests {
    use super::{head, tail};

    #[test]
    fn a_cut_falls_between_sentences_or_else_between_words() {
        let prose = "The build broke. Nobody had pinned the linker version.";
        for (text, limit, start, end) in [
            (prose, 99, prose, prose),
            (
                prose,
                45,
                "The build broke. Nobody had pinned the linker",
                "Nobody had pinned the linker version.",
            ),
            (prose, 25, "The build broke.", "the linker version."),
            (prose, 12, "The build", "version."),
            (
                "src/billing/rounding.rs",
                13,
                "src/billing/",
                "/rounding.rs",
            ),
            (
                "构建失败了。链接器没有固定版本",
                11,
                "构建失败了。",
                "链接器没有固定版本",
            ),
            ("链接器没有固定版本", 3, "链接器", "定版本"),
        ] {
            assert_eq!(head(text, limit), start, "{limit}");
            assert_eq!(tail(text, limit), end, "{limit}");
        }
    }
}
