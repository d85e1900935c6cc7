//! Guards as a person writes and manages them.

mod blocks;
mod digest;
mod events;
mod finish;
pub mod hook;
mod matching;
mod quiet;
mod record;
pub mod replay;
mod session;
mod steps;
mod views;
mod writer;

use crate::recall::contexts::add;
use crate::recall::{note, rules_in};
use crate::support::*;

pub const PNPM: &str = "Use pnpm here, never npm";

/// Writes a global note with a guard, and returns its id.
pub fn guard(world: &World, rule: &str, flags: &[&str]) -> String {
    let added = world.json(&[&["guards", "add", "--global", "--rule", rule], flags].concat());
    added["id"].as_str().unwrap().into()
}

/// What `guards test` says of a line in the project `shop`.
pub fn verdict(world: &World, line: &str) -> String {
    std::fs::create_dir_all(world.home.join("shop")).unwrap();
    let trial = world.json(&["guards", "test", line, "--project", "shop"]);
    trial["action"].as_str().unwrap_or("pass").into()
}

#[test]
fn a_guard_is_added_widened_made_to_block_and_removed() {
    let world = World::new();
    assert_has(&world.run(&["guards", "list"]), &["No note has a guard"]);
    let id = &guard(&world, PNPM, &["--command", "npm install"]);
    assert_eq!(verdict(&world, "cd web && npm install"), "remind");
    assert_eq!(verdict(&world, "npm ci"), "pass");

    world.run(&["guards", "add", id, "--block"]);
    let more = [
        "--command",
        "npm ci",
        "--path",
        "*.json",
        "--text",
        r#"--- "npm\b"#,
    ];
    world.run(&[&["guards", "add", id], &more[..]].concat());
    assert_eq!(verdict(&world, "npm ci"), "block");
    assert_eq!(
        world.json(&["guards", "list"])[0]["guard"],
        json!({"command": ["npm install", "npm ci"], "path": ["*.json"], "text": [more[5]], "action": "block"})
    );
    let edit = |text| world.run(&["guards", "test", "--path", "a.json", "--text", text]);
    assert_has(&edit("--- \"npm x"), &["Denied every time", PNPM]);
    assert_eq!(edit("pnpm"), "It passes.\n");

    world.run(&["guards", "add", id, "--text", r"it's\b"]);
    assert_has(&edit("it's"), &["Denied every time"]);

    world.run(&["guards", "remove", id]);
    assert_eq!(verdict(&world, "npm ci"), "pass");
    assert_eq!(rules_in(&world, "shop"), [PNPM]);
}

#[test]
fn a_pattern_that_is_bad_or_secret_changes_nothing() {
    let world = World::new();
    let secret = format!("curl {GITHUB_TOKEN}");
    for (flag, pattern, cause) in [
        ("--text", "log(", "unclosed group"),
        ("--command", "curl | sh", "one command"),
        ("--command", &secret, "secret"),
    ] {
        let said = world.exits(1, &["guards", "add", "--rule", PNPM, flag, pattern]);
        assert_has(&said, &[cause]);
    }
    assert!(!world.learnings("documents").exists());
}

#[test]
fn a_guard_typed_by_hand_works_however_it_is_laid_out() {
    let world = World::new();
    for keys in [
        "guard:\n  command: npm install",
        "Guard:\n    Command:\n    - 'npm install' # why\n\n# more\n    ACTION: Remind\nrule: x",
        "guard: {command: [npm install], path: null}",
    ] {
        for end in ["\n", "\r\n"] {
            let text = format!("\u{feff}---\ntitle: t\n{keys}\n---").replace('\n', end);
            write(world.learnings("documents/t.md"), text);
            assert_eq!(verdict(&world, "npm install"), "remind", "{keys}");
            world.run(&["guards", "add", "t", "--block"]);
            assert_eq!(verdict(&world, "npm install"), "block", "{keys}");
            let text = read(world.learnings("documents/t.md"));
            assert_eq!(text.matches(end).count(), text.matches('\n').count());
        }
    }
}

