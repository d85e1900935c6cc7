//! What a form that edits a note begins with.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use serde::Deserialize;

use super::library::Library;
use crate::app::App;
use crate::base::text;
use crate::notes::card::Card;
use crate::notes::note;

/// More would make too large a page.
const MAX_FILE_BYTES: usize = 40_000;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Sentences {
    pub rule: String,
    pub title: String,
    pub applies_when: String,
}

pub struct Editable {
    pub sentences: Sentences,
    /// Of the file that they were read from.
    pub version: String,
}

pub fn words(app: &App, library: &Library, card: &Card) -> Result<Editable> {
    let note = library.index.read(card)?;
    let sentences = Sentences {
        rule: note.instruction(&app.scrubber),
        title: text::one_line(note.title()),
        applies_when: text::one_line(&note.front.lesson.applies_when),
    };
    let Sentences {
        rule,
        title,
        applies_when,
    } = &sentences;
    check_size(&note.path, rule.len() + title.len() + applies_when.len())?;
    Ok(Editable {
        sentences,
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

/// Stands in for the id of a damaged file, so that no request names a path.
pub fn key_of(damaged: &Path) -> String {
    text::digest(damaged.as_os_str().as_encoded_bytes(), 16)
}

/// By a note's id, or by the key of a damaged file.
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
