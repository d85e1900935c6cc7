//! A backup of reflect's index for the duration of a forced reindex. reflect deletes the index
//! first, so a failed rebuild would leave it with none.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use walkdir::WalkDir;

use crate::sys::disk;

/// The folders of reflect's index and of its backup.
pub struct IndexBackup {
    pub index: PathBuf,
    /// The backup's folder. It exists only while the backup is complete and no rebuild has
    /// succeeded.
    pub copy: PathBuf,
}

impl IndexBackup {
    /// Backs up the index, unless a backup is left from a run that was killed during its rebuild.
    pub fn save(&self) -> Result<()> {
        if self.copy.is_dir() || !self.index.is_dir() {
            return Ok(());
        }
        let partial = self.partial();
        disk::remove(&partial)?;
        copy_folder(&self.index, &partial)?;
        disk::rename(&partial, &self.copy)
    }

    /// Replaces the index with the backup, if there is one, and deletes the backup.
    pub fn restore(&self) -> Result<()> {
        if !self.copy.is_dir() {
            return Ok(());
        }
        self.empty_index()?;
        copy_folder(&self.copy, &self.index)?;
        self.discard()
    }

    pub fn empty_index(&self) -> Result<()> {
        for entry in disk::list(&self.index)? {
            disk::remove(&entry.path())?;
        }
        Ok(())
    }

    /// Deletes the backup. It is renamed first, so that a half-deleted backup is never restored.
    pub fn discard(&self) -> Result<()> {
        disk::remove(&self.partial())?;
        if self.copy.is_dir() {
            disk::rename(&self.copy, &self.partial())?;
            // Half a backup must not come back after a power cut.
            disk::sync_path(disk::folder_of(&self.copy))?;
        }
        disk::remove(&self.partial())
    }

    pub fn partial(&self) -> PathBuf {
        self.copy.with_added_extension("partial")
    }
}

fn copy_folder(from: &Path, to: &Path) -> Result<()> {
    for entry in WalkDir::new(from).follow_links(true) {
        let entry = entry?;
        let target = to.join(entry.path().strip_prefix(from)?);
        if entry.file_type().is_dir() {
            disk::create_folder(&target)?;
        } else {
            fs::copy(entry.path(), &target)
                .with_context(|| format!("cannot copy {}", entry.path().display()))?;
        }
    }
    Ok(())
}
