//! The `codex` writer, with a fake `codex` that replays what the real one printed.

use crate::support::codex::CODEX_FEATURES;
use crate::support::*;

fn codex_world() -> World {
    let mut world = World::new();
    world.tune("WRITER", "codex").queue_sessions(1);
    world.codex_answers(&[create(CORRECTION)]);
    world
}

#[test]
fn every_captured_run_gets_its_outcome_and_no_outage_costs_anything() {
    let expected = [
        ("401", "fail_auth"),
        ("429-usage-limit", "fail_provider"),
        ("500", "fail_provider"),
        ("exec-400-context", "quarantine_oversized"),
        ("exec-401", "fail_auth"),
        ("exec-429", "fail_provider"),
        ("exec-429-quota", "fail_billing"),
        ("exec-429-usage-limit", "fail_provider"),
        ("exec-success", "ok"),
        ("stream-cut", "fail_provider"),
        ("success-output-schema", "ok"),
        ("tool-use", "fail_is_error"),
    ];
    assert_eq!(tree(fixture("captures/codex")).len(), expected.len());
    for (capture, outcome) in expected {
        let world = codex_world();
        world.codex_replays(capture);
        world.drain();
        assert_eq!(world.outcomes(), [outcome], "{capture}");
        let was_answered = ["ok", "fail_is_error"].contains(&outcome);
        assert_eq!(world.charged(), usize::from(was_answered), "{capture}");
        if outcome.starts_with("fail") && !was_answered {
            assert_eq!(world.queued().len(), 1, "{capture}");
            assert_eq!(world.retries("s0"), 0, "{capture}");
            assert_eq!(world.rows()[0]["cost_usd"], 0.0, "{capture}");
        }
        if outcome == "fail_auth" {
            assert_has(world.errors()[0]["fix"].as_str().unwrap(), &["codex login"]);
        }
    }
}

#[test]
fn a_call_is_priced_from_its_tokens_and_the_dollar_cap_binds_it() {
    let mut world = codex_world();
    world.queue_saying("later", CORRECTION);
    world.tune("DAILY_USD", "0.01").drain();
    let row = &world.rows()[0];
    // 2,000 in at $10 a million, 1,000 cached at a tenth of that, and 100 out at $50.
    assert_eq!(
        json!([
            row["model"],
            row["tokens"],
            row["cost_usd"],
            row["estimated"]
        ]),
        json!(["first", 3100, 0.026, true])
    );
    assert_eq!((world.notes().len(), world.queued().len()), (1, 1));
    assert_eq!(world.calls(), 0);
}

#[test]
fn codex_model_chooses_its_model_and_model_does_not() {
    for (setting, asked_for) in [("MODEL", "first"), ("CODEX_MODEL", "second")] {
        let mut world = codex_world();
        world.tune(setting, "second").drain();
        assert_has(&world.codex_calls()[0], &[&format!("--model={asked_for}")]);
    }
}

#[test]
fn a_codex_that_cannot_lose_a_tool_is_sent_nothing() {
    for feature in CODEX_FEATURES {
        for now_listed_as in ["renamed  stable".into(), format!("{feature}  removed")] {
            let world = codex_world();
            let file = world.fake_file("codex-features");
            let listed = format!("{feature}  stable");
            write(&file, read(&file).replace(&listed, &now_listed_as));
            world.drain();
            assert_eq!(world.outcomes(), ["fail_install"], "{now_listed_as}");
            assert_eq!((world.codex_calls().len(), world.charged()), (0, 0));
            assert_has(&world.exits(1, &["doctor", "--all"]), &[feature]);
        }
    }
}

#[test]
fn a_refused_flag_or_a_missing_codex_is_the_installs_fault() {
    let mut world = codex_world();
    world.codex("echo 'Error: unknown configuration field `agents`' >&2; exit 1");
    world.drain();
    world.tune("CODEX_BIN", "gone").drain();
    assert_eq!(world.outcomes(), ["fail_install", "fail_install"]);
    assert_has(
        &world.log(),
        &["unknown configuration field", "not on PATH"],
    );
    assert_eq!((world.charged(), world.retries("s0")), (0, 0));
}

#[test]
fn nothing_is_sent_without_a_login_that_may_be_billed() {
    let world = codex_world();
    write(world.fake_file("codex-logged-out"), "");
    world.drain();
    assert_eq!(world.outcomes(), ["fail_auth"]);
    assert_eq!(world.codex_calls().len(), 0);

    let mut world = codex_world();
    write(world.fake_file("codex-login"), "Logged in using an API key");
    world.tune("BILLING", "subscription").drain();
    world.tune("BILLING", "auto").drain();
    assert_eq!(world.outcomes(), ["fail_auth", "ok"]);
    assert_eq!(world.rows()[1]["auth_source"], "api_key");
}

