//! Where Claude Code finds rules: in a repository's files, and in its own memory.

use std::path::{Path, PathBuf};

use crate::base::{disk, platform};
use crate::harness::hooks::SettingsFile;
use crate::harness::rules_file::{self, AGENTS_FILE, CLAUDE_FILES, RulesFile};

/// Claude Code reads `AGENTS.md` only where there is no `CLAUDE.md`, or that imports it.
pub fn warning(file: &RulesFile<'_>) -> Option<String> {
    let agents = RulesFile {
        checkout: file.checkout,
        path: &file.checkout.join(AGENTS_FILE),
    };
    if file.is_one_of(&CLAUDE_FILES) && agents.path.exists() && !is_reached(&agents) {
        return Some(format!(
            "{} hides {AGENTS_FILE} from Claude Code; add the line `@{AGENTS_FILE}` to it",
            file.name()
        ));
    }
    if is_reached(file) || (file.is_one_of(&[AGENTS_FILE]) && !has_its_own(file.checkout)) {
        return None;
    }
    let name = file.name();
    Some(format!(
        "Claude Code will not read {name}; add the line `@{name}` to CLAUDE.md"
    ))
}

/// The files that it reads at a start.
pub fn files(checkout: &Path) -> Vec<PathBuf> {
    let mut files = rules_file::claudes_files(checkout);
    files.extend(imported(checkout));
    if !has_its_own(checkout) {
        files.push(checkout.join(AGENTS_FILE));
    }
    files
}

fn has_its_own(checkout: &Path) -> bool {
    CLAUDE_FILES.iter().any(|name| checkout.join(name).exists())
}

/// The files that CLAUDE.md imports with `@`.
fn imported(checkout: &Path) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for importer in CLAUDE_FILES.map(|name| checkout.join(name)) {
        let folder = importer.parent().unwrap_or(checkout);
        let text = rules_file::text_of(&importer);
        for word in text.split(|c: char| c.is_whitespace() || c == '\u{feff}') {
            if let Some(path) = word.strip_prefix('@') {
                files.push(folder.join(path.trim_end_matches(['.', ','])));
            }
        }
    }
    files
}

/// Whether it is one of Claude Code's own files, or one of them imports it.
fn is_reached(file: &RulesFile<'_>) -> bool {
    let is_it = |path: &PathBuf| path == file.path || disk::is_same_file(path, file.path);
    file.is_claudes() || imported(file.checkout).iter().any(is_it)
}

/// The auto-memory of the repository at `root`, for the profile in `folder`.
pub fn memory_folder(folder: &Path, settings: Option<&SettingsFile>, root: &Path) -> PathBuf {
    if let Some(moved) = settings.and_then(|it| it.get("autoMemoryDirectory")?.as_str()) {
        return platform::expand_home(moved);
    }
    let dashed = root
        .to_string_lossy()
        .replace(|c: char| !c.is_ascii_alphanumeric(), "-");
    folder.join("projects").join(dashed).join("memory")
}
