//! The store of the jobs on the hub. A call's answer is saved on the hub, its notes are stored here
//! and sent to the hub, and only then is the job settled. So this machine may crash at any step:
//! another machine finds the saved answer, and storing it again changes nothing.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use anyhow::{Context, Result};
use tracing::info;

use super::job_ending::{self, JobSnapshot};
use super::{claim, saved::SavedAnswer};
use crate::app::App;
use crate::drain::answers;
use crate::drain::job::Job;
use crate::drain::judge::StoreResult;
use crate::drain::settle::{EntryHistory, SettleInput, Settled};
use crate::drain::steps::JobStore;
use crate::drain::writer::reply::Reply;
use crate::hub::client::Hub;
use crate::hub::client::jobs::{OpenJob, ReportReply};
use crate::hub::sync::Syncer;
use crate::hub::sync::aliases::Aliases;
use crate::session::cascade::cues::Cues;
use crate::store::attempt::{Attempt, Attempts, Stage};
use crate::store::drain_lock::DrainLock;
use crate::store::errors::kind::ErrorKind;
use crate::store::hub::origins::OriginResolver;
use crate::store::journal::{QueueLock, Settlement};
use crate::store::queue::counters::Tries;
use crate::sys::disk::Unsynced;
use crate::sys::fault;

/// What the workers of one machine share.
pub(super) struct SharedByWorkers<'a, 'b> {
    app: &'a App,
    lock: &'a DrainLock,
    cues: &'b Cues,
    /// How long a job that has used a retry is hidden from every worker.
    rest: Duration,
    syncer: Mutex<&'b mut Syncer<'a>>,
    /// Held while a job is settled, since the workers count toward the same breakers.
    settling: Mutex<()>,
}

impl<'a, 'b> SharedByWorkers<'a, 'b> {
    pub fn new(
        app: &'a App,
        lock: &'a DrainLock,
        cues: &'b Cues,
        rest: Duration,
        syncer: &'b mut Syncer<'a>,
    ) -> Self {
        Self {
            app,
            lock,
            cues,
            rest,
            syncer: Mutex::new(syncer),
            settling: Mutex::new(()),
        }
    }

    pub fn syncer(&self) -> MutexGuard<'_, &'b mut Syncer<'a>> {
        self.syncer.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Returns the store for one job, whose call this machine made or did not make.
    pub fn store<'c>(&'c self, hub: &'c mut Hub, caller: CalledBy) -> HubStore<'a, 'b, 'c> {
        HubStore {
            shared: self,
            hub,
            caller,
            job: None,
            has_answer: false,
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum CalledBy {
    ThisMachine,
    /// A worker whose lease has ended. It may have used another login, and has no attempt here.
    VanishedWorker,
}

pub(super) struct HubStore<'a, 'b, 'c> {
    shared: &'c SharedByWorkers<'a, 'b>,
    hub: &'c mut Hub,
    caller: CalledBy,
    /// The job as the hub had it when it took the answer.
    job: Option<OpenJob>,
    has_answer: bool,
}

impl HubStore<'_, '_, '_> {
    /// Deletes this machine's record of the call. If a power cut brings that back, the hub says
    /// again that it has no use for the call.
    fn close_attempt(&self, attempt: &Attempt) -> Result<()> {
        if self.caller == CalledBy::ThisMachine {
            let lock = QueueLock::take(&self.shared.app.state)?;
            self.attempts()
                .close(&attempt.id, &mut Unsynced::default(), &lock)?;
        }
        Ok(())
    }
}

const NOT_SAVED: &str = "the call's end was not reported to the hub";

impl JobStore for HubStore<'_, '_, '_> {
    fn attempts(&self) -> &Attempts {
        &self.shared.app.state.hub.attempts
    }

    fn writer_access(&self) -> Option<(&DrainLock, &Cues)> {
        Some((self.shared.lock, self.shared.cues))
    }

    /// The claim has reserved the call in the hub's budget.
    fn reserve(&mut self, job: &Job, attempt: &Attempt) -> Result<bool> {
        if !job.writer.is_free() {
            self.attempts()
                .reserve(attempt, &QueueLock::take(&self.shared.app.state)?)?;
        }
        Ok(true)
    }

