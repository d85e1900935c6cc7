//! Notes that rest on the agent's words alone.

use super::commands::add;
use super::history::update;
use super::listed;
use super::trust::{NEWER, OLDER, drain_at};
use crate::recall::context_in;
use crate::support::*;

const CAUSE: &str = "The suite failed because the cache was stale.";
const FINDING: &str = "Clear the cache when the suite fails.";

fn find(world: &World, rule: &str, before: &[Value], fields: Value) {
    let turns = [
        before,
        &[agent(CAUSE), person("Good, go on with the footer.")],
    ]
    .concat();
    let note = create_with(rule, with(json!({"evidence": CAUSE}), fields));
    drain_at(world, "s0", OLDER, &turns, &[note]);
}

#[test]
fn a_finding_stands_under_its_own_heading_until_the_user_says_it_too() {
    let world = World::new();
    find(&world, FINDING, &[], json!({}));
    assert_lacks(&context_in(&world, "shop"), &["Follow them"]);
    add(&world, Some("shop"), "Use tabs.");
    let context = context_in(&world, "shop");
    let (rules, findings) = context.split_once("Findings of the agent").unwrap();
    assert_has(rules, &["Follow them", "- Use tabs."]);
    assert_has(findings, &["not the user's rules", FINDING]);
    assert_has(
        &world.run(&["recall", "shop"]),
        &[&format!("{FINDING} (a finding")],
    );
    let export = || world.json(&["notes", "export", "--project", "shop"])["rules"].clone();
    assert_eq!(export(), 1);

    let id = listed(&world, &["search", "cache"])[0]["id"].clone();
    let said = "Always clear that cache first.";
    drain_at(&world, "s1", NEWER, &[person(said)], &[update(&id, said)]);
    assert_eq!(export(), 2);
    std::fs::remove_file(world.home.join("shop/AGENTS.md")).unwrap();
    assert_has(&context_in(&world, "shop"), &["Follow them", FINDING]);
    assert_lacks(&context_in(&world, "shop"), &["Findings"]);
}

#[test]
fn the_heading_of_the_findings_counts_toward_the_limit() {
    let mut world = World::new();
    find(&world, FINDING, &[], json!({}));
    add(&world, Some("shop"), &"Use tabs and more tabs. ".repeat(10));
    let whole = context_in(&world, "shop").chars().count();
    let cut = context_in(world.tune("RECALL_CHARS", whole - 1), "shop");
    assert!(cut.chars().count() < whole);
    assert_has(&cut, &["Use tabs", "1 more did not fit"]);
}

#[cfg(feature = "guards")]
#[test]
fn a_finding_may_prescribe_only_a_command_that_its_session_ran() {
    use super::trust::held;
    use crate::guard::replay::call;
    let ran = [call(
        "1",
        "Bash",
        json!({"command": "cd api && make -j2 clean-cache"}),
    )];
    for (rule, is_used) in [
        ("Run `make clean-cache` when the suite fails.", true),
        ("Run make clean-cache when the suite fails.", true),
        ("Never run `make wipe`; use `make clean-cache`.", true),
        ("Run `make wipe` when the suite fails.", false),
        ("Run make wipe when the suite fails.", false),
        (
            "Run `make clean-cache && git clean -x` when the suite fails.",
            false,
        ),
    ] {
        let world = World::new();
        find(&world, rule, &ran, json!({}));
        assert_eq!(context_in(&world, "shop").contains(rule), is_used, "{rule}");
        if !is_used {
            assert_has(
                held(&world)[0]["held_because"].as_str().unwrap(),
                &["did not run its command"],
            );
        }
    }
}

#[cfg(feature = "guards")]
#[test]
fn a_findings_guard_does_not_say_that_the_user_taught_it() {
    let world = World::new();
    find(
        &world,
        FINDING,
        &[],
        json!({"guard": {"command": ["pytest"], "action": "mention"}}),
    );
    let call = json!({"tool_name": "Bash", "tool_input": {"command": "pytest"}});
    let said = world.hook_with(
        &[],
        with(world.payload("PreToolUse", "s1"), call).to_string(),
    );
    assert_has(&said, &[&format!("Finding: {FINDING}")]);
    assert_lacks(&said, &["the user taught"]);
}

#[test]
fn a_finding_that_the_users_own_rule_is_merged_into_is_a_rule() {
    let world = World::new();
    find(&world, FINDING, &[], json!({}));
    let own = add(&world, Some("shop"), "Empty the cache first.");
    assert_eq!(
        world.json(&["notes", "merge", "clear-the-cache", &own])["finding"],
        false
    );
}
