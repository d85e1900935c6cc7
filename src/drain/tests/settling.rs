//! Tests of which outcome a reply gets, and what its settlement changes.

use super::*;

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

/// Describes a settlement as a list of words, naming only what it changes.
fn changes(settled: &Settled) -> String {
    let settlement = settled.for_files();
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
        |case: &mut Case| _ = case.past.breaker.suspects.insert("/a.jsonl".into(), true);
    let four_failed =
        |case: &mut Case| case.past.breaker.failed = ["1", "2", "3", "4"].map(PathBuf::from).into();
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
        let past = EntryHistory {
            learning,
            ..EntryHistory::default()
        };
        let ending = SettleInput::of_line(&line, &verdict);
        let settled = settle::settle(
            &ending,
            &past,
            &Settings::default(),
            &Scrubber::new(&[]),
            now(),
        );
        let marked = settled
            .effects
            .results
            .first()
            .map(|result| result.learning.status);
        assert_eq!(marked, status, "{outcome}");
        assert_eq!(changes(&settled), expected, "{outcome}");
    }
}
