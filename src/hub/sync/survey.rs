//! Scans the notes' files for changes since the last sync: new, edited, moved or missing. A file is
//! read only if its stamp has changed.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::io::{self, ErrorKind};
use std::path::Path;

use tracing::info;

use super::synced::{Fingerprint, RowId, SyncedNotes, TrackedNote};
use super::{aliases, local, transfer};
use crate::notes::Notebook;
use crate::notes::index::Index;
use crate::scrub::Scrubber;
use crate::store::errors::ErrorLog;
use crate::sys::{disk, fault, text};

/// The fewest missing notes that count as a lost folder and not as deletions. They must also be
/// over half of the folder's notes.
const MANY_MISSING: usize = 3;

/// The result of scanning the notes' files.
#[derive(Default)]
pub(super) struct FileScan {
    /// The notes whose files somebody has deleted.
    pub missing: HashSet<RowId>,
    /// The files that are damaged, or behind a link to a disk that is not mounted.
    pub unreadable: HashSet<String>,
    pub secret_names: BTreeSet<String>,
}

/// A file that is new or has changed since the last scan.
struct ChangedFile {
    file: String,
    stamp: u64,
    fingerprint: Fingerprint,
}

pub(super) fn survey(
    errors: &ErrorLog,
    notebook: &Notebook,
    scrubber: &Scrubber,
    index: &Index,
    known: &mut SyncedNotes,
    has_new_patterns: bool,
) -> FileScan {
    let mut survey = FileScan::default();
    let (mut unmatched, mut changed) = (BTreeMap::new(), Vec::new());
    let mut by_file = HashMap::with_capacity(known.notes.len());
    for (id, note) in &known.notes {
        by_file.insert(note.file.as_str(), (id, note.stamp));
    }
    for card in index.cards() {
        let tracked = by_file.remove(card.file.as_str());
        if tracked.is_some_and(|(_, stamp)| stamp == Some(card.stamp)) {
            continue;
        }
        match local::read(notebook, &card.file) {
            Ok(note) => {
                survey.secret_names.extend(aliases::secret_names(
                    &note,
                    scrubber,
                    has_new_patterns,
                ));
                unmatched.extend(tracked.map(|(id, _)| (card.file.clone(), id.clone())));
                changed.push(ChangedFile {
                    file: card.file.clone(),
                    stamp: card.stamp,
                    fingerprint: Fingerprint::of(&note),
                });
            }
            Err(error) => {
                local::warn(errors, scrubber, &format!("a note is not sent: {error:#}"));
                survey.unreadable.insert(card.file.clone());
            }
        }
    }
    for (file, (id, _)) in by_file {
        if is_gone(&notebook.root.join(file)) {
            unmatched.insert(file.to_owned(), id.clone());
        } else {
            survey.unreadable.insert(file.to_owned());
        }
    }
    changed.sort_by(|one, other| one.file.cmp(&other.file));

    let mut matching = Matching {
        known,
        unmatched,
        changed,
    };
    // Match on the most reliable key first.
    matching.pair(|file, it| Some((file.to_owned(), it.whole)));
    matching.forget_replaced_folders(notebook);
    matching.pair(|file, it| Some((file.to_owned(), it.wording)));
    matching.pair(|_, it| it.name);
    matching.pair(|_, it| Some(it.wording));
    matching.pair(|file, _| Some(file.to_owned()));
    // A folder that was only renamed has had its notes paired by now.
    matching.forget_where(|file| !notebook.root.join(folder_of(file)).exists());
    survey.missing = matching.finish();
    record_folders(notebook, known);
    survey
}

/// Whether a file has been deleted. A damaged file, or one behind a dangling link, has not.
fn is_gone(path: &Path) -> bool {
    let is_absent =
        |error: io::Error| matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory);
    path.symlink_metadata().is_err_and(is_absent) && !path.ancestors().any(disk::is_dangling)
}

fn folder_of(file: &str) -> &str {
    file.rsplit_once('/').map_or("", |(folder, _)| folder)
}

/// Returns every folder above a file, outermost first.
fn ancestor_folders(file: &str) -> impl Iterator<Item = &str> {
    file.match_indices('/').map(|(end, _)| &file[..end])
}

fn record_folders(notebook: &Notebook, known: &mut SyncedNotes) {
    let folders: HashSet<_> = known
        .notes
        .values()
        .flat_map(|it| ancestor_folders(&it.file))
        .collect();
    known
        .folders
        .retain(|folder, _| folders.contains(folder.as_str()));
    for folder in folders {
        if let Ok(born) = notebook
            .root
            .join(folder)
            .metadata()
            .and_then(|it| it.created())
        {
            known.folders.insert(folder.to_owned(), born);
        }
    }
}

/// Matches each changed file to the tracked note that it came from.
struct Matching<'a> {
    known: &'a mut SyncedNotes,
    /// The tracked notes whose file has changed or gone, by their previous path.
    unmatched: BTreeMap<String, RowId>,
    changed: Vec<ChangedFile>,
}

