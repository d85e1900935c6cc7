//! The record of whether a note worked.

use super::PNPM;
use super::hook::{bash, denial};
use super::writer::{correct, create_guarded, queue_correction};
use crate::notes::{learn, listed};
use crate::recall::contexts::{add, given, prompt};
use crate::support::*;

const EVENTS: [&str; 7] = [
    "taught", "given", "reminded", "heeded", "ignored", "repeated", "reversed",
];

fn start(world: &World, session: &str) {
    given(
        world,
        "claude",
        "SessionStart",
        json!({"session_id": session}),
    );
}

fn is_denied(world: &World, session: &str, line: &str) -> bool {
    let call = with(bash(line), json!({"session_id": session}));
    !denial(world, "claude", call).is_empty()
}

/// What `notes stats` counts for the first note.
fn counted(world: &World) -> String {
    let stats = world.json(&["notes", "stats"]);
    let events = &stats["notes"][0]["events"];
    let happened = EVENTS.iter().filter(|event| events[event] != 0);
    Vec::from_iter(happened.map(|event| format!("{event} {}", events[event]))).join(", ")
}

fn logged(world: &World) -> Vec<String> {
    let log = read(world.state("note-events.jsonl"));
    let rows = log
        .lines()
        .map(|line| serde_json::from_str::<Value>(line).unwrap());
    let words = rows.map(|row| format!("{} {}", row["session_id"], row["event"]));
    words.map(|it| it.replace('"', "")).collect()
}

fn update(id: &str) -> Value {
    json!({"action": "UPDATE", "target_id": id, "evidence": PNPM})
}

#[test]
fn three_sessions_are_reported_as_taught_heeded_and_repeated() {
    let world = World::new();
    assert_has(&world.run(&["notes", "stats"]), &["Nothing has happened"]);
    start(&world, "taught");
    correct(
        &world,
        "taught",
        &[create_guarded(json!({"command": ["npm install"]}))],
    );
    assert_eq!(counted(&world), "taught 1");

    start(&world, "heeded");
    assert!(is_denied(&world, "heeded", "npm install"));
    assert!(!is_denied(&world, "heeded", "pnpm install"));
    learn(&world, "heeded", "Add a colour picker.", &[]);
    assert_eq!(counted(&world), "taught 1, given 1, reminded 1, heeded 1");
    let before = listed(&world, &["list"]).remove(0);
    let id = before["id"].as_str().unwrap();
    assert_eq!(before["pinned"], false);

    start(&world, "repeated");
    assert!(is_denied(&world, "repeated", "npm install"));
    assert!(!is_denied(&world, "repeated", "npm install"));
    correct(&world, "repeated", &[update(id)]);
    assert_eq!(
        counted(&world),
        "taught 1, given 2, reminded 2, heeded 1, ignored 1, repeated 1"
    );

    let note = world.json(&["notes", "show", id]);
    assert_eq!(note["pinned"], true);
    assert_eq!([&note["proof_count"], &note["events"]["repeated"]], [1, 1]);
    assert_eq!(world.marker("repeated")["reflect"]["lessons_stored"], 0);
    assert_eq!(world.rows()[2]["notes"]["repeated"], json!([id]));
    let share = "2, of which 1 had to be repeated (50%)";
    assert_has(&world.run(&["notes", "stats"]), &[share, "--block"]);
    assert_has(
        &world.run(&["status"]),
        &[share, "1 heeded, 1 overridden", PNPM],
    );
    let shown = world.command(&["notes", "show", id]).output().unwrap();
    assert_eq!(shown.stdout, note["text"].as_str().unwrap().as_bytes());
    assert_has(
        str::from_utf8(&shown.stderr).unwrap(),
        &["overridden 1 · repeated 1"],
    );
}

