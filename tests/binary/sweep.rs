use crate::support::*;

fn quiet(world: &World, session: &str, age: std::time::Duration) {
    backdate(world.session(session, CORRECTION), age);
}

#[test]
fn quiet_transcripts_with_unread_turns_are_queued_once_newest_first() {
    let mut world = World::new();
    for (session, age) in [
        ("busy", MINUTE),
        ("a", 20 * MINUTE),
        ("b", 30 * MINUTE),
        ("c", 40 * MINUTE),
        ("old", 2 * DAY),
    ] {
        quiet(&world, session, age);
    }
    backdate(world.session("empty", "thanks"), 15 * MINUTE);
    world.set("REFLECT_IDLE_MAX_PER_SWEEP", "2").run(&["sweep"]);
    assert_eq!(world.queued(), ["a", "b"]);
    assert_eq!(json_lines(world.queue())[0]["speculative"], true);
    world.run(&["run", "--scheduled"]);
    backdate(world.transcript("a"), 12 * MINUTE);
    world.run(&["run", "--scheduled"]);
    assert_eq!(world.outcomes(), ["ok"; 3]);
    assert_has(
        &read(world.state("idle.log")),
        &["idle sweep: {\"scanned\":4,\"enqueued\":2"],
    );
}

#[test]
fn other_vendors_are_opt_in_and_each_folder_variable_is_honoured() {
    let mut world = World::new();
    for (sample, path) in [
        ("claude-correction", "cl/projects/p/one.jsonl"),
        ("codex-rollout", "cx/sessions/2026/11/07/rollout-x.jsonl"),
        (
            "copilot-events",
            ".copilot/session-state/three/events.jsonl",
        ),
    ] {
        write(
            world.home.join(path),
            read(fixture(&format!("transcripts/{sample}.jsonl"))),
        );
        backdate(world.home.join(path), 20 * MINUTE);
    }
    let (claude, codex) = (world.home.join("cl"), world.home.join("cx"));
    world
        .set("CLAUDE_CONFIG_DIR", claude.to_str().unwrap())
        .set("CODEX_HOME", codex.to_str().unwrap())
        .run(&["sweep"]);
    assert_eq!(world.queued(), ["one"]);
    world
        .tune("HARNESSES", "claude, Codex,copilot")
        .set("REFLECT_IDLE_DISABLED", "1")
        .run(&["sweep"]);
    assert_eq!(world.queued().len(), 1);
    assert_eq!(
        world.unset("REFLECT_IDLE_DISABLED").json(&["sweep"])["sessions"],
        2
    );
}

#[test]
fn a_session_whose_end_hook_was_killed_is_caught_by_the_next_scheduled_run() {
    let world = World::new();
    world.session("s0", CORRECTION);
    let mut hook = world.command(&["hook"]);
    hook.env("FAULT_KILL_AT", "hook-handoff");
    World::pipe(hook, world.payload("SessionEnd", "s0").to_string());
    assert_eq!(world.marker("s0")["reflect"]["status"], json!("handoff"));
    assert_eq!(world.queued().len(), 0);
    world.run(&["run", "--scheduled"]);
    assert_eq!(world.marker("s0")["reflect"]["status"], json!("ok"));
    assert_eq!(world.notes().len(), 1);
}

#[test]
fn a_session_that_never_ended_is_caught_after_days_of_sleep() {
    let mut world = World::new();
    world.hook("SessionStart", "s0");
    world.session("s0", CORRECTION);
    world
        .set_clock(&(chrono::Utc::now() + 5 * DAY).to_rfc3339())
        .run(&["run", "--scheduled"]);
    assert_eq!(world.notes().len(), 1);
}

#[test]
fn a_backfill_is_forecast_raises_no_cap_and_leaves_room_for_today() {
    let mut world = World::new();
    world.tune("DAILY_MAX", 4).tune("MAX", 10);
    (0..7).for_each(|number| quiet(&world, &format!("old{number}"), (3 + 4 * number) * DAY));
    quiet(&world, "older", 40 * DAY);
    assert_has(
        &world.run(&["sweep", "--since", "30d", "--dry-run"]),
        &[
            "7 sessions would be queued",
            "tokens",
            "4 days under the current budget",
            "1 transcript may soon be deleted",
        ],
    );
    assert!(!world.state("").exists());

    world.run(&["sweep", "--since", "30d"]);
    assert_eq!(world.error_kinds(), ["drain_cleanup_near"]);
    world
        .set_clock("2026-03-01T12:00:00Z")
        .queue_saying("today", CORRECTION);
    world.drain();
    world.queue_sessions(3);
    world.drain();
    assert_eq!(
        world
            .rows()
            .iter()
            .map(|row| row["session_id"].clone())
            .collect::<Vec<_>>(),
        ["today", "old0", "s0", "s1"]
    );
}

#[test]
fn what_was_dropped_is_not_swept_up_again() {
    let world = World::new();
    world.queue_sessions(1);
    backdate(world.transcript("s0"), 20 * MINUTE);
    world.run(&["queue", "drop", "s0"]);
    world.run(&["run", "--scheduled"]);
    assert_eq!(world.calls(), 0);
    assert_eq!(world.outcomes(), ["skip_dropped"]);
}
