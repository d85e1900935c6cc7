//! Health checks of the settings, the on/off switches, the folders and the drain lock.

use std::path::Path;

use anyhow::anyhow;
use nix::unistd::{AccessFlags, access};

use super::Subject;
use crate::config::Source;
use crate::drain::gates::hold::Hold;
use crate::store::attempt::MIN_FREE_BYTES;
use crate::store::damage;
use crate::store::drain_lock::Holder;
use crate::store::errors::condition::Condition;
use crate::store::errors::finding::{FROM_DRAIN, Severity};
use crate::store::errors::kind::ErrorKind;
use crate::store::errors::observation::Observation;
use crate::sys::{clock, disk};

pub fn settings(subject: &Subject<'_>) -> Vec<Observation> {
    let Err(problems) = subject.app.config.require_valid() else {
        let Some(warning) = subject.app.config.warnings.first() else {
            return vec![Observation::well("valid")];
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

pub fn switch(subject: &Subject<'_>) -> Vec<Observation> {
    let app = subject.app;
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
        Observation::well("on")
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
pub fn folders(subject: &Subject<'_>) -> Vec<Observation> {
    let app = subject.app;
    for folder in [&app.state.root, &app.notebook.root] {
        if let Some(fault) = fault_of_folder(folder) {
            return vec![fault];
        }
    }
    match damage::check(&app.state.root).and_then(|()| app.state.queue.first_entry()) {
        Ok(_) => Vec::from_iter(aborted_run(subject)),
        Err(error) => vec![unreadable(&error)],
    }
}

/// Reports an unacknowledged state error that aborted a run. The same error will abort the next
/// run, even if no other check detects it.
fn aborted_run(subject: &Subject<'_>) -> Option<Observation> {
    let kind = ErrorKind::State.to_string();
    let records = subject.app.state.errors.unacked();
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

pub fn whole_queue(subject: &Subject<'_>) -> Vec<Observation> {
    let state = &subject.app.state;
    vec![match state.queue.lines() {
        Ok(lines) => Observation::well(format!("{}, {} queued", state.root.display(), lines.len())),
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

pub fn lock(subject: &Subject<'_>) -> Vec<Observation> {
    let state = &subject.app.state;
    vec![match state.drain_lock.holder() {
        Holder::Nobody => Observation::well("free"),
        Holder::Stale { pid } => stale_lock(&state.drain_lock.path, pid),
        Holder::Live { pid, since } => running_drain(subject, pid, since),
    }]
}

fn stale_lock(folder: &Path, pid: Option<u32>) -> Observation {
    let owner = match pid {
        Some(pid) => format!("process {pid} is gone"),
        None => "it names no process".into(),
    };
    let sentence = Condition::StaleLock.showing().sentence;
    Observation::new(Condition::StaleLock, format!("the lock is stale: {owner}"))
        .likely("A drain was killed. The next one takes the lock over.")
        .fix(ErrorKind::StaleLock.fix())
        .record(Severity::Error, ErrorKind::StaleLock, sentence)
        .figure("lock_dir", folder.display())
        .figure("pid", pid.map(|pid| pid.to_string()).unwrap_or_default())
}

/// Checks whether the drain that holds the lock is stuck. A long run that still settles entries
/// counts as healthy.
fn running_drain(subject: &Subject<'_>, pid: u32, since: clock::Time) -> Observation {
    let now = subject.now;
    let limit = subject.app.settings().watch_drain_running_sec;
    let last_row = subject.app.state.ledger.last_written();
    let has_settled_lately = last_row.is_some_and(|at| clock::within(at, limit, now));
    if has_settled_lately || !clock::older_than(since, limit, now) {
        return Observation::well(format!("a drain is running (pid {pid})"));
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
