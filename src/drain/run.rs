//! A drain that holds the lock: its recovery, its pass over the queue and its last steps.

use std::collections::{BTreeSet, HashSet};
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::Result;
use tracing::info;

use super::agenda::{self, Agenda};
use super::examine::Need;
use super::file_store::FileStore;
use super::gates::Gates;
use super::gates::accounts::AllGates;
use super::gates::hold::{Cause, Hold};
use super::job::Job;
use super::judge::Verdict;
use super::pass::{self, Pass, PassStep, Sessions};
use super::settle::{SettleInput, Settled};
use super::steps::{self, JobStore};
use super::summary::Summary;
use super::{Flow, Halt, Progress, Request, stop};
use crate::app::App;
use crate::config::Settings;
use crate::ids::{LineId, NoteId};
use crate::notes::guard::step_down;
use crate::notes::tidy::question_files::Questions;
use crate::notes::undo;
use crate::reflect::handoff;
use crate::session::cascade::withheld;
use crate::session::harness;
use crate::session::harness::transcripts::{self, Profile};
use crate::session::record::events::NoteEvent;
use crate::store::attempt::Attempt;
use crate::store::drain_lock::DrainLock;
use crate::store::handoff::reflect_cli;
use crate::store::journal::QueueLock;
use crate::store::ledger::outcome::Outcome;
use crate::store::logs::UNSCRUBBED_TARGET;
use crate::store::prune;
use crate::store::queue::entry::{QueueLine, Trigger, entries};
use crate::store::queue::format;
use crate::store::queue::priority::WaitingTranscripts;
use crate::sys::{clock, interrupt};

/// The state of one run, while it holds the drain lock.
pub struct Run<'a> {
    pub app: &'a App,
    pub request: &'a Request,
    pub summary: &'a mut Summary,
    pub files: FileStore<'a>,
    pub pass: Pass,
    pub sessions: Sessions,
    known: WaitingTranscripts,
    /// The lines of the agenda that are not in the queue yet.
    unqueued: HashSet<LineId>,
    /// The notes whose guards were overridden in the sessions that this run has settled.
    overridden: BTreeSet<NoteId>,
}

impl<'a> Run<'a> {
    pub fn start(
        app: &'a App,
        request: &'a Request,
        lock: &'a DrainLock,
        summary: &'a mut Summary,
    ) -> Result<Self> {
        interrupt::catch_signals()?;
        Ok(Self {
            app,
            request,
            summary,
            files: FileStore::open(app, lock)?,
            pass: Pass::new(request, app.settings(), &app.state),
            sessions: Sessions::default(),
            known: WaitingTranscripts::default(),
            unqueued: HashSet::new(),
            overridden: BTreeSet::new(),
        })
    }

