//! Scores notes by meaning: the part of the search that needs the search model.

use std::time::Instant;

use anyhow::Result;

use super::Vector;
use super::encoder::PendingVectors;
use crate::config::Settings;
use crate::notes::Notebook;
use crate::notes::index::database::{Database, NoteNumber};
use crate::notes::search::meaning;

/// The weight with which a note's word score is added to its vector similarity.
const WORDS_WEIGHT: f32 = 0.08;

/// How far a note's score must exceed the mean of the runners-up for the note to match.
const MARGIN: f32 = 0.18;

/// How many top notes are not runners-up. The runners-up follow them, down to rank
/// `MIN_RUNNERS_UP_END` or the number of notes divided by `RUNNERS_UP_PART`, whichever is larger.
const LEADERS: usize = 3;
const MIN_RUNNERS_UP_END: usize = 10;
const RUNNERS_UP_PART: usize = 16;

/// The similarity of an unrelated note, used as padding when there are too few runners-up.
const UNRELATED: f32 = 0.2;

/// The vectors of a query's passages.
pub struct SemanticQuery {
    passages: Vec<Vector>,
}

impl SemanticQuery {
    /// Encodes the passages. Returns `None` if the search must use
    /// words alone: there is no intact model, no note with a vector, or no passage that the model
    /// understands.
    pub fn of(
        settings: &Settings,
        notebook: &Notebook,
        passages: &[&str],
        deadline: Instant,
    ) -> Result<Option<Self>> {
        let understood = passages.iter().filter(|it| meaning::understands(it));
        let passages = Vec::from_iter(understood.map(|it| (*it).to_owned()));
        let Some(folder) = notebook
            .model_folder(settings)
            .filter(|_| !passages.is_empty())
        else {
            return Ok(None);
        };
        let model = super::vectors::saved_state(notebook).model;
        if model.is_none() || folder.check(model).is_err() {
            return Ok(None);
        }
        let passages = PendingVectors::start(folder, passages)?.wait(deadline)?;
        Ok(Some(Self { passages }))
    }

    /// Returns each candidate's score, where 1 or more is a match. `None` for a note that has no
    /// vector.
    pub fn scores(
        &self,
        database: &Database,
        candidates: &[NoteNumber],
        by_words: &[f32],
    ) -> Result<Vec<Option<f32>>> {
        let mut closeness = vec![None; database.count()];
        database.each_vector(candidates, |note, _, vector| {
            let each = self.passages.iter().map(|passage| passage.dot(&vector.0));
            closeness[note as usize] = Some(each.fold(f32::MIN, f32::max));
        })?;
        let mut scores = Vec::with_capacity(candidates.len());
        for (note, words) in candidates.iter().zip(by_words) {
            scores.push(closeness[*note as usize].map(|it| it + WORDS_WEIGHT * words));
        }
        let usual = runners_up_mean(scores.iter().flatten().copied().collect());
        for score in scores.iter_mut().flatten() {
            *score = (*score - usual) / MARGIN;
        }
        Ok(scores)
    }
}

/// Returns the baseline that a match must beat: the mean of the scores from rank 4 to rank 10, or
/// further among many notes. A fixed threshold would not work: the more notes there are, the closer
/// the closest is by chance.
fn runners_up_mean(mut scores: Vec<f32>) -> f32 {
    let end = MIN_RUNNERS_UP_END.max(scores.len() / RUNNERS_UP_PART);
    scores.sort_unstable_by(|a, b| b.total_cmp(a));
    scores.resize(end, UNRELATED);
    scores[LEADERS..].iter().sum::<f32>() / (end - LEADERS) as f32
}
