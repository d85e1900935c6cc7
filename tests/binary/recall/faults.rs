//! A hook that is late or broken gives nothing, blocks nothing and is reported.

use std::sync::atomic::{AtomicBool, Ordering};

use super::contexts::{ABOUT_MIGRATIONS, MIGRATE, crowded_world, given, prompt, rules, start};
use crate::support::*;

#[track_caller]
fn assert_gives_nothing(world: &World, text: &str, cause: &str) {
    assert_eq!(prompt(world, text), "");
    assert_has(&read(world.state("errors.json")), &["hook_failed", cause]);
}

#[test]
fn a_damaged_index_costs_no_prompt_its_notes() {
    let damages: [fn(&mut Vec<u8>); 3] = [
        |bytes| bytes.truncate(bytes.len() / 2),
        |bytes| bytes.clear(),
        |bytes| bytes[16] ^= 1,
    ];
    for damage in damages {
        let world = crowded_world();
        start(&world, "startup");
        let mut bytes = std::fs::read(world.state("notes.sqlite")).unwrap();
        damage(&mut bytes);
        write(world.state("notes.sqlite"), bytes);
        assert_eq!(rules(&prompt(&world, ABOUT_MIGRATIONS)), [MIGRATE]);
    }
}

#[test]
fn a_prompt_of_a_megabyte_is_refused() {
    let world = crowded_world();
    start(&world, "startup");
    let huge = format!("{ABOUT_MIGRATIONS} ").repeat(40_000);
    assert_gives_nothing(&world, &huge, "longer than the limit of 256 KiB");
}

#[test]
fn a_held_lock_on_the_record_gives_nothing_and_loses_nothing() {
    let world = crowded_world();
    start(&world, "startup");
    let held = open_append(world.state("status/s.json"));
    held.lock().unwrap();
    assert_gives_nothing(&world, ABOUT_MIGRATIONS, "holds the lock");
    assert_eq!(start(&world, "resume"), "");
    held.unlock().unwrap();
    assert_eq!(rules(&prompt(&world, ABOUT_MIGRATIONS)), [MIGRATE]);
}

#[test]
fn no_other_lock_keeps_a_prompt_from_its_notes() {
    let world = crowded_world();
    start(&world, "startup");
    let _held = ["drain.flock", "queue.flock", "errors.lock"].map(|name| {
        let file = open_append(world.state(name));
        file.lock().unwrap();
        file
    });
    assert_eq!(rules(&prompt(&world, ABOUT_MIGRATIONS)), [MIGRATE]);
}

#[test]
fn what_comes_too_late_is_not_counted_as_given() {
    let mut world = crowded_world();
    start(&world, "startup");
    world.tune("RECALL_TIMEOUT", 0);
    assert_gives_nothing(&world, ABOUT_MIGRATIONS, "recall_timeout");
    world.tune("RECALL_TIMEOUT", 60);
    assert_eq!(rules(&prompt(&world, ABOUT_MIGRATIONS)), [MIGRATE]);
}

#[test]
fn the_notes_that_a_late_start_has_not_read_come_with_the_next_prompt() {
    let mut world = crowded_world();
    assert_eq!(start(world.tune("RECALL_TIMEOUT", 0), "startup"), "");
    assert_has(
        &read(world.state("errors.json")),
        &["not every note was read"],
    );
    assert_has(
        &prompt(world.tune("RECALL_TIMEOUT", 60), "hello"),
        &["- Widget"],
    );
    assert_eq!(prompt(&world, "hello"), "");
}

#[test]
fn twenty_sessions_that_prompt_during_a_reindex_all_get_whole_answers() {
    let world = &crowded_world();
    let is_done = AtomicBool::new(false);
    let ask = |session: String| {
        let payload = json!({"session_id": session, "prompt": ABOUT_MIGRATIONS});
        given(world, "claude", "UserPromptSubmit", payload)
    };
    let whole = ask("alone".into());
    assert_eq!(rules(&whole), [MIGRATE]);
    let answers = std::thread::scope(|scope| {
        scope.spawn(|| {
            while !is_done.load(Ordering::Relaxed) {
                // A changed file makes the reindex replace the index.
                append(world.learnings("documents/filler-0.md"), "\n");
                world.run(&["notes", "reindex"]);
                let index = world.state("notes.sqlite");
                write(&index, "damaged under its readers");
                world.run(&["notes", "reindex"]);
                let _ = std::fs::remove_file(&index);
            }
        });
        let sessions = Vec::from_iter((0..20).map(|session| {
            scope.spawn(move || [0, 1, 2].map(|round| ask(format!("s{session}-{round}"))))
        }));
        let answers = Vec::from_iter(sessions.into_iter().map(|it| it.join()));
        is_done.store(true, Ordering::Relaxed);
        answers
    });
    for answer in answers.into_iter().flat_map(Result::unwrap) {
        assert_eq!(answer, whole);
    }
    assert_eq!(world.errors(), [Value::Null; 0]);
}
