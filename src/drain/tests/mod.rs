//! Table tests of the drain's pure decisions, and their shared fixtures.

mod settling;
#[cfg(test)]
mod slicing;
mod stepping;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde_json::json;

use super::Request;
use super::examine::Need;
use super::gates::Gates;
use super::gates::breaker::BreakerState;
use super::gates::budget::Spend;
use super::gates::hold::{Cause, Hold};
use super::job::Job;
use super::judge::{self, FinishedCall, StoreResult, Verdict};
use super::pass::{Pass, PassStep};
use super::settle::{self, EntryHistory, SettleInput, Settled};
use super::writer::reply::{Fault, OutputClass, Reply, ReportedUsage, Response};
use super::writer::{self, Writer};
use crate::config::Settings;
use crate::ids::WriterName;
use crate::notes::file::lesson::Answer;
use crate::notes::learn::revise::Applied;
use crate::scrub::Scrubber;
use crate::session::record::cursor::CursorAdvance;
use crate::session::record::marker::{Learning, SessionStatus};
use crate::store::attempt::{Attempt, SentSlice, Stage, Work};
use crate::store::breaker::Breaker;
use crate::store::journal::AttemptEnd;
use crate::store::ledger::outcome::{Outcome, QueueEffect};
use crate::store::ledger::row::Row;
use crate::store::ledger::usage::Usage;
use crate::store::queue::counters::Tries;
use crate::store::queue::entry::{Entry, QueueLine, Trigger};
use crate::store::queue::format;
use crate::store::queue::priority::Priority;
use crate::store::quota::QuotaReadings;
use crate::sys::clock::{self, Time};

fn now() -> Time {
    "2026-03-01T12:00:00Z".parse().unwrap()
}

fn minutes_ago(minutes: u64) -> Time {
    clock::before(now(), Duration::from_secs(60 * minutes))
}

fn writer(name: &str) -> &'static dyn Writer {
    writer::named(&WriterName(name.into())).unwrap()
}

fn line(trigger: Trigger) -> QueueLine {
    format::line_of(&Entry::new(Path::new("/a.jsonl"), "a", trigger, now())).unwrap()
}

fn job(writer_name: &str) -> Job {
    let mut advance = CursorAdvance::default();
    advance.cursor.transcript = "/a.jsonl".into();
    let sent = SentSlice {
        review: None,
        closes: false,
        project: None,
        speculative: false,
        shown: Default::default(),
        advance,
    };
    Job {
        entry: *line(Trigger::Stop).entry.unwrap(),
        writer: writer(writer_name),
        priority: Priority::First,
        prompt: "A prompt.".into(),
        profile: None,
        work: Work::Learn(Box::new(sent)),
        report: None,
    }
}

fn open_gates(settings: &Settings) -> Gates<'_> {
    Gates {
        settings,
        writer: writer::of(settings.writer),
        profile: None,
        uses_quota: true,
        now: now(),
        spend_now: now(),
        switched_off: None,
        spend: Spend::default(),
        readings: QuotaReadings::new(),
        breaker: Breaker::default(),
    }
}

fn charged_row(transcript: &str, outcome: Outcome) -> Row {
    let mut row = Row::new(now(), outcome);
    row.transcript = transcript.into();
    row.bill.calls = 1;
    row
}

fn failed(fault: Fault, class: OutputClass) -> Reply {
    Reply::failed(fault, class, "")
}

fn answered() -> Reply {
    Reply::answered(Answer::default())
}

fn spending(tokens: u64, mut reply: Reply) -> Reply {
    let usage = Usage {
        input: tokens,
        ..Usage::default()
    };
    reply.spent = Some(ReportedUsage {
        usage,
        cost_usd: 0.5,
        turns: 1,
    });
    reply
}

/// A test case of one call, which defaults to a first try by the `extract` writer.
struct Case {
    reply: Reply,
    attempt: Attempt,
    past: EntryHistory,
    cannot_store: bool,
}

impl Case {
    fn of(reply: Reply) -> Self {
        let settings = Settings::default();
        let attempt =
            job("extract").attempt(&line(Trigger::Stop), &open_gates(&settings), &settings);
        Self {
            reply,
            attempt,
            past: EntryHistory::default(),
            cannot_store: false,
        }
    }

    fn after(mut self, retries: u64, timeouts: u64, streak: usize) -> Self {
        self.past.tries = Tries {
            retries,
            timeouts,
            streak: vec!["prose".into(); streak],
        };
        self
    }

    fn with(mut self, change: impl FnOnce(&mut Self)) -> Self {
        change(&mut self);
        self
    }

    fn probing(self) -> Self {
        self.with(|case| case.attempt.is_probe = true)
    }

    fn settle(&self) -> Settled {
        let (settings, scrubber) = (Settings::default(), Scrubber::new(&[]));
        let called = FinishedCall {
            attempt: &self.attempt,
            writer: writer(&self.attempt.writer.0),
            reply: &self.reply,
            stored: match self.reply.answer() {
                None => StoreResult::NoAnswer,
                Some(_) if self.cannot_store => StoreResult::Failed("no room".into()),
                Some(_) => StoreResult::Applied(Applied::default()),
            },
        };
        let verdict = judge::judge(&called, &self.past.tries, &settings, &scrubber);
        settle::settle(
            &SettleInput::of_call(&called, &verdict),
            &self.past,
            &settings,
            &scrubber,
            now(),
        )
    }
}
