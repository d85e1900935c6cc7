//! Runs a writer's program: in a folder of its own, marked as ours, and printing to the spool.

use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result};

use super::reply::{Fault, OutputClass, Reply};
use super::{Call, claude};
use crate::base::child::{self, Exit, Finished, MAX_STDOUT_BYTES, Supervision};
use crate::base::{disk, fault, platform};
use crate::cascade::prompt;
use crate::config::{Billing, HUB_URL, Settings, long_spelling};
use crate::state::attempts::Spool;

/// A program that is ready to run.
pub(super) struct Process {
    pub command: Command,
    pub stdin: String,
}

/// The folder in which a call's program works, unless the `cwd` setting names another.
pub(super) fn work_folder(spool: &Spool) -> PathBuf {
    spool.scratch.join("work")
}

/// In the message of a call whose program was not there.
pub const NOT_FOUND: &str = "is not on PATH, or is not executable";

/// A command for `program` with the folders and variables that every writer gets.
pub(super) fn command(program: &str, call: &Call<'_>) -> Result<Command> {
    let found = platform::find_program(program, &platform::search_path())
        .with_context(|| format!("`{program}` {NOT_FOUND}"))?;
    let temporary = call.spool.scratch.join("tmp");
    let work = work_folder(call.spool);
    disk::create_folder(&temporary)?;
    disk::create_folder(&work)?;

    let mut command = Command::new(found);
    command.env("TMPDIR", temporary);
    command.current_dir(call.settings.cwd.as_ref().unwrap_or(&work.canonicalize()?));
    call.variables.apply(&mut command);
    mark_nested(&mut command);
    withhold_keys(&mut command, call.settings);
    Ok(command)
}

/// Runs the process to its end. One that could not be prepared has ended as not started.
pub(super) fn run(process: Result<Process>, call: &Call<'_>) -> Finished {
    match process.and_then(|process| supervise(process, call)) {
        Ok(finished) => finished,
        Err(error) => not_started(&error),
    }
}

pub(super) fn not_started(error: &anyhow::Error) -> Finished {
    Finished::without_stderr(Exit::NotStarted(format!("{error:#}")))
}

fn supervise(process: Process, call: &Call<'_>) -> Result<Finished> {
    let stdout = call.spool.open()?;
    let supervision = Supervision {
        stdin: process.stdin.as_bytes(),
        stdout: &stdout,
        deadline: call.settings.timeout,
        flock: Some(call.lock.flock()),
    };
    let mut finished = child::supervise(process.command, &supervision);
    // From here on, a power cut cannot make us buy this answer again.
    let _ = stdout.sync_data();
    fault::kill_point("answer");
    // Faults are told by phrases in stderr, and a transcript's words must not pass for an outage.
    finished.stderr = prompt::without_echo(&finished.stderr);
    Ok(finished)
}

/// How a call ended that a killed drain left behind.
pub(super) fn cut_off() -> Finished {
    Finished::without_stderr(Exit::Interrupted)
}

/// Has `interpret` say what the spool means, unless there is more in it than is allowed.
pub(super) fn read(
    spool: &Spool,
    finished: &Finished,
    interpret: impl FnOnce(&[u8]) -> Reply,
) -> Result<Reply> {
    let stdout = spool.read(MAX_STDOUT_BYTES + 1)?;
    if finished.exit == Exit::Flooded || stdout.len() as u64 > MAX_STDOUT_BYTES {
        let detail = format!(
            "the writer printed more than the limit of {} MiB",
            MAX_STDOUT_BYTES >> 20
        );
        return Ok(Reply::failed(
            Fault::InvalidOutput,
            OutputClass::Malformed,
            &detail,
        ));
    }
    Ok(interpret(&stdout))
}

/// Keeps our hooks and reflect's from acting inside a child, and the hub's password from it.
pub fn mark_nested(command: &mut Command) {
    command.env_remove(HUB_URL);
    if let Some(long) = long_spelling(HUB_URL) {
        command.env_remove(long);
    }
    for variable in ["REFLECT_NESTED", "REFLECT_DISABLED"] {
        command.env(variable, "1");
        if let Some(long) = long_spelling(variable) {
            command.env(long, "1");
        }
    }
}

/// Takes API keys from a child where only the subscription may be billed.
pub fn withhold_keys(command: &mut Command, settings: &Settings) {
    if settings.billing == Billing::Subscription {
        for key in claude::API_KEYS {
            command.env_remove(key);
        }
    }
}
