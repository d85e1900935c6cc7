//! When it is in doubt whether text may be sent, it is not.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use super::readers::slice_of;
use crate::notes::learn;
use crate::support::*;

fn gate_in(world: &World, folder: &Path) -> Value {
    let session = lines(&[with(person(CORRECTION), json!({"cwd": folder}))]);
    slice_of(world, session)["gate"].clone()
}

/// Makes `~/elsewhere` a worktree of `~/acme`, as git lays one out.
fn add_worktree(world: &World) -> PathBuf {
    let worktree = world.home.join("elsewhere");
    let private = world.home.join("acme/.git/worktrees/elsewhere");
    write(
        private.join("gitdir"),
        format!("{}/.git\n", worktree.display()),
    );
    write(
        worktree.join(".git"),
        format!("gitdir: {}\n", private.display()),
    );
    worktree
}

fn sweep_and_drain(world: &World, session: &str) {
    backdate(world.transcript(session), 20 * MINUTE);
    world.run(&["run", "--scheduled"]);
}

#[test]
fn a_folder_that_only_a_tools_record_names_is_excluded_too() {
    let mut world = World::new();
    world.tune("EXCLUDE", "acme");
    let output = "x".repeat(5000);
    let result = json!({"type": "user", "message": {"role": "user", "content": [{"type": "tool_result", "content": output}]}});
    let codex_prompt =
        json!({"type": "event_msg", "payload": {"type": "user_message", "message": CORRECTION}});
    for (folder, gate) in [("/srv/acme/src", "excluded"), ("/srv/shop", "send")] {
        let arguments = json!({"cmd": "ls", "workdir": folder}).to_string();
        let long_arguments =
            json!({"cmd": output, "workdir": folder, "justification": output}).to_string();
        let sessions = [
            [
                person(CORRECTION),
                with(result.clone(), json!({"cwd": folder})),
            ],
            [
                person(CORRECTION),
                with(json!({"cwd": folder}), result.clone()),
            ],
            [
                codex_prompt.clone(),
                json!({"type": "response_item", "payload": {"type": "function_call", "arguments": arguments}}),
            ],
            // Far from both ends of the record.
            [
                person(CORRECTION),
                with(
                    result.clone(),
                    json!({"cwd": folder, "toolUseResult": output}),
                ),
            ],
            [
                codex_prompt.clone(),
                json!({"type": "response_item", "payload": {"type": "function_call", "arguments": long_arguments}}),
            ],
        ];
        for session in sessions {
            assert_eq!(slice_of(&world, lines(&session))["gate"], gate);
        }
    }
}

#[test]
fn an_exclusion_holds_after_the_worktree_is_gone() {
    // `git worktree remove` leaves no trace, so it takes a hook that saw the worktree.
    let mut world = World::new();
    let worktree = add_worktree(&world);
    world.session_in("elsewhere", "s0", CORRECTION);
    let payload = with(
        world.payload("SessionStart", "s0"),
        json!({"cwd": worktree}),
    );
    world.hook_with(&[], payload.to_string());
    fs::remove_dir_all(&worktree).unwrap();
    fs::remove_dir_all(world.home.join("acme/.git/worktrees")).unwrap();
    sweep_and_drain(world.tune("EXCLUDE", "acme"), "s0");
    assert_eq!(world.calls(), 0);
    sweep_and_drain(world.unset("REFLECT_DRAIN_EXCLUDE"), "s0");
    assert_eq!(world.calls(), 1);

    // A worktree that is only deleted stays in its repository's list.
    let mut world = World::new();
    let worktree = add_worktree(&world);
    fs::remove_dir_all(&worktree).unwrap();
    assert_eq!(
        gate_in(world.tune("EXCLUDE", "~/acme"), &worktree.join("src")),
        "excluded"
    );
}

#[test]
fn a_folder_that_may_not_be_looked_into_is_not_taken_for_not_excluded() {
    let mut world = World::new();
    let worktree = add_worktree(&world);
    world.session_in("elsewhere", "s0", CORRECTION);
    world.enqueue("s0");
    world.tune("EXCLUDE", "acme").drop_root();
    fs::set_permissions(&worktree, fs::Permissions::from_mode(0o000)).unwrap();
    world.drain();
    fs::set_permissions(&worktree, fs::Permissions::from_mode(0o700)).unwrap();
    world.drain();
    assert_eq!(world.outcomes(), ["fail_unreadable", "skip_excluded"]);
    assert_has(
        world.errors()[0]["message"].as_str().unwrap(),
        &["cannot tell whether"],
    );
}

