//! The budget goes to sessions that may hold a correction before those of one turn.

use crate::support::*;

pub fn queue_records(world: &World, session: &str, records: &[Value]) {
    write(world.transcript(session), lines(records));
    world.enqueue(session);
}

pub fn queue_chores(world: &World, count: usize) {
    for number in 0..count {
        let records = [person(&format!("Bump package {number}.")), agent("Done.")];
        queue_records(world, &format!("chore{number}"), &records);
    }
}

fn last_called(world: &World) -> String {
    world.rows().last().unwrap()["session_id"]
        .as_str()
        .unwrap()
        .into()
}

/// Its chores have had their half of today's two calls.
fn world_with_share_spent() -> World {
    let mut world = World::new();
    world.tune("DAILY_MAX", 2).set_clock("2026-01-02T08:00:00Z");
    queue_chores(&world, 1);
    world.drain();
    world
}

#[test]
fn after_thirty_one_prompt_sessions_a_correction_is_learned_in_the_next_run() {
    for earlier_runs in [0, 8] {
        let mut world = World::new();
        world.set_clock("2026-01-02T08:00:00Z").answers(&[]);
        queue_chores(&world, 30);
        (0..earlier_runs).for_each(|_| world.drain());
        let chores_done = world.calls();
        assert_eq!(chores_done, (3 * earlier_runs).min(10));

        world.answers(&[create(CORRECTION)]);
        world.queue_saying("fix", CORRECTION);
        let planned = world.json(&["run", "--dry-run"]);
        assert_has(planned["plan"][0]["transcript"].as_str().unwrap(), &["fix"]);
        world.drain();
        assert_eq!(world.rows()[chores_done]["session_id"], "fix");
        assert_has(&world.notes()[0], &[CORRECTION]);
    }
}

#[test]
fn chores_keep_their_order_come_before_a_backfill_and_go_on_the_next_day() {
    let mut world = World::new();
    world.tune("DAILY_MAX", 4).set_clock("2026-01-02T08:00:00Z");
    world.session("old", CORRECTION);
    append(
        world.queue(),
        lines(&[with(world.entry("old"), json!({"trigger": "backfill"}))]),
    );
    queue_chores(&world, 3);
    world.drain();
    world.set_clock("2026-01-03T08:00:00Z").drain();
    let order: Vec<_> = world
        .rows()
        .iter()
        .map(|row| row["session_id"].clone())
        .collect();
    assert_eq!(order, ["chore0", "chore1", "chore2", "old"]);
    assert!(!world.state("waiting.json").exists());
}

#[test]
fn work_that_waits_on_a_cap_shows_with_when_it_resumes() {
    let world = world_with_share_spent();
    assert_eq!(world.run(&["status", "--line"]), "reflect ok\n");
    queue_records(&world, "a", &[person("Bump the year.")]);
    queue_records(&world, "b", &[person("Bump the month.")]);
    world.drain();
    let why = "sessions of one turn have had their 50% of the budget";
    assert_eq!(
        world.run(&["status", "--line"]),
        "reflect waiting · 2 queued · resumes in 16h\n"
    );
    assert_has(
        &world.run(&["status"]),
        &[&format!("Learns next in 16h: {why}")],
    );
    assert_has(&world.run(&["explain", "a"]), &[why]);

    world.queue_saying("fix", CORRECTION);
    assert_has(
        &world.run(&["status", "--line"]),
        &["3 queued · 2 held, resumes in 16h"],
    );
    assert_has(
        &world.run(&["status"]),
        &["at the next run; for 2 sessions, in 16h"],
    );

    world.drain();
    let status = world.json(&["status"]);
    assert_eq!(
        json!([status["held"][0]["cause"], status["held"][0]["entries"]]),
        json!(["daily_cap", 2])
    );
}

#[test]
fn a_refusal_an_answer_or_a_message_in_mid_turn_is_a_turn() {
    let call = |name: &str| {
        let block =
            json!({"type": "tool_use", "id": "t", "name": name, "input": {"command": "npm i"}});
        json!({"type": "assistant", "message": {"role": "assistant", "content": [block]}})
    };
    let result = |text: &str, is_error: bool| {
        let block = json!({"type": "tool_result", "tool_use_id": "t", "content": text, "is_error": is_error});
        json!({"type": "user", "message": {"role": "user", "content": [block]}})
    };
    let refusal = "The user doesn't want to proceed with this tool use. The tool use was rejected";
    let answers = json!({"toolUseResult": {"answers": {"Which tool?": "pnpm, always"}}});
    let queued = json!({"type": "queue-operation", "operation": "enqueue", "content": "Use pnpm."});
    for (name, more, is_called) in [
        (
            "a tool's output",
            vec![call("Bash"), result("added 3 packages", false)],
            false,
        ),
        ("a refusal", vec![call("Bash"), result(refusal, true)], true),
        (
            "an answer",
            vec![
                call("AskUserQuestion"),
                with(result("answered", false), answers),
            ],
            true,
        ),
        ("a message", vec![call("Bash"), queued], true),
    ] {
        let world = world_with_share_spent();
        queue_records(&world, "s", &[vec![person("Add lodash.")], more].concat());
        world.drain();
        assert_eq!(last_called(&world) == "s", is_called, "{name}");
    }
}

#[test]
fn the_turns_of_the_whole_transcript_count_and_not_only_the_new_ones() {
    // The second turn of a session that was read before, and of one that was waiting.
    for session in ["chore0", "waiting"] {
        let world = world_with_share_spent();
        queue_records(&world, "waiting", &[person("Bump the year.")]);
        world.drain();
        append(world.transcript(session), lines(&[person(CORRECTION)]));
        world.enqueue(session);
        world.drain();
        assert_eq!(world.charged(), 2, "{session}");
        assert_has(&world.prompt(), &[CORRECTION]);
    }

    let mut world = World::new();
    world.tune("DAILY_MAX", 2).queue_sessions(1);
    world.drain();
    append(
        world.transcript("s0"),
        lines(&[agent("The root cause was a stale lock.")]),
    );
    world.enqueue("s0");
    world.drain();
    assert_eq!(world.charged(), 2);
}

#[test]
fn a_session_that_is_named_or_costs_nothing_does_not_wait() {
    for flags in [&["--writer", "rules"][..], &["waiting.jsonl"]] {
        let world = world_with_share_spent();
        queue_records(&world, "waiting", &[person(CORRECTION)]);
        world.drain();
        let mut run = world.command(&[&["run"], flags].concat());
        run.current_dir(world.transcript("x").parent().unwrap())
            .output()
            .unwrap();
        assert_eq!(last_called(&world), "waiting", "{flags:?}");
    }
}

#[test]
fn queue_add_lifts_the_hold_of_a_session_that_waits_already() {
    let world = world_with_share_spent();
    queue_records(&world, "waiting", &[person(CORRECTION)]);
    world.drain();
    let path = world.transcript("waiting");
    for _ in 0..2 {
        world.run(&["queue", "add", path.to_str().unwrap()]);
    }
    assert_eq!(world.queued().len(), 2);
    world.drain();
    assert_eq!((world.charged(), world.queued().len()), (2, 0));
}
