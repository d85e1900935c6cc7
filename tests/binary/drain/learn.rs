//! `learn`, and a run over a folder: past sessions, oldest first.

use nix::sys::signal::Signal;

use crate::support::*;

/// Writes `count` sessions whose names and files' times do not follow their age. Returns the names,
/// oldest first.
fn past(world: &World, count: u32) -> Vec<String> {
    std::fs::create_dir_all(world.home.join("shop")).unwrap();
    let mut names = Vec::new();
    for age in (1..=count).rev() {
        let name = format!("s{:03}", age * 37 % 101);
        let time = (chrono::Utc::now() - 60 * MINUTE * age).to_rfc3339();
        let facts = json!({"sessionId": name, "uuid": name, "cwd": world.home.join("shop"), "timestamp": time});
        let records = [
            person("ok"),
            agent("I used a float."),
            with(person(CORRECTION), facts),
        ];
        write(world.transcript(&name), lines(&records));
        names.push(name);
    }
    names
}

fn learned_from(world: &World) -> Vec<String> {
    let rows = world
        .rows()
        .into_iter()
        .filter(|row| row["outcome"] == "ok");
    rows.map(|row| row["session_id"].as_str().unwrap().into())
        .collect()
}

fn each_call_costs(world: &World, usd: f64) {
    world.prints(with(answer(&[]), json!({"total_cost_usd": usd})), 0);
}

#[test]
fn a_backfill_is_done_in_one_run_oldest_first_and_leaves_the_days_budget_alone() {
    let mut world = World::new();
    // More than the daily cap, and than the pacing allows at once.
    let names = past(&world, 35);
    let shown = world.tune("DAILY_USD", "0.05").run(&["learn", "--yes"]);
    assert_eq!(learned_from(&world), names);
    assert_has(
        &shown,
        &[
            "35 sessions of the last 30d",
            &format!("learned {CORRECTION} (shop)"),
        ],
    );
    assert_has(&shown, &["Learned 1 rule from 35 of 35 sessions", "$0.35"]);

    world.queue_saying("today", "Sign every tag.");
    world.drain();
    assert_eq!(world.calls(), 36);
    let today = &world.json(&["status"])["today"];
    assert_eq!((&today["calls"], &today["usd"]), (&json!(1), &json!(0.01)));
    assert!((today["approved_usd"].as_f64().unwrap() - 0.35).abs() < 1e-9);
    assert_has(
        &world.run(&["learn"]),
        &["No session of the last 30d is left"],
    );
}

#[test]
fn without_a_terminal_or_a_yes_nothing_is_spent_or_queued() {
    let world = World::new();
    past(&world, 3);
    let before = tree(&world.home);
    assert_has(
        &world.exits(1, &["learn"]),
        &["3 sessions", "for about $", "add `--yes`"],
    );
    assert_has(
        &world.exits(1, &["learn", "--json"]),
        &["\"max_usd\"", "\"max_calls\": 3"],
    );
    assert_has(&world.answering(&["learn"], "no\n"), &["Nothing was spent"]);
    assert_eq!((world.calls(), tree(&world.home)), (0, before));
}

#[test]
fn the_approved_price_is_passed_by_one_call_at_most_and_the_rest_is_not_left_to_the_timer() {
    let world = World::new();
    let names = past(&world, 10);
    each_call_costs(&world, 0.15);
    let report = world.json(&["learn", "--yes"]);
    let (approved, calls) = (report["max_usd"].as_f64().unwrap(), world.calls());
    assert_eq!(calls, (approved / 0.15).ceil() as usize);
    assert!(calls < names.len());
    assert_has(
        report["stopped"]["reason"].as_str().unwrap(),
        &["approved price"],
    );
    world.drain();
    assert_eq!((world.calls(), world.queued().len()), (calls, 0));

    each_call_costs(&world, 0.01);
    world.run(&["learn", "--yes"]);
    assert_eq!(learned_from(&world), names);
}

#[test]
fn the_monthly_cap_and_a_pause_still_hold_even_if_the_ledger_is_emptied() {
    let mut world = World::new();
    past(&world, 5);
    world.run(&["pause"]);
    assert_has(&world.exits(1, &["learn", "--yes"]), &["paused"]);
    world.run(&["resume"]);
    let shown = world.tune("MONTHLY_USD", "0.02").run(&["learn", "--yes"]);
    assert_has(&shown, &["monthly dollar budget", "3 sessions left"]);
    write(world.state("drain-cost.jsonl"), "");
    world.run(&["learn", "--yes"]);
    assert_eq!(world.calls(), 2);
}

#[test]
fn ctrl_c_keeps_the_answer_of_the_running_call_and_a_second_learn_goes_on() {
    let world = World::new();
    let names = past(&world, 4);
    world.writer_waits();
    let learning = world.start(&["learn", "--yes"]);
    wait_until("the writer runs", || world.fake_file("waiting").exists());
    learning.signal(Signal::SIGINT);
    world.release_writer(learning);
    assert_eq!(
        (world.outcomes(), world.queued().len()),
        (vec!["ok".to_owned()], 0)
    );

    assert_has(&world.run(&["learn", "--yes"]), &["from 3 of 3 sessions"]);
    assert_eq!((learned_from(&world), world.calls()), (names, 4));
}

#[test]
fn a_killed_learn_is_recovered_outside_the_days_budget() {
    let world = World::new();
    let names = past(&world, 3);
    let killed = world
        .command(&["learn", "--yes"])
        .env("FAULT_KILL_AT", "note")
        .output();
    assert_eq!(killed.unwrap().status.code(), None);
    world.run(&["learn", "--yes"]);
    assert_eq!((learned_from(&world), world.calls()), (names, 3));
    assert_eq!(world.json(&["status"])["today"]["calls"], 0);
}

#[test]
fn a_call_that_an_earlier_learn_left_cut_off_is_no_failure_of_the_next() {
    let world = World::new();
    past(&world, 3);
    world.writer_waits();
    let mut learning = world.start(&["learn", "--yes"]);
    wait_until("the writer runs", || world.fake_file("waiting").exists());
    wait_until("a further Ctrl-C ends it", || {
        learning.signal(Signal::SIGINT);
        learning.has_ended()
    });
    world.answers(&[]);
    assert_has(
        &world.run(&["learn", "--yes"]),
        &["from 3 of 3 sessions", "3 calls"],
    );
    assert_eq!(world.outcomes()[0], "fail_interrupted");
}

#[test]
fn a_session_that_ended_before_the_period_is_left_though_its_file_is_new() {
    let world = World::new();
    let names = past(&world, 5);
    world.run(&["learn", "--since", "150m", "--yes"]);
    assert_eq!(learned_from(&world), names[3..]);
}

#[test]
fn sessions_that_a_sweep_has_queued_are_taken_in_order_and_never_queued_twice() {
    for command in ["learn", "run"] {
        let mut world = World::new();
        let names = past(&world, 6);
        world.run(&["sweep", "--since", "1d"]);
        let folder = world.transcript("").with_file_name("");
        let argument = if command == "run" {
            folder.to_str().unwrap()
        } else {
            "--yes"
        };
        world.tune("MONTHLY_USD", "0.04").run(&[command, argument]);
        assert_eq!(learned_from(&world), names[..4], "{command}");
        assert_eq!(world.queued().len(), 2, "{command}");
    }
}