#[test]
fn an_exclusion_is_honoured_as_it_was_meant() {
    for (policy, folder) in [
        ("exclude = [\"diary\"]\nExclude = [\"acme\"]", "/srv/diary"),
        ("exclude = [\"diary\"]\nExclude = [\"acme\"]", "/srv/acme"),
        ("exclude = [\"diary, acme\"]", "/srv/acme"),
        ("exclude = \"/srv/diary:/srv/acme\"", "/srv/acme"),
        ("exclude = [\"/srv/[old] acme\"]", "/srv/[old] acme/src"),
        ("exclude = [\"caf\u{e9}\"]", "/srv/CAFE\u{301}"),
        ("exclude = ['C:\\Work\\acme']", "C:\\Work\\acme\\src"),
    ] {
        let mut world = World::new();
        write(world.state("drain.toml"), policy);
        // A variable adds to the file's rules.
        world.tune("EXCLUDE", "other");
        assert_eq!(gate_in(&world, Path::new(folder)), "excluded", "{policy}");
        assert_eq!(gate_in(&world, Path::new("/srv/shop")), "send", "{policy}");
    }
}

#[test]
fn a_setting_that_may_do_nothing_is_warned_of() {
    for (policy, warning) in [
        ("exclude = [\"^acme|diary$\"]", "may exclude nothing"),
        (
            "[[secret]]\nclass = 'own'\npattern = \"\\bACME\"",
            "use single quotes",
        ),
        (
            "[[secret]]\nclass = 'own'\npattern = '/ACME/i'",
            "the slashes around it",
        ),
        ("writer = \"extract\"\nWriter = \"rules\"", "is set twice"),
    ] {
        let world = World::new();
        write(world.state("drain.toml"), policy);
        assert_has(&world.run(&["config", "check"]), &[warning]);
        assert_has(&world.run(&["run", "--dry-run"]), &[warning]);
    }
}

#[test]
fn a_command_with_no_writer_gets_the_text_and_claude_does_not() {
    let world = World::new();
    world.fake(
        "local-model",
        r#"cat > "$FAKE/local"; echo '{"actions":[]}'"#,
    );
    write(world.state("drain.toml"), "command = \"local-model\"");
    world.queue_sessions(1);
    assert_has(
        &world.run(&["run", "--dry-run"]),
        &["is sent to `local-model`"],
    );
    world.drain();
    assert_has(&read(world.fake_file("local")), &[CORRECTION]);
    assert_eq!(world.calls(), 0);

    let mut world = World::new();
    let checked = world
        .tune("COMMAND", "local-model")
        .run(&["config", "check"]);
    assert_has(&checked, &["REFLECT_DRAIN_COMMAND has no effect"]);
}

#[test]
fn a_dry_run_names_who_would_receive_the_text() {
    let world = World::new();
    let transcript = world.session("s0", CORRECTION);
    let arguments = ["run", "--dry-run", transcript.to_str().unwrap()];
    assert_has(&world.run(&arguments), &["`claude` login", "model sonnet"]);
    assert_has(
        world.json(&arguments)["receiver"].as_str().unwrap(),
        &["model sonnet"],
    );
}

#[test]
fn an_anchored_pattern_finds_its_secret_inside_a_turn() {
    let world = World::new();
    let rule = |table: &str, pattern: &str| {
        format!("[[{table}]]\nclass = \"own\"\npattern = '{pattern}'\n")
    };
    write(
        world.state("drain.toml"),
        rule("secret", r"^ACME-[^\s$]{6}$") + &rule("Secret", r"\AZQ\d+\z"),
    );
    let slice = slice_of(
        &world,
        lines(&[person("use ACME-123456 and ZQ77, not XZQ77")]),
    );
    assert_has(
        slice["prompt"].as_str().unwrap(),
        &["use <REDACTED:own> and <REDACTED:own>, not XZQ77"],
    );
}

