//! Which project a folder belongs to. A worktree belongs to its main repository.

use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::platform;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Project {
    /// The lower-cased name of the root folder, as reflect spells a project.
    pub id: String,
    pub root: PathBuf,
}

impl Project {
    /// The repository around `folder`, or the folder itself outside any.
    pub fn of(folder: &Path) -> Self {
        let folder = fs::canonicalize(folder).unwrap_or_else(|_| folder.to_owned());
        // A dotfiles repository in the home folder would otherwise swallow every project.
        let home = platform::home();
        let mut candidates = folder
            .ancestors()
            .take_while(|ancestor| ancestor.is_absolute() && *ancestor != home);
        let root = candidates
            .find_map(main_repository)
            .unwrap_or_else(|| folder.clone());
        let id = root
            .to_string_lossy()
            .rsplit(['/', '\\'])
            .find(|part| !part.is_empty())
            .unwrap_or("root")
            .to_lowercase();
        Self { id, root }
    }

    /// Whether a note filed under `id` and `root` is this project's. Roots tell two projects of
    /// one name apart; a root that is gone means that the repository has moved.
    pub fn owns(&self, id: &str, root: Option<&Path>) -> bool {
        id.to_lowercase() == self.id
            && root.is_none_or(|root| root == self.root || (self.root.exists() && !root.exists()))
    }
}

fn main_repository(folder: &Path) -> Option<PathBuf> {
    let dot_git = folder.join(".git");
    if fs::metadata(&dot_git).ok()?.is_file()
        && let Some(main) = main_of_worktree(folder, &dot_git)
    {
        return Some(main);
    }
    Some(folder.to_owned())
}

fn main_of_worktree(folder: &Path, dot_git: &Path) -> Option<PathBuf> {
    let pointer = fs::read_to_string(dot_git).ok()?;
    let private = folder.join(pointer.strip_prefix("gitdir:")?.trim());
    let common = private
        .parent()
        .filter(|parent| parent.ends_with("worktrees"))?
        .parent()?;
    let common = fs::canonicalize(common).ok()?;
    let is_hidden = common.file_name()?.to_string_lossy().starts_with('.');
    Some(if is_hidden {
        common.parent()?.to_owned()
    } else {
        common
    })
}