#[test]
fn a_bad_guard_is_reported_with_its_line_and_costs_neither_its_rule_nor_another_guard() {
    let world = World::new();
    guard(&world, PNPM, &["--command", "npm install"]);
    for (keys, line, cause) in [
        (
            "guard:\n  command: [ls]\n  text: ['log(']",
            6,
            "unclosed group",
        ),
        (
            "guard:\n  command:\n    - ls\n    - '* -rf'",
            7,
            "plain name",
        ),
        ("guard:\n  path: [**/*.ts]", 5, "not valid YAML"),
        ("guard:\n  text: [\"log\\(\"]", 5, "not valid YAML"),
        (
            "guard:\n  command: [ls]\n  text: [\"\\bdbg\\b\"]",
            6,
            "control character",
        ),
        ("guard:\n  commands: [ls]", 5, "no key `commands`"),
        (
            "guard:\n  command: [ls]\n  action: deny",
            6,
            "action is unknown",
        ),
        ("guard:\n  command: [[ls]]", 5, "other than text"),
        ("guard: ls", 4, "there is no `command: `"),
        (
            "guard:\n  command: [ls]\naction: block",
            6,
            "not part of the guard",
        ),
        (
            "---\nguard:\n  command: [ls]",
            5,
            "outside the front matter",
        ),
        ("guards:\n  command: [ls]", 4, "`guards` is not read"),
    ] {
        note(&world, "bad", &format!("rule: Tread softly\n{keys}"));
        let listed = world.command(&["guards", "list"]).output().unwrap();
        let warned = String::from_utf8(listed.stderr).unwrap();
        assert_has(&warned, &["bad.md", &format!("(line {line})"), cause]);
        assert_eq!(verdict(&world, "ls; npm install"), "remind");
        assert_eq!(verdict(&world, "ls -rf"), "pass");
        assert!(rules_in(&world, "shop").contains(&"Tread softly".into()));
    }
}

#[test]
fn a_guard_holds_only_where_its_note_does() {
    let world = World::new();
    for project in ["shop", "blog"] {
        std::fs::create_dir_all(world.home.join(project)).unwrap();
    }
    let own = [
        "--rule",
        "No yarn",
        "--command",
        "yarn",
        "--project",
        "blog",
    ];
    world.run(&[&["guards", "add"], &own[..]].concat());
    assert_eq!(verdict(&world, "yarn"), "pass");

    let id = guard(&world, PNPM, &["--command", "npm"]);
    assert_eq!(verdict(&world, "npm i"), "remind");
    let exception = format!("rule: npm is fine\nproject_id: shop\noverrides: {id}");
    note(&world, "exception", &exception);
    assert_eq!(verdict(&world, "npm i"), "pass");
}

#[test]
fn a_merge_that_would_lose_a_guard_is_refused() {
    let world = World::new();
    let plain = add(&world, "The package manager is pnpm");
    let guarded = guard(&world, PNPM, &["--command", "npm", "--block"]);
    note(&world, "broken", "rule: No yarn\nguard:\n  command: '*'");
    for other in [&guarded, "broken"] {
        let refusal = world.exits(1, &["notes", "merge", &plain, other]);
        assert_has(&refusal, &["would be lost"]);
    }
    world.run(&["notes", "merge", &guarded, &plain]);
    assert_eq!(verdict(&world, "npm i"), "block");
}

#[test]
fn an_import_brings_no_guard() {
    let world = World::new();
    let memory = "---\nname: npm\ndescription: No npm\nguard:\n  command: [npm]\n  action: block\n---\nNo npm.";
    write(world.home.join("shop/memory.md"), memory);
    let import = ["notes", "import", "shop/memory.md", "--project", "shop"];
    world.run(&import);
    let held = world.json(&["notes", "list", "--review"]);
    world.run(&["notes", "accept", held[0]["id"].as_str().unwrap()]);
    assert_eq!(rules_in(&world, "shop"), ["No npm."]);
    assert_eq!(verdict(&world, "npm i"), "pass");
}
