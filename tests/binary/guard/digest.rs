//! The digest of a session's calls, which a writer is sent.

use super::replay::{call, ran};
use crate::support::*;

fn facts(world: &World, records: &[Value]) -> Value {
    append(world.session("s", CORRECTION), lines(records));
    let slice = world.run(&["slice", world.transcript("s").to_str().unwrap()]);
    let line = slice.lines().nth(1).unwrap();
    serde_json::from_str(line.split(['<', '>']).nth(2).unwrap()).unwrap()
}

#[test]
fn it_names_programs_subcommands_kinds_and_tools_and_no_argument() {
    let world = World::new();
    write(
        world.state("drain.toml"),
        "[[secret]]\nclass = 'client'\npattern = 'okapi'",
    );
    let edit = |path| {
        call(
            path,
            "Edit",
            json!({"file_path": path, "new_string": "zebra"}),
        )
    };
    let facts = facts(
        &world,
        &[
            ran("1", "cd zebra && git checkout zebra | tail -1"),
            ran("2", "ZEBRA=1 npm run lint zebra; npm run lint"),
            ran("3", "git -C zebra status; ./zebra/deploy.sh zebra"),
            ran("4", "uv run pytest zebra; gh pr view zebra; make okapi"),
            ran("5", &format!("{GITHUB_TOKEN}; cat <<END\nzebra\nEND")),
            ran(
                "9",
                "echo 'a; zebra' \"b\nzebra\" \\; zebra \\\n zebra # c; zebra",
            ),
            ran("10", "echo \"$(echo \"a; zebra \")\""),
            ran("11", "for zebra in a; do names=(a\nzebra b); done"),
            ran("12", "\"$EDITOR\" zebra; git 'a' zebra; echo >| zebra"),
            ran("13", "case $a in a|zebra|b) ;; esac"),
            ran("14", "# a; zebra\n(cd a && go vet) &>a/zebra; <a/zebra wc"),
            ran("15", "npx --unknown zebra a"),
            edit("/zebra/zebra.rs"),
            edit("/zebra/zebra_test.go"),
            edit("/zebra/zebra"),
            call("6", "mcp__db__query", json!({"command": "zebra"})),
            call("7", "mcp__okapi__query", json!({})),
            call("8", "Read", json!({"file_path": "zebra.txt"})),
        ],
    );
    #[rustfmt::skip]
    let commands = ["git", "npm run lint", "deploy.sh", "gh pr view", "git checkout", "go vet", "npx", "pytest", "uv run"];
    assert_eq!(facts["commands"], json!(commands));
    assert_eq!(facts["edited"], json!(["*.rs", "*_test.go"]));
    assert_eq!(facts["tools"], json!(["mcp__db__query"]));
}

#[test]
fn it_has_the_fourteen_commonest_commands() {
    let mut records = Vec::from_iter((0..30).map(|it| ran(&it.to_string(), &format!("tool{it}"))));
    records.push(ran("again", "tool9"));
    let facts = facts(&World::new(), &records);
    let commands = facts["commands"].as_array().unwrap();
    assert_eq!((commands.len(), &commands[0]), (14, &json!("tool9")));
}

#[test]
fn no_call_of_a_private_span_is_in_it_now_or_in_a_later_slice() {
    let world = World::new();
    let records = [
        person("<private>Just between us."),
        ran("1", "zebra"),
        person("</private> Back to work."),
    ];
    assert_eq!(facts(&world, &records)["commands"], Value::Null);
    world.enqueue("s");
    world.drain();
    let later = [ran("2", "make"), person("Always sort the imports.")];
    append(world.transcript("s"), lines(&later));
    world.enqueue("s");
    world.drain();
    assert_has(&world.prompt(), &["\"commands\":[\"make\"]"]);
}
