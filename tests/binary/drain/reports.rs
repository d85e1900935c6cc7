//! `queue`, `cost`, `errors`, `explain` and the manual. `screens` has how they look.

use crate::support::*;

#[test]
fn an_archived_entry_comes_back_byte_for_byte_with_clean_counters() {
    let world = World::new();
    world.queue_sessions(1);
    let line = read(world.queue());
    world.replays("prose.jsonl");
    (0..3).for_each(|_| world.drain());
    assert_eq!(
        world.json(&["queue", "list", "--poison"])[0]["archived"]["outcome"],
        "poison_writer_drift"
    );
    assert_has(
        &world.exits(1, &["queue", "retry", "other"]),
        &["`other` is not in the archive"],
    );
    world.run(&["queue", "retry", world.transcript("s0").to_str().unwrap()]);
    assert_eq!(read(world.queue()), line);
    assert_eq!(world.archive(), "");
    assert_eq!(world.retries("s0"), 0);
    world.drain();
    assert_eq!(world.outcomes().pop().unwrap(), "fail_invalid_output");
}

#[test]
fn a_session_that_was_learned_from_since_is_no_longer_listed_as_archived() {
    let world = World::new();
    let archived = || {
        let listed = world.json(&["queue", "list", "--poison"]);
        (
            listed.as_array().unwrap().len(),
            world.json(&["status"])["archived"].clone(),
        )
    };
    world.queue_sessions(2);
    world.run(&["queue", "drop", "--all"]);
    world.run(&["run", world.transcript("s0").to_str().unwrap()]);
    assert_eq!(archived(), (1, json!(1)));
    world.enqueue("s0");
    world.run(&["queue", "drop", "s0"]);
    assert!(archived().0 > 1);
}

#[test]
fn status_shows_the_monthly_cap_and_gives_no_time_while_the_login_has_expired() {
    let mut world = World::new();
    world.tune("MONTHLY_USD", 30).tune("DEBOUNCE_SEC", 600);
    world.queue_sessions(1);
    world.replays("401-oauth.jsonl");
    world.drain();
    assert_eq!(world.json(&["status"])["hold"]["cause"], "debounce");
    assert_has(
        &world.run(&["status"]),
        &["$0.00 of $30.00 this month", "once that is fixed"],
    );
}

#[test]
fn the_queue_can_be_changed_while_a_drain_runs() {
    let world = World::new();
    world.queue_sessions(3);
    world.run(&["queue", "drop", "s2"]);
    let drain = world.start_waiting_drain();
    world.run(&["queue", "drop", "s1"]);
    world.run(&["queue", "retry", "s2"]);
    world.run(&[
        "queue",
        "add",
        world.session("added", CORRECTION).to_str().unwrap(),
    ]);
    world.release_writer(drain);
    assert_eq!(world.calls(), 1);
    assert_eq!(world.queued().join(" "), "s2 added");
    assert_eq!(world.archive(), lines(&[world.entry("s1")]));
}

#[test]
fn cost_has_reflects_groupings_and_json_shape() {
    let mut world = World::new();
    write(
        world.state("drain-cost.jsonl"),
        read(fixture("reflect-state/state/drain-cost.jsonl")) + "not a row\n",
    );
    write(
        world.state("drain-cost-backfill.jsonl"),
        lines(&[
            json!({"day": "2026-11-01", "model": "opus", "input": 1_000_000, "outcome": "backfill"}),
        ]),
    );
    world.set_clock("2026-11-20T12:00:00Z");
    let by = |grouping| world.json(&["cost", "--by", grouping]);
    assert_eq!(
        by("outcome")["ok"],
        json!({"runs": 1, "tokens": 5250, "cache_read": 4000, "cache_creation": 200, "io": 1050, "cost": 0.0123, "max_run_tokens": 5250})
    );
    assert_eq!(
        by("day").as_object().unwrap().keys().collect::<Vec<_>>(),
        ["2026-11-01", "2026-11-19", "2026-11-20"]
    );
    assert_eq!(
        [
            &by("model")["opus"]["cost"],
            &by("writer")["?"]["runs"],
            &by("transcript")["gone.jsonl"]["runs"]
        ],
        [&json!(4.0), &json!(4), &json!(1)]
    );
    assert_has(
        &world.run(&["cost", "--since", "3h", "--outlier-tokens", "5000"]),
        &["(3 events,", "⚠", "TOTAL 3", "cache reuse: 76%"],
    );
    let quota = world.json(&["cost", "--quota"]);
    assert_eq!(
        quota.as_object().unwrap().keys().collect::<Vec<_>>(),
        [
            "windows", "overage", "default", "gate", "reason", "window", "deferred", "ttl_sec"
        ]
    );
}

#[test]
fn errors_have_reflects_ids_merging_and_lock() {
    let mut world = World::new();
    let add = [
        "errors",
        "append",
        "--source",
        "drain",
        "--kind",
        "drain_no_output",
        "--message",
        "claude -p produced no output (exit=1)",
        "--context",
        "{oops",
    ];
    assert_eq!(
        world.set_clock("2026-03-01T12:00:00Z").run(&add),
        "err-b4a861\n"
    );
    assert_eq!(
        [
            world.run(&["errors", "ack", "err-b4a861", "unknown"]),
            world.run(&["errors", "count"])
        ],
        ["1\n", "0\n"]
    );

    let lock = open_append(world.state("errors.lock"));
    lock.lock().unwrap();
    let mut writers: Vec<_> = (0..8).map(|_| world.start(&add)).collect();
    assert_eq!(world.errors()[0]["count"], 1);
    lock.unlock().unwrap();
    wait_until("all have written", || {
        writers.iter_mut().all(Owned::has_ended)
    });
    assert_eq!(
        [
            &world.errors()[0]["count"],
            &world.errors()[0]["acked"],
            &world.errors()[0]["context"]
        ],
        [&json!(9), &json!(false), &json!({})]
    );
    world.set_clock("2026-03-03T12:00:00Z").run(&add);
    assert_eq!(world.run(&["errors", "count"]), "2\n");
}

