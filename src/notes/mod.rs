//! The knowledge base. The Markdown files are the truth; the index only makes them quick to find.
//! Every change goes through [`operations`], whoever asks for it.

pub mod accept;
pub mod amend;
mod batch;
pub mod card;
pub mod catalog;
mod copies;
pub mod coverage;
pub mod defuse;
pub mod draft;
mod edit;
pub mod excluded;
pub mod export;
mod files;
pub mod fingerprint;
mod flaw;
pub mod front;
pub mod gist;
pub mod guard;
pub mod import;
pub mod index;
pub mod known;
pub mod lookup;
mod mentions;
pub mod merge;
pub mod note;
pub mod offer;
pub mod operations;
pub mod originals;
pub mod parsed;
pub mod quote;
pub mod reconcile;
pub mod redact;
pub mod render;
pub mod revise;
mod sameness;
pub mod sidecar;
mod spelling;
pub mod terms;
pub mod tidy;
pub mod transfer;
pub mod trust;
pub mod twins;
mod words;
mod yaml;

use std::path::{Path, PathBuf};

const DOCUMENTS: &str = "documents";
const REVIEW: &str = "review";
const ARCHIVED: &str = "archived";
/// Inside `documents/`; where reflect moves expired notes.
const FORGOTTEN: &str = ".forgotten";

/// Where the notes and their two caches are kept.
#[derive(Clone, PartialEq)]
pub struct Notebook {
    pub root: PathBuf,
    pub cache: PathBuf,
    pub catalog: PathBuf,
}

impl Notebook {
    /// The folder of the notes in use.
    pub fn documents(&self) -> PathBuf {
        self.root.join(DOCUMENTS)
    }

    /// The folder of the retired notes.
    pub fn archived(&self) -> PathBuf {
        self.root.join(ARCHIVED)
    }

    /// Every folder that holds notes.
    pub fn folders(&self) -> [PathBuf; 3] {
        [DOCUMENTS, REVIEW, ARCHIVED].map(|name| self.root.join(name))
    }

    /// Changes whenever a note's file does.
    pub fn fingerprint(&self) -> anyhow::Result<u64> {
        files::fingerprint(&self.folders())
    }

    /// Whether a note lies below a link to a folder, which may be shared or on another disk.
    pub fn is_in_a_linked_folder(&self, note: &Path) -> bool {
        let mut folders = self.relative(note).ancestors().skip(1);
        folders.any(|folder| folder.iter().count() > 1 && self.root.join(folder).is_symlink())
    }

    /// A file's path within the knowledge base.
    fn relative<'a>(&self, path: &'a Path) -> &'a Path {
        path.strip_prefix(&self.root).unwrap_or(path)
    }
}

/// The file with a note's entities for reflect's graph, under either of the names that it can have.
pub fn sidecar_of(note: &Path) -> PathBuf {
    let longer = note.with_added_extension("entities.yaml");
    if longer.exists() {
        longer
    } else {
        note.with_extension("entities.yaml")
    }
}

/// Whether a file, relative to the knowledge base, lies where retired notes are kept.
fn is_put_away(file: &Path) -> bool {
    file.starts_with(ARCHIVED) || file.iter().any(|part| part == FORGOTTEN)
}

pub fn stem_of(note: &Path) -> String {
    note.file_stem()
        .unwrap_or_default()
        .to_string_lossy()
        .into_owned()
}
