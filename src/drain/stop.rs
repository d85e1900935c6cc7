//! Logs and records why a hold ended a run, so that the reason can be found later.

use anyhow::Result;
use tracing::info;

use super::Halt;
use super::gates::accounts::AllGates;
use super::gates::hold::Cause;
use super::judge::Verdict;
use super::settle::{self, EntryHistory, SettleInput};
use super::summary::Summary;
use crate::config::Config;
use crate::scrub::Scrubber;
use crate::store::State;
use crate::store::errors::finding::Severity;
use crate::store::errors::kind::ErrorKind;
use crate::store::journal::QueueLock;
use crate::store::ledger::outcome::Outcome;
use crate::store::logs::UNSCRUBBED_TARGET;
use crate::store::quota::Deferral;
use crate::sys::clock;

const NEAR_LIMIT: &str = "quota_near_limit";

/// Logs a `Halt::Held` and records it in the summary. Returns a `Halt::Failed` as its error.
pub(super) fn record(
    config: &Config,
    state: &State,
    scrubber: &Scrubber,
    halt: Halt,
    summary: &mut Summary,
) -> Result<()> {
    let hold = match halt {
        Halt::Held(hold) => hold,
        Halt::Failed(error) => return Err(error),
    };
    summary.stopped = Some(hold.clone());
    let reason = hold.reason;
    match hold.cause {
        Cause::Debounce => {
            info!(target: UNSCRUBBED_TARGET, "{reason}; skipping");
            mark_latest_undrained(state);
        }
        Cause::Locked => {
            info!(target: UNSCRUBBED_TARGET, "{reason}; exiting");
            mark_latest_undrained(state);
        }
        // The call that reached the per-run cap may also have used up the daily budget.
        Cause::RunCap | Cause::DailyCap | Cause::DailyUsd | Cause::DailyTokens => {
            info!(target: UNSCRUBBED_TARGET, "{reason}; exiting");
            warn_of_outage(config, state, scrubber)?;
        }
        Cause::SwitchedOff
        | Cause::MonthlyUsd
        | Cause::BackfillShare
        | Cause::OneTurnShare
        | Cause::Pacing
        | Cause::Breaker => {
            info!(target: UNSCRUBBED_TARGET, "{reason}; exiting");
        }
        Cause::Quota => defer(config, state, scrubber, reason)?,
        Cause::Fault | Cause::Interrupted => info!("aborting run: {reason}"),
    }
    Ok(())
}

/// Sets the markers of the most recently queued sessions to "still waiting", for a run that exits
/// without draining. The end hook of one of them may have started it and marked "drain started".
fn mark_latest_undrained(state: &State) {
    for entry in state.queue.last_entries() {
        if let Some(session) = &entry.session {
            state.sessions.mark_undrained(session);
        }
    }
}

fn defer(config: &Config, state: &State, scrubber: &Scrubber, detail: String) -> Result<()> {
    info!(
        "quota gate CLOSED ({detail}): deferring queue (reason={NEAR_LIMIT}); entries stay queued \
         for replay"
    );
    let gates = AllGates::read(config, state)?;
    let now = gates.first.now;
    let verdict = Verdict::new(Outcome::QuotaDeferred, format!("{NEAR_LIMIT}: {detail}"));
    state.quota.deferral.save(&Deferral {
        ts: clock::epoch(now),
        reason: NEAR_LIMIT.into(),
        detail,
        window: gates.quota().map_or("", |closed| closed.window).into(),
    })?;
    let ending = SettleInput::of_run(&verdict);
    let settled = settle::settle(
        &ending,
        &EntryHistory::default(),
        &config.settings,
        scrubber,
        now,
    );
    QueueLock::take(state)?.settle(settled.for_files())
}

fn warn_of_outage(config: &Config, state: &State, scrubber: &Scrubber) -> Result<()> {
    let all = AllGates::read(config, state)?;
    if let Some(gates) = all.iter().find(|gates| gates.is_budget_burned()) {
        info!(
            "  WARNING: today's ENTIRE budget was burned by failures (0 successes). This is an \
             outage, not throttling. Inspect: reflect-drain cost --by outcome"
        );
        let message = format!(
            "daily cap of {} consumed by {} failed entries and 0 successes",
            config.settings.daily_max, gates.spend.failures
        );
        state.errors.raise(
            Severity::Error,
            ErrorKind::BudgetAllFailures,
            &message,
            scrubber,
        );
    }
    Ok(())
}
