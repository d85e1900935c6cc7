//! Loosens the anchors in a user's secret pattern. Users test a pattern on a single secret and
//! anchor it with `^` and `$`, but such a pattern would match only a turn that holds nothing else.

const WORD_START: &str = r"(?-u:\b{start-half})";
const WORD_END: &str = r"(?-u:\b{end-half})";

/// Returns `pattern` with its start-of-text and end-of-text anchors replaced by word boundaries.
/// `None` if it has no anchors, uses multi-line mode, or would not compile.
pub fn to_word_boundaries(pattern: &str) -> Option<String> {
    if pattern.starts_with("(?m") || pattern.starts_with("(?im") {
        return None;
    }
    let mut loosened = String::new();
    let mut class_depth = 0_usize;
    let mut characters = pattern.chars();
    while let Some(c) = characters.next() {
        match (c, class_depth) {
            ('\\', _) => match characters.next()? {
                'A' => loosened += WORD_START,
                'z' => loosened += WORD_END,
                escaped => loosened.extend([c, escaped]),
            },
            ('^', 0) => loosened += WORD_START,
            ('$', 0) => loosened += WORD_END,
            ('[', _) => {
                class_depth += 1;
                loosened.push(c);
            }
            (']', _) => {
                class_depth = class_depth.saturating_sub(1);
                loosened.push(c);
            }
            _ => loosened.push(c),
        }
    }
    let is_usable = loosened != pattern && regex::Regex::new(&loosened).is_ok();
    is_usable.then_some(loosened)
}
