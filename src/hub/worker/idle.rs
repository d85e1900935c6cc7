//! Lets the timer skip the hub while this machine is idle. A database that scales to zero sleeps
//! only while nobody connects, so an idle machine's timer connects only once an hour.

use std::time::Duration;

use anyhow::Result;

use crate::config::Settings;
use crate::drain::summary::Summary;
use crate::hub::sync::redact;
use crate::notes::Notebook;
use crate::scrub::Scrubber;
use crate::store::State;
use crate::store::hub::IdleSnapshot;
use crate::sys::clock::{self, Time};
use crate::sys::{disk, text};

const IDLE_INTERVAL: Duration = Duration::from_secs(3600);

/// Whether the last run was less than an hour ago, and nothing has changed on this machine since.
/// The caller must check the queue itself.
pub fn is_idle(
    settings: &Settings,
    state: &State,
    notebook: &Notebook,
    scrubber: &Scrubber,
) -> bool {
    let files = &state.hub;
    let Some(idle) = files.idle.load() else {
        return false;
    };
    clock::age(idle.since, clock::now()).is_some_and(|age| age < IDLE_INTERVAL)
        && !files.fault.exists()
        && !files.attempts.may_have_open()
        && files.unsent().is_ok_and(|jobs| jobs.is_empty())
        && last_session_activity(state) <= idle.last_session
        && notebook
            .fingerprint()
            .is_ok_and(|notes| fingerprint(settings, scrubber, notes) == idle.fingerprint)
}

/// Saves, at the end of a run, the state that `is_idle` compares against. `notes` is the
/// fingerprint of the notes that the run synced.
pub(super) fn record(
    settings: &Settings,
    state: &State,
    scrubber: &Scrubber,
    summary: &Summary,
    notes: u64,
) -> Result<()> {
    let files = &state.hub;
    // The machine is not idle while jobs wait and runs make progress on them.
    if !summary.results.is_empty() && files.jobs.load().unwrap_or_default().total().waiting > 0 {
        return files.idle.remove();
    }
    files.idle.save(&IdleSnapshot {
        since: clock::now(),
        fingerprint: fingerprint(settings, scrubber, notes),
        last_session: last_session_activity(state),
    })
}

/// Hashes the notes' fingerprint with the exclusions and the secret patterns, since a change to any
/// of them must reach the hub at once.
fn fingerprint(settings: &Settings, scrubber: &Scrubber, notes: u64) -> u64 {
    let exclusions = Vec::from_iter(settings.exclude.iter().map(|rule| rule.written.as_str()));
    text::digest_number(format!(
        "{notes} {} {exclusions:?}",
        redact::patterns_digest(scrubber)
    ))
}

/// Returns when a hook last wrote the record of any session.
fn last_session_activity(state: &State) -> Option<Time> {
    let files = disk::list(&state.sessions.folder).unwrap_or_default();
    files
        .iter()
        .filter_map(|file| disk::modified_at(&file.path()))
        .max()
}
