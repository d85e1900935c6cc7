//! Health checks of the settings, the on/off switches, the folders and the drain lock.

use std::path::Path;

use anyhow::anyhow;
use nix::unistd::{AccessFlags, access};

use super::CheckContext;
use crate::config::Source;
use crate::drain::gates::hold::Hold;
use crate::store::attempt::MIN_FREE_BYTES;
use crate::store::damage;
use crate::store::drain_lock::LockHolder;
use crate::store::errors::condition::Condition;
use crate::store::errors::finding::{FROM_DRAIN, Severity};
use crate::store::errors::kind::ErrorKind;
use crate::store::errors::observation::Observation;
use crate::sys::{clock, disk};

pub fn settings(context: &CheckContext<'_>) -> Vec<Observation> {
    let Err(problems) = context.app.config.require_valid() else {
        let Some(warning) = context.app.config.warnings.first() else {
            return vec![Observation::healthy("valid")];
        };
        return vec![
            Observation::new(Condition::DoubtfulSetting, warning)
                .likely("Runs go on, and may send what was meant to be kept back.")
                .fix(ErrorKind::ConfigInvalid.fix()),
        ];
    };
    let problems = problems.to_string();
    vec![
        Observation::new(Condition::InvalidSetting, &problems)
            .likely("An invalid setting stops every run before it spends anything.")
            .fix(ErrorKind::ConfigInvalid.fix())
            .record(Severity::Error, ErrorKind::ConfigInvalid, problems),
    ]
}

pub fn switch(context: &CheckContext<'_>) -> Vec<Observation> {
    let app = context.app;
    let observation = if app.state.pause.exists() {
        Observation::new(Condition::Paused, "paused")
            .likely("Somebody ran `reflect-drain pause`.")
            .fix("reflect-drain resume")
    } else if let Some(source) = app.config.kill_switch() {
        Observation::new(Condition::Disabled, Hold::kill_switch(source).reason)
            .likely("The kill switch is set.")
            .fix(how_to_unset(source))
    } else if app.settings().dry_run {
        let source = app.config.source("dry_run");
        Observation::new(
            Condition::DryRun,
            format!("every run is a dry run, by {source}"),
        )
        .likely("A trial setting was left on.")
        .fix(how_to_unset(source))
    } else {
        Observation::healthy("on")
    };
    vec![observation]
}

fn how_to_unset(source: &Source) -> String {
    match source {
        Source::Policy { origin, line } => format!("delete line {line} of {origin}"),
        other => format!("unset {other}"),
    }
}

/// Checks that the state and notes folders are writable, and that the queue can be opened.
pub fn folders(context: &CheckContext<'_>) -> Vec<Observation> {
    let app = context.app;
    for folder in [&app.state.root, &app.notebook.root] {
        if let Some(fault) = fault_of_folder(folder) {
            return vec![fault];
        }
    }
    match damage::check(&app.state.root).and_then(|()| app.state.queue.first_entry()) {
        Ok(_) => Vec::from_iter(aborted_run(context)),
        Err(error) => vec![unreadable(&error)],
    }
}

/// Reports an unacknowledged state error that aborted a run. The same error will abort the next
/// run, even if no other check detects it.
fn aborted_run(context: &CheckContext<'_>) -> Option<Observation> {
    let kind = ErrorKind::State.to_string();
    let records = context.app.state.errors.unacked();
    let record = records
        .iter()
        .find(|record| record.source == FROM_DRAIN && record.kind == kind)?;
    Some(unreadable(&anyhow!(
        "the last run failed: {}",
        record.message
    )))
}

/// Reports a folder that is unwritable or on a full disk. If the folder does not exist yet, its
/// nearest existing ancestor is checked.
fn fault_of_folder(folder: &Path) -> Option<Observation> {
    let existing = folder.ancestors().find(|ancestor| ancestor.exists())?;
    let place = existing.display();
    if !existing.is_dir() || access(existing, AccessFlags::W_OK | AccessFlags::X_OK).is_err() {
        return Some(
            Observation::new(Condition::Unwritable, format!("{place} cannot be written"))
                .likely("It is no folder, belongs to another user or lies on a read-only disk.")
                .fix(format!("ls -ld {place}")),
        );
    }
    if disk::free_space(existing)? < MIN_FREE_BYTES {
        return Some(
            Observation::new(Condition::DiskFull, format!("the disk of {place} is full"))
                .likely("No call is made while its answer could not be saved.")
                .fix(format!("free some space; see df -h {place}")),
        );
    }
    None
}

pub fn whole_queue(context: &CheckContext<'_>) -> Vec<Observation> {
    let state = &context.app.state;
    vec![match state.queue.lines() {
        Ok(lines) => {
            Observation::healthy(format!("{}, {} queued", state.root.display(), lines.len()))
        }
        Err(error) => unreadable(&error),
    }]
}

pub fn unreadable(error: &anyhow::Error) -> Observation {
    let error = format!("{error:#}");
    Observation::new(Condition::StateUnreadable, &error)
        .likely("The file is damaged, too large or another user's. No call is made meanwhile.")
        .fix("put that file right or move it aside, then reflect-drain run --force")
        .record(Severity::Error, ErrorKind::State, error)
}

pub fn lock(context: &CheckContext<'_>) -> Vec<Observation> {
    let state = &context.app.state;
    vec![match state.drain_lock.holder() {
        LockHolder::Nobody => Observation::healthy("free"),
        LockHolder::Stale { pid } => stale_lock(&state.drain_lock.path, pid),
        LockHolder::Live { pid, since } => running_drain(context, pid, since),
    }]
}

fn stale_lock(folder: &Path, pid: Option<u32>) -> Observation {
    let owner = match pid {
        Some(pid) => format!("process {pid} is gone"),
        None => "it names no process".into(),
    };
    let sentence = Condition::StaleLock.display().sentence;
    Observation::new(Condition::StaleLock, format!("the lock is stale: {owner}"))
        .likely("A drain was killed. The next one takes the lock over.")
        .fix(ErrorKind::StaleLock.fix())
        .record(Severity::Error, ErrorKind::StaleLock, sentence)
        .figure("lock_dir", folder.display())
        .figure("pid", pid.map(|pid| pid.to_string()).unwrap_or_default())
}

/// Checks whether the drain that holds the lock is stuck. A long run that still settles entries
/// counts as healthy.
fn running_drain(context: &CheckContext<'_>, pid: u32, since: clock::Time) -> Observation {
    let now = context.now;
    let limit = context.app.settings().watch_drain_running_sec;
    let last_row = context.app.state.ledger.last_written();
    let has_settled_lately = last_row.is_some_and(|at| clock::within(at, limit, now));
    if has_settled_lately || !clock::older_than(since, limit, now) {
        return Observation::healthy(format!("a drain is running (pid {pid})"));
    }
    let state = format!(
        "process {pid} has held the lock since {}",
        clock::relative(since, now)
    );
    let message = format!("drain has been running for over {}s", limit.as_secs());
    Observation::new(Condition::WedgedDrain, state)
        .likely(
            "The drain is wedged or was stopped. Ending it loses no entry; a call in progress is \
             charged.",
        )
        .fix(format!("kill {pid}"))
        .record(Severity::Warn, ErrorKind::RunningLong, message)
        .figure("pid", pid)
        .figure("elapsed_sec", (now - since).num_seconds())
}
