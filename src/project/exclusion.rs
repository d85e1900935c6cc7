//! Decides whether a project is excluded. A rule matches in every way that it could be meant, since
//! a rule that matches too little lets private text be sent.

use std::collections::BTreeSet;
use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use anyhow::{Result, bail};
use globset::{GlobBuilder, GlobMatcher};
use unicode_normalization::UnicodeNormalization;
use walkdir::WalkDir;

use super::Project;
use super::git::{self, Repository};
use super::remote::Remote;
use super::repositories::Repositories;
use crate::sys::platform;

/// The limits on depth and on directory entries of the search for repositories below a rule's
/// folder.
const SEARCH_DEPTH: usize = 2;
const SEARCH_ENTRIES: usize = 500;

/// One parsed `exclude` rule: a folder, a glob, a name or a repository's address.
#[derive(Clone)]
pub struct ProjectGlob {
    pub written: String,
    /// The folders that the rule could mean. Each is matched both as a glob and literally.
    folders: Vec<PathBuf>,
    matchers: Vec<GlobMatcher>,
    /// The repositories that the rule could be the address of, as `host/owner/name`.
    remotes: Vec<String>,
}

impl PartialEq for ProjectGlob {
    fn eq(&self, other: &Self) -> bool {
        self.written == other.written
    }
}

impl ProjectGlob {
    /// Parses one `exclude` rule. The error says what was expected.
    pub fn parse(text: &str) -> Result<Self, String> {
        let mut rule = Self {
            written: text.to_owned(),
            folders: Vec::new(),
            matchers: Vec::new(),
            remotes: Vec::new(),
        };
        rule.add(text)?;
        // The text may hold several rules, or the quotes of a TOML list put in a variable.
        let separated = text
            .replace(":/", ",/")
            .replace(":~", ",~")
            .replace('\\', "/");
        for part in separated.split([',', ';']) {
            let part = part.trim_matches([' ', '"', '\'', '[', ']']);
            if part != text && !part.is_empty() {
                let _ = rule.add(part);
            }
        }
        Ok(rule)
    }

    fn add(&mut self, text: &str) -> Result<(), String> {
        // Users who write `secret/**` or `secret/` mean the folder itself too.
        let folder = platform::expand_home(text.trim_end_matches("/**").trim_end_matches('/'));
        // A relative or unexpanded path would match nothing, and its project would be sent.
        if folder.starts_with(".")
            || folder.iter().any(|part| part == "..")
            || folder.to_string_lossy().starts_with(['$', '~'])
        {
            return Err(
                "expected a folder's name, or a path that starts with / or ~/ and has no `..`"
                    .into(),
            );
        }
        let anywhere = if folder.is_absolute() { "" } else { "**/" };
        let resolved = normalize_path(&resolve_symlinks(&folder));
        let literal = globset::escape(&resolved);
        for pattern in [resolved, literal] {
            let glob = GlobBuilder::new(&format!("{anywhere}{pattern}"))
                .literal_separator(true)
                .build();
            let glob = glob.map_err(|error| format!("expected a glob: {}", error.kind()))?;
            if !self.matchers.iter().any(|known| *known.glob() == glob) {
                self.matchers.push(glob.compile_matcher());
            }
        }
        if !folder.is_absolute() {
            let as_url = format!("https://{text}");
            for address in [text, &as_url] {
                if let Some(Remote::Hosted(name)) = Remote::through_ssh_config(address) {
                    self.remotes.push(name);
                }
            }
        }
        self.folders.push(folder);
        Ok(())
    }

    /// Returns a warning if the rule is unlikely to match what the user meant.
    pub fn warning(&self) -> Option<String> {
        let written = &self.written;
        let looks_like =
            if written.starts_with(['^', '!']) || written.contains('|') || written.ends_with('$') {
                "a regular expression or a negation"
            } else if written.contains("/$") || written.starts_with('%') {
                "a path with a variable"
            } else {
                return None;
            };
        Some(format!(
            "the `exclude` rule `{written}` looks like {looks_like}, but rules are globs over \
             folders, so it may exclude nothing"
        ))
    }

