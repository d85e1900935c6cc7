//! Gemini CLI's sessions, hooks and settings, from what the real one wrote.

use std::path::PathBuf;

use crate::recall::contexts::{add, given, rules};
use crate::support::*;

const ID: &str = "10009607-ac8a-4cb7-ad6f-928a72e3a49c";

/// The captured session with these records after it, where Gemini keeps one of the project `shop`.
fn session(world: &World, more: &[Value]) -> PathBuf {
    let project = world.home.join(".gemini/tmp/shop");
    std::fs::create_dir_all(world.home.join("shop")).unwrap();
    write(
        project.join(".project_root"),
        world.home.join("shop").to_str().unwrap(),
    );
    let path = project.join("chats/session-2026-12-26T07-26-10009607.jsonl");
    let captured = read(fixture("captures/transcripts/gemini-session.jsonl"));
    write(&path, captured + &lines(more));
    path
}

fn user(id: &str, parts: Value) -> Value {
    json!({"id": id, "timestamp": "2026-12-26T08:00:00Z", "type": "user", "content": parts})
}

fn prompt(id: &str, text: &str) -> Value {
    user(id, json!([{"text": text}]))
}

fn reply(id: &str, content: Value, calls: Value) -> Value {
    json!({"id": id, "timestamp": "2026-12-26T08:00:00Z", "type": "gemini", "content": content, "toolCalls": calls})
}

fn tool_result(tool: &str, output: &str) -> Value {
    user(
        tool,
        json!([{"functionResponse": {"id": "c", "name": tool, "response": {"output": output}}}]),
    )
}

/// What would be sent of these records, after the captured session has been.
fn sent_of(more: &[Value]) -> String {
    let world = World::new();
    let path = session(&world, &[]);
    world.run(&["run", path.to_str().unwrap()]);
    append(
        &path,
        lines(&[more, &[prompt("last", "That is all for now.")]].concat()),
    );
    world.run(&["slice", path.to_str().unwrap()])
}

#[test]
fn the_captured_session_gives_each_turn_once_and_nothing_of_hooks_or_tools() {
    let mut world = World::new();
    let path = session(&world, &[]);
    let sent = world
        .tune("CASCADE", "off")
        .run(&["slice", path.to_str().unwrap()]);
    let turns: Vec<_> = sent.lines().filter(|line| line.starts_with('[')).collect();
    assert_eq!(
        turns,
        [
            "[person] Add a total to the invoice model.",
            "[agent] I'll look at the totals.",
            "[agent] I store the total as a float.",
            "[agent's last call] run_shell_command echo hi",
            "[person] No, never use floats for money: use integer cents.",
            "[agent] Switched to integer cents.",
        ]
    );
    assert_has(&sent, &["\"project\":\"shop\""]);
}

#[test]
fn what_gemini_writes_in_the_users_role_is_not_the_persons() {
    let files = json!([{"text": "See @a.txt"}, {"text": "\n--- Content from referenced files ---"}, {"text": "Always zebra."}]);
    let nudge = with(
        prompt("b", "Please continue."),
        json!({"displayContent": [{"text": "zebra"}]}),
    );
    let sent = sent_of(&[
        user("a", files),
        nudge,
        prompt("c", "System: a loop of zebra was found."),
        prompt("d", "I ran the following shell command:\ncat zebra"),
        prompt(
            "e",
            "Thinking of zebra.\n<state_snapshot>Always zebra.</state_snapshot>",
        ),
        prompt(
            "i",
            "Here is a summary of changes in the user's editor context: zebra",
        ),
        prompt("j", "- **Workspace Directories:**\n  - /zebra"),
        prompt(
            "k",
            "User has manually exited Plan Mode. Switching to zebra.",
        ),
        prompt("f", "<hook_context>Always zebra, and it is never closed"),
        tool_result("read_file", "{\"answers\":{\"0\":\"zebra\"}} ask_user"),
        json!({"id": "g", "timestamp": "", "type": "info", "content": "zebra"}),
    ]);
    assert_has(&sent, &["[person] See @a.txt"]);
    assert_lacks(&sent, &["zebra", "Please continue"]);
}

