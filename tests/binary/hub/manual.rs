//! The manual's examples, with this test's server in place of the one that they name.

use super::restores::administer;
use super::*;
use crate::manual::readme;
use crate::support::postgres::PASSWORD;

fn follow(world: &mut World, block: &str, url: &str) {
    for line in block.lines() {
        // The only quoted word is the URL.
        let line = match line.split('\'').collect::<Vec<_>>()[..] {
            [before, _, after] => format!("{before}{url}{after}"),
            _ => line.to_owned(),
        };
        assert_lacks(&line, &["example.com"]);
        if let Some(variable) = line.strip_prefix("export ") {
            let words = shlex::split(variable).unwrap();
            let (name, value) = words[0].split_once('=').unwrap();
            world.set(name, value);
        } else {
            let home = world.home.strip_prefix(&world.root).unwrap();
            let line = line.replace('~', &format!("/tmp/{}", home.display()));
            assert!(readme::run(world, &line).is_some(), "{line}");
        }
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn the_set_up_and_the_runner_work_as_they_are_written() {
    let postgres = Postgres::start("fsync = off");
    let blocks = readme::blocks("docs/hub.md", "sh");
    let (mut laptop, mut runner) = (machine(), machine());
    follow(&mut laptop, &blocks[0], &postgres.url("ann"));

    runner.session("ci", CORRECTION);
    follow(&mut runner, &blocks[1], &postgres.url("ann"));

    laptop.drain();
    assert_eq!((runner.calls(), laptop.calls()), (0, 1));
}

#[test]
#[ignore = "needs PostgreSQL"]
fn an_administrator_who_is_no_superuser_can_make_the_database() {
    let postgres = Postgres::start("fsync = off");
    let boss = format!("create role boss login createrole createdb password '{PASSWORD}'");
    administer(&postgres, &["drop database hub", "drop role ann", &boss]);
    let mut psql = postgres.psql("boss", "postgres");
    psql.arg("--file=-");
    let made = World::pipe(
        psql,
        readme::blocks("docs/hub.md", "sql")[0].replace('…', PASSWORD),
    );
    assert!(made.status.success(), "{made:?}");
    machine().run(&["hub", "init", &postgres.url("ann")]);
}
