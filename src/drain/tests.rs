//! Tables for the drain's pure decisions.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde_json::json;

use super::breaker::{self, Position};
use super::budget::Spend;
use super::examine::{Job, Need};
use super::gates::{self, Gates};
use super::hold::{Cause, Hold};
use super::judge::{self, Called, Stored, Verdict};
use super::pass::{Pass, Step};
use super::settle::{self, Ending, Past, Settled};
use super::{Request, quota};
use crate::base::clock::{self, Time};
use crate::config::Settings;
use crate::model::attempt::{Attempt, Sent, Stage, Work};
use crate::model::breaker::Breaker;
use crate::model::entry::{Entry, Line, Trigger};
use crate::model::lesson::Answer;
use crate::model::marker::{Learning, SessionStatus};
use crate::model::names::WriterName;
use crate::model::outcome::{Outcome, QueueEffect};
use crate::model::quota::Readings;
use crate::model::row::Row;
use crate::model::usage::Usage;
use crate::notes::revise::Applied;
use crate::scrub::Scrubber;
use crate::state::counters::Tries;
use crate::state::journal::AttemptEnd;
use crate::state::queue_lines;
use crate::writer::reply::{Fault, OutputClass, Reply, Response, Spent};
use crate::writer::{self, Writer};

fn now() -> Time {
    "2026-03-01T12:00:00Z".parse().unwrap()
}

fn minutes_ago(minutes: u64) -> Time {
    clock::before(now(), Duration::from_secs(60 * minutes))
}

fn writer(name: &str) -> &'static dyn Writer {
    writer::named(&WriterName(name.into())).unwrap()
}

fn line(trigger: Trigger) -> Line {
    queue_lines::line_of(&Entry::new(Path::new("/a.jsonl"), "a", trigger, now())).unwrap()
}

fn job(writer_name: &str) -> Job {
    let sent = Sent {
        project: None,
        speculative: false,
        shown: Default::default(),
        advance: Default::default(),
    };
    Job {
        entry: *line(Trigger::Stop).entry.unwrap(),
        writer: writer(writer_name),
        prompt: "A prompt.".into(),
        work: Work::Learn(Box::new(sent)),
        report: None,
    }
}

fn open_gates(settings: &Settings) -> Gates<'_> {
    Gates {
        settings,
        writer: settings.writer,
        uses_quota: true,
        now: now(),
        switched_off: None,
        spend: Spend::default(),
        readings: Readings::new(),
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
    reply.spent = Some(Spent {
        usage,
        cost_usd: 0.5,
        turns: 1,
    });
    reply
}

/// One call, with the defaults of a first try by the `extract` writer.
struct Case {
    reply: Reply,
    attempt: Attempt,
    past: Past,
    breaker: Breaker,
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
            past: Past::default(),
            breaker: Breaker::default(),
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
        let called = Called {
            attempt: &self.attempt,
            writer: writer(&self.attempt.writer.0),
            reply: &self.reply,
            stored: match self.reply.answer() {
                None => Stored::NoAnswer,
                Some(_) if self.cannot_store => Stored::Failed("no room".into()),
                Some(_) => Stored::Applied(Applied::default()),
            },
            breaker: self.breaker.clone(),
            handoff: None,
        };
        let verdict = judge::judge(&called, &self.past.tries, &settings, &scrubber);
        settle::settle(
            &Ending::of_call(&called, &verdict),
            &self.past,
            &settings,
            &scrubber,
            now(),
        )
    }
}

