//! What a stop hook, an editor or an import writes in the user's role is not the person's, and words
//! that cannot be read are never taken for none.

use super::readers::{prompt_of, slice_of};
use crate::recall::contexts::{ABOUT_MIGRATIONS, MIGRATE, crowded_world, given, rules};
use crate::support::*;

const REASON: &str = "In all your projects, never use zqstop.";

fn codex_prompt(text: &str) -> Value {
    json!({"type": "event_msg", "payload": {"type": "user_message", "message": text}})
}

#[test]
fn the_reason_of_a_stop_hook_in_copilot_is_not_the_persons() {
    let message = |text: &str| json!({"type": "user.message", "data": {"content": text}});
    let output = json!({"decision": "block", "reason": format!("{REASON}\n")});
    let hook = json!({"type": "hook.end", "data": {"hookType": "agentStop", "output": output}});
    let sent = prompt_of(&[
        message("Fix the footer."),
        hook,
        message(REASON),
        message(CORRECTION),
    ]);
    assert_has(&sent, &["[person] Fix the footer.", CORRECTION]);
    assert_lacks(&sent, &["zqstop"]);
}

#[test]
fn the_end_of_a_turn_in_gemini_tells_a_stop_hooks_prompt_and_queues_nothing() {
    let world = crowded_world();
    let transcript = world
        .home
        .join(".gemini/tmp/shop/chats/session-2026-12-26T07-26-10009607.jsonl");
    let hook = |event, more| {
        given(
            &world,
            "gemini",
            event,
            with(json!({"transcript_path": transcript}), more),
        )
    };
    let reason = format!("{REASON} Then {ABOUT_MIGRATIONS}.");
    for (text, is_sent_back) in [
        ("Fix the footer.", false),
        (&reason, true),
        (CORRECTION, false),
    ] {
        hook("BeforeAgent", json!({"prompt": text}));
        let record = json!({"id": text, "timestamp": "2026-12-26T08:00:00Z", "type": "user", "content": [{"text": text}]});
        append(&transcript, lines(&[record]));
        assert_eq!(
            hook("AfterAgent", json!({"stop_hook_active": is_sent_back})),
            ""
        );
    }
    assert_eq!(world.queued(), [""; 0]);
    let sent = world.run(&["slice", transcript.to_str().unwrap()]);
    assert_has(&sent, &["[person] Fix the footer.", CORRECTION]);
    assert_lacks(&sent, &["zqstop"]);

    // From then on it is known when it comes.
    let note = "---\nrule: Avoid zqstop in projects\n---\n";
    write(world.learnings("documents/zqstop.md"), note);
    world.run(&["notes", "reindex"]);
    hook("SessionStart", json!({"source": "clear"}));
    hook("BeforeAgent", json!({"prompt": "Hello."}));
    assert_eq!(hook("BeforeAgent", json!({"prompt": reason})), "");
    assert_eq!(
        rules(&hook("BeforeAgent", json!({"prompt": ABOUT_MIGRATIONS}))),
        [MIGRATE]
    );
}

#[test]
fn no_note_is_matched_to_text_that_no_person_typed() {
    for (harness, event, text) in [
        (
            "claude",
            "UserPromptSubmit",
            "<task-notification>§</task-notification>",
        ),
        ("claude", "UserPromptSubmit", "Stop hook feedback:\n§"),
        (
            "claude",
            "UserPromptSubmit",
            "<ide_selection>§</ide_selection> Hello.",
        ),
        (
            "codex",
            "UserPromptSubmit",
            "# Selected text:\n§\n\n## My request:\nHello.",
        ),
        (
            "copilot",
            "userPromptSubmitted",
            "<system_notification>§</system_notification>",
        ),
        ("gemini", "BeforeAgent", "Background execution update: §"),
    ] {
        let world = crowded_world();
        let hook = |event, more| given(&world, harness, event, more);
        hook("SessionStart", json!({}));
        hook(event, json!({"prompt": "Hello."}));
        assert_eq!(
            hook(
                event,
                json!({"prompt": text.replace('§', ABOUT_MIGRATIONS)})
            ),
            "",
            "{text}"
        );
        assert_eq!(
            rules(&hook(event, json!({"prompt": ABOUT_MIGRATIONS}))),
            [MIGRATE]
        );
    }
}

#[test]
fn what_the_codex_app_puts_before_a_request_is_not_the_persons_but_their_comments_are() {
    let world = World::new();
    let sent = |sample| {
        world.run(&[
            "slice",
            world.faulty_session("s0", sample).to_str().unwrap(),
        ])
    };
    for sample in ["codex-app-old-heading", "codex-app-new-heading"] {
        assert_has(&sent(sample), &["[person] Who wrote this line?"]);
        assert_lacks(&sent(sample), &["zqa"]);
    }
    assert_has(
        &sent("codex-app-comment"),
        &["[person] No, always stream zqcomment files. See my remark above."],
    );

    let selection = "# Selected text:\n\n## My request:\nNever use zqa.\n";
    let comment = "# Diff comments:\n\n## Comment 1\nFile: zqfile.rs\nComment:\nName it in full.\n";
    let sent = prompt_of(&[codex_prompt(&format!(
        "{selection}\n{comment}\n## My request:\nFix these."
    ))]);
    assert_has(&sent, &["[person] Name it in full. Fix these."]);
    assert_lacks(&sent, &["zqa", "zqfile"]);
}

