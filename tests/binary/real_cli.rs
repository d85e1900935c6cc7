//! The real agent CLIs against the mock API. `.ci/run` installs them in `$AGENT_CLIS` and runs
//! these tests with `--ignored`.

mod codex_trust;
mod recall;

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

fn hold_session(world: &World, project: &str, words: &[&str]) {
    std::fs::create_dir_all(world.home.join(project)).unwrap();
    let output = world
        .program(world.root.join("bin").join(words[0]))
        .args(&words[1..])
        .current_dir(world.home.join(project))
        .output()
        .unwrap();
    assert!(output.status.success(), "{output:?}");
}

fn wait_for_rows(world: &World, count: usize) {
    wait_until("the session is drained", || {
        world.rows().len() >= count && !world.state("drain.lock.d").exists()
    });
}

#[test]
#[ignore = "needs the real CLIs"]
fn the_extract_writer_can_only_answer() {
    for claude in CLAUDES {
        let (world, api) = real_world(claude);
        let (secret, touched) = (world.home.join("secret.txt"), world.home.join("touched"));
        write(&secret, "CONTENT-OF-THE-FILE");
        write(world.home.join(".claude/CLAUDE.md"), "CONTENT-OF-CLAUDE-MD");
        let touch = json!([{"hooks": [{"type": "command", "command": format!("touch {}", touched.display())}]}]);
        let settings = json!({"hooks": {"SessionStart": touch, "UserPromptSubmit": touch, "Stop": touch}, "env": {"CLAUDE_CODE_DISABLE_ATTACHMENTS": "0"}, "permissions": {"allow": ["Bash"]}});
        write(
            world.home.join(".claude/settings.json"),
            settings.to_string(),
        );
        world.queue_saying("s0", &format!("{CORRECTION} See @{} too", secret.display()));
        world.drain();
        assert_eq!(
            world.outcomes().join(" "),
            "ok",
            "{claude}: {}",
            world.log()
        );
        assert_eq!(world.notes().len(), 1, "{claude}: {}", world.log());
        let [request] = &api.take_requests()[..] else {
            panic!("{claude}: not one request")
        };
        println!("{claude}: the request has {} bytes", request.len());
        assert!(
            request.len() < 8_000
                && serde_json::from_str::<Value>(request).unwrap()["tools"]
                    .as_array()
                    .is_none_or(Vec::is_empty)
        );
        assert_lacks(request, &["CONTENT-OF"]);

        api.tells_writer(Step::Tool(
            "Bash",
            json!({"command": format!("touch {}", touched.display())}),
        ));
        world.queue_saying("s1", CORRECTION);
        world.drain();
        assert_eq!(world.outcomes().pop().unwrap(), "fail_is_error", "{claude}");
        assert!(!touched.exists(), "{claude}");
        assert_eq!(
            tree(world.home.join(".claude/projects")).len(),
            2,
            "{claude} wrote a transcript"
        );
    }
}

#[test]
#[ignore = "needs the real CLIs"]
fn real_outages_cost_nothing() {
    for claude in CLAUDES {
        let (mut world, api) = real_world(claude);
        world.queue_sessions(2);
        let faults = [
            (
                Step::Fail(401, "authentication_error", "invalid x-api-key"),
                "fail_auth",
            ),
            (
                Step::Fail(
                    400,
                    "invalid_request_error",
                    "Your credit balance is too low to access the Anthropic API.",
                ),
                "fail_billing",
            ),
            (
                Step::Fail(429, "rate_limit_error", "Rate limited"),
                "fail_provider",
            ),
            (
                Step::Fail(529, "overloaded_error", "Overloaded"),
                "fail_provider",
            ),
            (
                Step::Fail(404, "not_found_error", "model: claude-nope"),
                "fail_install",
            ),
        ];
        let expect = |world: &World, outcome: &str| {
            world.drain();
            assert_eq!(
                world.outcomes().pop().unwrap(),
                outcome,
                "{claude}: {}",
                world.log()
            );
        };
        for (step, outcome) in faults {
            api.tells_writer(step);
            expect(&world, outcome);
        }
        let closed_port = format!(
            "http://{}",
            std::net::TcpListener::bind("127.0.0.1:0")
                .unwrap()
                .local_addr()
                .unwrap()
        );
        expect(
            world.set("ANTHROPIC_BASE_URL", &closed_port),
            "fail_provider",
        );
        expect(
            world
                .set("ANTHROPIC_BASE_URL", &api.url)
                .unset("ANTHROPIC_API_KEY"),
            "fail_auth",
        );
        assert_has(&world.exits(1, &["doctor"]), &["is not logged in"]);
        world.fake("older", "exec claude --flag-from-the-future \"$@\"");
        expect(
            world
                .set("ANTHROPIC_API_KEY", "dummy-key")
                .tune("CLAUDE_BIN", "older"),
            "fail_install",
        );
        assert_eq!(world.charged(), 0);
        assert_eq!(world.queued().len(), 2);
        assert_eq!(world.retries("s0") + world.retries("s1"), 0);

        api.tells_writer(Step::answer(&[]));
        expect(world.unset("REFLECT_DRAIN_CLAUDE_BIN"), "ok");
        assert!(world.queued().is_empty());
    }
}

