//! `notes accept`, `restore` and `retire` with `--all`: one operation on every note that passes a filter.

use anyhow::{Result, ensure};

use super::commands::{self, ChangedNote};
use super::locked::{Editor, LockedNotes, NoteRef, with_locked_notes};
use super::successors;
use crate::notes::file::lesson::ProposalKind;
use crate::notes::index::Index;
use crate::notes::index::card::{Card, Standing};
use crate::notes::index::coverage::Coverage;
use crate::project::Project;

/// Which notes an operation with `--all` is for.
pub struct Every {
    pub state: NoteState,
    pub filed: Filed,
    pub kind: Option<ProposalKind>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum NoteState {
    InUse,
    Held,
    /// Retired by the user, and neither refused, reversed nor merged.
    Retired,
}

/// Where the notes are filed.
pub enum Filed {
    Anywhere,
    Globally,
    /// Under this project itself. The global notes are every project's, so they are left alone.
    Under(Project),
}

/// The result of accepting many notes, of which some may have failed.
#[derive(Default)]
pub struct AcceptedMany {
    pub changed: Vec<ChangedNote>,
    pub failures: Vec<String>,
}

/// Accepts or restores the notes, oldest first. A proposal that can no longer be carried out stays held.
pub fn accept(editor: Editor<'_>, every: &Every) -> Result<AcceptedMany> {
    with_locked_notes(editor, |locked| {
        let notes = every.select(locked);
        commands::schedule_for_accepting(locked, &notes)?;
        let mut accepted = AcceptedMany::default();
        for named in &notes {
            match commands::accept_one(locked, named) {
                Ok(changed) => accepted.changed.push(changed),
                Err(error) => accepted.failures.push(format!("{error:#}")),
            }
        }
        // An operation that failed altogether is not one to undo.
        ensure!(
            !accepted.changed.is_empty() || accepted.failures.is_empty(),
            accepted.failures.join(". ")
        );
        Ok(accepted)
    })
}

pub fn retire(editor: Editor<'_>, every: &Every, reason: &str) -> Result<Vec<ChangedNote>> {
    with_locked_notes(editor, |locked| {
        commands::retire_all(
            locked,
            &every.select(locked),
            &editor.scrubber.clean(reason),
        )
    })
}

impl Every {
    fn select(&self, locked: &LockedNotes<'_>) -> Vec<NoteRef> {
        let index = locked.notes.index();
        let coverage = match &self.filed {
            Filed::Under(project) => Some(Coverage::new(index, Some(project))),
            Filed::Anywhere | Filed::Globally => None,
        };
        let mut cards = Vec::from_iter(index.cards());
        cards.retain(|card| {
            self.state.includes(index, card)
                && self.kind.is_none_or(|kind| card.links().kind == kind)
                && coverage.as_ref().is_none_or(|it| it.owns(card))
                && (card.project.is_none() || !matches!(self.filed, Filed::Globally))
        });
        cards.sort_by_key(|card| (card.created, &card.file));
        cards
            .into_iter()
            .map(|card| locked.note_ref(card))
            .collect()
    }
}

impl NoteState {
    fn includes(self, index: &Index, card: &Card) -> bool {
        match self {
            Self::InUse => card.standing == Standing::Live,
            Self::Held => card.standing == Standing::Held,
            Self::Retired => successors::is_restored_with_others(index, card),
        }
    }
}
