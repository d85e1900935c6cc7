//! The database keeps members apart, and a machine does not trust what the database says.

use super::restores::administer;
use super::*;

/// What psql prints for `sql` when `role` runs it, errors too.
fn tries(postgres: &Postgres, role: &str, sql: &str) -> String {
    let output = postgres
        .psql(role, "hub")
        .args(["-c", sql])
        .output()
        .unwrap();
    String::from_utf8_lossy(&[output.stdout, output.stderr].concat())
        .trim()
        .to_owned()
}

/// `ann` has a note, a row and a waiting job.
fn in_use() -> Postgres {
    let postgres = hub();
    let laptop = joined(&postgres, "ann");
    laptop.queue_sessions(1);
    laptop.drain();
    submit(&postgres, &["Always deploy on Tuesdays."]);
    joined(&postgres, "bob");
    postgres
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_member_has_no_right_to_any_table_or_to_any_function_but_the_hubs_own() {
    let postgres = in_use();
    postgres
        .psql("admin", "hub")
        .args(["-c", "grant pg_monitor to bob"])
        .status()
        .unwrap();
    let schemas = "('pgmq'::regnamespace, 'reflect_drain'::regnamespace)";
    let tables = postgres.ask(&format!("select oid::regclass from pg_class where relkind in ('r', 'S', 'v') and relnamespace in {schemas}"));
    assert_has(&tables, &["pgmq.q_lane_", "reflect_drain.notes"]);
    let mut statements = vec![
        format!("select * from pgmq.read('{}', 0, 1)", queue(&postgres, 1)),
        format!("select pgmq.purge_queue('{}')", queue(&postgres, 1)),
        "select reflect_drain.admit('eve')".into(),
        "create table reflect_hub.mine ()".into(),
        "set role ann".into(),
        "set session authorization ann".into(),
    ];
    statements.extend(
        tables
            .lines()
            .flat_map(|table| [format!("table {table}"), format!("delete from {table}")]),
    );
    for sql in statements {
        assert_has(&tries(&postgres, "bob", &sql), &["permission denied"]);
    }
    let callable = format!(
        "select count(*) from pg_proc where pronamespace in {schemas} and has_function_privilege('bob', oid, 'execute')"
    );
    assert_eq!(postgres.ask(&callable), "0");
    let unfixed = "select count(*) from pg_proc where prosecdef and proconfig is null and pronamespace = 'reflect_hub'::regnamespace";
    assert_eq!(postgres.ask(unfixed), "0");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn no_function_shows_or_changes_what_is_another_members() {
    let postgres = in_use();
    let job = postgres.ask("select id from reflect_drain.jobs");
    let note = postgres.ask("select id from reflect_drain.notes");
    let revision = postgres.ask("select revision from reflect_drain.notes");
    let row = postgres.ask("select id from reflect_drain.ledger");
    postgres.ask("insert into reflect_drain.erasures values (1, 'hers', 'Tuesdays', true)");
    let anns = || {
        let tables = [
            "jobs",
            "notes",
            "ledger",
            "days",
            "finished",
            "revisions",
            "erasures",
        ];
        let rows = tables.map(|table| {
            format!("(select jsonb_agg(it) from reflect_drain.{table} it where member = 1)")
        });
        postgres.ask(&format!("select {}, (select jsonb_agg(it) from pgmq.q_{} it), (select it from reflect_drain.members it where id = 1)", rows.join(", "), queue(&postgres, 1)))
    };
    let before = anns();
    let mut calls = vec![
        "member()".to_owned(),
        "counts()".into(),
        "jobs(0, 9)".into(),
        "rows(0, 9, 9)".into(),
        "notes(0, 9, 9999)".into(),
        "lock_spending()".into(),
        "loose_reservations()".into(),
        "news()".into(),
        "has_offers()".into(),
        "offers('[]', 9)".into(),
        "take_offers('[1]')".into(),
        "offer('x', 'x', '')".into(),
        "claim('extract', false, '{}', 9)".into(),
        format!("show_again('{}')", json!([{"id": job}])),
        format!("reserve('{job}', '', '{{\"id\": \"x\"}}', 9)"),
        format!("report('{job}', 'x', '', 'x', 9)"),
        format!("release('{row}')"),
        format!("retry('{job}')"),
        format!("withdraw('{job}')"),
        format!(
            "settle('{}')",
            json!({"job": job, "was_charged": false, "had_answer": false, "effect": "remove"})
        ),
        format!(
            "book('{}')",
            json!([{"member": 1, "id": "x", "at": "2040-01-01", "calls": 1, "tokens": 1, "usd": 1}])
        ),
        format!(
            "put_notes(0, '{}')",
            json!([{"member": 1, "id": note, "edits": [], "path": "x", "text": "Mine"}])
        ),
        "erasures('[]')".into(),
        "put_erasure('hers', '{}', false)".into(),
        format!(
            "erase_notes('{}')",
            json!([{"id": note, "revision": revision, "path": "x", "text": "Mine"}, {"id": note}])
        ),
        "powerful_members()".into(),
        "record_scrubbing('x')".into(),
        format!(
            "submit('{}')",
            json!([{"id": job, "writer": "extract", "is_backfill": false, "origin": {}, "excerpt": ""}])
        ),
        "set_budget('{\"daily_max\": 0}', '{}')".into(),
    ];
    let digest = |column, table| {
        postgres.ask(&format!(
            "select md5({column}::text) from reflect_drain.{table}"
        ))
    };
    for (kind, id, digest) in [
        ("row", &row, digest("body", "ledger")),
        ("origin", &job, digest("origin", "jobs")),
        ("excerpt", &job, digest("excerpt", "jobs")),
    ] {
        // Before bob has a job of his own with that id.
        calls.insert(0, format!("texts('{kind}', '', 9, 9999)"));
        calls.insert(
            0,
            format!(
                "replace_texts('{kind}', '{}')",
                json!([{"id": id, "text": "{}", "digest": digest}])
            ),
        );
    }
    let functions = postgres.ask("select proname from pg_proc where pronamespace = 'reflect_hub'::regnamespace and proname <> 'version'");
    for function in functions.lines() {
        assert!(
            calls
                .iter()
                .any(|call| call.starts_with(&format!("{function}("))),
            "{function} is not tried"
        );
    }
    for call in &calls {
        let sql = format!("select reflect_hub.{call}");
        let answer = tries(&postgres, "bob", &sql);
        assert_lacks(
            &answer,
            &["cents", "Tuesdays", "ann", &job, &row, "does not exist"],
        );
        assert_has(&tries(&postgres, "eve", &sql), &["is not a member"]);
    }
    assert_eq!(anns(), before);
    assert_eq!(messages(&postgres), [json!(job).to_string()]);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn each_member_has_their_own_jobs_notes_and_budget() {
    let postgres = in_use();
    let bob = joined(&postgres, "bob");
    bob.drain();
    let status = bob.json(&["status"]);
    assert_eq!(
        [
            &status["queued"],
            &status["notes"],
            &status["today"]["calls"]
        ],
        [&json!(0); 3]
    );
    assert_has(
        &bob.exits(1, &["hub", "grant", &postgres.url("bob"), "eve"]),
        &["only the owner"],
    );
    assert_has(
        &bob.exits(1, &["hub", "init", &postgres.url("bob")]),
        &["does not own this database"],
    );
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_role_that_could_read_other_members_data_is_refused_and_later_noticed() {
    let postgres = hub();
    let (laptop, owner) = (joined(&postgres, "ann"), postgres.url("ann"));
    for (number, (rights, how)) in [
        ("superuser", "is a superuser"),
        ("bypassrls", "bypasses row security"),
        ("createrole", "can make and change roles"),
        ("replication", "can copy the whole database"),
        ("in role pg_read_all_data", "has a right to all data"),
        ("in role pg_read_server_files", "files of the server"),
        ("in role ann", "is a member of ann, which owns the hub"),
        // As a provider's console makes its roles.
        (
            "noinherit in role r1",
            "is a member of r1, which bypasses row security",
        ),
    ]
    .into_iter()
    .enumerate()
    {
        administer(
            &postgres,
            &[&format!("create role r{number} login {rights}")],
        );
        assert_has(
            &laptop.exits(1, &["hub", "grant", &owner, &format!("r{number}")]),
            &[how, "CREATE ROLE"],
        );
    }
    assert_eq!(
        postgres.ask("select count(*) from reflect_drain.members"),
        "2"
    );

    // The owner may have any rights.
    administer(&postgres, &["alter role ann bypassrls createrole"]);
    laptop.run(&["hub", "init", &owner]);
    let doctor = || {
        String::from_utf8(
            laptop
                .command(&["doctor", "--all"])
                .output()
                .unwrap()
                .stdout,
        )
        .unwrap()
    };
    assert_lacks(&doctor(), &["other members"]);
    administer(&postgres, &["grant r1 to bob"]);
    assert_has(&doctor(), &["the role bob is a member of r1"]);
    administer(&postgres, &["revoke r1 from bob"]);
    assert_lacks(&doctor(), &["the role bob"]);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_revoked_member_is_shut_out_at_once_and_gets_their_data_back() {
    let postgres = hub();
    let (bob, owner) = (joined(&postgres, "bob"), postgres.url("ann"));
    bob.run(&["notes", "add", CORRECTION, "--global"]);
    bob.drain();
    let mut working = bob.start(&["hub", "work"]);
    wait_until("it has had a run", || {
        bob.log().matches("drain end").count() > 1
    });
    bob.run(&["hub", "revoke", &owner, "bob"]);
    wait_until("it has been refused", || bob.error_kinds() == ["drain_hub"]);
    assert!(!working.has_ended());
    assert_has(&bob.exits(1, &["hub", "status"]), &["is not a member"]);
    assert_has(&bob.exits(1, &["hub", "work"]), &["is not a member"]);
    assert_has(
        &bob.exits(1, &["hub", "grant", &owner, "x\"; drop role bob"]),
        &["there is no role"],
    );

    bob.run(&["hub", "grant", &owner, "bob"]);
    assert_eq!(rules(&joined(&postgres, "bob"), &[]), [CORRECTION]);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn no_id_or_name_from_the_hub_becomes_a_path() {
    let postgres = hub();
    let laptop = joined(&postgres, "ann");
    let bystander = laptop.home.join("bystander.md");
    write(&bystander, "Leave me alone.");
    let private = laptop.session("private", "The safe's code is in the drawer.");
    let machine = laptop.json(&["hub", "status"])["machine"].clone();
    let mut notes = Vec::new();
    for (number, key) in [
        "../bystander.md",
        "documents/../../bystander.md",
        bystander.to_str().unwrap(),
        "documents/a/b.md",
    ]
    .iter()
    .enumerate()
    {
        notes.push(json!({"id": format!("../../{number}"), "edits": [], "path": key, "text": format!("---\nid: ../../{number}\nrule: Rule {number}\n---\n"), "sidecar": "x"}));
    }
    notes.push(json!({"id": "damaged", "edits": [], "path": "documents/damaged.md", "text": "---\nscope: project\n---\nNo project"}));
    postgres.ask(&format!(
        "select reflect_hub.put_notes(0, '{}')",
        json!(notes)
    ));
    postgres.ask("insert into reflect_drain.notes (member, id, revision, edits, path) values (1, 'gone', 1, '{}', '../.reflect/hub/url.json')");
    submit(&postgres, &[CORRECTION, "Always deploy on Tuesdays."]);
    let origin = json!({"machine": machine, "session": "../../../escaped", "transcript": private, "trigger": "skill_refresh"});
    postgres.ask(&format!(
        "update reflect_drain.jobs set origin = '{origin}', id = '../../../escaped' || message;
         update pgmq.q_{} set message = to_jsonb('../../../escaped' || msg_id)",
        queue(&postgres, 1)
    ));

    let outside = || {
        let mut files = tree(&laptop.root);
        let inside = [laptop.state(""), laptop.learnings(""), laptop.fake_file("")];
        files.retain(|path, _| !inside.iter().any(|folder| path.starts_with(folder)));
        files
    };
    let before = outside();
    let mut limited = laptop.command(&["run"]);
    assert!(
        limited
            .env("REFLECT_DRAIN_MAX", "1")
            .output()
            .unwrap()
            .status
            .success()
    );
    assert_has(laptop.rows()[0]["transcript"].as_str().unwrap(), &["hub:"]);
    laptop.run(&["hub", "leave"]);
    laptop.drain();
    assert_eq!((outside(), laptop.calls()), (before, 2));
    assert_lacks(&laptop.prompt(), &["drawer"]);
    assert_eq!(rules(&laptop, &["--review"]), ["Rule 0", "Rule 2"]);
    assert_eq!(rules(&laptop, &[]), [CORRECTION, "Rule 1", "Rule 3"]);
    assert_eq!(laptop.error_kinds(), ["drain_note_not_synced"]);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn the_manuals_statements_delete_all_of_one_members_data() {
    let postgres = in_use();
    let mut bob = joined(&postgres, "bob");
    bob.run(&["notes", "add", "Bob likes tabs.", "--global"]);
    bob.tune("MAX", 0)
        .queue_saying("bobs", "Bob deploys on Mondays.");
    bob.drain();
    let bobs = queue(&postgres, 2);
    assert_has(&dump(&postgres), &["likes tabs", "Mondays", &bobs]);

    let (_, rest) = include_str!("../../../docs/hub.md")
        .split_once("the owner runs:\n\n```sql")
        .unwrap();
    postgres.ask(rest.split_once("```").unwrap().0);
    let left = dump(&postgres);
    assert_lacks(&left, &["likes tabs", "Mondays", &bobs]);
    assert_has(&left, &["Tuesdays", CORRECTION]);
}
