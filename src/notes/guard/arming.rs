//! Handles a guard that a writer proposes: it is added to its note or to the note's guard, held for
//! review, or dropped.

use std::path::Path;

use anyhow::Result;

use super::key::{self, GuardKey};
use super::replay;
use crate::guard::patterns::{GuardAction, WrittenGuard};
use crate::guard::{Author, Guard, StepDown};
use crate::ids::NoteId;
use crate::notes::file::lesson::{Lesson, ProposalKind, Scope};
use crate::notes::index::IndexedNote;
use crate::notes::index::card::{Card, Standing};
use crate::notes::learn::draft::ProposedChange;
use crate::notes::learn::quote::Speaker;
use crate::notes::learn::revise::{Reviser, Revision};
use crate::notes::learn::trust::{Decision, NewGuard, Proposed};

/// A reminder that asks for no step may interrupt each recent session this often, on average.
const MAX_INTERRUPTIONS: f64 = 1.5;
const RECENT_SESSIONS: usize = 20;
/// Fewer sessions count as this many. The one that taught a rule often broke it several times.
const MIN_SESSIONS: usize = 5;

/// A guard that a writer proposes for a note.
pub struct ProposedGuard {
    pub note: NoteId,
    pub written: WrittenGuard,
    /// The quote of the action that proposed the guard.
    pub evidence: String,
}

pub fn decide(reviser: &mut Reviser<'_>, proposal: &ProposedGuard) -> Result<()> {
    let index = reviser.notes.index();
    let Some(Ok(mut found)) = index.get(&proposal.note).map(|card| index.load(card)) else {
        return Ok(());
    };
    let revision = reviser.revision;
    let (new, facts) = match examine(reviser, proposal, &found) {
        Ok(Some(examined)) => examined,
        Ok(None) => return Ok(()),
        Err(why) => {
            record_dropped(reviser, proposal, &why);
            return Ok(());
        }
    };

    let old = GuardKey::of(&found.note).into_valid();
    let (unseen, seen) = split_by_session(revision, &new, old.as_ref());
    // Store the held part first, so that a retry after a crash finds the guard as it was.
    for (part, was_seen) in [(unseen, false), (seen, true)] {
        let Some(part) = part else { continue };
        let decision = revision.decide(Proposed::Guard(NewGuard {
            matches_session_call: was_seen,
            ..facts
        }));
        let whole = match &old {
            Some(old) => old.merged(&part).ok().filter(|merged| merged != old),
            None => Some(part.clone()),
        };
        let Some(mut whole) = whole else { continue };
        if decision != Decision::Use {
            propose(reviser, proposal, &found, part, decision)?;
            continue;
        }
        if is_too_wide(revision, &whole, found.note.front.lesson.scope) {
            whole = whole.stepped_down(StepDown::TooWide);
        }
        if !key::try_set(&mut reviser.notes, &mut found.note, &whole)? {
            let why = "its front matter cannot be edited line by line";
            record_dropped(reviser, proposal, why);
        }
    }
    Ok(())
}

fn record_dropped(reviser: &mut Reviser<'_>, proposal: &ProposedGuard, why: &str) {
    reviser.record_dropped(format!(
        "the guard for {} was dropped: {why}",
        proposal.note
    ));
}

