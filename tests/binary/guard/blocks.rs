//! A block holds wherever a call acts on its repository, whatever else is off or broken.

use super::hook::{bash, denial};
use super::verdict;
use crate::support::*;

const RULE: &str = "Never force a push";
const FORCE: &str = "git push --force";

/// The README's guard, in the repository `~/work/shop`.
fn blocked_world() -> World {
    let world = World::new();
    world.clone_of("work/shop", "git@example.com:team/shop.git");
    world.clone_of("work/blog", "git@example.com:team/blog.git");
    let add = [
        "guards",
        "add",
        "--project",
        "work/shop",
        "--block",
        "--rule",
    ];
    world.run(&[&add[..], &[RULE, "--command", "git push {-f,--force*}"]].concat());
    world.run(&[&add[..], &["Leave generated files alone", "--path", "gen/"]].concat());
    world.run(&[
        "guards",
        "add",
        "--project",
        "work/shop",
        "--rule",
        "Use pnpm",
        "--command",
        "npm",
    ]);
    world
}

fn denial_in(world: &World, folder: &str, call: Value) -> String {
    denial(
        world,
        "claude",
        with(call, json!({"cwd": world.home.join(folder)})),
    )
}

#[test]
fn where_its_words_may_not_be_sent_a_block_holds_without_them() {
    let troubles: [fn(&mut World); 4] = [
        |world| _ = world.tune("EXCLUDE", "shop"),
        |world| write(world.state("drain.toml"), "daily_maxx = 3"),
        |world| _ = world.tune("DAILY_USD", "five"),
        |world| {
            std::fs::rename(world.learnings(""), world.home.join("notes")).unwrap();
            write(
                world.state("drain.toml"),
                "timeout = 10m\nglobal_learnings_path = \"~/notes\"",
            );
        },
    ];
    for trouble in troubles {
        let mut world = blocked_world();
        trouble(&mut world);
        let reason = denial_in(&world, "work/shop", bash(FORCE));
        assert_has(&reason, &["has blocked such calls"]);
        assert_lacks(&reason, &["force", "push"]);
        assert_eq!(denial_in(&world, "work/shop", bash("npm ci")), "");
    }
}

#[test]
fn every_guard_works_under_a_pause_and_with_no_usable_index() {
    let troubles: [fn(&mut World); 3] = [
        |world| _ = world.run(&["pause"]),
        |world| write(world.state("notes.sqlite"), "cut"),
        |world| {
            std::fs::remove_dir_all(world.state("")).unwrap();
            world
                .tune("RECALL_TIMEOUT", 0)
                .hook("SessionStart", "other");
        },
    ];
    for trouble in troubles {
        let mut world = blocked_world();
        trouble(&mut world);
        assert_has(&denial_in(&world, "work/shop", bash(FORCE)), &[RULE]);
        assert_has(
            &denial_in(&world, "work/shop", bash("npm ci")),
            &["Use pnpm"],
        );
    }
}

#[test]
fn a_block_protects_its_repository_from_a_session_that_began_elsewhere() {
    let world = blocked_world();
    let start = with(
        world.payload("SessionStart", "s"),
        json!({"cwd": world.home.join("work")}),
    );
    world.hook_with(&[], start.to_string());
    // The blog has the shop as a submodule.
    write(
        world.home.join("work/blog/.gitmodules"),
        "[submodule \"v\"]\npath = vendor\n",
    );
    write(
        world.home.join("work/blog/vendor/.git/config"),
        read(world.home.join("work/shop/.git/config")),
    );
    let write_file = |path| json!({"tool_name": "Write", "tool_input": {"file_path": world.home.join(path), "content": "x"}});
    for (folder, call, is_denied) in [
        ("work/shop", bash(FORCE), true),
        ("work", bash("cd shop/src && git push -f"), true),
        ("work", bash("git -C shop push -f"), true),
        ("work/blog", bash("(cd ~/work/shop; git push -f)"), true),
        ("work/blog", write_file("work/shop/gen/api.py"), true),
        (
            "work",
            bash("cd shop && git pull && cd ../blog && git push -f"),
            false,
        ),
        (
            "work",
            bash("(cd blog && git pull) && (cd shop && git push -f)"),
            true,
        ),
        (
            "work",
            bash("pushd blog; git pull; popd; cd shop; git push -f"),
            true,
        ),
        ("work", bash("cd blog; cd -; cd shop && git push -f"), true),
        ("work", bash("env -C shop sh -c 'git push -f'"), true),
        ("work", bash("GIT_DIR=shop/.git git push -f"), true),
        ("work", bash("sudo git -C blog/vendor push -f"), true),
        (
            "work",
            bash("(cd shop && git pull); (cd blog && git push -f)"),
            false,
        ),
        ("work/blog", bash(FORCE), false),
        ("work/shop", write_file("work/blog/gen/api.py"), false),
    ] {
        let reason = denial_in(&world, folder, call.clone());
        assert_eq!(!reason.is_empty(), is_denied, "{folder}: {call}");
    }
}

