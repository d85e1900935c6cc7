//! A scripted session that goes through the hooks, in any harness.

use crate::support::*;

pub const HARNESSES: [&str; 4] = ["claude", "codex", "copilot", "gemini"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Outcome {
    Pass,
    Mention,
    Deny,
    SendBack,
}

#[derive(Clone, Copy, Debug)]
pub enum Act<'a> {
    Run(&'a str),
    Edit(&'a str),
    /// A tool's name, and the value of its one argument.
    Tool(&'a str, &'a str),
    Prompt(&'a str),
    Finish,
    /// The end of a turn that a stop hook has prolonged.
    FinishAgain,
    Compact,
}

#[derive(Clone, Copy)]
pub struct Session<'a> {
    pub world: &'a World,
    pub harness: &'a str,
    pub id: &'a str,
    /// The sub-agent that acts; empty for the session's own agent.
    pub subagent: &'a str,
}

impl<'a> Session<'a> {
    pub fn new(world: &'a World, harness: &'a str) -> Self {
        std::fs::create_dir_all(world.home.join("shop")).unwrap();
        Self {
            world,
            harness,
            id: "s",
            subagent: "",
        }
    }

    /// Checks that each act in turn has its outcome.
    pub fn play(self, script: &[(Act<'_>, Outcome)]) {
        for (number, (act, expected)) in script.iter().enumerate() {
            let (outcome, words) = self.act(*act);
            let harness = self.harness;
            assert_eq!(outcome, *expected, "{harness}, {number}: {act:?}: {words}");
        }
    }

    /// Returns what the hooks do, and the words that the agent reads.
    pub fn act(self, act: Act<'_>) -> (Outcome, String) {
        match act {
            Act::Run(line) => self.call("Bash", json!({"command": line})),
            Act::Tool(name, value) => self.call(name, json!({"input": {"name": value}})),
            Act::Edit(path) => {
                let patch = format!("*** Begin Patch\n*** Add File: {path}\n+x\n*** End Patch");
                match self.harness {
                    "claude" => self.call("Write", json!({"file_path": path, "content": "x"})),
                    "gemini" => self.call("write_file", json!({"file_path": path, "content": "x"})),
                    "codex" => self.call("apply_patch", json!({"command": patch})),
                    _ => self.call("apply_patch", json!(patch)),
                }
            }
            Act::Prompt(words) => {
                self.send("UserPromptSubmit", json!({"prompt": words}));
                (Outcome::Pass, String::new())
            }
            Act::Compact => {
                self.send("SessionStart", json!({"source": "compact"}));
                (Outcome::Pass, String::new())
            }
            Act::Finish => self.finish(false),
            Act::FinishAgain => self.finish(true),
        }
    }

    pub fn call(self, tool: &str, input: Value) -> (Outcome, String) {
        let call = json!({"tool_name": tool, "tool_input": input});
        let mut reply = self.send("PreToolUse", call.clone());
        let reason = match self.harness {
            "gemini" => reply["reason"].as_str(),
            _ => reply["permissionDecisionReason"].as_str(),
        };
        if let Some(reason) = reason {
            return (Outcome::Deny, reason.into());
        }
        assert!(reply["permissionDecision"].is_null() && reply["decision"].is_null());
        if self.harness == "gemini" {
            assert!(reply.is_null());
            reply = self.send("AfterTool", call);
        }
        match reply["additionalContext"].as_str() {
            Some(words) => (Outcome::Mention, words.into()),
            None => (Outcome::Pass, String::new()),
        }
    }

    fn finish(self, is_again: bool) -> (Outcome, String) {
        let reply = self.send("TurnEnd", json!({"stop_hook_active": is_again}));
        if reply.is_null() {
            return (Outcome::Pass, String::new());
        }
        let decision = if self.harness == "gemini" {
            "deny"
        } else {
            "block"
        };
        assert_eq!(reply["decision"], decision);
        (Outcome::SendBack, reply["reason"].as_str().unwrap().into())
    }

    fn send(self, event: &str, more: Value) -> Value {
        let payload = with(self.world.payload(event, self.id), more);
        let payload = with(payload, json!({"agent_id": self.subagent}));
        let arguments = ["--harness", self.harness, "--event", event];
        let printed = self.world.hook_with(&arguments, payload.to_string());
        let reply: Value = serde_json::from_str(&printed).unwrap_or_default();
        reply.get("hookSpecificOutput").unwrap_or(&reply).clone()
    }
}
