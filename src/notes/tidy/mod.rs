//! Finds what is wrong with the notes as a whole. It changes none of them: each finding becomes a
//! proposal in review.

pub mod compress_queue;
pub mod dead_paths;
pub mod duplicates;
pub mod questions;

use std::path::PathBuf;

use anyhow::Result;

use super::card::Card;
use super::draft::{Change, Draft};
use super::index::Index;
use super::offer;
use super::operations::Operations;
use super::quote::{Said, Speaker};
use super::trust::{Past, Source};
use crate::base::clock::Time;
use crate::config::Review;
use crate::model::lesson::{Kind, Lesson, Provenance};
use crate::model::names::NoteId;
use crate::scrub::Scrubber;

pub struct Proposal {
    pub change: Change,
    /// For a merge into a new note, that note.
    pub summary: Option<Lesson>,
}

impl Proposal {
    fn new(kind: Kind, targets: Vec<NoteId>, reason: impl Into<String>) -> Self {
        Self {
            change: Change {
                kind,
                targets,
                reason: reason.into(),
                guard: None,
            },
            summary: None,
        }
    }

    /// The same proposal, if it has been made before. One that was refused is not made again.
    pub fn earlier<'a>(&self, index: &'a Index) -> Option<&'a Card> {
        index
            .cards()
            .iter()
            .find(|card| card.proposes(&self.change))
    }
}

/// Holds the proposal for review, filed where its first note is. Returns where it lies, unless it was
/// made before or that note has gone. Its file's name depends on `at`.
pub fn propose(
    notes: &mut Operations<'_>,
    proposal: &Proposal,
    key: &str,
    at: Time,
    review: Review,
    scrubber: &Scrubber,
) -> Result<Option<PathBuf>> {
    let index = notes.index();
    let first = proposal.change.targets.first().and_then(|id| index.get(id));
    let (Some(first), None) = (first, proposal.earlier(index)) else {
        return Ok(None);
    };
    let first = index.read(first)?;
    let verb = match proposal.change.kind {
        Kind::Merge => "Merge",
        _ => "Retire",
    };
    let mut lesson = proposal.summary.clone().unwrap_or_else(|| Lesson {
        title: format!("{verb}: {}", first.title()),
        ..Lesson::default()
    });
    lesson.scope = first.front.lesson.scope;
    let provenance = Provenance {
        at,
        ..Provenance::without_session(key.to_owned(), "tidy", first.front.project())
    };
    let said = Said::on_reading(Speaker::Nobody, &provenance);
    match Draft::new(
        &lesson,
        said,
        proposal.change.clone(),
        &provenance,
        scrubber,
    ) {
        Some(draft) => offer::offer(notes, &draft, Source::Other, Past::None, review),
        None => Ok(None),
    }
}
