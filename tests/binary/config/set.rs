//! `config set`: it checks the value, and changes nothing else in the file.

use crate::support::*;

fn after_setting(before: &str, key: &str, value: &str) -> String {
    let world = World::new();
    write(world.state("drain.toml"), before);
    world.run(&["config", "set", key, value]);
    world.run(&["config", "check"]);
    read(world.state("drain.toml"))
}

#[test]
fn comments_order_and_line_ends_are_kept() {
    let cases = [
        (
            "# mine\ndaily_usd = 5 # for now\nmax = 2\n",
            "# mine\ndaily_usd = 1.50 # for now\nmax = 2\n",
        ),
        (
            "\u{feff}# mine\r\n\r\nDaily-USD = 5\r\nmax = 2",
            "# mine\r\n\r\nDaily-USD = 1.50\r\nmax = 2\r\n",
        ),
        ("# only this", "# only this\ndaily_usd = 1.50\n"),
        (
            "max = 2\n\n# ours\n[cues]\ncause = [\"x y\"] # z\n# end\n",
            "max = 2\ndaily_usd = 1.50\n\n# ours\n[cues]\ncause = [\"x y\"] # z\n# end\n",
        ),
        ("daily_usd = 1\nDAILY_USD = 2\n", "daily_usd = 1.50\n"),
        ("daily_usd = \"lots\"\n", "daily_usd = 1.50\n"),
    ];
    for (before, after) in cases {
        assert_eq!(after_setting(before, "DAILY-usd", "1.50"), after);
    }
    assert_eq!(
        after_setting(
            "# who\n[writer_for]\ncodex = \"codex\"\n",
            "writer_for",
            "codex=rules"
        ),
        "# who\nwriter_for = [\"codex=rules\"]\n"
    );
}

#[test]
fn a_value_is_written_as_a_person_would_write_it() {
    let cases = [
        ("guards", "OFF", "false"),
        ("timeout", "10m", "\"10m\""),
        ("daily_usd", "off", "\"off\""),
        ("model", "4", "\"4\""),
        ("model", "a\" # b", "'a\" # b'"),
        ("cwd", "~/work", "\"~/work\""),
        ("exclude", "~/a/*, {b,c}", "[\"~/a/*\", \"{b,c}\"]"),
        ("exclude", "['diary', \"tax\"]", "[\"diary\", \"tax\"]"),
        ("exclude", "", "[]"),
        ("command", "llm 'a b'", "[\"llm\", \"a b\"]"),
    ];
    for (key, typed, written) in cases {
        assert_eq!(
            after_setting("", key, typed),
            format!("{key} = {written}\n")
        );
    }
}

#[test]
fn every_setting_takes_its_default() {
    let world = World::new();
    let before = world.json(&["config", "show"]);
    for (key, setting) in before.as_object().unwrap() {
        let value = &setting["value"];
        let typed = value.as_str().map_or(value.to_string(), str::to_owned);
        assert_eq!(&world.json(&["config", "set", key, &typed])["value"], value);
    }
    world.run(&["config", "check"]);
}

#[test]
fn a_bad_value_changes_nothing_and_is_told_why() {
    let cases: [(&str, &[&str], &str); 12] = [
        ("", &["daily_maxx", "3"], "did you mean `daily_max`?"),
        ("", &["daily_max", "-1"], "expected a whole number"),
        ("", &["writer", "extrct"], "did you mean `extract`?"),
        ("", &["writer", "command"], "`command`"),
        ("", &["timeout", "0"], "must be above 0"),
        ("", &["cwd", "work"], "starts with / or ~/"),
        ("", &["model", "a\nmax = 9"], "one line"),
        ("", &["model", " "], "its default is `sonnet`"),
        ("", &["hub_url", "postgres://db/hub"], "hub join"),
        ("", &["secret", "x"], "by hand"),
        ("", &["max", "1", "--policy", "frugal"], "is a preset"),
        ("max = = 2", &["max", "1"], "drain.toml:2"),
    ];
    for (line, arguments, reason) in cases {
        let world = World::new();
        let before = format!("# mine\n{line}\n");
        write(world.state("drain.toml"), &before);
        let said = world.exits(1, &[&["config", "set"], arguments].concat());
        assert_has(&said, &[reason]);
        assert_eq!(read(world.state("drain.toml")), before);
    }
}

#[test]
fn an_older_mistake_that_moves_to_another_line_does_not_stop_it() {
    let world = World::new();
    write(
        world.state("drain.toml"),
        "exclude = [\n'a',\n]\nmaxx = 3\n",
    );
    let said = world.run(&["config", "set", "exclude", "b"]);
    assert_has(&said, &["Saved", "drain.toml:2", "`maxx`"]);
}

#[test]
fn the_next_run_obeys_it() {
    let world = World::new();
    assert_eq!(
        world.run(&["config", "set", "daily_max", "1"]),
        "Saved in ~/.reflect/drain.toml.\ndaily_max = 1 (was 20)\n"
    );
    world.queue_sessions(2);
    world.drain();
    assert_eq!(world.calls(), 1);
}

#[test]
fn it_says_what_overrules_the_file() {
    let mut world = World::new();
    world.tune("MAX", 4);
    assert_has(
        &world.run(&["config", "set", "max", "1"]),
        &["REFLECT_DRAIN_MAX overrules the file, so `max` stays 4"],
    );
    world.run(&["install", "--scheduler", "systemd"]);
    world.unset("REFLECT_DRAIN_MAX");
    assert_has(
        &world.run(&["config", "set", "max", "2"]),
        &[
            "max = 2 (was 1)",
            "timer was installed with REFLECT_DRAIN_MAX",
        ],
    );
}

#[test]
fn it_writes_the_file_that_is_read() {
    let world = World::new();
    let dotfile = world.home.join("dotfiles/drain.toml");
    write(&dotfile, "state_dir = \"~/elsewhere\"\n");
    std::fs::create_dir(world.state("")).unwrap();
    std::os::unix::fs::symlink(&dotfile, world.state("drain.toml")).unwrap();
    world.run(&["config", "set", "max", "1"]);
    assert_eq!(read(&dotfile), "state_dir = \"~/elsewhere\"\nmax = 1\n");

    let said = world.run(&["config", "set", "max", "2", "--policy", "team.toml"]);
    assert_lacks(&said, &["Warning"]);
    assert_eq!(read(world.home.join("team.toml")), "max = 2\n");
    world.run(&["config", "set", "max", "3", "--sandbox", "try"]);
    assert_eq!(read(world.home.join("try/state/drain.toml")), "max = 3\n");
}

#[test]
fn doctor_says_which_line_switched_the_drain_off() {
    for key in ["disabled", "dry_run"] {
        let world = World::new();
        world.run(&["config", "set", key, "on"]);
        let said = world.command(&["doctor"]).output().unwrap().stdout;
        let fix = "delete line 1 of ~/.reflect/drain.toml";
        assert_has(&String::from_utf8(said).unwrap(), &[fix]);
    }
}
