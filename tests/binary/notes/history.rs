//! A note keeps its quotes and wordings, and says why it is out of use.

use super::commands::{add, field_of};
use super::trust::{CHANGE, NEWER, OLDER, decide, drain_at, held, taught};
use super::{front_matter, listed};
use crate::recall::rules_in;
use crate::support::*;

pub fn keys_of(world: &World, name: &str) -> Value {
    front_matter(&world.run(&["notes", "show", name]))
}

pub fn update(id: &Value, evidence: &str) -> Value {
    json!({"action": "UPDATE", "target_id": id, "evidence": evidence})
}

pub fn delete(id: &Value, evidence: &str) -> Value {
    json!({"action": "DELETE", "target_id": id, "evidence": evidence, "reason": "it changed"})
}

#[test]
fn every_quote_that_teaches_a_note_again_is_kept_once() {
    let (world, id) = taught("project");
    let said = format!("Cents --- \"always\": cents. {GITHUB_TOKEN}");
    let proof = update(&id, "Cents --- \"always\": cents.");
    drain_at(
        &world,
        "s1",
        NEWER,
        &[person(&said)],
        &[proof.clone(), proof],
    );
    world.hook("SessionStart", "s2");
    let repeat = update(&id, "I said cents!");
    drain_at(&world, "s2", NEWER, &[person("I said cents!")], &[repeat]);

    let keys = keys_of(&world, id.as_str().unwrap());
    assert_eq!(keys["evidence"], CORRECTION);
    assert_eq!(
        keys["later_quotes"],
        json!([
            {"quote": "Cents --- \"always\": cents.", "by": "person", "said_in": "s1", "at": NEWER},
            {"quote": "I said cents!", "by": "person", "said_in": "s2", "at": NEWER},
        ])
    );
    assert_eq!(keys["repeated_in"], json!(["s2"]));
}

#[test]
fn a_reworded_rule_gives_the_note_its_title_and_the_old_words_are_kept() {
    for uses_editor in [false, true] {
        let mut world = World::new();
        let lesson = json!({"title": "Squash before merging", "evidence": CORRECTION});
        let note = create_with("Squash every branch.", lesson);
        drain_at(&world, "s0", OLDER, &[person(CORRECTION)], &[note]);
        if uses_editor {
            world.fake(
                "editor",
                r#"sed 's/^rule: .*/rule: Never squash./' "$1" >"$1.new" && mv "$1.new" "$1""#,
            );
            world
                .set("EDITOR", "editor")
                .run(&["notes", "edit", "squash"]);
        } else {
            world.run(&["notes", "edit", "squash", "--rule", "Never squash."]);
        }
        let keys = keys_of(&world, "squash");
        assert_eq!(keys["title"], "Never squash");
        let [earlier] = &keys["earlier_wordings"].as_array().unwrap()[..] else {
            panic!("{keys}")
        };
        assert_eq!(
            [&earlier["rule"], &earlier["title"]],
            ["Squash every branch.", "Squash before merging"]
        );
    }
}

#[test]
fn a_merge_keeps_the_other_notes_words_and_matches_what_it_matched() {
    let world = World::new();
    let said = "Ledger amounts stay integers, the auditor insists.";
    let other = json!({
        "evidence": said, "tags": ["audit"], "applies_when": "reconciling payouts",
        "key_insight": "The quarterly xylophone export rejects decimals.",
    });
    let kept = json!({"tags": ["money"], "applies_when": "prices"});
    let notes = [
        create_with(CORRECTION, kept),
        create_with("Ledger amounts are integers.", other),
    ];
    drain_at(
        &world,
        "s0",
        OLDER,
        &[person(CORRECTION), person(said)],
        &notes,
    );
    let given_for =
        |prompt| world.json(&["recall", "shop", "--prompt", prompt])["given"][0]["rule"].clone();
    let prompts = ["reconciling payouts", "quarterly xylophone export"];
    std::fs::create_dir_all(world.home.join("shop")).unwrap();
    assert_eq!(prompts.map(given_for), ["Ledger amounts are integers."; 2]);

    world.run(&["notes", "merge", "never-use", "ledger"]);
    assert_eq!(prompts.map(given_for), [CORRECTION; 2]);
    let keys = keys_of(&world, "never-use");
    assert_eq!(keys["tags"], json!(["money", "audit"]));
    assert_eq!(keys["applies_when"], "prices; reconciling payouts");
    assert_eq!(keys["later_quotes"][0]["quote"], said);
    assert_eq!(
        keys["earlier_wordings"][0]["rule"],
        "Ledger amounts are integers."
    );

    world.run(&["notes", "unmerge", "never-use"]);
    let keys = keys_of(&world, "never-use");
    assert_eq!(keys["applies_when"], "prices");
    assert_eq!(
        [&keys["later_quotes"], &keys["earlier_wordings"]],
        [&json!([]); 2]
    );
}

/// A world whose project `shop` has a note of each standing. Only `CHANGE` and "Sign commits." are in use.
pub fn with_every_standing() -> World {
    let (world, id) = taught("project");
    let unsaid = create_with("Skip the tests.", json!({"evidence": "nobody said this"}));
    let actions = [create(CHANGE), delete(&id, CHANGE), unsaid];
    drain_at(&world, "s1", NEWER, &[person(CHANGE)], &actions);
    decide(&world, "retire", &held(&world)[0]);
    let ids = ["Sign commits.", "Use a signature."].map(|rule| add(&world, Some("shop"), rule));
    world.run(&["notes", "merge", &ids[0], &ids[1]]);
    world
}

#[test]
fn a_note_says_why_it_is_out_of_use() {
    let world = with_every_standing();
    world.run(&["notes", "retire", "sign-commits", "--reason", "no key"]);
    let mut standings = field_of(&world, &["list", "--all"], "standing");
    standings.sort_by_key(Value::to_string);
    assert_eq!(
        standings,
        ["live", "merged", "refused", "retired", "reversed"]
    );
}

#[test]
fn restoring_a_reversed_rule_retires_what_stands_in_its_place() {
    let last = "Money is a decimal type here, not floats.";
    for (is_reversed_twice, names_its_successor) in [(false, true), (true, true), (false, false)] {
        let (world, id) = taught("project");
        let actions = [create(CHANGE), delete(&id, CHANGE)];
        drain_at(&world, "s1", NEWER, &[person(CHANGE)], &actions);
        if is_reversed_twice {
            let second = listed(&world, &["list"])[0]["id"].clone();
            drain_at(
                &world,
                "s2",
                NEWER,
                &[person(last)],
                &[create(last), delete(&second, last)],
            );
        }
        if !names_its_successor {
            let file = world.learnings(&format!("archived/{}.md", id.as_str().unwrap()));
            write(&file, read(&file).replace("replaced_by:", "unknown:"));
        }
        let successor = listed(&world, &["list"]).remove(0);
        let restored = world.json(&["notes", "restore", id.as_str().unwrap()]);
        assert_eq!(restored[0]["retired"], json!([successor["id"]]));
        assert_eq!(rules_in(&world, "shop"), [CORRECTION]);

        decide(&world, "restore", &successor);
        assert_eq!(
            rules_in(&world, "shop"),
            [successor["rule"].as_str().unwrap()]
        );
    }
}
