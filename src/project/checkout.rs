//! One working tree of a project, and the files that git tracks in it. They are read from git's index,
//! so `git` is never run.

use std::cell::OnceCell;
use std::env;
use std::path::{Path, PathBuf};

use super::{Project, git};

/// A working tree, or none. Where there is none, or its index cannot be read, nothing is tracked.
#[derive(Default)]
pub struct Checkout {
    top: Option<PathBuf>,
    index: OnceCell<Option<gix_index::File>>,
}

impl Checkout {
    /// Returns the working tree that contains `folder`.
    pub fn around(folder: &Path) -> Self {
        Self {
            top: git::checkout_around(folder).map(Path::to_owned),
            index: OnceCell::new(),
        }
    }

    /// Returns the project's working tree that contains `folder`, or else its main one.
    pub fn of(project: Option<&Project>, folder: Option<&Path>) -> Self {
        match (project, folder) {
            (Some(project), Some(folder)) if super::root_of(folder) == project.root => {
                Self::around(folder)
            }
            (Some(project), _) if git::is_checkout(&project.root) => Self::around(&project.root),
            _ => Self::default(),
        }
    }

    /// Returns the project's working tree that a command is run in, or else its main one.
    pub fn at_hand(project: Option<&Project>) -> Self {
        Self::of(project, env::current_dir().ok().as_deref())
    }

    pub fn top(&self) -> Option<&Path> {
        self.top.as_deref()
    }

    /// Whether there is a working tree, and nothing at this path in it.
    pub fn lacks(&self, path: &str) -> bool {
        self.top()
            .is_some_and(|top| top.join(path).symlink_metadata().is_err())
    }

    /// Returns the tracked files and folders that are called `name`: the one at that path from the top,
    /// or else all whose paths end in it.
    pub fn tracked_as(&self, name: &str) -> Vec<String> {
        let Some(index) = self.index().filter(|_| !name.is_empty()) else {
            return Vec::new();
        };
        if index.entry_by_path(name.into()).is_some() || index.path_is_directory(name.into()) {
            return vec![name.to_owned()];
        }
        let ending = format!("/{name}");
        let mut paths = Vec::new();
        for entry in index.entries() {
            let path = String::from_utf8_lossy(entry.path(index));
            for (at, _) in path.match_indices(&ending) {
                let (whole, rest) = path.split_at(at + ending.len());
                if rest.is_empty() || rest.starts_with('/') {
                    paths.push(whole.to_owned());
                }
            }
        }
        paths.dedup();
        paths
    }

    /// Whether git tracks a file in this folder at the top of the working tree.
    pub fn has_top_folder(&self, name: &str) -> bool {
        !name.is_empty()
            && self
                .index()
                .is_some_and(|it| it.path_is_directory(name.into()))
    }

    fn index(&self) -> Option<&gix_index::File> {
        let read = || {
            let file = git::git_folder_of(self.top()?).join("index");
            let options = gix_index::decode::Options::default();
            let open = || gix_index::File::at(&file, gix_hash::Kind::Sha1, false, options);
            // Opening a FIFO would block.
            file.is_file().then(open)?.ok()
        };
        self.index.get_or_init(read).as_ref()
    }
}
