//! Fills in the systemd and launchd templates and the equivalent cron lines, and makes the script
//! that replaces reflect's drain. Each of these files carries our signature.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::change::{self, PlannedChange};
use super::environment::Invocation;
use crate::config::Settings;
use crate::reflect::installed;
use crate::store::installation::Scheduler;
use crate::sys::{platform, text};

/// The text that marks a file as written entirely by `install`.
pub const SIGNATURE: &str = "Written by `reflect-drain install";

const SYSTEMD: [(&str, &str); 4] = [
    (
        "reflect-drain.service",
        include_str!("../../systemd/reflect-drain.service"),
    ),
    (
        "reflect-drain.timer",
        include_str!("../../systemd/reflect-drain.timer"),
    ),
    (
        "reflect-drain-watch.service",
        include_str!("../../systemd/reflect-drain-watch.service"),
    ),
    (
        "reflect-drain-watch.timer",
        include_str!("../../systemd/reflect-drain-watch.timer"),
    ),
];
const LAUNCHD: [&str; 2] = [
    include_str!("../../launchd/com.reflect.drain.plist"),
    include_str!("../../launchd/com.reflect.maintenance.plist"),
];

pub fn labels(settings: &Settings) -> [&String; 2] {
    [
        &settings.watch_drain_label,
        &settings.watch_maintenance_label,
    ]
}

pub fn paths(scheduler: Scheduler, settings: &Settings) -> Vec<PathBuf> {
    match scheduler {
        Scheduler::Systemd => {
            let folder = platform::folder_from("XDG_CONFIG_HOME", ".config").join("systemd/user");
            SYSTEMD.iter().map(|(name, _)| folder.join(name)).collect()
        }
        Scheduler::Launchd => {
            let folder = platform::home().join("Library/LaunchAgents");
            labels(settings)
                .iter()
                .map(|label| folder.join(format!("{}.plist", label.replace('/', "-"))))
                .collect()
        }
        Scheduler::Cron => Vec::new(),
    }
}

/// Returns the path and text of each file that defines the drain's and the watchdog's jobs.
pub fn files(
    scheduler: Scheduler,
    invocation: &Invocation,
    settings: &Settings,
) -> Vec<(PathBuf, String)> {
    let texts: Vec<String> = match scheduler {
        Scheduler::Systemd => SYSTEMD
            .iter()
            .map(|(_, template)| systemd_unit(template, invocation, settings))
            .collect(),
        Scheduler::Launchd => LAUNCHD
            .iter()
            .zip(labels(settings))
            .map(|(template, label)| plist(template, label, invocation))
            .collect(),
        Scheduler::Cron => Vec::new(),
    };
    paths(scheduler, settings).into_iter().zip(texts).collect()
}

/// Replaces each `@NAME@` with its value. This takes one pass, so that a value is never mistaken
/// for a placeholder.
fn fill(template: &str, values: &[(&str, String)]) -> String {
    let mut filled = String::new();
    for part in template.split('@') {
        match values.iter().find(|(name, _)| *name == part) {
            Some((_, value)) => filled += value,
            None => filled += part,
        }
    }
    filled
}

fn systemd_unit(template: &str, invocation: &Invocation, settings: &Settings) -> String {
    let mut words = Vec::new();
    // systemd rejects these characters in a program's name, but accepts them in an argument.
    let binary = invocation.binary.to_string_lossy();
    if binary.contains(['"', '\'', '\\', '$', '*', '?', '[']) {
        words.extend(["/bin/sh", "-c", "exec \"$0\" \"$@\""]);
    }
    words.extend(invocation.words.iter().map(String::as_str));
    let mut command = Vec::new();
    for word in words {
        command.push(systemd_quoted(&word.replace('$', "$$")));
    }
    let mut environment = Vec::new();
    for (name, value) in &invocation.environment {
        let assignment = systemd_quoted(&format!("{name}={value}"));
        environment.push(format!("Environment={assignment}"));
    }
    let values = [
        ("COMMAND", command.join(" ")),
        ("ENVIRONMENT", environment.join("\n")),
        ("DEADLINE", deadline_secs(settings).to_string()),
    ];
    fill(template, &values)
}

fn systemd_quoted(text: &str) -> String {
    let escaped = text
        .replace('\\', "\\\\")
        .replace('"', "\\\"")
        .replace('%', "%%");
    format!("\"{escaped}\"")
}

/// Returns the service's timeout: time for every call of a run and a reindex, plus ten minutes,
/// clamped to between an hour and a day.
fn deadline_secs(settings: &Settings) -> u64 {
    let calls = settings.max.min(settings.daily_max);
    let for_calls = settings.timeout.as_secs().saturating_mul(calls);
    let for_the_rest = settings.reindex_timeout.as_secs() + 600;
    for_calls.saturating_add(for_the_rest).clamp(3600, 86_400)
}

fn plist(template: &str, label: &str, invocation: &Invocation) -> String {
    let string = |value: &String| format!("<string>{}</string>", text::escape_xml(value));
    let command: Vec<String> = invocation.words.iter().map(string).collect();
    let mut environment = Vec::new();
    for (name, value) in &invocation.environment {
        environment.push(format!("<key>{name}</key>{}", string(value)));
    }
    let values = [
        ("LABEL", text::escape_xml(label)),
        ("COMMAND", command.join("\n    ")),
        ("ENVIRONMENT", environment.join("\n    ")),
    ];
    fill(template, &values)
}

pub fn cron_lines(invocation: &Invocation) -> Vec<String> {
    // cron reads a bare `%` as a newline.
    let command = invocation.for_timer().replace('%', "\\%");
    vec![
        format!("*/10 * * * * {command} run --scheduled >/dev/null 2>&1"),
        format!("2-59/5 * * * * {command} watch >/dev/null 2>&1"),
    ]
}

pub fn is_ours(path: &Path) -> bool {
    change::mentions(path, SIGNATURE)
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
pub(super) fn restore_or_remove(path: &Path) -> Result<Vec<PlannedChange>> {
    if !is_ours(path) {
        return Ok(Vec::new());
    }
    Ok(match change::read(&change::backup_path(path))? {
        Some(original) => PlannedChange::restore(path, original)?,
        None => vec![PlannedChange::remove(path)?],
    })
}

/// Returns reflect's drain scripts, apart from those that already call us.
pub fn competing_scripts() -> Vec<PathBuf> {
    let mut scripts = installed::scripts();
    scripts.retain(|path| !is_ours(path));
    scripts
}
