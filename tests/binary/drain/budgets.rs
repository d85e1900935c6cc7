//! The caps on calls, tokens and dollars.

use crate::support::*;

fn paid_row(ts: &str, usd: f64) -> Value {
    json!({"ts": ts, "day": ts[..10], "entries": 1, "outcome": "ok", "tokens": 10, "cost_usd": usd})
}

#[test]
fn the_run_cap_and_the_daily_cap_are_exact() {
    let mut world = World::new();
    world
        .tune("DAILY_MAX", 5)
        .set_clock("2026-03-01T12:00:00Z")
        .queue_sessions(8);
    for expected in [3, 5, 5] {
        world.drain();
        assert_eq!(world.calls(), expected);
    }
    assert_has(
        &world.log(),
        &["daily cap reached (today=5 >= 5; successes=5 failures=0); exiting"],
    );
    assert_lacks(&world.log(), &["WARNING"]);
    assert_has(
        &world.run(&["run", "--force", world.transcript("s7").to_str().unwrap()]),
        &["Stopped: daily cap reached"],
    );
    assert_eq!(world.calls(), 5);
}

#[test]
fn named_paths_pass_the_debounce_and_the_run_cap_and_leave_the_rest_queued() {
    let mut world = World::new();
    world
        .tune("DEBOUNCE_SEC", "10m")
        .tune("MAX", 1)
        .queue_sessions(2);
    world.drain();
    world.drain();
    assert_has(
        &world.log(),
        &["debounce: last drain", "(< 600s); skipping"],
    );
    let paths = ["a", "b"].map(|name| world.session(name, CORRECTION));
    world.run(&[
        "run",
        paths[0].to_str().unwrap(),
        paths[1].to_str().unwrap(),
    ]);
    assert_eq!(world.calls(), 3);
    assert_eq!(world.queued(), vec!["s1".to_owned()]);
}

#[test]
fn a_day_spent_on_failures_is_called_an_outage() {
    let mut world = World::new();
    world
        .tune("DAILY_MAX", 3)
        .set_clock("2026-03-01T12:00:00Z")
        .queue_sessions(4);
    world.replays("prose.jsonl");
    world.drain();
    world.drain();
    assert_has(
        &world.log(),
        &["WARNING: today's ENTIRE budget was burned by failures (0 successes)"],
    );
    assert_eq!(world.errors()[0]["kind"], "drain_budget_all_failures");
    assert_eq!(
        world.errors()[0]["message"],
        "daily cap of 3 consumed by 3 failed entries and 0 successes"
    );
}

#[test]
fn twenty_oversized_entries_do_not_starve_a_healthy_one() {
    let world = World::new();
    (0..20).for_each(|number| world.queue_saying(&format!("big{number}"), "This one is huge."));
    world.queue_sessions(1);
    let oversized = fixture("captures/claude/400-prompt-too-long.jsonl");
    world.writer(&format!(
        r#"if grep -q huge; then cat '{}'; exit 1; fi; cat "$FAKE/stdout""#,
        oversized.display()
    ));
    world.drain();
    assert_eq!(world.outcomes().pop().unwrap(), "ok");
    assert_eq!(world.charged(), 1);
    assert_eq!(world.archive().lines().count(), 20);
}

#[test]
fn a_dollar_or_token_cap_is_passed_by_one_call_at_most() {
    for (setting, cap, line) in [
        ("DAILY_USD", "0.015", "daily dollar"),
        ("MONTHLY_USD", "0.02", "monthly dollar"),
        ("DAILY_TOKENS", "1500", "daily token"),
    ] {
        let mut world = World::new();
        world
            .tune(setting, cap)
            .set_clock("2026-03-01T12:00:00Z")
            .queue_sessions(3);
        world.drain();
        assert_eq!(world.calls(), 2, "{setting}");
        assert_has(&world.log(), &[line]);
    }
}

