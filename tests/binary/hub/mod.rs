//! Several machines and a real PostgreSQL server. Each test starts a cluster of its own.

mod connections;
mod erase;
mod faults;
mod idle;
mod isolation;
mod jobs;
mod kills;
mod losses;
mod manual;
mod membership;
mod model;
mod notes;
mod privacy;
mod relay;
pub mod restores;
mod schema;
mod soak;
mod submitter;
mod views;

use crate::support::postgres::Postgres;
use crate::support::*;

pub const REMOTE: &str = "git@example.com:team/shop.git";

/// A cluster with the hub's schema, of which `ann` and `bob` are members. `HUB_ROUTE` may say how
/// machines reach it: through a `pooler` in transaction mode, or over `tls`.
pub fn hub() -> Postgres {
    let mut postgres = Postgres::start("fsync = off");
    match std::env::var("HUB_ROUTE").unwrap_or_default().as_str() {
        "" => {}
        "pooler" => postgres.use_pooler(
            "pool_mode = transaction\nmax_prepared_statements = 0\nserver_round_robin = 1",
        ),
        "tls" => postgres.use_tls(),
        other => panic!("there is no route `{other}`"),
    }
    with_schema(postgres)
}

/// The same on the direct route, for a test that makes its own URLs.
pub fn plain_hub() -> Postgres {
    with_schema(Postgres::start("fsync = off"))
}

pub fn with_schema(postgres: Postgres) -> Postgres {
    let owner = World::new();
    owner.run(&["hub", "init", &postgres.url("ann")]);
    owner.run(&["hub", "grant", &postgres.url("ann"), "bob"]);
    postgres
}

/// A machine with a clone of the repository `shop`, and no hub yet.
pub fn machine() -> World {
    let world = World::new();
    world.clone_of("shop", REMOTE);
    world
}

pub fn joined(postgres: &Postgres, role: &str) -> World {
    let world = machine();
    world.run(&["hub", "join", &postgres.url(role)]);
    world
}

/// A machine of `ann`'s that has the URL from its environment, and only submits and syncs.
pub fn runner(postgres: &Postgres) -> World {
    let mut world = machine();
    world
        .tune("HUB_URL", postgres.url("ann"))
        .tune("HUB_WORK", 0);
    world
}

/// Submits sessions in which the person says these things.
pub fn submit(postgres: &Postgres, said: &[&str]) {
    let runner = runner(postgres);
    for (number, said) in said.iter().enumerate() {
        runner.queue_saying(&format!("r{number}"), said);
    }
    runner.run(&["run", "--strict"]);
}

/// As if the time of every open call and of every rest had run out.
pub fn end_leases(postgres: &Postgres) {
    postgres.ask(
        "select count(*) from reflect_drain.jobs, pgmq.set_vt(reflect_drain.queue_of(lane), jobs.message, 0)
         where jobs.message is not null",
    );
}

/// The name of the pgmq queue that was made `nth`, from 1.
pub fn queue(postgres: &Postgres, nth: usize) -> String {
    postgres.ask(&format!(
        "select queue from reflect_drain.lanes order by id offset {nth} - 1 limit 1"
    ))
}

/// The job ids in the first queue, as JSON.
pub fn messages(postgres: &Postgres) -> Vec<String> {
    let sql = format!(
        "select message from pgmq.q_{} order by msg_id",
        queue(postgres, 1)
    );
    postgres.ask(&sql).lines().map(str::to_owned).collect()
}

/// The outcomes in the hub's ledger, oldest first.
pub fn outcomes(postgres: &Postgres) -> Vec<String> {
    let sql = "select body::json -> 'row' ->> 'outcome' from reflect_drain.ledger where body is not null order by revision";
    postgres.ask(sql).lines().map(str::to_owned).collect()
}

/// The calls that count against the caps, reserved or settled.
pub fn counted_calls(postgres: &Postgres) -> usize {
    postgres
        .ask("select coalesce(sum((value -> 'calls')::integer), 0) from jsonb_each(reflect_hub.lock_spending() -> 'days')")
        .parse()
        .unwrap()
}

/// The rules of the notes that `notes list` shows with these flags, sorted.
pub fn rules(world: &World, flags: &[&str]) -> Vec<String> {
    let listed = world.json(&[&["notes", "list"], flags].concat());
    let mut rules: Vec<_> = listed
        .as_array()
        .unwrap()
        .iter()
        .map(|note| note["rule"].as_str().unwrap().to_owned())
        .collect();
    rules.sort();
    rules
}

/// Everything that the database holds, as text.
pub fn dump(postgres: &Postgres) -> String {
    let output = postgres.client("pg_dump", "ann", "hub").output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

pub const NOTHING: [&str; 0] = [];