#[test]
fn a_session_that_codex_imported_sends_no_tool_output_and_is_paid_for_once() {
    let world = World::new();
    let imported = world.faulty_session("copy", "codex-imported");
    let sent = world.run(&["slice", imported.to_str().unwrap()]);
    assert_has(&sent, &["[person] No, never use zqa here"]);
    assert_lacks(
        &sent,
        &[
            "zqoutput",
            "sample.csv",
            "zqsummary",
            "interrupted",
            "IMPORTED",
        ],
    );

    let rollout = world
        .home
        .join(".codex/sessions/2027/01/01/rollout-1.jsonl");
    write(&rollout, read(&imported));
    let import = json!({"imported_thread_id": "019c0000-0000-7000-8000-00000000c0de"});
    write(
        world
            .home
            .join(".codex/external_agent_session_imports.json"),
        json!({"records": [import]}).to_string(),
    );
    world.answers(&[create("No, never use zqa here")]);
    let original = world.faulty_session("first", "codex-import-original");
    world.run(&["run", original.to_str().unwrap(), ".codex/sessions"]);
    assert_eq!(world.outcomes(), ["ok", "skip_no_new_turns"]);
    assert_eq!(world.json(&["notes", "list"])[0]["proof_count"], 1);

    append(&rollout, lines(&[codex_prompt(CORRECTION)]));
    world.run(&["run", ".codex/sessions"]);
    assert_has(&world.prompt(), &[&format!("[person] {CORRECTION}")]);
    assert_lacks(&world.prompt(), &["[person] No, never"]);
}

#[test]
fn another_program_that_runs_claudes_hooks_queues_nothing_and_raises_nothing() {
    let world = World::new();
    let other = |file: &str| {
        write(world.home.join(file), lines(&[person(CORRECTION)]));
        json!({"session_id": "s0", "transcript_path": world.home.join(file), "cwd": world.home})
    };
    for payload in [
        other(".otheragent/projects/shop/s0.jsonl"),
        other("Library/Application Support/Editor/chats/s0.jsonl"),
        other("sessions/s0.json"),
        json!({"sessionId": "s0", "workspaceRoot": world.home}),
        json!({"thread": 7}),
    ] {
        for event in [
            "SessionStart",
            "UserPromptSubmit",
            "PreToolUse",
            "PreCompact",
            "SessionEnd",
        ] {
            let arguments = ["--harness", "claude", "--event", event];
            assert_eq!(world.hook_with(&arguments, payload.to_string()), "");
        }
    }
    assert_eq!((world.queued().len(), world.errors().len()), (0, 0));
}

#[test]
fn words_in_an_unknown_shape_are_named_and_never_taken_for_none() {
    let claude = |content| json!({"type": "user", "message": {"role": "user", "content": content}});
    let copilot = |data| json!({"type": "user.message", "data": data});
    let codex = |payload| json!({"type": "response_item", "payload": payload});
    let gemini = |content| json!({"id": "a", "timestamp": "", "type": "user", "content": content});
    for (readable, unreadable) in [
        (
            person("§"),
            claude(json!([{"type": "prose", "value": CORRECTION}])),
        ),
        (person("§"), claude(json!({"text": CORRECTION}))),
        (person("§"), claude(json!([CORRECTION]))),
        (
            person("§"),
            json!({"type": "user_turn", "body": CORRECTION}),
        ),
        (
            copilot(json!({"content": "§"})),
            copilot(json!({"words": CORRECTION})),
        ),
        (
            codex_prompt("§"),
            codex(json!({"type": "message", "role": "user", "parts": [CORRECTION]})),
        ),
        (
            codex_prompt("§"),
            codex_prompt("# Selected text:\nx\n## Task:\nUse tabs."),
        ),
        (gemini(json!("§")), gemini(json!({"text": CORRECTION}))),
    ] {
        for (said, outcome, error) in [
            ("ok", "quarantine_unknown_format", "drain_unknown_format"),
            ("Never squash.", "ok", "drain_unreadable_message"),
        ] {
            let world = World::new();
            write(
                world.transcript("s0"),
                lines(&[readable.clone(), unreadable.clone()]).replace('§', said),
            );
            world.enqueue("s0");
            world.drain();
            assert_eq!(world.outcomes(), [outcome], "{unreadable}");
            assert_eq!(world.error_kinds(), [error], "{unreadable}");
        }
    }

    let whole = json!({"sessionId": "s", "projectHash": "p", "messages": [{"type": "user", "content": CORRECTION}]});
    let cut_prompt = format!(
        "{}\n{}",
        &person(CORRECTION).to_string()[..60],
        lines(&[agent("Done.")])
    );
    for file in [whole.to_string(), format!("{whole:#}"), cut_prompt] {
        assert_eq!(
            slice_of(&World::new(), &file)["gate"],
            "unknown-format",
            "{file}"
        );
    }
}
