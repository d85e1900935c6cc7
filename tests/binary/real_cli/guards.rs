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
        agent.npm("install retried"),
        agent.npm("install retried"),
        agent.write("denied.ts", "debugger;"),
        agent.write("clean.ts", "export {};"),
    ];
    let requests = agent.ask(false, "Add a colour picker.", steps, &[]);
    assert_eq!(agent.commands_run(), "install first\ninstall retried\n");
    let [as_reminder, as_block] =
        [PNPM, NO_DEBUGGER].map(|rule| format!("this call. Rule: {rule}"));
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
    assert_has(&agent.commands_run(), &["install unguarded"]);
}

const TESTS: &str = "Run the tests before you commit.";

fn from_a_step_left_out_to_a_send_back(name: &'static str, claude: &str) {
    let agent = Agent::new(name, claude);
    let world = &agent.world;
    let commit = |message: &str| agent.run("git", &format!("commit -m {message}"));
    let steps = vec![agent.write("first.ts", "export {};"), commit("untested")];
    agent.ask(false, "Add a date picker.", steps, &[]);
    let owed = json!({"command": ["git commit"], "finish": true, "edited": ["*.ts"], "unless_ran": ["npm test"]});
    agent.ask(
        true,
        TESTS,
        Vec::new(),
        &[create_with(TESTS, json!({"guard": owed}))],
    );
    assert_eq!(world.json(&["guards", "list"])[0]["standing"], "live");
    let missing = "Missing: `npm test` has not run since the last edit";

    let steps = vec![
        agent.write("second.ts", "export {};"),
        commit("denied"),
        agent.npm("test"),
        commit("tested"),
    ];
    let requests = agent.ask(false, "Add a colour picker.", steps, &[]);
    assert_eq!(
        agent.commands_run(),
        "commit -m untested\ntest\ncommit -m tested\n"
    );
    assert_eq!(requests.len(), 5);
    assert_lacks(&requests[1], &[missing]);
    assert_has(
        &requests[2],
        &[&format!("paused this call. Rule: {TESTS}"), missing],
    );

    // The agent says that it is done, is sent back, and says so again.
    guard(
        world,
        "Keep exports sorted",
        &["--path", "third.ts", "--mention"],
    );
    let requests = agent.ask(
        false,
        "Add a time picker.",
        vec![agent.write("third.ts", "export {};")],
        &[],
    );
    assert_eq!(requests.len(), 3);
    assert!(world.home.join("shop/third.ts").exists());
    assert_lacks(&requests[0], &["Rule: Keep exports sorted"]);
    assert_has(&requests[1], &["Rule: Keep exports sorted"]);
    assert_lacks(&requests[1], &[missing]);
    assert_has(&requests[2], &["not finished yet", missing]);

    let rows = world.rows();
    assert_eq!(world.outcomes(), ["ok"; 4]);
    let slice = world.run(&[
        "slice",
        "--from-start",
        rows[3]["transcript"].as_str().unwrap(),
    ]);
    assert_has(
        &slice,
        &["[person] Add a time picker.", "\"edited\":[\"*.ts\"]"],
    );
    assert_lacks(&slice, &["not finished", "Missing:", "Rule:"]);
    let stats = world.json(&["notes", "stats"]);
    let totals = ["mentioned", "reminded", "heeded", "ignored"].map(|event| &stats[event]);
    assert_eq!(totals, [1, 2, 1, 1]);
    assert_eq!(world.errors(), [Value::Null; 0]);
}

#[test]
#[ignore = "needs the real CLIs"]
fn claude_is_held_to_a_step() {
    for claude in CLAUDES {
        from_a_step_left_out_to_a_send_back("claude", claude);
    }
}

#[test]
#[ignore = "needs the real CLIs"]
fn codex_is_held_to_a_step() {
    from_a_step_left_out_to_a_send_back("codex", CLAUDES[0]);
}

#[test]
#[ignore = "needs the real CLIs"]
fn copilot_is_held_to_a_step() {
    from_a_step_left_out_to_a_send_back("copilot", CLAUDES[0]);
}

#[test]
#[ignore = "needs the real CLIs"]
fn gemini_is_held_to_a_step() {
    from_a_step_left_out_to_a_send_back("gemini", CLAUDES[0]);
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
        let line = format!("{}/tools/npm {arguments}", agent.world.root.display());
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
    assert_has(&requests[1], &[&format!("this call. Rule: {PNPM}")]);
    wait_until("the other command has run", || {
        !agent.commands_run().is_empty()
    });
    assert_eq!(agent.commands_run(), "test\n");
}
