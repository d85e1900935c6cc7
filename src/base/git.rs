//! What a repository's own files say of it. Hooks need this, so no `git` is run, and nothing is
//! ever written.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use gix_config::file::{Metadata, includes, init};

use super::remote::Remote;
use super::{disk, platform, text};

const MAX_CONFIG_BYTES: u64 = 1 << 20;

/// The folder at the top of the working tree around `folder`. For a submodule it is that of the
/// superproject.
pub fn checkout_around(folder: &Path) -> Option<&Path> {
    let mut checkout = nearest_checkout(folder)?;
    while let Some(outer) = checkout.parent().and_then(nearest_checkout)
        && lists_submodule(outer, checkout)
    {
        checkout = outer;
    }
    Some(checkout)
}

pub fn nearest_checkout(folder: &Path) -> Option<&Path> {
    let home = platform::home();
    for ancestor in folder.ancestors() {
        // A dotfiles repository in the home folder would otherwise swallow every project.
        if !ancestor.is_absolute() || ancestor == home {
            break;
        }
        if is_checkout(ancestor) {
            return Some(ancestor);
        }
    }
    None
}

/// Whether the folder is the top of a working tree, git's or Jujutsu's.
pub fn is_checkout(folder: &Path) -> bool {
    folder.join(".git").exists() || is_jj_workspace(folder)
}

pub fn is_jj_workspace(folder: &Path) -> bool {
    folder.join(".jj/repo").exists()
}

fn lists_submodule(outer: &Path, inner: &Path) -> bool {
    let listed = named_values(&outer.join(".gitmodules"), "submodule", "path");
    listed.iter().any(|(_, path)| outer.join(path) == inner)
}

/// The name of each section of this kind in one of git's files, with each of its values for `key`.
fn named_values(file: &Path, kind: &str, key: &str) -> Vec<(String, String)> {
    let mut values = Vec::new();
    let Ok(Some(mut bytes)) = disk::read(file, MAX_CONFIG_BYTES) else {
        return values;
    };
    let home = platform::home();
    let options = init::Options {
        includes: includes::Options::follow_without_conditional(Some(&home)),
        ..init::Options::default()
    };
    let Ok(config) =
        gix_config::File::from_bytes_owned(&mut bytes, Metadata::api().at(file), options)
    else {
        return values;
    };
    for section in config.sections_by_name(kind).into_iter().flatten() {
        if let Some(name) = section.header().subsection_name() {
            for value in section.values(key) {
                values.push((name.to_string(), value.to_string()));
            }
        }
    }
    values
}

pub struct Repository {
    /// The main working tree, or a bare repository's own folder.
    pub root: PathBuf,
    /// The `.git` that all its worktrees share.
    git_folder: PathBuf,
}

impl Repository {
    /// The repository that a working tree belongs to.
    pub fn of(checkout: &Path) -> Self {
        let dot_git = checkout.join(".git");
        if !dot_git.exists()
            && let Some(repository) = Self::of_jj_workspace(checkout)
        {
            return repository;
        }
        let git_folder = gix_discover::path::from_gitdir_file(&dot_git).unwrap_or(dot_git);
        Self::of_worktree(&git_folder).unwrap_or(Self {
            root: checkout.to_owned(),
            git_folder,
        })
    }

    /// `.jj/repo` is the repository's own folder in its first workspace, and names that in any other.
    fn of_jj_workspace(workspace: &Path) -> Option<Self> {
        let mut folder = workspace.join(".jj/repo");
        if folder.is_file() {
            folder = fs::canonicalize(path_in(&folder)?).ok()?;
        }
        Some(Self {
            root: folder.parent()?.parent()?.to_owned(),
            git_folder: path_in(&folder.join("store/git_target")).unwrap_or(folder),
        })
    }

    /// The repository that `private` lies in, if that is a worktree's own part of one.
    fn of_worktree(private: &Path) -> Option<Self> {
        let worktrees = private.parent()?;
        if !worktrees.ends_with("worktrees") {
            return None;
        }
        let common = fs::canonicalize(worktrees.parent()?).ok()?;
        // A submodule's lies deep inside its superproject's.
        let superproject = common.ancestors().find(|folder| folder.ends_with(".git"));
        let git_folder = superproject.unwrap_or(&common);
        // A bare repository is its own folder; any other is the folder around its `.git`.
        let is_hidden = git_folder.file_name()?.to_string_lossy().starts_with('.');
        let root = if is_hidden {
            git_folder.parent()?
        } else {
            git_folder
        };
        Some(Self {
            root: root.to_owned(),
            git_folder: git_folder.to_owned(),
        })
    }

