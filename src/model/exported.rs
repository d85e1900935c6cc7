//! A rule as `notes export` wrote it into a file.

use serde::{Deserialize, Serialize};

use super::agent_context::RuleKey;
use super::names::NoteId;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct ExportedRule {
    /// The rule's text as exported, with the paths that the file has, which may differ from the
    /// note's.
    pub words: String,
    pub id: NoteId,
    /// The key of the note's rule at the time of the export.
    pub key: RuleKey,
}
