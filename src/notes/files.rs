//! Lists the notes' files with a stamp that tells whether each has changed. With thousands of notes
//! this is most of the time that a search or a recall takes, so two threads can share it.

use std::ffi::OsString;
use std::fs::{self, DirEntry, ReadDir};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::{Context, Result};

use super::index::hash;
use super::{ARCHIVED, DOCUMENTS, FORGOTTEN, REVIEW};
use crate::base::disk;

const FILES_PER_TURN: usize = 128;

pub struct NoteFile {
    folder: Arc<str>,
    name: OsString,
    /// Changes when the file is edited, replaced or moved.
    pub stamp: u64,
}

impl NoteFile {
    fn new((folder, name, entry): Found) -> Option<Self> {
        let file = disk::metadata_of(&entry)?;
        Some(Self {
            stamp: hash((
                &folder,
                &name,
                file.ino(),
                file.len(),
                file.ctime(),
                file.ctime_nsec(),
            )),
            folder,
            name,
        })
    }

    pub fn relative_path(&self) -> String {
        format!("{}/{}", self.folder, self.name.display())
    }
}

type Found = (Arc<str>, OsString, DirEntry);

pub struct Listing<'a>(Mutex<Walk<'a>>);

struct Walk<'a> {
    root: &'a Path,
    waiting: Vec<Arc<str>>,
    open: Option<(Arc<str>, ReadDir)>,
}

impl<'a> Listing<'a> {
    pub fn new(root: &'a Path) -> Self {
        Self(Mutex::new(Walk {
            root,
            waiting: [DOCUMENTS, REVIEW, ARCHIVED].map(Arc::from).into(),
            open: None,
        }))
    }

    /// Every file that no other thread takes.
    pub fn take_files(&self) -> Result<Vec<NoteFile>> {
        let mut files = Vec::new();
        loop {
            let found = self
                .0
                .lock()
                .unwrap_or_else(PoisonError::into_inner)
                .next_few()?;
            if found.is_empty() {
                return Ok(files);
            }
            files.extend(found.into_iter().filter_map(NoteFile::new));
        }
    }
}

impl Walk<'_> {
    fn next_few(&mut self) -> Result<Vec<Found>> {
        let mut found = Vec::with_capacity(FILES_PER_TURN);
        while found.len() < FILES_PER_TURN {
            let Some((folder, entries)) = &mut self.open else {
                let Some(folder) = self.waiting.pop() else {
                    break;
                };
                let path = self.root.join(&*folder);
                let entries = disk::optional(fs::read_dir(&path))
                    .with_context(|| disk::cannot_read(&path))?;
                self.open = entries.map(|entries| (folder, entries));
                continue;
            };
            let Some(entry) = entries.next() else {
                self.open = None;
                continue;
            };
            let entry = entry.with_context(|| disk::cannot_read(&self.root.join(&**folder)))?;
            let name = entry.file_name();
            if name.as_encoded_bytes().starts_with(b".") && name != FORGOTTEN {
                continue;
            }
            if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                self.waiting
                    .push(format!("{folder}/{}", name.display()).into());
            } else if name
                .as_encoded_bytes()
                .last_chunk::<3>()
                .is_some_and(|end| end.eq_ignore_ascii_case(b".md"))
            {
                found.push((folder.clone(), name, entry));
            }
        }
        Ok(found)
    }
}
