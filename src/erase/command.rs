//! The `erase` command: what it would remove, and then the removal.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use serde::Serialize;

use super::files::{self, Affected};
use super::notes::{self, NoteFate};
use super::target::{self, Target};
use crate::app::App;
use crate::drain::file_store::FileStore;
use crate::drain::job_queue::JobQueue;
use crate::drain::steps;
use crate::guard::patterns::Patterns;
use crate::notes::file::note::{self, Note};
use crate::notes::guard::key::GuardKey;
use crate::session::erasures::{Erased, Erasure};
use crate::store::drain_lock::{AcquireResult, DrainLock};
use crate::sys::{clock, fault, text};

const LOCK_POLL: Duration = Duration::from_millis(100);

/// What an erasure would remove on this machine.
#[derive(Serialize)]
pub struct Preview {
    /// The root of the project, if one is erased.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub project: Option<PathBuf>,
    /// The rules of the notes that are deleted.
    pub deleted: Vec<String>,
    /// The rules of the notes that are edited, as they will be.
    pub edited: Vec<String>,
    /// The rules among those whose guards have the text, and so stop matching it.
    pub guards: Vec<String>,
    pub sessions: usize,
    pub state_files: usize,
    /// Whether the changes so far can no longer be undone afterwards.
    pub clears_undo_log: bool,
    pub has_hub: bool,
    #[serde(skip)]
    erasure: Erasure,
}

impl Preview {
    pub fn finds_nothing(&self) -> bool {
        self.state_files == 0 && self.sessions == 0 && !self.clears_undo_log
    }
}

/// What an erasure has left.
#[derive(Serialize)]
pub struct Leftovers {
    /// The files that still hold it, since they are settings or not ours, or need it as a name or an id.
    pub still_in: Vec<PathBuf>,
    /// Why the hub still has it, if it does.
    pub hub_error: Option<String>,
}

/// Works out what erasing a target would remove. Changes nothing.
pub fn preview(app: &App, target: &Target) -> Result<Preview> {
    app.config.require_valid()?;
    // A killed erasure may have removed the records by which its session was found.
    let is_retry =
        matches!(target, Target::Session(_)) && !app.state.erasures.load()?.unfinished.is_empty();
    let erasure = match target::erasure_of(app, target) {
        Err(_) if is_retry => Erasure::new(),
        erasure => erasure?,
    };
    let erased = Erased::of(std::slice::from_ref(&erasure));
    let affected = Affected::find(app, &erased)?;
    let (mut deleted, mut edited, mut guards) = (Vec::new(), Vec::new(), Vec::new());
    for file in affected.notes.iter().filter(|file| file.is_note()) {
        let written = note::read_text(&file.path).unwrap_or_default();
        let rule = notes::in_text(&rule_of(app, &file.path, &written), &erased);
        match notes::fate(&file.path, &written, &erased) {
            NoteFate::Deleted => deleted.push(rule),
            NoteFate::Unchanged => edited.push(rule),
            NoteFate::Rewritten(new) => {
                if guard_of(&file.path, &written) != guard_of(&file.path, &new) {
                    guards.push(rule.clone());
                }
                edited.push(rule);
            }
        }
    }
    let mut sessions = BTreeSet::new();
    if !erasure.sessions.is_empty() {
        sessions.extend(
            target::known_sessions(app)?
                .into_iter()
                .map(|session| session.id),
        );
        sessions.retain(|id| erased.sessions.has(id));
    }
    Ok(Preview {
        project: match target {
            Target::Project(folder) => Some(target::project_named(app, folder)?.root),
            Target::Text(_) | Target::Session(_) => None,
        },
        guards,
        deleted,
        edited,
        sessions: sessions.len(),
        state_files: affected.state.len(),
        clears_undo_log: affected.has_notes_or_copies(),
        has_hub: app.state.hub.is_joined(&app.config),
        erasure,
    })
}

/// Returns the patterns of a note's guard, if it has a valid one.
fn guard_of(path: &Path, written: &str) -> Option<Patterns> {
    match GuardKey::of(&Note::parse(path, written.to_owned()).ok()?) {
        GuardKey::Valid(guard) => Some(guard.patterns().clone()),
        GuardKey::Absent | GuardKey::Off | GuardKey::Broken(_) => None,
    }
}

fn rule_of(app: &App, path: &Path, written: &str) -> String {
    let Ok(note) = Note::parse(path, written.to_owned()) else {
        return format!("(a damaged note, {})", crate::notes::stem_of(path));
    };
    text::non_empty(note.instruction(&app.scrubber))
        .unwrap_or_else(|| app.scrubber.clean(note.title()))
}

/// Erases what a preview has shown. `on_wait` is called once if a drain must end first.
pub fn erase(
    app: &App,
    queue: &dyn JobQueue,
    preview: &Preview,
    on_wait: impl FnOnce(),
) -> Result<Leftovers> {
    let lock = wait_for_lock(app, on_wait)?;
    // An open attempt counts as spent, and its saved answer may hold what is being erased.
    let mut store = FileStore::open(app, &lock)?;
    for attempt in app.state.attempts.list_open()? {
        steps::recover(app, &mut store, attempt)?;
    }
    store.flush()?;
    drop(store);

    let erasure = Erasure {
        at: clock::now(),
        ..preview.erasure.clone()
    };
    let erasure = [target::widen(app, erasure)?];
    app.state.erasures.add(&erasure)?;
    super::finish(app, &lock)?;
    fault::kill_point("erase-finished-here");
    let hub_error = queue.spread_erasures(app, &lock).err();

    let (erased, mut still_in) = (Erased::of(&erasure), BTreeSet::new());
    let left_alone = [app.notebook.models.clone(), app.state.erasures.path.clone()];
    for folder in [&app.state.root, &app.notebook.root] {
        for file in files::files_in(folder, &left_alone)? {
            if files::holds_erased(&file, &erased)? {
                still_in.insert(file);
            }
        }
    }
    Ok(Leftovers {
        still_in: still_in.into_iter().collect(),
        hub_error: hub_error.map(|error| app.scrubber.clean(&format!("{error:#}"))),
    })
}

fn wait_for_lock(app: &App, on_wait: impl FnOnce()) -> Result<DrainLock> {
    let mut on_wait = Some(on_wait);
    loop {
        if let AcquireResult::Held { lock, .. } = app.state.drain_lock.acquire()? {
            return Ok(lock);
        }
        if let Some(on_wait) = on_wait.take() {
            on_wait();
        }
        std::thread::sleep(LOCK_POLL);
    }
}
