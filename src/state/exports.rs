//! `exports.json`: what `notes export` has written into which file. It tells the person's own lines
//! from a teammate's, also after their notes have been reworded.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::document::Document;
use crate::base::disk::Durability;
use crate::model::exported::ExportedRule;

#[derive(Default, Serialize, Deserialize)]
pub struct Written {
    pub files: BTreeMap<PathBuf, Export>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Export {
    /// The folder of the project whose rules these are.
    pub folder: PathBuf,
    /// Earlier ones too, since another branch or clone may still have them.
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

    /// Empty if it is damaged, and then a line that no note has counts as a teammate's.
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
