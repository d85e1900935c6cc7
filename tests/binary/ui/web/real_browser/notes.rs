//! The screens of notes.

use crate::recall::rules_in;
use crate::ui::web::chromium::{Chromium, DOWN, ENTER};
use crate::ui::web::*;

#[test]
#[ignore = "needs Chromium"]
fn a_search_follows_the_typing_and_is_in_the_address() {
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
    let in_sight = "[...document.querySelectorAll('article')].filter(it => it.getBoundingClientRect().bottom <= innerHeight).length";
    assert!(browser.eval(in_sight).as_u64().unwrap() >= 12);

    browser.press("/migr");
    wait_until("the address has the search", || {
        browser.here() == "notes?q=migr&sort=latest"
    });
    assert_has(&browser.text(), &["Select all: 1 note"]);
    assert_eq!(
        browser.eval("document.querySelector('mark').textContent"),
        "Migrations"
    );
    browser.press(&format!("{DOWN}{ENTER}"));
    browser.wait_for("Did it work?");
    assert_eq!(browser.here(), "note?id=blog");
    browser.back();
    browser.wait_for("Select all: 1 note");

    browser.open("notes");
    browser.click("blog 1");
    browser.wait_for("Select all: 1 note");
    browser.click("For every project 30");
    browser.fill("tag", &format!("many{ENTER}"));
    wait_until("the tag is set", || browser.here().contains("tag=many"));
    browser.click("Next");
    browser.wait_for("Page 2 of 2");
    assert_eq!(browser.here(), "notes?everywhere=true&tag=many&page=2");
    assert_eq!(
        browser.eval("document.querySelectorAll('article').length"),
        5
    );
    browser.assert_no_complaints();
}

#[test]
#[ignore = "needs Chromium"]
fn a_selection_shows_and_survives_paging_and_searching() {
    let world = World::new();
    for number in 10..40 {
        plain_note(
            &world,
            &format!("n{number}"),
            "tags: [old]\ncreated: 2026-01-01",
        );
    }
    let server = Server::start(&world);
    let browser = Chromium::start(&world, &server);
    let ticks = || browser.eval("document.querySelectorAll('[name=id]:checked').length");
    for has_scripts in [false, true] {
        browser.allow_scripts(has_scripts);
        browser.open("notes");
        browser.tick("Rule n10.");
        browser.click("Next");
        browser.tick("Rule n39.");
        browser.click("Previous");
        browser.wait_for("Page 1 of 2");
        assert_eq!(ticks(), 1);
        browser.click("Merge");
        browser.wait_for("Merge 2 notes?");
    }
    browser.click("Cancel");
    browser.fill("q", "n2");
    browser.wait_for("2 selected, 2 not on this page");
    browser.click("Rule n20.");
    browser.wait_for("Did it work?");
    browser.back();
    browser.wait_for("2 selected, 2 not on this page");
    browser.click("Merge");
    browser.tick("Rule n39.");
    browser.click("Merge 2 notes");
    browser.wait_for("Merged “Rule n10” into “Rule n39”.");
    assert_has(&file_of(&world, "n10"), &["merged_into: \"n39\""]);
    browser.open("notes");
    browser.click("Other views");
    browser.click("Superseded");
    browser.wait_for("stands in the place of");
    assert_has(
        &browser.text(),
        &["Rule n39. stands in the place of Rule n10. Merged"],
    );

    browser.open("notes?tag=old");
    browser.click("Select all: 29 notes");
    assert_eq!(ticks(), 25);
    browser.tick("Rule n11.");
    browser.wait_for("28 selected");
    browser.click("Next");
    browser.wait_for("Page 2 of 2");
    assert_eq!(ticks(), 4);
    browser.click("Retire");
    browser.wait_for("Retire 28 notes?");
    assert_eq!(world.notes().len(), 29);
    browser.click("Retire 28 notes");
    browser.wait_for("and 27 other notes.");
    assert_eq!(rules_in(&world, "shop"), ["Rule n11."]);
    browser.assert_no_complaints();
}

#[test]
#[ignore = "needs Chromium"]
fn the_list_keeps_its_place_and_its_focus_through_an_action_by_key() {
    let world = World::new();
    for number in 10..35 {
        plain_note(&world, &format!("n{number}"), "created: 2026-01-01");
    }
    let server = Server::start(&world);
    let browser = Chromium::start(&world, &server);
    let place =
        || browser.eval("[scrollY, document.activeElement.querySelector('.words')?.textContent]");
    browser.open("notes");
    browser.press(&"j".repeat(18));
    let before = place();
    assert!(before[0] != 0 && before[1] == "Rule n27.", "{before}");

    browser.press(&format!("xb{ENTER}"));
    browser.click("Cancel");
    browser.wait_for("1 selected");
    assert_eq!(place(), before);
    browser.press(&format!("b{ENTER}"));
    browser.click("Pin 1 note");
    browser.wait_for("Pinned “Rule n27”.");
    assert_has(&browser.text(), &["1 selected"]);
    assert_eq!(place(), before);
    browser.click("✕");
    assert_eq!(place(), before);
    browser.assert_no_complaints();
}

