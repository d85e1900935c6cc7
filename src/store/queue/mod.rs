//! The queue, which producers append to with no lock, perhaps through a descriptor that they
//! opened before we replaced the file. So a replaced queue is kept, and read again later.
//!
//! A commit, and what recovery does after a crash at each step:
//!
//! 1. Hard-link the queue into `retired/`. *A link to the live queue is ignored, then reused.*
//! 2. Read the queue, and each older generation from its saved offset.
//! 3. Write and sync the new queue under a staging name. *It is deleted.*
//! 4. Record the new offsets as an intent. *The staged file exists, so the intent is dropped.*
//! 5. Rename the staged file over the queue. **This is the commit.** *The intent is promoted.*
//! 6. Promote the intent.
//!
//! A disk without hard links gets a copy in step 1, and what was appended since is added to that
//! after step 5.

pub mod archive;
pub mod counters;
pub mod entry;
pub mod format;
pub mod priority;

use std::collections::{BTreeMap, HashSet};
use std::fs::{self, File};
use std::io::Read;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use chrono::NaiveDateTime;
use serde::{Deserialize, Serialize};

use super::damage;
use super::journal::QueueLock;
use crate::ids;
use crate::sys::disk::{self, Durability};
use crate::sys::{clock, fault, json};
use archive::Archive;
use entry::{Entry, QueueLine};

/// How many bytes `first_entry` and `last_entries` read from their end of the queue.
const PEEK_BYTES: u64 = 16 << 10;

/// The most invalid lines that the queue may have. A file with more is probably not a queue.
const MAX_JUNK_LINES: usize = 10_000;

#[derive(Default, Serialize, Deserialize)]
struct Offsets {
    /// Bytes already read, by generation.
    generations: BTreeMap<String, u64>,
    /// The id of the settlement that made the last commit, so that recovery does not repeat it.
    settlement: String,
}

impl Offsets {
    fn of(&self, generation: &Generation) -> u64 {
        self.generations.get(&generation.name).copied().unwrap_or(0)
    }
}

/// A file in `retired/`: a former queue file, or a link to the live one.
struct Generation {
    name: String,
    path: PathBuf,
    length: u64,
    is_live: bool,
}

impl Generation {
    /// Returns the lines appended since this generation was last read, and the offset after them.
    fn unread(&self, offsets: &Offsets) -> Result<(Vec<QueueLine>, u64)> {
        let offset = offsets.of(self);
        if self.length <= offset {
            return Ok((Vec::new(), offset));
        }
        format::read(&self.path, offset)
    }

    fn is_a_day_old(&self) -> bool {
        match NaiveDateTime::parse_and_remainder(&self.name, ids::ID_TIME_FORMAT) {
            Ok((retired, _)) => (clock::now() - retired.and_utc()).num_days() != 0,
            Err(_) => false,
        }
    }
}

pub struct Queue {
    path: PathBuf,
    staged: PathBuf,
    pub(super) retired: PathBuf,
    offsets: PathBuf,
    intent: PathBuf,
    archive: Archive,
}

impl Queue {
    pub(super) fn new(root: &Path) -> Self {
        Self {
            path: root.join("pending_reflections.jsonl"),
            staged: root.join("pending_reflections.staged"),
            retired: root.join("retired"),
            offsets: root.join("retired/offsets.json"),
            intent: root.join("retired/intent.json"),
            archive: Archive::new(root),
        }
    }

    /// Appends as any producer does, with no lock.
    pub fn append(&self, entries: &[Entry], durability: Durability) -> Result<()> {
        disk::append(&self.path, &json::serialize_rows(entries)?, durability)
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
        let offsets = self.offsets();
        for generation in self.generations()? {
            if !generation.is_live {
                self.add_late_lines(&generation, &offsets, &mut lines)?;
            }
        }
        Ok(lines)
    }

    /// Adds to `lines` what was appended to a replaced queue, and returns the offset after it.
    ///
    /// If the generation's offset is lost, any of its entries may be a late one. Finished entries
    /// are then queued again, which costs nothing thanks to their cursors. Entries that were
    /// dropped or given up on must not return, so they are filtered out.
    fn add_late_lines(
        &self,
        generation: &Generation,
        offsets: &Offsets,
        lines: &mut Vec<QueueLine>,
    ) -> Result<u64> {
        let (mut late, read) = generation.unread(offsets)?;
        if !late.is_empty() && !offsets.generations.contains_key(&generation.name) {
            let archived = self.archive.transcripts()?;
            let waiting: HashSet<_> = lines.iter().map(|line| &line.id).collect();
            late.retain(|line| {
                line.entry.is_some()
                    && !archived.contains(line.transcript())
                    && !waiting.contains(&line.id)
            });
        }
        lines.append(&mut late);
        Ok(read)
    }

    /// Whether `line` is still in the queue. Usually a byte search finds it, without parsing.
    pub fn contains(&self, line: &QueueLine, _lock: &QueueLock<'_>) -> Result<bool> {
        let live = disk::read(&self.path, format::MAX_FILE_BYTES)?.unwrap_or_default();
        if memchr::memmem::find(&live, &line.bytes).is_some() {
            return Ok(true);
        }
        Ok(self.lines()?.iter().any(|other| other.id == line.id))
    }

