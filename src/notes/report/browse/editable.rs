//! The initial values of the forms that edit a note.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use serde::Deserialize;

use super::library::Library;
use crate::notes::file::note;
use crate::notes::index::card::Card;
use crate::scrub::Scrubber;
use crate::sys::text;

/// The most text that a form edits. More would make too large a page.
const MAX_FILE_BYTES: usize = 40_000;

/// The fields of a note that the user can reword in a form.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Sentences {
    pub rule: String,
    pub title: String,
    pub applies_when: String,
}

/// The initial values of the form that rewords a note.
pub struct Editable {
    pub sentences: Sentences,
    /// The version of the file that `sentences` were read from.
    pub version: String,
}

pub fn words(scrubber: &Scrubber, library: &Library, card: &Card) -> Result<Editable> {
    let note = library.index.read(card)?;
    let rule = note.instruction(scrubber);
    let title = text::one_line(note.title());
    let applies_when = text::one_line(&note.front.lesson.applies_when);
    check_size(&note.path, rule.len() + title.len() + applies_when.len())?;
    Ok(Editable {
        sentences: Sentences {
            rule,
            title,
            applies_when,
        },
        version: note::version_of(&note.text),
    })
}

pub fn text(path: &Path) -> Result<String> {
    let text = note::read_text(path)?;
    check_size(path, text.len())?;
    Ok(text)
}

fn check_size(path: &Path, bytes: usize) -> Result<()> {
    ensure!(
        bytes <= MAX_FILE_BYTES,
        "{} is over the {MAX_FILE_BYTES} bytes that can be edited here; use `reflect-drain notes edit`",
        path.display()
    );
    Ok(())
}

/// Returns a hash of a damaged file's path. It is used in place of a note id, so that no request
/// names a path.
pub fn key_of(damaged: &Path) -> String {
    text::digest(damaged.as_os_str().as_encoded_bytes(), 16)
}

/// Returns the path of the file with this note id, or of the damaged file with this [`key_of`]
/// hash.
pub fn path_of(library: &Library, id: &str) -> Option<PathBuf> {
    if let Some(card) = library.card(id) {
        return Some(library.index.path(card));
    }
    let damaged = library
        .index
        .broken()
        .iter()
        .find(|it| key_of(&it.path) == id);
    damaged.map(|it| it.path.clone())
}
