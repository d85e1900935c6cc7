//! `notes undo`.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use super::commands::{add, field_of};
use super::history::{delete, keys_of, update, with_every_standing};
use super::trust::{CHANGE, NEWER, drain_at, taught};
use super::{learn, listed};
use crate::recall::{context_in, note, rules_in};
use crate::support::*;

const UNDO: [&str; 2] = ["notes", "undo"];

/// Every file of the notes, and what two projects are given.
fn snapshot(world: &World) -> (BTreeMap<PathBuf, String>, [String; 2]) {
    let given = ["shop", "blog"].map(|folder| context_in(world, folder));
    (tree(world.learnings("")), given)
}

/// Notes of every standing and shape. The hand-written ones are ranked by the age of their files.
fn furnished() -> World {
    let mut world = with_every_standing();
    // Rank depends on age, so the same notes give the same recall only at the same time.
    world.set_clock(&chrono::Utc::now().to_rfc3339());
    std::fs::create_dir_all(world.home.join("blog")).unwrap();
    for (name, days) in [("old", 400), ("older", 800)] {
        note(&world, name, &format!("rule: Mind the {name} ways."));
        backdate(
            world.learnings(&format!("documents/{name}.md")),
            Duration::from_secs(days * 86_400),
        );
    }
    write(
        world.learnings("documents/web/old.md"),
        "\u{feff}# Routes\r\nVersion every route.",
    );
    write(
        world.learnings("documents/web/old.md.entities.yaml"),
        "entities: []\n",
    );
    world
}

/// Makes one random operation, and returns whether it counts as one: a command that fails does not.
fn operate(world: &World, random: &mut fastrand::Rng, round: usize) -> bool {
    let ids = field_of(world, &["list", "--all"], "id");
    let [one, other] = [(); 2].map(|()| &ids[random.usize(..ids.len())]);
    let (name, other_name) = (one.as_str().unwrap(), other.as_str().unwrap());
    let rule = format!("Mind the part p{round}.");
    let arguments = match random.usize(..17) {
        0 => vec!["add", &rule, "--project", "shop"],
        1 => vec!["edit", name, "--rule", &rule],
        2 => vec!["pin", name, other_name],
        3 => vec!["unpin", name],
        4 => vec!["move", name, "--project", "blog"],
        5 => vec!["move", name, "--global"],
        6 => vec!["merge", name, other_name],
        7 => vec!["unmerge", name],
        8 => vec!["retire", name],
        9 => vec!["restore", name],
        10 => vec!["retire", "--all", "--project", "shop"],
        11 => vec!["restore", "--all"],
        12 => vec!["accept", "--all"],
        13 => vec!["tidy", "--no-writer"],
        _ => {
            let actions = [
                create(&rule),
                delete(one, &rule),
                with(
                    update(other, &rule),
                    json!({"rule": format!("{rule} Always.")}),
                ),
                json!({"action": "MAYBE", "rule": format!("Perhaps q{round}."), "evidence": rule}),
            ];
            learn(
                world,
                &format!("r{round}"),
                &rule,
                &actions[random.usize(..3)..],
            );
            return true;
        }
    };
    let before = tree(world.learnings(""));
    let status = world
        .command(&[&["notes"], &arguments[..]].concat())
        .output()
        .unwrap()
        .status;
    status.success() || tree(world.learnings("")) != before
}

#[test]
fn any_operations_followed_by_as_many_undos_give_back_the_same_files_and_recall() {
    for seed in 0..number_from("UNDO_SEEDS", 6) {
        let world = furnished();
        let mut random = fastrand::Rng::with_seed(seed);
        let mut snapshots = Vec::new();
        for round in 0..12 {
            let before = snapshot(&world);
            if operate(&world, &mut random, round) {
                snapshots.push(before);
            }
        }
        assert_ne!(snapshots[0], snapshot(&world), "seed {seed}");
        while let Some(before) = snapshots.pop() {
            world.run(&UNDO);
            assert_eq!(
                snapshot(&world),
                before,
                "seed {seed}, operation {}",
                snapshots.len()
            );
        }
    }
}

