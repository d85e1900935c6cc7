//! The interface that a harness implements so that its transcripts can be read, and the `Dialogue`
//! that collects what is read.

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::calls::{LinePosition, RecentCalls, ToolCall};
use super::recent::RecentTurns;
use super::tally::{ReadTally, SkipReason};
use super::type_field::TypeField;
use super::{OWN_RUN_MARKER, Turn, Voice};
use crate::session::record::cursor::{HarnessState, ReaderState};
use crate::session::tool_effect::{ToolEffect, ToolUse};

/// The command tags that start a session of reflect's own writer. When a user types `/reflect`, the
/// tag has a slash, so that session is learned from like any other.
const OWN_RUN_COMMANDS: [&str; 2] = [
    "<command-name>reflect</command-name>",
    "<command-name>plugly-reflect-memory</command-name>",
];

/// How many records at the start of a transcript are checked for signs of a writer's own session.
const OWN_RUN_RECORDS: u64 = 60;

/// One harness's transcript format. The sniffer and the reader are both built from the reader's
/// state that was saved with the cursor.
pub struct Format {
    pub harness: &'static str,
    /// The keys, exactly as they are written, under which a tool's record names its working folder.
    pub folder_keys: &'static [&'static str],
    pub sniffer: fn(&HarnessState) -> Box<dyn Sniffer>,
    pub reader: fn(&HarnessState) -> Box<dyn Reader>,
    /// Returns the part that the user wrote of the text that a prompt hook receives, if any.
    pub typed_part: fn(&str) -> Option<String>,
    /// Returns the tool calls in a record.
    pub calls: fn(&str) -> Option<Vec<ToolCall>>,
    /// Returns the commands and edits that a tool call performs, given the tool's name and
    /// arguments from a record or a hook.
    pub acts: fn(&str, &Value) -> Vec<ToolEffect>,
    /// Every record with a tool call holds one of these texts, so that no other need be parsed.
    pub call_signs: &'static [&'static str],
    /// The key, in quotes, under which the first record or a call's record names the git branch.
    pub branch_key: Option<&'static str>,
    pub is_mcp_tool: fn(&str) -> bool,
}

impl Format {
    /// Returns a tool call with its effects. Arguments that are JSON inside a string are decoded.
    pub fn tool_use(&self, name: String, mut arguments: Value) -> ToolUse {
        if let Some(Ok(decoded @ Value::Object(_))) = arguments.as_str().map(serde_json::from_str) {
            arguments = decoded;
        }
        ToolUse {
            effects: (self.acts)(&name, &arguments),
            name,
            arguments,
        }
    }
}

/// Classifies records without parsing them. Most of a transcript is tool output, which this fast
/// path skips.
pub trait Sniffer: Send {
    /// Decides from a few bytes whether a record can hold dialogue. `None` if the record is not in
    /// this format, or if only parsing can decide.
    fn sniff(&mut self, record: &[u8], opening: Option<TypeField<'_>>) -> Option<Sniffed>;
}

/// A sniffer's decision on a record.
#[derive(Clone, Copy, PartialEq)]
pub enum Sniffed {
    Skip,
    /// The record holds a tool call and no dialogue.
    Call,
    Parse,
}

impl Sniffed {
    pub fn parse_if(may_hold_dialogue: bool) -> Self {
        if may_hold_dialogue {
            Self::Parse
        } else {
            Self::Skip
        }
    }
}

/// Parses the records of one transcript format into dialogue.
pub trait Reader {
    /// Reads one record. Fails with [`SkipReason::UnknownRecord`] for a record of another format.
    fn read(&mut self, record: &str, dialogue: &mut Dialogue<'_>) -> Result<(), SkipReason>;

    /// Returns the state that the reader needs to resume here. [`save_state`] builds it from the
    /// reader's fields.
    fn memory(&self) -> HarnessState;
}

/// Serializes a reader's fields, to be saved with the cursor.
pub fn save_state(reader: &impl Serialize) -> HarnessState {
    match serde_json::to_value(reader) {
        Ok(Value::Object(fields)) => fields,
        _ => HarnessState::new(),
    }
}

/// Deserializes a reader from its saved fields, or returns a new reader if they are invalid.
pub fn restore_state<T: DeserializeOwned + Default>(memory: &HarnessState) -> T {
    T::deserialize(memory).unwrap_or_default()
}

/// Collects the turns, counts and session details that a reader finds in records.
pub struct Dialogue<'a> {
    state: &'a mut ReaderState,
    is_from_start: bool,
    pub(super) tally: ReadTally,
    pub recent: RecentTurns,
    /// The line that is being read.
    pub(super) line: LinePosition,
    calls: RecentCalls,
}

impl<'a> Dialogue<'a> {
    pub(super) fn new(state: &'a mut ReaderState, is_from_start: bool) -> Self {
        Self {
            state,
            is_from_start,
            tally: ReadTally::default(),
            recent: RecentTurns::default(),
            line: LinePosition::default(),
            calls: RecentCalls::default(),
        }
    }

    pub fn skip(&mut self, reason: SkipReason) {
        self.tally.leave_out(reason, 1);
    }

    /// Adds a turn, unless it is blank.
    pub fn add_turn(&mut self, mut turn: Turn) {
        if turn.text.trim().is_empty() {
            return;
        }
        if matches!(turn.voice, Voice::Person | Voice::Plan | Voice::Aside) {
            turn.calls = self.calls.clone();
        }
        turn.offset = self.line.start;
        self.recent.undo_sibling_of(&turn);
        self.recent.push(turn);
    }

    /// Records that the current line holds a tool call.
    pub fn record_call(&mut self) {
        self.calls.add(self.line);
    }

    /// Records that the user refused the tool call with this id.
    pub fn record_refusal(&mut self, call: Option<&str>) {
        self.tally.has_refusal = true;
        if let Some(id) = call {
            self.calls.refuse(id);
        }
    }

    /// Counts a user message whose text cannot be extracted.
    pub fn record_unreadable(&mut self) {
        self.skip(SkipReason::Unreadable);
    }

    /// Records that a program supplied the session's prompt, as with `claude -p`.
    pub fn record_headless(&mut self) {
        self.tally.headless = true;
    }

    /// Counts a message in the agent's role.
    pub fn record_reply(&mut self) {
        self.tally.messages += 1;
    }

    /// Counts a message in the user's role, whoever wrote it, and detects a writer's own session.
    pub fn record_prompt(&mut self, text: &str) {
        self.tally.messages += 1;
        self.tally.prompts += 1;
        if !self.is_from_start || self.tally.records > OWN_RUN_RECORDS {
            return;
        }
        let text = text.to_ascii_lowercase();
        if text.contains(&OWN_RUN_MARKER.to_ascii_lowercase())
            || OWN_RUN_COMMANDS
                .iter()
                .any(|command| text.contains(command))
        {
            self.tally.own_run = true;
        }
    }

    /// Records the session id and the folder that a record names. Only the first session id is
    /// kept.
    pub fn record_session(&mut self, id: Option<&str>, folder: Option<&str>) {
        if self.state.session_id.is_none() {
            self.state.session_id = id.map(str::to_owned);
        }
        if let Some(folder) = folder
            && !folder.is_empty()
            && !self
                .state
                .folders
                .iter()
                .any(|known| known.as_os_str() == folder)
        {
            self.state.folders.push(folder.into());
        }
    }

    pub fn session(&self) -> Option<&str> {
        self.state.session_id.as_deref()
    }
}
