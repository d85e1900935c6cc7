//! The steps of a drain that holds the lock. Outcomes that need no call are settled in batches;
//! each call is reserved, made and settled before the next entry is read.

use std::collections::HashSet;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use tracing::info;

use super::agenda::{self, Agenda};
use super::examine::{Examiner, Need};
use super::gates::Gates;
use super::gates::accounts::AllGates;
use super::gates::hold::{Cause, Hold};
use super::job::Job;
use super::judge::Verdict;
use super::long_pass::LongPass;
use super::pass::{self, Pass, PassStep, Sessions};
use super::settle::SettleInput;
use super::summary::{EntryResult, Summary};
use super::writer::{self, Call};
use super::{Flow, Halt, Request, call, profiles, stop};
use crate::app::App;
use crate::config::Settings;
use crate::notes::tidy::question_files::Questions;
use crate::reflect::handoff;
use crate::session::cascade::withheld;
use crate::session::harness::transcripts::{self, Profile};
use crate::session::harness::{self};
use crate::store::attempt::Attempt;
use crate::store::drain_lock::DrainLock;
use crate::store::handoff::reflect_cli;
use crate::store::journal::{QueueLock, Settlement};
use crate::store::ledger::outcome::{Outcome, RecordedOutcome};
use crate::store::logs::UNSCRUBBED_TARGET;
use crate::store::prune;
use crate::store::queue::Queue;
use crate::store::queue::entry::{QueueLine, Trigger, entries};
use crate::store::queue::priority::WaitingTranscripts;
use crate::sys::{clock, interrupt};

/// The minimum number of rows in a full batch. Each batch rewrites the queue, so a long queue is
/// settled in a few large batches.
const MIN_BATCH: usize = 2500;
const BATCHES: usize = 4;

/// The state of one run, while it holds the drain lock.
pub struct Run<'a> {
    pub app: &'a App,
    pub request: &'a Request,
    pub lock: &'a DrainLock,
    pub summary: &'a mut Summary,
    pub examiner: Examiner<'a>,
    pub pass: Pass,
    pub sessions: Sessions,
    /// The settlement of the outcomes that needed no call and have not been written yet.
    pub batch: Settlement,
    long_pass: Option<LongPass>,
    known: WaitingTranscripts,
}

impl<'a> Run<'a> {
    pub fn start(
        app: &'a App,
        request: &'a Request,
        lock: &'a DrainLock,
        summary: &'a mut Summary,
    ) -> Result<Self> {
        interrupt::catch_signals()?;
        // Taking the lock finishes any interrupted settlement, which every later step relies on.
        let queue_lock = QueueLock::take(&app.state)?;
        let examiner = Examiner::for_run(app)?;
        app.state
            .cursors
            .import(examiner.unimported(), &queue_lock)?;
        Ok(Self {
            app,
            request,
            lock,
            summary,
            examiner,
            pass: Pass::new(request, app.settings(), &app.state),
            sessions: Sessions::default(),
            batch: Settlement::default(),
            long_pass: None,
            known: WaitingTranscripts::default(),
        })
    }

    /// Settles the attempts that an earlier run left open, using a complete answer without a new
    /// call. They count toward neither this run's call cap nor its one try for each transcript.
    pub(super) fn recover(&mut self) -> Flow {
        let attempts = &self.app.state.attempts;
        for attempt in attempts.list_open()? {
            info!(
                "recovering attempt {} for {}",
                attempt.id,
                attempt.entry.transcript.display()
            );
            let writer = writer::named(&attempt.writer)?;
            let reply = writer.recover(&attempt, &attempts.spool(&attempt.id))?;
            let settled = call::store_and_settle(
                self.app,
                &mut self.examiner,
                writer,
                &attempt,
                &reply,
                None,
            )?;
            self.report(settled.result)?;
        }
        Ok(())
    }

    pub(super) fn check_debounce(&self) -> Flow {
        Ok(self
            .request
            .check_debounce(self.app.settings(), &self.app.state.last_run)?)
    }

    pub(super) fn forget_closed_quotas(&self) -> Result<()> {
        for account in AllGates::read(&self.app.config, &self.app.state)?.forget_closed_quotas() {
            let state = &self.app.state;
            state
                .quota
                .remove_readings(&account, &QueueLock::take(state)?)?;
        }
        Ok(())
    }

    /// Reads the queue and returns this run's agenda. A run over the whole queue also restarts the
    /// debounce.
    pub fn take_queue(&mut self) -> Result<Agenda> {
        let lines = pass::lines_for(self.request, self.app.state.queue.lines()?);
        self.sessions = Sessions::of(self.request, &lines);
        let writers = writer::configured(self.app.settings());
        if writers.iter().all(|writer| writer.is_free())
            && !self.app.state.hub.is_joined(&self.app.config)
        {
            self.long_pass = LongPass::for_line_count(lines.len());
        }
        if self.request.entries.is_empty()
            && (!lines.is_empty() || self.app.state.hub.is_joined(&self.app.config))
        {
            self.app.state.last_run.write(clock::now())?;
        }
        wait_for_late_writes(&lines, self.app.settings());
        self.known = self.app.state.waiting.load().unwrap_or_default();
        Ok(Agenda::new(lines, &self.known, self.app.settings()))
    }

