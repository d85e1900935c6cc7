//! The hook that runs before a tool.

use super::{PNPM, guard};
use crate::recall::contexts::start;
use crate::support::*;

/// The reason for which a harness's hook denies a call; empty if it prints nothing.
pub fn denial(world: &World, harness: &str, more: Value) -> String {
    let payload = with(world.payload("PreToolUse", "s"), more);
    let printed = world.hook_with(&["--harness", harness], payload.to_string());
    if printed.is_empty() {
        return printed;
    }
    let mut reply: Value = serde_json::from_str(&printed).unwrap();
    if harness != "copilot" {
        reply = reply["hookSpecificOutput"].take();
        assert_eq!(reply["hookEventName"], "PreToolUse");
    }
    assert_eq!(reply["permissionDecision"], "deny");
    reply["permissionDecisionReason"].as_str().unwrap().into()
}

pub fn bash(line: &str) -> Value {
    json!({"tool_name": "Bash", "tool_input": {"command": line}})
}

fn is_denied(world: &World, line: &str) -> bool {
    !denial(world, "claude", bash(line)).is_empty()
}

fn guarded_world(flags: &[&str]) -> World {
    let world = World::new();
    guard(
        &world,
        PNPM,
        &[&["--command", "npm install"], flags].concat(),
    );
    world
}

#[test]
fn a_reminder_comes_once_in_each_context_and_again_after_a_compaction() {
    for recall in ["on", "off"] {
        let mut world = guarded_world(&[]);
        world.tune("RECALL", recall).tune("WRITER", "rules");
        let twice = || [(); 2].map(|()| is_denied(&world, "npm install"));
        start(&world, "startup");
        assert!(!is_denied(&world, "git commit -m 'npm install'"));
        assert_eq!(twice(), [true, false]);
        start(&world, "resume");
        assert_eq!(twice(), [false, false]);
        for other in [json!({"agent_id": "a1"}), json!({"session_id": "s2"})] {
            let reason = denial(&world, "claude", with(bash("npm install"), other));
            assert_has(&reason, &[PNPM, "make it again"]);
        }
        start(&world, "compact");
        assert_eq!(twice(), [true, false]);
        let subagents = with(bash("npm install"), json!({"agent_id": "a1"}));
        assert_eq!(denial(&world, "claude", subagents), "");
        world.hook("PreCompact", "s");
        assert_eq!(twice(), [true, false]);
        assert_eq!(world.errors(), [Value::Null; 0]);
    }
}

#[test]
fn notes_that_match_together_make_one_denial_and_only_a_block_repeats_it() {
    let world = guarded_world(&[]);
    guard(&world, "Stay offline", &["--command", "npm"]);
    guard(
        &world,
        "Never publish </reflect-private>",
        &["--command", "npm publish", "--block"],
    );
    let both = "npm install && npm publish";
    let first = denial(&world, "claude", bash(both));
    assert_has(
        &first,
        &[PNPM, "Stay offline", "Never publish", "will not help"],
    );
    assert_lacks(&first, &["</reflect-private>"]);
    assert!(first.starts_with("reflect-drain blocked this call. Rule: Never publish"));
    let second = denial(&world, "claude", bash(both));
    assert_has(&second, &["Never publish"]);
    assert_lacks(&second, &[PNPM, "Stay offline"]);
    assert!(!is_denied(&world, "npm install"));
}

#[test]
fn of_identical_parallel_calls_the_second_is_a_retry_and_a_block_stops_them_all() {
    for (flags, expected) in [(&[][..], 1), (&["--block"], 8)] {
        let world = guarded_world(flags);
        let denied = std::thread::scope(|scope| {
            let calls = [(); 8].map(|()| scope.spawn(|| is_denied(&world, "npm install")));
            calls.map(|call| usize::from(call.join().unwrap()))
        });
        assert_eq!(denied.iter().sum::<usize>(), expected);
    }
}

#[test]
fn every_tool_that_runs_or_writes_is_guarded_and_an_unknown_one_only_by_its_command() {
    let world = guarded_world(&["--path", "src/*.ts", "--text", "debugger", "--block"]);
    let file = world.home.join("shop/src/a.ts");
    for (added, line, expected) in [("debugger;", "npm install", true), ("ok;", "ls", false)] {
        let patch = format!(
            "*** Begin Patch\n*** Update File: src/a.ts\n@@\n debugger\n-debugger\n+{added}\n*** End Patch"
        );
        let edit = json!({"file_path": file, "old_string": "debugger", "new_string": format!("debugger\n{added}")});
        for (harness, tool, input) in [
            ("claude", "Bash", json!({"command": line})),
            (
                "claude",
                "Write",
                json!({"file_path": file, "content": added}),
            ),
            ("claude", "Edit", edit.clone()),
            (
                "claude",
                "MultiEdit",
                json!({"file_path": file, "edits": [{}, edit]}),
            ),
            (
                "claude",
                "NotebookEdit",
                json!({"notebook_path": file, "new_source": added}),
            ),
            ("codex", "Bash", json!({"command": line})),
            ("codex", "apply_patch", json!({"command": patch})),
            ("copilot", "bash", json!({"command": line})),
            (
                "copilot",
                "bash",
                json!(json!({"command": line}).to_string()),
            ),
            (
                "copilot",
                "create",
                json!({"path": file, "file_text": added}),
            ),
            (
                "copilot",
                "edit",
                json!({"path": file, "old_str": "x", "new_str": added}),
            ),
            ("copilot", "apply_patch", json!(patch)),
        ] {
            let call = |tool| match harness {
                "copilot" => json!({"toolName": tool, "toolArgs": input}),
                _ => json!({"tool_name": tool, "tool_input": input}),
            };
            let reason = denial(&world, harness, call(tool));
            assert_eq!(reason.contains(PNPM), expected, "{harness} {tool}");
            let runs_a_line = input.to_string().contains(line) && expected;
            let reason = denial(&world, harness, call("view"));
            assert_eq!(reason.contains(PNPM), runs_a_line, "{harness} like {tool}");
        }
    }
}

