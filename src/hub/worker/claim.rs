//! Claims the next job from the hub. The claim, the gate checks and the reservation are one
//! transaction, and a member's claims run one at a time, so no number of workers can exceed a call
//! cap. A claim that is rolled back uses no budget.

use std::time::Duration;

use anyhow::{Context, Result};
use tracing::info;

use super::job_ending::{self, JobSnapshot};
use super::lanes::HubLane;
use super::saved::SavedAnswer;
use crate::app::App;
use crate::config::{Config, Settings};
use crate::drain::examine::{exclusion_verdict, out_of_retries};
use crate::drain::gates::Gates;
use crate::drain::gates::hold::Hold;
use crate::drain::job::{Job, PreparedSlice};
use crate::drain::judge::Verdict;
use crate::drain::settle::{EntryHistory, SettleInput, Settled};
use crate::drain::writer::reply::{Fault, OutputClass, Reply};
use crate::drain::writer::{self, Writer};
use crate::hub::client::Hub;
use crate::hub::client::jobs::{CallRecord, ClaimFilter, ClaimedJob, PassedJob};
use crate::hub::client::ledger::{Booking, Spending};
use crate::store::State;
use crate::store::attempt::{Attempt, Stage};
use crate::store::excerpt::Excerpt;
use crate::store::hub::HubFiles;
use crate::store::hub::origins::OriginResolver;
use crate::store::ledger::outcome::Outcome;
use crate::store::ledger::row::Bill;
use crate::store::ledger::usage::Usage;
use crate::store::queue::entry::{Entry, QueueLine};
use crate::store::queue::priority::Priority;
use crate::sys::{clock, fault};

/// The most jobs that one transaction passes over, since the member's other workers wait for it.
const MAX_PASSED: usize = 200;

/// The result of trying to claim a job.
pub(super) enum ClaimResult {
    /// No job is waiting.
    Nothing,
    Held(Hold),
    /// The job is passed over, and left for another machine or for later.
    PassedOver,
    /// The job was settled without a call. Its row reaches this machine with the hub's other rows.
    Settled(Box<Settled>),
    Reserved(Box<ReservedJob>),
    /// The lease of an earlier call has ended. The reply is its saved answer, or says that it was cut
    /// off.
    Abandoned(Box<(Attempt, Reply)>),
}

/// A claimed job whose call is reserved in the budget and has yet to be made.
pub(super) struct ReservedJob {
    /// The reserved attempt. Its prompt size does not yet include the known notes.
    pub attempt: Attempt,
    pub priority: Priority,
    pub excerpt: Excerpt,
    pub notes_revision: i64,
}

/// The claiming worker's lane, and its conditions for taking a job.
pub(super) struct Claimant<'a> {
    pub lane: &'a HubLane,
    /// Returns the hold that blocks a call of this priority, given the gates.
    pub hold_for: &'a dyn Fn(Priority, &Gates<'_>) -> Option<Hold>,
    /// Whether the job with this id has had its one try of the run.
    pub has_tried: &'a dyn Fn(&str) -> bool,
}

/// Returns the length of a job's lease, which covers the writer's timeout and the hub requests
/// before and after the call.
pub(super) fn lease(settings: &Settings) -> Duration {
    let around = settings.hub_timeout.saturating_mul(3) + Duration::from_secs(2);
    settings.timeout.saturating_add(around)
}

/// Claims jobs until one is not passed over, or `MAX_PASSED` have been. Those stay hidden, as if they
/// were leased, and are added to `passed` for the caller to show again.
pub(super) fn next(
    app: &App,
    hub: &mut Hub,
    wanted: &ClaimFilter<'_>,
    claimant: &Claimant<'_>,
    passed: &mut Vec<PassedJob>,
) -> Result<ClaimResult> {
    let mut claim = ClaimResult::Nothing;
    let hidden = hub.transaction(|hub| {
        let mut hidden = Vec::new();
        while hidden.len() < MAX_PASSED {
            let Some(claimed) = hub.claim(wanted, lease(app.settings()))? else {
                claim = ClaimResult::Nothing;
                break;
            };
            claim = decide(app, hub, &claimed, claimant)?;
            match claim {
                ClaimResult::PassedOver => hidden.push(PassedJob {
                    id: claimed.id,
                    call: claimed.call,
                }),
                // `None` rolls the claims back.
                ClaimResult::Held(_) => return Ok(None),
                _ => break,
            }
        }
        Ok(Some(hidden))
    })?;
    passed.extend(hidden.into_iter().flatten());
    Ok(claim)
}

