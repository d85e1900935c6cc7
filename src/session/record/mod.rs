//! A session's record, `status/<session>.json`, with all that the hooks and the drain keep of it.
//!
//! Two things are kept by transcript instead, since they must outlive the record and survive a power
//! cut: the [`cursor`], and the [`hook_facts`] that decide whether a transcript may be sent.

pub mod context;
pub mod cursor;
pub mod events;
pub mod folder;
pub mod guards;
pub mod hook_facts;
pub mod marker;
mod migrate;

use std::collections::BTreeMap;
use std::ops::Not;
use std::time::Duration;

use anyhow::Result;
use chrono::SubsecRound;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::ids::{NoteId, SESSION_CHARS};
use crate::scrub::Scrubber;
use crate::session::record::context::AgentContext;
use crate::session::record::events::Events;
use crate::session::record::guards::GuardRecord;
use crate::session::record::hook_facts::PromptKey;
use crate::session::record::marker::{
    Captured, Learning, SessionLocation, SessionState, SessionStatus, StartRecall,
};
use crate::sys::clock::Time;
use crate::sys::{clock, text};

const VERSION: u32 = 2;
/// The most agent contexts in one record. A sub-agent that is dropped may be given a note again.
const MAX_CONTEXTS: usize = 32;

/// One session's status marker, the notes that it was given, and what its guards remember.
#[derive(Serialize, Deserialize)]
pub struct SessionRecord {
    version: u32,
    #[serde(rename = "run_id")]
    pub session: String,
    pub state: SessionState,
    #[serde(with = "clock::seconds")]
    pub updated_at: Time,
    pub last_error: Option<String>,
    #[serde(default)]
    pub transcript_path: String,
    pub captured: Captured,
    pub recall: StartRecall,
    #[serde(rename = "reflect")]
    pub learning: Learning,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub first_seen: Option<SessionLocation>,
    /// The notes that the session was given, apart from those recalled at its last start.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    given_before: Vec<NoteId>,
    /// When each note was first given, for the notes that the session did not have from its
    /// beginning.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub given_at: BTreeMap<NoteId, Time>,
    /// The session's note events that are already in the event log.
    #[serde(default, skip_serializing_if = "Events::is_empty")]
    pub logged: Events,
    /// The note events that its guards have seen.
    #[serde(default, skip_serializing_if = "Events::is_empty")]
    pub guard_events: Events,
    #[serde(default, skip_serializing_if = "GuardRecord::is_empty")]
    pub guards: GuardRecord,
    /// The hash of the latest prompt, for a harness that reports only afterwards who wrote a prompt.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub last_prompt: Option<PromptKey>,
    /// Whether this record replaced a damaged one, so that the session's project is in doubt.
    #[serde(default, skip_serializing_if = "Not::not")]
    was_damaged: bool,
    /// The [`AgentContext`] of the session and of each sub-agent, by id, the latest last. A hook parses
    /// only its own.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    contexts: Vec<(String, Box<RawValue>)>,
}

impl SessionRecord {
    pub fn new(session: &str, now: Time) -> Self {
        Self {
            version: VERSION,
            session: text::head(session, SESSION_CHARS).to_owned(),
            state: SessionState::Active,
            updated_at: now,
            last_error: None,
            transcript_path: String::new(),
            captured: Captured::default(),
            recall: StartRecall::default(),
            learning: Learning::not_begun(now),
            first_seen: None,
            given_before: Vec::new(),
            given_at: BTreeMap::new(),
            logged: Events::default(),
            guard_events: Events::default(),
            guards: GuardRecord::default(),
            last_prompt: None,
            was_damaged: false,
            contexts: Vec::new(),
        }
    }

    /// Records the notes that were recalled at a start of the session.
    pub fn set_recall(&mut self, recall: StartRecall) {
        self.given_before = self.given();
        self.given_before.retain(|id| !recall.sources.contains(id));
        self.recall = recall;
    }

    /// Records notes that were given at any time other than a start, or to a sub-agent.
    pub fn add_given(&mut self, ids: &[NoteId], at: Time) {
        let at = at.trunc_subsecs(0);
        for id in ids {
            if let Some(earliest) = self.given_at.get_mut(id) {
                *earliest = at.min(*earliest);
            } else if !self.given_before.contains(id) && !self.recall.sources.contains(id) {
                self.given_before.push(id.clone());
                self.given_at.insert(id.clone(), at);
            }
        }
    }

    /// Returns every note that the session has been given.
    pub fn given(&self) -> Vec<NoteId> {
        [&self.given_before[..], &self.recall.sources].concat()
    }

    pub fn context(&self, id: &str) -> Option<AgentContext> {
        let (_, context) = self.contexts.iter().find(|(its_id, _)| its_id == id)?;
        serde_json::from_str(context.get()).ok()
    }

    pub fn set_context(&mut self, id: &str, context: &AgentContext) -> Result<()> {
        self.contexts.retain(|(its_id, _)| its_id != id);
        if self.contexts.len() >= MAX_CONTEXTS
            && let Some(oldest) = self.contexts.iter().position(|(id, _)| *id != self.session)
        {
            self.contexts.remove(oldest);
        }
        self.contexts
            .push((id.to_owned(), serde_json::value::to_raw_value(context)?));
        Ok(())
    }

    /// Drops the parts that hold the words of rules from a record that is to be shown.
    pub fn without_contexts(self) -> Self {
        Self {
            contexts: Vec::new(),
            guards: GuardRecord::default(),
            ..self
        }
    }

    pub fn status(&self) -> SessionStatus {
        self.learning.status
    }

    pub fn set_status(&mut self, status: SessionStatus, now: Time) {
        self.learning.status = status;
        self.learning.at = now;
    }

    /// Whether the session has had this status for longer than `limit`.
    pub fn is_stuck_in(&self, status: SessionStatus, limit: Duration, now: Time) -> bool {
        self.status() == status && clock::older_than(self.learning.at, limit, now)
    }
}

/// Returns a session id in its stored form: scrubbed, on one line and truncated.
pub fn session_name(id: &str, scrubber: &Scrubber) -> String {
    text::shorten(&text::one_line(&scrubber.clean(id)), SESSION_CHARS)
}
