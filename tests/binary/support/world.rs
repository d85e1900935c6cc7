//! A scratch home in which the binary runs with a cleared environment. Fakes of `claude` and of
//! the service managers come first on its PATH, so no test can reach the real ones by accident.

use std::collections::BTreeMap;
use std::fs;
use std::io::Write;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use super::*;

const NOBODY: u32 = 65534;

pub struct World {
    _folder: tempfile::TempDir,
    pub root: PathBuf,
    pub home: PathBuf,
    pub binary: PathBuf,
    variables: BTreeMap<String, String>,
    user: Option<u32>,
}

impl World {
    pub fn new() -> Self {
        Self::with_home("home")
    }

    pub fn with_home(name: &str) -> Self {
        let folder = tempfile::Builder::new().prefix("world").tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap();
        let binary = env!("CARGO_BIN_EXE_reflect-drain").into();
        let mut world = Self {
            _folder: folder,
            home: root.join(name),
            root,
            binary,
            variables: BTreeMap::new(),
            user: None,
        };
        for folder in [
            &world.home,
            &world.root.join("bin"),
            &world.root.join("tmp"),
        ] {
            fs::create_dir_all(folder).unwrap();
        }
        world.copy_program(
            &Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/binary/support/fake.sh"),
            "bin/fake",
        );
        for manager in ["systemctl", "launchctl", "crontab"] {
            world.fake(
                manager,
                r#"echo "$*" >> "$FAKE/manager.log"; case "$*" in *start*) exit 1; esac; [ ! -e "$FAKE/unloaded" ]"#,
            );
        }
        write(world.fake_file("calls"), "");
        world.answers(&[create(CORRECTION)]);
        let (home, root) = (
            world.home.display().to_string(),
            world.root.display().to_string(),
        );
        world
            .set("HOME", &home)
            .set("TMPDIR", &format!("{root}/tmp"))
            .set("PATH", &format!("{root}/bin:/usr/bin:/bin"));
        world
            .set("TZ", "UTC")
            .set("REFLECT_DRAIN_DEBOUNCE_SEC", "0");
        world
    }

    /// By another process: a file that one thread is writing cannot be run while another forks.
    pub fn copy_program(&self, from: &Path, to: &str) -> PathBuf {
        let to = self.root.join(to);
        fs::create_dir_all(to.parent().unwrap()).unwrap();
        assert!(
            Command::new("install")
                .args(["-m", "755"])
                .arg(from)
                .arg(&to)
                .status()
                .unwrap()
                .success()
        );
        to
    }

    pub fn set(&mut self, name: &str, value: &str) -> &mut Self {
        self.variables.insert(name.into(), value.into());
        self
    }

    /// Sets `REFLECT_DRAIN_<name>`.
    pub fn tune(&mut self, name: &str, value: impl ToString) -> &mut Self {
        self.set(&format!("REFLECT_DRAIN_{name}"), &value.to_string())
    }

    pub fn unset(&mut self, name: &str) -> &mut Self {
        self.variables.remove(name);
        self
    }

    pub fn set_clock(&mut self, time: &str) -> &mut Self {
        let file = self.fake_file("clock");
        write(&file, time);
        self.set("FAULT_CLOCK", file.to_str().unwrap())
    }

    /// Permissions mean nothing to root.
    pub fn drop_root(&mut self) {
        if nix::unistd::geteuid().is_root() {
            self.binary = self.copy_program(&self.binary, "reflect-drain");
            assert!(
                Command::new("chown")
                    .args(["-R", &NOBODY.to_string()])
                    .arg(&self.root)
                    .status()
                    .unwrap()
                    .success()
            );
            self.user = Some(NOBODY);
        }
    }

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

    pub fn state(&self, name: &str) -> PathBuf {
        self.home.join(".reflect").join(name)
    }

    pub fn queue(&self) -> PathBuf {
        self.state("pending_reflections.jsonl")
    }

    pub fn transcript(&self, session: &str) -> PathBuf {
        self.home
            .join(".claude/projects/shop")
            .join(format!("{session}.jsonl"))
    }

    /// Writes a session of the project `shop` in which the person says `said`.
    pub fn session(&self, session: &str, said: &str) -> PathBuf {
        self.session_in("shop", session, said)
    }