/// Validates a proposal, and returns its guard with the facts for the trust decision. Returns `None`
/// if it would change nothing. The error says why it is dropped.
fn examine(
    reviser: &Reviser<'_>,
    proposal: &ProposedGuard,
    found: &IndexedNote,
) -> Result<Option<(Guard, NewGuard)>, String> {
    let revision = reviser.revision;
    let said = revision.said(&proposal.evidence);
    let (mut patterns, mut action) = proposal.written.read()?;
    let key = GuardKey::of(&found.note);
    let was_removed = matches!(key, GuardKey::Off);
    if matches!(key, GuardKey::Broken(_)) {
        return Err("the guard that the note has cannot be read".into());
    }
    let old = key.into_valid();
    // A guard has one action, so what is added to a guard that interrupts will interrupt too.
    if old.as_ref().is_some_and(Guard::interrupts) {
        action = GuardAction::Remind;
    }
    // A writer may name only what is to be added, such as one more step.
    if let Some(old) = old.as_ref().map(Guard::patterns) {
        if !patterns.has_trigger() {
            patterns.add(&old);
        } else if patterns.finish && patterns.conditions.edited.is_empty() {
            patterns.conditions.edited = old.conditions.edited;
        }
    }
    let new = Guard::new_without_secrets(&patterns, action, revision.matcher.scrubber);
    let mut new = new.map_err(|bad| bad.to_string())?;
    new.author = Author::WRITER;

    let whole = match &old {
        Some(old) => old.merged(&new).map_err(|bad| bad.to_string())?,
        None => new.clone(),
    };
    if Some(&whole) == old.as_ref() {
        return Ok(None);
    }
    let root = revision.provenance.project.as_ref().map(|it| &*it.root);
    let is_new_note = reviser.has_created(found, said);
    let facts = NewGuard {
        matches_everything: whole.matches_everything(root.unwrap_or(Path::new("/"))),
        matches_session_call: true,
        was_removed,
        lacks_user_quote: said.by != Speaker::Person
            && !(is_new_note && action == GuardAction::Mention),
        is_older: !is_new_note && revision.is_older(said, found),
        changes_users_guard: old.as_ref().is_some_and(|it| it.author == Author::Person),
        // A mention that becomes a reminder may well need more conditions.
        narrows: old.is_some_and(|old| whole.action == old.action && whole.is_narrower_than(&old)),
        is_note_held: found.standing != Standing::Live,
    };
    match revision.decide(Proposed::Guard(facts)) {
        Decision::Drop(doubt) => Err(doubt.to_string()),
        Decision::Use | Decision::Hold(_) => Ok(Some((new, facts))),
    }
}

/// Splits a reminder into the part whose triggers do not match in the teaching session, and the part
/// whose triggers do. A mention interrupts nobody, so it needs no match.
fn split_by_session(
    revision: &Revision<'_>,
    new: &Guard,
    old: Option<&Guard>,
) -> (Option<Guard>, Option<Guard>) {
    if !new.interrupts() {
        return (None, Some(new.clone()));
    }
    let armed = old.filter(|old| old.interrupts() || old.author.stepped_down().is_some());
    if armed.is_none()
        && let Some(Ok(whole)) = old.map(|old| old.merged(new))
    {
        // The old mention's triggers would interrupt too, and no session has matched them yet.
        if seen_in_session(revision, &whole.triggers(), &[]).contains(&false) {
            return (Some(new.clone()), None);
        }
        return (None, Some(new.clone()));
    }
    let parts = new.triggers();
    let armed = armed.map(Guard::triggers).unwrap_or_default();
    let is_seen = seen_in_session(revision, &parts, &armed);
    let half = |wanted: bool| {
        let chosen = parts.iter().zip(&is_seen).filter(|(_, it)| **it == wanted);
        new.with_triggers_of(chosen.map(|(part, _)| part))
    };
    (half(false), half(true))
}

/// Returns, for each part of a guard, whether it matches in the teaching session or is `armed` already.
fn seen_in_session(revision: &Revision<'_>, parts: &[Guard], armed: &[Guard]) -> Vec<bool> {
    let transcript = &revision.provenance.transcript;
    let mut is_seen = replay::match_session(revision.matcher.config, transcript, parts);
    for (part, is_seen) in parts.iter().zip(&mut is_seen) {
        // Every session ends a turn.
        *is_seen |= part.finish || armed.iter().any(|it| it.patterns() == part.patterns());
    }
    is_seen
}

/// Whether a reminder that asks for no step would have interrupted the latest sessions too often.
fn is_too_wide(revision: &Revision<'_>, guard: &Guard, scope: Scope) -> bool {
    if guard.action != GuardAction::Remind || guard.has_steps() {
        return false;
    }
    let project = revision.provenance.project.as_ref();
    let (interruptions, sessions) = replay::interruptions_in_latest(
        revision.matcher,
        revision.installation,
        guard,
        project.filter(|_| scope == Scope::Project),
        RECENT_SESSIONS,
    );
    interruptions as f64 > MAX_INTERRUPTIONS * sessions.max(MIN_SESSIONS) as f64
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
    let reason = match GuardKey::of(&found.note).into_valid() {
        Some(old) => format!("This would be added to the note's `{}` guard.", old.action),
        None => String::new(),
    };
    let change = ProposedChange {
        kind: ProposalKind::Guard,
        targets: vec![proposal.note.clone()],
        reason,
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
