//! Finds cues in text: the phrases of `policies/cues.toml`, and the user's own.

use std::collections::HashSet;
use std::ops::Range;
use std::sync::OnceLock;

use aho_corasick::{AhoCorasick, AhoCorasickKind, Match, MatchKind};

use crate::config::CueLists;

const MAX_FILLER_BYTES: usize = 60;

/// Words that may come before a cue that must otherwise start its clause, as in "please never".
const SOFTENERS: [&str; 9] = [
    "please", "and", "but", "also", "so", "just", "no", "请", "請",
];

/// Matchers for the three phrase lists: causes, rules and filler.
pub struct Cues {
    lists: CueLists,
    filler: HashSet<String>,
    cause: OnceLock<Phrases>,
    rule: OnceLock<Phrases>,
}

struct Phrases {
    automaton: Option<AhoCorasick>,
    /// For each spelling in the automaton, whether it counts only at the start of a clause.
    opens_clause: Vec<bool>,
}

impl Phrases {
    fn new(list: &[String]) -> Self {
        let mut spellings = Vec::new();
        let mut opens_clause = Vec::new();
        for written in list {
            let phrase = written.trim().trim_start_matches('^').to_lowercase();
            let Some(first) = phrase.chars().next() else {
                continue;
            };
            // Add variants: the automaton folds only ASCII case, and phones type curly apostrophes.
            let capital = format!("{}{}", first.to_uppercase(), &phrase[first.len_utf8()..]);
            for variant in [phrase.replace('\'', "’"), capital] {
                if !variant.eq_ignore_ascii_case(&phrase) {
                    spellings.push(variant);
                }
            }
            spellings.push(phrase);
            opens_clause.resize(spellings.len(), written.starts_with('^'));
        }
        let automaton = AhoCorasick::builder()
            .ascii_case_insensitive(true)
            .match_kind(MatchKind::LeftmostLongest)
            .kind(Some(AhoCorasickKind::ContiguousNFA))
            .build(spellings);
        Self {
            automaton: automaton.ok(),
            opens_clause,
        }
    }

    fn find<'a>(&'a self, text: &'a str) -> impl Iterator<Item = Range<usize>> + 'a {
        self.automaton
            .iter()
            .flat_map(move |automaton| automaton.find_iter(text))
            .filter(|found| self.is_valid_match(text, found))
            .map(|found| found.range())
    }

    fn is_valid_match(&self, text: &str, found: &Match) -> bool {
        if !is_word_edge(text, found.start()) || !is_word_edge(text, found.end()) {
            return false;
        }
        !self.opens_clause[found.pattern().as_usize()] || opens_clause(&text[..found.start()])
    }
}

/// Whether byte `at` is a word boundary. In scripts written without spaces, every position is one.
fn is_word_edge(text: &str, at: usize) -> bool {
    let is_latin = |c: char| c.is_alphanumeric() && c < '\u{0530}';
    !(text[..at].chars().next_back().is_some_and(is_latin)
        && text[at..].chars().next().is_some_and(is_latin))
}

fn opens_clause(before: &str) -> bool {
    let clause = before
        .rsplit(|c| ".,;:!?\n—，。；：！、".contains(c))
        .next()
        .unwrap_or_default();
    words(clause).all(|word| SOFTENERS.contains(&word.to_lowercase().as_str()))
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '\'')
        .filter(|word| !word.is_empty())
}

impl Cues {
    pub fn new(added: &CueLists) -> Self {
        let mut lists: CueLists = toml::from_str(include_str!("../../../policies/cues.toml"))
            .expect("the built-in cues parse");
        lists.cause.extend_from_slice(&added.cause);
        lists.rule.extend_from_slice(&added.rule);
        let filler = lists
            .filler
            .iter()
            .chain(&added.filler)
            .map(|phrase| phrase.to_lowercase())
            .collect();
        Self {
            lists,
            filler,
            cause: OnceLock::new(),
            rule: OnceLock::new(),
        }
    }

    pub fn causes<'a>(&'a self, text: &'a str) -> impl Iterator<Item = Range<usize>> + 'a {
        self.cause
            .get_or_init(|| Phrases::new(&self.lists.cause))
            .find(text)
    }

    pub fn rules<'a>(&'a self, text: &'a str) -> impl Iterator<Item = Range<usize>> + 'a {
        self.rule
            .get_or_init(|| Phrases::new(&self.lists.rule))
            .find(text)
    }

    /// Whether `text` is made of acknowledgements alone, such as "ok, thank you".
    pub fn is_filler(&self, text: &str) -> bool {
        if text.len() > MAX_FILLER_BYTES {
            return false;
        }
        let text = text.to_lowercase();
        let words: Vec<_> = words(&text).collect();
        let mut rest = words.as_slice();
        while !rest.is_empty() {
            let is_phrase = |length: &usize| self.filler.contains(&rest[..*length].join(" "));
            let Some(longest) = (1..=rest.len()).rfind(is_phrase) else {
                return false;
            };
            rest = &rest[longest..];
        }
        true
    }
}
