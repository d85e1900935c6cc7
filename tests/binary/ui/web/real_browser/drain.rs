//! The overview and the sessions.

use crate::ui::web::chromium::{Chromium, DOWN, ENTER};
use crate::ui::web::*;

#[test]
#[ignore = "needs Chromium"]
fn the_overview_shows_a_pause_in_every_header_and_has_commands_to_copy() {
    let world = World::new();
    world.answers(&[create(CORRECTION)]);
    world.queue_sessions(1);
    let server = Server::start(&world);
    let browser = Chromium::start(&world, &server);
    browser.command(
        "Emulation.setTimezoneOverride",
        json!({"timezoneId": "Asia/Tokyo"}),
    );
    browser.command(
        "Browser.grantPermissions",
        json!({"permissions": ["clipboardReadWrite", "clipboardSanitizedWrite"]}),
    );
    browser.open("overview");
    assert_has(
        &browser.text(),
        &[
            "Waiting 1 session",
            "0 of 20",
            "9:00 AM your time",
            "Needs a fix",
        ],
    );
    browser.click("Copy");
    browser.wait_for("Copied");
    assert_eq!(
        browser.eval("navigator.clipboard.readText()"),
        "reflect-drain install"
    );

    browser.click("Pause");
    browser.wait_for("While it is paused");
    world.drain();
    assert_eq!(world.calls(), 0);
    browser.open("notes");
    assert_eq!(
        browser.eval("document.querySelector('header .warn').innerText"),
        "Paused"
    );
    browser.click("Paused");
    browser.click("Resume");
    browser.wait_for("Resumed learning.");

    world.drain();
    browser.wait_for("1 of 20");
    browser.click("Show changes");
    browser.wait_for(CORRECTION);
    assert_has(
        &browser.text(),
        &["Learned this week 1 note", "$0.01 of $5.00"],
    );
    let axis = "[...document.querySelectorAll('#spend .value')].map(it => it.textContent)";
    assert_eq!(browser.eval(axis), json!(["$0.00", "$0.01", "$0.02"]));
    let heights =
        "[...document.querySelectorAll('rect')].map(it => it.getBoundingClientRect().height > 50)";
    assert_eq!(browser.eval(heights), json!([true, true]));
    browser.assert_no_complaints();
}

#[test]
#[ignore = "needs Chromium"]
fn a_session_is_found_by_its_words_and_has_its_notes_and_its_scrubbed_slice() {
    let world = World::new();
    let said = format!("{CORRECTION} Use {GITHUB_TOKEN} <private>my diary</private>");
    learn(&world, "s0", &said, &[create(CORRECTION)]);
    world.queue_saying("s1", "Never deploy on Fridays.");
    let server = Server::start(&world);
    let browser = Chromium::start(&world, &server);
    browser.open("sessions");
    browser.press("/floa");
    wait_until("the address has the search", || {
        browser.here() == "sessions?q=floa"
    });
    assert_lacks(&browser.text(), &["Fridays"]);
    browser.press(&format!("{DOWN}{ENTER}"));
    browser.wait_for("Read by the writer");
    assert_lacks(&browser.text(), &["[person]", "s0.jsonl"]);
    browser.click("Show the slice");
    browser.wait_for("[person] Never use floats");
    assert_has(&browser.text(), &["This is the slice that was sent"]);
    assert_lacks(&browser.text(), &[GITHUB_TOKEN, "my diary"]);

    world.run(&["exclude", "shop"]);
    browser.wait_for("neither sent nor shown");
    assert_lacks(&browser.text(), &["[person]", "<REDACTED"]);
    browser.click(CORRECTION);
    browser.wait_for("Learned from a session");
    assert_eq!(world.calls(), 1);
    browser.assert_no_complaints();
}

#[test]
#[ignore = "needs Chromium"]
fn a_fault_begins_with_a_capital_unless_it_begins_with_a_path() {
    let world = World::new();
    let keys = "rule: Use tabs.\nproject_id: gone\nproject_root: /gone";
    crate::recall::note(&world, "tabs", keys);
    let server = Server::start(&world);
    let browser = Chromium::start(&world, &server);
    browser.open("overview");
    assert_has(&browser.text(), &["Not installed", "/gone is gone"]);
}
