//! Everything that becomes true when entries are settled, applied exactly once.
//!
//! A settlement is written to a journal before any of it is applied, and every step can be
//! repeated. Whoever next takes the queue's lock finishes a journal that a crash left behind.

use std::collections::{HashMap, HashSet};
use std::fs::File;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::breaker::Breaker;
use super::counters::{DriftRow, RetryRow};
use super::cursor::Advance;
use super::{State, json};
use crate::base::disk::{self, Durability};
use crate::base::fault;
use crate::model::entry::Line;
use crate::model::finding::Finding;
use crate::model::handoff::Handoff;
use crate::model::marker::SessionResult;
use crate::model::names::LineId;
use crate::model::outcome::QueueEffect;
use crate::model::row::Row;

const JOURNAL: &str = "settlement.json";

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum AttemptEnd {
    Close(String),
    /// Paid for, but still to be stored.
    KeepAnswer(String),
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Settlement {
    pub rows: Vec<Row>,
    pub edits: Vec<(LineId, QueueEffect)>,
    /// Archived lines that go back into the queue.
    pub restored: Vec<LineId>,
    pub retries: Vec<RetryRow>,
    pub drift: Vec<DriftRow>,
    pub advances: Vec<Advance>,
    pub breaker: Option<Breaker>,
    pub handoff: Option<Handoff>,
    pub findings: Vec<Finding>,
    pub results: Vec<SessionResult>,
    pub attempt: Option<AttemptEnd>,
}

#[derive(Serialize, Deserialize)]
struct Journal {
    id: String,
    /// Where this settlement's rows and archived lines begin.
    ledger_length: u64,
    archive_length: u64,
    settlement: Settlement,
}

/// Held for moments only, so that `queue drop` and `queue retry` are safe while a drain runs.
pub struct QueueLock<'a> {
    state: &'a State,
    _flock: File,
}

impl State {
    pub fn has_unfinished_settlement(&self) -> bool {
        self.path(JOURNAL).exists()
    }

    /// Takes the lock and finishes whatever the last holder left undone.
    pub fn lock_queue(&self) -> Result<QueueLock<'_>> {
        let flock = disk::open_append(&self.path("queue.flock"))?;
        flock.lock().context("cannot lock the queue")?;
        let lock = QueueLock {
            state: self,
            _flock: flock,
        };
        self.queue.recover(&lock)?;
        if let Some(journal) = json::load(&self.path(JOURNAL))? {
            self.apply(&journal, &lock)?;
        }
        Ok(lock)
    }

    fn apply(&self, journal: &Journal, lock: &QueueLock<'_>) -> Result<()> {
        let settlement = &journal.settlement;
        self.ledger
            .append_missing(&settlement.rows, journal.ledger_length, lock)?;
        fault::kill_point("ledger");
        self.append_counters(&settlement.retries, &settlement.drift)?;
        settlement
            .breaker
            .iter()
            .try_for_each(|breaker| self.save_breaker(breaker))?;
        settlement
            .handoff
            .iter()
            .try_for_each(|handoff| self.outbox.save(handoff, lock))?;
        fault::kill_point("counters");
        self.advance_cursors(&settlement.advances)?;
        fault::kill_point("cursor");
        if settlement
            .edits
            .iter()
            .any(|(_, effect)| *effect != QueueEffect::Keep)
            || !settlement.restored.is_empty()
        {
            self.queue.commit(&journal.id, lock, |lines| {
                self.edit_queue(lines, journal, lock)
            })?;
        }
        self.archive.remove(&settlement.restored, lock)?;
        fault::kill_point("dequeued");

        // These only inform, so trouble with them must not hold the queue up.
        self.errors.report(&settlement.findings);
        settlement
            .results
            .iter()
            .for_each(|result| self.markers.record(result));

        match &settlement.attempt {
            Some(AttemptEnd::Close(id)) => self.close_attempt(id)?,
            Some(AttemptEnd::KeepAnswer(id)) => self.mark_attempt_charged(id)?,
            None => {}
        }
        fault::kill_point("attempt-closed");
        disk::remove(&self.path(JOURNAL))
    }

    fn edit_queue(
        &self,
        lines: Vec<Line>,
        journal: &Journal,
        lock: &QueueLock<'_>,
    ) -> Result<Vec<Line>> {
        let mut effects: HashMap<&LineId, Vec<QueueEffect>> = HashMap::new();
        for (id, effect) in journal.settlement.edits.iter().rev() {
            effects.entry(id).or_default().push(*effect);
        }
        let (mut kept, mut tail, mut archived) = (Vec::new(), Vec::new(), Vec::new());
        for line in lines {
            match effects
                .get_mut(&line.id)
                .and_then(Vec::pop)
                .unwrap_or(QueueEffect::Keep)
            {
                QueueEffect::Keep => kept.push(line),
                QueueEffect::Tail => tail.push(line),
                QueueEffect::Archive => archived.push(line),
                QueueEffect::Remove => {}
            }
        }
        self.archive
            .append_missing(archived, journal.archive_length, lock)?;
        kept.append(&mut tail);
        if !journal.settlement.restored.is_empty() {
            let mut wanted: HashSet<_> = journal.settlement.restored.iter().collect();
            kept.extend(
                self.archive
                    .lines()?
                    .into_iter()
                    .filter(|line| wanted.remove(&line.id)),
            );
        }
        Ok(kept)
    }
}

impl QueueLock<'_> {
    pub fn settle(&self, mut settlement: Settlement) -> Result<()> {
        let state = self.state;
        let id = super::new_id();
        for (index, row) in settlement.rows.iter_mut().enumerate() {
            row.id.get_or_insert_with(|| format!("{id}.{index}"));
        }
        let ledger_length = state.ledger.length();
        let journal = Journal {
            id,
            ledger_length,
            archive_length: state.archive.length(),
            settlement,
        };
        if !fault::broken("journal") {
            json::save(&state.path(JOURNAL), &journal, Durability::Synced)?;
        }
        fault::kill_point("journal");
        state.apply(&journal, self)
    }
}
