//! Finds the tool call that a user's turn refused or followed. Calls are many and long, so only
//! their offsets are kept while reading, and the few that are needed are read again.

use std::fs::File;
use std::os::unix::fs::FileExt;

use memchr::memmem::Finder;
use serde_json::Value;

use super::reader::Format;
use crate::sys::lines;

/// How many records with tool calls are remembered. An agent makes several calls at once, and the
/// user may refuse any of them.
const MAX_RECENT: usize = 8;
const MAX_CALL_BYTES: u64 = 1 << 20;

/// The argument keys that name what a call acts on. The content that a call writes is never sent.
const TARGET_KEYS: [&str; 7] = [
    "command",
    "cmd",
    "file_path",
    "notebook_path",
    "path",
    "url",
    "skill",
];
const PATCHED_FILE: [&str; 3] = ["*** Add File: ", "*** Update File: ", "*** Delete File: "];

/// Read-only tools. The user does not correct their calls, except by refusing one.
const READ_ONLY_TOOLS: [&str; 6] = ["read", "read_file", "view", "grep", "glob", "ls"];

pub struct ToolCall {
    pub id: String,
    pub tool: String,
    pub arguments: Value,
    /// Whether a sub-agent made the call, and not the agent that the user talks to.
    pub is_delegated: bool,
}

impl ToolCall {
    /// Returns the call's command, file or other target. The text is not scrubbed.
    pub fn target(&self) -> String {
        target_of(&self.arguments)
    }

    fn changes_something(&self) -> bool {
        !READ_ONLY_TOOLS.contains(&self.tool.to_lowercase().as_str()) && !self.target().is_empty()
    }
}

fn target_of(arguments: &Value) -> String {
    let mut target = arguments;
    if let Some(value) = TARGET_KEYS.iter().find_map(|key| arguments.get(key)) {
        target = value;
    }
    let text = match target {
        Value::String(text) => text.clone(),
        Value::Array(words) => {
            let words: Vec<_> = words.iter().filter_map(Value::as_str).collect();
            words.join(" ")
        }
        _ => String::new(),
    };
    if text.contains("*** Begin Patch") {
        patched_files(&text)
    } else {
        text
    }
}

fn patched_files(patch: &str) -> String {
    let mut files = Vec::new();
    for opening in PATCHED_FILE {
        for after in patch.split(opening).skip(1) {
            // Inside a script, a patch's lines end in an escaped `\n`.
            files.extend(after.split(['\n', '\\']).next());
        }
    }
    files.join(" ")
}

/// Reads the tool calls of any record, and parses only the records that may have one.
pub struct CallFinder<'a> {
    format: &'a Format,
    signs: Vec<Finder<'static>>,
}

impl<'a> CallFinder<'a> {
    pub fn new(format: &'a Format) -> Self {
        Self {
            format,
            signs: Vec::from_iter(format.call_signs.iter().map(|sign| Finder::new(*sign))),
        }
    }

    pub fn calls_in(&self, record: &[u8]) -> Vec<ToolCall> {
        if !self.signs.iter().any(|sign| sign.find(record).is_some()) {
            return Vec::new();
        }
        (self.format.calls)(&String::from_utf8_lossy(lines::trim(record))).unwrap_or_default()
    }
}

/// The position and format of a line in a transcript.
#[derive(Clone, Copy, Default)]
pub(super) struct LinePosition {
    pub start: u64,
    pub length: u64,
    /// The index of the line's format in the list of formats.
    pub format: usize,
}

/// The positions of the latest records that hold tool calls, oldest first.
#[derive(Clone, Default)]
pub struct RecentCalls {
    places: Vec<LinePosition>,
    /// The id of the call that the user refused.
    refused: Option<String>,
}

impl RecentCalls {
    pub(super) fn add(&mut self, place: LinePosition) {
        super::push_bounded(&mut self.places, place, MAX_RECENT);
        self.refused = None;
    }

    /// Records that the user refused a call. Only the first refusal is kept, since the calls made
    /// in parallel with a refused one are cancelled too.
    pub(super) fn refuse(&mut self, id: &str) {
        self.refused.get_or_insert_with(|| id.to_owned());
    }
}

/// Re-reads tool calls from a transcript. Each call is attributed only to the first turn after it.
pub struct CallReader<'a> {
    file: &'a File,
    formats: &'a [Format],
    attributed_until: u64,
}

/// The tool call that a user's turn responds to: the refused call, or the last one to change
/// something.
pub enum PrecedingCall {
    Refused(ToolCall),
    Last(ToolCall),
}

impl<'a> CallReader<'a> {
    pub fn new(file: &'a File, formats: &'a [Format]) -> Self {
        Self {
            file,
            formats,
            attributed_until: 0,
        }
    }

    /// Returns a turn's calls without those attributed to an earlier turn, and marks the rest as
    /// attributed.
    pub fn take_unattributed(&mut self, mut calls: RecentCalls) -> RecentCalls {
        calls
            .places
            .retain(|place| place.start >= self.attributed_until);
        if let Some(last) = calls.places.last() {
            self.attributed_until = last.start + last.length;
        }
        calls
    }

    /// Reads the call that was refused or, if none was, the last call that changed something.
    pub fn read(&self, calls: &RecentCalls) -> Option<PrecedingCall> {
        for place in calls.places.iter().rev() {
            for call in self.calls_at(place).into_iter().rev() {
                match &calls.refused {
                    Some(id) if *id == call.id => return Some(PrecedingCall::Refused(call)),
                    None if call.changes_something() => return Some(PrecedingCall::Last(call)),
                    _ => {}
                }
            }
        }
        None
    }

    fn calls_at(&self, place: &LinePosition) -> Vec<ToolCall> {
        if place.length > MAX_CALL_BYTES {
            return Vec::new();
        }
        let mut bytes = vec![0; place.length as usize];
        if self.file.read_exact_at(&mut bytes, place.start).is_err() {
            return Vec::new();
        }
        let record = String::from_utf8_lossy(lines::trim(&bytes));
        let mut calls = (self.formats[place.format].calls)(&record).unwrap_or_default();
        calls.retain(|call| !call.is_delegated);
        calls
    }
}
