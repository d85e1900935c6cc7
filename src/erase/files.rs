//! Finds the files that an erasure affects, and erases in each.
//!
//! Hooks append to state files with no lock, and other files hold offsets into them. So a state file is
//! overwritten in place, and each line keeps its length.

use std::fs::{self, File};
use std::io::Read;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde_json::Value;
use walkdir::WalkDir;

use super::notes::{self, NoteFate};
use super::records;
use crate::app::App;
use crate::notes::sidecar_of;
use crate::reflect::handoff;
use crate::scrub::erased;
use crate::session::erasures::Erased;
use crate::sys::disk::{self, Durability};
use crate::sys::{fault, lines};

/// The folders of the state in which a file is about one session.
const SESSION_FOLDERS: [&str; 5] = ["contexts", "cursors", "inflight", "returned", "status"];

#[derive(Clone, Copy, PartialEq)]
enum FileKind {
    Note,
    Sidecar,
    State,
}

pub struct ErasableFile {
    pub path: PathBuf,
    kind: FileKind,
}

/// The files that an erasure changes, and those that it cannot.
#[derive(Default)]
pub struct Affected {
    pub notes: Vec<ErasableFile>,
    pub state: Vec<ErasableFile>,
    /// The undo logs, and the indexes of other folders of notes. They go whole if any note changes.
    pub copies: Vec<PathBuf>,
    /// Whether one of those, or reflect's index, holds something erased.
    has_stale_copy: bool,
}

impl Affected {
    pub fn find(app: &App, erased: &Erased) -> Result<Self> {
        let (mut affected, notebook) = (Self::default(), &app.notebook);
        for folder in notebook.folders() {
            for path in files_in(&folder, &[])? {
                let kind = if is_sidecar(&path) {
                    FileKind::Sidecar
                } else {
                    FileKind::Note
                };
                affected.notes.extend(if_affected(path, kind, erased)?);
            }
        }
        let mut left_alone = handoff::index_folders(app.settings(), &app.state.handoff).to_vec();
        for folder in &left_alone {
            for path in files_in(folder, &[])? {
                affected.has_stale_copy |= holds_erased(&path, erased)?;
            }
        }

        left_alone.extend(notebook.folders());
        left_alone.extend(
            [&notebook.models, &notebook.index, &app.state.erasures.path].map(PathBuf::clone),
        );
        left_alone.push(app.state.drain_lock.path.clone());
        for path in files_in(&app.state.root, &left_alone)? {
            let name = path.file_name().unwrap_or_default();
            if [&notebook.change_log, &notebook.index]
                .iter()
                .any(|copy| copy.file_name() == Some(name))
            {
                affected.has_stale_copy |= holds_erased(&path, erased)?;
                affected.copies.push(path);
            } else if !is_settings_file(&path) {
                let is_note = path.extension().is_some_and(|end| end == "md");
                let kind = if is_note {
                    FileKind::Note
                } else {
                    FileKind::State
                };
                affected.state.extend(if_affected(path, kind, erased)?);
            }
        }
        Ok(affected)
    }

    pub fn has_notes_or_copies(&self) -> bool {
        !self.notes.is_empty() || self.has_stale_copy
    }
}

fn is_sidecar(path: &Path) -> bool {
    path.extension().is_some_and(|end| end == "yaml")
}

/// Whether a state file holds the user's own settings, in which a change could let text out.
fn is_settings_file(path: &Path) -> bool {
    path.extension().is_some_and(|end| end == "toml")
        || path.ends_with("install.json")
        || path.ends_with("url.json")
}

/// Lists the files in and below `folder`, apart from those of git and those in `left_alone`.
pub fn files_in(folder: &Path, left_alone: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let walk = WalkDir::new(folder)
        .follow_links(true)
        .sort_by_file_name()
        .into_iter();
    let mut files = Vec::new();
    for entry in walk.filter_entry(|it| {
        it.file_name() != ".git" && !left_alone.iter().any(|path| path == it.path())
    }) {
        match entry {
            Ok(entry) if entry.file_type().is_file() => files.push(entry.into_path()),
            Ok(_) => {}
            // A loop of links, a dangling link and a file that has just gone hide nothing.
            Err(error)
                if error
                    .io_error()
                    .is_none_or(|it| it.kind() == std::io::ErrorKind::NotFound) => {}
            Err(error) => return Err(error).with_context(|| disk::cannot_read(folder)),
        }
    }
    Ok(files)
}

