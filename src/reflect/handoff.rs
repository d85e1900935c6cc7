//! Tells reflect, where it is installed, about notes that are already safe on disk. What it has not
//! been told is kept in the state folder, so a failure here never calls the writer again.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Result, bail};
use tracing::info;

use super::graph::Graph;
use crate::app::App;
use crate::base::child::{self, Exit};
use crate::base::{disk, interrupt, platform, text};
use crate::config::Config;
use crate::model::error_kind::{Cure, ErrorKind};
use crate::model::finding::Severity;
use crate::model::handoff::{Handoff, Reindex};
use crate::notes::draft::file_stem;
use crate::notes::note::Note;
use crate::notes::sidecar_of;
use crate::state::drain_lock::DrainLock;
use crate::state::handoff::Outbox;
use crate::state::journal::QueueLock;
use crate::state::stamps::NumberFile;
use crate::writer::process::mark_nested;

const ADD_DEADLINE: Duration = Duration::from_secs(60);

/// After this many runs, only a new note or a retired one starts another try.
pub const MAX_FAILURES: u64 = 5;

/// reflect's CLI, if it is installed and this is no sandbox.
pub fn reflect_cli(config: &Config) -> Option<PathBuf> {
    if config.flags.sandbox.is_some() {
        return None;
    }
    let local = platform::home().join(".local/bin");
    let path = format!("{}:{}", platform::search_path(), local.display());
    let find = |name: &str| platform::find_program(name, path.trim_start_matches(':'));
    match &config.settings.reflect_bin {
        Some(chosen) => find(chosen),
        None => find("plugly-reflect-memory").or_else(|| find("reflect")),
    }
}

/// What reflect is owed so far; `None` where it is not in use.
pub fn owed(app: &App) -> Option<Handoff> {
    reflect_cli(&app.config)?;
    Some(app.state.outbox.pending().unwrap_or_default())
}

/// Whether a run should try to deliver.
pub fn is_owed(app: &App) -> bool {
    worth_trying(&app.state.outbox).is_some() && reflect_cli(&app.config).is_some()
}

fn worth_trying(outbox: &Outbox) -> Option<Handoff> {
    outbox.pending().filter(|owed| owed.failures < MAX_FAILURES)
}

struct Reflect<'a> {
    app: &'a App,
    program: PathBuf,
    flock: &'a File,
}

/// Adds the notes that reflect is owed and has it reindex. What fails stays owed.
pub fn deliver(app: &App, drain_lock: &DrainLock) -> Result<()> {
    let outbox = &app.state.outbox;
    if !is_owed(app) {
        return Ok(());
    }
    // A note's move is recorded before it is made. Under the lock, both are done.
    let lock = QueueLock::take(&app.state)?;
    let (Some(owed), Some(program)) = (worth_trying(outbox), reflect_cli(&app.config)) else {
        return Ok(());
    };
    drop(lock);

    let reflect = Reflect {
        app,
        program,
        flock: drain_lock.flock(),
    };
    let mut left = reflect.add_all(&owed);
    if app.settings().skip_reindex {
        left.reindex = Reindex::None;
    } else if !interrupt::requested() {
        left.reindex = reflect.reindex(left.reindex)?;
    }
    if !interrupt::requested() {
        left.failures += 1;
    }

    let lock = QueueLock::take(&app.state)?;
    // A person may have accepted or retired a note meanwhile.
    if let Some(latest) = outbox.pending()
        && latest != owed
    {
        let added = latest.notes.difference(&owed.notes);
        left.notes.extend(added.cloned());
        left.reindex = left.reindex.max(latest.reindex);
    }
    if left.is_empty() {
        app.clear(Cure::Handoff);
    }
    outbox.save(&left, &lock)
}

/// Counts a reindexing run, and says whether it is the one in `every` that sweeps the graph.
fn graph_sweep_is_due(counter: &NumberFile, every: u64) -> Result<bool> {
    let runs = counter.read().unwrap_or(0).max(0).saturating_add(1);
    let is_due = runs.unsigned_abs() >= every;
    counter.write(if is_due { 0 } else { runs })?;
    Ok(is_due)
}

