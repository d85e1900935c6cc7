//! Handles a writer's UPDATE: the session teaches a known note again, perhaps in better words.

use anyhow::Result;

use super::{Reviser, candidates, record, reversal};
use crate::notes::edit::amend::{self, Rewording};
use crate::notes::file::lesson::{Lesson, ProposalKind, Update};
use crate::notes::index::card::Standing;
use crate::notes::index::{Index, IndexedNote};
use crate::notes::learn::draft::{Draft, ProposedChange};
use crate::notes::learn::quote::Speaker;
use crate::notes::learn::trust::{Decision, Proposed};
use crate::notes::learn::{originals, similarity};
use crate::sys::{clock, text};

pub(super) fn apply(reviser: &mut Reviser<'_>, update: &Update) -> Result<()> {
    let Some(mut found) = reviser.shown_target("UPDATE", &update.target) else {
        return Ok(());
    };
    if reviser.revision.reversed().contains(&&update.target) {
        return Ok(());
    }
    let (evidence, has_a_quote) = (&update.evidence, !update.evidence.trim().is_empty());
    if reviser.has_admitted(&found) {
        reviser.queue_guard(&found.id, &update.guard, evidence);
        reviser.record_teaching(&found.id, reviser.revision.said(evidence));
        reviser.record_new(found.id, found.standing == Standing::Held);
        return Ok(());
    }
    match found.standing {
        Standing::Live => {
            if reword(reviser, &mut found, update)? == Agreement::GoesAgainstIt {
                return Ok(());
            }
            reviser.queue_guard(&found.id, &update.guard, evidence);
            reviser.prove(&mut found, evidence, has_a_quote)
        }
        Standing::Held if has_a_quote => teach_held(reviser, found, update),
        Standing::Candidate if candidates::comes_back(reviser, &found, evidence) => {
            candidates::promote(reviser, found, update)
        }
        Standing::Candidate => {
            let why = "that takes your words in another session";
            reviser.record_dropped(format!("{} stays a candidate: {why}", found.id));
            Ok(())
        }
        Standing::Retired | Standing::Refused => teach_rejected(reviser, &found, update),
        _ => Ok(()),
    }
}

/// Returns the note's lesson with the update's quote, and with its new words if it has any.
pub(super) fn lesson_after(reviser: &Reviser<'_>, found: &IndexedNote, update: &Update) -> Lesson {
    let mut lesson = Lesson {
        rule: found.note.instruction(reviser.revision.matcher.scrubber),
        evidence: update.evidence.clone(),
        guard: update.guard.clone(),
        ..found.note.front.lesson.clone()
    };
    let rule = text::one_line(&update.rule);
    if !rule.is_empty() && rule != lesson.rule {
        let title = text::non_empty(text::one_line(&update.title));
        lesson.title = title.unwrap_or(Lesson::of_rule(&rule).title);
        lesson.rule = rule;
    }
    if !update.applies_when.trim().is_empty() {
        lesson.applies_when.clone_from(&update.applies_when);
    }
    lesson
}

/// Gives a note the words of a draft. Returns false if its file cannot be edited line by line.
pub(super) fn write_words(
    reviser: &mut Reviser<'_>,
    found: &mut IndexedNote,
    draft: &Draft<'_>,
) -> Result<bool> {
    let (scrubber, checkout) = (
        reviser.revision.matcher.scrubber,
        &draft.provenance.checkout,
    );
    let words = Rewording::to(&draft.lesson);
    let Some(reworded) = amend::reworded(&found.note, &words, draft.said.at, checkout, scrubber)
    else {
        let id = &found.id;
        reviser.record_dropped(format!(
            "the front matter of {id} cannot be edited line by line"
        ));
        return Ok(false);
    };
    if reworded.text != found.note.text {
        reviser.notes.write(&reworded)?;
        found.note = reworded;
    }
    Ok(true)
}

/// Whether an UPDATE bears out the rule that its note has afterwards, and so is a proof of it.
#[derive(PartialEq)]
enum Agreement {
    BearsItOut,
    GoesAgainstIt,
}

