//! The knowledge base. The Markdown files are the source of truth, and the index is only a cache.
//! Every change goes through [`operations`], whoever asks for it.

pub mod edit;
pub mod file;
pub mod for_agents;
pub mod guard;
pub mod index;
pub mod learn;
pub mod report;
pub mod search;
pub mod share;
pub mod tidy;

use std::path::{Path, PathBuf};

use index::files;

pub const DOCUMENTS: &str = "documents";
pub const REVIEW: &str = "review";
pub const ARCHIVED: &str = "archived";
/// The subfolder of `documents/` into which reflect moves expired notes.
const FORGOTTEN: &str = ".forgotten";

/// The paths of the knowledge base and of its two caches, the index and the catalog.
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

    /// A hash of all note files' stamps, which changes whenever a note's file does.
    pub fn fingerprint(&self) -> anyhow::Result<u64> {
        files::fingerprint(&self.folders())
    }

    /// Whether a note is inside a symlinked subfolder, which may be shared or on another disk.
    pub fn is_in_a_linked_folder(&self, note: &Path) -> bool {
        let mut folders = self.relative(note).ancestors().skip(1);
        folders.any(|folder| folder.iter().count() > 1 && self.root.join(folder).is_symlink())
    }

    /// A file's path within the knowledge base.
    fn relative<'a>(&self, path: &'a Path) -> &'a Path {
        path.strip_prefix(&self.root).unwrap_or(path)
    }
}

/// Returns the path of a note's sidecar, the file with its entities for reflect's graph. Of the two
/// possible names, `x.md.entities.yaml` is used if it exists, and else `x.entities.yaml`.
pub fn sidecar_of(note: &Path) -> PathBuf {
    let longer = note.with_added_extension("entities.yaml");
    if longer.exists() {
        longer
    } else {
        note.with_extension("entities.yaml")
    }
}

/// Whether a path, relative to the knowledge base, is in a folder of retired notes.
pub fn is_put_away(file: &Path) -> bool {
    file.starts_with(ARCHIVED) || file.iter().any(|part| part == FORGOTTEN)
}

pub fn stem_of(note: &Path) -> String {
    note.file_stem()
        .unwrap_or_default()
        .to_string_lossy()
        .into_owned()
}
