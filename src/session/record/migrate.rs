//! Reads a session's record in format 1, which kept parts of it in `contexts/`. The record is written
//! in format 2 when it next changes.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::slice;

use anyhow::Result;
use serde::Deserialize;

use super::VERSION;
use crate::ids::NoteId;
use crate::session::record::SessionRecord;
use crate::session::record::context::AgentContext;
use crate::session::record::events::Events;
use crate::session::record::hook_facts::PromptKey;
use crate::sys::clock::Time;
use crate::sys::{clock, json};

/// The content of `<session>.guarded` or of `<session>.prompt`.
#[derive(Default, Deserialize)]
#[serde(default)]
struct OldContextFile {
    reminded: BTreeMap<String, BTreeSet<NoteId>>,
    given_at: BTreeMap<NoteId, Time>,
    events: Events,
    prompt: Option<PromptKey>,
}

/// Adds a session's files in `contexts` to its old marker, which may be missing.
pub(super) fn add_other_files(
    marker: Option<SessionRecord>,
    session: &str,
    contexts: &Path,
) -> Result<Option<SessionRecord>> {
    let path = json::path_for(contexts, session);
    let context: Option<AgentContext> = json::load(&path).unwrap_or(None);
    let guarded: OldContextFile = json::load_or_default(&path.with_extension("guarded"));
    if marker.is_none() && context.is_none() && guarded.events.is_empty() {
        return Ok(None);
    }
    let mut record = marker.unwrap_or_else(|| SessionRecord::new(session, clock::now()));
    record.version = VERSION;
    if let Some(context) = context {
        record.set_context(session, &context)?;
    }
    for (note, at) in &guarded.given_at {
        record.add_given(slice::from_ref(note), *at);
    }
    for (context, notes) in &guarded.reminded {
        for note in notes {
            let state = record.guards.state_mut(note);
            state.context_mut(context).is_quiet_until_prompt = true;
        }
    }
    record.guard_events = guarded.events;
    record.last_prompt =
        json::load_or_default::<OldContextFile>(&path.with_extension("prompt")).prompt;
    Ok(Some(record))
}
