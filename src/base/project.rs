//! Which project a folder belongs to: its repository, or else the folder itself.

use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::git::{self, Repository};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Project {
    /// The lower-cased name of the root folder, as reflect spells a project.
    pub id: String,
    /// Always UTF-8, since it is written as JSON and YAML.
    pub root: PathBuf,
    /// The two keys of a repository. Clones share the remote, and the mark survives a rename.
    pub remote: Option<String>,
    pub mark: Option<String>,
}

impl Project {
    pub fn of(folder: &Path) -> Self {
        let folder = resolved(folder);
        let Some(repository) = git::checkout_around(&folder).map(Repository::of) else {
            return Self::without_keys(&folder);
        };
        Self {
            remote: repository.remote(),
            mark: repository.mark(),
            ..Self::without_keys(&repository.root)
        }
    }

    fn without_keys(root: &Path) -> Self {
        Self {
            id: name_of(root),
            root: root.to_string_lossy().as_ref().into(),
            remote: None,
            mark: None,
        }
    }

    /// Its remote and its mark, as far as it has them.
    pub fn keys(&self) -> impl Iterator<Item = &str> {
        self.remote.iter().chain(&self.mark).map(String::as_str)
    }
}

/// What the project with this root is called.
pub fn name_of(root: &Path) -> String {
    let spelt = root.to_string_lossy();
    // A transcript may come from Windows.
    let name = spelt.rsplit(['/', '\\']).find(|part| !part.is_empty());
    name.unwrap_or("root").to_lowercase()
}

/// The root of the folder's project, for a caller that needs no keys.
pub fn root_of(folder: &Path) -> PathBuf {
    let folder = resolved(folder);
    match git::checkout_around(&folder) {
        Some(checkout) => Repository::of(checkout).root,
        None => folder,
    }
}

fn resolved(folder: &Path) -> PathBuf {
    fs::canonicalize(folder).unwrap_or_else(|_| folder.to_owned())
}
