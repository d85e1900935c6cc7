//! Notes that come from no session: a person's own, an import's, and what `notes tidy` proposes.

use anyhow::Result;

use super::draft::Draft;
use super::operations::Operations;
use super::trust::{self, Decision, NewNote, Past, Proposed, Source};
use crate::config::Review;

/// Stores the draft as far as its source is trusted. Returns false if it was dropped.
pub fn offer(
    notes: &mut Operations<'_>,
    draft: &Draft<'_>,
    source: Source,
    past: Past,
    review: Review,
) -> Result<bool> {
    let note = NewNote {
        speaker: draft.said.by,
        past,
        ..NewNote::default()
    };
    match trust::decide(source, Proposed::Note(note), review) {
        Decision::Use => notes.create(draft, None)?,
        Decision::Hold(doubt) => notes.create(draft, Some(doubt))?,
        Decision::Drop(_) => return Ok(false),
    }
    Ok(true)
}
