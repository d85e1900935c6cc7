//! A project is excluded as a repository: in every clone and workspace, and on every way out.

use std::fs;
use std::io::Write;

use crate::recall::context_in;
use crate::support::*;

const REMOTE: &str = "git@example.com:team/ledger.git";

/// The outcome of a session in this folder, queued by a program that says nothing of its project.
fn outcome_in(world: &World, folder: &str) -> String {
    let session = folder.replace('/', "-");
    let context = json!({"cwd": world.home.join(folder), "uuid": session});
    write(
        world.transcript(&session),
        lines(&[with(person(CORRECTION), context)]),
    );
    world.enqueue(&session);
    world.drain();
    world.outcomes().pop().unwrap()
}

#[test]
fn another_clone_of_an_excluded_repository_is_excluded() {
    for rule in [
        "~/clients/acme",
        "~/clients/*",
        "~/clients",
        "acme",
        "ledger",
        "team/ledger",
        REMOTE,
        "https://example.com/team/ledger",
        "example.com/team/*",
    ] {
        let mut world = World::new();
        world.clone_of("clients/acme", REMOTE);
        world.clone_of("copy", "https://example.com/team/ledger");
        world.clone_of("shop", "https://example.com/other/shop");
        // Only a folder that was worked in can be found by a bare name.
        if rule == "acme" {
            context_in(&world, "clients/acme");
        }
        world.tune("EXCLUDE", rule);
        assert_eq!(outcome_in(&world, "copy"), "skip_excluded", "{rule}");
        assert_eq!(outcome_in(&world, "shop"), "ok", "{rule}");
    }
}

#[test]
fn a_rule_for_one_folder_of_a_repository_leaves_the_rest_alone() {
    let mut world = World::new();
    world.clone_of("shop", REMOTE);
    fs::create_dir(world.home.join("shop/payroll")).unwrap();
    world.tune("EXCLUDE", "~/shop/payroll");
    assert_eq!(outcome_in(&world, "shop/payroll"), "skip_excluded");
    assert_eq!(outcome_in(&world, "shop"), "ok");
}

#[test]
fn a_jj_workspace_and_a_deleted_worktree_with_relative_paths_are_excluded() {
    let mut world = World::new();
    let acme = world.clone_of("acme", REMOTE);
    write(acme.join(".jj/repo/store/git_target"), "../../../.git");
    write(world.home.join("relative/.jj/repo"), "../../acme/.jj/repo");
    write(
        world.home.join("absolute/.jj/repo"),
        acme.join(".jj/repo").to_str().unwrap(),
    );
    write(
        acme.join(".git/worktrees/gone/gitdir"),
        "../../../../gone/.git\n",
    );
    world.tune("EXCLUDE", "~/acme");
    for folder in ["relative", "absolute", "gone/src"] {
        assert_eq!(outcome_in(&world, folder), "skip_excluded", "{folder}");
    }
}

#[test]
fn a_session_whose_repository_cannot_be_told_waits_until_it_is_named() {
    let mut world = World::new();
    world.clone_of("shop", REMOTE);
    assert_eq!(outcome_in(&world, "gone-first"), "ok");
    world.tune("EXCLUDE", "acme");
    assert_eq!(outcome_in(&world, "shop/deleted"), "ok");
    assert_eq!(outcome_in(&world, "removed"), "quarantine_unknown_project");
    assert_eq!(world.error_kinds(), ["drain_unknown_project"]);
    world.run(&["run", ".claude/projects"]);
    assert_eq!(world.calls(), 2);
    world.run(&["run", world.transcript("removed").to_str().unwrap()]);
    assert_eq!(world.calls(), 3);
}

#[test]
fn a_hook_remembers_the_repository_of_a_clone_or_a_worktree_that_is_then_deleted() {
    let mut world = World::new();
    let acme = world.clone_of("acme", REMOTE);
    world.clone_of("copy", REMOTE);
    world.session_in("copy", "s0", CORRECTION);
    hook_in(&world, "SessionStart", "s0", "copy");

    // This session only enters the worktree for one tool call.
    world.session("s1", CORRECTION);
    world.hook("SessionStart", "s1");
    fs::create_dir_all(acme.join(".git/worktrees/fix")).unwrap();
    write(
        world.home.join("fix/.git"),
        "gitdir: ../acme/.git/worktrees/fix\n",
    );
    hook_in(&world, "PreToolUse", "s1", "fix");

    for folder in ["copy", "fix", "acme/.git/worktrees"] {
        fs::remove_dir_all(world.home.join(folder)).unwrap();
    }
    world
        .tune("EXCLUDE", "~/acme")
        .run(&["run", ".claude/projects"]);
    assert_eq!(world.outcomes(), ["skip_excluded"; 2]);
}

fn hook_in(world: &World, event: &str, session: &str, folder: &str) {
    let place = json!({"cwd": world.home.join(folder)});
    world.hook_with(&[], with(world.payload(event, session), place).to_string());
}

