//! The real agent CLIs against the mock API. `.ci/run` installs them in `$AGENT_CLIS` and runs
//! these tests with `--ignored`.

#[cfg(feature = "guards")]
mod agent;
mod codex_trust;
mod codex_writer;
mod exported;
mod gemini;
#[cfg(feature = "guards")]
mod guards;
#[cfg(feature = "guards")]
mod plugin;
mod recall;
#[cfg(feature = "guards")]
mod stop_hooks;
mod writer;

use std::path::PathBuf;

use crate::notes::listed;
use crate::support::mock_api::{MockApi, Step, is_writers};
use crate::support::*;

const CLAUDES: [&str; 2] = ["claude-2.1.358", "claude-2.1.100"];

fn link_cli(world: &World, package: &str, program: &str) {
    let real = PathBuf::from(std::env::var("AGENT_CLIS").expect("AGENT_CLIS is set"))
        .join(package)
        .join("node_modules/.bin")
        .join(program);
    let link = world.root.join("bin").join(program);
    let _ = std::fs::remove_file(&link);
    std::os::unix::fs::symlink(real, link).unwrap();
}

fn real_world(claude: &str) -> (World, MockApi) {
    let (mut world, api) = (World::new(), MockApi::start());
    link_cli(&world, claude, "claude");
    std::os::unix::fs::symlink(which::which("node").unwrap(), world.root.join("bin/node")).unwrap();
    for switch in [
        "DISABLE_TELEMETRY",
        "DISABLE_ERROR_REPORTING",
        "DISABLE_AUTOUPDATER",
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC",
    ] {
        world.set(switch, "1");
    }
    world
        .set("ANTHROPIC_BASE_URL", &api.url)
        .set("ANTHROPIC_API_KEY", "dummy-key")
        // Every session here is held with one prompt on a command line.
        .tune("LEARN_HEADLESS", "on");
    api.tells_writer(Step::answer(&[create(CORRECTION)]));
    (world, api)
}

fn link_codex(world: &World, api: &MockApi) {
    link_cli(world, "codex", "codex");
    let provider = format!(
        "[model_providers.mock]\nname = \"mock\"\nbase_url = \"{}/v1\"\nwire_api = \"responses\"\n",
        api.url
    );
    write(
        world.home.join(".codex/config.toml"),
        format!(
            "model_provider = \"mock\"\ncheck_for_update_on_startup = false\n[analytics]\nenabled = false\n[features]\nplugins = false\n{provider}"
        ),
    );
}

fn link_copilot(world: &mut World, api: &MockApi) {
    link_cli(world, "copilot", "copilot");
    world
        .set("COPILOT_OFFLINE", "true")
        .set("COPILOT_PROVIDER_BASE_URL", &format!("{}/v1", api.url))
        .set("COPILOT_MODEL", "gpt-4o");
}

fn link_gemini(world: &mut World, api: &MockApi) {
    link_cli(world, "gemini", "gemini");
    write(
        world.home.join(".gemini/settings.json"),
        r#"{
  // Nothing but the mock is asked.
  "security": {"auth": {"selectedType": "gemini-api-key"}, "folderTrust": {"enabled": false}},
  "general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false},
  "privacy": {"usageStatisticsEnabled": false},
  "tools": {"useRipgrep": false},
  "model": {"name": "gemini-2.5-pro"}
}
"#,
    );
    world
        .set("GEMINI_API_KEY", "dummy-key")
        .set("GOOGLE_GEMINI_BASE_URL", &api.url);
}

fn hold_session(world: &World, project: &str, words: &[&str]) {
    let output = session_output(world, project, words);
    assert!(output.status.success(), "{output:?}");
}

fn session_output(world: &World, project: &str, words: &[&str]) -> std::process::Output {
    std::fs::create_dir_all(world.home.join(project)).unwrap();
    world
        .program(world.root.join("bin").join(words[0]))
        .args(&words[1..])
        .current_dir(world.home.join(project))
        .output()
        .unwrap()
}

fn wait_for_rows(world: &World, count: usize) {
    wait_until("the session is drained", || {
        world.rows().len() >= count && !world.state("drain.lock.d").exists()
    });
}

/// Returns a writer's request without the lines of the notes that it is shown.
fn without_known_notes(request: &str) -> String {
    let lines = regex::Regex::new(r"<known_notes>\\n\{.*?</known_notes>").unwrap();
    lines.replace(request, "").into_owned()
}

