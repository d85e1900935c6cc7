//! Notes travel both ways, and no edit is lost on the way.

use super::*;

const PNPM: &str = "Install packages with pnpm.";

pub fn add(world: &World, rule: &str) -> String {
    let added = world.json(&["notes", "add", rule, "--project", "shop"]);
    added["id"].as_str().unwrap().to_owned()
}

/// Two machines that have the same one note, and its id.
fn pair(postgres: &Postgres) -> (World, World, String) {
    let laptop = joined(postgres, "ann");
    let id = add(&laptop, PNPM);
    laptop.drain();
    (laptop, joined(postgres, "ann"), id)
}

/// Syncs `first`, `second` and `first` again, after which the two must have the same files.
#[track_caller]
pub fn settle_down(first: &World, second: &World) {
    for world in [first, second, first] {
        world.run(&["run", "--strict"]);
    }
    let files = |world: &World| {
        let mut files = Vec::new();
        for (path, text) in tree(world.learnings("")) {
            if path.extension().is_some_and(|end| end == "md") {
                files.push((path.strip_prefix(&world.home).unwrap().to_owned(), text));
            }
        }
        files
    };
    assert_eq!(files(first), files(second));
}

fn only_file(world: &World) -> std::path::PathBuf {
    let mut files = tree(world.learnings("documents")).into_keys();
    files
        .find(|path| path.extension().is_some_and(|end| end == "md"))
        .unwrap()
}

