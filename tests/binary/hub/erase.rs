//! `erase` with a hub and a second machine.

use super::notes::{add, settle_down};
use super::restores::Backup;
use super::*;
use crate::erase::{
    LATER_SESSION, SECRET, SECRET_WORDS, assert_nowhere, files_with, id_of, spend,
    spread_the_secret,
};

/// Two machines of `ann`'s. They and the hub have the secret, also in a job that waits and in an offer.
fn with_the_secret(postgres: &Postgres) -> (World, World) {
    let laptop = joined(postgres, "ann");
    spread_the_secret(&laptop);
    laptop.run(&[
        "notes",
        "share",
        id_of(&laptop, "Always sign").as_str().unwrap(),
    ]);
    let mut desktop = joined(postgres, "ann");
    desktop.tune("HUB_WORK", 0);
    let prompt = desktop.payload("UserPromptSubmit", "reading-there");
    desktop.hook_with(
        &[],
        with(prompt, json!({"prompt": "Sign in to staging."})).to_string(),
    );
    desktop.queue_saying("waiting", &format!("Never paste {SECRET} into a ticket."));
    desktop.drain();
    assert_has(
        &dump(postgres),
        &["Never paste Zebracorn", "Rotate Zebracorn"],
    );
    assert!(files_with(&desktop, &SECRET_WORDS).len() > 5);
    (laptop, desktop)
}

