//! Notes that come from no session: a person's own, an import's, and what `notes tidy` proposes.

use std::path::PathBuf;

use anyhow::Result;

use super::draft::Draft;
use super::operations::Operations;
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
