//! A hub that cannot be used says why, uses no retry and loses nothing. Its password goes nowhere.

use super::kills::behind_relay;
use super::relay::{Mishap, Relay};
use super::*;
use crate::support::postgres::PASSWORD;

/// Every command that meets the hub at `url` names the fault, and the session is learned from once
/// the URL is `good`.
#[track_caller]
pub fn check(url: &str, cause: &str, words: &[&str], good: &str) {
    let mut world = machine();
    world.tune("HUB_TIMEOUT", "2s");
    let joining = world.command(&["hub", "join", url]).output().unwrap();
    assert!(!joining.status.success() && !world.state("hub/url.json").exists());
    assert_has(&String::from_utf8_lossy(&joining.stderr), words);

    world
        .tune("HUB_URL", url)
        .queue_saying(&format!("s{}", fastrand::u32(..)), CORRECTION);
    let queue = read(world.queue());
    world.drain();
    let doctor = world.exits(1, &["doctor", "--json"]);
    assert_has(&doctor, &[cause]);
    let said = [
        doctor,
        world.exits(1, &["run", "--strict"]),
        world.exits(1, &["hub", "status"]),
        world.errors()[0]["message"].to_string(),
    ];
    for text in said {
        assert_has(&text, words);
        assert_lacks(&text, &[PASSWORD]);
    }
    assert_eq!(
        (read(world.queue()), world.calls(), world.rows().len()),
        (queue, 0, 0)
    );
    assert_eq!(world.error_kinds(), ["drain_hub"]);
    assert!(
        tree(&world.home)
            .values()
            .all(|text| !text.contains(PASSWORD))
    );

    world
        .tune("HUB_URL", good)
        .unset("REFLECT_DRAIN_HUB_TIMEOUT")
        .run(&["run", "--strict"]);
    assert_eq!(world.calls(), 1);
    assert_eq!(world.json(&["errors", "list"]), json!([]));
    assert_eq!(world.json(&["status"])["healthy"], true);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_wrong_url_password_role_or_database() {
    let postgres = plain_hub();
    let good = postgres.url("ann");
    let closed = std::net::TcpListener::bind("127.0.0.1:0")
        .unwrap()
        .local_addr()
        .unwrap()
        .port();
    for (url, cause, words) in [
        (
            good.replace("postgres:", "http:"),
            "hub_refuses",
            "URL is not valid",
        ),
        (
            format!("{good}?sslmod=require"),
            "hub_refuses",
            "did you mean `sslmode`",
        ),
        (
            good.replace(&postgres.port.to_string(), &closed.to_string()),
            "hub_down",
            "cannot be reached",
        ),
        (
            good.replace(PASSWORD, &format!("{PASSWORD}x")),
            "hub_refuses",
            "check the role and its password",
        ),
        (
            postgres.url("nobody"),
            "hub_refuses",
            "check the role and its password",
        ),
        (
            postgres.url("eve"),
            "hub_refuses",
            "reflect-drain hub grant",
        ),
        (
            good.replace("/hub", "/shop"),
            "hub_refuses",
            "does not exist",
        ),
        (
            good.replace("/hub", "/postgres"),
            "hub_refuses",
            "reflect-drain hub init",
        ),
        (
            format!("{good}?sslmode=require"),
            "hub_refuses",
            "TLS failed",
        ),
    ] {
        check(&url, cause, &[words], &good);
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_hub_that_hangs_at_once_or_later() {
    let postgres = hub();
    let relay = Relay::to(&postgres);
    let good = postgres.url("ann");
    relay.from("", Mishap::Freeze);
    check(
        &relay.url(&good),
        "hub_down",
        &["did not answer within 2s"],
        &good,
    );

    let (mut world, relay) = behind_relay(&postgres);
    for (done, request) in (1..).zip([
        "reflect_hub.submit",
        "reflect_hub.reserve",
        "reflect_hub.report",
        "reflect_hub.settle",
    ]) {
        world.queue_saying(&format!("s{done}"), CORRECTION);
        relay.from(request, Mishap::Freeze);
        world.tune("HUB_TIMEOUT", "2s");
        assert_has(
            &world.exits(1, &["run", "--strict"]),
            &["did not answer within 2s"],
        );
        relay.mend();
        assert_eq!(
            world
                .unset("REFLECT_DRAIN_HUB_TIMEOUT")
                .json(&["queue", "list"])[0]["retries"],
            0
        );
        world.drain();
        assert_eq!(
            (world.calls(), outcomes(&postgres)),
            (done, vec!["ok".into(); done + 1])
        );
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_password_that_is_checked_by_scram_and_needs_escapes_works() {
    let postgres = plain_hub();
    postgres.ask("set password_encryption = 'scram-sha-256'; alter role ann password 'a/b#c d'");
    let url = postgres.url("ann").replace(PASSWORD, "a%2Fb%23c%20d");
    assert_has(&machine().run(&["hub", "join", &url]), &["Joined"]);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn the_password_is_in_no_unit_hook_log_screen_or_writers_environment() {
    let postgres = hub();
    let mut world = machine();
    let url = postgres.url("ann");
    world
        .tune("HUB_URL", &url)
        .set("PLUGLY_REFLECT_MEMORY_DRAIN_HUB_URL", &url);
    world.fake("reflect", r#"env >> "$FAKE/environment""#);
    world.writer(r#"env >> "$FAKE/environment"; cat "$FAKE/stdout""#);
    world.queue_sessions(1);
    let mut shown = String::new();
    for command in [
        "install --scheduler systemd",
        "run --force",
        "config show",
        "status",
        "doctor --all",
        "hub status",
    ] {
        shown += &world.run(&Vec::from_iter(command.split(' ')));
    }
    assert_has(&shown, &["hub join"]);
    assert_lacks(&shown, &[PASSWORD]);
    assert_lacks(&read(world.fake_file("environment")), &[PASSWORD]);
    world.run(&["hub", "join", &url]);
    let mut files = tree(&world.home);
    files.retain(|_, text| text.contains(PASSWORD));
    assert_eq!(
        Vec::from_iter(files.into_keys()),
        [world.state("hub/url.json")]
    );
    let mode =
        std::os::unix::fs::MetadataExt::mode(&world.state("hub/url.json").metadata().unwrap());
    assert_eq!(mode & 0o777, 0o600);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn no_connection_is_opened_by_a_hook_a_trial_or_reflects_variable() {
    let postgres = hub();
    let relay = Relay::to(&postgres);
    let url = relay.url(&postgres.url("ann"));
    let mut world = machine();
    world.set("REFLECT_PG_DSN", &url).queue_sessions(1);
    world.drain();
    world.run(&["status"]);
    assert!(!world.state("hub").exists());

    let transcript = world.session("s1", CORRECTION);
    world.tune("HUB_URL", &url).tune("DEBOUNCE_SEC", 600);
    for event in ["SessionStart", "UserPromptSubmit", "PreToolUse"] {
        world.hook(event, "s1");
    }
    world.run(&["status", "--line"]);
    world.run(&["run", "--dry-run"]);
    world.run(&[
        "run",
        "--strict",
        "--sandbox",
        "trial",
        transcript.to_str().unwrap(),
    ]);
    assert_eq!((relay.connections(), world.calls()), (0, 2));
    world.run(&["hub", "status"]);
    assert_eq!(relay.connections(), 1);
}

#[test]
fn a_kept_url_that_cannot_be_read_stops_every_call() {
    let world = machine();
    write(
        world.state("hub/url.json"),
        format!("{{\"version\": \"{PASSWORD}\"}}"),
    );
    world.queue_sessions(1);
    let said = world.exits(1, &["run", "--strict"]);
    assert_has(&said, &["url.json cannot be read", "hub join"]);
    assert_lacks(&said, &[PASSWORD]);
    assert_eq!((world.calls(), world.queued().len()), (0, 1));
}
