//! Records of writer calls in progress, in `inflight/`. Each call is recorded before its writer
//! starts, and the writer prints to a spool file beside the record. So a crash can neither hide a
//! call from the budget nor lose an answer that was paid for.

use std::env;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use super::drain_lock::DrainLock;
use super::journal::QueueLock;
use super::json;
use crate::base::clock::Time;
use crate::base::disk::{self, Durability};
use crate::base::fault;
use crate::base::project::Project;
use crate::config::Review;
use crate::model::attempt::{Attempt, Sent, Shown, Stage, Work};
use crate::model::cursor::Advance;
use crate::model::entry::Entry;
use crate::model::names::{LineId, WriterName};
use crate::model::question::Question;

/// The free disk space that a call needs. With less, a paid answer might not be saved.
pub const MIN_FREE_BYTES: u64 = 256 << 10;

/// The serialized form of an `Attempt`, in state format 1.
#[derive(Serialize, Deserialize)]
struct WrittenAttempt {
    id: String,
    stage: Stage,
    started: Time,
    line_id: LineId,
    entry: Entry,
    project: Option<Project>,
    speculative: bool,
    #[serde(default)]
    closes: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    review: Option<Review>,
    writer: WriterName,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    profile: Option<PathBuf>,
    model: String,
    probe: bool,
    prompt_chars: usize,
    prompt_tokens: u64,
    shown: Shown,
    /// The cursor advance. Null for a skill refresh and for a question, which read no transcript.
    advance: Option<Advance>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    question: Option<Question>,
}

impl From<&Attempt> for WrittenAttempt {
    fn from(attempt: &Attempt) -> Self {
        let sent = attempt.work.sent();
        Self {
            id: attempt.id.clone(),
            stage: attempt.stage,
            started: attempt.started,
            line_id: attempt.line.clone(),
            entry: attempt.entry.clone(),
            project: sent.and_then(|sent| sent.project.clone()),
            speculative: sent.is_some_and(|sent| sent.speculative),
            closes: sent.is_some_and(|sent| sent.closes),
            review: sent.and_then(|sent| sent.review),
            writer: attempt.writer.clone(),
            profile: attempt.profile.clone(),
            model: attempt.model.clone(),
            probe: attempt.is_probe,
            prompt_chars: attempt.prompt_chars,
            prompt_tokens: attempt.prompt_tokens,
            shown: sent.map(|sent| sent.shown.clone()).unwrap_or_default(),
            advance: sent.map(|sent| sent.advance.clone()),
            question: match &attempt.work {
                Work::Tidy(question) => Some(question.clone()),
                Work::Learn(_) | Work::RefreshSkill => None,
            },
        }
    }
}

impl From<WrittenAttempt> for Attempt {
    fn from(written: WrittenAttempt) -> Self {
        let work = match written.advance {
            Some(advance) => Work::Learn(Box::new(Sent {
                project: written.project,
                speculative: written.speculative,
                closes: written.closes,
                review: written.review,
                shown: written.shown,
                advance,
            })),
            None => written.question.map_or(Work::RefreshSkill, Work::Tidy),
        };
        Self {
            id: written.id,
            stage: written.stage,
            started: written.started,
            line: written.line_id,
            entry: written.entry,
            writer: written.writer,
            profile: written.profile,
            model: written.model,
            is_probe: written.probe,
            prompt_chars: written.prompt_chars,
            prompt_tokens: written.prompt_tokens,
            work,
        }
    }
}

/// The output file and the scratch folder of one writer call.
pub struct Spool {
    output: PathBuf,
    /// The parent of the writer's temporary and working folders. It lies outside the state folder,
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
    pub fn announce(&self, id: &str) -> Result<()> {
        let root = self.folder.parent().unwrap_or(&self.folder);
        let free = disk::free_space(root).unwrap_or(u64::MAX);
        ensure!(
            free >= MIN_FREE_BYTES,
            "no space left to save an answer in {}",
            root.display()
        );
        self.spool(id).open().map(drop)
    }

    /// Records the attempt, which from then on counts against the caps.
    pub fn reserve(&self, attempt: &Attempt, _lock: &QueueLock<'_>) -> Result<()> {
        // Create the spool first: an attempt on disk is charged, so nothing may fail after saving
        // it.
        self.announce(&attempt.id)?;
        fault::kill_point("spool-created");
        if !fault::broken("attempts") {
            json::save(
                &self.folder.join(&attempt.id),
                &WrittenAttempt::from(attempt),
                Durability::Synced,
            )?;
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
    pub fn open(&self) -> Result<Vec<Attempt>> {
        let mut attempts = Vec::new();
        for file in self.files()? {
            if let Some(written) = json::load::<WrittenAttempt>(&file)? {
                attempts.push(written.into());
            }
        }
        Ok(attempts)
    }

    pub(super) fn mark_charged(&self, id: &str, _lock: &QueueLock<'_>) -> Result<()> {
        let path = self.folder.join(id);
        let Some(mut written) = json::load::<WrittenAttempt>(&path)? else {
            return Ok(());
        };
        written.stage = Stage::Charged;
        json::save(&path, &written, Durability::Synced)
    }

    pub fn close(&self, id: &str, _lock: &QueueLock<'_>) -> Result<()> {
        let spool = self.spool(id);
        let _ = disk::remove(&spool.scratch);
        disk::remove(&self.folder.join(id))?;
        // The journal is deleted next, and after a power cut an attempt must not outlive it.
        disk::sync_folder(&self.folder)?;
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
    pub fn forget(&self, id: &str) -> Result<()> {
        disk::remove(&self.spool(id).output)
    }

    pub(super) fn prune(&self, lock: &DrainLock) -> Result<()> {
        for id in self.unstarted(lock)? {
            self.forget(&id)?;
        }
        Ok(())
    }
}
