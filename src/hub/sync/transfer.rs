//! Writes the notes that come from a hub, and chooses a path for each. The hub's path is untrusted:
//! it may never lead out of the note folders, through a symlink or onto another file.

use std::fs;
use std::path::Path;

use anyhow::Result;

use crate::notes::edit::operations::rename_with_sidecar;
use crate::notes::index::files;
use crate::notes::undo::log::{Actor, ChangeLog, Operation};
use crate::notes::{
    ARCHIVED, CANDIDATES, DOCUMENTS, Notebook, REVIEW, is_in_retired_folder, sidecar_of, stem_of,
};
use crate::store::journal::QueueLock;
use crate::sys::disk::{self, Durability, Unsynced};
use crate::sys::text;

/// The length limit for a file name, which leaves room for a sidecar's extension within 255 bytes.
const MAX_NAME_BYTES: usize = 240;
/// The length limit for a relative path, which leaves room for the notes' folder within macOS's
/// limit of 1,024 bytes.
const MAX_PATH_BYTES: usize = 700;
/// The name prefix of a fallback folder, which holds one note whose own path was taken or unsafe.
const FALLBACK_PREFIX: &str = "hub-";

/// Returns which of the note folders a path belongs in. A path that is clearly in no other
/// goes to review.
pub fn top_folder(path: &str) -> &'static str {
    let path = Path::new(path);
    if is_in_retired_folder(path) {
        ARCHIVED
    } else if path.starts_with(DOCUMENTS) {
        DOCUMENTS
    } else if path.starts_with(CANDIDATES) {
        CANDIDATES
    } else {
        REVIEW
    }
}

fn is_safe_name(name: &str) -> bool {
    (1..=MAX_NAME_BYTES).contains(&name.len())
        && !name.starts_with('.')
        && !name.contains(|c: char| c.is_control() || text::is_unprintable(c))
}

/// Whether a path is safe to use unchanged: a Markdown file in one of our folders, with only
/// ordinary names.
fn is_safe_path(path: &str) -> bool {
    path.len() <= MAX_PATH_BYTES
        && path.split('/').all(is_safe_name)
        && path.starts_with(&format!("{}/", top_folder(path)))
        && path.to_lowercase().ends_with(".md")
}

/// Returns the preferred local path for a hub's note, and a fallback path in a new folder. The
/// fallback keeps the file name, which is the id and the title of a note that declares neither.
pub fn candidate_paths(path: &str) -> [String; 2] {
    let mut stem = stem_of(Path::new(path));
    stem.truncate(stem.floor_char_boundary(MAX_NAME_BYTES - ".md".len()));
    if !is_safe_name(&stem) {
        stem = "note".into();
    }
    let spare = format!(
        "{}/{FALLBACK_PREFIX}{:08x}/{stem}.md",
        top_folder(path),
        fastrand::u32(..)
    );
    [
        if is_safe_path(path) { path } else { &spare }.to_owned(),
        spare,
    ]
}

/// Returns the path with its top folder replaced by the folder of retired notes.
pub fn in_archive(path: &str) -> String {
    let (_, rest) = path.split_once('/').unwrap_or_default();
    format!("{ARCHIVED}/{rest}")
}

/// Returns the stem by which reflect adds a file, if the file is directly in the folder of notes in
/// use.
pub fn stem_in_use(file: &str) -> Option<String> {
    let is_there = is_safe_path(file) && Path::new(file).parent() == Some(Path::new(DOCUMENTS));
    is_there.then(|| stem_of(Path::new(file)))
}

/// Removes the fallback folder that held the note at this path, if it is now empty.
fn remove_fallback_folder(note: &Path) {
    if let Some(folder) = note
        .parent()
        .filter(|it| stem_of(it).starts_with(FALLBACK_PREFIX))
    {
        let _ = fs::remove_dir(folder);
    }
}

/// Writes, moves and removes note files for a hub sync. Paths are relative to the knowledge base.
/// No index is updated, so the caller must open one afterwards.
pub struct Transfer<'a> {
    notebook: &'a Notebook,
    unsynced: Unsynced,
    log: ChangeLog<'a>,
}

impl<'a> Transfer<'a> {
    pub fn new(notebook: &'a Notebook, lock: &'a QueueLock<'a>) -> Self {
        Self {
            notebook,
            unsynced: Unsynced::default(),
            log: ChangeLog::new(notebook, Operation::new(Actor::Hub), lock),
        }
    }

    /// Whether a new file can be created at this path: nothing is there, and it is not in a
    /// symlinked folder.
    pub fn is_free(&self, file: &str) -> bool {
        let path = self.notebook.root.join(file);
        matches!(disk::optional(path.symlink_metadata()), Ok(None))
            && !self.notebook.is_in_a_linked_folder(&path)
    }

    /// Writes a note and its sidecar, and returns the note file's stamp.
    pub fn put(&mut self, file: &str, text: &str, sidecar: Option<&str>) -> Result<Option<u64>> {
        let path = self.notebook.root.join(file);
        self.log.writing(&path, text, Vec::new())?;
        if let Some(sidecar) = sidecar
            && fs::read(sidecar_of(&path)).ok().as_deref() != Some(sidecar.as_bytes())
        {
            disk::replace(
                &sidecar_of(&path),
                sidecar.as_bytes(),
                Durability::ContentSynced,
            )?;
        }
        let target = disk::link_target(&path);
        disk::replace(&target, text.as_bytes(), Durability::ContentSynced)?;
        self.unsynced.add_name(&target);
        self.unsynced.add_name(&path);
        Ok(files::stamp(&path))
    }

    /// Moves a note and its sidecar to a free path, and returns the file's stamp.
    pub fn rename(&mut self, file: &str, new_file: &str) -> Result<Option<u64>> {
        let [from, to] = [file, new_file].map(|it| self.notebook.root.join(it));
        self.log.moving(&from, &to)?;
        rename_with_sidecar(&from, &to)?;
        self.unsynced.add_name(&to);
        remove_fallback_folder(&from);
        Ok(files::stamp(&to))
    }

    /// Deletes a note's file and its sidecar, the file of entities beside it. Call this only for a
    /// duplicate, when another file still holds the note.
    pub fn remove(&self, file: &str) -> Result<()> {
        let path = self.notebook.root.join(file);
        disk::remove(&sidecar_of(&path))?;
        disk::remove(&path)?;
        remove_fallback_folder(&path);
        Ok(())
    }

    /// Syncs the folders that were written to, so that the new file names are durable.
    pub fn finish(mut self) -> Result<()> {
        self.unsynced.sync()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_path_leads_out_of_the_three_folders() {
        let long = format!("documents/{}.md", "é".repeat(200));
        for (path, folder) in [
            ("../../.bashrc", REVIEW),
            ("/etc/cron.d/x.md", REVIEW),
            ("documents/../../x.md", DOCUMENTS),
            ("documents//x.md", DOCUMENTS),
            ("documents/.forgotten/x.md", ARCHIVED),
            ("documents/..\\x.md", DOCUMENTS),
            ("documents/.md", DOCUMENTS),
            ("documents/a\nb.md", DOCUMENTS),
            ("documents/x.entities.yaml", DOCUMENTS),
            ("archived/", ARCHIVED),
            ("", REVIEW),
            (&long, DOCUMENTS),
        ] {
            let [file, spare] = candidate_paths(path);
            assert_eq!(file, spare, "{path}");
            assert!(
                is_safe_path(&file) && file.starts_with(folder),
                "{path}: {file}"
            );
        }
        assert!(is_safe_path("documents/team/Mon café: 1.MD"));
    }
}
