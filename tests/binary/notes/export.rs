//! `notes export`.

use std::fs;

use super::commands::add;
use super::learn;
use crate::recall::contexts::{given, prompt, start};
use crate::recall::{context_in, rules_in};
use crate::support::*;

pub const EXPORT: [&str; 4] = ["notes", "export", "--project", "shop/src"];
const BEGIN: &str = "<!-- reflect-drain:begin -->";
const END: &str = "<!-- reflect-drain:end -->";

/// A repository `shop` with one learned note.
pub fn shop() -> World {
    let world = World::new();
    write(world.home.join("shop/.git/HEAD"), "");
    write(world.home.join("shop/src/main.rs"), "");
    learn(
        &world,
        "s0",
        &format!("My boss says: {CORRECTION}"),
        &[create_with(CORRECTION, json!({"evidence": "My boss says"}))],
    );
    world
}

#[test]
fn export_writes_only_this_projects_rules_and_nothing_private() {
    let world = shop();
    let home = world.home.display();
    add(
        &world,
        Some("shop"),
        &format!("Ask @ops before {home}/shop/db or {home}/keys <!-- `@a`"),
    );
    add(&world, Some("blog"), "Another project's.");
    add(&world, None, "A global one.");
    world.run(&["notes", "pin", "floats"]);
    assert_has(&world.run(&EXPORT), &["Wrote 2 rules to ~/shop/AGENTS.md"]);
    assert_eq!(
        read(world.home.join("shop/AGENTS.md")),
        format!(
            "{BEGIN}\n\n## Project rules\n\n- {CORRECTION}\n\
             - Ask \\@ops before ./db or ~/keys &lt;!-- `@a`\n\n{END}\n"
        )
    );
}

#[test]
fn export_keeps_the_rest_of_the_file_byte_for_byte() {
    let example = format!("```\n{BEGIN}\n```\n~~~md\n```\n{BEGIN}\n{END}\n~~~\n");
    for before in [
        &b"\xef\xbb\xbf# Shop\r\n\r\nOurs.  \r\n"[..],
        b"Caf\xe9, no final newline",
        example.as_bytes(),
    ] {
        let world = shop();
        let file = world.home.join("shop/AGENTS.md");
        write(&file, before);
        let check = [&EXPORT[..], &["--check"]].concat();
        assert_has(&world.exits(1, &check), &["is out of date"]);
        assert_eq!(fs::read(&file).unwrap(), before);

        world.run(&EXPORT);
        append(&file, b"After \xff.");
        let exported = fs::read(&file).unwrap();
        world.run(&check);
        add(&world, Some("shop"), "Sign commits.");
        world.run(&EXPORT);
        let changed = fs::read(&file).unwrap();
        assert!(changed.starts_with(before) && changed.ends_with(b"After \xff."));
        assert_eq!(
            read(&file).contains("commits.\r\n"),
            before.contains(&b'\r')
        );

        world.run(&["notes", "retire", "sign-commits"]);
        assert_eq!(world.json(&EXPORT)["removed"], json!(["Sign commits."]));
        assert_eq!(fs::read(&file).unwrap(), exported);
    }
}

#[test]
fn export_refuses_a_file_that_it_could_spoil() {
    let world = shop();
    let file = world.home.join("shop/AGENTS.md");
    for (text, said) in [
        (
            format!("{BEGIN}\nOur own text\n"),
            "line 1 is a marker out of place",
        ),
        (
            format!("{BEGIN}\n{END}\n{BEGIN}\n{END}\n"),
            "line 4 is a marker",
        ),
        (
            format!("{BEGIN}\n<<<<<<< ours\n- A\n=======\n>>>>>>> theirs\n{END}\n"),
            "merge conflict (line 2)",
        ),
        ("One\rTwo\r".into(), "end in CR alone"),
        ("Intro\n```\n".into(), "line 2 is never closed"),
        ("#\0 \0".into(), "save it as UTF-8"),
    ] {
        write(&file, &text);
        assert_has(&world.exits(1, &EXPORT), &["AGENTS.md", said]);
        assert_eq!(read(&file), text);
    }
    let to_json = [&EXPORT[..], &["--to", "package.json"]].concat();
    assert_has(&world.exits(1, &to_json), &["is not a Markdown file"]);
    fs::remove_file(&file).unwrap();
    write(world.home.join(".profile"), "mine");
    std::os::unix::fs::symlink("../.profile", &file).unwrap();
    assert_has(&world.exits(1, &EXPORT), &["leads out of the project"]);
    assert_eq!(read(world.home.join(".profile")), "mine");
}

