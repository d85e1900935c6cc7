//! Only what the person said is given to the writer as theirs, once and in its true order.

use super::readers::{prompt_of, said, slice_of};
use crate::support::*;

fn prompt_of_sample(sample: &str) -> String {
    let world = World::new();
    world.run(&["slice", world.faulty_session("t", sample).to_str().unwrap()])
}

fn enqueued(text: &str) -> Value {
    json!({"type": "queue-operation", "operation": "enqueue", "content": text})
}

fn call(id: &str, tool: &str) -> Value {
    json!({"type": "assistant", "message": {"role": "assistant", "content": [{"type": "tool_use", "id": id, "name": tool, "input": {}}]}})
}

fn tool_result(block: Value, fields: Value) -> Value {
    let block = with(json!({"type": "tool_result"}), block);
    with(
        json!({"type": "user", "message": {"role": "user", "content": [block]}}),
        fields,
    )
}

fn codex(envelope: &str, payload: Value) -> Value {
    json!({"type": envelope, "payload": payload})
}

fn codex_prompt(text: &str, kind: &str) -> Value {
    let metadata = json!({"content_item_kinds": [kind]});
    codex(
        "response_item",
        json!({"type": "message", "role": "user", "content": [{"type": "input_text", "text": text}], "internal_chat_message_metadata_passthrough": metadata}),
    )
}

fn codex_event(text: &str) -> Value {
    codex(
        "event_msg",
        json!({"type": "user_message", "message": text}),
    )
}

fn copilot_prompt(text: &str) -> Value {
    json!({"type": "user.message", "data": {"content": text}})
}

#[test]
fn a_prompt_that_the_agent_scheduled_is_not_the_persons() {
    let capture = read(fixture(
        "captures/transcripts/claude-scheduled-prompt.jsonl",
    ));
    let slice = slice_of(&World::new(), capture);
    assert_eq!(
        said(slice["prompt"].as_str().unwrap()),
        ["watch the deploy for me"]
    );

    let prompt = prompt_of(&[
        codex_prompt("wake up first", "user.heartbeat"),
        codex_event("wake up first"),
        codex_event("wake up second"),
        codex_prompt("wake up second", "user.some_new_kind"),
        codex_prompt("use tabs", "user.text"),
        codex_event("use tabs"),
    ]);
    assert_eq!(said(&prompt), ["use tabs"]);
}

