//! Handles a guard that a writer proposes: it is added to its note, held for review, or dropped. A
//! note's existing guard is never changed.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;

use super::key::{self, GuardKey};
use crate::guard::patterns::{GuardAction, Patterns};
use crate::guard::{Guard, past_calls};
use crate::ids::NoteId;
use crate::notes::file::lesson::{Lesson, ProposalKind};
use crate::notes::index::IndexedNote;
use crate::notes::index::card::{Card, Standing};
use crate::notes::learn::draft::ProposedChange;
use crate::notes::learn::quote::Speaker;
use crate::notes::learn::revise::Reviser;
use crate::notes::learn::trust::{Decision, NewGuard, Proposed};

/// A guard that a writer proposes for a note.
pub struct ProposedGuard {
    pub note: NoteId,
    pub patterns: Patterns,
    /// The quote of the action that proposed the guard.
    pub evidence: String,
}

pub fn decide(reviser: &mut Reviser<'_>, proposal: &ProposedGuard) -> Result<()> {
    let index = reviser.notes.index();
    let Some(Ok(mut found)) = index.get(&proposal.note).map(|card| index.load(card)) else {
        return Ok(());
    };
    let was_removed = match GuardKey::of(&found.note) {
        GuardKey::Absent => false,
        GuardKey::Off => true,
        GuardKey::Valid(_) | GuardKey::Broken(_) => return Ok(()),
    };
    let revision = reviser.revision;
    let dropped = |why: String| format!("the guard for {} was dropped: {why}", proposal.note);
    let new = match Guard::new_without_secrets(
        &proposal.patterns,
        GuardAction::Remind,
        revision.scrubber,
    ) {
        Ok(new) => new,
        Err(bad) => {
            reviser.record_dropped(dropped(bad.to_string()));
            return Ok(());
        }
    };
    let provenance = revision.provenance;
    let said = revision.said(&proposal.evidence);
    let root = provenance.project.as_ref().map(|it| it.root.as_path());
    let facts = NewGuard {
        matches_everything: new.matches_everything(root.unwrap_or(Path::new("/"))),
        matches_session_call: false,
        was_removed,
        lacks_user_quote: said.by != Speaker::Person && !reviser.has_created(&found, said),
        is_note_held: found.standing != Standing::Live,
    };
    if let Decision::Drop(doubt) = revision.decide(Proposed::Guard(facts)) {
        reviser.record_dropped(dropped(doubt.to_string()));
        return Ok(());
    }
    // Store the held part first, since a retry after a crash skips a note that already has its
    // guard.
    for (was_seen, part) in split_by_replay(&new, &provenance.transcript) {
        let decision = revision.decide(Proposed::Guard(NewGuard {
            matches_session_call: was_seen,
            ..facts
        }));
        if decision != Decision::Use {
            propose(reviser, proposal, &found, part, decision)?;
        } else if !key::try_set(&mut reviser.notes, &mut found.note, &part)? {
            reviser.record_dropped(dropped(
                "its front matter cannot be edited line by line".into(),
            ));
        }
    }
    Ok(())
}

/// Splits a guard by whether a tool call in the transcript matches, with the unmatched half first.
/// Each program's patterns are tested separately.
fn split_by_replay(guard: &Guard, transcript: &Path) -> BTreeMap<bool, Guard> {
    let parts = guard.split_by_program();
    let mut halves = BTreeMap::<bool, Guard>::new();
    for (was_seen, part) in past_calls::match_session(transcript, &parts)
        .into_iter()
        .zip(parts)
    {
        let joined = halves.get(&was_seen).and_then(|half| half.union(&part));
        halves.insert(was_seen, joined.unwrap_or(part));
    }
    halves
}

/// Holds the guard for review, unless the same guard has been proposed before.
fn propose(
    reviser: &mut Reviser<'_>,
    proposal: &ProposedGuard,
    found: &IndexedNote,
    new: Guard,
    decision: Decision,
) -> Result<()> {
    let lesson = Lesson {
        title: format!("Guard: {}", found.note.title()),
        scope: found.note.front.lesson.scope,
        evidence: proposal.evidence.clone(),
        ..Lesson::default()
    };
    let change = ProposedChange {
        kind: ProposalKind::Guard,
        targets: vec![proposal.note.clone()],
        reason: String::new(),
        guard: Some(new),
    };
    let Some(draft) = reviser.revision.draft(&lesson, change) else {
        return Ok(());
    };
    let is_the_same = |card: &Card| {
        card.id != draft.id()
            && card.proposes(&draft.change)
            && card.guard() == draft.change.guard.as_ref()
    };
    if reviser.notes.index().cards().iter().any(is_the_same) {
        return Ok(());
    }
    reviser.store(&draft, decision)
}
