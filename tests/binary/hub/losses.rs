//! Files that go missing, that share a name or that lie in a linked folder. None costs a note its text.

use std::fs;
use std::os::unix::fs::symlink;

use super::notes::{add, settle_down};
use super::*;
use crate::recall::rules_in;

fn sync_in_turn(machines: &[&World]) {
    for world in machines {
        world.run(&["run", "--strict"]);
    }
}

fn for_project(project: &str, rule: &str) -> String {
    format!("---\nproject: {project}\nrule: {rule}\n---\n")
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_lost_folder_is_fetched_again_although_a_note_was_added_meanwhile() {
    for count in [1, 5] {
        let postgres = hub();
        let laptop = joined(&postgres, "ann");
        let mut all: Vec<_> = (0..count).map(|number| format!("Rule {number}.")).collect();
        for rule in &all {
            add(&laptop, rule);
        }
        laptop.drain();
        let desktop = joined(&postgres, "ann");
        fs::remove_dir_all(laptop.learnings("")).unwrap();
        all.push("Rule that is new.".into());
        add(&laptop, &all[count]);
        settle_down(&laptop, &desktop);
        assert_eq!(rules(&desktop, &[]), all);
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn missing_notes_are_retired_unless_they_are_three_or_more_and_most_of_their_folder() {
    let postgres = hub();
    let laptop = joined(&postgres, "ann");
    let file = |folder: &str, number| laptop.learnings(&format!("documents/{folder}/{number}.md"));
    // The folder, its notes, how many of them are deleted, and how many stay in use.
    let folders = [
        ("two", 2, 2, 0),
        ("half", 6, 3, 3),
        ("most", 5, 3, 5),
        ("other", 9, 0, 9),
    ];
    for (folder, all, _, _) in folders {
        for number in 0..all {
            write(file(folder, number), format!("In {folder} {number}."));
        }
    }
    laptop.drain();
    let desktop = joined(&postgres, "ann");
    for (folder, _, deleted, _) in folders {
        for number in 0..deleted {
            fs::remove_file(file(folder, number)).unwrap();
        }
    }
    settle_down(&laptop, &desktop);
    let in_use = rules(&desktop, &[]).concat();
    for (folder, _, _, staying) in folders {
        assert_eq!(
            in_use.matches(&format!("In {folder} ")).count(),
            staying,
            "{folder}"
        );
    }
    assert_has(
        &read(desktop.learnings("archived/two/0.md")),
        &["its file was deleted"],
    );

    fs::remove_file(desktop.learnings("archived/two/0.md")).unwrap();
    settle_down(&desktop, &laptop);
    assert_eq!(rules(&joined(&postgres, "ann"), &["--all"]).len(), 22);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn deleting_one_of_two_namesakes_retires_that_one() {
    let postgres = hub();
    let laptop = joined(&postgres, "ann");
    for name in ["web", "api"] {
        write(
            laptop.learnings(&format!("documents/{name}/rules.md")),
            format!("---\nrule: For {name}.\n---\n"),
        );
    }
    laptop.drain();
    let desktop = joined(&postgres, "ann");
    fs::remove_file(desktop.learnings("documents/web/rules.md")).unwrap();
    settle_down(&desktop, &laptop);
    assert_eq!(rules(&laptop, &[]), ["For api."]);
    assert_eq!(rules(&laptop, &["--all"]), ["For api.", "For web."]);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn two_machines_own_files_of_one_name_are_both_in_use() {
    let postgres = hub();
    let (laptop, desktop) = (joined(&postgres, "ann"), joined(&postgres, "ann"));
    write(
        laptop.learnings("documents/rules.md"),
        for_project("shop", "Use tabs."),
    );
    write(
        desktop.learnings("documents/rules.md"),
        for_project("blog", "Use spaces."),
    );
    sync_in_turn(&[&laptop, &desktop, &laptop]);
    for world in [&laptop, &desktop] {
        assert_eq!(rules(world, &[]), ["Use spaces.", "Use tabs."]);
        assert_eq!(rules(world, &["--review"]), NOTHING);
    }
    write(
        desktop.learnings("documents/rules.md"),
        for_project("blog", "Use two spaces."),
    );
    sync_in_turn(&[&desktop, &laptop]);
    assert_eq!(rules(&laptop, &["--all"]), ["Use tabs.", "Use two spaces."]);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn nothing_is_moved_out_of_a_linked_folder_or_added_to_it() {
    let postgres = hub();
    let (laptop, desktop) = (machine(), machine());
    for world in [&laptop, &desktop] {
        for name in ["a", "b"] {
            write(
                world.home.join(format!("team/{name}.md")),
                format!("---\nrule: Rule {name}.\n---\n"),
            );
        }
        fs::create_dir_all(world.learnings("documents")).unwrap();
        symlink(world.home.join("team"), world.learnings("documents/team")).unwrap();
        world.run(&["hub", "join", &postgres.url("ann")]);
    }
    let checkout = || tree(desktop.home.join("team"));
    let before = checkout();
    fs::remove_file(laptop.learnings("documents/team")).unwrap();
    sync_in_turn(&[&laptop, &desktop]);
    assert_eq!(checkout(), before);
    assert_eq!(rules(&laptop, &["--all"]), ["Rule a.", "Rule b."]);

    laptop.run(&["notes", "retire", "documents/team/a.md"]);
    write(
        laptop.learnings("documents/team/c.md"),
        "---\nrule: Rule c.\n---\n",
    );
    sync_in_turn(&[&laptop, &desktop]);
    assert!(checkout().keys().eq(before.keys()));
    assert_eq!(rules(&desktop, &[]), ["Rule b.", "Rule c."]);

    desktop.run(&["notes", "accept", "documents/team/a.md"]);
    sync_in_turn(&[&desktop, &laptop]);
    assert_eq!(rules(&laptop, &[]), ["Rule a.", "Rule b.", "Rule c."]);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn accepting_the_other_edit_of_any_note_leaves_one_in_use() {
    let postgres = hub();
    let (laptop, desktop) = (joined(&postgres, "ann"), joined(&postgres, "ann"));
    let shapes = [
        ("plain/rules.md", "Plain WORD."),
        ("keyed/rules.md", "---\nproject: shop\n---\nKeyed WORD."),
        ("ruled/rules.md", "---\nrule: Ruled WORD.\n---\n"),
        (
            "exception.md",
            "---\nid: but\nproject: shop\noverrides: wide\nrule: Exception WORD.\n---\n",
        ),
    ];
    let write_all = |world: &World, word| {
        for (file, text) in shapes {
            write(
                world.learnings("documents").join(file),
                text.replace("WORD", word),
            );
        }
    };
    write_all(&laptop, "first");
    sync_in_turn(&[&laptop, &desktop]);
    write_all(&laptop, "laptop");
    write_all(&desktop, "desktop");
    sync_in_turn(&[&laptop, &desktop, &laptop]);
    for held in laptop
        .json(&["notes", "list", "--review"])
        .as_array()
        .unwrap()
    {
        laptop.run(&["notes", "accept", held["id"].as_str().unwrap()]);
    }
    sync_in_turn(&[&laptop, &desktop]);
    assert_eq!(
        rules(&desktop, &[]),
        [
            "Exception desktop.",
            "Ruled desktop.",
            "rules: Keyed desktop.",
            "rules: Plain desktop."
        ]
    );
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_hand_written_note_of_any_shape_gives_the_same_rule_on_every_machine() {
    let postgres = hub();
    let (laptop, desktop) = (joined(&postgres, "ann"), joined(&postgres, "ann"));
    let deep = format!("{}far.md", "deep/".repeat(150));
    let notes = [
        ("commits.md", "Keep them small."),
        ("team/web/Tests & lint: 2.MD", "Run them first."),
        (
            "team/heading.md",
            "\u{feff}# Deploys\r\n\r\nNever on Fridays.\r\n",
        ),
        (
            "-flags.md",
            "---\r\nProject: shop\r\nRule: Note: use `make`\r\n---\r\nWhy.",
        ),
        ("a\\b.md", "---\n{rule: In flow style.}\n---\n"),
        ("insight.md", "\n\n---\nkey_insight: Count in cents.\n...\n"),
        (
            "README.md",
            "---\nrule: Named like a folder's own file.\n---\n",
        ),
        ("日本語/規則.md", "敬語を使う。"),
        (&deep, "A long way down."),
    ];
    for (file, text) in notes {
        write(laptop.learnings("documents").join(file), text);
    }
    write(laptop.home.join("dotfiles/one.md"), "Reached by a link.");
    symlink(
        laptop.home.join("dotfiles/one.md"),
        laptop.learnings("documents/linked.md"),
    )
    .unwrap();
    // The names of a file and of a folder are taken on the other machine.
    write(desktop.learnings("documents/commits.md"), "Sign them.");
    write(desktop.learnings("documents/team"), "No folder.");
    sync_in_turn(&[&laptop, &desktop, &laptop]);

    let given = |world: &World| {
        let mut rules = rules_in(world, "shop");
        rules.sort();
        rules
    };
    assert_eq!(given(&laptop).len(), notes.len() + 2);
    assert_eq!(given(&desktop), given(&laptop));
    assert_eq!(given(&joined(&postgres, "ann")), given(&laptop));
    assert_eq!(desktop.error_kinds(), NOTHING);
}

#[test]
#[ignore = "needs PostgreSQL"]
#[cfg(target_os = "linux")]
fn a_note_whose_path_is_too_long_is_named_and_the_others_are_sent() {
    let postgres = hub();
    let laptop = joined(&postgres, "ann");
    let folders = format!("{}/", "x".repeat(200)).repeat(11);
    write(
        laptop.learnings(&format!("documents/{folders}far-away.md")),
        "Too deep.",
    );
    add(&laptop, "Use tabs.");
    laptop.run(&["run", "--strict"]);
    assert_has(
        &laptop.errors()[0].to_string(),
        &["drain_note_not_synced", "far-away.md", "2000 bytes"],
    );
    assert_eq!(rules(&joined(&postgres, "ann"), &[]), ["Use tabs."]);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_sync_that_is_killed_at_any_step_makes_no_copy_and_no_conflict() {
    let postgres = hub();
    let (laptop, desktop) = (joined(&postgres, "ann"), joined(&postgres, "ann"));
    for (done, point) in (1..).zip([
        "sidecar-moved",
        "hub-notes-copied",
        "hub-notes-written",
        "hub-sync",
        "hub-notes-put",
    ]) {
        let theirs = add(&laptop, &format!("Theirs {done}."));
        laptop.run(&["notes", "retire", &theirs]);
        sync_in_turn(&[&laptop, &desktop]);
        laptop.run(&["notes", "accept", &theirs]);
        add(&laptop, &format!("New {done}."));
        laptop.drain();
        let ours = add(&desktop, &format!("Ours {done}."));
        assert!(desktop.drain_killed_at(point), "{point}");
        desktop.run(&["notes", "edit", &ours, "--rule", &format!("Edited {done}.")]);
        settle_down(&desktop, &laptop);
        assert_eq!(rules(&laptop, &[]).len(), 3 * done, "{point}");
        assert_eq!(rules(&laptop, &["--all"]), rules(&laptop, &[]), "{point}");
        assert_lacks(&rules(&laptop, &[]).concat(), &["Ours"]);
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_new_file_of_a_checkout_is_one_note_although_one_machine_pulls_it_first() {
    let postgres = hub();
    let (laptop, desktop) = (joined(&postgres, "ann"), joined(&postgres, "ann"));
    for world in [&laptop, &desktop] {
        fs::create_dir_all(world.learnings("documents")).unwrap();
        fs::create_dir(world.home.join("team")).unwrap();
        symlink(world.home.join("team"), world.learnings("documents/team")).unwrap();
    }
    for world in [&laptop, &desktop] {
        write(
            world.home.join("team/new.md"),
            "---\nrule: Use tabs.\n---\n",
        );
        sync_in_turn(&[&laptop, &desktop, &laptop]);
    }
    for world in [&laptop, &desktop] {
        assert_eq!(rules(world, &["--all"]), ["Use tabs."]);
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_folder_that_is_renamed_takes_its_notes_along() {
    let postgres = hub();
    let laptop = joined(&postgres, "ann");
    write(
        laptop.learnings("archived/old/a.md"),
        "---\nrule: Back in use.\n---\n",
    );
    write(
        laptop.learnings("documents/x/b.md"),
        "---\nid: b\ncreated: 2026-01-01\nrule: First.\n---\n",
    );
    laptop.drain();
    let desktop = joined(&postgres, "ann");
    for (from, to) in [
        ("archived/old", "documents/old"),
        ("documents/x", "documents/y"),
    ] {
        fs::rename(laptop.learnings(from), laptop.learnings(to)).unwrap();
    }
    laptop.run(&["notes", "edit", "documents/y/b.md", "--rule", "Second."]);
    settle_down(&laptop, &desktop);
    assert_eq!(rules(&desktop, &[]), ["Back in use.", "Second."]);
    assert_eq!(rules(&desktop, &["--review"]), NOTHING);
}
