//! `install` and `uninstall`.

pub mod profiles;

use std::path::PathBuf;

use crate::support::*;

const USERS_SETTINGS: &str = "\u{feff}{\r\n\t\"zeta\": 1.50,\r\n\t\"hooks\": {\"SessionEnd\": [{\"hooks\": [{\"type\": \"command\", \"command\": \"mine\"}]}]},\r\n\t\"alpha\": {}\r\n}";
const AWKWARD_HOME: &str = "it's 100% my $home & <place>";

fn outside_state(world: &World) -> Vec<(PathBuf, String)> {
    tree(&world.home)
        .into_iter()
        .filter(|(path, _)| !path.starts_with(world.state("")))
        .collect()
}

/// With the binary and the state folder inside a home that needs every kind of quoting.
fn awkward_world(home: &str) -> World {
    let mut world = World::with_home(home);
    world.binary = world.copy_program(&world.binary, &format!("{home}/bin/reflect-drain"));
    let state = world.state("");
    world
        .set("REFLECT_STATE_DIR", state.to_str().unwrap())
        .tune("EXCLUDE", "a \"b\" @COMMAND@ 50%");
    world
}

#[test]
fn install_merges_is_idempotent_and_uninstall_gives_back_the_very_bytes() {
    let world = World::new();
    let (link, target) = (
        world.home.join(".claude/settings.json"),
        world.home.join("dotfiles/settings.json"),
    );
    write(&target, USERS_SETTINGS);
    std::fs::create_dir(link.parent().unwrap()).unwrap();
    std::os::unix::fs::symlink(&target, &link).unwrap();
    let (before, install) = (
        outside_state(&world),
        [
            "install",
            "--scheduler",
            "systemd",
            "--harness",
            "claude,codex,copilot",
        ],
    );

    assert_has(
        &world.run(&[&install[..], &["--dry-run"]].concat()),
        &["+OnCalendar=*:0/10", "Dry run"],
    );
    assert_eq!(outside_state(&world), before.clone());
    assert!(!world.state("").exists());

    assert_has(
        &world.run(&install),
        &["is sent through your `claude` login", "trust the new hooks"],
    );
    let merged: Value = serde_json::from_str(&read(&link)).unwrap();
    assert_eq!(
        merged.as_object().unwrap().keys().collect::<Vec<_>>(),
        ["zeta", "hooks", "alpha"]
    );
    assert_eq!(
        merged["hooks"]["SessionEnd"][0]["hooks"][0]["command"],
        json!("mine")
    );
    assert_eq!(
        merged["hooks"]["SessionEnd"][1]["hooks"][0]["timeout"],
        json!(10)
    );
    assert!(link.is_symlink() && merged["hooks"]["SubagentStop"].is_null());
    assert_eq!(
        read(link.with_added_extension("before-reflect-drain")),
        USERS_SETTINGS
    );
    assert_has(
        &read(world.fake_file("manager.log")),
        &["--user enable --now reflect-drain.timer reflect-drain-watch.timer"],
    );
    assert_eq!(world.json(&install)["changes"], json!([]));

    world.queue_sessions(1);
    world.run(&["uninstall"]);
    std::fs::remove_file(world.transcript("s0")).unwrap();
    assert_eq!(outside_state(&world), before);
    assert_eq!(world.queued().len(), 1);
    assert_has(
        &read(world.fake_file("manager.log")),
        &["--user disable --now"],
    );
}

#[test]
fn uninstall_keeps_what_the_user_added_since() {
    let world = World::new();
    let file = world.home.join(".claude/settings.json");
    world.run(&["install", "--scheduler", "cron"]);
    write(
        &file,
        with(
            serde_json::from_str(&read(&file)).unwrap(),
            json!({"model": "opus"}),
        )
        .to_string(),
    );
    assert_has(&world.run(&["uninstall"]), &["crontab -e"]);
    assert_eq!(read(&file), "{\n  \"model\": \"opus\"\n}\n");
}

