//! Finds the transcripts that the harnesses keep.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::{ALL, Harness};
use crate::config::Settings;
use crate::session::record::cursor::Cursor;
use crate::sys::clock::{self, Time};
use crate::sys::{disk, platform};

/// Where and how a harness keeps its transcripts.
pub struct Layout {
    pub root: PathBuf,
    /// How many folders lie between the root and a transcript. Sub-agents' files lie deeper, and
    /// hold none of the user's words.
    pub depth: usize,
    /// The name that a transcript's parent folder must have, if other folders at that depth hold
    /// other files.
    pub parent_name: Option<&'static str>,
    /// A folder that the harness moves transcripts into, without subfolders.
    pub archive: Option<PathBuf>,
    /// The suffixes that a transcript's path may have.
    pub endings: &'static [&'static str],
    /// How long the harness may keep writing a transcript after its session-end hook has returned.
    pub late_writes: Duration,
}

/// A harness's policy for deleting old transcripts.
#[derive(Clone)]
pub struct Cleanup {
    /// The age at which a transcript is deleted.
    pub period: Duration,
    pub name: String,
    pub how_to_keep: &'static str,
}

impl Cleanup {
    /// Whether a transcript of this age will soon be deleted: after 25 days, if the period is 30.
    pub fn is_near(&self, age: Duration) -> bool {
        age > self.period / 6 * 5
    }
}

/// One set of a harness's settings and transcripts.
#[derive(Clone, PartialEq)]
pub struct Profile {
    pub harness: &'static dyn Harness,
    pub folder: PathBuf,
}

impl Profile {
    /// Returns the profile that this process's environment selects.
    pub fn from_environment(harness: &'static dyn Harness) -> Self {
        Self {
            harness,
            folder: harness.folder(),
        }
    }

    /// Returns the default profile, which is used when no variable selects another.
    pub fn default_for(harness: &'static dyn Harness) -> Self {
        Self {
            harness,
            folder: platform::absolute(&platform::home().join(format!(".{}", harness.name()))),
        }
    }

    pub fn is_default(&self) -> bool {
        *self == Self::default_for(self.harness)
    }

    /// Returns the profile whose hooks are in this file.
    pub fn of_hook_file(harness: &'static dyn Harness, file: &Path) -> Option<Self> {
        let own_file = harness.hook_settings().file;
        let depth = own_file
            .strip_prefix(harness.folder())
            .ok()?
            .components()
            .count();
        Some(Self {
            harness,
            folder: file.ancestors().nth(depth)?.to_owned(),
        })
    }

    pub fn layout(&self, settings: &Settings) -> Layout {
        self.harness.layout(&self.folder, settings)
    }

    pub fn cleanup(&self) -> Option<Cleanup> {
        self.harness.cleanup(&self.folder)
    }

    /// Whether a transcript is in this profile's transcript folder or archive.
    pub fn holds(&self, transcript: &Path, settings: &Settings) -> bool {
        let layout = self.layout(settings);
        transcript.starts_with(layout.root)
            || layout
                .archive
                .is_some_and(|archive| transcript.starts_with(archive))
    }
}

/// A transcript file that was found in a profile.
pub struct Transcript {
    pub path: String,
    pub harness: &'static dyn Harness,
    pub modified: Time,
    /// When the harness will delete the transcript.
    pub deleted_at: Option<Time>,
}

/// The transcripts of these profiles, newest first.
pub fn list(profiles: &[Profile], settings: &Settings) -> Vec<Transcript> {
    let mut found = Vec::new();
    for profile in profiles {
        let layout = profile.layout(settings);
        let period = profile.cleanup().map(|cleanup| cleanup.period);
        let archived = layout
            .archive
            .iter()
            .flat_map(|archive| files_at_depth(archive, 0));
        for entry in files_at_depth(&layout.root, layout.depth).chain(archived) {
            if let Ok(path) = entry.path().into_os_string().into_string()
                && layout.endings.iter().any(|ending| path.ends_with(ending))
                && layout
                    .parent_name
                    .is_none_or(|name| is_in(name, path.as_ref()))
                && let Some(file) = disk::metadata_of(&entry)
                && file.is_file()
            {
                let modified = disk::modified(&file);
                found.push(Transcript {
                    path,
                    harness: profile.harness,
                    modified,
                    deleted_at: period.map(|period| clock::after(modified, period)),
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

fn is_in(folder: &str, file: &Path) -> bool {
    file.parent().is_some_and(|parent| parent.ends_with(folder))
}

/// Iterates over the entries that lie `depth` folders below `folder`. Folders are read one at a
/// time, since a `DirEntry` keeps its folder open.
fn files_at_depth(folder: &Path, depth: usize) -> Box<dyn Iterator<Item = fs::DirEntry>> {
    let entries = disk::list(folder).unwrap_or_default().into_iter();
    if depth == 0 {
        return Box::new(entries);
    }
    Box::new(entries.flat_map(move |entry| files_at_depth(&entry.path(), depth - 1)))
}

/// Every path that a transcript may have had or may have now, starting with this one.
pub fn possible_paths(transcript: &Path) -> Vec<PathBuf> {
    let mut places = vec![transcript.to_owned()];
    for harness in ALL {
        places.extend(
            harness
                .other_paths(transcript)
                .into_iter()
                .filter(|place| place != transcript),
        );
    }
    places
}

/// Returns a transcript's current path if its harness has moved it, and otherwise the given path.
pub fn locate(transcript: &Path) -> PathBuf {
    let found = possible_paths(transcript)
        .into_iter()
        .find(|place| place.is_file());
    found.unwrap_or_else(|| transcript.to_owned())
}

/// Returns the session id that a transcript's path suggests.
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

/// Adds the session's starting folder to a cursor that has no folders, for a harness that stores
/// that folder outside the transcript.
pub fn add_starting_folder(transcript: &Path, cursor: &mut Cursor) {
    if cursor.reader.folders.is_empty() {
        for harness in ALL {
            cursor
                .reader
                .folders
                .extend(harness.starting_folder(transcript));
        }
    }
}

/// Returns a short name that identifies a transcript: its file name, preceded by its folder's name
/// if the session id is there.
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