    pub fn session_in(&self, project: &str, session: &str, said: &str) -> PathBuf {
        let context =
            json!({"sessionId": session, "cwd": self.home.join(project), "uuid": session});
        write(
            self.transcript(session),
            lines(&[agent("I used a float."), with(person(said), context)]),
        );
        self.transcript(session)
    }

    /// Writes a sample of `fixtures/faults` as a session's transcript.
    pub fn faulty_session(&self, session: &str, sample: &str) -> PathBuf {
        let text = read(fixture(&format!("faults/{sample}.jsonl")));
        write(
            self.transcript(session),
            text.replace("@HOME@", self.home.to_str().unwrap()),
        );
        self.transcript(session)
    }

    pub fn entry(&self, session: &str) -> Value {
        json!({"session_id": session, "transcript_path": self.transcript(session), "trigger": "stop"})
    }

    pub fn enqueue(&self, session: &str) {
        append(self.queue(), lines(&[self.entry(session)]));
    }

    /// Queues sessions `s0`, `s1`… that each hold the correction.
    pub fn queue_sessions(&self, count: usize) {
        (0..count).for_each(|number| self.queue_saying(&format!("s{number}"), CORRECTION));
    }

    pub fn queue_saying(&self, session: &str, said: &str) {
        self.session(session, said);
        self.enqueue(session);
    }

    /// Any program, in this world's environment.
    pub fn program(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = Command::new(program);
        command
            .env_clear()
            .envs(&self.variables)
            .current_dir(&self.home)
            .stdin(Stdio::null());
        self.user
            .into_iter()
            .for_each(|user| _ = command.uid(user).gid(user));
        command
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = self.program(&self.binary);
        command.args(arguments);
        command
    }

    pub fn start(&self, arguments: &[&str]) -> Owned {
        Owned(
            self.command(arguments)
                .stdout(Stdio::null())
                .stderr(Stdio::null())
                .spawn()
                .unwrap(),
        )
    }

    /// Returns stdout, having checked the exit code; stderr too unless that is 0.
    #[track_caller]
    pub fn exits(&self, code: i32, arguments: &[&str]) -> String {
        let Output {
            status,
            stdout,
            stderr,
        } = self.command(arguments).output().unwrap();
        let (stdout, stderr) = (
            String::from_utf8(stdout).unwrap(),
            String::from_utf8(stderr).unwrap(),
        );
        assert_eq!(status.code(), Some(code), "{arguments:?}\n{stdout}{stderr}");
        if code == 0 { stdout } else { stdout + &stderr }
    }

    #[track_caller]
    pub fn run(&self, arguments: &[&str]) -> String {
        self.exits(0, arguments)
    }

    #[track_caller]
    pub fn json(&self, arguments: &[&str]) -> Value {
        serde_json::from_str(&self.run(&[arguments, &["--json"]].concat())).unwrap()
    }

    /// The commands that the help of the command at `path` lists.
    pub fn subcommands(&self, path: &[&str]) -> Vec<String> {
        let help = self.run(&[path, &["--help"]].concat());
        let listed = help
            .split("Commands:\n")
            .nth(1)
            .unwrap_or_default()
            .split("\n\n")
            .next()
            .unwrap()
            .lines();
        listed
            .filter(|line| !line.starts_with("   "))
            .filter_map(|line| line.split_whitespace().next())
            .filter(|name| *name != "help")
            .map(str::to_owned)
            .collect()
    }

    /// As a timer runs it: no arguments, no output, exit 0.
    #[track_caller]
    pub fn drain(&self) {
        let output = self.command(&[]).output().unwrap();
        assert!(
            output.status.success() && output.stdout.is_empty() && output.stderr.is_empty(),
            "{output:?}"
        );
    }

    /// Returns whether the run got as far as `point`.
    pub fn drain_killed_at(&self, point: &str) -> bool {
        self.command(&[])
            .env("FAULT_KILL_AT", point)
            .status()
            .unwrap()
            .code()
            .is_none()
    }

    pub fn pipe(mut command: Command, stdin: impl AsRef<[u8]>) -> Output {
        let mut child = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        let _ = child.stdin.take().unwrap().write_all(stdin.as_ref());
        child.wait_with_output().unwrap()
    }

