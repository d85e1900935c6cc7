//! The search over notes. Prompts, `notes search` and the notes that a writer is shown all use it.

pub mod meaning;
pub mod terms;
#[cfg(feature = "serve")]
pub mod typed;

use std::time::{Duration, Instant};

use anyhow::Result;

use super::Notebook;
use super::index::database::{Database, NoteNumber};
use crate::config::Settings;
use crate::notes::index::card::Card;
use meaning::scores::SemanticQuery;
use terms::Term;

/// The BM25 score, scaled for the query's length, from which a note matches by its words.
const WORDS_THRESHOLD: f32 = 0.67;

/// The smallest number of notes assumed when computing a word's rarity (IDF). A few notes cannot
/// show which words are rare.
const MIN_NOTES: f32 = 30.0;

/// The fraction of the best hit's score that a match must reach.
const SHARE_OF_BEST: f32 = 0.8;

/// The weight of the word score when it serves as a floor for the score by meaning. Among many
/// notes on one subject none stands out by meaning, yet each may be the one that is asked about.
const WORDS_BESIDE_MEANING: f32 = 0.5;

const MODEL_TIMEOUT: Duration = Duration::from_secs(30);

/// A search query: weighted terms and, if the search model is available, vectors.
pub struct Query {
    terms: Vec<Term>,
    weights: Vec<f32>,
    meaning: Option<SemanticQuery>,
}

/// A note with its score from a search or a ranking.
#[derive(Clone)]
pub struct Hit {
    pub card: Card,
    /// The note's score. At 1 or more, the note is close enough to be given for a prompt.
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

    /// Builds a query that matches by the words of `text` and, if there is a model, by the meaning
    /// of the closest of the `passages`. Fails if the model misses the deadline.
    pub fn new(
        settings: &Settings,
        notebook: &Notebook,
        text: &str,
        passages: &[&str],
        deadline: Instant,
    ) -> Result<Self> {
        Ok(Self {
            meaning: SemanticQuery::of(settings, notebook, passages, deadline)?,
            ..Self::by_words(text)
        })
    }

    /// Builds a query like `new`, but with a long timeout, and falls back to words alone on an
    /// error.
    pub fn with_word_fallback(
        settings: &Settings,
        notebook: &Notebook,
        text: &str,
        passages: &[&str],
    ) -> Self {
        let deadline = Instant::now() + MODEL_TIMEOUT;
        Self::new(settings, notebook, text, passages, deadline)
            .unwrap_or_else(|_| Self::by_words(text))
    }

    /// Returns the best `limit` candidates that have a positive score, best first.
    pub fn search(
        &self,
        database: &Database,
        candidates: &[NoteNumber],
        limit: usize,
    ) -> Result<Vec<Hit>> {
        let (scores, notes): (Vec<_>, Vec<_>) = self
            .ranked(database, candidates, limit)?
            .into_iter()
            .unzip();
        let cards = database.cards(&notes)?.into_iter().zip(scores);
        Ok(cards.map(|(card, score)| Hit { card, score }).collect())
    }

    /// Ranks the candidates like `search`, but returns only scores and note numbers, for a caller
    /// that wants thousands.
    pub fn ranked(
        &self,
        database: &Database,
        candidates: &[NoteNumber],
        limit: usize,
    ) -> Result<Vec<(f32, NoteNumber)>> {
        if candidates.is_empty() {
            return Ok(Vec::new());
        }
        let mut scored = Vec::new();
        for (score, &note) in self
            .scores(database, candidates)?
            .into_iter()
            .zip(candidates)
        {
            if score > 0.0 {
                scored.push((score, note));
            }
        }
        let best_first =
            |a: &(f32, NoteNumber), b: &(f32, NoteNumber)| b.0.total_cmp(&a.0).then(a.1.cmp(&b.1));
        if scored.len() > limit {
            scored.select_nth_unstable_by(limit, best_first);
            scored.truncate(limit);
        }
        scored.sort_unstable_by(best_first);
        Ok(scored)
    }

    /// Returns each candidate's score, where 1 or more is a match.
    fn scores(&self, database: &Database, candidates: &[NoteNumber]) -> Result<Vec<f32>> {
        let by_words = self.word_scores(database, candidates)?;
        let mut scores = Vec::from_iter(by_words.iter().map(|words| words / WORDS_THRESHOLD));
        if let Some(meaning) = &self.meaning {
            let by_meaning = meaning.scores(database, candidates, &by_words)?;
            for (score, by_meaning) in scores.iter_mut().zip(by_meaning) {
                if let Some(by_meaning) = by_meaning {
                    *score = by_meaning.max(WORDS_BESIDE_MEANING * *score);
                }
            }
        }
        Ok(scores)
    }

    /// Returns each candidate's BM25 score, on a scale that holds for any length of query and any
    /// number of notes. Rarity is computed among the candidates alone, since each project has its
    /// own common words.
    fn word_scores(&self, database: &Database, candidates: &[NoteNumber]) -> Result<Vec<f32>> {
        let mut positions: Vec<Option<u32>> = vec![None; database.count()];
        for (note, position) in candidates.iter().zip(0..) {
            positions[*note as usize] = Some(position);
        }
        let mut found = Vec::new();
        let mut holders = vec![0.0; self.terms.len()];
        database.each_posting(&self.terms, |note, term, weight| {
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
