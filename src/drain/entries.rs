//! Goes through the queue once. Outcomes that cost nothing are settled in batches; each call is
//! reserved, made and settled before the next entry is looked at.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use anyhow::Result;
use tracing::info;

use super::examine::{Job, Need, Verdict, lines_too_long};
use super::gates::Gates;
use super::hold::{Cause, Hold};
use super::{Progress, Run, rows};
use crate::base::{clock, interrupt, text};
use crate::config::Harness;
use crate::model::attempt::{Attempt, Sent, Stage, Work};
use crate::model::entry::{Line, Trigger};
use crate::model::error_kind::ErrorKind;
use crate::model::finding::Severity;
use crate::model::names::{HarnessName, WriterName};
use crate::model::outcome::{QueueEffect, Retry};
use crate::state::counters::RetryRow;
use crate::state::journal::{QueueLock, Settlement};
use crate::writer::{self, Call};

/// Each batch rewrites the queue, so a long one is settled in a few large batches.
const MIN_BATCH: usize = 2500;
const BATCHES: usize = 4;

const LATE_WRITES: Duration = Duration::from_secs(3);

#[derive(Default)]
struct Batch {
    settlement: Settlement,
    /// Transcripts whose cursor moves when this is settled.
    advancing: HashSet<String>,
}

/// Today's sessions come before a backfill; otherwise the oldest comes first.
pub fn in_order(mut lines: Vec<Line>) -> Vec<Line> {
    lines.sort_by_key(Line::is_backfill);
    lines
}

/// Copilot writes the end of a session, or all of a short one, just after its end hook returns.
fn wait_for_late_writes(lines: &[Line]) {
    let entries = crate::model::entry::entries(lines);
    let ended = entries.filter(|entry| {
        entry.is(&Trigger::SessionEnd)
            && entry.harness == Some(HarnessName(Harness::Copilot.to_string()))
    });
    let youngest = ended
        .filter_map(|entry| clock::age(entry.queued_at?, clock::now()))
        .min();
    let until = Instant::now() + LATE_WRITES.saturating_sub(youngest.unwrap_or(LATE_WRITES));
    while Instant::now() < until && !interrupt::requested() {
        std::thread::sleep(Duration::from_millis(20));
    }
}

