//! The operations that create, edit and move notes. No other code edits a note's file; the hub's
//! sync only copies whole files. They run under the queue's lock, so a drain and the user
//! cannot overwrite each other's changes.
//!
//! Each operation can be retried after a crash. A move edits the note in place, renames its sidecar
//! and then renames the note. So there is always exactly one copy of the note, and a retry finds
//! the same free name and finishes the move.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Result, bail};

use super::accept::rule_hash;
use super::proofs::ConfirmedValues;
use super::retirement::{Retirement, unretire_keys};
use crate::ids::NoteId;
use crate::notes::file::lesson::ProposalKind;
use crate::notes::file::note::Note;
use crate::notes::file::set_keys::Yaml::{self, Plain, Text};
use crate::notes::file::{render, set_keys};
use crate::notes::index::Index;
use crate::notes::index::card::{Links, Standing};
use crate::notes::index::coverage::Coverage;
use crate::notes::learn::draft::Draft;
use crate::notes::learn::trust::DistrustReason;
use crate::notes::undo::log::{Actor, ChangeLog, Operation};
use crate::notes::{ARCHIVED, CANDIDATES, DOCUMENTS, Notebook, REVIEW, sidecar_of, stem_of};
use crate::project::Project;
use crate::store::journal::QueueLock;
use crate::sys::disk::Durability::ContentSynced;
use crate::sys::disk::{self, Unsynced};
use crate::sys::fault;

/// The time that a hook or a drain may spend updating notes' project keys. The next one continues
/// with the rest.
pub const PROJECT_KEYS_TIME_LIMIT: Duration = Duration::from_millis(250);

/// The length limit for a file stem, which leaves room for an extension within 255 bytes.
const MAX_STEM_BYTES: usize = 230;

/// Write access to the notes under the queue's lock. It keeps the index up to date, and logs what
/// undoes each change.
pub struct Operations<'a> {
    notebook: &'a Notebook,
    index: Index,
    /// The folders whose changes may not be on the disk yet.
    unsynced: Unsynced,
    pub log: ChangeLog<'a>,
}

impl<'a> Operations<'a> {
    pub fn open(
        notebook: &'a Notebook,
        operation: Operation,
        lock: &'a QueueLock<'a>,
    ) -> Result<Self> {
        Ok(Self::with_index(
            notebook,
            Index::open(notebook)?,
            operation,
            lock,
        ))
    }

    pub fn with_index(
        notebook: &'a Notebook,
        index: Index,
        operation: Operation,
        lock: &'a QueueLock<'a>,
    ) -> Self {
        Self {
            notebook,
            index,
            unsynced: Unsynced::default(),
            log: ChangeLog::new(notebook, operation, lock),
        }
    }

    /// Makes the changes survive a power cut, and returns the index. Without this call, a cut leaves
    /// each note whole, but perhaps as it was before.
    pub fn finish(mut self) -> Result<Index> {
        self.unsynced.sync()?;
        Ok(self.index)
    }

    pub(super) fn root(&self) -> &Path {
        &self.notebook.root
    }

    /// The index, including the changes made so far.
    pub fn index(&self) -> &Index {
        &self.index
    }

    /// Writes a new note and returns its path. The note is held if `doubt` is given, and else put
    /// into use.
    pub fn create(&mut self, draft: &Draft<'_>, doubt: Option<DistrustReason>) -> Result<PathBuf> {
        let folder = if doubt.is_some() { REVIEW } else { DOCUMENTS };
        self.create_in(folder, draft, doubt)
    }

    pub fn create_candidate(&mut self, draft: &Draft<'_>) -> Result<()> {
        self.create_in(CANDIDATES, draft, None).map(drop)
    }

    fn create_in(
        &mut self,
        folder: &str,
        draft: &Draft<'_>,
        doubt: Option<DistrustReason>,
    ) -> Result<PathBuf> {
        let path = self.root().join(folder).join(format!("{}.md", draft.stem));
        let mut target_rules = Vec::new();
        if matches!(
            draft.change.kind,
            ProposalKind::Merge | ProposalKind::Rewording
        ) {
            for card in draft
                .change
                .targets
                .iter()
                .filter_map(|id| self.index.get(id))
            {
                target_rules.push(rule_hash(&self.index.read(card)?));
            }
        }
        let (sidecar, note) = (
            render::sidecar(draft),
            render::note(draft, doubt, &target_rules),
        );
        let related = self.files_of(&draft.change.targets);
        self.log.writing(&path, &note, related)?;
        // Write the sidecar first, so that no note is ever without one.
        disk::replace(&sidecar_of(&path), sidecar.as_bytes(), ContentSynced)?;
        fault::kill_point("sidecar");
        disk::replace(&path, note.as_bytes(), ContentSynced)?;
        fault::kill_point("note");
        self.unsynced.add_name(&path);
        self.index.update(&path, &path);
        Ok(path)
    }