#[test]
fn settings_that_cannot_be_read_whole_stop_sending_and_recall() {
    let damages: [fn(&Path); 3] = [
        |policy| symlink("gone", policy).unwrap(),
        |policy| write(policy, "timeout = 10m\nrecall = \"off\""),
        |policy| write(policy, "recal = \"off\""),
    ];
    for damage in damages {
        let world = World::new();
        learn(&world, "s0", CORRECTION, &[create(CORRECTION)]);
        assert_has(&world.hook("SessionStart", "before"), &[CORRECTION]);
        damage(&world.state("drain.toml"));
        let told = world.hook("SessionStart", "after");
        assert_has(&told, &["a setting is invalid"]);
        assert_lacks(&told, &[CORRECTION]);
        world.queue_saying("s1", "Use tabs.");
        world.drain();
        assert_eq!(world.calls(), 1);
        assert_eq!(world.error_kinds(), ["config_invalid"]);
        assert_has(&world.exits(1, &["config", "check"]), &["drain.toml"]);
    }
}

#[test]
fn another_programs_job_is_sent_only_if_it_is_named_or_a_person_goes_on_with_it() {
    let world = World::new();
    let transcript = world.faulty_session("s0", "headless-sessions");
    sweep_and_drain(&world, "s0");
    world.enqueue("s0");
    world.drain();
    assert_eq!(world.outcomes(), ["skip_headless"]);
    append(
        &transcript,
        lines(&[with(person(CORRECTION), json!({"entrypoint": "sdk-cli"}))]),
    );
    world.enqueue("s0");
    world.drain();
    assert_has(&world.prompt(), &["You label build logs", CORRECTION]);

    let mut world = World::new();
    let transcript = world.faulty_session("s0", "headless-sessions");
    world.enqueue("s0");
    world.run(&["run", transcript.to_str().unwrap()]);
    assert_eq!(world.outcomes(), ["ok"]);

    let header = json!({"type": "session_meta", "payload": {"id": "s1", "source": "exec"}});
    let prompt =
        json!({"type": "event_msg", "payload": {"type": "user_message", "message": CORRECTION}});
    write(world.transcript("s1"), lines(&[header, prompt]));
    for learn_headless in ["off", "on"] {
        world.tune("LEARN_HEADLESS", learn_headless).enqueue("s1");
        world.drain();
    }
    assert_eq!(world.outcomes(), ["ok", "skip_headless", "ok"]);
}

#[test]
fn a_session_whose_hooks_were_switched_off_is_sent_only_if_it_is_named() {
    for event in ["SessionStart", "SessionEnd"] {
        let mut world = World::new();
        let transcript = world.session("s0", CORRECTION);
        world.set("REFLECT_DISABLED", "1").hook(event, "s0");
        sweep_and_drain(world.unset("REFLECT_DISABLED"), "s0");
        world.run(&["sweep", "--since", "30d"]);
        world.drain();
        world.run(&["run", ".claude/projects"]);
        assert_eq!(world.calls(), 0, "{event}");
        let explained = world.run(&["explain", transcript.to_str().unwrap()]);
        assert_has(&explained, &["REFLECT_DISABLED"]);
        world.run(&["run", transcript.to_str().unwrap()]);
        assert_eq!(world.calls(), 1, "{event}");
    }

    // In the policy file it only delays.
    let world = World::new();
    world.session("s0", CORRECTION);
    write(world.state("drain.toml"), "disabled = true");
    world.hook("SessionEnd", "s0");
    write(world.state("drain.toml"), "");
    world.drain();
    assert_eq!(world.calls(), 1);
}

/// Writes `fork` as a copy of `original` with one more turn.
fn fork(world: &World, original: &str, fork: &str) {
    let copied = read(world.transcript(original)).replace(
        &format!("\"sessionId\":\"{original}\""),
        &format!("\"sessionId\":\"{fork}\""),
    );
    write(
        world.transcript(fork),
        copied + &lines(&[with(person("Use tabs."), json!({"uuid": fork}))]),
    );
}

