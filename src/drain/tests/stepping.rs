//! Tests of a run's next step, and of the gates that decide it.

use Priority::{Backfill, First, OneTurn};

use super::*;
use crate::drain::gates::{self, breaker, quota};
use crate::drain::job_queue::LocalQueue;
use crate::store::State;

#[test]
fn the_next_step_is_the_first_closed_gate_or_else_the_work() {
    type Arrange = fn(&mut Pass, &mut Gates<'_>);
    fn spend(gates: &mut Gates<'_>, calls: usize) {
        for _ in 0..calls {
            gates.spend.add(&charged_row("/b", Outcome::Ok), now());
        }
    }
    let open: Arrange = |_, _| {};
    let slots_used: Arrange = |pass, _| pass.calls_charged = 3;
    let half_spent: Arrange = |_, gates| spend(gates, 10);
    let all_closed: Arrange = |pass, gates| {
        pass.calls_charged = 3;
        spend(gates, 20);
    };
    let paused: Arrange =
        |_, gates| gates.switched_off = Some(Hold::new(Cause::SwitchedOff, "", None));
    let breaker_open: Arrange = |_, gates| gates.breaker.opened_at = Some(minutes_ago(5));
    let forced: Arrange = |pass, gates| {
        pass.may_probe = vec!["claude".into()];
        gates.breaker.opened_at = Some(minutes_ago(5));
    };
    let cases = [
        (Some("extract"), First, open, "call"),
        (Some("extract"), First, slots_used, "run_cap"),
        (Some("extract"), First, all_closed, "run_cap"),
        (
            Some("extract"),
            First,
            |_, gates| spend(gates, 20),
            "daily_cap",
        ),
        (Some("extract"), First, half_spent, "call"),
        (Some("extract"), Backfill, half_spent, "backfill_share"),
        (Some("extract"), OneTurn, open, "call"),
        (Some("extract"), OneTurn, half_spent, "one_turn_share"),
        (Some("extract"), First, breaker_open, "breaker"),
        (Some("extract"), First, forced, "call"),
        (Some("rules"), Backfill, |_, gates| spend(gates, 20), "call"),
        (Some("rules"), First, slots_used, "run_cap"),
        (Some("rules"), First, paused, "switched_off"),
        (None, First, all_closed, "settle"),
    ];
    for (number, (needs, priority, arrange, expected)) in cases.into_iter().enumerate() {
        let settings = Settings {
            writer: writer(needs.unwrap_or("extract")).properties().kind,
            ..Settings::default()
        };
        let mut pass = Pass::new(
            &Request::new(&LocalQueue),
            &settings,
            &State::at("/nowhere".as_ref()),
        );
        let mut gates = open_gates(&settings);
        arrange(&mut pass, &mut gates);
        let need = match needs {
            Some(writer) => Need::Call(Box::new(Job {
                priority,
                ..job(writer)
            })),
            None => Verdict::new(Outcome::Stale, "").into(),
        };
        let step = match pass.next_step(need, &gates.into()) {
            PassStep::Settle(_) => "settle".into(),
            PassStep::Call(_) => "call".into(),
            PassStep::Wait { hold, .. } => hold.cause.to_string(),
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
        let mut pass = Pass::new(
            &Request::new(&LocalQueue),
            &Settings::default(),
            &State::at("/nowhere".as_ref()),
        );
        pass.record_settled(&settled);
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
            breaker = breaker::after_call(breaker, &row, *outcome, &settings, now());
        }
        assert_eq!(breaker.failed.len(), failed, "{calls:?}");
        assert_eq!(breaker.opened_at.is_some(), is_open, "{calls:?}");
    }
}

#[test]
fn an_open_breaker_waits_out_its_cooldown() {
    let later = |minutes: u64| clock::after(now(), Duration::from_secs(60 * minutes));
    for (opened_at, expected) in [
        (None, BreakerState::Closed),
        (
            Some(minutes_ago(59)),
            BreakerState::Open { until: later(1) },
        ),
        (Some(minutes_ago(60)), BreakerState::Probing),
        (Some(later(1)), BreakerState::Probing),
    ] {
        let breaker = Breaker {
            opened_at,
            failed: BTreeSet::new(),
            ..Breaker::default()
        };
        assert_eq!(
            breaker::state_at(&breaker, &Settings::default(), now()),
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
