//! A job carries what the machine that submitted it has decided.

use super::*;
use crate::install::profiles::{logins, with_two_profiles};

#[test]
#[ignore = "needs PostgreSQL"]
fn the_stricter_review_of_submitter_and_worker_counts() {
    for (submitters, workers, is_killed) in [
        ("all", "unverified", false),
        ("all", "none", true),
        ("none", "all", false),
    ] {
        let postgres = hub();
        let mut submitter = runner(&postgres);
        submitter.tune("REVIEW", submitters).queue_sessions(1);
        submitter.drain();
        let mut worker = joined(&postgres, "ann");
        if is_killed {
            assert!(worker.tune("REVIEW", workers).drain_killed_at("answer"));
        }
        worker.tune("REVIEW", workers).drain();
        assert_eq!(rules(&worker, &["--review"]), [CORRECTION]);
        assert_eq!(rules(&worker, &[]), NOTHING);
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_job_goes_only_through_the_profile_of_its_session() {
    let postgres = hub();
    let mut laptop = with_two_profiles();
    laptop
        .tune("HUB_URL", postgres.url("ann"))
        .tune("HUB_WORK", 0)
        .drain();
    let mut without_it = joined(&postgres, "ann");
    without_it.tune("MAX", 9).drain();
    assert_eq!(without_it.calls(), 2);
    assert_has(
        &without_it.run(&["hub", "status"]),
        &["`extract in ~/.claude-work`: 1 waiting"],
    );

    let mut with_it = with_two_profiles();
    write(with_it.queue(), "");
    with_it
        .unset("CLAUDE_CONFIG_DIR")
        .unset("CLAUDE_CODE_USE_BEDROCK");
    // The main login's fault is not the other's.
    with_it
        .tune("HUB_URL", postgres.url("ann"))
        .tune("BREAKER_FAILURES", 1);
    write(
        with_it.fake_file("stdout.claude-work"),
        read(with_it.fake_file("stdout")),
    );
    let mut outage = result("");
    outage["is_error"] = json!(true);
    outage["result"] = json!("Invalid API key · Please run /login");
    write(with_it.fake_file("stdout"), outage.to_string());
    submit(&postgres, &["Rule personal."]);
    with_it.drain();
    assert_eq!(
        logins(&with_it),
        ["Rule personal:", "Rule work: .claude-work 1"]
    );
    assert_eq!(outcomes(&postgres).last().unwrap(), "ok");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_session_that_ends_while_its_job_waits_confirms_the_jobs_notes() {
    for is_done_before_the_end in [false, true] {
        let postgres = hub();
        let (laptop, worker) = (runner(&postgres), joined(&postgres, "ann"));
        laptop.session("s0", CORRECTION);
        append(
            laptop.queue(),
            lines(&[with(laptop.entry("s0"), json!({"trigger": "idle"}))]),
        );
        laptop.drain();
        if is_done_before_the_end {
            worker.drain();
        }
        laptop.enqueue("s0");
        laptop.drain();
        for world in [&worker, &laptop, &worker] {
            world.drain();
        }
        assert_eq!(rules(&worker, &[]), [CORRECTION]);
        assert_lacks(&worker.notes()[0], &["speculative"]);
        assert_lacks(&read(laptop.state("hub/ended-sessions.json")), &["s0"]);
    }
}
