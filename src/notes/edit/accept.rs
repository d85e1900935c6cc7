//! Accepts a held or retired note on the user's behalf. A proposal is applied before it leaves
//! review, so an interrupted one can be accepted again.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};

use super::amend::{self, Rewording};
use super::operations::Operations;
use super::retirement::{Ending, Retirement};
use super::{merge, successors};
use crate::ids::NoteId;
use crate::notes::file::lesson::ProposalKind;
use crate::notes::file::note::Note;
use crate::notes::guard::key::{self, GuardKey};
use crate::notes::index::card::{NoteProject, Standing};
use crate::notes::index::{Index, IndexedNote};
use crate::notes::stem_of;
use crate::scrub::Scrubber;
use crate::sys::text;

/// The result of accepting a note: its new path, and the notes that were retired.
pub struct Accepted {
    pub path: PathBuf,
    /// The notes that were retired or merged as a result.
    pub retired: Vec<NoteId>,
}

pub fn accept(
    notes: &mut Operations<'_>,
    mut found: IndexedNote,
    scrubber: &Scrubber,
) -> Result<Accepted> {
    let mut retired = Vec::new();
    let path = match found.standing {
        Standing::Merged => merge::undo(notes, found)?,
        Standing::Live => notes.put_into_use(found.note)?,
        _ => {
            retired.extend(successors::retire_successor(notes, &found.id)?);
            retired.extend(apply_proposal(notes, &mut found, scrubber)?);
            if found.note.front.is_a_rule() {
                notes.put_into_use(found.note)?
            } else {
                let retirement = Retirement::now(Ending::Applied, "carried out");
                notes.retire(&found.id, found.note, &retirement)?
            }
        }
    };
    Ok(Accepted { path, retired })
}

/// Applies a proposal to its target notes, and returns the ids of those that were taken out of use.
fn apply_proposal(
    notes: &mut Operations<'_>,
    proposal: &mut IndexedNote,
    scrubber: &Scrubber,
) -> Result<Vec<NoteId>> {
    let is_another_edit = !proposal.note.front.replaces_rule.is_empty();
    let mut targets = if is_another_edit {
        Vec::from_iter(replaced_by(notes.index(), &proposal.note)?)
    } else {
        targets_in_use(notes, proposal)?
    };
    let mut first;
    let kept = match proposal.note.front.kind() {
        _ if is_another_edit => None,
        ProposalKind::Note | ProposalKind::Exception => return Ok(Vec::new()),
        ProposalKind::Guard => return add_proposed_guard(notes, proposal).map(|()| Vec::new()),
        ProposalKind::Rewording => {
            return reword_target(notes, proposal, scrubber).map(|()| Vec::new());
        }
        ProposalKind::Reversal | ProposalKind::DeadPath | ProposalKind::Contradiction => None,
        ProposalKind::Merge if proposal.note.front.has_rule() || targets.is_empty() => {
            Some(&mut *proposal)
        }
        ProposalKind::Merge => {
            first = targets.remove(0);
            Some(&mut first)
        }
    };
    let ids = targets.iter().map(|target| target.id.clone()).collect();
    if let Some(kept) = kept {
        merge::merge(notes, kept, targets, scrubber)?;
    } else {
        for target in targets {
            let front = &proposal.note.front;
            let retirement = Retirement {
                successor: Some(&proposal.id).filter(|_| front.has_rule()),
                ..Retirement::now(Ending::Reversed(&front.attempt_id), &front.reason)
            };
            notes.retire(&target.id, target.note, &retirement)?;
        }
    }
    Ok(ids)
}

/// Gives the proposal's words to its target note.
fn reword_target(
    notes: &mut Operations<'_>,
    proposal: &IndexedNote,
    scrubber: &Scrubber,
) -> Result<()> {
    for id in proposal.note.front.targets() {
        let index = notes.index();
        let Some(card) = index
            .get(&id)
            .filter(|card| card.standing == Standing::Live)
        else {
            bail!("{id} is no longer in use; refuse these words, or restore that note first");
        };
        let note = index.read(card)?;
        amend::reword(
            notes,
            &note,
            &Rewording::to(&proposal.note.front.lesson),
            scrubber,
        )?;
    }
    Ok(())
}

