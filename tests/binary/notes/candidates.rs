//! Candidates: remarks that become notes when they come back.

use super::history::{keys_of, update};
use super::known::known;
use super::listed;
use super::trust::{NEWER, OLDER, drain_at, held};
use crate::recall::{context_in, rules_in};
use crate::support::*;

const ASKED: &str = "Did the changelog get a line for this?";
const AGAIN: &str = "And the changelog, please.";
const RULE: &str = "Add a changelog line with every change.";

fn maybe(rule: &str, evidence: &str) -> Value {
    json!({"action": "MAYBE", "rule": rule, "evidence": evidence})
}

/// A world with one candidate, and its id.
fn with_a_candidate() -> (World, Value) {
    let world = World::new();
    drain_at(&world, "s0", OLDER, &[person(ASKED)], &[maybe(RULE, ASKED)]);
    let id = listed(&world, &["list", "--all"])[0]["id"].clone();
    (world, id)
}

#[test]
fn a_candidate_is_shown_to_its_projects_writers_and_to_nobody_else() {
    let (world, id) = with_a_candidate();
    assert_eq!(world.rows()[0]["notes"]["candidates"], json!([id]));
    assert_eq!(context_in(&world, "shop"), "");
    assert_eq!(world.hook("SessionStart", "s1"), "");
    assert_eq!(
        [listed(&world, &["list"]), held(&world)],
        [[], []] as [[Value; 0]; 2]
    );

    drain_at(&world, "s1", NEWER, &[person(AGAIN)], &[]);
    let [shown] = &known(&world)[..] else {
        panic!()
    };
    assert_eq!(
        [&shown["rule"], &shown["candidate"]],
        [&json!(RULE), &json!(true)]
    );
    world.session_in("blog", "s2", AGAIN);
    world.enqueue("s2");
    world.drain();
    assert_lacks(&world.prompt(), &[RULE]);
}

#[test]
fn a_candidate_that_comes_back_becomes_one_note_with_both_quotes() {
    let again = |id: &Value| {
        let same_rule = create_with(RULE, json!({"evidence": AGAIN}));
        [update(id, AGAIN), same_rule, maybe(RULE, AGAIN)]
    };
    for way in 0..3 {
        for point in ["", "note-edited", "sidecar-moved", "note-moved", "journal"] {
            let (mut world, id) = with_a_candidate();
            world.set_clock(NEWER).answers(&again(&id)[way..=way]);
            let said = with(
                person(AGAIN),
                json!({"cwd": world.home.join("shop"), "timestamp": NEWER}),
            );
            write(world.transcript("s1"), lines(&[said]));
            world.enqueue("s1");
            assert_eq!(world.drain_killed_at(point), !point.is_empty());
            world.drain();

            assert_eq!(rules_in(&world, "shop"), [RULE], "{way} {point}");
            assert_eq!(listed(&world, &["list", "--all"]).len(), 1);
            let changes = json!({"created": [id], "held": [], "updated": [], "archived": []});
            assert_eq!(world.rows()[1]["notes"], changes, "{way} {point}");
            let keys = keys_of(&world, id.as_str().unwrap());
            assert_eq!(
                [&keys["evidence"], &keys["later_quotes"][0]["quote"]],
                [ASKED, AGAIN]
            );
            assert_eq!(keys["proof_count"], 2);
            assert_eq!(tree(world.learnings("candidates")).len(), 0);
        }
    }
}

#[test]
fn only_the_users_words_in_another_session_bring_a_candidate_back() {
    let agents = "I added a changelog line because you asked.";
    let once = "Add a changelog line, just this once.";
    for (session, evidence) in [
        ("s0", AGAIN),
        ("s1", agents),
        ("s1", once),
        ("s1", "nobody said this"),
        ("s1", ""),
    ] {
        let (world, id) = with_a_candidate();
        let turns = [person(ASKED), agent(agents), person(once), person(AGAIN)];
        drain_at(&world, session, NEWER, &turns, &[update(&id, evidence)]);
        assert_has(&world.log(), &["stays a candidate"]);
        assert_eq!(
            listed(&world, &["list", "--all"])[0]["standing"],
            "candidate"
        );
    }
}

#[test]
fn a_candidate_that_comes_back_is_judged_like_a_new_note() {
    let with_url = "Add a line to https://example.com/log";
    for (review, rule, doubt) in [
        ("all", RULE, "set to all"),
        ("unverified", with_url, "a path or a URL"),
    ] {
        let (mut world, id) = with_a_candidate();
        let action = with(update(&id, AGAIN), json!({"rule": rule}));
        drain_at(
            world.tune("REVIEW", review),
            "s1",
            NEWER,
            &[person(AGAIN)],
            &[action],
        );
        assert_eq!(context_in(&world, "shop"), "");
        let [note] = &held(&world)[..] else { panic!() };
        assert_eq!([&note["id"], &note["rule"]], [&id, &json!(rule)]);
        assert_has(note["held_because"].as_str().unwrap(), &[doubt]);
    }
}

#[test]
fn a_maybe_needs_a_rule_and_a_true_quote() {
    let world = World::new();
    let actions = [maybe(RULE, "nobody said this"), maybe(" ", ASKED)];
    drain_at(&world, "s0", OLDER, &[person(ASKED)], &actions);
    assert_eq!(listed(&world, &["list", "--all"]).len(), 0);
    assert_has(
        &world.log(),
        &["a MAYBE has no rule", "a MAYBE was dropped"],
    );
}

#[test]
fn the_newest_twenty_candidates_are_shown_for_sixty_days() {
    let world = World::new();
    for day in 1..=3 {
        let remarks =
            Vec::from_iter((0..10).map(|it| maybe(&format!("Mind part p{day}x{it}."), ASKED)));
        let time = format!("2026-01-0{day}T10:00:00Z");
        drain_at(
            &world,
            &format!("s{day}"),
            &time,
            &[person(ASKED)],
            &remarks,
        );
    }
    for (time, count) in [
        ("2026-01-04T10:00:00Z", 20),
        ("2026-03-04T09:00:00Z", 10),
        ("2026-03-04T11:00:00Z", 0),
    ] {
        drain_at(&world, &format!("t{count}"), time, &[person(AGAIN)], &[]);
        assert_eq!(known(&world).len(), count, "{time}");
        assert_lacks(&world.prompt(), &["part p1x"]);
    }
}
