//! The dry run foretells the real run. `DRY_RUN_CASES` and `DRY_RUN_SEED` change the histories.

use std::collections::BTreeSet;

use fastrand::Rng;

use crate::support::*;

/// An empty answer with no usage, so that the run counts the same estimate as the dry run does.
fn answer_without_usage(world: &World) {
    let said =
        json!({"type": "assistant", "message": {"content": [{"text": "{\"actions\": []}"}]}});
    write(world.fake_file("stdout"), said.to_string());
    // A writer with tools is only believed with its result, which always has a usage.
    write(world.fake_file("result"), result("Edited.").to_string());
    world.writer(
        r#"case "$*" in *"--max-turns 1 "*) cat "$FAKE/stdout" ;; *) cat "$FAKE/result" ;; esac"#,
    );
}

fn choose<T: Copy>(random: &mut Rng, values: &[T]) -> T {
    values[random.usize(..values.len())]
}

/// Queues a line of any kind, for one of a few sessions so that some come twice.
fn queue_anything(world: &World, random: &mut Rng) {
    let session = format!("s{}", random.u8(..7));
    let transcript = world.transcript(&session);
    let mut entry = world.entry(&session);
    entry["trigger"] = json!(choose(random, &["stop", "stop", "idle", "backfill"]));
    match random.u8(..14) {
        0 => return append(world.queue(), "not an entry\n"),
        1 => entry["transcript_path"] = json!(world.transcript("gone")),
        2 => _ = world.session(&session, "thanks"),
        3 => _ = world.session_in("diary", &session, CORRECTION),
        4 => write(&transcript, "{\"speaker\":\"me\"}\n"),
        5 => {
            world.session("parent", CORRECTION);
            write(&transcript, read(world.transcript("parent")));
        }
        6 => append(
            world.state("retry-count.jsonl"),
            lines(&[json!({"transcript": transcript, "count": 2})]),
        ),
        7 => {
            let skill = world.home.join("skills/db/SKILL.md");
            write(&skill, "Use psql.");
            entry = json!({"transcript_path": skill, "trigger": "skill_refresh"});
        }
        // Left for the sweep to find.
        8 => {
            let path = world.session(&format!("quiet-{session}"), CORRECTION);
            let quiet_since = "2026-03-01T11:00:00Z"
                .parse::<chrono::DateTime<chrono::Utc>>()
                .unwrap();
            return open_append(path).set_modified(quiet_since.into()).unwrap();
        }
        _ => {
            let said = person(&format!("Remember rule {}.", random.u32(..)));
            append(
                &transcript,
                lines(&[with(said, json!({"cwd": world.home}))]),
            );
        }
    }
    append(world.queue(), lines(&[entry]));
}

/// A queue, settings and an earlier run that may have failed or been killed.
fn any_history(random: &mut Rng) -> World {
    let mut world = World::new();
    world
        .set_clock("2026-03-01T12:00:00Z")
        .tune("EXCLUDE", "diary")
        .tune("BREAKER_FAILURES", 1);
    world.tune("COMMAND", "claude").session("named", CORRECTION);
    for _ in 0..random.u8(..4) {
        queue_anything(&world, random);
    }
    match random.u8(..6) {
        0 => world.replays("prose.jsonl"),
        1 => world.replays("429-subscription-5h.jsonl"),
        _ => answer_without_usage(&world),
    }
    world.drain_killed_at(choose(random, &["", "", "attempt-reserved", "answer"]));
    answer_without_usage(&world);

    for _ in 0..random.u8(..9) {
        queue_anything(&world, random);
    }
    for (setting, values) in [
        ("MAX", &["0", "1", "2", "3", "9", "9"][..]),
        ("DAILY_MAX", &["2", "4", "20", "20"]),
        ("DAILY_USD", &["0.01", "5", "5"]),
        ("DAILY_TOKENS", &["1000", "off", "off"]),
        ("CALLS_PER_HOUR", &["3", "30", "30"]),
        ("DEBOUNCE_SEC", &["0", "0", "0", "600"]),
        ("WRITER", &["extract", "extract", "extract", "rules"]),
    ] {
        world.tune(setting, choose(random, values));
    }
    if world.home.join("skills").exists() {
        world.tune("DAILY_USD", "off").tune("DAILY_TOKENS", "off");
        world.tune("WRITER", "agentic");
    }
    world
}

/// Returns the actions and the stop that were foretold.
#[track_caller]
fn assert_foretells(world: &World, arguments: &[&str], case: &str) -> Vec<String> {
    let foretold = world.json(&[&["run", "--dry-run"], arguments].concat());
    let real = world.json(&[&["run"], arguments].concat());

    let mut seen = vec![
        foretold["stopped"]["cause"]
            .as_str()
            .unwrap_or("no stop")
            .to_owned(),
    ];
    let mut expected = Vec::new();
    for planned in foretold["plan"].as_array().unwrap() {
        let action = planned["action"].as_str().unwrap();
        seen.push(action.to_owned());
        if planned["waits_for"].is_null() && action != "keep" {
            let outcome = if action == "send" { "ok" } else { action };
            expected.push(json!([planned["transcript"], outcome]));
        }
    }
    let results = real["results"].as_array().unwrap();
    let happened: Vec<_> = results
        .iter()
        .map(|result| json!([result["transcript"], result["outcome"]]))
        .collect();
    assert_eq!(happened, expected, "{case}: {foretold:#}");
    assert_eq!(real["stopped"], foretold["stopped"], "{case}: {foretold:#}");
    assert_eq!(real["error"], Value::Null, "{case}");
    seen
}

#[test]
fn the_dry_run_foretells_the_real_run() {
    let first_seed = number_from("DRY_RUN_SEED", 1);
    let mut seen = BTreeSet::new();
    for seed in first_seed..first_seed + number_from("DRY_RUN_CASES", 120) {
        let mut random = Rng::with_seed(seed);
        let world = any_history(&mut random);
        let named = world.transcript("named");
        let all = [named.parent().unwrap().to_str().unwrap()];
        let arguments = choose(
            &mut random,
            &[&[][..], &[], &[], &["--force"], &["--scheduled"], &all],
        );
        seen.extend(assert_foretells(&world, arguments, &format!("seed {seed}")));
    }
    // The histories must reach every kind of step, or the property says little.
    let kinds = "send keep ok stale poison fail_interrupted skip_no_signal skip_no_new_turns \
                 skip_excluded quarantine_malformed quarantine_unknown_format run_cap daily_cap \
                 daily_usd daily_tokens backfill_share pacing debounce breaker quota";
    let missing: Vec<_> = kinds
        .split(' ')
        .filter(|kind| !seen.contains(*kind))
        .collect();
    assert_eq!(missing, [""; 0]);
}

#[test]
fn a_free_outcome_behind_the_last_call_of_a_run_is_settled() {
    let world = World::new();
    world.queue_sessions(3);
    world.enqueue("gone");
    assert_foretells(&world, &[], "three calls and a stale entry");
    assert_eq!(world.outcomes(), ["ok", "ok", "ok", "stale"]);
}