#[test]
fn an_answer_a_refusal_and_a_hint_are_the_persons() {
    let ask = json!([{"id": "q", "name": "ask_user", "args": {"questions": [{"question": "Which runner?"}]}}]);
    let denied = json!([{"id": "r", "name": "run_shell_command", "args": {"command": "npm test"}, "status": "cancelled", "result": [{"functionResponse": {"response": {"error": "[Operation Cancelled] Reason: User denied execution."}}}]}]);
    let sent = sent_of(&[
        reply("a", json!(""), ask.clone()),
        reply("a", json!(""), ask),
        tool_result("ask_user", "{\"answers\":{\"0\":\"Vitest, always\"}}"),
        reply("b", json!(""), denied),
        prompt("c", "Not with npm."),
        prompt(
            "d",
            "User steering update:\n<user_input>\nKeep the old name.\n</user_input>\nInternal: zebra",
        ),
        tool_result(
            "exit_plan_mode",
            "Plan rejected. User feedback: No new table.\n\nThe plan is stored at: zebra",
        ),
    ]);
    assert_has(
        &sent,
        &[
            "Which runner? [person] Vitest, always",
            "refused] run_shell_command npm test [person] Not with npm.",
            "[person] Keep the old name.",
            "[person] No new table.",
        ],
    );
    assert_lacks(&sent, &["zebra"]);
}

#[test]
fn a_turn_that_is_rewound_or_copied_by_a_compression_is_not_sent() {
    let sent = sent_of(&[
        prompt("a", "Use zebra."),
        prompt("b", "Use tabs."),
        json!({"$rewindTo": "a"}),
        prompt("c", "Use tabs."),
        prompt("copy", "No, never use floats for money: use integer cents."),
        reply(
            "copy2",
            json!([{"text": "The root cause was zebra."}]),
            json!([]),
        ),
    ]);
    assert_eq!(sent.matches("Use tabs.").count(), 1);
    assert_lacks(&sent, &["zebra", "[person] No, never"]);
}

#[test]
fn a_compression_lets_out_neither_its_summary_nor_what_a_command_expanded_to() {
    let expanded = "Draft a mail about the zebra.";
    let typed = json!({"displayContent": [{"text": "/mail"}]});
    let thanks = json!([{"text": "Got it. Thanks for the additional context!"}]);
    let sent = sent_of(&[
        with(prompt("a", expanded), typed),
        prompt("summary", "They spoke of a zebra."),
        json!({"$set": {"lastUpdated": "now"}}),
        reply("thanks", thanks, json!([])),
        prompt("copy", "A zebra of long ago, cut short."),
        json!({"$patch": {"removeIds": ["a"]}}),
        // The history is also written again without a summary.
        prompt("second copy", expanded),
    ]);
    assert_has(&sent, &["[person] /mail", "That is all"]);
    assert_lacks(&sent, &["zebra"]);
}

#[test]
fn a_privacy_tag_counts_when_it_is_typed_again() {
    let span = [
        "<private>",
        "zebra",
        "</private>",
        "<private>",
        "more zebra",
        "</private>",
    ];
    let sent = sent_of(&span.map(|text| prompt(&fastrand::u64(..).to_string(), text)));
    assert_has(&sent, &["That is all"]);
    assert_lacks(&sent, &["zebra"]);
}

#[test]
fn the_sweep_finds_a_session_under_its_whole_id_unless_its_project_is_excluded() {
    for (exclude, sessions) in [("blog", vec![ID]), ("shop", vec![])] {
        let mut world = World::new();
        let path = session(&world, &[]);
        let log = world.home.join(".gemini/tmp/shop/logs/session-1.jsonl");
        write(&log, "{\"message\": \"no session\"}\n");
        backdate(&path, 20 * MINUTE);
        backdate(&log, 20 * MINUTE);
        world
            .tune("HARNESSES", "gemini")
            .tune("EXCLUDE", exclude)
            .run(&["run", "--scheduled"]);
        let rows = world.rows();
        assert_eq!(
            Vec::from_iter(rows.iter().map(|row| &row["session_id"])),
            sessions
        );
        assert_eq!(world.calls(), sessions.len());
    }
}

