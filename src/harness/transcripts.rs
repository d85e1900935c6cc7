//! Finds the transcripts that the harnesses keep.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::{ALL, Harness};
use crate::base::clock::{self, Time};
use crate::base::disk;
use crate::config::Settings;
use crate::model::entry::{Entry, Trigger};

/// Where and how a harness keeps its transcripts.
pub struct Layout {
    pub root: PathBuf,
    /// How many folders lie between the root and a transcript. Subagents' files lie deeper, and no
    /// person speaks in them.
    pub depth: usize,
    /// How the path of a transcript ends.
    pub ending: &'static str,
    /// For how long it may still write a transcript after its end hook has returned.
    pub late_writes: Duration,
    pub cleanup: Option<Cleanup>,
}

/// A harness's deleting of old transcripts.
#[derive(Clone, Copy)]
pub struct Cleanup {
    /// The age at which a waiting transcript is in danger.
    pub near: Duration,
    pub name: &'static str,
    pub how_to_keep: &'static str,
}

pub struct Transcript {
    pub path: String,
    pub harness: &'static dyn Harness,
    pub modified: Time,
}

/// The transcripts of these harnesses, newest first.
pub fn list(harnesses: &[&'static dyn Harness], settings: &Settings) -> Vec<Transcript> {
    let mut found = Vec::new();
    for harness in harnesses {
        let layout = harness.layout(settings);
        for entry in files_at_depth(&layout.root, layout.depth) {
            if let Ok(path) = entry.path().into_os_string().into_string()
                && path.ends_with(layout.ending)
                && let Some(file) = disk::metadata_of(&entry)
                && file.is_file()
            {
                found.push(Transcript {
                    path,
                    harness: *harness,
                    modified: disk::modified(&file),
                });
            }
        }
    }
    found.sort_unstable_by(|a, b| {
        b.modified
            .cmp(&a.modified)
            .then_with(|| a.path.cmp(&b.path))
    });
    found.dedup_by(|a, b| a.path == b.path);
    found
}

/// Reads one folder at a time, since an entry keeps its folder open.
fn files_at_depth(folder: &Path, depth: usize) -> Box<dyn Iterator<Item = fs::DirEntry>> {
    let entries = disk::list(folder).unwrap_or_default().into_iter();
    if depth == 0 {
        return Box::new(entries);
    }
    Box::new(entries.flat_map(move |entry| files_at_depth(&entry.path(), depth - 1)))
}

/// The harness in whose folders a transcript lies, if any.
pub fn owner(transcript: &Path, settings: &Settings) -> Option<&'static dyn Harness> {
    ALL.iter()
        .copied()
        .find(|harness| transcript.starts_with(harness.layout(settings).root))
}

/// The session that a transcript's name suggests.
pub fn guess_session(transcript: &Path) -> String {
    match ALL
        .iter()
        .find_map(|harness| harness.session_in_name(transcript))
    {
        Some(session) => session,
        None => transcript
            .file_stem()
            .unwrap_or_default()
            .display()
            .to_string(),
    }
}

/// An entry for a file that no hook announced.
pub fn entry_for(transcript: &Path, trigger: Trigger) -> Entry {
    Entry::new(
        transcript,
        &guess_session(transcript),
        trigger,
        clock::now(),
    )
}

/// The end of a transcript's path that tells it from others: its name, and its folder's too where
/// that is what holds the session.
pub fn short_name(transcript: &Path) -> String {
    let name = transcript
        .file_name()
        .unwrap_or_default()
        .display()
        .to_string();
    let session = guess_session(transcript);
    if name.contains(&session) {
        name
    } else {
        format!("{session}/{name}")
    }
}
