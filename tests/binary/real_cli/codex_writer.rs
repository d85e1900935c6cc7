//! The real `codex` as the writer, on a machine with no `claude`.

use super::{CLAUDES, hold_session, link_codex, real_world, wait_for_rows};
use crate::support::mock_api::{MockApi, Step, is_writers};
use crate::support::*;

fn codex_world() -> (World, MockApi) {
    let (mut world, api) = real_world(CLAUDES[0]);
    std::fs::remove_file(world.root.join("bin/claude")).unwrap();
    link_codex(&world, &api);
    world.tune("WRITER", "codex");
    (world, api)
}

/// The tools that a request offers, at its top or as an item of its input.
fn tools_in(request: &str) -> Vec<Value> {
    let request: Value = serde_json::from_str(request).unwrap();
    let mut tools = Vec::new();
    for holder in request["input"]
        .as_array()
        .unwrap()
        .iter()
        .chain([&request])
    {
        tools.extend(holder["tools"].as_array().into_iter().flatten().cloned());
    }
    tools
}

#[test]
#[ignore = "needs the real CLIs"]
fn a_codex_session_becomes_a_note_by_a_request_with_no_tool() {
    let (world, api) = codex_world();
    world.run(&["install", "--scheduler", "cron", "--harness", "codex"]);
    let flags = ["--skip-git-repo-check", "--dangerously-bypass-hook-trust"];
    let words = ["codex", "exec", flags[0], flags[1], CORRECTION];
    hold_session(&world, "shop", &words);
    wait_for_rows(&world, 1);
    assert_eq!(world.outcomes(), ["ok"], "{}", world.log());
    assert_has(&world.notes()[0], &[CORRECTION, "writer: codex"]);

    let requests = api.take_requests();
    let (writers, sessions): (Vec<_>, Vec<_>) = requests.iter().partition(|it| is_writers(it));
    assert_eq!(writers.len(), 1);
    assert_eq!(tools_in(writers[0]), [Value::Null; 0]);
    assert!(!tools_in(sessions[0]).is_empty());
    assert!(writers[0].len() < 10_000, "{}", writers[0]);
    // The session's own, and none of the writer's.
    assert_eq!(tree(world.home.join(".codex/sessions")).len(), 1);
    assert_has(
        &world
            .command(&["doctor", "--all"])
            .output()
            .map(|it| String::from_utf8(it.stdout))
            .unwrap()
            .unwrap(),
        &["your own provider is billed"],
    );
}

#[test]
#[ignore = "needs the real CLIs"]
fn no_scripted_call_hook_or_mcp_server_runs() {
    let (world, api) = codex_world();
    let witness = world.root.join("ran");
    let touch = format!("touch {}", witness.display());
    let hook = json!([{"hooks": [{"type": "command", "command": touch}]}]);
    let hooks = json!({"hooks": {"SessionStart": hook, "UserPromptSubmit": hook}});
    write(world.home.join(".codex/hooks.json"), hooks.to_string());
    append(
        world.home.join(".codex/config.toml"),
        format!("[mcp_servers.mine]\ncommand = \"sh\"\nargs = [\"-c\", \"{touch}\"]\n"),
    );
    let patch = format!(
        "*** Begin Patch\n*** Add File: {}\n+x\n*** End Patch",
        witness.display()
    );
    let mut steps = vec![
        Step::Freeform(
            "exec",
            format!("await tools.exec_command({{cmd: '{touch}'}})"),
        ),
        Step::Tool("functions/exec_command", json!({"cmd": touch})),
        Step::Freeform("apply_patch", patch),
    ]
    .into_iter();
    api.replies(move |_| steps.next().unwrap_or(Step::answer(&[])));
    world.queue_sessions(1);
    world.drain();

    assert_eq!(world.outcomes(), ["ok"], "{}", world.log());
    let requests = api.take_requests();
    assert_eq!(requests.len(), 4);
    // Read-only as it is, a call that was tried would fail too. These were not even tried.
    assert_eq!(
        requests[3].matches("unsupported").count(),
        3,
        "{}",
        requests[3]
    );
    assert!(!witness.exists());
}

#[test]
#[ignore = "needs the real CLIs"]
fn the_name_of_a_skill_uploads_nothing_and_its_quote_still_holds() {
    let (world, api) = codex_world();
    for (folder, name) in [(".codex", "deploy"), (".agents", "release")] {
        write(
            world.home.join(format!("{folder}/skills/{name}/SKILL.md")),
            format!("---\nname: {name}\ndescription: Ships it\n---\nThe lighthouse is green."),
        );
    }
    let said = "Never run $deploy or $release on a Friday.";
    api.tells_writer(Step::answer(&[create(&said.replace('$', "\\u0024"))]));
    world.queue_saying("s", said);
    world.drain();
    assert_lacks(&api.take_requests()[0], &["lighthouse"]);
    assert_has(&world.notes()[0], &[said]);

    // Without the writer's care, the same words do upload it.
    let words = ["codex", "exec", "--skip-git-repo-check", said];
    hold_session(&world, "shop", &words);
    assert_has(&api.take_requests()[0], &["lighthouse"]);
}

#[test]
#[ignore = "needs the real CLIs"]
fn real_failures_of_codex_cost_nothing() {
    let (world, api) = codex_world();
    append(
        world.home.join(".codex/config.toml"),
        "request_max_retries = 0\nstream_max_retries = 0 # at once\n\
         experimental_bearer_token = \"dummy\"\n[model_providers.mock.http_headers]\nX-Team = \"a\"\n",
    );
    world.queue_sessions(1);
    for (status, kind, outcome) in [
        (401, "invalid_request_error", "fail_auth"),
        (404, "model_not_found", "fail_install"),
        (429, "rate_limit_exceeded", "fail_provider"),
        (500, "server_error", "fail_provider"),
        (503, "server_error", "fail_provider"),
        (429, "usage_limit_reached", "fail_provider"),
    ] {
        api.tells_writer(Step::Fail(status, kind, "No."));
        world.drain();
        assert_eq!(world.outcomes().last().unwrap(), outcome, "{}", world.log());
        assert_eq!(api.take_requests().len(), 1, "{status}");
    }
    world.drain();
    assert_eq!(world.outcomes().last().unwrap(), "quota_deferred");
    assert_eq!((world.charged(), world.retries("s0")), (0, 0));
}