    /// Whether anything may be waiting, without reading the queue.
    pub fn may_have_work(&self) -> Result<bool> {
        if disk::length(&self.path) > 0 {
            return Ok(true);
        }
        let offsets = self.offsets();
        let is_unread = |old: &Generation| !old.is_live && old.length > offsets.of(old);
        Ok(self.generations()?.iter().any(is_unread))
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

    /// Returns how far each generation has been read. A damaged file reads as having no offsets.
    fn offsets(&self) -> Offsets {
        if self.has_committed_intent() {
            json::load_or_default(&self.intent)
        } else {
            json::load_or_default(&self.offsets)
        }
    }

    fn has_committed_intent(&self) -> bool {
        self.intent.exists() && !self.staged.exists()
    }

    /// Returns the queue files in `retired/`, oldest first. One may be a link to the live queue.
    fn generations(&self) -> Result<Vec<Generation>> {
        let live_inode = fs::metadata(&self.path).ok().map(|live| live.ino());
        let mut found = Vec::new();
        for file in disk::list(&self.retired)? {
            let name = file.file_name().to_string_lossy().into_owned();
            if name.ends_with(".jsonl")
                && let Ok(metadata) = file.metadata()
                && metadata.is_file()
            {
                found.push(Generation {
                    name,
                    path: file.path(),
                    length: metadata.len(),
                    is_live: Some(metadata.ino()) == live_inode,
                });
            }
        }
        found.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(found)
    }

    /// Finishes or rolls back an interrupted commit.
    pub(super) fn recover(&self, _lock: &QueueLock<'_>) -> Result<()> {
        if self.has_committed_intent() {
            return self.promote_intent();
        }
        // Remove the intent first: an intent without its staged file looks like a finished commit.
        disk::remove(&self.intent)?;
        fault::kill_point("queue-intent-dropped");
        disk::remove(&self.staged)
    }

    fn promote_intent(&self) -> Result<()> {
        damage::set_aside_if_folder(&self.offsets)?;
        damage::set_aside_if_folder(&self.intent)?;
        if self.intent.exists() {
            disk::rename(&self.intent, &self.offsets)?;
        }
        Ok(())
    }

    /// Replaces the queue with the result of `edit`, at most once per `settlement`.
    pub(super) fn commit(
        &self,
        settlement: &str,
        _lock: &QueueLock<'_>,
        edit: impl FnOnce(Vec<QueueLine>) -> Result<Vec<QueueLine>>,
    ) -> Result<()> {
        let old = self.offsets();
        if old.settlement == settlement {
            return Ok(());
        }
        let (live, copied_from) = self.retire_live_queue()?;
        fault::kill_point("queue-linked");

        let (mut lines, read) = format::read(&self.retired.join(&live), 0)?;
        let mut new = Offsets {
            generations: BTreeMap::from([(live.clone(), read)]),
            settlement: settlement.to_owned(),
        };
        for generation in self.generations()? {
            if generation.is_live || generation.name == live {
                continue;
            }
            let before = lines.len();
            let read = self.add_late_lines(&generation, &old, &mut lines)?;
            if lines.len() == before && read == generation.length && generation.is_a_day_old() {
                disk::remove(&generation.path)?;
            } else {
                new.generations.insert(generation.name, read);
            }
        }

        disk::replace(
            &self.staged,
            &format::join(&edit(lines)?),
            Durability::Synced,
        )?;
        fault::kill_point("queue-staged");
        json::save(&self.intent, &new, Durability::Synced)?;
        fault::kill_point("queue-intent");
        disk::rename(&self.staged, &self.path)?;
        if let Some(mut replaced) = copied_from {
            std::io::copy(
                &mut replaced,
                &mut disk::open_append(&self.retired.join(&live))?,
            )?;
        }
        fault::kill_point("queue-renamed");
        if fault::is_disabled("retired-queues") {
            disk::remove(&self.retired.join(&live))?;
        }
        self.promote_intent()
    }

    /// Keeps the queue's file in the folder `retired/` before it is replaced, since a producer may
    /// still append to it. Returns the file's name there. On a disk with no hard links the file is
    /// copied, and the open original is returned too, so that the caller can copy later appends.
    fn retire_live_queue(&self) -> Result<(String, Option<File>)> {
        // Create the queue first, or a producer could create it between our check and our rename.
        let mut queue = disk::open_append(&self.path)?;
        if let Some(linked) = self
            .generations()?
            .into_iter()
            .rfind(|generation| generation.is_live)
        {
            return Ok((linked.name, None));
        }
        let name = format!("{}.jsonl", ids::new_id());
        disk::create_folder(&self.retired)?;
        let retired = self.retired.join(&name);
        if !fault::is_disabled("hard-links")
            && fs::canonicalize(&self.path)
                .and_then(|real| fs::hard_link(real, &retired))
                .is_ok()
        {
            return Ok((name, None));
        }
        std::io::copy(&mut queue, &mut disk::open_append(&retired)?)
            .with_context(|| format!("cannot copy {}", self.path.display()))?;
        Ok((name, Some(queue)))
    }
}
