//! Erasing a text, a session or a project for good.
//!
//! An erasure is saved before anything is removed, and every step can be repeated. It holds only hashes,
//! so [`finish`] works the same after a kill, and on a machine that has it from a hub.

pub mod command;
mod files;
pub mod notes;
pub mod records;
pub mod target;

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::Result;

use crate::app::App;
use crate::drain::judge::Verdict;
use crate::drain::queue_commands;
use crate::ids;
use crate::notes::index::Index;
use crate::notes::share::exports::Exports;
use crate::project::Project;
use crate::reflect::handoff;
use crate::session::cascade::withheld;
use crate::session::erasures::{Erased, Erasure};
use crate::store::drain_lock::DrainLock;
use crate::store::journal::QueueLock;
use crate::store::ledger::outcome::Outcome;
use crate::sys::clock::Time;
use crate::sys::{disk, fault};
use files::Affected;

/// Carries out the erasures that are unfinished on this machine.
pub fn finish(app: &App, _lock: &DrainLock) -> Result<()> {
    let state = &app.state;
    let mut list = state.erasures.load()?;
    let mut erasures = list.erasures.clone();
    erasures.retain(|erasure| list.unfinished.contains(&erasure.id));
    if erasures.is_empty() {
        return Ok(());
    }
    let lock = QueueLock::take(state)?;
    lock.checkpoint()?;

    // This machine may know more sessions and notes of a project than the one that erased it.
    for erasure in erasures.clone() {
        let widened = target::widen(app, erasure.clone())?;
        if widened != erasure {
            erasures.push(Erasure {
                id: ids::new_id(),
                ..widened
            });
        }
    }
    state.erasures.add(&erasures)?;
    fault::kill_point("erase-saved");

    let erased = Erased::of(&erasures);
    if erasures.iter().any(|erasure| !erasure.sessions.is_empty()) {
        withhold_sessions(app, &erased, &lock)?;
    }
    fault::kill_point("erase-dequeued");
    let affected = Affected::find(app, &erased)?;
    if affected.has_notes_or_copies() {
        drop_copies_of_notes(app, &affected, &lock)?;
    }
    forget_projects(app, &erased)?;
    for file in affected.notes.iter().chain(&affected.state) {
        files::erase_in(file, &erased)?;
    }
    fault::kill_point("erase-files-done");
    Index::rebuild(&app.notebook)?;
    // The timer must not skip the hub, which may still have to be told.
    state.hub.idle.remove()?;

    list = state.erasures.load()?;
    list.unfinished.clear();
    state.erasures.save(&list)
}

/// Takes the erased sessions out of the queue, and keeps their forks from being sent.
fn withhold_sessions(app: &App, erased: &Erased, lock: &QueueLock<'_>) -> Result<()> {
    let mut transcripts = BTreeSet::new();
    for session in target::known_sessions(app)? {
        if erased.sessions.has(&session.id) && !session.transcript.as_os_str().is_empty() {
            transcripts.insert(session.transcript);
        }
    }
    for transcript in &transcripts {
        withheld::record_erased(&app.state.hook_facts, transcript)?;
    }
    let mut lines = app.state.queue.lines()?;
    lines.retain(|line| {
        erased
            .sessions
            .are_in(&String::from_utf8_lossy(&line.bytes))
    });
    if lines.is_empty() {
        return Ok(());
    }
    queue_commands::settle_lines(app, &lines, &Verdict::new(Outcome::SkipErased, ""), lock)
}

/// Deletes what holds the notes' earlier texts and cannot be edited: the undo log and reflect's index.
///
/// This comes before the notes are changed, since it is those changes that show the need for it.
fn drop_copies_of_notes(app: &App, affected: &Affected, lock: &QueueLock<'_>) -> Result<()> {
    let files = &app.state.handoff;
    if let Some(owed) = files.pending_if_in_use(&app.config) {
        files.save(&owed.with_forced_reindex(), lock)?;
    }
    for file in &affected.copies {
        disk::remove(file)?;
        fault::kill_point("erase-copy");
    }
    for folder in handoff::index_folders(app.settings(), files) {
        for entry in disk::list(&folder)? {
            disk::remove(&entry.path())?;
        }
    }
    // An empty backup would be restored over the next index.
    disk::remove(&files.index_copy)
}

fn forget_projects(app: &App, erased: &Erased) -> Result<()> {
    let is_erased = |project: &Project| target::is_erased(erased, project, Time::MIN_UTC);
    // By this record `exclude` finds the other clones of a repository.
    let repositories = &app.state.repositories;
    repositories.forget(|clone| is_erased(clone) && !app.exclusion.excludes_project(clone))?;
    Exports::new(&app.state.root).forget(|root| {
        is_erased(&Project {
            root: PathBuf::from(root),
            ..Project::default()
        })
    })
}
