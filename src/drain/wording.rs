//! The message and the log lines for each outcome of a call. Many match reflect's exactly.

use super::judge::{FinishedCall, Verdict};
use super::writer::reply::{Fault, Reply};
use crate::config::Settings;
use crate::session::harness;
use crate::store::errors::kind::ErrorKind;
use crate::store::ledger::outcome::{Outcome, TIMEOUT_EXIT};
use crate::store::queue::counters::Tries;
use crate::sys::{clock, platform};

/// Builds the verdict, with its message and log lines, for a call's outcome. `said` is the scrubbed
/// start of the writer's output, or a summary of what was stored.
pub fn verdict(
    outcome: Outcome,
    called: &FinishedCall<'_>,
    tries: &Tries,
    said: &str,
    settings: &Settings,
) -> Verdict {
    let spent = called.reply.spent.unwrap_or_default();
    let tokens = spent.usage.total();
    let turns = spent.turns;
    let usage = format!("turns={turns} cost=${} tokens={tokens}", spent.cost_usd);
    let new = |message: String| Verdict::new(outcome, message);
    let logged = |message: String| Verdict::logged(outcome, message);
    let silent = |code: i32| {
        let message = called.writer.describe_no_output(code, said);
        let line = format!(
            "{message}; retry={}/{}",
            tries.timeouts, settings.timeout_retries
        );
        new(message).logged_as(line)
    };

    match outcome {
        Outcome::Ok => new(said.into()).logged_as(format!("OK {usage} result={said}")),
        Outcome::PartialMaxTurns => new(format!(
            "max_turns after {turns} turns; treated as terminal partial progress"
        ))
        .logged_as(format!(
            "partial terminal: terminal=max_turns {usage}; removing from queue"
        )),
        Outcome::QuarantineOversized => new(format!("writer rejected input as oversized: {said}"))
            .logged_as(format!(
                "SIZE QUARANTINE: writer rejected the input as too large (no tokens spent, no \
                 daily budget consumed); archiving transcript. writer_result={said}"
            )),
        Outcome::PoisonWriterDrift => {
            let count = tries.streak.len();
            let classes = tries.streak.join(",");
            new(format!(
                "writer_drift: {count} consecutive invalid writer outputs (categories: {classes})"
            ))
            .logged_as(format!(
                "WRITER RESPAWN (writer_drift): {count} consecutive invalid outputs, \
                 categories=[{classes}]; killing writer + archiving transcript. \
                 writer_result={said}"
            ))
        }
        Outcome::PoisonTimeout => {
            let mut verdict = silent(TIMEOUT_EXIT);
            let warning = format!(
                "timeout/no-output exhausted after {} attempt(s)",
                tries.timeouts
            );
            verdict
                .warnings
                .push((ErrorKind::TimeoutExhausted, warning));
            verdict
                .logged_as("TIMEOUT quarantine: no-output timeout exhausted; archiving transcript")
        }
        Outcome::FailNoOutput(code) if said.is_empty() => silent(code),
        Outcome::FailNoOutput(code) => silent(code).logged_as(format!("stderr: {said}")),
        Outcome::PoisonBudget => {
            let message = format!("run used {tokens} tokens (> {})", settings.token_max);
            let line = format!("BUDGET poison: {message}; archiving transcript");
            new(message).logged_as(line)
        }
        Outcome::FailIsError => {
            let reason = &called.reply.terminal_reason;
            new(format!("the writer reported an error: {said}")).logged_as(format!(
                "claude reported is_error=true terminal={reason} result={said}"
            ))
        }
        Outcome::FailExit(code) => new(format!("the writer exited with {code}: {said}")).logged_as(
            format!("claude -p exit={code} (but is_error=false; treating as soft fail)"),
        ),
        Outcome::FailUnknownCommand => new(format!(
            "drain produced no model turns; plugin command likely unresolved: {said}"
        ))
        .logged_as(format!(
            "NO-OP RUN (exit=0, turns=0, tokens={tokens}): model never reached: {said}"
        )),
        Outcome::FailInvalidOutput => logged(format!("unusable answer: {said}")),
        Outcome::FailInterrupted => logged(
            "the drain was stopped during the call; it is charged, since it may have been billed"
                .into(),
        ),
        Outcome::FailStore => logged(format!(
            "the answer is saved, but its notes could not be stored: {said}"
        )),
        Outcome::Discarded => {
            logged("it was dropped during the call, so the answer is discarded".into())
        }
        Outcome::FailAuth => Verdict {
            fix: Some(login_fix(called)),
            ..logged(format!("the writer is not logged in: {said}"))
        },
        Outcome::FailBilling => logged(format!("the writer's account has no credit: {said}")),
        Outcome::FailInstall => logged(format!("the writer cannot run: {said}")),
        Outcome::FailProvider => Verdict {
            fix: limit_fix(called.reply),
            ..logged(format!("the provider did not answer: {said}"))
        },
        // A call never ends in one of these outcomes.
        Outcome::QuotaDeferred
        | Outcome::Submitted
        | Outcome::Stale
        | Outcome::SkipOwnRun
        | Outcome::SkipNoSignal
        | Outcome::SkipNoNewTurns
        | Outcome::SkipExcluded
        | Outcome::SkipDisabled
        | Outcome::SkipErased
        | Outcome::SkipHeadless
        | Outcome::SkipDropped
        | Outcome::Poison
        | Outcome::QuarantineMalformed
        | Outcome::QuarantineUnknownFormat
        | Outcome::QuarantineUnknownProject
        | Outcome::QuarantineSkillRefresh
        | Outcome::FailUnreadable => logged(said.into()),
    }
}

/// Returns advice on logging in again. For a profile other than the main one, the advice includes
/// the environment variable that selects it.
fn login_fix(called: &FinishedCall<'_>) -> String {
    let fix = called.writer.fix_for(ErrorKind::Auth);
    match (
        &called.attempt.profile,
        harness::named(called.writer.account()),
    ) {
        (Some(folder), Some(harness)) => {
            format!(
                "with {}={}, {fix}",
                harness.folder_variable(),
                platform::for_shell(folder)
            )
        }
        _ => fix,
    }
}

/// Returns advice on when work resumes, if the provider refused the call because of a usage limit.
fn limit_fix(reply: &Reply) -> Option<String> {
    let mut is_limited = reply.fault() == Some(Fault::Limit);
    let mut resets = None;
    for reading in reply.quota.values() {
        if reading.is_rejected() {
            is_limited = true;
            resets = resets.max(reading.resets());
        }
    }
    match resets {
        Some(time) => Some(format!("wait; work resumes at {}", clock::stamp(time))),
        None if is_limited => Some("wait; work resumes when the limit resets".into()),
        None => None,
    }
}
