//! How far each transcript has been learned from, so that a grown one sends only its new turns.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::{State, json};
use crate::base::clock::Time;
use crate::base::disk::Durability;
use crate::base::text;
use crate::config::Harness;
use crate::model::outcome::Recorded;
use crate::scrub::tags::OpenSpans;

pub(super) const CURSORS: &str = "cursors";
const IMPORT: &str = "import.json";
const FINGERPRINT_BYTES: u64 = 4096;

/// Names a turn across the files that a fork copies it to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct TurnId(pub u64);

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Cursor {
    pub transcript: PathBuf,
    pub offset: u64,
    pub fingerprint: String,
    /// reflect learned from the turns up to this time.
    pub learned_until: Option<Time>,
    /// A person asked for everything to be sent again, copied turns included.
    pub from_start: bool,
    pub reader: ReaderState,
    pub open_spans: OpenSpans,
    /// The scrubbed end of what was read, to make sense of the next turn.
    pub last_person: String,
    pub last_agent: String,
}

/// What a reader must remember from one record to the next.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ReaderState {
    pub harness: Option<Harness>,
    pub session_id: Option<String>,
    /// Each folder that the session worked in; the first is its project.
    pub folders: Vec<PathBuf>,
    /// The user role of this file is another agent.
    pub subagent: bool,
    /// Codex keeps no ids through a fork, so its turns are named by a hash of all before them.
    pub chain: u64,
    /// Messages whose second copy may be still to come.
    pub unpaired: Vec<Unpaired>,
    /// Tool calls that asked the person a question.
    pub questions: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Unpaired {
    pub hash: u64,
    pub bytes: usize,
    /// Which of the two copies has been seen.
    pub announced: bool,
}

/// A cursor's next position, and the turns that it passed on the way.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Advance {
    pub cursor: Cursor,
    pub turns: Vec<TurnId>,
}

impl Cursor {
    /// Hashes both ends of what lies before `offset`: enough to notice a rewrite in constant time.
    pub fn fingerprint_of(file: &File, offset: u64) -> io::Result<String> {
        let span = offset.min(FINGERPRINT_BYTES);
        let mut ends = vec![0; 2 * span as usize];
        let (first, last) = ends.split_at_mut(span as usize);
        file.read_exact_at(first, 0)?;
        file.read_exact_at(last, offset - span)?;
        Ok(text::digest(ends, 16))
    }

    /// This cursor, or one at the start if the file is shorter or was rewritten.
    pub fn checked_against(self, file: &File) -> Self {
        if self.offset == 0
            || Self::fingerprint_of(file, self.offset).is_ok_and(|found| found == self.fingerprint)
        {
            return self;
        }
        Self {
            transcript: self.transcript,
            learned_until: self.learned_until,
            ..Self::default()
        }
    }
}

#[derive(Default, Serialize, Deserialize)]
struct Import {
    ledger_offset: u64,
}

/// Transcripts that reflect finished and that have no cursor on disk yet.
#[derive(Default)]
pub struct Unimported {
    finished: HashMap<PathBuf, Time>,
    ledger_offset: Option<u64>,
}

fn identity(transcript: &Path) -> PathBuf {
    fs::canonicalize(transcript).unwrap_or_else(|_| transcript.to_owned())
}

impl State {
    fn cursor_path(&self, transcript: &Path) -> PathBuf {
        self.path(CURSORS).join(format!(
            "{}.json",
            text::digest(transcript.as_os_str().as_encoded_bytes(), 24)
        ))
    }

    /// A damaged cursor starts over; the record of seen turns keeps that from costing anything.
    pub fn cursor(&self, transcript: &Path, unimported: &Unimported) -> Cursor {
        let transcript = identity(transcript);
        let mut cursor: Cursor = json::load_or_default(&self.cursor_path(&transcript));
        if !cursor.from_start {
            cursor.learned_until = cursor
                .learned_until
                .max(unimported.finished.get(&transcript).copied());
        }
        Cursor {
            transcript: transcript.to_string_lossy().into_owned().into(),
            ..cursor
        }
    }

    fn save_cursor(&self, cursor: &Cursor, durability: Durability) -> Result<()> {
        json::save(&self.cursor_path(&cursor.transcript), cursor, durability)
    }

    pub fn rewind_cursor(&self, transcript: &Path) -> Result<()> {
        self.save_cursor(
            &Cursor {
                transcript: identity(transcript),
                from_start: true,
                ..Cursor::default()
            },
            Durability::Synced,
        )
    }

    pub(super) fn advance_cursors(&self, advances: &[Advance]) -> Result<()> {
        self.record_seen(advances)?;
        advances
            .iter()
            .try_for_each(|advance| self.save_cursor(&advance.cursor, Durability::Synced))
    }

    /// Reads the part of the ledger that has not been imported. Changes nothing.
    pub fn unimported(&self) -> Result<Unimported> {
        let Import { ledger_offset } = json::load_or_default(&self.path(IMPORT));
        let mut finished = HashMap::new();
        let end = self.ledger.reflects_rows(ledger_offset, |row| {
            if let Recorded::Known(outcome) = row.outcome
                && outcome.is_success()
                && row.transcript.is_file()
                && let Some(at) = row.at
            {
                finished.insert(identity(&row.transcript), at);
            }
        })?;
        Ok(Unimported {
            finished,
            ledger_offset: (end != ledger_offset).then_some(end),
        })
    }

    /// Gives each transcript that reflect finished a cursor. Needs the drain's lock.
    pub fn import(&self, unimported: &Unimported) -> Result<()> {
        for transcript in unimported.finished.keys() {
            self.save_cursor(&self.cursor(transcript, unimported), Durability::Synced)?;
        }
        let save = |ledger_offset| {
            json::save(
                &self.path(IMPORT),
                &Import { ledger_offset },
                Durability::Cached,
            )
        };
        unimported.ledger_offset.map_or(Ok(()), save)
    }
}