    /// Names this one copy of the repository, wherever it is moved on its disk. A first commit would
    /// not do: all that were started from one template share it.
    pub fn mark(&self) -> Option<String> {
        let folder = fs::metadata(&self.git_folder).ok()?;
        // A new folder may get a deleted one's inode, but not its time of birth. Where the disk
        // keeps none, a file that git writes only once stands in.
        let born = match folder.created() {
            Ok(time) => time.into(),
            Err(_) => disk::modified_at(&self.git_folder.join("description"))?,
        };
        let nanoseconds = born.timestamp_nanos_opt()?;
        Some(text::digest(format!("{} {nanoseconds}", folder.ino()), 16))
    }

    /// Names what it was cloned from, and then the address as it is written if that gives another
    /// name. A clone of another working tree on this machine gets that one's remote or mark.
    pub fn remotes(&self) -> (Option<String>, Option<String>) {
        let Some(address) = self.origin() else {
            return (None, None);
        };
        let remote = self.name_of(&address);
        match Remote::at(&address) {
            Some(Remote::Hosted(written)) if remote.as_ref() != Some(&written) => {
                (remote, Some(written))
            }
            _ => (remote, None),
        }
    }

    /// Names each of its remotes, such as a fork's `upstream`.
    pub fn all_remotes(&self) -> Vec<String> {
        let remotes = self.addresses();
        remotes
            .iter()
            .filter_map(|(_, address)| self.name_of(address))
            .collect()
    }

    /// Each remote's name with each of its addresses.
    fn addresses(&self) -> Vec<(String, String)> {
        named_values(&self.git_folder.join("config"), "remote", "url")
    }

    fn name_of(&self, address: &str) -> Option<String> {
        match self.reached_by(address)? {
            Remote::Hosted(name) => Some(name),
            Remote::Local(path) => name_of_local(&self.root.join(path)),
        }
    }

    /// The address of the remote called `origin`, or else of the only one.
    fn origin(&self) -> Option<String> {
        let mut remotes = self.addresses();
        // Of several addresses, git fetches from the first.
        remotes.dedup_by(|later, first| later.0 == first.0);
        let (_, address) = match &remotes[..] {
            [only] => only,
            several => several.iter().find(|(name, _)| name == "origin")?,
        };
        Some(address.clone())
    }

    /// Where git would connect to. Of the `insteadOf` rules that match, the longest counts.
    fn reached_by(&self, address: &str) -> Option<Remote> {
        let files = [
            platform::folder_from("XDG_CONFIG_HOME", ".config").join("git/config"),
            platform::folder_from("GIT_CONFIG_GLOBAL", ".gitconfig"),
            self.git_folder.join("config"),
        ];
        let mut rewritten = address.to_owned();
        let mut longest = 0;
        for file in files {
            for (base, prefix) in named_values(&file, "url", "insteadOf") {
                if prefix.len() > longest
                    && let Some(rest) = address.strip_prefix(&prefix)
                {
                    longest = prefix.len();
                    rewritten = base + rest;
                }
            }
        }
        Remote::through_ssh_config(&rewritten)
    }
}

/// Names a repository on this machine that another was cloned from.
fn name_of_local(path: &Path) -> Option<String> {
    let path = fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
    let checkout = gix_discover::path::without_dot_git_dir(path);
    if !checkout.join(".git").exists() {
        return Some(checkout.to_string_lossy().into_owned());
    }
    let source = Repository::of(&checkout);
    match source
        .origin()
        .and_then(|address| source.reached_by(&address))
    {
        Some(Remote::Hosted(name)) => Some(name),
        Some(Remote::Local(_)) | None => source.mark(),
    }
}

/// The path that a file holds. A relative one starts at the file's folder.
fn path_in(file: &Path) -> Option<PathBuf> {
    let written = disk::read_text(file, MAX_CONFIG_BYTES).ok()??;
    Some(platform::without_dots(&file.parent()?.join(written.trim())))
}

/// The worktrees that a repository lists. One that was deleted by hand stays in the list.
pub fn worktrees_of(repository: &Path) -> Vec<PathBuf> {
    let mut worktrees = Vec::new();
    for private in disk::list(&repository.join(".git/worktrees")).unwrap_or_default() {
        if let Some(dot_git) = path_in(&private.path().join("gitdir")) {
            worktrees.extend(dot_git.parent().map(Path::to_owned));
        }
    }
    worktrees
}
