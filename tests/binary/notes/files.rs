//! Notes as people and their tools leave them. Each works or is reported, and none becomes global.

use super::{learn, listed};
use crate::recall::context_in;
use crate::support::*;

/// A world with one learned note of the project `shop`, and that note's file.
fn with_a_note() -> (World, std::path::PathBuf) {
    let world = World::new();
    learn(&world, "s0", CORRECTION, &[create(CORRECTION)]);
    let path = listed(&world, &["list"])[0]["path"]
        .as_str()
        .unwrap()
        .into();
    (world, path)
}

/// What `notes list` warns of.
fn warnings(world: &World) -> String {
    let output = world.command(&["notes", "list"]).output().unwrap();
    String::from_utf8(output.stderr).unwrap()
}

fn doctors_finding(world: &World) -> Value {
    let output = world.command(&["doctor", "--json"]).output();
    let report: Value = serde_json::from_slice(&output.unwrap().stdout).unwrap();
    report["checks"].as_array().unwrap().last().unwrap().clone()
}

#[test]
fn a_rule_that_was_edited_by_hand_is_recalled_as_it_was_typed() {
    let (world, path) = with_a_note();
    let original = read(&path);
    for rule in [
        "Money: always cents",
        "`Decimal` is for ticket #12 only",
        r"Match amounts with \d+\b",
    ] {
        for line in [format!("rule: {rule}"), format!("rule: \"{rule}\"")] {
            let edited = original.replace(&format!("rule: \"{CORRECTION}\""), &line);
            write(&path, format!("\u{feff}{}", edited.replace('\n', "\r\n")));
            assert_has(&context_in(&world, "shop"), &[&format!("- {rule}")]);
            assert_eq!(context_in(&world, "blog"), "", "{line}");
        }
    }
}

#[test]
fn a_project_is_understood_however_it_is_named() {
    let world = World::new();
    for keys in [
        "project: shop",
        "project_id: “shop”",
        "Project-ID: Shop",
        "project_id: ~/shop/",
        "scope: project\nproject_root: ~/shop",
    ] {
        let note = format!("---\n{keys}\n---\nUse tabs.");
        write(world.learnings("documents/mine.md"), note);
        assert_has(&context_in(&world, "shop"), &["Use tabs."]);
        assert_eq!(context_in(&world, "blog"), "", "{keys}");
    }
}

#[test]
fn a_damaged_note_is_left_out_and_reported_with_its_line_and_a_fix() {
    let keys = "title: Tabs\nrule: Use tabs.\nproject_id: shop\n";
    let whole = format!("---\n{keys}---\n");
    let fenced = |keys: &str| format!("---\nrule: Use tabs.\n{keys}\n---\n");
    for (text, said) in [
        (String::new(), "is empty (line 1); write"),
        ("\u{feff}\n \n".into(), "is empty (line 1); write"),
        ("\0\0\0".into(), "is not text (line 1); save"),
        (
            format!("<<<<<<< HEAD\n{whole}=======\n{whole}>>>>>>> b\n"),
            "conflict (line 1); keep",
        ),
        (
            format!("{whole}<<<<<<< HEAD\na\n=======\nb\n>>>>>>> b\n"),
            "conflict (line 6); keep",
        ),
        (
            format!("<!-- mine -->\n{whole}"),
            "outside the front matter (line 3); put",
        ),
        (
            format!("# mine\n\n{whole}"),
            "outside the front matter (line 4); put",
        ),
        (
            format!("{keys}---\n"),
            "outside the front matter (line 3); put",
        ),
        (
            format!("—\n{keys}—\n"),
            "outside the front matter (line 4); put",
        ),
        (
            fenced("---\nproject_id: shop"),
            "outside the front matter (line 4); put",
        ),
        (format!("---\n{keys}"), "no closing `---` (line 1); add"),
        (whole.replace('\n', "\r"), "CR alone (line 1); save"),
        (fenced("scope: project"), "names no project (line 3); add"),
        (
            fenced("scope: Project\nproject_id:"),
            "names no project (line 3); add",
        ),
        (
            fenced("project_id: blog\nproject_root: ~/shop"),
            "different projects (line 3); keep",
        ),
        (
            fenced("project_id:"),
            "`project_id` names no project (line 3); write",
        ),
        (
            fenced("repo: shop"),
            "`repo` names no project (line 3); write",
        ),
        (
            fenced("scop: project"),
            "`scop` names no project (line 3); write",
        ),
        (
            fenced("about:\n  project: shop"),
            "names no project (line 4); write",
        ),
        (
            "+++\nproject_id = 'shop'\n+++".into(),
            "outside the front matter (line 2); put",
        ),
        (
            "---\nrules: Use tabs.\n---".into(),
            "not a key that we read (line 2); write `rule:`",
        ),
        (fenced("scope: shop"), "names no project (line 3); add"),
        (
            fenced("projet_id: shop"),
            "`projet_id` names no project (line 3); write",
        ),
        (
            fenced("project_id: [shop, blog]"),
            "holds a list (line 3); write",
        ),
        (
            fenced("tags: a\nrule: Use spaces."),
            "not valid YAML (line 4); write",
        ),
    ] {
        let world = World::new();
        write(world.learnings("documents/mine.md"), &text);
        for folder in ["shop", "blog"] {
            assert_eq!(context_in(&world, folder), "", "{text}");
        }
        assert_has(&warnings(&world), &["documents/mine.md: ", said]);
        let finding = doctors_finding(&world);
        assert_eq!(finding["cause"], "note_damaged", "{text}");
        assert_has(finding["state"].as_str().unwrap(), &["mine.md", said]);
    }
}