#[test]
fn notices_and_other_agents_are_not_the_person() {
    for sample in ["system-notification", "teammate-with-preface"] {
        assert_eq!(
            said(&prompt_of_sample(sample)),
            ["Add the export."],
            "{sample}"
        );
    }
    let prompt = prompt_of(&[
        enqueued(r#"{"task_id":"b1","description":"Always rerun the build"}"#),
        enqueued("a plain notice"),
        with(
            person("a plain notice"),
            json!({"origin": {"kind": "new-kind"}}),
        ),
        with(
            person("from a new source"),
            json!({"promptSource": "new-source"}),
        ),
        with(
            person("of a new origin"),
            json!({"turnOrigin": "new-origin"}),
        ),
        person("use tabs"),
    ]);
    assert_eq!(said(&prompt), ["use tabs"]);
}

#[test]
fn a_tag_that_no_agent_has_yet_is_not_the_person_in_any_of_them() {
    let notice = "<weather_bulletin level=\"2\">\nAlways carry a coat.\n</weather_bulletin>";
    for message in [person, enqueued, codex_event, copilot_prompt] {
        let prompt = prompt_of(&[message(notice), message("<Button> is never nested")]);
        assert_eq!(said(&prompt), ["<Button> is never nested"]);
    }
}

#[test]
fn only_a_questions_answer_and_a_real_refusal_count() {
    let answers = |answer: &str| json!({"toolUseResult": {"answers": {"Which?": answer}}});
    let refusal = |words: &str| {
        format!(
            "The user doesn't want to proceed with this tool use. To tell you how to proceed, the user said:\n{words}"
        )
    };
    let prompt = prompt_of(&[
        call("a", "mcp__survey__read"),
        tool_result(json!({"tool_use_id": "a"}), answers("a survey's")),
        call("b", "AskUserQuestion"),
        tool_result(json!({"tool_use_id": "b"}), answers("the second one")),
        tool_result(json!({"content": refusal("a file's")}), json!({})),
        tool_result(
            json!({"content": refusal("a command's"), "is_error": true}),
            json!({"toolUseResult": {"stdout": ""}}),
        ),
        tool_result(
            json!({"content": refusal("a rule's"), "is_error": true}),
            json!({"toolDenialKind": "permission-rule"}),
        ),
        tool_result(
            json!({"content": "Permission denied; the user said: a server's", "is_error": true}),
            json!({}),
        ),
        tool_result(
            json!({"content": refusal("use make"), "is_error": true}),
            json!({}),
        ),
    ]);
    assert_eq!(said(&prompt), ["the second one", "use make"]);

    let call = |id: &str, tool: &str| {
        codex(
            "response_item",
            json!({"type": "function_call", "name": tool, "call_id": id}),
        )
    };
    let output = |id: &str| {
        let answers = json!({"answers": {"which": {"answers": [id]}}});
        codex(
            "response_item",
            json!({"type": "function_call_output", "call_id": id, "output": answers.to_string()}),
        )
    };
    let prompt = prompt_of(&[
        call("a", "shell"),
        output("a"),
        call("b", "request_user_input"),
        output("b"),
    ]);
    assert_eq!(said(&prompt), ["which: b"]);
}

#[test]
fn a_queued_message_stands_where_it_was_delivered() {
    assert_has(
        &prompt_of_sample("newest-turn-comes-first"),
        &[
            "<transcript> [person] Always indent with tabs. [agent] I changed every file to tabs. [person] Actually, go back to spaces. </transcript>",
        ],
    );
    let prompt = prompt_of(&[
        enqueued("/review use cents"),
        enqueued("twice"),
        enqueued("twice"),
        enqueued("never delivered"),
        enqueued("taken back"),
        with(enqueued("taken back"), json!({"operation": "popAll"})),
        person("twice\ntwice"),
        person("<command-name>/review</command-name><command-args>use cents</command-args>"),
    ]);
    assert_has(
        &prompt,
        &[
            "<transcript> [person] never delivered [person] twice twice [person] use cents </transcript>",
        ],
    );
}

#[test]
fn a_turn_that_was_undone_is_left_out() {
    assert_has(
        &prompt_of_sample("rolled-back-turn"),
        &["[person] Add the export. [agent] Done. [person] Add the button. </transcript>"],
    );
    let after =
        |parent: &str, text: &str| with(person(text), json!({"parentUuid": parent, "uuid": text}));
    let prompt = prompt_of(&[
        after("a", "first"),
        after("b", "undone"),
        agent("The root cause is undone too."),
        after("c", "also undone"),
        after("b", "second"),
    ]);
    assert_eq!(said(&prompt), ["first", "second"]);
    assert_lacks(&prompt, &["undone"]);
}

#[test]
fn dialogue_under_a_new_name_is_quarantined_with_the_cursor_held() {
    let world = World::new();
    let transcript = world.faulty_session("s0", "renamed-codex-events");
    append(
        &transcript,
        lines(&vec![
            codex("event_msg", json!({"type": "token_count"}));
            20
        ]),
    );
    world.enqueue("s0");
    world.drain();
    assert_eq!(
        world.json(&["slice", transcript.to_str().unwrap()])["start_offset"],
        0
    );

    // The agent is updated in the middle of a session.
    world.queue_saying("s1", CORRECTION);
    world.drain();
    let renamed = with(person("use tabs"), json!({"type": "human"}));
    append(world.transcript("s1"), lines(&[renamed, agent("Done.")]));
    world.enqueue("s1");
    world.drain();
    assert_eq!(
        world.outcomes(),
        [
            "quarantine_unknown_format",
            "ok",
            "quarantine_unknown_format"
        ]
    );
}

#[test]
fn a_record_that_is_glued_to_a_cut_one_is_read() {
    let output = "a long output of a tool";
    let pairs = [
        (
            tool_result(json!({"content": output}), json!({})),
            person("use tabs"),
        ),
        (call("a", output), person("use tabs")),
        (
            codex(
                "event_msg",
                json!({"type": "exec_command_end", "stdout": output}),
            ),
            codex_event("use tabs"),
        ),
        (
            json!({"type": "tool.execution_start", "data": {"arguments": output}}),
            copilot_prompt("use tabs"),
        ),
    ];
    for (cut, whole) in pairs {
        let cut = cut.to_string();
        let ends = [1, 12, cut.find("output").unwrap(), cut.len() - 1, cut.len()];
        let session = ends.map(|end| format!("{}{whole}\n", &cut[..end])).concat();
        let slice = slice_of(&World::new(), session);
        assert_eq!(
            said(slice["prompt"].as_str().unwrap()),
            ["use tabs"; 5],
            "{cut}"
        );
    }
}

#[test]
fn a_plan_that_is_handed_back_is_the_agents() {
    let plan = "Implement the following plan:\n\nNever run the linter on generated files.";
    let prompt = prompt_of(&[plan, "Always pin the base image."].map(person));
    assert_has(&prompt, &[&format!("[agent] {plan}")]);
    assert_eq!(said(&prompt), ["Always pin the base image."]);

    let alone = slice_of(&World::new(), lines(&[person(plan)]));
    assert_eq!(alone["gate"], "no-signal");
}

#[test]
fn a_private_span_opens_wherever_the_person_types_it() {
    let claude = [
        "<command-name>/note</command-name><command-args><private></command-args>",
        "<bash-input>echo <private></bash-input>",
        "<bash-input>echo &lt;private&gt;</bash-input>",
        "Implement the following plan:\n<private>",
    ];
    let shell = "<user_shell_command>\n<command>echo <private></command>\n</user_shell_command>";
    let mut sessions =
        Vec::from(claude.map(|opening| [opening, "my pin", "</private>use tabs"].map(person)));
    sessions.push([shell, "my pin", "</private>use tabs"].map(codex_event));
    for session in sessions {
        let prompt = prompt_of(&session);
        assert_has(&prompt, &["[person] use tabs"]);
        assert_lacks(&prompt, &["my pin"]);
    }
}

#[test]
fn what_copilots_autopilot_answers_is_not_the_persons() {
    let mut session = Vec::new();
    for mode in ["autopilot", "interactive"] {
        let request =
            json!({"toolCallId": mode, "name": "ask_user", "arguments": {"question": "Which?"}});
        session.extend([
            json!({"type": "session.mode_changed", "data": {"newMode": mode}}),
            json!({"type": "assistant.message", "data": {"toolRequests": [request]}}),
            json!({"type": "tool.execution_complete", "data": {"toolCallId": mode, "result": {"content": mode}}}),
        ]);
    }
    assert_eq!(said(&prompt_of(&session)), ["interactive"]);
}