#[test]
fn export_says_which_agent_will_not_read_the_file() {
    for (existing, to, warned) in [
        (None, "AGENTS.md", &[][..]),
        (
            Some(("CLAUDE.md", "Ours.")),
            "AGENTS.md",
            &["Claude Code will not"],
        ),
        (Some(("CLAUDE.md", "@AGENTS.md\r\n")), "AGENTS.md", &[]),
        (
            Some(("AGENTS.md", "Ours.")),
            "CLAUDE.md",
            &["CLAUDE.md hides AGENTS.md", "Codex will not"],
        ),
        (None, ".claude/rules/learned.md", &["Codex will not"]),
        (
            None,
            ".github/copilot-instructions.md",
            &["Claude Code will not", "Codex will not"],
        ),
        (
            None,
            "rules.md",
            &["Claude Code will not", "Codex will not", "Copilot will not"],
        ),
    ] {
        let world = shop();
        if let Some((name, text)) = existing {
            write(world.home.join("shop").join(name), text);
        }
        let report = world.json(&[&EXPORT[..], &["--to", &format!("shop/{to}")]].concat());
        let warnings = report["warnings"].as_array().unwrap();
        assert_eq!(warnings.len(), warned.len(), "{to}: {report}");
        assert_has(&report.to_string(), warned);
    }
}

#[test]
fn a_teammates_rules_stay_until_they_are_pruned() {
    let world = shop();
    let file = world.home.join("shop/AGENTS.md");
    let theirs = "- Sign **every** commit.\n- Ask first.\n\nA remark of theirs.\n";
    write(
        &file,
        format!("{BEGIN}\n## Project rules\n\n{theirs}{END}\n"),
    );
    // Nor does refusing a copy of one remove it.
    world.run(&["notes", "import", "shop/AGENTS.md", "--project", "shop"]);
    world.run(&["notes", "retire", "ask-first"]);
    assert_has(&world.run(&EXPORT), &["keeps 3 rules"]);
    assert_has(&read(&file), &[theirs, CORRECTION]);
    world.run(&[&EXPORT[..], &["--check"]].concat());
    assert_eq!(context_in(&world, "shop"), "");

    let pruned = world.json(&[&EXPORT[..], &["--prune"]].concat());
    assert_eq!(pruned["removed"].as_array().unwrap().len(), 3);
    assert_lacks(&read(&file), &["Sign", "Ask", "remark"]);
}

#[test]
fn a_rule_is_not_given_again_if_it_was_imported_from_a_file_that_is_one_ban() {
    let world = shop();
    write(
        world.home.join("shop/CLAUDE.md"),
        "# Never\n\n- Push to main.\n",
    );
    world.run(&["notes", "import", "shop/CLAUDE.md", "--project", "shop"]);
    world.run(&["notes", "accept", "push-to-main"]);
    assert_lacks(&context_in(&world, "shop"), &["Push to main"]);
}

#[test]
fn a_formatter_changes_no_rule_and_fails_no_check() {
    let world = shop();
    let file = world.home.join("shop/AGENTS.md");
    add(
        &world,
        Some("shop"),
        "Keep __init__.py and `*_test.py` empty",
    );
    // As it was written without escapes.
    write(
        &file,
        format!("{BEGIN}\n- Keep __init__.py and `*_test.py` empty\n{END}\n"),
    );
    world.run(&EXPORT);
    let exported = read(&file);
    assert_has(
        &exported,
        &["- Keep \\_\\_init\\_\\_.py and `*_test.py` empty\n"],
    );
    assert_eq!(exported.matches("Keep").count(), 1);

    write(
        &file,
        exported
            .replace("\n- ", "\n* ")
            .replace(" and ", "\n  and "),
    );
    world.run(&[&EXPORT[..], &["--check"]].concat());
    assert_eq!(rules_in(&world, "shop").len(), 0);
}

