//! The notes, open and locked for one command.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::Serialize;

use crate::app::App;
use crate::model::handoff::Handoff;
use crate::model::names::NoteId;
use crate::model::row::NoteChanges;
use crate::notes::card::Card;
use crate::notes::index::Found;
use crate::notes::lookup;
use crate::notes::operations::Operations;
use crate::ops::model;
use crate::reflect::handoff;
use crate::state::journal::QueueLock;
use crate::views::notes::{self, NoteView};

/// A note as a command has left it.
#[derive(Serialize)]
pub struct Changed {
    #[serde(flatten)]
    pub note: NoteView,
    /// The notes that went out of use for it.
    pub retired: Vec<NoteId>,
}

pub struct Desk<'a> {
    app: &'a App,
    lock: &'a QueueLock<'a>,
    pub notes: Operations<'a>,
}

/// A note that a command has named. It is read only when its turn comes, since the change to an
/// earlier one may have edited or moved it.
pub struct Named {
    id: NoteId,
    path: PathBuf,
}

/// Runs `work` with the lock held.
pub fn at_desk<T>(app: &App, work: impl FnOnce(&mut Desk<'_>) -> Result<T>) -> Result<T> {
    let mut adding = None;
    if handoff::reflect_cli(&app.config).is_some() {
        adding = Some(app.state.handoff.lock_adding()?);
    }
    let lock = QueueLock::take(&app.state)?;
    let result = work(&mut Desk {
        app,
        lock: &lock,
        notes: Operations::open(&app.notebook, &lock)?,
    });
    drop((lock, adding));
    model::after_a_command(app);
    result
}

impl Desk<'_> {
    /// Each note that the names mean, once. It fails, before anything is changed, unless all are known.
    pub fn named(&self, names: &[String]) -> Result<Vec<Named>> {
        let mut notes: Vec<Named> = Vec::new();
        for name in names {
            let card = lookup::find(self.notes.index(), name)?;
            if !notes.iter().any(|named| named.id == card.id) {
                notes.push(self.name(card));
            }
        }
        Ok(notes)
    }

    pub fn name(&self, card: &Card) -> Named {
        Named {
            id: card.id.clone(),
            path: self.notes.index().path(card),
        }
    }

    pub fn read(&self, named: &Named) -> Result<Found> {
        let index = self.notes.index();
        let card = index.at(&named.path).or_else(|| index.get(&named.id));
        index.found(card.with_context(|| format!("{} has been moved", named.id))?)
    }

    /// Reads the one note that a command names.
    pub fn find(&self, name: &str) -> Result<Found> {
        let index = self.notes.index();
        index.found(lookup::find(index, name)?)
    }

    /// The note that lies at `path` now.
    pub fn report(&self, path: &Path) -> Result<Changed> {
        let index = self.notes.index();
        let card = index.at(path);
        let card = card.with_context(|| format!("{} is no sound note", path.display()))?;
        Ok(Changed {
            note: notes::view(self.app, index, card),
            retired: Vec::new(),
        })
    }

    /// Records that reflect must be told of a new note in use. This and [`Self::owe_reindex`] come
    /// before the change, since a crash between the two then costs one needless reindex, and does not
    /// leave a retired note in reflect's index.
    pub fn owe_note(&self, id: &NoteId) -> Result<()> {
        let changes = NoteChanges {
            created: vec![id.clone()],
            ..NoteChanges::default()
        };
        self.owe(|owed| owed.with(&changes))
    }

    /// Records that reflect must read every note again, since one was edited or retired.
    pub fn owe_reindex(&self) -> Result<()> {
        self.owe(Handoff::with_forced_reindex)
    }

    fn owe(&self, add: impl FnOnce(Handoff) -> Handoff) -> Result<()> {
        match handoff::owed(self.app) {
            Some(owed) => self.app.state.handoff.save(&add(owed), self.lock),
            None => Ok(()),
        }
    }
}
