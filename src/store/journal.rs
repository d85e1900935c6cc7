//! Applies a settlement exactly once, under the queue's lock.
//!
//! A settlement is synced to the journal before any of it is applied, and every step is idempotent.
//! The files that it changes are synced later, at a *checkpoint*, which then deletes the journal. A
//! run's settlements share one checkpoint. Whoever takes the lock and finds another process's
//! journal replays it and makes a checkpoint, whether that process has crashed or not.
//!
//! The order of the steps matters to readers that take no lock, such as `status` and the dry run.
//! The ledger is written first, so no entry is ever gone without a row. The attempt is closed last,
//! so no call is ever uncounted.

use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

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
use crate::sys::clock::Time;
use crate::sys::disk::{self, Durability, Unsynced};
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

/// The journal's length in settlements and in bytes at which a checkpoint is made, so that a replay
/// stays short.
const MAX_RECORDS: usize = 64;
const MAX_BYTES: u64 = 1 << 20;

/// One line of the journal.
#[derive(Serialize, Deserialize)]
struct JournalRecord {
    id: String,
    /// The ledger's length before this settlement, which is where its rows begin. `archive_length`
    /// does the same for its archived lines.
    ledger_length: u64,
    archive_length: u64,
    settlement: Settlement,
}

/// The id of the settlement that is being applied, followed by those of the journal's later ones.
#[derive(Clone, Copy)]
pub struct SettlementIds<'a>(&'a [&'a str]);

impl SettlementIds<'_> {
    pub fn current(self) -> String {
        self.0[0].to_owned()
    }

    /// Whether a file whose last settlement is `last` already has the current one.
    pub fn is_covered_by(self, last: &str) -> bool {
        self.0.contains(&last)
    }
}

/// The settlements that this process has applied since its last checkpoint.
#[derive(Default)]
struct SinceCheckpoint {
    records: usize,
    /// The journal's stamp after the last of them, which shows that it is still this process's.
    stamp: Option<(u64, Time)>,
    unsynced: Unsynced,
}

pub struct Journal {
    path: PathBuf,
    flock: PathBuf,
    applied: Mutex<SinceCheckpoint>,
}

impl Journal {
    pub(super) fn new(root: &Path) -> Self {
        Self {
            path: root.join("settlement.json"),
            flock: root.join("queue.flock"),
            applied: Mutex::default(),
        }
    }

    /// Whether there are settlements that have had no checkpoint.
    pub fn is_unfinished(&self) -> bool {
        self.path.exists()
    }

    fn stamp(&self) -> Option<(u64, Time)> {
        let file = self.path.metadata().ok()?;
        Some((file.len(), disk::modified(&file)))
    }

