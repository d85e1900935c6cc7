//! Reads a transcript as a stream of turns. Each record goes to the reader of its own format, so
//! nothing depends on a file's name or first line.

mod claude;
mod codex;
mod content;
mod copilot;
mod pairing;
mod scan;
mod sniff;

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Seek, SeekFrom};
use std::ops::ControlFlow;
use std::path::Path;

use serde::Serialize;

use crate::base::clock::{self, Time};
use crate::base::{interrupt, named_enum, text, threads};
use crate::config::Harness;
use crate::model::cursor::{Cursor, ReaderState, TurnId};
use scan::{Batch, Scanned};
use sniff::Sniffer;

pub use scan::MAX_LINE_BYTES;

/// With more than this to read, the scan gets a thread of its own.
const LARGE_BYTES: u64 = 4 << 20;

/// Every writer prompt opens with this, so that no drain learns from its own writer.
pub const OWN_RUN_MARKER: &str = "Process the transcript at:";
const OWN_RUN_COMMANDS: [&str; 2] = [
    "<command-name>reflect</command-name>",
    "<command-name>plugly-reflect-memory</command-name>",
];
const OWN_RUN_RECORDS: u64 = 60;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Voice {
    Person,
    /// A plan that the agent wrote and the person handed back to it.
    Plan,
    Agent,
    /// An agent that the person was not talking to.
    Subagent,
    /// The second copy of something that the person said. Only its id matters.
    Echo,
}

pub struct Turn {
    pub voice: Voice,
    pub text: String,
    timestamp: String,
    /// What a fork keeps of the record, if it keeps anything.
    origin: Option<String>,
}

impl Turn {
    pub fn id(&self) -> Option<TurnId> {
        self.origin
            .as_ref()
            .map(|origin| TurnId(pairing::hash(&[origin, &self.text])))
    }

    pub fn time(&self) -> Option<Time> {
        clock::parse(&self.timestamp)
    }
}

named_enum! {
    /// Why something in a transcript did not reach the writer.
    pub enum LeftOut {
        ToolsAndBookkeeping = "tools_and_bookkeeping",
        UnknownRecord = "unknown_record",
        Damaged = "damaged_line",
        InvalidUtf8 = "invalid_utf8",
        TooLong = "line_too_long",
        Unfinished = "unfinished_last_line",
        Injected = "injected_context",
        Summary = "summary",
        NotAPerson = "written_by_another_agent",
        Duplicate = "duplicate",
        AlreadyLearned = "already_learned",
        Private = "private_span",
        Filler = "acknowledgement",
        AgentText = "agent_text_without_a_cue",
        Clipped = "middle_of_long_paste",
        OverCap = "over_cap",
    }
}

#[derive(Default, Serialize)]
pub struct Tally {
    pub bytes_read: u64,
    pub records: u64,
    pub left_out: BTreeMap<LeftOut, u64>,
    #[serde(skip)]
    known: u64,
    #[serde(skip)]
    messages: u64,
    #[serde(skip)]
    pub own_run: bool,
}

impl Tally {
    pub fn leave_out(&mut self, reason: LeftOut, count: u64) {
        if count > 0 {
            *self.left_out.entry(reason).or_default() += count;
        }
    }

    pub fn count(&self, reason: LeftOut) -> u64 {
        self.left_out.get(&reason).copied().unwrap_or(0)
    }

    /// A name such as `system` is common to many formats, so a few known records prove nothing.
    pub fn is_foreign(&self) -> bool {
        self.messages == 0 && self.records > 2 * self.known
    }
}

/// What a reader is given for one record, and where it puts what it finds.
struct Reading<'a> {
    state: &'a mut ReaderState,
    tally: &'a mut Tally,
    from_start: bool,
    turns: Vec<Turn>,
}

