//! `cursors/`, with one cursor file per transcript. Also imports cursors for the transcripts that
//! reflect has already processed, from its ledger rows.

use std::collections::HashMap;
use std::fs;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::damage;
use super::journal::QueueLock;
use super::ledger::Ledger;
use super::ledger::outcome::RecordedOutcome;
use crate::session::record::cursor::Cursor;
use crate::sys::clock::Time;
use crate::sys::disk::{self, Durability, Unsynced};
use crate::sys::document::Document;
use crate::sys::{json, text};

#[derive(Default, Serialize, Deserialize)]
struct ImportProgress {
    ledger_offset: u64,
}

/// The transcripts that reflect has processed according to ledger rows not yet imported.
#[derive(Default)]
pub struct Unimported {
    finished: HashMap<PathBuf, Time>,
    /// The ledger offset that was reached, if it differs from that of the last import.
    ledger_offset: Option<u64>,
}

/// Returns the canonical path of a transcript, which is the key of its cursor.
fn real_path(transcript: &Path) -> PathBuf {
    fs::canonicalize(transcript).unwrap_or_else(|_| transcript.to_owned())
}

pub struct Cursors {
    pub(super) folder: PathBuf,
    imported: Document<ImportProgress>,
    ledger: Ledger,
}

impl Cursors {
    pub(super) fn new(root: &Path) -> Self {
        Self {
            folder: root.join("cursors"),
            imported: Document::versioned(root.join("import.json"), Durability::Cached),
            ledger: Ledger::new(root),
        }
    }

    fn path(&self, transcript: &Path) -> PathBuf {
        let name = text::digest(transcript.as_os_str().as_encoded_bytes(), 24);
        self.folder.join(format!("{name}.json"))
    }

    /// Returns a transcript's cursor. A damaged cursor restarts at the beginning of the file, but
    /// skips the turns from before the transcript's last success in the ledger.
    pub fn get(&self, transcript: &Path, unimported: &Unimported) -> Cursor {
        let as_queued = transcript;
        let transcript = real_path(transcript);
        let mut cursor: Cursor = match json::load(&self.path(&transcript)) {
            Ok(saved) => saved.unwrap_or_default(),
            Err(_) => Cursor {
                learned_until: self.last_success(as_queued),
                ..Cursor::default()
            },
        };
        if !cursor.from_start {
            let finished = unimported.finished.get(&transcript).copied();
            cursor.learned_until = cursor.learned_until.max(finished);
        }
        cursor.transcript = transcript.to_string_lossy().into_owned().into();
        cursor
    }

    /// Whether the transcript has a cursor, that is, whether this machine has ever read from it.
    pub fn has_cursor(&self, transcript: &Path) -> bool {
        self.path(&real_path(transcript)).exists()
    }

    /// Returns every readable cursor, with the time at which it last moved.
    pub fn all(&self) -> Result<Vec<(Cursor, Time)>> {
        let mut cursors = Vec::new();
        for file in disk::list(&self.folder)? {
            let cursor = json::load::<Cursor>(&file.path()).unwrap_or(None);
            cursors.extend(cursor.zip(disk::modified_at(&file.path())));
        }
        Ok(cursors)
    }

    fn last_success(&self, transcript: &Path) -> Option<Time> {
        let mut found = None;
        let _ = self
            .ledger
            .scan_for_text(&transcript.to_string_lossy(), |row| {
                if row.transcript != transcript || !row.is_success() {
                    return ControlFlow::Continue(());
                }
                found = row.at;
                ControlFlow::Break(())
            });
        found
    }

    pub(super) fn save(
        &self,
        cursor: &Cursor,
        unsynced: &mut Unsynced,
        _lock: &QueueLock<'_>,
    ) -> Result<()> {
        let path = self.path(&cursor.transcript);
        damage::set_aside_if_folder(&path)?;
        unsynced.add_file(&path);
        unsynced.add_name(&self.folder);
        json::save(&path, cursor, Durability::Cached)
    }

    /// Resets the cursor, so that the next run sends the whole transcript again.
    pub fn rewind(&self, transcript: &Path, lock: &QueueLock<'_>) -> Result<()> {
        let cursor = Cursor {
            transcript: real_path(transcript),
            from_start: true,
            ..Cursor::default()
        };
        let mut unsynced = Unsynced::default();
        self.save(&cursor, &mut unsynced, lock)?;
        unsynced.sync()
    }

    /// Reads the part of the ledger that has not been imported. Changes nothing.
    pub fn unimported(&self, ledger: &Ledger) -> Result<Unimported> {
        let start = self.imported.load().unwrap_or_default().ledger_offset;
        let mut unimported = Unimported::default();
        let end = ledger.rows_by_reflect(start, |row| {
            if let RecordedOutcome::Known(outcome) = row.outcome
                && outcome.is_success()
                && row.transcript.is_file()
                && let Some(at) = row.at
            {
                unimported.finished.insert(real_path(&row.transcript), at);
            }
        })?;
        if end != start {
            unimported.ledger_offset = Some(end);
        }
        Ok(unimported)
    }

    /// Saves a cursor for each transcript that reflect processed, and the ledger offset reached.
    pub fn import(&self, unimported: &Unimported, lock: &QueueLock<'_>) -> Result<()> {
        let mut unsynced = Unsynced::default();
        for transcript in unimported.finished.keys() {
            self.save(&self.get(transcript, unimported), &mut unsynced, lock)?;
        }
        unsynced.sync()?;
        match unimported.ledger_offset {
            Some(ledger_offset) => self.imported.save(&ImportProgress { ledger_offset }),
            None => Ok(()),
        }
    }
}
