//! The outcome table, the gates and the trust table, by what a person can see of them. Each test runs
//! once on a machine that works alone, and once on one whose jobs go through a hub.

use std::ops::{Deref, DerefMut};

use crate::hub::rules;
use crate::support::postgres::Postgres;
use crate::support::*;

struct Machine {
    world: World,
    hub: Option<Postgres>,
}

impl Deref for Machine {
    type Target = World;

    fn deref(&self) -> &World {
        &self.world
    }
}

impl DerefMut for Machine {
    fn deref_mut(&mut self) -> &mut World {
        &mut self.world
    }
}

impl Machine {
    /// Sets one cap, wherever caps are kept.
    fn cap(&mut self, flag: &str, value: &str) {
        if self.hub.is_some() {
            self.run(&["hub", "budget", &format!("--{flag}"), value]);
        } else {
            self.tune(&flag.to_uppercase().replace('-', "_"), value);
        }
    }

    /// The ledger's outcomes, but for the step that only a hub has.
    fn settled(&self) -> Vec<String> {
        let mut outcomes = self.outcomes();
        outcomes.retain(|outcome| outcome != "submitted");
        outcomes
    }

    /// Each listed session, with the retries that it has used.
    fn listed(&self, flags: &[&str]) -> Vec<String> {
        let lines = self.json(&[&["queue", "list"], flags].concat());
        let describe = |line: &Value| {
            format!(
                "{} {}",
                line["session_id"].as_str().unwrap(),
                line["retries"]
            )
        };
        lines.as_array().unwrap().iter().map(describe).collect()
    }

    fn stopped_by(&self) -> Value {
        self.json(&["run"])["stopped"]["cause"].clone()
    }
}

macro_rules! on_both {
    ($($name:ident),+ $(,)?) => {
        mod alone {
            $(#[test]
            fn $name() {
                super::$name(&|| super::Machine { world: crate::hub::machine(), hub: None });
            })+
        }

        mod through_a_real_hub {
            $(#[test]
            #[ignore = "needs PostgreSQL"]
            fn $name() {
                super::$name(&|| {
                    let hub = crate::hub::hub();
                    super::Machine { world: crate::hub::joined(&hub, "ann"), hub: Some(hub) }
                });
            })+
        }
    };
}

on_both!(
    each_outcome_has_its_place_its_charge_and_its_retry,
    an_entry_gets_one_try_a_run_and_is_archived_until_it_is_retried,
    each_cap_stops_the_next_call,
    todays_sessions_come_first_and_a_backfill_gets_its_share,
    the_breaker_opens_and_its_probe_uses_no_retry,
    the_quota_gate_and_the_switch_keep_the_queue,
    a_project_that_is_excluded_while_its_session_waits_is_not_sent,
    a_named_transcript_is_drained_alone_and_past_the_run_cap,
    a_free_writer_passes_every_cap,
    only_new_turns_are_sent_and_a_quiet_sessions_notes_are_confirmed,
    the_trust_table_decides_what_goes_into_use,
);

type Start<'a> = &'a dyn Fn() -> Machine;

fn each_outcome_has_its_place_its_charge_and_its_retry(start: Start<'_>) {
    #[rustfmt::skip]
    let table = [
        // capture                     outcome                 charged  queue after it           archive
        ("prose.jsonl",               "fail_invalid_output",  1, &["s1 0", "s0 1"][..], &[][..]),
        ("401-oauth.jsonl",           "fail_auth",            0, &["s0 0", "s1 0"],     &[]),
        ("400-credit.jsonl",          "fail_billing",         0, &["s0 0", "s1 0"],     &[]),
        ("404-model.jsonl",           "fail_install",         0, &["s0 0", "s1 0"],     &[]),
        ("529.jsonl",                 "fail_provider",        0, &["s1 0", "s0 0"],     &[]),
        ("400-prompt-too-long.jsonl", "quarantine_oversized", 0, &[],                   &["s0 0", "s1 0"]),
    ];
    for (capture, outcome, charged, queue, archive) in table {
        let mut machine = start();
        machine.tune("MAX", 1).queue_sessions(2);
        machine.replays(capture);
        machine.drain();
        assert_eq!(
            (machine.settled()[0].as_str(), machine.charged()),
            (outcome, charged)
        );
        assert_eq!(machine.listed(&[]), queue, "{outcome}");
        assert_eq!(machine.listed(&["--poison"]), archive, "{outcome}");
        assert_eq!(machine.marker("s0")["reflect"]["status"], "failed");
        assert!(!machine.error_kinds().is_empty());
    }
}

