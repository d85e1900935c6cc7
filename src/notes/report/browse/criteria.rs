//! The browser's search, filters and order for notes.

use std::cmp::Reverse;
use std::path::Path;

use serde::{Deserialize, Serialize};
use strum::VariantArray;

use super::library::Library;
use crate::notes::index::card::{Card, Standing};
use crate::notes::search::typed::{Needle, TypedSearch};
use crate::sys::platform;

/// The search words and filters that select notes. An empty field filters nothing out.
#[serde_with::apply(_ => #[serde(skip_serializing_if = "is_default")])]
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Criteria {
    #[serde(rename = "q")]
    pub words: String,
    /// The name or the root of the project that a note is filed under.
    pub project: String,
    /// Whether to select only the notes for every project.
    #[serde(rename = "everywhere")]
    pub global: bool,
    pub tag: String,
    pub standing: Standings,
    pub only: Option<Mark>,
    pub sort: Order,
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// The filter by standing.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Standings {
    #[default]
    InUse,
    All,
    #[serde(untagged)]
    Only(Standing),
}

impl Standings {
    pub fn includes(self, card: &Card) -> bool {
        match self {
            Self::InUse => card.standing == Standing::Live,
            Self::All => true,
            Self::Only(standing) => card.standing == standing,
        }
    }
}

/// A property that a note has a badge for, and can be filtered by.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, VariantArray)]
#[serde(rename_all = "lowercase")]
pub enum Mark {
    Pinned,
    Guarded,
    /// The user had to say the rule again.
    Repeated,
    Finding,
}

impl Mark {
    pub fn is_on(self, card: &Card) -> bool {
        match self {
            Self::Pinned => card.pinned,
            Self::Guarded => card.guard().is_some(),
            Self::Repeated => card.repeats() > 0,
            Self::Finding => card.is_finding,
        }
    }
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, strum::Display, VariantArray)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Order {
    /// The best matches of a search first, and then the last taught or edited.
    #[default]
    Latest,
    Newest,
    Oldest,
    MostTaught,
    Alphabetical,
}

impl Criteria {
    pub fn with_standing(standing: Standing) -> Self {
        Self {
            standing: Standings::Only(standing),
            ..Self::default()
        }
    }

    /// Returns the notes that meet the criteria, in their order.
    pub fn matches<'a>(&self, library: &'a Library) -> Vec<&'a Card> {
        self.narrow(self.found(library))
    }

    /// Returns the notes that have the search words and the tag, whatever the other filters say.
    ///
    /// The search is by words alone: by meaning, half of all notes match a little, and a user who acts
    /// on all matches must be able to see why each matches.
    pub fn found<'a>(&self, library: &'a Library) -> Vec<&'a Card> {
        let search = TypedSearch::new(&self.words);
        let mut cards = if search.is_empty() {
            library.newest_first().collect()
        } else {
            best_first(library, &search)
        };
        let tag = self.tag.trim().to_lowercase();
        cards.retain(|card| tag.is_empty() || card.tags().any(|its| its == tag));
        cards
    }

    /// Applies the other filters and the order to what was [`Self::found`].
    pub fn narrow<'a>(&self, mut cards: Vec<&'a Card>) -> Vec<&'a Card> {
        let is_in_place = self.place_filter();
        cards.retain(|card| {
            self.standing.includes(card) && self.has_mark(card) && is_in_place(card)
        });
        match self.sort {
            Order::Latest => {}
            Order::Newest => cards.sort_by_key(|card| Reverse(card.created)),
            Order::Oldest => cards.sort_by_key(|card| card.created),
            Order::MostTaught => cards.sort_by_key(|card| Reverse(card.times_taught)),
            Order::Alphabetical => cards.sort_by_cached_key(|card| {
                let words = card.stated_rule().unwrap_or(&card.title);
                words.trim_start_matches(['*', '`']).to_lowercase()
            }),
        }
        cards
    }

    pub(super) fn has_mark(&self, card: &Card) -> bool {
        self.only.is_none_or(|mark| mark.is_on(card))
    }

    /// Returns the test of the filters `project` and `global`.
    pub(super) fn place_filter(&self) -> impl Fn(&Card) -> bool {
        let name = self.project.trim().to_lowercase();
        let root = platform::expand_home(self.project.trim());
        move |card| {
            (!self.global || card.project.is_none())
                && (name.is_empty() || is_filed_under(card, &name, &root))
        }
    }
}

fn best_first<'a>(library: &'a Library, search: &TypedSearch) -> Vec<&'a Card> {
    let mut found = Vec::new();
    for (card, text) in library.texts() {
        let has_stem = |stem| card.terms().any(|(term, _)| term == stem);
        let has = |needle: &Needle| needle.is_in(&text.whole) || needle.stem.is_some_and(has_stem);
        if search.needles.iter().all(has) {
            let in_headline = search.needles.iter().filter(|it| it.is_in(&text.headline));
            found.push((Reverse(in_headline.count()), card));
        }
    }
    found.sort_by_key(|(rank, _)| *rank);
    found.into_iter().map(|(_, card)| card).collect()
}

fn is_filed_under(card: &Card, name: &str, root: &Path) -> bool {
    let has_the_name = |id: &str| id.to_lowercase() == name;
    card.root() == Some(root) || card.project.as_ref().is_some_and(|it| has_the_name(&it.id))
}
