//! Handles a writer's DELETE, which becomes a retirement, an exception for one project, or a held
//! proposal. While the note stays in use, no CREATE that may contradict it is put into use.

use std::cmp::Reverse;

use anyhow::Result;

use super::{Reviser, Revision, record};
use crate::guard::patterns::GuardAction;
use crate::ids::NoteId;
use crate::notes::ARCHIVED;
use crate::notes::edit::retirement::{Ending, Retirement};
use crate::notes::file::lesson::{Deletion, Lesson, ProposalKind, Scope};
use crate::notes::guard::key::GuardKey;
use crate::notes::index::IndexedNote;
use crate::notes::index::card::Standing;
use crate::notes::index::coverage::Coverage;
use crate::notes::learn::draft::{Draft, ProposedChange};
use crate::notes::learn::quote;
use crate::notes::learn::similarity::NormalizedRule;
use crate::notes::learn::trust::{Decision, Proposed, Reversal};

/// A note that is to be retired once the new ones are written.
pub struct Reversed<'a> {
    deletion: &'a Deletion,
    found: IndexedNote,
    /// The lesson that takes the note's place.
    replacement: Option<&'a Lesson>,
}

impl<'a> Reversed<'a> {
    fn new(
        deletion: &'a Deletion,
        found: IndexedNote,
        lessons: &[&'a Lesson],
        revision: &Revision<'_>,
    ) -> Self {
        let replacement = replacement(deletion, &found, lessons, revision).map(|at| lessons[at]);
        Self {
            deletion,
            found,
            replacement,
        }
    }
}

/// Decides on a DELETE, and returns the note if it is to be retired. Otherwise writes any exception
/// or held proposal, and removes from `lessons` the replacement that went into it.
pub(super) fn decide<'a>(
    reviser: &mut Reviser<'a>,
    deletion: &'a Deletion,
    lessons: &mut Vec<&'a Lesson>,
) -> Result<Option<Reversed<'a>>> {
    if let Some(found) = reversed_before_a_crash(reviser, &deletion.target) {
        return Ok(Some(Reversed::new(
            deletion,
            found,
            lessons,
            reviser.revision,
        )));
    }
    let found = match reviser.shown_target("DELETE", &deletion.target) {
        Some(found) if found.standing == Standing::Live => found,
        _ => return Ok(None),
    };
    let revision = reviser.revision;
    let said = revision.said(&deletion.evidence);
    let is_own = is_own(reviser, &found.id);
    let is_everywhere =
        deletion.is_everywhere || (!is_own && revision.provenance.project.is_none());
    let mut words = revision.revising(&found, &deletion.evidence);
    words.is_for_once |= quote::is_for_now(&deletion.evidence, revision.shown);
    let mut decision = revision.decide(Proposed::Reversal(
        words,
        facts_about(&found, is_everywhere),
    ));
    let is_exception = !is_own && !is_everywhere;
    if decision == Decision::Use && !is_exception {
        return Ok(Some(Reversed::new(
            deletion,
            found,
            lessons,
            reviser.revision,
        )));
    }

    let replacement = replacement(deletion, &found, lessons, revision).map(|at| lessons.remove(at));
    if decision != Decision::Use {
        hold_conflicting(reviser, deletion, &found, lessons, decision)?;
    }
    if let Decision::Drop(doubt) = decision {
        reviser.record_dropped(format!("a DELETE of {} was dropped: {doubt}", found.id));
        return Ok(None);
    }
    let change = ProposedChange {
        kind: if is_exception {
            ProposalKind::Exception
        } else {
            ProposalKind::Reversal
        },
        targets: vec![found.id.clone()],
        reason: deletion.reason.clone(),
        guard: None,
    };
    let lesson = proposal_lesson(deletion, &found, replacement, change.kind, revision);
    let Some(draft) = revision.draft(&lesson, change) else {
        return Ok(None);
    };
    if decision == Decision::Use {
        // An exception is a note too, so its rule needs its own trust decision, on its own quote.
        let speaker = replacement.map_or(said.by, |it| revision.said(&it.evidence).by);
        decision = revision.decide_on(&draft.lesson, speaker, reviser.originals(&draft).past);
    }
    propose(reviser, &draft, decision)?;
    Ok(None)
}

/// Gathers what the trust decision needs to know of a note that would be reversed.
pub(super) fn facts_about(found: &IndexedNote, is_everywhere: bool) -> Reversal {
    let guard = GuardKey::of(&found.note).into_valid();
    Reversal {
        is_everywhere,
        is_blocking: guard.is_some_and(|guard| guard.action == GuardAction::Block),
        is_pinned: found.note.front.is_pinned(),
        was_taught_again: found.note.front.times_taught() > 1,
    }
}

pub(super) fn is_own(reviser: &Reviser<'_>, id: &NoteId) -> bool {
    let index = reviser.notes.index();
    let coverage = Coverage::new(index, reviser.revision.provenance.project.as_ref());
    index.get(id).is_some_and(|card| coverage.owns(card))
}

