//! The hand-off: passes notes that are already safe on disk to reflect, where it is installed. The
//! pending hand-off is kept in the state folder, so a failure here never causes another call to the
//! writer.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use tracing::info;

use super::cli::ReflectCli;
use super::graph::GraphFile;
use super::hazards;
use super::index_backup::IndexBackup;
use crate::config::{Config, Settings};
use crate::notes::file::note::Note;
use crate::notes::file::render;
use crate::notes::index::Index;
use crate::notes::learn::draft::file_stem;
use crate::notes::{Notebook, sidecar_of};
use crate::scrub::Scrubber;
use crate::store::State;
use crate::store::drain_lock::DrainLock;
use crate::store::errors::finding::Severity;
use crate::store::errors::kind::{ClearedBy, ErrorKind};
use crate::store::handoff::{Handoff, HandoffFiles, Indexed, NoGraph, Reindex, reflect_cli};
use crate::store::journal::QueueLock;
use crate::store::stamps::NumberFile;
use crate::sys::{clock, disk, interrupt};

const ADD_DEADLINE: Duration = Duration::from_secs(60);

/// The number of failed runs after which the hand-off is retried only for a new or retired note.
pub const MAX_FAILURES: u64 = 5;

/// Whether a run should try the hand-off: one is pending, it has not failed too often, and reflect
/// is installed.
pub fn is_due(config: &Config, handoff_files: &HandoffFiles) -> bool {
    pending_with_retries_left(handoff_files).is_some() && reflect_cli(config).is_some()
}

fn pending_with_retries_left(files: &HandoffFiles) -> Option<Handoff> {
    files.pending().filter(|owed| owed.failures < MAX_FAILURES)
}

struct Reflect<'a> {
    settings: &'a Settings,
    state: &'a State,
    notebook: &'a Notebook,
    cli: ReflectCli<'a>,
}

/// Runs `reflect add` for each pending note, and then `reflect reindex`. What fails stays pending.
pub fn deliver(
    config: &Config,
    state: &State,
    notebook: &Notebook,
    scrubber: &Scrubber,
    drain_lock: &DrainLock,
) -> Result<()> {
    let files = &state.handoff;
    if !is_due(config, &state.handoff) {
        return Ok(());
    }
    // A note's move is recorded before it is made. Holding the lock ensures that both are done.
    let lock = QueueLock::take(state)?;
    let (Some(owed), Some(program)) = (pending_with_retries_left(files), reflect_cli(config))
    else {
        return Ok(());
    };
    // An error in reading or writing the notes folder is ignored here, and reported elsewhere.
    let has_mended = hazards::repair_notes(notebook, files, &lock).unwrap_or(false);
    drop(lock);

    let reflect = Reflect {
        settings: &config.settings,
        state,
        notebook,
        cli: ReflectCli {
            settings: &config.settings,
            scrubber,
            program,
            flock: drain_lock.flock(),
        },
    };
    let was_changed = has_mended || reflect.has_stale_copies();
    let mut left = reflect.add_all(&owed);
    if was_changed {
        left.reindex = Reindex::Forced;
    }
    // An incremental reindex gives a note that was not added another note's entities.
    let waits_for_adds = !left.notes.is_empty() && left.reindex != Reindex::Forced;
    if config.settings.skip_reindex {
        left.reindex = Reindex::None;
    } else if !interrupt::requested() && !waits_for_adds {
        left.reindex = reflect.reindex(left.reindex)?;
    }
    if !interrupt::requested() {
        left.failures += 1;
    }

    let lock = QueueLock::take(state)?;
    // The user may have accepted or retired a note meanwhile.
    if let Some(latest) = files.pending()
        && latest != owed
    {
        let added = latest.notes.difference(&owed.notes);
        left.notes.extend(added.cloned());
        left.reindex = left.reindex.max(latest.reindex);
    }
    if left.is_empty() {
        state.errors.clear_cured(ClearedBy::Handoff);
    }
    files.save(&left, &lock)
}

/// Returns the folders that hold reflect's index or a copy of it, or of a note on its way there. A forced
/// reindex makes up for all that they hold.
pub fn index_folders(settings: &Settings, files: &HandoffFiles) -> [PathBuf; 4] {
    let backup = IndexBackup {
        index: GraphFile::of(settings).folder().to_owned(),
        copy: files.index_copy.clone(),
    };
    [
        backup.partial(),
        backup.copy,
        backup.index,
        files.folder.clone(),
    ]
}

