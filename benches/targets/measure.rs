//! Runs a command, takes its time and memory from the kernel, and prints the table.

use std::fs;
use std::io::{BufRead, BufReader};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Stdio};
use std::time::Instant;

use anyhow::{Result, ensure};
use nix::libc;

const INSTANT_WRITER: &str = r#"#!/bin/sh
echo '{"type":"result","is_error":false,"num_turns":1,"result":"{\"actions\":[{\"action\":\"CREATE\",\"learning\":{\"title\":\"Rule '$$'\"}}]}"}'
"#;

/// Built apart, since `cargo bench` builds the binary with the tests' fault injection.
pub fn release_binary() -> Result<PathBuf> {
    if let Some(binary) = std::env::var_os("BENCH_BINARY") {
        return Ok(binary.into());
    }
    ensure!(
        Command::new(env!("CARGO"))
            .args(["build", "--profile", "dist", "--locked"])
            .status()?
            .success(),
        "the build failed"
    );
    Ok(Path::new(env!("CARGO_TARGET_TMPDIR")).with_file_name("dist/reflect-drain"))
}

/// A scratch home, whose `claude` answers at once.
pub struct Home {
    folder: tempfile::TempDir,
    pub binary: PathBuf,
}

impl Home {
    pub fn new(binary: &Path) -> Result<Self> {
        let home = Self {
            folder: tempfile::tempdir()?,
            binary: binary.to_owned(),
        };
        fs::write(home.path("claude"), INSTANT_WRITER)?;
        fs::set_permissions(home.path("claude"), PermissionsExt::from_mode(0o755))?;
        home.reset().map(|()| home)
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn queue(&self) -> PathBuf {
        self.path(".reflect/pending_reflections.jsonl")
    }

    pub fn reset(&self) -> Result<()> {
        for folder in [".reflect", ".learnings"] {
            let _ = fs::remove_dir_all(self.path(folder));
        }
        fs::create_dir(self.path(".reflect"))?;
        Ok(fs::write(
            self.path(".reflect/drain.toml"),
            "debounce_sec = 0\ndaily_max = 100000\ncalls_per_hour = 10000\ndaily_usd = 1000",
        )?)
    }

    pub fn debounce(&self) -> Result<()> {
        fs::remove_file(self.path(".reflect/drain.toml"))?;
        Ok(fs::write(
            self.path(".reflect/drain.last-run"),
            chrono::Utc::now().timestamp().to_string(),
        )?)
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(&self.binary);
        command
            .args(arguments)
            .env_clear()
            .env("HOME", self.folder.path())
            .env("PATH", self.folder.path());
        command
    }

    /// A run whose address space is capped at 1 GiB.
    pub fn capped_command(&self) -> Command {
        let mut command = Command::new("/bin/sh");
        command
            .args(["-c", "ulimit -v 1048576 && exec \"$0\""])
            .arg(&self.binary)
            .env_clear()
            .env("HOME", self.folder.path())
            .env("PATH", self.folder.path());
        command
    }

    /// The size of the state and the notes.
    pub fn disk_mb(&self) -> Result<f64> {
        let mut bytes = 0;
        for folder in [".reflect", ".learnings"] {
            for file in walkdir::WalkDir::new(self.path(folder)) {
                bytes += file?.metadata()?.len();
            }
        }
        Ok(bytes as f64 / 1e6)
    }

    pub fn expect_in_log(&self, words: &str) -> Result<()> {
        let log = fs::read_to_string(self.path(".reflect/drain.log"))?;
        ensure!(log.contains(words), "the log has no {words:?}");
        Ok(())
    }

    /// A run that did nothing would be fast too.
    pub fn expect(&self, outcome: &str, count: usize) -> Result<()> {
        let rows = BufReader::new(fs::File::open(self.path(".reflect/drain-cost.jsonl"))?)
            .lines()
            .map_while(Result::ok);
        let found = rows
            .filter(|row| row.contains(&format!("\"outcome\":\"{outcome}\"")))
            .count();
        ensure!(found == count, "{found} rows are {outcome}, not {count}");
        Ok(())
    }
}

/// What the figure in [`Usage::seconds`] stands for.
#[derive(Clone, Copy, Default)]
pub enum Unit {
    #[default]
    Time,
    Cpu,
    /// The figure is in megabytes.
    Size,
}

#[derive(Clone, Copy, Default)]
pub struct Usage {
    pub unit: Unit,
    pub seconds: f64,
    /// Children included.
    pub cpu_seconds: f64,
    pub peak_mb: f64,
    pub disk_mb: f64,
}

impl Usage {
    pub fn of_seconds(seconds: f64) -> Self {
        Self {
            seconds,
            ..Self::default()
        }
    }

    pub fn of_bytes(bytes: usize) -> Self {
        Self {
            unit: Unit::Size,
            seconds: bytes as f64 / 1e6,
            ..Self::default()
        }
    }

