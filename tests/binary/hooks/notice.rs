//! What the person is told at a session's start.

use crate::notes::{learn, listed};
use crate::support::*;

pub fn notice_in(world: &World, folder: &str, source: &str) -> String {
    std::fs::create_dir_all(world.home.join(folder)).unwrap();
    let facts = json!({"source": source, "cwd": world.home.join(folder)});
    let printed = world.hook_with(
        &[],
        with(world.payload("SessionStart", "s"), facts).to_string(),
    );
    let reply: Value = serde_json::from_str(&printed).unwrap_or_default();
    reply["systemMessage"].as_str().unwrap_or("").to_owned()
}

fn notice(world: &World) -> String {
    notice_in(world, "shop", "startup")
}

const LEARNED: &str = "reflect-drain: learned “Never use floats for money, use integer cents”.";

#[test]
fn the_person_is_told_once_of_what_was_learned_and_daily_of_what_waits() {
    let mut world = World::new();
    world.set_clock("2040-03-01T12:00:00Z");
    assert_eq!(notice(&world), "");
    let actions = [create(CORRECTION), create("Nobody said this")];
    learn(&world, "other", CORRECTION, &actions);
    assert_eq!(notice_in(&world, "shop", "compact"), "");
    assert_eq!(notice(world.tune("RECALL_NOTICE", "off")), "");

    let review = "reflect-drain: 1 rule to review (`reflect-drain notes review`).";
    assert_eq!(
        notice(world.tune("RECALL_NOTICE", "on")),
        format!("{LEARNED}\n{review}")
    );
    assert_eq!(notice(&world), "");
    world.set_clock("2040-03-02T13:00:00Z");
    assert_eq!(notice(&world), review);
}

#[test]
fn a_headless_session_neither_shows_the_notice_nor_uses_it_up() {
    let mut world = World::new();
    learn(&world, "other", CORRECTION, &[create(CORRECTION)]);
    assert_eq!(notice(world.set("CLAUDE_CODE_ENTRYPOINT", "sdk-cli")), "");
    assert_eq!(notice(world.set("CLAUDE_CODE_ENTRYPOINT", "cli")), LEARNED);
}

#[test]
fn a_projects_rule_is_named_only_there_and_a_global_one_only_once() {
    let mut world = World::new();
    let global = create_with("Sign every tag.", json!({"scope": "global"}));
    let said = format!("{CORRECTION} Sign every tag.");
    learn(&world, "other", &said, &[create(CORRECTION), global]);
    assert_eq!(
        notice_in(&world, "blog", "startup"),
        "reflect-drain: learned “Sign every tag”."
    );
    assert_eq!(notice(&world), LEARNED);

    learn(&world, "more", "Never squash.", &[create("Never squash.")]);
    assert_eq!(notice(world.tune("EXCLUDE", "shop")), "");
}

#[test]
fn rewordings_and_reversals_are_named_and_many_rules_fit_in_three_lines() {
    let world = World::new();
    let rules = ["Never squash a branch.", "Sign every tag.", CORRECTION];
    learn(&world, "first", &rules.join(" "), &rules.map(create));
    assert!(notice(&world).ends_with(" and 1 more."));

    let id = |rule: &str| {
        let notes = listed(&world, &["list"]);
        notes.iter().find(|it| it["rule"] == rule).unwrap()["id"].clone()
    };
    let (wider, reversal) = (
        "Sign every tag and every commit.",
        "Squashing is fine from now on.",
    );
    let actions = [
        json!({"action": "UPDATE", "target_id": id(rules[1]), "rule": wider, "evidence": wider}),
        json!({"action": "DELETE", "target_id": id(rules[0]), "evidence": reversal}),
        create("Write the changelog first."),
        create("Nobody said this"),
    ];
    learn(
        &world,
        "second",
        &format!("{wider} {reversal} Write the changelog first."),
        &actions,
    );
    let lines = [
        "learned “Write the changelog first”",
        "took “Never squash a branch” out of use; reworded “Sign every tag and every commit”",
        "1 rule to review (`reflect-drain notes review`)",
    ];
    assert_eq!(
        notice(&world),
        lines
            .map(|line| format!("reflect-drain: {line}."))
            .join("\n")
    );
}