/// Returns the index of the lesson that replaces the note: one with the DELETE's quote, or else one
/// on the same subject that is not known to come from another turn.
fn replacement(
    deletion: &Deletion,
    found: &IndexedNote,
    lessons: &[&Lesson],
    revision: &Revision<'_>,
) -> Option<usize> {
    let old = NormalizedRule::of(&found.note.front.lesson);
    let mut candidates = Vec::new();
    for (position, lesson) in lessons.iter().enumerate() {
        let new = NormalizedRule::of(lesson);
        let has_the_quote = quote::overlap(&lesson.evidence, &deletion.evidence);
        let is_apart =
            quote::are_in_different_turns(&lesson.evidence, &deletion.evidence, revision.shown);
        if has_the_quote || (old.resembles(&new) && !is_apart) {
            candidates.push((has_the_quote, old.shared_words(&new), Reverse(position)));
        }
    }
    let (.., Reverse(position)) = candidates.into_iter().max()?;
    Some(position)
}

/// Holds or drops the other lessons that may contradict the note, with the same decision as the
/// reversal.
fn hold_conflicting(
    reviser: &mut Reviser<'_>,
    deletion: &Deletion,
    found: &IndexedNote,
    lessons: &mut Vec<&Lesson>,
    decision: Decision,
) -> Result<()> {
    let old = NormalizedRule::of(&found.note.front.lesson);
    let is_rival = |lesson: &mut &Lesson| {
        quote::overlap(&lesson.evidence, &deletion.evidence)
            || old.resembles(&NormalizedRule::of(lesson))
    };
    for lesson in lessons.extract_if(.., is_rival) {
        if let Some(draft) = reviser.revision.draft(lesson, ProposedChange::default()) {
            reviser.create_unless_repeat(&draft, reviser.originals(&draft).duplicate, decision)?;
        }
    }
    Ok(())
}

/// Builds the lesson for an exception or a held reversal. A reversal has a rule only if it has a
/// replacement.
fn proposal_lesson(
    deletion: &Deletion,
    found: &IndexedNote,
    replacement: Option<&Lesson>,
    kind: ProposalKind,
    revision: &Revision<'_>,
) -> Lesson {
    let quote = deletion.evidence.trim();
    let mut lesson = Lesson::default();
    if let Some(replacement) = replacement {
        lesson = replacement.clone();
        lesson.rule = replacement.text_for_agent();
    } else if kind == ProposalKind::Reversal {
        lesson.title = format!("Retire: {}", found.note.title());
        lesson.scope = found.note.front.lesson.scope;
    } else if quote.is_empty() {
        let old = found.note.instruction(revision.matcher.scrubber);
        lesson = Lesson::of_rule(&format!("This does not hold in this project: {old}"));
    } else {
        lesson = Lesson::of_rule(quote);
    }
    if !quote.is_empty() {
        lesson.evidence = quote.to_owned();
    }
    if kind == ProposalKind::Exception {
        lesson.scope = Scope::Project;
    }
    lesson
}

/// Stores the draft, unless another session has left the same proposal in review.
pub(super) fn propose(
    reviser: &mut Reviser<'_>,
    draft: &Draft<'_>,
    decision: Decision,
) -> Result<()> {
    let index = reviser.notes.index();
    let coverage = Coverage::new(index, draft.provenance.project.as_ref());
    let claim = NormalizedRule::of(&draft.lesson);
    let is_the_same =
        |found: IndexedNote| claim.repeats(&NormalizedRule::of(&found.note.front.lesson));
    let waiting = index.cards().iter().find(|card| {
        card.standing == Standing::Held
            && card.id != draft.id()
            && card.proposes(&draft.change)
            && coverage.covers(card)
            && index.load(card).is_ok_and(is_the_same)
    });
    match waiting {
        Some(card) if matches!(decision, Decision::Hold(_)) => {
            reviser.record_dropped(format!(
                "a {} repeats {}, which waits for review",
                draft.change.kind, card.id
            ));
            Ok(())
        }
        _ => reviser.store(draft, decision),
    }
}

pub(super) fn retire(reviser: &mut Reviser<'_>, reversed: Reversed<'_>) -> Result<()> {
    let Reversed {
        deletion,
        found,
        replacement,
    } = reversed;
    let revision = reviser.revision;
    let file = reviser.notes.index().relative(&found.note.path);
    if !file.starts_with(ARCHIVED) {
        let draft = replacement.and_then(|it| revision.draft(it, ProposedChange::default()));
        let successor = draft.and_then(|it| reviser.originals(&it).duplicate);
        let retirement = Retirement {
            ending: Ending::Reversed(&revision.provenance.key),
            successor: successor.as_ref().map(|it| &it.id),
            reason: &revision.matcher.scrubber.clean(&deletion.reason),
            at: revision.said(&deletion.evidence).at,
        };
        reviser
            .notes
            .retire(&deletion.target, found.note, &retirement)?;
    }
    record(
        &mut reviser.applied.changes.archived,
        deletion.target.clone(),
    );
    Ok(())
}

/// Returns the note that this answer already marked as reversed under this id, before a crash. The
/// id may since have passed to another note, which must not be reversed as well.
fn reversed_before_a_crash(reviser: &Reviser<'_>, target: &NoteId) -> Option<IndexedNote> {
    let index = reviser.notes.index();
    for card in index.cards() {
        if card.standing == Standing::Reversed
            && let Ok(found) = index.load(card)
            && found.note.front.attempt_id == reviser.revision.provenance.key
            && [&found.note.front.id, &found.note.front.retired_as].contains(&&target.0)
        {
            return Some(found);
        }
    }
    None
}