#[test]
fn a_file_that_cannot_be_parsed_stops_every_change() {
    for text in [
        "{\"a\": 1,}",
        "[]",
        "{\"hooks\": []}",
        "{\"hooks\": {\"SessionEnd\": {}}}",
    ] {
        let world = World::new();
        write(world.home.join(".codex/hooks.json"), text);
        assert_has(
            &world.exits(1, &["install", "--harness", "claude,codex"]),
            &["~/.codex/hooks.json", "nothing was changed"],
        );
        assert_eq!(tree(&world.home).len(), 1);
    }
}

#[test]
fn the_timer_gets_the_settings_and_never_a_credential() {
    let mut world = World::new();
    world
        .tune("DAILY_MAX", 7)
        .tune("DRY_RUN", 1)
        .set("CLAUDE_CODE_OAUTH_TOKEN", "dummy-login")
        .set("REFLECT_PG_PASSWORD", "dummy-word")
        .tune("COMMAND", format!("llm --key {GITHUB_TOKEN}"));
    assert_has(
        &world.run(&["install", "--scheduler", "systemd"]),
        &[
            "the timer is never given CLAUDE_CODE_OAUTH_TOKEN",
            "claude /login",
            "REFLECT_DRAIN_COMMAND, REFLECT_PG_PASSWORD",
        ],
    );
    let unit = read(
        world
            .home
            .join(".config/systemd/user/reflect-drain.service"),
    );
    assert_has(
        &unit,
        &[
            "Environment=\"REFLECT_DRAIN_DAILY_MAX=7\"",
            &format!("PATH={}/bin:", world.root.display()),
            "TimeoutStartSec=3600",
            "KillMode=mixed",
            "NoNewPrivileges=yes",
        ],
    );
    assert_lacks(
        &tree(&world.home).into_values().collect::<String>(),
        &["dummy-", GITHUB_TOKEN, "DRY_RUN"],
    );
}

#[test]
fn hook_commands_and_cron_lines_survive_the_shell() {
    let world = awkward_world(AWKWARD_HOME);
    let cron = world.json(&["install", "--scheduler", "cron"])["cron_lines"][0]
        .as_str()
        .unwrap()
        .to_owned();
    let settings: Value =
        serde_json::from_str(&read(world.home.join(".claude/settings.json"))).unwrap();
    let shell = |line: &str| {
        let mut shell = world.program("sh");
        shell
            .env_clear()
            .env("HOME", world.root.join("elsewhere"))
            .args(["-c", line]);
        World::pipe(shell, world.payload("PreCompact", "s0").to_string())
    };
    world.session("s0", CORRECTION);
    shell(
        settings["hooks"]["PreCompact"][0]["hooks"][0]["command"]
            .as_str()
            .unwrap(),
    );
    assert!(!cron.replace("\\%", "").contains('%'));
    shell(
        &cron
            .strip_prefix("*/10 * * * * ")
            .unwrap()
            .replace("\\%", "%"),
    );
    assert_eq!(world.notes().len(), 1);
}

#[test]
fn the_plists_parse_back() {
    let world = awkward_world(AWKWARD_HOME);
    world.run(&["install", "--scheduler", "launchd"]);
    for (label, job, times) in [
        ("com.reflect.drain", "run", 6),
        ("com.reflect.maintenance", "watch", 12),
    ] {
        let plist: Value = plist::from_file(
            world
                .home
                .join(format!("Library/LaunchAgents/{label}.plist")),
        )
        .unwrap();
        assert_eq!(
            [
                &plist["Label"],
                &plist["ProgramArguments"][0],
                &plist["ProgramArguments"][1]
            ],
            [label, world.binary.to_str().unwrap(), job]
        );
        assert_eq!(
            plist["EnvironmentVariables"]["REFLECT_DRAIN_EXCLUDE"],
            "a \"b\" @COMMAND@ 50%"
        );
        assert_eq!(
            plist["StartCalendarInterval"].as_array().unwrap().len(),
            times
        );
    }
}