impl Matching<'_> {
    /// Matches each changed file to a tracked note that has no file yet and has the same key, and
    /// records the file as that note's. The others are left for the next way of matching.
    fn pair<K: Ord>(&mut self, key_of: impl Fn(&str, &Fingerprint) -> Option<K>) {
        let mut by_key: BTreeMap<K, Vec<String>> = BTreeMap::new();
        for (file, id) in self.unmatched.iter().rev() {
            if let Some(key) = key_of(file, &self.known.notes[id].fingerprint) {
                by_key.entry(key).or_default().push(file.clone());
            }
        }
        for changed in std::mem::take(&mut self.changed) {
            let key = key_of(&changed.file, &changed.fingerprint);
            let old_file = key.and_then(|key| by_key.get_mut(&key)?.pop());
            let id = old_file.and_then(|file| self.unmatched.remove(&file));
            match id.and_then(|id| self.known.notes.get_mut(&id)) {
                Some(note) => record_change(note, changed),
                None => self.changed.push(changed),
            }
        }
    }

    /// Forgets the unmatched notes of a folder that was recreated, as from a backup, or of a
    /// missing top folder such as `documents/`. Any files there then count as new.
    fn forget_replaced_folders(&mut self, notebook: &Notebook) {
        let births = self.known.folders.clone();
        let is_replaced = |folder: &str| match notebook.root.join(folder).metadata() {
            Ok(now) => now
                .created()
                .ok()
                .zip(births.get(folder))
                .is_some_and(|(now, then)| now != *then),
            Err(_) => !folder.contains('/'),
        };
        // A tool that manages a linked folder may recreate it for each change.
        self.forget_where(|file| {
            !notebook.is_in_a_linked_folder(Path::new(file))
                && ancestor_folders(file).any(is_replaced)
        });
    }

    /// Forgets the unmatched notes whose paths satisfy `is_lost`, so that they are fetched again.
    fn forget_where(&mut self, is_lost: impl Fn(&str) -> bool) {
        let lost = self.unmatched.keys().filter(|file| is_lost(file));
        self.fetch_again(lost.cloned().collect());
    }

    fn fetch_again(&mut self, files: Vec<String>) {
        if files.is_empty() || fault::is_disabled("sync-lost-folder") {
            return;
        }
        info!(
            "{} lost with a folder; asking the hub again",
            text::counted(files.len(), "note")
        );
        for id in files.iter().filter_map(|file| self.unmatched.remove(file)) {
            self.known.notes.remove(&id);
            self.known.wanted.insert(id);
        }
    }

    /// Returns the missing files of each folder that has lost at least `MANY_MISSING` notes and
    /// over half of them. A folder's counts include its subfolders.
    fn mostly_missing(&self) -> Vec<String> {
        let mut counts: HashMap<&str, (usize, usize)> = HashMap::new();
        for folder in self
            .unmatched
            .keys()
            .flat_map(|file| ancestor_folders(file))
        {
            counts.entry(folder).or_default().0 += 1;
        }
        for folder in self
            .known
            .notes
            .values()
            .flat_map(|it| ancestor_folders(&it.file))
        {
            counts.entry(folder).and_modify(|(_, all)| *all += 1);
        }
        let is_lost = |folder: &str| {
            let (missing, all) = counts[folder];
            missing >= MANY_MISSING && missing * 2 > all
        };
        let files = self.unmatched.keys();
        files
            .filter(|file| ancestor_folders(file).any(is_lost))
            .cloned()
            .collect()
    }

    /// Returns the notes that were deleted, and begins to track the files that are new.
    fn finish(mut self) -> HashSet<RowId> {
        if self.unmatched.len() >= MANY_MISSING {
            self.fetch_again(self.mostly_missing());
        }
        let mut missing = HashSet::new();
        for id in self.unmatched.into_values() {
            if self.known.rows.contains_key(&id) {
                self.known.wanted.insert(id.clone());
                missing.insert(id);
            } else {
                self.known.notes.remove(&id);
            }
        }
        for changed in self.changed {
            let mut note = TrackedNote::default();
            record_change(&mut note, changed);
            self.known.notes.insert(RowId::random(), note);
        }
        missing
    }
}

/// Records a change to a note's file. A new proof does not count as an edit, so it never conflicts.
fn record_change(note: &mut TrackedNote, changed: ChangedFile) {
    let (old, new) = (note.fingerprint, changed.fingerprint);
    if !old.has_same_wording_as(&new) {
        note.edits.add_rewording();
    }
    if old.state != new.state {
        note.edits.add_change_of_state();
    }
    let has_moved = note.file != changed.file;
    // A note in a linked folder is restored without moving, while its path on the hub is still in
    // another folder.
    let is_restored_in_place = old.state != new.state
        && transfer::top_folder(note.path()) != transfer::top_folder(&changed.file);
    if has_moved || is_restored_in_place {
        note.hub_path = None;
    }
    note.is_unsent |= has_moved || old != new;
    (note.file, note.stamp, note.fingerprint) = (changed.file, Some(changed.stamp), new);
}
