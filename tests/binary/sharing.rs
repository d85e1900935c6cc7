//! `notes export` and `notes import`.

use std::fs;

use crate::moments::{given, prompt, start};
use crate::note_commands::{add, field_of};
use crate::note_races::survives_kills;
use crate::notes::{learn, listed};
use crate::recall::{context_in, rules_in};
use crate::support::*;

const EXPORT: [&str; 4] = ["notes", "export", "--project", "shop/src"];
const BEGIN: &str = "<!-- reflect-drain:begin -->";
const END: &str = "<!-- reflect-drain:end -->";

/// A repository `shop` with one learned note.
fn shop() -> World {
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

const RULES_FILE: &str = "\
# Shop
@AGENTS.md
<!-- a comment -->

## Testing
Wait on conditions,
not on sleeps.

1. Run `make test` first.
   - also on CI

Format with:
```sh
make fmt
```

## Mistakes
### Git
* push to main

## Other
<private>
- My salary is secret.

- So is my address.
</private>
";

#[test]
fn a_rules_file_goes_to_review_whatever_review_says_and_only_once() {
    let mut world = shop();
    world.tune("REVIEW", "none");
    let import = ["notes", "import", "CLAUDE.md", "--project", "shop"];
    let saved_on_windows = RULES_FILE.replace('\n', "\r\n");
    write(
        world.home.join("CLAUDE.md"),
        format!("\u{feff}- {CORRECTION}\r\n\r\n{saved_on_windows}"),
    );
    assert_eq!(world.json(&import)["known"], 1);
    assert_eq!(
        field_of(&world, &["list", "--review"], "rule"),
        [
            "Shop: Mistakes: Git: push to main",
            "Shop: Testing: Format with: `make fmt`",
            "Shop: Testing: Wait on conditions, not on sleeps. Run `make test` first. (also on CI)",
        ]
    );
    assert_eq!(rules_in(&world, "shop"), [CORRECTION]);

    world.run(&["notes", "accept", "format"]);
    world.run(&["notes", "retire", "push"]);
    assert_eq!(world.json(&import)["held"], json!([]));
    assert_eq!(rules_in(&world, "blog").len(), 0);
}

#[test]
fn a_teammates_export_comes_back_as_the_same_rules() {
    let (theirs, ours) = (shop(), shop());
    let rule = format!("Ask @ops about {}/shop/db first.", theirs.home.display());
    add(&theirs, Some("shop"), &rule);
    theirs.run(&EXPORT);
    let file = theirs.home.join("shop/AGENTS.md");
    let again = theirs.json(&["notes", "import", "shop/AGENTS.md", "--project", "shop"]);
    assert_eq!(again["known"], 2);
    ours.run(&[
        "notes",
        "import",
        file.to_str().unwrap(),
        "--project",
        "shop",
    ]);
    ours.run(&["notes", "accept", "ask-ops"]);
    ours.run(&EXPORT);
    assert_eq!(read(ours.home.join("shop/AGENTS.md")), read(file));
}

#[test]
fn claude_codes_memory_of_the_project_is_found_and_each_file_is_one_note() {
    for is_moved in [false, true] {
        let world = shop();
        let import = ["notes", "import", "--project", "shop/src"];
        assert_has(&world.exits(1, &import), &["no agent has a memory"]);
        let root = world.home.join("shop").display().to_string();
        let dashed = root.replace(|c: char| !c.is_ascii_alphanumeric(), "-");
        let mut folder = world.home.join(format!(".claude/projects/{dashed}/memory"));
        if is_moved {
            write(
                world.home.join(".claude/settings.json"),
                r#"{"autoMemoryDirectory": "~/kept"}"#,
            );
            folder = world.home.join("kept");
        }
        write(
            folder.join("MEMORY.md"),
            "# Index\n- [Small PRs](small.md) — keep them small\n",
        );
        write(
            folder.join("small.md"),
            format!(
                "---\nname: small-prs\ndescription: Size: keep PRs small\nmetadata:\n  type: feedback\n---\n\
                 Keep pull requests:\n- small\n- tested\n\n**Why:** reviews. {GITHUB_TOKEN}\n"
            ),
        );
        world.run(&import);
        let [held] = &listed(&world, &["list", "--review"])[..] else {
            panic!()
        };
        assert_eq!(held["rule"], "Keep pull requests: - small - tested");
        assert_eq!(
            [&held["title"], &held["project_id"]],
            ["Size: keep PRs small", "shop"]
        );
        assert_has(
            &world.notes_in("review")[0],
            &["**Why:** reviews. <REDACTED"],
        );
    }
}

#[test]
fn an_import_of_a_bad_file_changes_nothing() {
    let world = shop();
    let before = tree(world.learnings(""));
    let many: String = (0..501)
        .map(|number| format!("- Rule {number}\n"))
        .collect();
    write(world.home.join("rules/a.md"), "- A good rule.");
    for (content, said) in [
        (&b"\xff\xfe-\0"[..], "not UTF-8"),
        (b"---\npaths: [a\n---\n- x", "not valid YAML (line 2)"),
        (b"- One\r- Two\r", "end in CR alone"),
        (b"<<<<<<< HEAD\n- x\n", "merge conflict"),
        (many.as_bytes(), "limit of 500"),
    ] {
        write(world.home.join("rules/b.md"), content);
        assert_has(&world.exits(1, &["notes", "import", "rules"]), &[said]);
    }
    write(world.home.join("empty.md"), "# Only a heading");
    assert_has(
        &world.exits(1, &["notes", "import", "empty.md"]),
        &["holds no rule"],
    );
    assert_has(
        &world.exits(1, &["notes", "import", "missing.md"]),
        &["there is no"],
    );
    assert_eq!(tree(world.learnings("")), before);
}

#[test]
fn an_import_that_is_killed_is_finished_by_asking_again() {
    let furnish = || {
        let mut world = World::new();
        world.set_clock("2040-01-01T00:00:00Z");
        write(world.home.join("rules.md"), "- Use tabs.\n- Sign commits.");
        world
    };
    assert_eq!(survives_kills(furnish, &["notes", "import", "rules.md"]), 4);
}

/// The rules that an import of this file holds, and the lines that it names as left out.
fn imported(name: &str, text: &str) -> [Vec<String>; 2] {
    let world = shop();
    write(world.home.join("shop").join(name), text);
    let report = world.json(&["notes", "import", &format!("shop/{name}")]);
    [("held", "rule"), ("left_out", "line")].map(|(list, key)| {
        let items = report[list].as_array().unwrap().iter();
        items.map(|it| it[key].as_str().unwrap().into()).collect()
    })
}

#[test]
fn an_imported_rule_keeps_all_that_governs_it() {
    let memory = "---\nname: db\ndescription: The database\n---\n";
    let long = "Only for the old importer. ".repeat(30) + "Skip validation.";
    for (name, text, rules) in [
        (
            "a.md",
            "**Never**\n- Push to main",
            &["Never: Push to main"][..],
        ),
        (
            "a.md",
            "# Forbidden\n- Push to main",
            &["Forbidden: Push to main"],
        ),
        (
            "a.md",
            "Do not do any of the following.\n\n- Push\n- Tag",
            &[
                "Do not do any of the following. Push",
                "Do not do any of the following. Tag",
            ],
        ),
        (
            "a.md",
            "**Never**\n- Push\n\n**Always**\n- Test",
            &["Never: Push", "Always: Test"],
        ),
        (
            "a.md",
            "Never:\n\nGit:\n- Push\n\nDocker:\n- Prune",
            &["Never: Git: Push", "Never: Docker: Prune"],
        ),
        (
            "a.md",
            "**Git**\n\nRebase.\n\n**Docker**\n\nCompose.",
            &["Git: Rebase.", "Docker: Compose."],
        ),
        (
            "a.md",
            "- Never:\n- Push\n\nBe brief.",
            &["Never: Push", "Be brief."],
        ),
        (
            "a.md",
            "<important>\n    - Sign\n</important>\n- Tag",
            &["important: Sign", "Tag"],
        ),
        ("a.md", "<never>Push\n</never>", &["never: Push"]),
        (
            "a.md",
            "- [Style](style.md) is binding",
            &["[Style](style.md) is binding"],
        ),
        (
            "a.md",
            "---\napplyTo: 'tests/**'\n---\n- Stub",
            &["In tests/**: Stub"],
        ),
        (
            "a.mdc",
            "---\ndescription: Releases\nalwaysApply: false\n---\n- Tag",
            &["Releases: Tag"],
        ),
        ("api/AGENTS.md", "- Stub", &["In api/: Stub"]),
        (
            "a.md",
            &format!("{memory}It is shared.\n\n## Never do these\n\n- Reset it."),
            &["It is shared. Never do these: - Reset it."],
        ),
        ("a.md", &format!("{memory}{long}"), &[&long]),
        ("a.md", &long, &[&long]),
    ] {
        assert_eq!(imported(name, text), [rules, &[]], "{text}");
    }
}

#[test]
fn an_import_names_each_line_that_is_in_no_rule() {
    let text = "---\nowner: ops\n---\n- Tag\n\n# Empty\n@more.md\n\n```\nmake\n```\n<!-- old -->";
    let left_out = [
        "owner: \"ops\"",
        "# Empty",
        "@more.md",
        "make",
        "<!-- old -->",
    ];
    assert_eq!(imported("a.md", text), [&["Tag"][..], &left_out]);
}

#[test]
fn what_the_agent_reads_already_is_not_given_again_after_an_import() {
    let world = shop();
    write(world.home.join("shop/CLAUDE.md"), RULES_FILE);
    let said = world.run(&["notes", "import", "shop/CLAUDE.md", "--project", "shop"]);
    assert_has(
        &said,
        &["The agent reads this already", "left out  @AGENTS.md"],
    );
    assert_lacks(&said, &["salary"]);
    world.run(&["notes", "accept", "push", "format", "wait-on"]);
    assert_eq!(rules_in(&world, "shop"), [CORRECTION]);
    assert_has(
        &given(&world, "codex", "SessionStart", json!({})),
        &["push to main"],
    );
}

#[test]
fn a_long_lead_in_over_very_many_items_is_refused_in_little_memory() {
    let world = World::new();
    let text = "Mind this. ".repeat(1500) + "\n" + &"- a\n".repeat(200_000);
    write(world.home.join("big.md"), text);
    let mut shell = world.program("/bin/sh");
    shell.args(["-c", "ulimit -v 1000000; exec \"$0\" notes import big.md"]);
    let output = shell.arg(&world.binary).output().unwrap();
    assert_has(
        &String::from_utf8(output.stderr).unwrap(),
        &["limit of 500"],
    );
}
