//! Every command, flag, variable and JSON key that the last release's help or manual shows is still
//! there. `PIN_RELEASE=1 cargo test release::interface` replaces the lists by today's.

use std::collections::BTreeSet;

use crate::support::released::released_world;
use crate::support::*;

/// Checks that `found` has every line of the list. `is_documented` chooses the lines to pin.
#[track_caller]
fn assert_keeps(list: &str, found: &BTreeSet<String>, is_documented: impl Fn(&str) -> bool) {
    let path = fixture("release").join(list);
    if std::env::var_os("PIN_RELEASE").is_some() {
        let documented = found.iter().filter(|line| is_documented(line));
        write(
            &path,
            String::from_iter(documented.map(|line| format!("{line}\n"))),
        );
    }
    let pinned: BTreeSet<String> = read(&path).lines().map(str::to_owned).collect();
    // A key that was null may have a type now.
    let is_extended = |line: &str| {
        found
            .iter()
            .any(|other| other.starts_with(&format!("{line} ")))
    };
    let missing: Vec<_> = pinned
        .difference(found)
        .filter(|line| !is_extended(line))
        .collect();
    assert!(missing.is_empty(), "{list} promises {missing:#?}");
    assert!(pinned.len() > 50, "{list} is nearly empty");
}

/// Every name that stands in code marks in the README or the manual.
fn names_in_the_manual() -> BTreeSet<String> {
    let root = std::path::Path::new(env!("CARGO_MANIFEST_DIR"));
    let mut pages = tree(root.join("docs"));
    pages.retain(|path, _| path.extension().is_some_and(|end| end == "md"));
    let mut names = BTreeSet::new();
    for page in pages.into_values().chain([read(root.join("README.md"))]) {
        for code in page.split('`').skip(1).step_by(2) {
            names.extend(code.split('.').map(str::to_owned));
        }
    }
    names
}

/// Adds the command, its flags with the values that they take, and the same for its subcommands.
fn add_command(world: &World, path: &[&str], found: &mut BTreeSet<String>) {
    let name = [&["reflect-drain"], path].concat().join(" ");
    let help = world.run(&[path, &["-h"]].concat());
    let options = help
        .split("Example")
        .next()
        .unwrap()
        .split_whitespace()
        .collect::<Vec<_>>()
        .join(" ");
    for option in options.split(" --").skip(1) {
        let flag = option.split(' ').next().unwrap();
        found.insert(format!("{name} --{flag}"));
        if let Some((_, values)) = option.split_once("[possible values: ") {
            for value in values.split(']').next().unwrap().split(", ") {
                found.insert(format!("{name} --{flag} {value}"));
            }
        }
    }
    for subcommand in world.subcommands(path) {
        add_command(world, &[path, &[&subcommand]].concat(), found);
    }
    found.insert(name);
}

#[test]
fn commands_and_flags() {
    let world = World::new();
    let mut found = BTreeSet::new();
    add_command(&world, &[], &mut found);
    assert_keeps("commands.txt", &found, |_| true);
}

#[test]
fn variables_and_policy_keys() {
    let mut found = BTreeSet::new();
    for (key, setting) in World::new().json(&["config", "show"]).as_object().unwrap() {
        found.insert(format!("{} {key}", setting["variable"].as_str().unwrap()));
    }
    assert_keeps("variables.txt", &found, |_| true);
}

/// Adds the path and type of each value. A null promises only that its key is there.
fn add_keys(path: &str, value: &Value, found: &mut BTreeSet<String>) {
    found.insert(path.to_owned());
    match value {
        Value::Object(fields) => {
            for (key, field) in fields {
                add_keys(&format!("{path}.{key}"), field, found);
            }
        }
        Value::Array(items) => {
            for item in items {
                add_keys(&format!("{path}[]"), item, found);
            }
        }
        Value::Null => {}
        scalar => {
            let kind = match scalar {
                Value::String(_) => "string",
                Value::Number(_) => "number",
                _ => "boolean",
            };
            found.remove(path);
            found.insert(format!("{path} {kind}"));
        }
    }
}

/// In this order, on the home `in-use`, so that lists are not empty and optional keys appear.
const REPORTS: [&str; 36] = [
    "status",
    "status --line",
    "doctor --all",
    "explain taught",
    "queue list",
    "queue list --poison",
    "cost --by outcome",
    "cost --quota",
    "timeline",
    "errors list",
    "errors count",
    "errors append --source test --kind test --message test",
    "errors ack",
    "notes list --all",
    "notes search release",
    "notes show indent",
    "notes accept indent",
    "notes retire indent",
    "config check",
    "slice --from-start .claude/projects/shop/taught.jsonl",
    "run --dry-run",
    "sweep --since 30d --dry-run",
    "queue drop failing",
    "queue retry --all",
    "queue add .codex/sessions",
    "run --force",
    "pause",
    "run",
    "sweep",
    "status",
    "resume",
    "install --dry-run --scheduler cron",
    "uninstall --dry-run",
    "watch",
    "config show",
    "config schema",
];

#[test]
fn json_keys() {
    let mut world = released_world("babb0cf", "in-use");
    let unread = world.session("unread", CORRECTION);
    let yesterday = "2026-02-28T12:00:00Z"
        .parse::<chrono::DateTime<chrono::Utc>>()
        .unwrap();
    std::fs::File::open(unread)
        .unwrap()
        .set_modified(yesterday.into())
        .unwrap();
    // Two calls a run leave work behind a cap, and the ingest log gives the watchdog a finding.
    world.tune("MAX", 2).fake("reflect", "");
    // Each waiting session bears the rule out, so that the second proves the first one's note.
    let quotes = ["Keep migrations", "Publish the changelog", "Name branches"];
    let mut actions = vec![create("Nobody said this.")];
    actions.extend(quotes.map(|quote| create_with(CORRECTION, json!({"evidence": quote}))));
    world.answers(&actions);

    let mut found = BTreeSet::new();
    for report in REPORTS {
        let mut value = world.json(&report.split(' ').collect::<Vec<_>>());
        // Each setting has the same keys, and the settings have a list of their own.
        if report == "config show" {
            value = json!({"max": value["max"]});
        } else if report == "config schema" {
            value["properties"] = json!({"max": value["properties"]["max"]});
        }
        add_keys(&format!("{report}: "), &value, &mut found);
    }
    for (name, written) in [
        ("ledger row", &world.rows()[0]),
        ("marker", &world.marker("failing")),
    ] {
        add_keys(&format!("{name}: "), written, &mut found);
    }
    let found = found
        .iter()
        .map(|line| line.trim_end().to_owned())
        .collect();
    let names = names_in_the_manual();
    let is_documented = |line: &str| {
        let Some((_, typed_path)) = line.split_once(": ") else {
            return false;
        };
        let path = typed_path.split(' ').next().unwrap().replace("[]", "");
        !path.is_empty() && path.split('.').skip(1).all(|key| names.contains(key))
    };
    assert_keeps("json-keys.txt", &found, is_documented);
}
