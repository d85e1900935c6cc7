//! `notes import`.

use super::commands::{add, field_of};
use super::export::{EXPORT, shop};
use super::listed;
use super::races::survives_kills;
use crate::recall::contexts::given;
use crate::recall::rules_in;
use crate::support::*;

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
        (
            "a.md",
            "**Never do these:**\n- Push\n\nRun the tests.",
            &["Never do these: Push", "Run the tests."],
        ),
        (
            "a.md",
            "**Forbidden**\n- Push\n\nEach time:\n- Test",
            &["Forbidden: Push", "Each time: Test"],
        ),
        (
            "a.md",
            "**Git**\n- Rebase\n\nSign.",
            &["Git: Rebase", "Git: Sign."],
        ),
        (
            "a.md",
            "1. To avoid\n  - Push\n  - Tag\n2. Test",
            &["To avoid (Push; Tag)", "Test"],
        ),
        (
            "a.md",
            "Never:\n- Push\n\nCI checks it.\n\n- Tag",
            &["Never: Push", "Never: CI checks it. Tag"],
        ),
        (
            "web/.cursor/rules/a.mdc",
            "---\nglobs: '*.{ts,tsx}'\n---\n- Stub",
            &["In web/: In *.{ts,tsx}: Stub"],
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
