//! Making the schema, migrating it and restoring it.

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
fn an_older_schema_is_refused_and_then_migrated_whole_or_not_at_all() {
    let postgres = Postgres::start("fsync = off");
    let (world, url) = (machine(), postgres.url("ann"));
    let init = |variable, value| {
        world
            .command(&["hub", "init", &url])
            .env(variable, value)
            .output()
            .unwrap()
            .status
    };
    assert!(init("FAULT_BREAK", "last-migration").success());
    let excerpt = json!({"dialogue": format!("[person] {CORRECTION}\n"), "prompt_cap": 9000, "project": {"id": "shop", "root": "/shop"}, "speculative": false, "is_sequel": false, "shown": {"person": [CORRECTION]}});
    let job = json!({"id": "old", "writer": "extract", "is_backfill": false, "origin": {"session": "s"}, "excerpt": excerpt.to_string()});
    postgres.ask(&format!("select reflect_hub.submit('[{job}]')"));
    assert_has(
        &world.exits(1, &["hub", "join", &url]),
        &["has version 1", "hub init"],
    );

    assert_eq!(init("FAULT_KILL_AT", "migration").code(), None);
    assert_eq!(postgres.ask(VERSION), "1");
    assert_eq!(
        world.json(&["hub", "init", &url]),
        json!({"from_version": 1, "version": 2})
    );
    world.run(&["hub", "join", &url]);
    world.drain();
    assert_eq!(rules(&joined(&postgres, "ann"), &[]), [CORRECTION]);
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

#[test]
#[ignore = "needs PostgreSQL"]
fn after_a_restore_the_machines_give_back_the_notes_and_spend_that_the_backup_lacks() {
    let postgres = hub();
    let laptop = joined(&postgres, "ann");
    laptop.queue_sessions(1);
    laptop.drain();
    let retired_later = super::notes::add(&laptop, "Use tabs.");
    laptop.drain();
    submit(&postgres, &["Always deploy on Tuesdays."]);
    let succeeds = |command: &mut std::process::Command| {
        assert!(command.status().unwrap().success(), "{command:?}")
    };
    succeeds(
        postgres
            .client("pg_dump", "ann", "hub")
            .args(["--format", "custom", "--file", "hub.dump"]),
    );
    laptop.run(&["notes", "retire", &retired_later]);
    laptop.answers(&[create("Always deploy on Tuesdays.")]);
    laptop.drain();

    succeeds(postgres.psql("admin", "postgres").args([
        "-c",
        "drop database hub (force)",
        "-c",
        "create database hub owner ann",
    ]));
    succeeds(
        postgres
            .client("pg_restore", "ann", "hub")
            .args(["--dbname", "hub", "hub.dump"]),
    );
    assert_eq!(counted_calls(&postgres), 1);
    laptop.run(&["hub", "join", &postgres.url("ann")]);
    laptop.drain();
    assert_eq!(
        counted_calls(&postgres),
        3,
        "the job that waited in the backup is bought again"
    );
    assert_eq!(
        rules(&joined(&postgres, "ann"), &[]),
        ["Always deploy on Tuesdays.", CORRECTION]
    );
    assert_eq!(rules(&laptop, &["--all"]).len(), 3);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn the_hub_of_a_release_keeps_its_members_notes_spend_and_jobs() {
    let postgres = Postgres::start("fsync = off");
    let mut psql = postgres.psql("ann", "hub");
    psql.arg("--file=-");
    let laptop = released_world("babb0cf", "joined");
    let dump = read(fixture("release/babb0cf/hub.sql"));
    let loaded = World::pipe(
        psql,
        dump.replace(RECORDED_HOME, laptop.home.to_str().unwrap()),
    );
    assert!(loaded.status.success(), "{loaded:?}");

    let membership = json!({"version": 1, "url": postgres.url("ann")});
    write(laptop.state("hub/url.json"), membership.to_string());
    laptop.run(&["hub", "init", &postgres.url("ann")]);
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
