//! A machine that is killed, vanishes or loses the hub, at each step of a job.

use super::relay::{Mishap, Relay};
use super::*;

/// A machine that reaches the hub by way of a relay.
pub fn behind_relay(postgres: &Postgres) -> (World, Relay) {
    let (world, relay) = (machine(), Relay::to(postgres));
    world.run(&["hub", "join", &relay.url(&postgres.url("ann"))]);
    (world, relay)
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_run_that_is_killed_at_any_step_is_finished_by_the_next_for_one_call() {
    let postgres = hub();
    let world = joined(&postgres, "ann");
    let points = [
        "journal",
        "cursor",
        "dequeued",
        "hub-unsent",
        "hub-submitted",
        "hub-reserved",
        "answer",
        "hub-answer-saved",
        "sidecar",
        "note",
        "hub-notes-stored",
        "hub-sync",
        "hub-notes-sent",
        "hub-settled",
        "hub-rows-copied",
    ];
    for (done, point) in (1..).zip(points) {
        let said = format!("Always remember lesson-{done}.");
        world.queue_saying(point, &said);
        world.answers(&[create(&said)]);
        assert!(world.drain_killed_at(point), "{point}");
        world.drain();
        let counts = [
            world.calls(),
            world.charged(),
            world.notes().len(),
            counted_calls(&postgres),
        ];
        assert_eq!(counts, [done; 4], "{point}\n{}", world.log());
        assert_eq!(outcomes(&postgres), vec!["ok"; done], "{point}");
        assert_eq!(world.marker(point)["reflect"]["status"], "ok", "{point}");
    }
    assert_eq!(joined(&postgres, "ann").notes(), world.notes());
    assert!(tree(world.state("hub/inflight")).is_empty());
    assert_eq!(world.json(&["queue", "list"]), json!([]));
}

#[test]
#[ignore = "needs PostgreSQL"]
fn an_answer_that_the_hub_holds_is_stored_by_another_worker_for_free() {
    let postgres = hub();
    let laptop = joined(&postgres, "ann");
    for (done, point) in (1..).zip(["hub-answer-saved", "hub-notes-stored", "hub-notes-sent"]) {
        let said = format!("Always remember lesson-{done}.");
        laptop.run(&["hub", "budget", "--daily-max", &done.to_string()]);
        submit(&postgres, &[&said]);
        let container = joined(&postgres, "ann");
        container.answers(&[create(&said)]);
        assert!(container.drain_killed_at(point));
        drop(container);

        laptop.drain();
        assert_eq!(
            outcomes(&postgres).len(),
            done - 1,
            "its lease has not ended"
        );
        end_leases(&postgres);
        laptop.drain();
        assert_eq!(outcomes(&postgres), vec!["ok"; done]);
        assert_eq!((laptop.calls(), laptop.notes().len()), (0, done), "{point}");
        assert_eq!(laptop.rows().last().unwrap()["cost_usd"], 0.01);
    }
    assert_eq!(rules(&laptop, &["--review"]), NOTHING);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_lease_that_ends_is_charged_and_uses_a_retry() {
    let postgres = hub();
    submit(&postgres, &[CORRECTION]);
    let container = joined(&postgres, "ann");
    drop(container.start_waiting_drain());
    let mut laptop = joined(&postgres, "ann");
    end_leases(&postgres);
    laptop.tune("MAX", 0).drain();
    assert_eq!(
        (outcomes(&postgres), counted_calls(&postgres)),
        (vec!["fail_interrupted".into()], 1)
    );
    assert_eq!(laptop.rows()[0]["estimated"], true);
    assert_eq!(laptop.json(&["queue", "list"])[0]["retries"], 1);
    assert_eq!(laptop.error_kinds(), ["drain_interrupted"]);
}

/// A worker that has an answer which the hub has not, and a lease that another has found ended.
fn answered_and_cut_off(postgres: &Postgres) -> (World, Relay, World) {
    submit(postgres, &[CORRECTION]);
    let (worker, relay) = behind_relay(postgres);
    relay.from("reflect_hub.report", Mishap::Lose);
    worker.drain();
    assert_eq!(
        (worker.calls(), worker.error_kinds()),
        (1, vec!["drain_hub".into()])
    );
    relay.mend();
    end_leases(postgres);
    let mut other = joined(postgres, "ann");
    other.tune("MAX", 0).drain();
    other.tune("MAX", 3);
    (worker, relay, other)
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_late_answer_settles_an_open_job_for_free() {
    let postgres = hub();
    let (worker, _relay, _) = answered_and_cut_off(&postgres);
    worker.drain();
    assert_eq!(outcomes(&postgres), ["fail_interrupted", "ok"]);
    assert_eq!(
        (
            worker.calls(),
            counted_calls(&postgres),
            worker.notes().len()
        ),
        (1, 1, 1)
    );
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_late_answer_waits_for_another_call_and_leaves_a_closed_job_alone() {
    let postgres = hub();
    let (worker, _relay, other) = answered_and_cut_off(&postgres);
    other.answers(&[]);
    let waiting = other.start_waiting_drain();
    worker.drain();
    assert_eq!(tree(worker.state("hub/inflight")).len(), 2);
    other.release_writer(waiting);
    worker.drain();
    assert_eq!(outcomes(&postgres), ["fail_interrupted", "ok"]);
    assert!(worker.notes().is_empty() && tree(worker.state("hub/inflight")).is_empty());
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_claim_whose_commit_is_lost_or_not_heard_of_uses_nothing() {
    for mishap in [Mishap::Lose, Mishap::LoseReply] {
        let postgres = hub();
        submit(&postgres, &[CORRECTION]);
        let (worker, relay) = behind_relay(&postgres);
        let mut has_reserved = false;
        relay.apply(move |request| {
            has_reserved |= request.contains("reflect_hub.reserve");
            (has_reserved && request.contains("commit\0")).then_some(mishap)
        });
        worker.drain();
        assert_eq!(worker.calls(), 0);
        wait_until("the server has ended the transaction", || {
            counted_calls(&postgres) == usize::from(mishap == Mishap::LoseReply)
        });
        relay.mend();
        worker.drain();
        assert_eq!(
            (outcomes(&postgres), counted_calls(&postgres)),
            (vec!["ok".into()], 1)
        );
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_database_that_restarts_during_a_call_costs_nothing() {
    let mut postgres = hub();
    submit(&postgres, &[CORRECTION]);
    let worker = joined(&postgres, "ann");
    let waiting = worker.start_waiting_drain();
    postgres.crash();
    postgres.resume();
    worker.release_writer(waiting);
    assert_eq!(outcomes(&postgres), ["ok"]);
    assert_eq!(worker.error_kinds(), NOTHING);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn an_answer_that_cannot_be_stored_on_one_machine_is_stored_by_another() {
    let postgres = hub();
    submit(&postgres, &[CORRECTION]);
    let mut broken = joined(&postgres, "ann");
    let documents = broken.learnings("documents");
    std::fs::create_dir_all(&documents).unwrap();
    broken.drop_root();
    std::fs::set_permissions(
        &documents,
        std::os::unix::fs::PermissionsExt::from_mode(0o500),
    )
    .unwrap();
    broken.drain();
    broken.drain();
    assert_eq!(outcomes(&postgres), ["fail_store"]);

    let other = joined(&postgres, "ann");
    other.drain();
    assert_eq!(outcomes(&postgres), ["fail_store", "ok"]);
    assert_eq!(
        (
            broken.calls(),
            other.calls(),
            counted_calls(&postgres),
            other.notes().len()
        ),
        (1, 0, 1, 1)
    );
}

#[test]
#[ignore = "needs PostgreSQL"]
fn an_answer_that_comes_while_its_call_is_settled_as_cut_off_is_kept() {
    let postgres = hub();
    let said = "Always remember lesson-1.";
    submit(&postgres, &[said]);
    let slow = joined(&postgres, "ann");
    slow.answers(&[create(said)]);
    assert!(slow.drain_killed_at("hub-answer-saved"));
    // The answer is held back, and arrives just as the next worker reports that there is none.
    postgres.ask(
        "create table late as select answer from reflect_drain.jobs;
         update reflect_drain.jobs set answer = null;
         create function arrive() returns trigger language plpgsql as $$
         begin
             if new.call is not null then
                 new.answer := (select answer from public.late);
             end if;
             return new;
         end $$;
         create trigger arrive before update on reflect_drain.jobs for each row execute function arrive()",
    );

    let laptop = joined(&postgres, "ann");
    for _ in 0..2 {
        end_leases(&postgres);
        laptop.drain();
    }
    assert_eq!(outcomes(&postgres), ["ok"]);
    assert_eq!((laptop.calls(), laptop.notes().len()), (0, 1));
}
