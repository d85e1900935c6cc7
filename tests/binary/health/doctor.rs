//! Each test breaks one thing in a healthy install, and `doctor` must name that cause alone.

use crate::support::*;

pub fn installed() -> World {
    let mut world = World::new();
    world
        .set_clock("2040-03-01T12:00:00Z")
        .run(&["install", "--scheduler", "systemd"]);
    world
}

#[track_caller]
fn diagnoses(cause: &str, words: &[&str], damage: impl FnOnce(&mut World)) {
    let mut world = installed();
    damage(&mut world);
    let (before, calls) = (tree(&world.home), world.calls());
    let report: Value =
        serde_json::from_str(&world.exits(1, &["doctor", "--all", "--json"])).unwrap();
    let found: Vec<_> = report["checks"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|check| check["level"] != "ok")
        .collect();
    assert_eq!(
        found
            .iter()
            .map(|check| &check["cause"])
            .collect::<Vec<_>>(),
        [cause],
        "{report:#}"
    );
    assert_lacks(
        &report.to_string(),
        &[world.home.to_str().unwrap(), GITHUB_TOKEN],
    );
    let screen = world.exits(1, &["doctor"]);
    assert_has(&screen, &[words, &["why", "fix"]].concat());
    assert_eq!(screen.matches('✗').count(), 1);
    assert_eq!(tree(&world.home), before);
    assert_eq!(world.calls(), calls);
}

fn fail(world: &mut World, capture: &str, runs: usize) {
    world.queue_sessions(6);
    world.replays(capture);
    (0..runs).for_each(|_| world.drain());
}

#[test]
fn a_healthy_install_and_a_new_one() {
    assert_has(
        &installed().run(&["doctor"]),
        &["claude 2.1.358", "the subscription is billed", "Healthy"],
    );
    let new = World::new();
    assert_has(
        &new.exits(1, &["doctor"]),
        &["not installed yet", "fix reflect-drain install"],
    );
    assert!(tree(&new.home).is_empty());
}

#[test]
fn expired_login() {
    diagnoses("login", &["claude /login"], |world| {
        fail(world, "401-oauth.jsonl", 1)
    });
    diagnoses("login", &["is not logged in"], |world| {
        write(world.fake_file("auth"), "{\"loggedIn\":false}")
    });
}

#[test]
fn missing_binary() {
    diagnoses(
        "writer_missing",
        &["is not found on the timer's PATH"],
        |world| write(world.state("drain.toml"), "claude_bin = \"no-such-claude\""),
    );
}

#[test]
fn unknown_flag() {
    diagnoses("writer_unusable", &["unknown option '--tools'"], |world| {
        world.queue_sessions(1);
        world.writer(&format!(
            "echo \"error: unknown option '--tools' {GITHUB_TOKEN}\" >&2; exit 1"
        ));
        world.drain();
    });
}

#[test]
fn invalid_setting() {
    diagnoses("invalid_setting", &["did you mean `daily_max`?"], |world| {
        write(world.state("drain.toml"), "daily_maxx = 1")
    });
}

#[test]
fn pause() {
    diagnoses("paused", &["reflect-drain resume"], |world| {
        _ = world.run(&["pause"])
    });
}

#[test]
fn stale_lock_and_its_fix() {
    diagnoses("stale_lock", &["the lock is stale"], |world| {
        write(world.state("drain.lock.d/pid"), "4000000\n")
    });
    let world = installed();
    write(world.state("drain.lock.d/pid"), "4000000\n");
    world.run(&["run", "--force"]);
    world.run(&["doctor"]);
}

#[test]
fn wedged_drain() {
    let holder = Owned::sleeper();
    diagnoses(
        "wedged_drain",
        &[&format!("kill {}", holder.0.id())],
        |world| write(world.state("drain.lock.d/pid"), holder.0.id().to_string()),
    );
}

#[test]
fn budget_burned_by_failures_is_told_from_throttling() {
    diagnoses(
        "budget_burned",
        &["This is an outage, not throttling"],
        |world| fail(world.tune("DAILY_MAX", 5), "prose.jsonl", 2),
    );
    let mut world = installed();
    fail(world.tune("DAILY_MAX", 2), "success.jsonl", 1);
    assert_has(
        &world.run(&["doctor"]),
        &["This is throttling", "work resumes in 12h"],
    );
}

