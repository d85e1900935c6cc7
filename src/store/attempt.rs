//! `inflight/`: the attempts, which are the writer calls that have not been settled. Each is on
//! disk before its writer starts, and the writer prints to a spool file beside it. So a crash can
//! neither hide a call nor waste its answer.

use std::env;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};
use strum::Display;

use super::drain_lock::DrainLock;
use super::journal::QueueLock;
use super::migrate;
use super::queue::entry::Entry;
use crate::config::Review;
use crate::ids::{LineId, NoteId, WriterName};
use crate::project::Project;
use crate::session::cascade::shown::ShownToWriter;
use crate::session::record::cursor::CursorAdvance;
use crate::sys::clock::Time;
use crate::sys::disk::{self, Durability, Unsynced};
use crate::sys::{fault, json};

/// A writer call that has been started and not yet settled.
#[derive(Clone, Serialize, Deserialize)]
pub struct Attempt {
    pub id: String,
    pub stage: Stage,
    pub started: Time,
    pub line: LineId,
    pub entry: Entry,
    pub writer: WriterName,
    /// The folder of the profile whose login is used, or `None` for the main profile.
    pub profile: Option<PathBuf>,
    pub model: String,
    /// Whether the call tests an open breaker, in which case a failure is not the entry's fault.
    pub is_probe: bool,
    /// Whether the call is paid from a price that the user approved, and not from the daily budget.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_approved: bool,
    pub prompt_chars: usize,
    pub prompt_tokens: u64,
    pub work: Work,
}

/// How far an unsettled attempt has got.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stage {
    /// The call counts against the caps, and has no ledger row yet.
    Reserved,
    /// The call has its ledger row, but its notes could not be stored.
    Charged,
}

/// What the writer is asked to do.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Work {
    Learn(Box<SentSlice>),
    /// Edit the skill that the entry names.
    RefreshSkill,
    Tidy(Question),
}

/// The part of a session that a writer is asked to learn from.
#[derive(Clone, Serialize, Deserialize)]
pub struct SentSlice {
    pub project: Option<Project>,
    /// Whether the session had only gone quiet, and so may still take back what it said.
    pub speculative: bool,
    /// Whether the session has ended and has speculative notes, which this call confirms.
    pub closes: bool,
    /// For a hub's job, the `review` setting of the machine that submitted it.
    pub review: Option<Review>,
    pub shown: ShownToWriter,
    /// Where the cursor goes once the answer is stored.
    pub advance: CursorAdvance,
}

impl Work {
    pub fn sent(&self) -> Option<&SentSlice> {
        match self {
            Self::Learn(sent) => Some(sent),
            Self::RefreshSkill | Self::Tidy(_) => None,
        }
    }
}

/// The kind of question that `notes tidy` asks a writer.
#[derive(Clone, Copy, Debug, PartialEq, Display, Serialize, Deserialize)]
#[strum(serialize_all = "lowercase")]
#[serde(rename_all = "lowercase")]
pub enum Task {
    /// Find the notes that repeat or contradict each other.
    Contradictions,
    /// Write one note that can replace all the notes.
    Summary,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Question {
    pub task: Task,
    pub notes: Vec<NoteId>,
}

/// The free disk space that a call needs. With less, a paid answer might not be saved.
pub const MIN_FREE_BYTES: u64 = 256 << 10;

/// The output file and the scratch folder of one writer call.
pub struct Spool {
    output: PathBuf,
    /// The writer's temporary folder, which holds its working folder. It lies outside the state folder,
    /// which may be inside a repository whose files the writer would read.
    pub scratch: PathBuf,
}

impl Spool {
    /// Opens the output file, to be used as the writer's stdout.
    pub fn open(&self) -> Result<File> {
        disk::open_append(&self.output)
    }

    /// Returns the first `limit` bytes that the writer printed.
    pub fn read(&self, limit: u64) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        if let Some(file) = disk::open(&self.output)? {
            file.take(limit).read_to_end(&mut bytes)?;
        }
        Ok(bytes)
    }
}

/// The folder of attempts: writer calls that were reserved and are not yet closed.
pub struct Attempts {
    pub(super) folder: PathBuf,
}