impl Run<'_> {
    pub(super) fn drain_entries(&mut self, lines: &[Line], slots: u64) -> Result<()> {
        wait_for_late_writes(lines);
        let mut batch = Batch::default();
        let hold = self.each_entry(lines, slots, &mut batch);
        self.settle_batch(&mut batch)?;
        hold?.map_or(Ok(()), |hold| self.stop(hold))
    }

    fn each_entry(
        &mut self,
        lines: &[Line],
        slots: u64,
        batch: &mut Batch,
    ) -> Result<Option<Hold>> {
        let interrupted = || Ok(Some(Hold::new(Cause::Interrupted, "told to stop", None)));
        for (done, line) in lines.iter().enumerate() {
            if self.summary.charged() >= slots {
                return Ok(Some(Hold::run_cap(slots)));
            }
            if self
                .tried
                .contains(line.transcript().to_str().unwrap_or_default())
            {
                continue;
            }
            if batch.settlement.rows.len() >= MIN_BATCH.max(lines.len() / BATCHES)
                || batch
                    .advancing
                    .contains(line.transcript().to_str().unwrap_or_default())
            {
                self.settle_batch(batch)?;
            }
            (self.progress)(Progress {
                done,
                total: lines.len(),
                transcript: line.transcript().to_str().unwrap_or_default(),
            });
            let need = self.examiner.examine(line);
            // Reading stops early when we are told to stop, so the slice may be partial.
            if interrupt::requested() {
                return interrupted();
            }
            let hold = match need {
                Need::Nothing(verdict) => {
                    self.add_to_batch(batch, line, *verdict);
                    None
                }
                Need::Call(job) => {
                    self.settle_batch(batch)?;
                    let has_ended = |other: &Line| {
                        other
                            .entry
                            .as_deref()
                            .is_some_and(|entry| !entry.is(&Trigger::Idle))
                    };
                    let ended = lines.iter().any(|other| {
                        other.transcript() == line.transcript().to_str().unwrap_or_default()
                            && has_ended(other)
                    });
                    self.make_call(line, *job, slots, !ended)?
                }
            };
            if hold.is_some() {
                return Ok(hold);
            }
        }
        if interrupt::requested() {
            interrupted()
        } else {
            Ok(None)
        }
    }

    fn log_process(&self, line: &Line) {
        if let Some(entry) = &line.entry {
            let (session, path) = (
                entry.session.as_deref().unwrap_or("unknown"),
                &entry.transcript.to_string_lossy(),
            );
            let trigger = entry
                .trigger
                .as_ref()
                .map_or("unknown".into(), Trigger::to_string);
            info!(
                "  process: session={session} trigger={trigger} retries={} transcript={path}",
                self.examiner.counters.of(&entry.transcript).retries
            );
        }
    }

    fn add_to_batch(&mut self, batch: &mut Batch, line: &Line, verdict: Verdict) {
        let (app, transcript, effects) = (
            self.app,
            line.transcript().to_str().unwrap_or_default(),
            verdict.outcome.effects(),
        );
        if verdict.report.is_some() {
            self.log_process(line);
        }
        info!("  {}", verdict.log);
        let settlement = &mut batch.settlement;
        let row = rows::for_line(app, line, verdict.outcome, &verdict.message);
        settlement.edits.push((line.id.clone(), effects.queue));
        settlement.findings.extend(
            effects
                .error
                .map(|(severity, kind)| app.finding(severity, kind, &verdict.message, transcript)),
        );
        let too_long = lines_too_long(verdict.report.as_ref());
        settlement.findings.extend(too_long.map(|message| {
            app.finding(Severity::Warn, ErrorKind::LineTooLong, &message, transcript)
        }));
        settlement.results.extend(rows::session_result(
            app,
            &row,
            verdict.outcome,
            verdict.advance.as_ref(),
        ));
        if effects.retry == Retry::Used {
            let counters = &mut self.examiner.counters;
            let tries = counters.of(line.transcript());
            let retry = RetryRow::new(
                line.transcript(),
                tries.retries + 1,
                tries.timeouts,
                clock::now(),
            );
            counters.note_retry(retry.clone());
            settlement.retries.push(retry);
        }
        if effects.queue == QueueEffect::Tail {
            self.tried.insert(transcript.to_owned());
        }
        if let Some(advance) = verdict.advance {
            self.examiner.cascade.mark_sent(&advance);
            batch.advancing.insert(transcript.to_owned());
            settlement.advances.push(advance);
        }
        self.summary.add(&row, verdict.outcome);
        settlement.rows.push(row);
    }

    fn settle_batch(&self, batch: &mut Batch) -> Result<()> {
        let Batch { settlement, .. } = std::mem::take(batch);
        if settlement.rows.is_empty() {
            Ok(())
        } else {
            QueueLock::take(&self.app.state)?.settle(settlement)
        }
    }

    fn make_call(
        &mut self,
        line: &Line,
        job: Job,
        slots: u64,
        only_idle: bool,
    ) -> Result<Option<Hold>> {
        let (state, settings) = (&self.app.state, self.app.settings());
        let queue = QueueLock::take(state)?;
        let gates = Gates::read(self.app)?;

        if let Some(hold) =
            Hold::switched_off(self.app).or_else(|| gates.hold_for(line, self.may_probe))
        {
            return Ok(Some(hold));
        }
        // `queue drop` may have taken it since the run began.
        if !state.queue.holds(line, &queue)? {
            return Ok(None);
        }

        self.may_probe = false;
        if !job.writer.is_free() {
            let (used, headroom) = (
                self.summary.charged(),
                settings.daily_max.saturating_sub(gates.spend.calls),
            );
            info!(
                "[entry {}/{}]",
                used + 1,
                slots.min(used.saturating_add(headroom))
            );
        }
        self.log_process(line);
        self.report_slice(&job);
        let attempt = Attempt {
            id: crate::state::new_id(),
            stage: Stage::Reserved,
            started: clock::now(),
            line: line.id.clone(),
            is_probe: gates.position() != super::breaker::Position::Closed,
            model: job.writer.model(settings),
            prompt_chars: text::char_count(&job.prompt),
            prompt_tokens: writer::estimate_tokens(&job.prompt),
            entry: job.entry,
            writer: WriterName(job.writer.name().into()),
            work: match job.advance {
                Some(advance) => Work::Learn(Box::new(Sent {
                    project: job.project,
                    speculative: only_idle,
                    shown: job.shown,
                    advance,
                })),
                None => Work::RefreshSkill,
            },
        };
        if !job.writer.is_free() {
            state.attempts.reserve(&attempt, &queue)?;
        }
        drop(queue);
        let reply = job.writer.call(&Call {
            attempt: &attempt,
            prompt: &job.prompt,
            settings,
            cues: &self.examiner.cascade.cues,
            spool: &state.attempts.spool(&attempt.id),
            lock: self.lock,
        })?;
        self.conclude(&attempt, &reply)
    }

    fn report_slice(&self, job: &Job) {
        let Some(report) = &job.report else { return };
        let chars = text::char_count(&job.prompt);
        if self.app.settings().cascade {
            info!("  cascade: sliced transcript -> {chars} chars on stdin (reflecting on slice)");
        }
        if report.chars_over_cap > 0 {
            let cap = self.app.settings().max_input_chars.0;
            info!(
                "  bounded input: {} bytes > {cap} cap -> {chars} chars on stdin",
                report.tally.bytes_read
            );
        }
        if let Some(message) = lines_too_long(Some(report)) {
            info!("  {message}");
            self.app.state.errors.report(&[self.app.finding(
                Severity::Warn,
                ErrorKind::LineTooLong,
                &message,
                &job.entry.transcript.to_string_lossy(),
            )]);
        }
    }
}
