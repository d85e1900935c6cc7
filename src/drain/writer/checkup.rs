//! Asks a writer's program for its version and login, without calling a model.

use std::process::Command;
use std::time::Duration;

use super::{Checkup, Writer, process};
use crate::config::{Settings, nested};
use crate::sys::{child, platform};

const CHECKUP_TIMEOUT: Duration = Duration::from_secs(20);

/// Whether a timer that is installed from this shell could call the writer.
pub fn is_ready(writer: &'static dyn Writer, settings: &Settings) -> bool {
    let checkup = run_checkup(writer, settings, &platform::search_path(), true);
    matches!(checkup, Some(Checkup::Ready { .. } | Checkup::Old { .. }))
}

/// Runs the writer's self-check, looking for its program on `path`. Returns `None` if the program
/// is missing or the writer has no such check.
pub fn run_checkup(
    writer: &'static dyn Writer,
    settings: &Settings,
    path: &str,
    is_for_timer: bool,
) -> Option<Checkup> {
    let program = platform::find_program(writer.program(settings)?, path)?;
    // The timer is never given a variable that holds a login.
    let withheld_login = writer.properties().login.filter(|_| is_for_timer);
    let ask = |arguments: &[&str]| {
        let mut command = Command::new(&program);
        command.args(arguments).env("PATH", path).current_dir("/");
        for variable in withheld_login.iter().flat_map(|login| login.variables) {
            command.env_remove(variable);
        }
        nested::mark_nested(&mut command);
        process::withhold_keys(&mut command, settings);
        child::capture(command, CHECKUP_TIMEOUT, None)
    };
    let checkup = writer.check(settings, &ask)?;
    // A program may report that it is logged out and still use an API key from its environment.
    if matches!(checkup, Checkup::LoggedOut { .. })
        && !is_for_timer
        && let Some(variable) = writer.key_in_use(settings)
    {
        let state = format!("{}, billed to {variable}", writer.name());
        return Some(Checkup::Ready { state });
    }
    Some(checkup)
}