/// Whether a file of any format, or its name, holds an erased text or name.
pub fn holds_erased(path: &Path, erased: &Erased) -> Result<bool> {
    let bytes = disk::read(path, u64::MAX)?.unwrap_or_default();
    let holds =
        |text: &str| erased.has_name_in(text) || erased::remove(&erased.texts, text).is_some();
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    Ok(holds(&name) || holds(&String::from_utf8_lossy(&bytes)))
}

enum Change {
    Nothing,
    Delete,
    Write(Vec<u8>),
}

fn if_affected(path: PathBuf, kind: FileKind, erased: &Erased) -> Result<Option<ErasableFile>> {
    let file = ErasableFile { path, kind };
    let bytes = disk::read(&file.path, u64::MAX)?.unwrap_or_default();
    let is_affected = !matches!(file.change(&bytes, erased), Change::Nothing)
        || new_path(&file.path, erased).is_some();
    Ok(is_affected.then_some(file))
}

impl ErasableFile {
    pub fn is_note(&self) -> bool {
        self.kind == FileKind::Note
    }

    fn change(&self, bytes: &[u8], erased: &Erased) -> Change {
        let name = self.path.file_name().unwrap_or_default().to_string_lossy();
        if erased.has_name_in(&name) {
            return Change::Delete;
        }
        let text = std::str::from_utf8(bytes);
        match (self.kind, text) {
            (FileKind::Note, Ok(text)) => match notes::fate(&self.path, text, erased) {
                NoteFate::Unchanged => Change::Nothing,
                NoteFate::Deleted => Change::Delete,
                NoteFate::Rewritten(new) => Change::Write(new.into()),
            },
            (FileKind::Sidecar, Ok(text)) => changed(bytes, notes::in_yaml(text, erased).into()),
            (FileKind::Note | FileKind::Sidecar, Err(_)) => {
                let mut new = Vec::new();
                for chunk in bytes.utf8_chunks() {
                    new.extend(notes::in_text(chunk.valid(), erased).bytes());
                    new.extend(chunk.invalid());
                }
                changed(bytes, new)
            }
            // A database is not text. Only a copy of our index that a kill has left may be deleted.
            (FileKind::State, _) if is_database(&name, bytes) => {
                if name.starts_with(disk::STAGING_PREFIX) {
                    Change::Delete
                } else {
                    Change::Nothing
                }
            }
            (FileKind::State, _) => self.change_of_state(bytes, erased),
        }
    }

    fn change_of_state(&self, bytes: &[u8], erased: &Erased) -> Change {
        let is_rows = self.path.to_string_lossy().ends_with(".jsonl");
        if !is_rows && let Ok(record) = serde_json::from_slice::<Value>(lines::trim(bytes)) {
            let folder = disk::folder_of(&self.path);
            if SESSION_FOLDERS.iter().any(|name| folder.ends_with(name))
                && records::must_go(&record, erased)
            {
                return Change::Delete;
            }
            return changed(bytes, in_record(bytes, record, erased));
        }
        let mut new = Vec::with_capacity(bytes.len());
        let mut follows_erased_line = false;
        for line in bytes.split_inclusive(|byte| *byte == b'\n') {
            let new_line = if follows_erased_line && continues_log_entry(line) {
                in_place_of(line, "")
            } else {
                in_line(line, erased)
            };
            follows_erased_line = new_line.starts_with(b" ") && new_line.trim_ascii().is_empty();
            new.extend(new_line);
        }
        changed(bytes, new)
    }
}

/// Whether a line of the log is indented after its time, and so is about the session that is named above it.
fn continues_log_entry(line: &[u8]) -> bool {
    let mut parts = line.splitn(2, |byte| *byte == b']');
    line.starts_with(b"[") && parts.nth(1).is_some_and(|rest| rest.starts_with(b"  "))
}

fn is_database(name: &str, bytes: &[u8]) -> bool {
    bytes.starts_with(b"SQLite format")
        || ["-wal", "-shm", "-journal"]
            .iter()
            .any(|end| name.ends_with(end))
}

