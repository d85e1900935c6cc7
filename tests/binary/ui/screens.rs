//! What a person reads, at 80 columns. `INSTA_UPDATE=always cargo test` accepts a change.

use crate::health::doctor::installed;
use crate::support::*;

const SCREENS: [&[&str]; 13] = [
    &["status"],
    &["status", "--line"],
    &["doctor"],
    &["run", "--dry-run"],
    &["explain", "s0"],
    &["queue", "list"],
    &["queue", "list", "--poison"],
    &["cost", "--by", "outcome"],
    &["timeline"],
    &["timeline", "--explain", "ERR"],
    &["errors", "list"],
    &["notes", "list"],
    &["notes", "list", "--review"],
];

fn all_screens(world: &World, flags: &[&str]) -> String {
    let screen = |arguments: &&[&str]| {
        let output = world
            .command(&[arguments, flags].concat())
            .output()
            .unwrap();
        let printed = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        format!("$ reflect-drain {}\n{printed}\n", arguments.join(" "))
    };
    SCREENS.iter().map(screen).collect()
}

fn assert_snapshot(name: &str, world: &World) {
    let screens = all_screens(world, &[]);
    // A snapshot must not change with the prompt's length or the scratch folder's name.
    let filters = vec![
        (r"about \d+ tokens", "about N tokens"),
        (r"(?m)^(send) +\d+", "${1}      NNN"),
        (r"err-[0-9a-f]{6}", "err-......"),
    ];
    insta::with_settings!({filters => filters, omit_expression => true, prepend_module_to_snapshot => false}, { insta::assert_snapshot!(name, screens) });
}

fn healthy() -> World {
    let mut world = installed();
    let rules = [CORRECTION, "Run migrations through make."];
    world.answers(&[create(rules[0]), create(rules[1]), create("Prefer tabs")]);
    for (number, time) in ["02-20T09:00", "02-26T09:00", "02-26T10:00", "03-01T11:00"]
        .into_iter()
        .enumerate()
    {
        let time = format!("2040-{time}:00Z");
        let path = world
            .set_clock(&time)
            .session(&format!("s{number}"), &rules.join(" "));
        let dated = format!("{{\"timestamp\":\"{time}\",\"type\":\"user\"");
        write(&path, read(&path).replace("{\"type\":\"user\"", &dated));
        world.hook("PreCompact", &format!("s{number}"));
        world.drain();
    }
    world.set_clock("2040-03-01T12:00:00Z");
    world
}

#[test]
fn empty() {
    assert_snapshot("empty", World::new().set_clock("2040-03-01T12:00:00Z"));
}

#[test]
fn healthy_install() {
    assert_snapshot("healthy", &healthy());
}

#[test]
fn on_a_terminal() {
    let world = healthy();
    world.queue_saying("refused", CORRECTION);
    world.replays("529.jsonl");
    world.drain();
    // The window resets two hours after the world's clock.
    let plan = json!({"rate_limits": {"five_hour": {"used_percentage": 97, "resets_at": 2_214_223_200_u64}}});
    let status_line = world.command(&["status", "--line", "--quota-from-stdin"]);
    World::pipe(status_line, plan.to_string());
    let mut screens = String::new();
    for line in [
        "cost",
        "cost --since all --by outcome --top 1 --outlier-tokens 10",
        "cost --since 7d --by project",
        "cost --quota",
        "timeline",
        "timeline --explain OUT",
        "cost --sandbox none",
        "cost --sandbox none --quota",
        "timeline --sandbox none",
        "timeline --sandbox none --explain ERR",
    ] {
        let shown = world.on_terminal(&line.split(' ').collect::<Vec<_>>());
        screens += &format!("$ reflect-drain {line}\n{shown}\n");
    }
    insta::with_settings!({omit_expression => true, prepend_module_to_snapshot => false}, { insta::assert_snapshot!("terminal", screens) });
}

#[test]
fn broken() {
    let mut world = healthy();
    for (session, capture) in [
        ("huge", "400-prompt-too-long.jsonl"),
        ("s0", "401-oauth.jsonl"),
    ] {
        append(
            world.transcript(session),
            lines(&[person("And round down.")]),
        );
        world.hook("PreCompact", session);
        world.replays(capture);
        world.drain();
    }
    assert_snapshot("broken", world.set_clock("2040-03-01T12:20:00Z"));
}

#[test]
fn control_characters_never_reach_the_terminal() {
    let world = installed();
    let nasty = "a\u{1b}[2Jb\u{1b}]0;title\u{7}c\u{9b}31md\re\u{202e}f";
    write(world.learnings("documents/mine.md"), format!("# {nasty}"));
    world.run(&[
        "errors",
        "append",
        "--source",
        nasty,
        "--kind",
        nasty,
        "--message",
        nasty,
    ]);
    write(
        world.state("drain-cost.jsonl"),
        lines(&[
            json!({"day": "2040-03-01", "outcome": nasty, "transcript": world.transcript("s0"), "detail": nasty}),
        ]),
    );
    world.queue_saying("s0", nasty);
    world.queue_saying(nasty, nasty);
    world.prints(result(nasty), 0);
    let run = world.command(&["run", "--force"]).output().unwrap();
    let others = [
        world.run(&["notes", "show", "mine"]),
        world.run(&["slice", world.transcript("s0").to_str().unwrap()]),
        world.log(),
    ];
    let printed = String::from_utf8([run.stdout, run.stderr].concat()).unwrap()
        + &all_screens(&world, &[])
        + &all_screens(&world, &["--json"])
        + &others.concat();
    assert_lacks(&printed, &["\u{1b}", "\u{7}", "\u{9b}", "\r", "\u{202e}"]);
}

#[test]
fn help() {
    let world = World::new();
    let help = world.run(&["-h"]);
    insta::with_settings!({omit_expression => true, prepend_module_to_snapshot => false}, { insta::assert_snapshot!("help", help) });
    for asked in ["--help", "help"] {
        assert_has(&world.run(&[asked]), &["Every day: install"]);
    }
}
