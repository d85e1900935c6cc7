//! The search model's files on disk. Only the exact files that the similarity thresholds were
//! measured with are accepted.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use crate::config::{SearchModel, Settings};
use crate::sys::{disk, text};

/// One of the search model's files, with its expected size and checksum.
pub struct ModelFile {
    /// The file's path in the model's repository.
    pub name: &'static str,
    pub bytes: u64,
    sha256: &'static str,
}

pub const WEIGHTS: ModelFile = ModelFile {
    name: "onnx/model_quantized.onnx",
    bytes: 22_972_370,
    sha256: "afdb6f1a0e45b715d0bb9b11772f032c399babd23bfc31fed1c170afc848bdb1",
};
pub const TOKENIZER: ModelFile = ModelFile {
    name: "tokenizer.json",
    bytes: 711_661,
    sha256: "da0e79933b9ed51798a3ae27893d3c5fa4a201126cef75586296df9b4d2c62a0",
};
pub const FILES: [ModelFile; 2] = [TOKENIZER, WEIGHTS];

/// A hash of the model files' metadata, which changes whenever one of the files does.
pub type Stamp = u64;

#[derive(Clone)]
pub struct ModelFolder(pub PathBuf);

impl ModelFolder {
    /// Returns the model's folder according to the settings, whether or not it exists, or `None` if
    /// the model is off. `fetched` is the folder that holds our downloads.
    pub fn configured(settings: &Settings, fetched: &Path) -> Option<Self> {
        match &settings.search_model {
            SearchModel::Off => None,
            SearchModel::Auto => Some(Self(fetched.join(super::NAME))),
            SearchModel::Folder(folder) => Some(Self(folder.clone())),
        }
    }

    /// Returns the model's folder if the user has asked for the model, by fetching it or by naming
    /// a folder.
    pub fn if_enabled(settings: &Settings, fetched: &Path) -> Option<Self> {
        let folder = Self::configured(settings, fetched)?;
        (settings.search_model != SearchModel::Auto || folder.0.exists()).then_some(folder)
    }

    /// Returns the path of a model file. A file that was copied by hand may be at the top of the
    /// folder instead of in its subfolder.
    pub fn path(&self, file: &ModelFile) -> PathBuf {
        let usual = self.0.join(file.name);
        let at_top = self.0.join(usual.file_name().unwrap_or_default());
        if !usual.exists() && at_top.exists() {
            at_top
        } else {
            usual
        }
    }

    /// Verifies the size and checksum of the model's files, and returns their stamp. The checksums
    /// are skipped if the stamp equals `last_checked`.
    pub fn check(&self, last_checked: Option<Stamp>) -> Result<Stamp> {
        ensure!(cfg!(feature = "model"), "this build has no `model` feature");
        let mut facts = String::new();
        for file in &FILES {
            let path = self.path(file);
            let found = disk::optional(fs::metadata(&path));
            let found = found.with_context(|| disk::cannot_read(&path))?;
            let found = found.with_context(|| format!("{} is missing", path.display()))?;
            ensure!(
                found.len() == file.bytes,
                "{} has {} bytes, not {}",
                path.display(),
                found.len(),
                file.bytes
            );
            let changed = (found.ctime(), found.ctime_nsec());
            facts += &format!("{} {} {changed:?}\n", file.sha256, found.ino());
        }
        let stamp = text::digest_number(facts);
        if Some(stamp) != last_checked {
            for file in &FILES {
                let path = self.path(file);
                let bytes = disk::read(&path, file.bytes)?.unwrap_or_default();
                let is_same = text::digest(bytes, file.sha256.len()) == file.sha256;
                ensure!(is_same, "{} has been changed", path.display());
            }
        }
        Ok(stamp)
    }
}
