//! Flags, variables and policy files, and which of them wins.

use crate::support::*;

#[test]
fn a_flag_beats_a_variable_beats_the_file() {
    let mut world = World::new();
    write(
        world.state("drain.toml"),
        "\u{feff}Daily_Max = 7\r\n\r\nmax = 9\r\ntimeout = \"5m\"\r\nwriter = \"agentic\"",
    );
    write(
        world.home.join("drain.toml"),
        "model = \"from-the-working-directory\"",
    );
    world
        .tune("MAX", 4)
        .tune("MAX_TURNS", 2)
        .set("PLUGLY_REFLECT_MEMORY_DRAIN_MAX_TURNS", "")
        .tune("CASCADE", "Off");
    assert_has(
        &world.run(&["config", "show"]),
        &[
            "daily_max = 7 (from ~/.reflect/drain.toml:1)",
            "max = 4 (from REFLECT_DRAIN_MAX)",
            "timeout = 300",
            "max_turns = 16 (default)",
            "cascade = false",
            "model = \"sonnet\"",
        ],
    );
    world.tune("WRITER", "agentic").queue_sessions(1);
    world.run(&["run", "--writer", "rules"]);
    assert_eq!(world.calls(), 0);
    assert_eq!(world.charged(), 0);
    assert_eq!(world.notes().len(), 1);
}

#[test]
fn a_bad_setting_stops_the_run_and_names_its_source_and_the_nearest_spelling() {
    let cases: [(&str, (&str, &str), &[&str]); 5] = [
        (
            "\ndaily_maxx = 3",
            ("", ""),
            &["drain.toml:2", "did you mean `daily_max`?"],
        ),
        ("max = = 3", ("", ""), &["drain.toml:1"]),
        (
            "",
            ("WRITER", "extrct"),
            &["REFLECT_DRAIN_WRITER", "did you mean `extract`?"],
        ),
        (
            "",
            ("DAILY_USD", "-1"),
            &["REFLECT_DRAIN_DAILY_USD", "expected dollars"],
        ),
        (
            "",
            ("DAILY_MAXX", "1"),
            &["did you mean REFLECT_DRAIN_DAILY_MAX?"],
        ),
    ];
    for (file, (name, value), expected) in cases {
        let mut world = World::new();
        write(world.state("drain.toml"), file);
        world.tune(name, value).queue_sessions(1);
        world.drain();
        assert_eq!(world.calls(), 0);
        assert_eq!(world.queued().len(), 1);
        assert_eq!(world.error_kinds(), ["config_invalid"]);
        assert_has(world.errors()[0]["message"].as_str().unwrap(), expected);
        assert_has(&world.exits(1, &["config", "check"]), expected);
    }
}

#[test]
fn every_preset_is_valid_and_keeps_the_users_privacy_rules() {
    let world = World::new();
    write(world.state("drain.toml"), "exclude = [\"secret\"]");
    for preset in ["default", "frugal", "backfill"] {
        assert_eq!(
            world.json(&["config", "show", "--policy", preset])["exclude"]["value"],
            json!(["secret"])
        );
    }
    assert_has(
        &world.exits(1, &["config", "check", "--policy", "frugl"]),
        &["`frugal`"],
    );
    assert_eq!(
        world.json(&["config", "schema"])["properties"]["daily_max"]["default"],
        20
    );
}

#[test]
fn usage_errors_exit_2() {
    let world = World::new();
    assert_has(
        &world.exits(2, &["stauts"]),
        &["did you mean `reflect-drain status`?"],
    );
    assert_has(
        &world.exits(2, &["run", "missing.jsonl"]),
        &["cannot read missing.jsonl"],
    );
    world.exits(2, &["--no-such-flag"]);
    world.exits(2, &["--dry-run", "install"]);
    assert!(tree(&world.home).is_empty());
}

#[test]
fn a_trial_keeps_the_users_writer_exclusions_and_secrets() {
    let world = World::new();
    write(
        world.state("drain.toml"),
        "writer = \"rules\"\nexclude = [\"$HOME/diary\"]\n[[secret]]\nclass = \"t\"\npattern = 'ACME-\\d+'",
    );
    let paths = [
        world.session_in("diary", "s0", CORRECTION),
        world.session("s1", "Never close ACME-1234 by hand."),
    ];
    let paths = paths.each_ref().map(|path| path.to_str().unwrap());
    for flags in [["--sandbox", "trial"], ["--policy", "frugal"]] {
        let printed = world.run(&[&["run"], &flags[..], &paths].concat());
        assert_has(
            &printed,
            &[
                "skipped s0.jsonl: its project is excluded",
                "Never close <REDACTED:t> by hand",
            ],
        );
    }
    assert_eq!(world.calls(), 0);
}

#[test]
fn a_setting_that_could_not_do_what_it_says_is_refused() {
    for (file, expected) in [
        ("exclude = [\"./clients\"]", "starts with / or ~/"),
        ("exclude = [\"$WORK/clients\"]", "starts with / or ~/"),
        ("global_learnings_path = \"notes\"", "starts with / or ~/"),
        ("[secret]\nclass = \"t\"", "write `[[secret]]`"),
        ("[cues]\ndaily_usd = 1", "move settings above"),
    ] {
        let world = World::new();
        write(world.state("drain.toml"), file);
        assert_has(&world.exits(1, &["config", "check"]), &[expected]);
    }
    for (slip, meant) in [
        ("REFLECT_DRAIN_DISABLED", "REFLECT_DISABLED"),
        ("REFLECT_DISABLE", "REFLECT_DISABLED"),
        ("REFLECT_DRY_RUN", "REFLECT_DRAIN_DRY_RUN"),
        ("REFLECT_DRAIN_STATE_DIR", "REFLECT_STATE_DIR"),
    ] {
        assert_has(
            &World::new().set(slip, "1").exits(1, &["config", "check"]),
            &[&format!("did you mean {meant}?")],
        );
    }
    World::new()
        .set("REFLECT_MODE", "x")
        .set("REFLECT_BIN", "x")
        .set("REFLECT_DB_PATH", "x")
        .run(&["config", "check"]);
}

#[test]
fn a_terminal_is_shown_the_settings_by_topic() {
    let world = World::new();
    let shown = world.on_terminal(&["config", "show"]);
    assert!(shown.starts_with("Most often changed\ndaily_usd = 5.0 (default)\n"));
    assert!(shown.contains("\n\nThe hub\nhub_work = "));
    let piped = world.run(&["config", "show"]);
    assert!(piped.lines().all(|line| line.contains(" = ")));
}
