//! The browser on a machine that has a hub.

use super::client::Server;
use crate::hub::{hub, joined, outcomes, submit};
use crate::support::*;

#[test]
#[ignore = "needs PostgreSQL"]
fn it_shows_the_hubs_jobs_and_spend_and_drops_a_job() {
    let postgres = hub();
    submit(&postgres, &[CORRECTION, "Always deploy on Tuesdays."]);
    let laptop = joined(&postgres, "ann");
    joined(&postgres, "ann").tune("MAX", 1).drain();
    postgres.ask("update reflect_drain.jobs set origin = origin || '{\"trigger\": \"<script>\"}'");

    let server = Server::start(&laptop);
    wait_until("the hub has been asked", || {
        server.page("overview").contains("1 of 20")
    });
    wait_until("the job is listed", || {
        server.page("overview").contains("1 waiting, 0 in progress")
    });
    assert_has(
        &server.page("overview"),
        &["postgres://ann@127.0.0.1", "$0.01 of $5.00"],
    );
    assert_has(&server.page("queue"), &["waiting on the hub"]);
    let story = server.get("session?id=r1");
    assert_has(&story.text(), &["It is waiting on the hub", "<script>"]);
    assert_lacks(&story.body, &["<script>"]);
    let listed = laptop.json(&["queue", "list"]);
    server.submit(
        "queue",
        &[("transcript", listed[0]["transcript_path"].as_str().unwrap())],
    );
    assert_eq!(outcomes(&postgres), ["ok", "skip_dropped"]);
    assert_has(&server.page("archive"), &["Dropped by you"]);
}
