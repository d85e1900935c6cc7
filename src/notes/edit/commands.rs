//! The user's changes to the notes.

use std::collections::BTreeSet;
use std::path::Path;
use std::time::Duration;

use anyhow::{Result, ensure};
use serde::Serialize;

use super::accept::{self, Accepted};
pub use super::locked::Changed;
use super::locked::{Desk, Named, at_desk};
use super::operations::{RetiredBy, Retirement};
use super::{amend, merge};
use crate::notes::edit::locked::Editor;
use crate::notes::file::lesson::Kind;
use crate::notes::index::card::{Card, Standing};
use crate::notes::report;
use crate::project::Project;
use crate::sys::{clock, disk};

/// The reason recorded for a retired note when the user gives none. `REFUSED` is its counterpart
/// for a held note.
pub const RETIRED_BY_HAND: &str = "retired by hand";
pub const REFUSED: &str = "refused in review";

/// Puts held or retired notes into use, and carries out what they propose.
pub fn accept(editor: Editor<'_>, names: &[String]) -> Result<Vec<Changed>> {
    at_desk(editor, |desk| accept_all(desk, &desk.named(names)?))
}

pub fn accept_all(desk: &mut Desk<'_>, notes: &[Named]) -> Result<Vec<Changed>> {
    let mut changed = Vec::new();
    for named in notes {
        let found = desk.read(named)?;
        let id = found.id.clone();
        if found.standing != Standing::Live && found.note.front.has_rule() {
            desk.owe_note(&id)?;
        }
        if found.standing == Standing::Merged || !found.note.front.targets().is_empty() {
            desk.owe_reindex()?;
        }
        let Accepted { path, retired } = accept::accept(&mut desk.notes, found)?;
        let mut report = desk.report(&path)?;
        report.note.id = id;
        report.retired = retired;
        changed.push(report);
    }
    Ok(changed)
}

/// Takes notes out of use, or refuses what they propose.
pub fn retire(editor: Editor<'_>, names: &[String], reason: &str) -> Result<Vec<Changed>> {
    at_desk(editor, |desk| {
        retire_all(desk, &desk.named(names)?, &editor.scrubber.clean(reason))
    })
}

pub fn retire_all(desk: &mut Desk<'_>, notes: &[Named], reason: &str) -> Result<Vec<Changed>> {
    let retirement = Retirement {
        by: RetiredBy::Person,
        reason,
        at: clock::now(),
    };
    let mut changed = Vec::new();
    for named in notes {
        let found = desk.read(named)?;
        ensure!(
            found.standing != Standing::Merged,
            "{} was merged into {}; retire that note, or `notes unmerge` it first",
            found.id,
            found.note.front.merged_into
        );
        desk.owe_reindex()?;
        let path = desk.notes.retire(&found.id, found.note, &retirement)?;
        let mut report = desk.report(&path)?;
        report.note.id = found.id;
        changed.push(report);
    }
    Ok(changed)
}

pub fn pin(editor: Editor<'_>, names: &[String], is_pinned: bool) -> Result<Vec<Changed>> {
    at_desk(editor, |desk| pin_all(desk, &desk.named(names)?, is_pinned))
}

pub fn pin_all(desk: &mut Desk<'_>, notes: &[Named], is_pinned: bool) -> Result<Vec<Changed>> {
    let mut changed = Vec::new();
    for named in notes {
        let mut note = desk.read(named)?.note;
        amend::pin(&mut desk.notes, &mut note, is_pinned)?;
        changed.push(desk.report(&note.path)?);
    }
    Ok(changed)
}

/// Selects the notes that are to be moved.
pub enum Movers<'a> {
    Named(&'a [String]),
    /// Every note that is filed under this folder, which need not exist any more.
    From(&'a Path),
}

/// Moves notes to `project`, or makes them global if it is `None`.
pub fn refile(
    editor: Editor<'_>,
    movers: &Movers<'_>,
    project: Option<&Project>,
) -> Result<Vec<Changed>> {
    at_desk(editor, |desk| {
        let named = match movers {
            Movers::Named(names) => desk.named(names)?,
            Movers::From(folder) => filed_under(desk, folder)?,
        };
        refile_all(desk, &named, project)
    })
}

pub fn refile_all(
    desk: &mut Desk<'_>,
    movers: &[Named],
    project: Option<&Project>,
) -> Result<Vec<Changed>> {
    let mut notes = Vec::new();
    for named in movers {
        let note = desk.read(named)?.note;
        amend::check_place(&note, project)?;
        notes.push(note);
    }
    desk.owe_reindex()?;
    let mut changed = Vec::new();
    for mut note in notes {
        amend::refile(&mut desk.notes, &mut note, project)?;
        changed.push(desk.report(&note.path)?);
    }
    Ok(changed)
}

fn filed_under(desk: &Desk<'_>, folder: &Path) -> Result<Vec<Named>> {
    let mut named = Vec::new();
    for card in desk.notes.index().cards() {
        if let Some(root) = card.root()
            && (root == folder || disk::is_same_file(root, folder))
        {
            named.push(desk.name(card));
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
pub fn merge(editor: Editor<'_>, names: &[String]) -> Result<Changed> {
    at_desk(editor, |desk| merge_all(desk, &desk.named(names)?))
}

pub fn merge_all(desk: &mut Desk<'_>, group: &[Named]) -> Result<Changed> {
    let mut notes = Vec::new();
    for named in group {
        notes.push(desk.read(named)?);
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
    desk.owe_reindex()?;
    merge::merge(&mut desk.notes, &mut kept, notes)?;
    Ok(Changed {
        retired,
        ..desk.report(&kept.note.path)?
    })
}

/// Restores every note that was merged into the named note.
pub fn unmerge(editor: Editor<'_>, name: &str) -> Result<Vec<Changed>> {
    at_desk(editor, |desk| {
        let kept = desk.find(name)?;
        let sources = merge::sources(desk.notes.index(), &kept.id);
        let is_summary = kept.standing == Standing::Live && kept.note.front.kind() == Kind::Merge;
        ensure!(
            !sources.is_empty() || is_summary,
            "no note was merged into {}",
            kept.id
        );
        let sources: Vec<_> = sources.into_iter().map(|card| desk.name(card)).collect();
        let changed = accept_all(desk, &sources)?;
        merge::retire_if_empty(&mut desk.notes, &kept.id)?;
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
/// repository still exists.
pub fn reindex(editor: Editor<'_>) -> Result<Reindexed> {
    disk::remove(&editor.notebook.cache)?;
    at_desk(editor, |desk| {
        desk.owe_reindex()?;
        let cards = desk.notes.index().cards();
        let roots: BTreeSet<_> = cards.iter().filter_map(Card::root).collect();
        let projects: Vec<_> = roots.into_iter().map(Project::of).collect();
        for project in &projects {
            desk.notes.add_project_keys(project, Duration::MAX);
        }
        let index = desk.notes.index();
        Ok(Reindexed {
            notes: index.cards().len(),
            skipped: report::skipped(index),
        })
    })
}