#[test]
fn quota_closed() {
    diagnoses(
        "quota_closed",
        &["quota:five_hour rejected by provider"],
        |world| {
            fail(
                world.set_clock("2026-12-25T17:30:00Z"),
                "429-subscription-5h.jsonl",
                1,
            )
        },
    );
}

#[test]
fn breaker_open() {
    diagnoses(
        "breaker_open",
        &["after 5 failures", "Nothing worth keeping"],
        |world| fail(world, "prose.jsonl", 2),
    );
}

#[test]
fn hook_missing() {
    diagnoses("hook_missing", &["has no SessionStart hook"], |world| {
        write(world.home.join(".claude/settings.json"), "{}")
    });
    diagnoses("hook_binary_gone", &["which does not exist"], |world| {
        let file = world.home.join(".claude/settings.json");
        write(
            &file,
            read(&file).replace("/reflect-drain", "/moved/reflect-drain"),
        );
    });
}

#[test]
fn hook_killed_at_handoff() {
    diagnoses("hook_killed", &["1 session stuck at `handoff`"], |world| {
        World::pipe(
            world
                .set("FAULT_KILL_AT", "hook-handoff")
                .command(&["hook"]),
            world.payload("SessionEnd", "s0").to_string(),
        );
        world.set_clock("2040-03-01T12:05:00Z");
    });
}

#[test]
fn timer_missing() {
    diagnoses(
        "timer_missing",
        &["reflect-drain.timer is not loaded"],
        |world| write(world.fake_file("unloaded"), ""),
    );
}

#[test]
fn without_a_timer_the_status_says_that_a_sessions_end_is_still_learned_from() {
    let world = installed();
    write(world.fake_file("unloaded"), "");
    let status = world.command(&["status"]).output().unwrap().stdout;
    assert_has(
        &String::from_utf8(status).unwrap(),
        &["Not healthy", "when a session ends"],
    );
}

#[test]
fn without_hooks_the_status_does_not_say_that_a_sessions_end_is_learned_from() {
    let world = World::new();
    world.queue_saying("s0", CORRECTION);
    world.drain();
    assert_has(
        &world.run(&["status"]),
        &["not installed", "Learns next   when you run it"],
    );
}

#[test]
fn without_hooks_the_status_still_says_how_long_the_debounce_holds_a_run() {
    let mut world = World::new();
    world.set_clock("2026-03-10T12:00:00Z");
    world.tune("DEBOUNCE_SEC", 600);
    for session in ["s0", "s1"] {
        world.queue_saying(session, CORRECTION);
        world.drain();
    }
    assert_eq!(world.calls(), 1);
    assert_has(
        &world.run(&["status"]),
        &["not installed", "Learns next   in 10m"],
    );
}

#[test]
fn competing_drain() {
    diagnoses("competing_drain", &["install --take-over"], |world| {
        write(
            world
                .home
                .join(".codex/skills/reflect/hooks/reflect-drain-bg.sh"),
            "",
        )
    });
}

#[test]
fn recall_running_dry() {
    diagnoses("recall_dry", &["dry for 10 session starts"], |world| {
        (0..10).for_each(|number| _ = world.hook("SessionStart", &format!("s{number}")))
    });
}

#[test]
fn corrupt_graph_file() {
    diagnoses("graph_corrupt", &["reflect reindex --force"], |world| {
        write(world.learnings(crate::reflect::handoff::GRAPH), "<graphml>")
    });
}

#[test]
fn a_long_run_of_answers_with_no_note_is_a_warning() {
    let world = installed();
    write(
        world.state("drain-cost.jsonl"),
        lines(&vec![
            json!({"day": "2026-01-01", "outcome": "ok", "writer": "extract"});
            20
        ]),
    );
    assert_has(
        &world.run(&["doctor"]),
        &["the last 20 answers gave no note"],
    );
}

#[test]
fn a_version_with_a_suffix_is_judged_by_its_numbers() {
    let world = installed();
    let fake = world.fake_file("claude.sh");
    write(&fake, read(&fake).replace("2.1.358", "2.1.150-beta"));
    let report = world.run(&["doctor"]);
    assert_has(&report, &["2.1.150-beta"]);
    assert_lacks(&report, &["claude update"]);
}
