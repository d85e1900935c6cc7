//! A writer that is down, logged out or out of quota costs no entry.

use crate::support::*;

#[test]
fn however_long_an_outage_lasts_it_costs_nothing_and_the_queue_drains_after_it() {
    let captures = [
        "401-oauth",
        "not-logged-in",
        "400-credit",
        "429-api-key",
        "429-subscription-5h",
        "529",
        "connection-refused",
        "404-model",
    ];
    for outage in captures
        .into_iter()
        .chain(["missing binary", "unknown flag"])
    {
        let mut world = World::new();
        world.queue_sessions(3);
        match outage {
            "missing binary" => _ = world.tune("CLAUDE_BIN", "no-such-claude"),
            "unknown flag" => world.writer("echo \"error: unknown option '--tools'\" >&2; exit 1"),
            capture => world.replays(&format!("{capture}.jsonl")),
        }
        for day in 10..22 {
            world.set_clock(&format!("2031-01-{day}T12:00:00Z")).drain();
        }
        assert_eq!(world.rows().len(), 12, "{outage}");
        assert_eq!(world.charged(), 0, "{outage}");
        assert_eq!(world.archive(), "", "{outage}");
        let waiting = world.json(&["queue", "list"]);
        let retries: Vec<_> = waiting
            .as_array()
            .unwrap()
            .iter()
            .map(|entry| &entry["retries"])
            .collect();
        assert_eq!(retries, [0, 0, 0], "{outage}");
        world.unset("REFLECT_DRAIN_CLAUDE_BIN").answers(&[]);
        world.set_clock("2031-01-22T12:00:00Z").drain();
        assert_eq!(world.charged(), 3, "{outage}");
        assert_eq!(world.queued().len(), 0, "{outage}");
    }
}

#[test]
fn a_crash_on_line_429_is_charged_and_closes_no_gate() {
    for writer in ["extract", "command"] {
        let mut world = World::new();
        world
            .tune("WRITER", writer)
            .tune("COMMAND", "claude")
            .tune("DAILY_MAX", 2)
            .queue_sessions(1);
        world.writer("echo 'TypeError at cli.js:429:17' >&2; exit 1");
        for _ in 0..4 {
            world.drain();
        }
        assert_eq!(world.outcomes(), ["fail_no_output_exit_1"; 2], "{writer}");
        assert_eq!(world.json(&["cost", "--quota"])["gate"], "open");
    }
}

#[test]
fn one_writers_fault_is_not_anothers_and_is_still_there_when_it_is_chosen_again() {
    for other in ["rules", "command"] {
        let mut world = World::new();
        world.queue_sessions(1);
        world.replays("401-oauth.jsonl");
        world.drain();
        assert_eq!(world.json(&["status", "--line"])["state"], "logged-out");

        world.fake("local", "echo '{\"actions\": []}'");
        world.tune("WRITER", other).tune("COMMAND", "local").drain();
        assert_eq!(world.queued(), [""; 0], "{other}");
        assert_eq!(world.json(&["status", "--line"])["state"], "ok", "{other}");
        assert_lacks(
            &format!("printed: {}", world.hook("SessionStart", "next")),
            &["login"],
        );
        assert_eq!(
            world.tune("WRITER", "agentic").json(&["status", "--line"])["state"],
            "logged-out",
            "{other}"
        );
    }
}

#[test]
fn nonsense_opens_the_breaker_and_its_probes_use_no_retries() {
    let mut world = World::new();
    world.set_clock("2026-03-01T00:00:00Z").queue_sessions(6);
    world.replays("prose.jsonl");
    (0..4).for_each(|_| world.drain());
    assert_eq!(world.calls(), 5);
    assert_eq!(world.errors()[0]["kind"], "drain_breaker_open");
    assert_has(
        &world.run(&["status"]),
        &["breaker open after 5 failures in a row (last: fail_invalid_output)"],
    );
    for day in 10..30 {
        world.set_clock(&format!("2026-03-{day}T00:00:00Z")).drain();
        world.drain();
    }
    world.run(&["run", "--force"]);
    assert_eq!(world.calls(), 26);
    assert_eq!(world.queued().len(), 6);
    assert_eq!(world.archive().len(), 0);
    assert!((0..6).all(|number| world.retries(&format!("s{number}")) <= 1));
    world.answers(&[]);
    world.set_clock("2026-03-30T00:00:00Z").drain();
    world.drain();
    assert_eq!(world.queued().len(), 0);
    assert_eq!(&world.json(&["status"])["breaker"], &Value::Null);
}