#[test]
#[ignore = "needs systemd-analyze"]
fn systemd_accepts_the_units() {
    for home in ["home", "100% my home", AWKWARD_HOME] {
        let world = awkward_world(home);
        world.run(&["install", "--scheduler", "systemd"]);
        let units = tree(world.home.join(".config/systemd/user"));
        let mut verify = world.program("systemd-analyze");
        let output = verify
            .env("XDG_RUNTIME_DIR", world.root.join("tmp"))
            .args(["--user", "verify"])
            .args(units.keys())
            .output()
            .unwrap();
        assert!(
            units.len() == 4
                && output.status.success()
                && !String::from_utf8_lossy(&output.stderr).contains("reflect-drain"),
            "{output:?}"
        );
    }
}

#[test]
fn reflects_drain_is_pointed_out_and_can_be_taken_over_and_given_back() {
    let world = World::new();
    let script = world
        .home
        .join(".claude/plugins/cache/market/reflect/5.2.3/hooks/reflect-drain-bg.sh");
    write(&script, "#!/bin/bash\necho reflect\n");
    write(
        world
            .home
            .join("Library/LaunchAgents/com.reflect.drain.plist"),
        "<plist>reflect's</plist>",
    );
    let before = outside_state(&world);
    assert_has(
        &world.exits(1, &["install", "--scheduler", "launchd"]),
        &["would compete", "--take-over"],
    );
    assert_has(
        &world.run(&["install", "--scheduler", "cron"]),
        &["would compete"],
    );
    for _ in 0..2 {
        assert_lacks(
            &world.run(&["install", "--scheduler", "launchd", "--take-over"]),
            &["compete"],
        );
    }
    assert!(world.program("sh").arg(&script).status().unwrap().success());
    assert_has(&world.log(), &["queue empty"]);
    world.run(&["uninstall"]);
    assert_eq!(outside_state(&world), before);
}

#[test]
fn a_drain_that_a_hook_starts_has_the_settings_of_the_install() {
    let mut world = World::new();
    world
        .tune("WRITER", "rules")
        .run(&["install", "--scheduler", "cron"]);
    world
        .unset("REFLECT_DRAIN_WRITER")
        .session("s0", CORRECTION);
    let settings: Value =
        serde_json::from_str(&read(world.home.join(".claude/settings.json"))).unwrap();
    let mut shell = world.program("/bin/sh");
    shell.args([
        "-c",
        settings["hooks"]["SessionEnd"][0]["hooks"][0]["command"]
            .as_str()
            .unwrap(),
    ]);
    World::pipe(shell, world.payload("SessionEnd", "s0").to_string());
    world.wait_for_status("s0", "ok");
    assert_eq!(world.calls(), 0);
    assert_eq!(world.notes().len(), 1);
    assert_has(
        &world.run(&["install", "--harness", "codex"]),
        &["Removed: the hooks of claude"],
    );
}

#[test]
fn reflect_is_found_as_a_plugin_of_codex_or_copilot() {
    let direct = r#"// Managed.
        {"installedPlugins": [{"name": "reflect", "marketplace": "", "enabled": SWITCH}]}"#;
    for (harness, folder, file, settings) in [
        (
            "codex",
            "plugins/cache/m/reflect/5.2.0",
            "config.toml",
            "[plugins.\"reflect@m\"]\nenabled = SWITCH",
        ),
        (
            "copilot",
            "installed-plugins/_direct/reflect",
            "config.json",
            direct,
        ),
        (
            "copilot",
            "installed-plugins/m/reflect",
            "settings.json",
            r#"{"enabledPlugins": {"reflect@m": SWITCH}}"#,
        ),
    ] {
        for is_on in [true, false] {
            let world = World::new();
            let home = world.home.join(format!(".{harness}"));
            let script = home.join(folder).join("hooks/reflect-drain-bg.sh");
            write(&script, "echo reflect\n");
            write(
                home.join(file),
                settings.replace("SWITCH", &is_on.to_string()),
            );
            world.run(&[
                "install",
                "--scheduler",
                "cron",
                "--harness",
                harness,
                "--take-over",
            ]);
            assert_eq!(read(&script).contains("--take-over"), is_on, "{folder}");

            crate::recall::contexts::add(&world, "Use tabs");
            let given = crate::recall::contexts::given(&world, harness, "SessionStart", json!({}));
            assert_eq!(given.contains("Use tabs"), !is_on, "{folder}");
        }
    }
}
