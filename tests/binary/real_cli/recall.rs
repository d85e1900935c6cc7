//! Each moment of each real CLI, as its next request to the model shows it.

use super::{CLAUDES, hold_session, link_codex, link_copilot, real_world};
use crate::notes::listed;
use crate::recall::contexts::{ABOUT_MIGRATIONS, MIGRATE, add, crowd};
use crate::support::mock_api::{MockApi, Step};
use crate::support::*;

const AT_START: &str = "Sign every commit";
const LATER: &str = "Tag every release";
const DELEGATE: &str = "Please hand this over.";
const SUBTASK: &str = "Count the lighthouses.";

struct Agent {
    name: &'static str,
    world: World,
    api: MockApi,
}

impl Agent {
    fn new(name: &'static str, install: &[&str]) -> Self {
        let (world, api) = real_world(CLAUDES[0]);
        let mut world = crowd(world);
        match name {
            "codex" => link_codex(&world, &api),
            "copilot" => link_copilot(&mut world, &api),
            _ => {}
        }
        add(&world, AT_START);
        world.run(
            &[
                &["install", "--scheduler", "cron", "--harness", name],
                install,
            ]
            .concat(),
        );
        // So that every request is the session's.
        world.run(&["pause"]);
        Self { name, world, api }
    }

    /// Returns the requests that a prompt leads to. The model takes `steps` in turn, and then is done.
    fn ask(&self, is_resumed: bool, prompt: &str, steps: Vec<Step>) -> Vec<String> {
        let mut steps = steps.into_iter();
        self.api.replies(move |request| {
            let next = (!is_subagents(request)).then(|| steps.next()).flatten();
            next.unwrap_or(Step::Say("Done.".into()))
        });
        let (usual, resume): (&[&str], &[&str]) = match self.name {
            "claude" => (&["--allowedTools=mcp__reflect-drain"], &["--continue"]),
            "codex" => (
                &[
                    "exec",
                    "--skip-git-repo-check",
                    "--dangerously-bypass-hook-trust",
                    "-c",
                    "model_auto_compact_token_limit=50000",
                ],
                &["resume", "--last"],
            ),
            _ => (&["--allow-all-tools"], &["--continue"]),
        };
        let mut words = [&[self.name], usual].concat();
        words.extend(resume.iter().filter(|_| is_resumed));
        words.extend((self.name != "codex").then_some("-p"));
        words.push(prompt);
        hold_session(&self.world, "shop", &words);
        self.api.take_requests()
    }

    /// How often each of the rules is in the last request that a prompt leads to.
    fn counts(&self, is_resumed: bool, prompt: &str) -> [usize; 3] {
        let request = self.ask(is_resumed, prompt, Vec::new()).pop().unwrap();
        [AT_START, MIGRATE, LATER].map(|rule| request.matches(&format!("- {rule}")).count())
    }

    fn compact(&self) {
        match self.name {
            "codex" => self.ask(true, "go on", vec![Step::FillContext]),
            _ => self.ask(true, "/compact", Vec::new()),
        };
    }

    fn delegation(&self) -> Vec<Step> {
        match self.name {
            "claude" => vec![Step::Tool(
                "Agent",
                json!({"description": "count", "prompt": SUBTASK, "subagent_type": "general-purpose"}),
            )],
            "codex" => vec![
                Step::Tool(
                    "collaboration/spawn_agent",
                    json!({"task_name": "count", "message": SUBTASK, "fork_turns": "none"}),
                ),
                Step::Tool("collaboration/wait_agent", json!({"timeout_ms": 60_000})),
            ],
            _ => vec![Step::Tool(
                "task",
                json!({"agent_type": "explore", "name": "count", "description": "count", "prompt": SUBTASK, "mode": "sync"}),
            )],
        }
    }

    /// All that could be sent of its transcripts, and how many of them hold a note of ours.
    fn dialogues(&mut self) -> (String, usize) {
        self.world.tune("CASCADE", "off").tune("WRITER", "rules");
        let folder = self.world.home.join(format!(".{}", self.name));
        let (mut dialogues, mut with_notes) = (String::new(), 0);
        for file in walkdir::WalkDir::new(folder) {
            let path = file.unwrap().into_path();
            if path.extension().is_some_and(|end| end == "jsonl") && read(&path).contains(AT_START)
            {
                with_notes += 1;
                dialogues += &self
                    .world
                    .run(&["slice", "--from-start", path.to_str().unwrap()]);
            }
        }
        (dialogues, with_notes)
    }
}

fn is_subagents(request: &str) -> bool {
    request.contains(SUBTASK) && !request.contains(DELEGATE)
}

fn every_moment(name: &'static str) {
    let mut agent = Agent::new(name, &[]);
    assert_eq!(agent.counts(false, ABOUT_MIGRATIONS), [1, 1, 0], "a start");
    let later = add(&agent.world, LATER);
    assert_eq!(agent.counts(true, ABOUT_MIGRATIONS), [1, 1, 1], "a resume");

    agent.compact();
    assert_eq!(agent.counts(true, "go on"), [1, 0, 1], "a compaction");

    agent.world.run(&["notes", "retire", &later]);
    let requests = agent.ask(true, DELEGATE, agent.delegation());
    if name == "copilot" {
        // The resume has dropped it, with all else that a start gave.
        assert_lacks(&requests[0], &[LATER]);
    } else {
        assert_has(&requests[0], &[&format!("following them: \\\"{LATER}")]);
    }
    let subagents = requests.iter().find(|request| is_subagents(request));
    assert_eq!(
        subagents.unwrap().matches(AT_START).count(),
        1,
        "a sub-agent"
    );

    let (dialogues, with_notes) = agent.dialogues();
    assert!(with_notes > 0);
    assert_has(&dialogues, &[ABOUT_MIGRATIONS]);
    assert_lacks(
        &dialogues,
        &[AT_START, MIGRATE, LATER, "Widget", "no longer hold"],
    );
    assert_eq!(agent.world.errors(), [Value::Null; 0]);
}

#[test]
#[ignore = "needs the real CLIs"]
fn claude_is_given_notes_at_every_moment_and_none_is_learned_again() {
    every_moment("claude");
}

#[test]
#[ignore = "needs the real CLIs"]
fn codex_is_given_notes_at_every_moment_and_none_is_learned_again() {
    every_moment("codex");
}

#[test]
#[ignore = "needs the real CLIs"]
fn copilot_is_given_notes_at_every_moment_and_none_is_learned_again() {
    every_moment("copilot");
}

#[test]
#[ignore = "needs the real CLIs"]
fn each_cli_calls_the_mcp_server_that_install_registers() {
    for (name, search, propose) in [
        (
            "claude",
            "mcp__reflect-drain__search",
            "mcp__reflect-drain__propose",
        ),
        ("copilot", "reflect-drain-search", "reflect-drain-propose"),
        (
            "codex",
            "mcp__reflect_drain/search",
            "mcp__reflect_drain/propose",
        ),
    ] {
        let agent = Agent::new(name, &["--mcp"]);
        let steps = vec![
            Step::Tool(search, json!({"query": "migrations"})),
            Step::Tool(propose, json!({"rule": LATER})),
        ];
        let requests = agent.ask(false, "go on", steps);
        assert_lacks(&requests[0], &[MIGRATE]);
        assert_has(
            requests.last().unwrap(),
            &[MIGRATE, "It waits for the user"],
        );
        let held = listed(&agent.world, &["list", "--review"]);
        assert_eq!(
            [&held[0]["rule"], &held[0]["project_id"]],
            [LATER, "shop"],
            "{name}"
        );
    }
}
