//! Our entries in each harness's hook settings. The files are the user's, so they are edited as
//! loose JSON, with everything else kept in its order.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};
use serde_json::{Map, Value, json};

use super::change::{self, Change};
use super::environment::Invocation;
use crate::base::{platform, text};
use crate::config::Harness;

/// Without one, Claude Code cancels an end hook after a second and a half.
const TIMEOUT_SECONDS: u64 = 10;
const COMMAND_KEYS: [&str; 2] = ["command", "bash"];

type Settings = Map<String, Value>;

/// Each harness has an end event, so none needs a hook on every turn.
pub fn events(harness: Harness) -> [&'static str; 3] {
    match harness {
        Harness::Claude | Harness::Codex => ["SessionStart", "SessionEnd", "PreCompact"],
        Harness::Copilot => ["sessionStart", "sessionEnd", "preCompact"],
    }
}

pub fn file_of(harness: Harness) -> PathBuf {
    platform::absolute(&harness.folder()).join(match harness {
        Harness::Claude => "settings.json",
        Harness::Codex => "hooks.json",
        Harness::Copilot => "hooks/reflect-drain.json",
    })
}

pub(super) fn load(file: &Path) -> Result<Settings> {
    let text = change::read(file)?.unwrap_or_default();
    let text = text::without_bom(&text);
    if text.trim().is_empty() {
        return Ok(Settings::new());
    }
    serde_json::from_str(text).map_err(|error| {
        // The library's own message may quote the file, which may hold a key.
        anyhow!(
            "{} is not a JSON object (line {}, column {}), so nothing was changed",
            platform::tilde(file),
            error.line(),
            error.column()
        )
    })
}

fn command_of(hook: &Value) -> Option<&str> {
    COMMAND_KEYS.into_iter().find_map(|key| hook[key].as_str())
}

/// Each registered command with its event. Copilot lists hooks, and the others groups of hooks.
pub(super) fn commands(settings: &Settings) -> Vec<(&str, &str)> {
    let mut found = Vec::new();
    for (event, entries) in settings
        .get("hooks")
        .and_then(Value::as_object)
        .into_iter()
        .flatten()
    {
        for entry in entries.as_array().into_iter().flatten() {
            let hooks = entry["hooks"]
                .as_array()
                .map_or(std::slice::from_ref(entry), Vec::as_slice);
            found.extend(
                hooks
                    .iter()
                    .filter_map(command_of)
                    .map(|command| (event.as_str(), command)),
            );
        }
    }
    found
}

/// The binary that a command calls, if the command is one of ours.
pub(super) fn our_binary(command: &str) -> Option<PathBuf> {
    let words = shlex::split(command)?;
    let is_assignment = |word: &&String| {
        word.split_once('=')
            .is_some_and(|(name, _)| !name.contains('/'))
    };
    let binary = PathBuf::from(words.iter().find(|word| !is_assignment(word))?);
    let is_named = binary
        .file_name()?
        .to_string_lossy()
        .starts_with("reflect-drain")
        || std::env::current_exe().is_ok_and(|own| own == binary);
    (is_named && words.iter().any(|word| word == "hook")).then_some(binary)
}

/// The binary that each of our hooks in this file calls, by event.
pub fn registered(file: &Path) -> Result<Vec<(String, PathBuf)>> {
    let settings = load(file)?;
    Ok(commands(&settings)
        .into_iter()
        .filter_map(|(event, command)| Some((event.to_owned(), our_binary(command)?)))
        .collect())
}

pub fn are_all_disabled(file: &Path) -> bool {
    load(file).is_ok_and(|settings| settings.get("disableAllHooks") == Some(&Value::Bool(true)))
}

/// Also drops the groups, events and `hooks` key that held nothing else.
fn without_ours(mut settings: Settings) -> Settings {
    let is_ours = |hook: &Value| command_of(hook).and_then(our_binary).is_some();
    let keeps = |list: &mut Value, keep: &dyn Fn(&mut Value) -> bool| {
        let Some(items) = list.as_array_mut().filter(|items| !items.is_empty()) else {
            return true;
        };
        items.retain_mut(keep);
        !items.is_empty()
    };
    if let Some(events) = settings
        .get_mut("hooks")
        .and_then(Value::as_object_mut)
        .filter(|events| !events.is_empty())
    {
        let keeps_entry = |entry: &mut Value| {
            !is_ours(entry)
                && entry
                    .get_mut("hooks")
                    .is_none_or(|hooks| keeps(hooks, &|hook| !is_ours(hook)))
        };
        events.retain(|_, entries| keeps(entries, &keeps_entry));
        if events.is_empty() {
            settings.shift_remove("hooks");
        }
    }
    settings
}

fn render(settings: &Settings) -> Result<String> {
    Ok(serde_json::to_string_pretty(settings)? + "\n")
}

pub(super) fn register(
    harness: Harness,
    file: &Path,
    invocation: &Invocation,
) -> Result<Vec<Change>> {
    let current = load(file)?;
    let wanted = events(harness).map(|event| {
        (
            event,
            format!(
                "{} hook --harness {harness} --event {event}",
                invocation.for_hook()
            ),
        )
    });
    let ours: Vec<_> = commands(&current)
        .into_iter()
        .filter(|(_, command)| our_binary(command).is_some())
        .collect();
    if ours.len() == wanted.len()
        && wanted
            .iter()
            .all(|(event, command)| ours.contains(&(event, command)))
    {
        return Ok(Vec::new());
    }
    let mut settings = without_ours(current.clone());
    if harness == Harness::Copilot {
        settings.entry("version").or_insert(json!(1));
    }
    let misshapen = || {
        format!(
            "`hooks` in {} has an unknown shape, so nothing was changed",
            platform::tilde(file)
        )
    };
    let events = settings
        .entry("hooks")
        .or_insert(json!({}))
        .as_object_mut()
        .with_context(misshapen)?;
    for (event, command) in &wanted {
        events.entry(*event).or_insert(json!([])).as_array_mut().with_context(misshapen)?.push(match harness {
            Harness::Copilot => json!({"type": "command", "bash": command, "timeoutSec": TIMEOUT_SECONDS}),
            _ => json!({"hooks": [{"type": "command", "command": command, "timeout": TIMEOUT_SECONDS}]}),
        });
    }
    let backup = if ours.is_empty() {
        Change::back_up(file)?
    } else {
        None
    };
    Ok(backup
        .into_iter()
        .chain([Change::write(file, render(&settings)?)?])
        .collect())
}

/// A file that the user has not changed since goes back to its very bytes.
pub(super) fn remove(file: &Path) -> Result<Vec<Change>> {
    if !change::read(file)
        .ok()
        .flatten()
        .is_some_and(|text| text.contains(" hook"))
    {
        return Ok(Vec::new());
    }
    let current = load(file)?;
    let rest = without_ours(current.clone());
    let backup = change::backup_path(file);
    Ok(match change::read(&backup)? {
        _ if rest == current => Vec::new(),
        Some(original) if load(&backup).is_ok_and(|original| original == rest) => {
            vec![Change::write(file, original)?, Change::remove(&backup)?]
        }
        None if rest.keys().all(|key| key == "version") && !file.is_symlink() => {
            vec![Change::remove(file)?]
        }
        _ => vec![Change::write(file, render(&rest)?)?],
    })
}
