//! Random kills, concurrent drains, unlocked producers and a writer that fails in every captured
//! way. `SOAK_KILLS`, `SOAK_SEED` and `SOAK_BREAK` change the run.

use std::io::Write;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use crate::support::invariants::{rule, use_recording_writer, violations};
use crate::support::*;

const APPENDS_PER_ROUND: usize = 10;

/// Appends as reflect's hooks do, but may dawdle between opening the queue and writing.
fn produce(
    world: &World,
    first: usize,
    mut random: fastrand::Rng,
    is_racing: &AtomicBool,
) -> Vec<String> {
    let session = |number: usize| {
        let session = format!("lesson-{number}");
        if number.is_multiple_of(APPENDS_PER_ROUND) {
            world.session(&session, &rule(&session));
        }
        let mut queue = open_append(world.queue());
        if is_racing.load(Ordering::Relaxed) {
            std::thread::sleep(Duration::from_millis(random.u64(0..20)));
        }
        queue
            .write_all(lines(&[world.entry(&session)]).as_bytes())
            .unwrap();
        session
    };
    (first..first + APPENDS_PER_ROUND).map(session).collect()
}

#[test]
fn no_invariant_is_violated() {
    let (wanted_kills, seed) = (number_from("SOAK_KILLS", 30), number_from("SOAK_SEED", 1));
    let mut random = fastrand::Rng::with_seed(seed);
    let mut world = World::new();
    world
        .set(
            "FAULT_BREAK",
            &std::env::var("SOAK_BREAK").unwrap_or_default(),
        )
        .set("REFLECT_QUOTA_GATE", "off")
        .set_clock("2026-03-01T12:00:00Z");
    world
        .tune("MAX", 1000)
        .tune("DAILY_USD", "off")
        .tune("CALLS_PER_HOUR", 0)
        .tune("BREAKER_COOLDOWN_SEC", 0);
    use_recording_writer(&world);
    let is_failure =
        |text: &String| text.contains("\"is_error\":true") && !text.contains("actions");
    let failures: Vec<_> = tree(fixture("captures/claude"))
        .into_iter()
        .filter(|(_, text)| is_failure(text))
        .map(|(path, _)| path.display().to_string())
        .collect();
    assert!(failures.len() > 40);
    let fault = |_| {
        if random.u8(..3) == 0 {
            format!("{}\n", failures[random.usize(..failures.len())])
        } else {
            "\n".into()
        }
    };
    write(
        world.fake_file("faults"),
        (0..20 * wanted_kills).map(fault).collect::<String>(),
    );

    let (mut produced, mut kills, mut cap) = (Vec::new(), 0, 0);
    while kills < wanted_kills {
        // The cap grows about as fast as the work, so it often binds.
        cap += random.usize(1..=3);
        world.tune("DAILY_MAX", cap);
        let is_racing = AtomicBool::new(true);
        let mut drains = [(); 3].map(|()| world.start(&[]));
        std::thread::scope(|scope| {
            let producers = [0, 1].map(|nth| {
                let (world, is_racing, first, random) = (
                    &world,
                    &is_racing,
                    produced.len() + nth * APPENDS_PER_ROUND,
                    random.fork(),
                );
                scope.spawn(move || produce(world, first, random, is_racing))
            });
            wait_until("a drain has the lock", || {
                world.state("drain.lock.d").exists() || drains.iter_mut().all(Owned::has_ended)
            });
            std::thread::sleep(Duration::from_millis(random.u64(0..250)));
            kills += u64::from(drains.iter_mut().any(|drain| !drain.has_ended()));
            drop(drains);
            is_racing.store(false, Ordering::Relaxed);
            produced.extend(
                producers
                    .into_iter()
                    .flat_map(|producer| producer.join().unwrap()),
            );
        });
        assert!(
            world.charged() <= cap,
            "seed {seed}: {} calls against a cap of {cap}",
            world.charged()
        );
    }
    wait_until("a drain has ended by itself", || {
        world.json(&["run"])["stopped"]["cause"] != "locked"
    });
    assert_eq!(violations(&world, &produced, cap), [""; 0], "seed {seed}");

    world.tune("DAILY_MAX", 1_000_000);
    write(world.fake_file("faults"), "");
    // A long soak leaves more work than fits one deadline, so each run is held to progress instead.
    while !world.queued().is_empty() {
        let (before, report) = (world.queued().len(), world.json(&["run"]));
        assert!(
            world.queued().len() < before,
            "seed {seed}: the queue is stuck at {before}: {}",
            report["stopped"]
        );
    }
    assert_eq!(world.json(&["run"])["results"], json!([]), "seed {seed}");
    assert_eq!(
        violations(&world, &produced, 1_000_000),
        [""; 0],
        "seed {seed}"
    );
    println!(
        "{kills} kills, {} appends, {} calls, {} notes, {} archived",
        produced.len(),
        world.calls(),
        world.notes().len(),
        world.archive().lines().count()
    );
}
