//! Merges notes, and undoes merges. The kept note gains the other's proofs, quotes and wordings,
//! and the other is retired. The kept note lists its sources in `merged_from`, so each step is idempotent.

use std::path::PathBuf;

use anyhow::{Result, bail};

use super::operations::Operations;
use super::retirement::{Ending, Retirement};
use crate::ids::NoteId;
use crate::notes::file::front_matter::{Front, SPECULATIVE};
use crate::notes::file::history::{self, QUOTES_KEY, WORDINGS_KEY};
use crate::notes::file::lesson::ProposalKind;
use crate::notes::file::note::Note;
use crate::notes::file::set_keys::Yaml::{Plain, Quotes, Text, Texts, Wordings};
use crate::notes::index::card::{Card, Standing};
use crate::notes::index::{Index, IndexedNote};
use crate::scrub::Scrubber;
use crate::sys::{clock, text};

/// What stands between the kept note's `applies_when` and a merged note's.
const APPLIES_WHEN_SEPARATOR: &str = "; ";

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
    scrubber: &Scrubber,
) -> Result<()> {
    let index = notes.index();
    for other in &others {
        if let (Some(kept), Some(other)) = (index.get(&kept.id), index.get(&other.id)) {
            check(kept, other)?;
        }
    }
    for other in others {
        if !kept.note.front.merged_from.contains(&other.id.0) {
            take_over(notes, &mut kept.note, &other, scrubber)?;
        }
        let retirement = Retirement::now(Ending::Merged(&kept.id), "merged");
        notes.retire(&other.id, other.note, &retirement)?;
    }
    Ok(())
}

/// Adds to `kept` all that `other` has besides its rule, which is kept as an earlier wording.
fn take_over(
    notes: &mut Operations<'_>,
    kept: &mut Note,
    other: &IndexedNote,
    scrubber: &Scrubber,
) -> Result<()> {
    let (ours, theirs) = (&kept.front, &other.note.front);
    let proofs = ours.proofs() + proofs_gained(ours, theirs);
    let sources = union(&ours.merged_from, std::slice::from_ref(&other.id.0));
    let (quotes, wordings) = history::of_merged(&other.id, &other.note, clock::now(), scrubber);
    let quotes = history::later_quotes_with(kept, quotes);
    let wordings = [ours.earlier_wordings.clone(), wordings].concat();
    let mut their_tags = theirs.lesson.tags.clone();
    their_tags.retain(|tag| !tag.eq_ignore_ascii_case(SPECULATIVE));
    let tags = union(&ours.lesson.tags, &their_tags);
    let repeated_in = union(&ours.repeated_in, &theirs.repeated_in);
    let mut applies_when = ours.lesson.applies_when.clone();
    if !applies_when.contains(&theirs.lesson.applies_when) {
        if !applies_when.is_empty() {
            applies_when += APPLIES_WHEN_SEPARATOR;
        }
        applies_when += &scrubber.clean(&theirs.lesson.applies_when);
    }
    // The kept note now has words from these projects, so excluding one must keep it off a hub.
    let mut places = union(&ours.moved_from, &theirs.moved_from);
    if ours.project().is_none() {
        let root = theirs.project_folder().map(|it| it.display().to_string());
        let remote = text::non_empty(theirs.project_remote.clone());
        places = union(&places, &Vec::from_iter(root.into_iter().chain(remote)));
    }

    let mut changes = vec![
        ("proof_count", Plain(&proofs)),
        ("merged_from", Texts(&sources)),
        (WORDINGS_KEY, Wordings(&wordings)),
    ];
    if !quotes.is_empty() {
        changes.push((QUOTES_KEY, Quotes(&quotes)));
    }
    if tags != ours.lesson.tags {
        changes.push(("tags", Texts(&tags)));
    }
    if applies_when != ours.lesson.applies_when {
        changes.push(("applies_when", Text(&applies_when)));
    }
    if repeated_in != ours.repeated_in {
        changes.push(("repeated_in", Texts(&repeated_in)));
    }
    if places != ours.moved_from {
        changes.push(("moved_from", Texts(&places)));
    }
    if theirs.is_pinned() {
        changes.push(("pinned", Plain(&true)));
    }
    notes.require_keys(kept, &changes)
}

/// Takes out of `kept` the proofs, quotes, wordings and `applies_when` that a merged note brought.
fn give_back(notes: &mut Operations<'_>, kept: &mut Note, merged: &Front) -> Result<()> {
    let ours = &kept.front;
    let is_its_id = |id: &String| Some(id.as_str()) == merged.retired_under();
    let mut sources = ours.merged_from.clone();
    sources.retain(|id| !is_its_id(id));
    if sources == ours.merged_from {
        return Ok(());
    }
    let proofs = ours.proofs().saturating_sub(proofs_gained(ours, merged));
    let mut quotes = ours.later_quotes.clone();
    quotes.retain(|quote| !is_its_id(&quote.merged_from));
    let mut wordings = ours.earlier_wordings.clone();
    wordings.retain(|wording| !is_its_id(&wording.merged_from));
    let addition = format!("{APPLIES_WHEN_SEPARATOR}{}", merged.lesson.applies_when);
    let applies_when = ours.lesson.applies_when.replacen(&addition, "", 1);

    let mut changes = vec![
        ("proof_count", Plain(&proofs)),
        ("merged_from", Texts(&sources)),
    ];
    if quotes.len() < ours.later_quotes.len() {
        changes.push((QUOTES_KEY, Quotes(&quotes)));
    }
    if wordings.len() < ours.earlier_wordings.len() {
        changes.push((WORDINGS_KEY, Wordings(&wordings)));
    }
    if !merged.lesson.applies_when.is_empty() {
        changes.push(("applies_when", Text(&applies_when)));
    }
    notes.require_keys(kept, &changes)
}

/// Returns `ours`, followed by the items of `theirs` that it lacks.
pub fn union(ours: &[String], theirs: &[String]) -> Vec<String> {
    let mut all = ours.to_vec();
    for item in theirs {
        if !all.contains(item) {
            all.push(item.clone());
        }
    }
    all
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

/// Puts a merged note back into use, and takes what it brought out of the note that it was
/// merged into.
pub fn undo(notes: &mut Operations<'_>, merged: IndexedNote) -> Result<PathBuf> {
    let front = &merged.note.front;
    let kept_id = NoteId(front.merged_into.clone());
    let index = notes.index();
    if let Some(card) = index.get(&kept_id) {
        let mut kept = index.read(card)?;
        give_back(notes, &mut kept, front)?;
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
        let retirement = Retirement::now(Ending::Retired, "its merge was undone");
        notes.retire(&found.id, found.note, &retirement)?;
    }
    Ok(())
}
