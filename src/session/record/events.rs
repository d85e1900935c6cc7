//! The events that happen to a note in a session, which show whether the note works.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use strum::Display;

use crate::ids::NoteId;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Display, Serialize, Deserialize)]
#[strum(serialize_all = "lowercase")]
#[serde(rename_all = "lowercase")]
pub enum NoteEvent {
    /// The user stated the lesson to an agent that had not been given the note.
    Taught,
    Given,
    /// The note's guard showed the rule with a call's result.
    Mentioned,
    /// The note's guard denied a tool call, or sent the agent back.
    Reminded,
    /// The agent was reminded, and did not override the guard.
    Heeded,
    /// The agent overrode the guard: it repeated a denied call, or finished with a step still missing.
    Ignored,
    /// The user had to state the lesson again, to an agent that had been given the note.
    Repeated,
    /// The session took the note out of use.
    Reversed,
}

/// The notes that each event happened to in one session. An event counts once in a session.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Events(BTreeMap<NoteEvent, BTreeSet<NoteId>>);

impl Events {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn add(&mut self, event: NoteEvent, note: &NoteId) {
        self.0.entry(event).or_default().insert(note.clone());
    }

    pub fn add_all(&mut self, other: &Self) {
        for (event, note) in other.each() {
            self.add(event, note);
        }
    }

    pub fn has(&self, event: NoteEvent, note: &NoteId) -> bool {
        self.0.get(&event).is_some_and(|notes| notes.contains(note))
    }

    pub fn by_event(&self) -> &BTreeMap<NoteEvent, BTreeSet<NoteId>> {
        &self.0
    }

    pub fn each(&self) -> impl Iterator<Item = (NoteEvent, &NoteId)> {
        let events = self.0.iter();
        events.flat_map(|(event, notes)| notes.iter().map(|note| (*event, note)))
    }

    /// Whether the note was ignored or repeated in this session, in which case no reminder there
    /// counts as heeded.
    pub fn shows_failure_of(&self, note: &NoteId) -> bool {
        self.has(NoteEvent::Ignored, note) || self.has(NoteEvent::Repeated, note)
    }
}