    fn matches(&self, folder: &Path) -> bool {
        let folder = normalize_path(folder);
        Path::new(&folder)
            .ancestors()
            .any(|ancestor| self.matchers.iter().any(|glob| glob.is_match(ancestor)))
    }

    /// Whether the rule matches a remote: its whole address, its owner, or a suffix such as
    /// `team/shop`.
    fn matches_remote(&self, remote: &str) -> bool {
        let is_its_address = |named: &String| {
            Path::new(remote).starts_with(named) || fast_glob::glob_match(named, remote)
        };
        self.remotes.iter().any(is_its_address)
            || (remote.contains('/') && self.matchers.iter().any(|glob| glob.is_match(remote)))
    }

    /// Returns the working trees in and just below the folders that the rule names by absolute
    /// path.
    fn checkouts(&self) -> Vec<PathBuf> {
        let is_glob = |path: &Path| path.to_string_lossy().contains(['*', '?', '[', '{']);
        let mut found = Vec::new();
        for folder in &self.folders {
            // Skip relative rules and `**` globs, which would search the whole home folder.
            if !folder.is_absolute() || folder.to_string_lossy().contains("**") {
                continue;
            }
            let Some(start) = folder.ancestors().find(|it| !is_glob(it) || it.exists()) else {
                continue;
            };
            let glob_depth = folder.components().count() - start.components().count();
            let walk = WalkDir::new(start).max_depth(glob_depth + SEARCH_DEPTH);
            let mut walk = walk.follow_links(true).into_iter();
            for _ in 0..SEARCH_ENTRIES {
                let entry = match walk.next() {
                    Some(Ok(entry))
                        if entry.file_type().is_dir() && entry.depth() >= glob_depth =>
                    {
                        entry
                    }
                    Some(_) => continue,
                    None => break,
                };
                if !self.matches(&resolve_symlinks(entry.path())) && !self.matches(entry.path()) {
                    walk.skip_current_dir();
                } else if git::is_checkout(entry.path()) {
                    walk.skip_current_dir();
                    found.push(entry.into_path());
                }
            }
        }
        found
    }
}

/// Normalizes a path to lower case and Unicode NFC. macOS writes `é` as two characters, and a
/// keyboard as one.
fn normalize_path(path: &Path) -> String {
    path.to_string_lossy().to_lowercase().nfc().collect()
}

/// Resolves symlinks in the part of `path` that exists, so that two paths to one folder compare
/// equal.
fn resolve_symlinks(path: &Path) -> PathBuf {
    for ancestor in path.ancestors() {
        if ancestor.is_absolute()
            && let Ok(mut resolved) = fs::canonicalize(ancestor)
            && let Ok(rest) = path.strip_prefix(ancestor)
        {
            resolved.extend(rest);
            return resolved;
        }
    }
    path.to_owned()
}

/// The `exclude` rules, and the repositories that they match on this machine. All code that sends
/// text off the machine checks it.
pub struct Exclusion {
    rules: Vec<ProjectGlob>,
    /// Finding them reads the notes' index and searches folders, so it waits for the first use.
    repositories: LazyLock<Vec<Project>, Box<dyn FnOnce() -> Vec<Project> + Send>>,
}

