//! The rows of the trust table for reversals and exceptions, through the drain.

use super::commands::{add, field_of};
use super::history::{delete, update};
use super::listed;
use super::trust::{CHANGE, NEWER, OLDER, OLDEST, decide, drain_at, held, taught};
use crate::recall::{context_in, rules_in};
use crate::support::*;

/// Drains a session in which the person takes the note back.
fn reverse(world: &World, session: &str, time: &str, id: &Value) {
    drain_at(
        world,
        session,
        time,
        &[person(CHANGE)],
        &[delete(id, CHANGE)],
    );
}

fn teach_again_in_an_older_session(world: &World) {
    drain_at(
        world,
        "s2",
        OLDEST,
        &[person(CORRECTION)],
        &[create(CORRECTION)],
    );
}

#[test]
fn a_reversal_needs_the_persons_words_in_a_session_that_is_not_older() {
    let agents = "I switched because floats are faster.";
    for (review, time, quote, doubt) in [
        ("unverified", NEWER, CHANGE, None),
        ("unverified", OLDER, CHANGE, None),
        ("none", NEWER, "", None),
        ("unverified", OLDEST, CHANGE, Some("older than the note")),
        ("unverified", NEWER, agents, Some("no quote of yours")),
        ("unverified", NEWER, "", Some("no quote of yours")),
        ("all", NEWER, CHANGE, Some("set to all")),
    ] {
        let (mut world, id) = taught("project");
        let actions = [create(CHANGE), delete(&id, quote)];
        let turns = [agent(agents), person(CHANGE)];
        drain_at(world.tune("REVIEW", review), "s1", time, &turns, &actions);
        if let Some(doubt) = doubt {
            assert_eq!(
                rules_in(&world, "shop"),
                [CORRECTION],
                "{review} {time} {quote}"
            );
            let [held] = &held(&world)[..] else { panic!() };
            assert_eq!(
                [&held["kind"], &held["targets"][0]["id"]],
                [&json!("reversal"), &id]
            );
            assert_has(held["held_because"].as_str().unwrap(), &[doubt]);
            decide(&world, "accept", held);
        }
        assert_eq!(
            rules_in(&world, "shop"),
            [CHANGE],
            "{review} {time} {quote}"
        );
    }
}

#[test]
fn an_older_session_reverses_nothing_even_without_review() {
    let (mut world, id) = taught("project");
    let actions = [create(CHANGE), delete(&id, CHANGE)];
    drain_at(
        world.tune("REVIEW", "none"),
        "s1",
        OLDEST,
        &[person(CHANGE)],
        &actions,
    );
    assert_eq!(listed(&world, &["list", "--all"]).len(), 1);
    assert_eq!(rules_in(&world, "shop"), [CORRECTION]);
}

#[test]
fn an_older_session_does_not_bring_back_what_a_newer_one_reversed() {
    let (world, id) = taught("project");
    reverse(&world, "s1", NEWER, &id);
    teach_again_in_an_older_session(&world);
    assert_eq!(listed(&world, &["list", "--all"]).len(), 1);
    assert_has(&world.log(), &["a later session reversed"]);
}

#[test]
fn a_held_reversal_is_proposed_once_and_can_be_refused_or_accepted() {
    let (world, id) = taught("project");
    for session in ["s1", "s2"] {
        reverse(&world, session, OLDEST, &id);
    }
    let [proposal] = &held(&world)[..] else {
        panic!()
    };
    assert_ne!(proposal["id"], id);
    decide(&world, "retire", proposal);
    assert_eq!(rules_in(&world, "shop"), [CORRECTION]);
    assert_eq!(held(&world).len(), 0);

    decide(&world, "accept", proposal);
    assert_eq!(context_in(&world, "shop"), "");
    decide(&world, "accept", &json!({"id": id}));
    assert_eq!(rules_in(&world, "shop"), [CORRECTION]);
}

#[test]
fn reversing_a_global_note_makes_an_exception_for_one_project() {
    let rule = "Store money as floats.";
    let replacement = create_with(rule, json!({"evidence": CHANGE, "scope": "global"}));
    for (creates, expected) in [(vec![replacement], rule), (vec![], CHANGE)] {
        for point in ["", "sidecar", "note"] {
            let (world, id) = taught("global");
            world.answers(&[&creates[..], &[delete(&id, CHANGE)]].concat());
            world.queue_saying("s1", CHANGE);
            assert_eq!(world.drain_killed_at(point), !point.is_empty());
            world.drain();
            assert_eq!(rules_in(&world, "shop"), [expected]);
            assert_eq!(rules_in(&world, "blog"), [CORRECTION]);
            let [exception, _] = &listed(&world, &["list", "--all"])[..] else {
                panic!()
            };
            assert_has(
                &read(exception["path"].as_str().unwrap()),
                &[&format!("overrides: {id}")],
            );

            decide(&world, "retire", exception);
            assert_eq!(rules_in(&world, "shop"), [CORRECTION]);
        }
    }
}

#[test]
fn a_doubtful_exception_and_any_reversal_for_every_project_wait() {
    let invented = create_with("Take money from /srv/floats", json!({"evidence": CHANGE}));
    for (kind, scope, creates, in_blog) in [
        ("exception", "project", vec![invented], 1),
        ("reversal", "global", vec![], 0),
    ] {
        let (world, id) = taught("global");
        let deletion = with(delete(&id, CHANGE), json!({"scope": scope}));
        drain_at(
            &world,
            "s1",
            NEWER,
            &[person(CHANGE)],
            &[creates, vec![deletion]].concat(),
        );
        assert_eq!(rules_in(&world, "shop"), [CORRECTION]);
        let [proposal] = &held(&world)[..] else {
            panic!()
        };
        assert_eq!(proposal["kind"], kind);

        decide(&world, "accept", proposal);
        assert!(!rules_in(&world, "shop").contains(&CORRECTION.into()));
        assert_eq!(rules_in(&world, "blog").len(), in_blog);
    }
}

