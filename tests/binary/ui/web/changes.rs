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
        &["This is a proposal", "retiresRule a."],
    );
    let one = [("action", "restore"), ("id", "undo")];
    server.submit("confirm", &one).leads_to();
    assert_eq!(rules_in(&world, "shop").len(), 1);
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
    let version = server.get("file?id=a").field("version");
    let text = file_of(&world, "a").replace("id: a", "id: b");
    let fields = [
        ("id", "a"),
        ("back", "note?id=a"),
        ("version", &version),
        ("text", &text),
    ];
    assert_has(
        &server.page(server.submit("file", &fields).leads_to()),
        &["Rule a."],
    );
}
