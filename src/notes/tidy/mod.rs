//! Finds problems across the notes, such as duplicates and dead paths. It changes no existing note:
//! each finding becomes a held proposal.

pub mod dead_paths;
pub mod duplicates;
pub mod question_files;
pub mod questions;

use std::path::PathBuf;

use anyhow::Result;

use super::edit::operations::Operations;
use super::file::lesson::{Lesson, ProposalKind, Provenance};
use super::index::Index;
use super::index::card::Card;
use super::learn::draft::{Draft, ProposedChange};
use super::learn::offer;
use super::learn::quote::{Attribution, Speaker};
use super::learn::trust::{Proposer, RuleHistory};
use crate::config::Review;
use crate::ids::NoteId;
use crate::notes::file::front_matter::TIDY;
use crate::scrub::Scrubber;
use crate::sys::clock::Time;

/// A change to existing notes that `notes tidy` suggests.
pub struct Proposal {
    pub change: ProposedChange,
    /// The lesson of the new note, if this is a merge into a new note.
    pub summary: Option<Lesson>,
}

impl Proposal {
    fn new(kind: ProposalKind, targets: Vec<NoteId>, reason: impl Into<String>) -> Self {
        Self {
            change: ProposedChange {
                kind,
                targets,
                reason: reason.into(),
                guard: None,
            },
            summary: None,
        }
    }

    /// Returns the card of an equal earlier proposal, if any, so that a refused one is not made
    /// again.
    pub fn earlier<'a>(&self, index: &'a Index) -> Option<&'a Card> {
        index
            .cards()
            .iter()
            .find(|card| card.proposes(&self.change))
    }
}

/// Holds the proposal for review, under the project of its first target. Returns its path, or
/// `None` if it was made before or that target is gone. The file name depends on `at`.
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
        ProposalKind::Merge => "Merge",
        _ => "Retire",
    };
    let mut lesson = proposal.summary.clone().unwrap_or_else(|| Lesson {
        title: format!("{verb}: {}", first.title()),
        ..Lesson::default()
    });
    lesson.scope = first.front.lesson.scope;
    let provenance = Provenance {
        at,
        ..Provenance::without_session(key.to_owned(), TIDY, first.front.project())
    };
    let said = Attribution::without_session(Speaker::Nobody, &provenance);
    match Draft::new(
        &lesson,
        said,
        proposal.change.clone(),
        &provenance,
        scrubber,
    ) {
        Some(draft) => offer::offer(notes, &draft, Proposer::Other, RuleHistory::None, review),
        None => Ok(None),
    }
}
