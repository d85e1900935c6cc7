//! Making the schema, migrating it and restoring it.

use super::notes::settle_down;
use super::restores::Backup;
use super::*;
use crate::support::released::{RECORDED_HOME, released_world};

const VERSION: &str = "select version from reflect_drain.hub";

#[test]
#[ignore = "needs PostgreSQL"]
fn init_needs_no_extension_and_keeps_what_is_there_when_it_is_run_again() {
    let postgres = hub();
    assert_eq!(postgres.ask("select extname from pg_extension"), "plpgsql");
    submit(&postgres, &[CORRECTION]);
    let laptop = joined(&postgres, "ann");
    assert_has(
        &laptop.run(&["hub", "init", &postgres.url("ann")]),
        &["already"],
    );
    laptop.drain();
    assert_eq!(outcomes(&postgres), ["ok"]);
    joined(&postgres, "bob");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_client_that_is_too_old_says_so_and_changes_nothing() {
    let postgres = hub();
    let laptop = joined(&postgres, "ann");
    postgres.ask("update reflect_drain.hub set version = 99");
    laptop.queue_sessions(1);
    for command in [
        &["run", "--strict"][..],
        &["doctor"],
        &["hub", "init", &postgres.url("ann")],
    ] {
        assert_has(
            &laptop.exits(1, command),
            &["too old for the hub", "upgrade"],
        );
    }
    assert_eq!(
        (postgres.ask(VERSION), laptop.queued().len()),
        ("99".into(), 1)
    );
}

#[test]
#[ignore = "needs PostgreSQL"]
fn init_leaves_a_database_alone_in_which_something_else_uses_pgmq() {
    let postgres = Postgres::start("fsync = off");
    postgres.ask("create schema pgmq");
    assert_has(
        &machine().exits(1, &["hub", "init", &postgres.url("ann")]),
        &["a database of its own"],
    );
    assert_eq!(postgres.ask("select to_regnamespace('reflect_drain')"), "");
}

/// A machine of the last release, whose hub is this one.
fn released_machine(postgres: &Postgres, name: &str) -> World {
    let world = released_world("babb0cf", name);
    let membership = json!({"version": 1, "url": postgres.url("ann")});
    write(world.state("hub/url.json"), membership.to_string());
    world
}

fn load(postgres: &Postgres, dump: &str, home: &std::path::Path) {
    let mut psql = postgres.psql("ann", "hub");
    psql.arg("--file=-");
    let dump = read(fixture("release/babb0cf").join(dump));
    let loaded = World::pipe(psql, dump.replace(RECORDED_HOME, home.to_str().unwrap()));
    assert!(loaded.status.success(), "{loaded:?}");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn the_hub_of_a_release_keeps_its_members_notes_spend_and_jobs() {
    let postgres = Postgres::start("fsync = off");
    let laptop = released_machine(&postgres, "joined");
    load(&postgres, "hub.sql", &laptop.home);
    laptop.run(&["hub", "init", &postgres.url("ann")]);
    assert_eq!(
        postgres.ask("select project ->> 'id' from reflect_drain.jobs"),
        "shop"
    );
    laptop.answers(&[create("Deploy only on weekdays.")]);
    laptop.run(&["run", "--strict", "--force"]);
    assert_eq!((laptop.calls(), counted_calls(&postgres)), (1, 2));

    let all = [
        "Deploy only on weekdays.",
        "Indent with tabs.",
        "Sign every release tag.",
    ];
    assert_eq!(rules(&laptop, &["--all"]), all);
    assert_eq!(rules(&joined(&postgres, "ann"), &[]), all);
    assert_eq!(rules(&joined(&postgres, "bob"), &[]), NOTHING);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn an_older_schema_is_refused_and_then_migrated_whole_or_not_at_all() {
    let postgres = Postgres::start("fsync = off");
    let desktop = released_machine(&postgres, "desktop");
    load(&postgres, "pair.sql", &desktop.home);
    let url = postgres.url("ann");
    // Without the lines that differ in each dump.
    let held = || {
        Vec::from_iter(
            dump(&postgres)
                .lines()
                .filter(|it| !it.contains("restrict "))
                .map(str::to_owned),
        )
    };
    let here = || {
        (
            tree(desktop.learnings("")),
            read(desktop.state("hub/notes.json")),
        )
    };
    let before = (held(), here());
    assert_has(
        &desktop.exits(1, &["run", "--strict"]),
        &["has version 2", "hub init"],
    );
    for point in ["migration", "migration-functions"] {
        let mut init = desktop.command(&["hub", "init", &url]);
        assert_eq!(
            init.env("FAULT_KILL_AT", point).status().unwrap().code(),
            None
        );
        assert_eq!((held(), here()), before, "{point}");
    }
    assert_eq!(
        desktop.json(&["hub", "init", &url]),
        json!({"from_version": 2, "version": 5})
    );

    // A release with schema 2 stops at the version, and one that is past that finds no way to the notes.
    assert_eq!(postgres.ask("select reflect_hub.version()"), "5");
    assert_eq!(
        postgres.ask("select to_regprocedure('reflect_hub.put_notes(jsonb)')"),
        ""
    );
}

#[test]
#[ignore = "needs PostgreSQL"]
fn two_machines_of_a_release_keep_all_that_they_had_not_synced() {
    let points = [
        "",
        "hub-sync-migrated",
        "sidecar-moved",
        "hub-notes-copied",
        "hub-notes-written",
        "hub-sync",
        "hub-notes-put",
    ];
    for (number, point) in points.into_iter().enumerate() {
        let postgres = Postgres::start("fsync = off");
        let [laptop, desktop] = ["laptop", "desktop"].map(|name| released_machine(&postgres, name));
        load(&postgres, "pair.sql", &laptop.home);
        laptop.run(&["hub", "init", &postgres.url("ann")]);
        if number % 2 == 0 {
            laptop.run(&["run", "--strict"]);
        }
        assert_eq!(desktop.drain_killed_at(point), !point.is_empty(), "{point}");
        for _ in 0..2 {
            settle_down(&desktop, &laptop);
        }

        let in_use = [
            "Both edited, on the laptop.",
            "Desktop added.",
            "Desktop edited.",
            "Has a mark.",
            "Laptop edited.",
            "Laptop restores.",
            "Untouched.",
            "style: Written by hand.",
        ];
        let held = "Both edited, on the desktop.";
        let mut all = [
            &in_use[..],
            &[
                held,
                "Desktop retires.",
                "Laptop deletes.",
                "Laptop retires.",
            ],
        ]
        .concat();
        all.sort_unstable();
        for world in [&desktop, &joined(&postgres, "ann")] {
            assert_eq!(rules(world, &[]), in_use, "{point}");
            assert_eq!(rules(world, &["--review"]), [held], "{point}");
            assert_eq!(rules(world, &["--all"]), all, "{point}");
            assert_lacks(&world.notes().concat(), &["REDACTED"]);
        }
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_backup_from_before_the_migration_undoes_nothing() {
    let postgres = Postgres::start("fsync = off");
    let laptop = released_machine(&postgres, "laptop");
    load(&postgres, "pair.sql", &laptop.home);
    let backup = Backup::snapshot(&postgres, "before");
    let init = ["hub", "init", &postgres.url("ann")];
    laptop.run(&init);
    laptop.run(&["run", "--strict", "--force"]);
    let before = (rules(&laptop, &[]), rules(&laptop, &["--all"]));

    // The backup is made older: before a rewording, and before a note was restored.
    backup.restore(&postgres);
    postgres.ask(
        "update reflect_drain.notes set revision = 1, text = replace(text, 'Laptop edited.', 'Laptop edits.')
             where key like 'documents/laptop-edits%';
         update reflect_drain.notes as old set revision = 2, text = new.text from reflect_drain.notes as new
             where old.key like 'archived/%laptop-restores%' and new.key like 'documents/laptop-restores%';
         delete from reflect_drain.notes where key like 'documents/laptop-restores%'",
    );
    laptop.run(&init);
    laptop.run(&["run", "--strict", "--force"]);
    let newcomer = joined(&postgres, "ann");
    assert_eq!(
        (rules(&newcomer, &[]), rules(&newcomer, &["--all"])),
        before
    );
}
