//! A copy of reflect's index for the time of a forced reindex. reflect deletes the index first, so
//! a rebuild that fails would leave it with none.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use walkdir::WalkDir;

use crate::base::disk;

pub struct IndexCopy {
    pub index: PathBuf,
    /// It exists only while it is whole and a rebuild has not succeeded.
    pub copy: PathBuf,
}

impl IndexCopy {
    /// Makes the copy, unless one is left from a run that was killed during its rebuild.
    pub fn save(&self) -> Result<()> {
        if self.copy.is_dir() || !self.index.is_dir() {
            return Ok(());
        }
        let partial = self.partial();
        disk::remove(&partial)?;
        copy_folder(&self.index, &partial)?;
        disk::rename(&partial, &self.copy)
    }

    /// Puts the copy back, if there is one.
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

    /// It is renamed first, so that half of it is never taken for the whole.
    pub fn discard(&self) -> Result<()> {
        disk::remove(&self.partial())?;
        if self.copy.is_dir() {
            disk::rename(&self.copy, &self.partial())?;
        }
        disk::remove(&self.partial())
    }

    fn partial(&self) -> PathBuf {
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
