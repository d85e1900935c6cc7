//! The guards that a writer proposes.

use super::replay::ran;
use super::session::Act::*;
use super::session::Outcome::*;
use super::session::Session;
use super::{PNPM, guard, verdict};
use crate::hooks::notice::notice_in;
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

fn update_with(id: &str, guard: Value) -> Value {
    json!({"action": "UPDATE", "target_id": id, "evidence": PNPM, "guard": guard})
}

/// Lets a writer make the note with this guard, and returns its id.
fn taught(world: &World, guard: Value) -> String {
    correct(world, "taught", &[create_guarded(guard)]);
    listed(world, &["list"])[0]["id"].as_str().unwrap().into()
}

fn guard_in_use(world: &World) -> Value {
    listed(world, &["list"]).remove(0)["guard"].take()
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
            &["Reminds at `npm ci`.", "no call in its session", PNPM],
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
        (json!({"finish": true, "edited": ["**"]}), "every edit"),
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
        (json!("npm install"), "it is not an object"),
        (
            json!({"command": ["npm"], "unless": ["pnpm"]}),
            "a guard has no key `unless`",
        ),
        (
            json!({"finish": true, "unless_ran": "pnpm"}),
            "`finish` needs `edited`",
        ),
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

    assert_eq!(
        held(&world)[0]["held_because"],
        "it would change a guard of yours"
    );
    assert_eq!(
        held(&world)[0]["reason"],
        "This would be added to the note's `block` guard."
    );
    decide(&world, "accept", &held(&world)[0]);
    assert_eq!(verdict(&world, "npm install"), "block");

    world.run(&["guards", "remove", &id]);
    let update = [update_with(&id, json!({"command": ["npm install"]}))];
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

#[test]
fn a_reminder_is_armed_if_its_trigger_matches_whatever_its_conditions() {
    let world = World::new();
    #[rustfmt::skip]
    let proposed = json!({
        "command": ["npm install"], "finish": true, "except": ["npm install left-pad"],
        "branch": ["main"], "edited": ["*.ts"], "unless_ran": ["pnpm audit"], "unless_edited": ["*.lock"],
    });
    taught(&world, proposed.clone());
    let rest = json!({"path": [], "text": [], "action": "remind"});
    assert_eq!(guard_in_use(&world), with(proposed, rest));
    assert_eq!(held(&world).len(), 0);
}

#[test]
fn a_mention_needs_no_matching_call_and_only_a_reminder_needs_the_persons_quote() {
    for (action, expected, waiting) in [("mention", "mention", 0), ("remind", "pass", 1)] {
        let world = World::new();
        taught(&world, json!({"command": ["yarn"], "action": action}));
        assert_eq!(
            (&*verdict(&world, "yarn"), held(&world).len()),
            (expected, waiting)
        );

        let world = World::new();
        let guard = json!({"command": ["npm"], "action": action});
        let found = create_with(
            "Floats were used",
            json!({"evidence": "I used a float", "guard": guard}),
        );
        correct(&world, "s0", &[found]);
        assert_eq!(
            (&*verdict(&world, "npm i"), held(&world).len()),
            (expected, waiting)
        );
    }
}

#[test]
fn an_update_widens_the_writers_own_guard_and_a_narrower_one_waits() {
    let world = World::new();
    let id = &taught(
        &world,
        json!({"command": ["npm install x"], "action": "mention"}),
    );
    let wider = json!({"command": ["npm install"], "unless_ran": ["pnpm -v"]});
    correct(&world, "s1", &[update_with(id, wider)]);
    assert_has(
        &world.prompt(),
        &[r#""guard":{"command":["npm install x"],"action":"mention"}"#],
    );
    correct(
        &world,
        "s2",
        &[update_with(id, json!({"unless_ran": ["pnpm audit"]}))],
    );
    let widened = json!({
        "command": ["npm install x", "npm install"], "path": [], "text": [],
        "unless_ran": ["pnpm -v", "pnpm audit"], "action": "remind",
    });
    assert_eq!(
        (guard_in_use(&world), held(&world).len()),
        (widened.clone(), 0)
    );

    correct(
        &world,
        "s3",
        &[update_with(id, json!({"except": ["npm install y"]}))],
    );
    // A mention's pattern would interrupt in this guard, so it needs a matching call too.
    correct(
        &world,
        "s4",
        &[update_with(
            id,
            json!({"command": "yarn", "action": "mention"}),
        )],
    );
    assert_eq!(guard_in_use(&world), widened);
    assert_has(
        &world.run(&["notes", "review"]),
        &[
            "it would narrow the note's guard",
            "no call in its session",
            "Reminds at `yarn`",
        ],
    );
}

#[test]
fn a_mention_becomes_a_reminder_only_if_all_its_triggers_match() {
    let world = World::new();
    let id = &taught(&world, json!({"command": "git push", "action": "mention"}));
    let reminder = json!({"command": "npm install", "action": "remind"});
    correct(&world, "s1", &[update_with(id, reminder)]);
    assert_eq!(verdict(&world, "git push"), "mention");
    assert_eq!(
        held(&world)[0]["held_because"],
        "no call in its session matches it"
    );
}

#[test]
fn a_guard_that_the_person_has_edited_by_hand_is_theirs() {
    let world = World::new();
    let id = &taught(&world, json!({"command": ["npm install"]}));
    for (path, text) in tree(world.learnings("documents")) {
        write(path, text.replace("['npm install']", "['npm ci']"));
    }
    correct(
        &world,
        "s1",
        &[update_with(id, json!({"command": ["npm"]}))],
    );
    assert_eq!(verdict(&world, "npm install"), "pass");
    assert_eq!(
        held(&world)[0]["held_because"],
        "it would change a guard of yours"
    );
}

#[test]
fn a_reminder_that_would_have_interrupted_too_often_becomes_a_mention() {
    let plain = json!({"command": ["npm install"]});
    let with_a_step = json!({"command": ["npm install"], "unless_ran": ["pnpm audit"]});
    for (project, prompts, guard, expected) in [
        ("shop", 2, &plain, "mention"),
        ("shop", 1, &plain, "remind"),
        ("blog", 2, &plain, "remind"),
        ("shop", 2, &with_a_step, "remind"),
    ] {
        let world = World::new();
        for session in 0..19 {
            let transcript = world.session_in(project, &format!("past{session}"), "Go.");
            for prompt in 0..prompts {
                let call = |number| ran(&format!("{prompt}.{number}"), "npm install");
                append(&transcript, lines(&[call(1), call(2), person("More.")]));
            }
        }
        taught(&world, guard.clone());
        assert_eq!(
            verdict(&world, "npm install"),
            expected,
            "{project} {prompts}"
        );
        let says_why = guard_in_use(&world)["stepped_down"] == "too_wide";
        assert_eq!(says_why, expected == "mention");
    }
}

/// Holds and drains a session in which the agent is denied a call, and then retries it or not.
fn remind_in(world: &World, id: &str, retries: bool) {
    let session = Session {
        id,
        ..Session::new(world, "claude")
    };
    session.play(&[(Run("npm install"), Deny)]);
    if retries {
        session.play(&[(Run("npm install"), Pass)]);
    }
    learn(world, id, "Add a colour picker.", &[]);
}

#[test]
fn a_writers_reminder_steps_down_after_five_overrides_running_until_the_next_repeat() {
    let world = World::new();
    let id = &taught(&world, json!({"command": ["npm install"]}));
    for (number, retries) in [true, true, false, true, true, true, true, true]
        .iter()
        .enumerate()
    {
        remind_in(&world, &format!("s{number}"), *retries);
    }
    assert_eq!(verdict(&world, "npm install"), "mention");
    assert_eq!(guard_in_use(&world)["stepped_down"], "overridden");
    assert_has(&world.log(), &["overridden in 5 sessions running"]);
    assert_has(
        &notice_in(&world, "shop", "startup"),
        &["stopped pausing calls for “", "kept overriding"],
    );
    assert_eq!(notice_in(&world, "shop", "startup"), "");

    correct(&world, "again", &[update_with(id, Value::Null)]);
    remind_in(&world, "after", true);
    assert_eq!(verdict(&world, "npm install"), "remind");
}

#[test]
fn a_persons_guard_never_steps_down() {
    let world = World::new();
    let id = &taught(&world, json!({"command": ["npm install"]}));
    world.run(&["guards", "add", id, "--remind"]);
    for number in 0..6 {
        remind_in(&world, &format!("s{number}"), true);
    }
    assert_eq!(verdict(&world, "npm install"), "remind");
}
