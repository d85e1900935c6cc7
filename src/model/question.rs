//! What `notes tidy` asks a writer about some notes.

use serde::{Deserialize, Serialize};
use strum::Display;

use super::names::NoteId;

/// The kind of question that `notes tidy` asks a writer.
#[derive(Clone, Copy, Debug, PartialEq, Display, Serialize, Deserialize)]
#[strum(serialize_all = "lowercase")]
#[serde(rename_all = "lowercase")]
pub enum Task {
    /// Find the notes that contradict each other.
    Contradictions,
    /// Write one note that can replace all the notes.
    Summary,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Question {
    pub task: Task,
    pub notes: Vec<NoteId>,
}
