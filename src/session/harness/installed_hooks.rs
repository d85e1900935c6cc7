//! Reads the hooks that are registered in a harness's settings, and tells ours from the others.

use std::env;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::Harness;
use super::hooks::{HookEvent, RegisteredHook, SettingsFile};
use super::json_file::JsonFile;

/// The keys under which a hook may have its command.
pub const COMMAND_KEYS: [&str; 2] = ["command", "bash"];

/// Returns the content of a harness's settings file, or empty settings if it cannot be read.
pub fn settings_in(file: &Path, harness: &dyn Harness) -> SettingsFile {
    JsonFile::load(file, harness)
        .map(|file| file.settings)
        .unwrap_or_default()
}

pub fn command_of(hook: &Value) -> Option<&str> {
    COMMAND_KEYS.into_iter().find_map(|key| hook[key].as_str())
}

/// Returns every hook in the settings, ours or not.
pub fn all_in(settings: &SettingsFile) -> Vec<RegisteredHook> {
    let mut found = Vec::new();
    let Some(Value::Object(events)) = settings.get("hooks") else {
        return found;
    };
    for (event, entries) in events {
        let Value::Array(entries) = entries else {
            continue;
        };
        for (place, entry) in entries.iter().enumerate() {
            // An entry is a group of hooks, or a hook itself.
            let hooks = match &entry["hooks"] {
                Value::Array(group) => group.as_slice(),
                _ => std::slice::from_ref(entry),
            };
            for (place_within, hook) in hooks.iter().enumerate() {
                if let Some(command) = command_of(hook) {
                    found.push(RegisteredHook {
                        event: event.clone(),
                        command: command.to_owned(),
                        timeout: hook["timeout"].as_u64(),
                        position: (place, place_within),
                    });
                }
            }
        }
    }
    found
}

pub fn ours_in(settings: &SettingsFile) -> Vec<RegisteredHook> {
    let mut hooks = all_in(settings);
    hooks.retain(|hook| our_binary(&hook.command).is_some());
    hooks
}

/// Returns the binary that a hook's command runs, if the command is one of ours.
pub fn our_binary(command: &str) -> Option<PathBuf> {
    let words = shlex::split(command)?;
    let is_assignment = |word: &&String| {
        word.split_once('=')
            .is_some_and(|(name, _)| !name.contains('/'))
    };
    let binary = PathBuf::from(words.iter().find(|word| !is_assignment(word))?);
    let is_ours = binary
        .file_name()?
        .to_string_lossy()
        .starts_with("reflect-drain")
        || env::current_exe().is_ok_and(|own| own == binary);
    if is_ours && words.iter().any(|word| word == "hook") {
        Some(binary)
    } else {
        None
    }
}

/// Whether any hook of ours is in the harness's settings.
pub fn has_ours(harness: &dyn Harness) -> bool {
    holds_ours(&harness.hook_settings().file, harness)
}

/// Whether a settings file of the harness has our hook for this event.
pub fn has_ours_for(event: HookEvent, harness: &dyn Harness, file: &Path) -> bool {
    let ours = ours_in(&settings_in(file, harness));
    let mut events = ours
        .iter()
        .map(|hook| HookEvent::named(&hook.event, harness));
    events.any(|its| its == event)
}

pub fn holds_ours(file: &Path, harness: &dyn Harness) -> bool {
    !ours_in(&settings_in(file, harness)).is_empty()
}
