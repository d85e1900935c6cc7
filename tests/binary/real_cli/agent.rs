//! One real CLI with our hooks, whose model takes scripted steps.

use std::cell::{Cell, RefCell};

use super::{
    link_codex, link_copilot, link_gemini, real_world, session_output, wait_for_rows,
    without_known_notes,
};
use crate::support::mock_api::{MockApi, Step, is_writers};
use crate::support::*;

pub struct Agent {
    pub name: &'static str,
    pub world: World,
    pub api: MockApi,
    drained: Cell<usize>,
    /// What the last session printed.
    pub printed: RefCell<String>,
}

impl Agent {
    pub fn new(name: &'static str, claude: &str) -> Self {
        let agent = Self::without_hooks(name, claude);
        agent.install();
        agent
    }

    pub fn install(&self) {
        self.world
            .run(&["install", "--scheduler", "cron", "--harness", self.name]);
    }

    pub fn without_hooks(name: &'static str, claude: &str) -> Self {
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
        for program in ["npm", "git"] {
            // A copy, since Copilot runs a link under the name of its target.
            world.copy_program(&world.root.join("bin/fake"), &format!("tools/{program}"));
            let script = world.fake_file(&format!("{program}.sh"));
            write(script, r#"echo "$*" >> "$FAKE/commands-run""#);
        }
        write(world.fake_file("commands-run"), "");
        world.binary = world.copy_program(&world.binary, "opt/reflect-drain");
        Self {
            name,
            world,
            api,
            drained: Cell::new(0),
            printed: RefCell::default(),
        }
    }

    pub fn npm(&self, arguments: &str) -> Step {
        self.run("npm", arguments)
    }

    /// Runs a fake program, by its path, since a login shell may have another PATH.
    pub fn run(&self, program: &str, arguments: &str) -> Step {
        let line = format!(
            "cd . && {}/tools/{program} {arguments}",
            self.world.root.display()
        );
        match self.name {
            "claude" => Step::Tool("Bash", json!({"command": line})),
            "codex" => script("exec_command", &json!({"cmd": line})),
            "gemini" => Step::Tool("run_shell_command", json!({"command": line})),
            _ => Step::Tool("bash", json!({"command": line, "description": "install"})),
        }
    }

    pub fn write(&self, file: &str, text: &str) -> Step {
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
    pub fn ask(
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
            "claude" => ("--allowedTools=Bash,Write,Monitor", by_id.as_str()),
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
        let output = session_output(&self.world, "shop", &words);
        // Copilot counts a turn that a hook has answered as a failure.
        let is_command = prompt.starts_with(['/', '$']);
        assert!(
            output.status.success() || (is_command && self.name == "copilot"),
            "{output:?}"
        );
        *self.printed.borrow_mut() =
            String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into();
        if !self.world.binary.exists() {
            return self.api.take_requests();
        }
        wait_for_rows(&self.world, rows_before + 1);
        let requests = self.api.take_requests().into_iter();
        let (writers, sessions): (Vec<_>, _) = requests.partition(|it| is_writers(it));
        let of_a_refusal = ["[person] zebra", "[person] the user said", "call, refused]"];
        if is_command {
            assert_eq!(writers, [""; 0]);
        } else {
            assert_lacks(&writers.concat(), &of_a_refusal);
            assert_lacks(&without_known_notes(&writers.concat()), &["touch ran"]);
        }
        sessions
    }

    pub fn commands_run(&self) -> String {
        read(self.world.fake_file("commands-run"))
    }
}

/// Codex's model calls its tools from a script.
fn script(tool: &str, argument: &Value) -> Step {
    Step::Freeform("exec", format!("text(await tools.{tool}({argument}))"))
}