fn decide(
    app: &App,
    hub: &mut Hub,
    claimed: &ClaimedJob,
    claimant: &Claimant<'_>,
) -> Result<ClaimResult> {
    if (claimant.has_tried)(&claimed.id) {
        return Ok(ClaimResult::PassedOver);
    }
    let places = OriginResolver::new(&app.state);
    let line = places.line(&claimed.id, &claimed.origin);
    let entry = *line.entry.clone().unwrap_or_default();
    let (excerpt, ended) = match read(app, claimed, &line, &entry) {
        Ok(read) => read,
        Err(error) => {
            let message = format!("the hub's job {} cannot be read: {error:#}", claimed.id);
            let verdict = Verdict::logged(Outcome::QuarantineMalformed, message);
            return settle(app, hub, claimed, &SettleInput::of_line(&line, &verdict));
        }
    };
    let settings = app.settings();
    let exclusion = exclusion_verdict(
        &app.state,
        &app.exclusion,
        &excerpt,
        &claimed.origin,
        &entry,
    );
    // This machine's exclusions must not drop another machine's session, or an answer that is
    // already paid for.
    if exclusion.is_some() && (ended.is_some() || !places.is_ours(&claimed.origin)) {
        return Ok(ClaimResult::PassedOver);
    }
    if let Some(abandoned) = ended {
        return Ok(ClaimResult::Abandoned(Box::new(abandoned)));
    }
    if let Some(verdict) = exclusion.or_else(|| out_of_retries(&claimed.tries, &entry, settings)) {
        return settle(app, hub, claimed, &SettleInput::of_line(&line, &verdict));
    }
    // A later slice of a session may reverse what an earlier one taught, so it waits for those
    // notes.
    if claimed.follows_another {
        return Ok(ClaimResult::PassedOver);
    }

    let priority = claimed.origin.priority();
    let prepared = PreparedSlice::of_job(entry, priority, excerpt.clone());
    let job = Job::of(app, claimant.lane.writer, prepared, || None);
    let mut with_budget = settings.clone();
    claimed.spending.budget.apply_to(&mut with_budget);
    let gates = gates_for(
        &app.config,
        &app.state,
        &with_budget,
        &job,
        &claimed.spending,
    );
    match (claimant.hold_for)(priority, &gates) {
        Some(hold) if job.profile == claimant.lane.profile => return Ok(ClaimResult::Held(hold)),
        // A job from before lanes had profiles must not close this lane's gate.
        Some(_) => return Ok(ClaimResult::PassedOver),
        None => {}
    }
    let attempt = job.attempt(&line, &gates, settings);
    reserve(app.settings(), &app.state.hub, hub, &attempt, job.writer)?;
    Ok(ClaimResult::Reserved(Box::new(ReservedJob {
        attempt,
        priority,
        excerpt,
        notes_revision: claimed.notes_revision,
    })))
}

fn reserve(
    settings: &Settings,
    hub_files: &HubFiles,
    hub: &mut Hub,
    attempt: &Attempt,
    writer: &'static dyn Writer,
) -> Result<()> {
    // If the commit's reply is lost, this spool tells the next run to take the reservation back.
    hub_files.attempts.create_spool(&attempt.id)?;
    let mut estimate = estimated_bill(attempt, writer, settings);
    if fault::is_disabled("reservation") {
        estimate = Default::default();
    }
    hub.reserve(
        attempt,
        &Booking::reservation(attempt, &estimate),
        lease(settings),
    )
}

/// Parses a job's excerpt and, if the lease of a call has ended, that call with its reply.
fn read(
    app: &App,
    claimed: &ClaimedJob,
    line: &QueueLine,
    entry: &Entry,
) -> Result<(Excerpt, Option<(Attempt, Reply)>)> {
    let excerpt: Excerpt = serde_json::from_str(&claimed.excerpt)?;
    if claimed.call.is_none() {
        return Ok((excerpt, None));
    }
    let record = claimed
        .call_record
        .as_deref()
        .context("its call has no record")?;
    let record: CallRecord = serde_json::from_str(record)?;
    let writer = writer::named(&record.writer)?;
    let prepared = PreparedSlice::of_job(entry.clone(), claimed.origin.priority(), excerpt.clone());
    let mut attempt = Attempt {
        id: record.id,
        stage: Stage::Reserved,
        started: record.started,
        line: line.id.clone(),
        entry: entry.clone(),
        writer: record.writer,
        profile: None,
        model: record.model,
        is_probe: record.is_probe,
        is_approved: false,
        prompt_chars: record.prompt_chars,
        prompt_tokens: record.prompt_tokens,
        work: Job::of(app, writer, prepared, || None).work,
    };
    let saved = claimed
        .answer
        .as_deref()
        .map(serde_json::from_str::<SavedAnswer>);
    let reply = match saved.transpose()? {
        Some(saved) => saved.restore(&mut attempt),
        None => Reply::failed(Fault::Interrupted, OutputClass::Idle, ""),
    };
    Ok((excerpt, Some((attempt, reply))))
}

fn settle(
    app: &App,
    hub: &mut Hub,
    claimed: &ClaimedJob,
    input: &SettleInput<'_>,
) -> Result<ClaimResult> {
    let seen = JobSnapshot {
        id: &claimed.id,
        origin: &claimed.origin,
        call: claimed.call.as_deref(),
        is_charged: claimed.is_charged,
        has_answer: claimed.answer.is_some(),
    };
    let past = EntryHistory::read(input, claimed.tries.clone(), &app.state);
    let settled = job_ending::settle(app, hub, &seen, &past, input, Duration::ZERO)?;
    let settled = settled.context("a claimed job has changed")?;
    let result = &settled.result;
    info!(
        "  job {}: {}: {}",
        claimed.id, result.outcome, result.detail
    );
    Ok(ClaimResult::Settled(Box::new(settled)))
}

/// Builds the job's gates from this machine's switch, quota and breaker and from the hub's
/// spend. `settings` must already hold the hub's budget.
pub fn gates_for<'a>(
    config: &'a Config,
    state: &'a State,
    settings: &'a Settings,
    job: &Job,
    spending: &Spending,
) -> Gates<'a> {
    Gates {
        settings,
        spend_now: spending.now,
        ..Gates::with_spend(
            config,
            state,
            job.writer,
            job.profile.as_deref(),
            spending.spend(),
            clock::now(),
        )
    }
}

/// Estimates a call's bill from the size of its prompt alone.
pub fn estimated_bill(attempt: &Attempt, writer: &'static dyn Writer, settings: &Settings) -> Bill {
    if writer.is_free() {
        return Bill::default();
    }
    let usage = Usage::guessed(attempt.prompt_tokens);
    Bill {
        calls: 1,
        tokens: usage.total(),
        usage,
        usd: writer.cost(usage, &attempt.model, settings),
        ..Bill::default()
    }
}
