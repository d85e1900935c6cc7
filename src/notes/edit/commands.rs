//! The user's changes to the notes.

use std::collections::BTreeSet;
use std::path::Path;
use std::time::Duration;

use anyhow::{Result, ensure};
use serde::Serialize;

use super::accept::{self, Accepted};
pub use super::locked::ChangedNote;
use super::locked::{Editor, LockedNotes, NoteRef, with_locked_notes};
use super::retirement::{Ending, Retirement};
use super::{amend, merge};
use crate::notes::file::front_matter::REFUSED;
use crate::notes::file::lesson::ProposalKind;
use crate::notes::index::Index;
use crate::notes::index::card::{Card, Standing};
use crate::notes::report;
use crate::project::Project;
use crate::sys::disk;

/// The reason recorded for a retired note when the user gives none.
pub const RETIRED_BY_HAND: &str = "retired by hand";

/// Puts held or retired notes into use, and carries out what they propose.
pub fn accept(editor: Editor<'_>, names: &[String]) -> Result<Vec<ChangedNote>> {
    with_locked_notes(editor, |locked| {
        accept_all(locked, &locked.resolve_names(names)?)
    })
}

pub fn accept_all(locked: &mut LockedNotes<'_>, notes: &[NoteRef]) -> Result<Vec<ChangedNote>> {
    schedule_for_accepting(locked, notes)?;
    notes
        .iter()
        .map(|named| accept_one(locked, named))
        .collect()
}

/// Records what reflect must be told once these notes are accepted.
pub(super) fn schedule_for_accepting(locked: &LockedNotes<'_>, notes: &[NoteRef]) -> Result<()> {
    let (mut new_in_use, mut changes_others) = (Vec::new(), false);
    for named in notes {
        let card = locked.card(named)?;
        if card.standing != Standing::Live && card.is_a_rule() {
            new_in_use.push(card.id.clone());
        }
        changes_others |= card.standing.has_ended() || !card.links().targets.is_empty();
    }
    locked.schedule_handoff(new_in_use)?;
    if changes_others {
        locked.schedule_reindex()?;
    }
    Ok(())
}

pub(super) fn accept_one(locked: &mut LockedNotes<'_>, named: &NoteRef) -> Result<ChangedNote> {
    let found = locked.read(named)?;
    let id = found.id.clone();
    let Accepted { path, retired } =
        accept::accept(&mut locked.notes, found, locked.editor.scrubber)?;
    let mut report = locked.report(&path)?;
    report.note.id = id;
    report.retired = retired;
    Ok(report)
}

/// Takes notes out of use, or refuses what they propose.
pub fn retire(editor: Editor<'_>, names: &[String], reason: &str) -> Result<Vec<ChangedNote>> {
    with_locked_notes(editor, |locked| {
        retire_all(
            locked,
            &locked.resolve_names(names)?,
            &editor.scrubber.clean(reason),
        )
    })
}

pub fn retire_all(
    locked: &mut LockedNotes<'_>,
    notes: &[NoteRef],
    reason: &str,
) -> Result<Vec<ChangedNote>> {
    let mut changed = Vec::new();
    for named in notes {
        let found = locked.read(named)?;
        ensure!(
            found.standing != Standing::Merged,
            "{} was merged into {}; retire that note, or `notes unmerge` it first",
            found.id,
            found.note.front.merged_into
        );
        if changed.is_empty() {
            locked.schedule_reindex()?;
        }
        let retirement = match found.standing {
            Standing::Held | Standing::Candidate | Standing::Refused => {
                let given = Some(reason).filter(|it| *it != RETIRED_BY_HAND);
                Retirement::now(Ending::Refused, given.unwrap_or(REFUSED))
            }
            _ => Retirement::now(Ending::Retired, reason),
        };
        let path = locked.notes.retire(&found.id, found.note, &retirement)?;
        let mut report = locked.report(&path)?;
        report.note.id = found.id;
        changed.push(report);
    }
    Ok(changed)
}

pub fn pin(editor: Editor<'_>, names: &[String], is_pinned: bool) -> Result<Vec<ChangedNote>> {
    with_locked_notes(editor, |locked| {
        pin_all(locked, &locked.resolve_names(names)?, is_pinned)
    })
}

pub fn pin_all(
    locked: &mut LockedNotes<'_>,
    notes: &[NoteRef],
    is_pinned: bool,
) -> Result<Vec<ChangedNote>> {
    let mut changed = Vec::new();
    for named in notes {
        let mut note = locked.read(named)?.note;
        amend::pin(&mut locked.notes, &mut note, is_pinned)?;
        changed.push(locked.report(&note.path)?);
    }
    Ok(changed)
}

