//! Starts a drain from a hook, and does not wait for it.

use std::process::Command;

use anyhow::{Context, Result};

use crate::app::App;
use crate::base::{clock, platform};
use crate::drain::gates;
use crate::drain::hold::{Cause, Hold};
use crate::install::scheduler;
use crate::model::marker::SessionStatus;

/// The timer's job skips the debounce, so it is checked here.
pub fn obstacle(app: &App) -> Option<Hold> {
    Hold::switched_off(app)
        .or_else(|| gates::debounce(app.state.last_run.read(), app.settings(), clock::now()))
}

pub fn status_behind(hold: &Hold) -> SessionStatus {
    if hold.cause == Cause::SwitchedOff {
        SessionStatus::Disabled
    } else {
        SessionStatus::Undrained
    }
}

/// Through the timer's job where there is one, since a harness withholds its login token from hooks.
pub fn drain(app: &App) -> Result<()> {
    let binary = std::env::current_exe().context("cannot find this binary")?;
    let mut command = match app
        .state
        .installation
        .load()
        .as_ref()
        .and_then(scheduler::kick)
    {
        Some(kick) => {
            let mut shell = Command::new("/bin/sh");
            shell
                .arg("-c")
                .arg(shlex::try_join(kick.iter().map(String::as_str))? + " || exec \"$0\" \"$@\"")
                .arg(binary);
            shell
        }
        None => Command::new(binary),
    };
    // It runs in another folder, where a relative setting would name another place.
    if app.config.flags.sandbox.is_none() {
        let settings = app.settings();
        command
            .env("PLUGLY_REFLECT_MEMORY_STATE_DIR", &settings.state_dir)
            .env("GLOBAL_LEARNINGS_PATH", &settings.global_learnings_path);
    }
    command
        .args(app.config.flags.global_arguments())
        .arg("run")
        .env("PATH", platform::search_path());
    platform::spawn_detached(command).context("cannot start a drain")
}
