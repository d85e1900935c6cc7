//! The inbox.

use crate::notes::commands::field_of;
use crate::recall::rules_in;
use crate::ui::web::chromium::{Chromium, ENTER};
use crate::ui::web::*;

#[test]
#[ignore = "needs Chromium"]
fn the_inbox_is_worked_through_by_mouse_and_keeps_its_place() {
    let world = World::new();
    hold(
        &world,
        &["A one", "B two", "C three", "D four", "E five", "F six"],
    );
    let server = Server::start(&world);
    let browser = Chromium::start(&world, &server);
    browser.open("");
    browser.wait_for("its quote is not in the session");
    let places = "[scrollY, ...[...document.querySelectorAll('article')].map(it => it.getBoundingClientRect().top)]";
    browser.eval("scrollTo(0, 500)");
    let before = browser.eval(places);
    browser.click_in("D four", "Refuse");
    browser.wait_for("Refused “D four”.");
    assert_eq!(browser.eval(places), before);

    browser.click_in("C three", "Edit");
    browser.fill("rule", "C edited");
    browser.click("Save");
    browser.wait_for("Saved “C edited”.");
    let is_chosen = "document.activeElement.matches('article') && document.activeElement.innerText.includes('C edited')";
    assert_eq!(browser.eval(is_chosen), true);
    browser.click_in("C edited", "Accept");
    browser.wait_for("Accepted “C edited”.");
    assert_eq!(rules_in(&world, "shop"), ["C edited"]);
    assert_has(
        &world.notes_in("archived").concat(),
        &["D four", "refused in review"],
    );
    browser.assert_no_complaints();
}

#[test]
#[ignore = "needs Chromium"]
fn the_inbox_is_worked_through_by_key() {
    let world = World::new();
    hold(&world, &["A one", "B two", "C three", "D four"]);
    let server = Server::start(&world);
    let browser = Chromium::start(&world, &server);
    browser.open("inbox");
    // The first key does nothing, since no note is chosen yet.
    browser.press("ajjjka");
    browser.wait_for("Accepted “B two”");
    browser.press("r");
    browser.wait_for("Refused “C three”");
    browser.press("u");
    browser.wait_for("Undone: Refused “C three”");
    browser.press("e");
    browser.wait_for("Edit a note");
    browser.fill("applies_when", &format!("at jar or rake{ENTER}"));
    browser.wait_for("Saved “C three”");
    browser.press("a");
    browser.wait_for("Accepted “C three”");

    assert_eq!(
        field_of(&world, &["list", "--review"], "rule"),
        ["A one", "D four"]
    );
    assert_has(
        &file_of(&world, &id_of(&world, "C three")),
        &["at jar or rake"],
    );
    browser.assert_no_complaints();
}

#[test]
#[ignore = "needs Chromium"]
fn a_click_on_its_way_acts_on_the_note_that_it_was_aimed_at() {
    let world = World::new();
    for id in ["first", "aimed", "changed"] {
        held(
            &world,
            id,
            &format!("rule: Rule {id}.\ncreated: 2026-01-0{}", 9 - id.len()),
        );
    }
    let server = Server::start(&world);
    let browser = Chromium::start(&world, &server);
    browser.open("inbox");
    browser.eval("getSelection().selectAllChildren(document.querySelector('.after dd'))");
    let place = browser.point_at("Accept");

    for id in ["new", "newer"] {
        held(&world, id, &format!("rule: Rule {id}."));
    }
    world.run(&["notes", "retire", "first"]);
    world.run(&["notes", "edit", "changed", "--rule", "Other words."]);
    browser.wait_for("2 new");
    browser.wait_for("Inbox 4");
    assert_lacks(&browser.text(), &["Rule new", "Other words"]);
    assert_has(
        browser.eval("getSelection().toString()").as_str().unwrap(),
        &["Rule aimed."],
    );
    browser.mouse("mousePressed", &place);
    held(&world, "newest", "rule: Rule newest.");
    browser.wait_for("3 new");
    browser.mouse("mouseReleased", &place);
    browser.wait_for("Accepted “Rule aimed”.");

    browser.click_in("Rule changed.", "Accept");
    browser.wait_for("Nothing was done, since the notes have changed");
    browser.wait_for("Other words.");
    browser.click_in("Rule first.", "Accept");
    browser.wait_for("“Rule first” is refused already.");
    assert_eq!(rules_in(&world, "shop"), ["Rule aimed."]);
    browser.click("3 new");
    browser.wait_for("Rule newest.");
    browser.assert_no_complaints();
}

#[test]
#[ignore = "needs Chromium"]
fn deciding_on_a_page_brings_up_the_next_pages_notes_as_no_news() {
    let world = World::new();
    for number in 10..36 {
        held(
            &world,
            &format!("n{number}"),
            &format!("rule: Rule {number}.\ncreated: 2026-01-01"),
        );
    }
    let server = Server::start(&world);
    let browser = Chromium::start(&world, &server);
    browser.open("inbox");
    assert_lacks(&browser.text(), &["Rule 35."]);
    browser.press("ja");
    browser.wait_for("Rule 35.");
    assert_lacks(&browser.text(), &["1 new", "Show changes", "Page 1"]);
}

#[test]
#[ignore = "needs Chromium"]
fn a_reversal_and_a_guard_look_unlike_an_import_and_are_edited_in_forms() {
    let world = World::new();
    plain_note(&world, "a", "");
    held(&world, "undo", "title: Undo\nkind: reversal\ntargets: [a]");
    held(
        &world,
        "guard",
        "title: Guard\nkind: guard\ntargets: [a]\nguard: {command: [git push]}",
    );
    write(
        world.home.join("team.md"),
        "- **Commits:** keep them small.\n",
    );
    world.run(&["notes", "import", "team.md"]);
    write(
        world.learnings("review/offer.md"),
        "---\nrule: Sign.\nwriter: hub\n---\nOffered by the hub's member bob.\n",
    );
    let server = Server::start(&world);
    let browser = Chromium::start(&world, &server);
    browser.open("inbox");
    assert_has(
        &browser.text(),
        &[
            "Imported from ~/team.md",
            "Commits: keep",
            "Offered by bob on your hub",
        ],
    );
    let colours = "new Set([...document.querySelectorAll('article')].map(it => getComputedStyle(it).borderLeftColor)).size";
    assert_eq!(browser.eval(colours), 3);

    browser.click_in("Takes a rule out of use", "Edit the rule instead");
    browser.wait_for("Edit a note");
    assert_eq!(
        browser.eval("document.querySelector('textarea').value"),
        "Rule a."
    );
    browser.click("Cancel");
    browser.click_in("Guard for a rule", "Edit");
    browser.fill("command", "git push --force");
    browser.click("Try it on past sessions");
    browser.click("Save the guard");
    browser.click_in("git push --force", "Accept");
    browser.wait_for("Accepted “Guard”.");
    assert_has(&file_of(&world, "a"), &["git push --force"]);
    browser.assert_no_complaints();
}