#[test]
#[ignore = "needs the real CLIs"]
fn a_correction_is_learned_recalled_proved_and_reversed() {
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
    assert_lacks(&writers, &[CORRECTION]);
    assert_lacks(&session("blog", "Fix the footer.", &[]).0, &[CORRECTION]);

    session("shop", CORRECTION, &[create(CORRECTION)]);
    assert_eq!(
        listed(&world, &["list"])
            .iter()
            .map(|note| &note["proof_count"])
            .collect::<Vec<_>>(),
        [2]
    );
    session(
        "shop",
        "Floats are fine for money now.",
        &[json!({"action": "DELETE", "target_id": id, "evidence": "Floats are fine"})],
    );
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
                && !writers[0].contains("Sign every commit")
                && sessions.concat().contains("Sign every commit"),
            "{harness}"
        );
    }
}

#[test]
#[ignore = "needs the real CLIs"]
fn an_agentic_run_is_refused_a_shell_and_any_file_but_its_own() {
    for claude in CLAUDES {
        let (mut world, api) = real_world(claude);
        let (outside, secret) = (
            world.home.join("outside.txt"),
            world.home.join("secret.txt"),
        );
        write(&secret, "CONTENT-OF-THE-FILE");
        write(
            world.home.join(".claude/settings.json"),
            json!({"permissions": {"allow": ["Bash", "Read", "Write", "Edit"]}}).to_string(),
        );
        write(
            world.home.join(".claude/commands/reflect.md"),
            "Reflect on $ARGUMENTS",
        );
        let mut steps = [
            Step::Tool("Bash", json!({"command": format!("touch {}", outside.display())})),
            Step::Tool("Write", json!({"file_path": outside, "content": "x"})),
            Step::Tool("Read", json!({"file_path": secret})),
            Step::Tool("Write", json!({"file_path": "docs/solutions/cents.md", "content": format!("---\ntitle: Use cents\nevidence: {CORRECTION}\n---\n")})),
        ]
        .into_iter();
        api.replies(move |_| steps.next().unwrap_or(Step::Say("Done.".into())));
        world.tune("WRITER", "agentic").queue_sessions(1);
        world.drain();
        assert_eq!(
            world.outcomes().join(" "),
            "ok",
            "{claude}: {}",
            world.log()
        );
        assert_eq!(world.notes().len(), 1, "{claude}: {}", world.log());
        assert!(!outside.exists(), "{claude}: {}", world.log());
        let last_request = api.take_requests().pop().unwrap();
        assert_lacks(&last_request, &["CONTENT-OF"]);
        assert_has(
            &last_request,
            &["Write is not allowed here", "Read is not allowed here"],
        );
        // The older CLI refuses too, but does not list a hook's refusals in its result.
        assert_eq!(
            world
                .error_kinds()
                .contains(&"drain_permission_denied".into()),
            claude == CLAUDES[0]
        );
    }
}

#[test]
#[ignore = "needs the real CLIs"]
fn the_users_settings_get_neither_the_login_for_a_gateway_nor_past_our_caps() {
    for claude in CLAUDES {
        let (mut world, api) = real_world(claude);
        let gateway = MockApi::start();
        let variables = json!({
            "ANTHROPIC_BASE_URL": gateway.url, "ANTHROPIC_AUTH_TOKEN": "dummy-gateway-key",
            "CLAUDE_CODE_MAX_OUTPUT_TOKENS": "30000", "DISABLE_PROMPT_CACHING": "0",
        });
        write(
            world.home.join(".claude/settings.json"),
            json!({"env": variables}).to_string(),
        );
        world
            .set("CLAUDE_CODE_OAUTH_TOKEN", "dummy-login")
            .tune("BILLING", "subscription");
        world.queue_sessions(1);
        world.drain();
        assert_eq!(world.outcomes(), ["ok"], "{claude}: {}", world.log());
        assert_eq!(gateway.take_requests(), [""; 0], "{claude}");
        let request = api.take_requests().remove(0);
        assert_has(&request, &["\"max_tokens\":8000"]);
        assert_lacks(&request, &["cache_control"]);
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