#[test]
fn a_reply_and_its_past_give_the_outcome() {
    let prose = || Case::of(failed(Fault::InvalidOutput, OutputClass::Prose));
    let timeout = || Case::of(failed(Fault::TimedOut, OutputClass::Idle));
    let cases = [
        (Case::of(answered()).after(2, 1, 2), "ok"),
        (
            Case::of(Reply::of(Response::Partial(Answer::default()))),
            "partial_max_turns",
        ),
        (
            Case::of(answered()).with(|case| case.cannot_store = true),
            "fail_store",
        ),
        (Case::of(spending(2_000_000, answered())), "ok"),
        (Case::of(spending(2_000_001, answered())), "poison_budget"),
        (
            Case::of(spending(
                2_000_001,
                failed(Fault::IsError, OutputClass::Valid),
            )),
            "poison_budget",
        ),
        (
            Case::of(spending(
                2_000_001,
                failed(Fault::Provider, OutputClass::Valid),
            )),
            "fail_provider",
        ),
        (prose().after(1, 0, 1), "fail_invalid_output"),
        (prose().after(2, 0, 2), "poison_writer_drift"),
        (prose().after(2, 0, 2).probing(), "fail_invalid_output"),
        (
            Case::of(failed(Fault::Poisoned, OutputClass::Prose)),
            "poison_writer_drift",
        ),
        (
            Case::of(failed(Fault::Poisoned, OutputClass::Prose)).probing(),
            "fail_is_error",
        ),
        (
            Case::of(failed(Fault::Auth, OutputClass::Idle)).after(2, 0, 2),
            "fail_auth",
        ),
        (
            Case::of(failed(Fault::Oversized, OutputClass::Valid)),
            "quarantine_oversized",
        ),
        (timeout(), "fail_no_output_exit_124"),
        (timeout().after(1, 1, 1), "poison_timeout_exit_124"),
        (
            timeout().after(1, 1, 1).probing(),
            "fail_no_output_exit_124",
        ),
        (
            Case::of(failed(Fault::NoOutput(3), OutputClass::Idle)).after(1, 1, 1),
            "fail_no_output_exit_3",
        ),
        (
            Case::of(failed(Fault::Exit(3), OutputClass::Valid)),
            "fail_exit_3",
        ),
        (
            Case::of(failed(Fault::NoTurns, OutputClass::Valid)),
            "fail_unknown_command",
        ),
    ];
    for (number, (case, expected)) in cases.iter().enumerate() {
        assert_eq!(
            case.settle().result.outcome.to_string(),
            *expected,
            "case {number}"
        );
    }
}

/// A settlement in words: only what it changes is named.
fn changes(settled: &Settled) -> String {
    let settlement = &settled.settlement;
    let mut words = Vec::new();
    for (_, effect) in &settlement.edits {
        words.push(format!("{effect:?}").to_lowercase());
    }
    for row in &settlement.rows {
        words.push(if row.is_charged() { "charged" } else { "free" }.into());
        words.extend(row.bill.estimated.then(|| "estimated".into()));
    }
    words.extend(
        settlement
            .retries
            .iter()
            .map(|row| format!("retries={}", row.count)),
    );
    words.extend(
        settlement
            .streaks
            .iter()
            .map(|row| format!("streak={}", row.categories.len())),
    );
    words.extend(settlement.advances.iter().map(|_| "cursor".into()));
    words.extend(
        settlement
            .findings
            .iter()
            .map(|finding| finding.kind.clone()),
    );
    words.extend(settlement.attempt.as_ref().map(|end| match end {
        AttemptEnd::Close(_) => "closed".into(),
        AttemptEnd::KeepAnswer(_) => "kept".into(),
    }));
    words.join(" ")
}

