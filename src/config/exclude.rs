//! Projects whose sessions are never sent. A rule matches in every way that it could be meant, since
//! one that matches too little sends private text.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use globset::{GlobBuilder, GlobMatcher};
use serde_json::{Value, json};
use unicode_normalization::UnicodeNormalization;

use super::Settings;
use super::value::{Kind, Parsed};
use crate::base::{git, platform, project};

#[derive(Clone)]
pub struct ProjectGlob {
    written: String,
    /// The folders that it could mean, each as a glob and letter for letter.
    folders: Vec<PathBuf>,
    matchers: Vec<GlobMatcher>,
}

impl Kind for ProjectGlob {
    fn from_text(text: &str) -> Parsed<Self> {
        let mut rule = Self {
            written: text.to_owned(),
            folders: Vec::new(),
            matchers: Vec::new(),
        };
        rule.add(text)?;
        // Several rules in one string, or the quotes of a TOML list in a variable.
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

    fn to_json(&self) -> Value {
        json!(self.written)
    }

    fn schema() -> Value {
        String::schema()
    }
}

impl ProjectGlob {
    fn add(&mut self, text: &str) -> Parsed<()> {
        // People who write `secret/**` or `secret/` mean the folder itself too.
        let folder = platform::expand_home(text.trim_end_matches("/**").trim_end_matches('/'));
        // Such a rule would match nothing, and its project would be sent.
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
        let resolved = comparable(&through_links(&folder));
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
        self.folders.push(folder);
        Ok(())
    }

    /// Why the rule is unlikely to match what was meant, if it is.
    pub(super) fn doubt(&self) -> Option<String> {
        let written = &self.written;
        let looks_like = if written.contains("://") || written.starts_with("git@") {
            "a repository's address"
        } else if written.starts_with(['^', '!']) || written.contains('|') || written.ends_with('$')
        {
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
        let folder = comparable(folder);
        Path::new(&folder)
            .ancestors()
            .any(|ancestor| self.matchers.iter().any(|glob| glob.is_match(ancestor)))
    }

    /// Whether a folder is, or was, a worktree of a repository that the rule names.
    fn has_worktree_around(&self, folder: &Path) -> bool {
        let repositories = self.folders.iter().filter(|named| named.is_absolute());
        repositories
            .flat_map(|repository| git::worktrees_of(repository))
            .any(|worktree| folder.starts_with(worktree))
    }
}

/// A path in one case and one Unicode form. A Mac writes `é` as two characters, and a keyboard as one.
fn comparable(path: &Path) -> String {
    path.to_string_lossy().to_lowercase().nfc().collect()
}

/// Resolves symlinks in the part of `path` that exists, so that two spellings of a folder compare equal.
fn through_links(path: &Path) -> PathBuf {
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

impl Settings {
    /// Whether `folder`, a parent of it or its main repository is excluded.
    pub fn excludes(&self, folder: &Path) -> bool {
        if self.exclude.is_empty() {
            return false;
        }
        let folder = PathBuf::from(folder.to_string_lossy().replace('\\', "/"));
        let resolved = through_links(&folder);
        let spellings = [&resolved, &project::root_of(&folder), &folder];
        self.exclude.iter().any(|rule| {
            spellings.iter().any(|spelling| rule.matches(spelling))
                || (!folder.exists() && rule.has_worktree_around(&resolved))
        })
    }

    /// Fails if the folder may be excluded for all that we are allowed to see of it. macOS keeps a
    /// background job out of `~/Documents`, where a link or a worktree could lead anywhere.
    pub fn require_visible(&self, folder: &Path) -> Result<()> {
        if !self.exclude.is_empty()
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
