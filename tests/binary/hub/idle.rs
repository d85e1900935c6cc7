//! The timer of a machine on which nothing happens lets the database sleep.

use super::kills::behind_relay;
use super::notes::add;
use super::*;

#[test]
#[ignore = "needs PostgreSQL"]
fn the_timer_connects_once_an_hour_unless_something_has_happened() {
    let postgres = hub();
    let (mut laptop, relay) = behind_relay(&postgres);
    laptop.tune("DEBOUNCE_SEC", 86_400).tune("MAX", 1);
    let mut minutes = 0;
    let mut timer_connects = |laptop: &mut World| {
        minutes += 10;
        laptop.set_clock(&format!(
            "2040-01-01T{:02}:{:02}:00Z",
            minutes / 60,
            minutes % 60
        ));
        let before = relay.connections();
        laptop.run(&["run", "--scheduled"]);
        laptop.command(&["watch"]).output().unwrap();
        relay.connections() > before
    };
    let two_hours: Vec<_> = (0..12).map(|_| timer_connects(&mut laptop)).collect();
    assert_eq!(
        two_hours,
        [true, false, false, false, false, false].repeat(2)
    );
    assert!(timer_connects(&mut laptop));

    let events: [&dyn Fn(&mut World); 5] = [
        &|laptop| drop(add(laptop, "Use tabs.")),
        &|laptop| drop(laptop.hook("SessionStart", "live")),
        &|laptop| laptop.queue_sessions(1),
        &|laptop| _ = laptop.tune("EXCLUDE", "vault"),
        &|laptop| {
            write(
                laptop.state("drain.toml"),
                "[[secret]]\nclass = 'x'\npattern = 'X-\\d+'",
            )
        },
    ];
    for (number, event) in events.iter().enumerate() {
        event(&mut laptop);
        assert!(timer_connects(&mut laptop), "event {number}");
        assert!(!timer_connects(&mut laptop), "event {number}");
    }
    assert_eq!(laptop.json(&["status"])["healthy"], true);

    // A backlog is worked off at the timer's pace.
    for session in ["a", "b", "c"] {
        laptop.queue_saying(session, &format!("Always mind {session}."));
    }
    let backlog: Vec<_> = (0..4).map(|_| timer_connects(&mut laptop)).collect();
    assert_eq!(
        (backlog, laptop.calls()),
        (vec![true, true, true, false], 4)
    );
}
