//! Which hooks Codex trusts, as its own app server reports it.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use super::{CLAUDES, link_codex, real_world};
use crate::support::*;

#[test]
#[ignore = "needs the real CLIs"]
fn doctor_and_codex_agree_on_whether_the_hooks_are_trusted() {
    let (mut world, api) = real_world(CLAUDES[0]);
    link_codex(&world, &api);
    let install = ["install", "--scheduler", "cron", "--harness", "codex"];
    let is_reported = |world: &World| {
        let report = world
            .command(&["doctor", "--all", "--json"])
            .output()
            .unwrap();
        let report: Value = serde_json::from_slice(&report.stdout).unwrap();
        let checks = report["checks"].as_array().unwrap();
        checks
            .iter()
            .any(|check| check["cause"] == "hook_untrusted")
    };
    world.run(&install);
    assert!(is_reported(&world));
    for hook in codex_hooks(&world) {
        assert_eq!(hook["trustStatus"], "untrusted");
        let trust = format!(
            "[hooks.state.{}]\ntrusted_hash = {}\n",
            hook["key"], hook["currentHash"]
        );
        append(world.home.join(".codex/config.toml"), trust);
    }
    assert!(
        codex_hooks(&world)
            .iter()
            .all(|hook| hook["trustStatus"] == "trusted")
    );
    assert!(!is_reported(&world));

    world.tune("DAILY_MAX", 7).run(&install);
    assert!(
        codex_hooks(&world)
            .iter()
            .all(|hook| hook["trustStatus"] != "trusted")
    );
    assert!(is_reported(&world));
}

/// The hooks as Codex's own server lists them.
fn codex_hooks(world: &World) -> Vec<Value> {
    let mut command = world.program(world.root.join("bin/codex"));
    command
        .arg("app-server")
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null());
    let mut server = Owned(command.spawn().unwrap());
    let requests = lines(&[
        json!({"id": 1, "method": "initialize", "params": {"clientInfo": {"name": "test", "version": "1"}}}),
        json!({"method": "initialized"}),
        json!({"id": 2, "method": "hooks/list", "params": {}}),
    ]);
    server
        .0
        .stdin
        .as_mut()
        .unwrap()
        .write_all(requests.as_bytes())
        .unwrap();
    let replies = BufReader::new(server.0.stdout.take().unwrap()).lines();
    let mut replies = replies.map(|line| serde_json::from_str::<Value>(&line.unwrap()).unwrap());
    let listed = replies.find(|reply| reply["id"] == 2).unwrap();
    // It ends when its input does.
    server.0.wait().unwrap();
    let hooks = listed["result"]["data"][0]["hooks"]
        .as_array()
        .unwrap()
        .clone();
    let mut events = Vec::from_iter(hooks.iter().map(|hook| hook["eventName"].as_str().unwrap()));
    events.sort();
    let installed = [
        "preCompact",
        "preToolUse",
        "sessionEnd",
        "sessionStart",
        "stop",
        "subagentStart",
        "userPromptSubmit",
    ];
    assert_eq!(events, installed);
    hooks
}
