//! `exports.json`: the rules that `notes export` has written into each file. The record
//! distinguishes the user's own lines from a teammate's, even after their notes have been reworded.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::document::Document;
use crate::base::disk::Durability;
use crate::model::exported::ExportedRule;

/// The content of `exports.json`, keyed by the file that was exported to.
#[derive(Default, Serialize, Deserialize)]
pub struct Written {
    pub files: BTreeMap<PathBuf, Export>,
}

/// What has been exported to one file.
#[derive(Default, Serialize, Deserialize)]
pub struct Export {
    /// The folder of the project that the rules belong to.
    pub folder: PathBuf,
    /// Every rule ever exported to the file, since another branch or clone may still have old ones.
    pub rules: Vec<ExportedRule>,
}

pub struct Exports {
    file: Document<Written>,
}

impl Exports {
    pub(super) fn new(root: &Path) -> Self {
        Self {
            file: Document::ours(root.join("exports.json"), Durability::Synced),
        }
    }

    /// Returns the recorded exports. A damaged file reads as empty, and then any line that matches
    /// no note counts as a teammate's.
    pub fn load(&self) -> Written {
        self.file.load().unwrap_or_default()
    }

    pub fn record(&self, file: &Path, folder: &Path, rules: &[ExportedRule]) -> Result<()> {
        let mut written = self.load();
        let export = written.files.entry(file.to_owned()).or_default();
        export.folder = folder.to_owned();
        export.rules.retain(|old| !rules.contains(old));
        export.rules.extend_from_slice(rules);
        self.file.save(&written)
    }
}