#[test]
fn an_id_takes_back_one_notes_part_of_an_operation_with_what_is_bound_to_it() {
    let (world, id) = taught("project");
    let actions = [create(CHANGE), delete(&id, CHANGE), create("Sign tags.")];
    drain_at(
        &world,
        "s1",
        NEWER,
        &[person(CHANGE), person("Sign tags.")],
        &actions,
    );
    let [tabs, wrap] = ["Use tabs.", "Wrap lines."].map(|rule| add(&world, Some("shop"), rule));
    world.run(&["notes", "retire", &tabs, &wrap]);

    let undone = world.run(&["notes", "undo", id.as_str().unwrap()]);
    assert_has(
        &undone,
        &[
            "what the drain did",
            CORRECTION,
            &format!("Removed: {CHANGE}"),
        ],
    );
    world.run(&["notes", "undo", &tabs]);
    let mut rules = rules_in(&world, "shop");
    rules.sort();
    assert_eq!(rules, [CORRECTION, "Sign tags.", "Use tabs."]);

    world.run(&["notes", "merge", &tabs, "sign-tags"]);
    world.run(&["notes", "undo", &tabs]);
    assert_eq!(rules_in(&world, "shop").len(), 3);
    assert_eq!(keys_of(&world, &tabs)["merged_from"], Value::Null);

    // What is left of the retirement is the last operation now.
    world.run(&UNDO);
    assert_eq!(rules_in(&world, "shop").len(), 4);
}

#[test]
fn an_undo_changes_nothing_if_a_file_was_edited_since() {
    let world = World::new();
    assert_has(&world.exits(1, &UNDO), &["nothing to undo"]);
    for name in ["a", "b"] {
        note(&world, name, "rule: Mind it.");
    }
    assert_has(
        &world.exits(1, &["notes", "undo", "a"]),
        &["no change to `a`"],
    );
    world.run(&["notes", "pin", "a", "b"]);
    append(world.learnings("documents/a.md"), "My remark.");
    let before = tree(world.learnings(""));
    assert_has(
        &world.exits(1, &UNDO),
        &["documents/a.md has changed since"],
    );
    assert_eq!(tree(world.learnings("")), before);
    world.run(&["notes", "undo", "b"]);
    assert_eq!(keys_of(&world, "b")["pinned"], Value::Null);
}

#[test]
fn upkeep_since_an_operation_is_not_in_its_way() {
    let world = World::new();
    let id = add(&world, Some("shop"), "Use tabs.");
    world.run(&["notes", "pin", &id]);
    world.clone_of("shop", "https://example.com/acme/shop.git");
    world.run(&["notes", "reindex"]);
    assert_eq!(
        keys_of(&world, &id)["project_remote"],
        "example.com/acme/shop"
    );
    world.run(&UNDO);
    assert_eq!(field_of(&world, &["list"], "pinned"), [false]);
}

#[test]
fn a_killed_operation_can_be_undone_and_a_killed_undo_is_finished_by_asking_again() {
    const MERGE: [&str; 5] = [
        "notes",
        "merge",
        "older",
        "sign-commits",
        "documents/web/old.md",
    ];
    for (command, point) in [
        (&MERGE[..], "note-edited"),
        (&MERGE, "sidecar-moved"),
        (&UNDO, "note-undone"),
    ] {
        for passing in 1..=2 {
            let world = furnished();
            let before = snapshot(&world);
            if command == UNDO {
                world.run(&MERGE);
            }
            let mut killed = world.command(command);
            killed
                .env("FAULT_KILL_AT", point)
                .env("FAULT_KILL_PASSING", passing.to_string());
            assert_eq!(killed.output().unwrap().status.code(), None);
            world.run(&UNDO);
            assert_eq!(snapshot(&world), before, "{point} {passing}");
        }
    }
}

#[test]
fn a_change_can_be_undone_for_thirty_days() {
    let mut world = World::new();
    add(world.set_clock("2040-01-01T00:00:00Z"), None, "Use tabs.");
    add(world.set_clock("2040-01-20T00:00:00Z"), None, "Wrap lines.");
    learn(
        world.set_clock("2040-02-02T00:00:00Z"),
        "s0",
        CORRECTION,
        &[],
    );
    world.run(&UNDO);
    world.exits(1, &UNDO);
    assert_eq!(listed(&world, &["list"])[0]["rule"], "Use tabs.");
}

#[test]
fn a_killed_undo_of_one_note_goes_no_further_back_when_it_is_run_again() {
    for passing in 1..=3 {
        let world = World::new();
        let [kept, merged] = ["Use tabs.", "Indent with tabs."].map(|rule| add(&world, None, rule));
        let before = snapshot(&world);
        world.run(&["notes", "merge", &kept, &merged]);
        let mut killed = world.command(&["notes", "undo", &merged]);
        killed
            .env("FAULT_KILL_AT", "note-undone")
            .env("FAULT_KILL_PASSING", passing.to_string());
        assert_eq!(killed.output().unwrap().status.code(), None);
        world.run(&["notes", "undo", &merged]);
        assert_eq!(snapshot(&world), before, "{passing}");
    }
}
