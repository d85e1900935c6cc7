//! Which calls a guard is for: exceptions, subcommands, wrappers, tools, branches and its project.

use super::session::Act::*;
use super::session::Outcome::*;
use super::session::{HARNESSES, Session};
use super::steps::COMMIT;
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

#[test]
fn any_other_tool_matches_by_its_name_and_its_values() {
    for harness in HARNESSES {
        let world = World::new();
        #[rustfmt::skip]
        guard(&world, "Ask first", &[
            "--tool", "mcp__*__drop_table", "--tool", "Skill deploy*", "--except", "mcp__db* tmp_*",
            "--unless-ran", "mcp__db__backup",
        ]);
        Session::new(&world, harness).play(&[
            (Tool("mcp__db__list", "orders"), Pass),
            (Tool("mcp__db__drop_table", "tmp_1"), Pass),
            (Tool("Skill", "review"), Pass),
            (Tool("Skill", "deploy/staging"), Deny),
            (Tool("mcp__db__drop_table", "orders"), Deny),
            (Tool("mcp__db__drop_table", "users"), Deny),
            (Tool("mcp__db__backup", ""), Pass),
            (Tool("mcp__db__drop_table", "carts"), Pass),
        ]);
    }
}

#[test]
fn the_branch_is_that_of_the_folder_which_the_call_acts_on() {
    let world = World::new();
    #[rustfmt::skip]
    guard(&world, "Work on a branch", &[
        "--command", "git commit", "--path", "**", "--branch", "main", "--branch", "release/*", "--block",
    ]);
    let head = |folder: &str, content: &str| write(world.home.join(folder).join("HEAD"), content);
    head("shop/.git", "ref: refs/heads/main\n");
    write(world.home.join("shop/a.rs"), "");
    head("shop/.git/worktrees/topic", "ref: refs/heads/topic\n");
    write(
        world.home.join("topic/.git"),
        "gitdir: ../shop/.git/worktrees/topic\n",
    );
    let session = Session::new(&world, "claude");
    session.play(&[
        (Run(COMMIT), Deny),
        (Edit("a.rs"), Deny),
        (Edit("../plan.md"), Pass),
        (Edit("../topic/a.rs"), Pass),
        (Run("git -C ../topic commit"), Pass),
        (Run("git checkout -b fix && git add . && git commit"), Pass),
        (
            Run("git checkout -qb fix main && cd src && git commit"),
            Pass,
        ),
        (Run("git switch --create fix -q && git commit"), Pass),
        (Run("git checkout topic && git commit"), Pass),
        (Run("git checkout a.rs && git commit"), Deny),
        (Run("git checkout topic gone.rs && git commit"), Deny),
        (Run("git checkout -- gone.rs && git commit"), Deny),
        (
            Run("git checkout -b fix; git checkout main; git commit"),
            Deny,
        ),
        (Run("git -C ../topic switch fix && git commit"), Deny),
        (Run("cd ../topic && git switch main && git commit"), Deny),
    ]);
    for (content, outcome) in [
        ("ref: refs/heads/release/2/1\r\n", Deny),
        ("ref: refs/heads/mainline\n", Pass),
        ("0123456789012345678901234567890123456789\n", Pass),
    ] {
        head("shop/.git", content);
        session.play(&[(Run(COMMIT), outcome)]);
    }
}
