//! Damages every file and folder of a state folder in every way. Nothing may be lost, no cap may be
//! reset, no dropped session may be sent, and a fault that stays must be named.

use std::fs;
use std::path::{Path, PathBuf};

use crate::support::invariants::{rule, use_recording_writer};
use crate::support::*;

const CAP: usize = 4;
const WAITING: [&str; 3] = ["3", "4", "5"];

/// A state folder with a past: 0 was learned, 1 was dropped, 2 is answered and half settled, 6 was
/// switched off, and three more wait. The cap leaves room for two of them.
fn world_with_a_past() -> World {
    let mut world = World::new();
    use_recording_writer(&world);
    world.tune("DAILY_MAX", CAP).tune("MAX", 9);
    for session in ["0", "1", "2", "3", "4", "5", "6"] {
        backdate(
            world.session(session, &rule(&format!("lesson-{session}"))),
            20 * MINUTE,
        );
    }
    world.set("REFLECT_DISABLED", "1").hook("SessionStart", "6");
    world
        .unset("REFLECT_DISABLED")
        .hook_with(&[], "not a payload");
    world.enqueue("0");
    world.enqueue("1");
    world.run(&["queue", "drop", "1"]);
    world.drain();
    world.run(&["watch"]);
    world.enqueue("2");
    assert!(world.drain_killed_at("journal"));
    WAITING.iter().for_each(|session| world.enqueue(session));
    // Those that this past does not lead to.
    for name in [
        "retry-count.jsonl",
        "handoff.json",
        "quota-state.json",
        "idle-state.json",
        "install.json",
        "idle.log",
    ] {
        append(world.state(name), "");
    }
    world
}

fn state_paths(world: &World) -> Vec<PathBuf> {
    let walk = walkdir::WalkDir::new(world.state(""))
        .min_depth(1)
        .sort_by_file_name();
    walk.into_iter()
        .map(|entry| entry.unwrap().into_path())
        .collect()
}

fn remove(path: &Path) {
    fs::remove_dir_all(path)
        .or_else(|_| fs::remove_file(path))
        .unwrap();
}

fn copy(from: &Path, to: &Path) {
    let copied = std::process::Command::new("cp")
        .arg("-a")
        .args([from, to])
        .status();
    assert!(copied.unwrap().success());
}

fn is_stopped(world: &World) -> bool {
    let output = world
        .command(&["run", "--scheduled", "--json"])
        .output()
        .unwrap();
    let summary: Value = serde_json::from_slice(&output.stdout).unwrap();
    !summary["error"].is_null()
}

#[track_caller]
fn assert_every_view_names(world: &World, path: &Path) {
    let name = path.file_name().unwrap().to_str().unwrap();
    let problem = &world.json(&["status"])["problem"];
    assert_eq!(problem["cause"], "state_unreadable", "{name}: {problem}");
    assert_has(&problem.to_string(), &[name, "move it aside"]);
    assert_has(&world.exits(1, &["doctor"]), &["move it aside"]);
    assert_has(&world.json(&["watch"]).to_string(), &[name]);
    assert_eq!(
        world.json(&["status", "--line"])["state"],
        "stalled",
        "{name}"
    );
    world.drain();
}

fn times_sent(world: &World, session: &str) -> usize {
    read(world.fake_file("history"))
        .matches(&format!("call lesson-{session}"))
        .count()
}

fn damage_each(damage: fn(&Path, &[u8])) {
    let mut world = world_with_a_past();
    let whole = world.root.join("whole");
    fs::create_dir(&whole).unwrap();
    let parts = [world.home.clone(), world.root.join("fake")];
    parts.iter().for_each(|part| copy(part, &whole));
    let paths = state_paths(&world);
    assert!(paths.len() > 35, "{paths:?}");

    for path in paths {
        for part in &parts {
            remove(part);
            copy(&whole.join(part.file_name().unwrap()), part);
        }
        let about = path.display();
        let content = fs::read(&path).unwrap_or_default();
        let was_a_folder = path.is_dir();
        remove(&path);
        damage(&path, &content);
        // A folder in the place of a folder is only its files deleted.
        if was_a_folder && path.is_dir() {
            continue;
        }

        if is_stopped(world.tune("DAILY_MAX", CAP)) {
            assert_every_view_names(&world, &path);
            assert_eq!(world.calls(), 2, "{about}");
            remove(&path);
            let original = whole.join(path.strip_prefix(&world.root).unwrap());
            copy(&original, &path);
        }
        assert!(!is_stopped(&world), "{about}\n{}", world.log());
        assert!(world.calls() <= CAP, "{about}");

        assert!(!is_stopped(world.tune("DAILY_MAX", 20)), "{about}");
        let sent = ["0", "1", "2", "3", "4", "5", "6"].map(|session| times_sent(&world, session));
        // Only the damage of the saved answer itself can make it be bought again.
        let again = usize::from(path.extension().is_some_and(|end| end == "spool") && sent[2] == 2);
        assert_eq!(
            sent,
            [1, 0, 1 + again, 1, 1, 1, 0],
            "{about}\n{}",
            world.log()
        );
        assert_eq!(world.notes().len(), 5, "{about}");
        assert_eq!(world.json(&["status"])["problem"], Value::Null, "{about}");
    }
}

