//! The hooks that queue a session and start a drain.

pub mod commands;
pub mod notice;
mod plugin;

use crate::support::*;

#[test]
fn a_session_goes_from_its_start_to_a_note_with_no_other_command() {
    let world = World::new();
    world.hook("SessionStart", "s0");
    assert_eq!(
        [
            &world.marker("s0")["reflect"]["status"],
            &world.marker("s0")["state"]
        ],
        ["", "active"]
    );
    world.session("s0", CORRECTION);
    world.writer_waits();
    // It returns, with its pipes closed, while the writer is still at work.
    assert_eq!(world.hook("SessionEnd", "s0"), "");
    assert_eq!(world.marker("s0")["reflect"]["status"], json!("detached"));
    assert_eq!(world.marker("s0")["captured"]["pending"], json!(1));
    write(world.fake_file("go"), "");
    world.wait_for_status("s0", "ok");
    assert_eq!(world.marker("s0")["reflect"]["lessons_stored"], json!(1));
    assert_eq!(world.marker("s0")["captured"]["pending"], json!(0));
    assert_eq!(world.notes().len(), 1);
}

#[test]
fn a_result_is_overwritten_only_when_there_are_new_turns() {
    let world = World::new();
    world.queue_sessions(1);
    world.drain();
    world.run(&["pause"]);
    world.hook("SessionEnd", "s0");
    assert_eq!(world.marker("s0")["reflect"]["status"], "ok");
    append(world.transcript("s0"), lines(&[person("More.")]));
    world.hook("SessionEnd", "s0");
    assert_eq!(
        world.marker("s0")["reflect"]["status"],
        json!("skipped:disabled")
    );
    assert_eq!(world.queued().len(), 1);
    assert_eq!(world.calls(), 1);
}

#[test]
fn a_sessions_end_passes_the_debounce_and_no_cap() {
    let mut world = World::new();
    world.tune("DEBOUNCE_SEC", "9d").tune("DAILY_MAX", 2);
    for (session, status) in [("s0", "ok"), ("s1", "ok"), ("s2", "skipped:undrained")] {
        world.session(session, CORRECTION);
        world.hook("SessionEnd", session);
        world.wait_for_status(session, status);
    }
    assert_eq!(world.calls(), 2);

    let starts = world.log().matches("drain start").count();
    world.tune("DAILY_MAX", 3).hook("SessionStart", "s3");
    world.drain();
    assert_eq!(world.log().matches("drain start").count(), starts + 1);
    assert_eq!(world.queued(), ["s2"]);
}

#[test]
fn a_session_that_ends_during_a_hooks_drain_gets_a_run_of_its_own() {
    for first in ["SessionEnd", "SessionStart"] {
        let mut world = World::new();
        world.tune("DEBOUNCE_SEC", "9d").tune("MAX", 1);
        world.writer_waits();
        world.queue_sessions(1);
        world.hook(first, "s0");
        wait_until("the writer runs", || world.fake_file("waiting").exists());
        for session in ["s1", "s2"] {
            world.session(session, CORRECTION);
            world.hook("SessionEnd", session);
        }
        wait_until("both later drains have met the lock", || {
            world.log().matches("another drain").count() == 2
        });
        write(world.fake_file("go"), "");
        wait_until("two runs are over", || {
            world.log().matches("drain end").count() == 2
        });
        assert_eq!(world.outcomes(), ["ok", "ok"], "{first}");
        assert_eq!(world.queued().len(), 1, "{first}");
    }
}

#[test]
fn the_other_states_of_a_marker() {
    let mut world = World::new();
    world.hook("SessionEnd", "never-written");
    world.wait_for_status("never-written", "skipped:not-ingested");
    assert_eq!(world.errors().len(), 0);

    world.replays("prose.jsonl");
    world.session("failing", CORRECTION);
    world.hook("SessionEnd", "failing");
    world.wait_for_status("failing", "failed");
    assert_eq!(world.marker("failing")["reflect"]["attempts"], 1);
    assert_has(
        world.marker("failing")["last_error"].as_str().unwrap(),
        &["fail_invalid_output"],
    );

    world.run(&["pause"]);
    world.session("paused", CORRECTION);
    world.hook("SessionEnd", "paused");
    world.drain();
    world.run(&["resume"]);
    world.tune("EXCLUDE", "shop").hook("SessionEnd", "excluded");
    assert_eq!(
        ["paused", "excluded"].map(|session| world.marker(session)["reflect"]["status"].clone()),
        ["skipped:disabled"; 2]
    );
    assert_eq!(world.queued().join(" "), "failing paused");
    assert_eq!(world.calls(), 1);
}