#[test]
fn a_note_that_was_taught_at_another_path_is_neither_tidied_nor_recalled() {
    for rule in ["~/acme", "acme", ""] {
        let mut world = World::new();
        world.clone_of("acme", REMOTE);
        world.clone_of("copy", REMOTE);
        world.run(&[
            "notes",
            "add",
            "--project",
            "acme",
            "Keep the books in cents.",
        ]);
        for (name, rule) in [
            ("one", "Invoice on Fridays."),
            ("two", "Never invoice twice."),
        ] {
            let keys = "project_id: books\nproject_root: /srv/books\nproject_remote: example.com/team/ledger";
            write(
                world.learnings(&format!("documents/{name}.md")),
                format!("---\nrule: {rule}\n{keys}\n---\n"),
            );
        }
        world.run(&["notes", "add", "--global", "Write short commits."]);
        world.run(&["notes", "add", "--global", "Answer in English."]);
        world.answers(&[]);
        world.tune("EXCLUDE", rule).run(&["notes", "tidy"]);
        for sent in [world.prompt(), context_in(&world, "copy")] {
            assert_has(&sent, &["Write short commits."]);
            assert_eq!(sent.contains("Fridays"), rule.is_empty(), "{rule}: {sent}");
        }
    }
}

#[test]
fn a_new_list_of_exclusions_says_what_it_lets_out_and_asks_at_a_terminal() {
    let world = World::new();
    world.clone_of("clients/acme", REMOTE);
    world.run(&["config", "set", "exclude", "~/clients/*"]);
    assert_lacks(
        &world.run(&["config", "set", "exclude", "~/clients/*,diary"]),
        &["Warning"],
    );

    let answer_at_terminal = |answer: &str| {
        let terminal = nix::pty::openpty(None, None).unwrap();
        let mut keyboard = fs::File::from(terminal.master);
        keyboard.write_all(answer.as_bytes()).unwrap();
        let mut command = world.command(&["config", "set", "exclude", "~/clients/*"]);
        let output = command.stdin(terminal.slave).output().unwrap();
        assert_has(
            &String::from_utf8(output.stderr).unwrap(),
            &["lacks `diary`", "Go on?"],
        );
        read(world.state("drain.toml")).contains("diary")
    };
    assert!(answer_at_terminal("\n"));
    assert!(!answer_at_terminal("y\n"));

    assert_has(
        &world.run(&["config", "set", "exclude", "diary"]),
        &["lacks `~/clients/*`", "will now be sent: ~/clients/acme"],
    );
}

#[test]
fn it_is_excluded_as_a_submodule_as_an_upstream_and_after_its_clone_has_gone() {
    let mut world = World::new();
    let named = world.clone_of("clients/acme", REMOTE);
    context_in(&world, "clients/acme");
    world.tune("EXCLUDE", "~/clients/*");
    let app = world.clone_of("app", "git@example.com:me/app.git");
    write(
        app.join(".gitmodules"),
        "[submodule \"core\"]\npath = core\n",
    );
    write(
        app.join(".git/modules/core/config"),
        format!("[remote \"origin\"]\nurl = {REMOTE}\n"),
    );
    write(app.join("core/.git"), "gitdir: ../.git/modules/core\n");
    let fork = world.clone_of("fork", "git@example.com:me/fork.git");
    append(
        fork.join(".git/config"),
        format!("[remote \"upstream\"]\nurl = {REMOTE}\n"),
    );
    world.clone_of("copy", REMOTE);
    fs::remove_dir_all(named).unwrap();
    for folder in ["app/core", "fork", "copy"] {
        assert_eq!(outcome_in(&world, folder), "skip_excluded", "{folder}");
    }
    assert_eq!(outcome_in(&world, "app"), "ok");
}

#[test]
fn the_exclude_command_adds_this_repository_or_a_folder_and_takes_it_off() {
    let world = World::new();
    let in_folder = |folder: &str, arguments: &[&str]| {
        let folder = world.home.join(folder);
        std::fs::create_dir_all(&folder).unwrap();
        let output = world
            .command(arguments)
            .current_dir(folder)
            .output()
            .unwrap();
        assert!(output.status.success(), "{output:?}");
        String::from_utf8(output.stdout).unwrap()
    };
    let rules = || world.json(&["exclude", "--list"])["rules"].clone();
    write(world.state("drain.toml"), "# mine\nexclude = ['diary']\n");
    world.clone_of("shop", "git@example.com:team/shop.git");
    assert_has(
        &in_folder("", &["exclude"]),
        &["nothing was added", "diary"],
    );
    for _ in 0..2 {
        assert_has(
            &in_folder("shop/src", &["exclude"]),
            &["Nothing of ~/shop is sent"],
        );
    }
    in_folder("a, [b]", &["exclude", "."]);
    assert_eq!(rules(), json!(["diary", "~/shop", "~/a, [b]"]));
    for (project, session) in [("shop", "one"), ("a, [b]", "two")] {
        world.session_in(project, session, CORRECTION);
        world.enqueue(session);
    }
    world.drain();
    assert_eq!(world.outcomes(), ["skip_excluded"; 2]);

    assert_has(
        &world.exits(1, &["exclude", "shop/src", "--remove"]),
        &["a wider rule"],
    );
    assert_has(&world.exits(1, &["exclude", "nowhere"]), &["nowhere"]);
    assert_has(
        &in_folder("shop/src", &["exclude", "--remove"]),
        &["sent again"],
    );
    world.run(&["exclude", "diary", "--remove"]);
    assert_eq!(rules(), json!(["~/a, [b]"]));
    assert_has(&read(world.state("drain.toml")), &["# mine"]);
    world.enqueue("one");
    world.drain();
    assert_eq!(world.calls(), 1);
}
