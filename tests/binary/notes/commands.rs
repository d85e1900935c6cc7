//! Looking after notes from the command line.

use super::{learn, listed};
use crate::recall::rules_in;
use crate::support::*;

/// Adds a note for a folder of the home, or a global one, and returns its id.
pub fn add(world: &World, folder: Option<&str>, rule: &str) -> String {
    let mut arguments = vec!["notes", "add", rule, "--global"];
    if let Some(folder) = folder {
        std::fs::create_dir_all(world.home.join(folder)).unwrap();
        arguments.splice(3.., ["--project", folder]);
    }
    world.json(&arguments)["id"].as_str().unwrap().to_owned()
}

pub fn field_of(world: &World, arguments: &[&str], key: &str) -> Vec<Value> {
    let mut values: Vec<_> = listed(world, arguments)
        .iter()
        .map(|note| note[key].clone())
        .collect();
    values.sort_by_key(Value::to_string);
    values
}

#[test]
fn a_persons_note_is_in_use_at_once_for_the_current_folders_project() {
    let mut world = World::new();
    world.tune("REVIEW", "all");
    write(world.home.join("shop/.git/HEAD"), "");
    write(world.home.join("shop/src/main.rs"), "");
    let rule = "Deploy: run `make ship` from \"main\" --- see #12";
    for is_new in [true, false] {
        let mut command = world.command(&["notes", "add", rule, "--json"]);
        let output = command.current_dir(world.home.join("shop/src")).output();
        let added: Value = serde_json::from_slice(&output.unwrap().stdout).unwrap();
        assert_eq!(
            [&added["is_new"], &added["rule"]],
            [&json!(is_new), &json!(rule)]
        );
    }
    add(&world, None, &format!("Never print {GITHUB_TOKEN}"));
    assert_eq!(
        rules_in(&world, "blog"),
        ["Never print <REDACTED:github_token>"]
    );
    assert_eq!(rules_in(&world, "shop")[0], rule);
    assert_lacks(&world.notes().concat(), &[GITHUB_TOKEN]);

    std::fs::create_dir(world.home.join("blog")).unwrap();
    assert_eq!(listed(&world, &["list", "--project", "shop/src"]).len(), 2);
    assert_eq!(listed(&world, &["list", "--project", "~/blog"]).len(), 1);
    assert_eq!(
        listed(&world, &["search", "deploy", "--project", "blog"]).len(),
        0
    );
}

#[test]
fn pinned_notes_come_first_and_then_those_that_a_person_wrote_or_edited() {
    let world = World::new();
    let rules = [
        "Proven twice.",
        "Edited by hand.",
        "Edited by command.",
        "Pinned later.",
    ];
    learn(&world, "s0", &rules.join(" "), &rules.map(create));
    learn(&world, "s1", rules[0], &[create(rules[0])]);
    assert_eq!(rules_in(&world, "shop")[0], rules[0]);

    let path = listed(&world, &["search", "hand"])[0]["path"]
        .as_str()
        .unwrap()
        .to_owned();
    write(
        &path,
        read(&path).replace("rule: \"Edited by hand.\"", "rule: Edited"),
    );
    world.run(&["notes", "edit", "by-command", "--rule", "Reworded."]);
    world.run(&["notes", "pin", "pinned"]);
    let given = rules_in(&world, "shop");
    assert_eq!([&given[0], &given[3]], ["Pinned later.", "Proven twice."]);
    assert_lacks(&world.run(&["notes", "list"]), &["Edited by command"]);

    world.run(&["notes", "unpin", "pinned"]);
    assert_eq!(rules_in(&world, "shop")[3], "Pinned later.");
}

