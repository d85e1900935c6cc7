//! The plugin's script, run as each agent runs it.

use std::path::PathBuf;

use crate::support::*;

fn plugin_folder() -> PathBuf {
    fixture("../plugin")
}

fn with_binary() -> World {
    let world = World::new();
    std::os::unix::fs::symlink(&world.binary, world.root.join("bin/reflect-drain")).unwrap();
    std::fs::create_dir_all(world.home.join("shop")).unwrap();
    world
}

/// Runs the command that `hooks.json` has for the payload's event, and returns what it printed.
fn plugin_hook(world: &World, harness: &str, payload: &Value) -> String {
    let hooks: Value =
        serde_json::from_str(&read(plugin_folder().join("hooks/hooks.json"))).unwrap();
    let hook = &hooks["hooks"][payload["hook_event_name"].as_str().unwrap()][0]["hooks"][0];
    let mut command = world.program("sh");
    command.args(["-c", hook["command"].as_str().unwrap()]);
    command.env("CLAUDE_PLUGIN_DATA", world.root.join("data").join(harness));
    let variables = ["CLAUDE_PLUGIN_ROOT", "PLUGIN_ROOT", "COPILOT_PLUGIN_ROOT"];
    let last = ["claude", "codex", "copilot"]
        .iter()
        .position(|it| *it == harness);
    for variable in &variables[..=last.unwrap()] {
        command.env(variable, plugin_folder());
    }
    let output = World::pipe(command, payload.to_string());
    assert!(
        output.status.success() && output.stderr.is_empty(),
        "{output:?}"
    );
    String::from_utf8(output.stdout).unwrap()
}

fn start(world: &World, harness: &str) -> String {
    plugin_hook(world, harness, &world.payload("SessionStart", "new"))
}

/// Starts a session, and waits for the sweep that it does.
fn start_and_sweep(world: &World, harness: &str) {
    let _ = std::fs::remove_file(world.state("drain.log"));
    start(world, harness);
    wait_until("the sweep's drain ends", || {
        let log = std::fs::read_to_string(world.state("drain.log")).unwrap_or_default();
        (log.contains("drain end") || log.contains("nothing to do"))
            && !world.state("drain.lock.d").exists()
    });
}

#[test]
fn the_plugin_has_the_programs_version() {
    let manifest = read(plugin_folder().join(".claude-plugin/plugin.json"));
    assert_eq!(
        serde_json::from_str::<Value>(&manifest).unwrap()["version"],
        env!("CARGO_PKG_VERSION")
    );
}

#[test]
fn without_the_binary_it_says_once_how_to_get_it_and_does_nothing_else() {
    let mut world = World::new();
    assert_eq!(
        start(world.set("CLAUDE_CODE_ENTRYPOINT", "sdk-cli"), "claude"),
        ""
    );
    world.unset("CLAUDE_CODE_ENTRYPOINT");
    for (harness, key) in [
        ("claude", "systemMessage"),
        ("codex", "systemMessage"),
        ("copilot", "additionalContext"),
    ] {
        assert_eq!(
            plugin_hook(&world, harness, &world.payload("SessionEnd", "s")),
            ""
        );
        let reply: Value = serde_json::from_str(&start(&world, harness)).unwrap();
        assert_has(reply[key].as_str().unwrap(), &["cargo install"]);
        assert_eq!(start(&world, harness), "");
    }
    assert_eq!(tree(&world.home).len(), 0);
}

#[test]
fn with_no_timer_a_start_sweeps_but_not_what_ended_before_the_first_hook() {
    let mut world = with_binary();
    backdate(world.session("before", "Never squash."), 120 * MINUTE);
    world.set_clock(&(chrono::Utc::now() - 60 * MINUTE).to_rfc3339());
    start_and_sweep(&world, "claude");
    backdate(world.session("killed", CORRECTION), 20 * MINUTE);
    start_and_sweep(world.unset("FAULT_CLOCK"), "claude");
    assert_eq!(world.calls(), 1);
    assert_has(&world.prompt(), &[CORRECTION]);
    assert_eq!(world.json(&["learn", "--yes"])["sessions"], 1);
}

