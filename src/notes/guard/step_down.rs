//! Turns a writer's reminder that is always overridden into a mention, and back when the user has to
//! repeat its rule.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use tracing::info;

use super::key::{self, GuardKey};
use crate::guard::patterns::GuardAction;
use crate::guard::{Author, StepDown};
use crate::ids::NoteId;
use crate::notes::Notebook;
use crate::notes::edit::operations::Operations;
use crate::notes::file::note::Note;
use crate::notes::undo::log::{Actor, Operation};
use crate::session::record::events::NoteEvent;
use crate::store::State;
use crate::store::journal::QueueLock;

const SESSIONS_RUNNING: usize = 5;

/// The sessions in which a note's guard has fired since the user last taught that note.
#[derive(Default)]
struct Firings {
    /// Each session, oldest first, with whether the agent overrode the guard in it.
    sessions: Vec<(String, bool)>,
    /// The session of that last teaching, which does not count.
    taught_in: String,
}

impl Firings {
    fn add(&mut self, event: NoteEvent, session: &str) {
        let known = self.sessions.iter().position(|(it, _)| it == session);
        match (event, known) {
            (NoteEvent::Taught | NoteEvent::Repeated, _) => {
                self.sessions.clear();
                session.clone_into(&mut self.taught_in);
            }
            (NoteEvent::Reminded, None) if session != self.taught_in => {
                self.sessions.push((session.to_owned(), false));
            }
            (NoteEvent::Ignored, Some(position)) => self.sessions[position].1 = true,
            _ => {}
        }
    }

    fn is_always_overridden(&self) -> bool {
        let latest = self.sessions.iter().rev();
        latest.take_while(|(_, overrode)| *overrode).count() >= SESSIONS_RUNNING
    }
}

/// Steps down the guards of those `overridden` notes that the event log shows to be always overridden.
pub fn apply(state: &State, notebook: &Notebook, overridden: &BTreeSet<NoteId>) -> Result<()> {
    if overridden.is_empty() {
        return Ok(());
    }
    let lock = QueueLock::take(state)?;
    let mut firings = BTreeMap::<&NoteId, Firings>::new();
    state.events.each_row(|row| {
        for note in overridden.iter().filter(|it| row.notes.contains(it)) {
            firings
                .entry(note)
                .or_default()
                .add(row.event, &row.session);
        }
    })?;
    firings.retain(|_, firings| firings.is_always_overridden());
    if firings.is_empty() {
        return Ok(());
    }
    let mut notes = Operations::open(notebook, Operation::new(Actor::Drain), &lock)?;
    for id in firings.into_keys() {
        let index = notes.index();
        let Some(Ok(mut note)) = index.get(id).map(|card| index.read(card)) else {
            continue;
        };
        if let Some(guard) = GuardKey::of(&note).into_valid()
            && guard.author == Author::WRITER
            && guard.action == GuardAction::Remind
            && key::try_set(
                &mut notes,
                &mut note,
                &guard.stepped_down(StepDown::Overridden),
            )?
        {
            info!(
                "the guard of {id} was overridden in {SESSIONS_RUNNING} sessions running, and is now a mention"
            );
        }
    }
    notes.finish().map(drop)
}

/// Makes a guard that was stepped down for being overridden a reminder again.
pub fn restore(notes: &mut Operations<'_>, note: &mut Note) -> Result<()> {
    let Some(mut guard) = GuardKey::of(note).into_valid() else {
        return Ok(());
    };
    if guard.author.stepped_down() == Some(StepDown::Overridden) {
        (guard.action, guard.author) = (GuardAction::Remind, Author::WRITER);
        key::try_set(notes, note, &guard)?;
    }
    Ok(())
}