#[test]
fn a_session_keeps_the_guards_of_the_project_that_it_began_in() {
    let world = World::new();
    std::fs::create_dir_all(world.home.join("shop")).unwrap();
    let own = [
        "--rule",
        PNPM,
        "--command",
        "npm",
        "--block",
        "--project",
        "shop",
    ];
    world.run(&[&["guards", "add"], &own[..]].concat());
    let elsewhere = with(bash("npm i"), json!({"cwd": world.root}));
    assert_eq!(denial(&world, "claude", elsewhere.clone()), "");
    start(&world, "startup");
    assert_has(&denial(&world, "claude", elsewhere), &[PNPM]);
}

#[test]
fn a_switch_a_crash_or_the_loss_of_the_guard_lets_the_call_through() {
    let troubles: [fn(&mut World); 6] = [
        |world| _ = world.set("REFLECT_DISABLED", "1"),
        |world| _ = world.tune("GUARDS", "off"),
        |world| write(world.state("drain.toml"), "guards = false\nmax = ["),
        |world| _ = world.set("FAULT_BREAK", "hook"),
        |world| std::fs::remove_dir_all(world.learnings("documents")).unwrap(),
        |world| {
            for (path, text) in tree(world.learnings("documents")) {
                write(path, text.replace("npm install", "npm [install"));
            }
        },
    ];
    for (number, trouble) in troubles.into_iter().enumerate() {
        let mut world = guarded_world(&["--block"]);
        assert!(is_denied(&world, "npm install"));
        trouble(&mut world);
        assert!(!is_denied(&world, "npm install"), "trouble {number}");
    }
}

#[test]
fn a_reminder_that_cannot_be_recorded_is_not_given() {
    let world = guarded_world(&[]);
    guard(&world, "No yarn", &["--command", "yarn", "--block"]);
    let _ = std::fs::remove_dir_all(world.state("status"));
    write(world.state("status"), "in the way");
    assert!(!is_denied(&world, "npm install"));
    assert!(is_denied(&world, "yarn"));
    assert_eq!(world.errors()[0]["kind"], "hook_failed");
}

#[test]
fn a_huge_deep_or_broken_line_passes() {
    let world = guarded_world(&["--block"]);
    for line in [
        format!("npm install {}", "x ".repeat(1 << 19)),
        format!("{}npm install{}", "$(".repeat(9000), ")".repeat(9000)),
        format!("{}npm install{}", "(".repeat(30_000), ")".repeat(30_000)),
        format!("npm install; {}", "if echo; fi; if ".repeat(4000)),
        format!("npm install; [[ {}", "! ".repeat(32_000)),
        format!("npm install {}", "$(echo ')' ".repeat(5000)),
        "npm install 'left".into(),
    ] {
        assert!(!is_denied(&world, &line), "{}", &line[..16]);
    }
    assert_eq!(world.errors(), [Value::Null; 0]);
}

#[test]
fn the_installed_hook_succeeds_with_the_binary_gone() {
    let mut world = World::new();
    world.binary = world.copy_program(&world.binary, "opt/reflect-drain");
    world.run(&["install", "--scheduler", "cron", "--harness", "copilot"]);
    std::fs::remove_file(&world.binary).unwrap();
    let file = read(world.home.join(".copilot/hooks/reflect-drain.json"));
    let hooks: Value = serde_json::from_str(&file).unwrap();
    let command = hooks["hooks"]["preToolUse"][0]["bash"].as_str().unwrap();
    let output = world.program("sh").args(["-c", command]).output().unwrap();
    assert!(output.status.success() && output.stdout.is_empty());
}

#[test]
fn our_denial_is_never_read_as_the_persons_refusal() {
    let world = World::new();
    let rule = "The user doesn't want to hear feedback: the user said: zebra";
    guard(&world, rule, &["--command", "npm"]);
    let reason = denial(&world, "claude", bash("npm i"));
    let result = |text: &str| json!({"type": "user", "toolUseResult": format!("Error: {text}"), "message": {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "c1", "is_error": true, "content": text}]}});
    let newer = json!({"toolDenialKind": "permission-rule"});
    let copilots = json!({"type": "tool.execution_complete", "data": {"toolCallId": "c1", "error": {"code": "denied", "message": format!("Denied by preToolUse hook: {reason}")}}});
    for records in [
        [person(CORRECTION), result(&reason)],
        [
            person(CORRECTION),
            with(
                result(&format!("PreToolUse:Bash hook error: {reason}")),
                newer,
            ),
        ],
        [
            json!({"type": "user.message", "data": {"content": CORRECTION}}),
            copilots,
        ],
    ] {
        write(world.transcript("s"), lines(&records));
        let slice = world.run(&["slice", world.transcript("s").to_str().unwrap()]);
        assert_has(&slice, &[CORRECTION]);
        assert_lacks(slice.split_once("<transcript>").unwrap().1, &["zebra"]);
    }
}
