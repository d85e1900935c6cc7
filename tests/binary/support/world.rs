//! A scratch home in which the binary runs with a cleared environment. Fakes of `claude` and of
//! the service managers come first on its PATH, so no test can reach the real ones by accident.

use std::collections::BTreeMap;
use std::fs;
use std::io::{Read, Write};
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
        let folder = tempfile::Builder::new()
            .prefix("world")
            .tempdir_in(scratch_folder())
            .unwrap();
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
            // No address at all, so that no test downloads anything by mistake.
            .set("HF_ENDPOINT", "nowhere")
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

    pub fn state(&self, name: &str) -> PathBuf {
        self.home.join(".reflect").join(name)
    }

    pub fn queue(&self) -> PathBuf {
        self.state("pending_reflections.jsonl")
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

    /// What a person at a terminal sees, without colour.
    #[track_caller]
    pub fn on_terminal(&self, arguments: &[&str]) -> String {
        let terminal = nix::pty::openpty(None, None).unwrap();
        let mut child = self
            .command(arguments)
            .stdout(terminal.slave)
            .spawn()
            .unwrap();
        let mut shown = Vec::new();
        // Linux ends a terminal's output with an error.
        let _ = fs::File::from(terminal.master).read_to_end(&mut shown);
        assert!(child.wait().unwrap().success(), "{arguments:?}");
        String::from_utf8(shown).unwrap().replace("\r\n", "\n")
    }

    /// Like [`Self::on_terminal`], with stderr too, and with `typed` as the person's answers.
    #[track_caller]
    pub fn answering(&self, arguments: &[&str], typed: &str) -> String {
        let terminal = nix::pty::openpty(None, None).unwrap();
        let end = || terminal.slave.try_clone().unwrap();
        let mut child = self
            .command(arguments)
            .stdin(end())
            .stdout(end())
            .stderr(end())
            .spawn()
            .unwrap();
        drop(terminal.slave);
        let (mut master, mut shown) = (fs::File::from(terminal.master), Vec::new());
        master.write_all(typed.as_bytes()).unwrap();
        let _ = master.read_to_end(&mut shown);
        let shown = String::from_utf8(shown).unwrap();
        assert!(child.wait().unwrap().success(), "{arguments:?}\n{shown}");
        shown
    }

    /// The commands that the help of the command at `path` lists.
    pub fn subcommands(&self, path: &[&str]) -> Vec<String> {
        let help = self.run(&[path, &["--help"]].concat());
        let mut commands = Vec::new();
        for section in help.split("\n\n") {
            let heading = section.lines().next().unwrap_or_default();
            if !heading.ends_with(':') || heading.starts_with("Example") {
                continue;
            }
            for line in section.lines().skip(1) {
                let name = line.strip_prefix("  ").unwrap_or_default();
                let name = name.split(' ').next().unwrap();
                if name.starts_with(char::is_lowercase) && name != "help" {
                    commands.push(name.to_owned());
                }
            }
        }
        commands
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
}

/// Where worlds are made: `TMPDIR` if it is set, or else memory if there is enough, since a disk
/// takes a fifth of the tests' time.
fn scratch_folder() -> PathBuf {
    #[cfg(target_os = "linux")]
    if std::env::var_os("TMPDIR").is_none()
        && let Ok(memory) = nix::sys::statvfs::statvfs("/dev/shm")
        && !memory
            .flags()
            .contains(nix::sys::statvfs::FsFlags::ST_NOEXEC)
        && memory.blocks_available() * memory.fragment_size() > 2 << 30
    {
        return "/dev/shm".into();
    }
    std::env::temp_dir()
}
