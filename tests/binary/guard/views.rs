//! What the commands say of a guard: what it does, how it has fared, and where it would fire.

use super::guard;
use super::replay::{call, ran};
use super::session::Act::*;
use super::session::Outcome::*;
use super::session::Session;
use super::steps::{COMMIT, OWED, TESTS, owing_world};
use crate::notes::learn;
use crate::support::*;

#[test]
fn each_view_says_what_a_guard_does_and_how_it_has_fared() {
    let world = World::new();
    let id = guard(&world, TESTS, &OWED);
    let sentence = "Reminds at `git commit` or the end of a turn, after an edit of `*.rs`, except for \
                    `build.rs`, unless `cargo fmt` and `{cargo test,make check}` have run since.";
    let shown = |arguments: &[&str]| {
        let output = world.command(arguments).output().unwrap();
        let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        Vec::from_iter(text.split_whitespace()).join(" ")
    };
    assert_has(
        &shown(&["guards", "list"]),
        &[sentence, "It has not fired yet."],
    );
    for (id, last_act) in [("s1", "cargo fmt; make check"), ("s2", "ls"), ("s3", "ls")] {
        let session = Session {
            id,
            ..Session::new(&world, "claude")
        };
        session.play(&[
            (Edit("a.rs"), Pass),
            (Finish, SendBack),
            (Run(last_act), Pass),
            (FinishAgain, Pass),
        ]);
        learn(&world, id, "Add a colour picker.", &[]);
    }
    for view in [
        &["guards", "list"][..],
        &["notes", "show", &id],
        &["notes", "stats"],
    ] {
        let record = "Fired in 3 sessions: heeded in 1, overridden in 2.";
        assert_has(&shown(view), &[sentence, record]);
    }
}

#[test]
fn guards_test_and_guards_replay_decide_as_the_hook_does() {
    let world = owing_world();
    Session::new(&world, "claude");
    let test =
        |more: &[&str]| world.run(&[&["guards", "test", "--project", "shop"], more].concat());
    assert_has(&test(&[COMMIT]), &["It passes."]);
    let owing = test(&[COMMIT, "--edited", "a.rs", "--ran", "cargo fmt"]);
    assert_has(
        &owing,
        &[
            "Denied until it is retried",
            "pattern: git commit",
            "missing: `{cargo test,",
        ],
    );
    assert_has(
        &test(&["--finish", "--edited", "a.rs"]),
        &["Sent back once."],
    );
    let paid = test(&[
        "--finish",
        "--edited",
        "a.rs",
        "--ran",
        "cargo fmt; cargo test",
    ]);
    assert_eq!(paid, "It passes.\n");
    guard(
        &world,
        "Ask",
        &["--tool", "Skill deploy", "--branch", "main", "--mention"],
    );
    assert_eq!(test(&["--tool", "Skill deploy"]), "It passes.\n");
    assert_has(
        &test(&["--tool", "Skill deploy", "--branch", "main"]),
        &["with a mention"],
    );

    let edit = |id| call(id, "Write", json!({"file_path": "a.rs", "content": ""}));
    let skill = |id, branch| {
        with(
            call(id, "Skill", json!({"skill": "deploy"})),
            json!({"gitBranch": branch}),
        )
    };
    let records = [
        ran("1", "git commit -m unedited"),
        edit("2"),
        ran("3", "git commit -m fires"),
        ran("4", "git commit -m quiet"),
        person("Now the header."),
        edit("5"),
        agent("Done."),
        person("And the footer."),
        edit("6"),
        ran("7", "cargo fmt && cargo test && git commit -m tested"),
        skill("8", "topic"),
        skill("9", "main"),
        agent("Done."),
    ];
    append(world.session("past", "Go."), lines(&records));
    let replay = world.json(&["guards", "replay"]);
    let counts = |guard: &Value| json!([guard["calls"], guard["fired"]]);
    assert_eq!(counts(&replay["guards"][0]), json!([1, 1]));
    assert_eq!(counts(&replay["guards"][1]), json!([3, 2]));
    assert_has(
        &replay.to_string(),
        &["fires", "quiet", "the end of a turn"],
    );
}
