//! A writer for each agent: who gets what, and that one's trouble holds up no other.

use crate::support::*;

const INSTALL_FOR_CODEX: [&str; 6] = [
    "install",
    "--scheduler",
    "cron",
    "--harness",
    "codex",
    "--own-writers",
];

/// Two sessions of Claude's are queued ahead of two of Codex's.
pub fn two_vendors(world: World) -> World {
    write(
        world.state("drain.toml"),
        "max = 9\n[writer_for]\ncodex = \"codex\"\n",
    );
    world.codex_answers(&[]);
    world.queue_sessions(2);
    world.queue_codex_session("x0");
    world.queue_codex_session("x1");
    world
}

/// Each row as `writer outcome`.
fn calls(world: &World) -> Vec<String> {
    let text = |value: &Value| value.as_str().unwrap_or("-").to_owned();
    let row = |row: &Value| format!("{} {}", text(&row["writer"]), text(&row["outcome"]));
    world.rows().iter().map(row).collect()
}

#[test]
fn each_session_goes_to_its_own_agents_writer_whoever_queued_it() {
    let world = two_vendors(World::new());
    let claimed = read(world.queue()).replace("\"trigger\"", "\"harness\":\"codex\",\"trigger\"");
    write(world.queue(), claimed);
    assert_has(
        &world.run(&["run", "--dry-run"]),
        &[
            "Each excerpt of a codex session is sent through your `codex` login",
            "Each other one is sent through your `claude` login",
        ],
    );
    world.drain();
    assert_eq!(
        calls(&world),
        ["extract ok", "extract ok", "codex ok", "codex ok"]
    );
    assert_lacks(&world.prompt(), &["invoice"]);
}

#[test]
fn with_claude_logged_out_codex_sessions_still_drain_and_the_fault_stays_known() {
    let world = two_vendors(World::new());
    world.replays("not-logged-in.jsonl");
    world.drain();
    assert_eq!(calls(&world), ["extract fail_auth", "codex ok", "codex ok"]);
    assert_eq!(world.queued().len(), 2);
    assert_eq!(world.errors()[0]["acked"], false);
    assert_has(
        &world.run(&["status"]),
        &["claude: the last call failed", "claude /login"],
    );
    assert_has(&world.run(&["status", "--line"]), &["logged-out"]);
}

#[test]
fn one_vendors_quota_or_breaker_holds_only_its_own_work() {
    for (capture, cause) in [
        ("429-subscription-5h.jsonl", "quota"),
        ("prose.jsonl", "breaker"),
    ] {
        let mut world = two_vendors(World::new());
        world.set_clock("2026-01-02T10:00:00Z");
        world.tune("BREAKER_FAILURES", 1).replays(capture);
        world.drain();
        world.queue_codex_session("x2");
        let planned = world.json(&["run", "--dry-run"]);
        let waits: Vec<_> = planned["plan"]
            .as_array()
            .unwrap()
            .iter()
            .map(|it| &it["waits_for"])
            .collect();
        assert_eq!(json!(waits), json!([cause, cause, null]));

        world.run(&["run", "--force"]);
        // `--force` is good for one call past either gate.
        assert_eq!(world.calls(), 2);
        assert_eq!(world.codex_calls().len(), 3, "{cause}");
        let summary = world.json(&["run"]);
        assert_eq!(summary["stopped"]["cause"], cause);
        assert_has(
            summary["stopped"]["reason"].as_str().unwrap(),
            &["claude: "],
        );
    }
}

#[test]
fn codexs_limit_closes_its_own_gate_and_leaves_reflects_file_alone() {
    let world = two_vendors(World::new());
    world.codex_replays("exec-429-usage-limit");
    world.drain();
    world.queue_saying("later", CORRECTION);
    world.drain();
    assert_eq!(
        calls(&world)[2..],
        ["codex fail_provider", "extract ok", "- quota_deferred"]
    );
    assert!(!world.state("quota-state.json").exists());
    let gates = world.json(&["cost", "--quota"]);
    assert_eq!(
        [&gates["gate"], &gates["others"]["codex"]["gate"]],
        ["open", "closed"]
    );
}

#[test]
fn the_writers_share_one_budget() {
    let mut world = two_vendors(World::new());
    world.tune("DAILY_MAX", 3).drain();
    assert_eq!((world.calls(), world.codex_calls().len()), (2, 1));
}

