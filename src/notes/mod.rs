//! The knowledge base. The Markdown files are the source of truth, and the index is only a cache.
//! Every change goes through [`edit::operations`], whoever asks for it.

pub mod edit;
pub mod file;
pub mod for_agents;
pub mod guard;
pub mod index;
pub mod learn;
pub mod named_files;
pub mod report;
pub mod search;
pub mod share;
pub mod tidy;
pub mod undo;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use crate::config::Settings;
use crate::project::Project;
use crate::project::exclusion::Exclusion;
use crate::project::repositories::Repositories;
use crate::sys::text;
use index::card::NoteProject;
use index::database::Database;
use index::{Index, files};
use search::meaning::folder::ModelFolder;

pub const DOCUMENTS: &str = "documents";
pub const REVIEW: &str = "review";
pub const CANDIDATES: &str = "candidates";
pub const ARCHIVED: &str = "archived";
/// The subfolder of `documents/` into which reflect moves expired notes.
const FORGOTTEN: &str = ".forgotten";

/// The paths of the knowledge base and of its index.
#[derive(Clone, PartialEq)]
pub struct Notebook {
    pub root: PathBuf,
    pub index: PathBuf,
    /// The log from which changes to the notes are undone.
    pub change_log: PathBuf,
    /// The folder in which `model fetch` puts the search model.
    pub models: PathBuf,
}

impl Notebook {
    pub fn new(root: &Path, state_folder: &Path) -> Self {
        Self::with_caches_in(state_folder, root, state_folder)
    }

    /// Opens a folder of notes that the settings do not name. It gets caches of its own, since the
    /// usual ones serve the hooks.
    pub fn with_own_caches(root: &Path, state_folder: &Path) -> Self {
        let name = text::digest(root.as_os_str().as_encoded_bytes(), 12);
        Self::with_caches_in(
            &state_folder.join("other-notes").join(name),
            root,
            state_folder,
        )
    }

    fn with_caches_in(caches: &Path, root: &Path, state_folder: &Path) -> Self {
        Self {
            root: root.to_owned(),
            index: caches.join("notes.sqlite"),
            change_log: caches.join("note-changes.jsonl"),
            models: state_folder.join("models"),
        }
    }

    /// The folder of the notes in use.
    pub fn documents(&self) -> PathBuf {
        self.root.join(DOCUMENTS)
    }

    /// The folder of the retired notes.
    #[cfg_attr(not(feature = "serve"), allow(dead_code))]
    pub fn archived(&self) -> PathBuf {
        self.root.join(ARCHIVED)
    }

    /// Every folder that holds notes.
    pub fn folders(&self) -> [PathBuf; 4] {
        [DOCUMENTS, REVIEW, CANDIDATES, ARCHIVED].map(|name| self.root.join(name))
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

    /// Returns the search model's folder, if the user has asked for the model. The folder may be
    /// incomplete.
    pub fn model_folder(&self, settings: &Settings) -> Option<ModelFolder> {
        ModelFolder::if_enabled(settings, &self.models)
    }

    /// Returns the projects that were worked in or have a note, as they were recorded at the time.
    pub fn known_projects(&self, repositories: &Repositories) -> Vec<Project> {
        let mut filed = BTreeSet::new();
        if let Some(database) = Database::open(self).filter(Database::is_complete) {
            filed.extend(
                database
                    .groups()
                    .iter()
                    .filter_map(|group| group.project.clone()),
            );
        } else if let Ok(index) = Index::open_read_only(self) {
            filed.extend(index.cards().iter().filter_map(|card| card.project.clone()));
        }
        let mut projects = repositories.clones();
        projects.extend(filed.iter().filter_map(NoteProject::project));
        projects
    }

    /// Returns the root folder of each of [`Self::known_projects`].
    pub fn known_roots(&self, repositories: &Repositories) -> BTreeSet<PathBuf> {
        let projects = self.known_projects(repositories).into_iter();
        projects.map(|project| project.root).collect()
    }

    /// Returns the filter for excluded projects, which also knows the projects of these notes.
    pub fn exclusion(&self, settings: &Settings) -> Exclusion {
        let notebook = self.clone();
        let known = move |repositories: &Repositories| notebook.known_projects(repositories);
        Exclusion::new(&settings.exclude, &settings.state_dir, known)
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
pub fn is_in_retired_folder(file: &Path) -> bool {
    file.starts_with(ARCHIVED) || file.iter().any(|part| part == FORGOTTEN)
}

pub fn stem_of(note: &Path) -> String {
    note.file_stem()
        .unwrap_or_default()
        .to_string_lossy()
        .into_owned()
}
