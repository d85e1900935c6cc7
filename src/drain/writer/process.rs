//! Runs a writer's program in its own folder, with hooks told not to act, and with stdout going to
//! the spool file.

use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result};

use super::reply::{Fault, OutputClass, Reply};
use super::{Call, claude};
use crate::config::nested::mark_nested;
use crate::config::{Billing, Settings};
use crate::notes::learn::prompt;
use crate::store::attempt::Spool;
use crate::sys::child::{self, Exit, Finished, MAX_STDOUT_BYTES, Supervision};
use crate::sys::{disk, fault, platform};

/// A program that is ready to run.
pub(super) struct Process {
    pub command: Command,
    pub stdin: String,
}

/// The folder in which a call's program works, unless the `cwd` setting names another.
pub(super) fn work_folder(spool: &Spool) -> PathBuf {
    spool.scratch.join("work")
}

/// Part of the error message for a call whose program was not found.
pub const NOT_FOUND: &str = "is not on PATH, or is not executable";

/// Builds a command for `program` with the folders and variables that every writer gets.
pub(super) fn command(program: &str, call: &Call<'_>) -> Result<Command> {
    let found = platform::find_program(program, &platform::search_path())
        .with_context(|| format!("`{program}` {NOT_FOUND}"))?;
    let work = work_folder(call.spool);
    disk::create_folder(&work)?;

    let mut command = Command::new(found);
    command.env("TMPDIR", &call.spool.scratch);
    command.current_dir(call.settings.cwd.as_ref().unwrap_or(&work.canonicalize()?));
    call.variables.apply(&mut command);
    mark_nested(&mut command);
    withhold_keys(&mut command, call.settings);
    Ok(command)
}

/// Runs the process until it ends. A failure to prepare it is returned as `Exit::NotStarted`.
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
    // Sync the spool, so that a power cut cannot make us pay for this answer again.
    let _ = disk::sync_content(&stdout);
    fault::kill_point("answer");
    // Faults are classified by phrases in stderr, so an echoed prompt must not look like an outage.
    finished.stderr = prompt::without_echo(&finished.stderr);
    Ok(finished)
}

/// Returns the exit status to assume for a call whose drain was killed.
pub(super) fn interrupted() -> Finished {
    Finished::without_stderr(Exit::Interrupted)
}

/// Reads the spool and passes it to `interpret`. Output over the size limit is a failed reply.
pub(super) fn read(
    spool: &Spool,
    finished: &Finished,
    interpret: impl FnOnce(&[u8]) -> Reply,
) -> Result<Reply> {
    let stdout = spool.read(MAX_STDOUT_BYTES + 1)?;
    if finished.exit == Exit::TooMuchOutput || stdout.len() as u64 > MAX_STDOUT_BYTES {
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

/// Removes Anthropic API keys from a child's environment if only the subscription may be billed.
pub fn withhold_keys(command: &mut Command, settings: &Settings) {
    if settings.billing == Billing::Subscription {
        for key in claude::API_KEYS {
            command.env_remove(key);
        }
    }
}