    pub fn as_disk(self) -> Self {
        Self {
            unit: Unit::Size,
            seconds: self.disk_mb,
            ..self
        }
    }

    pub fn as_cpu(self) -> Self {
        Self {
            unit: Unit::Cpu,
            seconds: self.cpu_seconds,
            ..self
        }
    }

    fn shown(self) -> String {
        let thousandths = self.seconds * 1000.0;
        match self.unit {
            Unit::Time if self.seconds >= 1.0 => format!("{:.1} s", self.seconds),
            Unit::Time => format!("{thousandths:.1} ms"),
            Unit::Cpu => format!("{thousandths:.1} ms of CPU"),
            Unit::Size => format!("{thousandths:.0} kB"),
        }
    }
}

pub fn once(command: &mut Command) -> Result<Usage> {
    // Cargo's library path would slow down the start of any baseline.
    command.env_remove("LD_LIBRARY_PATH").stdout(Stdio::null());
    let started = Instant::now();
    let pid = command.spawn()?.id().cast_signed();
    let (status, usage) = reap(pid, started);
    ensure!(status == 0, "{command:?} failed");
    Ok(usage)
}

/// Waits for a child, and returns its status with what it has used.
pub fn reap(pid: i32, started: Instant) -> (i32, Usage) {
    let mut status = 0;
    // SAFETY: `rusage` is plain numbers, and both pointers are valid for the call.
    let usage = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        libc::wait4(pid, &mut status, 0, &mut usage);
        usage
    };
    let seconds = started.elapsed().as_secs_f64();
    let cpu_seconds = [usage.ru_utime, usage.ru_stime]
        .iter()
        .map(|time| time.tv_sec as f64 + time.tv_usec as f64 / 1e6)
        .sum();
    let unit = if cfg!(target_os = "macos") {
        1.0
    } else {
        1024.0
    };
    let usage = Usage {
        unit: Unit::Time,
        seconds,
        cpu_seconds,
        peak_mb: usage.ru_maxrss as f64 * unit / 1e6,
        disk_mb: 0.0,
    };
    (status, usage)
}

/// The median of each, taken in turns after one run of each to warm the caches.
pub fn compare(
    runs: usize,
    mut one: impl FnMut() -> Result<Usage>,
    mut other: impl FnMut() -> Result<Usage>,
) -> Result<(Usage, Usage)> {
    nix::unistd::sync();
    let pairs = (0..=runs)
        .map(|_| Ok((one()?, other()?)))
        .collect::<Result<Vec<_>>>()?;
    let median = |mut all: Vec<Usage>| {
        all.sort_by(|a, b| a.seconds.total_cmp(&b.seconds));
        Usage {
            peak_mb: all.iter().map(|usage| usage.peak_mb).fold(0.0, f64::max),
            ..all[all.len() / 2]
        }
    };
    let (ones, others) = pairs.into_iter().skip(1).unzip();
    Ok((median(ones), median(others)))
}

#[derive(Clone, Copy)]
pub enum Target {
    None,
    /// Times the baseline.
    AtMost(f64),
}

pub struct Report {
    missed: usize,
    facts: Vec<String>,
}

impl Report {
    pub fn start() -> Self {
        println!("| What | Takes | Compared with | Which takes | Ratio | Target | Peak memory |");
        println!("|---|--:|---|--:|--:|--:|--:|");
        Self {
            missed: 0,
            facts: Vec::new(),
        }
    }

    pub fn row(
        &mut self,
        name: &str,
        ours: Usage,
        baseline_name: &str,
        baseline: Usage,
        target: Target,
        memory_mb: Option<f64>,
    ) {
        let ratio = ours.seconds / baseline.seconds;
        let (limit, is_slow) = match target {
            Target::None => (String::new(), false),
            Target::AtMost(limit) => (
                format!("≤ {}", (limit * 1000.0).round() / 1000.0),
                ratio > limit,
            ),
        };
        let is_large = memory_mb.is_some_and(|limit| ours.peak_mb > limit);
        self.missed += usize::from(is_slow) + usize::from(is_large);
        let mark = |is_missed| if is_missed { " MISSED" } else { "" };
        let mut memory = String::new();
        if ours.peak_mb > 0.0 {
            memory = format!("{:.0} MB{}", ours.peak_mb, mark(is_large));
        }
        println!(
            "| {name} | {} | {baseline_name} | {} | {ratio:.3} | {limit}{} | {memory} |",
            ours.shown(),
            baseline.shown(),
            mark(is_slow)
        );
    }

    /// A figure that has no baseline, to be printed below the table.
    pub fn fact(&mut self, sentence: String) {
        self.facts.push(sentence);
    }

    pub fn finish(self) -> ExitCode {
        for fact in &self.facts {
            println!("\n{fact}");
        }
        println!("\nTargets missed: {}", self.missed);
        ExitCode::from(u8::from(self.missed > 0))
    }
}
