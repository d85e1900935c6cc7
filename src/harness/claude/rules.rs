//! Where Claude Code finds rules: in a repository's files, and in its own memory.

use std::path::{Path, PathBuf};

use crate::base::{disk, platform};
use crate::harness::hooks::{MAX_SETTINGS_BYTES, SettingsFile};
use crate::harness::rules_file::{AGENTS_FILE, CLAUDE_FILES, RulesFile};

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
    let has_its_own = CLAUDE_FILES
        .iter()
        .any(|name| file.checkout.join(name).exists());
    if is_reached(file) || (file.is_one_of(&[AGENTS_FILE]) && !has_its_own) {
        return None;
    }
    let name = file.name();
    Some(format!(
        "Claude Code will not read {name}; add the line `@{name}` to CLAUDE.md"
    ))
}

/// Whether it is one of Claude Code's own files, or one of them imports it.
fn is_reached(file: &RulesFile<'_>) -> bool {
    let imports_it = |name: &&str| {
        let importer = file.checkout.join(name);
        let Ok(Some(bytes)) = disk::read(&importer, MAX_SETTINGS_BYTES) else {
            return false;
        };
        let folder = importer.parent().unwrap_or(file.checkout);
        String::from_utf8_lossy(&bytes)
            .split(|c: char| c.is_whitespace() || c == '\u{feff}')
            .filter_map(|word| word.strip_prefix('@'))
            .map(|path| folder.join(path.trim_end_matches(['.', ','])))
            .any(|path| path == file.path || disk::is_same_file(&path, file.path))
    };
    file.is_claudes() || CLAUDE_FILES.iter().any(imports_it)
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