#[test]
fn an_exported_rule_that_no_longer_holds_is_reported_and_withdrawn_once() {
    let reword = ["edit", "zqa", "--rule", "Prefer zqb"];
    for (change, has_record) in [
        (&["retire", "zqa"][..], true),
        (&["retire", "zqa"], false),
        (&reword, true),
    ] {
        let world = shop();
        add(&world, Some("shop"), "Never use zqa");
        world.run(&EXPORT);
        if !has_record {
            fs::remove_file(world.state("exports.json")).unwrap();
        }
        assert_eq!(start(&world, "startup"), "");

        let changed = world
            .command(&[&["notes"], change].concat())
            .output()
            .unwrap();
        let said = ["AGENTS.md still has", "Never use zqa", "notes export"];
        assert_has(&String::from_utf8(changed.stderr).unwrap(), &said);
        let doctor = world.command(&["doctor", "--json"]).output().unwrap();
        assert_has(&String::from_utf8(doctor.stdout).unwrap(), &said);

        let withdrawal = "stop following them: \"Never use zqa\"";
        let told = prompt(&world, "go on");
        assert_has(&told, &[withdrawal]);
        assert_eq!(told.contains("- Prefer zqb"), change == reword);
        assert_eq!(prompt(&world, "go on"), "");
        assert_has(&start(&world, "clear"), &[withdrawal]);

        assert_eq!(world.json(&EXPORT)["removed"], json!(["Never use zqa"]));
        assert_eq!(start(&world, "clear"), "");
    }
}

#[test]
fn a_rule_is_given_where_the_agent_may_not_have_read_the_file() {
    let world = shop();
    start(&world, "startup");
    add(&world, Some("shop"), "Sign commits");
    world.run(&EXPORT);
    assert_has(&prompt(&world, "go on"), &["Sign commits"]);
    let subagent = given(&world, "claude", "SubagentStart", json!({"agent_id": "a"}));
    assert_has(&subagent, &["Sign commits"]);

    assert_eq!(rules_in(&world, "shop/src").len(), 0);
    for hiding in ["shop/CLAUDE.local.md", "CLAUDE.md", "shop/src/CLAUDE.md"] {
        write(world.home.join(hiding), "Be brief.");
        assert_eq!(rules_in(&world, "shop/src").len(), 2, "{hiding}");
        fs::remove_file(world.home.join(hiding)).unwrap();
    }
}

#[test]
fn a_teammates_exception_stays_with_its_rule_and_goes_with_it() {
    let world = shop();
    let file = world.home.join("shop/AGENTS.md");
    world.run(&EXPORT);
    let refined = format!("{CORRECTION}\n  - except in reports");
    write(&file, read(&file).replace(CORRECTION, &refined));
    add(&world, Some("shop"), "Sign commits");
    world.run(&EXPORT);
    assert_has(&read(&file), &[&refined, "Sign commits"]);
    assert_eq!(read(&file).matches(CORRECTION).count(), 1);
    world.run(&["notes", "retire", "floats"]);
    world.run(&EXPORT);
    assert_lacks(&read(&file), &["floats", "reports"]);
}

#[test]
fn a_line_that_the_file_bans_or_narrows_does_not_withhold_its_note() {
    let world = World::new();
    add(&world, Some("shop"), "Run make lint");
    for (above, is_given) in [
        ("# Shop\n## Testing\n- ", false),
        ("## Never\n- Push\n## Testing\n- ", false),
        ("## In legacy/ only\n### Style\n- ", true),
        ("**Never**\n- Push\n- ", true),
        ("- On Fridays\n  - ", true),
        ("```\n", true),
    ] {
        write(
            world.home.join("shop/CLAUDE.md"),
            format!("{above}Run make lint"),
        );
        assert_eq!(!rules_in(&world, "shop").is_empty(), is_given, "{above}");
    }
}
