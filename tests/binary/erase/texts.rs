//! Erasing a text.

use super::*;
use crate::hub::rules;

#[test]
fn a_password_goes_from_every_file_and_the_rules_and_the_spend_stay() {
    let world = World::new();
    spread_the_secret(&world);
    let places = files_with(&world, &SECRET_WORDS).join("\n");
    #[rustfmt::skip]
    assert_has(&places, &[
        "documents/", "archived/", "review/", "candidates/", ".entities.yaml", "cursors/", "note-changes.jsonl",
        "notes.sqlite", "errors.json", "status/", "drain.log", "drain-cost.jsonl",
    ]);
    let (spent, notes) = (spend(&world), listed(&world, &["list", "--all"]).len());
    assert_eq!(spent["calls"], 4, "{spent}");

    let said = world.run(&["erase", SECRET, "--yes"]);
    assert_has(
        &said,
        &["Erased on this machine", "transcripts", "provider"],
    );
    assert_lacks(&said.to_lowercase(), &["zebr", "still in"]);
    assert_nowhere(&world, &SECRET_WORDS);
    assert_eq!(spend(&world), spent);
    assert_eq!(listed(&world, &["list", "--all"]).len(), notes);
    assert_has(
        &rules(&world, &[]).join("\n"),
        &[CORRECTION, "staging as ERASED before"],
    );

    // The session that failed is tried again, and its transcript still has the password.
    world.drain();
    assert_has(&world.prompt(), &["Never print ERASED in a log."]);
    world.exits(1, &["notes", "undo"]);
    world.hook("SessionStart", "next");
    assert_nowhere(&world, &SECRET_WORDS);
    assert_lacks(&world.log(), &["damaged"]);
}

#[test]
fn nothing_is_erased_unless_the_person_agrees() {
    let world = World::new();
    spread_the_secret(&world);
    let before = files_with(&world, &SECRET_WORDS);
    assert_has(
        &world.exits(1, &["erase", SECRET]),
        &["edit  Always sign in to staging as ERASED", "add `--yes`"],
    );
    assert_has(
        &world.answering(&["erase", SECRET], "\n"),
        &["Nothing was erased"],
    );
    assert_eq!(files_with(&world, &SECRET_WORDS), before);
    assert!(!world.state("erasures.json").exists());

    world.answering(&["erase", SECRET], "y\n");
    assert_nowhere(&world, &SECRET_WORDS);
}

#[test]
fn a_text_that_is_too_short_to_be_meant_is_refused() {
    let world = World::new();
    learn(&world, "s0", CORRECTION, &[create(CORRECTION)]);
    let before = tree(world.learnings(""));
    for text in ["e", "", "      ", "money", "a ... ... b", "*.*.*.*"] {
        assert_has(&world.exits(1, &["erase", text, "--yes"]), &["too short"]);
    }
    assert_eq!(tree(world.learnings("")), before);
}

#[test]
fn erasing_a_word_of_our_own_formats_damages_nothing() {
    let world = World::new();
    spread_the_secret(&world);
    let standing = |world: &World| {
        let counts = ["--all", "--review"].map(|flag| listed(world, &["list", flag]).len());
        let in_use = rules(world, &[]).len();
        (
            counts,
            in_use,
            spend(world),
            world.outcomes(),
            world.queued(),
        )
    };
    let before = standing(&world);
    #[rustfmt::skip]
    let words = [
        "project", "session_id", "person", "archived", "outcome", "claude", "transcript", "documents", "active",
        "cost_usd", "erased", "learning", "review", "candidate",
    ];
    for word in words {
        world.run(&["erase", word, "--yes"]);
        assert_eq!(standing(&world), before, "{word}");
    }
    world.drain();
    assert_eq!(world.outcomes().last().unwrap(), "ok");
    assert_lacks(&world.log(), &["damaged"]);
}

#[test]
fn a_saved_answer_of_a_killed_run_is_erased_and_stays_counted() {
    for point in [
        "attempt-reserved",
        "spool-created",
        "answer",
        "note",
        "journal",
    ] {
        let world = World::new();
        let said = format!("Always sign in as {SECRET} first.");
        world.answers(&[create(&said)]);
        world.queue_saying("s0", &said);
        assert!(world.drain_killed_at(point), "{point}");
        world.run(&["erase", SECRET, "--yes"]);
        assert_nowhere(&world, &SECRET_WORDS);
        assert!(world.charged() >= world.calls(), "{point}");
    }
}

