//! An erasure that is killed at each of its steps.

use std::path::Path;
use std::process::Command;

use super::*;

const POINTS: [&str; 7] = [
    "erase-saved",
    "journal",
    "erase-dequeued",
    "erase-copy",
    "erase-written",
    "erase-files-done",
    "erase-finished-here",
];

/// Replaces the folder `to` by a copy of `from`, with its files' times.
fn copy_over(from: &Path, to: &Path) {
    let _ = std::fs::remove_dir_all(to);
    let copied = Command::new("/bin/cp").arg("-a").args([from, to]).status();
    assert!(copied.unwrap().success());
}

/// Kills `erase` each time that it passes each point, and runs it again. Returns the number of kills.
fn kill_everywhere(target: &[&str], gone: &[&str]) -> usize {
    let world = World::new();
    spread_the_secret(&world);
    world.enqueue(LATER_SESSION);
    world.run(&["pause"]);
    let (copy, spent) = (world.root.join("copy"), spend(&world));
    copy_over(&world.home, &copy);
    let arguments = [&["erase", "--yes"], target].concat();
    world.run(&arguments);
    let notes = tree(world.learnings(""));

    let mut kills = 0;
    for point in POINTS {
        for passing in 1.. {
            copy_over(&copy, &world.home);
            let mut erase = world.command(&arguments);
            erase
                .env("FAULT_KILL_AT", point)
                .env("FAULT_KILL_PASSING", passing.to_string());
            if erase.output().unwrap().status.code().is_some() {
                break;
            }
            kills += 1;
            world.run(&arguments);
            assert_eq!(files_with(&world, gone), [""; 0], "{point} {passing}");
            assert_eq!(tree(world.learnings("")), notes, "{point} {passing}");
            assert_eq!(spend(&world), spent, "{point} {passing}");
        }
    }
    kills
}

#[test]
fn erasing_a_text_is_finished_by_running_it_again() {
    assert!(kill_everywhere(&[SECRET], &SECRET_WORDS) > 20);
}

#[test]
fn erasing_a_session_is_finished_by_running_it_again() {
    let start = &LATER_SESSION[..8];
    let gone = [start, "before a deploy", "sign-in-to"];
    assert!(kill_everywhere(&["--session", start], &gone) > 15);
}

#[test]
fn erasing_a_project_is_finished_by_running_it_again() {
    let gone = [&FIRST_SESSION[..8], &LATER_SESSION[..8], "zebr", "floats"];
    assert!(kill_everywhere(&["--project", "shop"], &gone) > 15);
}
