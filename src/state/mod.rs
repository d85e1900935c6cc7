//! The state folder. This is the only code that knows its file names and their formats.

pub mod archive;
pub mod attempts;
pub mod breakers;
pub mod contexts;
pub mod counters;
pub mod cursors;
pub mod damage;
pub mod document;
pub mod drain_lock;
pub mod errors;
pub mod events;
pub mod exports;
pub mod handoff;
pub mod hook_facts;
pub mod hub;
pub mod journal;
mod json;
pub mod ledger;
mod ledger_rows;
pub mod logs;
pub mod markers;
pub mod prune;
pub mod questions;
pub mod queue;
pub mod queue_lines;
pub mod quota;
pub mod repositories;
pub mod seen;
pub mod spent;
pub mod stamps;
pub mod synced;

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};

use crate::base::clock::Time;
use crate::base::disk::Durability::{Cached, Synced};
use crate::base::{clock, disk, text};
use crate::model::installation::Installation;
use crate::model::marker::SessionStarts;
use crate::model::priority::Waiting;
use crate::model::survey::Survey;
use archive::Archive;
use attempts::Attempts;
use breakers::Breakers;
use contexts::Contexts;
use counters::CounterFiles;
use cursors::Cursors;
use document::Document;
use drain_lock::LockFolder;
use errors::{ErrorLog, HookFailure};
use events::EventLog;
use exports::Exports;
use handoff::HandoffFiles;
use hook_facts::HookFacts;
use hub::HubFiles;
use journal::Journal;
use ledger::Ledger;
use logs::Logs;
use markers::Markers;
use questions::Questions;
use queue::Queue;
use quota::QuotaFiles;
use repositories::Repositories;
use seen::SeenTurns;
use spent::Spent;
use stamps::{NumberFile, Pause, TimeFile};

/// Transcript path to the modification time at which the sweep last examined it.
pub type Examined = BTreeMap<String, f64>;

/// The owner of each file in the state folder. A function takes the ones that it touches.
pub struct State {
    pub root: PathBuf,

    // The work and what became of it.
    pub queue: Queue,
    pub archive: Archive,
    pub ledger: Ledger,
    pub spent: Spent,
    pub attempts: Attempts,
    pub journal: Journal,
    pub counters: CounterFiles,
    pub breakers: Breakers,
    pub quota: QuotaFiles,
    pub hub: HubFiles,

    // What concerns this machine alone.
    pub drain_lock: LockFolder,
    pub cursors: Cursors,
    pub seen_turns: SeenTurns,
    pub markers: Markers,
    pub contexts: Contexts,
    pub events: EventLog,
    pub hook_facts: HookFacts,
    pub repositories: Repositories,
    pub exports: Exports,
    pub questions: Questions,
    pub errors: ErrorLog,
    pub logs: Logs,
    pub handoff: HandoffFiles,
    pub installation: Document<Installation>,
    pub pause: Document<Pause>,
    pub session_starts: Document<SessionStarts>,
    pub survey: Document<Survey>,
    pub waiting: Document<Waiting>,
    pub examined: Document<Examined>,
    pub last_hook_failure: Document<HookFailure>,
    /// When a drain last got past the debounce.
    pub last_run: TimeFile,
    last_prune: TimeFile,
    /// Runs that reindexed since reflect's graph was last swept.
    pub reindex_runs: NumberFile,
    /// Caches of the notes, which may be deleted at any time.
    pub notes_index: PathBuf,
    pub notes_catalog: PathBuf,
    pub notes_vectors: PathBuf,
    /// Where `model fetch` puts the search model.
    pub models: PathBuf,
}

impl State {
    /// When a hook last recorded something of a session.
    pub fn last_session_activity(&self) -> Option<Time> {
        let folders = [&self.contexts.folder, &self.markers.folder];
        let files = folders
            .into_iter()
            .flat_map(|folder| disk::list(folder).unwrap_or_default());
        files
            .filter_map(|file| disk::modified_at(&file.path()))
            .max()
    }

    /// Whether a call or a settlement is in progress, or was cut short.
    pub fn needs_recovery(&self) -> bool {
        self.attempts.may_have_open() || self.journal.is_unfinished()
    }

    /// Touches nothing: the folder is created by the first write.
    pub fn at(root: &Path) -> Self {
        Self {
            root: root.to_owned(),
            queue: Queue::new(root),
            archive: Archive::new(root),
            ledger: Ledger::new(root),
            spent: Spent::new(root),
            attempts: Attempts::new(root),
            journal: Journal::new(root),
            counters: CounterFiles::new(root),
            breakers: Breakers::new(root),
            quota: QuotaFiles::new(root),
            hub: HubFiles::new(root),
            drain_lock: LockFolder::new(root),
            cursors: Cursors::new(root),
            seen_turns: SeenTurns::new(root),
            markers: Markers::new(root),
            contexts: Contexts::new(root),
            events: EventLog::new(root),
            hook_facts: HookFacts::new(root),
            repositories: Repositories::new(root),
            exports: Exports::new(root),
            questions: Questions::new(root),
            errors: ErrorLog::new(root),
            logs: Logs {
                root: root.to_owned(),
            },
            handoff: HandoffFiles::new(root),
            installation: Document::ours(root.join("install.json"), Synced),
            pause: Document::ours(root.join("paused.json"), Synced),
            session_starts: Document::ours(root.join("session-starts.json"), Cached),
            survey: Document::ours(root.join("survey.json"), Cached),
            waiting: Document::ours(root.join("waiting.json"), Cached),
            examined: Document::reflects(root.join("idle-state.json"), Cached),
            last_hook_failure: Document::reflects(root.join("last-event.json"), Cached),
            last_run: TimeFile(NumberFile(root.join("drain.last-run"))),
            last_prune: TimeFile(NumberFile(root.join("drain.last-prune"))),
            reindex_runs: NumberFile(root.join("drain.maintain-count")),
            notes_index: root.join("notes.index"),
            notes_catalog: root.join("notes.catalog"),
            notes_vectors: root.join("notes.vectors"),
            models: root.join("models"),
        }
    }

    /// Gives another folder of notes its own caches, since those of the usual one serve the hooks.
    pub fn cache_notes_of(&mut self, folder: &Path) {
        let name = text::digest(folder.as_os_str().as_encoded_bytes(), 12);
        let caches = self.root.join("other-notes").join(name);
        for path in [
            &mut self.notes_index,
            &mut self.notes_catalog,
            &mut self.notes_vectors,
        ] {
            *path = caches.join(path.file_name().unwrap_or_default());
        }
    }

    /// Changes when a file in the folder is written, or one is added to a folder in it.
    pub fn stamp(&self) -> u64 {
        let mut hasher = DefaultHasher::new();
        for entry in disk::list(&self.root).unwrap_or_default() {
            let file = disk::metadata_of(&entry).map(|it| (it.len(), disk::modified(&it)));
            (entry.file_name(), file).hash(&mut hasher);
        }
        hasher.finish()
    }
}

/// How an id begins. A retired queue's age is read from it.
const ID_TIME_FORMAT: &str = "%Y%m%dT%H%M%S";

/// A name that sorts by time and is unique.
pub fn new_id() -> String {
    let time = clock::now().format(ID_TIME_FORMAT);
    format!("{time}-{:012x}", fastrand::u64(..1 << 48))
}
