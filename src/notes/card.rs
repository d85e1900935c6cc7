//! What the index keeps of one note: enough to list, rank and search it without reading the file.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use bytes::Bytes;
use chrono::SubsecRound;
use serde::{Deserialize, Serialize};
use strum::Display;

use super::front::{BY_WRITER, Front};
use super::note::Note;
use super::operations::archived_stem;
use super::{DOCUMENTS, REVIEW, files, is_put_away, render, stem_of, words};
use crate::base::clock::{self, Time};
use crate::base::{disk, text};
use crate::model::lesson::Scope;
use crate::model::names::NoteId;

const INDEXED_BODY_CHARS: usize = 20_000;

/// Whether a note is in use. The order runs from most to least in use, and where several notes
/// could be meant, the first in this order is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Standing {
    Live,
    /// Waits for a person.
    Held,
    /// reflect keeps it out of use, or made it of a tool's output.
    Quarantined,
    /// A session reversed it, so a later one may bring it back.
    Reversed,
    /// By a person, for good.
    Retired,
}

impl Standing {
    /// A note's standing, from its folder and its keys. `file` is relative to the knowledge base.
    pub(super) fn of(file: &Path, front: &Front) -> Self {
        if is_put_away(file) || (front.is_retired() && !was_moved_back(file, front)) {
            if front.retired_by == BY_WRITER {
                Self::Reversed
            } else {
                Self::Retired
            }
        } else if file.starts_with(REVIEW) {
            Self::Held
        } else if front.is_quarantined() || front.is_tool_output() {
            Self::Quarantined
        } else {
            Self::Live
        }
    }
}

/// Whether a note that we archived lies in `documents/` again under the name that we gave it then.
/// That is how reflect's browser restores one, and it edits no key.
fn was_moved_back(file: &Path, front: &Front) -> bool {
    front.retired_under().is_some_and(|id| {
        file.parent() == Some(Path::new(DOCUMENTS)) && stem_of(file).starts_with(&archived_stem(id))
    })
}

/// A term's key, big-endian, and then how often the term occurs.
pub(super) type Posting = [u8; 5];

#[derive(Serialize, Deserialize)]
pub struct Card {
    /// Relative to the knowledge base.
    pub file: String,
    pub(super) stamp: u64,
    /// No other note has it. It is `own_id`, unless another note has as good a right to that.
    pub id: NoteId,
    /// What the note calls itself: its `id:`, or else its file's name.
    pub(super) own_id: String,
    pub title: String,
    pub standing: Standing,
    /// `None` for a global note.
    pub project: Option<NoteProject>,
    pub proofs: u64,
    pub confidence: f64,
    pub speculative: bool,
    #[serde(with = "chrono::serde::ts_seconds")]
    pub updated: Time,
    /// Sorted postings. They are most of the cache, so the index saves them beside the card and
    /// loads them without a copy.
    #[serde(skip)]
    pub(super) terms: Bytes,
}

/// The project that a note is filed under. reflect's notes have only its name.
#[derive(Serialize, Deserialize)]
pub struct NoteProject {
    pub id: String,
    pub root: Option<PathBuf>,
    /// Hashes of the repository's keys, which are only ever compared.
    pub(super) remote: Option<u64>,
    pub(super) mark: Option<u64>,
}

impl NoteProject {
    fn of(front: &Front) -> Option<Self> {
        if front.lesson.scope == Scope::Global {
            return None;
        }
        let key = |written: &str| (!written.is_empty()).then(|| files::hash(written));
        Some(Self {
            id: front.project_name()?,
            root: front.project_folder(),
            remote: key(&front.project_remote),
            mark: key(&front.project_mark),
        })
    }

    pub(super) fn keys(&self) -> impl Iterator<Item = u64> {
        self.remote.into_iter().chain(self.mark)
    }

    /// Its root, if that is all that the project is known by.
    pub fn folder(&self) -> Option<&Path> {
        match self.keys().next() {
            Some(_) => None,
            None => self.root.as_deref(),
        }
    }
}

impl Card {
    pub(super) fn new(file: &Path, stamp: u64, note: &Note) -> Self {
        let front = &note.front;
        let updated = clock::parse(&front.updated)
            .or_else(|| clock::parse(&front.created))
            .or_else(|| disk::modified_at(&note.path))
            .unwrap_or_default();
        Self {
            file: file.display().to_string(),
            stamp,
            id: NoteId(front.id.clone()),
            own_id: front.id.clone(),
            title: text::one_line(note.title()),
            standing: Standing::of(file, front),
            project: NoteProject::of(front),
            proofs: front.proofs(),
            confidence: front.confidence(),
            speculative: front.is_speculative(),
            // As the cache will have it.
            updated: updated.trunc_subsecs(0),
            terms: postings(note).into(),
        }
    }

    pub(super) fn shares_a_name_with(&self, other: &Self) -> bool {
        self.own_id == other.own_id || self.own_id == other.file || self.file == other.own_id
    }

    pub(super) fn postings(&self) -> &[Posting] {
        self.terms.as_chunks().0
    }
}

pub(super) fn term_key(term: &str) -> u32 {
    files::hash(term) as u32
}

fn postings(note: &Note) -> Vec<u8> {
    let lesson = &note.front.lesson;
    // The title counts twice.
    let mut texts: Vec<&str> = vec![
        &lesson.title,
        &lesson.title,
        &lesson.rule,
        &lesson.key_insight,
        &lesson.problem,
        &lesson.root_cause,
        &lesson.fix,
        &lesson.category,
    ];
    texts.extend(
        lesson
            .tags
            .iter()
            .chain(&lesson.entities)
            .map(String::as_str),
    );
    texts.extend(render::own_words(text::head(
        note.body(),
        INDEXED_BODY_CHARS,
    )));

    let mut counts = BTreeMap::<u32, u8>::new();
    for term in texts.into_iter().flat_map(words::terms) {
        let count = counts.entry(term_key(&term)).or_default();
        *count = count.saturating_add(1);
    }
    let mut postings = Vec::new();
    for (key, count) in counts {
        postings.extend(key.to_be_bytes());
        postings.push(count);
    }
    postings
}
