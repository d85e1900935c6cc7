//! The state folder's shared files: the queue, the ledger, the errors, and the journal and locks
//! that keep them consistent.

pub mod attempt;
pub mod breaker;
pub mod cursors;
pub mod damage;
pub mod drain_lock;
pub mod errors;
pub mod excerpt;
pub mod handoff;
pub mod hub;
pub mod installation;
pub mod journal;
pub mod ledger;
pub mod logs;
mod migrate;
pub mod note_events;
pub mod plugin;
pub mod prune;
pub mod queue;
pub mod quota;
mod seen;
pub mod stamps;

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};

use crate::project::repositories::Repositories;
use crate::session::erasures::Erasures;
use crate::session::record::folder::SessionRecords;
use crate::session::record::hook_facts::HookFacts;
use crate::session::record::marker::SessionStarts;
use crate::sys::disk;
use crate::sys::disk::Durability::{Cached, Synced};
use crate::sys::document::Document;
use attempt::Attempts;
use breaker::Breakers;
use cursors::Cursors;
use drain_lock::LockFolder;
use errors::condition::HealthSurvey;
use errors::{ErrorLog, HookFailure};
use handoff::HandoffFiles;
use hub::HubFiles;
use installation::Installation;
use journal::Journal;
use ledger::Ledger;
use ledger::spent::DailyTotals;
use logs::Logs;
use note_events::EventLog;
use queue::Queue;
use queue::archive::Archive;
use queue::counters::CounterFiles;
use queue::priority::WaitingTranscripts;
use quota::QuotaFiles;
use seen::SeenTurns;
use stamps::{NumberFile, Pause, TimeFile};

/// Maps a transcript's path to its modification time when the sweep last examined it.
pub type Examined = BTreeMap<String, f64>;

/// Handles to all the files in the state folder. A function takes only the handles that it uses.
pub struct State {
    pub root: PathBuf,

    // Queued work and its outcomes.
    pub queue: Queue,
    pub archive: Archive,
    pub ledger: Ledger,
    pub spent: DailyTotals,
    pub attempts: Attempts,
    pub journal: Journal,
    pub counters: CounterFiles,
    pub breakers: Breakers,
    pub quota: QuotaFiles,
    pub hub: HubFiles,

    // State that concerns only this machine.
    pub drain_lock: LockFolder,
    pub cursors: Cursors,
    pub seen_turns: SeenTurns,
    pub sessions: SessionRecords,
    pub events: EventLog,
    pub hook_facts: HookFacts,
    pub erasures: Erasures,
    pub repositories: Repositories,
    pub errors: ErrorLog,
    pub logs: Logs,
    pub handoff: HandoffFiles,
    pub installation: Document<Installation>,
    pub plugin: Document<plugin::PluginUse>,
    pub pause: Document<Pause>,
    pub session_starts: Document<SessionStarts>,
    pub survey: Document<HealthSurvey>,
    pub waiting: Document<WaitingTranscripts>,
    pub examined: Document<Examined>,
    pub last_hook_failure: Document<HookFailure>,
    /// When a drain last got past the debounce.
    pub last_run: TimeFile,
    last_prune: TimeFile,
    /// The number of runs that have reindexed since the last maintenance sweep of reflect's graph.
    pub reindex_runs: NumberFile,
}

impl State {
    /// Whether a call or a settlement is in progress, or was interrupted.
    pub fn needs_recovery(&self) -> bool {
        self.attempts.may_have_open() || self.journal.is_unfinished()
    }

    /// Creates the handles for the state folder `root`, without any I/O. The first write creates
    /// the folder.
    pub fn at(root: &Path) -> Self {
        Self {
            root: root.to_owned(),
            queue: Queue::new(root),
            archive: Archive::new(root),
            ledger: Ledger::new(root),
            spent: DailyTotals::new(root),
            attempts: Attempts::new(root),
            journal: Journal::new(root),
            counters: CounterFiles::new(root),
            breakers: Breakers::new(root),
            quota: QuotaFiles::new(root),
            hub: HubFiles::new(root),
            drain_lock: LockFolder::new(root),
            cursors: Cursors::new(root),
            seen_turns: SeenTurns::new(root),
            sessions: SessionRecords::new(root),
            events: EventLog::new(root),
            hook_facts: HookFacts::new(root),
            erasures: Erasures::new(root),
            repositories: Repositories::new(root),
            errors: ErrorLog::new(root),
            logs: Logs {
                root: root.to_owned(),
            },
            handoff: HandoffFiles::new(root),
            installation: Document::versioned(root.join("install.json"), Synced),
            plugin: Document::versioned(root.join("plugin.json"), Synced),
            pause: Document::versioned(root.join("paused.json"), Synced),
            session_starts: Document::versioned(root.join("session-starts.json"), Cached),
            survey: Document::versioned(root.join("survey.json"), Cached),
            waiting: Document::versioned(root.join("waiting.json"), Cached),
            examined: Document::unversioned(root.join("idle-state.json"), Cached),
            last_hook_failure: Document::unversioned(root.join("last-event.json"), Cached),
            last_run: TimeFile(NumberFile(root.join("drain.last-run"))),
            last_prune: TimeFile(NumberFile(root.join("drain.last-prune"))),
            reindex_runs: NumberFile(root.join("drain.maintain-count")),
        }
    }

    /// Returns a hash that changes when a file in the state folder is written, or a file is added
    /// to one of its subfolders.
    #[cfg_attr(not(feature = "serve"), allow(dead_code))]
    pub fn change_hash(&self) -> u64 {
        let mut hasher = DefaultHasher::new();
        for entry in disk::list(&self.root).unwrap_or_default() {
            let file = disk::metadata_of(&entry).map(|it| (it.len(), disk::modified(&it)));
            (entry.file_name(), file).hash(&mut hasher);
        }
        hasher.finish()
    }
}
