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

/// Returns what axe-core finds to be serious or critical on the open page.
fn serious_faults(browser: &Chromium<'_>) -> Value {
    browser.eval(
        "axe.run({resultTypes: ['violations']}).then(it => it.violations
            .filter(fault => ['serious', 'critical'].includes(fault.impact)).map(fault => [fault.id, fault.nodes[0].html]))",
    )
}

/// The controls that are smaller than a finger. A link within a sentence is exempt, and a box counts with its label.
const SMALL_TARGETS: &str = "[...document.querySelectorAll('a, button, summary, select, textarea, input')]
    .filter(it => it.checkVisibility() && !(it.matches('a') && getComputedStyle(it).display == 'inline'
        && it.parentElement.innerText.length > it.innerText.length))
    .filter(it => (box => Math.min(box.width, box.height) < 44)(
        (it.matches('[type=checkbox], [type=radio]') ? it.closest('label') : it).getBoundingClientRect()))
    .map(it => it.outerHTML)";

/// Opens every screen in the dark theme, and gives it to `check`.
fn on_every_screen(width: u32, check: impl Fn(&Chromium<'_>, &str)) {
    let (world, mut screens) = furnished(&"unbroken".repeat(20));
    world.run(&["pause"]);
    let server = Server::start(&world);
    screens.push(
        server
            .submit(
                "confirm",
                &[("action", "pin"), ("all", "true"), ("back", "notes")],
            )
            .leads_to()
            .into(),
    );
    screens.push("note?id=absent".into());
    let browser = Chromium::start(&world, &server);
    let axe = read(concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/target/tools/axe/node_modules/axe-core/axe.min.js"
    ));
    assert!(!axe.is_empty(), "`.ci/fetch-tools` installs axe-core");
    browser.command(
        "Page.addScriptToEvaluateOnNewDocument",
        json!({"source": axe}),
    );
    browser.resize(width);
    let background = || browser.eval("getComputedStyle(document.body).backgroundColor");
    browser.open("");
    let light = background();
    browser.click("Theme");
    for screen in &screens {
        browser.open(screen);
        // The shield would hide the page's colours from axe-core.
        browser.eval("document.querySelector('.shield')?.remove()");
        assert_ne!(background(), light, "{screen}");
        assert_eq!(serious_faults(&browser), json!([]), "{screen}");
        check(&browser, screen);
    }
}

#[test]
#[ignore = "needs Chromium"]
fn every_screen_fits_a_phone_and_a_finger_and_has_no_serious_fault() {
    on_every_screen(390, |browser, screen| {
        let fits = "[innerWidth, document.documentElement.scrollWidth <= 390]";
        assert_eq!(browser.eval(fits), json!([390, true]), "{screen}");
        browser.eval("document.querySelectorAll('details').forEach(it => it.open = true)");
        assert_eq!(browser.eval(SMALL_TARGETS), json!([]), "{screen}");
    });
}

#[test]
#[ignore = "needs Chromium"]
fn no_screen_has_a_serious_fault_in_either_theme_on_a_desktop() {
    on_every_screen(1280, |browser, screen| {
        browser.eval("document.documentElement.dataset.theme = 'light'");
        assert_eq!(serious_faults(browser), json!([]), "{screen}");
    });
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
    browser.wait_for("Retired “Rule a”.");
    assert_eq!(world.notes_in("archived").len(), 1);
    browser.assert_no_complaints();
}

#[test]
#[ignore = "needs Chromium"]
fn a_page_follows_the_drain_the_command_line_and_an_editor_and_keeps_what_the_user_did() {
    let world = World::new();
    for id in ["a", "b"] {
        plain_note(&world, id, "");
    }
    let server = Server::start(&world);
    let browser = Chromium::start(&world, &server);
    browser.open("notes");
    browser.eval("window.isTheSamePage = true");
    browser.tick("Rule a.");
    world.run(&["notes", "pin", "a"]);
    wait_until("the badge is there", || {
        browser.eval("document.querySelector('article .pinned') !== null") == true
    });

    learn(
        &world,
        "s0",
        CORRECTION,
        &[create(CORRECTION), create("Unsaid")],
    );
    browser.wait_for("1 new");
    browser.wait_for("Inbox 1");
    assert_lacks(&browser.text(), &[CORRECTION]);
    assert_eq!(
        browser.eval("[document.activeElement.value, document.activeElement.checked]"),
        json!(["a", true])
    );
    note(&world, "b", "rule: Edited by hand.", "");
    browser.press("n");
    browser.wait_for(CORRECTION);
    assert_has(&browser.text(), &["Edited by hand.", "1 selected"]);
    assert_eq!(browser.eval("window.isTheSamePage"), true);
    browser.assert_no_complaints();
}

#[test]
#[ignore = "needs Chromium"]
fn a_page_says_when_its_note_or_its_server_has_gone() {
    let world = World::new();
    plain_note(&world, "a", "");
    let server = Server::start(&world);
    let browser = Chromium::start(&world, &server);
    browser.open("note?id=a");
    std::fs::remove_file(world.learnings("documents/a.md")).unwrap();
    browser.click("Show changes");
    browser.wait_for("it may have been deleted");
    server.stop();
    browser.wait_for("The server does not answer");
}
