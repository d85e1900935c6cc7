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

use std::collections::BTreeMap;
use std::fs;
use std::io::{Read, Seek, SeekFrom};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::entry::{self, Entry, Line};
use super::{State, json};
use crate::base::disk::{self, Durability};
use crate::base::{clock, fault};

const QUEUE: &str = "pending_reflections.jsonl";
const STAGED: &str = "pending_reflections.staged";
const RETIRED: &str = "retired";
const OFFSETS: &str = "retired/offsets.json";
const INTENT: &str = "retired/intent.json";

const MAX_QUEUE_BYTES: u64 = 64 << 20;
const RECENT_BYTES: u64 = 16 << 10;

/// Until then, half a line may be a write in progress.
const TORN_AFTER: Duration = Duration::from_secs(60);

#[derive(Default, Serialize, Deserialize)]
struct Offsets {
    /// Bytes already read, by generation.
    generations: BTreeMap<String, u64>,
    /// The settlement that made the last commit, so that recovery does not make it again.
    settlement: String,
}

struct Generation {
    name: String,
    path: PathBuf,
    metadata: fs::Metadata,
}

impl State {
    pub fn queue_path(&self) -> PathBuf {
        self.path(QUEUE)
    }

    /// Appends as any producer does, with no lock.
    pub fn enqueue(&self, entries: &[Entry], durability: Durability) -> Result<()> {
        disk::append(&self.queue_path(), &json::rows(entries)?, durability)
    }

    /// Every waiting line, oldest first. Changes nothing.
    pub fn queued(&self) -> Result<Vec<Line>> {
        let (mut lines, _) = read_lines(&self.queue_path(), 0)?;
        let offsets = self.offsets();
        for generation in self.generations()?.1 {
            lines.extend(harvest(&generation, &offsets)?.0);
        }
        Ok(lines)
    }

    /// Whether `line` is still waiting. It mostly is, and then the queue need not be parsed.
    pub fn is_queued(&self, line: &Line) -> Result<bool> {
        let live = disk::read(&self.queue_path(), MAX_QUEUE_BYTES)?.unwrap_or_default();
        Ok(memchr::memmem::find(&live, &line.bytes).is_some()
            || self.queued()?.iter().any(|other| other.id == line.id))
    }

    /// Whether anything may be waiting, without reading the queue.
    pub fn may_have_queued(&self) -> Result<bool> {
        if disk::length(&self.queue_path()) > 0 {
            return Ok(true);
        }
        let offsets = self.offsets();
        let unread = |generation: &Generation| generation.metadata.len() > offsets.of(generation);
        Ok(self.generations()?.1.iter().any(unread))
    }

    /// The entries at the end of the queue, in constant time.
    pub fn recently_queued(&self) -> Vec<Entry> {
        let mut entries = Vec::new();
        let start = disk::length(&self.queue_path()).saturating_sub(RECENT_BYTES);
        let _ = json::each_row(&self.queue_path(), start, |entry| entries.push(entry));
        entries
    }

    /// The first entry of the queue, in constant time.
    pub fn first_queued(&self) -> Option<Entry> {
        let mut start = Vec::new();
        disk::open(&self.queue_path())
            .ok()??
            .take(RECENT_BYTES)
            .read_to_end(&mut start)
            .ok()?;
        start.split(|byte| *byte == b'\n').find_map(json::parse_row)
    }

    /// Damaged offsets only make old entries come back, and their cursors make that free.
    fn offsets(&self) -> Offsets {
        json::load_or_default(&self.path(if self.has_committed_intent() {
            INTENT
        } else {
            OFFSETS
        }))
    }

    fn has_committed_intent(&self) -> bool {
        self.path(INTENT).exists() && !self.path(STAGED).exists()
    }

    /// The link to the live queue, if there is one, and the generations that were replaced.
    fn generations(&self) -> Result<(Option<Generation>, Vec<Generation>)> {
        let live_inode = fs::metadata(self.queue_path()).ok().map(|live| live.ino());
        let mut found = Vec::new();
        for file in disk::list(&self.path(RETIRED))? {
            let name = file.file_name().to_string_lossy().into_owned();
            if name.ends_with(".jsonl")
                && let Ok(metadata) = file.metadata()
            {
                found.push(Generation {
                    name,
                    path: file.path(),
                    metadata,
                });
            }
        }
        found.sort_by(|a, b| a.name.cmp(&b.name));
        let (mut live, replaced): (Vec<_>, _) = found
            .into_iter()
            .partition(|generation| Some(generation.metadata.ino()) == live_inode);
        Ok((live.pop(), replaced))
    }