impl Reflect<'_> {
    /// Returns what is still owed.
    fn add_all(&self, owed: &Handoff) -> Handoff {
        let mut left = owed.clone();
        for stem in &owed.notes {
            if interrupt::requested() {
                break;
            }
            match self.add(stem) {
                Ok(needed) => {
                    left.notes.remove(stem);
                    left.reindex = left.reindex.max(needed);
                }
                Err(error) => {
                    info!("reflect add failed for {stem}: {error:#}");
                    let message = format!("reflect add failed: {error:#}");
                    self.app
                        .raise(Severity::Error, ErrorKind::HandoffFail, &message);
                }
            }
        }
        // Reindexing a note that was not added gives it another note's entities.
        if !left.notes.is_empty() {
            left.reindex = Reindex::Forced;
        }
        left
    }

    /// Runs reflect's CLI and logs what it says. Any exit code but 0 is an error.
    fn run(&self, arguments: &[&Path], deadline: Duration) -> Result<()> {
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
        match finished.exit {
            Exit::Code(0) => Ok(()),
            Exit::Code(code) => bail!("exit {code}"),
            Exit::TimedOut => bail!("no end after {}s", deadline.as_secs()),
            Exit::NotStarted(reason) => bail!("{reason}"),
            Exit::Interrupted | Exit::Flooded => bail!("it was stopped"),
        }
    }

    /// Returns the reindex that the note needs afterwards.
    fn add(&self, stem: &str) -> Result<Reindex> {
        let path = self.app.notebook.documents().join(format!("{stem}.md"));
        let Ok(note) = Note::read(&path) else {
            return Ok(Reindex::Forced);
        };
        // `add` names its copy by the content, so a note that was edited would be stored twice.
        if file_stem(note.title(), note.body()) != stem || !sidecar_of(&path).exists() {
            return Ok(Reindex::Forced);
        }

        // It also crashes on a source that is its own destination.
        let folder = self.app.state.outbox.folder.clone();
        let copy = folder.join(format!("{stem}.md"));
        disk::create_folder(&folder)?;
        disk::overwrite(&copy, note.text.as_bytes())?;
        disk::overwrite(&sidecar_of(&copy), &fs::read(sidecar_of(&path))?)?;

        // And it can exit 0 having done nothing. The file is there already, so only its time tells.
        let earlier = fs::metadata(&path)?.modified()? - Duration::from_secs(2);
        File::open(&path)?.set_modified(earlier)?;
        let before = fs::metadata(&path)?.modified()?;
        let [add, force, entities] = ["add", "--force", "--entities"].map(Path::new);
        let ran = self.run(
            &[add, force, &copy, entities, &sidecar_of(&copy)],
            ADD_DEADLINE,
        );
        let touched = fs::metadata(&path)
            .and_then(|file| file.modified())
            .is_ok_and(|after| after != before);
        // It copies in place, so a failure midway leaves part of the note.
        let stored = fs::read(&path).unwrap_or_default();
        let is_cut = stored.len() < note.text.len() && note.text.as_bytes().starts_with(&stored);
        if is_cut && ran.is_err() {
            disk::replace_through_links(&path, note.text.as_bytes())?;
        }
        disk::remove(&folder)?;
        ran?;
        anyhow::ensure!(touched, "it exited 0 and stored nothing");
        Ok(Reindex::Incremental)
    }

    /// Returns the reindex that is still owed: none, or the same if it failed.
    fn reindex(&self, kind: Reindex) -> Result<Reindex> {
        self.tend_graph()?;
        let mut arguments = vec![Path::new("reindex")];
        if kind == Reindex::Forced {
            info!("running reflect reindex (forced)");
            arguments.push(Path::new("--force"));
        } else {
            info!("running reflect reindex (incremental)");
        }
        let Err(error) = self.run(&arguments, self.app.settings().reindex_timeout) else {
            info!("reindex OK");
            return Ok(Reindex::None);
        };
        info!("  reflect reindex: {error}");
        info!("reindex returned non-zero (continuing; not fatal)");
        let message = "reflect reindex non-zero exit";
        self.app
            .raise(Severity::Error, ErrorKind::ReindexFail, message);
        Ok(kind)
    }

    /// Repairs the graph file, and now and then sweeps it.
    fn tend_graph(&self) -> Result<()> {
        let graph = Graph::of(self.app.settings());
        if graph.repair().is_ok() {
            info!("graphml validated/repaired OK");
        } else {
            info!("graphml corrupt + unrepairable; reindex may need --force rebuild");
            self.app.raise(
                Severity::Warn,
                ErrorKind::GraphCorrupt,
                "graphml unrepairable by truncate; full rebuild advised",
            );
        }
        if let Some(every @ 1..) = self.app.settings().maintain_every
            && graph_sweep_is_due(&self.app.state.reindex_runs, every)?
        {
            info!("graph maintenance due (every {every} drains); running --maintain sweep");
            match graph.sweep() {
                Ok(()) => info!("graph maintenance OK"),
                Err(_) => info!("graph maintenance non-zero (continuing; not fatal)"),
            }
        }
        Ok(())
    }
}
