//! The notes that a writer should know of before it answers about a dialogue.

use super::card::{Card, Standing};
use super::coverage::Coverage;
use super::index::Index;
use super::search::search;
use crate::base::project::Project;
use crate::base::text;
use crate::model::lesson::{KnownNote, Scope};
use crate::model::names::NoteId;
use crate::scrub::Scrubber;

const IN_USE: usize = 5;
const RETIRED: usize = 2;
const RULE_CHARS: usize = 240;

/// The closest notes in use, and then the closest that the person retired. `given` are those that
/// the session was given.
pub fn related(
    index: &Index,
    dialogue: &str,
    project: Option<&Project>,
    given: &[NoteId],
    scrubber: &Scrubber,
) -> Vec<KnownNote> {
    let coverage = Coverage::new(index, project);
    let mut known = Vec::new();
    for (standing, limit) in [(Standing::Live, IN_USE), (Standing::Retired, RETIRED)] {
        let is_wanted =
            |card: &Card| card.standing == standing && card.has_rule && coverage.covers(card);
        // Turning a whole dialogue into terms is the dear part.
        if !index.cards().iter().any(is_wanted) {
            continue;
        }
        for hit in search(index, dialogue, limit, is_wanted) {
            if let Some(note) = describe(index, hit.card, RULE_CHARS, scrubber) {
                known.push(KnownNote {
                    given: given.contains(&note.id),
                    ..note
                });
            }
        }
    }
    known
}

/// A note as a writer is shown it, with at most `rule_chars` of its rule.
pub(super) fn describe(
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
