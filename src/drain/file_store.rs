//! The store of the jobs in this machine's queue. A call is settled at once, and the outcomes that
//! need no call are settled in batches.

use std::collections::HashSet;

use anyhow::{Result, ensure};

use super::examine::Examiner;
use super::job::{self, Job};
use super::judge::StoreResult;
use super::settle::{SettleInput, Settled};
use super::steps::JobStore;
use super::writer::reply::Reply;
use super::{answers, writer};
use crate::app::App;
use crate::ids::LineId;
use crate::notes::index::Index;
use crate::notes::index::card::Standing;
use crate::session::cascade::cues::Cues;
use crate::store::attempt::{Attempt, Attempts};
use crate::store::breaker::Breaker;
use crate::store::drain_lock::DrainLock;
use crate::store::journal::{QueueLock, Settlement};
use crate::store::ledger::outcome::{Outcome, QueueEffect, RecordedOutcome};
use crate::store::queue::Queue;
use crate::store::queue::counters::Tries;

/// The minimum number of rows in a full batch.
const MIN_BATCH: usize = 2500;
/// About how many times a long pass rewrites the queue.
const REWRITES: usize = 4;
/// The length of the queue from which a free writer's lines leave it in batches too.
const LONG_PASS: usize = 64;

pub struct FileStore<'a> {
    app: &'a App,
    pub lock: &'a DrainLock,
    pub examiner: Examiner<'a>,
    /// The outcomes that needed no call and have not been written yet.
    pub batch: Settlement,
    /// How many lines the pass began with.
    pub queue_length: usize,
    /// Whether settlements wait for one checkpoint, at [`Self::flush`]. Set it only while this run
    /// changes the state files in no other way.
    pub shares_checkpoint: bool,
    /// The lines that a free writer has finished, and that are still in the queue file. No budget
    /// bounds such a pass, so rewriting the queue for each line would make it quadratic.
    removals: Vec<(LineId, QueueEffect)>,
}

impl<'a> FileStore<'a> {
    pub fn open(app: &'a App, lock: &'a DrainLock) -> Result<Self> {
        // Taking the lock finishes any interrupted settlement, which every later step relies on.
        let queue_lock = QueueLock::take(&app.state)?;
        let examiner = Examiner::for_run(app)?;
        app.state
            .cursors
            .import(examiner.unimported(), &queue_lock)?;
        Ok(Self {
            app,
            lock,
            examiner,
            batch: Settlement::default(),
            queue_length: 0,
            shares_checkpoint: false,
            removals: Vec::new(),
        })
    }

    pub fn write_batch(&mut self) -> Result<()> {
        if self.batch.rows.is_empty() {
            return Ok(());
        }
        let lock = QueueLock::take(&self.app.state)?;
        let batch = std::mem::take(&mut self.batch);
        require_still_queued(&batch, &self.app.state.queue, &lock)?;
        self.write(batch, &lock)
    }

    /// Writes all that is pending, and makes a checkpoint.
    pub fn flush(&mut self) -> Result<()> {
        self.write_batch()?;
        let lock = QueueLock::take(&self.app.state)?;
        if !self.removals.is_empty() {
            let edits = std::mem::take(&mut self.removals);
            self.write(
                Settlement {
                    edits,
                    ..Settlement::default()
                },
                &lock,
            )?;
        }
        lock.checkpoint()
    }

    fn write(&mut self, settlement: Settlement, lock: &QueueLock<'_>) -> Result<()> {
        if self.shares_checkpoint {
            lock.settle_before_checkpoint(settlement)?;
        } else {
            lock.settle(settlement)?;
        }
        self.examiner.forget_unsaved_cursors();
        Ok(())
    }

    /// Confirms the speculative notes of a session that has ended, if it has any.
    fn confirm_notes(&mut self, session: &str) -> Result<()> {
        if job::has_unconfirmed(self.examiner.index(), session) {
            let lock = QueueLock::take(&self.app.state)?;
            drop(self.examiner.take_index());
            answers::confirm_session_notes(&self.app.notebook, session, &lock);
        }
        Ok(())
    }
}

