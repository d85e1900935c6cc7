//! The record of guard matches in one session and its sub-agents.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use chrono::SubsecRound;
use serde::{Deserialize, Serialize};

use crate::ids::NoteId;
use crate::session::record::context::{ContextFile, Contexts};
use crate::session::record::events::{Events, NoteEvent};
use crate::sys::clock::Time;
use crate::sys::json;

const EXTENSION: &str = "guarded";

/// The guard matches of one session and its sub-agents.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct GuardRecord {
    /// For each agent context, the notes whose guards have denied a tool call since the context
    /// began or was compacted.
    pub reminded: BTreeMap<String, BTreeSet<NoteId>>,
    /// When each note's guard first denied a tool call. A denial gives the agent that note.
    pub given_at: BTreeMap<NoteId, Time>,
    pub events: Events,
}

impl GuardRecord {
    /// Records that a tool call matched a note's guard. Returns whether this is the note's first
    /// match in the context.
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

    /// Reads a session's record without the lock, and creates no file. Most sessions have none.
    pub fn read(contexts: &Contexts, session: &str) -> Self {
        json::load_or_default(&contexts.path_with(session, EXTENSION))
    }

    /// Locks a session's record. The file is small enough for a tool call to wait for it.
    pub fn lock(contexts: &Contexts, session: &str) -> Result<ContextFile<Self>> {
        ContextFile::lock(contexts.path_with(session, EXTENSION))
    }
}
