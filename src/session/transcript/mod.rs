//! Reads a transcript as a stream of turns, whichever harness wrote it.
//!
//! The first format that recognises a record becomes the file's format, and is tried first on every
//! later record. So two formats may use the same record types, and nothing depends on a file's
//! name.

pub mod authorship;
pub mod calls;
pub mod compressed;
pub mod content;
pub mod ended;
mod folders;
mod glued;
pub mod pairing;
pub mod questions;
pub mod reader;
mod recent;
mod scan;
pub mod tally;
pub mod type_field;

use std::fs::File;
use std::io::{self, Seek, SeekFrom};
use std::ops::ControlFlow;
use std::os::unix::fs::FileExt;

use super::record::cursor::{Cursor, ReaderState, TurnId};
use crate::ids::HarnessName;
use crate::sys::clock::{self, Time};
use crate::sys::{interrupt, text, threads};
use calls::{LinePosition, RecentCalls};
use reader::{Dialogue, Format, Reader};
use scan::{Scanned, ScannedBatch, Scanner};
use tally::{ReadTally, SkipReason};

/// The longest line that is read. Real lines are far shorter: images make them a few megabytes.
pub const MAX_LINE_BYTES: usize = 32 << 20;

/// The text that opens every writer prompt, so that no drain learns from its own writer's session.
pub const OWN_RUN_MARKER: &str = "Process the transcript at:";

/// The number of unread bytes above which the scan runs on its own thread.
const LARGE_BYTES: u64 = 4 << 20;
const FINGERPRINT_BYTES: u64 = 4096;

/// Who a turn is from, or the special role that the turn has.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Voice {
    Person,
    /// A plan that the agent wrote and the user handed back to it.
    Plan,
    Agent,
    /// An agent that the user was not talking to.
    Subagent,
    /// The second copy of something that the user said. Only its id matters.
    Echo,
    /// What the user typed for the harness, such as a shell command. Only its privacy tags matter.
    Aside,
    /// A turn that the user undid. A private span that it opened stays open.
    Undone,
    /// Marks the end of the turns that were imported from another agent. The text is the session's
    /// id.
    EndOfImport,
}

impl Voice {
    pub fn of_agent(is_subagent: bool) -> Self {
        if is_subagent {
            Self::Subagent
        } else {
            Self::Agent
        }
    }
}

/// A turn's position in the dialogue, which is needed if a later record undoes or replaces the
/// turn.
#[derive(PartialEq)]
pub enum TurnPosition {
    /// The turn starts an exchange. `parent` is the id of the record before it, if the harness
    /// says.
    Prompt {
        parent: Option<String>,
    },
    /// The turn was typed while the agent worked, and may be written again when it is delivered.
    Queued,
    Within,
}

pub struct Turn {
    pub voice: Voice,
    pub text: String,
    pub place: TurnPosition,
    /// For a user's turn, the tool calls that came before it.
    pub calls: RecentCalls,
    /// Where the turn's record starts in the transcript.
    pub offset: u64,
    timestamp: String,
    /// An identifier of the record that stays the same in a fork of the session, if there is one.
    origin: Option<String>,
}

impl Turn {
    pub fn new(voice: Voice, text: String, timestamp: &str, origin: Option<String>) -> Self {
        Self {
            voice,
            text,
            place: TurnPosition::Within,
            calls: RecentCalls::default(),
            offset: 0,
            timestamp: timestamp.to_owned(),
            origin,
        }
    }

    pub fn placed(self, place: TurnPosition) -> Self {
        Self { place, ..self }
    }

    pub fn id(&self) -> Option<TurnId> {
        Some(TurnId(pairing::hash(&[self.origin.as_ref()?, &self.text])))
    }

    pub fn time(&self) -> Option<Time> {
        clock::parse(&self.timestamp)
    }
}

