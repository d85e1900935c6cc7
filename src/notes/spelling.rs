//! What stems lose, and a rule about code may depend on: symbols, letter case and exact names.

/// In capitals these are only said louder.
const EMPHASIS: [&str; 10] = [
    "always", "never", "not", "no", "do", "don't", "must", "only", "all", "i",
];

pub struct Spelling {
    /// Every word, without the marks of the sentence around it.
    words: Vec<String>,
    /// The words that stand in backticks.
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

    /// Whether both have the same symbols and capitals in one order, and each has the other's code.
    pub fn agrees_with(&self, other: &Self) -> bool {
        let has_code_of =
            |one: &Self, other: &Self| other.code.iter().all(|it| one.words.contains(it));
        self.marked().eq(other.marked()) && has_code_of(self, other) && has_code_of(other, self)
    }

    fn marked(&self) -> impl Iterator<Item = &String> {
        self.words.iter().filter(|word| !is_plain(word))
    }
}

/// Whether it is only small letters and digits, with perhaps an apostrophe between them.
fn is_plain(word: &str) -> bool {
    let is_small = |c: char| c.is_alphanumeric() && !c.is_uppercase();
    word.split('\'')
        .all(|part| !part.is_empty() && part.chars().all(is_small))
}
