//! Locked access to the notes, for the length of one command.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::Serialize;

use super::operations::Operations;
use crate::config::Config;
use crate::ids::NoteId;
use crate::notes::Notebook;
use crate::notes::index::card::Card;
use crate::notes::index::{IndexedNote, lookup};
use crate::notes::report::{self, NoteView};
use crate::notes::search::meaning::model_commands;
use crate::notes::undo::log::{Actor, Operation};
use crate::scrub::Scrubber;
use crate::store::State;
use crate::store::handoff::{Handoff, reflect_cli};
use crate::store::journal::QueueLock;
use crate::store::ledger::row::NoteChanges;

/// A note's state after a command has changed it.
#[derive(Serialize)]
pub struct ChangedNote {
    #[serde(flatten)]
    pub note: NoteView,
    /// The other notes that the change retired.
    pub retired: Vec<NoteId>,
}

/// What a change to the notes needs: the lock and the hand-off are in the state folder.
#[derive(Clone, Copy)]
pub struct Editor<'a> {
    pub config: &'a Config,
    pub state: &'a State,
    pub notebook: &'a Notebook,
    pub scrubber: &'a Scrubber,
    /// All that is done through one editor is undone together.
    pub operation: Operation,
}

impl Editor<'_> {
    /// Returns an editor for work that `notes undo` passes over.
    pub fn for_upkeep(self) -> Self {
        Self {
            operation: Operation::new(Actor::Upkeep),
            ..self
        }
    }
}

/// The notes, opened for changes while the queue lock is held.
pub struct LockedNotes<'a> {
    pub editor: Editor<'a>,
    lock: &'a QueueLock<'a>,
    pub notes: Operations<'a>,
}

/// A reference to a note that a command has named. The note is read only just before it is changed,
/// since the change to an earlier note may have edited or moved it.
pub struct NoteRef {
    id: NoteId,
    path: PathBuf,
}

/// Runs `work` on the notes with the queue lock held, and then updates the search vectors.
pub fn with_locked_notes<T>(
    editor: Editor<'_>,
    work: impl FnOnce(&mut LockedNotes<'_>) -> Result<T>,
) -> Result<T> {
    let mut adding = None;
    if reflect_cli(editor.config).is_some() {
        adding = Some(editor.state.handoff.lock_reflect_add()?);
    }
    let lock = QueueLock::take(editor.state)?;
    let mut locked = LockedNotes {
        editor,
        lock: &lock,
        notes: Operations::open(editor.notebook, editor.operation, &lock)?,
    };
    let result = work(&mut locked);
    if result.is_ok() {
        locked.notes.log.end_command()?;
    }
    locked.notes.finish()?;
    drop((lock, adding));
    model_commands::refresh_vectors_after_command(&editor.config.settings, editor.notebook);
    result
}

impl LockedNotes<'_> {
    /// Resolves `names` to notes, without duplicates. Fails on an unknown name, before anything is
    /// changed.
    pub fn resolve_names(&self, names: &[String]) -> Result<Vec<NoteRef>> {
        let (mut notes, mut seen) = (Vec::new(), HashSet::new());
        for name in names {
            let card = lookup::find(self.notes.index(), name)?;
            if seen.insert(&card.id) {
                notes.push(self.note_ref(card));
            }
        }
        Ok(notes)
    }

    pub fn note_ref(&self, card: &Card) -> NoteRef {
        NoteRef {
            id: card.id.clone(),
            path: self.notes.index().path(card),
        }
    }

    pub fn card(&self, named: &NoteRef) -> Result<&Card> {
        let index = self.notes.index();
        let card = index
            .card_at_path(&named.path)
            .or_else(|| index.get(&named.id));
        card.with_context(|| format!("{} has been moved", named.id))
    }

    pub fn read(&self, named: &NoteRef) -> Result<IndexedNote> {
        self.notes.index().load(self.card(named)?)
    }

    /// Reads the one note that a command names.
    pub fn find(&self, name: &str) -> Result<IndexedNote> {
        let index = self.notes.index();
        index.load(lookup::find(index, name)?)
    }

    /// Returns the command's result for the note that is now at `path`.
    pub fn report(&self, path: &Path) -> Result<ChangedNote> {
        let index = self.notes.index();
        let card = index.card_at_path(path);
        let card = card.with_context(|| format!("{} is no sound note", path.display()))?;
        Ok(ChangedNote {
            note: report::view(self.editor.scrubber, index, card),
            retired: Vec::new(),
        })
    }

    /// Records that new notes in use must be handed off to reflect. Call this and
    /// [`Self::schedule_reindex`] before making the change: a crash between the two then costs one
    /// needless reindex, and does not leave a retired note in reflect's index.
    pub fn schedule_handoff(&self, created: Vec<NoteId>) -> Result<()> {
        if created.is_empty() {
            return Ok(());
        }
        let changes = NoteChanges {
            created,
            ..NoteChanges::default()
        };
        self.update_handoff(|owed| owed.with(&changes))
    }

    /// Records that reflect must reindex every note, because a note was edited or retired.
    pub fn schedule_reindex(&self) -> Result<()> {
        self.update_handoff(Handoff::with_forced_reindex)
    }

    fn update_handoff(&self, add: impl FnOnce(Handoff) -> Handoff) -> Result<()> {
        let handoff = &self.editor.state.handoff;
        match handoff.pending_if_in_use(self.editor.config) {
            Some(owed) => handoff.save(&add(owed), self.lock),
            None => Ok(()),
        }
    }
}
