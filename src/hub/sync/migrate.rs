//! Migrates the sync state of a release with schema 2, which identified a note by its path. Ids are
//! derived from paths, and edits from revisions, exactly as in the hub's own migration.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::synced::{Fingerprint, RowId, SyncedNotes, TrackedNote};
use super::{local, redact};
use crate::hub::files::SyncFiles;
use crate::ids::NoteId;
use crate::notes::{Notebook, stem_of};
use crate::scrub::Scrubber;
use crate::store::hub::FOLDER;
use crate::sys::disk::Durability;
use crate::sys::document::Document;
use crate::sys::{fault, text};

pub(super) fn from_paths(
    state_folder: &Path,
    notebook: &Notebook,
    scrubber: &Scrubber,
) -> Result<()> {
    let files = SyncFiles::at(state_folder);
    let path = state_folder.join(FOLDER).join("notes.json");
    let old_file = Document::<SyncedByPath>::versioned(path, Durability::Synced);
    let Some(old) = old_file.load() else {
        return Ok(());
    };
    let mut known = SyncedNotes {
        identity: old.identity,
        root: old.root,
        ..SyncedNotes::default()
    };
    for (key, synced) in old.by_key {
        let Some(version) = synced.version else {
            continue;
        };
        // A note that had more than its words scrubbed counts as changed, and so is sent again.
        let unchanged = local::read(notebook, &synced.file).ok().filter(|note| {
            let was_sent = |text: &str| text::digest_number(text) == version.whole;
            was_sent(&text::printable(&note.text))
                || was_sent(&redact::scrub_words(&note.text, scrubber))
        });
        let mut note = TrackedNote {
            file: synced.file,
            ..TrackedNote::default()
        };
        if let Some(unchanged) = unchanged {
            // With no edits recorded, the hub's version wins, including its path.
            note.fingerprint = Fingerprint::of(&unchanged);
        } else {
            // A fingerprint of the id alone lets the survey detect the edit or the move.
            let id =
                NoteId::of_stem(stem_of(Path::new(&note.file)).trim_start_matches(NoteId::PREFIX));
            note.fingerprint = Fingerprint::of_id(&id.0);
            note.edits.0.extend([synced.revision, -synced.revision]);
            note.hub_path = (key != note.file).then(|| key.clone());
        }
        let id = RowId(text::digest(&key, 32));
        known.rows.insert(id.clone(), synced.revision);
        known.wanted.insert(id.clone());
        known.notes.insert(id, note);
    }
    files.notes.save(&known)?;
    fault::kill_point("hub-sync-migrated");
    old_file.remove()
}

/// The content of `hub/notes.json`, where releases with hub schema 2 kept their sync state.
#[derive(Serialize, Deserialize)]
struct SyncedByPath {
    pub identity: String,
    pub root: PathBuf,
    pub by_key: BTreeMap<String, SyncedFile>,
}

/// The record of one note in [`SyncedByPath`].
#[derive(Serialize, Deserialize)]
struct SyncedFile {
    pub file: String,
    pub revision: i64,
    /// The hash of the synced text. `None` if the file had been deleted.
    pub version: Option<TextHash>,
}

#[derive(Serialize, Deserialize)]
struct TextHash {
    /// The hash of the scrubbed text.
    pub whole: u64,
}