#[test]
fn a_sync_tools_copy_is_reported_and_never_used() {
    for ending in [
        ".sync-conflict-20260102-030405-ABCDEFG",
        " (laptop's conflicted copy 2026-01-02)",
        " 2",
        " (1)",
        "-LAPTOP",
    ] {
        let (world, path) = with_a_note();
        let stem = path.file_stem().unwrap().to_str().unwrap();
        let copy = path.with_file_name(format!("{stem}{ending}.md"));
        write(copy, read(&path).replace("integer cents", "decimals"));
        let context = context_in(&world, "shop");
        assert_has(&context, &[CORRECTION]);
        assert_lacks(&context, &["decimals"]);
        assert_has(&warnings(&world), &[ending, "copy of another note"]);

        world.run(&["notes", "retire", stem]);
        assert_eq!(context_in(&world, "shop"), "", "{ending}");
    }
}

#[test]
fn so_is_a_copy_of_a_note_that_was_written_by_hand() {
    for copy in [
        "tabs-DESKTOP-4F2K9QX.md",
        "tabs-Annas-MacBook-Pro.md",
        "tabs-Workstation.md",
        "tabs - Copy.md",
        "tabs.conflict2.md",
        "tabs.md.conflict2",
        "tabs.md..path1",
        "tabs_REMOTE_4711.md",
        "tabs.orig.md",
        "tabs [conflicted].md",
        "tabs_MYPC_Jan-01-120000-2025_Conflict.md",
    ] {
        let world = World::new();
        write(world.learnings("documents/tabs.md"), "# Indent\nUse tabs.");
        write(world.learnings("documents/tabs-CI.md"), "# CI\nCheck them.");
        write(
            world.learnings("documents").join(copy),
            "# Indent\nUse spaces.",
        );
        let context = context_in(&world, "shop");
        assert_has(&context, &["Use tabs", "Check them"]);
        assert_lacks(&context, &["spaces"]);
        assert_has(&warnings(&world), &[copy, "copy of another note"]);
    }
}

#[test]
fn a_note_with_the_name_of_a_folders_own_file_is_listed_or_reported() {
    let world = World::new();
    let file = world.learnings("documents/changelog.md");
    write(&file, "Add a line to the changelog with each change.");
    assert_has(&warnings(&world), &["changelog.md", "rename it"]);
    write(&file, "---\ntitle: Log\nkey_insight: Add a line\n---\n");
    assert_has(&context_in(&world, "shop"), &["Add a line"]);
}

#[test]
fn every_operation_works_on_a_note_that_is_a_link() {
    for (link, target) in [
        ("tabs.md", "../../team/a.md"),
        ("web/tabs.md", "../../../team/a.md"),
    ] {
        let world = World::new();
        let (link, file) = (
            world.learnings("documents").join(link),
            world.home.join("team/a.md"),
        );
        write(&file, "---\nrule: Use tabs\n---\n");
        write(link.with_file_name("other.md"), "Sign commits.");
        std::os::unix::fs::symlink(target, &link).unwrap();
        std::os::unix::fs::symlink("other.md", link.with_file_name("alias.md")).unwrap();
        for (operation, in_use) in [
            ("pin tabs", 2),
            ("retire tabs", 1),
            ("restore tabs", 2),
            ("merge other tabs", 1),
            ("unmerge other", 2),
            ("edit tabs --rule Spaces", 2),
        ] {
            world.run(&Vec::from_iter(
                ["notes"].into_iter().chain(operation.split(' ')),
            ));
            assert_eq!(listed(&world, &["list"]).len(), in_use, "{operation}");
            assert_eq!(warnings(&world), "", "{operation}");
        }
        assert_has(&read(&file), &["Spaces"]);
    }
}

#[test]
fn a_renamed_note_is_no_copy_and_a_readme_is_no_note() {
    let (world, path) = with_a_note();
    let stem = path.file_stem().unwrap().to_str().unwrap();
    std::fs::rename(&path, path.with_file_name(format!("{stem}-vital.md"))).unwrap();
    write(world.learnings("documents/step 2.md"), "Use tabs.");
    write(world.learnings("documents/README.md"), "# My notes");
    assert_eq!(listed(&world, &["list"]).len(), 2);
    assert_eq!(warnings(&world), "");
}

#[test]
fn a_damaged_notes_name_is_not_taken_for_a_part_of_anothers() {
    let (world, _) = with_a_note();
    write(world.learnings("documents/money.md"), "");
    assert_has(
        &world.exits(1, &["notes", "retire", "money"]),
        &["money.md: the file is empty"],
    );
    assert_eq!(listed(&world, &["list"]).len(), 1);
}

#[test]
fn a_folder_of_any_name_is_given_its_notes() {
    for folder in ["My Shop ", "“shop”", "~shop", "null", "店: #1"] {
        let world = World::new();
        world.session_in(folder, "s0", CORRECTION);
        world.enqueue("s0");
        world.drain();
        assert_has(&context_in(&world, folder), &[CORRECTION]);
        assert_eq!(context_in(&world, &format!("other/{folder}")), "");
    }
}
