//! The files that a rule names: when they are trusted, and what happens once they have gone.

use std::fs;

use super::commands::{add, field_of};
use super::history::keys_of;
use super::tidy::{FREE, proposals};
use super::trust::{OLDER, drain_at, held};
use crate::recall::{context_in, note, rules_in};
use crate::support::*;

const SAID: &str = "That is how we do it here, remember that.";
const SHIP: &str = "Deploy with `scripts/ship.sh`.";
const FILES: [&str; 5] = [
    "Makefile",
    "scripts/ship.sh",
    "api/db/schema.sql",
    "api/README.md",
    "web/README.md",
];
const REMOTE: &str = "https://example.com/acme/shop.git";

pub fn taught(rules: &[&str]) -> World {
    let world = World::new();
    world.clone_of("shop", REMOTE);
    world.track("shop", &FILES);
    let notes = Vec::from_iter(
        rules
            .iter()
            .map(|it| create_with(it, json!({"evidence": SAID}))),
    );
    drain_at(&world, "s0", OLDER, &[person(SAID)], &notes);
    world
}

fn remove(world: &World, file: &str) {
    fs::remove_file(world.home.join("shop").join(file)).unwrap();
}

#[test]
fn a_rule_may_name_what_git_tracks_and_records_it() {
    for (rule, tracked) in [
        (SHIP, Some(json!(["scripts/ship.sh"]))),
        (
            "See ./scripts/ and db/schema.sql:4.",
            Some(json!(["scripts", "api/db/schema.sql"])),
        ),
        ("Targets go in the Makefile.", Some(json!(["Makefile"]))),
        (
            "Keep README.md short, and api/db/*.sql sorted.",
            Some(Value::Null),
        ),
        (
            "Rebase on origin/main, and write docs as .mdx files.",
            Some(Value::Null),
        ),
        ("Deploy with scripts/other", None),
        ("Deploy with bin/ship.sh", None),
    ] {
        let world = taught(&[rule]);
        let Some(tracked) = tracked else {
            assert_has(
                held(&world)[0]["held_because"].as_str().unwrap(),
                &["a path or a URL"],
            );
            continue;
        };
        assert_eq!(rules_in(&world, "shop"), [rule]);
        let id = field_of(&world, &["list"], "id").remove(0);
        let keys = keys_of(&world, id.as_str().unwrap());
        assert_eq!(keys["tracked_files"], tracked, "{rule}");
    }
}

#[test]
fn a_writers_note_is_not_given_in_a_checkout_that_lacks_its_file() {
    let world = taught(&[SHIP]);
    world.clone_of("other", REMOTE);
    world.track("other", &["Makefile"]);
    assert_eq!(context_in(&world, "other"), "");
    let recalled = world.json(&["recall", "other", "--prompt", "deploy with the ship script"]);
    assert_eq!(recalled["given"], json!([]));
    assert_has(
        &world.run(&["recall", "other"]),
        &["this checkout has no scripts/ship.sh"],
    );
    assert_eq!(rules_in(&world, "shop"), [SHIP]);

    remove(&world, "scripts/ship.sh");
    assert_eq!(context_in(&world, "shop"), "");
    for command in [
        &["notes", "review"][..],
        &["notes", "list"],
        &["notes", "search", "deploy"],
    ] {
        assert_has(
            &world.run(command),
            &[SHIP, "not given", "there is no scripts/ship.sh"],
        );
    }
    assert_eq!(
        world.json(&["notes", "export", "--project", "shop"])["rules"],
        0
    );

    world.track("shop", &FILES);
    assert_eq!(rules_in(&world, "shop"), [SHIP]);
    assert_eq!(held(&world).len(), 0);
    assert_has(
        &world.run(&["notes", "review", "--project", "other"]),
        &["not given"],
    );
}

#[test]
fn the_users_own_note_is_given_with_a_remark() {
    let world = taught(&[]);
    let id = add(&world, Some("shop"), SHIP);
    remove(&world, "scripts/ship.sh");
    assert_eq!(
        rules_in(&world, "shop"),
        [format!("{SHIP} (this checkout has no scripts/ship.sh)")]
    );
    world.run(&["notes", "edit", &id, "--rule", "Deploy with the Makefile."]);
    assert_eq!(rules_in(&world, "shop"), ["Deploy with the Makefile."]);
    assert_eq!(keys_of(&world, &id)["tracked_files"], json!(["Makefile"]));
}

