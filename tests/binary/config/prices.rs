//! What a call costs where the writer does not say, and how the dollar caps bind it.

use crate::support::*;

fn command_world() -> World {
    let mut world = World::new();
    world.fake("model", r#"cat > /dev/null; echo '{"actions": []}'"#);
    world.tune("WRITER", "command").tune("COMMAND", "model");
    world
}

#[test]
fn a_command_costs_nothing_until_it_has_a_price_and_doctor_says_so() {
    let mut world = command_world();
    world.tune("DAILY_USD", "0.04");
    world.queue_sessions(2);
    world.drain();
    assert_eq!(world.outcomes(), ["ok", "ok"]);
    assert_eq!(world.rows()[0]["cost_usd"], 0.0);
    let doctor = |world: &World| {
        world
            .command(&["doctor", "--all", "--json"])
            .output()
            .unwrap()
    };
    let said = |world: &World| String::from_utf8(doctor(world).stdout).unwrap();
    assert_has(&said(&world), &["the dollar caps do not bind it"]);

    // An answer is taken to be 500 tokens.
    world.tune("PRICES", "command=0/100");
    world.queue_saying("a", CORRECTION);
    world.queue_saying("b", CORRECTION);
    assert_has(
        &world.run(&["run", "--force"]),
        &["$0.05 (estimated)", "daily dollar budget"],
    );
    assert_eq!(world.queued().len(), 1);
    assert_lacks(&said(&world), &["do not bind"]);
    assert_has(&world.run(&["cost"]), &["~0.05"]);
    assert_has(&world.run(&["status"]), &["$0.05 (estimated)"]);
}

#[test]
fn the_dollars_of_another_writer_do_not_hold_up_one_that_costs_none() {
    let mut world = command_world();
    world.tune("DAILY_USD", "0.0001");
    world.queue_sessions(2);
    world.run(&["run", "--writer", "extract"]);
    assert_eq!(world.outcomes(), ["ok"]);
    world.drain();
    assert_eq!(world.outcomes(), ["ok", "ok"]);
}

#[test]
fn the_users_price_replaces_what_claude_reports() {
    let mut world = World::new();
    world.tune("PRICES", "extract=1000/2000").queue_sessions(1);
    world.drain();
    let row = &world.rows()[0];
    let tokens = |key: &str| row[key].as_f64().unwrap();
    let input = tokens("input") + 0.1 * tokens("cache_read") + 1.25 * tokens("cache_creation");
    assert_eq!(
        row["cost_usd"],
        (input * 1000.0 + tokens("output") * 2000.0) / 1e6
    );
    assert_eq!(row["estimated"], true);
}

#[test]
fn prices_are_read_in_each_spelling_and_a_bad_one_is_named() {
    let world = World::new();
    for text in [
        "prices = [\"command=0.5/1.5\"]",
        "prices = \"Command = $0.50 / $1.50\"",
        "prices = { command = \"0.5/1.5\" }",
        "[prices]\r\ncommand = \"0.5/1.5\"",
    ] {
        write(world.state("drain.toml"), text);
        assert_has(&world.run(&["config", "show"]), &["command=0.5/1.5"]);
    }
    for (text, cause) in [
        ("prices = [\"command=2\"]", "such as 1.25/10"),
        ("prices = [\"command=-1/2\"]", "such as 1.25/10"),
        ("prices = [\"comand=1/2\"]", "did you mean `command`"),
        ("prices = [\"1/2\"]", "NAME=VALUE"),
        ("prices = [\"command=1/2\", \"command=3/4\"]", "only once"),
    ] {
        write(world.state("drain.toml"), text);
        let said = world.exits(1, &["config", "check"]);
        assert_has(&said, &[cause]);
    }
}

#[test]
fn cost_by_project_and_by_harness_says_what_each_note_in_use_has_cost() {
    let mut world = World::new();
    world.tune("WRITER_FOR", "codex=codex").tune("MAX", 9);
    let (tabs, sign) = ("Indent with tabs.", "Sign every release.");
    for (project, session, said, actions) in [
        ("shop", "a", CORRECTION, vec![create(CORRECTION)]),
        ("shop", "b", "Fix the footer.", vec![]),
        ("blog", "c", tabs, vec![create(tabs)]),
        ("blog", "d", sign, vec![create(sign)]),
    ] {
        world.session_in(project, session, said);
        world.enqueue(session);
        world.answers(&actions);
        world.drain();
    }
    world.codex_answers(&[]);
    world.queue_codex_session("x");
    world.enqueue("gone");
    world.drain();
    let retired = world.rows()[3]["notes"]["created"][0].clone();
    world.run(&["notes", "retire", retired.as_str().unwrap()]);

    let figures = |by: &str, group: &str| {
        let sums = world.json(&["cost", "--by", by]);
        assert_eq!(sums.as_object().unwrap().len(), 2, "{sums}");
        json!(["runs", "cost", "notes_in_use", "cost_per_note"].map(|key| &sums[group][key]))
    };
    assert_eq!(figures("project", "shop"), json!([3, 0.046, 1, 0.046]));
    assert_eq!(figures("project", "blog"), json!([2, 0.02, 1, 0.02]));
    assert_eq!(figures("harness", "claude"), json!([4, 0.04, 2, 0.02]));
    assert_eq!(figures("harness", "codex"), json!([1, 0.026, 0, null]));
    assert_has(
        &world.run(&["cost", "--by", "harness"]),
        &["claude 4 4K 0.04 2 0.020", "~0.03 0 -"],
    );
    assert_eq!(world.json(&["cost", "--by", "writer"])["valid"]["runs"], 5);

    // The rows of an earlier release name neither.
    let mut rows = world.rows();
    for row in &mut rows {
        row.as_object_mut()
            .unwrap()
            .retain(|key, _| key != "project" && key != "harness");
    }
    write(world.state("drain-cost.jsonl"), lines(&rows));
    assert_eq!(figures("harness", "codex")[0], 1);
    let sums = world.json(&["cost", "--by", "project"]);
    assert_eq!(
        ["shop", "blog", "?"].map(|group| &sums[group]["runs"]),
        [1, 2, 2]
    );
}
