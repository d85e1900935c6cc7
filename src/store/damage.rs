//! Finds state paths of the wrong type: a folder in place of a file, a file in place of a folder,
//! or a dangling symlink. The content of a file is validated by the code that owns it.

use std::fs::DirEntry;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use tracing::info;

use crate::ids;
use crate::sys::disk;

#[derive(Clone, Copy, PartialEq)]
enum PathKind {
    File,
    Folder,
}

/// How serious it would be to continue without a state file or folder.
#[derive(Clone, Copy, PartialEq)]
enum LossSeverity {
    /// Work, a budget cap or a privacy rule would be lost. The data may just be on a disk that is
    /// not mounted, so runs refuse to continue.
    Critical,
    /// Only data that can be rebuilt would be lost.
    Recoverable,
}

/// Returns the expected type of a name in the state folder, and the severity of losing it. `None`
/// for an unknown name, or one whose owner handles any file type.
#[rustfmt::skip]
fn expected(name: &str) -> Option<(PathKind, LossSeverity)> {
    Some(match name {
        "pending_reflections.jsonl" | "poison-reflections.jsonl" | "drain-cost.jsonl"
        => (PathKind::File, LossSeverity::Critical),
        "inflight" | "retired" | "hook-facts" | "cursors" | "hub"
        => (PathKind::Folder, LossSeverity::Critical),
        "status" | "logs" | "handoff" | "tidy" | "reflect-index" | "drain.lock.d"
        => (PathKind::Folder, LossSeverity::Recoverable),
        "settlement.json" | "spent.json" | "breaker.json" | "handoff.json" | "import.json"
        | "survey.json" | "session-starts.json" | "idle-state.json" | "last-event.json"
        | "quota-state.json" | "quota-deferred.json" | "errors.json" | "install.json"
        | "repositories.json" | "exports.json" | "handoff.lock"
        | "reflect-indexed.json" | "reflect-sidecars.json"
        | "retry-count.jsonl" | "writer-health.jsonl" | "seen-turns.jsonl"
        | "notes.sqlite" | "note-changes.jsonl"
        | "drain.last-run" | "drain.last-prune" | "drain.maintain-count"
        | "drain.flock" | "queue.flock" | "errors.lock"
        | "drain.log" | "idle.log" | "maintenance-watch.log"
        => (PathKind::File, LossSeverity::Recoverable),
        _ => return None,
    })
}

struct Damage {
    path: PathBuf,
    loss: LossSeverity,
    description: &'static str,
}

fn damage_of(entry: &DirEntry) -> Option<Damage> {
    let (kind, loss) = expected(entry.file_name().to_str()?)?;
    let mut found = entry.file_type().ok();
    if found?.is_symlink() {
        found = entry
            .path()
            .metadata()
            .ok()
            .map(|target| target.file_type());
    }
    let is = match (found, kind) {
        (None, _) => "a link that leads nowhere",
        (Some(found), PathKind::File) if found.is_dir() => "a folder, where a file should be",
        (Some(found), PathKind::Folder) if !found.is_dir() => "not a folder",
        _ => return None,
    };
    Some(Damage {
        path: entry.path(),
        loss,
        description: is,
    })
}

fn find(root: &Path) -> Result<Vec<Damage>> {
    Ok(disk::list(root)?.iter().filter_map(damage_of).collect())
}

fn fail_on_critical(found: &[Damage]) -> Result<()> {
    match found
        .iter()
        .find(|damage| damage.loss == LossSeverity::Critical)
    {
        Some(damage) => bail!("{} is {}", damage.path.display(), damage.description),
        None => Ok(()),
    }
}

/// Fails if there is damage that only the user can repair. Changes nothing.
pub fn check(root: &Path) -> Result<()> {
    fail_on_critical(&find(root)?)
}

/// Sets aside the damaged paths that are not essential, and then fails if [`check`] would.
pub fn repair(root: &Path) -> Result<()> {
    let found = find(root)?;
    for damage in &found {
        if damage.loss == LossSeverity::Recoverable {
            set_aside(&damage.path)?;
        }
    }
    fail_on_critical(&found)
}

/// Renames a damaged path by adding `.damaged`, so that the user can still inspect it.
pub(super) fn set_aside(path: &Path) -> Result<()> {
    let mut aside = path.with_added_extension("damaged");
    if aside.symlink_metadata().is_ok() {
        aside = path.with_added_extension(format!("damaged-{}", ids::new_id()));
    }
    info!(
        "{} is damaged; it is now {}",
        path.display(),
        aside.display()
    );
    disk::rename(path, &aside)
}

/// Sets aside a folder at `path`, so that a file can be renamed there. A rename replaces anything
/// but a folder.
pub(super) fn set_aside_if_folder(path: &Path) -> Result<()> {
    if path.is_dir() {
        set_aside(path)
    } else {
        Ok(())
    }
}