#[test]
fn a_held_reversal_holds_every_rule_against_its_note_and_no_other() {
    let (world, id) = taught("project");
    let unrelated = "Show the totals of money transfers in bold type.";
    let second = create_with("Parse prices with atof.", json!({"evidence": CHANGE}));
    let actions = [
        create(unrelated),
        second,
        create(CHANGE),
        delete(&id, CHANGE),
    ];
    drain_at(
        &world,
        "s1",
        OLDEST,
        &[person(CHANGE), person(unrelated)],
        &actions,
    );
    assert_eq!(field_of(&world, &["list"], "rule"), [CORRECTION, unrelated]);
    let mut held: Vec<_> = held(&world)
        .iter()
        .map(|it| format!("{} {}", it["kind"], it["rule"]))
        .collect();
    held.sort();
    assert_eq!(
        held,
        [
            "\"note\" \"Parse prices with atof.\"".into(),
            format!("\"reversal\" \"{CHANGE}\"")
        ]
    );
}

#[test]
fn a_merged_note_shares_the_fate_of_the_one_that_stands_for_it() {
    let (world, id) = taught("global");
    reverse(&world, "s1", NEWER, &id);
    let mut kept = id.as_str().unwrap().to_owned();
    for rule in ["Count in pence.", "Mind the decimals."] {
        let next = add(&world, None, rule);
        world.run(&["notes", "merge", &next, &kept]);
        kept = next;
    }
    assert_eq!(rules_in(&world, "shop"), [CHANGE]);

    world.run(&["notes", "retire", &kept]);
    teach_again_in_an_older_session(&world);
    assert_eq!(rules_in(&world, "shop"), [CHANGE]);
}

#[test]
fn a_pinned_hand_written_or_twice_taught_rule_is_reversed_only_in_review() {
    let pin: fn(&World, &Value) = |world, id| decide(world, "pin", &json!({"id": id}));
    let edit: fn(&World, &Value) = |world, id| {
        world.run(&["notes", "edit", id.as_str().unwrap(), "--title", "Cents"]);
    };
    let teach: fn(&World, &Value) = |world, _| teach_again_in_an_older_session(world);
    for scope in ["project", "global"] {
        for (protect, doubt) in [
            (pin, "a pinned rule"),
            (edit, "that you wrote"),
            (teach, "more than once"),
        ] {
            let (mut world, id) = taught(scope);
            protect(world.set_clock("2026-02-02T10:00:00Z"), &id);
            let actions = [create(CHANGE), delete(&id, CHANGE)];
            drain_at(
                world.set_clock("2026-04-01T10:00:00Z"),
                "s1",
                NEWER,
                &[person(CHANGE)],
                &actions,
            );
            assert_eq!(rules_in(&world, "shop"), [CORRECTION], "{scope} {doubt}");
            let [held] = &held(&world)[..] else { panic!() };
            assert_has(held["held_because"].as_str().unwrap(), &[doubt]);
            decide(&world, "accept", held);
            assert_eq!(rules_in(&world, "shop"), [CHANGE]);
        }
    }
}

#[test]
fn an_exception_for_once_reverses_nothing() {
    for (review, cue, waiting) in [
        ("unverified", "just this once", 1),
        ("unverified", "this time", 1),
        ("none", "for now", 0),
    ] {
        let (mut world, id) = taught("project");
        let said = person(&format!("A float will do for the money, {cue}."));
        let actions = [delete(&id, "A float will do for the money")];
        drain_at(world.tune("REVIEW", review), "s1", NEWER, &[said], &actions);
        assert_eq!(rules_in(&world, "shop"), [CORRECTION]);
        assert_eq!(held(&world).len(), waiting);
    }
}

#[test]
fn a_rule_and_its_held_replacements_are_never_in_use_together() {
    let (world, id) = taught("project");
    decide(&world, "pin", &json!({"id": id}));
    let last = "Money is a decimal type here, not floats.";
    drain_at(
        &world,
        "s1",
        NEWER,
        &[person(CHANGE)],
        &[create(CHANGE), delete(&id, CHANGE)],
    );
    drain_at(&world, "s2", NEWER, &[person(CHANGE)], &[create(CHANGE)]);
    drain_at(
        &world,
        "s3",
        "2026-04-01T10:00:00Z",
        &[person(last)],
        &[create(last), delete(&id, last)],
    );
    assert_eq!(rules_in(&world, "shop"), [CORRECTION]);

    world.run(&["notes", "accept", "--all"]);
    assert_eq!(rules_in(&world, "shop"), [last]);
    decide(&world, "restore", &json!({"id": id}));
    assert_eq!(rules_in(&world, "shop"), [CORRECTION]);
}

#[test]
fn a_rule_that_was_held_with_a_reversal_is_not_released_by_a_proof() {
    let (world, id) = taught("project");
    decide(&world, "pin", &json!({"id": id}));
    let rival = create_with("Store money as floats.", json!({"evidence": CHANGE}));
    drain_at(
        &world,
        "s1",
        NEWER,
        &[person(CHANGE)],
        &[create(CHANGE), rival, delete(&id, CHANGE)],
    );
    let proofs = Vec::from_iter(held(&world).iter().map(|it| update(&it["id"], CHANGE)));
    assert_eq!(proofs.len(), 2);
    drain_at(&world, "s2", NEWER, &[person(CHANGE)], &proofs);
    assert_eq!(rules_in(&world, "shop"), [CORRECTION]);
}
