//! Search as you type. Each word must begin a word of the text, and each phrase in quotation marks
//! must stand in it, so more words find less.

use std::ops::Range;

use memchr::memmem::Finder;

use super::terms::{self, Term, is_unspaced};

/// The most words and phrases of a search. The rest are ignored.
const MAX_NEEDLES: usize = 32;

/// Text as it is searched: its words in lower case and without accents, each between spaces.
pub struct Haystack(String);

impl Haystack {
    /// Joins several texts, so that no phrase reaches from one into the next.
    pub fn of<'a>(texts: impl IntoIterator<Item = &'a str>) -> Self {
        let mut joined = String::new();
        for text in texts {
            for word in terms::runs(&fold(text)) {
                joined.push(' ');
                joined += word;
            }
            joined += " \n";
        }
        joined.shrink_to_fit();
        Self(joined)
    }
}

fn fold(text: &str) -> String {
    terms::normalize(text).to_lowercase()
}

/// One word or phrase of a search.
pub struct Needle {
    words: Vec<String>,
    /// The stem of a single word, by which "migrations" also finds "migration".
    pub stem: Option<Term>,
    finder: Finder<'static>,
}

impl Needle {
    /// With `is_prefix` the last word may go on, since the user may still be typing it.
    fn new(typed: &str, is_prefix: bool) -> Option<Self> {
        let words = Vec::from_iter(terms::runs(&fold(typed)).into_iter().map(String::from));
        let mut sought = words.join(" ");
        if !words.first()?.starts_with(is_unspaced) {
            sought.insert(0, ' ');
        }
        if !is_prefix && !sought.ends_with(is_unspaced) {
            sought.push(' ');
        }
        Some(Self {
            stem: match &words[..] {
                [word] if is_prefix => terms::stem(word),
                _ => None,
            },
            finder: Finder::new(&sought).into_owned(),
            words,
        })
    }

    pub fn is_in(&self, text: &Haystack) -> bool {
        self.finder.find(text.0.as_bytes()).is_some()
    }

    /// Returns the byte ranges of `text` that match.
    pub fn places_in(&self, text: &str) -> Vec<Range<usize>> {
        let mut places = Vec::new();
        if let [word] = &self.words[..]
            && word.starts_with(is_unspaced)
        {
            places.extend(text.match_indices(word).map(|(at, _)| at..at + word.len()));
            return places;
        }
        let mut end = 0;
        let mut runs = Vec::new();
        for run in terms::runs(text) {
            let start = end + text[end..].find(run).unwrap_or_default();
            end = start + run.len();
            runs.push(start..end);
        }
        for window in runs.windows(self.words.len()) {
            let place = window[0].start..window[window.len() - 1].end;
            let found = &text[place.clone()];
            let has_the_stem = |stem| terms::stems(&terms::normalize(found)).contains(&stem);
            if self.is_in(&Haystack::of([found])) || self.stem.is_some_and(has_the_stem) {
                places.push(place);
            }
        }
        places
    }
}

/// What the user has typed into a search box.
#[derive(Default)]
pub struct TypedSearch {
    pub needles: Vec<Needle>,
}

impl TypedSearch {
    pub fn new(typed: &str) -> Self {
        let parts = Vec::from_iter(typed.split(['"', '“', '”', '„']));
        let mut needles = Vec::new();
        for (position, part) in parts.iter().enumerate() {
            if position % 2 == 0 {
                needles.extend(part.split_whitespace().flat_map(|it| Needle::new(it, true)));
            } else {
                let is_still_open = position + 1 == parts.len();
                needles.extend(Needle::new(part, is_still_open));
            }
        }
        needles.truncate(MAX_NEEDLES);
        Self { needles }
    }

    pub fn is_empty(&self) -> bool {
        self.needles.is_empty()
    }

    /// Returns the byte ranges of `text` that match any word or phrase, in order and apart.
    pub fn places_in(&self, text: &str) -> Vec<Range<usize>> {
        let mut all = Vec::from_iter(self.needles.iter().flat_map(|it| it.places_in(text)));
        all.sort_by_key(|place| place.start);
        let mut places: Vec<Range<usize>> = Vec::new();
        for place in all {
            match places.last_mut() {
                Some(last) if last.end >= place.start => last.end = last.end.max(place.end),
                _ => places.push(place),
            }
        }
        places
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_word_is_a_prefix_and_a_phrase_is_exact() {
        let text = Haystack::of([
            "Always lock before a Migration.",
            "Run cargo-test; 不要删除数据库表",
        ]);
        for (typed, matches) in [
            ("migr", true),
            ("ALWAYS", true),
            ("migr lock", true),
            ("migr redis", false),
            ("igration", false),
            ("\"lock before\"", true),
            ("“lock before”", true),
            ("\"before lock\"", false),
            ("\"lock bef\"", false),
            ("\"lock bef", true),
            ("\"migration run\"", false),
            ("cargo-te", true),
            ("数据库", true),
            ("\"删除\" run", true),
            ("\" --", true),
        ] {
            let needles = TypedSearch::new(typed).needles;
            assert_eq!(needles.iter().all(|it| it.is_in(&text)), matches, "{typed}");
        }
    }

    #[test]
    fn the_places_of_a_search_are_its_words_as_the_text_spells_them() {
        for (typed, text, expected) in [
            (
                "migration",
                "Run Migrations. Migrate!",
                &["Migrations", "Migrate"][..],
            ),
            (
                "resume",
                "a résumé, a re\u{301}sume\u{301}",
                &["résumé", "re\u{301}sume\u{301}"],
            ),
            ("数据库", "不要删除数据库表", &["数据库"]),
            ("pnpm", "必ずpnpmを使う", &["pnpm"]),
            ("lock", "the block", &[]),
            ("\"the lock\" lo", "the key, the lock", &["the lock"]),
        ] {
            let places = TypedSearch::new(typed).places_in(text);
            let found = Vec::from_iter(places.into_iter().map(|place| &text[place]));
            assert_eq!(found, expected, "{typed} in {text}");
        }
    }
}
