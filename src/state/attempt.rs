//! A writer call that has not been settled. It is on disk before the child starts, with all that
//! is needed to use the answer, so a crash can neither hide the call nor waste what it bought.

use std::fs::File;
use std::io::Read;
use std::path::PathBuf;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::cursor::Advance;
use super::{State, json};
use crate::base::clock::Time;
use crate::base::disk::{self, Durability};
use crate::base::fault;
use crate::base::project::Project;
use crate::config::WriterKind;
use crate::model::entry::Entry;
use crate::model::names::LineId;

const INFLIGHT: &str = "inflight";

/// With less than this, an answer might be bought and then have nowhere to go.
pub const MIN_FREE_BYTES: u64 = 256 << 10;

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stage {
    /// Counts against the caps, and has no ledger row yet.
    Reserved,
    /// Has its row, but the notes could not be stored.
    Charged,
}

/// What the writer was shown, by speaker, to check its quotes against.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Shown {
    pub person: Vec<String>,
    pub agent: Vec<String>,
    /// The only notes that the answer may revise.
    pub note_ids: Vec<String>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Attempt {
    pub id: String,
    pub stage: Stage,
    pub started: Time,
    pub line_id: LineId,
    pub entry: Entry,
    pub project: Option<Project>,
    pub speculative: bool,
    pub writer: WriterKind,
    pub model: String,
    /// Made to test an open breaker, so a failure is not the entry's fault.
    pub probe: bool,
    pub prompt_chars: usize,
    pub prompt_tokens: u64,
    pub shown: Shown,
    /// `None` for a skill refresh, which reads no transcript.
    pub advance: Option<Advance>,
}

impl Attempt {
    pub fn is_skill_refresh(&self) -> bool {
        self.advance.is_none()
    }
}

impl State {
    fn attempt_path(&self, id: &str) -> PathBuf {
        self.path(INFLIGHT).join(id)
    }

    /// The first `limit` bytes that the writer printed.
    pub fn spooled(&self, id: &str, limit: u64) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        if let Some(spool) = disk::open(&self.spool_path(id))? {
            spool.take(limit).read_to_end(&mut bytes)?;
        }
        Ok(bytes)
    }

    fn spool_path(&self, id: &str) -> PathBuf {
        self.attempt_path(&format!("{id}.spool"))
    }

    /// The writer's temporary and working folders. They lie outside the state folder, which may
    /// be inside a repository that `claude` would look around in.
    pub fn scratch_path(&self, id: &str) -> PathBuf {
        std::env::temp_dir().join(format!("reflect-drain-{id}"))
    }

    /// Records the attempt and returns its spool.
    pub fn reserve(&self, attempt: &Attempt) -> Result<File> {
        let free = disk::free_space(&self.root).unwrap_or(u64::MAX);
        anyhow::ensure!(
            free >= MIN_FREE_BYTES,
            "no space left to save an answer in {}",
            self.root.display()
        );
        // The spool first: once the attempt exists it will be charged, so nothing may fail after it.
        let spool = disk::open_append(&self.spool_path(&attempt.id))?;
        fault::kill_point("spool-created");
        if !fault::broken("attempts") {
            json::save(&self.attempt_path(&attempt.id), attempt, Durability::Synced)?;
        }
        fault::kill_point("attempt-reserved");
        Ok(spool)
    }

    fn attempt_ids(&self) -> Result<Vec<String>> {
        let names = disk::list(&self.path(INFLIGHT))?
            .into_iter()
            .map(|file| file.file_name().to_string_lossy().into_owned());
        let mut ids: Vec<_> = names.filter(|name| !name.contains('.')).collect();
        ids.sort();
        Ok(ids)
    }

    pub fn has_open_attempts(&self) -> bool {
        self.attempt_ids().map_or(true, |ids| !ids.is_empty())
    }

    /// An attempt that cannot be read is an error: nobody knows what it spent.
    pub fn open_attempts(&self) -> Result<Vec<Attempt>> {
        self.attempt_ids()?
            .iter()
            .filter_map(|id| json::load(&self.attempt_path(id)).transpose())
            .collect()
    }

    pub(super) fn mark_attempt_charged(&self, id: &str) -> Result<()> {
        match json::load::<Attempt>(&self.attempt_path(id))? {
            Some(attempt) => json::save(
                &self.attempt_path(id),
                &Attempt {
                    stage: Stage::Charged,
                    ..attempt
                },
                Durability::Synced,
            ),
            None => Ok(()),
        }
    }

    pub(super) fn close_attempt(&self, id: &str) -> Result<()> {
        let _ = disk::remove(&self.scratch_path(id));
        disk::remove(&self.attempt_path(id))?;
        // The journal goes next, and after a power cut an attempt must not outlive it.
        disk::sync_folder(&self.path(INFLIGHT))?;
        disk::remove(&self.spool_path(id))
    }

    /// Deletes spools whose attempt was never recorded. Needs the drain's lock.
    pub(super) fn prune_spools(&self) -> Result<()> {
        let files = disk::list(&self.path(INFLIGHT))?
            .into_iter()
            .map(|file| file.path());
        let mut orphans = files.filter(|path| {
            path.extension().is_some_and(|end| end == "spool") && !path.with_extension("").exists()
        });
        orphans.try_for_each(|spool| disk::remove(&spool))
    }
}
