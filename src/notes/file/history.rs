//! What a note keeps of its past: the quotes that taught it again, and its earlier wordings.

use std::path::Path;

use serde::Deserialize;

use super::front_matter::Front;
use super::note::Note;
use crate::ids::NoteId;
use crate::notes::learn::quote::Speaker;
use crate::scrub::Scrubber;
use crate::sys::clock::{self, Time};
use crate::sys::lenient;

pub const QUOTES_KEY: &str = "later_quotes";
pub const QUOTED_FROM_KEY: &str = "quoted_from";
pub const WORDINGS_KEY: &str = "earlier_wordings";

/// Words that taught a note's lesson, besides the note's own `evidence`.
#[serde_with::apply(String => #[serde(deserialize_with = "lenient::text")])]
#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct Quote {
    pub quote: String,
    /// Who said it, in the words of `evidence_by`.
    pub by: String,
    pub said_in: String,
    pub at: String,
    /// The id of the merged note that brought the quote, if any.
    pub merged_from: String,
}

/// A rule that a note had before, or that a note which was merged into it had.
#[serde_with::apply(String => #[serde(deserialize_with = "lenient::text")])]
#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct Wording {
    pub rule: String,
    pub title: String,
    pub until: String,
    /// The id of the merged note that brought the wording, if any.
    pub merged_from: String,
}

impl Quote {
    pub(super) fn fields(&self) -> Vec<(&'static str, &str)> {
        vec![
            ("quote", &self.quote),
            ("by", &self.by),
            ("said_in", &self.said_in),
            ("at", &self.at),
            ("merged_from", &self.merged_from),
        ]
    }
}

impl Wording {
    /// Returns the note's present wording, scrubbed, as one that ends at `until`.
    pub fn of(note: &Note, until: Time, scrubber: &Scrubber) -> Self {
        Self {
            rule: note.instruction(scrubber),
            title: scrubber.clean(note.title()),
            until: clock::stamp(until),
            merged_from: String::new(),
        }
    }

    pub(super) fn fields(&self) -> Vec<(&'static str, &str)> {
        vec![
            ("rule", &self.rule),
            ("title", &self.title),
            ("until", &self.until),
            ("merged_from", &self.merged_from),
        ]
    }
}

/// Returns every quote of a note, beginning with its `evidence`.
pub fn all_quotes(note: &Note) -> Vec<Quote> {
    let front = &note.front;
    let mut quotes = Vec::new();
    if !front.lesson.evidence.is_empty() {
        quotes.push(Quote {
            quote: front.lesson.evidence.clone(),
            by: front.evidence_by.clone(),
            said_in: front.session_id.clone(),
            at: front.created.clone(),
            merged_from: String::new(),
        });
    }
    quotes.extend_from_slice(&front.later_quotes);
    quotes
}

/// Returns the note's `later_quotes` with those of `new` added that the note lacks.
pub fn later_quotes_with(note: &Note, new: impl IntoIterator<Item = Quote>) -> Vec<Quote> {
    let known = all_quotes(note);
    let mut later = note.front.later_quotes.clone();
    for quote in new {
        let is_it = |other: &Quote| other.quote == quote.quote && other.said_in == quote.said_in;
        if !known.iter().any(is_it) {
            later.push(quote);
        }
    }
    later
}

/// Returns the note's `quoted_from` once it has words from the project with this root and remote.
///
/// Excluding that project must keep the note off a hub. Its own project needs no entry.
pub fn quoted_from_with(front: &Front, root: Option<&Path>, remote: Option<&str>) -> Vec<String> {
    let mut places = Vec::new();
    if front.project().is_none() {
        let root = root.filter(|root| front.project_folder().as_deref() != Some(root));
        places.extend(root.map(|root| root.display().to_string()));
        places.extend(
            remote
                .filter(|it| !it.is_empty() && *it != front.project_remote)
                .map(str::to_owned),
        );
    }
    union(&front.quoted_from, &places)
}

/// Returns `ours`, followed by the items of `theirs` that it lacks.
pub fn union(ours: &[String], theirs: &[String]) -> Vec<String> {
    let mut all = ours.to_vec();
    for item in theirs {
        if !all.contains(item) {
            all.push(item.clone());
        }
    }
    all
}

/// Returns the quotes and the wordings that a merged note brings to the note that stays.
pub fn of_merged(
    id: &NoteId,
    merged: &Note,
    at: Time,
    scrubber: &Scrubber,
) -> (Vec<Quote>, Vec<Wording>) {
    let mut quotes = all_quotes(merged);
    // A rule that the user wrote is their own words, and makes a rule of a finding.
    if merged.is_user_authored() {
        quotes.push(Quote {
            quote: merged.instruction(scrubber),
            by: Speaker::Person.to_string(),
            at: clock::stamp(merged.taught_at()),
            ..Quote::default()
        });
    }
    for quote in &mut quotes {
        quote.quote = scrubber.clean(&quote.quote);
        quote.merged_from.clone_from(&id.0);
    }
    let mut wordings = merged.front.earlier_wordings.clone();
    wordings.push(Wording::of(merged, at, scrubber));
    for wording in &mut wordings {
        wording.merged_from.clone_from(&id.0);
    }
    (quotes, wordings)
}