#[test]
#[ignore = "needs PostgreSQL"]
fn an_edit_a_retirement_and_its_undoing_travel_both_ways() {
    let postgres = hub();
    let (laptop, desktop, id) = pair(&postgres);
    desktop.run(&["notes", "edit", &id, "--rule", "Use pnpm 10."]);
    settle_down(&desktop, &laptop);
    assert_has(&laptop.run(&["recall", "shop"]), &["Use pnpm 10."]);

    laptop.run(&["notes", "retire", &id]);
    settle_down(&laptop, &desktop);
    assert_eq!(
        (
            rules(&desktop, &[]).len(),
            rules(&desktop, &["--all"]).len()
        ),
        (0, 1)
    );
    assert!(tree(desktop.learnings("documents")).is_empty());

    desktop.run(&["notes", "accept", &id]);
    settle_down(&desktop, &laptop);
    assert_eq!(rules(&laptop, &["--all"]), ["Use pnpm 10."]);
    assert_eq!(rules(&laptop, &[]), ["Use pnpm 10."]);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn two_conflicting_edits_are_both_kept_and_one_waits_in_review() {
    let postgres = hub();
    let (laptop, mut desktop, id) = pair(&postgres);
    laptop.run(&["notes", "edit", &id, "--rule", "Use pnpm 9."]);
    desktop.run(&["notes", "edit", &id, "--rule", "Use pnpm 10."]);
    settle_down(&laptop, desktop.tune("REVIEW", "none"));
    assert_eq!(
        (rules(&laptop, &[]), rules(&laptop, &["--review"])),
        (vec!["Use pnpm 9.".into()], vec!["Use pnpm 10.".into()])
    );

    let held = &laptop.json(&["notes", "list", "--review"])[0];
    assert_has(
        &held.to_string(),
        &["another machine changed the same note"],
    );
    laptop.run(&["notes", "accept", held["id"].as_str().unwrap()]);
    settle_down(&laptop, &desktop);
    assert_eq!(
        (rules(&desktop, &[]), rules(&desktop, &["--review"])),
        (vec!["Use pnpm 10.".into()], vec![])
    );
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_retirement_wins_over_an_edit_whichever_comes_first() {
    for retires_first in [true, false] {
        let postgres = hub();
        let (laptop, desktop, id) = pair(&postgres);
        laptop.run(&["notes", "retire", &id]);
        desktop.run(&["notes", "edit", &id, "--rule", "Use pnpm 10."]);
        if retires_first {
            settle_down(&laptop, &desktop);
        } else {
            settle_down(&desktop, &laptop);
        }
        assert_eq!(rules(&laptop, &[]), NOTHING);
        assert_eq!(rules(&laptop, &["--review"]), ["Use pnpm 10."]);
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_proof_on_one_machine_is_counted_beside_an_edit_on_another() {
    for proof_comes_first in [true, false] {
        let postgres = hub();
        let (laptop, desktop, id) = pair(&postgres);
        // As when the two runs overlap: the proof is made before the edit is received.
        laptop.run(&["hub", "leave"]);
        laptop.queue_saying("again", PNPM);
        laptop.answers(&[create(PNPM)]);
        laptop.drain();
        desktop.run(&["notes", "edit", &id, "--rule", "Use pnpm 10."]);
        if !proof_comes_first {
            desktop.drain();
        }
        laptop.run(&["hub", "join", &postgres.url("ann")]);
        settle_down(&desktop, &laptop);
        assert_eq!(rules(&laptop, &["--all"]), ["Use pnpm 10."]);
        assert_has(&laptop.notes()[0], &["proof_count: 2"]);
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_file_that_is_deleted_by_hand_is_retired_elsewhere_and_a_lost_folder_comes_back() {
    let postgres = hub();
    let (laptop, desktop, _) = pair(&postgres);
    std::fs::remove_dir_all(laptop.learnings("")).unwrap();
    settle_down(&laptop, &desktop);
    assert_eq!(rules(&laptop, &[]), [PNPM]);

    std::fs::remove_file(only_file(&laptop)).unwrap();
    settle_down(&laptop, &desktop);
    assert_eq!(
        (rules(&desktop, &[]), rules(&desktop, &["--all"])),
        (vec![], vec![PNPM.into()])
    );
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_damaged_file_is_neither_sent_nor_overwritten_and_catches_up_once_mended() {
    let postgres = hub();
    let (laptop, desktop, id) = pair(&postgres);
    let file = only_file(&laptop);
    let sound = read(&file);
    write(&file, "---\nrule: half");
    desktop.run(&["notes", "edit", &id, "--rule", "Use pnpm 10."]);
    for world in [&desktop, &laptop, &desktop] {
        world.drain();
    }
    assert_eq!(
        (read(&file), rules(&desktop, &[])),
        ("---\nrule: half".into(), vec!["Use pnpm 10.".into()])
    );
    write(&file, sound);
    settle_down(&laptop, &desktop);
    assert_eq!(rules(&laptop, &["--all"]), ["Use pnpm 10."]);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn secrets_and_excluded_projects_never_reach_the_hub() {
    let postgres = hub();
    let mut laptop = machine();
    laptop.clone_of("vault", "git@example.com:team/vault.git");
    laptop.run(&[
        "notes",
        "add",
        "Rotate the vault monthly.",
        "--project",
        "vault",
    ]);
    let by_hand = format!("# Deploys\r\nUse {GITHUB_TOKEN}. <private>Ask Mallory.</private>\r\n");
    write(laptop.learnings("documents/deploys.md"), &by_hand);
    laptop
        .tune("EXCLUDE", "vault")
        .run(&["hub", "join", &postgres.url("ann")]);
    laptop.session_in("vault", "s0", CORRECTION);
    laptop.enqueue("s0");
    laptop.drain();
    let held = dump(&postgres);
    assert_has(&held, &["# Deploys"]);
    assert_lacks(&held, &[GITHUB_TOKEN, "Mallory", "vault", CORRECTION]);
    assert_eq!(read(laptop.learnings("documents/deploys.md")), by_hand);

    let desktop = joined(&postgres, "ann");
    append(
        desktop.learnings("documents/deploys.md"),
        "Never on Fridays.\n",
    );
    desktop.drain();
    laptop.drain();
    assert_has(
        &read(laptop.learnings("documents/deploys.md")),
        &["Fridays"],
    );
    assert_eq!(
        Vec::from_iter(tree(laptop.state("hub/replaced")).into_values()),
        [by_hand]
    );
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_note_in_a_subfolder_is_edited_in_its_place() {
    let postgres = hub();
    let laptop = joined(&postgres, "ann");
    let file = laptop.learnings("documents/team/style.md");
    write(&file, "---\nrule: Use tabs.\n---\n");
    laptop.drain();
    let desktop = joined(&postgres, "ann");
    write(only_file(&desktop), "---\nrule: Use spaces.\n---\n");
    desktop.drain();
    laptop.drain();
    assert_eq!(
        (read(file), laptop.notes().len()),
        ("---\nrule: Use spaces.\n---\n".into(), 1)
    );
}

#[test]
#[ignore = "needs PostgreSQL"]
#[cfg(target_os = "linux")]
fn a_sync_with_nothing_new_reads_no_note() {
    use nix::sys::inotify::{AddWatchFlags, InitFlags, Inotify};
    let postgres = hub();
    let (laptop, desktop, id) = pair(&postgres);
    let notes_opened_by_a_run = |world: &World| {
        let watcher = Inotify::init(InitFlags::IN_NONBLOCK | InitFlags::IN_CLOEXEC).unwrap();
        watcher
            .add_watch(&world.learnings("documents"), AddWatchFlags::IN_OPEN)
            .unwrap();
        world.drain();
        watcher
            .read_events()
            .unwrap()
            .iter()
            .filter(|event| event.name.is_some())
            .count()
    };
    assert_eq!([&laptop, &desktop].map(notes_opened_by_a_run), [0, 0]);
    laptop.run(&["notes", "pin", &id]);
    assert!(notes_opened_by_a_run(&laptop) > 0);
    assert_eq!(notes_opened_by_a_run(&laptop), 0);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_shared_rule_reaches_the_review_of_members_who_have_that_repository() {
    let postgres = hub();
    let ann = joined(&postgres, "ann");
    let said = format!("Never edit {}/shop/dist by hand.", ann.home.display());
    ann.queue_saying(
        "session-of-anns",
        &format!("{said} It broke the Tuesday demo."),
    );
    ann.answers(&[create_with(
        &said,
        json!({"evidence": "It broke the Tuesday demo."}),
    )]);
    ann.drain();
    let id = ann.json(&["notes", "list"])[0]["id"]
        .as_str()
        .unwrap()
        .to_owned();
    assert_has(
        &ann.run(&["notes", "share", &id]),
        &["Never edit ./dist by hand.", "example.com/team/shop"],
    );
    assert_has(&ann.run(&["notes", "share", &id]), &["Offered already"]);

    let mut bob = joined(&postgres, "bob");
    bob.tune("REVIEW", "none").drain();
    assert_eq!(
        rules(&bob, &["--all"]),
        NOTHING,
        "nothing shows yet that he has the repository"
    );
    add(&bob, PNPM);
    assert_has(&bob.run(&["run", "--force"]), &["1 shared rule held"]);
    assert_lacks(
        &bob.notes_in("review")[0],
        &["Tuesday", "session-of-anns", ann.home.to_str().unwrap()],
    );
    let other = joined(&postgres, "bob");
    assert_eq!(rules(&other, &["--review"]), ["Never edit ./dist by hand."]);

    let held = other.json(&["notes", "list", "--review"])[0]["id"].clone();
    other.run(&["notes", "accept", held.as_str().unwrap()]);
    settle_down(&other, &bob);
    assert_has(
        &bob.run(&["recall", "shop"]),
        &["Never edit ./dist by hand."],
    );
    ann.drain();
    assert_eq!(
        [&ann, &bob].map(|world| rules(world, &["--review"]).len()),
        [0, 0]
    );
}

#[test]
#[cfg(feature = "hub")]
fn only_a_rule_of_a_repository_with_a_remote_can_be_shared_and_only_with_a_hub() {
    let mut world = machine();
    std::fs::create_dir(world.home.join("loose")).unwrap();
    let id = add(&world, PNPM);
    for (place, why) in [
        ("--global", "is global"),
        ("--project=loose", "has no remote"),
    ] {
        let added = world.json(&["notes", "add", &format!("Sort the imports {why}."), place]);
        assert_has(
            &world.exits(1, &["notes", "share", added["id"].as_str().unwrap()]),
            &[why],
        );
    }
    assert_has(&world.exits(1, &["notes", "share", &id]), &["has no hub"]);
    assert_has(
        &world
            .tune("EXCLUDE", "shop")
            .exits(1, &["notes", "share", &id]),
        &["is excluded"],
    );
}

#[test]
#[ignore = "needs PostgreSQL"]
fn no_change_is_undone_by_another_machines_change_to_the_same_note() {
    let postgres = hub();
    let laptop = joined(&postgres, "ann");
    let [unpinned, moved, one, other, deleted] =
        ["Unpinned.", "Moved.", "One.", "Other.", "Deleted."].map(|rule| add(&laptop, rule));
    laptop.run(&["notes", "pin", &unpinned]);
    laptop.clone_of("mine/shop", "git@example.com:me/shop.git");
    laptop.drain();
    let desktop = joined(&postgres, "ann");
    let file_of = |id: &str| laptop.learnings(&format!("documents/{}.md", &id["lrn-".len()..]));

    laptop.run(&["notes", "unpin", &unpinned]);
    desktop.run(&["notes", "edit", &unpinned, "--rule", "Reworded."]);
    laptop.run(&["notes", "move", &moved, "--project", "mine/shop"]);
    let sidecar = file_of(&moved).with_extension("entities.yaml");
    std::fs::remove_file(file_of(&deleted)).unwrap();
    desktop.run(&["notes", "pin", &moved]);
    desktop.run(&["notes", "pin", &deleted]);
    laptop.run(&["notes", "merge", &one, &other]);
    desktop.run(&["notes", "merge", &other, &one]);
    settle_down(&desktop, &laptop);

    let in_use = rules(&laptop, &[]);
    assert!(
        in_use == ["Moved.", "One.", "Reworded."] || in_use == ["Moved.", "Other.", "Reworded."],
        "{in_use:?}"
    );
    assert_has(&read(file_of(&unpinned)), &["pinned: false"]);
    assert_has(
        &read(file_of(&moved)),
        &["project_remote: \"example.com/me/shop\"", "pinned: true"],
    );

    append(&sidecar, "# Mine\n");
    desktop.run(&["notes", "unpin", &moved]);
    settle_down(&desktop, &laptop);
    assert_has(&read(sidecar), &["# Mine"]);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_candidate_of_one_machine_becomes_a_note_on_another() {
    let postgres = hub();
    let (laptop, desktop) = (joined(&postgres, "ann"), joined(&postgres, "ann"));
    let (asked, again) = ("Is this pnpm or not?", "With pnpm, please.");
    for world in [&laptop, &desktop] {
        world.clone_of("shop", "https://example.com/acme/shop.git");
    }
    laptop.answers(&[json!({"action": "MAYBE", "rule": PNPM, "evidence": asked})]);
    laptop.queue_saying("s0", asked);
    settle_down(&laptop, &desktop);
    assert_eq!(
        [rules(&desktop, &[]), rules(&desktop, &["--review"])],
        [NOTHING; 2]
    );

    let id = &desktop.json(&["notes", "list", "--all"])[0]["short_id"];
    desktop.answers(&[json!({"action": "UPDATE", "target_id": id, "evidence": again})]);
    desktop.queue_saying("s1", again);
    settle_down(&desktop, &laptop);
    assert_eq!(
        [rules(&laptop, &[]), rules(&laptop, &["--all"])],
        [[PNPM]; 2]
    );
    assert_has(&laptop.notes()[0], &[asked, again]);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn quotes_from_two_machines_are_both_kept_and_are_no_conflict() {
    let postgres = hub();
    let (laptop, desktop, id) = pair(&postgres);
    let said = ["With pnpm, please.", "No npm in here."];
    for (world, session, quote) in [
        (&laptop, "6513270e-269e-4d37-b2a7-4de452e6b438", said[0]),
        (&desktop, "s2", said[1]),
    ] {
        world.run(&["hub", "leave"]);
        world.clone_of("shop", "https://example.com/acme/shop.git");
        world.run(&["notes", "move", &id, "--global"]);
        world.queue_saying(session, quote);
        world.answers(&[json!({"action": "UPDATE", "target_id": id, "evidence": quote})]);
        world.drain();
    }
    for world in [&laptop, &desktop] {
        world.run(&["hub", "join", &postgres.url("ann")]);
    }
    settle_down(&laptop, &desktop);
    assert_eq!(rules(&laptop, &["--all"]), [PNPM]);
    assert_has(&laptop.notes()[0], &[said[0], said[1], "proof_count: 3"]);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn another_machines_edit_is_undone_by_the_notes_id_and_the_undoing_travels() {
    let postgres = hub();
    let (laptop, desktop, id) = pair(&postgres);
    desktop.run(&["notes", "edit", &id, "--rule", "Use yarn."]);
    settle_down(&desktop, &laptop);
    assert_has(&laptop.exits(1, &["notes", "undo"]), &["has changed since"]);
    assert_has(
        &laptop.run(&["notes", "undo", &id]),
        &["a sync with the hub"],
    );
    settle_down(&laptop, &desktop);
    assert_eq!(rules(&desktop, &["--all"]), [PNPM]);

    laptop.run(&["notes", "undo"]);
    settle_down(&laptop, &desktop);
    assert_eq!(rules(&desktop, &[]), NOTHING);
}
