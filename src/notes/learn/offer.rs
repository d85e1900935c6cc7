//! Stores notes that come from no session: the user's own, imported ones, and the proposals of
//! `notes tidy`.

use std::path::PathBuf;

use anyhow::Result;

use super::draft::Draft;
use super::originals;
use super::trust::{self, Decision, NewNote, Proposed, Proposer, RuleHistory};
use crate::config::Review;
use crate::notes::edit::operations::Operations;
use crate::notes::index::card::Standing;

/// Puts the draft into use, holds it or drops it, as the trust rules decide. Returns its path
/// unless it was dropped.
pub fn offer(
    notes: &mut Operations<'_>,
    draft: &Draft<'_>,
    source: Proposer,
    past: RuleHistory,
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

/// The result of offering a rule for review.
pub enum HoldOutcome {
    /// The rule is now held, in this file.
    Held(PathBuf),
    InUse,
    /// The rule was already held, or reflect has quarantined it.
    AlreadyHeld,
    /// The rule was retired, refused or reversed before.
    Retired,
}

/// Holds a rule for review, unless it is a note already.
pub fn hold(notes: &mut Operations<'_>, draft: &Draft<'_>, review: Review) -> Result<HoldOutcome> {
    let originals = originals::of(draft, notes.index(), &[]);
    match originals.duplicate.map(|same| same.standing) {
        Some(Standing::Live) => return Ok(HoldOutcome::InUse),
        Some(_) => return Ok(HoldOutcome::AlreadyHeld),
        None => {}
    }
    // The rule has no date, so it never counts as newer than the user's retirement of it.
    let past = match originals.past {
        RuleHistory::RetiredEarlier => RuleHistory::RetiredLater,
        RuleHistory::SimilarRetiredLater => RuleHistory::None,
        past => past,
    };
    let path = offer(notes, draft, Proposer::Other, past, review)?;
    Ok(path.map_or(HoldOutcome::Retired, HoldOutcome::Held))
}
