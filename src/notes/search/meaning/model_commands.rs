//! Fetching the search model, and keeping the notes' vectors up to date.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result};
use serde::Serialize;

use super::fetch;
use super::folder::ModelFolder;
use super::vectors::{self, VectorProgress};
use crate::config::{Config, Settings};
use crate::notes::Notebook;
use crate::notes::index::Index;

/// The length of one round of making vectors. Vectors are saved after each round, and a drain does
/// only one.
const VECTOR_ROUND: Duration = Duration::from_secs(20);
/// The time limit for making vectors after a command. It is short, because the user is waiting.
const SHORT_VECTOR_ROUND: Duration = Duration::from_secs(2);

/// The result of `model fetch`.
#[derive(Serialize)]
pub struct FetchedModel {
    pub folder: PathBuf,
    /// False if an intact copy of the model was already there.
    pub downloaded: bool,
}

/// Downloads the search model, unless an intact copy exists. `progress` is called with the number
/// of bytes received.
pub fn fetch(config: &Config, notebook: &Notebook, progress: impl Fn(u64)) -> Result<FetchedModel> {
    config.require_valid()?;
    let folder = ModelFolder::configured(&config.settings, &notebook.models);
    let folder = folder.context("`search_model` is off, so the model would not be used")?;
    let downloaded = folder.check(None).is_err();
    if downloaded {
        fetch::fetch(&folder, progress)?;
    }
    Ok(FetchedModel {
        folder: folder.0,
        downloaded,
    })
}

/// Gives every note a vector, however long that takes. `progress` is called with the running
/// totals.
pub fn make_all_vectors(
    settings: &Settings,
    notebook: &Notebook,
    mut progress: impl FnMut(VectorProgress),
) -> Result<()> {
    if notebook.model_folder(settings).is_none() {
        return Ok(());
    }
    // Opening the index brings the index up to date.
    drop(Index::open(notebook)?);
    // The first round is short, so that there is soon something to show.
    let mut limit = SHORT_VECTOR_ROUND;
    let mut made = 0;
    loop {
        let round = vectors::refresh(settings, notebook, limit)?;
        made += round.made;
        progress(VectorProgress { made, ..round });
        if round.missing == 0 {
            return Ok(());
        }
        limit = VECTOR_ROUND;
    }
}

/// Makes missing vectors for one round after a drain. Errors are ignored, as in
/// [`refresh_vectors_after_command`]: a note with no vector is still found by its words, and
/// `doctor` counts such notes.
pub fn refresh_vectors_after_drain(settings: &Settings, notebook: &Notebook) {
    let _ = vectors::refresh(settings, notebook, VECTOR_ROUND);
}

pub fn refresh_vectors_after_command(settings: &Settings, notebook: &Notebook) {
    let _ = vectors::refresh(settings, notebook, SHORT_VECTOR_ROUND);
}
