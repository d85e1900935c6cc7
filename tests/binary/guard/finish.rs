//! Guards for the end of a turn, and the stop hook that sends the agent back.

use super::guard;
use super::session::Act::*;
use super::session::Outcome::*;
use super::session::{HARNESSES, Session};
use super::steps::{OWED, TESTS, owing_world};
use crate::support::*;

#[test]
fn an_agent_is_sent_back_once_for_each_prompt_and_our_words_are_not_the_persons() {
    for harness in HARNESSES {
        let world = owing_world();
        guard(
            &world,
            "Lint",
            &["--finish", "--edited", "*.ts", "--unless-ran", "eslint"],
        );
        let session = Session::new(&world, harness);
        session.play(&[(Finish, Pass), (Edit("a.rs"), Pass), (FinishAgain, Pass)]);
        let (outcome, words) = session.act(Finish);
        assert_eq!(outcome, SendBack);
        assert_has(&words, &[TESTS, "`cargo fmt` has not run"]);
        session.play(&[
            (Prompt(&words), Pass),
            (Edit("a.rs"), Pass),
            (Edit("a.ts"), Pass),
            (FinishAgain, Pass),
            // A harness that forgets to say that it was sent back.
            (Finish, Pass),
            (Compact, Pass),
            (Finish, Pass),
            (Prompt("Thanks. Now the header."), Pass),
            (Finish, SendBack),
            (Finish, Pass),
        ]);
        assert_eq!(world.queued().len(), 0, "{harness}");

        let copilots = |text: &str| json!({"type": "user.message", "data": {"content": text, "source": "user"}});
        let geminis = |text: &str| json!({"id": text.len().to_string(), "type": "user", "content": [{"text": text}]});
        for record in [copilots, geminis, person] {
            write(
                world.transcript("t"),
                lines(&[record(CORRECTION), record(&words)]),
            );
            let slice = world.run(&["slice", world.transcript("t").to_str().unwrap()]);
            assert_has(&slice, &[CORRECTION]);
            let dialogue = slice.split_once("<transcript>").unwrap().1;
            assert_lacks(dialogue, &["not finished", "cargo fmt"]);
        }
    }
}

#[test]
fn only_a_claude_code_that_goes_on_with_context_is_spared_the_error() {
    for (version, opening) in [
        ("2-1-99", r#""reason":"<reflect-private>reflect-drain"#),
        ("2-1-358", r#""additionalContext":"reflect-drain"#),
        ("2-10-0", r#""additionalContext":"reflect-drain"#),
    ] {
        let mut world = owing_world();
        world.set("AI_AGENT", &format!("claude-code_{version}_harness"));
        Session::new(&world, "claude").act(Edit("a.rs"));
        let reply = world.hook("TurnEnd", "s");
        assert_has(&reply, &[opening, TESTS]);
        assert_lacks(&reply, &["systemMessage"]);
    }
}

#[test]
fn the_installed_stop_hook_queues_nothing_and_one_registered_by_hand_still_does() {
    for (harness, file, pointer) in [
        ("claude", ".claude/settings.json", "/Stop/0/hooks/0/command"),
        ("codex", ".codex/hooks.json", "/Stop/0/hooks/0/command"),
        (
            "copilot",
            ".copilot/hooks/reflect-drain.json",
            "/agentStop/0/bash",
        ),
        (
            "gemini",
            ".gemini/settings.json",
            "/AfterAgent/0/hooks/0/command",
        ),
    ] {
        let mut world = owing_world();
        world.binary = world.copy_program(&world.binary, "opt/reflect-drain");
        world.run(&["install", "--scheduler", "cron", "--harness", harness]);
        let settings: Value = serde_json::from_str(&read(world.home.join(file))).unwrap();
        let mut installed = world.program("sh");
        installed.args([
            "-c",
            settings["hooks"]
                .pointer(pointer)
                .unwrap()
                .as_str()
                .unwrap(),
        ]);
        world.session("s", CORRECTION);
        Session::new(&world, harness).act(Edit("a.rs"));
        let printed = World::pipe(installed, world.payload("Stop", "s").to_string()).stdout;
        assert_has(str::from_utf8(&printed).unwrap(), &[TESTS]);
        assert_eq!(world.queued().len(), 0, "{harness}");
    }
    let world = owing_world();
    Session::new(&world, "claude").act(Edit("a.rs"));
    assert_has(&world.hook("Stop", "s"), &[TESTS]);
    assert_eq!(world.queued().len(), 1);
}

#[test]
fn a_mention_for_the_end_of_a_turn_comes_with_the_edit() {
    let world = World::new();
    guard(&world, TESTS, &[&OWED[..], &["--mention"]].concat());
    Session::new(&world, "claude").play(&[
        (Edit("a.rs"), Mention),
        (Finish, Pass),
        (Prompt("Go on."), Pass),
        (Finish, Pass),
        (Edit("a.rs"), Mention),
    ]);
}