/// Adds the proposal's guard to its target note, which may itself be held.
fn add_proposed_guard(notes: &mut Operations<'_>, proposal: &IndexedNote) -> Result<()> {
    let Some(new) = GuardKey::of(&proposal.note).into_valid() else {
        bail!(
            "{} has no guard that can be read; `notes edit` mends it",
            proposal.id
        );
    };
    for id in proposal.note.front.targets() {
        let index = notes.index();
        let card = index.get(&id).map(|card| index.survivor(card));
        let Some(card) = card.filter(|card| card.standing.is_live_or_held()) else {
            bail!("{id} is no longer in use; refuse this guard, or accept that note first");
        };
        let joined = match (card.guard(), card.guard_flaw()) {
            (_, Some(flaw)) => Err(flaw.clone()),
            (Some(old), None) => old.merged(&new).map_err(|bad| bad.to_string()),
            (None, None) => Ok(new.clone()),
        };
        let joined = match joined {
            Ok(joined) => joined,
            Err(why) => bail!(
                "this cannot be added to the guard that {id} has ({why}); refuse it, or use `guards add`"
            ),
        };
        let mut note = index.read(card)?;
        key::set(notes, &mut note, Some(&joined))?;
    }
    Ok(())
}

/// Returns the proposal's targets that are still in use. Targets merged or retired since the
/// proposal was made are skipped, unless that retirement was interrupted and must be finished.
fn targets_in_use(notes: &Operations<'_>, proposal: &IndexedNote) -> Result<Vec<IndexedNote>> {
    let index = notes.index();
    let mut targets = Vec::new();
    let front = &proposal.note.front;
    for id in front.targets() {
        let mut card = index.get(&id);
        // Of two reversals of one rule, the second takes the place of the first.
        if front.kind() == ProposalKind::Reversal && front.has_rule() {
            let instead = card.filter(|it| !it.is_half_retired());
            card = instead
                .and_then(|it| successors::in_use_instead(index, it))
                .or(card);
        }
        if let Some(card) = card
            && (card.standing == Standing::Live || card.is_half_retired())
        {
            let is_about_its_words = matches!(
                proposal.note.front.kind(),
                ProposalKind::DeadPath | ProposalKind::Contradiction
            );
            ensure!(
                !(is_about_its_words
                    && card.standing == Standing::Live
                    && card.updated > proposal.updated),
                "{id} has changed since this was proposed; refuse the proposal, or retire the note yourself"
            );
            let target = index.load(card)?;
            ensure!(
                is_as_proposed(&target.note, proposal),
                "{id} has been reworded since this was proposed, so refuse the proposal"
            );
            targets.push(target);
        }
    }
    Ok(targets)
}

/// Whether a target still has the rule that a merge or a rewording was proposed for, or has got the
/// proposed one before a crash.
fn is_as_proposed(target: &Note, proposal: &IndexedNote) -> bool {
    let (known, rule) = (&proposal.note.front.target_rules, rule_hash(target));
    known.is_empty() || known.contains(&rule) || rule == rule_hash(&proposal.note)
}

pub fn rule_hash(note: &Note) -> String {
    text::digest(
        text::printable(&note.instruction_with(str::to_owned)).as_bytes(),
        4,
    )
}

/// Returns the note in use that a losing edit proposes to replace. An id that is only a file name
/// may be shared by other notes, so such a note must still have the winning rule.
pub fn replaced_by(index: &Index, edit: &Note) -> Result<Option<IndexedNote>> {
    // The notes that declare the id but now have another rule. One is used only if it is the only
    // one.
    let mut reworded = Vec::new();
    for card in index.cards() {
        if (card.standing == Standing::Live || card.is_half_retired())
            && edit.front.targets.contains(&card.own_id)
        {
            let found = index.load(card)?;
            let states_its_id = card.own_id != stem_of(Path::new(&card.file));
            let is_in_scope = have_same_scope(&found.note, edit);
            if is_in_scope && rule_hash(&found.note) == edit.front.replaces_rule {
                return Ok(Some(found));
            } else if states_its_id && (is_in_scope || !found.note.front.created.is_empty()) {
                reworded.push(found);
            }
        }
    }
    Ok(reworded.pop().filter(|_| reworded.is_empty()))
}

/// Whether both notes are global, or both are filed under the same project.
pub fn have_same_scope(one: &Note, other: &Note) -> bool {
    match (NoteProject::of(&one.front), NoteProject::of(&other.front)) {
        (Some(one), Some(other)) => one.is_same_as(&other),
        (one, other) => one == other,
    }
}
