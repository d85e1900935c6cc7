//! Deletes old state, to limit the size of the state folder. The ledger and the archive are never
//! pruned.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;

use super::State;
use super::drain_lock::DrainLock;
use super::journal::QueueLock;
use crate::session::record::cursor::Cursor;
use crate::store::migrate;
use crate::sys::clock::{self, Time};
use crate::sys::{disk, json};

/// How long a file is kept once nothing needs it.
pub const KEEP: Duration = Duration::from_secs(30 * 86_400);

/// Whether a day has passed since the last full pruning.
pub fn is_due(state: &State, now: Time) -> bool {
    !state
        .last_prune
        .read()
        .is_some_and(|last| clock::within(last, clock::DAY, now))
}

/// Deletes what is no longer needed. The parts that read whole folders run once a day, and
/// so does `prune_others`, for the files that another feature owns.
pub fn prune(
    state: &State,
    notes_folders: &[PathBuf],
    transcript_exists: fn(&Path) -> bool,
    prune_others: impl FnOnce() -> Result<()>,
    now: Time,
    drain_lock: &DrainLock,
) -> Result<()> {
    let lock = QueueLock::take(state)?;
    state.attempts.prune(drain_lock)?;
    state.counters.compact(&lock)?;
    remove_finished_jobs(state, &lock)?;
    if !is_due(state, now) {
        return Ok(());
    }

    state.seen_turns.prune(now, &lock)?;
    state.queue.tidy_generations(&lock)?;
    migrate::remove_obsolete(&state.root, now)?;
    for path in files_older_than(KEEP, &state.sessions.folder, now)? {
        disk::remove(&path)?;
    }
    prune_others()?;
    for path in files_older_than(KEEP, &state.cursors.folder, now)? {
        let cursor: Cursor = json::load_or_default(&path);
        if !transcript_exists(&cursor.transcript) {
            disk::remove(&path)?;
        }
    }
    for folder in [&state.root, &state.queue.retired, &state.attempts.folder]
        .into_iter()
        .chain(notes_folders)
    {
        // Only clean-up, so errors are ignored. An unreadable notes folder is reported elsewhere.
        let _ = remove_half_written(folder, now);
    }
    state.last_prune.write(now)
}

/// Deletes the jobs returned from a hub that no queued or archived line refers to any more.
fn remove_finished_jobs(state: &State, _lock: &QueueLock<'_>) -> Result<()> {
    let files = disk::list(&state.hub.returned)?;
    if files.is_empty() {
        return Ok(());
    }
    let mut named = state.archive.transcripts()?;
    named.extend(
        state
            .queue
            .lines()?
            .iter()
            .map(|line| line.name().to_owned()),
    );
    for file in files {
        if !named.contains(&file.path()) {
            disk::remove(&file.path())?;
        }
    }
    Ok(())
}

/// Deletes the staging files, over a day old, that a killed process left behind.
fn remove_half_written(folder: &Path, now: Time) -> Result<()> {
    for path in files_older_than(clock::DAY, folder, now)? {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        if name.starts_with(disk::STAGING_PREFIX) {
            disk::remove(&path)?;
        }
    }
    Ok(())
}

pub fn files_older_than(age: Duration, folder: &Path, now: Time) -> Result<Vec<PathBuf>> {
    let mut old = Vec::new();
    for file in disk::list(folder)? {
        if let Ok(metadata) = file.metadata()
            && clock::older_than(disk::modified(&metadata), age, now)
        {
            old.push(file.path());
        }
    }
    Ok(old)
}
