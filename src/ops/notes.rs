//! A person's changes to the notes.

use std::collections::HashSet;
use std::path::PathBuf;

use anyhow::Result;
use serde::Serialize;

use crate::app::App;
use crate::base::clock;
use crate::model::names::NoteId;
use crate::model::row::NoteChanges;
use crate::notes::card::Standing;
use crate::notes::index::Index;
use crate::notes::lookup;
use crate::notes::note::Note;
use crate::notes::operations::{Operations, Retirement};
use crate::state::journal::QueueLock;

#[derive(Serialize)]
pub struct Moved {
    pub id: NoteId,
    pub path: PathBuf,
}

/// Puts held or retired notes into use.
pub fn accept(app: &App, names: &[String]) -> Result<Vec<Moved>> {
    let lock = QueueLock::take(&app.state)?;
    let mut notes = Operations::open(&app.notebook, &lock)?;
    let mut moved = Vec::new();
    for Named { id, standing, note } in named(notes.index(), names)? {
        if standing != Standing::Live {
            let changes = NoteChanges {
                created: vec![id.clone()],
                ..NoteChanges::default()
            };
            owe_reflect(app, &changes, &lock)?;
        }
        moved.push(Moved {
            id,
            path: notes.accept(note)?,
        });
    }
    Ok(moved)
}

/// Takes notes out of use for good.
pub fn retire(app: &App, names: &[String], reason: &str) -> Result<Vec<Moved>> {
    let lock = QueueLock::take(&app.state)?;
    let mut notes = Operations::open(&app.notebook, &lock)?;
    let retirement = Retirement {
        by_answer: None,
        reason: &app.scrubber.clean(reason),
        at: clock::now(),
    };
    let mut moved = Vec::new();
    for Named { id, note, .. } in named(notes.index(), names)? {
        let changes = NoteChanges {
            archived: vec![id.clone()],
            ..NoteChanges::default()
        };
        owe_reflect(app, &changes, &lock)?;
        let path = notes.retire(&id, note, &retirement)?;
        moved.push(Moved { id, path });
    }
    Ok(moved)
}

struct Named {
    id: NoteId,
    standing: Standing,
    note: Note,
}

/// Each note that the names mean, once. It fails, before anything is changed, unless all are known.
fn named(index: &Index, names: &[String]) -> Result<Vec<Named>> {
    let mut notes = Vec::new();
    let mut seen = HashSet::new();
    for name in names {
        let card = lookup::find(index, name)?;
        if seen.insert(&card.file) {
            notes.push(Named {
                id: card.id.clone(),
                standing: card.standing,
                note: index.read(card)?,
            });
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
