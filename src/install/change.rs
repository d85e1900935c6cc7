//! One planned change to a file that belongs to the user.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow};
use similar::TextDiff;
use toml_edit::DocumentMut;

use crate::session::harness::Harness;
use crate::session::harness::hooks::{MAX_SETTINGS_BYTES, SettingsFile};
use crate::session::harness::json_file::JsonFile;
use crate::sys::{disk, platform, text};

/// A planned write or removal of one file, with the file's text before and after.
pub struct PlannedChange {
    pub path: PathBuf,
    pub(super) before: Option<String>,
    /// The file's new text, or `None` to remove the file.
    pub after: Option<String>,
    /// The original file, if this change writes a backup.
    pub backup_of: Option<PathBuf>,
    /// How many of the folders above a removed file are removed too, if they are empty.
    own_folders: usize,
}

pub fn read(path: &Path) -> Result<Option<String>> {
    disk::read_text(path, MAX_SETTINGS_BYTES)
}

/// Whether the file can be read and holds `words`.
pub(super) fn mentions(path: &Path, words: &str) -> bool {
    matches!(read(path), Ok(Some(text)) if text.contains(words))
}

/// Parses a TOML file. Returns an empty document if there is no such file.
pub(super) fn read_toml(file: &Path) -> Result<DocumentMut> {
    let text = read(file)?.unwrap_or_default();
    // The library's own message quotes the file, which may hold an API key.
    let invalid = |_| {
        anyhow!(
            "{} is not TOML, so nothing was changed",
            platform::tilde(file)
        )
    };
    text::without_bom(&text).parse().map_err(invalid)
}

pub fn backup_path(path: &Path) -> PathBuf {
    path.with_added_extension("before-reflect-drain")
}

impl PlannedChange {
    fn new(path: &Path, after: Option<String>) -> Result<Self> {
        Ok(Self {
            path: path.to_owned(),
            before: read(path)?,
            after,
            backup_of: None,
            own_folders: 0,
        })
    }

    pub fn write(path: &Path, text: String) -> Result<Self> {
        Self::new(path, Some(text))
    }

    pub fn remove(path: &Path) -> Result<Self> {
        Self::new(path, None)
    }

    /// Plans to remove the file at `path` in `folder`, and the folders of `path` that this empties.
    pub fn remove_with_folders(folder: &Path, path: &str) -> Result<Self> {
        Ok(Self {
            own_folders: path.matches('/').count(),
            ..Self::remove(&folder.join(path))?
        })
    }

    /// Plans a backup copy of `path`. Returns `None` if there is no such file.
    pub fn back_up(path: &Path) -> Result<Option<Self>> {
        let Some(text) = read(path)? else {
            return Ok(None);
        };
        let mut copy = Self::write(&backup_path(path), text)?;
        copy.backup_of = Some(path.to_owned());
        Ok(Some(copy))
    }

    /// Plans to put the `original` text back in `path`, and to remove its backup.
    pub fn restore(path: &Path, original: String) -> Result<Vec<Self>> {
        let backup = backup_path(path);
        Ok(vec![Self::write(path, original)?, Self::remove(&backup)?])
    }

    pub fn changes_something(&self) -> bool {
        self.before != self.after
    }

    pub fn diff(&self) -> String {
        let before = self.before.as_deref().unwrap_or_default();
        let after = self.after.as_deref().unwrap_or_default();
        TextDiff::from_lines(before, after)
            .unified_diff()
            .context_radius(1)
            .to_string()
    }

    pub(super) fn apply(&self) -> Result<()> {
        let Some(text) = &self.after else {
            disk::remove(&self.path)?;
            for folder in self.path.ancestors().skip(1).take(self.own_folders) {
                let _ = fs::remove_dir(folder);
            }
            return Ok(());
        };
        disk::replace_through_links(&self.path, text.as_bytes())?;
        if let Some(original) = &self.backup_of {
            fs::set_permissions(&self.path, fs::metadata(original)?.permissions())?;
        }
        Ok(())
    }

    /// Plans to replace the settings in a harness's JSON file, keeping its comments.
    pub(super) fn write_json(file: &JsonFile, settings: &SettingsFile) -> Result<Self> {
        Self::write(&file.path, file.text_with(settings)?)
    }
}

/// Loads a harness's JSON settings as they will be once the `planned` changes are made.
pub(super) fn json_after(
    planned: &[PlannedChange],
    path: &Path,
    harness: &dyn Harness,
) -> Result<JsonFile> {
    let text = match planned.iter().rfind(|change| change.path == path) {
        Some(change) => change.after.clone(),
        None => read(path)?,
    };
    JsonFile::parse(path, text, harness)
}
