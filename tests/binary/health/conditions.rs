//! How to bring about each condition.

use crate::support::*;

pub const LATER: &str = "2040-03-01T14:00:00Z";
pub const TWO_DAYS_LATER: &str = "2040-03-03T12:00:00Z";

pub fn fail(world: &mut World, capture: &str, sessions: usize, runs: usize) {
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
pub fn bring_about(cause: &str, level: &str, world: &mut World, process: &Owned) {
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
        ("hook_off_in_project", _) => {
            world.clone_of("shop", "git@example.com:team/shop.git");
            world.run(&["recall", "shop"]);
            write(
                world.home.join("shop/.claude/settings.local.json"),
                r#"{"disableAllHooks": true}"#,
            );
        }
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
        ("hub_down", _) => {
            let closed = std::net::TcpListener::bind("127.0.0.1:0")
                .unwrap()
                .local_addr()
                .unwrap();
            world
                .tune("HUB_URL", format!("postgres://ann@{closed}/hub"))
                .drain();
        }
        ("hub_refuses", _) => world.tune("HUB_URL", "not a URL").drain(),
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
        ("graph_corrupt", _) => write(world.learnings(crate::reflect::handoff::GRAPH), "<graphml>"),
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
        ("export_outdated", _) => {
            crate::notes::commands::add(world, Some("shop"), "Use tabs");
            world.run(&["notes", "export", "--project", "shop"]);
            world.run(&["notes", "retire", "tabs"]);
        }
        ("model_unusable", _) => write(world.state("models/all-MiniLM-L6-v2/tokenizer.json"), "{"),
        _ => panic!("nothing brings about {cause} at the level {level}"),
    }
}
