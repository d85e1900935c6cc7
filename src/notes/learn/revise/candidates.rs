//! Candidates: remarks that may be rules. A writer's MAYBE stores one, and the user's words in another
//! session make a note of it.

use anyhow::Result;

use super::{MAX_CREATES, Reviser, record, update};
use crate::notes::file::lesson::{Lesson, Scope, Update, WriterAction};
use crate::notes::index::IndexedNote;
use crate::notes::index::card::Standing;
use crate::notes::learn::draft::ProposedChange;
use crate::notes::learn::quote::{self, Speaker};
use crate::notes::learn::trust::{Decision, Proposed, RuleHistory};

/// Stores a candidate for each MAYBE of the answer, at most `MAX_CREATES`.
pub(super) fn store_all(reviser: &mut Reviser<'_>) -> Result<()> {
    let mut count = 0;
    for action in &reviser.revision.answer.actions {
        if let WriterAction::Maybe(lesson) = action {
            count += 1;
            if count > MAX_CREATES {
                reviser.record_dropped(format!("a MAYBE over the limit of {MAX_CREATES}"));
            } else {
                store(reviser, lesson)?;
            }
        }
    }
    Ok(())
}

fn store(reviser: &mut Reviser<'_>, written: &Lesson) -> Result<()> {
    let revision = reviser.revision;
    let lesson = Lesson {
        scope: Scope::Project,
        ..written.clone()
    };
    let draft = revision.draft(&lesson, ProposedChange::default());
    let Some(draft) = draft.filter(|_| revision.provenance.project.is_some()) else {
        reviser.record_dropped("a MAYBE has no project, or a rule that is too long".into());
        return Ok(());
    };
    if let Decision::Hold(doubt) | Decision::Drop(doubt) =
        revision.decide(Proposed::Candidate(draft.said.by))
    {
        reviser.record_dropped(format!("a MAYBE was dropped: {doubt}"));
        return Ok(());
    }
    let originals = reviser.originals(&draft);
    if let Some(note) = originals.duplicate {
        return reviser.count_as_repeat(note, &draft);
    }
    if let Some(candidate) = originals.candidate {
        if comes_back(reviser, &candidate, &lesson.evidence) {
            let update = update_from(&candidate, &lesson);
            return promote(reviser, candidate, &update);
        }
        if candidate.id != draft.id()
            && candidate.note.front.session_id == revision.provenance.session
        {
            return Ok(());
        }
    }
    if originals.past >= RuleHistory::ReversedLater {
        reviser.record_dropped("a MAYBE repeats a note that was taken out of use since".into());
        return Ok(());
    }
    if reviser.notes.index().get(&draft.id()).is_none() {
        reviser.notes.create_candidate(&draft)?;
    }
    record(&mut reviser.applied.changes.candidates, draft.id());
    Ok(())
}

/// Whether `evidence` makes a note of the candidate: it is the user's words in another session, not
/// meant for once, and the candidate has not lapsed.
pub(super) fn comes_back(reviser: &Reviser<'_>, candidate: &IndexedNote, evidence: &str) -> bool {
    let revision = reviser.revision;
    revision.shown.note_ids.contains(&candidate.id)
        && candidate.note.front.session_id != revision.provenance.session
        && revision.said(evidence).by == Speaker::Person
        && !quote::is_for_once(evidence, revision.shown)
}

/// Returns the UPDATE that a CREATE or a MAYBE amounts to, if it has a candidate's rule.
pub(super) fn update_from(candidate: &IndexedNote, lesson: &Lesson) -> Update {
    Update {
        target: candidate.id.clone(),
        evidence: lesson.evidence.clone(),
        guard: lesson.guard.clone(),
        rule: lesson.rule.clone(),
        title: lesson.title.clone(),
        applies_when: lesson.applies_when.clone(),
    }
}

/// Makes a note of a candidate, with both quotes. The note is judged like a new one.
pub(super) fn promote(
    reviser: &mut Reviser<'_>,
    mut candidate: IndexedNote,
    update: &Update,
) -> Result<()> {
    let revision = reviser.revision;
    let lesson = update::lesson_after(reviser, &candidate, update);
    let Some(draft) = revision.draft(&lesson, ProposedChange::default()) else {
        return Ok(());
    };
    let originals = reviser.originals(&draft);
    if let Some(note) = originals
        .duplicate
        .filter(|it| it.standing == Standing::Live)
    {
        return reviser.count_as_repeat(note, &draft);
    }
    let doubt = match revision.decide_on(&draft.lesson, draft.said.by, originals.past) {
        Decision::Use => None,
        Decision::Hold(doubt) => Some(doubt),
        Decision::Drop(doubt) => {
            reviser.record_dropped(format!("{} stays a candidate: {doubt}", candidate.id));
            return Ok(());
        }
    };
    if !update::write_words(reviser, &mut candidate, &draft)? {
        return Ok(());
    }
    reviser.queue_guard(&candidate.id, &update.guard, &update.evidence);
    reviser.admit(candidate, &update.evidence, doubt)
}
