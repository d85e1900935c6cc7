//! Which project a folder belongs to. A worktree belongs to its main repository.

use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::{disk, platform};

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
        let root = repository_around(&folder).unwrap_or(folder);
        let spelt = root.to_string_lossy();
        // A transcript may come from Windows.
        let name = spelt.rsplit(['/', '\\']).find(|part| !part.is_empty());
        let id = name.unwrap_or("root").to_lowercase();
        Self { id, root }
    }

    /// Whether a note filed under `id` and `root` is this project's. Roots tell two projects of
    /// one name apart; a root that is gone means that the repository has moved.
    pub fn owns(&self, id: &str, root: Option<&Path>) -> bool {
        // This is asked of every note, and a name is mostly in lower case already.
        if id != self.id && id.to_lowercase() != self.id {
            return false;
        }
        match root {
            Some(root) => root == self.root || (self.root.exists() && !root.exists()),
            None => true,
        }
    }
}

fn repository_around(folder: &Path) -> Option<PathBuf> {
    let home = platform::home();
    for ancestor in folder.ancestors() {
        // A dotfiles repository in the home folder would otherwise swallow every project.
        if !ancestor.is_absolute() || ancestor == home {
            break;
        }
        let dot_git = ancestor.join(".git");
        let Ok(found) = fs::metadata(&dot_git) else {
            continue;
        };
        if found.is_file()
            && let Some(main) = main_of_worktree(ancestor, &dot_git)
        {
            return Some(main);
        }
        return Some(ancestor.to_owned());
    }
    None
}

/// Follows a worktree's `.git` file to the repository that it belongs to.
fn main_of_worktree(folder: &Path, dot_git: &Path) -> Option<PathBuf> {
    let pointer = fs::read_to_string(dot_git).ok()?;
    let private = folder.join(pointer.strip_prefix("gitdir:")?.trim());
    let worktrees = private.parent()?;
    if !worktrees.ends_with("worktrees") {
        return None;
    }
    let common = fs::canonicalize(worktrees.parent()?).ok()?;
    // A bare repository is its own folder; any other is the folder around its `.git`.
    let is_hidden = common.file_name()?.to_string_lossy().starts_with('.');
    Some(if is_hidden {
        common.parent()?.to_owned()
    } else {
        common
    })
}

/// The worktrees that a repository lists. One that was deleted by hand stays in the list.
pub fn worktrees_of(repository: &Path) -> Vec<PathBuf> {
    let mut worktrees = Vec::new();
    for private in disk::list(&repository.join(".git/worktrees")).unwrap_or_default() {
        if let Ok(dot_git) = fs::read_to_string(private.path().join("gitdir")) {
            worktrees.extend(Path::new(dot_git.trim()).parent().map(Path::to_owned));
        }
    }
    worktrees.retain(|worktree| worktree.is_absolute());
    worktrees
}
