//! A job's way from one machine to another, and the one budget.

use nix::sys::signal::Signal;

use super::*;
use crate::support::invariants::{rule, use_recording_writer};

fn submit_lessons(postgres: &Postgres, count: usize) {
    let said: Vec<_> = (0..count)
        .map(|number| rule(&format!("lesson-{number}")))
        .collect();
    submit(postgres, &Vec::from_iter(said.iter().map(String::as_str)));
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_correction_on_one_machine_is_recalled_on_another_after_one_call() {
    let postgres = hub();
    let (laptop, desktop) = (joined(&postgres, "ann"), joined(&postgres, "ann"));
    laptop.queue_sessions(1);
    laptop.drain();
    desktop.drain();

    assert_eq!((laptop.calls(), desktop.calls()), (1, 0));
    assert_eq!(laptop.outcomes(), ["submitted", "ok"]);
    assert_eq!(laptop.marker("s0")["reflect"]["status"], "ok");
    assert_eq!(laptop.notes(), desktop.notes());
    assert_eq!(
        tree(laptop.learnings("")).len(),
        tree(desktop.learnings("")).len()
    );
    desktop.run(&["pause"]);
    assert_has(&desktop.run(&["recall", "shop"]), &[CORRECTION]);
    assert_lacks(&dump(&postgres), &["I used a float."]);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_sessions_start_brings_what_other_machines_have_learned() {
    let postgres = hub();
    let (laptop, desktop) = (joined(&postgres, "ann"), joined(&postgres, "ann"));
    laptop.queue_sessions(1);
    laptop.drain();
    let has_drained = |times| {
        wait_until("the hook's drain ends", || {
            let log = std::fs::read_to_string(desktop.state("drain.log")).unwrap_or_default();
            log.matches("drain end").count() == times && !desktop.state("drain.lock.d").exists()
        })
    };
    desktop.hook("SessionStart", "first");
    has_drained(1);
    assert_has(&desktop.hook("SessionStart", "second"), &[CORRECTION]);
    has_drained(2);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_runner_submits_and_is_deleted_and_its_lesson_arrives() {
    let postgres = hub();
    let runner = runner(&postgres);
    std::fs::remove_file(runner.root.join("bin/claude")).unwrap();
    let transcript = runner.session("ci", &format!("{CORRECTION} The token is {GITHUB_TOKEN}"));
    assert_has(
        &runner.run(&["run", "--strict", transcript.to_str().unwrap()]),
        &["1 waiting on the hub"],
    );
    assert_eq!(runner.json(&["doctor"])["healthy"], true);
    drop(runner);
    let held = dump(&postgres);
    assert!(held.contains(CORRECTION) && !held.contains(GITHUB_TOKEN));

    let laptop = joined(&postgres, "ann");
    laptop.drain();
    assert_eq!(laptop.calls(), 1);
    assert_has(&laptop.run(&["recall", "shop"]), &[CORRECTION]);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn the_submitter_hears_what_became_of_its_session() {
    let postgres = hub();
    let (submitter, mut worker) = (runner(&postgres), joined(&postgres, "ann"));
    submitter.queue_sessions(1);
    submitter.drain();
    assert_eq!(
        submitter.marker("s0")["reflect"]["status"],
        "skipped:undrained"
    );

    worker.replays("prose.jsonl");
    worker.drain();
    submitter.drain();
    assert_eq!(submitter.marker("s0")["reflect"]["status"], "failed");
    assert_eq!(submitter.error_kinds(), ["drain_invalid_output"]);

    worker.tune("MAX", 1).answers(&[create(CORRECTION)]);
    worker.drain();
    submitter.drain();
    assert_eq!(
        submitter.outcomes(),
        ["submitted", "fail_invalid_output", "ok"]
    );
    assert_eq!(
        submitter.rows()[2]["transcript"],
        json!(submitter.transcript("s0"))
    );
    assert_eq!(submitter.marker("s0")["reflect"]["lessons_stored"], 1);
    assert_eq!(submitter.json(&["errors", "list"]), json!([]));
    assert!(!worker.state("status/s0.json").exists());
}

#[test]
#[ignore = "needs PostgreSQL"]
fn submitting_twice_makes_one_job_unless_it_is_asked_for() {
    let postgres = hub();
    let laptop = joined(&postgres, "ann");
    submit(&postgres, &[CORRECTION]);
    submit(&postgres, &[CORRECTION]);
    laptop.drain();
    laptop.queue_saying("r0", CORRECTION);
    laptop.drain();
    assert_eq!(outcomes(&postgres), ["ok"]);

    laptop.run(&[
        "queue",
        "add",
        "--from-start",
        laptop.transcript("r0").to_str().unwrap(),
    ]);
    laptop.drain();
    assert_eq!(outcomes(&postgres), ["ok", "ok"]);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_slice_goes_only_to_the_writer_that_its_submitter_chose() {
    let postgres = hub();
    let with_command = |mut world: World, command: &str| {
        world.fake("ask", r#"echo $$ >> "$FAKE/calls"; echo '{"actions":[]}'"#);
        world.tune("WRITER", "command").tune("COMMAND", command);
        world
    };
    let submitter = with_command(runner(&postgres), "ask local");
    submitter.queue_sessions(1);
    submitter.drain();

    for other in [
        joined(&postgres, "ann"),
        with_command(joined(&postgres, "ann"), "ask hosted"),
    ] {
        other.drain();
        assert_eq!(other.calls(), 0);
        assert_eq!(other.json(&["hub", "status"])["jobs"]["waiting"], 1);
    }
    let same = with_command(joined(&postgres, "ann"), "ask local");
    same.drain();
    assert_eq!((same.calls(), outcomes(&postgres)), (1, vec!["ok".into()]));
}

#[test]
#[ignore = "needs PostgreSQL"]
fn the_writer_is_shown_the_notes_that_were_learned_while_its_job_waited() {
    let postgres = hub();
    submit(
        &postgres,
        &[CORRECTION, "No, floats for money are fine in reports."],
    );
    let (mut first, second) = (joined(&postgres, "ann"), joined(&postgres, "ann"));
    first.tune("MAX", 1).drain();
    second.drain();
    assert_has(&second.prompt(), &["<known_notes>", CORRECTION]);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn the_call_cap_is_exact_for_many_workers_and_hub_work_ends_on_term() {
    let postgres = hub();
    let workers = [(); 3].map(|()| joined(&postgres, "ann"));
    workers[0].run(&["hub", "budget", "--daily-max", "7"]);
    let mut running = workers.each_ref().map(|worker| {
        use_recording_writer(worker);
        worker.start(&["hub", "work", "--jobs", "4"])
    });
    submit_lessons(&postgres, 20);
    let calls = || workers.iter().map(World::calls).sum::<usize>();
    wait_until("all have met the cap", || {
        outcomes(&postgres).len() == 7
            && workers.iter().all(|worker| {
                worker.state("drain.log").exists() && worker.log().contains("daily cap reached")
            })
    });
    assert_eq!(calls(), 7);

    workers[1].run(&["hub", "budget", "--daily-max", "9"]);
    wait_until("the new cap is spent", || outcomes(&postgres).len() == 9);
    for (worker, process) in workers.iter().zip(&mut running) {
        process.signal(Signal::SIGTERM);
        assert!(process.0.wait().unwrap().success());
        worker.drain();
        assert_eq!((worker.notes().len(), worker.charged()), (9, 9));
    }
    assert_eq!((calls(), counted_calls(&postgres)), (9, 9));
}

#[test]
#[ignore = "needs PostgreSQL"]
fn an_open_call_counts_at_its_estimate_against_the_dollar_cap() {
    let postgres = hub();
    let (first, second) = (joined(&postgres, "ann"), joined(&postgres, "ann"));
    first.run(&["hub", "budget", "--daily-usd", "0.005"]);
    submit_lessons(&postgres, 2);
    let waiting = first.start_waiting_drain();
    assert_eq!(second.json(&["run"])["stopped"]["cause"], "daily_usd");
    first.release_writer(waiting);
    assert_eq!(
        postgres.ask("select usd from reflect_drain.days").parse(),
        Ok(0.01)
    );
}

#[test]
#[ignore = "needs PostgreSQL"]
fn the_caps_go_by_the_databases_clock_and_the_breaker_by_the_machines() {
    let postgres = hub();
    let mut laptop = joined(&postgres, "ann");
    laptop.run(&["hub", "budget", "--daily-max", "2"]);
    laptop
        .set_clock("2040-03-01T12:00:00Z")
        .tune("BREAKER_FAILURES", 1)
        .replays("prose.jsonl");
    submit_lessons(&postgres, 3);
    assert_eq!(laptop.json(&["run"])["stopped"]["cause"], "breaker");

    let desktop = joined(&postgres, "ann");
    desktop.drain();
    assert_eq!(desktop.calls(), 1);
    assert_eq!(
        laptop.set_clock("2040-03-05T12:00:00Z").json(&["run"])["stopped"]["cause"],
        "daily_cap"
    );
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_worker_leaves_the_job_of_a_project_that_it_excludes_to_the_others() {
    let postgres = hub();
    submit(&postgres, &[CORRECTION]);
    let (mut wary, other) = (joined(&postgres, "ann"), joined(&postgres, "ann"));
    wary.session_in("blog", "s0", "Always write in plain words.");
    wary.enqueue("s0");
    wary.tune("EXCLUDE", "shop").answers(&[]);
    wary.drain();
    assert_lacks(&wary.prompt(), &[CORRECTION]);
    let visible = format!(
        "select count(*) from pgmq.q_{} where vt <= now()",
        super::queue(&postgres, 1)
    );
    assert_eq!(
        postgres.ask(&visible),
        "1",
        "it is hidden only during the run"
    );

    assert!(other.drain_killed_at("hub-answer-saved"));
    end_leases(&postgres);
    wary.drain();
    assert_eq!((wary.calls(), outcomes(&postgres).len()), (1, 1));
    other.drain();
    assert_eq!(rules(&joined(&postgres, "ann"), &[]), [CORRECTION]);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_later_part_of_a_transcript_waits_for_the_earlier_one() {
    let postgres = hub();
    let submitter = runner(&postgres);
    submitter.queue_sessions(1);
    submitter.drain();
    append(
        submitter.transcript("s0"),
        lines(&[person("I was wrong about money, forget the integer cents.")]),
    );
    submitter.enqueue("s0");
    submitter.drain();

    let (first, second) = (joined(&postgres, "ann"), joined(&postgres, "ann"));
    let waiting = first.start_waiting_drain();
    second.drain();
    assert_eq!(second.calls(), 0);
    first.release_writer(waiting);
    assert_has(&first.prompt(), &["<known_notes>", "I was wrong"]);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn hub_work_starts_a_call_for_each_job_that_comes_while_another_is_open() {
    let postgres = hub();
    let (submitter, worker) = (runner(&postgres), joined(&postgres, "ann"));
    worker.writer_waits();
    let _working = worker.start(&["hub", "work", "--jobs", "3"]);
    for calls in 1..=3 {
        submitter.queue_saying(&format!("s{calls}"), CORRECTION);
        submitter.drain();
        wait_until("another call is open", || worker.calls() == calls);
    }
    assert_eq!(outcomes(&postgres), NOTHING);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn hub_work_lets_a_job_that_failed_rest_and_goes_on_with_others() {
    let postgres = hub();
    let (submitter, mut worker) = (runner(&postgres), joined(&postgres, "ann"));
    worker.tune("DEBOUNCE_SEC", 600).replays("prose.jsonl");
    let _working = worker.start(&["hub", "work"]);
    submitter.queue_saying("first", CORRECTION);
    submitter.drain();
    wait_until("it has failed", || outcomes(&postgres).len() == 1);
    worker.answers(&[]);
    submitter.queue_saying("second", CORRECTION);
    submitter.drain();
    wait_until("the other is done", || outcomes(&postgres).len() > 1);
    assert_eq!(submitter.json(&["queue", "list"])[0]["session_id"], "first");

    super::end_leases(&postgres);
    wait_until("its rest has ended", || outcomes(&postgres).len() == 3);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_call_to_tidy_stays_on_its_machine_and_is_paid_from_the_one_budget() {
    let postgres = hub();
    let laptop = joined(&postgres, "ann");
    for rule in [
        "Install packages with pnpm.",
        "Install packages with npm only.",
    ] {
        laptop.run(&["notes", "add", rule, "--project", "shop"]);
    }
    laptop.answers(&[]);
    laptop.run(&["hub", "budget", "--daily-max", "0"]);
    laptop.run(&["notes", "tidy"]);
    assert_eq!((laptop.calls(), laptop.queued().len()), (0, 1));

    laptop.run(&["hub", "budget", "--daily-max", "5"]);
    laptop.drain();
    assert_eq!(
        (laptop.calls(), laptop.charged(), counted_calls(&postgres)),
        (1, 1, 1)
    );
    assert_eq!(outcomes(&postgres), ["ok"]);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_damaged_job_is_archived_and_holds_up_no_other() {
    let postgres = hub();
    submit_lessons(&postgres, 2);
    postgres.ask("update reflect_drain.jobs set excerpt = '[' where origin ->> 'session' = 'r0'");
    joined(&postgres, "ann").drain();
    assert_eq!(outcomes(&postgres), ["quarantine_malformed", "ok"]);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn each_agents_job_goes_to_its_writer_and_one_that_is_logged_out_holds_up_no_other() {
    let postgres = hub();
    let world = crate::drain::writer::several::two_vendors(joined(&postgres, "ann"));
    world.replays("not-logged-in.jsonl");
    world.drain();
    assert_eq!(outcomes(&postgres), ["fail_auth", "ok", "ok"]);

    // A machine without that writer leaves its jobs alone.
    world.queue_codex_session("x2");
    write(world.fake_file("codex-logged-out"), "");
    world.drain();
    let other = joined(&postgres, "ann");
    other.drain();
    assert_eq!((other.calls(), world.codex_calls().len()), (2, 2));
    assert_eq!(
        other.json(&["hub", "status"])["jobs_by_writer"]["codex"]["waiting"],
        1
    );
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_correction_goes_before_jobs_of_one_turn_which_stop_at_their_share() {
    let postgres = hub();
    let world = joined(&postgres, "ann");
    world.run(&["hub", "budget", "--daily-max", "4"]);
    crate::drain::priority::queue_chores(&world, 5);
    world.queue_saying("fix", CORRECTION);
    let summary = world.json(&["run", "--force"]);
    assert_eq!(summary["stopped"]["cause"], "one_turn_share");
    let rows = world.rows();
    let called = rows.iter().filter(|row| row["outcome"] == "ok");
    assert_eq!(
        Vec::from_iter(called.map(|row| &row["session_id"])),
        ["fix", "chore0"]
    );
    assert_has(
        &world.run(&["status", "--line"]),
        &["waiting · 4 queued · resumes"],
    );
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_paused_machine_submits_nothing() {
    let postgres = hub();
    let runner = runner(&postgres);
    runner.queue_sessions(1);
    runner.run(&["pause"]);
    runner.run(&["run", "--force"]);
    assert_lacks(&dump(&postgres), &[CORRECTION]);
    runner.run(&["resume"]);
    runner.drain();
    assert_has(&dump(&postgres), &[CORRECTION]);
}
