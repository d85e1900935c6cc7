//! The dry run: what a run would do with each entry if every call succeeded. It makes the run's own
//! decisions, and keeps their results in memory. It takes no lock and writes only to the log.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::Serialize;
use serde_with::SerializeDisplay;
use strum::Display;
use tracing::info;

use super::agenda::Agenda;
use super::examine::{Examiner, Need};
use super::gates::accounts::AllGates;
use super::gates::hold::{Cause, Hold};
use super::job::Job;
use super::judge::{StoreResult, Verdict};
use super::pass::{self, Pass, PassStep, Sessions};
use super::settle::{SettleInput, Settled};
use super::steps::{self, JobStore};
use super::summary::Summary;
use super::writer::reply::Reply;
use super::{Request, writer};
use crate::app::App;
use crate::config::Settings;
use crate::notes::learn::revise::Applied;
use crate::session::cascade::cues::Cues;
use crate::store::attempt::{Attempt, Attempts};
use crate::store::breaker::Breaker;
use crate::store::drain_lock::{DrainLock, LockHolder};
use crate::store::ledger::outcome::{Outcome, QueueEffect};
use crate::store::queue::counters::Tries;
use crate::store::queue::entry::QueueLine;
use crate::store::queue::format;
use crate::store::{State, damage, journal};
use crate::sys::text;

/// What a dry run predicts for one entry.
#[derive(Serialize)]
pub struct Planned {
    pub transcript: PathBuf,
    pub action: PlannedAction,
    pub detail: String,
    pub prompt_chars: usize,
    pub estimated_tokens: u64,
    /// The gate that would leave this entry for a later run.
    pub waits_for: Option<Cause>,
}

impl Planned {
    fn measure(&mut self, job: &Job) {
        self.prompt_chars = text::char_count(&job.prompt);
        if !job.writer.is_free() {
            self.estimated_tokens = writer::estimate_tokens(&job.prompt);
        }
    }
}

#[derive(Clone, Copy, PartialEq, Display, SerializeDisplay)]
#[strum(serialize_all = "lowercase")]
pub enum PlannedAction {
    Send,
    /// Leave the entry in the queue, untried.
    Keep,
    /// Record this outcome, which needs no call.
    #[strum(to_string = "{0}")]
    Record(Outcome),
}

struct DryRunPlanner<'a> {
    app: &'a App,
    examiner: Examiner<'a>,
    gates: AllGates<'a>,
    pass: Pass,
    plan: Vec<Planned>,
    /// The first hold that would stop the run. Planning continues, to show the entries that would
    /// wait.
    hold: Option<Hold>,
    removed: usize,
}

pub fn plan(app: &App, request: &Request, summary: &mut Summary) -> Result<()> {
    damage::check(&app.state.root)?;
    let mut planner = DryRunPlanner {
        app,
        examiner: Examiner::new(app)?,
        gates: AllGates::with_open_attempts(&app.config, &app.state, &[])?,
        pass: Pass::new(request, app.settings(), &app.state),
        plan: Vec::new(),
        hold: Hold::switched_off(&app.config, &app.state.pause),
        removed: 0,
    };
    let mut queue = queue_with(request, &app.state)?;
    if super::has_work(app, request)? || !queue.is_empty() {
        if let LockHolder::Live { pid, .. } = app.state.drain_lock.holder() {
            planner.stop(Hold::locked(Some(pid)));
            // The open attempts are that drain's calls, and count against the budgets.
            planner.gates = AllGates::read(&app.config, &app.state)?;
        } else {
            queue = planner.recover(queue)?;
        }
        if let Err(hold) = request.check_debounce(app.settings(), &app.state.last_run) {
            planner.stop(hold);
        }
        planner.plan_lines(request, pass::lines_for(request, queue))?;
    }

    if let Some(hold) = &planner.hold {
        info!("DRY_RUN=1 → would have stopped: {}", hold.reason);
    }
    info!(
        "DRY_RUN=1 → queue left untouched ({} entries would have been removed)",
        planner.removed
    );
    summary.plan = planner.plan;
    summary.stopped = planner.hold.or(planner.pass.take_holds().pop());
    summary.receiver = Some(app.scrubber.clean(&describe_destinations(app.settings())));
    for warning in &app.config.warnings {
        summary.warnings.push(app.scrubber.clean(warning));
    }
    Ok(())
}

