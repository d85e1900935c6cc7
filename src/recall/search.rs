//! The one retriever. Prompts, `notes search` and the notes that a writer is shown all come from it.

use std::time::{Duration, Instant};

use anyhow::Result;

use super::by_meaning::Meaning;
use crate::app::App;
use crate::notes::catalog::{Catalog, Entry, Number};
use crate::notes::terms::{self, Term};

/// The BM25 score at which words are a match, once it is scaled for the query's length.
const WORDS_THRESHOLD: f32 = 0.67;

/// A few notes cannot show which words are rare, so rarity is taken among at least this many.
const MIN_NOTES: f32 = 30.0;

/// A match must reach this share of the best one's score.
const SHARE_OF_BEST: f32 = 0.8;

/// What words alone count for beside the model. Among many notes on one subject none stands out by
/// its meaning, and yet each may be the one that is asked about.
const WORDS_BESIDE_MEANING: f32 = 0.5;

const PATIENCE: Duration = Duration::from_secs(30);

pub struct Query {
    terms: Vec<Term>,
    weights: Vec<f32>,
    meaning: Option<Meaning>,
}

#[derive(Clone)]
pub struct Hit {
    pub entry: Entry,
    /// From 1 on, the note is close enough to be given for a prompt.
    pub score: f32,
}

impl Hit {
    pub fn is_close_enough(&self) -> bool {
        self.score >= 1.0
    }

    pub fn is_match(&self, best: &Self) -> bool {
        self.is_close_enough() && self.score >= SHARE_OF_BEST * best.score
    }
}

impl Query {
    pub fn by_words(text: &str) -> Self {
        let (terms, weights) = terms::of_query(text).into_iter().unzip();
        Self {
            terms,
            weights,
            meaning: None,
        }
    }

    /// By the words of `text`, and where there is a model by the meaning of the closest of the
    /// `passages`. It fails if the model is late, or its vectors are damaged.
    pub fn new(app: &App, text: &str, passages: &[&str], deadline: Instant) -> Result<Self> {
        Ok(Self {
            meaning: Meaning::of(app, passages, deadline)?,
            ..Self::by_words(text)
        })
    }

    /// The same, for a caller that can wait, and would rather have words alone than nothing.
    pub fn unhurried(app: &App, text: &str, passages: &[&str]) -> Self {
        let deadline = Instant::now() + PATIENCE;
        Self::new(app, text, passages, deadline).unwrap_or_else(|_| Self::by_words(text))
    }

    /// The best `limit` of the candidates that have anything in common with it, best first.
    pub fn search(
        &self,
        catalog: &Catalog,
        candidates: &[Number],
        limit: usize,
    ) -> Result<Vec<Hit>> {
        let (scores, notes): (Vec<_>, Vec<_>) =
            self.ranked(catalog, candidates, limit)?.into_iter().unzip();
        let entries = catalog.entries(&notes)?.into_iter().zip(scores);
        Ok(entries.map(|(entry, score)| Hit { entry, score }).collect())
    }

    /// The same as scores and numbers, for a caller that wants thousands.
    pub fn ranked(
        &self,
        catalog: &Catalog,
        candidates: &[Number],
        limit: usize,
    ) -> Result<Vec<(f32, Number)>> {
        if candidates.is_empty() {
            return Ok(Vec::new());
        }
        let mut scored = Vec::new();
        for (score, &note) in self
            .scores(catalog, candidates)?
            .into_iter()
            .zip(candidates)
        {
            if score > 0.0 {
                scored.push((score, note));
            }
        }
        let best_first =
            |a: &(f32, Number), b: &(f32, Number)| b.0.total_cmp(&a.0).then(a.1.cmp(&b.1));
        if scored.len() > limit {
            scored.select_nth_unstable_by(limit, best_first);
            scored.truncate(limit);
        }
        scored.sort_unstable_by(best_first);
        Ok(scored)
    }

    pub fn terms(&self) -> &[Term] {
        &self.terms
    }

    /// Each candidate's score, where 1 is a match.
    fn scores(&self, catalog: &Catalog, candidates: &[Number]) -> Result<Vec<f32>> {
        let by_words = self.word_scores(catalog, candidates)?;
        let mut scores = Vec::from_iter(by_words.iter().map(|words| words / WORDS_THRESHOLD));
        if let Some(meaning) = &self.meaning {
            let by_meaning = meaning.scores(catalog, candidates, &by_words)?;
            for (score, by_meaning) in scores.iter_mut().zip(by_meaning) {
                if let Some(by_meaning) = by_meaning {
                    *score = by_meaning.max(WORDS_BESIDE_MEANING * *score);
                }
            }
        }
        Ok(scores)
    }

    /// Each candidate's BM25 score, on a scale that holds for any length of query and any number of
    /// notes. Rarity is taken among the candidates alone, since each project has its own common words.
    fn word_scores(&self, catalog: &Catalog, candidates: &[Number]) -> Result<Vec<f32>> {
        let mut positions: Vec<Option<u32>> = vec![None; catalog.count()];
        for (note, position) in candidates.iter().zip(0..) {
            positions[*note as usize] = Some(position);
        }
        let mut found = Vec::new();
        let mut holders = vec![0.0; self.terms.len()];
        catalog.each_posting(&self.terms, |note, term, weight| {
            if let Some(&Some(position)) = positions.get(note as usize) {
                holders[term] += 1.0;
                found.push((position, term as u32, weight));
            }
        })?;

        let notes = MIN_NOTES.max(candidates.len() as f32);
        let rarity = |holders: f32| ((notes - holders + 0.5) / (holders + 0.5)).ln_1p();
        let scale = rarity(1.0) * (self.terms.len() as f32 + 1.0).sqrt();
        let mut worth = Vec::new();
        for (holders, weight) in holders.into_iter().zip(&self.weights) {
            worth.push(weight * rarity(holders) / scale);
        }
        let mut scores = vec![0.0; candidates.len()];
        for (position, term, weight) in found {
            scores[position as usize] += worth[term as usize] * weight;
        }
        Ok(scores)
    }
}
