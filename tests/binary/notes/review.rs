//! `notes review`, at a terminal.

use std::fs::File;
use std::io::{Read, Write};

use super::commands::field_of;
use super::learn;
use crate::recall::rules_in;
use crate::support::*;

/// Presses each key once the command has asked for one, and returns all that it showed.
fn review(world: &World, keys: &str) -> String {
    let terminal = nix::pty::openpty(None, None).unwrap();
    let mut command = world.command(&["notes", "review"]);
    command.stdin(terminal.slave.try_clone().unwrap());
    command.stdout(terminal.slave);
    let mut child = Owned(command.spawn().unwrap());
    drop(command);

    let mut screen = File::from(terminal.master);
    let mut shown = String::new();
    let mut read_until = |screen: &mut File, words: &str, times: usize| {
        while shown.matches(words).count() < times {
            let mut bytes = [0; 4096];
            let count = screen.read(&mut bytes).unwrap_or(0);
            assert!(count > 0, "no {words:?} in:\n{shown}");
            shown += &String::from_utf8_lossy(&bytes[..count]);
        }
    };
    for (position, key) in keys.bytes().enumerate() {
        read_until(&mut screen, "[q]uit", position + 1);
        screen.write_all(&[key]).unwrap();
    }
    read_until(&mut screen, " left.", 1);
    assert!(child.0.wait().unwrap().success());
    shown
}

#[test]
fn one_key_decides_on_each_held_note() {
    let mut world = World::new();
    let rules = ["A one", "B two", "C three", "D four", "E five"];
    learn(&world, "s0", CORRECTION, &rules.map(create));
    world.fake(
        "editor",
        r#"sed 's/^rule:.*/rule: C edited/' "$1" > "$1.new"; mv "$1.new" "$1""#,
    );
    world.set("EDITOR", "editor");

    let shown = review(&world, "areasq");
    assert_has(
        &shown,
        &[
            "1 of 5",
            "its quote is not in the session",
            "2 accepted, 1 refused, 2 notes left.",
        ],
    );
    assert_eq!(rules_in(&world, "shop"), ["C edited", "A one"]);
    assert_eq!(
        field_of(&world, &["list", "--review"], "rule"),
        ["D four", "E five"]
    );
}

#[test]
fn without_a_terminal_it_only_lists() {
    let world = World::new();
    learn(&world, "s0", CORRECTION, &[create("Unsaid")]);
    assert_has(
        &world.run(&["notes", "review"]),
        &["Unsaid", "notes accept ID"],
    );
    assert_eq!(field_of(&world, &["review"], "standing"), ["held"]);
}
