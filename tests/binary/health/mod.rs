//! Brings about every condition in the manual's table, and holds the five views against that row
//! and against each other. A unit test keeps the table the same as the code's.

mod conditions;
pub mod doctor;
mod table;
mod views;
pub mod watchdog;

use crate::support::*;
use conditions::{LATER, TWO_DAYS_LATER, bring_about, fail};
use doctor::installed;
use table::{documented, row};
use views::look;

#[test]
fn all_five_views_agree_on_every_condition() {
    let rows = documented();
    assert!(rows.len() > 40, "the table was not found");
    let process = Owned::sleeper();
    // Those have tests of their own, which need a server.
    for mut row in rows
        .into_iter()
        .filter(|row| !["jobs_stranded", "hub_members_exposed"].contains(&row.cause.as_str()))
    {
        if row.cause == "hub_down" && !cfg!(feature = "hub") {
            continue;
        }
        // As the page says, where the cap holds queued work back.
        if row.cause == "throttled" {
            row.badge = "waiting".into();
        }
        let mut world = installed();
        bring_about(&row.cause, &row.level, &mut world, &process);
        look(&world).assert_show(&row);
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn all_five_views_agree_on_a_member_who_can_read_all_of_a_real_hub() {
    let postgres = crate::hub::hub();
    let world = installed();
    world.run(&["hub", "join", &postgres.url("ann")]);
    crate::hub::restores::administer(&postgres, &["alter role bob bypassrls"]);
    world.run(&["doctor"]);
    look(&world).assert_show(&row("hub_members_exposed"));
}

#[test]
#[ignore = "needs PostgreSQL"]
fn all_five_views_agree_on_jobs_that_are_stranded_on_a_real_hub() {
    let postgres = crate::hub::hub();
    let mut world = installed();
    world.run(&["hub", "join", &postgres.url("ann")]);
    world
        .tune("HUB_WORK", 0)
        .tune("WRITER", "rules")
        .queue_sessions(1);
    world.drain();
    world
        .unset("REFLECT_DRAIN_HUB_WORK")
        .unset("REFLECT_DRAIN_WRITER");
    look(&world).assert_show(&row("jobs_stranded"));

    world.run(&["hub", "leave"]);
    world.run(&["hub", "join", &postgres.url("ann")]);
    world.drain();
    assert_eq!(world.calls(), 1);
    look(&world).assert_all_well();
}

#[test]
fn all_five_views_agree_that_all_is_well() {
    look(&installed()).assert_all_well();
}

#[test]
fn a_long_drain_is_wedged_in_every_view_or_in_none() {
    let mut world = installed();
    let drain = Owned::sleeper();
    write(world.state("drain.lock.d/pid"), drain.0.id().to_string());
    write(world.state("drain-cost.jsonl"), "");
    let settled: chrono::DateTime<chrono::Utc> = "2040-03-01T11:59:00Z".parse().unwrap();
    let ledger = std::fs::File::open(world.state("drain-cost.jsonl")).unwrap();
    ledger.set_modified(settled.into()).unwrap();
    look(&world).assert_all_well();
    look(world.set_clock(LATER)).assert_show(&row("wedged_drain"));
}

#[test]
fn a_login_that_only_a_question_shows_to_be_missing_reaches_every_view() {
    let world = installed();
    write(world.fake_file("auth"), r#"{"loggedIn":false}"#);
    look(&world).assert_show(&row("login"));

    std::fs::remove_file(world.fake_file("auth")).unwrap();
    look(&world).assert_all_well();
}

#[test]
fn the_badge_forgets_a_survey_that_is_old_or_from_before_an_install() {
    let badge = |world: &World| world.json(&["status", "--line"])["state"].clone();
    let mut world = installed();
    write(world.fake_file("unloaded"), "");
    world.run(&["watch"]);
    assert_eq!(
        badge(world.set_clock("2040-03-01T12:14:00Z")),
        "misconfigured"
    );
    assert_eq!(badge(world.set_clock("2040-03-01T12:16:00Z")), "ok");

    world.run(&["watch"]);
    assert_eq!(badge(&world), "misconfigured");
    std::fs::remove_file(world.fake_file("unloaded")).unwrap();
    world.run(&["install", "--scheduler", "systemd"]);
    assert_eq!(badge(&world), "ok");
}

#[test]
fn watch_starts_a_writer_that_is_well_once_an_hour_and_the_badge_never_does() {
    let mut world = installed();
    let script = read(world.fake_file("claude.sh"));
    world.fake(
        "claude",
        &format!("echo \"$1\" >> \"$FAKE/asked\"\n{script}"),
    );
    let asked = |world: &World| read(world.fake_file("asked")).matches("--version").count();
    for time in ["12:00", "12:30", "12:59"] {
        world.set_clock(&format!("2040-03-01T{time}:00Z"));
        world.run(&["watch"]);
        world.run(&["status"]);
    }
    assert_eq!(asked(&world), 1);

    world.set_clock(LATER).run(&["status", "--line"]);
    world.hook("SessionStart", "s0");
    assert_eq!(asked(&world), 1);
    world.run(&["watch"]);
    world.run(&["doctor"]);
    assert_eq!(asked(&world), 3);
}

#[test]
fn watch_does_not_record_again_what_the_drain_has_recorded() {
    let mut world = installed();
    fail(&mut world, "401-oauth.jsonl", 1, 1);
    assert_has(&world.run(&["watch"]), &["drain_auth"]);
    assert_eq!(world.error_kinds(), ["drain_auth"]);
}

#[test]
fn two_failures_that_are_days_apart_are_not_a_day_of_failures() {
    for capture in ["prose.jsonl", "connection-refused.jsonl"] {
        let mut world = installed();
        fail(&mut world, capture, 1, 1);
        world.set_clock(TWO_DAYS_LATER).drain();
        assert_eq!(world.calls(), 2);
        let views = look(&world);
        assert_eq!(views.doctor["healthy"], true, "{views}");
        assert_eq!(views.notice, "");
    }
}

#[test]
fn a_call_that_succeeds_overrules_what_the_last_survey_found_of_the_writer() {
    let mut world = installed();
    write(world.fake_file("auth"), r#"{"loggedIn":false}"#);
    world.run(&["watch"]);
    assert_eq!(world.json(&["status", "--line"])["state"], "logged-out");

    world.set_clock("2040-03-01T12:05:00Z").queue_sessions(1);
    world.drain();
    assert_eq!(world.json(&["status", "--line"])["state"], "ok");
}

#[test]
fn a_writer_that_the_last_drain_did_not_find_is_missing() {
    let mut world = installed();
    world.tune("CLAUDE_BIN", "gone").queue_sessions(1);
    world.drain();
    assert_eq!(world.outcomes(), ["fail_install"]);
    look(world.unset("REFLECT_DRAIN_CLAUDE_BIN")).assert_show(&row("writer_missing"));
}

#[test]
fn doctor_asks_about_the_timer_even_where_the_watchdog_may_not() {
    let mut world = installed();
    write(world.fake_file("unloaded"), "");
    world.set("REFLECT_WATCH_SKIP_LAUNCHD", "1");
    assert_eq!(world.json(&["watch"]), json!([]));
    assert_has(&world.exits(1, &["doctor", "--json"]), &["timer_missing"]);
}

#[test]
fn work_that_waits_for_a_person_to_run_the_drain_is_no_fault() {
    let mut world = World::new();
    world.set_clock("2040-03-01T12:00:00Z").drain();
    world.set_clock(LATER).queue_sessions(1);
    assert_has(&world.run(&["doctor"]), &["No timer of ours is installed"]);
}