/// Describes where slices are sent, as the end of the sentence "Each excerpt …".
fn describe_destinations(settings: &Settings) -> String {
    let mut words = String::new();
    for (harness, writer) in &settings.writer_for.0 {
        let (name, destination) = (
            <&str>::from(harness),
            writer::of(*writer).destination(settings),
        );
        words += &format!("of a {name} session {destination}. Each other one ");
    }
    words + &writer::of(settings.writer).destination(settings)
}

/// Returns the queue's lines as they would be after the sweep and the request had added theirs.
fn queue_with(request: &Request, state: &State) -> Result<Vec<QueueLine>> {
    let known = state.waiting.load().unwrap_or_default();
    let mut lines = state.queue.lines()?;
    for entry in &request.swept {
        lines.push(format::line_of(entry)?);
    }
    for entry in pass::to_queue(request, &lines, &known) {
        lines.push(format::line_of(&entry)?);
    }
    Ok(lines)
}

impl DryRunPlanner<'_> {
    fn stop(&mut self, hold: Hold) {
        self.hold.get_or_insert(hold);
    }

    /// Plans the settling of the calls that a killed run left open. Returns the resulting queue.
    fn recover(&mut self, mut queue: Vec<QueueLine>) -> Result<Vec<QueueLine>> {
        for attempt in self.attempts().list_open()? {
            let Some(settled) = steps::recover(self.app, self, attempt)? else {
                continue;
            };
            let outcome = settled.result.outcome;
            self.add(&settled, PlannedAction::Record(outcome)).detail =
                "a call that an earlier run left open".into();
            if let Err(hold) = self.pass.close_after(&settled.result) {
                self.stop(hold);
            }
            queue = journal::edit(queue, settled.job.edit.as_slice()).queue;
        }
        Ok(queue)
    }

    fn plan_lines(&mut self, request: &Request, lines: Vec<QueueLine>) -> Result<()> {
        let sessions = Sessions::of(request, &lines);
        if request.force {
            self.gates.forget_closed_quotas();
        }
        if !lines.is_empty()
            && let Some(hold) = self.gates.hold(request.force)
        {
            self.stop(hold);
        }
        let known = self.app.state.waiting.load().unwrap_or_default();
        let mut agenda = Agenda::new(request, lines, &known, self.app.settings());
        while let Some((line, lane)) = &agenda.pop() {
            if self.pass.has_tried(line) {
                self.push(line.name(), PlannedAction::Keep).detail =
                    "its transcript has had its one try of this run".into();
                continue;
            }
            let need = self.examiner.examine(line, &sessions);
            if matches!(&need, Need::Call(job) if agenda.defer(line, *lane, job)) {
                continue;
            }
            if let Need::Call(job) = &need {
                self.gates.include(
                    &self.app.config,
                    &self.app.state,
                    job.writer,
                    job.profile.as_deref(),
                );
            }
            match self.pass.next_step(need, &self.gates) {
                PassStep::Settle(verdict) => self.settle_without_call(line, &verdict),
                PassStep::Call(job) => self.call_writer(line, &job)?,
                PassStep::Wait { hold, job } => self.wait(line, &job, hold)?,
            }
        }
        Ok(())
    }

    fn settle_without_call(&mut self, line: &QueueLine, verdict: &Verdict) {
        let settled = self
            .examiner
            .settle(&SettleInput::of_line(line, verdict), Breaker::default());
        self.pass.record_settled(&settled);
        self.add(&settled, PlannedAction::Record(verdict.outcome))
            .detail = settled.result.detail.clone();
        if self.hold.is_none() {
            log_verdict(verdict);
        }
    }

    /// Plans a job that a gate holds. While other writers can still be called, the job is not
    /// simulated, so that it uses none of their budget.
    fn wait(&mut self, line: &QueueLine, job: &Job, hold: Hold) -> Result<()> {
        let cause = hold.cause;
        if let Err(hold) = self.pass.close(&job.account(), hold) {
            self.stop(hold);
        }
        if self.hold.is_some() {
            return self.call_writer(line, job);
        }
        let planned = self.push(job.entry.subject.name(), PlannedAction::Send);
        planned.measure(job);
        planned.waits_for = Some(cause);
        Ok(())
    }

    fn call_writer(&mut self, line: &QueueLine, job: &Job) -> Result<()> {
        let settings = self.app.settings();
        let attempt = job.attempt(line, self.gates.for_account(&job.account()), settings);
        let Some(settled) = steps::execute(self.app, self, job, attempt)? else {
            return Ok(());
        };
        self.pass.record_settled(&settled);

        let planned = self.add(&settled, PlannedAction::Send);
        planned.measure(job);
        let tokens = planned.estimated_tokens;
        if self.hold.is_none() {
            let called = job.writer.describe_call(settings, &job.entry);
            let path = job.entry.subject.name().display();
            info!("DRY_RUN=1 → would have called: {called} {path} (about {tokens} tokens)");
        }
        Ok(())
    }

    fn add(&mut self, settled: &Settled, action: PlannedAction) -> &mut Planned {
        if self.hold.is_none() && !settled.result.outcome.effects().queue.stays_queued() {
            self.removed += 1;
        }
        self.push(&settled.result.transcript, action)
    }

    fn push(&mut self, transcript: &Path, action: PlannedAction) -> &mut Planned {
        self.plan.push_mut(Planned {
            transcript: transcript.to_owned(),
            action,
            detail: String::new(),
            prompt_chars: 0,
            estimated_tokens: 0,
            waits_for: self.hold.as_ref().map(|hold| hold.cause),
        })
    }
}