/// Gives a note in use the update's new rule, if it has one, or holds that rule for review.
fn reword(
    reviser: &mut Reviser<'_>,
    found: &mut IndexedNote,
    update: &Update,
) -> Result<Agreement> {
    if update.rule.trim().is_empty() {
        return Ok(Agreement::BearsItOut);
    }
    let revision = reviser.revision;
    let lesson = lesson_after(reviser, found, update);
    let change = ProposedChange {
        kind: ProposalKind::Rewording,
        targets: vec![found.id.clone()],
        ..ProposedChange::default()
    };
    let words_only = Lesson {
        title: lesson.title,
        rule: lesson.rule,
        applies_when: lesson.applies_when,
        evidence: lesson.evidence,
        scope: lesson.scope,
        ..Lesson::default()
    };
    let Some(draft) = revision.draft(&words_only, change) else {
        return Ok(Agreement::BearsItOut);
    };
    let old_rule = found.note.instruction(revision.matcher.scrubber);
    if draft.lesson.rule == old_rule {
        // This answer may have reworded the note before a crash.
        let last = found.note.front.earlier_wordings.last();
        if last.is_some_and(|it| it.until == clock::stamp(draft.said.at)) {
            record(&mut reviser.applied.changes.reworded, found.id.clone());
        }
        return Ok(Agreement::BearsItOut);
    }

    let past = reviser.originals(&draft).past;
    let facts = revision.facts_about(&draft.lesson, &old_rule, draft.said.by, past);
    let words = revision.revising(found, &update.evidence);
    let is_everywhere = !reversal::is_own(reviser, &found.id);
    let reversal = similarity::may_contradict(&old_rule, &draft.lesson.rule)
        .then(|| reversal::facts_about(found, is_everywhere));
    match revision.decide(Proposed::Rewording(words, facts, reversal)) {
        Decision::Use => {
            if write_words(reviser, found, &draft)? {
                record(&mut reviser.applied.changes.reworded, found.id.clone());
                return Ok(Agreement::BearsItOut);
            }
        }
        held @ Decision::Hold(_) => reversal::propose(reviser, &draft, held)?,
        Decision::Drop(doubt) => {
            reviser.record_dropped(format!(
                "the new words for {} were dropped: {doubt}",
                found.id
            ));
        }
    }
    if reversal.is_some() || words.is_for_once {
        return Ok(Agreement::GoesAgainstIt);
    }
    Ok(Agreement::BearsItOut)
}

/// Handles an UPDATE of a held note. The user's own words put it into use if they would have sufficed
/// for it. Otherwise it only gains the proof.
fn teach_held(reviser: &mut Reviser<'_>, mut held: IndexedNote, update: &Update) -> Result<()> {
    let revision = reviser.revision;
    let said = revision.said(&update.evidence);
    let unchanged = Lesson {
        evidence: update.evidence.clone(),
        ..held.note.front.lesson.clone()
    };
    let Some(draft) = revision.draft(&unchanged, ProposedChange::default()) else {
        return Ok(());
    };
    let originals = reviser.originals(&draft);
    if let Some(in_use) = originals
        .duplicate
        .filter(|it| it.standing == Standing::Live)
    {
        return reviser.count_as_repeat(in_use, &draft);
    }
    // A note from a session with no project is stored as global, though it may be meant for that project.
    if said.by == Speaker::Person
        && held.note.front.project_name().is_some()
        && !waits_with_a_reversal(reviser.notes.index(), &held)
        && reviser.may_release(&held, said.by, originals.past)
    {
        reviser.queue_guard(&held.id, &update.guard, &update.evidence);
        return reviser.admit(held, &update.evidence, None);
    }
    reviser.prove(&mut held, &update.evidence, true)
}

/// Whether the held note's session also left a reversal in review. The note may then go against a rule
/// that is still in use.
fn waits_with_a_reversal(index: &Index, held: &IndexedNote) -> bool {
    let session = &held.note.front.session_id;
    index.cards().iter().any(|card| {
        card.standing == Standing::Held
            && matches!(
                card.links().kind,
                ProposalKind::Reversal | ProposalKind::Exception
            )
            && index
                .read(card)
                .is_ok_and(|it| it.front.session_id == *session)
    })
}

/// Handles an UPDATE of a note that the user retired or refused, by proposing its rule again with the
/// new quote.
fn teach_rejected(
    reviser: &mut Reviser<'_>,
    rejected: &IndexedNote,
    update: &Update,
) -> Result<()> {
    let revision = reviser.revision;
    let past = originals::history_of(rejected, revision.said(&update.evidence).at);
    let lesson = lesson_after(reviser, rejected, update);
    let Some(draft) = revision.draft(&lesson, ProposedChange::default()) else {
        return Ok(());
    };
    let decision = revision.decide_on(&draft.lesson, draft.said.by, past);
    reviser.create_unless_repeat(&draft, reviser.originals(&draft).duplicate, decision)
}