#[test]
fn each_captured_payload_queues_what_it_should() {
    let cases = [
        ("claude-Stop", "", Some("stop")),
        ("claude-PreCompact", "", Some("manual")),
        ("claude-SessionEnd-other", "", Some("session_end")),
        ("claude-UserPromptSubmit", "", None),
        ("claude-SubagentStop-compaction", "", None),
        ("codex-SessionEnd", "", Some("session_end")),
        ("copilot-agentStop", "agentStop", Some("stop")),
        ("copilot-sessionEnd", "sessionEnd", Some("session_end")),
    ];
    for (capture, event, trigger) in cases {
        let world = World::new();
        world.run(&["pause"]);
        let (payload, harness) = (
            read(fixture(&format!("captures/hooks/{capture}.json")))
                .replace("/home/dev", world.home.to_str().unwrap()),
            capture.split('-').next().unwrap(),
        );
        let arguments = ["--harness", harness, "--event", event];
        assert_eq!(
            world.hook_with(
                &arguments[..if event.is_empty() { 2 } else { 4 }],
                format!("\u{feff}{payload}\r\n")
            ),
            ""
        );
        let queued = world.json(&["queue", "list"])[0].clone();
        assert_eq!(queued["trigger"].as_str(), trigger, "{capture}");
        assert_eq!(world.errors().len(), 0, "{capture}");
        assert!(
            trigger.is_none()
                || queued["transcript_path"]
                    .as_str()
                    .unwrap()
                    .starts_with(world.home.join(format!(".{harness}")).to_str().unwrap())
        );
    }
}

#[test]
fn it_exits_0_on_any_input_argument_or_panic_and_leaves_a_masked_record() {
    let (event, token) = (
        World::new().payload("Stop", "s0").to_string(),
        format!("--{GITHUB_TOKEN}"),
    );
    let cases: [(&[&str], &[u8], &str); 7] = [
        (&[], b"", ""),
        (&[], b"[]", ""),
        (&[], b"\xff{", ""),
        (&["--event", "Stop"], b"{}", ""),
        (&["--harness", "vim"], b"{}", ""),
        (&[&token], b"{}", ""),
        (&[], event.as_bytes(), "hook"),
    ];
    for (arguments, stdin, fault) in cases {
        let mut world = World::new();
        world.set("CLAUDE_CODE_ENTRYPOINT", "cli");
        assert_eq!(
            world.set("FAULT_BREAK", fault).hook_with(arguments, stdin),
            ""
        );
        assert_eq!(
            json_lines(world.state("last-event.json"))[0]["event"],
            json!("error"),
            "{arguments:?} {stdin:?}"
        );
        assert_eq!(
            tree(world.state("logs")).len(),
            1,
            "{arguments:?} {stdin:?}"
        );
        let written = tree(world.state("")).into_values().collect::<String>();
        assert_lacks(&written, &[GITHUB_TOKEN]);
        assert_eq!(written.contains("***REDACTED***"), arguments == [&token]);
    }
    assert_eq!(
        World::new()
            .set("REFLECT_STATE_DIR", "/dev/null/state")
            .hook("SessionEnd", "s0"),
        ""
    );
}

#[test]
fn a_session_id_is_never_a_path() {
    let world = World::new();
    world.run(&["pause"]);
    for id in ["../../escaped", "/tmp/escaped", ".", &"x".repeat(5000)] {
        world.hook_with(
            &["--harness", "copilot", "--event", "sessionEnd"],
            json!({"sessionId": id}).to_string(),
        );
    }
    assert_eq!(tree(world.state("status")).len(), 4);
    assert_eq!(world.queued().len(), 0);
    assert!(
        tree(&world.home)
            .keys()
            .all(|path| path.starts_with(world.state("")))
    );
}

#[test]
fn it_neither_reads_the_transcript_nor_waits_for_a_drain_and_is_idle_inside_a_writer() {
    let mut world = World::new();
    world.queue_sessions(1);
    let drain = world.start_waiting_drain();
    nix::unistd::mkfifo(&world.transcript("fifo"), nix::sys::stat::Mode::S_IRWXU).unwrap();
    world.hook("Stop", "fifo");
    world
        .set("REFLECT_NESTED", "1")
        .hook("SessionEnd", "nested");
    world.release_writer(drain);
    assert_eq!(world.queued(), ["fifo"]);
    let markers: Vec<_> = tree(world.state("status")).into_keys().collect();
    assert_eq!(
        markers,
        [
            world.state("status/fifo.json"),
            world.state("status/s0.json")
        ]
    );
}

#[test]
fn where_the_timer_is_installed_the_hook_starts_its_unit() {
    let world = World::new();
    world.run(&["install", "--scheduler", "systemd"]);
    write(world.fake_file("started"), "");
    world.fake("systemctl", r#"echo "$*" > "$FAKE/started""#);
    world.session("s0", CORRECTION);
    world.hook("SessionEnd", "s0");
    wait_until("the unit is started", || {
        read(world.fake_file("started")) == "--user start --no-block reflect-drain.service\n"
    });
    assert_eq!(world.calls(), 0);
}

#[test]
fn trouble_is_told_in_one_line_at_most_once_a_day() {
    let mut world = World::new();
    world
        .tune("DEBOUNCE_SEC", "9d")
        .set_clock("2026-03-01T12:00:00Z")
        .queue_sessions(1);
    world.replays("401-oauth.jsonl");
    world.drain();
    let mut start = |time: &str| world.set_clock(time).hook("SessionStart", "next");
    assert_eq!(start("2026-03-01T13:00:00Z").trim(), json!({"systemMessage": "reflect-drain: the writer's login has expired, so sessions are waiting. Run `reflect-drain doctor`."}).to_string());
    assert_eq!(start("2026-03-02T12:00:00Z"), "");
    assert_has(&start("2026-03-02T14:00:00Z"), &["login has expired"]);
}