#[test]
fn a_repeat_in_a_later_part_of_a_session_takes_back_its_heeding() {
    let mut world = World::new();
    let id = super::guard(&world, PNPM, &["--command", "npm ci"]);
    assert!(is_denied(&world, "s", "npm ci"));
    learn(&world, "s", "Add a colour picker.", &[]);
    assert_eq!(counted(&world), "given 1, reminded 1, heeded 1");

    world
        .set_clock("2099-01-01T00:00:00Z")
        .answers(&[create(PNPM)]);
    let later = with(person(PNPM), json!({"timestamp": "2098-01-01T00:00:00Z"}));
    append(world.transcript("s"), lines(&[later]));
    world.enqueue("s");
    world.drain();
    assert_eq!(counted(&world), "given 1, reminded 1, repeated 1");
    assert_eq!(
        logged(&world),
        ["s given", "s reminded", "s heeded", "s repeated"]
    );

    world.run(&["guards", "remove", &id]);
    assert_has(
        &world.run(&["notes", "stats"]),
        &[&format!("guards add {id} --command")],
    );
}

#[test]
fn a_note_that_came_with_the_correction_itself_or_after_it_has_not_failed() {
    for said_at in ["2030-01-01T10:00:00Z", "2030-01-01T10:05:00.900Z"] {
        let mut world = World::new();
        world.set_clock("2030-01-01T10:05:00Z");
        start(&world, "s");
        let id = add(&world, PNPM);
        assert_has(&prompt(&world, PNPM), &[PNPM]);
        world
            .set_clock("2030-01-01T11:00:00Z")
            .answers(&[update(&id)]);
        let said = with(person(PNPM), json!({"timestamp": said_at}));
        append(world.session("s", "Add a date picker."), lines(&[said]));
        world.enqueue("s");
        world.drain();
        assert_eq!(counted(&world), "taught 1, given 1");
        assert_eq!(listed(&world, &["list"])[0]["proof_count"], 2);
    }
}

#[test]
fn a_reversal_is_counted_and_what_only_the_agent_said_is_no_correction() {
    let world = World::new();
    let found = create_with("Floats were used", json!({"evidence": "I used a float"}));
    learn(&world, "s0", CORRECTION, &[found]);
    assert_eq!(world.json(&["notes", "stats"])["corrections"], 0);
    let id = &listed(&world, &["list"])[0]["id"];
    let said = "No floats were used after all.";
    learn(
        &world,
        "s1",
        said,
        &[json!({"action": "DELETE", "target_id": id, "evidence": said})],
    );
    assert_eq!(counted(&world), "reversed 1");
}

#[test]
fn a_crash_at_any_step_logs_each_event_once() {
    for point in [
        "note-edited",
        "journal",
        "dequeued",
        "events",
        "attempt-closed",
    ] {
        let world = World::new();
        let id = add(&world, PNPM);
        start(&world, "s");
        queue_correction(&world, "s", &[update(&id)]);
        assert!(world.drain_killed_at(point));
        world.drain();
        assert_eq!(logged(&world), ["s given", "s repeated"], "{point}");
    }
}

#[test]
fn a_full_log_keeps_its_newer_half_and_a_damaged_line_costs_no_other() {
    let world = World::new();
    let row = |number: usize| {
        let session = format!("{number:0>1000}");
        json!({"version": 1, "ts": "2020-01-01T00:00:00Z", "settlement": "old", "session_id": session, "event": "given", "notes": ["gone"]})
    };
    let rows: Vec<_> = (0..4000).map(row).collect();
    write(
        world.state("note-events.jsonl"),
        lines(&rows) + "{\"version\":",
    );
    assert_eq!(world.json(&["notes", "stats"])["given"], 4000);
    correct(&world, "s", &[create(PNPM)]);
    let kept = logged(&world);
    assert!((1800..2000).contains(&kept.len()), "{}", kept.len());
    assert!(kept[kept.len() - 2].ends_with("3999 given"));
    assert_eq!(counted(&world), "taught 1");
}