#[test]
#[ignore = "needs the real CLIs"]
fn a_correction_is_learned_recalled_repeated_and_reversed() {
    let (world, api) = real_world(CLAUDES[0]);
    world.run(&["install", "--scheduler", "cron"]);
    // Returns the session's request and the writer's.
    let session = |project: &str, said: &str, actions: &[Value]| {
        api.tells_writer(Step::answer(actions));
        let rows = world.rows().len();
        hold_session(&world, project, &["claude", "-p", said]);
        wait_for_rows(&world, rows + 1);
        let (writers, sessions): (Vec<_>, Vec<_>) = api
            .take_requests()
            .into_iter()
            .partition(|request| is_writers(request));
        assert_eq!(writers.len(), 1, "{}", world.log());
        (sessions.concat(), writers.concat())
    };
    session("shop", CORRECTION, &[create(CORRECTION)]);
    let id = listed(&world, &["list"])[0]["id"].clone();

    let (request, writers) = session("shop", "Fix the footer.", &[]);
    assert_has(&request, &[CORRECTION]);
    assert_lacks(&without_known_notes(&writers), &[CORRECTION]);
    assert_lacks(&session("blog", "Fix the footer.", &[]).0, &[CORRECTION]);

    session("shop", CORRECTION, &[create(CORRECTION)]);
    assert_eq!(
        listed(&world, &["list"])
            .iter()
            .map(|note| &note["pinned"])
            .collect::<Vec<_>>(),
        [true]
    );
    session(
        "shop",
        "Floats are fine for money now.",
        &[json!({"action": "DELETE", "target_id": id, "evidence": "Floats are fine"})],
    );
    // The repeat has pinned the note, so its reversal waits.
    assert_eq!(listed(&world, &["list", "--review"])[0]["kind"], "reversal");
    world.run(&["notes", "accept", "--all"]);
    assert_lacks(&session("shop", "Fix the header.", &[]).0, &[CORRECTION]);
    assert_eq!(world.outcomes(), vec!["ok".to_owned(); 6]);
    assert_eq!(world.errors(), [Value::Null; 0]);
}

#[test]
#[ignore = "needs the real CLIs"]
fn each_harness_leads_to_a_note_with_its_end_hook_whole_or_killed() {
    for (harness, is_killed) in ["claude", "codex", "copilot"]
        .into_iter()
        .flat_map(|harness| [(harness, false), (harness, true)])
    {
        let (mut world, api) = real_world(CLAUDES[0]);
        write(world.learnings("documents/known.md"), "# Sign every commit");
        // Where `install` says to put a login, since Copilot withholds this variable from its hooks.
        write(
            world.home.join(".claude/settings.json"),
            json!({"env": {"ANTHROPIC_API_KEY": "dummy-key"}}).to_string(),
        );
        world.unset("ANTHROPIC_API_KEY").run(&[
            "install",
            "--scheduler",
            "cron",
            "--harness",
            harness,
        ]);
        let words = match harness {
            "claude" => vec!["claude", "-p", CORRECTION],
            "codex" => {
                link_codex(&world, &api);
                vec![
                    "codex",
                    "exec",
                    "--skip-git-repo-check",
                    "--dangerously-bypass-hook-trust",
                    CORRECTION,
                ]
            }
            _ => {
                link_copilot(&mut world, &api);
                vec!["copilot", "-p", CORRECTION]
            }
        };
        hold_session(
            world.set("FAULT_KILL_AT", if is_killed { "hook-handoff" } else { "" }),
            "shop",
            &words,
        );
        if is_killed {
            assert_has(
                &tree(world.state("status"))
                    .into_values()
                    .collect::<String>(),
                &["\"handoff\""],
            );
            world.run(&["run", "--scheduled"]);
        }
        wait_for_rows(&world, 1);
        assert_eq!(
            world.outcomes().join(" "),
            "ok",
            "{harness}: {}",
            world.log()
        );
        assert_eq!(world.notes().len(), 2, "{harness}: {}", world.log());
        assert_eq!(world.queued().len(), 0, "{harness}: {}", world.log());
        let (writers, sessions): (Vec<_>, Vec<_>) = api
            .take_requests()
            .into_iter()
            .partition(|request| is_writers(request));
        assert!(
            writers.len() == 1
                && !without_known_notes(&writers[0]).contains("Sign every commit")
                && sessions.concat().contains("Sign every commit"),
            "{harness}"
        );
    }
}

#[test]
#[ignore = "needs the real CLIs"]
fn a_real_job_of_one_prompt_is_not_sent() {
    let (mut world, _api) = real_world(CLAUDES[0]);
    world
        .tune("LEARN_HEADLESS", "off")
        .run(&["install", "--scheduler", "cron"]);
    hold_session(&world, "shop", &["claude", "-p", CORRECTION]);
    wait_for_rows(&world, 1);
    assert_eq!(world.outcomes(), ["skip_headless"]);
}
