//! Lists the notes' files, each with a stamp that tells whether it has changed.

use std::collections::HashMap;
use std::fs;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use walkdir::WalkDir;

use super::FORGOTTEN;
use crate::base::{disk, threads};

/// The same in every run of one build, but not between builds.
pub(super) fn hash(value: impl Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(value)
}

/// The path of every Markdown file in these folders. Links are followed, and hidden files and
/// folders are left out.
pub(super) fn list(folders: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let mut paths = Vec::new();
    for folder in folders {
        let listed =
            disk::optional(fs::read_dir(folder)).with_context(|| disk::cannot_read(folder))?;
        if listed.is_none() {
            continue;
        }
        let walk = WalkDir::new(folder).follow_links(true).min_depth(1);
        for entry in walk.into_iter().filter_entry(is_wanted) {
            let entry = match entry {
                Ok(entry) => entry,
                // A link that leads nowhere, or back up the tree, hides no note.
                Err(error) if error.path().is_some_and(Path::is_symlink) => continue,
                Err(error) => return Err(error.into()),
            };
            if !entry.file_type().is_dir() {
                paths.push(entry.into_path());
            }
        }
    }
    Ok(paths)
}

/// Whether it is a Markdown file or a folder, and is not hidden.
fn is_wanted(entry: &walkdir::DirEntry) -> bool {
    let end = entry
        .path()
        .as_os_str()
        .as_encoded_bytes()
        .last_chunk::<3>();
    let is_markdown = end.is_some_and(|end| end.eq_ignore_ascii_case(b".md"));
    if !is_markdown && !entry.file_type().is_dir() {
        return false;
    }
    let name = entry.file_name();
    !name.as_encoded_bytes().starts_with(b".") || name == FORGOTTEN
}

/// A number that changes when the file is edited, replaced or moved. `None` if it has gone.
pub(super) fn stamp(path: &Path) -> Option<u64> {
    let file = fs::metadata(path).ok()?;
    Some(hash((
        path.as_os_str(),
        file.ino(),
        file.len(),
        file.ctime(),
        file.ctime_nsec(),
    )))
}

/// The files by their stamps. With thousands of notes this is most of the time that a search or a
/// recall takes, so two threads can share it.
pub(super) fn by_stamp(
    paths: &[PathBuf],
    is_worth_a_thread: bool,
) -> Result<HashMap<u64, &PathBuf>> {
    let stamps = |half: &[PathBuf]| half.iter().map(|path| stamp(path)).collect::<Vec<_>>();
    let (front, back) = paths.split_at(paths.len() / 2);
    let (front, back) =
        threads::side_by_side(is_worth_a_thread, || stamps(front), || stamps(back))?;
    let mut files = HashMap::with_capacity(paths.len());
    for (stamp, path) in front.into_iter().chain(back).zip(paths) {
        if let Some(stamp) = stamp {
            files.insert(stamp, path);
        }
    }
    Ok(files)
}
