//! Starts, stops and queries our jobs in the user's scheduler: systemd, launchd or cron.

use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, bail};

use super::units;
use crate::config::Settings;
use crate::store::installation::{Installation, Scheduler};
use crate::sys::child::{self, Exit};
use crate::sys::{platform, text};

const DEADLINE: Duration = Duration::from_secs(20);
const DRAIN_SERVICE: &str = "reflect-drain.service";
const TIMERS: [&str; 2] = ["reflect-drain.timer", "reflect-drain-watch.timer"];

/// Runs a program and returns its stdout. Any exit code but 0 is an error.
fn run_command(name: &str, arguments: &[&str]) -> Result<String> {
    let program = platform::find_program(name, &platform::search_path());
    let mut command = Command::new(program.with_context(|| format!("`{name}` is not on PATH"))?);
    command.args(arguments);
    let (finished, stdout) = child::capture(command, DEADLINE, None);
    if finished.exit != Exit::Code(0) {
        bail!(
            "`{name} {}` failed: {}",
            arguments.join(" "),
            text::one_line(&finished.stderr)
        );
    }
    Ok(stdout)
}

fn systemctl(arguments: &[&str]) -> Result<()> {
    run_command("systemctl", &[&["--user"], arguments].concat()).map(drop)
}

fn launchd_domain() -> String {
    format!("gui/{}", nix::unistd::getuid())
}

fn launchd_target(label: &str) -> String {
    format!("{}/{label}", launchd_domain())
}

/// Detects which scheduler this machine has.
pub fn detect() -> Scheduler {
    if platform::IS_MACOS {
        Scheduler::Launchd
    } else if systemctl(&["show-environment"]).is_ok() {
        Scheduler::Systemd
    } else {
        Scheduler::Cron
    }
}

/// The names under which the scheduler loads the drain's and the watchdog's jobs.
pub struct JobNames {
    pub drain: String,
    pub watchdog: String,
}

/// Returns the names of our two jobs, or `None` for cron, whose jobs have no names.
pub fn jobs(scheduler: Scheduler, settings: &Settings) -> Option<JobNames> {
    let [drain, watchdog] = match scheduler {
        Scheduler::Systemd => TIMERS.map(str::to_owned),
        Scheduler::Launchd => units::labels(settings).map(String::clone),
        Scheduler::Cron => return None,
    };
    Some(JobNames { drain, watchdog })
}

pub fn is_loaded(scheduler: Scheduler, job: &str) -> bool {
    match scheduler {
        Scheduler::Systemd => systemctl(&["is-active", job]).is_ok(),
        Scheduler::Launchd => run_command("launchctl", &["list", job]).is_ok(),
        Scheduler::Cron => run_command("crontab", &["-l"]).is_ok_and(|table| {
            table
                .lines()
                .any(|line| !line.trim_start().starts_with('#') && line.contains("reflect-drain"))
        }),
    }
}

/// Returns the command that starts the drain's job now, without waiting for it. cron has none.
pub fn start_command(installation: &Installation) -> Option<Vec<String>> {
    let words: &[&str] = match installation.scheduler {
        Scheduler::Systemd => &["systemctl", "--user", "start", "--no-block", DRAIN_SERVICE],
        Scheduler::Launchd => &["launchctl", "kickstart", &launchd_target(&installation.job)],
        Scheduler::Cron => return None,
    };
    Some(words.iter().map(|word| word.to_string()).collect())
}

/// Loads both jobs from their files.
pub(super) fn start(scheduler: Scheduler, settings: &Settings) -> Result<()> {
    let started = match scheduler {
        Scheduler::Systemd => systemctl(&["daemon-reload"])
            .and_then(|()| systemctl(&["enable", "--now", TIMERS[0], TIMERS[1]])),
        Scheduler::Launchd => {
            // launchd keeps the old definition of a job that is loaded.
            stop(scheduler, settings);
            load_plists(settings)
        }
        Scheduler::Cron => Ok(()),
    };
    started.context("the files are written, but the timer is not running")
}

fn load_plists(settings: &Settings) -> Result<()> {
    for plist in units::paths(Scheduler::Launchd, settings) {
        if plist.exists() {
            bootstrap(&plist.to_string_lossy())?;
        }
    }
    Ok(())
}

/// Loads a plist into launchd, with retries. launchd refuses a job, with error 5, while it is still
/// unloading the previous one.
fn bootstrap(plist: &str) -> Result<()> {
    let load = || run_command("launchctl", &["bootstrap", &launchd_domain(), plist]);
    for milliseconds in [100, 400, 1000, 2000] {
        if load().is_ok() {
            return Ok(());
        }
        std::thread::sleep(Duration::from_millis(milliseconds));
    }
    load().map(drop)
}

/// Unloads both jobs. Errors are ignored, since a job that was never loaded cannot be stopped.
pub(super) fn stop(scheduler: Scheduler, settings: &Settings) {
    match scheduler {
        Scheduler::Systemd => _ = systemctl(&["disable", "--now", TIMERS[0], TIMERS[1]]),
        Scheduler::Launchd => {
            for label in units::labels(settings) {
                _ = run_command("launchctl", &["bootout", &launchd_target(label)]);
            }
        }
        Scheduler::Cron => {}
    }
}

/// Reloads the scheduler after our files were removed. Any remaining plist is reflect's, restored
/// from its backup.
pub(super) fn after_removal(scheduler: Scheduler, settings: &Settings) {
    match scheduler {
        Scheduler::Systemd => _ = systemctl(&["daemon-reload"]),
        Scheduler::Launchd => _ = load_plists(settings),
        Scheduler::Cron => {}
    }
}
