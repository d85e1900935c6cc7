//! The queue, which producers append to with no lock, perhaps through a descriptor that they
//! opened before we replaced the file. So a replaced queue is kept, and read again later.
//!
//! A commit:
//!
//! 1. Appends the late lines of the replaced queues to the queue.
//! 2. Reads the queue, and hard-links it as `retired/<settlement>@<bytes read>.jsonl`.
//! 3. Writes and syncs the new queue, and renames it over the old one. **This is the commit.**
//!
//! So a settlement is committed if its link exists and is no longer the queue. A power cut may lose
//! the link of a finished commit. That is then made again, and finds its lines gone.
//!
//! A disk without hard links gets a copy in place of the link, after step 3.

pub mod archive;
pub mod counters;
pub mod entry;
pub mod format;
pub mod priority;

use std::collections::HashSet;
use std::fs;
use std::io::Read;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use chrono::NaiveDateTime;

use super::journal::QueueLock;
use crate::ids;
use crate::ids::LineId;
use crate::store::migrate;
use crate::sys::disk::{self, Durability};
use crate::sys::{clock, fault, json};
use entry::{Entry, QueueLine};

/// How many bytes `first_entry` and `last_entries` read from their end of the queue.
const PEEK_BYTES: u64 = 16 << 10;

/// The most invalid lines that the queue may have. A file with more is probably not a queue.
const MAX_JUNK_LINES: usize = 10_000;

/// A file in `retired/`: a former queue file, or a link to the live one.
struct Generation {
    path: PathBuf,
    /// The id of the settlement that replaced this file.
    settlement: String,
    /// How many of its bytes have been read.
    offset: u64,
    length: u64,
    is_live: bool,
}

impl Generation {
    fn has_late_lines(&self) -> bool {
        !self.is_live && self.length > self.offset
    }

    /// Adds to `lines` what was appended to this file after it was read, and returns the offset
    /// after that. A line that is already there was taken in just before a crash.
    fn add_late_lines(&self, lines: &mut Vec<QueueLine>) -> Result<u64> {
        let (mut late, offset) = format::read(&self.path, self.offset)?;
        let waiting: HashSet<_> = lines.iter().map(|line| &line.id).collect();
        late.retain(|line| !waiting.contains(&line.id));
        lines.append(&mut late);
        Ok(offset)
    }

    fn is_a_day_old(&self) -> bool {
        match NaiveDateTime::parse_and_remainder(&self.settlement, ids::ID_TIME_FORMAT) {
            Ok((retired, _)) => (clock::now() - retired.and_utc()).num_days() != 0,
            Err(_) => false,
        }
    }
}

pub struct Queue {
    pub(super) path: PathBuf,
    pub(super) retired: PathBuf,
}

impl Queue {
    pub(super) fn new(root: &Path) -> Self {
        Self {
            path: root.join("pending_reflections.jsonl"),
            retired: root.join("retired"),
        }
    }

    /// Appends as any producer does, with no lock and without waiting for the disk.
    pub fn append(&self, entry: &Entry) -> Result<()> {
        json::append_rows(&self.path, [entry], Durability::Cached)
    }

    /// Appends entries that must survive a power cut.
    pub fn append_synced(&self, entries: &[Entry]) -> Result<()> {
        if entries.is_empty() {
            return Ok(());
        }
        disk::create_lasting_folder(disk::folder_of(&self.path))?;
        json::append_rows(&self.path, entries, Durability::ContentSynced)?;
        self.sync_name()
    }

    /// Makes it durable which file is the queue. Neither a hook nor a commit waits for that.
    pub(super) fn sync_name(&self) -> Result<()> {
        disk::sync_path(disk::folder_of(&self.path))
    }

    /// Returns every waiting line, oldest first. Changes nothing.
    pub fn lines(&self) -> Result<Vec<QueueLine>> {
        let (mut lines, _) = format::read(&self.path, 0)?;
        let junk = lines.iter().filter(|line| line.entry.is_none()).count();
        ensure!(
            junk <= MAX_JUNK_LINES,
            "{} has {junk} lines that are no entries, past the limit of {MAX_JUNK_LINES}",
            self.path.display()
        );
        for generation in self.generations()? {
            if generation.has_late_lines() {
                generation.add_late_lines(&mut lines)?;
            }
        }
        Ok(lines)
    }

    /// Whether a line is still in the queue. Usually it is found without parsing any.
    pub fn contains(&self, line: &LineId, _lock: &QueueLock<'_>) -> Result<bool> {
        let live = disk::read(&self.path, format::MAX_FILE_BYTES)?.unwrap_or_default();
        if live
            .split(|byte| *byte == b'\n')
            .any(|bytes| format::id_of(bytes) == *line)
        {
            return Ok(true);
        }
        Ok(self.lines()?.iter().any(|other| other.id == *line))
    }

    /// Whether anything may be waiting, without reading the queue.
    pub fn may_have_work(&self) -> Result<bool> {
        if disk::length(&self.path) > 0 {
            return Ok(true);
        }
        Ok(self.generations()?.iter().any(Generation::has_late_lines))
    }

