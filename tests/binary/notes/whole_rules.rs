//! A rule arrives as it was meant: never cut, and never taken for one that differs by a symbol.

use super::commands::add;
use super::listed;
use super::trust::{OLDER, decide, drain_at, held};
use crate::recall::{context_in, rules_in};
use crate::support::*;

const END: &str = "except in the test fixtures";

fn long_rule(sentences: usize) -> String {
    "Keep money in cents. ".repeat(sentences) + END
}

#[test]
fn a_writers_long_rule_is_held_whole_and_given_whole() {
    let rule = long_rule(33);
    for fields in [
        json!({"rule": rule}),
        json!({"rule": "", "title": "Money", "key_insight": rule}),
    ] {
        let world = World::new();
        let note = create_with(CORRECTION, fields);
        drain_at(&world, "s0", OLDER, &[person(CORRECTION)], &[note]);
        assert_eq!(rules_in(&world, "shop").len(), 0);
        let waiting = &held(&world)[0];
        assert_has(&waiting.to_string(), &[&rule, "too long"]);
        decide(&world, "accept", waiting);
        assert_has(&context_in(&world, "shop"), &[&rule]);
    }
}

#[test]
fn a_rule_that_is_too_long_to_give_is_pointed_to_and_no_part_of_it_is_given() {
    for (sentences, room) in [(300, 8000), (30, 500)] {
        let mut world = World::new();
        world.tune("RECALL_CHARS", room);
        let rule = long_rule(sentences);
        write(world.learnings("documents/our money.md"), &rule);
        let given = context_in(&world, "shop");
        assert_has(&given, &["`reflect-drain notes show 'our money'`"]);
        assert_lacks(&given, &["cents"]);
        assert_has(&world.run(&["notes", "show", "our money"]), &[&rule]);
    }
}

#[test]
fn rules_that_differ_by_a_symbol_or_a_capital_are_two_notes() {
    for (one, other) in [
        ("Compare ids with !==", "Compare ids with =="),
        ("Delete branches with -d", "Delete branches with -D"),
        ("Quote strings with '", "Quote strings with \""),
        ("Pin versions with ^", "Pin versions with ~"),
        ("Name the key userId", "Name the key userID"),
    ] {
        let world = World::new();
        add(&world, Some("shop"), one);
        let note = create_with(other, json!({"evidence": CORRECTION}));
        drain_at(&world, "s0", OLDER, &[person(CORRECTION)], &[note]);
        assert_eq!(listed(&world, &["list"]).len(), 2, "{other}");
        assert_eq!(
            world.json(&["notes", "add", one, "--global"])["is_new"],
            true
        );
        assert_eq!(
            world.json(&["notes", "add", other, "--global"])["is_new"],
            true
        );

        // Nor does the agent's reading of one keep the other from it.
        write(world.home.join("shop/CLAUDE.md"), one);
        assert_eq!(rules_in(&world, "shop"), [other]);
    }
}
