//! Reads the note files that are missing from the index, and makes a card for each.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Instant;

use super::BrokenNote;
use super::card::Card;
use crate::notes::file::flaw;
use crate::notes::file::note::{self, Note};
use crate::notes::search::terms::StemCache;
use crate::notes::{Notebook, is_in_retired_folder};

/// The cards and the errors from reading a list of note files.
#[derive(Default)]
pub(super) struct CardBatch {
    pub cards: Vec<Card>,
    pub broken: Vec<BrokenNote>,
    /// The stamps of the files that produced no card: broken notes, and files that are not notes.
    pub cardless_stamps: Vec<u64>,
    /// Whether the deadline passed before every file was read.
    pub missed_deadline: bool,
}

impl CardBatch {
    /// Reads `files`, which are pairs of stamp and path, stopping at the deadline.
    pub fn read(
        notebook: &Notebook,
        files: &[(u64, PathBuf)],
        deadline: Option<Instant>,
        stems: &mut StemCache,
    ) -> Self {
        let mut batch = Self::default();
        for (stamp, path) in files {
            if deadline.is_some_and(|deadline| Instant::now() >= deadline) {
                batch.missed_deadline = true;
                break;
            }
            batch.add(notebook, path, *stamp, stems);
        }
        batch
    }

    fn add(&mut self, notebook: &Notebook, path: &Path, stamp: u64, stems: &mut StemCache) {
        let read = match note::read_text(path) {
            Ok(text)
                if flaw::is_readme_or_licence(path, &text) || is_link_to_note(notebook, path) =>
            {
                self.cardless_stamps.push(stamp);
                return;
            }
            Ok(text) => Note::parse_and_validate(path, text, &notebook.root),
            // The file has been moved since it was listed.
            Err(_) if path.symlink_metadata().is_err() => return,
            Err(error) => Err(error),
        };
        let file = notebook.relative(path);
        match read {
            Ok(note) => self.cards.push(Card::new(file, stamp, &note, stems)),
            Err(error) => {
                self.cardless_stamps.push(stamp);
                self.broken.push(BrokenNote {
                    path: path.to_owned(),
                    problem: format!("{error:#}"),
                    is_in_retired_folder: is_in_retired_folder(file),
                });
            }
        }
    }
}

/// Whether `path` is a symlink to another note's file. Such a note is indexed once, under its real
/// path.
fn is_link_to_note(notebook: &Notebook, path: &Path) -> bool {
    if !path.is_symlink() {
        return false;
    }
    let Ok(target) = fs::canonicalize(path) else {
        return false;
    };
    let is_listed = |inner: &Path| {
        inner.extension() == path.extension()
            && !inner
                .iter()
                .any(|it| it.as_encoded_bytes().starts_with(b"."))
    };
    let mut folders = notebook.folders().into_iter().flat_map(fs::canonicalize);
    folders.any(|folder| target.strip_prefix(folder).is_ok_and(is_listed))
}
