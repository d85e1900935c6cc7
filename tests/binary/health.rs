//! Brings about every condition in the manual's table, and holds the five views against that row
//! and against each other. A unit test keeps the table the same as the code's.

use std::collections::BTreeSet;

use crate::doctor::installed;
use crate::support::*;

const LATER: &str = "2040-03-01T14:00:00Z";
const TWO_DAYS_LATER: &str = "2040-03-03T12:00:00Z";

/// A row of the table.
#[derive(Debug)]
struct Row {
    cause: String,
    level: String,
    badge: String,
    told: String,
}

fn documented() -> Vec<Row> {
    let page = include_str!("../../docs/troubleshooting.md");
    let mut rows = Vec::new();
    for line in page.split("## Conditions").nth(1).unwrap().lines() {
        if line.starts_with("| `") {
            let cell = |at| line.split('|').nth(at).unwrap().trim().replace('`', "");
            rows.push(Row {
                cause: cell(1),
                level: cell(2),
                badge: cell(3),
                told: cell(4),
            });
        }
    }
    rows
}

fn fail(world: &mut World, capture: &str, sessions: usize, runs: usize) {
    world.queue_sessions(sessions);
    world.replays(capture);
    for _ in 0..runs {
        world.drain();
    }
}

fn fail_for_two_days(world: &mut World, capture: &str) {
    fail(world.tune("INVALID_THRESHOLD", 9), capture, 1, 2);
    world.set_clock(TWO_DAYS_LATER).drain();
}

fn start_sessions(world: &World, count: usize) {
    for number in 0..count {
        world.hook("SessionStart", &format!("s{number}"));
    }
}

fn edit(file: impl AsRef<std::path::Path>, from: &str, to: &str) {
    let text = read(&file);
    assert_has(&text, &[from]);
    write(file, text.replace(from, to));
}

fn edit_marker(world: &mut World, from: &str, to: &str) {
    start_sessions(world, 1);
    edit(world.state("status/s0.json"), from, to);
    world.set_clock(LATER);
}

fn use_reflect(world: &World, script: &str) {
    world.fake("reflect", script);
    write(world.learnings(".memory-ingest-log.yaml"), "");
}

