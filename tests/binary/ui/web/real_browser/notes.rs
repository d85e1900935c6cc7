//! The inbox, and the screens of notes.

use crate::notes::commands::field_of;
use crate::recall::rules_in;
use crate::ui::web::chromium::{Chromium, ENTER};
use crate::ui::web::*;

#[test]
#[ignore = "needs Chromium"]
fn the_inbox_is_worked_through_by_mouse() {
    let world = World::new();
    hold(&world, &["A one", "B two", "C three"]);
    let server = Server::start(&world);
    let browser = Chromium::start(&world, &server);
    browser.open("");
    browser.wait_for("its quote is not in the session");
    browser.click_in("B two", "Refuse");
    browser.wait_for("Refused 1 note");
    browser.click_in("C three", "Edit");
    browser.fill("rule", "C edited");
    browser.click("Save");
    browser.wait_for("Saved.");
    browser.click_in("C edited", "Accept");
    browser.wait_for("Accepted 1 note");

    assert_eq!(browser.here(), "inbox");
    assert_eq!(rules_in(&world, "shop"), ["C edited"]);
    assert_eq!(field_of(&world, &["list", "--review"], "rule"), ["A one"]);
    assert_has(
        &world.notes_in("archived").concat(),
        &["B two", "refused in review"],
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
    browser.wait_for("Accepted 1 note");
    browser.press("r");
    browser.wait_for("Refused 1 note");
    browser.press("e");
    browser.wait_for("Edit a note");
    browser.fill("applies_when", &format!("at jar or rake{ENTER}"));
    browser.wait_for("Saved.");

    assert_eq!(rules_in(&world, "shop"), ["B two"]);
    assert_has(&world.notes_in("archived").concat(), &["C three"]);
    assert_has(
        &file_of(&world, &id_of(&world, "D four")),
        &["at jar or rake"],
    );
    browser.assert_no_complaints();
}

#[test]
#[ignore = "needs Chromium"]
fn a_group_that_a_script_queued_is_shown_and_taken_out() {
    let world = World::new();
    for id in ["a", "b"] {
        plain_note(&world, id, "");
    }
    let server = Server::start(&world);
    server
        .post("api/compress-queue", r#"{"ids": ["a", "b"]}"#)
        .json();
    let browser = Chromium::start(&world, &server);
    browser.open("inbox");
    assert_has(&browser.text(), &["notes tidy", "Title a Title b"]);
    browser.click("Take out of the queue");
    browser.wait_for("out of the queue. Its notes");
    assert_lacks(&read(world.learnings("compress-queue.yaml")), &["ids"]);
}

#[test]
#[ignore = "needs Chromium"]
fn a_search_its_filters_and_its_page_are_in_the_address_and_back_works() {
    let world = World::new();
    for number in 0..30 {
        plain_note(&world, &format!("n{number}"), "tags: [many]");
    }
    plain_note(
        &world,
        "blog",
        "scope: project\nproject_id: blog\nkey_insight: Migrations take a lock.",
    );
    let server = Server::start(&world);
    let browser = Chromium::start(&world, &server);
    browser.open("notes");
    browser.press(&format!("/migration{ENTER}"));
    browser.wait_for("Select all: 1 note");
    assert_eq!(
        browser.eval("document.querySelector('mark').textContent"),
        "Migrations"
    );
    browser.press(&format!("j{ENTER}"));
    browser.wait_for("What the agent is told");
    assert_eq!(browser.here(), "note?id=blog");
    browser.back();
    browser.wait_for("Select all: 1 note");
    assert_eq!(
        browser.here(),
        "notes?q=migration&scope=any&standing=in-use"
    );

    browser.fill("q", "");
    browser.fill("tag", "many");
    browser.click("global");
    browser.click("Show");
    browser.wait_for("Select all: 30 notes");
    browser.click("Next");
    browser.wait_for("Page 2 of 2");
    assert_eq!(
        browser.here(),
        "notes?tag=many&scope=global&standing=in-use&page=2"
    );
    assert_eq!(
        browser.eval("document.querySelectorAll('article').length"),
        5
    );
    browser.assert_no_complaints();
}

#[test]
#[ignore = "needs Chromium"]
fn a_note_is_added_pinned_moved_unguarded_retired_and_restored() {
    let world = World::new();
    for project in ["shop", "blog"] {
        write(world.home.join(project).join(".git/HEAD"), "");
    }
    let server = Server::start(&world);
    let browser = Chromium::start(&world, &server);
    browser.open("");
    browser.click("Add a note");
    browser.fill("rule", "Use pnpm,\nnever npm.");
    browser.fill("to", "~/shop");
    browser.click("Add");
    browser.wait_for("Written by hand");
    assert_eq!(rules_in(&world, "shop"), ["Use pnpm, never npm."]);
    let id = id_of(&world, "Use pnpm, never npm.");

    browser.click("Pin");
    browser.wait_for("Pinned 1 note");
    assert_has(&file_of(&world, &id), &["pinned: true"]);
    browser.click("Move…");
    browser.fill("to", "~/blog");
    browser.click("Move 1 note");
    browser.wait_for("Moved 1 note");
    assert_eq!(
        [
            rules_in(&world, "shop").len(),
            rules_in(&world, "blog").len()
        ],
        [0, 1]
    );

    world.run(&["guards", "add", &id, "--command", "npm install"]);
    browser.wait_for("npm install");
    browser.click("Unguard…");
    browser.click("Unguard 1 note");
    browser.wait_for("Took the guard off");
    assert_lacks(&file_of(&world, &id), &["npm install"]);

    browser.click("Retire…");
    browser.fill("reason", &format!("We use bun{ENTER}"));
    browser.wait_for("Taken out of use: We use bun");
    assert!(rules_in(&world, "blog").is_empty());
    browser.click("Restore");
    browser.wait_for("Restored 1 note");
    assert_eq!(rules_in(&world, "blog").len(), 1);
    browser.assert_no_complaints();
}

#[test]
#[ignore = "needs Chromium"]
fn a_selection_is_merged_and_all_that_match_are_retired_after_a_count() {
    let world = World::new();
    for number in 0..30 {
        plain_note(
            &world,
            &format!("n{number}"),
            "tags: [old]\ncreated: 2026-01-01",
        );
    }
    for id in ["left", "right", "other"] {
        plain_note(&world, id, "created: 2026-02-01");
    }
    let server = Server::start(&world);
    let browser = Chromium::start(&world, &server);
    browser.open("notes");
    browser.tick("Title left");
    browser.tick("Title right");
    browser.click("Merge");
    browser.wait_for("Merge 2 notes?");
    browser.tick("Title right");
    browser.click("Merge 2 notes");
    browser.wait_for("Merged 2 notes into one");
    assert_has(&file_of(&world, "left"), &["merged_into: \"right\""]);
    browser.click("Superseded");
    browser.wait_for("stands in the place of");
    assert_has(
        &browser.text(),
        &["Title right stands in the place of Title left merged"],
    );

    browser.open("notes?tag=old");
    browser.click("Select all: 30 notes");
    browser.click("Retire");
    browser.wait_for("Retire 30 notes?");
    assert_eq!(world.notes().len(), 32);
    browser.click("Retire 30 notes");
    browser.wait_for("Retired 30 notes");
    assert_eq!(world.notes().len(), 2);
    browser.assert_no_complaints();
}

#[test]
#[ignore = "needs Chromium"]
fn an_edit_of_a_note_that_changed_meanwhile_is_refused_and_the_text_is_kept() {
    let world = World::new();
    plain_note(&world, "a", "");
    let server = Server::start(&world);
    let browser = Chromium::start(&world, &server);
    browser.open("edit?id=a");
    browser.fill("rule", "Mine.");
    world.run(&["notes", "edit", "a", "--rule", "Theirs."]);
    browser.click("Save");
    browser.wait_for("Not saved");
    assert_has(&browser.text(), &["The note as it is now rule Theirs."]);
    assert_eq!(
        browser.eval("document.querySelector('textarea').value"),
        "Mine."
    );
    assert_eq!(rules_in(&world, "shop"), ["Theirs."]);
    browser.click("Save");
    browser.wait_for("Saved.");
    assert_eq!(rules_in(&world, "shop"), ["Mine."]);
}

#[test]
#[ignore = "needs Chromium"]
fn a_damaged_note_is_mended() {
    let world = World::new();
    let file = world.learnings("documents/torn.md");
    write(&file, "---\nrule: Torn.");
    let server = Server::start(&world);
    let browser = Chromium::start(&world, &server);
    browser.open("notes");
    browser.click("1 file cannot be read as a note");
    browser.click("Mend it");
    browser.fill("text", "---\nrule: Whole.\n---\n");
    browser.click("Save");
    browser.wait_for("Saved.");
    assert_eq!(rules_in(&world, "shop"), ["Whole."]);
    assert_lacks(&read(file), &["\r"]);
}

#[test]
#[ignore = "needs Chromium"]
fn the_timeline_and_the_graph_lead_to_notes_and_no_labels_overlap() {
    let world = World::new();
    for number in 10..50 {
        let id = format!("n{number}");
        plain_note(&world, &id, &format!("created: 19{number}-03-04"));
        sidecar(
            &world,
            &id,
            &[
                &format!("Tool {}", number / 2),
                &format!("The rather long name of idea {number}"),
            ],
        );
    }
    let server = Server::start(&world);
    let browser = Chromium::start(&world, &server);
    browser.open("timeline");
    assert_has(&browser.text(), &["4 March 1949 Title n49"]);
    browser.click("Graph");
    browser.wait_for("The first 16 of 40 notes");
    let overlaps = "[...document.querySelectorAll('.graph a')].map(it => it.getBoundingClientRect()).flatMap((a, i, all) =>
        all.slice(i + 1).filter(b => a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom))";
    for width in [390, 1100] {
        browser.resize(width);
        assert_eq!(
            browser.eval("document.querySelectorAll('.graph a').length"),
            40
        );
        assert_eq!(browser.eval(overlaps), json!([]));
    }
    browser.click("Tool 24");
    browser.wait_for("2 notes around Tool 24");
    browser.click("Title n48");
    browser.wait_for("Rule n48.");
    browser.click("Graph");
    browser.wait_for("2 notes around Title n48");
    browser.assert_no_complaints();
}

#[test]
#[ignore = "needs Chromium"]
fn a_prompt_is_shown_what_it_would_be_given_and_what_is_cut() {
    let world = World::new();
    learn(
        &world,
        "s0",
        CORRECTION,
        &[create(CORRECTION), create("Unsaid")],
    );
    let server = Server::start(&world);
    let browser = Chromium::start(&world, &server);
    let before = tree(world.learnings(""));
    browser.open("recall");
    browser.click("shop");
    browser.wait_for("A new session in ~/shop is given 1 note");
    assert_has(&browser.text(), &["Cut, until you accept them", "Unsaid"]);
    let prompt = "store money as floats or as integer cents";
    browser.fill("prompt", prompt);
    browser.click("Show");
    browser.wait_for("This prompt in ~/shop is given 1 note");
    browser.click("The exact text");
    let exact = &world.json(&["recall", "shop", "--prompt", prompt])["text"];
    assert_has(&browser.text(), &[exact.as_str().unwrap()]);
    assert_eq!(tree(world.learnings("")), before);
}

#[test]
#[ignore = "needs Chromium"]
fn a_file_keeps_its_line_ends_and_unseen_characters_through_the_editor() {
    let world = World::new();
    let file = world.learnings("documents/a.md");
    let start = "\u{feff}---\r\nid: a\u{200b}b\r\ntitle: Odd\r\nrule: A rule.\r\n";
    let end = "---\r\nsoft\u{ad}ware \u{200f}&amp;\r\n";
    write(&file, format!("{start}{end}"));
    let server = Server::start(&world);
    let browser = Chromium::start(&world, &server);
    browser.open("file?id=a%E2%80%8Bb");
    browser.click("Save");
    browser.wait_for("Saved.");
    browser.click("Pin");
    browser.wait_for("Unpin");
    assert_has(&read(file), &[start, "pinned: true\r\n", end]);
}
