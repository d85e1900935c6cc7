//! Lists the note files, each with a stamp: a hash of its metadata that detects changes.
//!
//! With thousands of notes this is most of the time that a search or a recall takes. So each file
//! is accessed by name relative to its open folder: building and resolving a whole path for each
//! note and each sidecar, as `walkdir` does, is too slow.

use nix::fcntl::{AT_FDCWD, AtFlags};
use std::collections::HashMap;
use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};
use std::os::fd::{AsFd, BorrowedFd};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use nix::sys::stat::fstatat;

use super::sync_copies;
use crate::notes::FORGOTTEN;
use crate::sys::{disk, threads};

/// The number of files in a folder from which two threads compute the stamps.
const MANY_FILES: usize = 400;

/// A folder and the names of the Markdown files directly in it.
pub(super) struct Folder {
    path: PathBuf,
    names: Vec<OsString>,
}

/// Hashes a value. The result is stable across runs of one build, but not between builds.
pub fn hash(value: impl Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(value)
}

/// Lists `tops` and their subfolders recursively. Follows symlinks, and skips hidden files and
/// folders.
pub(super) fn list(tops: &[PathBuf]) -> Result<Vec<Folder>> {
    let mut folders = Vec::new();
    for top in tops {
        add_folder(top, &mut folders)?;
    }
    Ok(folders)
}

fn add_folder(path: &Path, folders: &mut Vec<Folder>) -> Result<()> {
    let cannot_read = || disk::cannot_read(path);
    let Some(entries) = disk::optional(fs::read_dir(path)).with_context(cannot_read)? else {
        return Ok(());
    };
    let mut names = Vec::new();
    for entry in entries {
        let entry = entry.with_context(cannot_read)?;
        let name = entry.file_name();
        if name.as_encoded_bytes().starts_with(b".") && name != FORGOTTEN {
            continue;
        }
        if is_folder(&entry) {
            if !is_symlink_loop(&entry) {
                add_folder(&entry.path(), folders)?;
            }
        } else if is_markdown(&name) {
            names.push(name);
        }
    }
    folders.push(Folder {
        path: path.to_owned(),
        names,
    });
    Ok(())
}

/// Whether the entry is a folder, or a symlink to a readable folder.
fn is_folder(entry: &fs::DirEntry) -> bool {
    match entry.file_type() {
        Ok(kind) if kind.is_symlink() => fs::read_dir(entry.path()).is_ok(),
        Ok(kind) => kind.is_dir(),
        Err(_) => false,
    }
}

/// Whether the entry is a symlink to one of its own ancestors, or to a folder above one. Skipping
/// such a loop loses no note.
fn is_symlink_loop(entry: &fs::DirEntry) -> bool {
    let link = entry.path();
    if !link.is_symlink() {
        return false;
    }
    let Ok(target) = fs::canonicalize(&link) else {
        return false;
    };
    let lies_in_target =
        |folder: &Path| fs::canonicalize(folder).is_ok_and(|real| real.starts_with(&target));
    link.ancestors().skip(1).any(lies_in_target)
}

fn is_markdown(name: &OsStr) -> bool {
    let end = name.as_encoded_bytes().last_chunk::<3>();
    // rclone puts its conflict marker after the extension, and such a file must be reported.
    let is_marked = |name: &str| name.contains(".md.") && sync_copies::has_conflict_name(name);
    end.is_some_and(|end| end.eq_ignore_ascii_case(b".md")) || name.to_str().is_some_and(is_marked)
}

/// Returns a hash that changes when the file is edited, replaced or moved, or `None` if the file is
/// missing.
pub fn stamp(path: &Path) -> Option<u64> {
    stamp_at(AT_FDCWD, path, (hash(path.parent()?), path.file_name()?))
}

/// Returns the stamp of the file at `path` from `folder`. `place` is its folder's hash and its name.
fn stamp_at(folder: BorrowedFd<'_>, path: &Path, place: (u64, &OsStr)) -> Option<u64> {
    // A dangling symlink is listed too, so that it is reported.
    let file = fstatat(folder, path, AtFlags::empty())
        .or_else(|_| fstatat(folder, path, AtFlags::AT_SYMLINK_NOFOLLOW))
        .ok()?;
    Some(hash((
        place,
        file.st_ino,
        file.st_size,
        (file.st_ctime, file.st_ctime_nsec),
    )))
}

/// Returns the stamp of each named file in `folder`, or `None` for a missing file.
fn stamps(folder: &Path, names: &[OsString]) -> Result<Vec<Option<u64>>> {
    let opened = File::open(folder).with_context(|| disk::cannot_read(folder))?;
    let place = hash(folder);
    let stamp = |name: &OsString| stamp_at(opened.as_fd(), name.as_ref(), (place, name));
    Ok(names.iter().map(stamp).collect())
}

/// Maps each file's stamp to its folder and name.
pub(super) fn by_stamp(folders: &[Folder]) -> Result<HashMap<u64, (&Path, &OsString)>> {
    let mut files = HashMap::new();
    for Folder { path, names } in folders {
        let (front, back) = names.split_at(names.len() / 2);
        let (front, back) = threads::run_in_parallel(
            names.len() >= MANY_FILES,
            || stamps(path, front),
            || stamps(path, back),
        )?;
        files.reserve(names.len());
        for (stamp, name) in front?.into_iter().chain(back?).zip(names) {
            if let Some(stamp) = stamp {
                files.insert(stamp, (path.as_path(), name));
            }
        }
    }
    Ok(files)
}

/// Combines many stamps into one fingerprint, independent of their order.
pub(super) fn fingerprint_of(stamps: impl IntoIterator<Item = u64>) -> u64 {
    stamps.into_iter().fold(0, u64::wrapping_add)
}

/// Returns the current fingerprint of all note files below these folders.
pub fn fingerprint(tops: &[PathBuf]) -> Result<u64> {
    Ok(fingerprint_of(by_stamp(&list(tops)?)?.into_keys()))
}
