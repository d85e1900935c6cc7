//! The browser's search and filters for notes.

use std::path::Path;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use strum::{Display, VariantArray};

use super::library::Library;
use crate::notes::index::card::Card;
use crate::notes::report::StandingFilter;
use crate::notes::search::Query;
use crate::notes::search::terms::Term;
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
    pub scope: Scopes,
    pub tag: String,
    pub standing: StandingFilter,
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// The filter by scope: project notes, global notes, or both.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, Display, VariantArray)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Scopes {
    #[default]
    Any,
    Project,
    Global,
}

/// The notes that match some [`Criteria`].
pub struct Matches<'a> {
    /// The matching notes, best match first, or newest first if there were no search words.
    pub cards: Vec<&'a Card>,
    /// The search terms, parsed from the search words.
    pub terms: Vec<Term>,
}

impl Criteria {
    pub fn held() -> Self {
        Self {
            standing: StandingFilter::Held,
            ..Self::default()
        }
    }

    /// Returns the notes that meet the criteria. The search is by words alone: by meaning, half of
    /// all notes match a little, and a user who acts on all matches must be able to see why each
    /// matches.
    pub fn matches<'a>(&self, library: &'a Library) -> Result<Matches<'a>> {
        let admits = self.predicate();
        if self.words.trim().is_empty() {
            return Ok(Matches {
                cards: library.newest_first().filter(|card| admits(card)).collect(),
                terms: Vec::new(),
            });
        }
        let query = Query::by_words(&self.words);
        let hits = library.search(&query, admits)?;
        Ok(Matches {
            cards: hits.into_iter().map(|(card, _)| card).collect(),
            terms: query.terms().to_vec(),
        })
    }

    fn predicate(&self) -> impl Fn(&Card) -> bool {
        let name = self.project.trim().to_lowercase();
        let root = platform::expand_home(self.project.trim());
        let tag = self.tag.trim().to_lowercase();
        move |card| {
            let is_in_scope = match self.scope {
                Scopes::Any => true,
                Scopes::Project => card.project.is_some(),
                Scopes::Global => card.project.is_none(),
            };
            self.standing.includes(card.standing)
                && is_in_scope
                && (name.is_empty() || is_filed_under(card, &name, &root))
                && (tag.is_empty() || card.tags().any(|its| its == tag))
        }
    }
}

fn is_filed_under(card: &Card, name: &str, root: &Path) -> bool {
    let has_the_name = |id: &str| id.to_lowercase() == name;
    card.root() == Some(root) || card.project.as_ref().is_some_and(|it| has_the_name(&it.id))
}
