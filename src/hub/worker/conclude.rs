//! The steps after a hub job's call. The answer is saved on the hub, its notes are stored locally
//! and sent to the hub, and only then is the job settled. So this machine may crash at any step:
//! another machine finds the saved answer, and storing it again changes nothing.

use std::sync::{Mutex, MutexGuard, PoisonError};

use anyhow::Result;
use tracing::info;

use super::claim;
use super::job_ending::{self, JobSnapshot};
use super::saved::SavedAnswer;
use crate::app::App;
use crate::drain::judge::{self, FinishedCall, StoreResult};
use crate::drain::settle::{SettleInput, Settled};
use crate::drain::writer::reply::Reply;
use crate::drain::{call, writer};
use crate::hub::client::Hub;
use crate::hub::client::jobs::{OpenJob, ReportReply};
use crate::hub::sync::Syncer;
use crate::hub::sync::aliases::Aliases;
use crate::notes::index::CachedIndex;
use crate::store::attempt::{Attempt, Stage};
use crate::store::hub::origins::OriginResolver;
use crate::store::journal::QueueLock;
use crate::sys::disk::Unsynced;
use crate::sys::{clock, fault};

/// Stores the answers of hub jobs and settles the jobs. The workers of one machine share it, so
/// they sync one at a time.
pub(super) struct JobFinisher<'a, 'b> {
    app: &'a App,
    syncer: Mutex<&'b mut Syncer<'a>>,
}

impl<'a, 'b> JobFinisher<'a, 'b> {
    pub fn new(app: &'a App, syncer: &'b mut Syncer<'a>) -> Self {
        Self {
            app,
            syncer: Mutex::new(syncer),
        }
    }

    pub fn syncer(&self) -> MutexGuard<'_, &'b mut Syncer<'a>> {
        self.syncer.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Reports the reply of a call that this machine made to the hub, then stores its notes and
    /// settles its job. Returns `None` if the job is closed or another call has taken it over.
    pub fn report_and_finish(
        &self,
        hub: &mut Hub,
        attempt: Attempt,
        reply: &Reply,
    ) -> Result<Option<Settled>> {
        let app = self.app;
        if app.settings().quota_gate && !reply.quota.is_empty() {
            app.state.quota.record(
                &writer::named(&attempt.writer)?.account_in(attempt.profile.as_deref()),
                &reply.quota,
                clock::now(),
                &QueueLock::take(&app.state)?,
            )?;
        }
        let id = attempt.id.clone();
        let answer = SavedAnswer::to_scrubbed_json(&attempt, reply, &app.scrubber)?;
        let answer =
            Aliases::load(&app.state.root, &app.notebook, &app.exclusion)?.hide_in(answer)?;
        let reported = hub.report(&attempt, answer.as_deref(), claim::lease(app.settings()))?;
        fault::kill_point("hub-answer-saved");
        let settled = match reported {
            ReportReply::Open(job) => self.finish_job(hub, attempt, reply, job)?,
            ReportReply::Closed => {
                info!("  job {} has no more use for the call {id}", attempt.line);
                None
            }
            // The answer is kept, in case the other call fails.
            ReportReply::Taken => return Ok(None),
        };
        app.state.hub.attempts.close(
            &id,
            &mut Unsynced::default(),
            &QueueLock::take(&app.state)?,
        )?;
        Ok(settled)
    }

    /// Stores the reply's notes and settles its job. Returns `None` if another worker settled the
    /// job first.
    pub fn finish_job(
        &self,
        hub: &mut Hub,
        mut attempt: Attempt,
        reply: &Reply,
        job: OpenJob,
    ) -> Result<Option<Settled>> {
        let app = self.app;
        if job.is_charged {
            attempt.stage = Stage::Charged;
        }
        let stored = self.store(hub, &attempt, reply, job.notes_revision)?;

        // The lock is held until the row is in the local ledger, or a view could also copy the row
        // from the hub.
        let lock = QueueLock::take(&app.state)?;
        let writer = writer::named(&attempt.writer)?;
        let called = FinishedCall {
            attempt: &attempt,
            writer,
            reply,
            stored,
            breaker: writer.breaker(&app.state.breakers, attempt.profile.as_deref()),
            handoff: None,
        };
        let verdict = judge::judge(&called, &job.tries, app.settings(), &app.scrubber);
        let seen = JobSnapshot {
            id: &attempt.line.0,
            origin: &job.origin,
            tries: job.tries,
            call: Some(&attempt.id),
            is_charged: job.is_charged,
        };
        let (mut settled, was_open) =
            job_ending::settle(app, hub, seen, &SettleInput::of_call(&called, &verdict))?;
        fault::kill_point("hub-settled");
        if !was_open {
            return Ok(None);
        }
        for message in &verdict.log {
            info!("    {message}");
        }
        if !OriginResolver::new(&app.state).is_ours(&job.origin) {
            settled.settlement.results.clear();
        }
        lock.settle(settled.settlement.clone())?;
        if verdict.outcome.is_success() {
            call::clear_errors(app.settings(), &app.state, writer, &attempt);
        }
        Ok(Some(settled))
    }

    /// Fetches the member's newest notes, stores the reply's notes, and sends the changes to the
    /// hub.
    fn store(
        &self,
        hub: &mut Hub,
        attempt: &Attempt,
        reply: &Reply,
        notes_revision: i64,
    ) -> Result<StoreResult> {
        let app = self.app;
        let mut syncer = call::may_change_notes(attempt, reply).then(|| self.syncer());
        if let Some(syncer) = &mut syncer {
            syncer.catch_up(hub, notes_revision)?;
        }
        let lock = QueueLock::take(&app.state)?;
        let stored = call::store(app, attempt, reply, &mut CachedIndex::default(), &lock);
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
        syncer.sync(hub)?;
        fault::kill_point("hub-notes-sent");
        Ok(stored)
    }
}
