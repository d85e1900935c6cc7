//! Merges notes, and undoes merges. The kept note gains the other's proofs, quotes and wordings,
//! and the other is retired. The kept note lists its sources in `merged_from`, so each step is idempotent.

use std::path::PathBuf;

use anyhow::{Result, bail};

use super::operations::Operations;
use super::retirement::{Ending, Retirement};
use crate::ids::NoteId;
use crate::notes::file::front_matter::{Front, SPECULATIVE};
use crate::notes::file::history::{
    self, QUOTED_FROM_KEY, QUOTES_KEY, Quote, WORDINGS_KEY, Wording, union,
};
use crate::notes::file::lesson::ProposalKind;
use crate::notes::file::note::Note;
use crate::notes::file::set_keys::Yaml::{self, Plain, Quotes, Text, Texts, Wordings};
use crate::notes::index::card::{Card, Standing};
use crate::notes::index::{Index, IndexedNote};
use crate::scrub::Scrubber;
use crate::sys::clock;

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

/// Adds the proofs and the pin of `other` to `kept`, and all its words unless those are one project's
/// and `kept` is global. They then stay in the merged note's file, where excluding the project covers them.
fn take_over(
    notes: &mut Operations<'_>,
    kept: &mut Note,
    other: &IndexedNote,
    scrubber: &Scrubber,
) -> Result<()> {
    let (ours, theirs) = (&kept.front, &other.note.front);
    let proofs = ours.proofs() + proofs_gained(ours, theirs);
    let sources = union(&ours.merged_from, std::slice::from_ref(&other.id.0));
    let repeated_in = union(&ours.repeated_in, &theirs.repeated_in);
    let mut changes = vec![
        ("proof_count", Plain(&proofs)),
        ("merged_from", Texts(&sources)),
    ];
    if repeated_in != ours.repeated_in {
        changes.push(("repeated_in", Texts(&repeated_in)));
    }
    if theirs.is_pinned() {
        changes.push(("pinned", Plain(&true)));
    }
    let words = JoinedWords::of(kept, other, scrubber);
    if ours.project().is_some() || theirs.project().is_none() {
        changes.extend(words.changes_to(ours));
    }
    notes.require_keys(kept, &changes)
}

/// The words of a kept note together with those of a note that is merged into it.
struct JoinedWords {
    quotes: Vec<Quote>,
    wordings: Vec<Wording>,
    tags: Vec<String>,
    applies_when: String,
    quoted_from: Vec<String>,
}

impl JoinedWords {
    fn of(kept: &Note, other: &IndexedNote, scrubber: &Scrubber) -> Self {
        let (ours, theirs) = (&kept.front, &other.note.front);
        let (quotes, wordings) = history::of_merged(&other.id, &other.note, clock::now(), scrubber);
        let mut their_tags = theirs.lesson.tags.clone();
        their_tags.retain(|tag| !tag.eq_ignore_ascii_case(SPECULATIVE));
        let mut applies_when = ours.lesson.applies_when.clone();
        if !applies_when.contains(&theirs.lesson.applies_when) {
            if !applies_when.is_empty() {
                applies_when += APPLIES_WHEN_SEPARATOR;
            }
            applies_when += &scrubber.clean(&theirs.lesson.applies_when);
        }
        let their_root = theirs.project_folder();
        let places =
            history::quoted_from_with(ours, their_root.as_deref(), Some(&theirs.project_remote));
        Self {
            quotes: history::later_quotes_with(kept, quotes),
            wordings: [ours.earlier_wordings.clone(), wordings].concat(),
            tags: union(&ours.lesson.tags, &their_tags),
            applies_when,
            quoted_from: union(&places, &union(&theirs.moved_from, &theirs.quoted_from)),
        }
    }

    /// Returns the keys in which these words differ from the kept note's.
    fn changes_to(&self, kept: &Front) -> Vec<(&'static str, Yaml<'_>)> {
        let mut changes = vec![(WORDINGS_KEY, Wordings(&self.wordings))];
        if !self.quotes.is_empty() {
            changes.push((QUOTES_KEY, Quotes(&self.quotes)));
        }
        if self.tags != kept.lesson.tags {
            changes.push(("tags", Texts(&self.tags)));
        }
        if self.applies_when != kept.lesson.applies_when {
            changes.push(("applies_when", Text(&self.applies_when)));
        }
        if self.quoted_from != kept.quoted_from {
            changes.push((QUOTED_FROM_KEY, Texts(&self.quoted_from)));
        }
        changes
    }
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
    if !merged.lesson.applies_when.is_empty() && applies_when != ours.lesson.applies_when {
        changes.push(("applies_when", Text(&applies_when)));
    }
    notes.require_keys(kept, &changes)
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
