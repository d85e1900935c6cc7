//! A world's fake programs, and what its fake writer was asked.

use super::*;

impl World {
    pub fn fake_file(&self, name: &str) -> PathBuf {
        self.root.join("fake").join(name)
    }

    pub fn fake(&self, program: &str, script: &str) {
        write(self.fake_file(&format!("{program}.sh")), script);
        let _ = std::os::unix::fs::symlink("fake", self.root.join("bin").join(program));
    }

    /// Makes `script` the body of every writer call.
    pub fn writer(&self, script: &str) {
        let opening = r#"case "$1" in
            --version) echo '2.1.358 (Claude Code)'; exit ;;
            auth) cat "$FAKE/auth" 2>/dev/null || echo '{"loggedIn":true,"authMethod":"claude.ai"}'; exit ;;
        esac
        echo $$ >> "$FAKE/calls""#;
        self.fake("claude", &format!("{opening}\n{script}"));
    }

    pub fn prints(&self, stdout: impl ToString, exit: i32) {
        write(self.fake_file("stdout"), stdout.to_string());
        self.writer(&format!(
            r#"cat > "$FAKE/prompt"; cat "$FAKE/stdout"; exit {exit}"#
        ));
    }

    pub fn answers(&self, actions: &[Value]) {
        self.prints(answer(actions), 0);
    }

    pub fn replays(&self, capture: &str) {
        let stdout = read(fixture("captures/claude").join(capture));
        assert!(!stdout.is_empty(), "no capture {capture}");
        self.prints(
            &stdout,
            i32::from(
                stdout.contains("\"is_error\":true") || stdout.contains("\"is_error\": true"),
            ),
        );
    }

    /// A writer that answers once [`Self::release_writer`] is called.
    pub fn writer_waits(&self) {
        self.writer(r#"cat > "$FAKE/prompt"; touch "$FAKE/waiting"; until [ -e "$FAKE/go" ]; do sleep 0.02; done; cat "$FAKE/stdout""#);
    }

    pub fn start_waiting_drain(&self) -> Owned {
        self.writer_waits();
        let drain = self.start(&[]);
        wait_until("the writer runs", || self.fake_file("waiting").exists());
        drain
    }

    pub fn release_writer(&self, mut drain: Owned) {
        write(self.fake_file("go"), "");
        wait_until("the drain ends", || drain.has_ended());
    }

    pub fn calls(&self) -> usize {
        read(self.fake_file("calls")).lines().count()
    }

    /// The last one.
    pub fn prompt(&self) -> String {
        read(self.fake_file("prompt"))
    }
}