/// Selects the notes that are to be moved.
pub enum NotesToMove<'a> {
    Named(&'a [String]),
    /// Every note that is filed under this folder, which need not exist any more.
    From(&'a Path),
}

/// Moves notes to `project`, or makes them global if it is `None`.
pub fn refile(
    editor: Editor<'_>,
    movers: &NotesToMove<'_>,
    project: Option<&Project>,
) -> Result<Vec<ChangedNote>> {
    with_locked_notes(editor, |locked| {
        let named = match movers {
            NotesToMove::Named(names) => locked.resolve_names(names)?,
            NotesToMove::From(folder) => filed_under(locked, folder)?,
        };
        refile_all(locked, &named, project)
    })
}

pub fn refile_all(
    locked: &mut LockedNotes<'_>,
    movers: &[NoteRef],
    project: Option<&Project>,
) -> Result<Vec<ChangedNote>> {
    let mut notes = Vec::new();
    for named in movers {
        let note = locked.read(named)?.note;
        amend::check_can_refile(&note, project)?;
        notes.push(note);
    }
    locked.schedule_reindex()?;
    let mut changed = Vec::new();
    for mut note in notes {
        amend::refile(&mut locked.notes, &mut note, project)?;
        changed.push(locked.report(&note.path)?);
    }
    Ok(changed)
}

fn filed_under(locked: &LockedNotes<'_>, folder: &Path) -> Result<Vec<NoteRef>> {
    let mut named = Vec::new();
    for card in locked.notes.index().cards() {
        if let Some(root) = card.root()
            && (root == folder || disk::is_same_file(root, folder))
        {
            named.push(locked.note_ref(card));
        }
    }
    ensure!(
        !named.is_empty(),
        "no note is filed under {}",
        folder.display()
    );
    Ok(named)
}

/// Merges the named notes into the first of them.
pub fn merge(editor: Editor<'_>, names: &[String]) -> Result<ChangedNote> {
    with_locked_notes(editor, |locked| {
        merge_all(locked, &locked.resolve_names(names)?)
    })
}

pub fn merge_all(locked: &mut LockedNotes<'_>, group: &[NoteRef]) -> Result<ChangedNote> {
    let mut notes = Vec::new();
    for named in group {
        notes.push(locked.read(named)?);
    }
    ensure!(notes.len() > 1, "name at least two different notes");
    for found in &notes {
        // Repeating the command completes an interrupted merge.
        let is_merged_already =
            found.standing == Standing::Merged && found.note.front.merged_into == notes[0].id.0;
        ensure!(
            found.standing == Standing::Live || is_merged_already,
            "{} is not in use; accept it first",
            found.id
        );
    }
    let mut kept = notes.remove(0);
    let retired = notes.iter().map(|found| found.id.clone()).collect();
    locked.schedule_reindex()?;
    merge::merge(&mut locked.notes, &mut kept, notes, locked.editor.scrubber)?;
    Ok(ChangedNote {
        retired,
        ..locked.report(&kept.note.path)?
    })
}

/// Restores every note that was merged into the named note.
pub fn unmerge(editor: Editor<'_>, name: &str) -> Result<Vec<ChangedNote>> {
    with_locked_notes(editor, |locked| {
        let kept = locked.find(name)?;
        let sources = merge::sources(locked.notes.index(), &kept.id);
        let is_summary =
            kept.standing == Standing::Live && kept.note.front.kind() == ProposalKind::Merge;
        ensure!(
            !sources.is_empty() || is_summary,
            "no note was merged into {}",
            kept.id
        );
        let sources: Vec<_> = sources
            .into_iter()
            .map(|card| locked.note_ref(card))
            .collect();
        let changed = accept_all(locked, &sources)?;
        merge::retire_if_empty(&mut locked.notes, &kept.id)?;
        Ok(changed)
    })
}

/// The result of `notes reindex`.
#[derive(Serialize)]
pub struct Reindexed {
    pub notes: usize,
    /// What is wrong with each file that could not be read as a note.
    pub skipped: Vec<String>,
}

/// Rebuilds the index from the note files, and adds the repository's keys to each note whose
/// repository still exists, with the tracked files that it names.
pub fn reindex(editor: Editor<'_>) -> Result<Reindexed> {
    Index::rebuild(editor.notebook)?;
    with_locked_notes(editor.for_upkeep(), |locked| {
        locked.schedule_reindex()?;
        let cards = locked.notes.index().cards();
        let roots: BTreeSet<_> = cards.iter().filter_map(Card::root).collect();
        let projects: Vec<_> = roots.into_iter().map(Project::of).collect();
        for project in &projects {
            locked.notes.add_project_keys(project, Duration::MAX);
            amend::record_tracked_files(&mut locked.notes, project)?;
        }
        let index = locked.notes.index();
        Ok(Reindexed {
            notes: index.cards().len(),
            skipped: report::skipped(index),
        })
    })
}
