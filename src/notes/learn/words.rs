//! Splits and stems text, for comparing notes.

use rust_stemmers::{Algorithm, Stemmer};
use std::cell::RefCell;
use std::collections::HashMap;

use crate::sys::text::{self, is_cjk};

/// The stop words, which carry no meaning in a note. Negations and words about order are not among
/// them.
const STOP_WORDS: [&str; 40] = [
    "a", "an", "the", "and", "of", "to", "in", "on", "at", "for", "with", "by", "as", "is", "are",
    "be", "been", "it", "its", "this", "that", "these", "those", "we", "you", "i", "our", "your",
    "my", "me", "do", "does", "should", "must", "always", "please", "here", "when", "so", "will",
];

/// The size limit of a cache of stems. No eviction is needed, since common words are seen early.
pub const MAX_KNOWN_WORDS: usize = 50_000;

thread_local! {
    /// Without this cache, stemming is most of the time that it takes to compare many notes.
    static KNOWN_STEMS: RefCell<HashMap<String, String>> = RefCell::default();
}

/// Splits the text into lower-cased runs of the characters that `belongs` accepts. Each character
/// of an unspaced script is a word by itself.
pub fn split(text: &str, belongs: impl Fn(char) -> bool) -> Vec<String> {
    let mut words = Vec::new();
    let mut word = String::new();
    for c in text.chars() {
        if c.is_ascii() && belongs(c) {
            word.push(c.to_ascii_lowercase());
            continue;
        }
        if belongs(c) && !is_cjk(c) {
            word.extend(c.to_lowercase());
            continue;
        }
        words.extend(text::non_empty(std::mem::take(&mut word)));
        if is_cjk(c) {
            words.push(c.into());
        }
    }
    words.extend(text::non_empty(word));
    words
}

/// Returns a word's English stem, or `None` for a stop word.
pub fn stem(word: &str) -> Option<String> {
    if word.is_empty() || STOP_WORDS.contains(&word) {
        return None;
    }
    KNOWN_STEMS.with_borrow_mut(|known| {
        if let Some(stem) = known.get(word) {
            return Some(stem.clone());
        }
        let stem = Stemmer::create(Algorithm::English).stem(word).into_owned();
        if known.len() < MAX_KNOWN_WORDS {
            known.insert(word.to_owned(), stem.clone());
        }
        Some(stem)
    })
}
