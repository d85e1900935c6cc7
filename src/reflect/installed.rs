//! Finds what reflect has installed: its hooks, and drain scripts that would compete with ours.

use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use crate::session::harness::hooks::REFLECT_NAMES;
use crate::session::harness::{self, Harness, installed_hooks};
use crate::sys::platform;

const PLUGIN_DEPTH: usize = 7;

/// Whether a file has the name of reflect's drain script.
pub fn is_script(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    name.contains("reflect") && name.ends_with("drain-bg.sh")
}

/// Returns the commands of a harness's hooks that are not ours.
fn other_commands(harness: &dyn Harness) -> Vec<String> {
    let mut commands = Vec::new();
    for file in harness.hook_settings().reflect_hook_files {
        for hook in installed_hooks::all_in(&installed_hooks::settings_in(&file, harness)) {
            if installed_hooks::our_binary(&hook.command).is_none() {
                commands.push(hook.command);
            }
        }
    }
    commands
}

/// Returns whether reflect's plugin is enabled in the harness, or `None` if the harness has no such
/// plugin.
fn plugin_switch(harness: &dyn Harness) -> Option<bool> {
    (harness.hook_settings().plugin_state)(&harness.folder(), &REFLECT_NAMES)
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

/// Returns the drain scripts of reflect, including those that `--take-over` has replaced.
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
    found.retain(|path| is_script(path) && path.is_absolute() && path.is_file());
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