#[test]
fn another_vendors_sessions_are_not_sent_until_the_person_chooses_that() {
    for (harness, sample, path, advice) in [
        (
            "codex",
            "codex-rollout",
            ".codex/sessions/2026/11/07/rollout-x.jsonl",
            "writer_for codex=codex",
        ),
        (
            "copilot",
            "copilot-events",
            ".copilot/session-state/x/events.jsonl",
            "harnesses claude,copilot",
        ),
    ] {
        let mut world = with_binary();
        let transcript = world.home.join(path);
        let event = |world: &World, name: &str, session: &str| {
            let payload = with(
                world.payload(name, session),
                json!({"transcript_path": transcript}),
            );
            plugin_hook(world, harness, &payload)
        };
        world
            .set_clock(&(chrono::Utc::now() - 400 * DAY).to_rfc3339())
            .set("REFLECT_IDLE_DISABLED", "1");
        assert_has(
            &event(&world, "SessionStart", "never-ends"),
            &[&format!("config set {advice}")],
        );
        assert_eq!(event(&world, "SessionStart", "x"), "");
        write(
            &transcript,
            read(fixture(&format!("transcripts/{sample}.jsonl"))),
        );
        event(&world, "PreCompact", "x");
        event(&world, "SessionEnd", "x");
        backdate(world.session("of-claude", CORRECTION), 20 * MINUTE);
        world.unset("FAULT_CLOCK").unset("REFLECT_IDLE_DISABLED");
        for age in [20 * MINUTE, 3 * DAY] {
            backdate(&transcript, age);
            world.run(&["sweep"]);
        }
        assert_eq!((world.queued().len(), world.calls()), (0, 0), "{harness}");

        world.run(&["config", "set", "harnesses", harness]);
        event(&world, "SessionEnd", "x");
        wait_until("the session is learned from", || world.outcomes() == ["ok"]);
    }
}

#[test]
fn beside_the_hooks_of_install_each_event_is_handled_once() {
    let world = with_binary();
    world.run(&["notes", "add", "--global", CORRECTION]);
    let config = "[plugins.\"reflect-drain@reflect-drain\"]\nenabled = true\n";
    write(world.home.join(".codex/config.toml"), config);
    world.run(&[
        "install",
        "--scheduler",
        "cron",
        "--harness",
        "claude,codex,copilot",
    ]);
    // Codex has not trusted the hooks of `install`, so it may run only the plugin's.
    for (harness, by_plugin) in [("claude", false), ("codex", true), ("copilot", false)] {
        let payload = world.payload("SessionStart", harness);
        let replies = [
            plugin_hook(&world, harness, &payload),
            world.hook_with(&["--harness", harness], payload.to_string()),
        ];
        assert_eq!(
            replies.map(|it| it.contains(CORRECTION)),
            [by_plugin, !by_plugin],
            "{harness}"
        );
    }
}

#[cfg(feature = "guards")]
#[test]
fn a_guard_sees_copilots_arguments_under_claudes_tool_names() {
    let world = with_binary();
    crate::guard::guard(&world, "No debugger.", &["--text", "debugger", "--block"]);
    for (tool, input) in [
        ("Write", json!({"path": "a.ts", "file_text": "debugger;"})),
        (
            "Edit",
            json!({"path": "a.ts", "old_str": "x", "new_str": "debugger;"}),
        ),
    ] {
        let call = with(
            world.payload("PreToolUse", "s"),
            json!({"tool_name": tool, "tool_input": input}),
        );
        assert_has(
            &plugin_hook(&world, "copilot", &call),
            &["deny", "No debugger."],
        );
    }
}

#[test]
fn doctor_knows_of_the_plugin() {
    let world = with_binary();
    let enabled = r#"{"enabledPlugins": {"reflect-drain@reflect-drain": true}}"#;
    write(world.home.join(".claude/settings.json"), enabled);
    assert_has(
        &world.run(&["doctor"]),
        &["enabled in claude (its hooks have not run yet)"],
    );
    start_and_sweep(&world, "claude");
    assert_lacks(&world.run(&["doctor"]), &["not run yet"]);
}
