//! Lists the notes' files and tells which have changed. With thousands of notes this is most of the
//! time that a search or a recall takes, so it uses a second core.

use std::collections::HashMap;
use std::fs::DirEntry;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::sync::Arc;

use anyhow::Result;

use super::index::hash;
use super::{ARCHIVED, DOCUMENTS, FORGOTTEN, REVIEW};
use crate::base::disk;

const MANY_FILES: usize = 500;

pub struct NoteFile {
    folder: Arc<str>,
    entry: DirEntry,
}

impl NoteFile {
    pub fn relative_path(&self) -> String {
        format!("{}/{}", self.folder, self.entry.file_name().display())
    }

    /// Changes when the file is edited, replaced or moved.
    fn stamp(&self) -> Option<u64> {
        let file = disk::metadata_of(&self.entry)?;
        Some(hash((&self.folder, self.entry.file_name(), file.ino(), file.len(), file.ctime(), file.ctime_nsec())))
    }
}

pub fn side_by_side<A, B: Send>(is_worth_a_thread: bool, a: impl FnOnce() -> A, b: impl Fn() -> B + Sync) -> (A, B) {
    std::thread::scope(|scope| {
        let other = is_worth_a_thread.then(|| std::thread::Builder::new().spawn_scoped(scope, &b).ok()).flatten();
        (a(), other.and_then(|other| other.join().ok()).unwrap_or_else(&b))
    })
}

pub fn list(root: &Path) -> Result<Vec<NoteFile>> {
    let mut folders: Vec<Arc<str>> = [DOCUMENTS, REVIEW, ARCHIVED].map(Arc::from).into();
    let mut files = Vec::new();
    while let Some(folder) = folders.pop() {
        disk::each_entry(&root.join(&*folder), |entry| {
            let name = entry.file_name();
            if name.as_encoded_bytes().starts_with(b".") && name != FORGOTTEN {
                return;
            }
            if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                folders.push(format!("{folder}/{}", name.display()).into());
            } else if name.as_encoded_bytes().last_chunk::<3>().is_some_and(|end| end.eq_ignore_ascii_case(b".md")) {
                files.push(NoteFile { folder: folder.clone(), entry });
            }
        })?;
    }
    Ok(files)
}

pub fn by_stamp(files: &[NoteFile]) -> HashMap<u64, &NoteFile> {
    fn stamped(files: &[NoteFile]) -> Vec<(u64, &NoteFile)> {
        files.iter().filter_map(|file| Some((file.stamp()?, file))).collect()
    }
    let (first, second) = files.split_at(files.len() / 2);
    let (first, second) = side_by_side(files.len() > MANY_FILES, || stamped(first), || stamped(second));
    first.into_iter().chain(second).collect()
}