#[test]
fn settings_of_codex_that_cannot_be_read_stop_the_call() {
    let world = codex_world();
    write(
        world.home.join(".codex/config.toml"),
        "model_provider = local",
    );
    world.drain();
    assert_eq!(world.outcomes(), ["fail_install"]);
    assert_eq!(world.codex_calls().len(), 0);
}

#[test]
fn an_outage_that_outlasts_the_deadline_is_free() {
    let mut world = codex_world();
    let retrying = json!({"type": "error", "message": "Reconnecting... 2/5 (Connection failed)"});
    world.codex(&format!("echo '{retrying}'; sleep 600"));
    world.tune("TIMEOUT", 2).drain();
    assert_eq!(world.outcomes(), ["fail_provider"]);
    assert_eq!(world.charged(), 0);
}

#[test]
fn an_answer_that_a_killed_drain_left_is_not_bought_again() {
    let world = codex_world();
    assert!(world.drain_killed_at("answer"));
    world.drain();
    assert_eq!(world.outcomes(), ["ok"]);
    assert_eq!((world.codex_calls().len(), world.notes().len()), (1, 1));
    assert_eq!(world.rows()[0]["cost_usd"], 0.026);
}

#[test]
fn an_answer_that_the_provider_cut_short_is_charged() {
    let world = codex_world();
    let message = "stream disconnected before completion: Incomplete response returned, reason: content_filter";
    world.codex_prints(&json!({"type": "turn.failed", "error": {"message": message}}).to_string());
    world.drain();
    assert_eq!(world.outcomes(), ["fail_is_error"]);
    assert_eq!((world.charged(), world.retries("s0")), (1, 1));
    assert!(world.rows()[0]["cost_usd"].as_f64().unwrap() > 0.0);
}

#[test]
fn a_launcher_that_looks_in_the_home_folder_works() {
    let mut world = codex_world();
    write(world.home.join("real"), read(world.fake_file("codex.sh")));
    world.fake("launcher", r#". "$HOME/real""#);
    world.tune("CODEX_BIN", "launcher").drain();
    assert_eq!(world.outcomes(), ["ok"]);
}

#[test]
fn doctor_takes_a_key_for_a_login_unless_a_timer_must_do_without_it() {
    let mut world = codex_world();
    write(world.fake_file("codex-logged-out"), "");
    world.set("CODEX_API_KEY", "dummy").drain();
    assert_has(&world.run(&["doctor"]), &["billed to CODEX_API_KEY"]);
    world.run(&["install", "--scheduler", "systemd"]);
    assert_has(&world.exits(1, &["doctor"]), &["not logged in"]);
}

#[test]
fn a_sol_is_asked_for_unless_the_person_or_their_provider_has_another_model() {
    let sols =
        r#"{"models": [{"slug": "gpt-7-astra"}, {"slug": "gpt-7-sol"}, {"slug": "gpt-6-sol"}]}"#;
    let own_provider = "model = \"house-70b\"\nmodel_provider = \"house\"\n[model_providers.house]\nname = \"House\"";
    // A call has 2,000 new tokens and 1,000 from the cache in, and 100 out.
    for (catalogue, config, setting, model, usd) in [
        (sols, "", "", "gpt-7-sol", 0.0052),
        (sols, "model = \"gpt-7-astra\"", "", "gpt-7-sol", 0.0052),
        (sols, own_provider, "", "house-70b", 0.026),
        (sols, own_provider, "gpt-6-luna", "gpt-6-luna", 0.00026),
        (
            r#"{"models": [{"slug": "gpt-7-astra"}]}"#,
            "",
            "",
            "gpt-7-astra",
            0.026,
        ),
    ] {
        let mut world = codex_world();
        write(world.fake_file("codex-models"), catalogue);
        write(world.home.join(".codex/config.toml"), config);
        world.tune("CODEX_MODEL", setting).drain();
        assert_has(&read(world.fake_file("codex-calls")), &[model]);
        let row = &world.rows()[0];
        assert_eq!(row["model"], model);
        assert!(
            (row["cost_usd"].as_f64().unwrap() - usd).abs() < 1e-9,
            "{row}"
        );
    }
}
