//! The state of the note sync, `hub/synced.json`: which local file belongs to which note on the
//! hub, and what has been sent and received.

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

/// The edit history of a version of a note, as one random number per edit. A version that has all
/// the edits of another is newer, even if the hub has lost data since. An edit of the wording is
/// positive, and one that retired, restored or pinned the note is negative.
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

    /// Whether this history has an edit of the wording that `other` lacks.
    pub fn has_rewording_not_in(&self, other: &Self) -> bool {
        self.0.difference(&other.0).any(|number| *number > 0)
    }

    pub fn has_state_change_not_in(&self, other: &Self) -> bool {
        self.0.difference(&other.0).any(|number| *number < 0)
    }
}

/// The content of `hub/synced.json`.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct SyncedNotes {
    /// Identifies the hub and the member that this state belongs to.
    pub identity: String,
    pub root: PathBuf,
    /// A hash of the secret patterns with which the notes were last sent.
    pub patterns: String,
    /// Whether the secret patterns have changed since the hub's jobs and rows were last scrubbed.
    pub must_scrub_hub: bool,
    /// The hub revision up to which every change has been received.
    pub revision: i64,
    /// The revision of each note that the hub has.
    pub rows: BTreeMap<RowId, i64>,
    /// The rows to fetch even if unchanged, because their local files are missing or out of date.
    pub wanted: BTreeSet<RowId>,
    pub notes: BTreeMap<RowId, TrackedNote>,
    /// The creation time of each folder that holds a note, if the file system records it. A
    /// different time shows that the folder was lost and recreated.
    pub folders: BTreeMap<String, SystemTime>,
}

/// Hashes of one version of a note.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Fingerprint {
    pub whole: u64,
    /// The hash of the note's wording and its project.
    pub wording: u64,
    /// The hash of the title. `None` if the title is only the file's name, which a move may change.
    pub title: Option<u64>,
    /// The hash of the note's standing, pin and confidence.
    pub state: u64,
    /// The hash of the note's id, if the note has a creation time. Other ids often collide by
    /// chance.
    pub name: Option<u64>,
}

/// The sync's record of a note's file, as of the last scan.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct TrackedNote {
    /// The file's path, relative to the knowledge base.
    pub file: String,
    /// The note's path on the hub, if it differs from `file`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub hub_path: Option<String>,
    pub stamp: Option<u64>,
    pub fingerprint: Fingerprint,
    pub edits: Edits,
    /// Whether this version has yet to be sent to the hub.
    pub is_unsent: bool,
}

impl TrackedNote {
    /// Returns the note's path on the hub.
    pub fn path(&self) -> &str {
        self.hub_path.as_deref().unwrap_or(&self.file)
    }
}
