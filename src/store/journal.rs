//! Applies a settlement exactly once, under the queue's lock.
//!
//! A settlement is written to a journal before any of it is applied, and every step is idempotent.
//! The next holder of the lock replays a journal that a crash left behind.
//!
//! The order of the steps matters to readers that take no lock, such as `status` and the dry run.
//! The ledger is written first, so no entry is ever gone without a row. The attempt is closed last,
//! so no call is ever uncounted.

use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::breaker::Breaker;
use super::errors::finding::Finding;
use super::handoff::Handoff;
use super::hub::job::Submission;
use super::ledger::outcome::QueueEffect;
use super::ledger::row::Row;
use super::queue::counters::{RetryRow, StreakRow};
use super::queue::entry::QueueLine;
use super::{State, damage, migrate};
use crate::ids::{self, LineId};
use crate::session::record::cursor::CursorAdvance;
use crate::session::record::marker::SessionResult;
use crate::sys::disk::{self, Durability};
use crate::sys::{fault, json};

/// What a settlement does with the attempt that has the given id.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum AttemptEnd {
    Close(String),
    /// Keep the attempt and mark it as charged: its answer is paid for, but not yet stored.
    KeepAnswer(String),
}

/// All the state changes that settling entries makes: a transaction, as a value.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Settlement {
    pub rows: Vec<Row>,
    pub edits: Vec<(LineId, QueueEffect)>,
    /// Archived lines that go back into the queue.
    pub restored: Vec<LineId>,
    pub retries: Vec<RetryRow>,
    #[serde(rename = "drift")]
    pub streaks: Vec<StreakRow>,
    pub advances: Vec<CursorAdvance>,
    pub breaker: Option<Breaker>,
    pub handoff: Option<Handoff>,
    pub findings: Vec<Finding>,
    pub results: Vec<SessionResult>,
    pub attempt: Option<AttemptEnd>,
    /// Jobs to submit to the hub, in place of the queue lines that are removed.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub submissions: Vec<Submission>,
}

impl Settlement {
    /// Merges a later settlement into this one, so that both are written together.
    pub fn merge(&mut self, later: Self) {
        let Self {
            rows,
            edits,
            restored,
            retries,
            streaks,
            advances,
            breaker,
            handoff,
            findings,
            results,
            attempt,
            submissions,
        } = later;
        self.rows.extend(rows);
        self.edits.extend(edits);
        self.restored.extend(restored);
        self.retries.extend(retries);
        self.streaks.extend(streaks);
        self.advances.extend(advances);
        self.findings.extend(findings);
        self.results.extend(results);
        self.submissions.extend(submissions);
        self.breaker = breaker.or(self.breaker.take());
        self.handoff = handoff.or(self.handoff.take());
        self.attempt = attempt.or(self.attempt.take());
    }

    /// Removes and returns the edits that only delete a queue line, so that they can be written
    /// later. If they never are, the lines are examined again and found to have nothing new.
    pub fn take_removals(&mut self) -> Vec<(LineId, QueueEffect)> {
        let is_removal = |(_, effect): &mut (LineId, QueueEffect)| *effect == QueueEffect::Remove;
        self.edits.extract_if(.., is_removal).collect()
    }

    fn changes_the_queue(&self) -> bool {
        let moves_a_line = self
            .edits
            .iter()
            .any(|(_, effect)| *effect != QueueEffect::Keep);
        moves_a_line || !self.restored.is_empty()
    }
}

#[derive(Serialize, Deserialize)]
struct JournalRecord {
    id: String,
    /// The ledger's length before this settlement, which is where its rows begin. `archive_length`
    /// does the same for its archived lines.
    ledger_length: u64,
    archive_length: u64,
    settlement: Settlement,
}

pub struct Journal {
    path: PathBuf,
    flock: PathBuf,
}

impl Journal {
    pub(super) fn new(root: &Path) -> Self {
        Self {
            path: root.join("settlement.json"),
            flock: root.join("queue.flock"),
        }
    }

    /// Whether a settlement is being applied, or was interrupted.
    pub fn is_unfinished(&self) -> bool {
        self.path.exists()
    }
}

/// The held queue lock: proof that nobody else is changing the queue, the ledger or the notes.
/// Functions that rely on that take it as a parameter. It is held only briefly, so that the user
/// can safely make changes during a drain.
pub struct QueueLock<'a> {
    state: &'a State,
    _flock: File,
}

impl<'a> QueueLock<'a> {
    /// Waits for the lock, and recovers any commit or settlement that its last holder left
    /// unfinished.
    pub fn take(state: &'a State) -> Result<Self> {
        let flock = disk::open_append(&state.journal.flock)?;
        flock.lock().context("cannot lock the queue")?;
        Self::recover_with(state, flock)
    }

    /// Takes the lock only if it is free and no settlement is unfinished. This is for hooks, which
    /// must never wait.
    pub fn take_if_idle(state: &'a State) -> Option<Self> {
        let flock = disk::open_append(&state.journal.flock).ok()?;
        if flock.try_lock().is_err() || state.journal.is_unfinished() {
            return None;
        }
        Self::recover_with(state, flock).ok()
    }

