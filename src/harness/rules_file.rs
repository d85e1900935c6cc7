//! A file of rules in a repository, which each harness may or may not read.

use std::path::Path;

use crate::base::disk;

pub struct RulesFile<'a> {
    /// The top of the working tree.
    pub checkout: &'a Path,
    pub path: &'a Path,
}

impl RulesFile<'_> {
    /// Whether it is one of these files of the working tree, or is linked with one.
    pub fn is_one_of(&self, names: &[&str]) -> bool {
        names.iter().any(|name| {
            let other = self.checkout.join(name);
            other == self.path || disk::is_same_file(&other, self.path)
        })
    }

    /// Whether it is one of Claude Code's own, which Copilot reads too.
    pub(super) fn is_claudes(&self) -> bool {
        let is_in_rules = self.path.starts_with(self.checkout.join(".claude/rules"));
        self.is_one_of(&CLAUDE_FILES)
            || (is_in_rules && self.path.extension().is_some_and(|end| end == "md"))
    }

    /// Its path within the working tree.
    pub(super) fn name(&self) -> String {
        let name = self.path.strip_prefix(self.checkout).unwrap_or(self.path);
        name.display().to_string()
    }
}

pub const AGENTS_FILE: &str = "AGENTS.md";
pub(super) const CLAUDE_FILES: [&str; 2] = ["CLAUDE.md", ".claude/CLAUDE.md"];
