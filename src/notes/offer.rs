//! Notes that come from no session: a person's own, an import's, and what `notes tidy` proposes.

use std::path::PathBuf;

use anyhow::Result;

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

/// Holds a rule for review, unless it is known or was retired. Returns its file.
pub fn hold(
    notes: &mut Operations<'_>,
    draft: &Draft<'_>,
    review: Review,
) -> Result<Option<PathBuf>> {
    let originals = originals::of(draft, notes.index(), &[]);
    if originals.same.is_some() {
        return Ok(None);
    }
    // It has no date, so it never counts as newer than what the person did.
    let past = match originals.past {
        Past::RetiredEarlier => Past::RetiredLater,
        past => past,
    };
    offer(notes, draft, Source::Other, past, review)
}