    fn applied(&self) -> MutexGuard<'_, SinceCheckpoint> {
        self.applied.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Returns the journal's records, and whether any is damaged. A torn last line is no damage: its
    /// sync never returned, so none of it was applied.
    fn read(&self) -> Result<(Vec<JournalRecord>, bool)> {
        let bytes = disk::read(&self.path, u64::MAX)?.unwrap_or_default();
        let (mut records, mut is_damaged) = (Vec::new(), false);
        for line in bytes.split_inclusive(|byte| *byte == b'\n') {
            match json::parse_versioned(line, &self.path)? {
                Some(record) => records.push(record),
                None => is_damaged |= line.ends_with(b"\n"),
            }
        }
        Ok((records, is_damaged))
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
    /// Waits for the lock, and finishes any journal that this process has not fully applied.
    pub fn take(state: &'a State) -> Result<Self> {
        let flock = disk::open_append(&state.journal.flock)?;
        flock.lock().context("cannot lock the queue")?;
        let lock = Self {
            state,
            _flock: flock,
        };
        if state.journal.stamp() != state.journal.applied().stamp {
            lock.replay()?;
        }
        Ok(lock)
    }

    /// Takes the lock only if it is free. This is for hooks, which must never wait. The journal is
    /// not replayed, so the caller may change only what no settlement does.
    pub fn take_if_idle(state: &'a State) -> Option<Self> {
        let flock = disk::open_append(&state.journal.flock).ok()?;
        flock.try_lock().ok()?;
        Some(Self {
            state,
            _flock: flock,
        })
    }

    fn replay(&self) -> Result<()> {
        let (state, journal) = (self.state, &self.state.journal);
        *journal.applied() = SinceCheckpoint::default();
        let (mut records, is_damaged) = journal.read()?;
        let ledger_length = records.first().map_or(0, |first| first.ledger_length);
        for record in &mut records {
            // A torn row moves the later ones, so each is looked for from the journal's beginning.
            record.ledger_length = ledger_length;
            if let Some(breaker) = &mut record.settlement.breaker {
                migrate::name_breaker(breaker, &state.ledger);
            }
        }
        let ids = Vec::from_iter(records.iter().map(|record| record.id.as_str()));
        let committing = records
            .iter()
            .filter(|it| it.settlement.changes_the_queue());
        let committing = committing.map(|record| record.id.as_str()).collect();
        let uncommitted = state.queue.uncommitted(committing, self)?;

        let mut unsynced = Unsynced::default();
        for (position, record) in records.iter().enumerate() {
            let must_commit = uncommitted.contains(&record.id.as_str());
            self.apply(
                record,
                SettlementIds(&ids[position..]),
                must_commit,
                &mut unsynced,
            )?;
        }
        unsynced.sync()?;
        // A damaged record's entries may still be queued and its attempt open. They are settled again.
        if is_damaged {
            return damage::set_aside(&journal.path);
        }
        disk::remove(&journal.path)
    }

    /// Applies a settlement, and makes a checkpoint.
    pub fn settle(&self, settlement: Settlement) -> Result<()> {
        self.settle_before_checkpoint(settlement)?;
        self.checkpoint()
    }

    /// Applies a settlement, which is durable from now on. Until [`Self::checkpoint`], the caller
    /// must change the files of a settlement only through further settlements.
    pub fn settle_before_checkpoint(&self, mut settlement: Settlement) -> Result<()> {
        let (id, journal) = (ids::new_id(), &self.state.journal);
        for (index, row) in settlement.rows.iter_mut().enumerate() {
            row.id.get_or_insert_with(|| format!("{id}.{index}"));
        }
        let record = JournalRecord {
            id,
            ledger_length: self.state.ledger.length(),
            archive_length: self.state.archive.length(),
            settlement,
        };
        // After an error nothing is put back, so the next holder of the lock replays the journal.
        let mut applied = std::mem::take(&mut *journal.applied());
        if !fault::is_disabled("journal") {
            let line = json::serialize_document(&record)?;
            disk::append(&journal.path, &line, Durability::Synced)?;
        }
        fault::kill_point("journal");
        let (ids, must_commit) = ([record.id.as_str()], record.settlement.changes_the_queue());
        self.apply(
            &record,
            SettlementIds(&ids),
            must_commit,
            &mut applied.unsynced,
        )?;

        applied.records += 1;
        applied.stamp = journal.stamp();
        let is_long = applied.records >= MAX_RECORDS || disk::length(&journal.path) >= MAX_BYTES;
        *journal.applied() = applied;
        if is_long { self.checkpoint() } else { Ok(()) }
    }

    /// Syncs the files that the journal's settlements have changed, and deletes the journal.
    pub fn checkpoint(&self) -> Result<()> {
        let journal = &self.state.journal;
        let mut applied = std::mem::take(&mut *journal.applied());
        applied.unsynced.sync()?;
        fault::kill_point("checkpoint");
        disk::remove(&journal.path)
    }

    /// Takes each step of a settlement, and adds to `unsynced` the files that a guarantee rests on.
    fn apply(
        &self,
        record: &JournalRecord,
        ids: SettlementIds<'_>,
        must_commit: bool,
        unsynced: &mut Unsynced,
    ) -> Result<()> {
        let (state, settlement) = (self.state, &record.settlement);
        let (rows, ledger_length) = (&settlement.rows, record.ledger_length);
        state
            .ledger
            .append_missing(rows, ledger_length, unsynced, self)?;
        fault::kill_point("ledger");
        state.spent.add(rows, ids, self)?;
        state
            .counters
            .append(&settlement.retries, &settlement.streaks, unsynced, self)?;
        if let Some(breaker) = &settlement.breaker {
            state.breakers.save(breaker, self)?;
        }
        if let Some(handoff) = &settlement.handoff {
            state.handoff.save_unsynced(handoff, unsynced, self)?;
        }
        fault::kill_point("counters");

        state
            .hub
            .add_to_outbox(&settlement.submissions, &record.id, self)?;
        for advance in &settlement.advances {
            state.seen_turns.record(&advance.turns, self)?;
            state.cursors.save(&advance.cursor, unsynced, self)?;
        }
        fault::kill_point("cursor");

        if must_commit {
            state
                .queue
                .commit(&record.id, self, |lines| self.edit_queue(lines, record))?;
        }
        unsynced.add_name(&state.queue.path);
        if !settlement.restored.is_empty() {
            state.queue.sync_name()?;
            state.archive.remove(&settlement.restored, self)?;
        }
        fault::kill_point("dequeued");

        // Errors, events and markers are informational, so their failures must not block the queue.
        state.errors.report_once(&settlement.findings, ids);
        let _ = state.events.append_once(&settlement.results, ids, self);
        fault::kill_point("events");
        for result in &settlement.results {
            state.sessions.save_result(result);
        }

        match &settlement.attempt {
            Some(AttemptEnd::Close(id)) => state.attempts.close(id, unsynced, self)?,
            Some(AttemptEnd::KeepAnswer(id)) => state.attempts.mark_charged(id, self)?,
            None => {}
        }
        fault::kill_point("attempt-closed");
        Ok(())
    }

    /// Applies the settlement's edits to `lines`, archives the lines that it says to, and returns
    /// the new queue with any restored lines.
    fn edit_queue(&self, lines: Vec<QueueLine>, record: &JournalRecord) -> Result<Vec<QueueLine>> {
        let settlement = &record.settlement;
        let EditedQueue {
            mut queue,
            archived,
        } = edit(lines, &settlement.edits);
        self.state
            .archive
            .append_missing(archived, record.archive_length, self)?;
        if !settlement.restored.is_empty() {
            let mut wanted: HashSet<_> = settlement.restored.iter().collect();
            for line in &queue {
                wanted.remove(&line.id);
            }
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
