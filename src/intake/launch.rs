//! Starts a drain from a hook, and does not wait for it.

use std::env;
use std::process::Command;

use anyhow::{Context, Result};

use crate::app::App;
use crate::base::{clock, platform};
use crate::drain::gates;
use crate::drain::hold::Hold;
use crate::harness::hooks::HookEvent;
use crate::install::scheduler;

/// Why no drain should be started now. The debounce is for bursts of session starts, and the timer's
/// job skips it, so it is checked here. A session's end may hold a correction, and does not wait.
pub fn obstacle(app: &App, event: HookEvent) -> Option<Hold> {
    let switched_off = Hold::switched_off(app);
    if switched_off.is_some() || event == HookEvent::SessionEnd {
        return switched_off;
    }
    gates::debounce(app.state.last_run.read(), app.settings(), clock::now())
}

/// Starts the timer's job where there is one, since a harness withholds its login token from hooks.
/// Where there is none, or it does not start, this binary drains by itself.
pub fn drain(app: &App) -> Result<()> {
    let binary = env::current_exe().context("cannot find this binary")?;
    let mut command = Command::new(&binary);
    if let Some(installation) = app.state.installation.load()
        && let Some(start_job) = scheduler::start_command(&installation)
    {
        let start_job = shlex::try_join(start_job.iter().map(String::as_str))?;
        command = Command::new("/bin/sh");
        command
            .args(["-c", &format!("{start_job} || exec \"$0\" \"$@\"")])
            .arg(binary);
    }
    // It runs in another folder, where a relative setting would name another place.
    if app.config.flags.sandbox.is_none() {
        command.env("PLUGLY_REFLECT_MEMORY_STATE_DIR", &app.settings().state_dir);
        command.env(
            "GLOBAL_LEARNINGS_PATH",
            &app.settings().global_learnings_path,
        );
    }
    command.env("PATH", platform::search_path());
    command.args(app.config.flags.global_arguments());
    command.args(["run", "--from-hook"]);
    platform::spawn_detached(command).context("cannot start a drain")
}