#[test]
fn the_month_counts_earlier_days_and_not_the_month_before() {
    let mut world = World::new();
    world
        .tune("MONTHLY_USD", 3)
        .set_clock("2026-03-20T12:00:00Z")
        .queue_sessions(2);
    write(
        world.state("drain-cost.jsonl"),
        lines(&[
            paid_row("2026-02-28T23:00:00Z", 50.0),
            paid_row("2026-03-01T01:00:00Z", 2.995),
        ]),
    );
    world.drain();
    assert_eq!(world.calls(), 1);
}

#[test]
fn pacing_allows_a_burst_and_then_refills() {
    let mut world = World::new();
    world.tune("CALLS_PER_HOUR", 2).queue_sessions(4);
    for (time, calls) in [("12:00", 2), ("12:29", 2), ("12:31", 3)] {
        world.set_clock(&format!("2026-03-01T{time}:00Z")).drain();
        assert_eq!(world.calls(), calls, "at {time}");
    }
}

#[test]
fn a_ledger_that_cannot_be_read_closes_the_gate() {
    let world = World::new();
    world.queue_sessions(1);
    std::fs::create_dir(world.state("drain-cost.jsonl")).unwrap();
    world.drain();
    assert_eq!(world.calls(), 0);
    assert_eq!(world.queued().len(), 1);
    assert_eq!(world.error_kinds(), ["drain_state"]);
}

/// Runs twice, the first time with this quota event, and returns the calls made.
fn calls_after_quota(info: Value, later: &str, arrange: impl FnOnce(&mut World)) -> usize {
    let mut world = World::new();
    arrange(world.tune("MAX", 1).set_clock("2026-03-01T12:00:00Z"));
    world.queue_sessions(2);
    world.prints(
        lines(&[
            json!({"type": "rate_limit_event", "rate_limit_info": info}),
            answer(&[]),
        ]),
        0,
    );
    world.drain();
    world.set_clock(&format!("2026-03-01T{later}:00Z")).drain();
    world.calls()
}

#[test]
fn the_quota_gate_follows_the_stream() {
    let three_pm = 1_772_377_200;
    let nearly_spent = json!({"status": "allowed", "rateLimitType": "five_hour", "unifiedWindows": {"seven_day": {"utilization": 0.94, "resetsAt": three_pm}}});
    assert_eq!(calls_after_quota(nearly_spent.clone(), "14:59", |_| {}), 1);
    assert_eq!(
        calls_after_quota(nearly_spent.clone(), "15:01", |_| {}),
        2,
        "it expires at its reset"
    );
    assert_eq!(
        calls_after_quota(nearly_spent.clone(), "11:00", |_| {}),
        2,
        "a reading from the future blocks nothing"
    );
    assert_eq!(
        calls_after_quota(nearly_spent.clone(), "12:01", |world| _ =
            world.set("ANTHROPIC_API_KEY", "dummy")),
        2
    );
    assert_eq!(
        calls_after_quota(nearly_spent, "12:01", |world| _ =
            world.set("REFLECT_QUOTA_GATE", "off")),
        2
    );
    assert_eq!(
        calls_after_quota(json!({"status": "rejected"}), "12:59", |_| {}),
        1
    );
    assert_eq!(
        calls_after_quota(json!({"status": "rejected"}), "13:01", |_| {}),
        2,
        "or after the TTL"
    );
    let overage = json!({"status": "rejected", "rateLimitType": "five_hour", "isUsingOverage": true, "resetsAt": three_pm});
    assert_eq!(calls_after_quota(overage.clone(), "12:01", |_| {}), 1);
    assert_eq!(
        calls_after_quota(overage, "12:01", |world| _ =
            world.tune("ALLOW_OVERAGE", "yes")),
        2
    );
    assert_eq!(
        calls_after_quota(
            json!({"status": "allowed", "rateLimitType": "five_hour", "overageStatus": "rejected"}),
            "12:01",
            |_| {}
        ),
        2
    );
}