#[test]
fn a_stronger_choice_of_writer_takes_every_agents_sessions() {
    let local = "command = [\"true\"]";
    for (variable, flags) in [
        ("", &["--writer", "rules"][..]),
        ("rules", &["--force"]),
        ("", &["--policy", "local.toml"]),
    ] {
        let mut world = two_vendors(World::new());
        write(world.home.join("local.toml"), local);
        world
            .tune("WRITER", variable)
            .run(&[&["run"], flags].concat());
        assert_eq!(
            (world.calls(), world.codex_calls().len()),
            (0, 0),
            "{flags:?}"
        );
        assert!(world.rows().len() >= 3, "{flags:?}");
    }
}

#[test]
fn a_preset_keeps_routes_and_prices_and_a_route_moves_nothing_away_from_a_command() {
    for (writer, claudes) in [("writer = \"extract\"", "extract ok"), ("", "command ok")] {
        let world = two_vendors(World::new());
        world.fake("local", r#"cat > /dev/null; echo '{"actions": []}'"#);
        let policy =
            "writer_for = [\"codex=command\"]\ncommand = [\"local\"]\nprices = [\"command=0/2\"]";
        write(world.state("drain.toml"), format!("{writer}\n{policy}"));
        for _ in 0..4 {
            world.run(&["run", "--force", "--policy", "backfill"]);
        }
        assert_eq!(
            calls(&world),
            [claudes, claudes, "command ok", "command ok"]
        );
        assert_eq!(world.rows()[3]["cost_usd"], 0.001);
    }
}

#[test]
fn install_proposes_a_vendors_own_writer_and_takes_it_when_asked() {
    let world = World::new();
    world.codex_answers(&[]);
    write(
        world.state("drain.toml"),
        "# Mine.\ndaily_max = 7\n\n[cues]\nrule = [\"jamais\"]\n",
    );
    let install = |more: &[&str]| {
        world.run(
            &[
                &[
                    "install",
                    "--scheduler",
                    "cron",
                    "--harness",
                    "claude,codex",
                ],
                more,
            ]
            .concat(),
        )
    };
    let before = read(world.state("drain.toml"));
    assert_has(
        &install(&[]),
        &[
            "When a claude or codex session ends",
            "Proposal: `codex` is logged in",
        ],
    );
    assert_has(&install(&["--own-writers", "--dry-run"]), &["+writer_for"]);

    assert_eq!(read(world.state("drain.toml")), before);

    write(world.fake_file("codex-logged-out"), "");
    assert_lacks(&install(&[]), &["Proposal"]);
    assert_has(
        &install(&["--own-writers"]),
        &[
            "That of a codex session is sent through your `codex` login",
            "its sessions wait",
        ],
    );
    std::fs::remove_file(world.fake_file("codex-logged-out")).unwrap();
    assert_eq!(
        read(world.state("drain.toml")),
        before.replace("7\n", "7\nwriter_for = [\"codex=codex\"]\n")
    );
    assert_lacks(&install(&[]), &["Proposal"]);
}

#[test]
fn someone_with_codex_alone_needs_no_claude() {
    let world = World::new();
    world.codex_answers(&[]);
    std::fs::remove_file(world.root.join("bin/claude")).unwrap();
    let said = world.run(&INSTALL_FOR_CODEX);
    assert_lacks(&said, &["claude"]);
    // The fake cron has no job.
    let checks = world.exits(1, &["doctor", "--all"]);
    assert_has(&checks, &["✓ writer codex-cli 0.177.3, model first"]);
}

#[test]
fn own_writers_is_refused_where_a_variable_would_overrule_it() {
    let mut world = World::new();
    let said = world.tune("WRITER", "extract").exits(1, &INSTALL_FOR_CODEX);
    assert_has(&said, &["REFLECT_DRAIN_WRITER chooses the writers"]);
    assert!(!world.home.join(".codex").exists());
}

#[test]
fn notes_are_tidied_by_codex_where_no_installed_agent_is_left_to_claude() {
    let world = World::new();
    world.codex_answers(&[]);
    world.run(&INSTALL_FOR_CODEX);
    for rule in [
        "Indent the Python files with tabs",
        "Indent the Python files with four spaces",
    ] {
        world.run(&["notes", "add", rule, "--global"]);
    }
    world.run(&["notes", "tidy"]);
    assert_eq!((world.calls(), world.codex_calls().len()), (0, 1));
}
