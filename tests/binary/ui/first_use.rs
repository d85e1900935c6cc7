//! What a newcomer is told to do next.

use crate::support::*;

const INSTALL: [&str; 3] = ["install", "--scheduler", "systemd"];

fn with_past_sessions() -> World {
    let world = World::new();
    backdate(world.session("recent", CORRECTION), 3 * DAY);
    backdate(world.session("old", "Sign every tag."), 90 * DAY + MINUTE);
    backdate(world.session("empty", "thanks"), 200 * DAY);
    world
}

#[test]
fn install_and_doctor_offer_the_backfill_that_their_command_makes() {
    let world = with_past_sessions();
    let before = tree(&world.home);
    let offered = world.json(&[&INSTALL[..], &["--dry-run"]].concat())["past_sessions"].clone();
    assert_eq!(tree(&world.home), before);
    let words = [
        "2 past sessions could be learned from, for about $0.02 at list prices",
        "with `reflect-drain learn --since 92d`",
    ];
    assert_has(&world.run(&INSTALL), &words);
    assert_has(&world.run(&["doctor"]), &words);
    assert_eq!(world.json(&["doctor"])["past_sessions"], offered);
    assert_eq!((world.queued().len(), world.calls()), (0, 0));

    let command: Vec<_> = offered["command"].as_str().unwrap().split(' ').collect();
    let learned = world.json(&[&command[1..], &["--yes"]].concat());
    for key in ["sessions", "estimated_usd"] {
        assert_eq!(learned[key], offered[key], "{key}");
    }
    assert!(offered["estimated_usd"].as_f64().unwrap() > 0.0);
    assert_lacks(&world.run(&["doctor"]), &["past session"]);
    assert_eq!(world.calls(), 2);
    assert_lacks(&world.run(&INSTALL), &["past session"]);
}

#[test]
fn at_a_terminal_install_offers_to_learn_and_only_a_yes_spends() {
    let world = with_past_sessions();
    let declined = world.answering(&INSTALL, "\n");
    assert_has(
        &declined,
        &["2 sessions of the last 92d", "[y/N]", "Nothing was spent"],
    );
    assert_eq!((world.queued().len(), world.calls()), (0, 0));
    assert_has(
        &world.answering(&INSTALL, "y\n"),
        &[CORRECTION, "from 2 of 2 sessions"],
    );
    assert_eq!(world.calls(), 2);
}

#[test]
fn the_bare_command_at_a_terminal_shows_the_status_and_spends_nothing() {
    let world = World::new();
    assert_has(&world.on_terminal(&[]), &["Next: reflect-drain install"]);
    world.run(&INSTALL);
    assert_has(
        &world.on_terminal(&[]),
        &["0 in use", "Next: `reflect-drain learn`"],
    );
    world.queue_sessions(1);
    assert_has(
        &world.answering(&[], ""),
        &["1 waiting", "Next: `reflect-drain run`"],
    );
    assert_eq!(world.calls(), 0);
    world.drain();
    assert_eq!(world.calls(), 1);
}

#[test]
fn a_session_from_before_the_install_is_sent_only_when_that_is_asked_for() {
    let mut world = World::new();
    let ago = |minutes| (chrono::Utc::now() - MINUTE * minutes).to_rfc3339();
    backdate(world.session("before", "Never squash."), 120 * MINUTE);
    // Its agent has touched the file since.
    let said = with(person("Never rebase."), json!({"timestamp": ago(120)}));
    write(world.transcript("touched"), lines(&[said]));
    backdate(world.transcript("touched"), 20 * MINUTE);
    world.set_clock(&ago(60)).run(&INSTALL);
    backdate(world.session("after", CORRECTION), 20 * MINUTE);

    // A second install does not move the line.
    world.unset("FAULT_CLOCK").run(&INSTALL);
    assert_has(
        &world.run(&["explain", "before"]),
        &["ended before the install"],
    );
    world.run(&["run", "--scheduled"]);
    assert_eq!(world.calls(), 1);
    assert_has(&world.prompt(), &[CORRECTION]);
    world.run(&["sweep", "--since", "1d"]);
    world.drain();
    assert_eq!(world.calls(), 3);
}

#[test]
fn the_offered_command_keeps_the_policy_that_it_was_priced_under() {
    let flags = ["--dry-run", "--policy", "frugal"];
    let report = with_past_sessions().json(&[&INSTALL[..], &flags].concat());
    assert_eq!(
        report["past_sessions"]["command"],
        "reflect-drain learn --since 92d --policy frugal"
    );
}

#[test]
fn only_the_chosen_agents_and_projects_are_counted() {
    let mut world = with_past_sessions();
    let rollout = world
        .home
        .join(".codex/sessions/2026/11/07/rollout-x.jsonl");
    write(&rollout, read(fixture("transcripts/codex-rollout.jsonl")));
    backdate(&rollout, 2 * DAY);
    let offered = |world: &World, harnesses| {
        let arguments = [&INSTALL[..], &["--dry-run", "--harness", harnesses]].concat();
        world.json(&arguments)["past_sessions"]["sessions"].clone()
    };
    assert_eq!(offered(&world, "codex"), 1);
    assert_eq!(offered(&world, "claude,codex"), 3);
    assert_eq!(offered(world.tune("EXCLUDE", "shop"), "claude,codex"), 1);
}

#[test]
fn a_trial_ends_with_commands_that_can_be_pasted() {
    let world = World::new();
    let samples = fixture("transcripts");
    let trial = ["run", "--writer", "rules", samples.to_str().unwrap()];
    let shown = world.run(&[&trial[..], &["--sandbox", "it's a try"]].concat());
    let (_, steps) = shown.split_once("Try next:\n").unwrap();
    let output = world.program("sh").args(["-ec", steps]).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    assert_has(
        &String::from_utf8(output.stdout).unwrap(),
        &[
            "tienda   Nunca subas",
            "## Evidence",
            "Dry run: nothing was changed.",
        ],
    );
    assert_lacks(&world.run(&trial), &["Try next"]);
}