    fn save_answer(&mut self, attempt: &mut Attempt, reply: &Reply) -> Result<Option<Tries>> {
        let app = self.shared.app;
        let answer = SavedAnswer::to_scrubbed_json(attempt, reply, &app.scrubber)?;
        let answer =
            Aliases::load(&app.state.root, &app.notebook, &app.exclusion)?.hide_in(answer)?;
        self.has_answer = answer.is_some();
        let reported = self
            .hub
            .report(attempt, answer.as_deref(), claim::lease(app.settings()))?;
        fault::kill_point("hub-answer-saved");
        match reported {
            ReportReply::Open(job) => {
                if job.is_charged {
                    attempt.stage = Stage::Charged;
                }
                return Ok(Some(self.job.insert(job).tries.clone()));
            }
            ReportReply::Closed => {
                info!(
                    "  job {} has no more use for the call {}",
                    attempt.line, attempt.id
                );
                self.close_attempt(attempt)?;
            }
            // The answer is kept, in case the other call fails.
            ReportReply::Taken => {}
        }
        Ok(None)
    }

    /// Fetches the member's newest notes, stores the reply's notes, and sends the changes to the hub.
    fn store_notes(&mut self, attempt: &Attempt, reply: &Reply) -> Result<StoreResult> {
        let (app, job) = (self.shared.app, self.job.as_ref().context(NOT_SAVED)?);
        let mut syncer = may_change_notes(attempt, reply).then(|| self.shared.syncer());
        if let Some(syncer) = &mut syncer {
            syncer.catch_up(self.hub, job.notes_revision)?;
        }
        let lock = QueueLock::take(&app.state)?;
        let stored = answers::store(app, attempt, reply, &mut None, &lock);
        let (Some(syncer), StoreResult::Applied(applied)) = (&mut syncer, &stored) else {
            return Ok(stored);
        };
        if let Some(owed) = app.state.handoff.pending_if_in_use(&app.config) {
            app.state
                .handoff
                .save(&owed.with(&applied.changes), &lock)?;
        }
        drop(lock);
        fault::kill_point("hub-notes-stored");
        syncer.sync(self.hub)?;
        fault::kill_point("hub-notes-sent");
        Ok(stored)
    }

    fn settle(&mut self, input: &SettleInput<'_>) -> Result<Option<Settled>> {
        let (app, state) = (self.shared.app, &self.shared.app.state);
        let (called, job) = input.call.zip(self.job.take()).context(NOT_SAVED)?;
        let _turn = self.shared.settling.lock();
        let mut past = EntryHistory::read(input, job.tries, state);
        if self.caller == CalledBy::ThisMachine {
            past.breaker = called.saved_breaker(&state.breakers);
        }
        let seen = JobSnapshot {
            id: &called.attempt.line.0,
            origin: &job.origin,
            call: Some(&called.attempt.id),
            is_charged: job.is_charged,
            has_answer: self.has_answer,
        };
        let ledger_length = state.ledger.length();
        let settled = job_ending::settle(app, self.hub, &seen, &past, input, self.shared.rest)?;
        fault::kill_point("hub-settled");

        if let Some(settled) = &settled {
            let lock = QueueLock::take(state)?;
            let mut effects = settled.effects.clone();
            // A view may have copied the row from the hub by now, with all that follows from it.
            if state.ledger.missing(&effects.rows, ledger_length)?.len() < effects.rows.len() {
                effects = Settlement {
                    breaker: effects.breaker,
                    ..Settlement::default()
                };
            }
            if !OriginResolver::new(state).is_ours(&job.origin) {
                effects.results.clear();
            }
            if self.caller == CalledBy::VanishedWorker {
                effects.breaker = None;
                effects
                    .findings
                    .retain(|it| it.kind != ErrorKind::BreakerOpen.to_string());
            }
            lock.settle(effects)?;
        }
        self.close_attempt(called.attempt)?;
        Ok(settled)
    }
}

fn may_change_notes(attempt: &Attempt, reply: &Reply) -> bool {
    let closes = attempt.work.sent().is_some_and(|sent| sent.closes);
    reply
        .answer()
        .is_some_and(|answer| closes || !answer.actions.is_empty())
}
