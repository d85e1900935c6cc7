//! Fetching the search model, and keeping the notes' vectors up to date.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result};
use serde::Serialize;

use crate::app::App;
use crate::base::disk;
use crate::meaning::fetch;
use crate::meaning::folder::ModelFolder;
use crate::notes::index::Index;
use crate::recall::vectors::{self, VectorProgress, Vectors};

/// Vectors are saved this often, and a drain makes them for no longer.
const ROUND: Duration = Duration::from_secs(20);
/// A person waits for a command.
const AFTER_A_COMMAND: Duration = Duration::from_secs(2);

#[derive(Serialize)]
pub struct Fetched {
    pub folder: PathBuf,
    /// False if the model was there already, and whole.
    pub downloaded: bool,
}

/// `progress` is told how many bytes have come.
pub fn fetch(app: &App, progress: impl Fn(u64)) -> Result<Fetched> {
    app.config.require_valid()?;
    let folder = ModelFolder::place(app.settings(), &app.state.models);
    let folder = folder.context("`search_model` is off, so the model would not be used")?;
    let downloaded = folder.check(None).is_err();
    if downloaded {
        fetch::fetch(&folder, progress)?;
    }
    Ok(Fetched {
        folder: folder.0,
        downloaded,
    })
}

/// Gives every note a vector, however long that takes. `progress` is told the running totals.
pub fn make_all_vectors(app: &App, mut progress: impl FnMut(VectorProgress)) -> Result<()> {
    if app.model_folder().is_none() {
        return Ok(());
    }
    // This brings the catalog up to date.
    drop(Index::open(&app.notebook)?);
    let path = &app.state.notes_vectors;
    if Vectors::read(path).is_err() {
        disk::remove(path)?;
    }
    // The first round is short, so that there is soon something to show.
    let mut limit = AFTER_A_COMMAND;
    let mut made = 0;
    loop {
        let round = vectors::refresh(app, limit)?;
        made += round.made;
        progress(VectorProgress { made, ..round });
        if round.missing == 0 {
            return Ok(());
        }
        limit = ROUND;
    }
}

/// A note with no vector is still found by its words, and `doctor` counts those. So neither this
/// nor [`after_a_command`] can fail.
pub fn after_a_drain(app: &App) {
    let _ = vectors::refresh(app, ROUND);
}

pub fn after_a_command(app: &App) {
    let _ = vectors::refresh(app, AFTER_A_COMMAND);
}
