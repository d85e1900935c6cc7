//! Every form acts once however it is clicked, says what it did, and can be undone.

use crate::ui::web::chromium::Chromium;
use crate::ui::web::*;

/// One form: the screen that has it, what is typed and clicked on the way, its button, and its receipt.
struct Form {
    screen: &'static str,
    typed: &'static [(&'static str, &'static str)],
    first_click: Option<&'static str>,
    button: &'static str,
    receipt: &'static str,
}

const fn form(screen: &'static str, button: &'static str, receipt: &'static str) -> Form {
    Form {
        screen,
        typed: &[],
        first_click: None,
        button,
        receipt,
    }
}

#[rustfmt::skip]
const FORMS: [Form; 19] = [
    form("inbox", "Accept", "Accepted “Held 1”."),
    form("inbox", "Refuse", "Refused “Held 1”."),
    form("inbox", "Take out of the queue", "Took “Rule a” and 1 other note out of the queue"),
    form("note?id=a", "Pin", "Pinned “Rule a”."),
    form("note?id=old", "Restore", "Restored “Rule old”."),
    form("confirm?action=retire&id=a&id=b", "Retire 2 notes", "Retired “Rule a” and 1 other note."),
    form("confirm?action=merge&id=a&id=c", "Merge 2 notes", "Merged “Rule c” into “Rule a”."),
    form("confirm?action=unguard&id=b", "Unguard 1 note", "Took the guard off “Rule b”."),
    Form { typed: &[("to", "~/shop")], ..form("confirm?action=move&id=a", "Move 1 note", "Moved “Rule a”.") },
    Form { typed: &[("rule", "Use tabs."), ("to", "~/shop")], ..form("add", "Add", "Added “Use tabs”.") },
    Form { typed: &[("rule", "Use tabs.")], ..form("edit?id=a", "Save", "Saved “Use tabs”.") },
    Form { typed: &[("text", "---\nid: a\nrule: Use tabs.\n---\n")], ..form("file?id=a", "Save", "Saved “Use tabs”.") },
    Form {
        typed: &[("command", "rm")],
        first_click: Some("Try it on past sessions"),
        ..form("guard?id=a", "Save the guard", "Saved the guard of “Rule a”.")
    },
    form("overview", "Pause", "Paused learning."),
    form("overview", "Acknowledge these", "Acknowledged 1 error."),
    form("queue", "Drop", "Dropped the session “Never use floats"),
    form("queue", "Drop all 2", "Dropped 2 sessions."),
    form("archive", "Retry", "Queued the session “Never use floats"),
    form("archive", "Retry all 2", "Queued 2 sessions again"),
];

fn with_something_for_every_form() -> World {
    let world = World::new();
    write(world.home.join("shop/.git/HEAD"), "");
    plain_note(&world, "a", "created: 2026-01-02");
    plain_note(&world, "b", "created: 2026-01-01\nguard: {command: [ls]}");
    plain_note(&world, "c", "created: 2026-01-01");
    plain_note(&world, "old", "");
    for number in 1..4 {
        held(
            &world,
            &format!("h{number}"),
            &format!("rule: Held {number}.\ncreated: 2026-01-01"),
        );
    }
    world.queue_sessions(4);
    world.run(&["notes", "retire", "old"]);
    world.run(&["queue", "drop", "s2", "s3"]);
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
    world
}

/// All that a form can change.
fn everything(world: &World) -> String {
    let mut notes = tree(world.learnings(""));
    let groups = notes.remove(&world.learnings("compress-queue.yaml"));
    let mut queued = world.queued();
    queued.sort();
    let is_paused = world.state("paused.json").exists();
    let groups = groups.unwrap_or_default().matches("ids").count();
    format!(
        "{notes:?} {groups} {queued:?} {is_paused} {}",
        world.errors()[0]["acked"]
    )
}

/// Clicks each form's button twice, and then its Undo twice. If one Undo brings everything back, the form acted once.
fn send_every_form_twice(pauses: [u32; 2], has_scripts: bool) {
    let world = with_something_for_every_form();
    let server = Server::start(&world);
    server
        .post("api/compress-queue", r#"{"ids": ["a", "b"]}"#)
        .json();
    let browser = Chromium::start(&world, &server);
    browser.allow_scripts(has_scripts);
    browser.hold_the_moment();
    let before = everything(&world);
    for form in FORMS {
        browser.open(form.screen);
        assert_eq!(
            browser.eval("document.documentElement.matches('.has-scripts')"),
            has_scripts
        );
        for (field, text) in form.typed {
            browser.fill(field, text);
        }
        if let Some(words) = form.first_click {
            browser.click(words);
            browser.wait_for(form.button);
        }
        browser.click_twice(&browser.point_at(form.button), pauses[0]);
        browser.wait_for(form.receipt);
        assert_ne!(everything(&world), before, "{}", form.receipt);
        browser.click_twice(&browser.point_at("Undo"), pauses[1]);
        browser.wait_for(&format!("Undone: {}", form.receipt));
        assert_eq!(everything(&world), before, "{}", form.receipt);
    }
    browser.assert_no_complaints();
}

#[test]
#[ignore = "needs Chromium"]
fn every_form_acts_once_if_it_is_clicked_twice_at_once() {
    send_every_form_twice([0, 0], true);
}

#[test]
#[ignore = "needs Chromium"]
fn every_form_acts_once_if_it_is_clicked_twice_400_ms_apart() {
    send_every_form_twice([400, 0], true);
}

#[test]
#[ignore = "needs Chromium"]
fn every_form_works_and_acts_once_without_scripts() {
    send_every_form_twice([400, 0], false);
}

#[test]
#[ignore = "needs Chromium"]
fn the_second_click_on_a_link_does_not_press_a_button_of_the_next_page() {
    let world = World::new();
    held(&world, "a", "rule: Rule a.");
    let server = Server::start(&world);
    let browser = Chromium::start(&world, &server);
    browser.hold_the_moment();
    browser.open("inbox");
    let place = browser.point_at("Accept");
    browser.open("notes");
    browser.eval(&format!(
        "(link => (link.href = 'inbox', link.style = 'position: fixed; z-index: 9; padding: 9px; left: {}px; top: {}px; translate: -50% -50%'))(
            document.querySelector('.brand'))",
        place["x"], place["y"]
    ));
    browser.click_twice(&place, 400);
    browser.wait_for("1 note held");
    browser.settle();
    assert_eq!(world.notes_in("review").len(), 1);
}
