//! Makes the vector of each note's gist, for the index. Hooks make none: a note that has no vector is
//! matched by its words.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};

use super::encoder::Encoder;
use super::gist::Gist;
use crate::config::Settings;
use crate::notes::Notebook;
use crate::notes::index::Index;
use crate::notes::index::database::{Database, VectorState};

pub(super) fn saved_state(notebook: &Notebook) -> VectorState {
    let saved = Database::open(notebook);
    saved.map(|saved| saved.vector_state()).unwrap_or_default()
}

/// Returns the error that makes the user's configured search model unusable, if there is one.
pub fn model_error(settings: &Settings, notebook: &Notebook) -> Option<anyhow::Error> {
    let folder = notebook.model_folder(settings)?;
    folder.check(saved_state(notebook).model).err()
}

/// How many vectors a refresh has made, and how many are still missing.
#[derive(Clone, Copy, Default)]
pub struct VectorProgress {
    pub made: usize,
    pub missing: usize,
}

/// Makes the missing vectors, for no longer than `limit`. Does nothing without an intact model.
pub fn refresh(
    settings: &Settings,
    notebook: &Notebook,
    limit: Duration,
) -> Result<VectorProgress> {
    let mut progress = VectorProgress::default();
    let Some(folder) = notebook.model_folder(settings) else {
        return Ok(progress);
    };
    let saved = saved_state(notebook);
    let Ok(model) = folder.check(saved.model) else {
        return Ok(progress);
    };
    if saved.missing == 0 && saved.model == Some(model) {
        return Ok(progress);
    }

    let deadline = Instant::now() + limit;
    let index = Index::open_read_only(notebook)?;
    let known = index.vectors();
    // The notes in use come first in the index, and so here.
    let mut lacking = Vec::from_iter(index.cards());
    lacking.retain(|card| card.gist_key.is_some_and(|key| !known.contains_key(&key)));
    let mut made = HashMap::new();
    if !lacking.is_empty() {
        let encoder = Encoder::load(&folder)?;
        for card in &lacking {
            // Skip a file that can no longer be read. The next index will show the change.
            if let Some(gist) = index.read(card).ok().as_ref().and_then(Gist::of) {
                let vector = encoder.encode(&gist.0).with_context(|| card.file.clone())?;
                made.insert(gist.key(), vector);
            }
            progress.made += 1;
            if Instant::now() >= deadline {
                break;
            }
        }
    }
    progress.missing = lacking.len() - progress.made;
    // The notes may have changed meanwhile, and an outdated index is not saved.
    let mut index = Index::open(notebook)?;
    index.add_vectors(made, model);
    index.save()?;
    Ok(progress)
}
