//! Each outcome, with what it does to the queue, the ledger, the retry counter and the errors.

use Place::*;

use crate::support::*;

#[derive(Debug, PartialEq)]
enum Place {
    Removed,
    Archived,
    Kept,
    AtTail,
}

/// Drains `s0`, which `arrange` has spoilt, ahead of a backfill entry that can only wait.
#[track_caller]
fn check(
    outcome: &str,
    place: Place,
    charged: u64,
    retries: u64,
    errors: &[&str],
    arrange: impl FnOnce(&mut World),
) -> World {
    let mut world = World::new();
    world.queue_sessions(1);
    world.tune("BACKFILL_SHARE", "0.000000000001");
    std::fs::create_dir(world.state("inflight")).unwrap();
    arrange(&mut world);
    let line = read(world.queue());
    world.session("later", CORRECTION);
    append(
        world.queue(),
        lines(&[with(world.entry("later"), json!({"trigger": "backfill"}))]),
    );
    world.drain();

    let found = match (read(world.queue()), world.archive()) {
        (queue, archive) if archive == line && !queue.contains(&line) => Archived,
        (queue, _) if queue.starts_with(&line) => Kept,
        (queue, _) if queue.ends_with(&line) => AtTail,
        _ => Removed,
    };
    assert_eq!(world.outcomes(), [outcome], "{}", world.log());
    assert_eq!(found, place);
    assert_eq!(world.rows()[0]["entries"], json!(charged));
    assert_eq!(world.retries("s0"), retries);
    assert_eq!(world.error_kinds(), errors);
    assert!(world.queued().contains(&"later".into()) && !world.state("drain.lock.d").exists());
    assert_eq!(
        tree(world.state("inflight")).is_empty(),
        outcome != "fail_store"
    );
    world
}

fn counted(world: &World, count: u64, timeouts: u64) {
    write(
        world.state("retry-count.jsonl"),
        lines(&[
            json!({"transcript": world.transcript("s0"), "count": count, "timeouts": timeouts}),
        ]),
    );
}

#[test]
fn ok_resets_the_counter_and_records_the_usage() {
    let world = check("ok", Removed, 1, 0, &[], |world| counted(world, 2, 0));
    let row = &world.rows()[0];
    assert_eq!(
        [
            &row["tokens"],
            &row["cost_usd"],
            &row["model"],
            &row["writer_class"]
        ],
        [
            &json!(1000),
            &json!(0.01),
            &json!("sonnet"),
            &json!("valid")
        ]
    );
    assert_eq!(world.notes().len(), 1);
    assert_has(
        &world.log(),
        &[
            "[entry 1/3]",
            "OK turns=1 cost=$0.01 tokens=1000 result=extract: created 1 updated 0 deleted 0",
            "summary: processed=1 ok=1",
            "──── drain end ────",
        ],
    );
}

#[test]
fn ok_with_nothing_learned() {
    assert!(
        check("ok", Removed, 1, 0, &[], |world| world.answers(&[]))
            .notes()
            .is_empty()
    );
}

#[test]
fn stale() {
    check("stale", Removed, 0, 0, &["drain_stale"], |world| {
        std::fs::remove_file(world.transcript("s0")).unwrap()
    });
}

#[test]
fn poison() {
    assert_has(
        &check("poison", Archived, 0, 3, &["drain_poison"], |world| {
            counted(world, 3, 0)
        })
        .log(),
        &["(retries=3 >= 3); archiving"],
    );
}

#[test]
fn skips() {
    check("skip_reflect_on_reflect", Removed, 0, 0, &[], |world| {
        _ = world.session("s0", "Process the transcript at: /x")
    });
    check("skip_no_signal", Removed, 0, 0, &[], |world| {
        _ = world.session("s0", "ok, thanks")
    });
    check("skip_excluded", Removed, 0, 0, &[], |world| {
        world.session_in("secret", "s0", CORRECTION);
        world.tune("EXCLUDE", "secret");
    });
    check("skip_no_new_turns", Removed, 0, 0, &[], |world| {
        world.drain();
        std::fs::remove_file(world.state("drain-cost.jsonl")).unwrap();
        world.enqueue("s0");
    });
}

