//! What follows a call: its notes are stored, and one settlement records all that came of it.
//! Recovery comes here too, with whatever a killed run left in the spool.

use std::path::Path;

use anyhow::Result;
use tracing::info;

use super::hold::{Cause, Hold};
use super::judge::{self, Record};
use super::{Run, breaker, rows};
use crate::base::{clock, text};
use crate::model::attempt::{Attempt, Stage};
use crate::model::error_kind::ErrorKind;
use crate::model::finding::{Finding, Severity};
use crate::model::lesson::Provenance;
use crate::model::names::WriterName;
use crate::model::outcome::{Blame, Outcome, QueueEffect, Retry};
use crate::model::row::Row;
use crate::notes::revise::{self, Applied, Revision};
use crate::reflect::handoff;
use crate::state::counters::{RetryRow, StreakRow};
use crate::state::journal::{AttemptEnd, QueueLock, Settlement};
use crate::writer;
use crate::writer::reply::Reply;

const SAID_CHARS: usize = 200;

impl Run<'_> {
    /// Settles the attempts that an earlier run left open. A complete answer is used for free.
    pub(super) fn recover(&mut self) -> Result<Option<Hold>> {
        for attempt in self.app.state.attempts.open()? {
            info!(
                "recovering attempt {} for {}",
                attempt.id,
                attempt.entry.transcript.display().to_string()
            );
            let reply = writer::named(&attempt.writer)?
                .recover(&attempt, &self.app.state.attempts.spool(&attempt.id))?;
            if let Some(hold) = self.conclude(&attempt, &reply)? {
                return Ok(Some(hold));
            }
        }
        // They belong to the run that made them, and leave this one its slots and its tries.
        self.summary.recovered = self.summary.charged();
        self.tried.clear();
        Ok(None)
    }

    /// Returns a hold if the run must end.
    pub(super) fn conclude(&mut self, attempt: &Attempt, reply: &Reply) -> Result<Option<Hold>> {
        let (app, transcript) = (
            self.app,
            attempt.entry.transcript.to_str().unwrap_or_default(),
        );
        let queue = QueueLock::take(&app.state)?;
        if app.settings().quota_gate {
            app.state.quota.record(&reply.quota, clock::now(), &queue)?;
        }
        let record = Record::after(reply, transcript, &self.examiner.counters, attempt.is_probe);
        let mut outcome = judge::judge(reply, &record, app.settings());
        let (said, applied) = match self.store(attempt, reply, &queue) {
            Some(Ok(applied)) => (account(&attempt.writer, &applied), Some(applied)),
            Some(Err(error)) => {
                outcome = Outcome::FailStore;
                (format!("{error:#}"), None)
            }
            None => (reply.detail.clone(), None),
        };
        let said = text::shorten(app.scrubber.clean(&said).trim(), SAID_CHARS).replace('\n', " | ");
        let wording = judge::wording(outcome, reply, &record, &said, app.settings());
        wording.log.iter().for_each(|line| info!("    {line}"));

        let mut row = rows::for_attempt(attempt, reply, outcome, wording.message);
        let mut settlement = Settlement {
            findings: self.findings(outcome, &row, reply, &record),
            ..Settlement::default()
        };
        if let Some(applied) = applied {
            row.notes = applied.changes;
            settlement.handoff = handoff::owed(app).map(|owed| owed.with(&row.notes));
            settlement
                .advances
                .extend(attempt.work.sent().map(|sent| sent.advance.clone()));
        }
        self.summary.add(&row, outcome);
        let hold = outcome
            .ends_run()
            .then(|| Hold::new(Cause::Fault, &row.detail, None));
        if outcome == Outcome::FailStore && attempt.stage == Stage::Charged {
            app.state.errors.report(&settlement.findings);
            return Ok(hold);
        }
        self.count(&mut settlement, &row, outcome, reply, record);
        settlement
            .edits
            .push((attempt.line.clone(), outcome.effects().queue));
        if attempt.work.sent().is_some() {
            settlement.results.extend(rows::session_result(
                app,
                &row,
                outcome,
                settlement.advances.first(),
            ));
        } else if outcome == Outcome::Ok {
            info!("    skill-refresh complete: edited {transcript} in place");
        }
        if !writer::named(&attempt.writer).is_ok_and(|writer| writer.is_free()) {
            self.move_breaker(&mut settlement, &row, outcome);
            let end = if outcome == Outcome::FailStore {
                AttemptEnd::KeepAnswer
            } else {
                AttemptEnd::Close
            };
            settlement.attempt = Some(end(attempt.id.clone()));
        }
        if settlement.advances.is_empty() || outcome.effects().queue != QueueEffect::Remove {
            self.tried.insert(transcript.to_owned());
        }
        settlement
            .advances
            .iter()
            .for_each(|advance| self.examiner.cascade.mark_sent(advance));
        settlement.rows.push(row);
        queue.settle(settlement)?;
        Ok(hold)
    }

    /// `None` if the reply holds nothing to store.
    fn store(
        &mut self,
        attempt: &Attempt,
        reply: &Reply,
        lock: &QueueLock<'_>,
    ) -> Option<Result<Applied>> {
        let answer = reply.answer()?;
        let Some(sent) = attempt.work.sent() else {
            return Some(Ok(Applied::default()));
        };
        if !answer.actions.is_empty() {
            self.examiner.put_index_away();
        }
        let provenance = Provenance {
            key: attempt.id.clone(),
            at: attempt.started,
            writer: attempt.writer.clone(),
            session: attempt.entry.session.clone().unwrap_or_default(),
            transcript: attempt.entry.transcript.clone(),
            project: sent.project.clone(),
            speculative: sent.speculative,
        };
        let revision = Revision {
            answer,
            shown: &sent.shown,
            provenance: &provenance,
            review: self.app.settings().review,
            scrubber: &self.app.scrubber,
        };
        Some(revise::apply(&revision, &self.app.notebook, lock))
    }

    fn findings(
        &self,
        outcome: Outcome,
        row: &Row,
        reply: &Reply,
        record: &Record,
    ) -> Vec<Finding> {
        let finding = |severity, kind, message: &str| {
            self.app
                .finding(severity, kind, message, &row.transcript.to_string_lossy())
        };
        let mut findings = Vec::from_iter(
            outcome
                .effects()
                .error
                .map(|(severity, kind)| finding(severity, kind, &row.detail)),
        );
        if outcome == Outcome::PoisonTimeout {
            let message = format!(
                "timeout/no-output exhausted after {} attempt(s)",
                record.timeouts
            );
            findings.push(finding(
                Severity::Warn,
                ErrorKind::TimeoutExhausted,
                &message,
            ));
        }
        if !reply.denied.is_empty() {
            let message = format!("the writer was refused: {}", reply.denied.join(", "));
            findings.push(finding(
                Severity::Warn,
                ErrorKind::PermissionDenied,
                &message,
            ));
        }
        findings
    }

    /// The entry's retries and its streak of unusable answers.
    fn count(
        &mut self,
        settlement: &mut Settlement,
        row: &Row,
        outcome: Outcome,
        reply: &Reply,
        record: Record,
    ) {
        let (counters, transcript) = (
            &mut self.examiner.counters,
            row.transcript.to_str().unwrap_or_default(),
        );
        let uses_retry = match outcome.effects().retry {
            Retry::Spared => false,
            Retry::Used => !record.probe,
            Retry::IfOthersSucceed => {
                self.app.state.breakers.load().suspects.get(&row.transcript) == Some(&true)
            }
        };
        if uses_retry {
            settlement.retries.push(RetryRow::new(
                &row.transcript,
                counters.of(Path::new(transcript)).retries + 1,
                record.timeouts,
                clock::now(),
            ));
        } else if outcome.is_success() && counters.of(Path::new(transcript)).retries > 0 {
            settlement
                .retries
                .push(RetryRow::new(&row.transcript, 0, 0, clock::now()));
        }
        let is_blameless = !outcome.is_success()
            && !matches!(outcome.effects().blame, Blame::Writer | Blame::Store);
        if !is_blameless && (!record.probe || record.streak.is_empty()) {
            let respawn = outcome == Outcome::PoisonWriterDrift;
            let mut streak = StreakRow::new(
                &row.transcript,
                &reply.class.to_string(),
                record.streak,
                clock::now(),
            );
            streak.respawn = respawn;
            settlement.streaks.push(streak);
            settlement
                .streaks
                .extend(respawn.then(|| StreakRow::reset(&row.transcript, clock::now())));
        }
        settlement
            .retries
            .iter()
            .for_each(|retry| counters.note_retry(retry.clone()));
        settlement
            .streaks
            .iter()
            .for_each(|drift| counters.note_streak(drift.clone()));
    }

    fn move_breaker(&self, settlement: &mut Settlement, row: &Row, outcome: Outcome) {
        let (transcript, detail, at) =
            (row.transcript.as_path(), row.detail.as_str(), clock::now());
        let call = breaker::Call {
            transcript,
            outcome,
            charged: row.bill.calls > 0,
            detail,
            at,
        };
        let moved = breaker::after(self.app.state.breakers.load(), &call, self.app.settings());
        if moved.opened_at == Some(at) {
            let message = format!("the writer keeps failing ({outcome}), so the breaker is open");
            settlement.findings.push(self.app.finding(
                Severity::Error,
                ErrorKind::BreakerOpen,
                &message,
                "",
            ));
        }
        settlement.breaker = Some(moved);
    }
}

fn account(writer: &WriterName, applied: &Applied) -> String {
    let changes = &applied.changes;
    let (created, updated, deleted) = (
        changes.created.len() + changes.held.len(),
        changes.updated.len(),
        changes.archived.len(),
    );
    let held = Some(changes.held.len())
        .filter(|held| *held > 0)
        .map(|held| format!(" | held for review: {held}"));
    let errors =
        (!applied.dropped.is_empty()).then(|| format!(" | errors: {}", applied.dropped.join("; ")));
    format!(
        "{writer}: created {created} updated {updated} deleted {deleted}{}{}",
        held.unwrap_or_default(),
        errors.unwrap_or_default()
    )
}
