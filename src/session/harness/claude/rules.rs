//! Where Claude Code finds rules: in a repository's files, and in its own memory.

use std::path::{Path, PathBuf};
use std::{env, fs};

use pulldown_cmark::{Event, Parser, Tag, TagEnd, TextMergeStream};

use crate::session::harness::hooks::SettingsFile;
use crate::session::harness::rules_file::{self, AGENTS_FILE, CLAUDE_FILES, RulesFile};
use crate::sys::{disk, platform, text};

const LOCAL_FILE: &str = "CLAUDE.local.md";
/// The first version that is known to read `AGENTS.md`. 2.1.100 does not.
const READS_AGENTS_FILE: [u32; 3] = [2, 1, 358];

/// Returns a warning if Claude Code will not read `file`, or if `file` hides `AGENTS.md`. Claude
/// Code reads `AGENTS.md` only if there is no `CLAUDE.md`, or if `CLAUDE.md` imports it.
pub fn warning(profile: &Path, file: &RulesFile<'_>) -> Option<String> {
    let agents = RulesFile {
        checkout: file.checkout,
        path: &file.checkout.join(AGENTS_FILE),
    };
    if file.is_one_of(&CLAUDE_FILES) && agents.path.exists() && !is_own_or_imported(&agents) {
        return Some(format!(
            "{} hides {AGENTS_FILE} from Claude Code; add the line `@{AGENTS_FILE}` to it",
            file.name()
        ));
    }
    if is_own_or_imported(file)
        || (file.is_one_of(&[AGENTS_FILE]) && !has_claude_md(profile, file.checkout))
    {
        return None;
    }
    let name = file.name();
    Some(format!(
        "Claude Code will not read {name}; add the line `@{name}` to CLAUDE.md"
    ))
}

/// Returns the rules files that Claude Code is sure to read when it is started in `start`.
pub fn files(profile: &Path, checkout: &Path, start: &Path) -> Vec<PathBuf> {
    if may_skip_files(profile, start) {
        return Vec::new();
    }
    let mut files = rules_file::claude_startup_files(checkout);
    files.extend([profile.join("CLAUDE.md"), checkout.join(LOCAL_FILE)]);
    // An import from outside the starting folder is read only if the user has allowed that.
    let mut imports = imported(checkout);
    imports.retain(|file| fs::canonicalize(file).is_ok_and(|real| real.starts_with(start)));
    files.extend(imports);
    if !has_claude_md(profile, start) && supports_agents_file() {
        files.push(checkout.join(AGENTS_FILE));
    }
    files
}

fn may_skip_files(profile: &Path, start: &Path) -> bool {
    let settings = [
        profile.join("settings.json"),
        start.join(".claude/settings.json"),
        start.join(".claude/settings.local.json"),
    ];
    env::var_os("CLAUDE_CODE_DISABLE_CLAUDE_MDS").is_some()
        || settings
            .iter()
            .any(|file| rules_file::text_of(file).contains("\"claudeMdExcludes\""))
}

/// Whether the running version of Claude Code reads `AGENTS.md` at all. Newer versions tell their
/// hooks the version in `AI_AGENT`, as `claude-code_2-1-358_harness`. Outside a hook, a current
/// version is assumed.
fn supports_agents_file() -> bool {
    let agent = env::var("AI_AGENT").unwrap_or_default();
    let version = agent
        .strip_prefix("claude-code_")
        .and_then(|it| it.split('_').next());
    let numbers = version
        .unwrap_or_default()
        .split('-')
        .filter_map(|it| it.parse::<u32>().ok());
    env::var_os("CLAUDE_PROJECT_DIR").is_none() || numbers.ge(READS_AGENTS_FILE)
}

/// Whether `start`, or any folder above it, has a `CLAUDE.md` or a variant that takes the place of
/// `AGENTS.md`. The profile's own file does not count.
fn has_claude_md(profile: &Path, start: &Path) -> bool {
    let mut files = start.ancestors().flat_map(claude_md_paths);
    files.any(|file| file.parent() != Some(profile) && file.exists())
}

fn claude_md_paths(folder: &Path) -> Vec<PathBuf> {
    let names = CLAUDE_FILES.iter().chain([&LOCAL_FILE]);
    names.map(|name| folder.join(name)).collect()
}

/// Returns the files that `CLAUDE.md` and its variants import with `@`. An `@` in code or in a
/// comment imports nothing.
fn imported(checkout: &Path) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for importer in claude_md_paths(checkout) {
        let folder = importer.parent().unwrap_or(checkout);
        let text = rules_file::text_of(&importer);
        let mut is_in_code = false;
        for event in TextMergeStream::new(Parser::new(text::without_bom(&text))) {
            match event {
                Event::Start(Tag::CodeBlock(_)) => is_in_code = true,
                Event::End(TagEnd::CodeBlock) => is_in_code = false,
                Event::Text(words) if !is_in_code => {
                    let paths = words.split(' ').filter_map(|word| word.strip_prefix('@'));
                    files.extend(paths.map(|path| folder.join(path)));
                }
                _ => {}
            }
        }
    }
    files
}

/// Whether `file` is one of Claude Code's own rules files, or is imported by one.
fn is_own_or_imported(file: &RulesFile<'_>) -> bool {
    let is_it = |path: &PathBuf| path == file.path || disk::is_same_file(path, file.path);
    file.is_claude_file() || imported(file.checkout).iter().any(is_it)
}

/// Returns the auto-memory folder of the repository at `root`, for the profile in `folder`.
pub fn memory_folder(folder: &Path, settings: Option<&SettingsFile>, root: &Path) -> PathBuf {
    if let Some(moved) = settings.and_then(|it| it.get("autoMemoryDirectory")?.as_str()) {
        return platform::expand_home(moved);
    }
    let dashed = root
        .to_string_lossy()
        .replace(|c: char| !c.is_ascii_alphanumeric(), "-");
    folder.join("projects").join(dashed).join("memory")
}