#[test]
#[ignore = "needs Chromium"]
fn a_guard_is_tried_on_past_sessions_before_it_is_saved() {
    let world = World::new();
    plain_note(&world, "a", "");
    for (session, command) in [("s0", "npm install left-pad"), ("s1", "npm test")] {
        let call = json!({"type": "tool_use", "id": session, "name": "Bash", "input": {"command": command}});
        let record = with(
            agent(""),
            json!({"message": {"role": "assistant", "content": [call]}}),
        );
        append(world.session(session, CORRECTION), lines(&[record]));
    }
    let server = Server::start(&world);
    let browser = Chromium::start(&world, &server);
    browser.open("note?id=a");
    browser.click("Add a guard");
    browser.click("Try it on past sessions");
    browser.wait_for("Say when the guard is to act");
    browser.fill("command", "npm");
    assert_lacks(&browser.text(), &["Save the guard"]);
    browser.click("Try it on past sessions");
    browser.wait_for("stopped the agent 2 times, in 2 of your latest 2 sessions");

    browser.fill("command", "npm install\n\nyarn add");
    browser.click("Block. Stop it every time.");
    browser.click("Save the guard");
    browser.wait_for("Not saved yet");
    assert_has(
        &browser.text(),
        &["1 time, in 1 of your latest 2", "npm install left-pad"],
    );
    assert_lacks(&file_of(&world, "a"), &["guard"]);
    browser.click("Save the guard");
    browser.wait_for("Saved the guard of “Rule a”.");
    assert_has(
        &browser.text(),
        &["Guarded: Blocks npm install or yarn add."],
    );
    assert_eq!(
        world.json(&["guards", "test", "yarn add x"])["action"],
        "block"
    );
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
    world.run(&[
        "notes",
        "edit",
        "a",
        "--rule",
        "Theirs.",
        "--applies-when",
        "On Mondays",
    ]);
    browser.click("Save");
    browser.wait_for("Not saved");
    assert_has(&browser.text(), &["The note as it is now Rule Theirs."]);
    assert_eq!(
        browser.eval("document.querySelector('textarea').value"),
        "Mine."
    );
    assert_eq!(rules_in(&world, "shop"), ["Theirs."]);
    browser.click("Save");
    browser.wait_for("Saved “Mine”.");
    assert_eq!(rules_in(&world, "shop"), ["Mine."]);
    assert_has(&file_of(&world, "a"), &["On Mondays"]);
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
    browser.wait_for("Saved “Whole”.");
    assert_eq!(rules_in(&world, "shop"), ["Whole."]);
    assert_lacks(&read(file), &["\r"]);
}

#[test]
#[ignore = "needs Chromium"]
fn the_graph_stays_when_clicked_and_marks_its_centre_and_no_labels_overlap() {
    let world = World::new();
    for number in 10..50 {
        let id = format!("n{number}");
        let project = if number == 12 || number == 48 {
            "shop"
        } else {
            "blog"
        };
        plain_note(
            &world,
            &id,
            &format!("created: 19{number}-03-04T12:00:00Z\nscope: project\nproject_id: {project}"),
        );
        sidecar(
            &world,
            &id,
            &["Redis", &format!("The rather long name of idea {number}")],
        );
    }
    let server = Server::start(&world);
    let browser = Chromium::start(&world, &server);
    browser.open("timeline");
    assert_has(&browser.text(), &["Mar 4, 1949 Rule n49."]);
    browser.click("Graph");
    browser.wait_for("40 notes. Choose");
    let overlaps = "[...document.querySelectorAll('.graph a')].map(it => it.getBoundingClientRect()).flatMap((a, i, all) =>
        all.slice(i + 1).filter(b => a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom))";
    for width in [390, 1280] {
        browser.resize(width);
        assert_eq!(
            browser.eval("document.querySelectorAll('.graph a').length"),
            25
        );
        assert_eq!(browser.eval(overlaps), json!([]));
    }

    let labels = |selector: &str| {
        browser.eval(&format!(
            "[...document.querySelectorAll('{selector}')].map(it => it.textContent)"
        ))
    };
    browser.click("Rule n48. shop");
    browser.wait_for("40 notes around Rule n48.");
    assert_eq!(labels(".graph [aria-current]"), json!(["Rule n48. shop"]));
    assert_eq!(labels("[data-node^=n]")[1], "Rule n12. shop");
    browser.click("Redis");
    browser.wait_for("40 notes around Redis");
    assert_eq!(labels(".graph [aria-current]"), json!(["Redis"]));
    assert_eq!(labels("[data-node^=n]")[1], "Rule n12. shop");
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
        &[create(CORRECTION), create("Unsaid of money")],
    );
    let server = Server::start(&world);
    let browser = Chromium::start(&world, &server);
    let before = tree(world.learnings(""));
    browser.open("recall");
    browser.click("shop");
    browser.wait_for("A new session in ~/shop is given 1 note");
    assert_has(
        &browser.text(),
        &["Left out, until you accept them", "Unsaid"],
    );
    let prompt = "store money as floats or as integer cents";
    browser.fill("prompt", prompt);
    browser.click("Show");
    browser.wait_for("This prompt in ~/shop is given 1 note");
    assert_has(
        &browser.text(),
        &["assumes a session that has no notes yet", "Unsaid of money"],
    );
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
    browser.wait_for("Saved “A rule”.");
    browser.click("Pin");
    browser.wait_for("Unpin");
    assert_has(&read(file), &[start, "pinned: true\r\n", end]);
}
