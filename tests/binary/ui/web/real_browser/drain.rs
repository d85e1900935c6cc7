//! The drain's screens.

use crate::ui::web::chromium::Chromium;
use crate::ui::web::*;

#[test]
#[ignore = "needs Chromium"]
fn the_drain_is_paused_resumed_and_followed() {
    let world = World::new();
    world.queue_sessions(1);
    world.run(&[
        "errors",
        "append",
        "--source",
        "cron",
        "--kind",
        "backup",
        "--message",
        "no backup",
    ]);
    let server = Server::start(&world);
    let browser = Chromium::start(&world, &server);
    browser.open("drain");
    assert_has(
        &browser.text(),
        &[
            "1 waiting",
            "0 of 20",
            "Fix: reflect-drain install",
            "no backup",
        ],
    );
    browser.click("Acknowledge these");
    browser.wait_for("Acknowledged 1 error");
    assert_eq!(world.errors()[0]["acked"], true);

    browser.click("Pause");
    browser.wait_for("While it is paused");
    world.drain();
    assert_eq!(world.calls(), 0);
    browser.click("Resume");
    browser.wait_for("Resumed.");
    world.drain();
    browser.wait_for("1 of 20: 1 ok, 0 failed");
    assert_has(&browser.text(), &["$0.01 of $5.00", "$0.01 in all"]);
    let heights =
        "[...document.querySelectorAll('rect')].map(it => it.getBoundingClientRect().height > 100)";
    assert_eq!(browser.eval(heights), json!([true, true]));
    browser.assert_no_complaints();
}

#[test]
#[ignore = "needs Chromium"]
fn sessions_are_dropped_and_retried() {
    let world = World::new();
    world.queue_sessions(3);
    let server = Server::start(&world);
    let browser = Chromium::start(&world, &server);
    browser.open("drain");
    browser.click("Queue");
    browser.click_in("s1.jsonl", "Drop");
    browser.wait_for("Dropped 1 session");
    assert_eq!(world.queued(), ["s0", "s2"]);
    browser.click("Drop all 2");
    browser.wait_for("The queue is empty");

    browser.click("Archive");
    browser.wait_for("skip_dropped");
    browser.click_in("s2.jsonl", "Retry");
    browser.wait_for("Queued 1 session again");
    assert_eq!(world.queued(), ["s2"]);
    browser.click("Retry all 2");
    browser.wait_for("The archive is empty");
    assert_eq!((world.queued().len(), world.archive()), (3, String::new()));
    browser.assert_no_complaints();
}

#[test]
#[ignore = "needs Chromium"]
fn a_sessions_story_has_its_notes_and_its_scrubbed_slice() {
    let world = World::new();
    let said = format!("{CORRECTION} Use {GITHUB_TOKEN} <private>my diary</private>");
    learn(&world, "s0", &said, &[create(CORRECTION)]);
    let server = Server::start(&world);
    let browser = Chromium::start(&world, &server);
    browser.open("drain");
    browser.click("~/.claude/projects/shop/s0.jsonl");
    browser.wait_for("Session s0");
    assert_lacks(&browser.text(), &["[person]"]);
    browser.click("Show the scrubbed slice");
    browser.wait_for("[person] Never use floats");
    assert_lacks(&browser.text(), &[GITHUB_TOKEN, "my diary"]);
    browser.click(CORRECTION);
    browser.wait_for("writer in session s0");
    assert_eq!(world.calls(), 1);
    browser.assert_no_complaints();
}
