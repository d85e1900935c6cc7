//! `exports.json`: the rules that `notes export` has written into each file. It tells the user's
//! own lines from a teammate's.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::ids::NoteId;
use crate::session::record::context::RuleKey;
use crate::sys::disk::Durability;
use crate::sys::document::Document;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct ExportedRule {
    /// The rule's text as exported, with the paths that the file has, which may differ from the
    /// note's.
    pub words: String,
    pub id: NoteId,
    /// The key of the note's rule at the time of the export.
    pub key: RuleKey,
}

/// The content of `exports.json`, keyed by the file that was exported to.
#[derive(Default, Serialize, Deserialize)]
pub struct ExportsFile {
    pub files: BTreeMap<PathBuf, ExportRecord>,
}

/// What has been exported to one file.
#[derive(Default, Serialize, Deserialize)]
pub struct ExportRecord {
    /// The folder of the project that the rules belong to.
    pub folder: PathBuf,
    /// Every rule ever exported to the file, since another branch or clone may still have old ones.
    pub rules: Vec<ExportedRule>,
}

pub struct Exports {
    file: Document<ExportsFile>,
}

impl Exports {
    pub fn new(root: &Path) -> Self {
        Self {
            file: Document::versioned(root.join("exports.json"), Durability::Synced),
        }
    }

    /// Returns the recorded exports. A damaged file reads as empty, and then any line that matches
    /// no note counts as a teammate's.
    pub fn load(&self) -> ExportsFile {
        self.file.load().unwrap_or_default()
    }

    /// Removes the records of the projects for whose folder `is_erased` is true.
    pub fn forget(&self, is_erased: impl Fn(&Path) -> bool) -> Result<()> {
        let mut written = self.load();
        if written
            .files
            .extract_if(.., |_, it| is_erased(&it.folder))
            .count()
            > 0
        {
            self.file.save(&written)?;
        }
        Ok(())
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
