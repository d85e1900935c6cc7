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

/// Installs in the usual profile, and then in one for work that uses another provider.
pub fn with_two_profiles() -> World {
    let mut world = World::new();
    install(&world, "claude,codex");
    let work = world.home.join(".claude-work");
    world.set("CLAUDE_CONFIG_DIR", work.to_str().unwrap());
    world.set("CLAUDE_CODE_USE_BEDROCK", "1").run(&CRON);
    world.tune("MAX", 9).writer(
        r#"login="${CLAUDE_CONFIG_DIR##*/} $CLAUDE_CODE_USE_BEDROCK $ANTHROPIC_API_KEY"
        echo "$(grep -o 'Rule [a-z]*'): $login" >> "$FAKE/logins"
        cat "$FAKE/stdout${CLAUDE_CONFIG_DIR##*/}" 2>/dev/null || cat "$FAKE/stdout""#,
    );
    let said = |name: &str| format!("Rule {name}.");
    let codex =
        json!({"type": "event_msg", "payload": {"type": "user_message", "message": said("codex")}});
    for (file, record) in [
        (".claude-work/projects/shop/w.jsonl", person(&said("work"))),
        (".claude/projects/shop/p.jsonl", person(&said("personal"))),
        (".codex/sessions/2026/03/01/rollout-1.jsonl", codex),
    ] {
        write(world.home.join(file), lines(&[record]));
        world.run(&["queue", "add", file]);
    }
    world
}

pub fn logins(world: &World) -> Vec<String> {
    let logins = read(world.fake_file("logins"));
    logins.lines().map(|line| line.trim().to_owned()).collect()
}

#[test]
fn each_session_goes_through_the_login_of_its_own_profile() {
    let mut world = with_two_profiles();
    world.set("ANTHROPIC_API_KEY", "work-key").drain();
    let expected = [
        "Rule work: .claude-work 1 work-key",
        "Rule personal:",
        "Rule codex:",
    ];
    assert_eq!(logins(&world), expected);
    assert_lacks(
        &read(world.home.join(".claude/settings.json")),
        &["BEDROCK"],
    );

    // The run may also be one that a hook of the personal profile has started.
    let mut world = with_two_profiles();
    world
        .unset("CLAUDE_CONFIG_DIR")
        .unset("CLAUDE_CODE_USE_BEDROCK");
    world.set("ANTHROPIC_API_KEY", "own-key").drain();
    let expected = [
        "Rule work: .claude-work 1",
        "Rule personal:   own-key",
        "Rule codex:   own-key",
    ];
    assert_eq!(logins(&world), expected);
}

#[test]
fn a_profile_that_is_logged_out_or_at_its_limit_holds_up_no_other() {
    for (capture, outcome) in [
        ("not-logged-in", "fail_auth"),
        ("429-subscription-5h", "fail_provider"),
    ] {
        let world = with_two_profiles();
        let refusal = read(fixture(&format!("captures/claude/{capture}.jsonl")));
        write(world.fake_file("stdout.claude-work"), refusal);
        world.drain();
        assert_eq!(world.outcomes(), [outcome, "ok", "ok"]);
        assert_eq!(world.errors()[0]["acked"], false);
        world.queue_saying("later", CORRECTION);
        world.drain();
        assert_eq!(world.queued(), ["w"]);
    }
}

#[test]
fn a_profile_that_only_a_hook_has_seen_keeps_its_sessions_too() {
    let mut world = World::new();
    world.writer(r#"echo "$CLAUDE_CONFIG_DIR" > "$FAKE/logins"; cat "$FAKE/stdout""#);
    world.session("s0", CORRECTION);
    world
        .set("CLAUDE_CONFIG_DIR", "/srv/work")
        .hook("PreCompact", "s0");
    world.unset("CLAUDE_CONFIG_DIR").drain();
    assert_eq!(logins(&world), ["/srv/work"]);
}

#[test]
fn in_a_container_that_shares_the_settings_the_hooks_use_the_binary_on_path_or_none() {
    let mut world = World::new();
    let built = world.binary.clone();
    world.binary = world.copy_program(&built, "host/bin/reflect-drain");
    world.run(&CRON);
    std::fs::remove_file(&world.binary).unwrap();
    world.binary = built.clone();
    world.run(&["pause"]);

    for is_on_path in [false, true] {
        if is_on_path {
            world.copy_program(&built, "bin/reflect-drain");
        }
        for (event, entries) in settings_in(&world, ".claude/settings.json")["hooks"]
            .as_object()
            .unwrap()
        {
            let mut shell = world.program("sh");
            shell.args(["-c", entries[0]["hooks"][0]["command"].as_str().unwrap()]);
            let output = World::pipe(shell, world.payload(event, event).to_string());
            assert!(
                output.status.success() && output.stderr.is_empty(),
                "{event}: {output:?}"
            );
        }
        let expected = if is_on_path {
            vec!["SessionEnd", "PreCompact"]
        } else {
            Vec::new()
        };
        assert_eq!(world.queued(), expected);
    }
}

#[test]
fn doctor_reports_each_switch_that_turns_the_hooks_off() {
    for (harness, file, text) in [
        ("codex", ".codex/config.toml", "[features]\r\nhooks = false"),
        ("codex", "shop/.codex/config.toml", "features.hooks = false"),
        (
            "claude",
            "shop/.claude/settings.json",
            r#"{"disableAllHooks": true}"#,
        ),
        (
            "copilot",
            ".copilot/settings.json",
            "\u{feff}{\"disableAllHooks\": true}",
        ),
        (
            "gemini",
            "shop/.gemini/settings.json",
            r#"{"hooksConfig": {"enabled": false}}"#,
        ),
    ] {
        let world = World::new();
        install(&world, harness);
        let shop = world.clone_of("shop", "git@example.com:team/shop.git");
        write(world.home.join(file), text);
        let doctor = world
            .command(&["doctor", "--all"])
            .current_dir(shop)
            .output()
            .unwrap();
        assert_has(
            &String::from_utf8(doctor.stdout).unwrap(),
            &[&format!("~/{file} sets")],
        );
    }
}
