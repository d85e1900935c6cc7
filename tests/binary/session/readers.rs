//! What of a transcript reaches the writer, and what never does.

use crate::support::*;

pub fn slice_of(world: &World, content: impl AsRef<[u8]>) -> Value {
    write(world.transcript("t"), content);
    world.json(&["slice", world.transcript("t").to_str().unwrap()])
}

pub fn prompt_of(records: &[Value]) -> String {
    slice_of(&World::new(), lines(records))["prompt"]
        .as_str()
        .unwrap()
        .to_owned()
}

pub fn said(prompt: &str) -> Vec<&str> {
    prompt
        .lines()
        .filter_map(|line| line.strip_prefix("[person] "))
        .collect()
}

#[test]
fn each_captured_session_gives_its_correction_once() {
    let world = World::new();
    for (file, harness) in [
        ("claude-session", "claude"),
        ("claude-v2.1.100-session", "claude"),
        ("codex-rollout", "codex"),
        ("copilot-events", "copilot"),
    ] {
        let slice = slice_of(
            &world,
            read(fixture(&format!("captures/transcripts/{file}.jsonl"))),
        );
        assert_eq!(slice["harness"], json!(harness), "{file}");
        assert_eq!(
            slice["prompt"]
                .as_str()
                .unwrap()
                .matches("Never use floats")
                .count(),
            1,
            "{file}"
        );
        assert_lacks(
            slice["prompt"].as_str().unwrap(),
            &[
                "AGENTS.md",
                "environment_context",
                "system-reminder",
                "def total",
            ],
        );
    }
    for file in ["claude-after-clear", "claude-subagent"] {
        assert_eq!(
            slice_of(
                &world,
                read(fixture(&format!("captures/transcripts/{file}.jsonl")))
            )["gate"],
            "no-signal"
        );
    }
}

#[test]
fn claude_has_the_persons_words_in_odd_places_and_other_words_in_theirs() {
    let result = |text: &str| json!({"type": "user", "message": {"role": "user", "content": [{"type": "tool_result", "is_error": true, "content": text}]}});
    let enqueued =
        |text: &str| json!({"type": "queue-operation", "operation": "enqueue", "content": text});
    let attached = |text: &str| json!({"type": "attachment", "attachment": {"type": "queued_command", "prompt": text}});
    let prompt = prompt_of(&[
        result(
            "The user doesn't want to proceed with this tool use. To tell you how to proceed, the user said:\nuse make",
        ),
        result("cat notes.txt: the user said: this is only a file"),
        with(result("refused"), json!({"userFeedback": "not on main"})),
        enqueued("only enqueued"),
        attached("only attached"),
        enqueued("in both places"),
        attached("in both places"),
        enqueued("<task-notification>done</task-notification>"),
        with(person("a skill's body"), json!({"isMeta": true})),
        with(person("a summary"), json!({"isCompactSummary": true})),
        with(
            person("a task for a subagent"),
            json!({"isSidechain": true}),
        ),
        json!({"type": "api-request-blob", "message": {"role": "user", "content": "a copy"}}),
    ]);
    assert_eq!(
        said(&prompt),
        [
            "use make",
            "not on main",
            "only enqueued",
            "only attached",
            "in both places"
        ]
    );
}

#[test]
fn codex_and_copilot_put_other_words_in_the_user_role_too() {
    let meta =
        |source: Value| json!({"type": "session_meta", "payload": {"id": "a", "source": source}});
    let item = |text: &str| json!({"type": "response_item", "payload": {"type": "message", "role": "user", "content": [{"type": "input_text", "text": text}]}});
    let event = |text: &str| json!({"type": "event_msg", "payload": {"type": "user_message", "message": text}});
    let dialogue = [
        item("# AGENTS.md instructions for /x"),
        item("use tabs"),
        event("use tabs"),
        event("only as an event"),
    ];
    assert_eq!(
        said(&prompt_of(&[&[meta(json!("cli"))], &dialogue[..]].concat())),
        ["use tabs", "only as an event"]
    );
    assert_eq!(
        prompt_of(&[&[meta(json!({"subagent": {}}))], &dialogue[..]].concat()),
        ""
    );

    let message = |data: Value| json!({"type": "user.message", "data": data});
    assert_eq!(
        said(&prompt_of(&[
            message(json!({"content": "typed"})),
            message(json!({"content": "injected", "source": "skill-x"}))
        ])),
        ["typed"]
    );
}

/// The phrases are the cue list's own, so this shows that each language is wired in. It does not
/// measure how many causes the cues find.
#[test]
fn a_cue_of_each_language_sends_its_turn_and_no_other_agent_text() {
    for cause in [
        "The root cause is X",
        "El problema era X",
        "O erro era X",
        "Le problème venait de X",
        "Die Ursache war X",
        "根本原因是 X",
        "原因は X",
        "원인은 X",
    ] {
        let prompt = prompt_of(&[
            person("why?"),
            agent("Let me look."),
            agent(cause),
            agent("Anything else?"),
        ]);
        assert_has(&prompt, &[cause]);
        assert_lacks(&prompt, &["Let me look", "Anything else"]);
    }
}

#[test]
fn the_first_and_the_last_correction_of_a_long_session_are_sent() {
    let mut world = World::new();
    let middle = (0..3000).flat_map(|number| {
        [
            agent("The root cause is unknown."),
            person(&format!("Step {number} of the long task, with détails.")),
        ]
    });
    let session = lines(
        &[
            vec![person("FIRST: use tabs")],
            middle.collect(),
            vec![person("LAST: use cents")],
        ]
        .concat(),
    );
    for (cap, cascade) in [(60_000, "on"), (600, "on"), (2000, "off")] {
        let slice = slice_of(
            world.tune("MAX_INPUT_CHARS", cap).tune("CASCADE", cascade),
            &session,
        );
        assert_has(
            slice["prompt"].as_str().unwrap(),
            &["FIRST: use tabs", "… [bounded input:", "LAST: use cents"],
        );
        assert!(slice["prompt"].as_str().unwrap().chars().count() <= cap);
    }
}

