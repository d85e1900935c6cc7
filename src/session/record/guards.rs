//! What a session's guards remember between calls. It holds hashes, and never a command or a path.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Not;

use serde::{Deserialize, Serialize};

use crate::ids::NoteId;
use crate::session::transcript::push_bounded;
use crate::sys::text;

/// How many denied calls are remembered, for each guard and context. An agent makes fewer at once.
const MAX_DENIED: usize = 64;

/// A hash of a pattern that has matched, or of a call that was denied.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct MatchKey(u32);

impl MatchKey {
    pub fn of(kind: &str, text: &str) -> Self {
        Self(text::digest_number(format!("{kind} {text}")) as u32)
    }
}

/// The patterns of a guard's conditions that have matched. An edit removes the runs before it.
pub type Steps = BTreeSet<MatchKey>;

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct GuardRecord {
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    states: BTreeMap<NoteId, GuardState>,
    /// The notes for which the agent was sent back since the user's last prompt.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub sent_back: Vec<NoteId>,
    /// The mentions that wait for the end of a tool call, in a harness that takes none before it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub waiting_mentions: Vec<String>,
}

/// One guard's state. The session and its sub-agents share the steps, and each has its own quiet.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct GuardState {
    #[serde(skip_serializing_if = "Steps::is_empty")]
    pub steps: Steps,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub contexts: BTreeMap<String, ContextState>,
}

/// One guard's state for the session itself or for one sub-agent.
#[serde_with::apply(bool => #[serde(skip_serializing_if = "Not::not")])]
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ContextState {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub denied: Vec<MatchKey>,
    pub is_quiet_until_prompt: bool,
    pub is_quiet_until_edit: bool,
}

impl GuardRecord {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    pub fn has_state(&self, note: &NoteId) -> bool {
        self.states.contains_key(note)
    }

    pub fn state_mut(&mut self, note: &NoteId) -> &mut GuardState {
        self.states.entry(note.clone()).or_default()
    }

    /// Lets the guards fire again, since the user has spoken.
    pub fn begin_prompt(&mut self) {
        self.sent_back.clear();
        self.waiting_mentions.clear();
        for state in self.states.values_mut() {
            for context in state.contexts.values_mut() {
                context.denied.clear();
                context.is_quiet_until_prompt = false;
            }
        }
        self.drop_empty_states();
    }

    /// Lets the guards fire again in a context that has lost what they told it. The steps stay.
    pub fn forget_context(&mut self, context: &str) {
        for state in self.states.values_mut() {
            state.contexts.remove(context);
        }
        self.drop_empty_states();
    }

    pub fn drop_empty_states(&mut self) {
        self.states.retain(|_, state| {
            let contexts = &mut state.contexts;
            contexts.retain(|_, context| *context != ContextState::default());
            *state != GuardState::default()
        });
    }
}

impl GuardState {
    pub fn context_mut(&mut self, context: &str) -> &mut ContextState {
        self.contexts.entry(context.to_owned()).or_default()
    }

    /// Whether the guard is quiet. `is_editing` says that this very call is the new edit.
    pub fn is_quiet(&self, context: &str, is_editing: bool) -> bool {
        self.contexts
            .get(context)
            .is_some_and(|it| it.is_quiet_until_prompt || (it.is_quiet_until_edit && !is_editing))
    }

    pub fn has_denied(&self, context: &str, calls: &[MatchKey]) -> bool {
        self.contexts
            .get(context)
            .is_some_and(|it| calls.iter().any(|call| it.denied.contains(call)))
    }
}

impl ContextState {
    pub fn add_denied(&mut self, calls: &[MatchKey]) {
        for call in calls {
            if !self.denied.contains(call) {
                push_bounded(&mut self.denied, *call, MAX_DENIED);
            }
        }
    }
}
