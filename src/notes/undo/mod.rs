//! `notes undo`: puts the notes' files back as they were before an operation, byte for byte.
//!
//! Every file is checked before any is changed. Each step is marked in the log once it is undone, and
//! undoing it twice is harmless, so an undo that is killed is finished by running it again.

mod choose;
pub mod log;
#[cfg(feature = "serve")]
pub mod versions;

use std::collections::{BTreeSet, HashMap};
use std::fmt;
use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use serde::Serialize;

use super::edit::locked::{Editor, LockedNotes, with_locked_notes};
use super::file::note;
use super::index::card::Standing;
use super::index::{Index, lookup};
use super::report::{self, NoteView};
use super::sidecar_of;
use crate::sys::clock::Time;
use crate::sys::disk::{self, Durability, Unsynced};
use crate::sys::fault;
use log::{Actor, FileState, Step, StepRow};

/// The result of `notes undo`.
#[derive(Serialize)]
pub struct Undone {
    /// Who made the change that was taken back, and when.
    pub by: Actor,
    pub at: Time,
    /// The notes that were changed back, as they are now.
    pub restored: Vec<NoteView>,
    /// The notes that the change had created, as they were.
    pub removed: Vec<NoteView>,
}

/// Takes back the last operation or, given a note's name, the last change to that note.
pub fn undo(editor: Editor<'_>, name: Option<&str>) -> Result<Undone> {
    with_locked_notes(editor.for_upkeep(), |locked| {
        let rows = locked.notes.log.steps()?;
        let chosen = match (choose::unfinished_undo(&rows), name) {
            (Some(left), _) => left,
            (None, None) => choose::last_operation(&rows).context("there is nothing to undo")?,
            (None, Some(name)) => {
                let index = locked.notes.index();
                let path = lookup::find_file(index, name)?;
                choose::last_change_to(&rows, index.relative(&path))
                    .with_context(|| format!("no change to `{name}` is left to undo"))?
            }
        };
        let steps = Vec::from_iter(chosen.into_iter().rev().map(|step| &rows[step]));
        take_back(locked, &steps)
    })
}

/// Takes back one operation, whatever has been done to other notes since.
#[cfg(feature = "serve")]
pub fn undo_operation(editor: Editor<'_>, operation: log::Operation) -> Result<Undone> {
    with_locked_notes(editor.for_upkeep(), |locked| {
        let rows = locked.notes.log.steps()?;
        let chosen = choose::operation(&rows, operation);
        let steps = Vec::from_iter(chosen.into_iter().rev().map(|step| &rows[step]));
        take_back(locked, &steps)
    })
}

/// Takes back `steps`, which are newest first.
fn take_back(locked: &LockedNotes<'_>, steps: &[&StepRow]) -> Result<Undone> {
    let Editor {
        notebook, scrubber, ..
    } = locked.editor;
    let first = steps.last().context("there is nothing to undo")?;
    let mut rehearsal = Rehearsal::new(&notebook.root);
    let mut were_taken = Vec::new();
    for row in steps {
        were_taken.push(rehearsal.undo(&row.did)?);
    }

    locked.schedule_reindex()?;
    locked.notes.log.undoing(steps)?;
    let mut unsynced = Unsynced::default();
    for (row, was_taken) in steps.iter().zip(were_taken) {
        let removed = undo_step(&notebook.root, &row.did, was_taken, &mut unsynced)?;
        fault::kill_point("note-undone");
        locked.notes.log.undid(row, removed)?;
    }
    unsynced.sync()?;

    let (before, after) = (locked.notes.index(), Index::open(notebook)?);
    let view = |index: &Index, file: &PathBuf| {
        let card = index.card_at_path(&notebook.root.join(file))?;
        Some(report::view(scrubber, index, card))
    };
    let undone = Undone {
        by: first.operation.by,
        at: first.ts,
        restored: rehearsal
            .restored()
            .filter_map(|file| view(&after, file))
            .collect(),
        removed: rehearsal
            .removed
            .iter()
            .filter_map(|file| view(before, file))
            .collect(),
    };
    let in_use = undone
        .restored
        .iter()
        .filter(|note| note.standing == Standing::Live);
    locked.schedule_handoff(in_use.map(|note| note.id.clone()).collect())?;
    Ok(undone)
}

