//! A change does what the page showed, and no more.

use super::*;
use crate::recall::rules_in;

/// A note `a`, and a held proposal `undo` to retire it.
fn with_a_reversal() -> (World, Server) {
    let world = World::new();
    plain_note(&world, "a", "");
    write(
        world.learnings("review/undo.md"),
        "---\nid: undo\ntitle: Undo it\nkind: reversal\ntargets: [a]\n---\n",
    );
    let server = Server::start(&world);
    (world, server)
}

#[test]
fn a_note_that_changes_while_the_action_waits_for_the_lock_is_not_accepted() {
    let world = World::new();
    let held = world.learnings("review/a.md");
    write(&held, "---\nid: a\ntitle: T\nrule: As it was shown.\n---\n");
    let server = Server::start(&world);
    let seen = server.get("inbox").field("seen");
    write(world.state("queue.flock"), "");
    let lock = open_append(world.state("queue.flock"));
    lock.lock().unwrap();
    let refusal = std::thread::scope(|scope| {
        let fields = [("action", "accept"), ("id", "a"), ("seen", seen.as_str())];
        let server = &server;
        let accepting = scope.spawn(move || server.submit("confirm", &fields));
        for _ in 0..20 {
            server.page("inbox");
        }
        write(&held, "---\nid: a\ntitle: T\nrule: Never shown.\n---\n");
        lock.unlock().unwrap();
        accepting.join().unwrap()
    });
    assert_eq!(refusal.status, 409);
    assert_has(&refusal.text(), &["Nothing was done", "Never shown."]);
    assert!(held.exists());
}

#[test]
fn a_proposal_whose_target_has_changed_is_shown_again() {
    let (world, server) = with_a_reversal();
    let seen = server.get("inbox").field("seen");
    world.run(&["notes", "edit", "a", "--rule", "Another rule."]);
    let fields = [("action", "accept"), ("id", "undo"), ("seen", &seen)];
    let refusal = server.submit("confirm", &fields);
    assert_has(&refusal.text(), &["Nothing was done", "Another rule."]);
    assert_eq!(rules_in(&world, "shop").len(), 1);
}

#[test]
fn a_refused_proposal_is_restored_only_by_itself_and_after_asking() {
    let (world, server) = with_a_reversal();
    plain_note(&world, "b", "");
    world.run(&["notes", "retire", "undo", "b"]);
    let all = [("action", "restore"), ("all", "true"), ("standing", "all")];
    server.submit("confirm", &all).leads_to();
    assert_eq!(rules_in(&world, "shop").len(), 2);

    assert_has(&server.page("note?id=undo"), &["Restore…"]);
    assert_has(
        &server.page("confirm?action=restore&id=undo"),
        &["changes other notes too", "BeforeRule a."],
    );
    let one = [("action", "restore"), ("id", "undo")];
    server.submit("confirm", &one).leads_to();
    assert_eq!(rules_in(&world, "shop").len(), 1);
}

#[test]
fn restoring_a_reversed_note_first_shows_and_then_names_the_successor_that_it_retires() {
    let world = World::new();
    plain_note(&world, "new", "");
    for id in ["old", "older"] {
        let keys = format!(
            "id: {id}\nrule: Rule {id}.\nstatus: archived\nretired_by: writer\nreplaced_by: new"
        );
        write(
            world.learnings(&format!("archived/{id}.md")),
            format!("---\n{keys}\n---\n"),
        );
    }
    let server = Server::start(&world);
    assert_has(
        &server.page("confirm?action=restore&all=true&standing=reversed"),
        &["is restored by itself"],
    );
    assert_has(&server.page("note?id=old"), &["Restore…"]);
    let form = server.get("confirm?action=restore&id=old");
    assert_has(&form.text(), &["BeforeRule new. AfterRule old."]);
    let page = server.page(server.fill_in("confirm", &form, &[]).leads_to());
    assert_has(&page, &["Restored “Rule old”, and retired “Rule new”."]);
    assert_eq!(rules_in(&world, "shop"), ["Rule old."]);
}

#[test]
fn restoring_all_brings_back_only_what_the_user_retired() {
    let world = crate::notes::history::with_every_standing();
    let before = rules_in(&world, "shop");
    let server = Server::start(&world);
    for action in ["retire", "restore"] {
        assert_eq!(rules_in(&world, "shop").is_empty(), action == "restore");
        let all = [("action", action), ("all", "true"), ("standing", "all")];
        server.submit("confirm", &all).leads_to();
    }
    assert_eq!(rules_in(&world, "shop"), before);

    world.run(&["notes", "undo"]);
    assert_eq!(rules_in(&world, "shop").len(), 0);
}

#[test]
fn the_inbox_names_a_note_whose_file_has_gone() {
    let world = crate::notes::named_files::taught(&["Deploy with scripts/ship.sh."]);
    let server = Server::start(&world);
    assert_lacks(&server.page("inbox"), &["ship.sh"]);
    std::fs::remove_file(world.home.join("shop/scripts/ship.sh")).unwrap();
    assert_has(&server.page("inbox"), &["there is no scripts/ship.sh"]);
}

