//! Describes an existing note for a writer's prompt.

use std::ops::Not;

use chrono::NaiveDate;
use serde::Serialize;

use crate::guard::patterns::WrittenGuard;
use crate::ids::NoteId;
use crate::notes::file::lesson::Scope;
use crate::notes::index::Index;
use crate::notes::index::card::Card;
use crate::scrub::Scrubber;
use crate::sys::text;

/// Returns the note as a writer is shown it, with its rule scrubbed and cut to `rule_chars`. `None`
/// if that takes its file, which cannot be read.
pub fn describe(
    index: &Index,
    card: &Card,
    rule_chars: usize,
    scrubber: &Scrubber,
) -> Option<KnownNote> {
    let rule = index.instruction(card, scrubber).ok()?;
    Some(KnownNote {
        id: card.id.clone(),
        rule: text::shorten(&rule, rule_chars),
        scope: match card.project {
            Some(_) => Scope::Project,
            None => Scope::Global,
        },
        date: card.updated.date_naive(),
        guard: None,
        given: false,
        retired: card.standing.is_rejected(),
    })
}

/// An existing note as it is shown to a writer, so that the writer can revise it.
#[derive(Serialize)]
pub struct KnownNote {
    pub id: NoteId,
    pub rule: String,
    pub scope: Scope,
    /// The day on which the note's lesson was last taught.
    pub date: NaiveDate,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub guard: Option<WrittenGuard>,
    /// Whether the session was given the note.
    #[serde(skip_serializing_if = "Not::not")]
    pub given: bool,
    #[serde(skip_serializing_if = "Not::not")]
    pub retired: bool,
}
