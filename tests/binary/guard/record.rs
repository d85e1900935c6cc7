//! The session's record of steps and reminders, when it is shared, compacted, damaged or unwritable.

use super::guard;
use super::session::Act::*;
use super::session::Outcome::*;
use super::session::Session;
use super::steps::{COMMIT, owing_world};
use crate::support::*;

#[test]
fn subagents_share_the_steps_and_each_has_its_own_quiet() {
    let world = owing_world();
    let session = Session::new(&world, "claude");
    let [first, second] = ["a1", "a2"].map(|subagent| Session {
        subagent,
        ..session
    });
    first.play(&[(Edit("a.rs"), Pass), (Run(COMMIT), Deny), (Finish, Pass)]);
    second.play(&[(Run(COMMIT), Deny), (Run(COMMIT), Pass)]);
    first.play(&[(Run("git commit -a"), Deny), (Run("cargo fmt"), Pass)]);
    session.play(&[
        (Run(COMMIT), Deny),
        (Run("cargo test"), Pass),
        (Finish, Pass),
    ]);
    first.play(&[(Run("git commit -n"), Pass)]);
}

#[test]
fn a_compaction_ends_the_quiet_and_keeps_the_steps() {
    let world = owing_world();
    let session = Session::new(&world, "claude");
    session.play(&[
        (Edit("a.rs"), Pass),
        (Run("cargo fmt"), Pass),
        (Run(COMMIT), Deny),
        (Run(COMMIT), Pass),
        (Compact, Pass),
        (Run(COMMIT), Deny),
        (Run("cargo test"), Pass),
        (Run("git commit -a"), Pass),
    ]);
}

#[test]
fn parallel_calls_are_all_denied_and_lose_no_step() {
    let world = World::new();
    let steps = ["a", "b", "c", "d", "e", "f"].map(|name| format!("check-{name}"));
    let mut flags = vec!["--command", "git push"];
    flags.extend(steps.iter().flat_map(|step| ["--unless-ran", step]));
    guard(&world, "Check it all", &flags);
    let session = Session::new(&world, "claude");
    let at_once = |lines: [String; 6]| {
        std::thread::scope(|scope| {
            let calls = lines.map(|line| scope.spawn(move || session.act(Run(&line)).0));
            calls.map(|call| call.join().unwrap())
        })
    };
    assert_eq!(
        at_once(steps.clone().map(|it| format!("git push {it}"))),
        [Deny; 6]
    );
    assert_eq!(at_once(steps), [Pass; 6]);
    session.play(&[(Run("git push"), Pass)]);
}

#[test]
fn a_damaged_record_costs_at_most_one_more_reminder_and_lifts_no_block() {
    for damage in ["{\"version\":2,\"run_", "\0\0\0", "[]"] {
        let world = owing_world();
        guard(&world, "No yarn", &["--command", "yarn", "--block"]);
        guard(&world, "No npm", &["--command", "npm"]);
        let session = Session::new(&world, "claude");
        session.play(&[
            (Edit("a.rs"), Pass),
            (Run("npm i"), Deny),
            (Finish, SendBack),
        ]);
        write(world.state("status/s.json"), damage);
        session.play(&[
            (FinishAgain, Pass),
            (Run("yarn"), Deny),
            (Run("npm i"), Deny),
            (Run("npm i"), Pass),
            (Edit("a.rs"), Pass),
            (Run(COMMIT), Deny),
            (Run(COMMIT), Pass),
        ]);
    }
}

#[test]
fn a_record_that_cannot_be_written_traps_no_agent() {
    let troubles: [fn(&mut World); 3] = [
        |world| _ = world.set("FAULT_BREAK", "hook"),
        |world| _ = world.set("FAULT_DISK_FULL_AFTER", "0"),
        |world| {
            std::fs::remove_dir_all(world.state("status")).unwrap();
            write(world.state("status"), "in the way");
        },
    ];
    for trouble in troubles {
        let mut world = owing_world();
        let flags = [
            "--command",
            "git push",
            "--unless-ran",
            "cargo test",
            "--block",
        ];
        guard(&world, "Test first", &flags);
        Session::new(&world, "codex").play(&[(Edit("a.rs"), Pass), (Run("git push"), Deny)]);
        trouble(&mut world);
        Session::new(&world, "codex").play(&[
            (Finish, Pass),
            (Run(COMMIT), Pass),
            (Run("cargo test"), Pass),
            (Run("git push -u"), Pass),
        ]);
    }
}
