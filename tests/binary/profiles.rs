//! `install` beside what else is on the machine: the user's own hooks, a second profile, a cloud
//! provider and other programs.

use crate::support::*;

const CRON: [&str; 3] = ["install", "--scheduler", "cron"];

fn install(world: &World, harnesses: &str) -> String {
    world.run(&[&CRON[..], &["--harness", harnesses]].concat())
}

fn settings_in(world: &World, file: &str) -> Value {
    serde_json::from_str(&read(world.home.join(file))).unwrap()
}

#[test]
fn a_second_install_moves_no_hook_and_a_removal_that_must_says_so() {
    let mut world = World::new();
    install(&world, "codex");
    let mut hooks = settings_in(&world, ".codex/hooks.json");
    let ends = &mut hooks["hooks"]["SessionEnd"];
    assert_eq!(ends[0]["hooks"][0]["timeout"], 3);
    // As the last release wrote it, and with a hook of the user's after it.
    ends[0]["hooks"][0]["timeout"] = json!(10);
    let own = json!({"hooks": [{"type": "command", "command": "mine"}]});
    ends.as_array_mut().unwrap().push(own.clone());
    write(world.home.join(".codex/hooks.json"), hooks.to_string());

    assert_lacks(&install(world.tune("DAILY_MAX", 7), "codex"), &["moves"]);
    let ends = &settings_in(&world, ".codex/hooks.json")["hooks"]["SessionEnd"];
    assert_has(
        &ends[0].to_string(),
        &["REFLECT_DRAIN_DAILY_MAX=7", "\"timeout\":3"],
    );
    assert_eq!(ends[1], own);
    assert_has(
        &world.run(&["uninstall"]),
        &["a hook of your own moves", "trust that hook again"],
    );
}

#[test]
fn each_profile_keeps_its_hooks_until_its_agent_is_left_out() {
    let mut world = World::new();
    world.run(&CRON);
    let work = world.home.join(".claude-work");
    world
        .set("CLAUDE_CONFIG_DIR", work.to_str().unwrap())
        .tune("DAILY_MAX", 7);
    assert_has(
        &world.run(&CRON),
        &["Kept: the hooks in ~/.claude/settings.json"],
    );
    let files = [".claude/settings.json", ".claude-work/settings.json"];
    for file in files {
        assert_has(&read(world.home.join(file)), &["SessionEnd", "DAILY_MAX=7"]);
    }

    assert_has(&install(&world, "codex"), &["Removed: the hooks of claude"]);
    assert!(files.iter().all(|file| !world.home.join(file).exists()));
}

#[test]
fn the_timer_keeps_the_provider_or_says_what_it_lacks() {
    let mut world = World::new();
    let key_file = world.home.join("cloud.json");
    write(&key_file, "{}");
    let carried = [
        ("CLAUDE_CODE_USE_BEDROCK", "1"),
        ("CLAUDE_CODE_SKIP_BEDROCK_AUTH", "1"),
        ("ANTHROPIC_BEDROCK_BASE_URL", "http://127.0.0.1:9/bedrock"),
        ("ANTHROPIC_VERTEX_PROJECT_ID", "shop"),
        ("ANTHROPIC_DEFAULT_SONNET_MODEL", "eu.sonnet-v1:0"),
        ("AWS_REGION", "eu-west-1"),
        ("AWS_PROFILE", "shop"),
        ("CLOUD_ML_REGION", "global"),
        ("GOOGLE_APPLICATION_CREDENTIALS", key_file.to_str().unwrap()),
        ("https_proxy", "http://127.0.0.1:9"),
        ("SSL_CERT_FILE", "/etc/own.pem"),
    ];
    let left_out = [
        ("ANTHROPIC_CUSTOM_HEADERS", "X-Team: dummy-1"),
        ("AWS_SESSION_TOKEN", "dummy-2"),
        ("HTTP_PROXY", "http://me:dummy-3@127.0.0.1:9"),
    ];
    for (name, value) in carried.iter().chain(&left_out) {
        world.set(name, value);
    }
    let printed = world.run(&["install", "--scheduler", "systemd"]);
    assert_has(&printed, &left_out.map(|(name, _)| name));
    let unit = read(
        world
            .home
            .join(".config/systemd/user/reflect-drain.service"),
    );
    for (name, value) in carried {
        assert_has(&unit, &[&format!("{name}={value}")]);
    }
    assert_lacks(
        &tree(&world.home).into_values().collect::<String>(),
        &["dummy-"],
    );
}

#[test]
fn a_hook_that_cursor_runs_is_passed_over_quietly() {
    let mut world = World::new();
    world.session("s0", CORRECTION);
    let own_payload = json!({"conversation_id": "c", "hook_event_name": "preCompact"});
    assert_eq!(world.hook_with(&[], own_payload.to_string()), "");
    assert_eq!(
        world.set("CURSOR_VERSION", "2.0").hook("PreCompact", "s0"),
        ""
    );
    assert!(!world.state("").exists());

    world
        .set("CLAUDE_CODE_ENTRYPOINT", "cli")
        .hook("PreCompact", "s0");
    assert_eq!(world.queued(), ["s0"]);
}

#[test]
fn launchd_is_asked_again_while_it_unloads_the_old_job() {
    let world = World::new();
    world.fake(
        "launchctl",
        r#"[ "$1" = bootstrap ] || exit 0; echo "$3" >> "$FAKE/tries"; [ "$(wc -l < "$FAKE/tries")" -gt 1 ] || exit 5"#,
    );
    world.run(&["install", "--scheduler", "launchd"]);
    assert_eq!(read(world.fake_file("tries")).lines().count(), 3);
}

#[test]
fn a_disk_that_refuses_a_full_sync_is_still_drained() {
    let mut world = World::new();
    world.set("FAULT_BREAK", "full-sync").queue_sessions(1);
    world.drain();
    assert_eq!(world.outcomes(), ["ok"]);
}
