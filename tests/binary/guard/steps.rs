//! Guards that ask for a step, such as running the tests before a commit.

use super::guard;
use super::session::Act::*;
use super::session::Outcome::*;
use super::session::{HARNESSES, Session};
use crate::support::*;

pub const TESTS: &str = "Format and test before you commit";
pub const COMMIT: &str = "git commit -m done";

#[rustfmt::skip]
pub const OWED: [&str; 11] = [
    "--command", "git commit", "--finish", "--edited", "*.rs", "--except", "build.rs",
    "--unless-ran", "cargo fmt", "--unless-ran", "{cargo test,make check}",
];

/// A world with one guard, which asks for formatting and tests after an edit of Rust code.
pub fn owing_world() -> World {
    let world = World::new();
    guard(&world, TESTS, &OWED);
    world
}

#[test]
fn a_commit_needs_each_step_since_the_last_edit() {
    for harness in HARNESSES {
        let world = owing_world();
        Session::new(&world, harness).play(&[
            (Run(COMMIT), Pass),
            (Edit("README.md"), Pass),
            (Edit("build.rs"), Pass),
            (Edit("../scratch.rs"), Pass),
            (Run(COMMIT), Pass),
            (Run("cargo fmt; cargo test"), Pass),
            (Edit("src/a.rs"), Pass),
            (Run(COMMIT), Deny),
            (Run("cargo fmt"), Pass),
            (Run("git commit -m other"), Deny),
            (Run("timeout 60 make check"), Pass),
            (Run(COMMIT), Pass),
            (Finish, Pass),
            // The command that was denied before is no retry now.
            (Edit("src/b.rs"), Pass),
            (Run(COMMIT), Deny),
            // A step counts earlier in the line, but not later, nor in a line that was denied.
            (Run("cargo fmt; git commit -m a; cargo test"), Deny),
            (Run("cargo test && git commit -m b"), Deny),
            (Run("cargo fmt && cargo test && git commit -m c"), Pass),
        ]);
        assert_eq!(world.errors(), [Value::Null; 0]);
    }
}

#[test]
fn a_denial_names_the_product_and_the_rule_and_then_what_is_missing() {
    let world = owing_world();
    let session = Session::new(&world, "claude");
    session.play(&[(Edit("src/zebra.rs"), Pass), (Run("cargo fmt zebra"), Pass)]);
    let (_, reason) = session.act(Run("git commit -m zebra"));
    let lines = Vec::from_iter(reason.lines());
    assert_eq!(
        lines[..2],
        [
            &format!("reflect-drain paused this call. Rule: {TESTS}"),
            "Missing: `{cargo test,make check}` has not run since the last edit of `*.rs`."
        ]
    );
    assert_has(&reason, &["make it again unchanged and it will run"]);
    assert_lacks(&reason, &["cargo fmt", "<"]);
    let log = read(world.state("logs/guards.log"));
    assert_has(&log, &["denied a call (remind lrn-", "at `git commit`)"]);
    assert_lacks(&(log + &read(world.state("status/s.json"))), &["zebra"]);
}

#[test]
fn a_file_is_owed_with_another_in_either_order_of_one_patch() {
    let world = World::new();
    let flags = [
        "--path",
        "db/schema.sql",
        "--unless-edited",
        "db/migrate/**",
        "--block",
    ];
    guard(&world, "Migrate", &flags);
    let session = Session::new(&world, "codex");
    let (_, reason) = session.act(Edit("db/schema.sql"));
    assert_has(
        &reason,
        &["Missing: this session has made no edit of `db/migrate/**`"],
    );
    session.play(&[
        (Edit("db/schema.sql"), Deny),
        (Edit("db/migrate/1.sql"), Pass),
        (Edit("db/schema.sql"), Pass),
    ]);
    let patch = "*** Update File: db/schema.sql\n+a\n*** Add File: db/migrate/2.sql\n+b";
    let other = Session { id: "t", ..session };
    assert_eq!(other.call("apply_patch", json!({"command": patch})).0, Pass);
}

#[test]
fn a_step_that_is_added_by_hand_counts_at_once() {
    let world = World::new();
    guard(&world, "Test first", &["--command", "git push", "--block"]);
    let session = Session::new(&world, "claude");
    session.play(&[(Run("git push"), Deny)]);
    for (path, text) in tree(world.learnings("documents")) {
        write(
            path,
            text.replace("  action:", "  unless_ran: make\n  action:"),
        );
    }
    session.play(&[
        (Run("git push"), Deny),
        (Run("make"), Pass),
        (Run("git push"), Pass),
    ]);
}