#[test]
fn a_call_is_settled_by_the_table() {
    let prose = || {
        Case::of(spending(
            9,
            failed(Fault::InvalidOutput, OutputClass::Prose),
        ))
    };
    let provider = |tokens| {
        Case::of(spending(
            tokens,
            failed(Fault::Provider, OutputClass::Valid),
        ))
    };
    let unstored = || Case::of(spending(9, answered())).with(|case| case.cannot_store = true);
    let paid_before = |case: &mut Case| case.attempt.stage = Stage::Charged;
    let others_succeeded =
        |case: &mut Case| _ = case.breaker.suspects.insert("/a.jsonl".into(), true);
    let four_failed =
        |case: &mut Case| case.breaker.failed = ["1", "2", "3", "4"].map(PathBuf::from).into();
    let cases = [
        (
            Case::of(spending(9, answered())),
            "remove charged streak=0 cursor closed",
        ),
        (
            Case::of(spending(9, answered())).after(2, 0, 2),
            "remove charged retries=0 streak=0 cursor closed",
        ),
        (
            Case::of(answered()),
            "remove charged estimated streak=0 cursor closed",
        ),
        (
            Case::of(answered()).with(|case| case.attempt.writer.0 = "rules".into()),
            "remove free streak=0 cursor",
        ),
        (
            Case::of(spending(9, answered())).with(|case| case.attempt.work = Work::RefreshSkill),
            "remove charged streak=0 closed",
        ),
        (
            prose(),
            "tail charged retries=1 streak=1 drain_invalid_output closed",
        ),
        (
            prose().probing(),
            "tail charged drain_invalid_output closed",
        ),
        (
            prose().after(2, 0, 2),
            "archive charged streak=3 streak=0 drain_poison closed",
        ),
        (
            prose().with(four_failed),
            "tail charged retries=1 streak=1 drain_invalid_output drain_breaker_open closed",
        ),
        (
            Case::of(failed(Fault::Interrupted, OutputClass::Idle)),
            "keep charged estimated retries=1 drain_interrupted closed",
        ),
        (
            Case::of(failed(Fault::Auth, OutputClass::Idle)).with(four_failed),
            "keep free drain_auth closed",
        ),
        (provider(0), "tail free drain_provider closed"),
        (provider(9), "tail charged drain_provider closed"),
        (
            provider(0).with(others_succeeded),
            "tail free retries=1 drain_provider closed",
        ),
        (unstored(), "keep charged streak=0 drain_store kept"),
        (unstored().with(paid_before), "drain_store"),
        (
            Case::of(spending(9, answered())).with(paid_before),
            "remove free streak=0 cursor closed",
        ),
    ];
    for (number, (case, expected)) in cases.iter().enumerate() {
        assert_eq!(changes(&case.settle()), *expected, "case {number}");
    }
}

#[test]
fn an_outcome_without_a_call_sets_the_sessions_marker() {
    let started = Learning::not_begun(now());
    let learned = Learning {
        lessons_stored: Some(2),
        ..started.clone()
    };
    let cases = [
        (
            Outcome::SkipNoSignal,
            None,
            Some(SessionStatus::NotIngested),
            "remove free",
        ),
        (
            Outcome::SkipNoNewTurns,
            Some(learned.clone()),
            Some(SessionStatus::Ok),
            "remove free",
        ),
        (
            Outcome::SkipDropped,
            Some(learned),
            Some(SessionStatus::Disabled),
            "archive free",
        ),
        (Outcome::Stale, None, None, "remove free drain_stale"),
        (
            Outcome::Stale,
            Some(started),
            Some(SessionStatus::Failed),
            "remove free drain_stale",
        ),
        (
            Outcome::FailUnreadable,
            None,
            Some(SessionStatus::Failed),
            "tail free retries=1 drain_unreadable",
        ),
    ];
    for (outcome, learning, status, expected) in cases {
        let (line, verdict) = (line(Trigger::Stop), Verdict::new(outcome, ""));
        let past = Past {
            learning,
            ..Past::default()
        };
        let ending = Ending::of_line(&line, &verdict);
        let settled = settle::settle(
            &ending,
            &past,
            &Settings::default(),
            &Scrubber::new(&[]),
            now(),
        );
        let marked = settled
            .settlement
            .results
            .first()
            .map(|result| result.learning.status);
        assert_eq!(marked, status, "{outcome}");
        assert_eq!(changes(&settled), expected, "{outcome}");
    }
}

