//! The ways in which people reach a database that they rent: TLS, pasted URLs and poolers.

use super::faults::check;
use super::*;
use crate::support::postgres::{FAR_ADDRESS, PASSWORD};

/// A hub that takes only TLS, and its URL with a query in which `@` stands for the start of
/// `sslrootcert=FILE`.
fn hub_with_tls() -> (Postgres, impl Fn(&str) -> String) {
    let mut postgres = plain_hub();
    postgres.make_certificates();
    postgres.serve_tls_as("hub");
    let url = postgres.url("ann");
    let authority = format!("sslrootcert={}", postgres.path("").display());
    (postgres, move |query| {
        format!("{url}?{}", query.replace('@', &authority))
    })
}

#[test]
#[ignore = "needs PostgreSQL"]
fn tls_follows_sslmode() {
    let (mut postgres, url) = hub_with_tls();
    let (checked, unchecked) = (url("sslmode=verify-full&@ours.crt"), url("sslmode=require"));
    for (wrong, words) in [
        ("sslmode=verify-full&@other.crt", "TLS failed"),
        ("sslmode=require&@other.crt", "TLS failed"),
        ("sslmode=verify-full", "TLS failed"),
        ("sslmode=verify-full&@missing.crt", "missing.crt"),
        ("sslmode=disable", "no encryption"),
    ] {
        check(&url(wrong), "hub_refuses", &[words], &checked);
    }
    postgres.serve_tls_as("stranger");
    check(
        &checked,
        "hub_refuses",
        &["TLS failed", "not valid for name"],
        &unchecked,
    );
}

#[test]
#[ignore = "needs PostgreSQL"]
fn with_no_sslmode_another_machines_certificate_is_checked() {
    let far = |url: String| url.replace("127.0.0.1", FAR_ADDRESS);
    let advice = ["TLS failed", "`sslrootcert=FILE`", "`sslmode=prefer`"];
    let without_tls = plain_hub();
    let url = far(without_tls.url("ann"));
    check(
        &url,
        "hub_refuses",
        &advice,
        &format!("{url}?sslmode=prefer"),
    );

    let (mut postgres, url) = hub_with_tls();
    check(
        &far(url("")),
        "hub_refuses",
        &advice,
        &far(url("@ours.crt")),
    );
    let mut lax = machine();
    lax.set("PGSSLMODE", "require");
    assert_has(&lax.exits(1, &["hub", "join", &far(url(""))]), &advice);
    postgres.serve_tls_as("stranger");
    check(
        &far(url("@ours.crt")),
        "hub_refuses",
        &["not valid for name"],
        &url(""),
    );
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_pasted_url_works_and_what_is_changed_in_it_is_said() {
    let (postgres, url) = hub_with_tls();
    for (query, said) in [
        (
            "sslmode=require&channel_binding=require&@ours.crt",
            "`sslmode=verify-full` is used",
        ),
        ("sslrootcert=system", "means `sslmode=verify-full`"),
        ("sslmode=require&connect_timeout=15", "`connect_timeout`"),
        ("target_session_attrs=read-write", "`target_session_attrs`"),
        ("sslmode=require&sslnegotiation=direct", "`sslnegotiation`"),
        ("pgbouncer=true&connection_limit=1", "`pgbouncer`"),
    ] {
        let mut world = machine();
        world.set("SSL_CERT_FILE", postgres.path("ours.crt").to_str().unwrap());
        let joined = world
            .command(&["hub", "join", &url(query)])
            .output()
            .unwrap();
        assert!(joined.status.success(), "{joined:?}");
        assert_has(&String::from_utf8_lossy(&joined.stderr), &[said]);
        world.run(&["run", "--strict"]);
    }
    for query in [
        "sslmode=require&channel_binding=require",
        "sslrootcert=system",
    ] {
        assert_has(
            &machine().exits(1, &["hub", "join", &url(query)]),
            &["TLS failed"],
        );
    }
}

#[test]
#[ignore = "needs PostgreSQL and PgBouncer"]
fn any_pooler_works_and_is_left_as_it_was() {
    let left = "select (select count(*) from pg_prepared_statements),
        (select count(*) from pg_settings where source = 'session' and name not in ('application_name', 'TimeZone', 'DateStyle', 'client_encoding'))";
    for settings in [
        "",
        "pool_mode = transaction\nmax_prepared_statements = 0",
        "pool_mode = transaction\nmax_prepared_statements = 200",
    ] {
        let mut postgres = Postgres::start("fsync = off");
        // With one connection in the pool, the next client gets the one that we had.
        postgres.use_pooler(&format!("{settings}\ndefault_pool_size = 1"));
        let postgres = with_schema(postgres);
        let url = postgres.url("ann");
        let laptop = joined(&postgres, "ann");
        laptop.run(&["hub", "init", &url]);
        laptop.queue_sessions(1);
        laptop.run(&["run", "--strict"]);
        assert_eq!(rules(&joined(&postgres, "ann"), &[]), [CORRECTION]);

        let mut next_client = postgres.psql("ann", "hub");
        let seen = next_client.args(["-d", &url, "-c", left]).output().unwrap();
        let seen = String::from_utf8_lossy(&seen.stdout);
        // A pooler that keeps statements for its clients keeps pgmq's too.
        let expected = if settings.ends_with("200") {
            "|0\n"
        } else {
            "0|0\n"
        };
        assert!(seen.ends_with(expected), "{settings}: {seen}");
    }
}

#[test]
#[ignore = "needs PostgreSQL and PgBouncer"]
fn a_poolers_refusal_is_no_outage() {
    let mut postgres = plain_hub();
    postgres.use_pooler("");
    let good = postgres.url("ann");
    for (url, words) in [
        (
            good.replace(PASSWORD, &format!("{PASSWORD}x")),
            "check the role and its password",
        ),
        (good.replace("/hub", "/shop"), "no such database"),
    ] {
        check(&url, "hub_refuses", &[words], &good);
    }
}
