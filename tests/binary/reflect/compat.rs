//! What a reflect user's files and habits rely on.

use std::os::unix::fs::PermissionsExt;

use crate::support::*;

fn reflects_world() -> World {
    let mut world = World::new();
    for (path, text) in tree(fixture("reflect-state")) {
        let text = text.replace(
            "/home/u/.claude/projects/demo",
            world.transcript("x").parent().unwrap().to_str().unwrap(),
        );
        write(
            world.home.join(
                format!(
                    ".{}",
                    path.strip_prefix(fixture("reflect-state"))
                        .unwrap()
                        .display()
                )
                .replace(".state", ".reflect"),
            ),
            text,
        );
    }
    for session in ["retried", "quiet", "given-up"] {
        world.session(session, CORRECTION);
    }
    let at = |time: &str, said| {
        with(
            person(said),
            json!({"timestamp": format!("2026-11-20T{time}:00Z")}),
        )
    };
    write(
        world.transcript("finished"),
        lines(&[
            at("09:00", "Reflect has seen this turn."),
            at("11:00", "It has not seen this one."),
        ]),
    );
    world.set_clock("2026-11-20T12:00:00Z");
    world
}

#[test]
fn reflects_state_opens_and_its_spend_counts() {
    let mut world = reflects_world();
    let ledger = read(world.state("drain-cost.jsonl"));
    world.tune("DAILY_MAX", 4).drain();
    assert_eq!(world.calls(), 2);
    assert_eq!(world.queued(), ["quiet"]);
    assert_has(
        &world.log(),
        &[
            "today_count=2 (successes=1 failures=1) headroom=2 run_max=2",
            "session=retried trigger=stop retries=1",
        ],
    );
    assert_has(&world.prompt(), &["It has not seen this one."]);
    assert_lacks(&world.prompt(), &["[person] Reflect has seen"]);
    assert!(read(world.state("drain-cost.jsonl")).starts_with(&ledger));
    assert_eq!(world.errors()[0]["id"], "err-b4a861");
    assert_has(
        &world.run(&["queue", "list", "--poison"]),
        &["given-up 27h ago: poison"],
    );
    assert_has(
        &world.run(&["notes", "search", "advisory"]),
        &["Lock before running migrations"],
    );
    assert_has(
        &world.run(&["cost", "--quota"]),
        &[
            "quota gate: OPEN",
            "five_hour : allowed util=41.0% isUsingOverage=False resets in 120m",
        ],
    );
}

#[test]
fn a_dry_run_changes_only_the_log_and_names_the_gate() {
    let mut world = reflects_world();
    world.enqueue("gone");
    let without_log = |world: &World| {
        tree(&world.home)
            .into_iter()
            .filter(|(path, _)| !path.ends_with("drain.log"))
            .collect::<Vec<_>>()
    };
    let before = without_log(&world);
    world.tune("MAX", 9).tune("DRY_RUN", 1).drain();
    assert_has(
        &world.log(),
        &[
            "dry_run=1",
            "DRY_RUN=1 → would have called: claude -p --model sonnet ... /reflect",
            "would have raised warn/drain_stale",
            "queue left untouched (4 entries would have been removed)",
        ],
    );

    let plan = world
        .unset("REFLECT_DRAIN_DRY_RUN")
        .tune("DAILY_MAX", 2)
        .json(&["--dry-run"]);
    assert_eq!(
        [
            &plan["stopped"]["cause"],
            &plan["plan"][0]["action"],
            &plan["plan"][3]["action"]
        ],
        ["daily_cap", "send", "stale"]
    );
    assert!(plan["plan"][0]["estimated_tokens"].as_u64().unwrap() > 500);
    assert_has(
        &world.run(&[
            "run",
            "--dry-run",
            world.transcript("quiet").to_str().unwrap(),
        ]),
        &["quiet.jsonl", "A run would stop: daily cap reached"],
    );
    assert_eq!(without_log(&world), before);
    assert_eq!(world.calls(), 0);
}

#[test]
fn the_kill_switch_creates_nothing() {
    for variable in [
        "REFLECT_DISABLED",
        "PLUGLY_REFLECT_MEMORY_DISABLED",
        "REFLECT_NESTED",
    ] {
        let mut world = World::new();
        world.set(variable, "1").drain();
        assert_eq!(world.run(&["sweep"]) + &world.run(&["watch"]), "");
        world.run(&["run", "--scheduled"]);
        assert!(!world.state("").exists());
    }
}

#[test]
fn the_log_rotates_once() {
    let mut world = World::new();
    write(world.state("drain.log"), "x".repeat(501));
    world.tune("LOG_MAX_BYTES", 500).drain();
    assert_eq!(read(world.state("drain.log.1")).len(), 501);
    assert_has(
        &world.log(),
        &[
            "──── drain start (pid=",
            "queue empty or missing; nothing to do",
        ],
    );
}

#[test]
fn what_we_create_is_private() {
    let world = World::new();
    world.run(&["run", world.session("s0", CORRECTION).to_str().unwrap()]);
    for file in [world.state(""), world.learnings("")]
        .into_iter()
        .flat_map(walkdir::WalkDir::new)
        .flatten()
    {
        assert_eq!(
            file.path().metadata().unwrap().permissions().mode() & 0o077,
            0,
            "{file:?}"
        );
    }
}