    /// Writes the sidecar of a draft whose note is there without one, as a power cut may leave it.
    pub fn restore_sidecar(&mut self, draft: &Draft<'_>) -> Result<()> {
        if let Some(card) = self.index.get(&draft.id()) {
            let path = sidecar_of(&self.index.path(card));
            if !path.exists() {
                disk::replace(&path, render::sidecar(draft).as_bytes(), ContentSynced)?;
            }
            self.unsynced.add_name(&path);
        }
        Ok(())
    }

    /// Confirms the speculative notes of a session that has ended.
    pub fn confirm(&mut self, session: &str) -> Result<()> {
        let mut notes = Vec::new();
        for card in self.index.unconfirmed_in(session) {
            notes.push(self.index.read(card)?);
        }
        for mut note in notes {
            let confirmed = ConfirmedValues::of(&note);
            self.set_keys(&mut note, &confirmed.keys())?;
        }
        self.unsynced.sync()
    }

    /// Adds missing or outdated project keys to the project's notes, for at most `limit`. A note
    /// that is not reached is still matched by its folder.
    pub fn add_project_keys(&mut self, project: &Project, limit: Duration) {
        let start = Instant::now();
        let coverage = Coverage::new(&self.index, Some(project));
        let mut paths = Vec::new();
        for card in self.index.cards() {
            if coverage.has_stale_project_keys(card) {
                paths.push(self.index.path(card));
            }
        }
        let operation = std::mem::replace(&mut self.log.operation, Operation::new(Actor::Upkeep));
        for path in paths {
            if start.elapsed() >= limit {
                break;
            }
            if let Ok(mut note) = Note::read(&path) {
                let mut filed = project.clone();
                let old = note.front.project_remote.clone();
                if !old.is_empty() && project.remote.as_ref().is_some_and(|new| *new != old) {
                    filed.written_remote = Some(old);
                }
                let _ = self.set_keys(&mut note, &render::project_keys(&filed));
            }
        }
        self.log.operation = operation;
    }

    /// Puts a note into use, and returns its path. Fails, leaving the note unchanged, if a key that
    /// keeps it out of use cannot be edited.
    pub fn put_into_use(&mut self, mut note: Note) -> Result<PathBuf> {
        let mut changes = Vec::new();
        if note.front.is_quarantined() {
            changes.push(("quarantine", Plain(&false)));
        }
        if note.front.is_tool_output() {
            changes.push(("source", Plain(&"accepted-minilearning")));
        }
        if note.front.is_retired() {
            changes.extend(unretire_keys());
            changes.push(("superseded_by", Plain(&"null")));
        }
        if !note.front.replaced_by.is_empty() {
            changes.push(("replaced_by", Plain(&"null")));
        }
        if !changes.is_empty() {
            self.require_keys(&mut note, &changes)?;
        }
        if Standing::of(self.index.relative(&note.path), &note.front) == Standing::Live {
            return Ok(note.path);
        }
        let stem = stem_of(&note.path);
        self.move_note(
            &note.path,
            DOCUMENTS,
            stem.trim_start_matches(NoteId::PREFIX),
        )
    }

    /// Moves a candidate into review, with the reason why it is held.
    pub fn hold(&mut self, mut note: Note, doubt: DistrustReason) -> Result<()> {
        self.set_keys(&mut note, &[("held_because", Text(&doubt.to_string()))])?;
        self.move_note(&note.path, REVIEW, &stem_of(&note.path))
            .map(drop)
    }

    /// Takes a note out of use, and returns its new path.
    pub fn retire(
        &mut self,
        id: &NoteId,
        note: Note,
        retirement: &Retirement<'_>,
    ) -> Result<PathBuf> {
        if let Some(marked) = retirement.apply_to(&note, id) {
            // A linked folder may be shared, or on another disk, so its notes stay in it.
            if self.notebook.is_in_a_linked_folder(&note.path) {
                self.write(&marked)?;
                return Ok(note.path);
            } else if note.path.is_symlink() {
                self.write(&marked)?;
            } else {
                self.log_edit(&marked)?;
                // The move updates the index, and makes the new file's name durable.
                disk::replace(&note.path, marked.text.as_bytes(), ContentSynced)?;
                fault::kill_point("note-edited");
            }
        }
        // If the keys could not be set, the folder alone marks the note as retired.
        self.move_note(&note.path, ARCHIVED, &archived_stem(&id.0))
    }