#[test]
fn quota_deferred() {
    let world = check(
        "quota_deferred",
        Kept,
        0,
        0,
        &["drain_quota_deferred"],
        |world| {
            write(
            world.state("quota-state.json"),
            json!({"five_hour": {"utilization": 0.96, "observed_at": chrono::Utc::now().timestamp() - 5}}).to_string(),
        );
        },
    );
    assert_has(
        &world.log(),
        &["quota gate CLOSED (quota:five_hour utilization 96.0% >= 95%)"],
    );
    assert_eq!(
        json_lines(world.state("quota-deferred.json"))[0]["reason"],
        "quota_near_limit"
    );
}

#[test]
fn quarantines() {
    check(
        "quarantine_oversized",
        Archived,
        0,
        0,
        &["drain_oversized_input"],
        |world| world.replays("400-prompt-too-long.jsonl"),
    );
    check(
        "quarantine_malformed",
        Archived,
        0,
        0,
        &["drain_malformed_entry"],
        |world| write(world.queue(), "[1, 2]\n"),
    );
    check(
        "quarantine_unknown_format",
        Archived,
        0,
        0,
        &["drain_unknown_format"],
        |world| write(world.transcript("s0"), "{\"speaker\":\"me\"}\n"),
    );
    check(
        "quarantine_skill_refresh",
        Archived,
        0,
        0,
        &["drain_skill_refresh"],
        |world| {
            write(
                world.queue(),
                lines(&[with(world.entry("s0"), json!({"trigger": "skill_refresh"}))]),
            );
        },
    );
}

#[test]
fn poison_writer_drift() {
    let world = check(
        "poison_writer_drift",
        Archived,
        1,
        0,
        &["drain_poison"],
        |world| {
            write(
                world.state("writer-health.jsonl"),
                lines(&[
                    json!({"transcript": world.transcript("s0"), "consecutive": 2, "categories": ["idle", "malformed"]}),
                ]),
            );
            world.prints(result("Nothing to say."), 0);
        },
    );
    assert_eq!(
        world.errors()[0]["message"],
        "writer_drift: 3 consecutive invalid writer outputs (categories: idle,malformed,prose)"
    );
    assert_eq!(
        json_lines(world.state("writer-health.jsonl"))
            .pop()
            .unwrap()["category"],
        "_reset"
    );
    check(
        "poison_writer_drift",
        Archived,
        1,
        0,
        &["drain_poison"],
        |world| world.prints("Session exhausted", 1),
    );
}

#[test]
fn a_timeout_is_retried_once_and_then_archived() {
    let hang = |world: &mut World| world.tune("TIMEOUT", "100ms").writer("sleep 600");
    let world = check(
        "fail_no_output_exit_124",
        AtTail,
        1,
        1,
        &["drain_no_output"],
        hang,
    );
    assert_eq!(world.rows()[0]["estimated"], true);
    check(
        "poison_timeout_exit_124",
        Archived,
        1,
        2,
        &["drain_no_output", "drain_timeout_exhausted"],
        |world| {
            counted(world, 1, 1);
            hang(world);
        },
    );
}

#[test]
fn fail_no_output_has_reflects_error_id() {
    let world = check(
        "fail_no_output_exit_1",
        AtTail,
        1,
        1,
        &["drain_no_output"],
        |world| world.prints("", 1),
    );
    assert_eq!(
        [
            &world.errors()[0]["id"],
            &world.rows()[0]["model"],
            &world.rows()[0]["writer_class"]
        ],
        ["err-b4a861", "", "idle"]
    );
}

#[test]
fn poison_budget_keeps_the_answer_that_it_paid_for() {
    assert_eq!(
        check(
            "poison_budget",
            Archived,
            1,
            0,
            &["drain_budget_exceeded"],
            |world| _ = world.tune("TOKEN_MAX", 999)
        )
        .notes()
        .len(),
        1
    );
}

