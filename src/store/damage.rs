//! Finds state paths of the wrong type: a folder in place of a file, a file in place of a folder,
//! or a dangling symlink. The content of a file is validated by the code that owns it.

use std::fs::DirEntry;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use tracing::info;

use crate::ids;
use crate::sys::disk;

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    File,
    Folder,
}

/// How serious it would be to continue without a state file or folder.
#[derive(Clone, Copy, PartialEq)]
enum Loss {
    /// Work, a budget cap or a privacy rule would be lost. The data may just be on a disk that is
    /// not mounted, so runs refuse to continue.
    Grave,
    /// Only data that can be rebuilt would be lost.
    Slight,
}

/// Returns the expected type of a name in the state folder, and the severity of losing it. `None`
/// for an unknown name, or one whose owner handles any file type.
#[rustfmt::skip]
fn expected(name: &str) -> Option<(Kind, Loss)> {
    Some(match name {
        "pending_reflections.jsonl" | "poison-reflections.jsonl" | "drain-cost.jsonl"
        => (Kind::File, Loss::Grave),
        "inflight" | "retired" | "hook-facts" | "cursors" | "hub"
        => (Kind::Folder, Loss::Grave),
        "status" | "contexts" | "logs" | "handoff" | "tidy" | "reflect-index" | "drain.lock.d"
        => (Kind::Folder, Loss::Slight),
        "settlement.json" | "spent.json" | "breaker.json" | "handoff.json" | "import.json"
        | "survey.json" | "session-starts.json" | "idle-state.json" | "last-event.json"
        | "quota-state.json" | "quota-deferred.json" | "errors.json" | "install.json"
        | "repositories.json" | "exports.json" | "handoff.lock"
        | "reflect-indexed.json" | "reflect-sidecars.json"
        | "retry-count.jsonl" | "writer-health.jsonl" | "seen-turns.jsonl"
        | "notes.index" | "notes.catalog" | "notes.vectors"
        | "drain.last-run" | "drain.last-prune" | "drain.maintain-count"
        | "drain.flock" | "queue.flock" | "status.flock" | "errors.lock"
        | "drain.log" | "idle.log" | "maintenance-watch.log"
        => (Kind::File, Loss::Slight),
        _ => return None,
    })
}

struct Damage {
    path: PathBuf,
    loss: Loss,
    is: &'static str,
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
        (Some(found), Kind::File) if found.is_dir() => "a folder, where a file should be",
        (Some(found), Kind::Folder) if !found.is_dir() => "not a folder",
        _ => return None,
    };
    Some(Damage {
        path: entry.path(),
        loss,
        is,
    })
}

fn find(root: &Path) -> Result<Vec<Damage>> {
    Ok(disk::list(root)?.iter().filter_map(damage_of).collect())
}

fn refuse_grave(found: &[Damage]) -> Result<()> {
    match found.iter().find(|damage| damage.loss == Loss::Grave) {
        Some(damage) => bail!("{} is {}", damage.path.display(), damage.is),
        None => Ok(()),
    }
}

/// Fails if there is damage that only the user can repair. Changes nothing.
pub fn check(root: &Path) -> Result<()> {
    refuse_grave(&find(root)?)
}

/// Sets aside the damaged paths that are not essential, and then fails if [`check`] would.
pub fn repair(root: &Path) -> Result<()> {
    let found = find(root)?;
    for damage in &found {
        if damage.loss == Loss::Slight {
            set_aside(&damage.path)?;
        }
    }
    refuse_grave(&found)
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
pub(super) fn make_way(path: &Path) -> Result<()> {
    if path.is_dir() {
        set_aside(path)
    } else {
        Ok(())
    }
}
