//! Guards that ask for a step, and how long a guard keeps quiet.

use super::guard;
use super::session::Act::*;
use super::session::Outcome::*;
use super::session::{HARNESSES, Session};
use crate::notes::learn;
use crate::support::*;

pub const TESTS: &str = "Format and test before you commit";
const COMMIT: &str = "git commit -m done";

#[rustfmt::skip]
const OWED: [&str; 11] = [
    "--command", "git commit", "--finish", "--edited", "*.rs", "--except", "build.rs",
    "--unless-ran", "cargo fmt", "--unless-ran", "{cargo test,make check}",
];

fn owing_world() -> World {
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
fn a_reminder_denies_until_a_retry_and_is_then_quiet_until_the_persons_prompt() {
    for harness in HARNESSES {
        let world = World::new();
        guard(
            &world,
            "Keep it",
            &["--command", "git stash", "--path", "*.lock"],
        );
        Session::new(&world, harness).play(&[
            (Run("git stash list"), Deny),
            (Run("git stash"), Deny),
            (Edit("a.lock"), Deny),
            (Run("cd . && git  'stash'"), Pass),
            (Run("git stash pop"), Pass),
            (Edit("b.lock"), Pass),
            (
                Prompt("<job-notification>It ended.</job-notification>"),
                Pass,
            ),
            (Run("git stash drop"), Pass),
            (Prompt("Now the footer."), Pass),
            (Run("git stash"), Deny),
            (Edit("a.lock"), Deny),
            (Edit("./a.lock"), Pass),
        ]);
    }
}

#[test]
fn another_offending_line_in_the_same_file_is_no_retry() {
    let world = World::new();
    guard(&world, "Use the logger", &["--text", "console\\.log"]);
    let session = Session::new(&world, "claude");
    let write = |content| {
        session
            .call("Write", json!({"file_path": "a.ts", "content": content}))
            .0
    };
    assert_eq!(write("// One.\nconsole.log(a)"), Deny);
    assert_eq!(write("// One.\nconsole.log(b)"), Deny);
    assert_eq!(write("// Reworded.\n  console.log(a)\n"), Pass);
}

#[test]
fn with_edited_the_quiet_also_waits_for_a_new_edit() {
    let world = owing_world();
    Session::new(&world, "claude").play(&[
        (Edit("a.rs"), Pass),
        (Run(COMMIT), Deny),
        (Run(COMMIT), Pass),
        (Finish, Pass),
        (Prompt("Push it."), Pass),
        (Run(COMMIT), Pass),
        (Finish, Pass),
        (Edit("a.rs"), Pass),
        (Run(COMMIT), Deny),
        (Run(COMMIT), Pass),
        (Edit("a.rs"), Pass),
        (Run("git commit -m more"), Pass),
        (Prompt("Go on."), Pass),
        (Run(COMMIT), Deny),
    ]);
}

#[test]
fn an_agent_is_sent_back_once_for_each_prompt_and_our_words_are_not_the_persons() {
    for harness in HARNESSES {
        let world = owing_world();
        guard(
            &world,
            "Lint",
            &["--finish", "--edited", "*.ts", "--unless-ran", "eslint"],
        );
        let session = Session::new(&world, harness);
        session.play(&[(Finish, Pass), (Edit("a.rs"), Pass), (FinishAgain, Pass)]);
        let (outcome, words) = session.act(Finish);
        assert_eq!(outcome, SendBack);
        assert_has(&words, &[TESTS, "`cargo fmt` has not run"]);
        session.play(&[
            (Prompt(&words), Pass),
            (Edit("a.rs"), Pass),
            (Edit("a.ts"), Pass),
            (FinishAgain, Pass),
            // A harness that forgets to say that it was sent back.
            (Finish, Pass),
            (Compact, Pass),
            (Finish, Pass),
            (Prompt("Thanks. Now the header."), Pass),
            (Finish, SendBack),
            (Finish, Pass),
        ]);
        assert_eq!(world.queued().len(), 0, "{harness}");

        let copilots = |text: &str| json!({"type": "user.message", "data": {"content": text, "source": "user"}});
        let geminis = |text: &str| json!({"id": text.len().to_string(), "type": "user", "content": [{"text": text}]});
        for record in [copilots, geminis, person] {
            write(
                world.transcript("t"),
                lines(&[record(CORRECTION), record(&words)]),
            );
            let slice = world.run(&["slice", world.transcript("t").to_str().unwrap()]);
            assert_has(&slice, &[CORRECTION]);
            assert_lacks(&slice, &["not finished", "cargo fmt"]);
        }
    }
}

#[test]
fn only_a_claude_code_that_goes_on_with_context_is_spared_the_error() {
    for (version, opening) in [
        ("2-1-99", r#""reason":"<reflect-private>reflect-drain"#),
        ("2-1-358", r#""additionalContext":"reflect-drain"#),
        ("2-10-0", r#""additionalContext":"reflect-drain"#),
    ] {
        let mut world = owing_world();
        world.set("AI_AGENT", &format!("claude-code_{version}_harness"));
        Session::new(&world, "claude").act(Edit("a.rs"));
        let reply = world.hook("TurnEnd", "s");
        assert_has(&reply, &[opening, TESTS]);
        assert_lacks(&reply, &["systemMessage"]);
    }
}

#[test]
fn the_installed_stop_hook_queues_nothing_and_one_registered_by_hand_still_does() {
    for (harness, file, pointer) in [
        ("claude", ".claude/settings.json", "/Stop/0/hooks/0/command"),
        ("codex", ".codex/hooks.json", "/Stop/0/hooks/0/command"),
        (
            "copilot",
            ".copilot/hooks/reflect-drain.json",
            "/agentStop/0/bash",
        ),
        (
            "gemini",
            ".gemini/settings.json",
            "/AfterAgent/0/hooks/0/command",
        ),
    ] {
        let mut world = owing_world();
        world.binary = world.copy_program(&world.binary, "opt/reflect-drain");
        world.run(&["install", "--scheduler", "cron", "--harness", harness]);
        let settings: Value = serde_json::from_str(&read(world.home.join(file))).unwrap();
        let mut installed = world.program("sh");
        installed.args([
            "-c",
            settings["hooks"]
                .pointer(pointer)
                .unwrap()
                .as_str()
                .unwrap(),
        ]);
        world.session("s", CORRECTION);
        Session::new(&world, harness).act(Edit("a.rs"));
        let printed = World::pipe(installed, world.payload("Stop", "s").to_string()).stdout;
        assert_has(str::from_utf8(&printed).unwrap(), &[TESTS]);
        assert_eq!(world.queued().len(), 0, "{harness}");
    }
    let world = owing_world();
    Session::new(&world, "claude").act(Edit("a.rs"));
    assert_has(&world.hook("Stop", "s"), &[TESTS]);
    assert_eq!(world.queued().len(), 1);
}

#[test]
fn a_mention_comes_with_a_call_that_runs_and_once_for_each_prompt() {
    for harness in HARNESSES {
        let world = World::new();
        guard(
            &world,
            "Whole cents",
            &["--path", "billing/", "--except", "*.md", "--mention"],
        );
        guard(&world, "No scripts", &["--path", "*.sh"]);
        let session = Session::new(&world, harness);
        let (outcome, words) = session.act(Edit("billing/run.sh"));
        assert!(outcome == Deny && !words.contains("Whole cents"));
        let (outcome, words) = session.act(Edit("billing/run.sh"));
        assert!(outcome == Mention && words.contains("Rule: Whole cents"));
        session.play(&[
            (Edit("billing/a.rs"), Pass),
            (Prompt("Go on."), Pass),
            (Edit("billing/notes.md"), Pass),
            (Edit("billing/a.rs"), Mention),
        ]);
    }
}

#[test]
fn a_mention_for_the_end_of_a_turn_comes_with_the_edit() {
    let world = World::new();
    guard(&world, TESTS, &[&OWED[..], &["--mention"]].concat());
    Session::new(&world, "claude").play(&[
        (Edit("a.rs"), Mention),
        (Finish, Pass),
        (Prompt("Go on."), Pass),
        (Finish, Pass),
        (Edit("a.rs"), Mention),
    ]);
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
    use super::replay::{call, ran};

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
