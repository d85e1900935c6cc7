//! The quota gate closes on figures that cost no call.

use crate::support::*;

const NOW: &str = "2026-01-02T10:00:00Z";
const NOW_EPOCH: i64 = 1_767_348_000;

fn show_status_line(world: &World, input: impl AsRef<[u8]>) -> String {
    let command = world.command(&["status", "--line", "--quota-from-stdin"]);
    let output = World::pipe(command, input);
    assert!(
        output.status.success() && output.stderr.is_empty(),
        "{output:?}"
    );
    String::from_utf8(output.stdout).unwrap()
}

fn five_hours(used: f64, resets_in: i64) -> String {
    let window = json!({"used_percentage": used, "resets_at": NOW_EPOCH + resets_in});
    json!({"rate_limits": {"five_hour": window, "seven_day": {"used_percentage": null}}})
        .to_string()
}

#[test]
fn claudes_status_line_closes_the_gate_before_anything_is_spent() {
    let mut world = World::new();
    world
        .set_clock(NOW)
        .set("REFLECT_QUOTA_UTIL_THRESHOLD", "0.8")
        .queue_sessions(1);
    show_status_line(&world, five_hours(81.0, 3600));
    world.drain();
    assert_eq!(world.outcomes(), ["quota_deferred"]);
    assert_eq!(world.calls(), 0);
    assert_has(&world.run(&["status"]), &["five_hour 81%, resets in 60m"]);

    world.set_clock("2026-01-02T11:00:01Z").drain();
    assert_eq!(world.calls(), 1);
}

#[test]
fn after_a_change_of_plan_a_forced_run_looks_again() {
    let mut world = World::new();
    world.set_clock(NOW).queue_sessions(3);
    let reports = |utilization: f64| {
        let info = json!({"status": "allowed", "rateLimitType": "five_hour", "utilization": utilization, "resetsAt": NOW_EPOCH + 3600});
        world.prints(
            lines(&[
                json!({"type": "rate_limit_event", "rate_limit_info": info}),
                answer(&[]),
            ]),
            0,
        );
    };
    show_status_line(&world, five_hours(97.0, 3600));
    // The plan is as full as before, so one call closes the gate again.
    reports(0.97);
    world.run(&["run", "--force"]);
    assert_eq!(world.outcomes(), ["ok", "quota_deferred"]);

    reports(0.2);
    world.drain();
    assert_eq!(world.calls(), 1);
    world.run(&["run", "--force"]);
    assert_eq!(world.calls(), 3);
}

#[test]
fn an_old_figure_of_an_idle_session_replaces_no_newer_one() {
    let mut world = World::new();
    world.set_clock(NOW);
    for (used, resets_in, expected) in [
        (50.0, 3600, 0.5),
        (20.0, 3600, 0.5),
        (60.0, 3630, 0.6),
        (99.0, -5, 0.6),
        (99.0, 600, 0.6),
        (3.0, 20_000, 0.03),
    ] {
        show_status_line(&world, five_hours(used, resets_in));
        let saved = &world.json(&["cost", "--quota"])["windows"]["five_hour"];
        assert_eq!(saved["utilization"], expected, "{used} {resets_in}");
    }
}

#[test]
fn input_without_a_figure_changes_nothing_and_the_line_is_still_shown() {
    let world = World::new();
    let usual = world.run(&["status", "--line"]);
    for input in [
        &b""[..],
        b"{}",
        b"\xff",
        b"{\"rate_limits\": {\"five_hour\": 7}}",
    ] {
        assert_eq!(show_status_line(&world, input), usual);
    }
    assert!(!world.state("quota-state.json").exists());
}

/// What Codex records after a reply, as its second window is this full.
fn token_count(weekly: f64, limit: &str) -> Value {
    let window = |used, minutes: i64| json!({"used_percent": used, "window_minutes": minutes, "resets_at": NOW_EPOCH + minutes * 30});
    let limits = json!({"limit_id": limit, "primary": window(10.0, 300), "secondary": window(weekly, 10_080)});
    json!({"timestamp": "2026-01-02T09:59:00Z", "type": "event_msg", "payload": {"type": "token_count", "rate_limits": limits}})
}

#[test]
fn codexs_rollouts_close_its_gate_before_anything_is_spent() {
    for (records, calls) in [
        (
            vec![token_count(10.0, "codex"), token_count(81.0, "codex")],
            0,
        ),
        (
            vec![token_count(81.0, "codex"), token_count(79.0, "codex")],
            1,
        ),
        (
            vec![
                token_count(81.0, "codex"),
                token_count(1.0, "another-model"),
            ],
            0,
        ),
        (vec![], 1),
    ] {
        let mut world = World::new();
        world
            .set_clock(NOW)
            .set("REFLECT_QUOTA_UTIL_THRESHOLD", "0.8");
        world.tune("WRITER_FOR", "codex=codex").codex_answers(&[]);
        // The figure is in another session than the queued one, which is newer.
        write(world.rollout("other"), lines(&records) + "{\"timestamp\":");
        backdate(world.rollout("other"), MINUTE);
        world.queue_codex_session("x");
        world.queue_sessions(1);
        world.drain();
        assert_eq!((world.codex_calls().len(), world.calls()), (calls, 1));
        if calls == 0 {
            assert_has(
                &world.run(&["status"]),
                &["codex: quota:seven_day utilization 81.0% >= 80%"],
            );
        }
    }
}