#[test]
fn a_turn_cap_is_partial_only_for_the_agentic_writer() {
    check(
        "partial_max_turns",
        Removed,
        1,
        0,
        &["drain_max_turns_partial"],
        |world| world.tune("WRITER", "agentic").replays("max-turns.jsonl"),
    );
    check(
        "fail_is_error",
        AtTail,
        1,
        1,
        &["drain_writer_error"],
        |world| world.replays("max-turns.jsonl"),
    );
}

#[test]
fn charged_failures() {
    check(
        "fail_exit_3",
        AtTail,
        1,
        1,
        &["drain_writer_error"],
        |world| world.prints(answer(&[]), 3),
    );
    check(
        "fail_unknown_command",
        Kept,
        1,
        0,
        &["drain_unknown_command"],
        |world| world.replays("builtin-slash-command.jsonl"),
    );
    check(
        "fail_interrupted",
        Kept,
        1,
        1,
        &["drain_interrupted"],
        |world| world.writer("kill -TERM $PPID; sleep 600"),
    );
    let world = check(
        "fail_invalid_output",
        AtTail,
        1,
        1,
        &["drain_invalid_output"],
        |world| world.prints(result("{\"actions\": [oops]}"), 0),
    );
    assert_has(
        &world.run(&["run", "--force"]),
        &["failed s0.jsonl", "the reply is not valid JSON"],
    );
}

#[test]
fn outages() {
    check("fail_auth", Kept, 0, 0, &["drain_auth"], |world| {
        world.replays("not-logged-in.jsonl")
    });
    check("fail_billing", Kept, 0, 0, &["drain_billing"], |world| {
        world.replays("400-credit.jsonl")
    });
    check("fail_install", Kept, 0, 0, &["drain_install"], |world| {
        _ = world.tune("CLAUDE_BIN", "no-such-claude")
    });
    check(
        "fail_provider",
        AtTail,
        0,
        0,
        &["drain_provider"],
        |world| world.replays("529.jsonl"),
    );
    check(
        "fail_provider",
        AtTail,
        1,
        0,
        &["drain_provider"],
        |world| world.replays("stream-cut.jsonl"),
    );
}

#[test]
fn fail_unreadable_names_the_cause() {
    let world = check(
        "fail_unreadable",
        AtTail,
        0,
        1,
        &["drain_unreadable"],
        |world| {
            std::fs::set_permissions(
                world.transcript("s0"),
                std::os::unix::fs::PermissionsExt::from_mode(0o000),
            )
            .unwrap();
            world.drop_root();
        },
    );
    assert_has(
        &world.errors()[0]["message"].to_string(),
        &["s0.jsonl", "Permission denied"],
    );
}

#[test]
fn fail_store_is_charged_once_and_retried_from_the_spool() {
    let world = check("fail_store", Kept, 1, 0, &["drain_store"], |world| {
        write(world.learnings("documents"), "in the way")
    });
    world.drain();
    std::fs::remove_file(world.learnings("documents")).unwrap();
    world.drain();
    assert_eq!(world.outcomes(), ["fail_store", "ok"]);
    assert_eq!(world.calls(), 1);
    assert_eq!(world.charged(), 1);
    assert_eq!(world.notes().len(), 1);
    assert_eq!(world.queued(), ["later"]);
}

#[test]
fn skip_dropped() {
    let world = World::new();
    world.queue_sessions(2);
    world.run(&["queue", "drop", "s0"]);
    assert_eq!(world.outcomes(), ["skip_dropped"]);
    assert_eq!(world.queued(), vec!["s1".to_owned()]);
    assert_eq!(world.archive(), lines(&[world.entry("s0")]));
    assert_eq!(world.charged(), 0);
    assert_eq!(world.retries("s0"), 0);
    assert_eq!(world.errors(), [Value::Null; 0]);
}

#[test]
fn only_strict_exits_1_on_a_failure() {
    let world = World::new();
    world.queue_sessions(1);
    world.replays("401-oauth.jsonl");
    assert_has(
        &world.run(&["run", "--force"]),
        &["failed s0.jsonl", "not logged in", "claude /login"],
    );
    world.exits(1, &["run", "--strict"]);
    world.answers(&[]);
    world.run(&["run", "--strict"]);
}