/// Calls `visit` on each turn after the cursor, and advances the cursor past every complete line.
pub fn read(
    mut file: &File,
    cursor: &mut Cursor,
    formats: &[Format],
    mut visit: impl FnMut(Turn),
) -> io::Result<ReadTally> {
    let is_large = file.metadata()?.len().saturating_sub(cursor.offset) > LARGE_BYTES;
    file.seek(SeekFrom::Start(cursor.offset))?;
    let mut readers = Readers::new(formats, &cursor.reader);
    let scanner = Scanner::new(formats, &cursor.reader.memory, readers.file_format);
    let offset = cursor.offset;
    let mut dialogue = Dialogue::new(&mut cursor.reader, offset == 0);

    let read_batch = |batch: ScannedBatch| {
        for (line, length) in batch.lines {
            dialogue.line = LinePosition {
                start: offset + dialogue.tally.bytes_read,
                length,
                format: 0,
            };
            dialogue.tally.bytes_read += length;
            readers.read_line(line, &batch.text, &mut dialogue);
            while let Some(turn) = dialogue.recent.pop_overflow() {
                visit(turn);
            }
            if dialogue.tally.own_run || interrupt::requested() {
                return ControlFlow::Break(());
            }
        }
        for folder in &batch.folders {
            dialogue.record_session(None, Some(folder));
        }
        ControlFlow::Continue(())
    };
    threads::pipeline(is_large, |deliver| scanner.scan(file, deliver), read_batch)?;

    for turn in dialogue.recent.into_turns() {
        visit(turn);
    }
    let tally = dialogue.tally;
    readers.save(&mut cursor.reader);
    cursor.offset += tally.bytes_read;
    cursor.fingerprint = fingerprint(file, cursor.offset)?;
    Ok(tally)
}

/// A reader for each format, in the order of the formats.
struct Readers<'a> {
    formats: &'a [Format],
    readers: Vec<Box<dyn Reader>>,
    /// For each reader, whether it has read a record and so has state to save.
    has_read: Vec<bool>,
    /// The index of the file's format, once that is known.
    file_format: Option<usize>,
}

impl<'a> Readers<'a> {
    fn new(formats: &'a [Format], state: &ReaderState) -> Self {
        let is_own = |format: &Format| {
            state
                .harness
                .as_ref()
                .is_some_and(|name| name.0 == format.harness)
        };
        Self {
            formats,
            readers: formats
                .iter()
                .map(|format| (format.reader)(&state.memory))
                .collect(),
            has_read: vec![false; formats.len()],
            file_format: formats.iter().position(is_own),
        }
    }

    fn read_line(&mut self, line: Scanned, batch_text: &str, dialogue: &mut Dialogue<'_>) {
        if !matches!(line, Scanned::Blank | Scanned::Nuls | Scanned::Unfinished) {
            dialogue.tally.records += 1;
        }
        let known_by = match line {
            Scanned::Blank => return,
            Scanned::Nuls => Err(SkipReason::Damaged),
            Scanned::Unfinished => Err(SkipReason::Unfinished),
            Scanned::Unreadable(reason) => Err(reason),
            Scanned::NoDialogue { format } => {
                dialogue.skip(SkipReason::ToolsAndBookkeeping);
                Ok(format)
            }
            Scanned::Call { format } => {
                dialogue.line.format = format;
                dialogue.record_call();
                dialogue.skip(SkipReason::ToolsAndBookkeeping);
                Ok(format)
            }
            Scanned::ToParse { place, format } => {
                self.parse_line(&batch_text[place], format, dialogue)
            }
        };
        match known_by {
            Ok(format) => {
                dialogue.tally.known += 1;
                self.file_format.get_or_insert(format);
            }
            Err(reason) => dialogue.skip(reason),
        }
    }

