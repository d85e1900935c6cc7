//! The archive, `poison-reflections.jsonl`: the queue lines that were given up on or dropped, kept
//! byte for byte.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::entry::{Entry, QueueLine};
use super::format;
use crate::ids::LineId;
use crate::store::journal::QueueLock;
use crate::sys::disk::{self, Durability};
use crate::sys::{fault, json};

pub struct Archive {
    path: PathBuf,
}

impl Archive {
    pub fn new(root: &Path) -> Self {
        Self {
            path: root.join("poison-reflections.jsonl"),
        }
    }

    pub fn lines(&self) -> Result<Vec<QueueLine>> {
        let (lines, _) = format::read(&self.path, 0)?;
        Ok(lines)
    }

    /// Returns the transcript paths of all archived entries. The file is streamed, so its size is
    /// not limited.
    pub fn transcripts(&self) -> Result<HashSet<PathBuf>> {
        let mut transcripts = HashSet::new();
        json::each_row(&self.path, 0, |entry: Entry| {
            transcripts.insert(entry.subject.name().to_owned());
        })?;
        Ok(transcripts)
    }

    pub fn length(&self) -> u64 {
        disk::length(&self.path)
    }

    /// Appends `lines`, skipping any that an interrupted attempt already wrote after byte `since`.
    pub fn append_missing(
        &self,
        mut lines: Vec<QueueLine>,
        since: u64,
        _lock: &QueueLock<'_>,
    ) -> Result<()> {
        if lines.is_empty() {
            return Ok(());
        }
        let (already_there, _) = format::read(&self.path, since)?;
        for present in already_there {
            if let Some(index) = lines.iter().position(|line| line.id == present.id) {
                lines.remove(index);
            }
        }
        disk::append(&self.path, &format::join(&lines), Durability::Synced)?;
        fault::kill_point("archive");
        Ok(())
    }

    /// Removes every copy of the lines with these ids from the archive.
    pub fn remove(&self, ids: &[LineId], _lock: &QueueLock<'_>) -> Result<()> {
        if ids.is_empty() {
            return Ok(());
        }
        let ids: HashSet<_> = ids.iter().collect();
        let mut rest = self.lines()?;
        rest.retain(|line| !ids.contains(&line.id));
        disk::replace(&self.path, &format::join(&rest), Durability::ContentSynced)
    }
}
