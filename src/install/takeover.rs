//! Detects and takes over what reflect itself has installed: a drain that would compete with ours,
//! and reflect's own hooks.

use std::path::{Path, PathBuf};

use anyhow::Result;
use walkdir::WalkDir;

use super::change::{self, Change};
use super::environment::Invocation;
use super::hooks;
use super::units::SIGNATURE;
use crate::session::harness::{self, Harness};
use crate::sys::platform;

const PLUGIN_DEPTH: usize = 7;

/// Whether a file has the name of reflect's drain script.
pub fn is_script(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    name.contains("reflect") && name.ends_with("drain-bg.sh")
}

fn is_ours(path: &Path) -> bool {
    matches!(change::read(path), Ok(Some(text)) if text.contains(SIGNATURE))
}

pub(super) fn is_foreign_unit(path: &Path) -> bool {
    path.exists() && !is_ours(path)
}

/// Returns the commands of a harness's hooks that are not ours.
fn other_commands(harness: &dyn Harness) -> Vec<String> {
    let mut commands = Vec::new();
    for file in harness.hook_settings().reflects_files {
        for hook in hooks::all_in(&hooks::settings_in(&file, harness)) {
            if hooks::our_binary(&hook.command).is_none() {
                commands.push(hook.command);
            }
        }
    }
    commands
}

/// Returns whether reflect's plugin is enabled in the harness, or `None` if the harness has no such
/// plugin.
fn plugin_switch(harness: &dyn Harness) -> Option<bool> {
    (harness.hook_settings().reflects_plugin)(&harness.folder())
}

/// Whether reflect gives this harness's sessions their notes.
pub fn has_recall_hook(harness: &dyn Harness) -> bool {
    let recalls = |command: &String| {
        command.contains("session_start_recall")
            || (command.contains("reflect") && command.contains("recall"))
    };
    plugin_switch(harness) == Some(true) || other_commands(harness).iter().any(recalls)
}

/// Whether reflect's hooks fill the queue.
pub fn has_producers(harness: &dyn Harness) -> bool {
    plugin_switch(harness) == Some(true)
        || other_commands(harness)
            .iter()
            .any(|command| command.contains("_reflect.py"))
}

/// Finds reflect's drain scripts, apart from the scripts that already call us.
pub fn scripts() -> Vec<PathBuf> {
    let mut found = Vec::new();
    for harness in harness::ALL {
        found.extend(scripts_under(&harness.folder().join("skills")));
        if plugin_switch(*harness) != Some(false) {
            for folder in ["plugins", "installed-plugins"] {
                found.extend(scripts_under(&harness.folder().join(folder)));
            }
        }
        for command in other_commands(*harness) {
            for word in shlex::split(&command).unwrap_or_default() {
                found.push(platform::expand_home(word.trim_start_matches('(')));
            }
        }
    }
    found.retain(|path| is_script(path) && path.is_absolute() && path.is_file() && !is_ours(path));
    found.sort();
    found.dedup();
    found
}

fn scripts_under(folder: &Path) -> Vec<PathBuf> {
    let is_worth_a_look = |entry: &walkdir::DirEntry| {
        entry.file_name() != "node_modules" && entry.file_name() != ".git"
    };
    let walk = WalkDir::new(folder)
        .follow_links(true)
        .max_depth(PLUGIN_DEPTH);
    let mut scripts = Vec::new();
    for entry in walk.into_iter().filter_entry(is_worth_a_look).flatten() {
        if is_script(entry.path()) {
            scripts.push(entry.into_path());
        }
    }
    scripts
}

/// Returns the text of the script that replaces reflect's drain script and calls us.
pub(super) fn shim(invocation: &Invocation) -> String {
    format!(
        "#!/bin/sh\n# {SIGNATURE} --take-over`. `reflect-drain uninstall` puts reflect's script \
         back.\n{} run >/dev/null\n",
        invocation.for_hook()
    )
}

/// Plans to restore the backup of a file that we wrote, or to remove the file if it has no backup.
/// Plans nothing if an update of reflect has replaced the file since.
pub(super) fn restore_or_remove(path: &Path) -> Result<Vec<Change>> {
    if !is_ours(path) {
        return Ok(Vec::new());
    }
    let backup = change::backup_path(path);
    Ok(match change::read(&backup)? {
        Some(original) => vec![Change::write(path, original)?, Change::remove(&backup)?],
        None => vec![Change::remove(path)?],
    })
}
