//! `note-changes.jsonl`: each change to a note's file, with what it takes to undo it.
//!
//! A step is logged before it is taken, so the last one may not have happened. The log is not synced,
//! so a power cut can lose its last rows. An undo therefore checks every file before it changes any.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::notes::file::note;
use crate::notes::{Notebook, sidecar_of};
use crate::store::journal::QueueLock;
use crate::store::prune;
use crate::sys::clock::{self, Time};
use crate::sys::disk::{self, Durability};
use crate::sys::{json, text};

/// Who changes the notes.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Actor {
    /// A command, the browser or an MCP tool.
    Command,
    Drain,
    Hub,
    /// Bookkeeping that nobody asked for, such as adding a project's keys. It is undone only to get
    /// at an earlier change to the same file.
    Upkeep,
}

/// One operation on the notes: all the changes that one `notes undo` takes back.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Operation {
    #[serde(rename = "operation")]
    id: u64,
    pub by: Actor,
}

impl Operation {
    pub fn new(by: Actor) -> Self {
        Self {
            id: random_id(),
            by,
        }
    }

    /// Returns the operation of storing an answer, which stays the same if that is repeated after a crash.
    pub fn of_attempt(key: &str) -> Self {
        Self {
            id: text::digest_number(key) >> 16,
            by: Actor::Drain,
        }
    }
}

/// An id of 48 bits, which any reader of JSON keeps exactly.
fn random_id() -> u64 {
    fastrand::u64(..1 << 48)
}

/// One step of an operation. Its paths are relative to the knowledge base.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case", tag = "did")]
pub enum Step {
    /// The operation found nothing to change.
    Nothing,
    Wrote {
        file: PathBuf,
        /// The file as it was, or `None` if it is new.
        before: Option<FileState>,
        /// The [`note::version_of`] the text that was written.
        written: String,
        /// The files of the notes that this one is merged with, replaces or proposes to change.
        related: Vec<PathBuf>,
    },
    Moved {
        from: PathBuf,
        to: PathBuf,
        /// The sidecar's old path, which may have either of its two names.
        sidecar: PathBuf,
    },
    /// An undo of these steps has begun.
    Undoing { steps: HashSet<u64> },
    /// The step with this row's `step` was undone. `removed` is the text of a note that it had created.
    Undid { removed: Option<String> },
}

#[derive(Serialize, Deserialize)]
pub struct FileState {
    pub text: String,
    /// A note with no date of its own is as old as its file, and recall ranks it by that.
    pub modified: Option<Time>,
}

#[derive(Serialize, Deserialize)]
pub struct StepRow {
    version: u32,
    pub ts: Time,
    pub step: u64,
    #[serde(flatten)]
    pub operation: Operation,
    #[serde(flatten)]
    pub did: Step,
}

/// Logs the steps of one operation.
pub struct ChangeLog<'a> {
    notebook: &'a Notebook,
    pub operation: Operation,
    has_steps: bool,
    _lock: &'a QueueLock<'a>,
}

impl<'a> ChangeLog<'a> {
    pub fn new(notebook: &'a Notebook, operation: Operation, lock: &'a QueueLock<'a>) -> Self {
        Self {
            notebook,
            operation,
            has_steps: false,
            _lock: lock,
        }
    }

    /// Logs that `text` is about to be written to a note's file, which may be new.
    pub fn writing(&mut self, path: &Path, text: &str, related: Vec<PathBuf>) -> Result<()> {
        let before = disk::read_text(path, note::MAX_NOTE_BYTES)?.map(|text| FileState {
            text,
            modified: disk::modified_at(path),
        });
        self.log(Step::Wrote {
            file: self.relative(path),
            before,
            written: note::version_of(text),
            related,
        })
    }

    /// Logs that a note and its sidecar are about to be moved.
    pub fn moving(&mut self, from: &Path, to: &Path) -> Result<()> {
        self.log(Step::Moved {
            from: self.relative(from),
            to: self.relative(to),
            sidecar: self.relative(&sidecar_of(from)),
        })
    }

    /// Logs a command that has changed nothing, so that undoing it does not undo the one before.
    pub fn end_command(&mut self) -> Result<()> {
        if self.operation.by == Actor::Command && !self.has_steps {
            self.log(Step::Nothing)?;
        }
        Ok(())
    }

    /// Logs which steps an undo is about to take back.
    pub(super) fn undoing(&self, rows: &[&StepRow]) -> Result<()> {
        let steps = rows.iter().map(|row| row.step).collect();
        self.append(random_id(), Step::Undoing { steps })
    }

    /// Logs that a step has been undone.
    pub(super) fn undid(&self, row: &StepRow, removed: Option<String>) -> Result<()> {
        self.append(row.step, Step::Undid { removed })
    }

    /// Returns the steps that have not been undone, oldest first.
    pub(super) fn steps(&self) -> Result<Vec<StepRow>> {
        let (mut rows, mut undone) = (Vec::new(), HashSet::new());
        json::each_row(&self.notebook.change_log, 0, |row: StepRow| match row.did {
            Step::Undid { .. } => _ = undone.insert(row.step),
            _ => rows.push(row),
        })?;
        rows.retain(|row| !undone.contains(&row.step));
        Ok(rows)
    }

    fn relative(&self, path: &Path) -> PathBuf {
        self.notebook
            .relative(path)
            .to_string_lossy()
            .as_ref()
            .into()
    }

    fn log(&mut self, step: Step) -> Result<()> {
        self.has_steps = true;
        self.append(random_id(), step)
    }

    fn append(&self, step: u64, did: Step) -> Result<()> {
        let row = StepRow {
            version: json::VERSION,
            ts: clock::now(),
            step,
            operation: self.operation,
            did,
        };
        json::append_rows(&self.notebook.change_log, [row], Durability::Cached)
    }
}

/// Deletes the rows that are too old to be undone. The caller must hold the queue's lock.
pub fn prune(notebook: &Notebook, now: Time) -> Result<()> {
    let mut has_old_rows = false;
    let mut kept = Vec::new();
    json::each_row(&notebook.change_log, 0, |row: StepRow| {
        // Only the start of the log is cut, so that no step outlives the row that says it was undone.
        if kept.is_empty() && clock::older_than(row.ts, prune::KEEP, now) {
            has_old_rows = true;
        } else {
            kept.push(row);
        }
    })?;
    if has_old_rows {
        json::replace_rows(&notebook.change_log, kept)?;
    }
    Ok(())
}
