//! The MCP server, as an agent speaks to it.

use std::io::{BufRead, BufReader, Lines, Write};
use std::process::{Child, ChildStdout, Command, Stdio};

use crate::notes::trust::{NEWER, drain_at};
use crate::notes::{learn, listed};
use crate::recall::contexts::add;
use crate::recall::{note, rules_in};
use crate::support::*;

struct Client {
    server: Child,
    replies: Lines<BufReader<ChildStdout>>,
    roots: Vec<Value>,
}

impl Client {
    /// Begins as the real agents do, with a probe that comes before `initialize`.
    fn start(world: &World, folder: &str) -> Self {
        std::fs::create_dir_all(world.home.join(folder)).unwrap();
        let mut command = world.command(&["mcp"]);
        command.current_dir(world.home.join(folder));
        Self::of(command, Vec::new())
    }

    fn of(mut command: Command, roots: Vec<Value>) -> Self {
        let capabilities = if roots.is_empty() {
            json!({})
        } else {
            json!({"roots": {}})
        };
        let mut server = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let replies = BufReader::new(server.stdout.take().unwrap()).lines();
        let mut client = Self {
            server,
            replies,
            roots,
        };
        client.ask("server/discover", json!({}));
        let hello = json!({"protocolVersion": "2025-06-18", "capabilities": capabilities, "clientInfo": {"name": "test", "version": "1"}});
        let reply = client.ask("initialize", hello);
        assert_eq!(reply["result"]["serverInfo"]["name"], "reflect-drain");
        client.send(json!({"jsonrpc": "2.0", "method": "notifications/initialized"}));
        client
    }

    fn send(&mut self, line: impl std::fmt::Display) {
        writeln!(self.server.stdin.as_ref().unwrap(), "{line}").unwrap();
    }

    fn ask(&mut self, method: &str, params: Value) -> Value {
        self.send(json!({"jsonrpc": "2.0", "id": method, "method": method, "params": params}));
        loop {
            let line = self.replies.next().unwrap().unwrap();
            let reply: Value = serde_json::from_str(&line).unwrap();
            if reply["method"] == "roots/list" {
                let result = json!({"roots": self.roots});
                self.send(json!({"jsonrpc": "2.0", "id": reply["id"], "result": result}));
            } else if reply["id"] == method {
                return reply;
            }
        }
    }

    fn call(&mut self, tool: &str, arguments: Value) -> Result<String, String> {
        let reply = self.ask("tools/call", json!({"name": tool, "arguments": arguments}));
        let text = reply["result"]["content"][0]["text"].as_str();
        match text {
            Some(text) if reply["result"]["isError"] != true => Ok(text.into()),
            _ => Err(reply.to_string()),
        }
    }

    fn search(&mut self, query: &str) -> String {
        self.call("search", json!({"query": query})).unwrap()
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        drop(self.server.stdin.take());
        let status = self.server.wait().unwrap();
        assert!(status.success() || std::thread::panicking());
    }
}

#[test]
fn an_agent_reads_the_notes_in_use_of_its_project_and_no_others() {
    let mut world = World::new();
    let actions = [create(CORRECTION), create("Held money rule")];
    learn(&world, "s0", CORRECTION, &actions);
    let id = json!({"id": listed(&world, &["list"])[0]["id"]});
    let held = json!({"id": listed(&world, &["list", "--review"])[0]["id"]});
    add(&world, "Show money with its currency");

    let mut shop = Client::start(&world, "shop");
    let found = shop.search("money");
    assert_has(
        &found,
        &[CORRECTION, id["id"].as_str().unwrap(), "its currency"],
    );
    assert_lacks(&found, &["Held"]);
    let shown = shop.call("show", id.clone()).unwrap();
    assert_has(&shown, &[CORRECTION]);
    assert_lacks(&shown, &[world.home.to_str().unwrap()]);
    assert!(shop.call("show", held).is_err());

    let blog = Client::start(&world, "blog");
    let excluded = Client::start(world.tune("EXCLUDE", "shop"), "shop");
    for mut client in [blog, excluded] {
        let found = client.search("money");
        assert_has(&found, &["its currency"]);
        assert_lacks(&found, &[CORRECTION]);
        assert!(client.call("show", id.clone()).is_err());
    }
}