/// Counts a reindexing run, and returns whether the graph is due for cleaning, as it is once in
/// `every` runs.
fn graph_cleaning_is_due(counter: &NumberFile, every: u64) -> Result<bool> {
    let runs = counter.read().unwrap_or(0).max(0).saturating_add(1);
    let is_due = runs.unsigned_abs() >= every;
    counter.write(if is_due { 0 } else { runs })?;
    Ok(is_due)
}

impl Reflect<'_> {
    /// Whether a note that reflect has indexed was since changed or moved, for example by reflect's
    /// own browser. Only a forced reindex removes the old copy from the index.
    fn has_stale_copies(&self) -> bool {
        let Some(mut indexed) = self.state.handoff.indexed.load() else {
            return false;
        };
        for card in Index::open(self.notebook).iter().flat_map(Index::cards) {
            indexed.stamps.remove(&card.stamp);
        }
        !indexed.stamps.is_empty()
    }

    /// Runs `reflect add` for each pending note. Returns the part of the hand-off that is still
    /// pending.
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
                    self.raise(Severity::Error, ErrorKind::HandoffFail, &message);
                }
            }
        }
        left
    }

    /// Runs `reflect add` for one note. Returns the kind of reindex that the note needs afterwards.
    fn add(&self, stem: &str) -> Result<Reindex> {
        // `add` writes its copy over the note, which would undo a change that came in between.
        let _adding = self.state.handoff.lock_reflect_add()?;
        let path = self.notebook.documents().join(format!("{stem}.md"));
        let Ok(note) = Note::read(&path) else {
            return Ok(Reindex::Forced);
        };
        // `reindex` will report this note as an error, and will not run reflect.
        if render::breaks_reflect(&note) {
            return Ok(Reindex::Forced);
        }
        // `add` names its copy by the content, so a note that was edited would be stored twice.
        if file_stem(note.title(), note.body()) != stem || !sidecar_of(&path).exists() {
            return Ok(Reindex::Forced);
        }

        // `add` crashes if its source is also its destination, so it is given a copy.
        let folder = self.state.handoff.folder.clone();
        let copy = folder.join(format!("{stem}.md"));
        disk::create_folder(&folder)?;
        disk::overwrite(&copy, note.text.as_bytes())?;
        disk::overwrite(&sidecar_of(&copy), &fs::read(sidecar_of(&path))?)?;

        // `add` can exit 0 having done nothing. The note exists already, so only its modification
        // time shows whether `add` wrote it.
        let earlier = fs::metadata(&path)?.modified()? - Duration::from_secs(2);
        File::open(&path)?.set_modified(earlier)?;
        let before = fs::metadata(&path)?.modified()?;
        let [add, force, entities] = ["add", "--force", "--entities"].map(Path::new);
        let ran = self.cli.run(
            &[add, force, &copy, entities, &sidecar_of(&copy)],
            ADD_DEADLINE,
        );
        let touched = fs::metadata(&path)
            .and_then(|file| file.modified())
            .is_ok_and(|after| after != before);
        // `add` copies in place, so a failure midway leaves the note truncated.
        let stored = fs::read(&path).unwrap_or_default();
        let is_cut = stored.len() < note.text.len() && note.text.as_bytes().starts_with(&stored);
        if is_cut && ran.require_success().is_err() {
            disk::replace_through_links(&path, note.text.as_bytes())?;
        }
        disk::remove(&folder)?;
        // Without the `[graph]` extra, `add` only stores the file, which is already in place. The
        // reindex will report the missing extra.
        if ran.lacks_graph() {
            return Ok(Reindex::Incremental);
        }
        ran.require_success()?;
        anyhow::ensure!(touched, "it exited 0 and stored nothing");
        Ok(if ran.failed_to_index() {
            Reindex::Forced
        } else {
            Reindex::Incremental
        })
    }

    /// Runs `reflect reindex`. Returns the reindex that is still pending: `Reindex::None`, or
    /// `kind` if it failed.
    fn reindex(&self, kind: Reindex) -> Result<Reindex> {
        let files = &self.state.handoff;
        let graph = GraphFile::of(self.settings);
        let copy = IndexBackup {
            index: graph.folder().to_owned(),
            copy: files.index_copy.clone(),
        };
        // A run that was killed during a rebuild may have left a backup of the index.
        copy.restore()?;
        let index = Index::open(self.notebook)?;
        let cards = hazards::indexed(&index, self.notebook);
        if let Some(card) = cards.iter().find(|card| card.breaks_reflect) {
            let file = index.path(card);
            let message = format!(
                "reflect crashes on `[/` in a title, and on `<|`; take that out of {}",
                file.display()
            );
            return Ok(self.fail(kind, &message));
        }
        let read = Indexed {
            stamps: cards.iter().map(|card| card.stamp).collect(),
        };
        drop(index);
        self.maintain_graph(&graph)?;

        let mut arguments = vec![Path::new("reindex")];
        // An index that was never built lacks the entities of the notes that came meanwhile.
        if kind == Reindex::Forced || files.no_graph.exists() {
            if let Err(error) = copy.save() {
                return Ok(self.fail(kind, &format!("reflect's index cannot be saved: {error:#}")));
            }
            // With no note to read, reflect stops before it clears its index.
            if read.stamps.is_empty() {
                copy.empty_index()?;
            }
            info!("running reflect reindex (forced)");
            arguments.push(Path::new("--force"));
        } else {
            info!("running reflect reindex (incremental)");
        }
        let ran = self.cli.run(&arguments, self.settings.reindex_timeout);
        if ran.require_success().is_ok() && !ran.failed_to_index() {
            info!("reindex OK");
            copy.discard()?;
            files.indexed.save(&read)?;
            files.no_graph.remove()?;
            self.state
                .errors
                .clear_resolved(|_, kind| kind == ErrorKind::NoGraph);
            return Ok(Reindex::None);
        }

        copy.restore()?;
        if ran.lacks_graph() {
            self.warn_once_of_missing_graph()?;
            return Ok(Reindex::None);
        }
        let Err(error) = ran.require_success() else {
            return Ok(self.fail(
                kind,
                "reflect reindex exited 0, and says that indexing failed",
            ));
        };
        info!("  reflect reindex: {error}");
        info!("reindex returned non-zero (continuing; not fatal)");
        Ok(self.fail(kind, "reflect reindex non-zero exit"))
    }

    /// Logs and records why a reindex failed. Returns `kind`, which stays pending.
    fn fail(&self, kind: Reindex, message: &str) -> Reindex {
        info!("  {message}");
        self.raise(Severity::Error, ErrorKind::ReindexFail, message);
        kind
    }

    fn raise(&self, severity: Severity, kind: ErrorKind, message: &str) {
        let errors = &self.state.errors;
        errors.raise(severity, kind, message, self.cli.scrubber);
    }

    fn warn_once_of_missing_graph(&self) -> Result<()> {
        let said = &self.state.handoff.no_graph;
        if said.exists() {
            return Ok(());
        }
        let message = "reflect is installed without its [graph] extra, so it builds no index";
        info!("{message}");
        self.raise(Severity::Warn, ErrorKind::NoGraph, message);
        said.save(&NoGraph {
            since: clock::now(),
        })
    }

    /// Repairs the graph file, and cleans it once in `maintain_every` runs.
    fn maintain_graph(&self, graph: &GraphFile) -> Result<()> {
        if graph.repair().is_ok() {
            info!("graphml validated/repaired OK");
        } else {
            info!("graphml corrupt + unrepairable; reindex may need --force rebuild");
            let message = "graphml unrepairable by truncate; full rebuild advised";
            self.raise(Severity::Warn, ErrorKind::GraphCorrupt, message);
        }
        if let Some(every @ 1..) = self.settings.maintain_every
            && graph_cleaning_is_due(&self.state.reindex_runs, every)?
        {
            info!("graph maintenance due (every {every} drains); running --maintain sweep");
            match graph.clean() {
                Ok(()) => info!("graph maintenance OK"),
                Err(_) => info!("graph maintenance non-zero (continuing; not fatal)"),
            }
        }
        Ok(())
    }
}
