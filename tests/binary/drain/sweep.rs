//! The sweep, which queues the quiet transcripts that no hook has queued.

use std::os::unix::fs::PermissionsExt;

use ruzstd::encoding::{CompressionLevel, compress_to_vec};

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
        ["today", "old6", "s0", "s1"]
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

#[test]
fn a_backfill_takes_first_what_is_nearest_to_deletion() {
    let mut world = World::new();
    for days in [10, 29, 2] {
        let said = format!("Never use the tool of day {days}.");
        backdate(world.session(&format!("s{days}"), &said), DAY * days);
    }
    let settings = world.home.join(".claude/settings.json");
    for (period, near) in [(90, 0), (11, 2)] {
        write(&settings, json!({"cleanupPeriodDays": period}).to_string());
        let swept = world.json(&["sweep", "--since", "30d", "--dry-run"]);
        assert_eq!(swept["near_cleanup"], near);
    }
    assert_has(
        &world.run(&["sweep", "--since", "30d"]),
        &["11-day clean-up"],
    );
    assert_eq!(world.queued(), ["s29", "s10", "s2"]);
    world.tune("MAX", 1).drain();
    assert_has(&world.prompt(), &["day 29"]);
}

#[test]
fn every_profile_that_is_installed_is_swept() {
    let mut world = World::new();
    let install = [
        "install",
        "--scheduler",
        "cron",
        "--harness",
        "claude,codex",
    ];
    let work = world.home.join(".claude-work");
    world
        .set("CLAUDE_CONFIG_DIR", work.to_str().unwrap())
        .run(&install);
    world.unset("CLAUDE_CONFIG_DIR").run(&install);
    let rollout = read(fixture("transcripts/codex-rollout.jsonl"));
    for (file, text) in [
        (
            work.join("projects/shop/w.jsonl"),
            lines(&[person(CORRECTION)]),
        ),
        (
            world
                .home
                .join(".codex/sessions/2026/03/01/rollout-c.jsonl"),
            rollout,
        ),
    ] {
        write(&file, text);
        backdate(file, DAY);
    }
    let backfill = ["sweep", "--since", "100y", "--dry-run"];
    assert_eq!(world.json(&backfill)["sessions"], 2);
    assert_eq!(
        world.tune("HARNESSES", "claude").json(&backfill)["sessions"],
        1
    );
}

#[test]
fn a_rollout_is_followed_when_codex_archives_and_compresses_it() {
    let mut world = World::new();
    let name = "rollout-2026-03-01T10-00-00-0190aaaa-bbbb-cccc-dddd-eeeeffff0000.jsonl";
    let first = world.home.join(".codex/sessions/2026/03/01").join(name);
    let archived = world.home.join(".codex/archived_sessions").join(name);
    let says = |text: &str| {
        lines(&[json!({"type": "event_msg", "payload": {"type": "user_message", "message": text}})])
    };
    write(&first, says("Use tabs."));
    world
        .tune("HARNESSES", "codex")
        .run(&["queue", "add", first.to_str().unwrap()]);
    write(&archived, read(&first));
    std::fs::remove_file(&first).unwrap();
    backdate(&archived, DAY);
    assert_eq!(world.json(&["sweep", "--since", "30d"])["sessions"], 0);
    world.drain();
    assert_has(&world.prompt(), &["Use tabs."]);

    let compressed = archived.with_added_extension("zst");
    let frame = |text: &str| compress_to_vec(says(text).as_bytes(), CompressionLevel::Fastest);
    write(
        &compressed,
        [frame("Use tabs."), frame("Use cents.")].concat(),
    );
    std::fs::remove_file(&archived).unwrap();
    backdate(&compressed, 10 * DAY);
    assert_eq!(world.json(&["sweep", "--since", "30d"])["sessions"], 1);
    world.drain();
    assert_has(&world.prompt(), &["Use cents."]);
    assert_lacks(&world.prompt(), &["[person] Use tabs."]);

    write(&compressed, "not compressed at all");
    world.run(&["run", compressed.to_str().unwrap()]);
    assert_eq!(world.outcomes(), ["ok", "ok", "fail_unreadable"]);
}

#[test]
fn a_folder_of_transcripts_that_may_not_be_read_is_reported() {
    let mut world = World::new();
    world.session("s0", CORRECTION);
    world.drop_root();
    let projects = world.home.join(".claude/projects");
    for (mode, is_over) in [(0o000, false), (0o700, true)] {
        std::fs::set_permissions(&projects, PermissionsExt::from_mode(mode)).unwrap();
        world.run(&["run", "--scheduled"]);
        assert_eq!(world.error_kinds(), ["drain_sweep_failed"]);
        assert_eq!(world.errors()[0]["acked"], is_over);
    }
}

#[test]
fn a_backfill_reads_no_agent_that_install_left_out() {
    let world = World::new();
    quiet(&world, "of-claude", 3 * DAY);
    world.run(&["install", "--scheduler", "systemd", "--harness", "codex"]);
    assert_eq!(world.json(&["sweep", "--since", "30d"])["sessions"], 0);
    world.run(&["install", "--scheduler", "systemd"]);
    assert!(!world.home.join(".claude/settings.json").exists());
    assert_eq!(world.json(&["sweep", "--since", "30d"])["sessions"], 0);
    world.run(&["uninstall"]);
    assert_eq!(world.json(&["sweep", "--since", "30d"])["sessions"], 1);
}