#[test]
fn a_fork_of_a_session_that_was_switched_off_is_sent_only_if_it_is_named() {
    for outlives_its_original in [false, true] {
        let mut world = World::new();
        world.session("s0", CORRECTION);
        world.set("REFLECT_DISABLED", "1").hook("SessionEnd", "s0");
        world.unset("REFLECT_DISABLED");
        fork(&world, "s0", "s1");
        if outlives_its_original {
            world.drain();
            fs::remove_file(world.transcript("s0")).unwrap();
            fs::remove_dir_all(world.state("status")).unwrap();
        }
        world.enqueue("s1");
        world.drain();
        assert_eq!(world.outcomes(), ["skip_disabled"; 2]);
        world.run(&["run", world.transcript("s1").to_str().unwrap()]);
        assert_has(&world.prompt(), &[CORRECTION, "Use tabs."]);
    }
}

#[test]
fn a_fork_is_kept_back_after_its_original_has_moved() {
    let mut world = World::new();
    world.session("s0", CORRECTION);
    world
        .set("REFLECT_DISABLED", "1")
        .hook("SessionStart", "s0");
    fork(&world, "s0", "s1");
    let moved = world.home.join(".claude/projects/elsewhere/s0.jsonl");
    write(&moved, read(world.transcript("s0")));
    fs::remove_file(world.transcript("s0")).unwrap();
    let resumed = json!({"source": "resume", "transcript_path": moved});
    world.hook_with(
        &[],
        with(world.payload("SessionStart", "s0"), resumed).to_string(),
    );

    world.unset("REFLECT_DISABLED").enqueue("s1");
    world.drain();
    assert_eq!(world.outcomes(), ["skip_disabled"]);
}

#[test]
fn a_fork_that_was_switched_off_does_not_keep_its_original_back() {
    let mut world = World::new();
    let earlier = json!({"uuid": "u0", "timestamp": "2026-03-01T10:00:00Z"});
    write(
        world.transcript("s0"),
        lines(&[with(person(CORRECTION), earlier)]),
    );
    let start = with(
        world.payload("SessionStart", "s1"),
        json!({"source": "fork"}),
    );
    world
        .set("REFLECT_DISABLED", "1")
        .hook_with(&[], start.to_string());
    fork(&world, "s0", "s1");
    world
        .unset("REFLECT_DISABLED")
        .run(&["run", ".claude/projects"]);
    assert_eq!(world.outcomes(), ["ok", "skip_disabled"]);
    assert_lacks(&world.prompt(), &["Use tabs."]);
}

#[test]
fn a_session_that_is_dropped_during_its_call_teaches_nothing() {
    let world = World::new();
    world.queue_sessions(1);
    let drain = world.start_waiting_drain();
    world.run(&["queue", "drop", "s0"]);
    world.release_writer(drain);
    assert_eq!(world.outcomes(), ["skip_dropped", "discarded"]);
    assert_eq!((world.charged(), world.notes().len()), (1, 0));

    assert_has(
        &world.exits(2, &["run", ".claude/projects"]),
        &["was dropped"],
    );
    world.run(&["queue", "retry", "s0"]);
    world.drain();
    assert_eq!(world.notes().len(), 1);
}

#[test]
fn a_span_that_is_left_open_is_reported() {
    let world = World::new();
    world.queue_saying("s0", "The log says: connected to <private> on port 443");
    world.drain();
    append(world.transcript("s0"), lines(&[person(CORRECTION)]));
    let slice = world.json(&["slice", world.transcript("s0").to_str().unwrap()]);
    assert_eq!(slice["private_span_open"], true);
    world.enqueue("s0");
    world.drain();
    assert_eq!(world.calls(), 1);
    assert_eq!(world.error_kinds(), ["drain_private_span_open"]);
    assert_eq!(world.errors()[0]["count"], 2);
}

#[test]
fn reflects_notes_of_tool_output_are_neither_recalled_nor_sent() {
    let world = World::new();
    let note = |source: &str, rule: &str| {
        format!("---\ntitle: floats for money\nrule: {rule}\nsource: {source}\n---\n")
    };
    write(
        world.learnings("documents/lrn-mini-1.md"),
        note("posttooluse-minilearning", "the ledger's rows"),
    );
    write(
        world.learnings("documents/own.md"),
        note("a book", "count in cents"),
    );
    world.queue_sessions(1);
    world.drain();
    for text in [world.prompt(), world.hook("SessionStart", "s1")] {
        assert_has(&text, &["count in cents"]);
        assert_lacks(&text, &["the ledger's rows"]);
    }
}