/// Undoes one step on the disk, and returns the text of a note that this removes. Of a step that was
/// not taken, or was undone before, only its sidecar may be left to deal with.
fn undo_step(
    root: &Path,
    step: &Step,
    was_taken: bool,
    unsynced: &mut Unsynced,
) -> Result<Option<String>> {
    match step {
        Step::Wrote {
            file,
            before: Some(before),
            ..
        } => {
            let path = disk::link_target(&root.join(file));
            if was_taken {
                disk::replace(&path, before.text.as_bytes(), Durability::ContentSynced)?;
                unsynced.add_name(&path);
            }
            if let Some(modified) = before.modified {
                File::open(&path)?.set_modified(modified.into())?;
            }
        }
        Step::Wrote {
            file, before: None, ..
        } => {
            let path = root.join(file);
            let text = disk::read_text(&path, note::MAX_NOTE_BYTES)?;
            disk::remove(&path)?;
            disk::remove(&sidecar_of(&path))?;
            unsynced.add_name(&path);
            return Ok(text);
        }
        Step::Moved { from, to, sidecar } if from != to => {
            let (from, to) = (root.join(from), root.join(to));
            if sidecar_of(&to).exists() {
                disk::rename(&sidecar_of(&to), &root.join(sidecar))?;
            }
            if was_taken {
                disk::rename(&to, &from)?;
            }
            unsynced.add_name(&from);
        }
        Step::Moved { .. } | Step::Nothing | Step::Undoing { .. } | Step::Undid { .. } => {}
    }
    Ok(None)
}

/// An undo that is tried in memory, to find a file that has changed since before any is touched.
struct Rehearsal<'a> {
    root: &'a Path,
    /// Each file that has been looked at, or `None` where there is none.
    files: HashMap<PathBuf, Option<RehearsedFile>>,
    /// The present paths of the notes that the undo removes.
    removed: BTreeSet<PathBuf>,
}

struct RehearsedFile {
    version: String,
    /// Where the file is on the disk now.
    path: PathBuf,
}

impl<'a> Rehearsal<'a> {
    fn new(root: &'a Path) -> Self {
        Self {
            root,
            files: HashMap::new(),
            removed: BTreeSet::new(),
        }
    }

    /// Undoes a step, and returns whether it had been taken. Fails if its file has changed since.
    fn undo(&mut self, step: &Step) -> Result<bool> {
        match step {
            Step::Wrote {
                file,
                before,
                written,
                ..
            } => self.undo_write(file, before.as_ref(), written),
            Step::Moved { from, to, .. } if from != to => {
                match (self.take(from)?, self.take(to)?) {
                    (Some(_), Some(_)) => bail!(ChangedSince(from.clone())),
                    (None, None) => bail!(ChangedSince(to.clone())),
                    (still_there, moved) => {
                        let was_taken = moved.is_some();
                        self.files.insert(from.clone(), still_there.or(moved));
                        Ok(was_taken)
                    }
                }
            }
            Step::Moved { .. } | Step::Nothing | Step::Undoing { .. } | Step::Undid { .. } => {
                Ok(false)
            }
        }
    }

    fn undo_write(
        &mut self,
        file: &Path,
        before: Option<&FileState>,
        written: &str,
    ) -> Result<bool> {
        let earlier = before.map(|before| note::version_of(&before.text));
        let now = self.take(file)?;
        let version = now.as_ref().map(|now| now.version.as_str());
        let was_taken = version == Some(written);
        if !was_taken && version != earlier.as_deref() {
            bail!(ChangedSince(file.to_owned()));
        }
        match (now, earlier) {
            (Some(now), Some(version)) => {
                let restored = RehearsedFile { version, ..now };
                self.files.insert(file.to_owned(), Some(restored));
            }
            (Some(now), None) => _ = self.removed.insert(now.path),
            (None, _) => {}
        }
        Ok(was_taken)
    }

    /// Takes a file out of the rehearsal, and leaves its place empty.
    fn take(&mut self, file: &Path) -> Result<Option<RehearsedFile>> {
        if let Some(known) = self.files.insert(file.to_owned(), None) {
            return Ok(known);
        }
        let text = disk::read_text(&self.root.join(file), note::MAX_NOTE_BYTES)?;
        Ok(text.map(|text| RehearsedFile {
            version: note::version_of(&text),
            path: file.to_owned(),
        }))
    }

    /// Returns the paths that the notes have after the undo, in order.
    fn restored(&self) -> impl Iterator<Item = &PathBuf> {
        let present = self.files.iter().filter(|(_, file)| file.is_some());
        BTreeSet::from_iter(present.map(|(path, _)| path)).into_iter()
    }
}

/// The error for an undo that would lose a later change to this file, which is relative to the knowledge base.
#[derive(Debug)]
pub struct ChangedSince(pub PathBuf);

impl fmt::Display for ChangedSince {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{} has changed since, so nothing was undone; `notes undo ID` takes back the last change to one note, unless that was made by hand",
            self.0.display()
        )
    }
}
