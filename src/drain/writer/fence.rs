//! The fence, which allows or refuses each tool call of a writer that has tools. The hidden `guard`
//! command runs it.

use std::path::{Component, Path, PathBuf};
use std::{env, fs};

use anyhow::Result;
use serde::Deserialize;

#[derive(Deserialize)]
struct FencedCall {
    tool_name: String,
    tool_input: ToolInput,
}

#[derive(Deserialize)]
struct ToolInput {
    #[serde(alias = "path")]
    file_path: Option<PathBuf>,
    pattern: Option<String>,
}

/// The shell command that a writer's hook runs before each tool.
pub(super) fn hook_command(work: &Path, writable: &Path) -> Result<String> {
    let binary = env::current_exe()?;
    let words = [&binary, Path::new("guard"), work, writable];
    let guard = shlex::try_join(words.iter().filter_map(|word| word.to_str()))?;
    // Only exit code 2 refuses a call, so a fence that cannot run must exit with 2 as well.
    Ok(format!("{guard} || exit 2"))
}

/// Returns the reason for refusing the tool call in a hook's payload, or `None` if it may run.
pub fn refusal(payload: &[u8], work: &Path, writable: &Path) -> Option<String> {
    let Ok(call) = serde_json::from_slice::<FencedCall>(payload) else {
        return Some("not a tool call".into());
    };
    let target = work.join(call.tool_input.file_path.unwrap_or_default());
    let pattern = call.tool_input.pattern.unwrap_or_default();
    let is_allowed = match call.tool_name.as_str() {
        "Write" | "Edit" => is_inside(&target, writable),
        "Glob" if pattern.contains("..") || pattern.starts_with(['/', '~', '{']) => false,
        "Read" | "Grep" | "Glob" => is_inside(&target, work) || is_inside(&target, writable),
        _ => false,
    };
    if is_allowed {
        return None;
    }
    Some(format!(
        "{} is not allowed here; only {} may be changed",
        call.tool_name,
        writable.display()
    ))
}

/// Whether `target`, which need not exist yet, lies in `allowed` once links are followed.
fn is_inside(target: &Path, allowed: &Path) -> bool {
    if target
        .components()
        .any(|part| part == Component::ParentDir || part.as_os_str() == "~")
    {
        return false;
    }
    let Ok(allowed) = fs::canonicalize(allowed) else {
        return false;
    };
    let existing = target
        .ancestors()
        .find_map(|ancestor| fs::canonicalize(ancestor).ok());
    existing.is_some_and(|existing| existing.starts_with(allowed))
}
