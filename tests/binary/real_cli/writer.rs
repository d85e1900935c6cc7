//! The real `claude` as a writer: what it may do, and how its faults are read.

use super::{CLAUDES, real_world};
use crate::support::mock_api::{MockApi, Step};
use crate::support::*;

#[track_caller]
fn drain_to_one_note(world: &World, claude: &str) {
    world.drain();
    assert_eq!(
        world.outcomes().join(" "),
        "ok",
        "{claude}: {}",
        world.log()
    );
    assert_eq!(world.notes().len(), 1, "{claude}: {}", world.log());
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
        drain_to_one_note(&world, claude);
        let [request] = &api.take_requests()[..] else {
            panic!("{claude}: not one request")
        };
        println!("{claude}: the request has {} bytes", request.len());
        assert!(
            request.len() < 9_000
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
        drain_to_one_note(&world, claude);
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
