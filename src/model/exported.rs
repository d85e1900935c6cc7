//! A rule as `notes export` wrote it into a file.

use serde::{Deserialize, Serialize};

use super::agent_context::RuleKey;
use super::names::NoteId;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct ExportedRule {
    /// With the paths that the file has, which need not be the note's.
    pub words: String,
    pub id: NoteId,
    /// Of the note's rule at that time.
    pub key: RuleKey,
}
