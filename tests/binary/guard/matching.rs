//! Which calls a guard is for: exceptions, subcommands, wrappers and the bounds of its project.

use super::session::Act::*;
use super::session::Outcome::*;
use super::session::Session;
use super::{guard, verdict};
use crate::support::*;

#[test]
fn an_exception_lets_a_harmless_call_pass_and_uses_up_nothing() {
    let world = World::new();
    guard(
        &world,
        "No stashing",
        &[
            "--command",
            "git stash",
            "--except",
            "git stash {list,show}",
        ],
    );
    guard(
        &world,
        "Go through uv",
        &["--command", "pytest", "--except", "uv run"],
    );
    Session::new(&world, "claude").play(&[
        (Run("git stash list"), Pass),
        (Run("git stash list && git stash"), Deny),
        (Run("uv run python -m pytest"), Pass),
        (Run("uv run bash -c pytest"), Pass),
        (Run("uv run ruff; python -m pytest"), Deny),
    ]);
}

#[test]
fn a_plain_first_word_is_the_subcommand() {
    let world = World::new();
    for pattern in ["git push", "npm install", "git stash"] {
        let rule = format!("Never {pattern}");
        guard(
            &world,
            &rule,
            &[
                "--command",
                pattern,
                "--except",
                "git stash push",
                "--block",
            ],
        );
    }
    for line in [
        "git stash push -m wip",
        "git grep push",
        "npm help install",
        "git log --grep stash",
    ] {
        assert_eq!(verdict(&world, line), "pass", "{line}");
    }
    for line in [
        "git -C web push",
        "git -c a=b --no-pager push",
        "npm -w web install",
        "git $OPTIONS \"${more[@]}\" push",
    ] {
        assert_eq!(verdict(&world, line), "block", "{line}");
    }
}

#[test]
fn runners_and_wrappers_are_looked_through() {
    let world = World::new();
    guard(
        &world,
        "Never force a push",
        &["--command", "git push {-f,--force*}", "--block"],
    );
    let session = Session::new(&world, "claude");
    for wrapper in [
        "rtk",
        "rtk proxy",
        "uv run",
        "npx",
        "stdbuf -oL",
        "setsid",
        "flock x",
        "corepack",
        "python3.12 -m",
        "coverage run --source a -m",
        "uv run --with-requirements a.txt",
    ] {
        session.play(&[(Run(&format!("{wrapper} git push --force")), Deny)]);
    }
    session.play(&[(Run("env -S 'git push' -f"), Deny)]);
}

#[test]
fn a_policy_adds_wrappers_and_programs_with_subcommands() {
    let world = World::new();
    guard(
        &world,
        "Never drop",
        &["--command", "dbctl drop", "--block"],
    );
    let lines = [
        "via dbctl drop",
        "box enter -n dev x dbctl drop",
        "dbctl help drop",
    ];
    assert_eq!(
        lines.map(|it| verdict(&world, it)),
        ["pass", "pass", "block"]
    );
    let policy = "[commands]\r\nsubcommands = ['dbctl']\r\nwrappers = ['via', \
                  { command = 'box enter', value_options = ['-n'], operands = 1 }]";
    write(world.state("drain.toml"), format!("\u{feff}{policy}"));
    assert_eq!(
        lines.map(|it| verdict(&world, it)),
        ["block", "block", "pass"]
    );
    assert_eq!(verdict(&world, "sudo dbctl drop"), "block");

    write(
        world.state("drain.toml"),
        "[commands]\nwrappers = [{ name = 'via' }]",
    );
    assert_has(
        &world.exits(1, &["config", "check"]),
        &["a wrapper is a command such as"],
    );
}

#[test]
fn a_projects_relative_path_matches_only_inside_it() {
    let world = World::new();
    world.clone_of("shop", "git@example.com:team/shop.git");
    world.clone_of("clone", "git@example.com:team/shop.git");
    world.clone_of("blog", "git@example.com:team/blog.git");
    let add = ["guards", "add", "--project", "shop", "--rule"];
    world.run(
        &[
            &add[..],
            &["Generated", "--path", "gen/", "--path", "*.lock", "--block"],
        ]
        .concat(),
    );
    world.run(&[&add[..], &["Test", "--finish", "--edited", "*.rs"]].concat());
    guard(&world, "No logs", &["--path", "*.log", "--block"]);
    Session::new(&world, "claude").play(&[
        (Edit("gen/a.py"), Deny),
        (Edit("../clone/gen/a.py"), Deny),
        (Edit("../blog/gen/a.py"), Pass),
        (Edit("../blog/a.lock"), Pass),
        (Edit("../a.lock"), Pass),
        (Edit("../blog/a.log"), Deny),
        (Edit("../a.log"), Deny),
        (Edit("../blog/a.rs"), Pass),
        (Finish, Pass),
        (Edit("../clone/a.rs"), Pass),
        (Finish, SendBack),
    ]);
}

#[test]
fn a_guard_that_could_not_work_is_refused_and_leaves_no_note() {
    let world = World::new();
    for (flags, cause) in [
        (&["--finish"][..], "`finish` needs `edited`"),
        (&["--finish", "--edited", "*.rs", "--block"], "cannot block"),
        (&["--unless-ran", "make"], "needs a `command`"),
        (&["--command", "ls", "--except", "a | b"], "one command"),
        (
            &["--command", "ls", "--except", "tests/**"],
            "can except a file",
        ),
        (&["--tool", "*"], "plain name"),
        (&["--command", "ls", "--branch", "[a"], "bad pattern `[a`"),
    ] {
        let said = world.exits(
            1,
            &[&["guards", "add", "--rule", "Be good"], flags].concat(),
        );
        assert_has(&said, &[cause]);
    }
    assert!(!world.learnings("documents").exists());
}
