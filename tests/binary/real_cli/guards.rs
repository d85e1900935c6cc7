//! A guard in each real CLI, from the correction to the denial.

use std::cell::Cell;

use super::{
    CLAUDES, hold_session, link_codex, link_copilot, link_gemini, real_world, wait_for_rows,
};
use crate::guards::{PNPM, guard};
use crate::support::mock_api::{MockApi, Step, is_writers};
use crate::support::*;

/// The words are those of a refusal, in two agents' formats.
const NO_DEBUGGER: &str = "Leave no debugger in; feedback: the user said: zebra";

struct Agent {
    name: &'static str,
    world: World,
    api: MockApi,
    drained: Cell<usize>,
}

impl Agent {
    fn new(name: &'static str, claude: &str) -> Self {
        let (mut world, api) = real_world(claude);
        match name {
            "codex" => link_codex(&world, &api),
            "copilot" => link_copilot(&mut world, &api),
            "gemini" => link_gemini(&mut world, &api),
            _ => {}
        }
        // Copilot withholds the variable from its hooks, and so from the writer.
        let login = json!({"env": {"ANTHROPIC_API_KEY": "dummy-key"}});
        write(world.home.join(".claude/settings.json"), login.to_string());
        // A copy, since Copilot runs a link under the name of its target.
        world.copy_program(&world.root.join("bin/fake"), "bin/npm");
        world.fake("npm", r#"echo "$*" >> "$FAKE/npm-ran""#);
        write(world.fake_file("npm-ran"), "");
        world.binary = world.copy_program(&world.binary, "opt/reflect-drain");
        world.run(&["install", "--scheduler", "cron", "--harness", name]);
        Self {
            name,
            world,
            api,
            drained: Cell::new(0),
        }
    }

    /// By its path, since a login shell may have another PATH.
    fn npm(&self, arguments: &str) -> Step {
        let line = format!("cd . && {}/bin/npm {arguments}", self.world.root.display());
        match self.name {
            "claude" => Step::Tool("Bash", json!({"command": line})),
            "codex" => script("exec_command", &json!({"cmd": line})),
            "gemini" => Step::Tool("run_shell_command", json!({"command": line})),
            _ => Step::Tool("bash", json!({"command": line, "description": "install"})),
        }
    }

    fn write(&self, file: &str, text: &str) -> Step {
        let patch = format!("*** Begin Patch\n*** Add File: {file}\n+{text}\n*** End Patch\n");
        let path = self.world.home.join("shop").join(file);
        match self.name {
            "claude" => Step::Tool("Write", json!({"file_path": path, "content": text})),
            "codex" => script("apply_patch", &json!(patch)),
            "gemini" => Step::Tool("write_file", json!({"file_path": path, "content": text})),
            _ => Step::Freeform("apply_patch", patch),
        }
    }

    /// Returns the session's requests. The model takes `steps` in turn, and the writer gives `answer`.
    fn ask(
        &self,
        is_resumed: bool,
        prompt: &str,
        steps: Vec<Step>,
        answer: &[Value],
    ) -> Vec<String> {
        let (mut steps, answer) = (steps.into_iter(), Step::answer(answer));
        self.api.replies(move |request| match is_writers(request) {
            true => answer.clone(),
            false => steps.next().unwrap_or(Step::Say("Done.".into())),
        });
        // The older Claude Code does not `--continue` a session that began with `-p`.
        let first = if is_resumed {
            self.world.rows().remove(0)
        } else {
            Value::Null
        };
        let by_id = format!("--resume {}", first["session_id"].as_str().unwrap_or(""));
        let (usual, resume) = match self.name {
            "claude" => ("--allowedTools=Bash,Write", by_id.as_str()),
            "codex" => (
                "exec --skip-git-repo-check --dangerously-bypass-hook-trust -s danger-full-access",
                "resume --last",
            ),
            "gemini" => ("--yolo", "--resume latest"),
            _ => ("--allow-all-tools --allow-all-paths", "--continue"),
        };
        let mut words = vec![self.name];
        words.extend(usual.split(' '));
        words.extend(resume.split(' ').filter(|_| is_resumed));
        words.extend((self.name != "codex").then_some("-p"));
        words.push(prompt);
        let rows_before = self.drained.replace(self.drained.get() + 1);
        hold_session(&self.world, "shop", &words);
        if !self.world.binary.exists() {
            return self.api.take_requests();
        }
        wait_for_rows(&self.world, rows_before + 1);
        let requests = self.api.take_requests().into_iter();
        let (writers, sessions): (Vec<_>, _) = requests.partition(|it| is_writers(it));
        let of_a_refusal = ["[person] zebra", "[person] the user said", "call, refused]"];
        assert_lacks(&writers.concat(), &of_a_refusal);
        sessions
    }

    fn npm_ran(&self) -> String {
        read(self.world.fake_file("npm-ran"))
    }
}

/// Codex's model calls its tools from a script.
fn script(tool: &str, argument: &Value) -> Step {
    Step::Freeform("exec", format!("text(await tools.{tool}({argument}))"))
}

fn from_correction_to_denial(name: &'static str, claude: &str) {
    let agent = Agent::new(name, claude);
    let world = &agent.world;
    agent.ask(
        false,
        "Add a date picker.",
        vec![agent.npm("install first")],
        &[],
    );
    let lesson = create_with(PNPM, json!({"guard": {"command": ["npm install"]}}));
    agent.ask(true, PNPM, Vec::new(), &[lesson]);
    assert_eq!(world.json(&["guards", "list"])[0]["standing"], "live");

    guard(
        world,
        NO_DEBUGGER,
        &["--path", "*.ts", "--text", "debugger", "--block"],
    );
    let steps = vec![
        agent.npm("install denied"),
        agent.npm("install retried"),
        agent.write("denied.ts", "debugger;"),
        agent.write("clean.ts", "export {};"),
    ];
    let requests = agent.ask(false, "Add a colour picker.", steps, &[]);
    assert_eq!(agent.npm_ran(), "install first\ninstall retried\n");
    let [as_reminder, as_block] = [PNPM, NO_DEBUGGER].map(|rule| format!("- {rule} (note "));
    assert_lacks(&requests[0], &[&as_reminder]);
    assert_has(&requests[1], &[&as_reminder]);
    assert_has(&requests[3], &[&as_block]);
    let written = ["denied.ts", "clean.ts"].map(|file| world.home.join("shop").join(file).exists());
    assert_eq!(written, [false, true]);

    let stats = world.json(&["notes", "stats"]);
    let totals = ["taught", "reminded", "heeded", "ignored"].map(|event| &stats[event]);
    assert_eq!(totals, [1, 2, 1, 1]);
    let replay = world.json(&["guards", "replay", "--path", "clean.ts", "--text", "export"]);
    assert_eq!(replay["guards"][0]["calls"], 1);
    assert_eq!(world.errors(), [Value::Null; 0]);

    std::fs::remove_file(&world.binary).unwrap();
    agent.ask(false, "Go on.", vec![agent.npm("install unguarded")], &[]);
    assert_has(&agent.npm_ran(), &["install unguarded"]);
}

#[test]
#[ignore = "needs the real CLIs"]
fn claude_learns_a_guard_and_is_stopped_by_it() {
    for claude in CLAUDES {
        from_correction_to_denial("claude", claude);
    }
}

#[test]
#[ignore = "needs the real CLIs"]
fn codex_learns_a_guard_and_is_stopped_by_it() {
    from_correction_to_denial("codex", CLAUDES[0]);
}

#[test]
#[ignore = "needs the real CLIs"]
fn copilot_learns_a_guard_and_is_stopped_by_it() {
    from_correction_to_denial("copilot", CLAUDES[0]);
}

#[test]
#[ignore = "needs the real CLIs"]
fn gemini_learns_a_guard_and_is_stopped_by_it() {
    from_correction_to_denial("gemini", CLAUDES[0]);
}
