//! `hub/synced.json`: which file is which of the hub's notes, and how far the two agree.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

/// A note's identity on the hub.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct RowId(pub String);

impl RowId {
    pub fn random() -> Self {
        Self(format!("{:032x}", fastrand::u128(..)))
    }
}

/// A random number for each edit that has led to a version of a note. A version that has all the edits
/// of another is newer, whatever the hub has lost since. An edit of the wording is positive, and one
/// that retired, restored or pinned the note is negative.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Edits(pub BTreeSet<i64>);

impl Edits {
    pub fn add_rewording(&mut self) {
        self.0.insert(fastrand::i64(1..1 << 53));
    }

    pub fn add_change_of_state(&mut self) {
        self.0.insert(-fastrand::i64(1..1 << 53));
    }

    pub fn includes(&self, other: &Self) -> bool {
        self.0.is_superset(&other.0)
    }

    /// Whether the wording was edited in a way that `other` has not seen.
    pub fn rewords(&self, other: &Self) -> bool {
        self.0.difference(&other.0).any(|number| *number > 0)
    }

    pub fn changes_state(&self, other: &Self) -> bool {
        self.0.difference(&other.0).any(|number| *number < 0)
    }
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct SyncedNotes {
    /// Names the hub and the member.
    pub identity: String,
    pub root: PathBuf,
    /// Names the secret patterns that the notes were last sent with.
    pub patterns: String,
    /// They have changed, and the hub's jobs and rows have not been scrubbed since.
    pub must_scrub_hub: bool,
    /// Every change up to this revision has been received.
    pub revision: i64,
    /// The revision of each note that the hub has.
    pub rows: BTreeMap<RowId, i64>,
    /// The rows to fetch although they have not changed, since their files are missing or behind.
    pub wanted: BTreeSet<RowId>,
    pub notes: BTreeMap<RowId, TrackedNote>,
    /// When each folder with a note was made, where the disk knows. One that was lost and made again
    /// has another time.
    pub folders: BTreeMap<String, SystemTime>,
}

/// Hashes of one version of a note.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Fingerprint {
    pub whole: u64,
    /// Of what it says, and for which project.
    pub wording: u64,
    /// `None` if its title is only its file's name, which a move may change.
    pub title: Option<u64>,
    /// Of its standing, its pin and its confidence.
    pub state: u64,
    /// Of its id, if it states when it was made. Other ids are often the same by chance.
    pub name: Option<u64>,
}

/// A note's file, as it was last looked at.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct TrackedNote {
    /// Relative to the knowledge base.
    pub file: String,
    /// The hub's name for the file, if that is another.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub hub_path: Option<String>,
    pub stamp: Option<u64>,
    pub fingerprint: Fingerprint,
    pub edits: Edits,
    /// The hub does not have this version.
    pub is_unsent: bool,
}

impl TrackedNote {
    /// The hub's name for the file.
    pub fn path(&self) -> &str {
        self.hub_path.as_deref().unwrap_or(&self.file)
    }
}

/// `hub/notes.json`, in which a release with schema 2 kept what it had synced.
#[derive(Serialize, Deserialize)]
pub struct SyncedByPath {
    pub identity: String,
    pub root: PathBuf,
    pub by_key: BTreeMap<String, SyncedFile>,
}

#[derive(Serialize, Deserialize)]
pub struct SyncedFile {
    pub file: String,
    pub revision: i64,
    /// `None` for a file that was gone.
    pub version: Option<TextHash>,
}

#[derive(Serialize, Deserialize)]
pub struct TextHash {
    /// Of the scrubbed text.
    pub whole: u64,
}
