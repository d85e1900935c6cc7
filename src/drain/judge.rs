//! From a writer's reply and an entry's past to an outcome, and the words that report it.

use std::path::Path;

use crate::config::Settings;
use crate::model::outcome::{Outcome, TIMEOUT_EXIT};
use crate::state::counters::Counters;
use crate::writer::reply::{Fault, OutputClass, Reply, Response};

/// How an entry has fared, this call included.
pub struct Record {
    /// The classes of its unusable answers in a row.
    pub streak: Vec<String>,
    pub timeouts: u64,
    /// The call tested an open breaker, so its failure is not held against the entry.
    pub probe: bool,
}

impl Record {
    pub fn after(reply: &Reply, transcript: &str, counters: &Counters, probe: bool) -> Self {
        let earlier = counters.of(Path::new(transcript)).streak.into_iter();
        let streak = if reply.class == OutputClass::Valid {
            Vec::new()
        } else {
            earlier.chain([reply.class.to_string()]).collect()
        };
        let timed_out = reply.fault() == Some(Fault::TimedOut);
        Self {
            streak,
            timeouts: counters.of(Path::new(transcript)).timeouts + u64::from(timed_out),
            probe,
        }
    }
}

/// The first match wins.
pub fn judge(reply: &Reply, record: &Record, settings: &Settings) -> Outcome {
    let fault = reply.fault();
    let drifted =
        reply.class == OutputClass::Poisoned || record.streak.len() >= settings.invalid_threshold.0;
    let out_of_timeouts = (1..record.timeouts).contains(&settings.timeout_retries);
    match fault {
        Some(Fault::Auth) => Outcome::FailAuth,
        Some(Fault::Billing) => Outcome::FailBilling,
        Some(Fault::Install) => Outcome::FailInstall,
        Some(Fault::Provider) => Outcome::FailProvider,
        Some(Fault::Interrupted) => Outcome::FailInterrupted,
        Some(Fault::Oversized) => Outcome::QuarantineOversized,
        Some(_) if drifted && !record.probe => Outcome::PoisonWriterDrift,
        Some(Fault::TimedOut) if out_of_timeouts && !record.probe => Outcome::PoisonTimeout,
        Some(Fault::TimedOut) => Outcome::FailNoOutput(TIMEOUT_EXIT),
        Some(Fault::NoOutput(code)) => Outcome::FailNoOutput(code),
        _ if tokens(reply) > settings.token_max => Outcome::PoisonBudget,
        None if matches!(reply.response, Response::Partial(_)) => Outcome::PartialMaxTurns,
        Some(Fault::IsError | Fault::Poisoned) => Outcome::FailIsError,
        Some(Fault::Exit(code)) => Outcome::FailExit(code),
        Some(Fault::NoTurns) => Outcome::FailUnknownCommand,
        Some(Fault::InvalidOutput) => Outcome::FailInvalidOutput,
        None => Outcome::Ok,
    }
}

fn tokens(reply: &Reply) -> u64 {
    reply.spent.unwrap_or_default().usage.total()
}

pub struct Wording {
    /// For `errors.json` and the ledger. Where reflect has a message, it is the same, so ids match.
    pub message: String,
    pub log: Vec<String>,
}

/// `said` is the scrubbed start of what the writer said, or the account of what was stored.
pub fn wording(
    outcome: Outcome,
    reply: &Reply,
    record: &Record,
    said: &str,
    settings: &Settings,
) -> Wording {
    let spent = reply.spent.unwrap_or_default();
    let (tokens, turns, cost, limit) = (
        tokens(reply),
        spent.turns,
        spent.cost_usd,
        settings.token_max,
    );
    let (count, classes) = (record.streak.len(), record.streak.join(","));
    let silence = |code| settings.writer.describe_silence(code, said);
    let silence_log = |code| {
        format!(
            "{}; retry={}/{}",
            silence(code),
            record.timeouts,
            settings.timeout_retries
        )
    };
    let stderr = || Some(format!("stderr: {said}")).filter(|_| !said.is_empty());
    let same = |message: String| (message.clone(), vec![message]);
    let (message, log) = match outcome {
        Outcome::Ok => (
            said.to_owned(),
            vec![format!(
                "OK turns={turns} cost=${cost} tokens={tokens} result={said}"
            )],
        ),
        Outcome::PartialMaxTurns => (
            format!("max_turns after {turns} turns; treated as terminal partial progress"),
            vec![format!(
                "partial terminal: terminal=max_turns turns={turns} cost=${cost} tokens={tokens}; removing from queue"
            )],
        ),
        Outcome::QuarantineOversized => (
            format!("writer rejected input as oversized: {said}"),
            vec![format!(
                "SIZE QUARANTINE: writer rejected the input as too large (no tokens spent, no daily budget consumed); \
                 archiving transcript. writer_result={said}"
            )],
        ),
        Outcome::PoisonWriterDrift => (
            format!(
                "writer_drift: {count} consecutive invalid writer outputs (categories: {classes})"
            ),
            vec![format!(
                "WRITER RESPAWN (writer_drift): {count} consecutive invalid outputs, categories=[{classes}]; killing \
                 writer + archiving transcript. writer_result={said}"
            )],
        ),
        Outcome::PoisonTimeout => (
            silence(TIMEOUT_EXIT),
            vec![
                silence_log(TIMEOUT_EXIT),
                "TIMEOUT quarantine: no-output timeout exhausted; archiving transcript".into(),
            ],
        ),
        Outcome::FailNoOutput(code) => (
            silence(code),
            [silence_log(code)].into_iter().chain(stderr()).collect(),
        ),
        Outcome::PoisonBudget => (
            format!("run used {tokens} tokens (> {limit})"),
            vec![format!(
                "BUDGET poison: run used {tokens} tokens (> {limit}); archiving transcript"
            )],
        ),
        Outcome::FailIsError => (
            format!("the writer reported an error: {said}"),
            vec![format!(
                "claude reported is_error=true terminal={} result={said}",
                reply.terminal_reason
            )],
        ),
        Outcome::FailExit(code) => (
            format!("the writer exited with {code}: {said}"),
            vec![format!(
                "claude -p exit={code} (but is_error=false; treating as soft fail)"
            )],
        ),
        Outcome::FailUnknownCommand => (
            format!("drain produced no model turns; plugin command likely unresolved: {said}"),
            vec![format!(
                "NO-OP RUN (exit=0, turns=0, tokens={tokens}): model never reached: {said}"
            )],
        ),
        Outcome::FailInvalidOutput => same(format!("unusable answer: {said}")),
        Outcome::FailInterrupted => same(
            "the drain was stopped during the call; it is charged, since it may have been billed"
                .into(),
        ),
        Outcome::FailStore => same(format!(
            "the answer is saved, but its notes could not be stored: {said}"
        )),
        Outcome::FailAuth => same(format!("the writer is not logged in: {said}")),
        Outcome::FailBilling => same(format!("the writer's account has no credit: {said}")),
        Outcome::FailInstall => same(format!("the writer cannot run: {said}")),
        Outcome::FailProvider => same(format!("the provider did not answer: {said}")),
        _ => same(said.to_owned()),
    };
    Wording { message, log }
}
