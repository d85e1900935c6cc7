//! What holds on every screen.

use std::net::TcpListener;

use crate::ui::web::chromium::{Chromium, ENTER, TAB};
use crate::ui::web::pages::MARKUP;
use crate::ui::web::*;

#[test]
#[ignore = "needs Chromium"]
fn nothing_in_a_note_runs_or_loads_anything() {
    let (world, mut screens) = furnished(MARKUP);
    let outside = TcpListener::bind("127.0.0.1:0").unwrap();
    outside.set_nonblocking(true).unwrap();
    let url = format!("http://{}/", outside.local_addr().unwrap());
    let body = format!(
        "![picture]({url})\n\n<img src={url}><iframe src={url}></iframe>\n\n<style>@import '{url}'</style>"
    );
    note(&world, "loader", "title: Loader", &body);
    screens.push("note?id=loader".into());
    let server = Server::start(&world);
    let browser = Chromium::start(&world, &server);
    for screen in &screens {
        browser.open(screen);
        let found = "[window.ran, document.querySelector('body :is(script, img, iframe, style, [href^=javascript])')]";
        assert_eq!(browser.eval(found), json!([null, null]), "{screen}");
    }
    assert_has(&browser.text(), &["picture", "<iframe"]);
    assert!(outside.accept().is_err());
    browser.assert_no_complaints();
}

#[test]
#[ignore = "needs Chromium"]
fn every_screen_fits_390_pixels_and_has_both_themes() {
    let (world, screens) = furnished(&"unbroken".repeat(20));
    let server = Server::start(&world);
    let browser = Chromium::start(&world, &server);
    browser.resize(390);
    let background = || browser.eval("getComputedStyle(document.body).backgroundColor");
    browser.open("");
    let first = background();
    browser.click("Theme");
    let second = background();
    assert_ne!(first, second);
    for screen in &screens {
        browser.open(screen);
        assert_eq!(
            browser.eval("[innerWidth, document.documentElement.scrollWidth <= 390]"),
            json!([390, true]),
            "{screen}"
        );
        assert_eq!(background(), second, "{screen}");
    }
}

#[test]
#[ignore = "needs Chromium"]
fn a_note_is_retired_by_keyboard_alone_through_a_forward_and_below_a_token() {
    let world = World::new();
    plain_note(&world, "a", "");
    let mut server = Server::with_flags(&world, &["--token"]);
    server.forward();
    let browser = Chromium::start(&world, &server);
    let activate = |words: &str| {
        let is_reached = (0..40).any(|_| {
            browser.press(TAB);
            browser.eval("document.activeElement.innerText") == words
        });
        assert!(is_reached, "{words}");
        browser.press(ENTER);
    };
    browser.open("");
    browser.press("jx");
    assert_eq!(
        browser.eval("document.querySelector('[name=id]').checked"),
        true
    );
    activate("Retire");
    browser.wait_for("Retire 1 note?");
    activate("Retire 1 note");
    browser.wait_for("Retired 1 note");
    assert_eq!(world.notes_in("archived").len(), 1);
    browser.assert_no_complaints();
}

#[test]
#[ignore = "needs Chromium"]
fn a_page_follows_the_drain_the_command_line_and_an_editor_without_a_reload() {
    let world = World::new();
    for id in ["a", "b"] {
        plain_note(&world, id, "");
    }
    let server = Server::start(&world);
    let browser = Chromium::start(&world, &server);
    browser.open("notes");
    browser.eval("window.isTheSamePage = true");
    browser.fill("q", "half typed");
    browser.tick("Title a");

    learn(
        &world,
        "s0",
        CORRECTION,
        &[create(CORRECTION), create("Unsaid")],
    );
    browser.wait_for(CORRECTION);
    browser.wait_for("Inbox 1");
    world.run(&["notes", "retire", "b"]);
    browser.wait_for("Select all: 2 notes");
    plain_note(&world, "a", "tags: [edited]");
    browser.wait_for("edited");
    let kept = "[window.isTheSamePage, search.value, document.activeElement.value, document.activeElement.checked]";
    assert_eq!(browser.eval(kept), json!([true, "half typed", "a", true]));
    browser.assert_no_complaints();
}

#[test]
#[ignore = "needs Chromium"]
fn a_page_can_be_held_still_and_says_when_its_note_or_its_server_has_gone() {
    let world = World::new();
    plain_note(&world, "a", "");
    let server = Server::start(&world);
    let browser = Chromium::start(&world, &server);
    browser.open("note?id=a");
    browser.click("Live");
    // Each turn of the script's loop sets a timer, whether or not it asks the server.
    browser.eval("(set => { window.turns = 0; window.setTimeout = (...all) => { turns++; return set(...all) } })(setTimeout.bind(window))");
    wait_until("a turn has ended", || browser.eval("turns > 0") == true);
    std::fs::remove_file(world.learnings("documents/a.md")).unwrap();
    browser.eval("turns = 0");
    wait_until("two more have", || browser.eval("turns > 1") == true);
    assert_has(&browser.text(), &["Rule a."]);

    browser.click("Live");
    browser.wait_for("it may have been deleted");
    server.stop();
    browser.wait_for("The server does not answer");
}
