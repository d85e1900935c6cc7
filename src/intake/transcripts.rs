//! Where each harness keeps its transcripts.

use std::path::{Path, PathBuf};

use crate::base::clock::{self, Time};
use crate::base::{disk, platform, text};
use crate::config::{Harness, Settings};
use crate::model::entry::{Entry, Trigger};

pub struct Transcript {
    pub path: String,
    pub harness: Harness,
    pub modified: Time,
}

pub fn root(harness: Harness, settings: &Settings) -> PathBuf {
    let folder = platform::absolute(&harness.folder());
    match harness {
        Harness::Claude => settings
            .idle_projects_root
            .clone()
            .unwrap_or_else(|| folder.join("projects")),
        Harness::Codex => folder.join("sessions"),
        Harness::Copilot => folder.join("session-state"),
    }
}

/// Newest first. Subagents' files lie deeper, and no person speaks in them.
pub fn list(harnesses: &[Harness], settings: &Settings) -> Vec<Transcript> {
    let mut found = Vec::new();
    for harness in harnesses {
        let depth = if *harness == Harness::Codex { 3 } else { 1 };
        walk(&root(*harness, settings), depth, *harness, &mut found);
    }
    found.sort_unstable_by(|a, b| {
        b.modified
            .cmp(&a.modified)
            .then_with(|| a.path.cmp(&b.path))
    });
    found.dedup_by(|a, b| a.path == b.path);
    found
}

fn walk(folder: &Path, depth: usize, harness: Harness, found: &mut Vec<Transcript>) {
    let ending = if harness == Harness::Copilot {
        "/events.jsonl"
    } else {
        ".jsonl"
    };
    for entry in disk::list(folder).unwrap_or_default() {
        if depth > 0 {
            walk(&entry.path(), depth - 1, harness, found);
        } else if let Ok(path) = entry.path().into_os_string().into_string()
            && path.ends_with(ending)
            && let Some(file) = disk::metadata_of(&entry).filter(std::fs::Metadata::is_file)
        {
            found.push(Transcript {
                path,
                harness,
                modified: disk::modified(&file),
            });
        }
    }
}

/// An entry for a file that no hook announced, so its session is guessed from its name.
pub fn entry_for(transcript: &Path, trigger: Trigger) -> Entry {
    const UUID_CHARS: usize = 36;
    let name = |path: &Path| {
        path.file_stem()
            .unwrap_or_default()
            .to_string_lossy()
            .into_owned()
    };
    let session = match name(transcript) {
        stem if stem == "events" => transcript.parent().map(name).unwrap_or(stem),
        stem if stem.starts_with("rollout-") => text::tail(&stem, UUID_CHARS).to_owned(),
        stem => stem,
    };
    Entry::new(transcript, &session, trigger, clock::now())
}

/// The end of a transcript's path that tells it from others.
pub fn short_name(transcript: &Path) -> String {
    let transcript = transcript.to_string_lossy();
    let is_generic = transcript.ends_with("/events.jsonl");
    let start = transcript
        .rmatch_indices('/')
        .nth(usize::from(is_generic))
        .map_or(0, |(at, _)| at + 1);
    transcript[start..].to_owned()
}
