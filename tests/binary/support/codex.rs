//! A fake `codex`, and Codex's sessions.

use super::*;

pub const CODEX_FEATURES: [&str; 8] = [
    "hooks",
    "shell_tool",
    "view_image",
    "goals",
    "apps",
    "plugins",
    "image_generation",
    "sleep_tool",
];

impl World {
    /// Makes `script` the body of every `codex exec`.
    pub fn codex(&self, script: &str) {
        let features = CODEX_FEATURES.map(|name| format!("{name}  stable  true\n"));
        write(self.fake_file("codex-features"), features.concat());
        write(self.fake_file("codex-calls"), "");
        write(
            self.fake_file("codex-models"),
            r#"{"models": [{"slug": "first"}, {"slug": "second"}]}"#,
        );
        let opening = r#"case "$1" in
            --version) echo 'codex-cli 0.177.3'; exit ;;
            features) cat "$FAKE/codex-features"; exit ;;
            debug) cat "$FAKE/codex-models"; exit ;;
            login) cat "$FAKE/codex-login" >&2; [ ! -e "$FAKE/codex-logged-out" ]; exit ;;
        esac
        echo "$*" >> "$FAKE/codex-calls"; cat > "$FAKE/codex-prompt""#;
        write(self.fake_file("codex-login"), "Logged in using ChatGPT");
        self.fake("codex", &format!("{opening}\n{script}"));
    }

    pub fn codex_prints(&self, stdout: &str) {
        write(self.fake_file("codex-stdout"), stdout);
        let exit = i32::from(stdout.contains("turn.failed"));
        self.codex(&format!(r#"cat "$FAKE/codex-stdout"; exit {exit}"#));
    }

    pub fn codex_answers(&self, actions: &[Value]) {
        let text = json!({"actions": actions}).to_string();
        let usage =
            json!({"input_tokens": 3000, "cached_input_tokens": 1000, "output_tokens": 100});
        self.codex_prints(&lines(&[
            json!({"type": "thread.started", "thread_id": "t"}),
            json!({"type": "item.completed", "item": {"type": "agent_message", "text": text}}),
            json!({"type": "turn.completed", "usage": usage}),
        ]));
    }

    pub fn codex_replays(&self, capture: &str) {
        self.codex_prints(&read(fixture(&format!("captures/codex/{capture}.jsonl"))));
    }

    /// Writes a Codex session of two prompts in the project `shop`, and queues it.
    pub fn queue_codex_session(&self, session: &str) -> PathBuf {
        let path = self.rollout(session);
        let folder = self.home.join("shop");
        std::fs::create_dir_all(&folder).unwrap();
        let event =
            |kind, text| json!({"type": "event_msg", "payload": {"type": kind, "message": text}});
        let records = [
            json!({"type": "session_meta", "payload": {"id": session, "cwd": folder}}),
            event("user_message", format!("Add a total to invoice {session}.")),
            event("agent_message", "I used a float.".into()),
            event("user_message", CORRECTION.into()),
        ];
        write(&path, lines(&records));
        let entry = json!({"session_id": session, "transcript_path": path, "trigger": "stop"});
        append(self.queue(), lines(&[entry]));
        path
    }

    pub fn rollout(&self, session: &str) -> PathBuf {
        let day = self.home.join(".codex/sessions/2026/01/02");
        day.join(format!("rollout-{session}.jsonl"))
    }

    /// The arguments of each `codex exec`.
    pub fn codex_calls(&self) -> Vec<String> {
        let calls = read(self.fake_file("codex-calls"));
        calls.lines().map(str::to_owned).collect()
    }
}
