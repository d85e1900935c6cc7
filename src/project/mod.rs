//! Which project a folder belongs to: its repository, or else the folder itself.

pub mod checkout;
pub mod exclusion;
pub mod git;
pub mod remote;
pub mod repositories;
mod ssh_config;

use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use git::Repository;

/// The identity of a project: its name, its root folder and the keys of its repository.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Project {
    /// The lower-cased name of the root folder, which is how reflect names a project.
    pub id: String,
    /// The project's root folder. Always UTF-8, since it is written as JSON and YAML.
    pub root: PathBuf,
    /// The normalized name of the origin remote. This and `mark`, the id of one clone, are the
    /// repository's two keys: clones share the remote, and the mark survives a rename.
    pub remote: Option<String>,
    pub mark: Option<String>,
    /// The remote's name from its address as written, if git or ssh rewrites that address.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub written_remote: Option<String>,
    /// The remotes that this clone or another had in the past.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub former_remotes: Vec<String>,
}

impl Project {
    pub fn of(folder: &Path) -> Self {
        let folder = resolved(folder);
        match git::checkout_around(&folder) {
            Some(checkout) => Self::of_checkout(checkout),
            None => Self::without_keys(&folder),
        }
    }

    /// Returns the submodule that contains `folder` as a project, as if it were a clone of its own.
    pub fn of_submodule(folder: &Path) -> Option<Self> {
        let folder = resolved(folder);
        let nearest = git::nearest_checkout(&folder);
        nearest
            .filter(|_| nearest != git::checkout_around(&folder))
            .map(Self::of_checkout)
    }

    fn of_checkout(checkout: &Path) -> Self {
        let repository = Repository::of(checkout);
        let (remote, written_remote) = repository.remotes();
        Self {
            remote,
            written_remote,
            mark: repository.mark(),
            ..Self::without_keys(&repository.root)
        }
    }

    fn without_keys(root: &Path) -> Self {
        Self {
            id: name_of(root),
            root: root.to_string_lossy().as_ref().into(),
            ..Self::default()
        }
    }

    /// Returns every key that identifies the project's repository: its remotes and its mark.
    pub fn keys(&self) -> impl Iterator<Item = &str> {
        let remotes = self.remote.iter().chain(&self.written_remote);
        let keys = remotes.chain(&self.former_remotes).chain(&self.mark);
        keys.map(String::as_str)
    }
}

/// Returns the name of the project with this root: the last path component, in lower case.
pub fn name_of(root: &Path) -> String {
    let spelt = root.to_string_lossy();
    // A transcript may come from Windows.
    let name = spelt.rsplit(['/', '\\']).find(|part| !part.is_empty());
    name.unwrap_or("root").to_lowercase()
}

/// Returns the root of the folder's project, for a caller that needs no repository keys.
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
