//! Which notes the writer is shown.

use super::commands::add;
use super::history::{keys_of, update};
use super::listed;
use super::trust::{NEWER, OLDER, drain_at, taught};
use crate::recall::note;
use crate::support::*;

/// The notes in the writer's last prompt.
pub fn known(world: &World) -> Vec<Value> {
    let prompt = world.prompt();
    let lines = prompt.lines().filter(|line| line.starts_with("{\"id\""));
    lines
        .map(|line| serde_json::from_str(line).unwrap())
        .collect()
}

#[test]
fn the_writer_sees_every_note_that_applies_and_names_one_by_either_id() {
    let world = World::new();
    for topic in [
        "totals",
        "receipts",
        "photos",
        "catalogue",
        "refunds",
        "history",
    ] {
        add(
            &world,
            Some("shop"),
            &format!("Ask before changing the {topic}."),
        );
    }
    add(&world, None, "Answer briefly.");
    add(&world, Some("blog"), "Posts have a summary.");
    let id = add(&world, Some("shop"), "Work on a topic branch.");
    let short = id.rsplit('-').next().unwrap();

    let said = "Not on trunk again! The totals, receipts, photos, catalogue and refunds can wait.";
    for (session, name) in [
        ("s1", short.to_owned()),
        ("s2", short.to_uppercase()),
        ("s3", id.clone()),
    ] {
        drain_at(
            &world,
            session,
            NEWER,
            &[person(said)],
            &[update(&json!(name), "Not on trunk again")],
        );
    }
    let known = known(&world);
    assert_eq!(known.len(), 8);
    assert_eq!(
        [&known[0]["id"], &known[0]["rule"]],
        [short, "Work on a topic branch."]
    );
    assert_eq!(keys_of(&world, short)["proof_count"], 4);
}

#[test]
fn notes_whose_ids_end_alike_are_named_in_full() {
    let world = World::new();
    for name in ["lrn-tabs-abc123", "lrn-spaces-abc123", "lrn-cents-abc124"] {
        note(&world, name, &format!("rule: Mind {name}"));
    }
    drain_at(
        &world,
        "s1",
        NEWER,
        &[person(CORRECTION)],
        &[update(&json!("abc123"), CORRECTION)],
    );
    let mut ids = Vec::from_iter(known(&world).iter().map(|it| it["id"].to_string()));
    ids.sort();
    assert_eq!(
        ids,
        ["\"abc124\"", "\"lrn-spaces-abc123\"", "\"lrn-tabs-abc123\""]
    );
    assert_has(&world.log(), &["`abc123`, which was not offered"]);
}

#[test]
fn a_note_is_marked_as_given_repeated_or_held() {
    let (world, id) = taught("project");
    world.hook("SessionStart", "s1");
    let unsaid = create_with("Round down.", json!({"evidence": "nobody said this"}));
    drain_at(
        &world,
        "s1",
        NEWER,
        &[person(CORRECTION)],
        &[update(&id, CORRECTION), unsaid],
    );
    assert_eq!(
        [&known(&world)[0]["given"], &known(&world)[0]["repeated"]],
        [&json!(true), &Value::Null]
    );

    drain_at(&world, "s2", NEWER, &[person("Now the footer.")], &[]);
    let [in_use, held] = &known(&world)[..] else {
        panic!()
    };
    assert_eq!(
        [&in_use["given"], &in_use["repeated"]],
        [&Value::Null, &json!(true)]
    );
    assert_eq!(
        [&held["rule"], &held["held"]],
        [&json!("Round down."), &json!(true)]
    );
}

#[test]
fn the_users_words_for_a_held_note_put_it_into_use_unless_it_was_imported() {
    for is_import in [false, true] {
        let world = World::new();
        if is_import {
            write(world.home.join("rules.md"), CORRECTION);
            world.run(&["notes", "import", "rules.md", "--global"]);
        } else {
            drain_at(
                &world,
                "s0",
                OLDER,
                &[person("Fix the footer.")],
                &[create(CORRECTION)],
            );
        }
        let id = listed(&world, &["list", "--review"])[0]["id"].clone();
        drain_at(
            &world,
            "s1",
            NEWER,
            &[person("Cents, not floats!")],
            &[update(&id, "Cents, not floats!")],
        );
        let [note] = &listed(&world, &["list", "--all"])[..] else {
            panic!()
        };
        assert_eq!(note["standing"], if is_import { "held" } else { "live" });
        assert_eq!(note["proof_count"], 2);
    }
}

#[test]
fn of_too_many_notes_the_most_taught_and_the_closest_are_shown_within_the_limit() {
    let mut world = World::new();
    for number in 0..2000 {
        let proofs = if number % 200 == 7 {
            2 + number / 200
        } else {
            1
        };
        let keys =
            format!("rule: Keep module m{number} free of side effects.\nproof_count: {proofs}");
        note(&world, &format!("n{number}"), &keys);
    }
    note(
        &world,
        "old",
        "rule: Floats are not for money.\nupdated: 2020-01-01T00:00:00Z",
    );
    // The dialogue alone is longer than any prompt may be.
    let mut turns = Vec::from_iter(
        (0..90).map(|n| person(&format!("Step {n}: {}", "go on and on ".repeat(70)))),
    );
    turns.push(person(CORRECTION));
    for (cap, limit) in [(60_000, 12_000), (12_000, 3000)] {
        drain_at(
            world.tune("MAX_INPUT_CHARS", cap),
            &format!("s{cap}"),
            NEWER,
            &turns,
            &[],
        );
        let prompt = world.prompt();
        let known = known(&world);
        let size: usize = known.iter().map(|it| it.to_string().len() + 1).sum();
        assert!(
            prompt.chars().count() <= cap && size <= limit && size > limit * 9 / 10,
            "{size}"
        );
        let most_taught = (0..10).map(|it| format!("n{}", it * 200 + 7));
        for id in most_taught.chain(["old".into()]) {
            assert!(known.iter().any(|it| it["id"] == id), "{id} at {cap}");
        }
    }
}

#[test]
fn a_guards_patterns_give_way_to_other_notes() {
    let mut world = World::new();
    for number in 0..8 {
        let guard = format!("guard:\n  command: ['deploy-{number} {}']", "x".repeat(100));
        note(
            &world,
            &format!("n{number}"),
            &format!("rule: Rule {number}\n{guard}"),
        );
    }
    drain_at(
        world.tune("MAX_INPUT_CHARS", 4000),
        "s1",
        NEWER,
        &[person(CORRECTION)],
        &[],
    );
    let known = known(&world);
    assert_eq!(known.len(), 8);
    assert!(known[0]["guard"]["command"].is_array());
    assert_eq!(known[7]["guard"], "remind");
}
