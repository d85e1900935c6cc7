//! Our entries in each harness's hook settings.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::change::{self, PlannedChange};
use super::environment::Invocation;
use crate::session::harness::Harness;
use crate::session::harness::hooks::{HookEvent, HookSettings, SettingsFile};
use crate::session::harness::installed_hooks::{
    COMMAND_KEYS, all_in, command_of, our_binary, ours_in,
};
use crate::session::harness::json_file::JsonFile;
use crate::session::harness::transcripts::Profile;
use crate::sys::{platform, text};

/// Whether a change moves any of the user's own hooks to another position.
pub(super) fn moves_users_hooks(change: &PlannedChange) -> bool {
    let users_hooks = |text: &Option<String>| {
        let text = text::without_bom(text.as_deref().unwrap_or_default());
        let mut hooks = all_in(&serde_json::from_str(text).unwrap_or_default());
        hooks.retain(|hook| our_binary(&hook.command).is_none());
        hooks
    };
    let after = users_hooks(&change.after);
    users_hooks(&change.before)
        .iter()
        .any(|hook| !after.contains(hook))
}

/// A problem that keeps the hooks that we registered from running.
pub enum HookFault {
    /// The settings file cannot be read. Holds the error message.
    Unreadable(String),
    NoHookFor(&'static str),
    BinaryGone(PathBuf),
    /// All hooks are switched off. Holds the file that switches them off.
    AllDisabled(PathBuf),
    Untrusted,
    /// These optional events have no hook, as after an older install. Sessions are still queued.
    Outdated(Vec<&'static str>),
}

pub fn fault_in(file: &Path, harness: &'static dyn Harness) -> Option<HookFault> {
    let settings = match JsonFile::load(file, harness) {
        Ok(file) => file.settings,
        Err(error) => return Some(HookFault::Unreadable(format!("{error:#}"))),
    };
    let ours = ours_in(&settings);
    let mut missing = Vec::new();
    for (kind, event) in harness.hook_settings().events {
        if ours.iter().any(|hook| hook.event == *event) {
            continue;
        }
        if !kind.is_optional() {
            return Some(HookFault::NoHookFor(event));
        }
        missing.push(*event);
    }
    for hook in &ours {
        let is_there = |binary: PathBuf| {
            platform::find_program(&binary.to_string_lossy(), &platform::search_path()).is_some()
        };
        let mut alternatives = hook.command.split(" || ").filter_map(our_binary);
        if !alternatives.any(is_there) {
            return our_binary(&hook.command).map(HookFault::BinaryGone);
        }
    }
    let switch = harness.hook_settings().off_switch;
    if let Some(profile) = Profile::of_hook_file(harness, file)
        && let Some(file) = switch.disabling_file(&profile.folder, switch.profile_files)
    {
        return Some(HookFault::AllDisabled(file));
    }
    if !missing.is_empty() {
        return Some(HookFault::Outdated(missing));
    }
    if let Some(is_trusted) = harness.hook_settings().is_trusted
        && !ours.iter().all(|hook| is_trusted(file, hook))
    {
        return Some(HookFault::Untrusted);
    }
    None
}

/// Calls `edit` with the event and the value of each of our hooks, and removes the hooks for which
/// it returns false, along with the groups, events and `hooks` key that held nothing else.
fn edit_ours(settings: &mut SettingsFile, edit: &mut dyn FnMut(&str, &mut Value) -> bool) {
    if let Some(Value::Object(events)) = settings.get_mut("hooks")
        && !events.is_empty()
    {
        events.retain(|event, entries| !edit_list(entries, &mut |hook| edit(event, hook)));
        if events.is_empty() {
            settings.shift_remove("hooks");
        }
    }
}

/// Calls `edit` on each of our hooks in a list of hooks or of groups, and removes the hooks for
/// which it returns false. Returns whether that emptied the list.
fn edit_list(list: &mut Value, edit: &mut dyn FnMut(&mut Value) -> bool) -> bool {
    let Value::Array(items) = list else {
        return false;
    };
    let had_items = !items.is_empty();
    items.retain_mut(|item| {
        if command_of(item).and_then(our_binary).is_some() {
            return edit(item);
        }
        !item
            .get_mut("hooks")
            .is_some_and(|group| edit_list(group, edit))
    });
    had_items && items.is_empty()
}

/// Plans the changes that leave exactly our current hooks in one of the harness's settings files.
/// An existing hook is edited in place, so that none of the user's own hooks moves.
pub(super) fn register(
    harness: &dyn Harness,
    file: &Path,
    invocation: &Invocation,
    planned: &[PlannedChange],
) -> Result<Vec<PlannedChange>> {
    let HookSettings {
        required_keys,
        events,
        end_timeout_limit,
        ..
    } = harness.hook_settings();
    // A container may share the file and have the binary elsewhere, or not at all. The command
    // works in every shell, and never fails, since Copilot and Gemini stop the agent when a hook
    // fails.
    let command_for = |event: &str| {
        let arguments = format!(
            "hook --harness {} --event {} 2>/dev/null",
            harness.name(),
            HookEvent::argument(event, harness)
        );
        let (by_path, by_name) = (invocation.for_hook(), invocation.by_name().for_hook());
        format!("{by_path} {arguments} || {by_name} {arguments} || true")
    };
    let current = change::json_after(planned, file, harness)?;
    let mut settings = current.settings.clone();
    for (key, value) in required_keys {
        settings.entry(key).or_insert(value);
    }
    add_missing(&mut settings, harness, file)?;

    let mut unseen = events.to_vec();
    edit_ours(&mut settings, &mut |event, hook| {
        let Some(index) = unseen.iter().position(|(_, name)| *name == event) else {
            return false;
        };
        let (kind, _) = unseen.remove(index);
        if let Some(key) = COMMAND_KEYS.into_iter().find(|key| hook[key].is_string()) {
            hook[key] = json!(command_for(event));
        }
        if kind == HookEvent::SessionEnd
            && let Some(limit) = end_timeout_limit
            && hook["timeout"].as_u64() > Some(limit)
        {
            hook["timeout"] = json!(limit);
        }
        true
    });
    if settings == current.settings {
        return Ok(Vec::new());
    }

    let mut changes = Vec::new();
    // Back up the file only as it was before our first install.
    if ours_in(&current.settings).is_empty() {
        changes.extend(PlannedChange::back_up(file)?);
    }
    changes.push(PlannedChange::write_json(&current, &settings)?);
    Ok(changes)
}

/// Appends a placeholder hook of ours to each event that has none. The caller fills in its command.
fn add_missing(settings: &mut SettingsFile, harness: &dyn Harness, file: &Path) -> Result<()> {
    let ours = ours_in(settings);
    let misshapen = || {
        format!(
            "`hooks` in {} has an unknown shape, so nothing was changed",
            platform::tilde(file)
        )
    };
    let events = settings.entry("hooks").or_insert(json!({}));
    let events = events.as_object_mut().with_context(misshapen)?;
    for (_, event) in harness.hook_settings().events {
        if !ours.iter().any(|hook| hook.event == *event) {
            let entries = events.entry(*event).or_insert(json!([]));
            let entries = entries.as_array_mut().with_context(misshapen)?;
            entries.push(harness.hook_entry("reflect-drain hook"));
        }
    }
    Ok(())
}

/// Plans the changes that remove our hooks from a file. If the user has not changed the file since
/// the install, its backup is restored byte for byte.
pub(super) fn remove(
    file: &Path,
    harness: &dyn Harness,
    planned: &[PlannedChange],
) -> Result<Vec<PlannedChange>> {
    // A file that never had our hooks need not even parse.
    if !change::mentions(file, " hook") {
        return Ok(Vec::new());
    }
    let current = change::json_after(planned, file, harness)?;
    let mut rest = current.settings.clone();
    edit_ours(&mut rest, &mut |_, _| false);
    if rest == current.settings {
        return Ok(Vec::new());
    }
    let backup = change::backup_path(file);
    let is_as_before = JsonFile::load(&backup, harness).is_ok_and(|old| {
        old.comments() == current.comments() && lacks_only_empty_keys(&old.settings, &rest)
    });
    let required_keys = harness.hook_settings().required_keys;
    let holds_nothing_else =
        current.comments().is_empty() && rest.keys().all(|key| required_keys.contains_key(key));
    Ok(match change::read(&backup)? {
        Some(original) if is_as_before => PlannedChange::restore(file, original)?,
        None if holds_nothing_else && !file.is_symlink() => vec![PlannedChange::remove(file)?],
        _ => vec![PlannedChange::write_json(&current, &rest)?],
    })
}

/// Whether `rest` equals `old`, apart from empty lists and objects in `old`. Those are removed
/// along with our last entry in them.
fn lacks_only_empty_keys(old: &SettingsFile, rest: &SettingsFile) -> bool {
    let nothing = SettingsFile::new();
    let is_kept = |(key, value): (&String, &Value)| match (value, rest.get(key)) {
        (Value::Object(inner), Some(Value::Object(left))) => lacks_only_empty_keys(inner, left),
        (Value::Object(inner), None) => lacks_only_empty_keys(inner, &nothing),
        (_, Some(left)) => value == left,
        (_, None) => *value == json!([]),
    };
    old.iter().all(is_kept) && rest.keys().all(|key| old.contains_key(key))
}