impl Attempts {
    pub(super) fn new(root: &Path) -> Self {
        Self {
            folder: root.join("inflight"),
        }
    }

    pub fn spool(&self, id: &str) -> Spool {
        Spool {
            output: self.folder.join(format!("{id}.spool")),
            scratch: env::temp_dir().join(format!("reflect-drain-{id}")),
        }
    }

    /// Creates the spool file of a call that is about to be reserved. Fails if the disk is nearly
    /// full.
    pub fn create_spool(&self, id: &str) -> Result<()> {
        let root = self.folder.parent().unwrap_or(&self.folder);
        let free = disk::free_space(root).unwrap_or(u64::MAX);
        ensure!(
            free >= MIN_FREE_BYTES,
            "no space left to save an answer in {}",
            root.display()
        );
        disk::create_lasting_folder(&self.folder)?;
        self.spool(id).open().map(drop)
    }

    /// Records the attempt, which from then on counts against the caps.
    pub fn reserve(&self, attempt: &Attempt, _lock: &QueueLock<'_>) -> Result<()> {
        // Create the spool first: an attempt on disk is charged, so nothing may fail after saving
        // it.
        self.create_spool(&attempt.id)?;
        fault::kill_point("spool-created");
        if !fault::is_disabled("attempts") {
            save(&self.folder.join(&attempt.id), attempt)?;
        }
        fault::kill_point("attempt-reserved");
        Ok(())
    }

    /// Returns the paths of the attempt files, oldest first.
    fn files(&self) -> Result<Vec<PathBuf>> {
        let mut files = Vec::new();
        for file in disk::list(&self.folder)? {
            // Skip spools and staging files, whose names contain a dot.
            if !file.file_name().to_string_lossy().contains('.') {
                files.push(file.path());
            }
        }
        files.sort();
        Ok(files)
    }

    /// Whether there may be an open attempt. Also true if the folder cannot be read.
    pub fn may_have_open(&self) -> bool {
        !self.files().is_ok_and(|files| files.is_empty())
    }

    /// Returns the open attempts, oldest first. An unreadable attempt is an error, since its cost
    /// is unknown.
    pub fn list_open(&self) -> Result<Vec<Attempt>> {
        let mut attempts = Vec::new();
        for file in self.files()? {
            attempts.extend(migrate::load_attempt(&file)?);
        }
        Ok(attempts)
    }

    pub(super) fn mark_charged(&self, id: &str, _lock: &QueueLock<'_>) -> Result<()> {
        let path = self.folder.join(id);
        let Some(mut attempt) = migrate::load_attempt(&path)? else {
            return Ok(());
        };
        attempt.stage = Stage::Charged;
        save(&path, &attempt)
    }

    pub fn close(&self, id: &str, unsynced: &mut Unsynced, _lock: &QueueLock<'_>) -> Result<()> {
        let (path, spool) = (self.folder.join(id), self.spool(id));
        let _ = disk::remove(&spool.scratch);
        // An attempt that a power cut brought back would be charged again.
        unsynced.add_name(&path);
        disk::remove(&path)?;
        disk::remove(&spool.output)
    }

    /// Returns the ids of the calls that have a spool but no attempt file, and so never started.
    pub fn unstarted(&self, _lock: &DrainLock) -> Result<Vec<String>> {
        let mut ids = Vec::new();
        for file in disk::list(&self.folder)? {
            if let Some(id) = file.file_name().to_string_lossy().strip_suffix(".spool")
                && !self.folder.join(id).exists()
            {
                ids.push(id.to_owned());
            }
        }
        Ok(ids)
    }

    /// Deletes the spool of a call that was never started.
    pub fn remove_spool(&self, id: &str) -> Result<()> {
        disk::remove(&self.spool(id).output)
    }

    pub(super) fn prune(&self, lock: &DrainLock) -> Result<()> {
        for id in self.unstarted(lock)? {
            self.remove_spool(&id)?;
        }
        Ok(())
    }
}

fn save(path: &Path, attempt: &Attempt) -> Result<()> {
    disk::replace(
        path,
        &json::serialize_format_2(attempt)?,
        Durability::Synced,
    )
}