/// The store of a dry run, which settles in memory, as if the notes had been stored.
impl JobStore for DryRunPlanner<'_> {
    fn attempts(&self) -> &Attempts {
        &self.app.state.attempts
    }

    fn writer_access(&self) -> Option<(&DrainLock, &Cues)> {
        None
    }

    fn reserve(&mut self, _: &Job, _: &Attempt) -> Result<bool> {
        Ok(true)
    }

    fn save_answer(&mut self, attempt: &mut Attempt, _: &Reply) -> Result<Option<Tries>> {
        Ok(Some(self.examiner.tries(attempt.entry.subject.name())))
    }

    fn store_notes(&mut self, _: &Attempt, reply: &Reply) -> Result<StoreResult> {
        Ok(match reply.answer() {
            Some(_) => StoreResult::Applied(Applied::default()),
            None => StoreResult::NoAnswer,
        })
    }

    fn settle(&mut self, input: &SettleInput<'_>) -> Result<Option<Settled>> {
        let Some(called) = input.call else {
            return Ok(Some(self.examiner.settle(input, Breaker::default())));
        };
        let breaker = match self.gates.find(&called.account()) {
            Some(gates) => gates.breaker.clone(),
            None => called.saved_breaker(&self.app.state.breakers),
        };
        let settled = self.examiner.settle(input, breaker);
        self.gates
            .apply_settlement(&settled.effects, &called.reply.quota);
        Ok(Some(settled))
    }
}

fn log_verdict(verdict: &Verdict) {
    let outcome = verdict.outcome;
    for message in &verdict.log {
        info!("  {message}");
    }
    if let Some((severity, kind)) = outcome.effects().error {
        info!(
            "DRY_RUN=1 → would have raised {severity}/{kind}: {}",
            verdict.message
        );
    }
    info!("DRY_RUN=1 → would have recorded cost event: outcome={outcome} entries=0");
    if outcome.effects().queue == QueueEffect::Archive {
        info!("DRY_RUN=1 → would have archived to the poison file");
    }
}