    /// Parses a line as one record or, failing that, as complete records after a truncated one.
    /// Returns the index of the format that recognised the last record.
    fn parse_line(
        &mut self,
        line: &str,
        likely: Option<usize>,
        dialogue: &mut Dialogue<'_>,
    ) -> Result<usize, SkipReason> {
        let mut known_by = self.parse(line, likely, dialogue);
        if known_by.is_ok() {
            return known_by;
        }
        let mut records = Vec::new();
        let mut rest = line;
        while let Some((before, record)) = glued::split_last(rest) {
            records.push(record);
            rest = before;
            if !rest.ends_with('}') {
                break;
            }
        }
        if records.is_empty() {
            if known_by == Err(SkipReason::UnknownRecord) && may_hold_dialogue(line) {
                dialogue.tally.unknown_with_words += 1;
            }
            if known_by == Err(SkipReason::UnknownRecord) && is_in_users_role(line) {
                dialogue.record_unreadable();
            }
            return known_by;
        }
        if self.parse(rest, None, dialogue).is_err() {
            dialogue.skip(SkipReason::Damaged);
        }
        for record in records.into_iter().rev() {
            known_by = self.parse(record, None, dialogue);
        }
        known_by
    }

    /// Tries each reader on a record until one recognises it, and returns that reader's index.
    fn parse(
        &mut self,
        record: &str,
        likely: Option<usize>,
        dialogue: &mut Dialogue<'_>,
    ) -> Result<usize, SkipReason> {
        for format in starting_with(likely.or(self.file_format), self.readers.len()) {
            dialogue.line.format = format;
            match self.readers[format].read(record, dialogue) {
                Ok(()) => {
                    self.has_read[format] = true;
                    return Ok(format);
                }
                Err(SkipReason::UnknownRecord) => {}
                Err(reason) => return Err(reason),
            }
        }
        Err(SkipReason::UnknownRecord)
    }

    fn save(self, state: &mut ReaderState) {
        if let Some(own) = self.file_format {
            state.harness = Some(HarnessName(self.formats[own].harness.into()));
        }
        for (reader, has_read) in self.readers.iter().zip(self.has_read) {
            if has_read {
                state.memory.extend(reader.memory());
            }
        }
    }
}

/// Whether an unrecognised record has a field that harnesses use for dialogue.
fn may_hold_dialogue(record: &str) -> bool {
    ["\"text\":", "\"message\":", "\"content\":"]
        .iter()
        .any(|key| record.contains(key))
}

/// Whether an unrecognised record is marked as a user message.
fn is_in_users_role(record: &str) -> bool {
    let signs = ["\"role\":\"user\"", "\"type\":\"user", "\"type\":\"human"];
    signs.iter().any(|sign| record.contains(sign))
}

/// Appends an item to a list, and drops the oldest item if the list already has `limit`.
pub fn push_bounded<T>(list: &mut Vec<T>, item: T, limit: usize) {
    if list.len() >= limit {
        list.remove(0);
    }
    list.push(item);
}

/// Iterates over the indices of `count` formats, with `first` ahead of the others.
fn starting_with(first: Option<usize>, count: usize) -> impl Iterator<Item = usize> {
    let others = (0..count).filter(move |format| Some(*format) != first);
    first.into_iter().chain(others)
}

/// Hashes the start and the end of the bytes before `offset`. That is enough to detect a rewritten
/// file in constant time.
fn fingerprint(file: &File, offset: u64) -> io::Result<String> {
    let span = offset.min(FINGERPRINT_BYTES);
    let mut ends = vec![0; 2 * span as usize];
    let (first, last) = ends.split_at_mut(span as usize);
    file.read_exact_at(first, 0)?;
    file.read_exact_at(last, offset - span)?;
    Ok(text::digest(ends, 16))
}

/// Returns the cursor if it is still valid, or a cursor at the start if the file was truncated or
/// rewritten.
pub fn validated_cursor(cursor: Cursor, file: &File) -> Cursor {
    if cursor.offset == 0
        || fingerprint(file, cursor.offset).is_ok_and(|found| found == cursor.fingerprint)
    {
        return cursor;
    }
    Cursor {
        transcript: cursor.transcript,
        learned_until: cursor.learned_until,
        ..Cursor::default()
    }
}
