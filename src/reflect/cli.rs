//! Runs reflect's CLI and checks its output, since it exits 0 after most failures.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Result, bail};
use tracing::info;

use crate::config::Settings;
use crate::config::nested::mark_nested;
use crate::scrub::Scrubber;
use crate::sys::child::{self, Exit};
use crate::sys::text;

/// The phrases, in lower case, with which reflect reports that indexing failed.
const INDEXING_FAILURES: [&str; 2] = ["batch indexing error", "graph indexing failed"];
const GRAPH_MISSING: [&str; 5] = [
    "[graph]",
    "no module named",
    "not installed",
    "missing dependenc",
    "dependencies not",
];

/// reflect's executable, with what is needed to run it.
pub struct ReflectCli<'a> {
    pub settings: &'a Settings,
    pub scrubber: &'a Scrubber,
    pub program: PathBuf,
    pub flock: &'a File,
}

/// The result of running reflect's CLI: how it exited, and its scrubbed output in lower case.
pub struct ReflectOutput {
    exit: Exit,
    deadline: Duration,
    output: String,
}

impl ReflectCli<'_> {
    pub fn run(&self, arguments: &[&Path], deadline: Duration) -> ReflectOutput {
        let mut command = Command::new(&self.program);
        command
            .args(arguments)
            .env(
                "GLOBAL_LEARNINGS_PATH",
                &self.settings.global_learnings_path,
            )
            .current_dir("/");
        mark_nested(&mut command);
        let (finished, stdout) = child::capture(command, deadline, Some(self.flock));
        let said = self
            .scrubber
            .clean(&format!("{stdout}\n{}", finished.stderr));
        if !said.trim().is_empty() {
            info!("  reflect: {}", text::tail(said.trim(), 2000));
        }
        // reflect wraps its output to the width of a terminal, so the lines are joined.
        ReflectOutput {
            exit: finished.exit,
            deadline,
            output: text::one_line(&said).to_lowercase(),
        }
    }
}

impl ReflectOutput {
    /// Fails unless reflect exited with code 0.
    pub fn require_success(&self) -> Result<()> {
        match &self.exit {
            Exit::Code(0) => Ok(()),
            Exit::Code(code) => bail!("exit {code}"),
            Exit::TimedOut => bail!("no end after {}s", self.deadline.as_secs()),
            Exit::NotStarted(reason) => bail!("{reason}"),
            Exit::Interrupted | Exit::TooMuchOutput => bail!("it was stopped"),
        }
    }

    pub fn failed_to_index(&self) -> bool {
        INDEXING_FAILURES
            .iter()
            .any(|words| self.output.contains(words))
    }

    /// Whether reflect failed because it was installed without the `[graph]` extra, which builds
    /// the index.
    pub fn lacks_graph(&self) -> bool {
        let has_failed = self.require_success().is_err() || self.failed_to_index();
        // reflect's error comes last, after any note titles that it has listed.
        let end = text::tail(&self.output, 400);
        has_failed && GRAPH_MISSING.iter().any(|words| end.contains(words))
    }
}
