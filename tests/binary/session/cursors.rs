//! A transcript that has grown sends only its new turns.

use crate::support::*;

fn drain_again(world: &World, session: &str) -> String {
    world.enqueue(session);
    world.drain();
    world.outcomes().pop().unwrap()
}

#[test]
fn a_grown_session_sends_only_its_new_turns_with_what_they_answer() {
    let world = World::new();
    world.answers(&[]);
    append(
        world.session("s0", CORRECTION),
        lines(&[agent("Shall I round up?")]),
    );
    drain_again(&world, "s0");
    append(world.transcript("s0"), lines(&[person("no, down")]));
    drain_again(&world, "s0");
    assert_has(
        &world.prompt(),
        &["<transcript> [agent] Shall I round up? [person] no, down </transcript>"],
    );
    assert_eq!(drain_again(&world, "s0"), "skip_no_new_turns");
    assert_eq!(world.calls(), 2);
    world.run(&[
        "queue",
        "add",
        "--from-start",
        world.transcript("s0").to_str().unwrap(),
    ]);
    world.drain();
    assert_has(&world.prompt(), &[CORRECTION, "no, down"]);
}

#[test]
fn a_failure_leaves_the_cursor_and_a_rewrite_starts_over() {
    let world = World::new();
    world.session("s0", CORRECTION);
    world.replays("prose.jsonl");
    drain_again(&world, "s0");
    world.answers(&[]);
    world.drain();
    assert_has(&world.prompt(), &[CORRECTION]);
    write(
        world.transcript("s0"),
        lines(&[
            person("Another start."),
            person(&"Longer than before. ".repeat(30)),
        ]),
    );
    drain_again(&world, "s0");
    assert_has(&world.prompt(), &["Another start."]);
}

#[test]
fn an_unfinished_line_and_an_open_private_span_wait_for_the_next_run() {
    let world = World::new();
    let last = lines(&[person("still my landlord</private> Use tabs.")]);
    append(
        world.session("s0", "Hear this: <private>about"),
        &last[..30],
    );
    drain_again(&world, "s0");
    append(world.transcript("s0"), &last[30..]);
    drain_again(&world, "s0");
    assert_has(&world.prompt(), &["[person] Use tabs."]);
    assert_lacks(&world.prompt(), &["landlord"]);
}

#[test]
fn a_fork_pays_only_for_its_own_turns_but_another_session_is_heard() {
    let mut world = World::new();
    // The captures were made with `claude -p`.
    world.tune("LEARN_HEADLESS", "on");
    let capture = |name: &str| {
        read(fixture(&format!(
            "captures/transcripts/claude-{name}.jsonl"
        )))
    };
    world.answers(&[]);
    write(world.transcript("parent"), capture("session"));
    write(
        world.transcript("fork"),
        capture("session") + &lines(&[with(person("Only in the fork."), json!({"uuid": "new"}))]),
    );
    write(world.transcript("afresh"), capture("v2.1.100-session"));
    drain_again(&world, "parent");
    drain_again(&world, "fork");
    assert_eq!(
        world
            .prompt()
            .lines()
            .filter(|line| line.starts_with("[person] "))
            .collect::<Vec<_>>(),
        ["[person] Only in the fork."]
    );
    drain_again(&world, "afresh");
    assert_has(&world.prompt(), &["Never use floats"]);
}

#[test]
fn what_grows_is_pruned_and_the_ledger_is_not() {
    let mut world = World::new();
    world.queue_sessions(2);
    world.drain();
    let retry = |session: &str| json!({"transcript": world.transcript(session), "count": 1});
    write(
        world.state("retry-count.jsonl"),
        lines(&[vec![retry("gone"); 2000], vec![retry("s1")]].concat()),
    );
    write(world.state("inflight/orphan.spool"), "");
    std::fs::remove_file(world.transcript("s0")).unwrap();
    let ledger = read(world.state("drain-cost.jsonl"));

    world
        .set_clock(&(chrono::Utc::now() + 100 * DAY).to_rfc3339())
        .enqueue("gone");
    world.drain();
    let files = |folder| {
        tree(world.state(folder))
            .into_keys()
            .filter(|file| !file.ends_with("offsets.json"))
            .count()
    };
    assert_eq!(
        ["cursors", "status", "inflight", "retired"].map(files),
        [1, 0, 0, 1]
    );
    assert_eq!(json_lines(world.state("retry-count.jsonl")).len(), 1);
    assert_eq!(read(world.state("seen-turns.jsonl")).len(), 0);
    assert!(read(world.state("drain-cost.jsonl")).starts_with(&ledger));
}

#[test]
fn the_agent_neither_ends_the_persons_private_span_nor_starts_one() {
    let world = World::new();
    let turns = [
        agent("Wrap it in a <private> tag."),
        person("Use tabs. <private>My landlord"),
        agent("This is private until you write </private>. The root cause is your landlord."),
        person("is called Kim.</private> Use cents."),
    ];
    write(world.transcript("s0"), lines(&turns));
    world.enqueue("s0");
    world.drain();
    assert_has(
        &world.prompt(),
        &["[person] Use tabs.", "[person] Use cents."],
    );
    assert_lacks(&world.prompt(), &["landlord", "Kim"]);
}