    /// Settles the attempts that an earlier run left open, using a complete answer without a new
    /// call. They count toward neither this run's call cap nor its one try for each transcript.
    pub(super) fn recover(&mut self) -> Flow {
        for attempt in self.app.state.attempts.list_open()? {
            if let Some(settled) = steps::recover(self.app, &mut self.files, attempt)? {
                self.report(settled)?;
            }
        }
        // A call that an earlier run left cut off is no part of what the user has approved now.
        if self.request.approval.is_some() {
            let results = &mut self.summary.results;
            results.retain(|result| result.outcome != Outcome::FailInterrupted);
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

    /// Restarts the debounce, unless the run is only for some entries.
    pub fn restart_debounce(&self) -> Result<()> {
        if self.request.entries.is_empty() {
            self.app.state.last_run.write(clock::now())?;
        }
        Ok(())
    }

    /// Tries each entry of the agenda once, as far as the gates allow.
    pub(super) fn work_through(
        &mut self,
        mut agenda: Agenda,
        progress: &mut dyn FnMut(Progress<'_>),
    ) -> Flow {
        let mut gates = self.open_gates()?;
        while let Some((line, lane)) = agenda.pop() {
            if self.pass.should_skip(&line, lane) {
                continue;
            }
            progress(agenda.progress(&line, &self.summary.results));
            let need = self.examine(&line)?;
            if matches!(&need, Need::Call(job) if agenda.defer(&line, lane, job)) {
                continue;
            }
            match self.next_step(need, &mut gates)? {
                PassStep::Settle(verdict) => {
                    self.queue_now(&line)?;
                    self.settle_without_call(&line, &verdict)?;
                }
                PassStep::Call(job) => {
                    self.queue_now(&line)?;
                    let gates = gates.for_account(&job.account());
                    let attempt = Attempt {
                        is_approved: self.request.has_own_budget(),
                        ..job.attempt(&line, gates, self.app.settings())
                    };
                    self.call_writer(&line, &job, attempt, gates)?;
                }
                PassStep::Wait { hold, job } => self.pass.close(&job.account(), hold)?,
            }
        }
        self.check_interrupt()
    }

    /// Reads the queue and returns this run's agenda.
    pub fn take_queue(&mut self) -> Result<Agenda> {
        self.known = self.app.state.waiting.load().unwrap_or_default();
        let mut lines = self.app.state.queue.lines()?;
        if self.request.has_own_budget() {
            for entry in pass::to_queue(self.request, &lines, &self.known) {
                let line = format::line_of(&entry)?;
                self.unqueued.insert(line.id.clone());
                lines.push(line);
            }
        }
        let lines = pass::lines_for(self.request, lines);
        self.sessions = Sessions::of(self.request, &lines);
        self.files.queue_length = lines.len();
        wait_for_late_writes(&lines, self.app.settings());
        Ok(Agenda::new(
            self.request,
            lines,
            &self.known,
            self.app.settings(),
        ))
    }

    /// Adds a line of the agenda to the queue, if it is not there yet.
    fn queue_now(&mut self, line: &QueueLine) -> Result<()> {
        match &line.entry {
            Some(entry) if self.unqueued.remove(&line.id) => self
                .app
                .state
                .queue
                .append_synced(std::slice::from_ref(entry)),
            _ => Ok(()),
        }
    }

    /// Reads the gates, and ends the run unless the budgets, the quota, the breaker and the pacing
    /// allow some call.
    fn open_gates(&self) -> Flow<AllGates<'a>> {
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

    fn examine(&mut self, line: &QueueLine) -> Flow<Need> {
        let need = self.files.examiner.examine(line, &self.sessions);
        // An interrupt stops the reading early, so the slice may be partial.
        self.check_interrupt()?;
        if let Need::Call(job) = &need {
            agenda::cache_job_facts(&mut self.known, job);
        }
        Ok(need)
    }

    /// Decides the next step for a line. Before a call, writes the batch and reads the gates again.
    fn next_step(&mut self, need: Need, gates: &mut AllGates<'a>) -> Flow<PassStep> {
        if let Need::Call(job) = &need
            && self.pass.closing_hold(&job.account()).is_none()
        {
            self.files.write_batch()?;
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
    pub fn settle_without_call(&mut self, line: &QueueLine, verdict: &Verdict) -> Flow {
        if verdict.was_read {
            self.log_entry(line);
        }
        for message in &verdict.log {
            info!("  {message}");
        }
        let settled = self.files.settle(&SettleInput::of_line(line, verdict))?;
        self.record(settled)
    }

    /// Reserves a call, makes it, stores its notes and settles it.
    pub fn call_writer(
        &mut self,
        line: &QueueLine,
        job: &Job,
        attempt: Attempt,
        gates: &Gates<'_>,
    ) -> Flow {
        if !job.writer.is_free() {
            info!(
                "[entry {}/{}]",
                self.pass.calls_charged + 1,
                self.max_calls(gates)
            );
        }
        self.log_entry(line);
        let settled = steps::execute(self.app, &mut self.files, job, attempt)?;
        self.record(settled)
    }

    /// Counts what was settled toward the pass's limits, and reports it.
    fn record(&mut self, settled: Option<Settled>) -> Flow {
        let Some(settled) = settled else {
            return Ok(());
        };
        self.pass.record_settled(&settled);
        self.report(settled)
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
            self.files.examiner.tries(entry.subject.name()).retries,
            entry.subject.name().display(),
        );
    }

    /// Adds a result to the summary, and closes its account if the next call would fail the same
    /// way.
    fn report(&mut self, settled: Settled) -> Flow {
        for session in &settled.effects.results {
            let overridden = session.events.by_event().get(&NoteEvent::Ignored);
            self.overridden
                .extend(overridden.into_iter().flatten().cloned());
        }
        let result = settled.result;
        let closed = self.pass.close_after(&result);
        self.summary.results.push(result);
        Ok(closed?)
    }

    /// Writes the pending settlements, and records each account's hold and what ended the run.
    pub(super) fn halt(&mut self, halt: Option<Halt>) -> Result<()> {
        self.files.flush()?;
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

    /// Finishes the run: steps guards down, updates the markers of queued sessions, logs the summary,
    /// hands new notes off to reflect and prunes old state.
    pub(super) fn finish(self) -> Flow {
        let Self {
            app,
            summary,
            files,
            known,
            overridden,
            ..
        } = self;
        let lock = files.lock;
        drop(files);
        if let Err(error) = step_down::apply(&app.state, &app.notebook, &overridden) {
            info!("no guard was stepped down: {error:#}");
        }
        let waiting = app.state.queue.lines()?;
        for entry in entries(&waiting) {
            if let Some(session) = &entry.session {
                app.state.sessions.mark_undrained(session);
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
            prune_state(app, lock)?;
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

/// Saves what must outlive the sessions' records, and then deletes old state.
pub(super) fn prune_state(app: &App, lock: &DrainLock) -> Result<()> {
    let (state, now) = (&app.state, clock::now());
    withheld::record_turns(&state.hook_facts, &state.sessions)?;
    let exists = |transcript: &Path| transcripts::locate(transcript).exists();
    let prune_others = || {
        Questions::new(&state.root).prune(now)?;
        undo::log::prune(&app.notebook, now)
    };
    prune::prune(
        state,
        &app.notebook.folders(),
        exists,
        prune_others,
        now,
        lock,
    )
}