#[test]
fn a_file_that_is_named_without_its_folder_may_move() {
    let rule = "Tables are declared in schema.sql.";
    let world = taught(&[rule]);
    remove(&world, "api/db/schema.sql");
    world.track("shop", &["db/schema.sql"]);
    assert_eq!(rules_in(&world, "shop"), [rule]);
}

#[cfg(feature = "guards")]
#[test]
fn a_guard_does_not_lapse_with_its_file() {
    let world = taught(&[SHIP]);
    world.run(&["guards", "add", "deploy", "--command", "rsync"]);
    remove(&world, "scripts/ship.sh");
    let call = json!({"tool_name": "Bash", "tool_input": {"command": "rsync a b"}});
    let said = world.hook_with(
        &[],
        with(world.payload("PreToolUse", "s1"), call).to_string(),
    );
    assert_has(&said, &["deny", "scripts/ship.sh"]);
}

#[test]
fn a_damaged_git_index_tracks_nothing() {
    let world = taught(&[]);
    let index = world.home.join("shop/.git/index");
    let whole = fs::read(&index).unwrap();
    for length in [0, 11, 40, whole.len() - 1] {
        write(&index, &whole[..length]);
        let id = add(
            &world,
            Some("shop"),
            &format!("Deploy {length} times with scripts/ship.sh"),
        );
        assert_eq!(keys_of(&world, &id)["tracked_files"], Value::Null);
    }
}

#[test]
fn tidy_proposes_to_retire_only_a_rule_that_needs_a_tracked_file_which_has_gone() {
    let world = taught(&[]);
    for rule in [
        "Branch from origin/release-1.2.",
        "Pin actions/checkout@v4.1.",
        "Import from lodash/fp.js.",
        "Serve the site from dist/.",
        "Never bring back config/old.yml.",
        "Do not edit api/db/schema.sql.",
    ] {
        add(&world, Some("shop"), rule);
    }
    let id = add(&world, Some("shop"), SHIP);
    remove(&world, "scripts/ship.sh");
    remove(&world, "api/db/schema.sql");
    assert_has(&world.run(&FREE), &["there is no scripts/ship.sh"]);
    assert_has(&world.run(&FREE), &["Nothing new to propose."]);
    assert_eq!(proposals(&world), [format!("dead_path {id}")]);
    world.run(&["notes", "accept", "dead-path"]);
    assert_eq!(field_of(&world, &["list"], "id").len(), 6);
}

#[test]
fn a_proposal_does_not_retire_a_note_that_was_mended_since() {
    let mut world = taught(&[SHIP]);
    let id = field_of(&world, &["list"], "id").remove(0);
    remove(&world, "scripts/ship.sh");
    world.run(&FREE);
    world.set_clock("2040-01-01T00:00:00Z");
    world.run(&[
        "notes",
        "edit",
        id.as_str().unwrap(),
        "--rule",
        "Deploy with make.",
    ]);
    assert_has(
        &world.exits(1, &["notes", "accept", "dead-path"]),
        &["has changed since"],
    );
    assert_eq!(rules_in(&world, "shop"), ["Deploy with make."]);
}

#[test]
fn reindex_records_the_files_of_notes_that_lack_them() {
    let world = taught(&[]);
    note(
        &world,
        "ship",
        &format!("rule: {SHIP}\nproject_root: ~/shop"),
    );
    world.run(&["notes", "reindex"]);
    assert_eq!(
        keys_of(&world, "ship")["tracked_files"],
        json!(["scripts/ship.sh"])
    );
}

#[test]
fn a_rule_against_a_file_outlives_that_file() {
    let rule = "Never call scripts/ship.sh; deploy with make.";
    let world = taught(&[rule]);
    remove(&world, "scripts/ship.sh");
    assert_eq!(rules_in(&world, "shop"), [rule]);
}
