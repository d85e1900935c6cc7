//! The real Gemini CLI, from a session to a note and back.

use super::{CLAUDES, hold_session, link_gemini, real_world, wait_for_rows, without_known_notes};
use crate::recall::contexts::add;
use crate::support::mock_api::{MockApi, Step, is_writers};
use crate::support::*;

fn gemini_world(flags: &[&str]) -> (World, MockApi) {
    let (mut world, api) = real_world(CLAUDES[0]);
    link_gemini(&mut world, &api);
    // Gemini withholds a key from its hooks, and so from the writer.
    let login = json!({"env": {"ANTHROPIC_API_KEY": "dummy-key"}});
    write(world.home.join(".claude/settings.json"), login.to_string());
    world.run(
        &[
            &["install", "--scheduler", "cron", "--harness", "gemini"],
            flags,
        ]
        .concat(),
    );
    (world, api)
}

/// Returns the session's last request, and the writer's.
fn session(world: &World, api: &MockApi, project: &str, words: &[&str]) -> (String, String) {
    let rows = world.rows().len();
    hold_session(world, project, &[&["gemini"], words].concat());
    wait_for_rows(world, rows + 1);
    let requests = api.take_requests().into_iter();
    let (writers, mut sessions): (Vec<_>, Vec<_>) = requests.partition(|it| is_writers(it));
    (sessions.pop().unwrap(), writers.concat())
}

#[test]
#[ignore = "needs the real CLIs"]
fn a_gemini_session_becomes_a_note_that_the_next_is_given_once() {
    let (world, api) = gemini_world(&[]);
    write(world.home.join("shop/cart.txt"), "The lighthouse is green.");
    let said = format!("{CORRECTION} See @cart.txt");
    let (request, writers) = session(&world, &api, "shop", &["-p", &said]);
    assert_has(&request, &["lighthouse"]);
    assert_lacks(&writers, &["lighthouse", "session_context"]);
    assert_has(&world.notes()[0], &[CORRECTION, "project_id: \"shop\""]);

    api.tells_writer(Step::answer(&[]));
    let (request, writers) = session(&world, &api, "shop", &["-p", "Fix the footer."]);
    assert_eq!(request.matches(CORRECTION).count(), 1);
    assert_lacks(
        &without_known_notes(&writers),
        &[CORRECTION, "hook_context"],
    );

    add(&world, "Sign every commit");
    let resume = ["--resume", "latest", "-p", "Now the header."];
    let (request, writers) = session(&world, &api, "shop", &resume);
    let counts = ["Fix the footer.", CORRECTION, "Sign every commit"];
    assert_eq!(counts.map(|it| request.matches(it).count()), [1, 1, 1]);
    assert_has(&writers, &["[person] Now the header."]);
    assert_lacks(&writers, &["[person] Fix the footer."]);

    let (request, _) = session(&world, &api, "blog", &["-p", "Fix the footer."]);
    assert_lacks(&request, &[CORRECTION]);
    assert_eq!(world.outcomes(), ["ok"; 4]);
    assert_eq!(world.errors(), [Value::Null; 0]);
}

#[test]
#[ignore = "needs the real CLIs"]
fn a_real_compression_lets_nothing_out_of_a_private_span() {
    let (world, api) = gemini_world(&[]);
    let command = "prompt = \"Draft a mail about: {{args}}\"";
    write(world.home.join(".gemini/commands/mail.toml"), command);
    let long = format!("Start. <private> {}", "filler ".repeat(3000));
    let mut sent = session(&world, &api, "shop", &["-p", &long]).1;
    let mut go_on =
        |said| sent += &session(&world, &api, "shop", &["--resume", "latest", "-p", said]).1;
    go_on("/mail the zebra");
    go_on("</private> Back to work.");
    let settings = world.home.join(".gemini/settings.json");
    let eager = "\"compressionThreshold\": 0.00001, \"name\"";
    write(&settings, read(&settings).replace("\"name\"", eager));
    go_on("Fix the footer.");

    let transcripts: String = tree(world.home.join(".gemini/tmp/shop/chats"))
        .into_values()
        .collect();
    assert_has(&transcripts, &["Thanks for the additional context"]);
    assert_has(&sent, &["[person] Fix the footer."]);
    assert_lacks(&sent, &["zebra", "[person] Done."]);
}

#[test]
#[ignore = "needs the real CLIs"]
fn gemini_calls_the_mcp_server_that_shares_a_file_with_the_hooks() {
    let (world, api) = gemini_world(&["--mcp"]);
    add(&world, "Sign every commit");
    let mut call = Some(Step::Tool(
        "mcp_reflect-drain_search",
        json!({"query": "commit"}),
    ));
    api.replies(move |request| match is_writers(request) {
        true => Step::answer(&[]),
        false => call.take().unwrap_or(Step::Say("Done.".into())),
    });
    let (request, _) = session(&world, &api, "shop", &["--yolo", "-p", "Look it up."]);
    // Once from the hook, and again in the tool's result.
    let (before, result) = request.split_once("functionResponse").unwrap();
    assert_has(before, &["Sign every commit"]);
    assert_has(result, &["Sign every commit"]);
}