#[test]
fn reports_show_the_timers_quota_gate_even_in_a_shell_that_has_an_api_key() {
    let mut world = World::new();
    world.set_clock("2026-12-25T17:30:00Z").queue_sessions(1);
    world.replays("429-subscription-5h.jsonl");
    world.drain();
    world.set("ANTHROPIC_API_KEY", "dummy");
    assert_has(
        &world.run(&["cost", "--quota"]),
        &["quota gate: CLOSED", "is billed to ANTHROPIC_API_KEY"],
    );
    assert_eq!(world.json(&["status"])["hold"]["cause"], "quota");
    assert_eq!(world.json(&["status", "--line"])["state"], "quota");
    assert_eq!(world.json(&["run", "--dry-run"])["stopped"], Value::Null);
}

#[test]
fn a_call_across_midnight_counts_for_the_day_that_admitted_it() {
    let mut world = World::new();
    world
        .tune("DAILY_MAX", 2)
        .set_clock("2026-03-01T23:59:59Z")
        .queue_sessions(5);
    world.writer(r#"echo 2026-03-02T00:00:01Z > "$FAKE/clock"; cat "$FAKE/stdout""#);
    world.drain();
    world.drain();
    assert_eq!(
        world
            .rows()
            .iter()
            .map(|row| row["day"].clone())
            .collect::<Vec<_>>(),
        ["2026-03-01", "2026-03-02", "2026-03-02"]
    );
}

#[test]
fn a_clock_set_forward_and_back_neither_blocks_nor_refunds() {
    let mut world = World::new();
    world
        .tune("DAILY_MAX", 2)
        .tune("MAX", 1)
        .tune("DEBOUNCE_SEC", 600)
        .queue_sessions(6);
    for (time, calls) in [
        ("2026-03-01T12:00", 1),
        ("2031-01-01T00:00", 2),
        ("2020-01-01T00:00", 3),
        ("2026-03-01T12:20", 4),
        ("2026-03-01T12:40", 4),
    ] {
        world.set_clock(&format!("{time}:00Z")).drain();
        assert_eq!(world.calls(), calls, "at {time}");
    }
}

#[test]
fn a_call_of_today_counts_behind_a_thousand_rows_of_a_clock_that_was_set_back() {
    let mut world = World::new();
    world
        .tune("DAILY_MAX", 1)
        .set_clock("2026-03-01T12:00:00Z")
        .queue_sessions(1);
    let old = vec![paid_row("2025-01-01T00:00:00Z", 0.1); 1000];
    write(
        world.state("drain-cost.jsonl"),
        lines(&[paid_row("2026-03-01T01:00:00Z", 0.1)]) + &lines(&old),
    );
    assert_eq!(world.json(&["run"])["stopped"]["cause"], "daily_cap");
    assert_eq!(world.calls(), 0);
}

#[test]
fn overage_closes_the_gate_only_until_the_spent_window_resets() {
    let mut world = World::new();
    let (five_hours, a_week) = (2_214_230_400_u64, 2_214_820_800_u64);
    let windows = json!({
        "five_hour": {"status": "rejected", "utilization": 1, "resetsAt": five_hours},
        "seven_day": {"status": "allowed", "utilization": 0.2, "resetsAt": a_week},
    });
    let info = json!({"status": "rejected", "rateLimitType": "five_hour", "resetsAt": five_hours, "isUsingOverage": true, "unifiedWindows": windows});
    world.prints(
        lines(&[
            json!({"type": "rate_limit_event", "rate_limit_info": info}),
            answer(&[]),
        ]),
        0,
    );
    world.set_clock("2040-03-01T12:00:00Z").queue_sessions(2);
    world.drain();
    world.set_clock("2040-03-01T17:00:00Z").drain();
    assert_eq!(world.outcomes(), ["ok", "quota_deferred", "ok"]);
}
