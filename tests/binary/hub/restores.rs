//! A hub that is put back to an earlier state, from a dump or from a snapshot of its disk.

use super::notes::{add, settle_down};
use super::*;
use crate::support::postgres::succeeds;

/// The hub's database as it was at one moment.
pub enum Backup {
    Dump(String),
    /// A copy of its files, so the tables keep their OIDs.
    Snapshot(String),
}

/// Runs statements as the superuser, outside the hub's database.
pub fn administer(postgres: &Postgres, statements: &[&str]) {
    let mut psql = postgres.psql("admin", "postgres");
    for statement in statements {
        psql.args(["-c", statement]);
    }
    succeeds(&mut psql);
}

impl Backup {
    pub fn dump(postgres: &Postgres, name: &str) -> Self {
        succeeds(
            postgres
                .client("pg_dump", "ann", "hub")
                .args(["--format", "custom", "--file", name]),
        );
        Self::Dump(name.into())
    }

    pub fn snapshot(postgres: &Postgres, name: &str) -> Self {
        let disconnect =
            "select pg_terminate_backend(pid) from pg_stat_activity where datname = 'hub'";
        let drop = format!("drop database if exists {name}");
        let copy = format!("create database {name} template hub strategy file_copy");
        administer(postgres, &[disconnect, &drop, &copy]);
        Self::Snapshot(name.into())
    }

    pub fn restore(&self, postgres: &Postgres) {
        let template = match self {
            Self::Dump(_) => "template0",
            Self::Snapshot(name) => name,
        };
        let create =
            format!("create database hub owner ann template {template} strategy file_copy");
        administer(postgres, &["drop database hub (force)", &create]);
        if let Self::Dump(name) = self {
            succeeds(
                postgres
                    .client("pg_restore", "ann", "hub")
                    .args(["--dbname", "hub", name]),
            );
        }
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn after_a_restore_the_machines_give_back_the_notes_and_spend_that_the_backup_lacks() {
    let postgres = hub();
    let laptop = joined(&postgres, "ann");
    laptop.queue_sessions(1);
    laptop.drain();
    let retired_later = add(&laptop, "Use tabs.");
    laptop.drain();
    submit(&postgres, &["Always deploy on Tuesdays."]);
    let backup = Backup::dump(&postgres, "hub.dump");
    laptop.run(&["notes", "retire", &retired_later]);
    laptop.answers(&[create("Always deploy on Tuesdays.")]);
    laptop.drain();

    backup.restore(&postgres);
    assert_eq!(counted_calls(&postgres), 1);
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
fn a_snapshot_is_noticed_although_another_machine_has_written_more_since() {
    let postgres = hub();
    let (laptop, desktop) = (joined(&postgres, "ann"), joined(&postgres, "ann"));
    let edited = add(&laptop, "Use pnpm.");
    settle_down(&laptop, &desktop);
    let backup = Backup::snapshot(&postgres, "snapshot");
    laptop.run(&["notes", "edit", &edited, "--rule", "Use pnpm 9."]);
    laptop.run(&["hub", "budget", "--daily-max", "7"]);
    laptop.queue_sessions(1);
    laptop.drain();

    backup.restore(&postgres);
    desktop.run(&["notes", "edit", &edited, "--rule", "Use pnpm 10."]);
    for number in 0..9 {
        add(&desktop, &format!("Rule {number}."));
    }
    desktop.queue_saying("other", "Always deploy on Tuesdays.");
    desktop.answers(&[]);
    desktop.drain();
    settle_down(&laptop, &desktop);
    assert_eq!(rules(&desktop, &[]).len(), 11);
    assert_eq!(rules(&desktop, &["--review"]), ["Use pnpm 9."]);
    assert_eq!(
        (
            counted_calls(&postgres),
            laptop.charged(),
            desktop.charged()
        ),
        (2, 2, 2)
    );
    assert_eq!(desktop.json(&["hub", "budget"])["daily_max"], 7);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn what_is_newer_on_a_machine_survives_a_restore_once() {
    let postgres = hub();
    let (laptop, desktop) = (joined(&postgres, "ann"), joined(&postgres, "ann"));
    let [restored, kept, unmerged, guarded] =
        ["Restored.", "Kept.", "Unmerged.", "Guarded."].map(|rule| add(&laptop, rule));
    laptop.run(&["notes", "retire", &restored]);
    laptop.run(&["notes", "merge", &kept, &unmerged]);
    settle_down(&laptop, &desktop);
    let backup = Backup::dump(&postgres, "hub.dump");
    laptop.run(&["notes", "accept", &restored]);
    laptop.run(&["notes", "unmerge", &kept]);
    laptop.run(&["guards", "add", &guarded, "--command", "rm", "--block"]);
    settle_down(&laptop, &desktop);
    let newest = laptop.notes();

    backup.restore(&postgres);
    settle_down(&desktop, &laptop);
    assert_eq!(laptop.notes(), newest);
    let newcomer = joined(&postgres, "ann");
    assert_eq!(newcomer.notes(), newest);
    assert_eq!(
        rules(&newcomer, &["--all"]),
        ["Guarded.", "Kept.", "Restored.", "Unmerged."]
    );
}