#[test]
fn a_line_is_denied_through_any_tool_that_runs_it() {
    let world = blocked_world();
    let shop = world.home.join("work/shop");
    for (harness, tool, input) in [
        (
            "claude",
            "Monitor",
            json!({"command": "git push --force && gh run watch", "timeout_ms": 60000}),
        ),
        ("claude", "PowerShell", json!({"command": FORCE})),
        ("claude", "mcp__terminal__start", json!({"command": FORCE})),
        (
            "claude",
            "mcp__terminal__run",
            json!({"command": "git", "args": ["push", "-f"]}),
        ),
        ("codex", "mcp__terminal__start", json!({"cmd": FORCE})),
        (
            "copilot",
            "terminal-run",
            json!({"cmd": "git", "args": ["push", "-f"]}),
        ),
        ("copilot", "powershell", json!({"command": FORCE})),
        (
            "copilot",
            "write_bash",
            json!({"input": "git push -f{enter}"}),
        ),
    ] {
        let call = json!({"tool_name": tool, "tool_input": input, "cwd": shop});
        assert_has(&denial(&world, harness, call), &[RULE]);
    }
    let call = json!({"tool_name": "run_shell_command", "tool_input": {"command": FORCE, "dir_path": "shop"}, "cwd": world.home.join("work")});
    let payload = with(world.payload("BeforeTool", "s"), call);
    assert_has(
        &world.hook_with(&["--harness", "gemini"], payload.to_string()),
        &[RULE],
    );
}

#[test]
fn joined_options_are_split() {
    let world = World::new();
    super::guard(
        &world,
        RULE,
        &[
            "--command",
            "git push {-f,--force*}",
            "--command",
            "rm -rf",
            "--command",
            "go test -race",
        ],
    );
    for line in [
        "git push -uf origin topic",
        "git push -fu origin topic",
        "rm -fr a",
        "rm -v -r -f a",
    ] {
        assert_eq!(verdict(&world, line), "remind", "{line}");
    }
    for line in [
        "git push -u origin fix",
        "git push --follow-tags",
        "rm -r fix",
        "go test -coverpackage",
    ] {
        assert_eq!(verdict(&world, line), "pass", "{line}");
    }
}

#[test]
fn an_edit_is_matched_by_the_whole_lines_that_it_changes() {
    let world = World::new();
    super::guard(
        &world,
        "Use the logger",
        &["--text", r"console\.log\(", "--block"],
    );
    let file = world.home.join("shop/app.ts");
    write(
        &file,
        "console.log(old);\r\nlogger.debug(total);\r\nreturn;\r\n",
    );
    for (old, new, is_denied) in [
        ("logger.debug", "console.log", true),
        ("debug(total);\nreturn", "info(total);\nreturn", false),
        ("console.log", "logger.info", false),
    ] {
        let input = json!({"file_path": file, "old_string": old, "new_string": new});
        let reason = denial(
            &world,
            "claude",
            json!({"tool_name": "Edit", "tool_input": input}),
        );
        assert_eq!(!reason.is_empty(), is_denied, "{new}");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn with_little_address_space_a_line_is_denied_or_the_failure_is_recorded() {
    let world = blocked_world();
    let hook = |line: &str| {
        let mut shell = world.program("sh");
        shell
            .args(["-c", "ulimit -v 250000 && exec \"$0\" hook"])
            .arg(&world.binary);
        let call = with(bash(line), json!({"cwd": world.home.join("work/shop")}));
        let output = World::pipe(
            shell,
            with(world.payload("PreToolUse", "s"), call).to_string(),
        );
        String::from_utf8(output.stdout).unwrap()
    };
    assert_has(&hook(FORCE), &[RULE]);
    assert_eq!(hook(&format!("{FORCE} # {}", "x".repeat(60_000))), "");
    assert_has(
        world.errors()[0]["message"].as_str().unwrap(),
        &["not enough memory"],
    );
}

#[test]
fn a_guard_or_a_pin_for_one_project_is_not_put_on_a_global_note() {
    let world = World::new();
    world.clone_of("shop", "git@example.com:team/shop.git");
    let global = world.json(&["notes", "add", "--global", RULE]);
    world.run(&[
        "guards",
        "add",
        "--rule",
        RULE,
        "--project",
        "shop",
        "--command",
        FORCE,
        "--block",
    ]);
    world.run(&["notes", "add", RULE, "--project", "shop", "--pin"]);
    assert_has(&denial_in(&world, "shop", bash(FORCE)), &[RULE]);
    assert_eq!(denial_in(&world, "blog", bash(FORCE)), "");
    let notes = world.json(&["notes", "list"]);
    assert_eq!(notes.as_array().unwrap().len(), 2);
    for note in notes.as_array().unwrap() {
        assert_eq!(note["pinned"], note["id"] != global["id"]);
    }
}

/// `DAMAGE_STEP=1` tries every byte that is in use.
#[test]
fn no_changed_byte_of_the_index_lifts_a_block() {
    let world = blocked_world();
    let index = world.state("notes.sqlite");
    let whole = std::fs::read(&index).unwrap();
    let in_use = (0..whole.len()).filter(|at| whole[*at] != 0);
    for at in in_use.step_by(number_from("DAMAGE_STEP", 23) as usize) {
        let mut damaged = whole.clone();
        damaged[at] ^= 1 << (at % 8);
        write(&index, damaged);
        let denial = denial_in(&world, "work/shop", bash(FORCE));
        assert!(denial.contains(RULE), "byte {at}: {denial}");
    }
}
