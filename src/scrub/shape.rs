//! Heuristics that distinguish random text from words, identifiers, paths and calls.

/// For each letter from a to z, the letters that often follow it in English words and in
/// identifiers. Two random letters make such a pair four times in ten.
#[rustfmt::skip]
const FOLLOWERS: [&str; 26] = [
    "bcdfgiklmnprstuvwxy", "aeijlorsuy", "acehiklortuy", "adegilorsuy", "abcdefgilmnpqrstvwxy",
    "aefilortuy", "aeghilnorsu", "aeiortuy", "abcdefglmnoprstvxz", "aeosu", "aeinsu",
    "adefilopstuvy", "abeilmopsu", "acdefgiklnostuvy", "abcdfgiklmnoprstuvwx", "adehiloprstuy",
    "lu", "acdegiklmnorstuvy", "acehiklmopstuwy", "acehiloprstuy", "abcdefgilmnprst", "aeio",
    "aehinors", "aceipt", "elmnops", "aeio",
];

/// The fewest letters that count as a word. Shorter runs look like words by chance too often.
const WORD_LETTERS: usize = 4;

/// The shortest text that can be recognised as random from its characters alone.
pub const MIN_RANDOM_BYTES: usize = 16;

/// Symbols that are common in passwords and rare in names and paths.
const SYMBOLS: &str = "!#$%&*@^";

/// Statistics on how much the letters and digits of a text resemble words.
#[derive(Default)]
pub struct Shape {
    characters: usize,
    /// The number of characters that are in word-like runs.
    in_words: usize,
    /// The number of pairs of adjacent characters, except pairs of digits and pairs in
    /// abbreviations.
    pairs: usize,
    /// How many of the `pairs` are unusual in words.
    odd_pairs: usize,
}

impl Shape {
    pub fn of(text: &str) -> Self {
        let mut shape = Self::default();
        let has_abbreviations = kinds_of_symbol(text) < 2;
        for part in text.as_bytes().split(|byte| !byte.is_ascii_alphanumeric()) {
            shape.characters += part.len();
            let is_mixed = has_both_cases(part);
            for run in part.chunk_by(|left, right| is_common_pair(*left, *right)) {
                // In mixed-case text, a run of capitals is at best an acronym, so it is not a word.
                let is_spelt_as_word = !is_mixed || run.iter().any(u8::is_ascii_lowercase);
                if run.len() >= WORD_LETTERS && is_spelt_as_word {
                    shape.in_words += run.len();
                }
            }
            // An abbreviation is short and in one case, as `src`, `k8s` and `HTTP` are.
            if is_mixed || part.len() > WORD_LETTERS || !has_abbreviations {
                shape.count_pairs(part);
            }
        }
        shape
    }

    fn count_pairs(&mut self, part: &[u8]) {
        for [left, right] in part.array_windows() {
            if left.is_ascii_digit() && right.is_ascii_digit() {
                continue;
            }
            self.pairs += 1;
            if !is_common_pair(*left, *right) {
                self.odd_pairs += 1;
            }
        }
    }

    pub fn is_mostly_words(&self) -> bool {
        self.in_words > 0 && self.in_words * 2 >= self.characters
    }

    pub fn is_nearly_all_words(&self) -> bool {
        self.in_words > 0 && self.in_words * 4 >= self.characters * 3
    }

    /// Whether the text is unreadable, with more unusual pairs than a date or a version number has.
    pub fn is_odd(&self) -> bool {
        self.odd_pairs >= 4 && !self.is_readable()
    }

    /// Whether the text could be a name: words, or numbers and abbreviations.
    pub fn is_readable(&self) -> bool {
        self.is_mostly_words() || self.odd_pairs * 3 <= self.pairs
    }
}

fn is_common_pair(left: u8, right: u8) -> bool {
    if !left.is_ascii_alphabetic() || (left.is_ascii_lowercase() && right.is_ascii_uppercase()) {
        return false;
    }
    let followers = FOLLOWERS[usize::from(left.to_ascii_lowercase() - b'a')];
    followers.as_bytes().contains(&right.to_ascii_lowercase())
}

pub fn is_symbol(c: char) -> bool {
    SYMBOLS.contains(c)
}

pub fn kinds_of_symbol(text: &str) -> usize {
    SYMBOLS
        .chars()
        .filter(|symbol| text.contains(*symbol))
        .count()
}

fn has_both_cases(part: &[u8]) -> bool {
    part.iter().any(u8::is_ascii_lowercase) && part.iter().any(u8::is_ascii_uppercase)
}

/// Whether a text is long enough, and unlike words enough, to be randomly generated.
pub fn is_random(text: &str) -> bool {
    if text.len() < MIN_RANDOM_BYTES {
        return false;
    }
    if is_hex(text) {
        return true;
    }
    let shape = Shape::of(text);
    shape.odd_pairs >= 5 && !shape.is_readable()
}

/// Whether a text is twenty or more hex digits, optionally grouped with dashes.
fn is_hex(text: &str) -> bool {
    let digits = text.bytes().filter(u8::is_ascii_hexdigit).count();
    let dashes = text.matches('-').count();
    digits >= 20 && digits + dashes == text.len() && text.contains(|c: char| c.is_ascii_digit())
}

/// Whether a text has the form of a hash, a UUID or a long number. Most of those are no secret.
pub fn is_like_an_id(text: &str) -> bool {
    is_hex(text)
        && (matches!(text.len(), 32 | 40 | 64)
            || text.contains('-')
            || text.bytes().all(|byte| byte.is_ascii_digit()))
}

/// Whether a text looks like a path or a file name, even if one of its parts is random.
pub fn is_path(text: &str) -> bool {
    let is_word = |part: &&str| {
        let is_short_word = matches!(part.len(), 3 | 4) && is_lower_case(part);
        is_short_word || Shape::of(part).is_mostly_words()
    };
    let has_extension = text
        .rsplit_once('.')
        .is_some_and(|(_, end)| matches!(end.len(), 2..=5) && is_lower_case(end));
    let is_relative = ["./", "../", "~/"]
        .iter()
        .any(|start| text.starts_with(start));
    has_extension || is_relative || text.split('/').filter(is_word).count() >= 2
}

pub fn is_lower_case(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_lowercase())
}