#[test]
fn reflects_index_is_made_again_without_it() {
    let (world, _) = crate::reflect::handoff::world_with_reflect();
    world.run(&["notes", "add", &format!("Sign in as {SECRET}"), "--global"]);
    world.drain();
    assert_has(
        &files_with(&world, &["zebr"]).join("\n"),
        &["nano_graphrag_cache"],
    );
    world.run(&["erase", SECRET, "--yes"]);
    assert_nowhere(&world, &SECRET_WORDS);
    world.drain();
    let index = read(world.learnings("nano_graphrag_cache/indexed"));
    assert_eq!(index.lines().count(), 2);
    assert_nowhere(&world, &SECRET_WORDS);
}

#[test]
fn a_file_as_people_save_it_is_erased_in_and_a_setting_is_named() {
    let world = World::new();
    let file = |name: &str| world.learnings(&format!("documents/{name}.md"));
    write(
        file("crlf"),
        "\u{feff}---\r\nTitle: Use ZEBRACORN here\r\n---\r\nzebracorn",
    );
    write(file("damaged"), "---\ntitle: [zebracorn\n");
    write(file("latin1"), b"---\ntitle: caf\xe9 zebracorn\n---\n");
    world.clone_of("zebracorn", "git@example.com:team/shop.git");
    world.run(&["exclude", "zebracorn"]);
    let said = world.run(&["erase", "zebracorn", "--yes"]);
    assert_eq!(
        read(file("crlf")),
        "\u{feff}---\r\nTitle: Use ERASED here\r\n---\r\nERASED"
    );
    assert_eq!(
        std::fs::read(file("latin1")).unwrap(),
        b"---\ntitle: caf\xe9 ERASED\n---\n"
    );
    assert_eq!(files_with(&world, &["zebracorn"]), [".reflect/drain.toml"]);
    assert_has(&said, &["drain.toml", "never edited"]);
}

#[test]
fn a_number_that_is_also_todays_date_goes_from_the_words_and_from_no_time_or_id() {
    let mut world = World::new();
    world.set_clock("2026-03-04T10:00:00Z");
    let pin = "Never log the PIN 20260304.";
    learn(&world, FIRST_SESSION, CORRECTION, &[create(CORRECTION)]);
    let (other, ledger) = (world.notes().remove(0), world.rows().remove(0));
    learn(&world, "s1", pin, &[create(pin)]);
    let spent = spend(&world);
    world.run(&["erase", "20260304", "--yes"]);
    assert_eq!(rules(&world, &[])[0], "Never log the PIN ERASED.");
    assert_eq!(world.notes().remove(1), other);
    assert_eq!((world.rows().remove(0), spend(&world)), (ledger, spent));
    assert!(!world.state("drain.lock.d").exists());
}

#[test]
fn a_text_that_is_nowhere_is_not_reported_as_erased() {
    let world = World::new();
    learn(&world, "s0", CORRECTION, &[create(CORRECTION)]);
    let said = world.run(&["erase", "zebracorn", "--yes"]);
    assert_has(&said, &["check its spelling", "Nothing had to be removed"]);
}

#[test]
#[cfg(feature = "guards")]
fn a_guard_that_has_the_text_is_named_and_keeps_its_other_patterns() {
    let world = World::new();
    let flags = ["--command", "psql *{zebracorn,fabrikam}*", "--block"];
    crate::guard::guard(&world, "Never touch a customer's database", &flags);
    assert_has(
        &world.exits(1, &["erase", "zebracorn"]),
        &["the guard of this rule has the text"],
    );
    let before = crate::guard::verdict(&world, "psql fabrikam");
    world.run(&["erase", "zebracorn", "--yes"]);
    assert_eq!(crate::guard::verdict(&world, "psql fabrikam"), before);
    assert_ne!(crate::guard::verdict(&world, "psql other"), before);
}
