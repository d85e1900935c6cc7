//! What a repository's own files say of it. Hooks need this, so no `git` is run, and nothing is
//! ever written.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use gix_config::file::Metadata;
use gix_url::Scheme;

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

fn nearest_checkout(folder: &Path) -> Option<&Path> {
    let home = platform::home();
    for ancestor in folder.ancestors() {
        // A dotfiles repository in the home folder would otherwise swallow every project.
        if !ancestor.is_absolute() || ancestor == home {
            break;
        }
        if ancestor.join(".git").exists() {
            return Some(ancestor);
        }
    }
    None
}

fn lists_submodule(outer: &Path, inner: &Path) -> bool {
    let listed = named_values(&outer.join(".gitmodules"), "submodule", "path");
    listed.iter().any(|(_, path)| outer.join(path) == inner)
}

/// The name of each section of this kind in one of git's files, with its value for `key`.
fn named_values(file: &Path, kind: &str, key: &str) -> Vec<(String, String)> {
    let mut values = Vec::new();
    let Ok(Some(bytes)) = disk::read(file, MAX_CONFIG_BYTES) else {
        return values;
    };
    let options = gix_config::file::init::Options::default();
    let Ok(config) = gix_config::File::from_bytes_no_includes(&bytes, Metadata::api(), options)
    else {
        return values;
    };
    for section in config.sections_by_name(kind).into_iter().flatten() {
        // Of several addresses, git fetches from the first.
        if let Some(name) = section.header().subsection_name()
            && let Some(value) = section.values(key).first()
        {
            values.push((name.to_string(), value.to_string()));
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
        let git_folder = gix_discover::path::from_gitdir_file(&dot_git).unwrap_or(dot_git);
        Self::of_worktree(&git_folder).unwrap_or(Self {
            root: checkout.to_owned(),
            git_folder,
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

    /// Names what it was cloned from. A clone of another working tree on this machine gets that
    /// one's remote or mark.
    pub fn remote(&self) -> Option<String> {
        let path = match self.origin()? {
            Origin::Hosted(name) => return Some(name),
            Origin::Local(path) => self.root.join(path),
        };
        let path = fs::canonicalize(&path).unwrap_or(path);
        let checkout = gix_discover::path::without_dot_git_dir(path);
        if !checkout.join(".git").exists() {
            return Some(checkout.to_string_lossy().into_owned());
        }
        let source = Self::of(&checkout);
        match source.origin() {
            Some(Origin::Hosted(name)) => Some(name),
            Some(Origin::Local(_)) | None => source.mark(),
        }
    }

    /// The remote called `origin`, or else the only one.
    fn origin(&self) -> Option<Origin> {
        let remotes = named_values(&self.git_folder.join("config"), "remote", "url");
        let (_, address) = match &remotes[..] {
            [only] => only,
            several => several.iter().find(|(name, _)| name == "origin")?,
        };
        Origin::at(address)
    }
}

#[derive(Debug, PartialEq)]
enum Origin {
    /// As `host/owner/name`, whichever protocol reaches it.
    Hosted(String),
    Local(PathBuf),
}

impl Origin {
    fn at(address: &str) -> Option<Self> {
        let url = gix_url::parse(without_credentials(address.trim()).as_str()).ok()?;
        let path = url.path.to_string();
        if url.scheme == Scheme::File {
            return Some(Self::Local(platform::expand_home(&path)));
        }
        // A query may hold a token.
        let path = path.split(['?', '#']).next()?.trim_matches('/');
        // Some hosts have a second name for SSH over port 443.
        let host = url
            .host()?
            .trim_start_matches("ssh.")
            .trim_start_matches("altssh.");
        let name = format!("{host}/{path}").to_lowercase();
        Some(Self::Hosted(name.trim_end_matches(".git").to_owned()))
    }
}

/// The address without its user and password. People paste passwords with a `/` or an `@`, and a
/// parser would take a part of one for the path.
fn without_credentials(address: &str) -> String {
    let (scheme, rest) = address.split_at(address.find("://").map_or(0, |at| at + 3));
    match rest.rsplit_once('@') {
        Some((_, place)) if !rest.starts_with(['/', '.']) => format!("{scheme}{place}"),
        _ => address.to_owned(),
    }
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

#[cfg(test)]
mod tests {
    use super::Origin;

    #[test]
    fn every_address_of_a_repository_gives_one_name() {
        for address in [
            "https://example.com/acme/shop",
            "https://Example.com/Acme/Shop.git/",
            "git@example.com:acme/shop.git",
            "ssh://git@ssh.example.com:443/acme/shop.git",
            "git://example.com/acme/shop",
            "https://token@example.com/acme/shop.git",
            "https://me@work.org:pass@example.com/acme/shop.git",
            "https://me:123/ss#w?rd@example.com/acme/shop.git",
            "https://example.com/acme/shop.git?private_token=abc",
        ] {
            let name = Origin::Hosted("example.com/acme/shop".into());
            assert_eq!(Origin::at(address), Some(name), "{address}");
        }
        for address in ["/srv/me@home/shop", "file:///srv/me@home/shop"] {
            let path = Origin::Local("/srv/me@home/shop".into());
            assert_eq!(Origin::at(address), Some(path), "{address}");
        }
    }
}
