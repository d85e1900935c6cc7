//! What users stored with any release opens whole: nothing is lost or paid for again.

use crate::notes::listed;
use crate::support::released::{RELEASES, released_world};
use crate::support::*;

const RULE: &str = "Sign every release tag.";

#[test]
fn waiting_entries_go_on_from_their_cursors_and_counters() {
    for release in RELEASES {
        let mut world = released_world(release, "in-use");
        assert_eq!(world.json(&["queue", "list"])[0]["retries"], 1);
        world.answers(&[]);
        // The session that has grown goes before the one of a single turn.
        world.tune("MAX", 1).drain();
        assert_has(
            &world.prompt(),
            &["<transcript> [person] Publish the changelog with each tag. </transcript>"],
        );
        world.drain();
        assert_eq!(world.outcomes()[5..], ["ok", "ok"]);

        let report = world.json(&[
            "run",
            ".codex/sessions",
            world.transcript("revised").to_str().unwrap(),
        ]);
        for result in report["results"].as_array().unwrap() {
            assert_eq!(result["outcome"], "skip_no_new_turns");
        }
        assert_eq!(world.calls(), 2);
        assert_eq!(world.queued(), [""; 0]);
    }
}

#[test]
fn a_fork_of_a_session_that_the_release_sent_is_not_paid_for() {
    for release in RELEASES {
        let world = released_world(release, "in-use");
        write(world.transcript("fork"), read(world.transcript("revised")));
        let report = world.json(&["run", world.transcript("fork").to_str().unwrap()]);
        assert_eq!(report["results"][0]["outcome"], "skip_no_new_turns");
    }
}

#[test]
fn spend_quota_errors_and_the_policy_file_count() {
    for release in RELEASES {
        let world = released_world(release, "in-use");
        let status = world.json(&["status"]);
        assert_eq!(
            status["today"],
            json!({"calls": 4, "successes": 3, "failures": 1, "tokens": 4000, "usd": 0.04})
        );
        assert_eq!(status["caps"]["calls"], 12);
        assert_eq!(status["quota"][0]["utilization"], 0.4);
        assert_eq!(
            world.json(&["errors", "list"])[0]["kind"],
            "drain_invalid_output"
        );
        assert_has(
            &world.run(&["explain", "failing"]),
            &["The last call ended in fail_invalid_output"],
        );
    }
}

#[test]
fn an_archived_entry_keeps_its_reason_and_comes_back() {
    for release in RELEASES {
        let world = released_world(release, "in-use");
        assert_eq!(
            world.json(&["queue", "list", "--poison"])[0]["archived"]["outcome"],
            "skip_dropped"
        );
        world.run(&["queue", "retry", "dropped"]);
        assert_eq!(world.queued(), ["failing", "taught", "dropped"]);
    }
}

#[test]
fn notes_keep_their_ids_standing_and_proofs() {
    for release in RELEASES {
        let world = released_world(release, "in-use");
        let mut notes = Vec::new();
        for note in listed(&world, &["list", "--all"]) {
            notes.push(json!([
                note["id"],
                note["standing"],
                note["proof_count"],
                note["project_id"]
            ]));
        }
        let expected = [
            json!(["lrn-deploy-only-on-weekdays-29945b", "retired", 1, "shop"]),
            json!(["lrn-squash-before-merging-8c414b", "reversed", 1, "shop"]),
            json!(["lrn-sign-every-release-tag-db0aad", "live", 2, "shop"]),
            json!(["lrn-indent-with-tabs-64b947", "held", 1, "shop"]),
        ];
        assert_eq!(notes, expected);

        world.run(&["notes", "accept", "64b947", "29945b"]);
        world.run(&["pause"]);
        let payload = with(
            world.payload("SessionStart", "next"),
            json!({"cwd": "/srv/shop"}),
        );
        let recalled = world.hook_with(&[], payload.to_string());
        assert_has(
            &recalled,
            &[RULE, "Indent with tabs.", "Deploy only on weekdays."],
        );
        let (to_agent, to_person) = recalled.split_once("systemMessage").unwrap();
        assert_lacks(to_agent, &["Squash"]);
        assert_has(to_person, &["took “Squash"]);
    }
}

#[test]
fn a_call_that_was_cut_off_is_charged_and_made_again() {
    for release in RELEASES {
        let world = released_world(release, "cut-off");
        world.answers(&[create(RULE)]);
        world.drain();
        assert_eq!(world.outcomes(), ["fail_interrupted", "ok"]);
        assert_eq!(world.charged(), 2);
        assert_eq!(world.notes().len(), 1);
    }
}

#[test]
fn a_saved_answer_is_stored_and_not_bought_again() {
    for release in RELEASES {
        let cases: [(&str, &[&str]); 3] = [
            ("answered", &["ok"]),
            ("half-settled", &["ok"]),
            ("unstored", &["fail_store", "ok"]),
        ];
        for (home, outcomes) in cases {
            let world = released_world(release, home);
            world.drain();
            assert_eq!(world.outcomes(), outcomes, "{home}");
            assert_eq!(world.calls(), 0, "{home}");
            assert_eq!(world.charged(), 1, "{home}");
            assert_eq!(world.queued(), [""; 0], "{home}");
            assert_eq!(listed(&world, &["list"])[0]["title"], RULE, "{home}");
        }
    }
}