#[test]
fn a_file_large_enough_for_two_threads_is_sliced_like_a_small_one() {
    let world = World::new();
    let slice = |opening: &str, padding: usize| {
        let progress = json!({"type": "progress", "data": "x".repeat(padding)});
        let steps = (0..50)
            .flat_map(|number| [person(&format!("Step {number}, please")), progress.clone()]);
        slice_of(
            &world,
            &(lines(&[vec![person(opening)], steps.collect()].concat())
                + "{\"type\":\"user\",\"mess"),
        )
    };
    let (small, large) = (slice("Use tabs", 1), slice("Use tabs", 100_000));
    assert_has(large["prompt"].as_str().unwrap(), &["Use tabs", "Step 49"]);
    for field in ["prompt", "records", "left_out"] {
        assert_eq!(small[field], large[field]);
    }
    assert_eq!(
        slice("Process the transcript at: x", 100_000)["gate"],
        "reflect-on-reflect"
    );
}

#[test]
fn reflects_own_command_marks_a_writers_session_but_a_person_typing_it_does_not() {
    let world = World::new();
    for (command, gate) in [
        ("reflect", "reflect-on-reflect"),
        ("plugly-reflect-memory", "reflect-on-reflect"),
        ("/reflect", "send"),
    ] {
        let called = person(&format!("<command-name>{command}</command-name>"));
        assert_eq!(
            slice_of(&world, lines(&[called, person(CORRECTION)]))["gate"],
            gate,
            "{command}"
        );
    }
}

#[test]
fn damage_is_skipped_and_counted() {
    let world = World::new();
    let too_long = lines(&[person(&"x".repeat(33 << 20))]);
    let parts: [&[u8]; 5] = [
        b"\xef\xbb\xbf{\"type\":\"user\",\"mess\n\r\n",
        b"{\"type\":\"user\",\"message\":{\"content\":\"\xff\"}}\n",
        too_long.as_bytes(),
        b"{\"type\":\"user\",\"message\":{\"content\":\"kept\"}}\r\n",
        b"\0\0\0\0",
    ];
    let slice = slice_of(&world, parts.concat());
    assert_eq!(said(slice["prompt"].as_str().unwrap()), ["kept"]);
    assert_eq!(
        slice["left_out"],
        json!({"damaged_line": 2, "invalid_utf8": 1, "line_too_long": 1})
    );
    world.enqueue("t");
    world.drain();
    assert_eq!(world.error_kinds(), ["drain_line_too_long"]);
}

#[test]
fn slice_says_what_was_kept_left_out_and_removed_and_is_what_the_writer_gets() {
    let world = World::new();
    let slice = slice_of(
        &world,
        read(fixture("transcripts/claude-refused-tool.jsonl")),
    );
    assert_eq!(
        slice["kept"],
        json!({"person_turns": 3, "agent_context": 1, "agent_windows": 0, "tool_calls": 2})
    );
    assert_eq!(slice["redactions"], json!({"url_credentials": 1}));
    assert_eq!(slice["left_out"]["private_span"], json!(1));
    let printed = world.run(&["slice", world.transcript("t").to_str().unwrap()]);
    assert!(!world.state("").exists());
    world.enqueue("t");
    world.drain();
    assert_eq!(world.prompt(), printed);
}

#[test]
fn nothing_private_is_sent_stored_or_logged() {
    let world = World::new();
    write(
        world.state("drain.toml"),
        "[[secret]]\nclass = \"ticket\"\npattern = 'ACME-\\d{6}'",
    );
    let private = format!("{GITHUB_TOKEN} ACME-123456 <private>my landlord</private>");
    let public = "commit 394f81fab87f71aa8938d91ff7a067c524ff344b in src/api_key.rs";
    world.queue_saying("s0", &format!("Use {private} at {public}"));
    world.prints(result(&private), 0);
    world.drain();
    world.answers(&[create_with(
        &private,
        json!({"body": private, "tags": [private], "entities": [private]}),
    )]);
    world.drain();
    assert_has(
        &world.prompt(),
        &[
            "<REDACTED:github_token> <REDACTED:ticket> [private content removed]",
            public,
        ],
    );
    assert_eq!(world.outcomes(), ["fail_invalid_output", "ok"]);
    for (path, text) in tree(world.state(""))
        .into_iter()
        .chain(tree(world.learnings("")))
    {
        assert_lacks(
            &format!("{} {text}", path.display()).to_lowercase(),
            &[&GITHUB_TOKEN[4..].to_lowercase(), "123456 ", "landlord"],
        );
    }
}

#[test]
fn a_session_that_ever_worked_in_an_excluded_project_is_not_sent() {
    let mut world = World::new();
    let in_folder = |folder: &str| with(person(CORRECTION), json!({"cwd": folder}));
    world.tune("EXCLUDE", "/srv/clients/*");
    assert_eq!(
        slice_of(
            &world,
            lines(&[in_folder("/srv/shop"), in_folder("/srv/Clients/acme/src")])
        )["gate"],
        "excluded"
    );
    assert_eq!(
        slice_of(&world, lines(&[in_folder("/srv/clients-list")]))["gate"],
        "send"
    );
}
