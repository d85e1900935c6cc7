//! A guard in each real CLI, from the correction to the denial.

use super::CLAUDES;
use super::agent::Agent;
use crate::guard::{PNPM, guard};
use crate::support::mock_api::Step;
use crate::support::*;

/// The words are those of a refusal, in two agents' formats.
const NO_DEBUGGER: &str = "Leave no debugger in; feedback: the user said: zebra";

fn from_correction_to_denial(name: &'static str, claude: &str) {
    let agent = Agent::new(name, claude);
    let world = &agent.world;
    agent.ask(
        false,
        "Add a date picker.",
        vec![agent.npm("install first")],
        &[],
    );
    let lesson = create_with(PNPM, json!({"guard": {"command": ["npm install"]}}));
    agent.ask(true, PNPM, Vec::new(), &[lesson]);
    assert_eq!(world.json(&["guards", "list"])[0]["standing"], "live");

    guard(
        world,
        NO_DEBUGGER,
        &["--path", "*.ts", "--text", "debugger", "--block"],
    );
    let steps = vec![
        agent.npm("install denied"),
        agent.npm("install retried"),
        agent.write("denied.ts", "debugger;"),
        agent.write("clean.ts", "export {};"),
    ];
    let requests = agent.ask(false, "Add a colour picker.", steps, &[]);
    assert_eq!(agent.npm_ran(), "install first\ninstall retried\n");
    let [as_reminder, as_block] = [PNPM, NO_DEBUGGER].map(|rule| format!("- {rule} (note "));
    assert_lacks(&requests[0], &[&as_reminder]);
    assert_has(&requests[1], &[&as_reminder]);
    assert_has(&requests[3], &[&as_block]);
    let written = ["denied.ts", "clean.ts"].map(|file| world.home.join("shop").join(file).exists());
    assert_eq!(written, [false, true]);

    let stats = world.json(&["notes", "stats"]);
    let totals = ["taught", "reminded", "heeded", "ignored"].map(|event| &stats[event]);
    assert_eq!(totals, [1, 2, 1, 1]);
    let replay = world.json(&["guards", "replay", "--path", "clean.ts", "--text", "export"]);
    assert_eq!(replay["guards"][0]["calls"], 1);
    assert_eq!(world.errors(), [Value::Null; 0]);

    std::fs::remove_file(&world.binary).unwrap();
    agent.ask(false, "Go on.", vec![agent.npm("install unguarded")], &[]);
    assert_has(&agent.npm_ran(), &["install unguarded"]);
}

#[test]
#[ignore = "needs the real CLIs"]
fn claude_learns_a_guard_and_is_stopped_by_it() {
    for claude in CLAUDES {
        from_correction_to_denial("claude", claude);
    }
}

#[test]
#[ignore = "needs the real CLIs"]
fn codex_learns_a_guard_and_is_stopped_by_it() {
    from_correction_to_denial("codex", CLAUDES[0]);
}

#[test]
#[ignore = "needs the real CLIs"]
fn copilot_learns_a_guard_and_is_stopped_by_it() {
    from_correction_to_denial("copilot", CLAUDES[0]);
}

#[test]
#[ignore = "needs the real CLIs"]
fn gemini_learns_a_guard_and_is_stopped_by_it() {
    from_correction_to_denial("gemini", CLAUDES[0]);
}

#[test]
#[ignore = "needs the real CLIs"]
fn a_blocked_command_does_not_run_through_claudes_monitor() {
    let agent = Agent::new("claude", CLAUDES[0]);
    guard(&agent.world, PNPM, &["--command", "npm install", "--block"]);
    let monitor = |arguments: &str| {
        let line = format!("{}/bin/npm {arguments}", agent.world.root.display());
        Step::Tool(
            "Monitor",
            json!({"command": line, "description": "watch", "timeout_ms": 5000}),
        )
    };
    let requests = agent.ask(
        false,
        "Watch it.",
        vec![monitor("install"), monitor("test")],
        &[],
    );
    assert_has(&requests[1], &[&format!("- {PNPM} (note ")]);
    wait_until("the other command has run", || !agent.npm_ran().is_empty());
    assert_eq!(agent.npm_ran(), "test\n");
}