impl JobStore for FileStore<'_> {
    fn attempts(&self) -> &Attempts {
        &self.app.state.attempts
    }

    fn writer_access(&self) -> Option<(&DrainLock, &Cues)> {
        Some((self.lock, self.examiner.cues()))
    }

    fn reserve(&mut self, job: &Job, attempt: &Attempt) -> Result<bool> {
        let lock = QueueLock::take(&self.app.state)?;
        // `queue drop` may have removed the line since the run began.
        let is_queued = self.app.state.queue.contains(&attempt.line, &lock)?;
        if is_queued && !job.writer.is_free() {
            self.attempts().reserve(attempt, &lock)?;
        }
        Ok(is_queued)
    }

    /// The writer has printed its answer to the spool, which is synced.
    fn save_answer(&mut self, attempt: &mut Attempt, _: &Reply) -> Result<Option<Tries>> {
        Ok(Some(self.examiner.tries(attempt.entry.subject.name())))
    }

    fn store_notes(&mut self, attempt: &Attempt, reply: &Reply) -> Result<StoreResult> {
        let lock = QueueLock::take(&self.app.state)?;
        // A paid call is slow enough for a note to be edited during it.
        let is_paid = !writer::named(&attempt.writer)?.is_free();
        let mut index = self.examiner.take_index();
        index.take_if(|it| !it.is_current() || (is_paid && !it.matches_every_file()));
        let in_use = |index: &Index| index.fingerprint_of(|card| card.standing == Standing::Live);
        let in_use_before = index.as_ref().map_or(0, in_use);
        let stored = answers::store(self.app, attempt, reply, &mut index, &lock);
        if let Some(mut index) = index.filter(Index::is_current) {
            // Running sessions must not wait through the next call for a change to the notes in use.
            if is_paid && in_use(&index) != in_use_before {
                let _ = index.save();
            }
            self.examiner.put_index_back(index);
        }
        Ok(stored)
    }

    fn settle(&mut self, input: &SettleInput<'_>) -> Result<Option<Settled>> {
        let Some(called) = input.call else {
            if let Some(session) = &input.verdict.session_to_confirm {
                self.confirm_notes(session)?;
            }
            let settled = self.examiner.settle(input, Breaker::default());
            self.batch.merge(settled.for_files());
            if self.batch.rows.len() >= MIN_BATCH.max(self.queue_length / REWRITES) {
                self.write_batch()?;
            }
            return Ok(Some(settled));
        };
        let state = &self.app.state;
        let lock = QueueLock::take(state)?;
        let settled = self
            .examiner
            .settle(input, called.saved_breaker(&state.breakers));
        let mut settlement = settled.for_files();
        if let Some(applied) = input.applied() {
            let owed = state.handoff.pending_if_in_use(&self.app.config);
            settlement.handoff = owed.map(|owed| owed.with(&applied.changes));
        }
        if called.writer.is_free()
            && self.queue_length >= LONG_PASS
            && !settlement.advances.is_empty()
        {
            self.removals.append(&mut settlement.take_removals());
            if self.removals.len() >= self.queue_length / REWRITES {
                settlement.edits.append(&mut self.removals);
            }
        }
        self.write(settlement, &lock)?;
        Ok(Some(settled))
    }
}

/// Fails if `queue drop` has removed a line that the batch would submit.
fn require_still_queued(batch: &Settlement, queue: &Queue, _lock: &QueueLock<'_>) -> Result<()> {
    if batch.submissions.is_empty() {
        return Ok(());
    }
    let waiting: HashSet<_> = queue.lines()?.into_iter().map(|line| line.id).collect();
    for row in &batch.rows {
        ensure!(
            row.outcome != RecordedOutcome::Known(Outcome::Submitted)
                || row.line.as_ref().is_some_and(|id| waiting.contains(id)),
            "an entry was dropped while it was being read, so the next run submits the others"
        );
    }
    Ok(())
}
