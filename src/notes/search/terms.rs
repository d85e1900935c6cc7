//! Splits text in any script into search terms.

use std::collections::{BTreeMap, HashMap, HashSet};

use rust_stemmers::{Algorithm, Stemmer};
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

use crate::notes::index::files;
use crate::notes::learn::words;
use crate::sys::text;

const WEAK_WORDS: &str = include_str!("../../../policies/weak-words.txt");

/// The weight of a weak word in a query. Other words have weight 1.
const WEAK: f32 = 0.4;

/// The hash of a search term.
pub type Term = u32;

fn key(term: &str) -> Term {
    files::hash(term) as Term
}

/// Whether the character's script puts no spaces between words. This includes Thai, Lao, Burmese
/// and Khmer.
pub(super) fn is_unspaced(c: char) -> bool {
    text::is_cjk(c)
        || matches!(c, '\u{e00}'..='\u{eff}' | '\u{1000}'..='\u{109f}' | '\u{1780}'..='\u{17ff}')
}

/// Normalizes the text's Unicode form, and strips the accents and Arabic vowel marks that users
/// often omit.
pub(super) fn normalize(text: &str) -> String {
    if text.is_ascii() {
        return text.to_owned();
    }
    let is_optional = |c: &char| matches!(c, '\u{300}'..='\u{36f}' | '\u{64b}'..='\u{652}');
    text.nfkd().filter(|c| !is_optional(c)).nfc().collect()
}

/// Splits the text into runs of letters and digits, each wholly in spaced or wholly in unspaced
/// scripts.
pub(super) fn runs(text: &str) -> Vec<&str> {
    if text.is_ascii() {
        let parts = text.split(|c: char| !c.is_ascii_alphanumeric());
        return parts.filter(|part| !part.is_empty()).collect();
    }
    let mut runs = Vec::new();
    for mut rest in text.split(|c: char| !c.is_alphanumeric() && !is_combining_mark(c)) {
        while let Some(first) = rest.chars().next() {
            let end = rest.find(|c| is_unspaced(c) != is_unspaced(first));
            let (run, after) = rest.split_at(end.unwrap_or(rest.len()));
            runs.push(run);
            rest = after;
        }
    }
    runs
}

/// Returns the term for a word's stem, or `None` for a stop word. The script selects the stemmer:
/// Russian, Arabic, or else English.
pub(super) fn stem(word: &str) -> Option<Term> {
    let word = word.to_lowercase();
    let language = match word.chars().next()? {
        '\u{400}'..='\u{4ff}' => Algorithm::Russian,
        '\u{600}'..='\u{6ff}' => Algorithm::Arabic,
        _ => return words::stem(&word).as_deref().map(key),
    };
    Some(key(&Stemmer::create(language).stem(&word)))
}

/// Returns the stem of a word and, for a camel-case word such as `retryCount`, of each part.
pub(super) fn stems(word: &str) -> Vec<Term> {
    let mut stems = Vec::from_iter(stem(word));
    let mut start = 0;
    for (before, (at, c)) in word.chars().zip(word.char_indices().skip(1)) {
        if before.is_lowercase() && c.is_uppercase() {
            stems.extend(stem(&word[start..at]));
            start = at;
        }
    }
    if start > 0 {
        stems.extend(stem(&word[start..]));
    }
    stems
}

/// Returns each pair of adjacent characters (the bigrams).
fn bigrams(run: &str) -> Vec<String> {
    let neighbours = run.chars().zip(run.chars().skip(1));
    neighbours.map(|(a, b)| String::from_iter([a, b])).collect()
}

/// A cache of the stems of the words seen so far. Without it, stemming is a third of the time that
/// it takes to read many notes.
#[derive(Default)]
pub struct StemCache(HashMap<String, Vec<Term>>);

impl StemCache {
    /// Returns the terms of a note's text, with repeats: word stems, and for unspaced scripts
    /// single characters and bigrams.
    pub fn terms_of(&mut self, text: &str) -> Vec<Term> {
        let mut terms = Vec::new();
        for run in runs(&normalize(text)) {
            if run.starts_with(is_unspaced) {
                terms.extend(run.matches(|_| true).map(key));
                terms.extend(bigrams(run).iter().map(|pair| key(pair)));
            } else if let Some(known) = self.0.get(run) {
                terms.extend(known);
            } else {
                let stems = stems(run);
                terms.extend(&stems);
                if self.0.len() < words::MAX_KNOWN_WORDS {
                    self.0.insert(run.to_owned(), stems);
                }
            }
        }
        terms
    }
}

/// Returns the terms of one text of a note, without a shared cache.
pub fn of_note(text: &str) -> Vec<Term> {
    StemCache::default().terms_of(text)
}

/// Returns a query's terms, each with its weight.
pub fn of_query(text: &str) -> BTreeMap<Term, f32> {
    let text = normalize(text);
    let mut terms = BTreeMap::new();
    // A query may be a whole session, so each word is stemmed only once.
    for run in HashSet::<_>::from_iter(runs(&text)) {
        if !run.starts_with(is_unspaced) {
            terms.extend(stems(run).into_iter().map(|term| (term, 1.0)));
        } else if text::char_count(run) == 1 {
            terms.insert(key(run), WEAK);
        } else {
            for pair in bigrams(run) {
                terms.insert(key(&pair), weight_of_pair(&pair));
            }
        }
    }
    for line in WEAK_WORDS.lines().filter(|line| !line.starts_with('#')) {
        for term in of_note(line) {
            terms.entry(term).and_modify(|weight| *weight = WEAK);
        }
    }
    terms
}

/// Returns a bigram's weight in a query. Hiragana lowers it, since Japanese writes its endings and
/// particles in hiragana and every sentence has such pairs.
fn weight_of_pair(pair: &str) -> f32 {
    match pair
        .matches(|c| matches!(c, '\u{3040}'..='\u{309f}'))
        .count()
    {
        0 => 1.0,
        1 => WEAK,
        _ => WEAK * WEAK,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_word_that_was_met_before_has_the_same_terms() {
        let mut known = StemCache::default();
        for text in [
            "maxRetryCount of the Locks",
            "maxretrycount, locks",
            "the maxRetryCount",
        ] {
            assert_eq!(known.terms_of(text), of_note(text), "{text}");
        }
    }

    #[test]
    fn a_query_finds_a_note_that_spells_its_word_otherwise() {
        for (query, note, is_found) in [
            ("migrating", "Run the migrations", true),
            ("retry", "Keep maxRetryCount low", true),
            ("maxretrycount", "Keep maxRetryCount low", true),
            ("resume", "Name it re\u{301}sume\u{301}", true),
            ("ＡＰＩ", "Version the API", true),
            ("миграцию", "Запускай миграции вручную", true),
            ("金額", "金額は整数で持つ", true),
            ("ﾃﾞｰﾀ", "データは消さない", true),
            ("税", "消費税を足す", true),
            ("数据库", "不要删除数据库", true),
            ("ฐานข้อมูล", "ห้ามลบฐานข้อมูลจริง", true),
            ("परीक्षण", "पहले परीक्षण चलाओ", true),
            ("परीक्षण", "एक क्षण रुको", false),
            ("額面", "金額は整数で持つ", false),
            ("the", "Use the linter", false),
        ] {
            let terms = of_note(note);
            let found = of_query(query).keys().any(|term| terms.contains(term));
            assert_eq!(found, is_found, "{query} in {note}");
        }
    }
}
