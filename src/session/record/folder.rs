//! `status/`: reads and writes the sessions' records.
//!
//! Hooks write a record at most prompts, so it is overwritten in place, under a lock on the file
//! itself, and is not synced. An empty file is a record that was never written.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use super::{VERSION, migrate};
use crate::session::record::SessionRecord;
use crate::session::record::marker::{SessionResult, SessionStatus};
use crate::sys::{clock, disk, fault, json, lines};

/// How long to wait for a record's lock. Two hooks of one session may run concurrently, and the
/// second must see which notes the first recalled.
const LOCK_WAIT: Duration = Duration::from_millis(500);
const MAX_RECORD_BYTES: u64 = 64 << 20;

pub struct SessionRecords {
    pub folder: PathBuf,
}

/// A session's record, which is locked for as long as this value lives.
pub struct LockedRecord {
    pub record: SessionRecord,
    file: File,
    path: PathBuf,
    saved: Vec<u8>,
}

/// A session's record as it was read without its lock.
#[derive(Default)]
pub struct Snapshot {
    pub record: Option<SessionRecord>,
    bytes: Vec<u8>,
}

impl SessionRecords {
    pub fn new(root: &Path) -> Self {
        Self {
            folder: root.join("status"),
        }
    }

    /// Parses the content of a session's file. Fails if it is damaged.
    fn parse(&self, session: &str, bytes: &[u8]) -> Result<Option<SessionRecord>> {
        let mut record: Option<SessionRecord> = None;
        if !bytes.trim_ascii().is_empty() {
            record = Some(serde_json::from_slice(lines::trim(bytes))?);
        }
        match record {
            Some(record) if record.version == VERSION => Ok(Some(record)),
            Some(record) if record.version > VERSION => anyhow::bail!("it is in a newer format"),
            old => migrate::add_other_files(old, session, &self.folder.with_file_name("contexts")),
        }
    }

    /// Reads a record without its lock, unless it seems damaged, as it does while it is being written.
    fn load(&self, path: &Path, session: &str) -> Result<Snapshot> {
        let read = || -> Result<Snapshot> {
            let bytes = disk::read(path, MAX_RECORD_BYTES)?.unwrap_or_default();
            let record = self.parse(session, &bytes)?;
            Ok(Snapshot { record, bytes })
        };
        read().or_else(|error| {
            let file = disk::open(path)?.ok_or(error)?;
            disk::lock_within(&file, LOCK_WAIT);
            read()
        })
    }

    /// Reads a record, which counts as missing if it is damaged.
    pub fn snapshot(&self, session: &str) -> Snapshot {
        self.load(&json::path_for(&self.folder, session), session)
            .unwrap_or_default()
    }

    pub fn get(&self, session: &str) -> Option<SessionRecord> {
        self.snapshot(session).record
    }

    /// Whether a session's record is damaged, or was until a hook replaced it.
    pub fn is_damaged(&self, session: &str) -> bool {
        match self.load(&json::path_for(&self.folder, session), session) {
            Ok(read) => read.record.is_some_and(|record| record.was_damaged),
            Err(_) => true,
        }
    }

    /// Returns every readable record, least recently updated first.
    pub fn all(&self) -> Vec<SessionRecord> {
        let mut records: Vec<SessionRecord> = Vec::new();
        for file in disk::list(&self.folder).unwrap_or_default() {
            if let Some(session) = file.file_name().to_string_lossy().strip_suffix(".json") {
                records.extend(self.load(&file.path(), session).unwrap_or_default().record);
            }
        }
        records.sort_by(|a, b| (a.updated_at, &a.session).cmp(&(b.updated_at, &b.session)));
        records
    }

    /// Locks a session's record, which is new if there was none.
    pub fn lock(&self, session: &str) -> Result<LockedRecord> {
        self.lock_after(session, Snapshot::default())
    }

    /// Like [`Self::lock`], but does not parse the file again if it is as it was in `earlier`.
    pub fn lock_after(&self, session: &str, earlier: Snapshot) -> Result<LockedRecord> {
        let path = json::path_for(&self.folder, session);
        let file = disk::open_to_overwrite(&path)?;
        ensure!(
            disk::lock_within(&file, LOCK_WAIT),
            "another process holds the lock on {}",
            path.display()
        );
        let saved = disk::read(&path, MAX_RECORD_BYTES)?.unwrap_or_default();
        let new = || SessionRecord::new(session, clock::now());
        let parsed = match earlier.record {
            Some(record) if earlier.bytes == saved => Ok(Some(record)),
            _ => self.parse(session, &saved),
        };
        let record = match parsed {
            Ok(record) => record.unwrap_or_else(new),
            Err(_) => SessionRecord {
                was_damaged: true,
                ..new()
            },
        };
        Ok(LockedRecord {
            record,
            file,
            path,
            saved,
        })
    }

    /// Applies `change` to a session's record, creating it if needed.
    pub fn update(&self, session: &str, change: impl FnOnce(&mut SessionRecord)) -> Result<()> {
        let mut locked = self.lock(session)?;
        change(&mut locked.record);
        locked.save()
    }

    /// Changes a session's status from `Detached` to `Undrained`: a drain was started for the
    /// session, but it is still waiting.
    pub fn mark_undrained(&self, session: &str) {
        let is_detached = |record: &SessionRecord| record.status() == SessionStatus::Detached;
        if !self.get(session).is_some_and(|record| is_detached(&record)) {
            return;
        }
        let _ = self.update(session, |record| {
            // A drain may have updated the marker while we waited for the lock.
            if is_detached(record) {
                record.set_status(SessionStatus::Undrained, clock::now());
            }
        });
    }

    pub fn save_result(&self, result: &SessionResult) {
        let _ = self.update(&result.session, |record| {
            if record.transcript_path.is_empty() {
                record.transcript_path.clone_from(&result.transcript);
            }
            record.logged.add_all(&result.events);
            // The journal may be replayed after a hook has set a newer status.
            if result.learning.at < record.learning.at
                && record.learning.at <= clock::now()
                && record.status() != SessionStatus::Started
            {
                return;
            }
            // A call was made, so the session had a whole record then, or the user named it.
            record.was_damaged &= result.learning.attempts == 0;
            record.learning = result.learning.clone();
            record.last_error.clone_from(&result.last_error);
            record.captured.pending = if result.still_queued {
                record.captured.pending.max(1)
            } else {
                0
            };
        });
    }
}

impl LockedRecord {
    /// Writes the record if it has changed, and releases the lock.
    pub fn save(mut self) -> Result<()> {
        if serde_json::to_vec(&self.record)? == self.saved.trim_ascii_end() {
            return Ok(());
        }
        self.record.updated_at = clock::now();
        let mut bytes = serde_json::to_vec(&self.record)?;
        // The file never shrinks, and grows by spaces first, so neither a kill between two steps nor a
        // full disk leaves it damaged. A kill inside a write of several pages still can.
        bytes.resize(bytes.len().max(self.saved.len().saturating_sub(1)), b' ');
        bytes.push(b'\n');
        let write = || {
            fault::disk_space()?;
            let growth = vec![b' '; bytes.len() - self.saved.len()];
            self.file.write_all_at(&growth, self.saved.len() as u64)?;
            self.file.write_all_at(&bytes, 0)
        };
        write().with_context(|| format!("cannot write {}", self.path.display()))
    }
}
