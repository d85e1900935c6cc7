//! What a note says, and what a writer answers.

use std::path::PathBuf;

use serde::{Deserialize, Deserializer, Serialize};
use serde_with::{As, DefaultOnError};
use strum::{Display, EnumString};

use super::names::{NoteId, WriterName};
use crate::base::clock::Time;
use crate::base::lenient;
use crate::base::project::Project;

/// The content of a note, as a writer proposes it and as its front matter holds it. Models and
/// people both get types wrong, and one odd field should not cost a lesson.
#[serde_with::apply(
    String => #[serde(deserialize_with = "lenient::text")],
    Vec<String> => #[serde(deserialize_with = "lenient::texts")],
)]
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Lesson {
    pub title: String,
    pub category: String,
    pub key_insight: String,
    pub problem: String,
    pub root_cause: String,
    pub fix: String,
    /// What an agent is told.
    pub rule: String,
    pub body: String,
    /// A quote from the session.
    pub evidence: String,
    pub scope: Scope,
    #[serde(deserialize_with = "lenient::number")]
    pub confidence_num: Option<f64>,
    pub tags: Vec<String>,
    pub entities: Vec<String>,
    #[serde(with = "As::<DefaultOnError>")]
    pub causal_relations: Vec<Relation>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Display, EnumString)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum Scope {
    #[default]
    Project,
    Global,
}

/// Anything but `global` is the narrower scope.
impl<'de> Deserialize<'de> for Scope {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        Ok(lenient::text(from)?.trim().parse().unwrap_or_default())
    }
}

/// An edge of reflect's graph.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Relation {
    pub source: String,
    pub target: String,
    #[serde(rename = "type")]
    pub kind: String,
}

/// What a writer wants done to the notes.
#[derive(Clone, Debug, Default)]
pub struct Answer {
    pub actions: Vec<Action>,
    /// Why each of the other actions was dropped.
    pub dropped: Vec<String>,
}

#[derive(Clone, Debug)]
pub enum Action {
    Create(Box<Lesson>),
    /// The session bears the note out.
    Update {
        target: NoteId,
    },
    /// The session reverses the note.
    Delete {
        target: NoteId,
        reason: String,
    },
}

/// A note as a writer is shown it, so that it may revise it.
#[derive(Serialize)]
pub struct KnownNote {
    pub id: NoteId,
    pub rule: String,
}

/// Where a lesson or a proof comes from.
pub struct Provenance {
    /// Names this batch of changes, so that one applied again after a crash can tell its own work.
    pub key: String,
    pub at: Time,
    pub writer: WriterName,
    pub session: String,
    pub transcript: PathBuf,
    pub project: Option<Project>,
    /// The session was only quiet, and may still take back what it said.
    pub speculative: bool,
}