    #[track_caller]
    pub fn hook_with(&self, arguments: &[&str], stdin: impl AsRef<[u8]>) -> String {
        let output = Self::pipe(self.command(&[&["hook"], arguments].concat()), stdin);
        assert!(output.status.success(), "{output:?}");
        String::from_utf8(output.stdout).unwrap()
    }

    pub fn payload(&self, event: &str, session: &str) -> Value {
        json!({"hook_event_name": event, "session_id": session, "transcript_path": self.transcript(session), "cwd": self.home.join("shop"), "trigger": "auto"})
    }

    #[track_caller]
    pub fn hook(&self, event: &str, session: &str) -> String {
        self.hook_with(&[], self.payload(event, session).to_string())
    }

    #[track_caller]
    pub fn marker(&self, session: &str) -> Value {
        json_lines(self.state(&format!("status/{session}.json"))).remove(0)
    }

    pub fn wait_for_status(&self, session: &str, status: &str) {
        wait_until(status, || {
            self.marker(session)["reflect"]["status"] == status
                && !self.state("drain.lock.d").exists()
        });
    }

    /// The rows of a state file that the product creates with its first row. The folder must be
    /// there, so "no rows" is never said of a home in which nothing ran.
    #[track_caller]
    fn rows_of(&self, name: &str) -> Vec<Value> {
        if self.has_written(name) {
            json_lines(self.state(name))
        } else {
            Vec::new()
        }
    }

    #[track_caller]
    fn has_written(&self, name: &str) -> bool {
        assert!(
            self.state("").is_dir(),
            "there is no state folder to look for {name} in"
        );
        self.state(name).exists()
    }

    pub fn rows(&self) -> Vec<Value> {
        self.rows_of("drain-cost.jsonl")
    }

    pub fn outcomes(&self) -> Vec<String> {
        self.rows()
            .iter()
            .map(|row| row["outcome"].as_str().unwrap().to_owned())
            .collect()
    }

    pub fn charged(&self) -> usize {
        self.rows().iter().filter(|row| row["entries"] == 1).count()
    }

    /// The sessions in the queue file, in order.
    pub fn queued(&self) -> Vec<String> {
        self.rows_of("pending_reflections.jsonl")
            .iter()
            .map(|entry| entry["session_id"].as_str().unwrap().to_owned())
            .collect()
    }

    pub fn archive(&self) -> String {
        let name = "poison-reflections.jsonl";
        if self.has_written(name) {
            read(self.state(name))
        } else {
            String::new()
        }
    }

    pub fn retries(&self, session: &str) -> u64 {
        let rows = self.rows_of("retry-count.jsonl");
        rows.iter()
            .rfind(|row| row["transcript"] == json!(self.transcript(session)))
            .map_or(0, |row| row["count"].as_u64().unwrap())
    }

    pub fn errors(&self) -> Vec<Value> {
        if !self.has_written("errors.json") {
            return Vec::new();
        }
        let sink: Value = serde_json::from_str(&read(self.state("errors.json"))).unwrap();
        sink["errors"].as_array().unwrap().clone()
    }

    /// Oldest first.
    pub fn error_kinds(&self) -> Vec<String> {
        self.errors()
            .iter()
            .rev()
            .map(|error| error["kind"].as_str().unwrap().to_owned())
            .collect()
    }

    pub fn log(&self) -> String {
        read(self.state("drain.log"))
    }

    pub fn learnings(&self, name: &str) -> PathBuf {
        self.home.join(".learnings").join(name)
    }

    /// The text of each note in one folder of the knowledge base, which is made for its first note.
    pub fn notes_in(&self, folder: &str) -> Vec<String> {
        if !self.learnings(folder).exists() {
            assert!(
                self.has_written("drain.log"),
                "no drain has run, so there can be no note"
            );
            return Vec::new();
        }
        tree(self.learnings(folder))
            .into_iter()
            .filter(|(path, _)| path.extension().is_some_and(|end| end == "md"))
            .map(|(_, text)| text)
            .collect()
    }

    pub fn notes(&self) -> Vec<String> {
        self.notes_in("documents")
    }
}