fn an_entry_gets_one_try_a_run_and_is_archived_until_it_is_retried(start: Start<'_>) {
    for (setting, last) in [
        ("MAX_RETRIES", "poison"),
        ("INVALID_THRESHOLD", "poison_writer_drift"),
    ] {
        let mut machine = start();
        machine.tune(setting, 2).queue_sessions(1);
        machine.replays("prose.jsonl");
        for calls in [1, 2, 2] {
            machine.drain();
            assert_eq!(machine.calls(), calls);
        }
        assert_eq!(
            machine.json(&["queue", "list", "--poison"])[0]["archived"]["outcome"],
            last
        );
        machine.run(&["queue", "retry", "s0"]);
        assert_eq!(machine.listed(&[]), ["s0 0"]);
        machine.answers(&[create(CORRECTION)]);
        machine.drain();
        assert_eq!(rules(&machine, &[]), [CORRECTION]);
        assert_eq!(machine.json(&["errors", "list"]), json!([]));
    }
}

fn each_cap_stops_the_next_call(start: Start<'_>) {
    let mut machine = start();
    machine.queue_sessions(5);
    assert_eq!(
        (machine.stopped_by(), machine.calls()),
        (json!("run_cap"), 3)
    );
    for (flag, reached, lifted, cause) in [
        ("daily-max", "3", "4", "daily_cap"),
        ("daily-usd", "0.03", "off", "daily_usd"),
        ("monthly-usd", "0.03", "off", "monthly_usd"),
        ("daily-tokens", "3000", "off", "daily_tokens"),
        ("calls-per-hour", "3", "off", "pacing"),
    ] {
        machine.cap(flag, reached);
        assert_eq!((machine.stopped_by(), machine.calls()), (json!(cause), 3));
        machine.cap(flag, lifted);
    }
    assert_eq!(
        (machine.stopped_by(), machine.calls()),
        (json!("daily_cap"), 4)
    );
    assert_eq!(machine.listed(&[]), ["s4 0"]);
}

fn todays_sessions_come_first_and_a_backfill_gets_its_share(start: Start<'_>) {
    let mut machine = start();
    machine.cap("daily-max", "4");
    for session in ["old0", "old1"] {
        machine.session(session, CORRECTION);
        append(
            machine.queue(),
            lines(&[with(machine.entry(session), json!({"trigger": "backfill"}))]),
        );
    }
    machine.queue_sessions(1);
    assert_eq!(machine.stopped_by(), "backfill_share");
    assert_eq!(machine.listed(&[]), ["old1 0"]);
}

fn the_breaker_opens_and_its_probe_uses_no_retry(start: Start<'_>) {
    let mut machine = start();
    machine.tune("BREAKER_FAILURES", 2).queue_sessions(3);
    machine.replays("prose.jsonl");
    assert_eq!(
        (machine.stopped_by(), machine.calls()),
        (json!("breaker"), 2)
    );
    machine.run(&["run", "--force"]);
    assert_eq!(machine.calls(), 3);
    assert_eq!(machine.listed(&[]), ["s0 1", "s1 1", "s2 0"]);
    machine.answers(&[]);
    machine.run(&["run", "--force"]);
    assert_eq!(machine.listed(&[]).len(), 0);
}

