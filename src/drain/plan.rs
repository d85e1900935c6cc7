//! The dry run: what a run would do with each entry. It takes no lock and writes only to the log.

use std::collections::HashSet;

use anyhow::Result;
use serde::Serialize;
use tracing::info;

use super::examine::{Examiner, Job, Need, Verdict};
use super::gates::{self, Gates};
use super::hold::{Cause, Hold};
use super::{Request, Summary, entries};
use crate::app::App;
use crate::base::text;
use crate::model::outcome::{Outcome, QueueEffect};
use crate::model::usage::Usage;
use crate::state::drain_lock::Holder;
use crate::state::queue_lines;
use crate::writer;

pub const SEND: &str = "send";

#[derive(Serialize)]
pub struct Planned {
    pub transcript: String,
    /// `send`, or the outcome that needs no call.
    pub action: String,
    pub detail: String,
    pub prompt_chars: usize,
    pub estimated_tokens: u64,
    /// The gate that would leave this entry for a later run.
    pub waits_for: Option<Cause>,
}

pub fn plan(app: &App, request: &Request, summary: &mut Summary) -> Result<()> {
    let named = request
        .entries
        .iter()
        .map(queue_lines::line_of)
        .collect::<Result<Vec<_>>>()?;
    let lines = if named.is_empty() {
        entries::in_order(app.state.queue.lines()?)
    } else {
        named
    };
    let mut gates = Gates::read(app)?;
    let mut hold = before_entries(app, request, &gates);
    let mut examiner = Examiner::new(app)?;
    let (mut sent, mut removed) = (HashSet::new(), 0);
    for line in &lines {
        let transcript = line.transcript().to_str().unwrap_or_default().to_owned();
        let mut planned = Planned {
            transcript,
            action: SEND.into(),
            detail: String::new(),
            prompt_chars: 0,
            estimated_tokens: 0,
            waits_for: None,
        };
        let mut stays = false;
        match examiner.examine(line) {
            Need::Call(job) if sent.insert(line.transcript().to_str().unwrap_or_default()) => {
                let is_paid = !job.writer.is_free();
                let over_run_cap =
                    is_paid && request.entries.is_empty() && sent.len() as u64 > app.settings().max;
                hold = hold
                    .or_else(|| over_run_cap.then(|| Hold::run_cap(app.settings().max)))
                    .or_else(|| gates.hold_for(line, request.force));
                planned.prompt_chars = text::char_count(&job.prompt);
                planned.estimated_tokens = if is_paid {
                    writer::estimate_tokens(&job.prompt)
                } else {
                    0
                };
                let usage = Usage::guessed(planned.estimated_tokens);
                gates.spend.add_call(
                    gates.now,
                    usage.total(),
                    job.writer
                        .traits()
                        .metering
                        .estimate(usage, &app.settings().model),
                );
                job.advance
                    .iter()
                    .for_each(|advance| examiner.cascade.mark_sent(advance));
                if hold.is_none() {
                    log_call(app, &job, planned.estimated_tokens);
                }
            }
            Need::Call(_) => planned.action = Outcome::SkipNoNewTurns.to_string(),
            Need::Nothing(verdict) => {
                if hold.is_none() {
                    log_verdict(&verdict);
                }
                stays = verdict.outcome.effects().queue == QueueEffect::Tail;
                planned.action = verdict.outcome.to_string();
                planned.detail = app.scrubber.clean(&verdict.message);
            }
        }
        planned.waits_for = hold.as_ref().map(|hold| hold.cause);
        removed += usize::from(hold.is_none() && !stays);
        summary.plan.push(planned);
    }
    hold.iter()
        .for_each(|hold| info!("DRY_RUN=1 → would have stopped: {}", hold.reason));
    info!("DRY_RUN=1 → queue left untouched ({removed} entries would have been removed)");
    summary.stopped = hold;
    Ok(())
}

fn before_entries(app: &App, request: &Request, gates: &Gates<'_>) -> Option<Hold> {
    let locked = || match app.state.drain_lock.holder() {
        Holder::Live { pid, .. } => Some(Hold::locked(Some(pid))),
        Holder::Nobody | Holder::Stale { .. } => None,
    };
    let debounced = || gates::debounce(app, gates.now).filter(|_| !request.skips_debounce());
    Hold::switched_off(app)
        .or_else(locked)
        .or_else(debounced)
        .or_else(|| gates.hold(request.force))
}

fn log_call(app: &App, job: &Job, tokens: u64) {
    let (settings, entry) = (app.settings(), &job.entry);
    let called = job.writer.describe_call(settings, entry);
    info!(
        "DRY_RUN=1 → would have called: {called} {} (about {tokens} tokens)",
        entry.transcript.display().to_string()
    );
}

fn log_verdict(verdict: &Verdict) {
    let effects = verdict.outcome.effects();
    info!("  {}", verdict.log);
    if let Some((severity, kind)) = effects.error {
        info!(
            "DRY_RUN=1 → would have raised {severity}/{kind}: {}",
            verdict.message
        );
    }
    info!(
        "DRY_RUN=1 → would have recorded cost event: outcome={} entries=0",
        verdict.outcome
    );
    if effects.queue == QueueEffect::Archive {
        info!("DRY_RUN=1 → would have archived to the poison file");
    }
}
