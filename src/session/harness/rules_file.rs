//! A file of rules in a repository, which each harness may or may not read.

use std::path::{Path, PathBuf};

use super::hooks::MAX_SETTINGS_BYTES;
use crate::sys::disk;

pub struct RulesFile<'a> {
    /// The top of the working tree.
    pub checkout: &'a Path,
    pub path: &'a Path,
}

impl RulesFile<'_> {
    /// Whether this file is one of `names`, relative to the working tree, or is linked with one.
    pub fn is_one_of(&self, names: &[&str]) -> bool {
        names.iter().any(|name| {
            let other = self.checkout.join(name);
            other == self.path || disk::is_same_file(&other, self.path)
        })
    }

    /// Whether this is one of Claude Code's own rules files, which Copilot reads too.
    pub(super) fn is_claude_file(&self) -> bool {
        let is_in_rules = self.path.starts_with(self.checkout.join(CLAUDE_RULES));
        self.is_one_of(&CLAUDE_FILES)
            || (is_in_rules && self.path.extension().is_some_and(|end| end == "md"))
    }

    /// Returns the file's path relative to the working tree.
    pub(super) fn name(&self) -> String {
        let name = self.path.strip_prefix(self.checkout).unwrap_or(self.path);
        name.display().to_string()
    }
}

pub const AGENTS_FILE: &str = "AGENTS.md";
pub(super) const CLAUDE_FILES: [&str; 2] = ["CLAUDE.md", ".claude/CLAUDE.md"];
const CLAUDE_RULES: &str = ".claude/rules";

/// Returns a file's text, or an empty string if the file cannot be read.
pub(super) fn text_of(file: &Path) -> String {
    let bytes = disk::read(file, MAX_SETTINGS_BYTES).unwrap_or_default();
    String::from_utf8_lossy(&bytes.unwrap_or_default()).into_owned()
}

/// Returns the rules files of Claude Code's own that are read when a session starts. A rule with
/// `paths:` is read later, so it is left out.
pub(super) fn claude_startup_files(checkout: &Path) -> Vec<PathBuf> {
    let mut files = Vec::from(CLAUDE_FILES.map(|name| checkout.join(name)));
    for entry in disk::list(&checkout.join(CLAUDE_RULES)).unwrap_or_default() {
        let path = entry.path();
        if path.extension().is_some_and(|end| end == "md") && !text_of(&path).contains("\npaths:") {
            files.push(path);
        }
    }
    files
}
