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

    // The first paid writer that saves takes it over, so another starts with none.
    world.replays("prose.jsonl");
    world.run(&["run", "--force"]);
    assert_eq!(world.json(&["status"])["hold"]["cause"], "breaker");
    world.tune("WRITER", "command").tune("COMMAND", "true");
    assert_eq!(world.json(&["status"])["hold"], Value::Null);
}
