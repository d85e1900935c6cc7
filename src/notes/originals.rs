//! Finds the note that already says what a new one would.

use super::card::{Card, Standing};
use super::coverage::Coverage;
use super::draft::Draft;
use super::index::{Found, Index};
use super::sameness::Claim;
use super::trust::Past;
use super::{quote, search};
use crate::model::lesson::Scope;
use crate::model::names::NoteId;

const CANDIDATES: usize = 20;

#[derive(Default)]
pub struct Originals {
    /// The note that says the same and is in use or may yet be, if there is one.
    pub same: Option<Found>,
    /// What became of the rule, if there is no such note in use.
    pub past: Past,
}

/// Looks among the notes that apply in the draft's project, but not at those in `except`.
pub fn of(draft: &Draft<'_>, index: &Index, except: &[&NoteId]) -> Originals {
    let lesson = &draft.lesson;
    let coverage = Coverage::new(index, draft.provenance.project.as_ref());
    let could_be_it = |card: &Card| {
        // One project's note does not stand in for a rule that was given for all of them.
        let is_narrower = lesson.scope == Scope::Global
            && card.project.is_some()
            && card.standing != Standing::Retired;
        card.has_rule && coverage.covers(card) && !is_narrower && !except.contains(&&card.id)
    };
    let claim = Claim::of(lesson);
    let query = format!("{} {} {}", lesson.title, lesson.rule, lesson.key_insight);

    let mut same = Vec::new();
    let mut past = Past::None;
    for hit in search::search(index, &query, CANDIDATES, could_be_it) {
        let Ok(found) = index.found(hit.card) else {
            continue;
        };
        let front = &found.note.front;
        let other = Claim::of(&front.lesson);
        let is_repeat = claim.repeats(&other);
        let was_later = draft.said.at < front.retired_at().unwrap_or(hit.card.updated);
        match found.standing {
            Standing::Live | Standing::Held | Standing::Quarantined if is_repeat => {
                same.push(found)
            }
            Standing::Merged if is_repeat => same.extend(survivor_of(hit.card, index)),
            Standing::Reversed if is_repeat && was_later => past = past.max(Past::ReversedLater),
            Standing::Retired if is_repeat && was_later => past = past.max(Past::RetiredLater),
            Standing::Retired if is_repeat => past = past.max(Past::RetiredEarlier),
            Standing::Retired if was_later => {
                let has_its_quote = quote::overlap(&lesson.evidence, &front.lesson.evidence);
                if has_its_quote || claim.resembles(&other) {
                    past = past.max(Past::SimilarRetiredLater);
                }
            }
            _ => {}
        }
    }
    let same = same.into_iter().min_by_key(|found| found.standing);
    if same
        .as_ref()
        .is_some_and(|it| it.standing == Standing::Live)
    {
        past = Past::None;
    }
    Originals { same, past }
}

/// The note in use that this one was merged into.
fn survivor_of(merged: &Card, index: &Index) -> Option<Found> {
    let survivor = index.get(merged.links().merged_into.as_ref()?)?;
    if survivor.standing != Standing::Live {
        return None;
    }
    index.found(survivor).ok()
}
