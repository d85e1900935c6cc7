//! A note operation that is killed, or that races a drain, loses and duplicates nothing.

use super::commands::{add, field_of};
use super::{learn, listed};
use crate::support::*;

const POINTS: [&str; 5] = [
    "sidecar",
    "note",
    "note-edited",
    "sidecar-moved",
    "note-moved",
];

/// Notes in use, one merged into another, and a held reversal with its replacement.
fn furnished() -> World {
    let mut world = World::new();
    world.set_clock("2040-01-01T00:00:00Z");
    let rules = [
        "Use cents.",
        "Avoid floats.",
        "Round down.",
        "Sign commits.",
        "Sign tags.",
    ];
    learn(&world, "s0", &rules.join(" "), &rules.map(create));
    learn(&world, "s1", rules[1], &[create(rules[1])]);
    world.run(&["notes", "merge", "sign-commits", "sign-tags"]);
    let old = &listed(&world, &["search", "round"])[0]["id"];
    let delete = json!({"action": "DELETE", "target_id": old});
    learn(&world, "s2", "Round up.", &[create("Round up."), delete]);
    world
}

/// What a person can see of every note, and how many files there are.
pub fn outcome(world: &World) -> (Vec<String>, usize) {
    let mut notes = Vec::new();
    for note in listed(world, &["list", "--all"]) {
        let keys = [
            "title",
            "rule",
            "standing",
            "proof_count",
            "pinned",
            "project_id",
        ];
        notes.push(json!(keys.map(|key| &note[key])).to_string());
        let path = std::path::Path::new(note["path"].as_str().unwrap());
        assert!(path.with_extension("entities.yaml").exists(), "{note}");
    }
    notes.sort();
    (notes, tree(world.learnings("")).len())
}

/// Kills the command at every passing of every kill point, and then runs it again. That must end as
/// one whole run does. Returns how many kills there were.
pub fn survives_kills(furnish: fn() -> World, arguments: &[&str]) -> usize {
    let whole = furnish();
    let before = listed(&whole, &["list", "--all"]).len();
    whole.run(arguments);
    let expected = outcome(&whole);
    let mut kills = 0;
    for point in POINTS {
        for passing in 1.. {
            let world = furnish();
            let mut killed = world.command(arguments);
            killed.env("FAULT_KILL_AT", point);
            killed.env("FAULT_KILL_PASSING", passing.to_string());
            if killed.output().unwrap().status.success() {
                break;
            }
            kills += 1;
            let count = listed(&world, &["list", "--all"]).len();
            assert!(
                (before..=expected.0.len()).contains(&count),
                "{arguments:?} {point}"
            );
            // It may find that all was done.
            world.command(arguments).output().unwrap();
            assert_eq!(outcome(&world), expected, "{arguments:?} {point} {passing}");
        }
    }
    kills
}

#[test]
fn an_operation_that_is_killed_at_any_step_is_finished_by_asking_again() {
    for (arguments, steps) in [
        (&["add", "Use tabs.", "--global"][..], 2),
        (&["edit", "cents", "--rule", "Use pence."], 1),
        (&["pin", "cents", "floats"], 2),
        (&["move", "cents", "floats", "--global"], 2),
    ] {
        assert_eq!(
            survives_kills(furnished, &[&["notes"], arguments].concat()),
            steps
        );
    }
}

#[test]
fn a_merge_or_its_undoing_that_is_killed_is_finished_by_asking_again() {
    let merge = ["notes", "merge", "cents", "floats", "round-down"];
    assert_eq!(survives_kills(furnished, &merge), 8);
    assert_eq!(
        survives_kills(furnished, &["notes", "unmerge", "sign-commits"]),
        5
    );
}

#[test]
fn an_accepted_reversal_that_is_killed_is_finished_by_asking_again() {
    assert_eq!(
        survives_kills(furnished, &["notes", "accept", "round-up"]),
        5
    );
}

#[test]
fn a_change_made_while_the_writer_answers_is_kept() {
    for (change, standings, rules) in [
        (
            &["retire", "cents"][..],
            &["retired"][..],
            &[CORRECTION][..],
        ),
        (
            &["edit", "cents", "--rule", "Use pence."],
            &["live"],
            &["Use pence."],
        ),
    ] {
        let world = World::new();
        learn(&world, "s0", CORRECTION, &[create(CORRECTION)]);
        let id = &listed(&world, &["list"])[0]["id"];
        world.answers(&[json!({"action": "UPDATE", "target_id": id, "evidence": CORRECTION})]);
        world.queue_saying("s1", CORRECTION);
        backdate(world.transcript("s1"), MINUTE);
        let drain = world.start_waiting_drain();
        world.run(&[&["notes"], change].concat());
        world.release_writer(drain);
        assert_eq!(field_of(&world, &["list", "--all"], "standing"), standings);
        assert_eq!(field_of(&world, &["list", "--all"], "rule"), rules);
    }
}

#[test]
fn commands_that_race_a_drain_lose_neither_their_changes_nor_its_proofs() {
    const SESSIONS: usize = 30;
    let mut world = World::new();
    world.tune("WRITER", "rules");
    let id = add(&world, Some("shop"), CORRECTION);
    world.queue_sessions(SESSIONS);
    let mut drain = world.start(&[]);
    std::thread::scope(|threads| {
        for _ in 0..2 {
            threads.spawn(|| {
                for number in 0..5 {
                    let other = add(&world, Some("shop"), &format!("Keep module{number} small."));
                    world.run(&["notes", "pin", &id, &other]);
                    world.run(&[
                        "notes",
                        "edit",
                        &id,
                        "--applies-when",
                        &format!("round {number}"),
                    ]);
                }
            });
        }
    });
    wait_until("the drain ends", || drain.has_ended());
    assert_eq!(field_of(&world, &["list", "--all"], "pinned"), [true; 6]);
    let note = world.json(&["notes", "show", &id]);
    assert_eq!(note["proof_count"], SESSIONS + 1);
    assert_eq!(note["applies_when"], "round 4");
}
