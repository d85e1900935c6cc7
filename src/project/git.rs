//! Reads a repository's root, remotes and identity from its own files. Hooks use this, so it never
//! runs `git` and never writes.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use gix_config::file::{Metadata, includes, init};

use super::remote::Remote;
use crate::sys::{disk, platform, text};

const MAX_CONFIG_BYTES: u64 = 1 << 20;

/// Returns the top folder of the working tree that contains `folder`. For a submodule, returns the
/// superproject's top folder.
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
        // Stop at the home folder, or a dotfiles repository there would contain every project.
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

/// Returns a (subsection name, value) pair for each value of `key` in each `kind` section of a git
/// config file.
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

/// A git or Jujutsu repository on this machine.
pub struct Repository {
    /// The main working tree, or a bare repository's own folder.
    pub root: PathBuf,
    /// The `.git` folder that all the repository's worktrees share.
    git_folder: PathBuf,
}

impl Repository {
    /// Returns the repository that a working tree belongs to.
    pub fn of(checkout: &Path) -> Self {
        if !checkout.join(".git").exists()
            && let Some(repository) = Self::of_jj_workspace(checkout)
        {
            return repository;
        }
        let git_folder = git_folder_of(checkout);
        Self::of_worktree(&git_folder).unwrap_or(Self {
            root: checkout.to_owned(),
            git_folder,
        })
    }

    /// Returns the repository of a Jujutsu workspace. In the first workspace `.jj/repo` is the
    /// repository's folder, and in any other it is a file with that folder's path.
    fn of_jj_workspace(workspace: &Path) -> Option<Self> {
        let mut folder = workspace.join(".jj/repo");
        if folder.is_file() {
            folder = fs::canonicalize(read_path_from(&folder)?).ok()?;
        }
        Some(Self {
            root: folder.parent()?.parent()?.to_owned(),
            git_folder: read_path_from(&folder.join("store/git_target")).unwrap_or(folder),
        })
    }

    /// Returns the main repository, if `private` is a linked worktree's git folder, such as
    /// `.git/worktrees/NAME`.
    fn of_worktree(private: &Path) -> Option<Self> {
        let worktrees = private.parent()?;
        if !worktrees.ends_with("worktrees") {
            return None;
        }
        let common = fs::canonicalize(worktrees.parent()?).ok()?;
        // A submodule's git folder lies deep inside its superproject's `.git`.
        let superproject = common.ancestors().find(|folder| folder.ends_with(".git"));
        let git_folder = superproject.unwrap_or(&common);
        // A bare repository's root is its git folder. Any other's is the parent of its `.git`.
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

    /// Returns an id of this one clone, which survives a move on the same disk. The first commit
    /// would not do as an id: all repositories started from one template share it.
    pub fn mark(&self) -> Option<String> {
        let folder = fs::metadata(&self.git_folder).ok()?;
        // A new folder may reuse a deleted folder's inode, but not its creation time. If the file
        // system has no creation times, use a file that git writes only once.
        let born = match folder.created() {
            Ok(time) => time.into(),
            Err(_) => disk::modified_at(&self.git_folder.join("description"))?,
        };
        let nanoseconds = born.timestamp_nanos_opt()?;
        Some(text::digest(format!("{} {nanoseconds}", folder.ino()), 16))
    }

    /// Returns the normalized name of the origin remote and, if it differs, the name that the
    /// address gives without git's and ssh's rewriting. A clone of another working tree on this
    /// machine gets that repository's remote or [`Self::mark`].
    pub fn remotes(&self) -> (Option<String>, Option<String>) {
        let Some(address) = self.origin() else {
            return (None, None);
        };
        let remote = self.remote_name(&address);
        match Remote::from_address(&address) {
            Some(Remote::Hosted(written)) if remote.as_ref() != Some(&written) => {
                (remote, Some(written))
            }
            _ => (remote, None),
        }
    }

    /// Returns the normalized name of every remote, such as a fork's `upstream`.
    pub fn all_remotes(&self) -> Vec<String> {
        let remotes = self.addresses();
        remotes
            .iter()
            .filter_map(|(_, address)| self.remote_name(address))
            .collect()
    }

    /// Returns a (remote name, URL) pair for each URL of each remote.
    fn addresses(&self) -> Vec<(String, String)> {
        named_values(&self.git_folder.join("config"), "remote", "url")
    }

    fn remote_name(&self, address: &str) -> Option<String> {
        match self.resolve_address(address)? {
            Remote::Hosted(name) => Some(name),
            Remote::Local(path) => name_of_local(&self.root.join(path)),
        }
    }

    /// Returns the URL of the remote called `origin`, or else of the only remote.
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

    /// Resolves an address to the remote that git would connect to, through `insteadOf` rules and
    /// the SSH config. The longest matching `insteadOf` rule wins.
    fn resolve_address(&self, address: &str) -> Option<Remote> {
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

/// Returns the name of a local repository that was used as a remote: its own hosted remote, or else
/// its clone id. If it has no working tree, the name is its path.
fn name_of_local(path: &Path) -> Option<String> {
    let path = fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
    let checkout = gix_discover::path::without_dot_git_dir(path);
    if !checkout.join(".git").exists() {
        return Some(checkout.to_string_lossy().into_owned());
    }
    let source = Repository::of(&checkout);
    match source
        .origin()
        .and_then(|address| source.resolve_address(&address))
    {
        Some(Remote::Hosted(name)) => Some(name),
        Some(Remote::Local(_)) | None => source.mark(),
    }
}

/// Reads the path that `file` contains. A relative path is resolved against the file's folder.
fn read_path_from(file: &Path) -> Option<PathBuf> {
    let written = disk::read_text(file, MAX_CONFIG_BYTES).ok()??;
    Some(platform::without_dots(&file.parent()?.join(written.trim())))
}

/// Returns the linked worktrees that a repository lists, including any that were deleted by hand.
pub fn worktrees_of(repository: &Path) -> Vec<PathBuf> {
    let mut worktrees = Vec::new();
    for private in disk::list(&repository.join(".git/worktrees")).unwrap_or_default() {
        if let Some(dot_git) = read_path_from(&private.path().join("gitdir")) {
            worktrees.extend(dot_git.parent().map(Path::to_owned));
        }
    }
    worktrees
}

/// Returns the branch that is checked out in the working tree around `folder`, or `None` if `HEAD` is
/// detached or there is no such tree.
pub fn branch_in(folder: &Path) -> Option<String> {
    let own_folder = git_folder_of(nearest_checkout(folder)?);
    let head = disk::read_text(&own_folder.join("HEAD"), MAX_CONFIG_BYTES).ok()??;
    Some(head.trim().strip_prefix("ref: refs/heads/")?.to_owned())
}

/// Returns the git folder that has a working tree's own `HEAD` and index.
pub(super) fn git_folder_of(checkout: &Path) -> PathBuf {
    let dot_git = checkout.join(".git");
    gix_discover::path::from_gitdir_file(&dot_git).unwrap_or(dot_git)
}