#[test]
fn an_edit_in_the_editor_is_checked_and_what_was_typed_is_never_lost() {
    let mut world = World::new();
    let id = add(&world, Some("shop"), "Use tabs.");
    let mut edit_with = |script: &str, code| {
        world.fake("editor", script);
        world
            .set("EDITOR", "editor")
            .exits(code, &["notes", "edit", &id])
    };
    let replace =
        |from: &str, to: &str| format!(r#"sed 's/{from}/{to}/' "$1" > "$1.new"; mv "$1.new" "$1""#);
    assert_has(&edit_with("", 0), &["Nothing was changed."]);
    assert_has(&edit_with("exit 1", 1), &["`editor` failed"]);
    assert_has(
        &edit_with(&replace("^rule:.*", "rule: Width: four"), 0),
        &["Saved: Width: four"],
    );

    let binary = env!("CARGO_BIN_EXE_reflect-drain");
    let pinned_meanwhile = format!("{binary} notes pin {id}; {}", replace("four", "mine"));
    for (script, cause) in [
        (replace("^tags:.*", "tags: [mine"), "not valid YAML"),
        (r#"echo "Only mine." > "$1""#.into(), "has lost its project"),
        (pinned_meanwhile, "has changed meanwhile"),
    ] {
        let said = edit_with(&script, 1);
        assert_has(&said, &[cause]);
        assert_has(
            &read(said.trim_end().rsplit(' ').next().unwrap()),
            &["mine"],
        );
    }
    assert_eq!(rules_in(&world, "shop"), ["Width: four"]);

    write(
        world.learnings("documents/broken.md"),
        "---\nscope: project\n---\nAsk first.",
    );
    world.fake("editor", &replace("project", "global"));
    world.run(&["notes", "edit", "broken"]);
    assert_eq!(rules_in(&world, "blog"), ["broken: Ask first."]);
}

#[test]
fn a_note_moves_between_projects_and_scopes() {
    let world = World::new();
    write(world.home.join("shop/.git/HEAD"), "");
    std::fs::create_dir(world.home.join("blog")).unwrap();
    let id = add(&world, Some("shop"), "Use tabs.");
    for (place, in_shop, in_blog) in [
        (&["--project", "blog"][..], 0, 1),
        (&["--global"], 1, 1),
        (&["--project", "shop"], 1, 0),
    ] {
        world.run(&[&["notes", "move", &id], place].concat());
        let given = ["shop", "blog"].map(|folder| rules_in(&world, folder).len());
        assert_eq!(given, [in_shop, in_blog], "{place:?}");
    }
}

#[test]
fn doctors_fix_brings_the_notes_of_a_renamed_folder_back() {
    let world = World::new();
    add(&world, Some("old name"), "Use tabs.");
    add(&world, Some("old name"), "Sign commits.");
    std::fs::rename(world.home.join("old name"), world.home.join("new")).unwrap();
    assert_eq!(rules_in(&world, "new").len(), 0);

    let report = world.exits(1, &["doctor", "--all", "--json"]);
    let report: Value = serde_json::from_str(&report).unwrap();
    let mut checks = report["checks"].as_array().unwrap().iter();
    let check = checks.find(|check| check["cause"] == "notes_orphaned");
    let fix = check.unwrap()["fix"].as_str().unwrap();
    let words = shlex::split(&fix.replace("NEW_FOLDER", "new")).unwrap();
    world.run(&words[1..].iter().map(String::as_str).collect::<Vec<_>>());
    assert_eq!(rules_in(&world, "new").len(), 2);
}

#[test]
fn a_merge_keeps_the_first_note_with_all_proofs_and_can_be_undone() {
    for undo in [["unmerge", "use-cents"], ["restore", "avoid-floats"]] {
        let world = World::new();
        let rules = ["Use cents.", "Avoid floats."];
        learn(&world, "s0", &rules.join(" "), &rules.map(create));
        learn(&world, "s1", rules[1], &[create(rules[1])]);
        world.run(&["notes", "merge", "use-cents", "avoid-floats"]);
        assert_eq!(rules_in(&world, "shop"), [rules[0]]);
        assert_eq!(field_of(&world, &["list"], "proof_count"), [2]);

        learn(&world, "s2", rules[1], &[create(rules[1])]);
        assert_eq!(field_of(&world, &["list"], "proof_count"), [3]);

        world.run(&[&["notes"], &undo[..]].concat());
        assert_eq!(
            field_of(&world, &["list", "--all"], "standing"),
            ["live"; 2]
        );
        assert_eq!(field_of(&world, &["list"], "proof_count"), [2, 2]);
    }
}

#[test]
fn reindex_reads_every_note_again_and_names_the_damaged() {
    let world = World::new();
    add(&world, Some("shop"), "Use tabs.");
    write(world.learnings("documents/empty.md"), "");
    write(world.home.join("shop/.git/HEAD"), "");
    let done = world.json(&["notes", "reindex"]);
    assert_eq!(done["notes"], 1);
    assert_has(done["skipped"][0].as_str().unwrap(), &["empty.md"]);
    assert_has(&world.notes().concat(), &["project_mark"]);
    assert!(world.state("notes.sqlite").exists());
}

#[test]
fn bad_input_gets_a_clear_error_and_changes_nothing() {
    let world = World::new();
    add(&world, Some("shop"), "Use tabs.");
    add(&world, Some("blog"), "Sign commits.");
    add(&world, None, "Answer briefly.");
    let long = "word ".repeat(200);
    let before = tree(world.learnings(""));
    for (arguments, said) in [
        (&["add", " "][..], "the rule is empty"),
        (&["add", &long], "limit of 600"),
        (
            &["add", "x", "--project", "nowhere"],
            "nowhere is not a folder",
        ),
        (&["list", "--project", "nowhere"], "nowhere is not a folder"),
        (&["edit", "missing", "--rule", "x"], "no note is called"),
        (&["edit", "tabs", "--rule", ""], "the rule is empty"),
        (&["edit", "tabs"], "no terminal"),
        (&["pin", "tabs", "missing"], "no note is called"),
        (&["unpin", ""], "no note is called"),
        (
            &["move", "tabs", "missing", "--global"],
            "no note is called",
        ),
        (&["move", "tabs", "--project", "nowhere"], "is not a folder"),
        (
            &["move", "--from", "nowhere", "--global"],
            "no note is filed under",
        ),
        (&["merge", "tabs", "use-tabs"], "two different notes"),
        (&["merge", "tabs", "sign"], "does not apply everywhere"),
        (&["merge", "tabs", "briefly"], "name the wider note first"),
        (&["unmerge", "tabs"], "no note was merged"),
    ] {
        assert_has(&world.exits(1, &[&["notes"], arguments].concat()), &[said]);
        assert_eq!(tree(world.learnings("")), before, "{arguments:?}");
    }
}
