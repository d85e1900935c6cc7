//! The knowledge base. The Markdown files are the truth; the index only makes them quick to find.
//! Whatever changes a note holds the queue's lock, so a drain and a person cannot undo each other.

pub mod draft;
pub mod drafted_files;
mod edit;
mod files;
pub mod index;
pub mod note;
pub mod recall;
pub mod revise;
mod sameness;
pub mod search;
pub mod shelf;
mod words;

use std::path::{Path, PathBuf};

use crate::config::Settings;

pub const DOCUMENTS: &str = "documents";
const REVIEW: &str = "review";
const ARCHIVED: &str = "archived";
/// Inside `documents/`; where reflect moves expired notes.
const FORGOTTEN: &str = ".forgotten";

/// Every folder that holds notes.
pub fn folders(settings: &Settings) -> [PathBuf; 3] {
    [DOCUMENTS, REVIEW, ARCHIVED].map(|name| settings.global_learnings_path.join(name))
}

pub fn sidecar_of(note: &Path) -> PathBuf {
    let longer = note.with_added_extension("entities.yaml");
    if longer.exists() {
        longer
    } else {
        note.with_extension("entities.yaml")
    }
}

fn stem_of(note: &Path) -> String {
    note.file_stem()
        .unwrap_or_default()
        .to_string_lossy()
        .into_owned()
}
