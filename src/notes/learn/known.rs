//! Describes an existing note for a writer's prompt.

use crate::notes::file::lesson::{KnownNote, Scope};
use crate::notes::index::Index;
use crate::notes::index::card::{Card, Standing};
use crate::scrub::Scrubber;
use crate::sys::text;

/// Returns the note as a writer is shown it, with its rule scrubbed and cut to `rule_chars`. `None`
/// if the file cannot be read.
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