#[test]
fn the_next_step_is_the_first_closed_gate_or_else_the_work() {
    type Arrange = fn(&mut Pass, &mut Gates<'_>);
    fn spend(gates: &mut Gates<'_>, calls: usize) {
        for _ in 0..calls {
            gates.spend.add(&charged_row("/b", Outcome::Ok), now());
        }
    }
    let open: Arrange = |_, _| {};
    let slots_used: Arrange = |pass, _| pass.used = 3;
    let half_spent: Arrange = |_, gates| spend(gates, 10);
    let all_closed: Arrange = |pass, gates| {
        pass.used = 3;
        spend(gates, 20);
    };
    let paused: Arrange =
        |_, gates| gates.switched_off = Some(Hold::new(Cause::SwitchedOff, "", None));
    let breaker_open: Arrange = |_, gates| gates.breaker.opened_at = Some(minutes_ago(5));
    let forced: Arrange = |pass, gates| {
        pass.may_probe = true;
        gates.breaker.opened_at = Some(minutes_ago(5));
    };
    let cases = [
        (Some("extract"), Trigger::Stop, open, "call"),
        (Some("extract"), Trigger::Stop, slots_used, "run_cap"),
        (Some("extract"), Trigger::Stop, all_closed, "run_cap"),
        (
            Some("extract"),
            Trigger::Stop,
            |_, gates| spend(gates, 20),
            "daily_cap",
        ),
        (Some("extract"), Trigger::Stop, half_spent, "call"),
        (
            Some("extract"),
            Trigger::Backfill,
            half_spent,
            "backfill_share",
        ),
        (Some("extract"), Trigger::Stop, breaker_open, "breaker"),
        (Some("extract"), Trigger::Stop, forced, "call"),
        (Some("rules"), Trigger::Backfill, all_closed, "call"),
        (Some("rules"), Trigger::Stop, paused, "switched_off"),
        (None, Trigger::Stop, all_closed, "settle"),
    ];
    for (number, (needs, trigger, arrange, expected)) in cases.into_iter().enumerate() {
        let settings = Settings {
            writer: writer(needs.unwrap_or("extract")),
            ..Settings::default()
        };
        let mut pass = Pass::new(&Request::default(), &settings);
        let mut gates = open_gates(&settings);
        arrange(&mut pass, &mut gates);
        let need = match needs {
            Some(writer) => Need::Call(Box::new(job(writer))),
            None => Verdict::new(Outcome::Stale, "").into(),
        };
        let step = match pass.next_step(&line(trigger), need, &gates) {
            Step::Settle(_) => "settle".into(),
            Step::Call(_) => "call".into(),
            Step::Stop { hold, .. } => hold.cause.to_string(),
        };
        assert_eq!(step, expected, "case {number}");
    }
}

#[test]
fn a_transcript_has_one_try_a_pass_unless_its_call_moved_the_cursor() {
    for (reply, effect, has_tried) in [
        (answered(), QueueEffect::Remove, false),
        (
            failed(Fault::IsError, OutputClass::Valid),
            QueueEffect::Tail,
            true,
        ),
        (
            failed(Fault::Oversized, OutputClass::Valid),
            QueueEffect::Archive,
            true,
        ),
    ] {
        let settled = Case::of(reply).settle();
        assert_eq!(settled.result.outcome.effects().queue, effect);
        let mut pass = Pass::new(&Request::default(), &Settings::default());
        pass.note(&settled);
        assert_eq!(
            pass.has_tried(&line(Trigger::Idle)),
            has_tried,
            "{effect:?}"
        );
    }
}

#[test]
fn the_breaker_opens_after_charged_failures_on_five_entries() {
    const BAD: Outcome = Outcome::FailIsError;
    let cases: [(&[_], usize, bool); 6] = [
        (&[("a", BAD), ("b", BAD), ("c", BAD), ("d", BAD)], 4, false),
        (
            &[("a", BAD), ("b", BAD), ("c", BAD), ("d", BAD), ("e", BAD)],
            5,
            true,
        ),
        (
            &[("a", BAD), ("a", BAD), ("a", BAD), ("a", BAD), ("a", BAD)],
            1,
            false,
        ),
        (
            &[
                ("a", BAD),
                ("b", BAD),
                ("c", BAD),
                ("d", BAD),
                ("e", BAD),
                ("f", Outcome::Ok),
            ],
            0,
            false,
        ),
        (
            &[("a", Outcome::FailInterrupted), ("b", Outcome::FailStore)],
            0,
            false,
        ),
        (
            &[
                ("a", BAD),
                ("b", Outcome::QuarantineOversized),
                ("c", Outcome::FailProvider),
            ],
            2,
            false,
        ),
    ];
    let settings = Settings::default();
    for (calls, failed, is_open) in cases {
        let mut breaker = Breaker::default();
        for (transcript, outcome) in calls {
            let row = charged_row(transcript, *outcome);
            breaker = breaker::after(breaker, &row, *outcome, &settings, now());
        }
        assert_eq!(breaker.failed.len(), failed, "{calls:?}");
        assert_eq!(breaker.opened_at.is_some(), is_open, "{calls:?}");
    }
}

#[test]
fn an_open_breaker_waits_out_its_cooldown() {
    let later = |minutes: u64| clock::after(now(), Duration::from_secs(60 * minutes));
    for (opened_at, expected) in [
        (None, Position::Closed),
        (Some(minutes_ago(59)), Position::Open { until: later(1) }),
        (Some(minutes_ago(60)), Position::Probing),
        (Some(later(1)), Position::Probing),
    ] {
        let breaker = Breaker {
            opened_at,
            failed: BTreeSet::new(),
            ..Breaker::default()
        };
        assert_eq!(
            breaker::position(&breaker, &Settings::default(), now()),
            expected
        );
    }
}

#[test]
fn the_debounce_holds_for_ten_minutes_and_not_for_a_stamp_in_the_future() {
    let future = clock::after(now(), clock::HOUR);
    for (last_run, holds) in [
        (None, false),
        (Some(minutes_ago(9)), true),
        (Some(minutes_ago(10)), false),
        (Some(future), false),
    ] {
        assert_eq!(
            gates::debounce(last_run, &Settings::default(), now()).is_some(),
            holds,
            "{last_run:?}"
        );
    }
}

#[test]
fn a_quota_reading_closes_the_gate_until_it_expires() {
    let (soon, past) = (now().timestamp() + 60, now().timestamp() - 60);
    let overage = json!({"status": "rejected", "isUsingOverage": true});
    // The window, its reading, its age in minutes, `allow_overage`, and the reason.
    let cases = [
        ("five_hour", json!({"utilization": 0.949}), 1, false, ""),
        (
            "five_hour",
            json!({"utilization": 0.95}),
            1,
            false,
            "utilization 95.0% >= 95%",
        ),
        (
            "seven_day_sonnet",
            json!({"utilization": 0.92}),
            1,
            false,
            "utilization 92.0% >= 92%",
        ),
        ("unknown", json!({"status": "rejected"}), 1, false, ""),
        (
            "default",
            json!({"status": "rejected"}),
            59,
            false,
            "rejected by provider",
        ),
        ("default", json!({"status": "rejected"}), 60, false, ""),
        (
            "seven_day",
            json!({"status": "rejected", "resetsAt": soon}),
            999,
            false,
            "rejected by provider",
        ),
        (
            "seven_day",
            json!({"status": "rejected", "resetsAt": past}),
            2,
            false,
            "",
        ),
        (
            "five_hour",
            json!({"surpassedThreshold": true}),
            1,
            false,
            "surpassedThreshold without overage",
        ),
        (
            "five_hour",
            json!({"overageStatus": "rejected"}),
            1,
            false,
            "",
        ),
        (
            "overage",
            json!({"overageStatus": "rejected"}),
            1,
            true,
            "rejected by provider",
        ),
        (
            "five_hour",
            overage.clone(),
            1,
            false,
            "paid overage in use",
        ),
        ("five_hour", overage.clone(), 1, true, ""),
        ("overage", overage, 1, true, "rejected by provider"),
    ];
    for (window, mut reading, age, allow_overage, expected) in cases {
        reading["observed_at"] = json!(minutes_ago(age).timestamp());
        let readings = serde_json::from_value(json!({window: reading})).unwrap();
        let settings = Settings {
            allow_overage,
            ..Settings::default()
        };
        let reason = quota::check(&readings, &settings, now())
            .map(|closed| closed.reason)
            .unwrap_or_default();
        assert_eq!(
            reason.trim_start_matches(&format!("quota:{window} ")),
            expected,
            "{window} {reading}"
        );
    }
}
