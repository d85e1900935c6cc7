//! A kill at every durable step, a second kill during the recovery, and a disk that fills.

use std::os::unix::fs::PermissionsExt;

use crate::support::invariants::{rule, use_recording_writer, violations};
use crate::support::*;

const POINTS: [&str; 15] = [
    "spool-created",
    "attempt-reserved",
    "answer",
    "sidecar",
    "note",
    "journal",
    "ledger",
    "counters",
    "cursor",
    "archive",
    "queue-linked",
    "queue-renamed",
    "dequeued",
    "attempt-closed",
    "checkpoint",
];

/// One entry to pay for, one to archive and one that is stale, in the given order.
fn world_with(sessions: [&str; 3]) -> (World, Vec<String>) {
    let world = World::new();
    use_recording_writer(&world);
    world.session("paid", &rule("lesson-1"));
    write(world.transcript("foreign"), "{\"speaker\":\"me\"}\n");
    sessions.iter().for_each(|session| world.enqueue(session));
    (world, sessions.map(str::to_owned).into())
}

#[track_caller]
fn assert_recovers(world: &World, produced: &[String], history: &str) {
    world.drain();
    assert_eq!(
        violations(world, produced, 20),
        [""; 0],
        "{history}\n{}",
        world.log()
    );
    assert_eq!(world.queued().len(), 0, "{history}\n{}", world.log());
    assert_eq!(world.notes().len(), 1, "{history}\n{}", world.log());
    assert_eq!(world.calls(), 1, "{history}\n{}", world.log());
    assert!(
        tree(world.state("inflight")).is_empty() && tree(world.root.join("tmp")).is_empty(),
        "{history}"
    );
}

/// Returns how many of the second kills happened. Recovery passes only the points after the first.
fn kill_twice(firsts: &[&str], sessions: [&str; 3]) -> usize {
    let mut pairs = 0;
    for first in firsts {
        let before = pairs;
        for second in POINTS {
            let (world, produced) = world_with(sessions);
            assert!(world.drain_killed_at(first), "{first} was never reached");
            pairs += usize::from(world.drain_killed_at(second));
            assert_recovers(
                &world,
                &produced,
                &format!("killed at {first}, then at {second}"),
            );
        }
        assert!(pairs > before, "no second kill followed the one at {first}");
    }
    pairs
}

#[test]
fn a_kill_around_a_call_and_another_in_its_recovery() {
    assert_eq!(kill_twice(&POINTS[..9], ["paid", "foreign", "gone"]), 104);
}

#[test]
fn a_kill_in_a_queue_commit_and_another_in_its_recovery() {
    assert_eq!(kill_twice(&POINTS[9..], ["paid", "foreign", "gone"]), 55);
}

#[test]
fn a_kill_while_free_outcomes_are_settled() {
    for point in POINTS {
        let (world, produced) = world_with(["foreign", "gone", "paid"]);
        assert!(world.drain_killed_at(point));
        assert_recovers(&world, &produced, point);
    }
}

#[test]
fn a_call_that_was_cut_off_is_charged_with_an_estimate_and_uses_a_retry() {
    let (mut world, _) = world_with(["paid", "foreign", "gone"]);
    world.drain_killed_at("attempt-reserved");
    assert_eq!(
        world.json(&["status"])["today"]["calls"],
        1,
        "an open attempt counts"
    );
    world.tune("DAILY_MAX", 1).drain();
    let row = &world.rows()[0];
    assert_eq!(
        [&row["outcome"], &row["entries"], &row["estimated"]],
        [&json!("fail_interrupted"), &json!(1), &json!(true)]
    );
    assert!(row["cost_usd"].as_f64().unwrap() > 0.0);
    assert_eq!(world.retries("paid"), 1);
    assert_eq!(world.calls(), 0);
}

