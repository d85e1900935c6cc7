//! Compares the details that stemming loses and a rule about code may depend on: symbols, letter
//! case and exact names.

/// Words that are capitalised only for emphasis, so their case is ignored.
const EMPHASIS: [&str; 10] = [
    "always", "never", "not", "no", "do", "don't", "must", "only", "all", "i",
];

/// A rule's words as they were written, without stemming.
pub struct Spelling {
    /// Every word, without the sentence's punctuation.
    words: Vec<String>,
    /// The words that are in backticks.
    code: Vec<String>,
}

impl Spelling {
    pub fn of(rule: &str) -> Self {
        let rule = rule.replace(['’', '‘'], "'").replace(['“', '”'], "\"");
        let mut spelling = Self {
            words: Vec::new(),
            code: Vec::new(),
        };
        let mut opens_a_sentence = true;
        for written in rule.trim().trim_end_matches(['!', '。']).split_whitespace() {
            let word = match written.strip_suffix(['.', ',', ';', ':']) {
                Some(word) if !word.is_empty() => word,
                _ => written,
            };
            let mut bare = word.trim_matches('`').to_owned();
            if bare.len() < word.len() {
                spelling.code.push(bare.clone());
            } else if EMPHASIS.contains(&bare.to_lowercase().as_str())
                || (opens_a_sentence && !word.chars().skip(1).any(char::is_uppercase))
            {
                bare = bare.to_lowercase();
            }
            spelling.words.push(bare);
            opens_a_sentence = written.ends_with('.');
        }
        spelling
    }

    /// Whether both rules have the same words with symbols or capitals, in the same order, and each
    /// contains the other's words in backticks.
    pub fn agrees_with(&self, other: &Self) -> bool {
        let has_code_of =
            |one: &Self, other: &Self| other.code.iter().all(|it| one.words.contains(it));
        self.marked().eq(other.marked()) && has_code_of(self, other) && has_code_of(other, self)
    }

    fn marked(&self) -> impl Iterator<Item = &String> {
        self.words.iter().filter(|word| !is_plain(word))
    }
}

/// Whether the word has only lower-case letters, digits and inner apostrophes.
fn is_plain(word: &str) -> bool {
    let is_small = |c: char| c.is_alphanumeric() && !c.is_uppercase();
    word.split('\'')
        .all(|part| !part.is_empty() && part.chars().all(is_small))
}