impl Reading<'_> {
    fn skip(&mut self, reason: LeftOut) {
        self.tally.leave_out(reason, 1);
    }

    fn say(&mut self, voice: Voice, text: String, timestamp: &str, origin: Option<String>) {
        if !text.trim().is_empty() {
            self.turns.push(Turn {
                voice,
                text,
                timestamp: timestamp.to_owned(),
                origin,
            });
        }
    }

    /// Notes a message in the user's role, whoever wrote it.
    fn see_prompt(&mut self, text: &str) {
        self.tally.messages += 1;
        if self.from_start && self.tally.records <= OWN_RUN_RECORDS {
            let text = text.to_ascii_lowercase();
            let mut markers = OWN_RUN_COMMANDS.into_iter().chain([OWN_RUN_MARKER]);
            self.tally.own_run |= markers.any(|marker| text.contains(&marker.to_ascii_lowercase()));
        }
    }

    fn see_session(&mut self, id: Option<&str>, folder: Option<&str>) {
        if self.state.session_id.is_none() {
            self.state.session_id = id.map(str::to_owned);
        }
        if let Some(folder) = folder.filter(|folder| !folder.is_empty()).map(Path::new)
            && !self
                .state
                .folders
                .iter()
                .any(|known| known.as_os_str() == folder.as_os_str())
        {
            self.state.folders.push(folder.to_owned());
        }
    }

    fn take(&mut self, line: Scanned, batch_text: &str) {
        self.tally.records += u64::from(!matches!(
            line,
            Scanned::Blank | Scanned::Nuls | Scanned::Unfinished
        ));
        let harness = match line {
            Scanned::Blank => return,
            Scanned::Nuls => Err(LeftOut::Damaged),
            Scanned::Unfinished => Err(LeftOut::Unfinished),
            Scanned::Unreadable(reason) => Err(reason),
            Scanned::NoDialogue(harness) => {
                self.skip(LeftOut::ToolsAndBookkeeping);
                Ok(harness)
            }
            Scanned::ToParse(place, harness) => self.parse(&batch_text[place], harness),
        };
        match harness {
            Ok(harness) => {
                self.tally.known += 1;
                self.state.harness.get_or_insert(harness);
            }
            Err(reason) => self.skip(reason),
        }
    }

    fn parse(&mut self, record: &str, harness: Option<Harness>) -> Result<Harness, LeftOut> {
        let harness = harness.map_or_else(|| sniff::harness_by_parsing(record), Ok)?;
        match harness {
            Harness::Claude => claude::read(record, self),
            Harness::Codex => codex::read(record, self),
            Harness::Copilot => copilot::read(record, self),
        }
        .map(|()| harness)
    }
}

/// Visits the turns after the cursor, and moves it past every finished line.
pub fn read(
    mut file: &File,
    cursor: &mut Cursor,
    mut visit: impl FnMut(Turn),
) -> io::Result<Tally> {
    let is_large = file.metadata()?.len().saturating_sub(cursor.offset) > LARGE_BYTES;
    file.seek(SeekFrom::Start(cursor.offset))?;
    let (sniffer, mut tally) = (Sniffer::new(&cursor.reader), Tally::default());
    let mut reading = Reading {
        state: &mut cursor.reader,
        tally: &mut tally,
        from_start: cursor.offset == 0,
        turns: Vec::new(),
    };
    let read_batch = |batch: Batch| {
        for (line, length) in batch.lines {
            reading.tally.bytes_read += length;
            reading.take(line, &batch.text);
            reading.turns.drain(..).for_each(&mut visit);
            if reading.tally.own_run || interrupt::requested() {
                return ControlFlow::Break(());
            }
        }
        ControlFlow::Continue(())
    };
    threads::pipeline(
        is_large,
        |deliver| scan::batches(file, sniffer, deliver),
        read_batch,
    )?;
    cursor.offset += tally.bytes_read;
    cursor.fingerprint = fingerprint(file, cursor.offset)?;
    Ok(tally)
}

const FINGERPRINT_BYTES: u64 = 4096;

/// Hashes both ends of what lies before `offset`: enough to notice a rewrite in constant time.
fn fingerprint(file: &File, offset: u64) -> io::Result<String> {
    use std::os::unix::fs::FileExt;
    let span = offset.min(FINGERPRINT_BYTES);
    let mut ends = vec![0; 2 * span as usize];
    let (first, last) = ends.split_at_mut(span as usize);
    file.read_exact_at(first, 0)?;
    file.read_exact_at(last, offset - span)?;
    Ok(text::digest(ends, 16))
}

/// The cursor, or one at the start if the file is shorter or was rewritten.
pub fn checked(cursor: Cursor, file: &File) -> Cursor {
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
