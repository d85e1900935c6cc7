//! The writers other than `extract`.

pub mod captures;
pub mod children;
pub mod codex;
pub mod several;

use crate::support::*;

#[test]
fn the_rules_writer_is_free_passes_every_budget_and_takes_only_rules() {
    let mut world = World::new();
    let said = "Fix the footer. I don't know why it fails. Should we always squash? Don't push yet. Use pnpm instead of npm.\n```\nNever mind this quoted rule.\n```";
    world
        .tune("WRITER", "rules")
        .tune("DAILY_MAX", 0)
        .queue_saying("s0", said);
    world.drain();
    assert_eq!(world.calls(), 0);
    assert_eq!(world.charged(), 0);
    assert_eq!(world.notes().len(), 1);
    assert_has(
        &world.notes()[0],
        &[
            "rule: \"Use pnpm instead of npm.\"",
            "confidence: low",
            "The `rules` writer matched",
        ],
    );
}

#[test]
fn the_rules_writer_does_not_take_a_complaint_for_a_rule() {
    let mut world = World::new();
    let complaints = [
        "Sorry, that is not correct for this invoice.",
        "I told you the file is missing.",
        "I don't want this button blue.",
        "Open the code standard page in the wiki.",
        "You should not have deleted the branch.",
        "Never seen an error like it.",
        "Always the same mistake with you.",
        "Never asked for a rewrite.",
        "Don't like the new header.",
        "Don't touch that file.",
        "Use this one instead.",
        "Never break the build again!",
    ];
    let rules = [
        "Always ensure that the tests pass.",
        "Never deploy this project on Fridays.",
        "We use the staging database for demos.",
    ];
    world.queue_saying("rules", &rules.join(" "));
    for (number, said) in complaints.iter().enumerate() {
        world.queue_saying(&format!("s{number}"), said);
    }
    world.tune("WRITER", "rules").drain();
    assert_eq!(world.outcomes(), ["ok"; 13]);
    assert_eq!(
        crate::notes::commands::field_of(&world, &["list", "--all"], "rule"),
        rules
    );
}

#[test]
fn the_command_writer_gets_its_words_unexpanded_and_the_instructions_on_stdin() {
    let mut world = World::new();
    write(
        world.fake_file("reply"),
        format!(
            "<think>{{hm}}</think>Sure:\n```json\n{}\n```",
            json!({"actions": [create(CORRECTION)]})
        ),
    );
    world.fake(
        "model",
        r#"printf '%s|' "$@" > "$FAKE/words"; cat > "$FAKE/prompt"; cat "$FAKE/reply""#,
    );
    world
        .tune("WRITER", "command")
        .tune("COMMAND", "model run 'two words' $HOME;x")
        .queue_sessions(1);
    world.drain();
    assert_eq!(read(world.fake_file("words")), "run|two words|$HOME;x|");
    assert_has(
        &world.prompt(),
        &["You keep the long-term notes", CORRECTION],
    );
    assert_eq!(world.notes().len(), 1);
    assert_eq!(world.charged(), 1);
    assert_eq!(world.rows()[0]["estimated"], json!(true));

    world.fake(
        "model",
        "echo 'Error: could not connect to ollama app' >&2; exit 1",
    );
    world.queue_saying("s1", CORRECTION);
    world.drain();
    assert_eq!(world.outcomes().pop().unwrap(), "fail_provider");
    assert_eq!(world.charged(), 1);
}

