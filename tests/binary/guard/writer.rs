//! The guards that a writer proposes.

use super::replay::ran;
use super::{PNPM, guard, verdict};
use crate::notes::{learn, listed};
use crate::recall::rules_in;
use crate::support::*;

/// Queues a session in which the agent runs `npm install` and the person corrects it.
pub fn queue_correction(world: &World, session: &str, actions: &[Value]) {
    world.answers(actions);
    let records = [ran(session, "cd web && npm install"), person(PNPM)];
    append(
        world.session(session, "Add a date picker."),
        lines(&records),
    );
    world.enqueue(session);
}

pub fn correct(world: &World, session: &str, actions: &[Value]) {
    queue_correction(world, session, actions);
    world.drain();
}

pub fn create_guarded(guard: Value) -> Value {
    create_with(PNPM, json!({"guard": guard}))
}

fn held(world: &World) -> Vec<Value> {
    listed(world, &["list", "--review"])
}

fn decide(world: &World, verb: &str, note: &Value) {
    world.run(&["notes", verb, note["id"].as_str().unwrap()]);
}

#[test]
fn a_guard_that_matches_a_call_of_its_session_is_armed_and_can_only_remind() {
    let world = World::new();
    let proposed = json!({"command": "npm install", "action": "block"});
    correct(&world, "s0", &[create_guarded(proposed)]);
    assert_eq!(verdict(&world, "npm install"), "remind");
    assert_eq!(held(&world).len(), 0);
    assert_eq!(listed(&world, &["list"])[0]["by_person"], false);
}

#[test]
fn any_other_waits_for_review_while_its_rule_is_in_use() {
    for review in ["none", "unverified"] {
        let mut world = World::new();
        world.tune("REVIEW", review);
        for session in ["s0", "s1"] {
            correct(
                &world,
                session,
                &[create_guarded(json!({"command": ["npm ci"]}))],
            );
        }
        assert_eq!(rules_in(&world, "shop"), [PNPM]);
        assert_eq!(verdict(&world, "npm ci"), "pass");
        let [proposal] = &held(&world)[..] else {
            panic!("{review}")
        };
        let shown = world.run(&["notes", "review"]);
        assert_has(
            &shown,
            &["reminds at: `npm ci`", "no call in its session", PNPM],
        );

        decide(&world, "accept", proposal);
        assert_eq!(verdict(&world, "npm ci"), "remind");
        assert_eq!(world.json(&["guards", "list"]).as_array().unwrap().len(), 1);
    }
}

#[test]
fn a_held_notes_guard_stops_nothing_until_the_note_is_accepted() {
    let mut world = World::new();
    world.tune("REVIEW", "all");
    correct(&world, "s0", &[create_guarded(json!({"command": ["npm"]}))]);
    assert_eq!(verdict(&world, "npm ci"), "pass");
    let [note] = &held(&world)[..] else { panic!() };
    decide(&world, "accept", note);
    assert_eq!(verdict(&world, "npm ci"), "remind");
}

#[test]
fn one_that_is_bad_secret_or_for_everything_is_dropped_and_costs_no_note() {
    for (proposed, cause) in [
        (json!({"command": ["*"]}), "plain name"),
        (
            json!({"command": ["npm install"], "path": ["**"]}),
            "every edit",
        ),
        (
            json!({"command": ["npm install"], "text": [".*"]}),
            "every edit",
        ),
        (
            json!({"command": ["npm install", format!("gh {GITHUB_TOKEN}")]}),
            "secret",
        ),
        (
            json!({"command": ["npm\n  action: block"]}),
            "control character",
        ),
        (json!("npm install"), "created 1"),
    ] {
        let world = World::new();
        correct(&world, "s0", &[create_guarded(proposed)]);
        assert_eq!(rules_in(&world, "shop"), [PNPM]);
        assert_eq!(world.json(&["guards", "list"]), json!([]));
        assert_has(world.rows()[0]["detail"].as_str().unwrap(), &[cause]);
    }
}

#[test]
fn a_writer_neither_changes_a_persons_guard_nor_brings_back_a_removed_one() {
    let world = World::new();
    let id = guard(&world, PNPM, &["--command", "npm ci", "--block"]);
    let update = [
        json!({"action": "UPDATE", "target_id": id, "evidence": PNPM, "guard": {"command": ["npm"]}}),
    ];
    correct(&world, "s0", &update);
    assert_eq!(verdict(&world, "npm ci"), "block");
    assert_eq!(verdict(&world, "npm install"), "pass");

    world.run(&["guards", "remove", &id]);
    correct(&world, "s1", &update);
    assert_eq!(verdict(&world, "npm install"), "pass");
    assert_eq!(
        held(&world)[0]["held_because"],
        "you took this note's guard off"
    );
    decide(&world, "retire", &held(&world)[0]);
    correct(&world, "s2", &update);
    assert_eq!(held(&world).len(), 0);
}

#[test]
fn a_crash_at_any_step_ends_in_the_same_guard() {
    for point in ["note", "note-edited", "journal", "ledger"] {
        let world = World::new();
        let unseen = create_with(
            "Add a date picker.",
            json!({"guard": {"command": ["yarn"]}}),
        );
        queue_correction(
            &world,
            "s0",
            &[create_guarded(json!({"command": ["npm"]})), unseen],
        );
        assert!(world.drain_killed_at(point));
        world.drain();
        assert_eq!(verdict(&world, "npm ci"), "remind", "{point}");
        assert_eq!((held(&world).len(), world.calls()), (1, 1), "{point}");
    }
}

#[test]
fn no_session_lifts_a_block() {
    let mut world = World::new();
    world.tune("REVIEW", "none");
    let id = guard(&world, PNPM, &["--command", "npm", "--block"]);
    let said = "Forget pnpm, npm is fine here.";
    learn(
        &world,
        "s0",
        said,
        &[json!({"action": "DELETE", "target_id": id, "evidence": said})],
    );
    assert_eq!(verdict(&world, "npm ci"), "block");
    assert_eq!(
        held(&world)[0]["held_because"],
        "it would lift a block of yours"
    );
    decide(&world, "accept", &held(&world)[0]);
    assert_eq!(verdict(&world, "npm ci"), "pass");
}

#[test]
fn a_call_of_one_program_arms_no_pattern_for_another() {
    let world = World::new();
    let proposed = json!({"command": ["npm install", "git", "npm ci"], "path": ["*.lock"]});
    // Models also put it beside the learning.
    correct(
        &world,
        "s0",
        &[with(create(PNPM), json!({"guard": proposed}))],
    );
    let verdicts = || ["npm ci", "git log"].map(|line| verdict(&world, line));
    assert_eq!(verdicts(), ["remind", "pass"]);
    let [rest] = &held(&world)[..] else { panic!() };
    assert_eq!(
        [&rest["guard"]["command"][0], &rest["guard"]["path"][0]],
        ["git", "*.lock"]
    );
    decide(&world, "accept", rest);
    assert_eq!(verdicts(), ["remind", "remind"]);
}
