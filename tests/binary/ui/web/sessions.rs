//! The sessions' screens and the overview, as far as they need no web browser.

use super::*;

#[test]
fn a_session_is_named_by_its_project_and_first_words_with_what_it_taught_and_cost() {
    let world = World::new();
    let said = format!("{CORRECTION} Use {GITHUB_TOKEN} <private>my diary</private>");
    learn(&world, "first", &said, &[create(CORRECTION)]);
    for number in 0..30 {
        world.queue_saying(
            &format!("s{number}"),
            &format!("Never deploy on day{number}."),
        );
    }
    let server = Server::start(&world);
    let last_page = server.page("sessions?page=2");
    assert_has(&last_page, &["31 sessions", "Page 2 of 2"]);
    let all = server.page("sessions") + &last_page;
    assert_has(
        &all,
        &[
            &format!("shop{CORRECTION}"),
            "Taught 1 note$0.01",
            "day0.",
            "day29.",
        ],
    );
    assert_lacks(&all, &[GITHUB_TOKEN, "my diary", ".jsonl"]);
    for (words, count) in [
        ("flo", "1 session"),
        ("shop deploy", "30 sessions"),
        ("first", "1 session"),
        ("diary", "No session matches"),
    ] {
        assert_has(
            &server.page(&format!("sessions?{}", client::query(&[("q", words)]))),
            &[count],
        );
    }
}

#[test]
fn an_excluded_disabled_or_erased_session_shows_no_words() {
    let world = World::new();
    let erased = "5e55a0aa-1111-4111-8111-000000000001";
    for (project, session) in [
        ("vault", "excluded"),
        ("shop", "disabled"),
        ("shop", erased),
    ] {
        let transcript = world.session_in(project, session, "Never tell of the zebracorn.");
        world.run(&["queue", "add", transcript.to_str().unwrap()]);
    }
    let server = Server::start(&world);
    assert_eq!(server.page("sessions").matches("zebracorn").count(), 3);

    world.run(&["exclude", "vault"]);
    let mut hook = world.command(&["hook"]);
    hook.env("REFLECT_DISABLED", "1");
    World::pipe(hook, world.payload("SessionStart", "disabled").to_string());
    world.run(&["erase", "--session", erased, "--yes"]);

    assert_has(
        &server.page("sessions"),
        &["Private, so its words are not shown"],
    );
    assert_has(&server.page("sessions?q=tell"), &["No session matches"]);
    for screen in [
        "sessions",
        "queue",
        "session?id=excluded&slice=1",
        "session?id=disabled&slice=1",
        &format!("session?id={erased}&slice=1"),
    ] {
        assert_lacks(&server.get(screen).body, &["zebracorn"]);
    }
}

#[test]
fn a_slice_is_said_to_be_the_one_that_was_sent_only_if_it_is() {
    let world = World::new();
    world.queue_saying("s0", CORRECTION);
    let server = Server::start(&world);
    let page = || server.page("session?id=s0&slice=1");
    assert_has(&page(), &["No writer has read this slice", CORRECTION]);
    world.drain();
    assert_has(&page(), &["This is the slice that was sent on"]);
    append(
        world.transcript("s0"),
        lines(&[person("And never round up.")]),
    );
    assert_has(
        &page(),
        &["This is not the slice that was sent", "never round up"],
    );

    let ledger = world.state("drain-cost.jsonl");
    write(&ledger, read(&ledger).replace("slice_hash", "unknown"));
    assert_has(&page(), &["This may not be the slice that was sent"]);
}

#[test]
fn a_session_that_was_learned_from_leaves_the_archive() {
    let world = World::new();
    world.queue_sessions(1);
    world.run(&["queue", "drop", "s0"]);
    let server = Server::start(&world);
    assert_has(&server.page("archive"), &["Dropped by you"]);
    world.run(&["run", world.transcript("s0").to_str().unwrap()]);
    assert_has(&server.page("archive"), &["No session is set aside"]);
}

#[test]
fn the_overview_has_every_cap_and_says_truly_when_work_resumes() {
    let mut world = World::new();
    world
        .tune("MONTHLY_USD", 30)
        .tune("DAILY_TOKENS", 900)
        .tune("DEBOUNCE_SEC", 600);
    world.queue_sessions(1);
    world.replays("401-oauth.jsonl");
    world.drain();
    let server = Server::start(&world);
    assert_has(
        &server.page("overview"),
        &[
            "Spent today$0.00 of $5.00",
            "Spent this month$0.00 of $30.00",
            "Calls today0 of 20",
            "Calls in the last hour0 of 30",
            "Tokens today0 of 900",
            "Days are in UTC",
            "Learns nextonce that is fixed",
            "claude /loginCopy",
        ],
    );
    assert_has(&server.page("notes"), &["Needs a fix"]);
    assert_has(
        &server.page("session?id=s0"),
        &["It waits, and something needs a fix"],
    );
}

#[test]
fn the_overview_counts_what_was_learned_and_caught_in_the_last_week_alone() {
    let mut world = World::new();
    plain_note(&world, "old", "created: 2026-01-01\nrepeated_in: [s1]");
    plain_note(&world, "new", "created: 2026-03-08");
    let event = |day: &str, event: &str| {
        let at = format!("2026-03-{day}T12:00:00Z");
        json!({"version": 1, "ts": at, "settlement": day, "session_id": day, "event": event, "notes": ["old"]})
    };
    let events = [
        event("01", "reminded"),
        event("08", "reminded"),
        event("08", "heeded"),
        event("09", "reminded"),
        event("09", "ignored"),
    ];
    write(world.state("note-events.jsonl"), lines(&events));
    world.set_clock("2026-03-10T12:00:00Z");
    assert_has(
        &Server::start(&world).page("overview"),
        &[
            "Learned this week1 note2 in use.Rule new.",
            "Caught by guards this week2 timesThe agent heeded 1 and overrode 1. See the guards.Rule old.2×",
            "You had to repeat1 rule",
        ],
    );
}

#[test]
fn a_suggested_command_keeps_the_sandbox() {
    let world = World::new();
    let server = Server::with_flags(&world, &["--sandbox", "a box"]);
    let program = format!("reflect-drain --sandbox '{}/a box'", world.home.display());
    for screen in ["overview", "notes", "sessions"] {
        let page = server.page(screen);
        assert_has(&page, &[&program]);
        assert_lacks(
            &page,
            &[
                "reflect-drain install",
                "reflect-drain learn",
                "reflect-drain serve",
            ],
        );
    }
}
