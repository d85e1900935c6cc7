//! An exported rule reaches each real CLI once, whether or not it reads the file.

use super::{CLAUDES, hold_session, link_codex, link_copilot, link_gemini, real_world};
use crate::notes::commands::add;
use crate::support::mock_api::is_writers;
use crate::support::*;

const RULE: &str = "Feed the zebra before a release";

/// How often the rule is in the first request of a session that starts in `start`. `files` are below
/// the home, and `config` is added to Codex's settings: before them as far as a blank line, and else after them.
fn times_sent(cli: &str, start: &str, files: &[(&str, &str)], config: &str) -> usize {
    let name = cli.split('-').next().unwrap();
    let (mut world, api) = real_world(if name == "claude" { cli } else { CLAUDES[0] });
    let arguments = match name {
        "codex" => {
            link_codex(&world, &api);
            let config = config.replace('~', world.home.to_str().unwrap());
            let file = world.home.join(".codex/config.toml");
            let (before, after) = config.split_once("\n\n").unwrap_or(("", &config));
            write(&file, format!("{before}\n{}{after}", read(&file)));
            "exec --skip-git-repo-check --dangerously-bypass-hook-trust"
        }
        "copilot" => {
            link_copilot(&mut world, &api);
            "-p"
        }
        "gemini" => {
            link_gemini(&mut world, &api);
            "-p"
        }
        _ => "-p",
    };
    // So that the only requests are the session's.
    world.tune("LEARN_HEADLESS", "off");
    let mut git = world.program("git");
    assert!(
        git.args(["init", "-q"])
            .arg(world.home.join("shop"))
            .status()
            .unwrap()
            .success()
    );
    world.run(&["install", "--scheduler", "cron", "--harness", name]);
    add(&world, Some("shop"), RULE);
    world.run(&["notes", "export", "--project", "shop"]);
    for (file, text) in files {
        write(world.home.join(file), text);
    }
    let mut words = vec![name];
    words.extend(arguments.split(' '));
    words.push("Say hello.");
    hold_session(&world, start, &words);
    let mut requests = api.take_requests();
    requests.retain(|request| !is_writers(request) && request.contains("Say hello."));
    requests.last().unwrap().matches(RULE).count()
}

#[test]
#[ignore = "needs the real CLIs"]
fn claude_gets_an_exported_rule_once_in_every_layout() {
    let in_rules = format!("- {RULE}");
    let excludes = r#"{"claudeMdExcludes": ["**/AGENTS.md"]}"#;
    for claude in CLAUDES {
        for (start, file, text) in [
            ("shop", "shop/README.md", "Ours."),
            ("shop", "shop/CLAUDE.local.md", "Mine."),
            ("shop", "CLAUDE.md", "For all my projects."),
            ("shop/api", "shop/api/CLAUDE.md", "For the API."),
            ("shop/api", "shop/api/AGENTS.md", "For the API."),
            ("shop", "shop/api/CLAUDE.md", "For the API."),
            ("shop", ".claude/CLAUDE.md", "The user's own."),
            ("shop", "shop/CLAUDE.md", "@AGENTS.md"),
            ("shop/api", "shop/CLAUDE.md", "@AGENTS.md"),
            ("shop", "shop/CLAUDE.md", "```\n@AGENTS.md\n```"),
            ("shop", "shop/.claude/settings.json", excludes),
        ] {
            let times = times_sent(claude, start, &[(file, text)], "");
            assert_eq!(times, 1, "{claude} in {start}, with {text:?} in {file}");
        }
        let files = [
            ("shop/AGENTS.md", ""),
            ("shop/.claude/rules/ours.md", &in_rules),
        ];
        assert_eq!(times_sent(claude, "shop/api", &files, ""), 1, "{claude}");
    }
}

#[test]
#[ignore = "needs the real CLIs"]
fn the_others_get_an_exported_rule_once_whether_or_not_they_trust_the_project() {
    let level = |folder, level| format!("[projects.\"{folder}\"]\ntrust_level = \"{level}\"\n");
    let untrusted = level("~/shop", "untrusted");
    for (cli, start, config) in [
        ("codex", "shop", String::new()),
        ("codex", "shop", level("~/shop", "trusted")),
        ("codex", "shop", untrusted.clone()),
        ("codex", "shop/api", untrusted.clone()),
        ("codex", "shop/api", level("~/shop/api", "untrusted")),
        (
            "codex",
            "shop/api",
            untrusted + &level("~/shop/api", "trusted"),
        ),
        ("codex", "shop", level("~", "untrusted")),
        ("codex", "shop", "project_doc_max_bytes = 0\n\n".into()),
        ("copilot", "shop/api", String::new()),
        ("gemini", "shop", String::new()),
    ] {
        assert_eq!(
            times_sent(cli, start, &[], &config),
            1,
            "{cli} in {start}: {config}"
        );
    }
}