#[test]
fn one_odd_error_record_hides_no_other_and_a_damaged_file_is_set_aside() {
    let world = World::new();
    let add = [
        "errors",
        "append",
        "--source",
        "test",
        "--kind",
        "new",
        "--message",
        "new",
    ];
    let odd = json!({"id": 7, "severity": null, "source": null, "kind": "odd", "count": "2", "theirs": [1]});
    let file = json!({"version": "1", "updated_at": 5, "errors": [odd, null, {"kind": "plain"}]});
    write(world.state("errors.json"), file.to_string());
    assert_eq!(world.run(&["errors", "count"]), "2\n");
    world.run(&add);
    assert_eq!(world.error_kinds(), ["plain", "odd", "new"]);
    assert_eq!(world.errors()[1]["theirs"], json!([1]));

    write(world.state("errors.json"), "{\"errors\": [{\"kind\": \"cut");
    world.run(&add);
    assert_eq!(world.error_kinds(), ["new"]);
    assert_eq!(
        read(world.state("errors.json.damaged")),
        "{\"errors\": [{\"kind\": \"cut"
    );
}

#[test]
fn explain_says_why_a_session_was_never_seen() {
    let mut world = World::new();
    assert_has(
        &world.exits(1, &["explain", "nothing"]),
        &["no transcript or session is known"],
    );
    world.session("recent-one", CORRECTION);
    assert_has(
        &world.run(&["explain", "recent"]),
        &["never queued", "No hook reported it", "quiet for 10m"],
    );
    backdate(world.transcript("recent-one"), 3 * DAY);
    assert_has(
        &world.run(&["explain", "recent-one"]),
        &["too old for the sweep"],
    );
    assert_has(
        &world.run(&[
            "explain",
            fixture("transcripts/codex-rollout.jsonl").to_str().unwrap(),
        ]),
        &["outside the folders"],
    );
    assert_has(
        &world
            .tune("EXCLUDE", "shop")
            .run(&["explain", "recent-one"]),
        &["its project is excluded"],
    );
}

#[test]
fn every_command_has_an_example_a_completion_and_a_place_in_the_man_page() {
    let world = World::new();
    let (man, completions, top) = (
        world.run(&["man"]),
        world.run(&["completions", "bash"]),
        world.subcommands(&[]),
    );
    assert!(top.len() >= 20);
    for command in &top {
        let leaves = world.subcommands(&[command]);
        let paths: Vec<Vec<&str>> = if leaves.is_empty() {
            vec![vec![command]]
        } else {
            leaves
                .iter()
                .map(|leaf| vec![command.as_str(), leaf])
                .collect()
        };
        for path in paths {
            let line = format!("reflect-drain {}", path.join(" "));
            assert_has(
                world
                    .run(&[&path[..], &["--help"]].concat())
                    .split("Example")
                    .nth(1)
                    .unwrap_or_default(),
                &[&line],
            );
            assert_has(&man, &[&format!(".SS \"{line}\"")]);
            assert_has(&completions, &[path.last().unwrap()]);
        }
    }
}

#[test]
fn a_closed_pipe_ends_quietly() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let output = World::new()
        .command(&["config", "show"])
        .stdout(writer)
        .output()
        .unwrap();
    assert!(output.status.success() && output.stderr.is_empty());
}

#[test]
fn a_path_is_drained_however_it_was_spelt_in_the_queue() {
    let world = World::new();
    let path = world.session("s0", CORRECTION).display().to_string();
    append(
        world.queue(),
        lines(&[json!({"transcript_path": path.replace("/shop/", "/shop//")})]),
    );
    assert_has(&world.run(&["run", &path]), &["1 learned from"]);
}

#[test]
fn one_unknown_id_leaves_every_note_as_it_was() {
    let world = World::new();
    write(world.learnings("documents/mine.md"), "# Use tabs");
    assert_has(
        &world.exits(1, &["notes", "retire", "mine", "nope"]),
        &["no note is called `nope`"],
    );
    assert_eq!(world.notes().len(), 1);
}

#[test]
fn status_is_not_plainly_healthy_while_calls_fail_or_none_may_be_made() {
    let world = crate::health::doctor::installed();
    world.queue_sessions(3);
    world.replays("prose.jsonl");
    world.drain();
    assert_has(
        &world.run(&["status"]),
        &["Healthy, but: the last 3 calls failed"],
    );
    let mut world = crate::health::doctor::installed();
    let status = world.tune("DAILY_USD", 0).json(&["status"]);
    assert_eq!(status["warning"]["cause"], json!("throttled"));
    assert_eq!(&status["hold"]["until"], &Value::Null);
}

#[test]
fn a_suggested_command_can_be_pasted() {
    let world = World::new();
    let path = world.session("a session with a long name that has spaces", CORRECTION);
    let command = "`reflect-drain run ~/'.claude/projects/shop/a session with a long name that has spaces.jsonl'`";
    assert!(
        world
            .run(&["explain", path.to_str().unwrap()])
            .contains(command)
    );
}