#[test]
fn emptied() {
    damage_each(|path, _| write(path, ""));
}

#[test]
fn cut() {
    damage_each(|path, content| write(path, &content[..content.len() / 2]));
}

#[test]
fn overwritten_with_junk() {
    damage_each(|path, content| write(path, b"\xff{junk]\0\n".repeat(content.len() / 9 + 1)));
}

#[test]
fn replaced_by_a_folder() {
    damage_each(|path, _| write(path.join("inside"), "in the way"));
}

#[test]
fn replaced_by_a_dangling_link() {
    damage_each(|path, _| std::os::unix::fs::symlink("/nowhere/at/all", path).unwrap());
}

#[test]
fn a_session_that_ended_long_ago_comes_back_after_the_queue_is_emptied() {
    let world = World::new();
    backdate(world.session("s0", CORRECTION), 3 * DAY);
    write(world.state("drain.toml"), "daily_max = 0");
    world.hook("SessionEnd", "s0");
    world.wait_for_status("s0", "skipped:undrained");
    write(world.queue(), "");
    write(world.state("drain.toml"), "");
    world.run(&["run", "--scheduled"]);
    assert_eq!(world.outcomes(), ["ok"]);
}

#[test]
fn a_cap_that_reflect_has_filled_outlives_its_ledger() {
    let mut world = World::new();
    world
        .set_clock("2026-03-01T12:00:00Z")
        .tune("DAILY_MAX", 1)
        .queue_sessions(1);
    let row = json!({"day": "2026-03-01", "outcome": "ok", "entries": 1});
    write(world.state("drain-cost.jsonl"), lines(&[row]));
    world.drain();
    write(world.state("drain-cost.jsonl"), "");
    world.drain();
    assert_eq!(world.calls(), 0);
}

#[test]
fn a_disk_without_hard_links_still_drains_and_loses_no_late_entry() {
    let mut world = World::new();
    world.set("FAULT_BREAK", "hard-links").queue_sessions(1);
    for point in ["queue-linked", "queue-renamed"] {
        assert!(world.drain_killed_at(point));
    }
    world.queue_saying("late", "Use tabs.");
    world.drain();
    assert_eq!(world.outcomes(), ["ok", "ok"]);
    assert_eq!(world.json(&["queue", "list"]), json!([]));
}

#[test]
fn a_queue_that_is_mostly_junk_is_refused_and_left_alone() {
    let world = World::new();
    world.queue_sessions(1);
    append(world.queue(), "junk\n".repeat(10_001));
    let before = read(world.queue());
    assert!(is_stopped(&world));
    assert_every_view_names(&world, &world.queue());
    assert_eq!(read(world.queue()), before);
}

#[test]
fn a_session_whose_record_is_damaged_is_sent_only_by_name() {
    for is_replaced_by_a_hook in [false, true] {
        let world = World::new();
        world.queue_sessions(1);
        write(world.state("status/s0.json"), "{\"version\":2,\"run_");
        if is_replaced_by_a_hook {
            world.hook("PreCompact", "s0");
            assert_eq!(world.marker("s0")["run_id"], "s0");
        }
        world.drain();
        assert_eq!(world.outcomes(), ["quarantine_unknown_project"]);
        assert_has(&world.errors()[0].to_string(), &["record", "damaged"]);

        world.run(&["run", world.transcript("s0").to_str().unwrap()]);
        append(world.transcript("s0"), lines(&[person("And use tabs.")]));
        world.enqueue("s0");
        world.drain();
        assert_eq!(world.calls(), 2);
    }
}

#[test]
fn a_run_with_no_work_prunes_and_a_session_stays_switched_off() {
    let mut world = World::new();
    world.session("s0", CORRECTION);
    world
        .set("REFLECT_DISABLED", "1")
        .hook("SessionStart", "s0");
    backdate(world.state("status/s0.json"), 40 * DAY);
    write(world.state("notes.catalog"), "a cache of the last release");
    world.unset("REFLECT_DISABLED").drain();
    assert!(!world.state("status/s0.json").exists());
    assert!(!world.state("notes.catalog").exists());

    world.enqueue("s0");
    world.drain();
    assert_eq!(world.outcomes(), ["skip_disabled"]);
}