#[test]
fn an_entry_that_always_draws_a_500_blocks_no_other_and_is_archived_in_the_end() {
    let world = World::new();
    world.queue_saying("cursed", "This draws a curse.");
    world.writer(&format!(
        r#"if grep -q curse; then cat '{}'; exit 1; fi; cat "$FAKE/stdout""#,
        fixture("captures/claude/500.jsonl").display()
    ));
    for number in 0..8 {
        world.queue_saying(&format!("s{number}"), CORRECTION);
        world.drain();
    }
    world.drain();
    assert_eq!(world.charged(), 8);
    assert_eq!(world.queued().len(), 0);
    assert_eq!(world.archive(), lines(&[world.entry("cursed")]));
}

#[test]
fn a_free_writer_leaves_a_breaker_of_format_1_open() {
    let mut world = World::new();
    let open = json!({"version": 1, "failed": ["/a", "/b"], "opened_at": "2026-03-01T12:00:00Z"});
    write(world.state("breaker.json"), open.to_string());
    world.set_clock("2026-03-01T12:10:00Z").queue_sessions(1);
    world.tune("WRITER", "rules").drain();
    assert_eq!(world.outcomes(), ["ok"]);

    world
        .tune("WRITER", "extract")
        .queue_saying("s1", "No, use tabs.");
    world.drain();
    assert_has(&world.log(), &["breaker open"]);
    assert_eq!(world.calls(), 0);

    // It belongs to `claude`, so another writer starts with none.
    world.replays("prose.jsonl");
    world.run(&["run", "--force"]);
    assert_eq!(world.json(&["status"])["hold"]["cause"], "breaker");
    world.tune("WRITER", "command").tune("COMMAND", "true");
    assert_eq!(world.json(&["status"])["hold"], Value::Null);
}

/// What `claude` prints when the API refuses its request.
fn refusal(kind: &str, status: Option<u64>, text: &str) -> String {
    let failed =
        json!({"is_error": true, "api_error_status": status, "usage": {}, "total_cost_usd": 0});
    lines(&[
        json!({"type": "assistant", "error": kind}),
        with(result(text), failed),
    ])
}

/// Returns the outcome that five runs came to, having checked that they cost nothing.
#[track_caller]
fn free_outcome(world: &World) -> String {
    world.queue_sessions(3);
    (0..5).for_each(|_| world.drain());
    assert_eq!(world.rows().len(), 5, "{}", world.log());
    assert_eq!(world.charged(), 0, "{}", world.log());
    assert_eq!(world.queued().len(), 3);
    assert!((0..3).all(|number| world.retries(&format!("s{number}")) == 0));
    world.outcomes().remove(0)
}

#[test]
fn trouble_with_the_account_is_told_by_kind_then_by_status_then_by_text() {
    for (kind, status, text, outcome) in [
        ("oauth_org_not_allowed", None, "no", "fail_auth"),
        ("verification_required", Some(400), "no", "fail_auth"),
        ("cloud_credential_error", None, "no", "fail_auth"),
        (
            "account_on_hold",
            Some(400),
            "prompt is too long",
            "fail_billing",
        ),
        ("overloaded", None, "no", "fail_provider"),
        ("unknown", Some(407), "no", "fail_provider"),
        ("unknown", None, "API Error: Token is expired.", "fail_auth"),
        (
            "unknown",
            Some(400),
            "Budget has been exceeded!",
            "fail_billing",
        ),
        (
            "unknown",
            Some(400),
            "The model identifier is invalid.",
            "fail_install",
        ),
        ("a_kind_from_next_year", Some(400), "no", "fail_provider"),
        ("unknown", Some(402), "not logged in", "fail_billing"),
        (
            "unknown",
            Some(400),
            "API Error: 400 Your workspace is past its API usage limits.",
            "fail_billing",
        ),
        (
            "unknown",
            Some(400),
            "API Error: 400 The monthly spend limit is reached.",
            "fail_billing",
        ),
        (
            "unknown",
            Some(400),
            "API Error: 400 No extra usage is left.",
            "fail_billing",
        ),
        (
            "unknown",
            Some(400),
            "API Error: 400 Please accept the new Consumer Terms.",
            "fail_auth",
        ),
        (
            "invalid_request",
            Some(400),
            "API Error: 400 This organization has been disabled.",
            "fail_auth",
        ),
    ] {
        let world = World::new();
        world.prints(refusal(kind, status, text), 1);
        assert_eq!(free_outcome(&world), outcome, "{kind} {text}");
    }
}