    fn recover_with(state: &'a State, flock: File) -> Result<Self> {
        let lock = Self {
            state,
            _flock: flock,
        };
        state.queue.recover(&lock)?;
        let journal = &state.journal.path;
        match json::load::<JournalRecord>(journal) {
            Ok(Some(mut unfinished)) => {
                if let Some(breaker) = &mut unfinished.settlement.breaker {
                    migrate::name_breaker(breaker, &state.ledger);
                }
                lock.apply(&unfinished)?;
            }
            Ok(None) => {}
            // A damaged journal's entries are still queued and its attempt is still open, so they
            // are settled again.
            Err(error) if json::is_damaged(journal, &error) => damage::set_aside(journal)?,
            Err(error) => return Err(error),
        }
        Ok(lock)
    }

    pub fn settle(&self, mut settlement: Settlement) -> Result<()> {
        let id = ids::new_id();
        for (index, row) in settlement.rows.iter_mut().enumerate() {
            row.id.get_or_insert_with(|| format!("{id}.{index}"));
        }
        let journalled = JournalRecord {
            id,
            ledger_length: self.state.ledger.length(),
            archive_length: self.state.archive.length(),
            settlement,
        };
        if !fault::is_disabled("journal") {
            json::save(&self.state.journal.path, &journalled, Durability::Synced)?;
        }
        fault::kill_point("journal");
        self.apply(&journalled)
    }

    fn apply(&self, journalled: &JournalRecord) -> Result<()> {
        let state = self.state;
        let settlement = &journalled.settlement;
        state
            .ledger
            .append_missing(&settlement.rows, journalled.ledger_length, self)?;
        fault::kill_point("ledger");
        state.spent.add(&settlement.rows, &journalled.id, self)?;

        state
            .counters
            .append(&settlement.retries, &settlement.streaks, self)?;
        if let Some(breaker) = &settlement.breaker {
            state.breakers.save(breaker, self)?;
        }
        if let Some(handoff) = &settlement.handoff {
            state.handoff.save(handoff, self)?;
        }
        fault::kill_point("counters");

        state
            .hub
            .add_to_outbox(&settlement.submissions, &journalled.id, self)?;
        for advance in &settlement.advances {
            state.seen_turns.record(&advance.turns, self)?;
            state.cursors.save(&advance.cursor, self)?;
        }
        fault::kill_point("cursor");

        if settlement.changes_the_queue() {
            state.queue.commit(&journalled.id, self, |lines| {
                self.edit_queue(lines, journalled)
            })?;
        }
        state.archive.remove(&settlement.restored, self)?;
        fault::kill_point("dequeued");

        // Errors, events and markers are informational, so their failures must not block the queue.
        state
            .errors
            .report_once(&settlement.findings, &journalled.id);
        let _ = state
            .events
            .append_once(&settlement.results, &journalled.id, self);
        fault::kill_point("events");
        for result in &settlement.results {
            state.markers.record(result);
        }

        match &settlement.attempt {
            Some(AttemptEnd::Close(id)) => state.attempts.close(id, self)?,
            Some(AttemptEnd::KeepAnswer(id)) => state.attempts.mark_charged(id, self)?,
            None => {}
        }
        fault::kill_point("attempt-closed");
        disk::remove(&state.journal.path)
    }

    /// Applies the settlement's edits to `lines`, archives the lines that it says to, and returns
    /// the new queue with any restored lines.
    fn edit_queue(
        &self,
        lines: Vec<QueueLine>,
        journalled: &JournalRecord,
    ) -> Result<Vec<QueueLine>> {
        let settlement = &journalled.settlement;
        let EditedQueue {
            mut queue,
            archived,
        } = edit(lines, &settlement.edits);
        self.state
            .archive
            .append_missing(archived, journalled.archive_length, self)?;
        if !settlement.restored.is_empty() {
            let mut wanted: HashSet<_> = settlement.restored.iter().collect();
            for line in self.state.archive.lines()? {
                if wanted.remove(&line.id) {
                    queue.push(line);
                }
            }
        }
        Ok(queue)
    }
}

/// The result of [`edit`]: the new queue, and the lines to archive.
pub struct EditedQueue {
    pub queue: Vec<QueueLine>,
    pub archived: Vec<QueueLine>,
}

/// Applies `edits` to the queue's lines. Each edit affects one copy of its line: the first that no
/// earlier edit has affected.
pub fn edit(lines: Vec<QueueLine>, edits: &[(LineId, QueueEffect)]) -> EditedQueue {
    let mut effects: HashMap<&LineId, Vec<QueueEffect>> = HashMap::new();
    for (id, effect) in edits.iter().rev() {
        effects.entry(id).or_default().push(*effect);
    }
    let mut edited = EditedQueue {
        queue: Vec::new(),
        archived: Vec::new(),
    };
    let mut tail = Vec::new();
    for line in lines {
        match effects.get_mut(&line.id).and_then(Vec::pop) {
            None | Some(QueueEffect::Keep) => edited.queue.push(line),
            Some(QueueEffect::Tail) => tail.push(line),
            Some(QueueEffect::Archive) => edited.archived.push(line),
            Some(QueueEffect::Remove) => {}
        }
    }
    edited.queue.append(&mut tail);
    edited
}
