//! Runs a child process so that neither the child nor its descendants outlive the call, even if
//! this process is killed.
//!
//! The child joins a process group whose leader is a sentinel shell. The sentinel waits for end of
//! file on a pipe that only this process holds open, and then kills the group.

use std::fs::File;
use std::io::{self, Read, Seek};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use super::interrupt;

pub const MAX_STDOUT_BYTES: u64 = 8 << 20;
const MAX_STDERR_BYTES: u64 = 64 << 10;
const SENTINEL: &str = "trap '' TERM INT HUP; read -r _; kill -s KILL 0";
const POLL: Duration = Duration::from_millis(20);
const TERM_GRACE: Duration = Duration::from_secs(1);

/// How a child process ended.
#[derive(Clone, Debug, PartialEq)]
pub enum Exit {
    /// The exit code. Death by a signal is 128 plus the signal's number, as in a shell.
    Code(i32),
    TimedOut,
    /// This process was asked to stop, or an earlier one was killed and left the call unfinished.
    Interrupted,
    /// The child printed more than [`MAX_STDOUT_BYTES`].
    TooMuchOutput,
    NotStarted(String),
}

/// The exit status and captured stderr of a child process.
pub struct Finished {
    pub exit: Exit,
    pub stderr: String,
}

impl Finished {
    pub fn without_stderr(exit: Exit) -> Self {
        Self {
            exit,
            stderr: String::new(),
        }
    }
}

/// The input, output file and limits with which [`supervise`] runs a child process.
pub struct Supervision<'a> {
    pub stdin: &'a [u8],
    /// The file for the child's stdout. The child writes to it directly, so the output survives if
    /// this process dies.
    pub stdout: &'a File,
    pub deadline: Duration,
    /// A locked file whose lock is held until the whole process group is dead.
    pub flock: Option<&'a File>,
}

struct ProcessGroup {
    sentinel: Child,
}

impl ProcessGroup {
    fn start(flock: Option<&File>) -> io::Result<Self> {
        // The sentinel holds the lock by having the locked file as its stdout.
        let held = match flock {
            Some(flock) => Stdio::from(flock.try_clone()?),
            None => Stdio::null(),
        };
        let sentinel = Command::new("/bin/sh")
            .args(["-c", SENTINEL])
            .env_clear()
            .current_dir("/")
            .process_group(0)
            .stdin(Stdio::piped())
            .stdout(held)
            .stderr(Stdio::null())
            .spawn()?;
        Ok(Self { sentinel })
    }

    fn id(&self) -> i32 {
        self.sentinel.id().cast_signed()
    }

    /// Signals the whole group. The sentinel is reaped last, so the id cannot have been reused.
    fn signal(&self, signal: Signal) {
        let _ = killpg(Pid::from_raw(self.id()), signal);
    }
}

impl Drop for ProcessGroup {
    fn drop(&mut self) {
        self.signal(Signal::SIGKILL);
        let _ = self.sentinel.wait();
    }
}

/// Runs `command` until it ends, the deadline passes or this process is told to stop.
pub fn supervise(command: Command, supervision: &Supervision<'_>) -> Finished {
    let program = command.get_program().to_string_lossy().into_owned();
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build();
    match runtime.and_then(|runtime| runtime.block_on(run(command, supervision))) {
        Ok(finished) => finished,
        Err(error) => {
            let reason = format!("cannot start {program}: {error}");
            Finished::without_stderr(Exit::NotStarted(reason))
        }
    }
}

async fn run(mut command: Command, supervision: &Supervision<'_>) -> io::Result<Finished> {
    let group = ProcessGroup::start(supervision.flock)?;
    command
        .process_group(group.id())
        .stdin(Stdio::piped())
        .stdout(supervision.stdout.try_clone()?)
        .stderr(Stdio::piped());
    let mut child = tokio::process::Command::from(command).spawn()?;

    let stdin = child.stdin.take();
    let prompt = supervision.stdin.to_vec();
    // A child that never reads its stdin must not hold up the deadline.
    tokio::spawn(async move { stdin?.write_all(&prompt).await.ok() });
    let stderr = tokio::spawn(start_of_stderr(child.stderr.take()));

    let exit = wait(&mut child, supervision).await;
    if matches!(exit, Exit::TimedOut | Exit::Interrupted) {
        group.signal(Signal::SIGTERM);
        let _ = tokio::time::timeout(TERM_GRACE, child.wait()).await;
    }
    drop(group);
    // The child may have left the process group.
    let _ = child.kill().await;
    // A grandchild that left the group may keep the pipe open for ever.
    let stderr = match tokio::time::timeout(10 * POLL, stderr).await {
        Ok(Ok(text)) => text,
        _ => String::new(),
    };
    Ok(Finished { exit, stderr })
}

/// Reads up to `MAX_STDERR_BYTES` of stderr and discards the rest, so that the child never blocks
/// on a full pipe.
async fn start_of_stderr(stream: Option<tokio::process::ChildStderr>) -> String {
    let mut kept = Vec::new();
    if let Some(mut stream) = stream {
        let _ = (&mut stream)
            .take(MAX_STDERR_BYTES)
            .read_to_end(&mut kept)
            .await;
        let _ = tokio::io::copy(&mut stream, &mut tokio::io::sink()).await;
    }
    String::from_utf8_lossy(&kept).into_owned()
}

async fn wait(child: &mut tokio::process::Child, supervision: &Supervision<'_>) -> Exit {
    let started = Instant::now();
    loop {
        let status = tokio::time::timeout(POLL, child.wait()).await;
        if supervision
            .stdout
            .metadata()
            .is_ok_and(|written| written.len() > MAX_STDOUT_BYTES)
        {
            return Exit::TooMuchOutput;
        }
        match status {
            Ok(Ok(status)) => {
                return Exit::Code(
                    status
                        .code()
                        .unwrap_or_else(|| 128 + status.signal().unwrap_or(0)),
                );
            }
            Ok(Err(_)) => return Exit::Interrupted,
            Err(_) if interrupt::is_urgent() => return Exit::Interrupted,
            Err(_) if started.elapsed() >= supervision.deadline => return Exit::TimedOut,
            Err(_) => {}
        }
    }
}

/// Runs a helper program that takes no input, and returns how it ended and its stdout.
pub fn capture(command: Command, deadline: Duration, flock: Option<&File>) -> (Finished, String) {
    let mut stdout = match tempfile::tempfile() {
        Ok(file) => file,
        Err(error) => {
            return (
                Finished::without_stderr(Exit::NotStarted(error.to_string())),
                String::new(),
            );
        }
    };
    let finished = supervise(
        command,
        &Supervision {
            stdin: b"",
            stdout: &stdout,
            deadline,
            flock,
        },
    );
    let mut bytes = Vec::new();
    if stdout.rewind().is_ok() {
        let _ = stdout.take(MAX_STDOUT_BYTES).read_to_end(&mut bytes);
    }
    (finished, String::from_utf8_lossy(&bytes).into_owned())
}