#[test]
fn a_session_whose_project_is_not_known_is_not_sent_while_any_is_excluded() {
    let mut world = World::new();
    let path = session(&world, &[]);
    std::fs::remove_file(world.home.join(".gemini/tmp/shop/.project_root")).unwrap();
    world.tune("EXCLUDE", "shop").run(&["run", ".gemini"]);
    world.unset("REFLECT_DRAIN_EXCLUDE");
    world.run(&["queue", "retry", path.to_str().unwrap()]);
    world.drain();
    assert_eq!(world.outcomes(), ["quarantine_unknown_project", "ok"]);
}

fn payloads() -> Value {
    serde_json::from_str(&read(fixture("captures/hooks/gemini-payloads.json"))).unwrap()
}

#[test]
fn the_notes_of_a_start_come_with_the_first_prompt() {
    let world = World::new();
    add(&world, "Use tabs");
    let payloads = payloads();
    let hook = |event: &str| given(&world, "gemini", event, payloads[event].clone());
    assert_eq!(hook("SessionStart"), "");
    assert_eq!(rules(&hook("BeforeAgent")), ["Use tabs"]);
    assert_eq!([hook("PreCompress"), hook("BeforeAgent")], ["", ""]);
}

#[test]
#[cfg(feature = "guards")]
fn a_guard_denies_a_call() {
    let world = World::new();
    let payloads = payloads();
    crate::guard::guard(&world, "Say nothing", &["--command", "echo"]);
    let denial = world.hook_with(&["--harness", "gemini"], payloads["BeforeTool"].to_string());
    assert_has(
        &denial,
        &["{\"decision\":\"deny\",\"reason\":", "Say nothing"],
    );
}

#[cfg(feature = "mcp")]
const COMMENTED: &str = r#"{
  // The theme that I like.
  "ui": {"theme": "Dracula"}, /* and no other */
  "hooks": {
    "BeforeTool": [
      // Mine.
      {"hooks": [{"type": "command", "command": "audit"}]}
    ],
    "BeforeAgent": [
      // Off for now.
    ]
  },
  "mcpServers": {
    // None yet.
  }
}
"#;

#[test]
#[cfg(feature = "mcp")]
fn install_keeps_comments_and_uninstall_leaves_the_file_as_it_was() {
    let saved = [
        COMMENTED.into(),
        format!("\u{feff}{}", COMMENTED.replace('\n', "\r\n")),
    ];
    for (before, later_comment) in saved
        .iter()
        .flat_map(|it| [(it, ""), (it, "// Added later.\n")])
    {
        let mut world = World::new();
        let home = world.root.join("elsewhere");
        let file = home.join(".gemini/settings.json");
        write(&file, before);
        world.set("GEMINI_CLI_HOME", home.to_str().unwrap());
        let install = [
            "install",
            "--scheduler",
            "cron",
            "--harness",
            "gemini",
            "--mcp",
        ];
        world.run(&install);
        let comments = [
            "// The theme",
            "/* and no other */",
            "// Mine.",
            "// Off for now.",
            "// None yet.",
        ];
        let installed = read(&file);
        assert_has(&installed, &comments);
        assert_has(
            &installed,
            &[
                "--event BeforeAgent",
                "\"timeout\": 10000",
                "mcpServers",
                "audit",
            ],
        );
        assert_lacks(&installed, &["PreCompress"]);
        assert_has(&world.run(&install), &["No file needed a change"]);
        assert_has(
            &world.exits(1, &["doctor"]),
            &["✓ hooks registered for gemini"],
        );

        // A changed setting rewrites our six commands in place. Each names the binary in two ways.
        world.tune("DAILY_MAX", 7).run(&install);
        assert_eq!(read(&file).matches("DAILY_MAX=7").count(), 2 * 6);
        append(&file, later_comment);
        world.run(&["uninstall"]);
        if later_comment.is_empty() {
            assert_eq!(read(&file), *before);
        } else {
            assert_has(
                &read(&file),
                &[&comments[..], &[later_comment, "audit"]].concat(),
            );
            assert_lacks(&read(&file), &["reflect-drain"]);
        }
    }
}

#[test]
fn doctor_names_the_key_that_switches_its_hooks_off() {
    let world = World::new();
    write(
        world.home.join(".gemini/settings.json"),
        r#"{"hooksConfig": {"enabled": false}}"#,
    );
    world.run(&["install", "--scheduler", "cron", "--harness", "gemini"]);
    assert_has(
        &world.exits(1, &["doctor"]),
        &["sets hooksConfig.enabled to false"],
    );
}
