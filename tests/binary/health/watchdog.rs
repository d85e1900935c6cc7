//! `watch`.

use crate::support::*;

/// Watches twice, an hour apart, to show that repeats merge.
#[track_caller]
fn finds(kinds: &[&str], arrange: impl FnOnce(&mut World)) -> World {
    let mut world = World::new();
    arrange(world.set("REFLECT_WATCH_SKIP_LAUNCHD", "1"));
    for hours in [2, 3] {
        world
            .set_clock(&(chrono::Utc::now() + hours * 60 * MINUTE).to_rfc3339())
            .run(&["watch"]);
    }
    assert_eq!(world.error_kinds(), kinds);
    assert!(world.errors().iter().all(|error| error["count"] == 2
        && error["source"] == "maintenance"
        && error["context"] != json!({})));
    world
}

#[test]
fn a_healthy_machine_without_reflect_has_no_findings() {
    assert_has(
        &read(finds(&[], |_| {}).state("maintenance-watch.log")),
        &["watch start queue_depth=0", "watch end"],
    );
}

#[test]
fn locks() {
    let holder = Owned::sleeper();
    assert!(
        finds(&["drain_stale_lock"], |world| write(
            world.state("drain.lock.d/pid"),
            ""
        ))
        .state("drain.lock.d")
        .exists()
    );
    finds(&["drain_running_long"], |world| {
        write(world.state("drain.lock.d/pid"), holder.0.id().to_string())
    });
}

#[test]
fn work_that_waits() {
    finds(&["drain_no_log"], |world| world.queue_sessions(1));
    finds(&["drain_never_started"], |world| {
        world.queue_sessions(1);
        world.run(&["--dry-run"]);
    });
    finds(&["drain_not_running"], |world| {
        world.drain();
        world.queue_sessions(1);
    });
}

#[test]
fn timers_that_are_not_loaded() {
    for scheduler in ["systemd", "launchd"] {
        finds(
            &[
                "drain_no_log",
                &format!("drain_{scheduler}_missing"),
                &format!("maintenance_{scheduler}_missing"),
            ],
            |world| {
                world.unset("REFLECT_WATCH_SKIP_LAUNCHD").run(&[
                    "install",
                    "--scheduler",
                    scheduler,
                ]);
                world.queue_sessions(1);
                write(world.fake_file("unloaded"), "");
            },
        );
    }
}

#[test]
fn ingest_where_reflect_is_in_use() {
    finds(&["ingest_never_ran"], |world| world.fake("reflect", ""));
    for (age, kinds) in [(6, &[][..]), (9, &["ingest_stale"])] {
        finds(kinds, |world| {
            write(world.learnings(".memory-ingest-log.yaml"), "");
            backdate(world.learnings(".memory-ingest-log.yaml"), age * DAY);
        });
    }
}

#[test]
fn stuck_markers() {
    for status in ["handoff", "detached"] {
        finds(&[&format!("marker_stuck_{status}")], |world| {
            world.hook("SessionStart", "s0");
            write(
                world.state("status/s0.json"),
                read(world.state("status/s0.json"))
                    .replace("\"status\":\"\"", &format!("\"status\":\"{status}\"")),
            );
        });
    }
}
