//! Merges notes, and undoes merges. The kept note gains the other's proofs, and the other is
//! retired. The kept note lists its sources in `merged_from`, so each step is idempotent.

use std::path::PathBuf;

use anyhow::{Result, bail};

use super::operations::{Operations, RetiredBy, Retirement};
use crate::ids::NoteId;
use crate::notes::file::front_matter::Front;
use crate::notes::file::lesson::ProposalKind;
use crate::notes::file::note::Note;
use crate::notes::file::set_keys::Yaml::{Plain, Texts};
use crate::notes::index::card::{Card, Standing};
use crate::notes::index::{Index, IndexedNote};

/// Fails if merging `other` into `kept` would lose something: a project where `other` applies, its
/// role as an exception, or its guard.
pub fn check(kept: &Card, other: &Card) -> Result<()> {
    if !kept.covers_scope_of(other) {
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

/// The number of `other`'s proofs that `kept` does not have.
fn proofs_gained(kept: &Front, other: &Front) -> u64 {
    let mut shared = other.sessions();
    shared.retain(|session| kept.sessions().contains(session));
    other.proofs().saturating_sub(shared.len() as u64)
}

/// Merges `others` into `kept`, after checking that every one of the merges is allowed.
pub fn merge(
    notes: &mut Operations<'_>,
    kept: &mut IndexedNote,
    others: Vec<IndexedNote>,
) -> Result<()> {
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

fn merge_one(notes: &mut Operations<'_>, kept: &mut IndexedNote, other: IndexedNote) -> Result<()> {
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
    let retirement = Retirement::now(RetiredBy::Merge(&kept.id), "merged");
    notes.retire(&other.id, other.note, &retirement)?;
    Ok(())
}

/// Returns the notes that were merged into `kept`.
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

/// Puts a merged note back into use, and subtracts its proofs from the note that it was merged
/// into.
pub fn undo(notes: &mut Operations<'_>, merged: IndexedNote) -> Result<PathBuf> {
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
    // Clear `merged_into` last, since `sources` finds the note by it until the note is back in use.
    notes.require_keys(&mut Note::read(&path)?, &[("merged_into", Plain(&"null"))])?;
    retire_if_empty(notes, &kept_id)?;
    Ok(path)
}

/// Retires a note that was written only as a merge of others, once all of those have been unmerged.
pub fn retire_if_empty(notes: &mut Operations<'_>, id: &NoteId) -> Result<()> {
    let index = notes.index();
    if let Some(card) = index.get(id)
        && card.standing == Standing::Live
        && card.links().kind == ProposalKind::Merge
        && sources(index, &card.id).is_empty()
    {
        let found = index.load(card)?;
        let retirement = Retirement::now(RetiredBy::Person, "its merge was undone");
        notes.retire(&found.id, found.note, &retirement)?;
    }
    Ok(())
}
