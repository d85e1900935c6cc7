//! Runs reflect's CLI, and reads what it says: it exits 0 after most faults.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Result, bail};
use tracing::info;

use crate::app::App;
use crate::base::child::{self, Exit};
use crate::base::text;
use crate::writer::process::mark_nested;

/// In lower case.
const INDEXING_FAILURES: [&str; 2] = ["batch indexing error", "graph indexing failed"];
const GRAPH_MISSING: [&str; 5] = [
    "[graph]",
    "no module named",
    "not installed",
    "missing dependenc",
    "dependencies not",
];

pub struct Cli<'a> {
    pub app: &'a App,
    pub program: PathBuf,
    pub flock: &'a File,
}

/// How a run ended, and all that it printed, in lower case.
pub struct Ran {
    exit: Exit,
    deadline: Duration,
    said: String,
}

impl Cli<'_> {
    pub fn run(&self, arguments: &[&Path], deadline: Duration) -> Ran {
        let mut command = Command::new(&self.program);
        command
            .args(arguments)
            .env(
                "GLOBAL_LEARNINGS_PATH",
                &self.app.settings().global_learnings_path,
            )
            .current_dir("/");
        mark_nested(&mut command);
        let (finished, stdout) = child::capture(command, deadline, Some(self.flock));
        let said = self
            .app
            .scrubber
            .clean(&format!("{stdout}\n{}", finished.stderr));
        if !said.trim().is_empty() {
            info!("  reflect: {}", text::tail(said.trim(), 2000));
        }
        // It wraps its lines to the width of a terminal.
        Ran {
            exit: finished.exit,
            deadline,
            said: text::one_line(&said).to_lowercase(),
        }
    }
}

impl Ran {
    /// Any exit code but 0 is an error.
    pub fn exited_well(&self) -> Result<()> {
        match &self.exit {
            Exit::Code(0) => Ok(()),
            Exit::Code(code) => bail!("exit {code}"),
            Exit::TimedOut => bail!("no end after {}s", self.deadline.as_secs()),
            Exit::NotStarted(reason) => bail!("{reason}"),
            Exit::Interrupted | Exit::Flooded => bail!("it was stopped"),
        }
    }

    pub fn failed_to_index(&self) -> bool {
        INDEXING_FAILURES
            .iter()
            .any(|words| self.said.contains(words))
    }

    /// Whether it failed since it was installed without the extra that builds the index.
    pub fn lacks_graph(&self) -> bool {
        let has_failed = self.exited_well().is_err() || self.failed_to_index();
        // Its complaint comes last, after any titles that it has listed.
        let end = text::tail(&self.said, 400);
        has_failed && GRAPH_MISSING.iter().any(|words| end.contains(words))
    }
}
