//! Notes that come from no session: a person's own, an import's, and what `notes tidy` proposes.

use std::path::PathBuf;

use anyhow::Result;

use super::card::Standing;
use super::draft::Draft;
use super::operations::Operations;
use super::originals;
use super::trust::{self, Decision, NewNote, Past, Proposed, Source};
use crate::config::Review;

/// Stores the draft as far as its source is trusted. Returns where it lies, unless it was dropped.
pub fn offer(
    notes: &mut Operations<'_>,
    draft: &Draft<'_>,
    source: Source,
    past: Past,
    review: Review,
) -> Result<Option<PathBuf>> {
    let note = NewNote {
        speaker: draft.said.by,
        past,
        ..NewNote::default()
    };
    match trust::decide(source, Proposed::Note(note), review) {
        Decision::Use => notes.create(draft, None).map(Some),
        Decision::Hold(doubt) => notes.create(draft, Some(doubt)).map(Some),
        Decision::Drop(_) => Ok(None),
    }
}

/// What came of a rule that was offered for review.
pub enum Holding {
    /// It now waits in this file.
    Held(PathBuf),
    InUse,
    /// It waited already, or reflect keeps it out of use.
    Waiting,
    /// It was retired, refused or reversed before.
    Retired,
}

/// Holds a rule for review, unless it is a note already.
pub fn hold(notes: &mut Operations<'_>, draft: &Draft<'_>, review: Review) -> Result<Holding> {
    let originals = originals::of(draft, notes.index(), &[]);
    match originals.same.map(|same| same.standing) {
        Some(Standing::Live) => return Ok(Holding::InUse),
        Some(_) => return Ok(Holding::Waiting),
        None => {}
    }
    // It has no date, so it never counts as newer than what the person did.
    let past = match originals.past {
        Past::RetiredEarlier => Past::RetiredLater,
        Past::SimilarRetiredLater => Past::None,
        past => past,
    };
    let path = offer(notes, draft, Source::Other, past, review)?;
    Ok(path.map_or(Holding::Retired, Holding::Held))
}