#[test]
fn a_finding_is_marked_and_a_note_whose_file_has_gone_is_not_served() {
    let world = crate::notes::named_files::taught(&["Deploy with scripts/ship.sh."]);
    let id = json!({"id": listed(&world, &["list"])[0]["id"]});
    let cause = "It timed out because a deploy takes long.";
    let finding = create_with("A deploy takes long.", json!({"evidence": cause}));
    drain_at(
        &world,
        "s1",
        NEWER,
        &[agent(cause), person("Go on with the footer.")],
        &[finding],
    );
    let mut shop = Client::start(&world, "shop");
    assert_has(
        &shop.search("deploy"),
        &["ship.sh", "takes long. (a finding"],
    );
    std::fs::remove_file(world.home.join("shop/scripts/ship.sh")).unwrap();
    assert_lacks(&shop.search("deploy"), &["ship.sh"]);
    assert_has(
        &shop.call("show", id).unwrap_err(),
        &["this checkout lacks"],
    );
}

#[test]
fn nothing_private_is_served() {
    let world = World::new();
    note(&world, "key", &format!("rule: Deploy with {GITHUB_TOKEN}"));
    let body = "Deploy on Mondays.\n<private>\nHIDDEN\n</private>\nAsk first.\n";
    append(world.learnings("documents/key.md"), body);
    let mut client = Client::start(&world, "shop");
    let served = client.search("deploy") + &client.call("show", json!({"id": "key"})).unwrap();
    assert_has(&served, &["Deploy with", "Ask first"]);
    assert_lacks(&served, &[GITHUB_TOKEN, "HIDDEN"]);

    write(world.state("drain.toml"), "exclude = [");
    assert!(client.call("search", json!({"query": "deploy"})).is_err());
}

#[test]
fn a_proposal_always_waits_for_review_and_is_made_once() {
    let mut world = World::new();
    let mut client = Client::start(world.tune("REVIEW", "none"), "shop");
    let proposal = json!({"rule": "Use pnpm", "applies_when": "installing packages"});
    assert_has(
        &client.call("propose", proposal.clone()).unwrap(),
        &["waits"],
    );
    assert_has(
        &client.call("propose", proposal.clone()).unwrap(),
        &["not in use yet"],
    );
    assert_eq!(client.search("pnpm"), "No note matches.");
    assert_eq!(rules_in(&world, "shop"), [""; 0]);

    let [held] = &listed(&world, &["list", "--review"])[..] else {
        panic!("not one is held")
    };
    assert_eq!(held["applies_when"], "installing packages");
    world.run(&["notes", "accept", held["id"].as_str().unwrap()]);
    assert_has(&client.search("pnpm"), &["Use pnpm"]);
    assert_eq!(rules_in(&world, "blog"), [""; 0]);

    let mut again = || client.call("propose", proposal.clone()).unwrap();
    assert_has(&again(), &["known already"]);
    world.run(&["notes", "retire", "pnpm"]);
    assert_has(&again(), &["taken out of use"]);
}

#[test]
fn bad_calls_are_refused_and_the_server_goes_on() {
    let world = World::new();
    let mut client = Client::start(&world, "shop");
    client.send("not json");
    assert_eq!(client.ask("no/such", json!({}))["error"]["code"], -32601);
    for (tool, arguments, complaint) in [
        ("search", json!({}), "query"),
        ("search", json!({"query": "x".repeat(1 << 20)}), "limit"),
        (
            "show",
            json!({"id": "../../.reflect/drain.toml"}),
            "no note",
        ),
        ("propose", json!({"rule": " "}), "empty"),
        ("propose", json!({"rule": "word ".repeat(200)}), "limit"),
    ] {
        assert_has(&client.call(tool, arguments).unwrap_err(), &[complaint]);
    }
    let mut propose =
        |number| client.call("propose", json!({"rule": format!("Use port {number}")}));
    assert_eq!(
        (0..25).filter(|number| propose(*number).is_ok()).count(),
        20
    );
}

const INSTALL: [&str; 5] = [
    "install",
    "--scheduler",
    "cron",
    "--harness",
    "claude,codex,copilot",
];
const FILES: [&str; 3] = [
    ".claude.json",
    ".codex/config.toml",
    ".copilot/mcp-config.json",
];