#[test]
fn installed_hooks_and_units_still_work() {
    for release in RELEASES {
        let world = released_world(release, "in-use");
        assert_has(
            &world.run(&["doctor"]),
            &["registered for claude, codex, copilot", "Healthy"],
        );

        let unit = read(
            world
                .home
                .join(".config/systemd/user/reflect-drain.service"),
        );
        let start = unit
            .lines()
            .find_map(|line| line.strip_prefix("ExecStart="))
            .unwrap();
        assert!(
            world
                .program("sh")
                .args(["-c", start])
                .output()
                .unwrap()
                .status
                .success()
        );
        assert_eq!(world.calls(), 2);

        for (file, command) in [
            (
                ".claude/settings.json",
                "/hooks/PreCompact/0/hooks/0/command",
            ),
            (".codex/hooks.json", "/hooks/PreCompact/0/hooks/0/command"),
            (
                ".copilot/hooks/reflect-drain.json",
                "/hooks/preCompact/0/bash",
            ),
        ] {
            let settings: Value = serde_json::from_str(&read(world.home.join(file))).unwrap();
            let mut shell = world.program("sh");
            shell.args(["-c", settings.pointer(command).unwrap().as_str().unwrap()]);
            let harness = file[1..].split('/').next().unwrap();
            World::pipe(shell, world.payload("PreCompact", harness).to_string());
        }
        assert_eq!(world.queued(), ["claude", "codex", "copilot"]);
    }
}

#[test]
fn doctor_says_that_install_would_add_the_newer_hooks() {
    let world = released_world(RELEASES[0], "in-use");
    assert_has(&world.run(&["doctor"]), &["`install` would add", "Healthy"]);
    world.run(&["install", "--scheduler", "systemd"]);
    assert_lacks(&world.run(&["doctor"]), &["would add"]);
    let settings = read(world.home.join(".claude/settings.json"));
    assert_has(&settings, &["UserPromptSubmit", "SubagentStart"]);
}

#[test]
fn an_install_of_the_release_is_removed_whole() {
    for release in RELEASES {
        let world = released_world(release, "in-use");
        world.run(&["uninstall"]);
        assert_eq!(
            read(world.home.join(".claude/settings.json")),
            "{\"model\": \"opus\"}\n"
        );
        for folder in [".config", ".copilot"] {
            assert_eq!(tree(world.home.join(folder)).len(), 0, "{folder}");
        }

        let world = released_world(release, "launchd");
        assert_eq!(tree(world.home.join("Library")).len(), 2);
        world.run(&["uninstall"]);
        assert_eq!(tree(world.home.join("Library")).len(), 0);
    }
}

#[test]
#[cfg(feature = "guards")]
fn guards_go_on_from_what_their_sessions_have_seen() {
    let world = released_world("babb0cf", "guarded");
    let call = |session: &str, line: &str| {
        let tool = json!({"tool_name": "Bash", "tool_input": {"command": line}});
        let payload = with(world.payload("PreToolUse", session), tool);
        world.hook_with(&[], payload.to_string())
    };
    assert_has(
        &call("reminded", "git push --force"),
        &["Never force a push"],
    );
    assert_eq!(call("reminded", "npm install"), "");
    assert_has(&call("next", "npm install"), &["Use pnpm, never npm"]);
}

#[test]
fn a_session_keeps_its_notes_and_its_events() {
    let world = released_world("babb0cf", "guarded");
    let totals = world.json(&["notes", "stats"]);
    assert_eq!(
        (&totals["given"], &totals["reminded"], &totals["taught"]),
        (&json!(2), &json!(1), &json!(1))
    );

    std::fs::remove_file(world.home.join("shop/AGENTS.md")).unwrap();
    let resume = with(
        world.payload("SessionStart", "reminded"),
        json!({"source": "resume"}),
    );
    let told = world.hook_with(&[], resume.to_string());
    assert_has(&told, &[RULE]);
    assert_lacks(&told, &["pnpm", "force"]);
}

#[test]
fn a_session_that_was_switched_off_stays_unsent() {
    let world = released_world("babb0cf", "guarded");
    world.enqueue("private");
    world.drain();
    assert_eq!(world.outcomes().last().unwrap(), "skip_disabled");
    assert_eq!(world.calls(), 0);
}

#[test]
fn every_profile_and_mcp_server_of_an_install_is_removed() {
    let world = released_world("babb0cf", "guarded");
    world.run(&["uninstall"]);
    for (path, text) in tree(&world.home) {
        let is_ours = [".reflect", "shop", "bin"]
            .iter()
            .any(|folder| path.starts_with(world.home.join(folder)));
        assert!(
            is_ours || !text.contains("reflect-drain"),
            "{}",
            path.display()
        );
    }
}