/// Damages a healthy install so that `cause` is found at `level`.
fn bring_about(cause: &str, level: &str, world: &mut World, process: &Owned) {
    let hooks = world.home.join(".claude/settings.json");
    match (cause, level) {
        ("invalid_setting", _) => write(world.state("drain.toml"), "daily_maxx = 1"),
        ("doubtful_setting", _) => write(world.state("drain.toml"), "exclude = [\"^acme$\"]"),
        ("paused", _) => _ = world.run(&["pause"]),
        ("disabled", _) => _ = world.set("REFLECT_DISABLED", "1"),
        ("dry_run", _) => _ = world.tune("DRY_RUN", 1),
        ("unwritable", _) => write(world.home.join(".learnings"), "in the way"),
        ("disk_full", _) => _ = world.set("FAULT_FREE_BYTES", "0"),
        ("state_unreadable", _) => std::fs::create_dir(world.queue()).unwrap(),
        ("hook_killed", _) => edit_marker(world, r#""status":"""#, r#""status":"handoff""#),
        ("drain_not_reporting", _) => {
            edit_marker(world, r#""status":"""#, r#""status":"detached""#);
        }
        ("pending_growing", _) => edit_marker(world, r#""pending":0"#, r#""pending":5"#),
        ("end_hook_silent", _) => {
            start_sessions(world.tune("RECALL", "off"), 5);
            world.set_clock(TWO_DAYS_LATER);
        }
        ("recall_dry", "broken") => {
            write(world.learnings("documents"), "in the way");
            start_sessions(world, 5);
        }
        ("recall_dry", "warn") => start_sessions(world, 5),
        ("recall_dry", "symptom") => start_sessions(world, 10),
        ("stale_lock", _) => write(world.state("drain.lock.d/pid"), "4000000\n"),
        ("wedged_drain", _) => write(world.state("drain.lock.d/pid"), process.0.id().to_string()),
        ("hook_missing", _) => write(hooks, "{}"),
        ("hook_binary_gone", _) => edit(hooks, "/reflect-drain", "/moved/reflect-drain"),
        ("hook_outdated", _) => edit(hooks, "UserPromptSubmit", "Notification"),
        ("hook_untrusted", _) => {
            _ = world.run(&["install", "--scheduler", "systemd", "--harness", "codex"])
        }
        ("not_installed", _) => {
            *world = World::new();
            world.set("REFLECT_WATCH_SKIP_LAUNCHD", "1");
            if level == "warn" {
                world.drain();
            }
        }
        ("timer_missing", _) => write(world.fake_file("unloaded"), ""),
        ("job_not_loaded", _) => {
            world.fake("systemctl", r#"case "$*" in *watch*) exit 1; esac"#);
        }
        ("drain_not_running", "warn") => world.queue_sessions(1),
        ("drain_not_running", "symptom") => {
            world.drain();
            world.set_clock(LATER).queue_sessions(1);
        }
        ("competing_drain", _) => {
            let script = ".codex/skills/reflect/hooks/reflect-drain-bg.sh";
            write(world.home.join(script), "");
        }
        ("writer_missing", _) => write(world.state("drain.toml"), "claude_bin = \"gone\""),
        ("login", _) => fail(world, "401-oauth.jsonl", 1, 1),
        ("no_credit", _) => fail(world, "400-credit.jsonl", 1, 1),
        ("writer_unusable", _) => fail(world, "404-model.jsonl", 1, 1),
        ("store_failing", _) => {
            write(world.learnings("documents"), "in the way");
            world.queue_sessions(1);
            world.drain();
        }
        ("writer_old", _) => edit(world.fake_file("claude.sh"), "2.1.358", "1.0.0"),
        ("budget_burned", _) => fail(world.tune("DAILY_MAX", 2), "prose.jsonl", 3, 1),
        ("breaker_open", _) => fail(world, "prose.jsonl", 6, 2),
        ("quota_closed", _) => {
            world.set_clock("2026-12-25T17:30:00Z");
            fail(world, "429-subscription-5h.jsonl", 1, 1);
        }
        ("throttled", _) => fail(world.tune("DAILY_MAX", 1), "success.jsonl", 2, 1),
        ("provider_down", "warn") => fail(world, "connection-refused.jsonl", 1, 1),
        ("provider_down", "broken") => fail_for_two_days(world, "connection-refused.jsonl"),
        ("calls_failing", "warn") => fail(world, "prose.jsonl", 3, 1),
        ("calls_failing", "broken") => fail_for_two_days(world, "prose.jsonl"),
        ("no_notes", _) => {
            let row = json!({"day": "2026-01-01", "outcome": "ok", "writer": "extract"});
            write(world.state("drain-cost.jsonl"), lines(&vec![row; 20]));
        }
        ("graph_corrupt", _) => write(world.learnings(crate::handoff::GRAPH), "<graphml>"),
        ("reflect_missing", _) => write(world.state("drain.toml"), "reflect_bin = \"gone\""),
        ("handoff_failing", _) => {
            use_reflect(world.set("REFLECT_WATCH_DISABLE_INGEST", "1"), "exit 1");
            world.queue_sessions(1);
            world.drain();
        }
        ("ingest_never_ran", _) => world.fake("reflect", ""),
        // The clock is years ahead of the file.
        ("ingest_stale", _) => use_reflect(world, ""),
        ("note_damaged", _) => write(world.learnings("documents/empty.md"), ""),
        ("guard_broken", _) => {
            let note = "---\nrule: Use tabs\nguard:\n  text: ['(']\n---\n";
            write(world.learnings("documents/tabs.md"), note);
        }
        ("notes_orphaned", _) => {
            let note = "---\nproject_root: ~/gone\n---\nUse tabs.";
            write(world.learnings("documents/tabs.md"), note);
        }
        ("model_unusable", _) => write(world.state("models/all-MiniLM-L6-v2/tokenizer.json"), "{"),
        _ => panic!("nothing brings about {cause} at the level {level}"),
    }
}

/// What the five views say of one world.
struct Views {
    watch: Value,
    doctor: Value,
    status: Value,
    badge: Value,
    notice: String,
}

impl std::fmt::Display for Views {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        writeln!(out, "doctor: {}", json!(self.not_ok()))?;
        writeln!(out, "watch: {}", self.watch)?;
        writeln!(out, "badge: {}", self.badge)?;
        writeln!(out, "notice: {}", self.notice)
    }
}

fn look(world: &World) -> Views {
    // First, since the quick views take the slow checks from it.
    let watch = world.json(&["watch"]);
    let doctor = world.command(&["doctor", "--all", "--json"]).output();
    let doctor = doctor.unwrap();
    let report: Value = serde_json::from_slice(&doctor.stdout).unwrap();
    assert_eq!(report["healthy"], doctor.status.success());
    let status = world.json(&["status"]);
    let badge = world.json(&["status", "--line"]);

    // Last, since it may ask for a drain. The service manager says yes, and starts none.
    world.fake("systemctl", "");
    let reply = world.hook("SessionStart", "looking");
    let reply: Value = serde_json::from_str(&reply).unwrap_or_default();
    Views {
        watch,
        doctor: report,
        status,
        badge,
        notice: reply["systemMessage"].as_str().unwrap_or("").to_owned(),
    }
}

impl Views {
    /// The causes that `watch` reports. When it is switched off it prints a reason, and no list.
    fn watched(&self) -> BTreeSet<&str> {
        let findings = self.watch.as_array().into_iter().flatten();
        findings
            .map(|finding| finding["context"]["cause"].as_str().unwrap())
            .collect()
    }

    fn not_ok(&self) -> Vec<&Value> {
        let checks = self.doctor["checks"].as_array().unwrap();
        checks
            .iter()
            .filter(|check| check["level"] != "ok")
            .collect()
    }

    #[track_caller]
    fn assert_show(&self, row: &Row) {
        let about = format!("{row:?}\n{self}");
        let is_broken = row.level != "warn";
        let [check] = self.not_ok()[..] else {
            panic!("doctor must find one thing: {about}");
        };
        assert_eq!(check["cause"], *row.cause, "{about}");
        assert_eq!(check["level"] == "broken", is_broken, "{about}");
        assert_ne!(check["fix"], "", "{about}");

        assert_eq!(self.doctor["healthy"], !is_broken, "{about}");
        assert_eq!(self.status["healthy"], !is_broken, "{about}");
        let key = if is_broken { "problem" } else { "warning" };
        assert_eq!(&self.status[key], check, "{about}");

        assert_eq!(self.badge["state"], *row.badge, "{about}");
        assert!(!is_broken || self.badge["state"] != "ok", "{about}");

        if row.told.contains("watch") {
            assert!(self.watched().contains(&*row.cause), "{about}");
        } else {
            assert!(self.watched().is_empty(), "{about}");
        }
        let is_told = self.notice.ends_with("Run `reflect-drain doctor`.");
        assert_eq!(is_told, row.told.contains("session"), "{about}");
    }

    #[track_caller]
    fn assert_all_well(&self) {
        assert!(self.not_ok().is_empty(), "{self}");
        assert_eq!(self.status["healthy"], true);
        assert_eq!(self.status["warning"], Value::Null);
        assert_eq!(self.badge["state"], "ok");
        assert_eq!(self.watch, json!([]));
        assert_eq!(self.notice, "");
    }
}

fn row(cause: &str) -> Row {
    let mut rows = documented().into_iter();
    rows.find(|row| row.cause == cause).unwrap()
}

#[test]
fn all_five_views_agree_on_every_condition() {
    let rows = documented();
    assert!(rows.len() > 40, "the table was not found");
    let process = Owned::sleeper();
    for row in rows {
        let mut world = installed();
        bring_about(&row.cause, &row.level, &mut world, &process);
        look(&world).assert_show(&row);
    }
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
