//! Writes the notes that come from a hub, and finds each a place. The hub's name for a file is a wish:
//! it never leads out of the three folders, through a link or onto another file.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::operations::rename_with_sidecar;
use super::{ARCHIVED, DOCUMENTS, Notebook, REVIEW, files, is_put_away, sidecar_of, stem_of};
use crate::base::disk::{self, Durability};
use crate::base::text;
use crate::state::journal::QueueLock;

/// Leaves room for a sidecar's ending in a name of 255 bytes.
const MAX_NAME_BYTES: usize = 240;
/// Leaves room for the notes' folder in a path of 1,024 bytes, which is macOS's limit.
const MAX_PLAIN_BYTES: usize = 700;
/// Begins the name of a folder that holds one note whose own place was taken.
const SPARE: &str = "hub-";

/// The one of the three folders that a path stands for. What is not clearly in use waits for review.
pub fn top_folder(path: &str) -> &'static str {
    let path = Path::new(path);
    if is_put_away(path) {
        ARCHIVED
    } else if path.starts_with(DOCUMENTS) {
        DOCUMENTS
    } else {
        REVIEW
    }
}

fn is_plain_name(name: &str) -> bool {
    (1..=MAX_NAME_BYTES).contains(&name.len())
        && !name.starts_with('.')
        && !name.contains(|c: char| c.is_control() || text::is_unprintable(c))
}

/// Whether a path can be used as it is: one of our folders, plain names, and a Markdown file.
fn is_plain(path: &str) -> bool {
    path.len() <= MAX_PLAIN_BYTES
        && path.split('/').all(is_plain_name)
        && path.starts_with(&format!("{}/", top_folder(path)))
        && path.to_lowercase().ends_with(".md")
}

/// The place for the note that the hub has under this path, and a spare one in a new folder. That keeps
/// the file's name, which is the id and the title of a note that states neither.
pub fn places(path: &str) -> [String; 2] {
    let mut stem = stem_of(Path::new(path));
    stem.truncate(stem.floor_char_boundary(MAX_NAME_BYTES - ".md".len()));
    if !is_plain_name(&stem) {
        stem = "note".into();
    }
    let spare = format!(
        "{}/{SPARE}{:08x}/{stem}.md",
        top_folder(path),
        fastrand::u32(..)
    );
    [if is_plain(path) { path } else { &spare }.to_owned(), spare]
}

/// The same path among the retired notes.
pub fn in_archive(path: &str) -> String {
    let (_, rest) = path.split_once('/').unwrap_or_default();
    format!("{ARCHIVED}/{rest}")
}

/// The name by which reflect adds a file, if it lies right among the notes in use.
pub fn stem_in_use(file: &str) -> Option<String> {
    let is_there = is_plain(file) && Path::new(file).parent() == Some(Path::new(DOCUMENTS));
    is_there.then(|| stem_of(Path::new(file)))
}

/// For the folder that a note has left. It stays if it holds anything else.
fn remove_spare_folder(note: &Path) {
    if let Some(folder) = note.parent().filter(|it| stem_of(it).starts_with(SPARE)) {
        let _ = fs::remove_dir(folder);
    }
}

/// Files are given relative to the knowledge base. No index is told, so one must be opened afterwards.
pub struct Transfer<'a> {
    notebook: &'a Notebook,
    written_in: BTreeSet<PathBuf>,
    _lock: &'a QueueLock<'a>,
}

impl<'a> Transfer<'a> {
    pub fn new(notebook: &'a Notebook, lock: &'a QueueLock<'a>) -> Self {
        Self {
            notebook,
            written_in: BTreeSet::new(),
            _lock: lock,
        }
    }

    /// Whether a new file can be made there, outside any linked folder.
    pub fn is_free(&self, file: &str) -> bool {
        let path = self.notebook.root.join(file);
        matches!(disk::optional(path.symlink_metadata()), Ok(None))
            && !self.notebook.is_in_a_linked_folder(&path)
    }

    /// Returns the file's stamp.
    pub fn put(&mut self, file: &str, text: &str, sidecar: Option<&str>) -> Result<Option<u64>> {
        let path = self.notebook.root.join(file);
        if let Some(sidecar) = sidecar
            && fs::read(sidecar_of(&path)).ok().as_deref() != Some(sidecar.as_bytes())
        {
            disk::replace(
                &sidecar_of(&path),
                sidecar.as_bytes(),
                Durability::ContentSynced,
            )?;
        }
        if path.exists() {
            disk::replace_through_links(&path, text.as_bytes())?;
        } else {
            disk::replace(&path, text.as_bytes(), Durability::ContentSynced)?;
        }
        self.written_in.extend(path.parent().map(Path::to_owned));
        Ok(files::stamp(&path))
    }

    /// Moves a note and its sidecar to a free place, and returns the file's stamp.
    pub fn rename(&self, file: &str, new_file: &str) -> Result<Option<u64>> {
        let [from, to] = [file, new_file].map(|it| self.notebook.root.join(it));
        rename_with_sidecar(&from, &to)?;
        remove_spare_folder(&from);
        Ok(files::stamp(&to))
    }

    /// For a copy of a note that has another file.
    pub fn remove(&self, file: &str) -> Result<()> {
        let path = self.notebook.root.join(file);
        disk::remove(&sidecar_of(&path))?;
        disk::remove(&path)?;
        remove_spare_folder(&path);
        Ok(())
    }

    /// Makes the new names durable.
    pub fn finish(self) -> Result<()> {
        for folder in &self.written_in {
            disk::sync_folder(folder)?;
        }
        Ok(())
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
            let [file, spare] = places(path);
            assert_eq!(file, spare, "{path}");
            assert!(
                is_plain(&file) && file.starts_with(folder),
                "{path}: {file}"
            );
        }
        assert!(is_plain("documents/team/Mon café: 1.MD"));
    }
}