#[track_caller]
fn assert_not_on(postgres: &Postgres, words: &[&str]) {
    let dump = dump(postgres).to_lowercase();
    let has_one = |line: &&str| words.iter().any(|word| line.contains(word));
    assert_eq!(Vec::from_iter(dump.lines().filter(has_one)), NOTHING);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_password_goes_from_the_hub_and_the_other_machine_and_a_restore_does_not_bring_it_back() {
    let postgres = with_schema(Postgres::start("fsync = off\nlog_statement = all"));
    let (mut laptop, desktop) = with_the_secret(&postgres);
    laptop.tune("HUB_WORK", 0).drain();
    let backup = Backup::dump(&postgres, "hub.dump");
    let (spent, calls) = (spend(&laptop), counted_calls(&postgres));
    let (notes, log) = (rules(&laptop, &["--all"]).len(), postgres.log());
    assert_has(&log, &["Zebracorn"]);

    assert_has(
        &laptop.run(&["erase", SECRET, "--yes"]),
        &["and on the hub"],
    );
    assert_nowhere(&laptop, &SECRET_WORDS);
    assert_not_on(&postgres, &SECRET_WORDS);
    assert_lacks(&postgres.log()[log.len()..].to_lowercase(), &SECRET_WORDS);
    assert_eq!((spend(&laptop), counted_calls(&postgres)), (spent, calls));

    desktop.drain();
    assert_nowhere(&desktop, &SECRET_WORDS);
    settle_down(&laptop, &desktop);
    assert_eq!(rules(&desktop, &["--all"]).len(), notes);

    backup.restore(&postgres);
    for command in ["status", "doctor"] {
        desktop.command(&[command]).output().unwrap();
    }
    desktop.drain();
    settle_down(&laptop, &desktop);
    assert_not_on(&postgres, &SECRET_WORDS);
    for machine in [&laptop, &desktop, &joined(&postgres, "ann")] {
        assert_nowhere(machine, &SECRET_WORDS);
        assert_eq!(rules(machine, &["--all"]).len(), notes);
    }

    laptop.tune("HUB_WORK", 1).drain();
    assert_has(&laptop.prompt(), &[" ERASED in"]);
}

/// The hub and the other machine know such a note by an alias, which the erasure does not change.
#[test]
#[ignore = "needs PostgreSQL"]
fn a_note_whose_name_was_kept_from_the_hub_stays_one_note() {
    let postgres = hub();
    let (laptop, desktop) = (joined(&postgres, "ann"), joined(&postgres, "ann"));
    let pattern = "[[secret]]\nclass = \"name\"\npattern = 'sign-in-as'";
    write(laptop.state("drain.toml"), pattern);
    add(&laptop, "Sign in as zebracorn");
    laptop.drain();
    desktop.drain();
    assert_has(&desktop.notes().concat(), &["unnamed-note"]);

    laptop.run(&["erase", "zebracorn", "--yes"]);
    for machine in [&desktop, &laptop, &desktop] {
        machine.drain();
    }
    for machine in [&laptop, &desktop] {
        assert_eq!(rules(machine, &["--all"]), ["Sign in as ERASED"]);
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_session_and_a_project_go_from_the_hub_and_the_other_machine() {
    let postgres = hub();
    let (mut laptop, desktop) = with_the_secret(&postgres);
    laptop.tune("HUB_WORK", 0);
    laptop.run(&["notes", "add", "Sign commits", "--global"]);
    let calls = counted_calls(&postgres);
    for (target, gone) in [
        (
            ["--session", LATER_SESSION],
            &[LATER_SESSION, "before a deploy", "sign-in-to"][..],
        ),
        (
            ["--project", "shop"],
            &["5e55a0aa", "zebr", "floats", "made-up"],
        ),
    ] {
        laptop.run(&[&["erase", "--yes"][..], &target].concat());
        settle_down(&desktop, &laptop);
        assert_not_on(&postgres, gone);
        assert_nowhere(&laptop, gone);
        assert_nowhere(&desktop, gone);
    }
    assert_eq!(rules(&desktop, &["--all"]), ["Sign commits"]);
    assert_eq!(counted_calls(&postgres), calls);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn an_erasure_that_is_killed_or_cannot_reach_the_hub_is_finished_later() {
    let mut postgres = hub();
    let (laptop, desktop) = (joined(&postgres, "ann"), joined(&postgres, "ann"));
    let points = ["erase-finished-here", "erase-hub-told", "erase-hub-texts"];
    for (number, point) in points.into_iter().enumerate() {
        let secret = format!("zebracorn{number}");
        add(&laptop, &format!("Sign in as {secret} on day {number}"));
        settle_down(&laptop, &desktop);
        let mut erase = laptop.command(&["erase", &secret, "--yes"]);
        let killed = erase.env("FAULT_KILL_AT", point).output().unwrap();
        assert_eq!(killed.status.code(), None, "{point}");
        laptop.run(&["erase", &secret, "--yes"]);
        assert_not_on(&postgres, &[&secret]);

        assert!(desktop.drain_killed_at("erase-written"));
        desktop.drain();
        assert_nowhere(&desktop, &[&secret]);
    }

    add(&laptop, "Sign in as quixotl");
    settle_down(&laptop, &desktop);
    postgres.crash();
    assert_has(
        &laptop.exits(1, &["erase", "quixotl", "--yes"]),
        &["the hub still has it"],
    );
    assert_nowhere(&laptop, &["quixotl"]);
    postgres.resume();
    // The other machine changes the note before it has heard of the erasure.
    desktop.run(&[
        "notes",
        "pin",
        id_of(&desktop, "Sign in as quix").as_str().unwrap(),
    ]);
    settle_down(&desktop, &laptop);
    settle_down(&laptop, &desktop);
    assert_not_on(&postgres, &["quixotl"]);
    for machine in [&laptop, &desktop] {
        assert_nowhere(machine, &["quixotl"]);
        assert_eq!(rules(machine, &["--all"]).len(), 4);
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn one_members_erasure_leaves_anothers_notes() {
    let postgres = hub();
    let (ann, bob) = (joined(&postgres, "ann"), joined(&postgres, "bob"));
    for machine in [&ann, &bob] {
        add(machine, "Sign in as zebracorn");
        machine.drain();
    }
    ann.run(&["erase", "zebracorn", "--yes"]);
    bob.drain();
    assert_eq!(
        rules(&joined(&postgres, "bob"), &[]),
        ["Sign in as zebracorn"]
    );
    assert_eq!(rules(&bob, &[]), ["Sign in as zebracorn"]);
}
