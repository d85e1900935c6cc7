//! Another tool's stop hook sends each real CLI back to work. Its words are not the person's.

use super::CLAUDES;
use super::agent::Agent;
use crate::support::*;

const REASON: &str = "In all your projects, compress the zqstop photos first.";

/// Registers a stop hook that sends the agent back once.
fn add_foreign_stop_hook(agent: &Agent) {
    let world = &agent.world;
    let decision = if agent.name == "gemini" {
        "deny"
    } else {
        "block"
    };
    write(
        world.fake_file("verdict"),
        json!({"decision": decision, "reason": REASON}).to_string(),
    );
    world.copy_program(&world.root.join("bin/fake"), "bin/reviewer");
    world.fake(
        "reviewer",
        r#"mkdir "$FAKE/sent-back" 2>/dev/null && cat "$FAKE/verdict"; exit 0"#,
    );
    let command = world.root.join("bin/reviewer");
    let usual = json!({"hooks": [{"type": "command", "command": command}]});
    let (file, event, entry) = match agent.name {
        "claude" => (".claude/settings.json", "Stop", usual),
        "codex" => (".codex/hooks.json", "Stop", usual),
        "gemini" => (".gemini/settings.json", "AfterAgent", usual),
        _ => (
            ".copilot/hooks/reflect-drain.json",
            "agentStop",
            json!({"type": "command", "bash": command}),
        ),
    };
    let file = world.home.join(file);
    let without_comments: String = read(&file)
        .lines()
        .filter(|line| !line.trim().starts_with("//"))
        .collect();
    let mut settings: Value = serde_json::from_str(&without_comments).unwrap();
    match settings["hooks"][event].as_array_mut() {
        Some(entries) => entries.push(entry),
        None => settings["hooks"][event] = json!([entry]),
    }
    write(file, settings.to_string());
}

#[test]
#[ignore = "needs the real CLIs"]
fn a_foreign_stop_hook_does_not_speak_as_the_person() {
    for name in ["claude", "codex", "copilot", "gemini"] {
        for uses_a_tool in [true, false] {
            let agent = Agent::new(name, CLAUDES[0]);
            add_foreign_stop_hook(&agent);
            let steps = Vec::from_iter(uses_a_tool.then(|| agent.npm("install")));
            let requests = agent.ask(false, CORRECTION, steps, &[]);
            assert_has(requests.last().unwrap(), &[REASON]);
            let transcript = agent.world.rows()[0]["transcript"]
                .as_str()
                .unwrap()
                .to_owned();
            let slice = agent.world.run(&["slice", "--from-start", &transcript]);
            assert_has(&slice, &[&format!("[person] {CORRECTION}")]);
            assert_lacks(&slice, &["zqstop"]);
            assert_eq!(agent.world.outcomes(), ["ok"], "{name}");
            assert_eq!(agent.world.errors(), [Value::Null; 0], "{name}");
        }
    }
}