#[test]
fn a_notice_that_arrives_as_a_reply_is_an_outage_and_a_models_remark_is_not() {
    for (notice, outcome) in [
        ("You've hit your limit · resets 3pm (UTC)", "fail_provider"),
        ("Not logged in · Please run /login", "fail_auth"),
    ] {
        let mut world = World::new();
        world.prints(result(notice), 0);
        assert_eq!(free_outcome(&world), outcome);

        world = World::new();
        world
            .tune("WRITER", "command")
            .tune("COMMAND", "claude")
            .prints(notice, 0);
        assert_eq!(free_outcome(&world), outcome);
    }
    let world = World::new();
    world.prints(
        result("The person was not logged in, and hit a usage limit."),
        0,
    );
    world.queue_sessions(1);
    world.drain();
    assert_eq!(world.outcomes(), ["fail_invalid_output"]);
}

#[test]
fn a_writer_that_cannot_even_say_its_version_is_a_broken_install() {
    for crash in [
        "echo 'SyntaxError: bad token' >&2; exit 1",
        "echo 'no runtime'; exit 1",
        "kill -ILL $$",
    ] {
        let world = World::new();
        world.fake("claude", crash);
        assert_eq!(free_outcome(&world), "fail_install", "{crash}");
    }
}

#[test]
fn the_quota_gate_goes_by_the_utilization_where_there_is_one() {
    for (reading, gate) in [
        (
            json!({"rateLimitType": "seven_day", "surpassedThreshold": 0.75, "utilization": 0.76}),
            "open",
        ),
        (
            json!({"rateLimitType": "seven_day", "surpassedThreshold": 0.75, "utilization": 0.94}),
            "closed",
        ),
        (
            json!({"rateLimitType": "seven_day", "surpassedThreshold": 0.75}),
            "closed",
        ),
        (
            json!({"rateLimitType": "seven_day_overage_included", "status": "rejected"}),
            "closed",
        ),
    ] {
        let world = World::new();
        let event = json!({"type": "rate_limit_event", "rate_limit_info": reading});
        world.prints(lines(&[event, answer(&[])]), 0);
        world.queue_sessions(2);
        world.drain();
        assert_eq!(world.json(&["cost", "--quota"])["gate"], gate, "{reading}");
        assert_eq!(world.calls(), if gate == "open" { 2 } else { 1 });
    }
}

#[test]
fn a_spent_quota_says_when_work_resumes() {
    let mut world = World::new();
    world.set_clock("2026-12-25T17:30:00Z").queue_sessions(1);
    world.replays("429-subscription-5h.jsonl");
    for text in [
        world.run(&["run", "--force"]),
        world.errors()[0]["fix"].to_string(),
    ] {
        assert_has(&text, &["work resumes at 2026-12-25T19:12"]);
        assert_lacks(&text, &["start its server"]);
    }
}

#[test]
fn an_error_clears_when_its_cause_has_gone() {
    let world = World::new();
    let open = || {
        let errors = world
            .errors()
            .into_iter()
            .filter(|error| error["acked"] == false);
        errors
            .map(|error| error["kind"].clone())
            .collect::<Vec<_>>()
    };
    write(world.state("drain.toml"), "daily_maxx = 1");
    world.drain();
    assert_eq!(open(), ["config_invalid"]);

    write(world.state("drain.toml"), "");
    world.queue_sessions(1);
    world.replays("prose.jsonl");
    world.drain();
    world.replays("401-oauth.jsonl");
    world.drain();
    assert_eq!(open(), ["drain_auth", "drain_invalid_output"]);
    write(world.state("drain.lock.d/pid"), "4000000\n");
    world.run(&["watch"]);
    assert_eq!(open()[0], "drain_stale_lock");

    world.answers(&[]);
    world.drain();
    assert_eq!(open(), ["drain_stale_lock"]);
    world.run(&["watch"]);
    assert_eq!(open(), [Value::Null; 0]);
}

#[test]
fn with_no_timer_and_no_login_every_view_says_so() {
    let world = World::new();
    world.drain();
    write(world.fake_file("auth"), r#"{"loggedIn":false}"#);
    assert_eq!(world.json(&["status"])["problem"]["cause"], "login");
    assert_has(&world.exits(1, &["doctor"]), &["is not logged in"]);
    assert_eq!(world.json(&["watch"])[0]["kind"], "drain_auth");
    assert_eq!(world.json(&["status", "--line"])["state"], "logged-out");
}
