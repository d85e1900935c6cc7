//! Notes as they are listed, searched and shown.

use std::cmp::Reverse;
use std::path::PathBuf;

use anyhow::Result;
use serde::Serialize;

use crate::base::clock::Time;
use crate::model::names::NoteId;
use crate::notes::card::{Card, Standing};
use crate::notes::index::Index;
use crate::notes::{Notebook, lookup, search};

#[derive(Serialize)]
pub struct NoteView {
    pub id: NoteId,
    pub title: String,
    pub standing: Standing,
    /// `None` for a global note.
    pub project_id: Option<String>,
    pub proof_count: u64,
    pub confidence: f64,
    pub speculative: bool,
    pub updated: Time,
    pub path: PathBuf,
    /// Only in a search.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub score: Option<f64>,
    /// The whole file, where one note is shown.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub text: Option<String>,
    /// Only of a held note.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub evidence: Option<Evidence>,
}

/// The quote that a note rests on, and who said it.
#[derive(Serialize)]
pub struct Evidence {
    pub quote: String,
    pub by: String,
}

/// Which notes a list or a search covers.
#[derive(Clone, Copy, PartialEq)]
pub enum Filter {
    InUse,
    Held,
    All,
}

impl Filter {
    fn admits(self, card: &Card) -> bool {
        match self {
            Self::InUse => card.standing == Standing::Live,
            Self::Held => card.standing == Standing::Held,
            Self::All => true,
        }
    }
}

pub struct NoteList {
    pub notes: Vec<NoteView>,
    /// What is wrong with each file that could not be read as a note.
    pub skipped: Vec<String>,
}

/// The notes that pass the filter, newest first.
pub fn list(notebook: &Notebook, filter: Filter) -> Result<NoteList> {
    let index = Index::open(notebook)?;
    let mut cards: Vec<_> = index
        .cards()
        .iter()
        .filter(|card| filter.admits(card))
        .collect();
    cards.sort_by_key(|card| (Reverse(card.updated), &card.file));
    let notes = cards.into_iter().map(|card| view(&index, card)).collect();
    Ok(NoteList {
        notes,
        skipped: skipped(&index),
    })
}

/// The best `limit` notes for a query, best first.
pub fn search(notebook: &Notebook, query: &str, limit: usize, filter: Filter) -> Result<NoteList> {
    let index = Index::open(notebook)?;
    let mut notes = Vec::new();
    for hit in search::search(&index, query, limit, |card| filter.admits(card)) {
        notes.push(NoteView {
            score: Some(hit.score),
            ..view(&index, hit.card)
        });
    }
    Ok(NoteList {
        notes,
        skipped: skipped(&index),
    })
}

/// The note that a person calls `name`, with its text.
pub fn show(notebook: &Notebook, name: &str) -> Result<NoteView> {
    let index = Index::open(notebook)?;
    let card = lookup::find(&index, name)?;
    Ok(NoteView {
        text: Some(index.read(card)?.text),
        ..view(&index, card)
    })
}

fn skipped(index: &Index) -> Vec<String> {
    index
        .broken()
        .iter()
        .map(|broken| broken.problem.clone())
        .collect()
}

fn view(index: &Index, card: &Card) -> NoteView {
    let mut evidence = None;
    if card.standing == Standing::Held
        && let Ok(note) = index.read(card)
    {
        evidence = Some(Evidence {
            quote: note.front.lesson.evidence,
            by: note.front.evidence_by,
        });
    }
    NoteView {
        id: card.id.clone(),
        title: card.title.clone(),
        standing: card.standing,
        project_id: card.project.as_ref().map(|project| project.id.clone()),
        proof_count: card.proofs,
        confidence: card.confidence,
        speculative: card.speculative,
        updated: card.updated,
        path: index.path(card),
        score: None,
        text: None,
        evidence,
    }
}
