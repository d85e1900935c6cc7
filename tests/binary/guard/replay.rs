//! What a guard would have stopped in past sessions.

use super::{PNPM, guard};
use crate::support::*;

/// Claude Code's record of a call.
pub fn call(id: &str, tool: &str, input: Value) -> Value {
    let block = json!({"type": "tool_use", "id": id, "name": tool, "input": input});
    json!({"type": "assistant", "message": {"role": "assistant", "content": [block]}})
}

pub fn ran(id: &str, line: &str) -> Value {
    call(id, "Bash", json!({"command": line}))
}

fn matched(replay: &Value) -> Vec<&str> {
    let calls = replay["guards"][0]["newest"].as_array().unwrap().iter();
    let mut calls: Vec<_> = calls.map(|it| it["what"].as_str().unwrap()).collect();
    calls.sort();
    calls
}

#[test]
fn a_replay_counts_each_recent_call_in_the_guards_project_once() {
    let world = World::new();
    let old = with(
        ran("old", "npm install old"),
        json!({"timestamp": "2001-01-01T00:00:00Z"}),
    );
    let first = ran("1", &format!("cd web && npm install {GITHUB_TOKEN}"));
    let calls = [
        old,
        first.clone(),
        ran("2", "echo npm install"),
        ran("3", "npm install '"),
    ];
    append(world.session("s", "go"), lines(&calls));
    append(world.session("fork", "go"), lines(&[first]));
    append(
        world.session_in("blog", "b", "go"),
        lines(&[ran("4", "npm install blog")]),
    );
    let delegated = with(ran("5", "npm install sub"), json!({"isSidechain": true}));
    let subagents = world.transcript("s").with_extension("");
    write(
        subagents.join("subagents/agent-1.jsonl"),
        lines(&[delegated]),
    );
    let own = [
        "--rule",
        PNPM,
        "--command",
        "npm install",
        "--project",
        "shop",
    ];
    world.run(&[&["guards", "add"], &own[..]].concat());

    let replay = world.json(&["guards", "replay"]);
    let [secret, sub] = matched(&replay)[..] else {
        panic!("{replay}")
    };
    assert!(secret.starts_with("npm install <REDACTED") && sub == "npm install sub");
    let totals = ["sessions", "shell_lines", "unread_lines"].map(|key| &replay[key]);
    assert_eq!(totals, [3, 5, 1]);
    let shown = world.run(&["guards", "replay", "--since", "9999w"]);
    assert_has(
        &shown,
        &[PNPM, "matches 3 calls", "2001-01-01  shop  npm install old"],
    );

    let tried = world.json(&["guards", "replay", "--command", "npm install blog"]);
    assert_eq!(matched(&tried), ["npm install blog"]);
}

#[test]
fn a_replay_reads_every_shape_of_codexs_and_copilots_calls() {
    let world = World::new();
    guard(
        &world,
        PNPM,
        &["--command", "npm", "--path", "web/*", "--text", "^npm"],
    );
    let patch = "*** Begin Patch\n*** Add File: web/patched\n+npm\n*** End Patch";
    let response = |payload| json!({"type": "response_item", "payload": payload});
    let item =
        |item| json!({"type": "event_msg", "payload": {"type": "item_completed", "item": item}});
    let change = |name: &str, change: Value| {
        let changes = json!({format!("/shop/web/{name}"): change});
        item(json!({"type": "FileChange", "id": name, "changes": changes}))
    };
    let codex = [
        json!({"type": "session_meta", "payload": {"id": "c", "cwd": "/shop"}}),
        response(
            json!({"type": "function_call", "name": "exec_command", "call_id": "1", "arguments": r#"{"cmd":"npm 1"}"#}),
        ),
        item(
            json!({"type": "CommandExecution", "id": "1", "command": ["/bin/bash", "-lc", "npm 1"]}),
        ),
        item(
            json!({"type": "CommandExecution", "id": "2", "command": ["/bin/zsh", "-c", "npm 2"]}),
        ),
        response(
            json!({"type": "local_shell_call", "call_id": "3", "action": {"command": ["npm", "3 4"]}}),
        ),
        response(
            json!({"type": "custom_tool_call", "name": "apply_patch", "call_id": "4", "input": patch}),
        ),
        change("added", json!({"type": "add", "content": "npm\n"})),
        change("deleted", json!({"type": "delete", "content": "npm\n"})),
        change(
            "updated",
            json!({"type": "update", "unified_diff": "@@ -1 +1 @@\n-x\n+npm\n", "move_path": null}),
        ),
    ];
    let requests = json!([
        {"toolCallId": "6", "name": "bash", "arguments": {"command": "npm 6"}},
        {"toolCallId": "7", "name": "create", "arguments": {"path": "/shop/web/created", "file_text": "npm"}},
    ]);
    let copilot = [
        json!({"type": "session.start", "data": {"context": {"cwd": "/shop"}}}),
        json!({"type": "assistant.message", "data": {"toolRequests": requests}}),
    ];
    write(world.home.join("codex.jsonl"), lines(&codex));
    write(world.home.join("copilot.jsonl"), lines(&copilot));
    let replay = world.json(&["guards", "replay", "codex.jsonl", "copilot.jsonl"]);
    let edits =
        ["added", "created", "patched", "updated"].map(|name| format!("an edit of web/{name}"));
    let commands = ["npm '3 4'", "npm 1", "npm 2", "npm 6"].map(String::from);
    assert_eq!(matched(&replay), [&edits[..], &commands].concat());
}