#[test]
fn a_revision_that_is_killed_halfway_is_finished_once() {
    for point in ["answer", "note", "note-edited", "journal"] {
        let world = World::new();
        for name in ["kept", "reversed"] {
            write(
                world.learnings(&format!("documents/{name}.md")),
                format!("---\ntitle: Money is {name}\nproject_id: shop\nwriter: extract\n---\n"),
            );
        }
        world.queue_sessions(1);
        let revise =
            |action, id| json!({"action": action, "target_id": id, "evidence": CORRECTION});
        world.answers(&[
            create(CORRECTION),
            revise("DELETE", "reversed"),
            revise("UPDATE", "kept"),
        ]);
        assert!(world.drain_killed_at(point));
        world.drain();
        let notes = &world.rows()[0]["notes"];
        assert_eq!(notes["created"].as_array().unwrap().len(), 1, "{point}");
        assert_eq!(notes["updated"], json!(["kept"]), "{point}");
        assert_eq!(notes["archived"], json!(["reversed"]), "{point}");
        assert_has(
            &read(world.learnings("documents/kept.md")),
            &["proof_count: 2"],
        );
        assert_eq!(world.calls(), 1);
        assert_eq!(world.notes().len(), 2);
        assert_eq!(world.notes_in("archived").len(), 1);
    }
}

#[test]
fn a_settlement_that_is_finished_after_a_kill_counts_its_error_once() {
    let world = World::new();
    world.enqueue("gone");
    assert!(world.drain_killed_at("attempt-closed"));
    world.drain();
    assert_eq!(world.error_kinds(), ["drain_stale"]);
    assert_eq!(world.errors()[0]["count"], 1);
}

#[test]
fn a_disk_that_fills_at_any_write_loses_nothing() {
    for allowed in 0.. {
        let (world, produced) = world_with(["paid", "foreign", "gone"]);
        assert!(
            world
                .command(&[])
                .env("FAULT_DISK_FULL_AFTER", allowed.to_string())
                .status()
                .unwrap()
                .success()
        );
        let was_enough = world.log().contains("drain end");
        assert_recovers(&world, &produced, &format!("full after {allowed} writes"));
        if was_enough {
            return assert!(allowed > 20);
        }
    }
}

#[test]
fn a_read_only_state_folder_makes_no_call() {
    let (mut world, produced) = world_with(["paid", "foreign", "gone"]);
    world.drop_root();
    let set_mode =
        |mode| std::fs::set_permissions(world.state(""), PermissionsExt::from_mode(mode)).unwrap();
    set_mode(0o500);
    world.drain();
    assert_has(
        &world.exits(1, &["run", "--strict"]),
        &["Permission denied"],
    );
    assert_has(
        &world.exits(1, &["doctor"]),
        &["~/.reflect cannot be written"],
    );
    assert_eq!(world.calls(), 0);
    set_mode(0o700);
    assert_recovers(&world, &produced, "read-only");
}

#[test]
fn the_checker_notices_a_charge_that_had_no_call() {
    let (world, produced) = world_with(["paid", "foreign", "gone"]);
    world.drain();
    append(
        world.state("drain-cost.jsonl"),
        lines(&[json!({"outcome": "fail_is_error", "entries": 1})]),
    );
    assert_has(
        &violations(&world, &produced, 20).join("\n"),
        &["2 charged rows and 0 free faults, but 1 calls"],
    );
}

#[test]
fn the_checker_notices_a_protocol_that_is_broken_on_purpose() {
    for (safeguard, point, complaint) in [
        ("attempts", "answer", "bought again"),
        ("journal", "ledger", "settled 2 times"),
        ("retired-queues", "", "late is queued 0"),
    ] {
        let (mut world, mut produced) = world_with(["paid", "foreign", "gone"]);
        let mut opened_early = open_append(world.queue());
        world.set("FAULT_BREAK", safeguard).drain_killed_at(point);
        std::io::Write::write_all(&mut opened_early, lines(&[world.entry("late")]).as_bytes())
            .unwrap();
        produced.push("late".into());
        world.drain();
        assert_has(&violations(&world, &produced, 20).join("\n"), &[complaint]);
    }
}
