//! Only one drain runs at a time.

use crate::support::*;

#[test]
fn of_fifty_drains_one_works_and_the_rest_leave_its_lock_alone() {
    let mut world = World::new();
    world.tune("DAILY_MAX", 3).queue_sessions(6);
    world.writer_waits();
    let mut drains: Vec<_> = (0..50).map(|_| world.start(&[])).collect();
    wait_until("all but one have backed off", || {
        drains.retain_mut(|drain| !drain.has_ended());
        drains.len() == 1 && world.fake_file("waiting").exists()
    });
    assert_eq!(
        read(world.state("drain.lock.d/pid")),
        format!("{}\n", drains[0].0.id())
    );
    world.release_writer(drains.pop().unwrap());
    assert_eq!(world.calls(), 3);
    assert_eq!(world.charged(), 3);
    assert_eq!(world.log().matches("another drain is running").count(), 49);
}

#[test]
fn a_live_drain_of_reflects_is_respected() {
    let (world, mut other) = (World::new(), Owned::sleeper());
    world.queue_sessions(1);
    write(
        world.state("drain.lock.d/pid"),
        format!("{}\n", other.0.id()),
    );
    world.drain();
    assert_has(
        &world.log(),
        &[&format!(
            "another drain is running (pid={}); exiting",
            other.0.id()
        )],
    );
    assert!(world.calls() == 0 && world.state("drain.lock.d/pid").exists() && !other.has_ended());
}

#[test]
fn a_stale_lock_is_reclaimed_and_its_pid_is_never_signalled() {
    let mut bystander = Owned::sleeper();
    let reused = bystander.0.id().to_string();
    // The last two: a pid that was reused since, and one from before a reboot.
    let cases = [
        (None, 0),
        (Some(""), 0),
        (Some("junk"), 0),
        (Some("0"), 0),
        (Some("-1"), 0),
        (Some("4000000000"), 0),
        (Some(reused.as_str()), 1),
        (Some("1"), 5_000_000),
    ];
    for (pid, minutes_old) in cases {
        let world = World::new();
        world.queue_sessions(1);
        std::fs::create_dir(world.state("drain.lock.d")).unwrap();
        if let Some(pid) = pid {
            write(world.state("drain.lock.d/pid"), pid);
            backdate(world.state("drain.lock.d/pid"), minutes_old * MINUTE);
        }
        world.drain();
        assert_has(&world.log(), &["stale lock detected", "OK turns=1"]);
        assert!(!world.state("drain.lock.d").exists());
    }
    assert!(!bystander.has_ended());
}

#[test]
fn without_the_flock_a_deleted_lock_folder_would_let_a_second_drain_in() {
    let mut world = World::new();
    world.queue_sessions(1);
    let _first = world.start_waiting_drain();
    std::fs::remove_dir_all(world.state("drain.lock.d")).unwrap();
    world.answers(&[]);
    world.set("FAULT_BREAK", "flock").drain();
    assert_eq!(world.calls(), 2);
}

#[test]
fn a_lock_folder_that_is_deleted_mid_run_lets_no_second_drain_in() {
    let world = World::new();
    world.queue_sessions(1);
    let first = world.start_waiting_drain();
    std::fs::remove_dir_all(world.state("drain.lock.d")).unwrap();
    world.drain();
    assert_has(&world.log(), &["another drain is running"]);
    write(world.state("drain.lock.d/pid"), "1\n");
    world.release_writer(first);
    assert_eq!(
        world.calls(),
        1,
        "a folder that is not ours is not released"
    );
    assert_eq!(
        read(world.state("drain.lock.d/pid")),
        "1\n",
        "a folder that is not ours is not released"
    );
}
