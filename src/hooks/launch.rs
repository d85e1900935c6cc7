//! Starts a drain from a hook, and does not wait for it.

use std::env;
use std::process::Command;

use anyhow::{Context, Result};

use crate::config::Config;
use crate::drain::gates;
use crate::drain::gates::hold::Hold;
use crate::install::scheduler;
use crate::session::harness::hooks::HookEvent;
use crate::store::State;
use crate::store::installation::Installation;
use crate::sys::document::Document;
use crate::sys::{clock, platform};

/// Returns the reason not to start a drain now, if there is one.
///
/// The debounce limits bursts of session starts, and is checked here because the timer's job skips
/// it. A session's end may contain a correction, so it is not debounced.
pub fn reason_not_to_start(config: &Config, state: &State, event: HookEvent) -> Option<Hold> {
    let switched_off = Hold::switched_off(config, &state.pause);
    if switched_off.is_some() || event == HookEvent::SessionEnd {
        return switched_off;
    }
    gates::debounce(state.last_run.read(), &config.settings, clock::now())
}

/// Starts a drain in the background. Prefers the timer's job, since a harness withholds its login
/// token from hooks, and runs this binary directly if there is no job or it fails to start.
pub fn drain(
    config: &Config,
    installation_file: &Document<Installation>,
    run_flags: &[&str],
) -> Result<()> {
    let binary = env::current_exe().context("cannot find this binary")?;
    let mut command = Command::new(&binary);
    if let Some(installation) = installation_file.load()
        && let Some(start_job) = scheduler::start_command(&installation)
    {
        let start_job = shlex::try_join(start_job.iter().map(String::as_str))?;
        command = Command::new("/bin/sh");
        command
            .args(["-c", &format!("{start_job} || exec \"$0\" \"$@\"")])
            .arg(binary);
    }
    // The drain runs in another folder, so pass it the resolved paths of these settings.
    if config.flags.sandbox.is_none() {
        command.env(
            "PLUGLY_REFLECT_MEMORY_STATE_DIR",
            &config.settings.state_dir,
        );
        command.env(
            "GLOBAL_LEARNINGS_PATH",
            &config.settings.global_learnings_path,
        );
    }
    command.env("PATH", platform::search_path());
    command.args(config.flags.global_arguments());
    command.args(["run", "--from-hook"]).args(run_flags);
    platform::spawn_detached(command).context("cannot start a drain")
}