    /// Returns the entries in the last `PEEK_BYTES` of the queue, in constant time.
    pub fn last_entries(&self) -> Vec<Entry> {
        let mut entries = Vec::new();
        let start = disk::length(&self.path).saturating_sub(PEEK_BYTES);
        let _ = json::each_row(&self.path, start, |entry| entries.push(entry));
        entries
    }

    /// Returns the first entry of the queue, in constant time. Fails if the queue cannot be read.
    pub fn first_entry(&self) -> Result<Option<Entry>> {
        let Some(file) = format::open(&self.path, 0)? else {
            return Ok(None);
        };
        let mut start = Vec::new();
        file.take(PEEK_BYTES).read_to_end(&mut start)?;
        Ok(start.split(|byte| *byte == b'\n').find_map(json::parse_row))
    }

    /// Returns the queue files in `retired/`, oldest first. One may be a link to the live queue.
    fn generations(&self) -> Result<Vec<Generation>> {
        let live_inode = fs::metadata(&self.path).ok().map(|live| live.ino());
        let mut found = Vec::new();
        for file in disk::list(&self.retired)? {
            let name = file.file_name().to_string_lossy().into_owned();
            if let Some(stem) = name.strip_suffix(".jsonl")
                && let Ok(metadata) = file.metadata()
                && metadata.is_file()
            {
                let (settlement, offset) = match stem.split_once('@') {
                    Some((settlement, offset)) => (settlement, offset.parse().ok()),
                    None => (stem, migrate::queue_offset(&self.retired, &name)),
                };
                found.push(Generation {
                    path: file.path(),
                    settlement: settlement.to_owned(),
                    offset: offset.unwrap_or(metadata.len()),
                    length: metadata.len(),
                    is_live: Some(metadata.ino()) == live_inode,
                });
            }
        }
        found.sort_by(|a, b| a.path.cmp(&b.path));
        Ok(found)
    }

    fn generation_path(&self, settlement: &str, offset: u64) -> PathBuf {
        self.retired.join(format!("{settlement}@{offset}.jsonl"))
    }

    /// Returns those of `settlements` that are still to be committed, in the same order.
    pub(super) fn uncommitted<'a>(
        &self,
        mut settlements: Vec<&'a str>,
        _lock: &QueueLock<'_>,
    ) -> Result<Vec<&'a str>> {
        let mut replaced = self.generations()?;
        replaced.retain(|generation| !generation.is_live);
        let is_committed = |id: &&&str| replaced.iter().any(|it| it.settlement == **id);
        settlements.drain(..settlements.iter().take_while(is_committed).count());
        // A power cut can undo a commit and keep its link, which must not pass for the next try's.
        for stale in replaced {
            if settlements.contains(&stale.settlement.as_str()) {
                disk::rename(
                    &stale.path,
                    &self.generation_path(&ids::new_id(), stale.offset),
                )?;
                disk::sync_path(&self.retired)?;
            }
        }
        Ok(settlements)
    }

    /// Replaces the queue with the result of `edit`.
    pub(super) fn commit(
        &self,
        settlement: &str,
        lock: &QueueLock<'_>,
        edit: impl FnOnce(Vec<QueueLine>) -> Result<Vec<QueueLine>>,
    ) -> Result<()> {
        self.tidy_generations(lock)?;
        // Create the queue first, or a producer could create it between our read and our rename.
        let mut old = disk::open_append(&self.path)?;
        let (lines, offset) = format::read(&self.path, 0)?;
        let new = format::join(&edit(lines)?);

        let retired = self.generation_path(settlement, offset);
        disk::create_folder(&self.retired)?;
        let is_linked = !fault::is_disabled("hard-links")
            && fs::hard_link(disk::link_target(&self.path), &retired).is_ok();
        fault::kill_point("queue-linked");
        disk::replace(&self.path, &new, Durability::ContentSynced)?;
        if !is_linked {
            // A copy says that the commit is made, so it must not reach the disk first.
            self.sync_name()?;
            std::io::copy(&mut old, &mut disk::open_append(&retired)?)
                .with_context(|| format!("cannot copy {}", self.path.display()))?;
        }
        fault::kill_point("queue-renamed");
        if fault::is_disabled("retired-queues") {
            disk::remove(&retired)?;
        }
        Ok(())
    }

    /// Moves the late lines into the queue. Deletes the link of an interrupted commit, and the
    /// replaced queues that no producer can still have open.
    pub(super) fn tidy_generations(&self, _lock: &QueueLock<'_>) -> Result<()> {
        for generation in self.generations()? {
            if generation.has_late_lines() {
                let (mut lines, _) = format::read(&self.path, 0)?;
                let waiting = lines.len();
                let offset = generation.add_late_lines(&mut lines)?;
                disk::append(
                    &self.path,
                    &format::join(&lines[waiting..]),
                    Durability::Synced,
                )?;
                fault::kill_point("late-lines");
                let renamed = self.generation_path(&generation.settlement, offset);
                disk::rename(&generation.path, &renamed)?;
                disk::sync_path(&self.retired)?;
            } else if generation.is_live || generation.is_a_day_old() {
                disk::remove(&generation.path)?;
            }
        }
        Ok(())
    }
}
