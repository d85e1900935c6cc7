//! What `notes tidy` asks a writer about some notes.

use serde::{Deserialize, Serialize};
use strum::Display;

use super::names::NoteId;

#[derive(Clone, Copy, Debug, PartialEq, Display, Serialize, Deserialize)]
#[strum(serialize_all = "lowercase")]
#[serde(rename_all = "lowercase")]
pub enum Task {
    /// Which of them contradict another.
    Contradictions,
    /// One note that can stand for them all.
    Summary,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Question {
    pub task: Task,
    pub notes: Vec<NoteId>,
}
