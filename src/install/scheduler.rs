//! Talks to the user's service manager.

use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, bail};

use super::units;
use crate::base::child::{self, Exit};
use crate::base::{platform, text};
use crate::config::Settings;
use crate::model::installation::{Installation, Scheduler};

const DEADLINE: Duration = Duration::from_secs(20);
const DRAIN_SERVICE: &str = "reflect-drain.service";
const TIMERS: [&str; 2] = ["reflect-drain.timer", "reflect-drain-watch.timer"];

/// Returns stdout.
fn ask(words: &[&str]) -> Result<String> {
    let (name, arguments) = words.split_first().context("no command")?;
    let program = platform::find_program(name, &platform::search_path());
    let mut command = Command::new(program.with_context(|| format!("`{name}` is not on PATH"))?);
    command.args(arguments);
    let (finished, stdout) = child::capture(command, DEADLINE, None);
    if finished.exit != Exit::Code(0) {
        bail!(
            "`{}` failed: {}",
            words.join(" "),
            text::one_line(&finished.stderr)
        );
    }
    Ok(stdout)
}

fn launchd_domain() -> String {
    format!("gui/{}", nix::unistd::getuid())
}

pub fn detect() -> Scheduler {
    match () {
        () if platform::IS_MACOS => Scheduler::Launchd,
        () if ask(&["systemctl", "--user", "show-environment"]).is_ok() => Scheduler::Systemd,
        () => Scheduler::Cron,
    }
}

/// The drain's job and the watchdog's, by the names under which they are loaded.
pub fn jobs(scheduler: Scheduler, settings: &Settings) -> Option<[String; 2]> {
    match scheduler {
        Scheduler::Systemd => Some(TIMERS.map(str::to_owned)),
        Scheduler::Launchd => Some(units::labels(settings).map(String::clone)),
        Scheduler::Cron => None,
    }
}

pub fn is_loaded(scheduler: Scheduler, job: &str) -> bool {
    match scheduler {
        Scheduler::Systemd => ask(&["systemctl", "--user", "is-active", job]).is_ok(),
        Scheduler::Launchd => ask(&["launchctl", "list", job]).is_ok(),
        Scheduler::Cron => ask(&["crontab", "-l"]).is_ok_and(|table| {
            table
                .lines()
                .any(|line| !line.trim_start().starts_with('#') && line.contains("reflect-drain"))
        }),
    }
}

/// The command that starts the drain's job now, without waiting for it.
pub fn kick(installation: &Installation) -> Option<Vec<String>> {
    match installation.scheduler {
        Scheduler::Systemd => Some(
            ["systemctl", "--user", "start", "--no-block", DRAIN_SERVICE]
                .map(str::to_owned)
                .into(),
        ),
        Scheduler::Launchd => Some(vec![
            "launchctl".into(),
            "kickstart".into(),
            format!("{}/{}", launchd_domain(), installation.job),
        ]),
        Scheduler::Cron => None,
    }
}

pub(super) fn start(scheduler: Scheduler, settings: &Settings) -> Result<()> {
    match scheduler {
        Scheduler::Systemd => {
            ask(&["systemctl", "--user", "daemon-reload"])?;
            ask(&[
                "systemctl",
                "--user",
                "enable",
                "--now",
                TIMERS[0],
                TIMERS[1],
            ])
            .map(drop)
        }
        Scheduler::Launchd => {
            // launchd keeps the old definition of a job that is loaded.
            stop(scheduler, settings);
            load_plists(settings)
        }
        Scheduler::Cron => Ok(()),
    }
    .context("the files are written, but the timer is not running")
}

fn load_plists(settings: &Settings) -> Result<()> {
    let plists = units::paths(Scheduler::Launchd, settings)
        .into_iter()
        .filter(|plist| plist.exists());
    plists.into_iter().try_for_each(|plist| {
        ask(&[
            "launchctl",
            "bootstrap",
            &launchd_domain(),
            &plist.to_string_lossy(),
        ])
        .map(drop)
    })
}

/// A job that was never loaded cannot be stopped, and need not be.
pub(super) fn stop(scheduler: Scheduler, settings: &Settings) {
    match scheduler {
        Scheduler::Systemd => {
            _ = ask(&[
                "systemctl",
                "--user",
                "disable",
                "--now",
                TIMERS[0],
                TIMERS[1],
            ])
        }
        Scheduler::Launchd => {
            for label in units::labels(settings) {
                _ = ask(&[
                    "launchctl",
                    "bootout",
                    &format!("{}/{label}", launchd_domain()),
                ]);
            }
        }
        Scheduler::Cron => {}
    }
}

/// Under launchd, any plist that is left is reflect's, put back.
pub(super) fn after_removal(scheduler: Scheduler, settings: &Settings) {
    match scheduler {
        Scheduler::Systemd => _ = ask(&["systemctl", "--user", "daemon-reload"]),
        Scheduler::Launchd => _ = load_plists(settings),
        Scheduler::Cron => {}
    }
}
