//! Merging notes, and undoing that. One note stays and gains the other's proofs; the other is
//! archived as it is. The one that stays lists what it has gained, so each step can be repeated.

use std::path::PathBuf;

use anyhow::{Result, bail};

use super::card::{Card, Standing};
use super::edit::Yaml::{Plain, Texts};
use super::front::Front;
use super::index::{Found, Index};
use super::note::Note;
use super::operations::{Operations, RetiredBy, Retirement};
use crate::base::clock;
use crate::model::lesson::Kind;
use crate::model::names::NoteId;

/// Fails if some session that is given `other` would be given nothing in its place.
pub(super) fn check(kept: &Card, other: &Card) -> Result<()> {
    if !kept.applies_wherever(other) {
        bail!(
            "{} does not apply everywhere that {} does; name the wider note first, or `notes move` one",
            kept.id,
            other.id
        );
    }
    let overridden = other.links().overrides();
    if overridden.is_some() && overridden != kept.links().overrides() {
        bail!(
            "{} is an exception, so it must be the note that stays; name it first",
            other.id
        );
    }
    let has_a_guard = other.guard().is_some() || other.guard_flaw().is_some();
    if has_a_guard && (other.guard().is_none() || other.guard() != kept.guard()) {
        bail!(
            "{} has a guard that would be lost; name it first, or take that off with `guards remove`",
            other.id
        );
    }
    Ok(())
}

/// The proofs of `other` that `kept` does not have.
fn proofs_gained(kept: &Front, other: &Front) -> u64 {
    let mut shared = other.sessions();
    shared.retain(|session| kept.sessions().contains(session));
    other.proofs().saturating_sub(shared.len() as u64)
}

/// Merges notes into one, having checked that each may be.
pub fn merge(notes: &mut Operations<'_>, kept: &mut Found, others: Vec<Found>) -> Result<()> {
    let index = notes.index();
    for other in &others {
        if let (Some(kept), Some(other)) = (index.get(&kept.id), index.get(&other.id)) {
            check(kept, other)?;
        }
    }
    for other in others {
        merge_one(notes, kept, other)?;
    }
    Ok(())
}

fn merge_one(notes: &mut Operations<'_>, kept: &mut Found, other: Found) -> Result<()> {
    let front = &kept.note.front;
    if !front.merged_from.contains(&other.id.0) {
        let proofs = front.proofs() + proofs_gained(front, &other.note.front);
        let mut sources = front.merged_from.clone();
        sources.push(other.id.0.clone());
        let mut changes = vec![
            ("proof_count", Plain(&proofs)),
            ("merged_from", Texts(&sources)),
        ];
        if other.note.front.is_pinned() {
            changes.push(("pinned", Plain(&true)));
        }
        notes.require_keys(&mut kept.note, &changes)?;
    }
    let retirement = Retirement {
        by: RetiredBy::Merge(&kept.id),
        reason: "merged",
        at: clock::now(),
    };
    notes.retire(&other.id, other.note, &retirement)?;
    Ok(())
}

/// The notes that were merged into this one.
pub fn sources<'a>(index: &'a Index, kept: &NoteId) -> Vec<&'a Card> {
    let mut sources = Vec::new();
    for card in index.cards() {
        if card.standing == Standing::Merged
            && let Some(into) = &card.links().merged_into
            && index.get(into).is_some_and(|it| it.id == *kept)
        {
            sources.push(card);
        }
    }
    sources
}

/// Puts a merged note back into use, and takes its proofs from the one that had gained them.
pub fn undo(notes: &mut Operations<'_>, merged: Found) -> Result<PathBuf> {
    let front = &merged.note.front;
    let kept_id = NoteId(front.merged_into.clone());
    let index = notes.index();
    if let Some(card) = index.get(&kept_id) {
        let mut kept = index.read(card)?;
        let mut sources = kept.front.merged_from.clone();
        sources.retain(|id| Some(id.as_str()) != front.retired_under());
        if sources != kept.front.merged_from {
            let proofs = kept
                .front
                .proofs()
                .saturating_sub(proofs_gained(&kept.front, front));
            let changes = [
                ("proof_count", Plain(&proofs)),
                ("merged_from", Texts(&sources)),
            ];
            notes.require_keys(&mut kept, &changes)?;
        }
    }
    let path = notes.put_into_use(merged.note)?;
    // Last, since until the note is back this is how `sources` finds it.
    notes.require_keys(&mut Note::read(&path)?, &[("merged_into", Plain(&"null"))])?;
    retire_if_empty(notes, &kept_id)?;
    Ok(path)
}

/// Retires a note that was written only to stand for others, once they are all back.
pub fn retire_if_empty(notes: &mut Operations<'_>, id: &NoteId) -> Result<()> {
    let index = notes.index();
    if let Some(card) = index.get(id)
        && card.standing == Standing::Live
        && card.links().kind == Kind::Merge
        && sources(index, &card.id).is_empty()
    {
        let found = index.found(card)?;
        let retirement = Retirement {
            by: RetiredBy::Person,
            reason: "its merge was undone",
            at: clock::now(),
        };
        notes.retire(&found.id, found.note, &retirement)?;
    }
    Ok(())
}