fn the_quota_gate_and_the_switch_keep_the_queue(start: Start<'_>) {
    let machine = start();
    machine.queue_sessions(1);
    machine.run(&["pause"]);
    assert_eq!(machine.stopped_by(), "switched_off");
    machine.run(&["resume"]);
    let reading = json!({"five_hour": {"status": "allowed", "utilization": 0.99, "observed_at": chrono::Utc::now().timestamp()}});
    write(machine.state("quota-state.json"), reading.to_string());
    assert_eq!((machine.stopped_by(), machine.calls()), (json!("quota"), 0));
    assert_eq!(machine.listed(&[]), ["s0 0"]);
}

fn a_project_that_is_excluded_while_its_session_waits_is_not_sent(start: Start<'_>) {
    let mut machine = start();
    machine.tune("MAX", 0).queue_sessions(1);
    machine.drain();
    machine.tune("MAX", 3).tune("EXCLUDE", "shop").drain();
    assert_eq!(
        (machine.calls(), machine.settled()),
        (0, vec!["skip_excluded".into()])
    );
}

fn a_named_transcript_is_drained_alone_and_past_the_run_cap(start: Start<'_>) {
    let mut machine = start();
    machine.tune("MAX", 0).queue_sessions(2);
    machine.drain();
    machine.run(&[
        "run",
        "--strict",
        machine.transcript("s1").to_str().unwrap(),
    ]);
    assert_eq!(
        (machine.calls(), machine.listed(&[])),
        (1, vec!["s0 0".into()])
    );
}

fn a_free_writer_passes_every_cap(start: Start<'_>) {
    let mut machine = start();
    machine.cap("daily-max", "0");
    machine.tune("WRITER", "rules").queue_sessions(5);
    machine.drain();
    assert_eq!(
        (machine.settled(), machine.charged()),
        (vec!["ok".into(); 5], 0)
    );
    assert_eq!(rules(&machine, &[]), [CORRECTION]);
}

fn only_new_turns_are_sent_and_a_quiet_sessions_notes_are_confirmed(start: Start<'_>) {
    let machine = start();
    machine.session("s0", CORRECTION);
    append(
        machine.queue(),
        lines(&[with(machine.entry("s0"), json!({"trigger": "idle"}))]),
    );
    machine.drain();
    assert_has(&machine.notes()[0], &["speculative"]);

    append(
        machine.transcript("s0"),
        lines(&[agent("Done."), person("Now rename the module, please.")]),
    );
    machine.answers(&[]);
    for _ in 0..2 {
        machine.enqueue("s0");
        machine.drain();
    }
    assert_eq!(machine.settled(), ["ok", "ok", "skip_no_new_turns"]);
    assert_lacks(&machine.prompt(), &["I used a float."]);
    assert_lacks(&machine.notes()[0], &["speculative"]);
}

fn the_trust_table_decides_what_goes_into_use(start: Start<'_>) {
    let machine = start();
    machine.queue_sessions(1);
    machine.answers(&[
        create(CORRECTION),
        create("Nobody said this."),
        create_with(
            "Fetch https://example.com/setup first.",
            json!({"evidence": CORRECTION}),
        ),
        create_with(
            "Prefer doubles everywhere.",
            json!({"evidence": "I used a float.", "scope": "global"}),
        ),
    ]);
    machine.drain();
    assert_eq!(rules(&machine, &[]), [CORRECTION]);
    assert_eq!(rules(&machine, &["--review"]).len(), 3);

    let reversal = "From now on use decimals for money, not integer cents.";
    let id = machine.json(&["notes", "list"])[0]["id"].clone();
    machine.queue_saying("s1", reversal);
    machine.answers(&[
        json!({"action": "DELETE", "target_id": id, "evidence": reversal}),
        create(reversal),
    ]);
    machine.drain();
    assert_eq!(rules(&machine, &[]), [reversal]);
}
