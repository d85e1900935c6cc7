//! Our commands and a guard in each real CLI: through the plugin, through `install`, and through both.

use super::agent::Agent;
use super::{CLAUDES, hold_session, real_world};
use crate::guard::{PNPM, guard};
use crate::hooks::commands::AWKWARD;
use crate::hooks::notice::notice_in;
use crate::notes::listed;
use crate::support::*;

const CHECKOUT: &str = env!("CARGO_MANIFEST_DIR");

#[derive(Clone, Copy, PartialEq)]
enum Through {
    Plugin,
    Install,
    Both,
}

fn add_plugin(agent: &Agent) {
    let (world, name) = (&agent.world, agent.name);
    std::os::unix::fs::symlink(&world.binary, world.root.join("bin/reflect-drain")).unwrap();
    if name == "codex" {
        let config = world.home.join(".codex/config.toml");
        write(
            &config,
            read(&config).replace("plugins = false", "plugins = true"),
        );
    }
    hold_session(
        world,
        "shop",
        &[name, "plugin", "marketplace", "add", CHECKOUT],
    );
    let verb = if name == "codex" { "add" } else { "install" };
    hold_session(
        world,
        "shop",
        &[name, "plugin", verb, "reflect-drain@reflect-drain"],
    );
    world.run(&["config", "set", "harnesses", name]);
}

fn remember_and_guard(name: &'static str, claude: &str, through: Through) {
    let agent = Agent::without_hooks(name, claude);
    let world = &agent.world;
    if through != Through::Install {
        add_plugin(&agent);
    }
    if through != Through::Plugin {
        agent.install();
    }
    guard(world, PNPM, &["--command", "npm install"]);
    guard(
        world,
        "Leave no debugger in.",
        &["--text", "debugger", "--block"],
    );
    guard(
        world,
        "Lint.",
        &[
            "--finish",
            "--edited",
            "*.md",
            "--unless-ran",
            "npm run lint",
        ],
    );
    let steps = vec![
        agent.npm("install"),
        agent.npm("install"),
        agent.write("a.ts", "debugger;"),
        agent.write("b.md", "Hello"),
    ];
    let requests = agent.ask(
        false,
        "Sign every tag.",
        steps,
        &[create("Sign every tag.")],
    );
    assert_eq!(requests[0].matches(PNPM).count(), 1);
    assert_has(&requests[1], &[&format!("this call. Rule: {PNPM}")]);
    assert_eq!(agent.commands_run(), "install\n");
    assert_eq!(
        read(world.state("logs/guards.log"))
            .matches("denied a call")
            .count(),
        2
    );
    assert!(!world.home.join("shop/a.ts").exists());
    assert_eq!(
        read(world.state("logs/guards.log"))
            .matches("sent the agent back")
            .count(),
        1
    );
    assert_has(requests.last().unwrap(), &["Missing: `npm run lint`"]);

    let command = match (name, through) {
        ("codex", Through::Plugin) => "$reflect-drain:remember",
        ("codex", _) => "$remember",
        _ => "/remember",
    };
    let requests = agent.ask(true, &format!("{command} {AWKWARD}"), Vec::new(), &[]);
    assert_eq!(requests, [""; 0]);
    // Without a terminal, Codex and the older Claude Code do not print a hook's answer.
    if name != "codex" && claude == CLAUDES[0] {
        assert_has(&agent.printed.borrow(), &["Remembered for shop"]);
    }
    assert_eq!(
        read(world.state("logs/recall.log"))
            .matches("answered the command")
            .count(),
        1
    );
    for is_resumed in [true, false] {
        let requests = agent.ask(is_resumed, "Add a date picker.", Vec::new(), &[]);
        assert_eq!(
            requests[0].matches("$(touch ran)").count(),
            1,
            "{}",
            requests[0]
        );
    }

    let notes = listed(world, &["list"]);
    assert_eq!(
        notes.iter().filter(|note| note["rule"] == AWKWARD).count(),
        1
    );
    assert!(!tree(&world.root).keys().any(|path| path.ends_with("ran")));
    // The session had only the command to add, and the writer was not called for that.
    assert_eq!(world.outcomes()[1..], ["skip_no_new_turns", "ok", "ok"]);
    assert_eq!(world.errors(), [Value::Null; 0]);
    // None of these sessions had anybody to read a notice.
    assert_has(&notice_in(world, "shop", "startup"), &["“Sign every tag”"]);
}

macro_rules! cases {
    ($($test:ident: $name:literal, $claude:literal, $through:ident;)*) => {$(
        #[test]
        #[ignore = "needs the real CLIs"]
        fn $test() {
            remember_and_guard($name, CLAUDES[$claude], Through::$through);
        }
    )*};
}

cases! {
    claude_through_the_plugin: "claude", 0, Plugin;
    claude_through_install: "claude", 0, Install;
    claude_through_both: "claude", 0, Both;
    an_older_claude_through_install: "claude", 1, Install;
    codex_through_the_plugin: "codex", 0, Plugin;
    codex_through_install: "codex", 0, Install;
    codex_through_both: "codex", 0, Both;
    copilot_through_the_plugin: "copilot", 0, Plugin;
    copilot_through_install: "copilot", 0, Install;
    copilot_through_both: "copilot", 0, Both;
    gemini_through_install: "gemini", 0, Install;
}

#[test]
#[ignore = "needs the real CLIs"]
fn claude_finds_no_fault_in_the_plugin_or_the_marketplace() {
    let (world, _api) = real_world(CLAUDES[0]);
    for folder in [CHECKOUT, &format!("{CHECKOUT}/plugin")] {
        hold_session(
            &world,
            "shop",
            &["claude", "plugin", "validate", "--strict", folder],
        );
    }
}
