//! The half of the retriever that needs the search model.

use std::time::Instant;

use anyhow::{Context, Result};

use super::vectors::{VectorFile, Vectors};
use crate::app::App;
use crate::base::disk;
use crate::meaning::encoder::PendingVectors;
use crate::meaning::{self, Vector};
use crate::notes::catalog::{Catalog, Number};

/// How much the score of a note's words adds to its closeness.
const WORDS_WEIGHT: f32 = 0.08;

/// How far above the runners-up a note must stand to be a match.
const MARGIN: f32 = 0.18;

/// The runners-up are the notes after the first few, down to the tenth or to this part of them all.
const LEADERS: usize = 3;
const MIN_RUNNERS_UP_END: usize = 10;
const RUNNERS_UP_PART: usize = 16;

/// The closeness of an unrelated note, which stands in for runners-up that are not there.
const UNRELATED: f32 = 0.2;

pub struct Meaning {
    passages: Vec<Vector>,
    vectors: Vectors,
}

impl Meaning {
    /// `None` where words must do: with no whole model, no vectors, or no passage that it understands.
    pub fn of(app: &App, passages: &[&str], deadline: Instant) -> Result<Option<Self>> {
        let understood = passages.iter().filter(|it| meaning::understands(it));
        let passages = Vec::from_iter(understood.map(|it| (*it).to_owned()));
        let Some(folder) = app.model_folder().filter(|_| !passages.is_empty()) else {
            return Ok(None);
        };
        let Some(file) = unless_damaged(app, VectorFile::open(&app.state.notes_vectors))? else {
            return Ok(None);
        };
        if folder.check(Some(file.model_stamp())).is_err() {
            return Ok(None);
        }
        let pending = PendingVectors::start(folder, passages)?;
        Ok(Some(Self {
            vectors: unless_damaged(app, file.load())?,
            passages: pending.wait(deadline)?,
        }))
    }

    /// Each candidate's score, where 1 is a match. `None` for a note that has no vector.
    pub fn scores(
        &self,
        catalog: &Catalog,
        candidates: &[Number],
        by_words: &[f32],
    ) -> Result<Vec<Option<f32>>> {
        let keys = catalog.gist_keys()?;
        let mut scores = Vec::with_capacity(candidates.len());
        for (note, words) in candidates.iter().zip(by_words) {
            let key = keys.get(*note as usize).copied().flatten();
            let vector = key.and_then(|key| self.vectors.get(key));
            scores.push(vector.map(|vector| {
                let closeness = self.passages.iter().map(|passage| passage.dot(vector));
                closeness.fold(f32::MIN, f32::max) + WORDS_WEIGHT * words
            }));
        }
        let usual = runners_up(scores.iter().flatten().copied().collect());
        for score in scores.iter_mut().flatten() {
            *score = (*score - usual) / MARGIN;
        }
        Ok(scores)
    }
}

/// A damaged file is removed, so that the next drain makes a new one.
fn unless_damaged<T>(app: &App, read: Result<T>) -> Result<T> {
    if read.is_err() {
        let _ = disk::remove(&app.state.notes_vectors);
    }
    read.context("the vectors of the notes were damaged, and the next drain makes them again")
}

/// The mean score of the runners-up. The more notes there are, the closer the closest is by chance,
/// so no fixed threshold would hold.
fn runners_up(mut scores: Vec<f32>) -> f32 {
    let end = MIN_RUNNERS_UP_END.max(scores.len() / RUNNERS_UP_PART);
    scores.sort_unstable_by(|a, b| b.total_cmp(a));
    scores.resize(end, UNRELATED);
    scores[LEADERS..].iter().sum::<f32>() / (end - LEADERS) as f32
}
