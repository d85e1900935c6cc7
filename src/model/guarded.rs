//! What the guards have seen of one session and its sub-agents.

use std::collections::{BTreeMap, BTreeSet};

use chrono::SubsecRound;
use serde::{Deserialize, Serialize};

use super::event::{Events, NoteEvent};
use super::names::NoteId;
use crate::base::clock::Time;

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Guarded {
    /// For each context, the notes that have denied it a call since it began or was compacted.
    pub reminded: BTreeMap<String, BTreeSet<NoteId>>,
    /// When each note first denied a call, which gives the agent that note.
    pub given_at: BTreeMap<NoteId, Time>,
    pub events: Events,
}

impl Guarded {
    /// Takes in that a call matches a note's guard. Returns whether it is the context's first.
    pub fn add_match(&mut self, context: &str, note: &NoteId, now: Time) -> bool {
        let reminded = self.reminded.entry(context.to_owned()).or_default();
        let is_first = reminded.insert(note.clone());
        if is_first {
            self.given_at
                .entry(note.clone())
                .or_insert(now.trunc_subsecs(0));
            self.events.add(NoteEvent::Given, note);
            self.events.add(NoteEvent::Reminded, note);
        } else {
            self.events.add(NoteEvent::Ignored, note);
        }
        is_first
    }
}