    /// Reads the gates, and ends the run unless the budgets, the quota, the breaker and the pacing
    /// allow some call.
    pub(super) fn open_gates(&self) -> Flow<AllGates<'a>> {
        let all = AllGates::read(&self.app.config, &self.app.state)?;
        let gates = &all.first;
        let state = &self.app.state;
        if gates.spend.calls > 0 {
            state.spent.raise(
                gates.now.date_naive(),
                gates.spend.today(),
                &QueueLock::take(state)?,
            )?;
        }
        if let Some(hold) = all.hold(self.request.force) {
            return Err(hold.into());
        }
        state.quota.deferral.remove()?;
        let spend = &gates.spend;
        info!(
            target: UNSCRUBBED_TARGET,
            "today_count={} (successes={} failures={}) headroom={} run_max={}",
            spend.calls,
            spend.successes,
            spend.failures,
            gates.calls_left_today(),
            self.max_calls(gates),
        );
        Ok(all)
    }

    /// Returns the most charged calls that this run can make, given the daily and per-run caps.
    fn max_calls(&self, gates: &Gates<'_>) -> u64 {
        let by_the_day = self
            .pass
            .calls_charged
            .saturating_add(gates.calls_left_today());
        by_the_day.min(self.pass.max_calls.unwrap_or(u64::MAX))
    }

    pub(super) fn examine(&mut self, line: &QueueLine) -> Flow<Need> {
        let need = self.examiner.examine(line, &self.sessions);
        // An interrupt stops the reading early, so the slice may be partial.
        self.check_interrupt()?;
        if let Need::Call(job) = &need {
            agenda::cache_job_facts(&mut self.known, job);
        }
        Ok(need)
    }

    /// Decides the next step for a line. Before a call, writes the batch and reads the gates again.
    pub(super) fn next_step(&mut self, need: Need, gates: &mut AllGates<'a>) -> Flow<PassStep> {
        if let Need::Call(job) = &need
            && self.pass.closing_hold(&job.account()).is_none()
        {
            self.write_batch()?;
            gates.refresh(&self.app.config, &self.app.state, job)?;
        }
        Ok(self.pass.next_step(need, gates))
    }

    pub fn check_interrupt(&self) -> Flow {
        if interrupt::requested() {
            return Err(Hold::new(Cause::Interrupted, "told to stop", None).into());
        }
        Ok(())
    }

    /// Adds an outcome that needed no call to the batch.
    pub fn settle_without_call(
        &mut self,
        line: &QueueLine,
        verdict: &Verdict,
        queue_length: usize,
    ) -> Flow {
        if verdict.was_read {
            self.log_entry(line);
        }
        for message in &verdict.log {
            info!("  {message}");
        }
        if let Some(session) = &verdict.session_to_confirm {
            let lock = QueueLock::take(&self.app.state)?;
            self.examiner.invalidate_index();
            call::confirm_session_notes(&self.app.notebook, session, &lock);
        }
        let settled = self.examiner.settle(&SettleInput::of_line(line, verdict));
        self.pass.record_settled(&settled);
        self.batch.merge(settled.settlement);
        if self.batch.rows.len() >= MIN_BATCH.max(queue_length / BATCHES) {
            self.write_batch()?;
        }
        self.report(settled.result)
    }

    pub fn write_batch(&mut self) -> Result<()> {
        if self.batch.rows.is_empty() {
            return Ok(());
        }
        let lock = QueueLock::take(&self.app.state)?;
        let batch = std::mem::take(&mut self.batch);
        require_still_queued(&batch, &self.app.state.queue, &lock)?;
        match &mut self.long_pass {
            Some(pass) => pass.settle(batch, &lock)?,
            None if batch.submissions.is_empty() => lock.settle_before_checkpoint(batch)?,
            None => lock.settle(batch)?,
        }
        self.examiner.forget_unsaved_cursors();
        Ok(())
    }

    /// Writes the pending batch and the long pass's deferred queue removals.
    fn flush(&mut self) -> Result<()> {
        self.write_batch()?;
        if let Some(pass) = self.long_pass.take() {
            pass.finish(&QueueLock::take(&self.app.state)?)?;
        }
        QueueLock::take(&self.app.state)?.checkpoint()
    }

    /// Reserves a call, makes it, stores its notes and settles it.
    pub fn call_writer(
        &mut self,
        line: &QueueLine,
        job: &Job,
        attempt: &Attempt,
        gates: &Gates<'_>,
    ) -> Flow {
        let state = &self.app.state;
        let queue_lock = QueueLock::take(state)?;
        // `queue drop` may have removed the line since the run began.
        if !state.queue.contains(line, &queue_lock)? {
            return Ok(());
        }
        if !job.writer.is_free() {
            info!(
                "[entry {}/{}]",
                self.pass.calls_charged + 1,
                self.max_calls(gates)
            );
            state.attempts.reserve(attempt, &queue_lock)?;
        }
        drop(queue_lock);
        self.log_entry(line);
        call::report_slice(
            self.app.settings(),
            &self.app.state.errors,
            &self.app.scrubber,
            job,
        );

        let reply = job.writer.call(&Call {
            attempt,
            prompt: &job.prompt,
            settings: self.app.settings(),
            variables: profiles::call_variables(job.writer, job.profile.as_deref(), state),
            cues: self.examiner.cues(),
            spool: &state.attempts.spool(&attempt.id),
            lock: self.lock,
        })?;
        let settled = call::store_and_settle(
            self.app,
            &mut self.examiner,
            job.writer,
            attempt,
            &reply,
            self.long_pass.as_mut(),
        )?;
        self.pass.record_settled(&settled);
        self.report(settled.result)
    }

    fn log_entry(&self, line: &QueueLine) {
        let Some(entry) = &line.entry else { return };
        info!(
            "  process: session={} trigger={} retries={} transcript={}",
            entry.session.as_deref().unwrap_or("unknown"),
            entry
                .trigger
                .as_ref()
                .map_or("unknown".into(), Trigger::to_string),
            self.examiner.tries(&entry.transcript).retries,
            entry.transcript.display(),
        );
    }

    /// Adds a result to the summary, and closes its account if the next call would fail the same
    /// way.
    fn report(&mut self, result: EntryResult) -> Flow {
        let closed = self.pass.close_after(&result);
        self.summary.results.push(result);
        Ok(closed?)
    }

    /// Writes the pending settlements, and records each account's hold and what ended the run.
    pub(super) fn halt(&mut self, halt: Option<Halt>) -> Result<()> {
        self.flush()?;
        let holds = self.pass.take_holds().into_iter().map(Halt::Held);
        for halt in holds.chain(halt) {
            stop::record(
                &self.app.config,
                &self.app.state,
                &self.app.scrubber,
                halt,
                self.summary,
            )?;
        }
        Ok(())
    }

    /// Finishes the run: updates the markers of queued sessions, logs the summary, hands new notes
    /// off to reflect and prunes old state.
    pub(super) fn finish(self) -> Flow {
        let Self {
            app,
            summary,
            lock,
            examiner,
            known,
            ..
        } = self;
        drop(examiner);
        let waiting = app.state.queue.lines()?;
        for entry in entries(&waiting) {
            if let Some(session) = &entry.session {
                app.state.markers.mark_undrained(session);
            }
        }
        agenda::save(&app.state.waiting, known, &waiting);
        summary.log(waiting.len());

        let has_stored = summary.count(Outcome::is_success) > 0;
        if has_stored && !app.settings().skip_reindex && reflect_cli(&app.config).is_none() {
            info!(target: UNSCRUBBED_TARGET, "reindex SKIP: 'reflect' CLI not on PATH");
        }
        if !interrupt::requested() {
            handoff::deliver(&app.config, &app.state, &app.notebook, &app.scrubber, lock)?;
            withheld::record_turns(&app.state.hook_facts, &app.state.markers)?;
            let exists = |transcript: &Path| transcripts::locate(transcript).exists();
            prune::prune(
                &app.state,
                &app.notebook.folders(),
                exists,
                || Questions::new(&app.state.root).prune(clock::now()),
                clock::now(),
                lock,
            )?;
        }
        // Like reflect, log no "drain end" line if the daily cap kept the run from starting.
        let met_the_cap = summary
            .stopped
            .as_ref()
            .is_some_and(|hold| hold.cause == Cause::DailyCap);
        if !(met_the_cap && summary.results.is_empty()) {
            info!(target: UNSCRUBBED_TARGET, "──── drain end ────");
        }
        Ok(())
    }
}

/// Waits for a harness that may still be writing a session that has just ended.
fn wait_for_late_writes(lines: &[QueueLine], settings: &Settings) {
    let mut wait = Duration::ZERO;
    for entry in entries(lines) {
        if entry.is(&Trigger::SessionEnd)
            && let Some(harness) = entry
                .harness
                .as_ref()
                .and_then(|name| harness::named(&name.0))
            && let Some(age) = entry
                .queued_at
                .and_then(|queued| clock::age(queued, clock::now()))
        {
            let late_writes = Profile::from_environment(harness)
                .layout(settings)
                .late_writes;
            wait = wait.max(late_writes.saturating_sub(age));
        }
    }
    let until = Instant::now() + wait;
    while Instant::now() < until && !interrupt::requested() {
        std::thread::sleep(Duration::from_millis(20));
    }
}

/// Fails if `queue drop` has removed a line that the batch would submit.
pub fn require_still_queued(
    batch: &Settlement,
    queue: &Queue,
    _lock: &QueueLock<'_>,
) -> Result<()> {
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
