//! Joining, the budget, and leaving.

use super::notes::{add, settle_down};
use super::*;

#[test]
#[ignore = "needs PostgreSQL"]
fn joining_brings_a_machines_notes_along_without_duplicates() {
    let postgres = hub();
    let (laptop, desktop) = (machine(), machine());
    add(&laptop, "Copied to both.");
    let copied_then_retired = add(&laptop, "Copied, then retired.");
    let [merged, kept, edited] = [
        "Copied, then merged.",
        "Kept in a merge.",
        "Copied, edited and retired.",
    ]
    .map(|rule| add(&laptop, rule));
    for (path, text) in tree(laptop.learnings("")) {
        write(
            desktop.home.join(path.strip_prefix(&laptop.home).unwrap()),
            text,
        );
    }
    laptop.run(&["notes", "merge", &kept, &merged]);
    laptop.run(&["notes", "edit", &edited, "--rule", "Other words."]);
    laptop.run(&["notes", "retire", &copied_then_retired, &edited, &kept]);
    for (world, session) in [(&laptop, "one"), (&desktop, "two")] {
        world.queue_saying(session, CORRECTION);
        world.drain();
    }
    add(&desktop, "Only on the desktop.");

    assert_has(
        &laptop.run(&["hub", "join", &postgres.url("ann")]),
        &["its owner and its superusers can read everything", "6 sent"],
    );
    let mut killed = desktop.command(&["hub", "join", &postgres.url("ann")]);
    assert_eq!(
        killed
            .env("FAULT_KILL_AT", "hub-notes-written")
            .status()
            .unwrap()
            .code(),
        None
    );
    settle_down(&laptop, &desktop);
    assert_eq!(
        rules(&laptop, &[]),
        ["Copied to both.", CORRECTION, "Only on the desktop."]
    );
    assert_eq!(rules(&laptop, &["--review"]), NOTHING);
    assert!(
        laptop
            .notes()
            .iter()
            .any(|note| note.contains("proof_count: 2"))
    );
    assert_eq!(
        (
            counted_calls(&postgres),
            laptop.charged(),
            desktop.charged()
        ),
        (2, 2, 2)
    );
}