    /// Sets keys in the note and its file. Fails if the front matter cannot be edited line by line.
    pub fn require_keys(&mut self, note: &mut Note, changes: &[(&str, Yaml<'_>)]) -> Result<()> {
        if !self.set_keys(note, changes)?
            && let Some((key, value)) = changes.first()
        {
            bail!(
                "the front matter of {} cannot be edited line by line; set `{key}: {value}` in it by hand",
                note.path.display()
            );
        }
        Ok(())
    }

    /// Sets keys in the note and its file. Returns false, and changes nothing, if the front matter
    /// cannot be edited line by line.
    pub fn set_keys(&mut self, note: &mut Note, changes: &[(&str, Yaml<'_>)]) -> Result<bool> {
        let Some(edited) = set_keys::with_keys(note, changes) else {
            return Ok(false);
        };
        self.write(&edited)?;
        *note = edited;
        Ok(true)
    }

    /// Writes the note's text to its file, and updates the index.
    pub fn write(&mut self, note: &Note) -> Result<()> {
        self.log_edit(note)?;
        let file = disk::link_target(&note.path);
        disk::replace(&file, note.text.as_bytes(), ContentSynced)?;
        self.unsynced.add_name(&file);
        fault::kill_point("note-edited");
        self.index.update(&note.path, &note.path);
        Ok(())
    }

    /// Logs that the note is about to be written, with the notes that it is linked to before or after.
    fn log_edit(&mut self, note: &Note) -> Result<()> {
        let mut ids = Vec::from_iter(
            Links::of(&note.front)
                .iter()
                .flat_map(|it| it.notes())
                .cloned(),
        );
        if let Some(card) = self.index.card_at_path(&note.path) {
            ids.extend(card.links().notes().cloned());
        }
        let related = self.files_of(&ids);
        self.log.writing(&note.path, &note.text, related)
    }

    fn files_of(&self, ids: &[NoteId]) -> Vec<PathBuf> {
        let cards = ids.iter().filter_map(|id| self.index.get(id));
        cards.map(|card| PathBuf::from(&card.file)).collect()
    }

    /// Moves a note into `archived/` under this name, and edits nothing.
    #[cfg_attr(not(feature = "serve"), allow(dead_code))]
    pub fn move_to_archived(&mut self, path: &Path, stem: &str) -> Result<()> {
        self.move_note(path, ARCHIVED, stem).map(drop)
    }

    /// Moves a note into `documents/` under this name, and clears the retirement keys. Other keys
    /// that keep it out of use are left as they are.
    #[cfg_attr(not(feature = "serve"), allow(dead_code))]
    pub fn move_to_documents(&mut self, mut note: Note, stem: &str) -> Result<()> {
        if note.front.is_archived() {
            self.require_keys(&mut note, &unretire_keys())?;
        }
        self.move_note(&note.path, DOCUMENTS, stem).map(drop)
    }

    /// Moves a note and its sidecar into `folder`, adding a number to the name if it is taken.
    fn move_note(&mut self, from: &Path, folder: &str, stem: &str) -> Result<PathBuf> {
        let folder = self.notebook.root.join(folder);
        let mut to = folder.join(format!("{stem}.md"));
        let mut copy = 1;
        while to != from && to.symlink_metadata().is_ok() {
            copy += 1;
            to = folder.join(format!("{stem}-{copy}.md"));
        }
        self.log.moving(from, &to)?;
        rename_with_sidecar(from, &to)?;
        self.unsynced.add_name(&to);
        fault::kill_point("note-moved");
        self.index.update(from, &to);
        Ok(to)
    }
}

/// Renames a note and its sidecar. The sidecar goes first, so that a retry after a crash finishes
/// the move.
pub fn rename_with_sidecar(from: &Path, to: &Path) -> Result<()> {
    if sidecar_of(from).exists() {
        disk::rename(&sidecar_of(from), &sidecar_of(to))?;
    }
    fault::kill_point("sidecar-moved");
    disk::rename(from, to)
}

/// The name that a note with this id gets in `archived/`, without `.md`.
pub fn archived_stem(id: &str) -> String {
    // A note whose id is its path is named after that path within `documents/`.
    let name = id
        .trim_end_matches(".md")
        .trim_start_matches(&format!("{DOCUMENTS}/"));
    let mut stem = name.replace(|c: char| !c.is_alphanumeric() && c != '_', "-");
    stem.truncate(stem.floor_char_boundary(MAX_STEM_BYTES));
    stem
}
