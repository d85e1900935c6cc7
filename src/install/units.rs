//! The files of `systemd/` and `launchd/`, filled in, and the same as lines for cron.

use std::path::PathBuf;

use super::environment::Invocation;
use crate::base::{platform, text};
use crate::config::Settings;
use crate::model::installation::Scheduler;

/// In every file that `install` owns whole.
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

/// In one pass, so that a value is never taken for a placeholder.
fn fill(template: &str, values: &[(&str, String)]) -> String {
    let value = |part| {
        values
            .iter()
            .find(|(name, _)| *name == part)
            .map_or(part, |(_, value)| value.as_str())
    };
    template.split('@').map(value).collect()
}

fn systemd_unit(template: &str, invocation: &Invocation, settings: &Settings) -> String {
    let quoted = |text: &str| {
        format!(
            "\"{}\"",
            text.replace('\\', "\\\\")
                .replace('"', "\\\"")
                .replace('%', "%%")
        )
    };
    // systemd takes no such character in the name of a program, but does in an argument.
    let needs_shell = invocation
        .binary
        .to_string_lossy()
        .contains(['"', '\'', '\\', '$', '*', '?', '[']);
    let shell = needs_shell
        .then_some(["/bin/sh", "-c", "exec \"$0\" \"$@\""])
        .into_iter()
        .flatten();
    let words = shell
        .chain(invocation.words.iter().map(String::as_str))
        .map(|word| quoted(&word.replace('$', "$$")));
    let environment = invocation
        .environment
        .iter()
        .map(|(name, value)| format!("Environment={}", quoted(&format!("{name}={value}"))));
    let calls = settings
        .timeout
        .as_secs()
        .saturating_mul(settings.max.min(settings.daily_max));
    let deadline = calls
        .saturating_add(settings.reindex_timeout.as_secs() + 600)
        .clamp(3600, 86_400);
    let values = [
        ("COMMAND", words.collect::<Vec<_>>().join(" ")),
        ("ENVIRONMENT", environment.collect::<Vec<_>>().join("\n")),
        ("DEADLINE", deadline.to_string()),
    ];
    fill(template, &values)
}

fn plist(template: &str, label: &str, invocation: &Invocation) -> String {
    let string = |value: &String| format!("<string>{}</string>", text::xml(value));
    let environment = invocation
        .environment
        .iter()
        .map(|(name, value)| format!("<key>{name}</key>{}", string(value)));
    let values = [
        ("LABEL", text::xml(label)),
        (
            "COMMAND",
            invocation
                .words
                .iter()
                .map(string)
                .collect::<Vec<_>>()
                .join("\n    "),
        ),
        (
            "ENVIRONMENT",
            environment.collect::<Vec<_>>().join("\n    "),
        ),
    ];
    fill(template, &values)
}

pub fn cron_lines(invocation: &Invocation) -> Vec<String> {
    // cron reads a bare `%` as a newline.
    let command = invocation.for_timer().replace('%', "\\%");
    [("*/10", "run --scheduled"), ("2-59/5", "watch")]
        .map(|(minutes, job)| format!("{minutes} * * * * {command} {job} >/dev/null 2>&1"))
        .into()
}