#[test]
fn a_note_is_not_filed_under_a_project_whose_folder_is_unknown() {
    let world = World::new();
    plain_note(&world, "a", "scope: project\nproject_id: billing");
    let server = Server::start(&world);
    let refusal = server.submit("add", &[("rule", "Use cents."), ("to", "Billing")]);
    assert_has(&refusal.text(), &["no note says where Billing is"]);
    assert_eq!(world.notes().len(), 1);
}

#[test]
fn after_an_edit_of_its_id_a_note_is_shown_at_its_new_address() {
    let world = World::new();
    plain_note(&world, "a", "");
    let server = Server::start(&world);
    let text = file_of(&world, "a").replace("id: a", "id: b");
    let form = server.get("file?id=a&back=note%3Fid%3Da");
    let saved = server.fill_in("file", &form, &[("text", &text)]);
    assert_has(&server.page(saved.leads_to()), &["Saved “Rule a”"]);
}

#[test]
fn an_undo_takes_back_its_own_action_once_and_never_a_later_change() {
    let world = World::new();
    for id in ["a", "b"] {
        plain_note(&world, id, "");
    }
    let server = Server::start(&world);
    let act = |action, id| {
        server
            .carry_out("confirm", &[("action", action), ("id", id)])
            .field("receipt")
    };
    let undo = |receipt: &str| server.submit("undo", &[("receipt", receipt)]);
    let before = file_of(&world, "a");
    let (retired, pinned) = (act("retire", "a"), act("pin", "b"));

    assert_has(
        &server.page(undo(&retired).leads_to()),
        &["Undone: Retired “Rule a”."],
    );
    assert_eq!(file_of(&world, "a"), before);
    assert_has(&undo(&retired).text(), &["undone already"]);

    world.run(&["notes", "edit", "b", "--rule", "Later words."]);
    assert_has(
        &undo(&pinned).text(),
        &["Not undone: “Later words” has changed since"],
    );
    assert_has(&file_of(&world, "b"), &["Later words.", "pinned: true"]);
}

#[test]
fn a_form_that_arrives_many_times_at_once_acts_once_and_each_copy_gets_its_receipt() {
    let world = World::new();
    held(&world, "a", "rule: Rule a.");
    let server = Server::start(&world);
    let page = server.get("inbox");
    let fields = ["once", "id", "seen"].map(|name| (name, page.field(name)));
    let mut fields = Vec::from_iter(fields.iter().map(|(name, value)| (*name, value.as_str())));
    fields.push(("action", "accept"));
    let send = || server.submit("confirm", &fields).leads_to().to_owned();
    let pages = std::thread::scope(|scope| {
        [(); 4]
            .map(|()| scope.spawn(send))
            .map(|it| it.join().unwrap())
    });
    assert!(pages.iter().all(|page| *page == pages[0]), "{pages:?}");
    assert_has(&server.page(&pages[0]), &["Accepted “Rule a”."]);
}

#[test]
fn an_edit_keeps_what_was_changed_meanwhile_in_fields_that_it_did_not_touch() {
    let world = World::new();
    plain_note(&world, "a", "tags: [one]\napplies_when: Always");
    let server = Server::start(&world);
    let (words, file, text) = (
        server.get("edit?id=a"),
        server.get("file?id=a"),
        file_of(&world, "a"),
    );
    world.run(&["notes", "edit", "a", "--rule", "Theirs."]);
    let typed = [
        ("rule", "Rule a."),
        ("title", "Title a"),
        ("applies_when", "On Mondays"),
    ];
    server.fill_in("edit", &words, &typed).leads_to();

    let ours = text.replace("id: a", "id: a\n# Mine");
    let merged = server.fill_in("file", &file, &[("text", &format!("{ours}My body.\n"))]);
    assert_eq!(merged.status, 409);
    assert_has(
        &merged.text(),
        &["Theirs.", "On Mondays", "# Mine", "My body."],
    );
    assert_has(&file_of(&world, "a"), &["Theirs.", "On Mondays"]);
}

#[test]
fn a_guard_that_is_typed_below_the_front_matter_is_refused() {
    let world = World::new();
    note(&world, "a", "rule: Rule a.", "Some words.");
    let server = Server::start(&world);
    let save = |end: &str| {
        let text = file_of(&world, "a") + end;
        server.fill_in("file", &server.get("file?id=a"), &[("text", &text)])
    };
    for guard in ["guard:\n  command: [ls]\n", "\nguard: {command: [ls]}"] {
        assert_has(
            &save(guard).text(),
            &["the guard is outside the front matter"],
        );
    }
    save("```yaml\nguard:\n  command: [ls]\n```\n").leads_to();
}
