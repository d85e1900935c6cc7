//! What reflect itself has installed: a drain that would compete with ours, and its own hooks.

use std::path::{Path, PathBuf};

use anyhow::Result;
use walkdir::WalkDir;

use super::change::{self, Change};
use super::environment::Invocation;
use super::hooks;
use super::units::SIGNATURE;
use crate::base::{Named, platform};
use crate::config::Harness;

const NAMES: [&str; 2] = ["reflect", "plugly-reflect-memory"];
const PLUGIN_DEPTH: usize = 7;

pub fn is_script(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    name.contains("reflect") && name.ends_with("drain-bg.sh")
}

fn is_ours(path: &Path) -> bool {
    change::read(path).is_ok_and(|text| text.is_some_and(|text| text.contains(SIGNATURE)))
}

pub(super) fn is_foreign_unit(path: &Path) -> bool {
    path.exists() && !is_ours(path)
}

/// The hook commands of a harness that are not ours.
fn other_commands(harness: Harness) -> Vec<String> {
    let file = hooks::file_of(harness);
    let files = if harness == Harness::Copilot {
        NAMES
            .map(|name| file.with_file_name(format!("{name}.json")))
            .into()
    } else {
        vec![file]
    };
    let mut found = Vec::new();
    for settings in files.iter().filter_map(|file| hooks::load(file).ok()) {
        let commands = hooks::commands(&settings)
            .into_iter()
            .map(|(_, command)| command);
        found.extend(
            commands
                .filter(|command| hooks::our_binary(command).is_none())
                .map(str::to_owned),
        );
    }
    found
}

/// Whether Claude Code has reflect's plugin switched on or off; `None` if it has no such plugin.
fn plugin_switch() -> Option<bool> {
    let settings = hooks::load(&hooks::file_of(Harness::Claude)).ok()?;
    let plugins = settings.get("enabledPlugins")?.as_object()?.iter();
    let reflects =
        plugins.filter(|(id, _)| NAMES.contains(&id.split('@').next().unwrap_or_default()));
    reflects.map(|(_, on)| *on == true).max()
}

pub fn has_recall_hook(harness: Harness) -> bool {
    (harness == Harness::Claude && plugin_switch() == Some(true))
        || other_commands(harness).iter().any(|command| {
            command.contains("session_start_recall")
                || (command.contains("reflect") && command.contains("recall"))
        })
}

/// Whether reflect's hooks fill the queue.
pub fn has_producers(harness: Harness) -> bool {
    (harness == Harness::Claude && plugin_switch() == Some(true))
        || other_commands(harness)
            .iter()
            .any(|command| command.contains("_reflect.py"))
}

/// reflect's drain scripts, apart from those that already call us.
pub fn scripts() -> Vec<PathBuf> {
    let mut found = Vec::new();
    for harness in Harness::ALL {
        let folders = ["skills"]
            .into_iter()
            .chain((plugin_switch() != Some(false)).then_some("plugins"));
        for folder in folders {
            let walk = WalkDir::new(harness.folder().join(folder))
                .follow_links(true)
                .max_depth(PLUGIN_DEPTH)
                .into_iter();
            let files = walk.filter_entry(|entry| {
                entry.file_name() != "node_modules" && entry.file_name() != ".git"
            });
            found.extend(
                files
                    .flatten()
                    .map(walkdir::DirEntry::into_path)
                    .filter(|path| is_script(path)),
            );
        }

        let words = other_commands(*harness)
            .into_iter()
            .flat_map(|command| shlex::split(&command).unwrap_or_default());
        found.extend(words.map(|word| platform::expand_home(word.trim_start_matches('('))));
    }
    found.retain(|path| is_script(path) && path.is_absolute() && path.is_file() && !is_ours(path));
    found.sort();
    found.dedup();
    found
}

pub(super) fn shim(invocation: &Invocation) -> String {
    format!(
        "#!/bin/sh\n# {SIGNATURE} --take-over`. `reflect-drain uninstall` puts reflect's script back.\n{} run >/dev/null\n",
        invocation.for_hook()
    )
}

/// Undoes our file, unless reflect's own update has replaced it since.
pub(super) fn restore_or_remove(path: &Path) -> Result<Vec<Change>> {
    let backup = change::backup_path(path);
    Ok(match change::read(&backup)? {
        _ if !is_ours(path) => Vec::new(),
        Some(original) => vec![Change::write(path, original)?, Change::remove(&backup)?],
        None => vec![Change::remove(path)?],
    })
}