#[test]
fn the_agentic_writer_reads_a_scrubbed_copy_and_its_files_become_notes() {
    let mut world = World::new();
    world
        .tune("WRITER", "agentic")
        .queue_saying("s0", &format!("{CORRECTION} {GITHUB_TOKEN}"));
    write(
        world.fake_file("note"),
        format!("---\ntitle: Use cents\nevidence: {CORRECTION}\n---\nBody."),
    );
    world.prints(result("I wrote a note."), 0);
    world.writer(r#"{ echo "$*"; cat transcript.txt; } > "$FAKE/prompt"; cp "$FAKE/note" docs/solutions/cents.md; cat "$FAKE/stdout""#);
    world.drain();
    assert_has(
        &world.prompt(),
        &["--permission-mode dontAsk", "<REDACTED:github_token>"],
    );
    assert_lacks(&world.prompt(), &["bypassPermissions", GITHUB_TOKEN]);
    assert_has(
        &world.notes()[0],
        &["title: \"Use cents\"", "writer: agentic"],
    );
}

#[test]
fn only_the_agentic_writer_refreshes_a_skill_and_none_that_is_secret_or_excluded() {
    for (writer, project, text, outcome, calls) in [
        ("agentic", "shop", "Use psql.", "ok", 1),
        (
            "agentic",
            "shop",
            GITHUB_TOKEN,
            "quarantine_skill_refresh",
            0,
        ),
        ("agentic", "acme", "Use psql.", "skip_excluded", 0),
        ("", "shop", "Use psql.", "quarantine_skill_refresh", 0),
    ] {
        let mut world = World::new();
        world.tune("WRITER", writer).tune("EXCLUDE", "acme");
        let skill = world.home.join(project).join(".claude/skills/db/SKILL.md");
        write(&skill, text);
        write(
            world.queue(),
            lines(&[
                json!({"transcript_path": skill, "trigger": "skill_refresh", "skill_name": "db", "reason": "obsolete"}),
            ]),
        );
        world.drain();
        assert_eq!(world.outcomes().join(" ").as_str(), outcome);
        assert_eq!(world.calls(), calls);
        assert_eq!(world.notes().len(), 0);
    }
}

#[test]
fn the_guard_allows_one_place_to_be_written() {
    let world = World::new();
    let (work, notes) = (world.home.join("work"), world.home.join("work/notes"));
    std::fs::create_dir_all(&notes).unwrap();
    std::os::unix::fs::symlink(&world.home, notes.join("link")).unwrap();
    let cases = [
        ("Write", "notes/a.md", 0),
        ("Read", "transcript.txt", 0),
        ("Write", "a.md", 2),
        ("Write", "notes/../a.md", 2),
        ("Edit", "notes/link/a", 2),
        ("Read", "~/a", 2),
        ("Bash", "notes", 2),
    ];
    for (tool, path, code) in cases {
        let call = json!({"tool_name": tool, "tool_input": {"file_path": path}}).to_string();
        assert_eq!(
            World::pipe(
                world.command(&["guard", work.to_str().unwrap(), notes.to_str().unwrap()]),
                call
            )
            .status
            .code(),
            Some(code),
            "{tool} {path}"
        );
    }
}

#[test]
fn a_transcript_that_a_writer_echoes_cannot_pass_for_an_outage() {
    let mut world = World::new();
    world.fake("local", "cat >&2; echo 'out of memory' >&2; exit 1");
    world
        .tune("WRITER", "command")
        .tune("COMMAND", "local")
        .queue_saying("s0", "Never cache the /login page.");
    world.drain();
    assert_eq!(world.outcomes(), vec!["fail_no_output_exit_1".to_owned()]);
    assert_eq!(world.charged(), 1);
    assert_lacks(&world.log(), &["/login page"]);
}

#[test]
fn an_answer_is_told_from_the_text_around_it() {
    let quoting = json!({"actions": [create("Strip </think> from every reply")]});
    for (reply, outcome) in [
        (quoting.to_string(), "ok"),
        (format!("<think>{{\"actions\":[]}}</think>{quoting}"), "ok"),
        ("```json\n{}\n```".into(), "ok"),
        (
            "Sure! Change the default to `opts = {}`".into(),
            "fail_invalid_output",
        ),
        (
            "<think>{\"actions\":[]}</think> I cannot say.".into(),
            "fail_invalid_output",
        ),
    ] {
        let world = World::new();
        world.queue_saying("s0", "Strip </think> from every reply");
        world.prints(result(&reply), 0);
        world.drain();
        assert_eq!(world.outcomes(), vec![outcome.to_owned()], "{reply}");
        assert_eq!(
            world.notes().len(),
            reply.matches("CREATE").count(),
            "{reply}"
        );
    }
}

#[test]
fn an_agentic_run_whose_files_went_with_the_temporary_folder_is_tried_again() {
    let mut world = World::new();
    world.tune("WRITER", "agentic").queue_sessions(1);
    assert!(world.drain_killed_at("answer"));
    std::fs::remove_dir_all(world.root.join("tmp")).unwrap();
    world.drain();
    assert_eq!(world.outcomes(), ["fail_interrupted", "ok"]);
}

#[test]
fn a_run_cap_of_zero_stops_the_rules_writer_too() {
    let mut world = World::new();
    world.tune("WRITER", "rules").tune("MAX", 0);
    world.queue_saying("s0", "Use pnpm instead of npm.");
    world.drain();
    assert_eq!(world.queued(), ["s0"]);
    assert_eq!(world.charged(), 0);
}