#[test]
#[ignore = "needs PostgreSQL"]
fn the_budget_is_the_first_machines_until_hub_budget_changes_it() {
    let postgres = hub();
    let (mut first, mut second) = (machine(), machine());
    first
        .tune("DAILY_MAX", 4)
        .tune("MONTHLY_USD", 9)
        .run(&["hub", "join", &postgres.url("ann")]);
    let typed = format!("\u{feff}{}\r\n\r\n", postgres.url("ann"));
    assert!(
        World::pipe(
            second.tune("DAILY_MAX", 50).command(&["hub", "join", "-"]),
            typed
        )
        .status
        .success()
    );
    assert_eq!(second.json(&["status"])["caps"]["calls"], 4);

    assert_has(
        &second.exits(
            1,
            &["hub", "budget", "--daily-max", "1", "--daily-usd", "lots"],
        ),
        &["`lots` is not valid"],
    );
    second.run(&[
        "hub",
        "budget",
        "--daily-usd",
        "OFF",
        "--daily-tokens",
        "9000",
    ]);
    let budget = json!({"daily_max": 4, "daily_usd": null, "monthly_usd": 9.0, "daily_tokens": 9000, "calls_per_hour": 30, "backfill_share": 0.5});
    assert_eq!(first.json(&["hub", "budget"]), budget);
    assert_has(&first.run(&["config", "show"]), &["the hub"]);
    second.run(&["hub", "leave"]);
    assert_eq!(second.json(&["status"])["caps"]["calls"], 50);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn leaving_keeps_the_notes_and_the_jobs_that_still_wait() {
    let mut postgres = hub();
    let mut laptop = joined(&postgres, "ann");
    add(&laptop, "Install packages with pnpm.");
    laptop.tune("MAX", 0).queue_sessions(1);
    laptop.drain();
    submit(&postgres, &["Always deploy on Tuesdays."]);
    std::fs::remove_file(laptop.transcript("s0")).unwrap();

    let mut killed = laptop.command(&["hub", "leave"]);
    assert_eq!(
        killed
            .env("FAULT_KILL_AT", "hub-job-returned")
            .status()
            .unwrap()
            .code(),
        None
    );
    assert_eq!(
        laptop.json(&["hub", "leave"]),
        json!({"returned": 1, "staying": 1})
    );
    assert_eq!(messages(&postgres).len(), 1);
    postgres.crash();
    laptop.tune("MAX", 3).run(&["run", "--strict"]);
    assert_eq!(
        rules(&laptop, &[]),
        ["Install packages with pnpm.", CORRECTION]
    );
    assert_eq!((laptop.calls(), laptop.queued().len()), (1, 0));
    assert_eq!(laptop.marker("s0")["reflect"]["status"], "ok");
    assert!(tree(laptop.state("hub/returned")).is_empty());
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_job_that_came_back_is_submitted_again_after_joining_again() {
    let postgres = hub();
    let mut laptop = joined(&postgres, "ann");
    laptop.tune("MAX", 0).queue_sessions(1);
    laptop.drain();
    laptop.run(&["hub", "leave"]);
    laptop.run(&["hub", "join", &postgres.url("ann")]);
    assert_has(
        &laptop.exits(1, &["hub", "join", &postgres.url("bob")]),
        &["hub leave"],
    );
    laptop.tune("MAX", 3).drain();
    assert_eq!(
        (outcomes(&postgres), laptop.calls()),
        (vec!["ok".into()], 1)
    );
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_hub_that_is_down_is_left_only_by_force_and_what_it_never_got_comes_back() {
    let mut postgres = hub();
    let laptop = joined(&postgres, "ann");
    laptop.queue_sessions(1);
    assert!(laptop.drain_killed_at("hub-unsent"));
    postgres.crash();
    assert_eq!(laptop.json(&["queue", "list"])[0]["hub"]["state"], "unsent");
    assert_has(
        &laptop.exits(1, &["hub", "leave"]),
        &["cannot be reached", "--force"],
    );
    assert_eq!(
        laptop.json(&["hub", "leave", "--force"]),
        json!({"returned": 1, "staying": null})
    );
    laptop.drain();
    assert_eq!(rules(&laptop, &[]), [CORRECTION]);
    assert_eq!(laptop.json(&["hub", "status"]), Value::Null);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_variable_cannot_hand_a_machines_notes_to_another_member() {
    let postgres = hub();
    let mut laptop = joined(&postgres, "ann");
    add(&laptop, "Install packages with pnpm.");
    laptop.tune("HUB_URL", postgres.url("bob"));
    assert_has(
        &laptop.exits(1, &["run", "--strict"]),
        &["belongs to another hub or member"],
    );
    assert_lacks(&dump(&postgres), &["pnpm"]);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_runners_last_run_waits_for_another_drain_and_fails_unless_it_has_submitted() {
    let postgres = hub();
    let runner = runner(&postgres);
    let transcript = runner.session("ci", CORRECTION);
    let last_run = ["run", "--strict", transcript.to_str().unwrap()];
    let other = Owned::sleeper();
    write(runner.state("drain.lock.d/pid"), other.0.id().to_string());
    assert_has(
        &runner.exits(1, &["run", "--strict"]),
        &["another drain is running"],
    );

    let mut waiting = runner.start(&last_run);
    wait_until("it has queued the session", || runner.queue().exists());
    drop(other);
    assert!(waiting.0.wait().unwrap().success());
    assert_eq!(messages(&postgres).len(), 1);
}

#[test]
fn a_runner_whose_url_is_missing_makes_no_call() {
    let mut runner = machine();
    runner
        .tune("HUB_URL", "")
        .tune("HUB_WORK", 0)
        .queue_sessions(1);
    assert_has(
        &runner.exits(1, &["run", "--strict"]),
        &["there is no hub to submit to"],
    );
    assert_eq!((runner.calls(), runner.queued().len()), (0, 1));
}

#[test]
#[ignore = "needs PostgreSQL"]
fn the_spend_from_before_joining_names_no_project() {
    let postgres = hub();
    let mut laptop = machine();
    laptop.answers(&[]);
    laptop.queue_sessions(1);
    laptop.drain();
    assert_has(&laptop.run(&["cost", "--by", "project"]), &["shop"]);
    laptop.tune("EXCLUDE", "shop");
    laptop.run(&["hub", "join", &postgres.url("ann")]);
    assert_eq!(counted_calls(&postgres), 1);
    assert_lacks(&dump(&postgres), &["shop"]);
}

#[test]
fn uninstall_says_that_the_url_is_kept() {
    let world = machine();
    assert_lacks(&world.run(&["uninstall"]), &["hub"]);
    write(
        world.state("hub/url.json"),
        r#"{"version": 1, "url": "postgres://ann:x@127.0.0.1:9/hub"}"#,
    );
    assert_has(&world.run(&["uninstall"]), &["password", "hub leave"]);
}
