//! What a harness provides so that its transcripts can be read, and where it puts what it finds.

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::calls::{LinePlace, RecentCalls, ToolCall};
use super::opening::Opening;
use super::recent::Recent;
use super::tally::{LeftOut, Tally};
use super::{OWN_RUN_MARKER, Turn, Voice};
use crate::model::act::Act;
use crate::model::cursor::{Memory, ReaderState};

/// How reflect's own writer is started. A person who types `/reflect` has a slash in the tag, and
/// their session is learned from like any other.
const OWN_RUN_COMMANDS: [&str; 2] = [
    "<command-name>reflect</command-name>",
    "<command-name>plugly-reflect-memory</command-name>",
];

/// A writer's session shows itself within this many records.
const OWN_RUN_RECORDS: u64 = 60;

/// One harness's format. Both parts start from what the reader remembered at the cursor.
pub struct Format {
    pub harness: &'static str,
    /// The keys under which a tool's record names the folder that it ran in, as they are written.
    pub folder_keys: &'static [&'static str],
    pub sniffer: fn(&Memory) -> Box<dyn Sniffer>,
    pub reader: fn(&Memory) -> Box<dyn Reader>,
    /// What the person wrote of the text that a prompt's hook is given; `None` if nothing.
    pub typed_part: fn(&str) -> Option<String>,
    /// The tool calls that a record holds.
    pub calls: fn(&str) -> Option<Vec<ToolCall>>,
    /// What a call of a tool does, by the tool's name and its arguments, in a record or in a hook.
    pub acts: fn(&str, &Value) -> Vec<Act>,
}

/// The fast path. Most of a transcript is tool output, which is never parsed.
pub trait Sniffer: Send {
    /// Tells from a few bytes whether a record can hold dialogue. `None` if it is not of this
    /// format, or if only parsing can tell.
    fn sniff(&mut self, record: &[u8], opening: Option<Opening<'_>>) -> Option<Sniffed>;
}

#[derive(Clone, Copy, PartialEq)]
pub enum Sniffed {
    Skip,
    /// A tool call and no dialogue.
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

pub trait Reader {
    /// Reads one record. One of another format is [`LeftOut::UnknownRecord`].
    fn read(&mut self, record: &str, dialogue: &mut Dialogue<'_>) -> Result<(), LeftOut>;

    /// What it must remember to go on from here. [`remember`] makes this of its fields.
    fn memory(&self) -> Memory;
}

/// A reader's fields, to be saved with the cursor.
pub fn remember(reader: &impl Serialize) -> Memory {
    match serde_json::to_value(reader) {
        Ok(Value::Object(fields)) => fields,
        _ => Memory::new(),
    }
}

/// A reader with the fields that it saved, or a new one if they are damaged.
pub fn restore<T: DeserializeOwned + Default>(memory: &Memory) -> T {
    T::deserialize(memory).unwrap_or_default()
}

/// Where a reader puts what it finds in a record.
pub struct Dialogue<'a> {
    state: &'a mut ReaderState,
    is_from_start: bool,
    pub(super) tally: Tally,
    pub recent: Recent,
    /// The line that is being read.
    pub(super) line: LinePlace,
    calls: RecentCalls,
}

impl<'a> Dialogue<'a> {
    pub(super) fn new(state: &'a mut ReaderState, is_from_start: bool) -> Self {
        Self {
            state,
            is_from_start,
            tally: Tally::default(),
            recent: Recent::default(),
            line: LinePlace::default(),
            calls: RecentCalls::default(),
        }
    }

    pub fn skip(&mut self, reason: LeftOut) {
        self.tally.leave_out(reason, 1);
    }

    /// Adds a turn, unless it is blank.
    pub fn say(&mut self, mut turn: Turn) {
        if turn.text.trim().is_empty() {
            return;
        }
        if matches!(turn.voice, Voice::Person | Voice::Plan | Voice::Aside) {
            turn.calls = self.calls.clone();
        }
        self.recent.undo_sibling_of(&turn);
        self.recent.push(turn);
    }

    /// Notes that the record holds a tool call.
    pub fn see_call(&mut self) {
        self.calls.add(self.line);
    }

    /// Notes that the person refused the call with this id.
    pub fn see_refusal(&mut self, call: Option<&str>) {
        self.tally.has_refusal = true;
        if let Some(id) = call {
            self.calls.refuse(id);
        }
    }

    /// Notes a message in the user's role whose words cannot be found.
    pub fn see_unreadable(&mut self) {
        self.skip(LeftOut::Unreadable);
    }

    /// Notes that a program gave the session a prompt, as `claude -p` is given one.
    pub fn see_headless(&mut self) {
        self.tally.headless = true;
    }

    /// Notes a message in the agent's role.
    pub fn see_reply(&mut self) {
        self.tally.messages += 1;
    }

    /// Notes a message in the user's role, whoever wrote it.
    pub fn see_prompt(&mut self, text: &str) {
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

    /// Notes the session and the folder that a record names. The first session id stands.
    pub fn see_session(&mut self, id: Option<&str>, folder: Option<&str>) {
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
