//! A person's changes to the notes.

use std::collections::HashSet;
use std::path::PathBuf;

use anyhow::Result;
use serde::Serialize;

use crate::app::App;
use crate::base::clock;
use crate::model::names::NoteId;
use crate::model::row::NoteChanges;
use crate::notes::accept::{self, Accepted};
use crate::notes::card::Standing;
use crate::notes::index::{Found, Index};
use crate::notes::lookup;
use crate::notes::operations::{Operations, RetiredBy, Retirement};
use crate::state::journal::QueueLock;

#[derive(Serialize)]
pub struct Moved {
    pub id: NoteId,
    pub path: PathBuf,
    /// The notes that went out of use because this one was accepted.
    pub retired: Vec<NoteId>,
}

/// Puts held or retired notes into use.
pub fn accept(app: &App, names: &[String]) -> Result<Vec<Moved>> {
    let lock = QueueLock::take(&app.state)?;
    let mut notes = Operations::open(&app.notebook, &lock)?;
    let mut moved = Vec::new();
    for found in named(notes.index(), names)? {
        let id = found.id.clone();
        if found.standing != Standing::Live {
            let changes = NoteChanges {
                created: vec![id.clone()],
                archived: found.note.front.targets(),
                ..NoteChanges::default()
            };
            owe_reflect(app, &changes, &lock)?;
        }
        let Accepted { path, retired } = accept::accept(&mut notes, found)?;
        moved.push(Moved { id, path, retired });
    }
    Ok(moved)
}

/// Takes notes out of use for good.
pub fn retire(app: &App, names: &[String], reason: &str) -> Result<Vec<Moved>> {
    let lock = QueueLock::take(&app.state)?;
    let mut notes = Operations::open(&app.notebook, &lock)?;
    let retirement = Retirement {
        by: RetiredBy::Person,
        reason: &app.scrubber.clean(reason),
        at: clock::now(),
    };
    let mut moved = Vec::new();
    for Found { id, note, .. } in named(notes.index(), names)? {
        let changes = NoteChanges {
            archived: vec![id.clone()],
            ..NoteChanges::default()
        };
        owe_reflect(app, &changes, &lock)?;
        let path = notes.retire(&id, note, &retirement)?;
        moved.push(Moved {
            id,
            path,
            retired: Vec::new(),
        });
    }
    Ok(moved)
}

/// Each note that the names mean, once. It fails, before anything is changed, unless all are known.
fn named(index: &Index, names: &[String]) -> Result<Vec<Found>> {
    let mut notes = Vec::new();
    let mut seen = HashSet::new();
    for name in names {
        let card = lookup::find(index, name)?;
        if seen.insert(&card.file) {
            notes.push(index.found(card)?);
        }
    }
    Ok(notes)
}

/// Records what reflect must be told. It is done before the change, since a crash between the two
/// then costs one needless reindex, and does not leave a retired note in reflect's index.
fn owe_reflect(app: &App, changes: &NoteChanges, lock: &QueueLock<'_>) -> Result<()> {
    match crate::reflect::handoff::owed(app) {
        Some(owed) => app.state.outbox.save(&owed.with(changes), lock),
        None => Ok(()),
    }
}