    /// Needs the queue's lock.
    pub(super) fn recover_queue(&self) -> Result<()> {
        if self.has_committed_intent() {
            return disk::rename(&self.path(INTENT), &self.path(OFFSETS));
        }
        // In this order: an intent without its staged file would pass for a commit.
        disk::remove(&self.path(INTENT))?;
        fault::kill_point("queue-intent-dropped");
        disk::remove(&self.path(STAGED))
    }

    /// Replaces the queue by what `edit` makes of it, at most once per `settlement`. Needs the
    /// queue's lock.
    pub(super) fn commit_queue(
        &self,
        settlement: &str,
        edit: impl FnOnce(Vec<Line>) -> Result<Vec<Line>>,
    ) -> Result<()> {
        let old = self.offsets();
        if old.settlement == settlement {
            return Ok(());
        }
        let live = self.link_live_queue()?;
        fault::kill_point("queue-linked");

        let mut new = Offsets {
            generations: BTreeMap::new(),
            settlement: settlement.to_owned(),
        };
        let (mut lines, read) = read_lines(&self.path(RETIRED).join(&live), 0)?;
        new.generations.insert(live.clone(), read);
        for generation in self
            .generations()?
            .1
            .into_iter()
            .filter(|generation| generation.name != live)
        {
            let (late, read) = harvest(&generation, &old)?;
            if late.is_empty() && read == generation.metadata.len() && generation.is_a_day_old() {
                disk::remove(&generation.path)?;
            } else {
                new.generations.insert(generation.name, read);
                lines.extend(late);
            }
        }

        disk::replace(
            &self.path(STAGED),
            &entry::join(&edit(lines)?),
            Durability::Synced,
        )?;
        fault::kill_point("queue-staged");
        json::save(&self.path(INTENT), &new, Durability::Synced)?;
        fault::kill_point("queue-intent");
        disk::rename(&self.path(STAGED), &self.queue_path())?;
        fault::kill_point("queue-renamed");
        if fault::broken("retired-queues") {
            disk::remove(&self.path(RETIRED).join(&live))?;
        }
        disk::rename(&self.path(INTENT), &self.path(OFFSETS))
    }

    fn link_live_queue(&self) -> Result<String> {
        // Created first, or a producer could create it between our look and our rename.
        disk::open_append(&self.queue_path())?;
        if let Some(linked) = self.generations()?.0 {
            return Ok(linked.name);
        }
        let name = format!("{}.jsonl", super::new_id());
        disk::create_folder(&self.path(RETIRED))?;
        fs::canonicalize(self.queue_path())
            .and_then(|queue| fs::hard_link(queue, self.path(RETIRED).join(&name)))
            .with_context(|| format!("cannot hard-link {}", self.queue_path().display()))?;
        Ok(name)
    }
}

impl Offsets {
    fn of(&self, generation: &Generation) -> u64 {
        self.generations.get(&generation.name).copied().unwrap_or(0)
    }
}

impl Generation {
    fn is_a_day_old(&self) -> bool {
        let retired = chrono::NaiveDateTime::parse_and_remainder(&self.name, "%Y%m%dT%H%M%S");
        retired.is_ok_and(|(retired, _)| (clock::now() - retired.and_utc()).num_days() != 0)
    }
}

fn harvest(generation: &Generation, offsets: &Offsets) -> Result<(Vec<Line>, u64)> {
    let offset = offsets.of(generation);
    if generation.metadata.len() > offset {
        read_lines(&generation.path, offset)
    } else {
        Ok((Vec::new(), offset))
    }
}

/// The lines from `offset` on, and the offset after them.
pub(super) fn read_lines(path: &Path, offset: u64) -> Result<(Vec<Line>, u64)> {
    let Some(mut file) = disk::open(path)? else {
        return Ok((Vec::new(), offset));
    };
    anyhow::ensure!(
        file.metadata()?.len().saturating_sub(offset) <= MAX_QUEUE_BYTES,
        "{} is larger than the limit of {} MiB; move some of its lines elsewhere for now",
        path.display(),
        MAX_QUEUE_BYTES >> 20
    );
    let mut bytes = Vec::new();
    file.seek(SeekFrom::Start(offset))
        .and_then(|_| file.read_to_end(&mut bytes))
        .with_context(|| disk::cannot_read(path))?;

    let whole = memchr::memrchr(b'\n', &bytes).map_or(0, |newline| newline + 1);
    let being_written = Line::split(&bytes[whole..])
        .last()
        .is_some_and(|last| last.entry.is_none())
        && (clock::now() - disk::modified(&file.metadata()?))
            .abs()
            .to_std()
            .is_ok_and(|age| age < TORN_AFTER);
    let taken = if being_written { whole } else { bytes.len() };
    Ok((
        bytes[..taken]
            .split(|byte| *byte == b'\n')
            .flat_map(Line::split)
            .collect(),
        offset + taken as u64,
    ))
}
