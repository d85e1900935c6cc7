//! A note as a writer is shown it.

use super::card::{Card, Standing};
use super::index::Index;
use crate::base::text;
use crate::model::lesson::{KnownNote, Scope};
use crate::scrub::Scrubber;

/// With at most `rule_chars` of its rule.
pub fn describe(
    index: &Index,
    card: &Card,
    rule_chars: usize,
    scrubber: &Scrubber,
) -> Option<KnownNote> {
    let note = index.read(card).ok()?;
    Some(KnownNote {
        id: card.id.clone(),
        rule: text::shorten(&note.instruction(scrubber), rule_chars),
        scope: match card.project {
            Some(_) => Scope::Project,
            None => Scope::Global,
        },
        date: card.updated.date_naive(),
        given: false,
        retired: card.standing == Standing::Retired,
    })
}
