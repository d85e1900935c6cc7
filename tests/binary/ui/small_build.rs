//! A build without the default features. `.ci/other-builds` makes one.
#![cfg(not(any(
    feature = "guards",
    feature = "hub",
    feature = "mcp",
    feature = "model",
    feature = "serve"
)))]

use crate::recall::{note, rules_in};
use crate::support::*;

#[test]
fn a_command_that_was_left_out_names_its_feature_and_changes_nothing() {
    let world = World::new();
    let before = tree(&world.home);
    for (feature, command) in [
        ("guards", "guards add --rule Never --command ls"),
        ("guards", "guards list"),
        ("hub", "hub join postgres://ann@127.0.0.1:1/hub"),
        ("hub", "hub status"),
        ("hub", "notes share pnpm"),
        ("mcp", "mcp"),
        ("mcp", "install --scheduler cron --mcp"),
        ("model-fetch", "model fetch"),
        ("serve", "serve"),
    ] {
        let said = world.exits(1, &Vec::from_iter(command.split(' ')));
        assert_has(&said, &[&format!("`--features {feature}`")]);
        assert_eq!(tree(&world.home), before, "{command}");
    }
}

#[test]
fn a_note_with_a_guard_is_given_and_stops_nothing() {
    let world = World::new();
    note(&world, "pnpm", "rule: Use pnpm\nguard:\n  command: [npm]");
    assert_eq!(rules_in(&world, "shop"), ["Use pnpm"]);
    let call = json!({"tool_name": "Bash", "tool_input": {"command": "npm ci"}});
    let payload = with(world.payload("PreToolUse", "s"), call);
    assert_eq!(world.hook_with(&[], payload.to_string()), "");
    let installed = world.run(&["install", "--scheduler", "systemd"]);
    assert_has(&installed, &["no guard will stop anything"]);
}

#[test]
fn a_machine_with_a_hub_keeps_its_sessions_and_says_why() {
    let mut world = World::new();
    world.tune("HUB_URL", "postgres://ann@127.0.0.1:1/hub");
    world.queue_sessions(1);
    world.drain();
    assert_eq!((world.queued().len(), world.calls()), (1, 0));
    assert_has(&world.exits(1, &["doctor"]), &["`--features hub`"]);
}
