//! Erasing a session or a project.

use super::*;
use crate::hub::rules;
use crate::recall::rules_in;

#[test]
fn a_session_goes_with_its_notes_and_quotes_and_is_not_learned_again() {
    let world = World::new();
    spread_the_secret(&world);
    let spent = spend(&world);
    let said = world.run(&["erase", "--session", &LATER_SESSION[..8], "--yes"]);
    assert_has(
        &said,
        &["deletes 4 notes", "edits 1 note", "1 session will never"],
    );
    assert_nowhere(
        &world,
        &[
            &LATER_SESSION[..8],
            "before a deploy",
            "sign-in-to",
            "billing",
            "rotate",
            "from now on",
        ],
    );
    assert_eq!(spend(&world), spent);
    assert_eq!(rules(&world, &[]).len(), 3);
    assert_has(
        &files_with(&world, &[FIRST_SESSION]).join("\n"),
        &["documents/"],
    );

    world.drain();
    let (calls, transcript) = (world.calls(), world.transcript(LATER_SESSION));
    append(
        &transcript,
        lines(&[person("Always use tabs, not spaces.")]),
    );
    world.enqueue(LATER_SESSION);
    world.drain();
    world.run(&["run", transcript.to_str().unwrap()]);
    world.run(&["learn", "--yes"]);
    assert_eq!(world.calls(), calls);
    assert_eq!(world.outcomes().last().unwrap(), "skip_erased");
}

#[test]
fn a_waiting_session_and_its_fork_are_never_sent() {
    let world = World::new();
    world.queue_saying(FIRST_SESSION, CORRECTION);
    world.run(&["erase", "--session", FIRST_SESSION, "--yes"]);
    assert_eq!(world.queued(), [""; 0]);
    assert_nowhere(&world, &[FIRST_SESSION]);

    let fork =
        read(world.transcript(FIRST_SESSION)).replace("\"sessionId\":\"5", "\"sessionId\":\"6");
    write(world.transcript("fork"), fork);
    world.enqueue("fork");
    world.drain();
    assert_eq!(world.calls(), 0);
}

#[test]
fn a_session_that_is_unknown_or_not_the_only_one_is_refused() {
    let world = World::new();
    world.queue_saying("5e55aa-one", CORRECTION);
    world.queue_saying("5e55aa-two", CORRECTION);
    for (name, cause) in [
        ("5e55aa", "the start of 2 sessions"),
        ("5e", "no session is known"),
        ("", "no session is known"),
        ("ffffffff", "no session is known"),
    ] {
        assert_has(
            &world.exits(1, &["erase", "--session", name, "--yes"]),
            &[cause],
        );
    }
    assert_eq!(world.queued().len(), 2);
}

/// Teaches a rule in a clone, and has a session there be given it.
fn teach_in(world: &World, folder: &str, remote: &str, session: &str, rule: &str) {
    let cwd = json!({"cwd": world.clone_of(folder, remote)});
    world.session_in(folder, session, rule);
    world.answers(&[create(rule)]);
    world.enqueue(session);
    world.drain();
    let start = world.payload("SessionStart", &format!("{session}-next"));
    world.hook_with(&[], with(start, cwd).to_string());
}

#[test]
fn a_project_goes_whole_and_its_neighbours_stay() {
    let world = World::new();
    let neighbours = [
        (
            "other/acme",
            "git@example.com:other/acme.git",
            "kept-1",
            "Always use tabs.",
        ),
        (
            "clients/acme-web",
            "git@example.com:web/site.git",
            "kept-2",
            "Never push to main.",
        ),
    ];
    for (folder, remote, session, rule) in neighbours {
        teach_in(&world, folder, remote, session, rule);
    }
    let remote = "git@example.com:hushed/acme.git";
    teach_in(
        &world,
        "clients/acme",
        remote,
        FIRST_SESSION,
        "Never mention the merger.",
    );
    teach_in(
        &world,
        "second-clone",
        remote,
        LATER_SESSION,
        "Always bill by the hour.",
    );
    world.run(&[
        "notes",
        "add",
        "Encrypt the ledgers",
        "--project",
        "clients/acme",
    ]);
    let spent = spend(&world);

    let said = world.run(&["erase", "--project", "clients/acme", "--yes"]);
    assert_has(&said, &["deletes 3 notes", "`reflect-drain exclude`"]);
    assert_nowhere(
        &world,
        &[
            &FIRST_SESSION[..8],
            &LATER_SESSION[..8],
            "merger",
            "by the hour",
            "encrypt",
            "hushed",
            "second-clone",
            "clients/acme\"",
        ],
    );
    assert_eq!(spend(&world), spent);
    for (folder, _, _, rule) in neighbours {
        assert_eq!(rules_in(&world, folder), [rule]);
    }

    let calls = world.calls();
    world.run(&["learn", "--yes"]);
    assert_eq!(world.calls(), calls);
    teach_in(
        &world,
        "clients/acme",
        remote,
        "new",
        "Always sign commits.",
    );
    assert_eq!(rules_in(&world, "clients/acme"), ["Always sign commits."]);
}

#[test]
fn nothing_is_sent_while_the_record_of_erasures_is_damaged() {
    let world = World::new();
    world.run(&["install"]);
    world.queue_sessions(1);
    write(world.state("erasures.json"), "{\"erasures\": [");
    world.drain();
    assert_eq!((world.calls(), world.queued().len()), (0, 1));
    assert_has(&world.exits(1, &["doctor"]), &["erasures.json"]);
}

#[test]
fn a_folder_that_is_gone_or_mistyped_is_never_taken_for_the_project_around_it() {
    let world = World::new();
    teach_in(
        &world,
        "shop",
        "git@example.com:a/shop.git",
        "kept",
        "Always use tabs.",
    );
    teach_in(
        &world,
        "acme",
        "git@example.com:a/acme.git",
        FIRST_SESSION,
        "Never mention the merger.",
    );
    std::fs::remove_dir_all(world.home.join("acme")).unwrap();
    let erase_from_shop = |folder: &str| {
        let mut erase = world.command(&["erase", "--project", folder, "--yes"]);
        erase.current_dir(world.home.join("shop")).output().unwrap()
    };
    for mistyped in ["acme", "../acne", "~/shop/gone", "gone/..", ""] {
        assert!(!erase_from_shop(mistyped).status.success(), "{mistyped}");
    }
    for _ in 0..2 {
        let said = String::from_utf8(erase_from_shop("../acme").stdout).unwrap();
        assert_has(&said, &["The project in ~/acme"]);
        assert_nowhere(&world, &[FIRST_SESSION, "merger"]);
        assert_eq!(rules(&world, &[]), ["Always use tabs."]);
    }
}
