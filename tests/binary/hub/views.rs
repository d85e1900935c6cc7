//! Every view shows the hub's jobs and spend, whichever machine they come from.

use super::*;

/// One job of another machine's is done, and the job of the session `waiting-one` waits.
fn busy() -> (Postgres, World) {
    let postgres = hub();
    let (laptop, mut other) = (joined(&postgres, "ann"), joined(&postgres, "ann"));
    other.queue_saying("finished-one", CORRECTION);
    other.queue_saying("waiting-one", "Always deploy on Tuesdays.");
    other.tune("MAX", 1).drain();
    (postgres, laptop)
}

#[test]
#[ignore = "needs PostgreSQL"]
fn each_command_shows_them_without_a_run() {
    let (postgres, laptop) = busy();
    let url = format!("postgres://ann@127.0.0.1:{}/hub", postgres.port);
    for (command, words) in [
        ("cost", &["TOTAL 1 1K", "0.01"][..]),
        (
            "status",
            &[
                "Sessions 1 waiting",
                &url,
                "Calls today 1 of 20",
                "$0.01 of $5.00",
            ],
        ),
        ("status --line", &["1 queued"]),
        (
            "doctor --all",
            &["hub it answers; 1 waiting", "1 of 20 calls"],
        ),
        ("queue list", &["waiting-one", "waiting on the hub"]),
        (
            "explain waiting-one",
            &["queued by stop", "It is waiting on the hub", "`extract`"],
        ),
        ("explain finished-one", &["ok:", "charged 1000 tokens"]),
        (
            "hub status",
            &[
                &url,
                "for `extract`: 1 waiting",
                "1 call, $0.01",
                "20 calls, $5.00",
            ],
        ),
    ] {
        let output = laptop
            .command(&Vec::from_iter(command.split(' ')))
            .output()
            .unwrap();
        assert_has(&String::from_utf8(output.stdout).unwrap(), words);
    }
    assert_eq!((laptop.calls(), laptop.rows().len()), (0, 1));
}

#[test]
#[ignore = "needs PostgreSQL"]
fn while_the_hub_is_down_they_show_what_it_last_said() {
    let (mut postgres, laptop) = busy();
    laptop.run(&["status"]);
    postgres.crash();
    let output = laptop.command(&["status"]).output().unwrap();
    assert_has(
        &String::from_utf8(output.stdout).unwrap(),
        &["Not healthy", "1 waiting", "as last seen", "1 of 20"],
    );
    assert_has(
        &String::from_utf8(output.stderr).unwrap(),
        &["cannot be reached"],
    );

    laptop.queue_saying("private-one", CORRECTION);
    laptop.run(&["queue", "drop", "private-one"]);
    assert_has(
        &laptop.exits(1, &["queue", "drop", "waiting-one"]),
        &["cannot be reached"],
    );
}

#[test]
#[ignore = "needs PostgreSQL"]
fn any_machine_can_drop_a_job_and_retry_it() {
    let (postgres, laptop) = busy();
    assert_has(
        &laptop.run(&["queue", "drop", "waiting-one"]),
        &["1 session moved"],
    );
    assert_eq!(
        laptop.json(&["queue", "list", "--poison"])[0]["archived"]["outcome"],
        "skip_dropped"
    );
    laptop.drain();
    assert_eq!(laptop.calls(), 0);
    joined(&postgres, "ann").run(&["queue", "retry", "--all"]);
    laptop.drain();
    assert_eq!(outcomes(&postgres), ["ok", "skip_dropped", "ok"]);
}