impl Exclusion {
    /// `known` returns the projects that have been worked in, as recorded then, which a bare name
    /// may match.
    pub fn new(
        rules: &[ProjectGlob],
        state_folder: &Path,
        known: impl FnOnce(&Repositories) -> Vec<Project> + Send + 'static,
    ) -> Self {
        let (own_rules, recorded) = (rules.to_vec(), Repositories::new(state_folder));
        let find = move || {
            if own_rules.is_empty() {
                return Vec::new();
            }
            named_repositories(&own_rules, known(&recorded), &recorded)
        };
        Self {
            rules: rules.to_vec(),
            repositories: LazyLock::new(Box::new(find)),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.rules.is_empty()
    }

    /// The excluded repositories that are known on this machine.
    pub fn repositories(&self) -> &[Project] {
        &self.repositories
    }

    /// Whether a folder that a session worked in is excluded, or its repository is.
    pub fn excludes_folder(&self, folder: &Path) -> bool {
        if self.is_empty() {
            return false;
        }
        if matches_path(&self.rules, folder)
            || self.excludes_project(&Project::of(folder))
            || Project::of_submodule(folder).is_some_and(|it| self.excludes_project(&it))
        {
            return true;
        }
        let folder = resolve_symlinks(folder);
        let was_in = |worktree: &PathBuf| folder.starts_with(worktree);
        !folder.exists()
            && self
                .repositories
                .iter()
                .any(|it| git::worktrees_of(&it.root).iter().any(was_in))
    }

    pub fn excludes_project(&self, project: &Project) -> bool {
        self.excludes_repository(&project.root, project.keys())
    }

    /// Whether the repository with these keys is excluded. `root` is where the repository was seen,
    /// which may have been on another machine or before a move.
    pub fn excludes_repository<'a>(
        &self,
        root: &Path,
        mut keys: impl Iterator<Item = &'a str>,
    ) -> bool {
        let is_excluded = |key: &str| {
            self.rules.iter().any(|rule| rule.matches_remote(key))
                || self
                    .repositories
                    .iter()
                    .flat_map(Project::keys)
                    .any(|its| its == key)
        };
        // A fork holds the text of its upstream, so check every remote.
        let has_excluded_remote = || {
            Repository::of(root)
                .all_remotes()
                .iter()
                .any(|it| is_excluded(it))
        };
        !self.is_empty()
            && (keys.any(is_excluded) || matches_path(&self.rules, root) || has_excluded_remote())
    }

    /// Fails if there are rules and we lack permission to read `folder`, since it might be
    /// excluded. macOS keeps a background job out of `~/Documents`, where a link or a worktree
    /// could lead anywhere.
    pub fn require_readable(&self, folder: &Path) -> Result<()> {
        if !self.is_empty()
            && let Err(error) = fs::read_dir(folder)
            && error.kind() == ErrorKind::PermissionDenied
        {
            bail!(
                "cannot tell whether {} is excluded: {error}",
                folder.display()
            );
        }
        Ok(())
    }
}

/// Resolves `rules` to the repositories that they name on this machine.
fn named_repositories(
    rules: &[ProjectGlob],
    known: Vec<Project>,
    recorded: &Repositories,
) -> Vec<Project> {
    let mut repositories = Vec::new();
    let mut roots = BTreeSet::new();
    for project in known {
        if !rules.iter().any(|rule| rule.matches(&project.root)) {
            continue;
        }
        if git::is_checkout(&project.root) {
            roots.insert(project.root);
        } else {
            // The checkout is gone, but its other clones stay excluded.
            repositories.push(project);
        }
    }
    roots.extend(rules.iter().flat_map(ProjectGlob::checkouts));
    for root in roots {
        let project = recorded.project_of(&root);
        // A rule for one worktree or submodule leaves the rest of its repository alone.
        if matches_path(rules, &project.root) || resolve_symlinks(&root) == project.root {
            repositories.push(project);
        }
    }
    repositories
}

/// Whether a rule matches the folder, a parent of it, or the root of its repository.
fn matches_path(rules: &[ProjectGlob], folder: &Path) -> bool {
    let folder = PathBuf::from(folder.to_string_lossy().replace('\\', "/"));
    let spellings = [
        &resolve_symlinks(&folder),
        &super::root_of(&folder),
        &folder,
    ];
    let matches = |rule: &ProjectGlob| spellings.iter().any(|it| rule.matches(it));
    rules.iter().any(matches)
}