#[test]
fn install_registers_the_server_beside_the_users_own_and_uninstall_takes_it_out() {
    let mut world = World::with_home("it's \"my\" home");
    let [claude, codex, copilot] = FILES.map(|name| world.home.join(name));
    let own_json = "{\n  \"mcpServers\": {\n    \"mine\": {}\n  },\n  \"a\": 1\n}\n";
    let own_toml = "# Mine\nmodel = 'm'\n\n[mcp_servers.mine]\ncommand = 'x' # kept\n";
    write(&claude, own_json);
    write(&codex, own_toml);
    world.run(&INSTALL);
    assert_eq!([read(&claude), read(&codex)], [own_json, own_toml]);

    world.set("REFLECT_STATE_DIR", "~/state").tune("MAX", 9);
    world.run(&[&INSTALL[..], &["--mcp"]].concat());
    assert_eq!(world.json(&INSTALL)["changes"], json!([]));
    for (file, start, own) in [
        (&claude, "\"env\": {", "\"OWN\": \"1\","),
        (&codex, "env = {", "OWN = '1',"),
        (&copilot, "\"env\": {", "\"OWN\": \"1\","),
    ] {
        write(file, read(file).replace(start, &format!("{start}{own}")));
    }
    world
        .unset("REFLECT_DRAIN_MAX")
        .tune("EXCLUDE", "bank")
        .run(&INSTALL);
    let from_json = |file| serde_json::from_str::<Value>(&read(file)).unwrap()["mcpServers"].take();
    let from_toml = toml::from_str::<Value>(&read(&codex)).unwrap()["mcp_servers"].take();
    for servers in [from_json(&claude), from_toml, from_json(&copilot)] {
        let ours = &servers["reflect-drain"];
        assert_eq!(ours["args"], json!(["mcp"]));
        assert_eq!(
            ours["env"]["REFLECT_STATE_DIR"],
            json!(world.home.join("state"))
        );
        assert_eq!(ours["env"]["REFLECT_DRAIN_EXCLUDE"], "bank");
        assert_eq!(ours["env"]["OWN"], "1");
        assert_eq!(ours["env"]["REFLECT_DRAIN_MAX"], Value::Null);
    }

    world.run(&["uninstall"]);
    assert_eq!([read(&claude), read(&codex)], [own_json, own_toml]);
    assert!(!copilot.exists());
}

#[test]
fn install_reads_these_files_as_people_save_them_and_changes_nothing_if_it_cannot() {
    for (file, text, is_sound) in [
        (FILES[0], "\u{feff}{\r\n}", true),
        (FILES[0], "{\"mcpServers\": []}", false),
        (
            FILES[1],
            "\u{feff}model = 'm'\r\n\r\nmcp_servers = { a = {} }",
            true,
        ),
        (FILES[1], "mcp_servers = 1", false),
        (FILES[1], "key = 'SECRET", false),
        (FILES[2], "", true),
    ] {
        let world = World::new();
        write(world.home.join(file), text);
        let before = tree(&world.home);
        let said = world.exits(i32::from(!is_sound), &[&INSTALL[..], &["--mcp"]].concat());
        assert_has(&said, &[file]);
        assert_lacks(&said, &["SECRET"]);
        if is_sound {
            assert_has(&read(world.home.join(file)), &["reflect-drain"]);
            assert_eq!(world.json(&INSTALL)["changes"], json!([]));
        } else {
            assert_eq!(tree(&world.home), before, "{text}");
        }
    }
}

#[test]
fn uninstall_takes_the_server_out_of_a_file_behind_a_link() {
    for name in FILES {
        let world = World::new();
        let (link, dotfile) = (world.home.join(name), world.home.join("dotfile"));
        write(&dotfile, "");
        std::fs::create_dir_all(link.parent().unwrap()).unwrap();
        std::os::unix::fs::symlink(&dotfile, &link).unwrap();
        world.run(&[&INSTALL[..], &["--mcp"]].concat());
        assert_has(&read(&dotfile), &["reflect-drain"]);
        world.run(&["uninstall"]);
        assert!(link.is_symlink(), "{name}");
        assert!(!read(&dotfile).contains("reflect-drain"), "{name}");
    }
}

#[test]
fn a_server_that_is_started_elsewhere_is_told_its_project_or_says_that_it_has_none() {
    let world = World::new();
    crate::notes::commands::add(&world, Some("my shop"), "Run migrations with make");
    let shop = world.home.join("my shop");
    let mut by_variable = world.command(&["mcp"]);
    by_variable.env("CLAUDE_PROJECT_DIR", &shop);
    let root = json!({"uri": format!("file://{}/my%20shop", world.home.display())});
    for mut client in [
        Client::of(world.command(&["mcp", "--project", "my shop"]), vec![]),
        Client::of(by_variable, vec![]),
        Client::of(world.command(&["mcp"]), vec![root]),
    ] {
        assert_has(&client.search("migrations"), &["with make"]);
    }
    for folder in ["/", "."] {
        let mut client = Client::start(&world, folder);
        assert_has(&client.search("migrations"), &["No note", "--project DIR"]);
        assert!(client.call("propose", json!({"rule": "Use pnpm"})).is_err());
    }
    assert_eq!(listed(&world, &["list", "--review"]).len(), 0);
    assert_has(&world.exits(1, &["mcp", "--project", "gone"]), &["gone"]);
}