fn changed(old: &[u8], new: Vec<u8>) -> Change {
    if new == old {
        Change::Nothing
    } else {
        Change::Write(new)
    }
}

fn in_line(line: &[u8], erased: &Erased) -> Vec<u8> {
    if let Ok(record @ Value::Object(_)) = serde_json::from_slice(lines::trim(line)) {
        if records::must_go(&record, erased) {
            return in_place_of(line, "");
        }
        return in_record(line, record, erased);
    }
    let text = String::from_utf8_lossy(line);
    if erased.has_name_in(&text) {
        return in_place_of(line, "");
    }
    match erased::remove(&erased.texts, text.trim_end()) {
        Some(rest) if rest.len() < line.len() => in_place_of(line, &rest),
        Some(_) => in_place_of(line, ""),
        None => line.to_vec(),
    }
}

fn in_record(written: &[u8], record: Value, erased: &Erased) -> Vec<u8> {
    let mut new = record.clone();
    records::erase_in(&mut new, "", erased);
    if new == record {
        written.to_vec()
    } else {
        in_place_of(written, &new.to_string())
    }
}

/// Returns `new`, padded with spaces to the length of `old` and with its final newline.
fn in_place_of(old: &[u8], new: &str) -> Vec<u8> {
    let newline = usize::from(old.ends_with(b"\n"));
    let mut padded = new.as_bytes().to_vec();
    padded.resize(padded.len().max(old.len() - newline), b' ');
    padded.resize(padded.len() + newline, b'\n');
    padded
}

/// Returns the path without the erased text, if it is a note's or a sidecar's and its name has that text.
fn new_path(path: &Path, erased: &Erased) -> Option<PathBuf> {
    let name = path.file_name()?.to_string_lossy();
    let endings = [".md.entities.yaml", ".entities.yaml", ".md"];
    let (stem, ending) = endings
        .iter()
        .find_map(|end| Some((name.strip_suffix(end)?, end)))?;
    Some(path.with_file_name(erased::remove(&erased.texts, stem)? + ending))
}

/// Erases in one file, which is read again, since a hook may have changed it.
pub fn erase_in(file: &ErasableFile, erased: &Erased) -> Result<()> {
    let path = &file.path;
    let Some(mut opened) = disk::open(path)? else {
        return Ok(());
    };
    // Hooks change a session's record under this lock.
    if file.kind == FileKind::State && disk::folder_of(path).ends_with("status") {
        opened.lock()?;
    }
    let mut old = Vec::new();
    opened
        .read_to_end(&mut old)
        .with_context(|| disk::cannot_read(path))?;
    match file.change(&old, erased) {
        Change::Nothing => {}
        Change::Delete => {
            let beside = if file.is_note() {
                sidecar_of(path)
            } else {
                path.with_added_extension("spool")
            };
            disk::remove(&beside)?;
            fault::kill_point("erase-written");
            disk::remove(&disk::link_target(path))?;
            disk::remove(path)?;
            return disk::sync_path(disk::folder_of(path));
        }
        Change::Write(new) if file.kind == FileKind::State && new.len() == old.len() => {
            overwrite(path, &old, &new)
                .with_context(|| format!("cannot write {}", path.display()))?;
        }
        Change::Write(new) => disk::replace(&disk::link_target(path), &new, Durability::Synced)?,
    }
    fault::kill_point("erase-written");
    if let Some(mut renamed) = new_path(path, erased) {
        while renamed.symlink_metadata().is_ok() {
            let name = renamed.file_name().unwrap_or_default().to_string_lossy();
            renamed = renamed.with_file_name(format!("x-{name}"));
        }
        disk::rename(path, &renamed)?;
        disk::sync_path(disk::folder_of(path))?;
    }
    Ok(())
}

/// Writes the part of `new` that differs from `old`, which is as long.
fn overwrite(path: &Path, old: &[u8], new: &[u8]) -> std::io::Result<()> {
    let file: File = fs::OpenOptions::new().write(true).open(path)?;
    let mut offset = 0;
    for line in new.split_inclusive(|byte| *byte == b'\n') {
        if line != &old[offset..offset + line.len()] {
            file.write_all_at(line, offset as u64)?;
        }
        offset += line.len();
    }
    disk::sync_content(&file)
}
