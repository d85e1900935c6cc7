//! Finds the note that took a retired note's place, so that a rule and its opposite are never
//! brought into use together.

use anyhow::Result;

use super::operations::Operations;
use super::retirement::{Ending, Retirement};
use crate::ids::NoteId;
use crate::notes::file::lesson::{Lesson, ProposalKind};
use crate::notes::index::Index;
use crate::notes::index::card::{Card, Standing};
use crate::notes::learn::similarity::NormalizedRule;
use crate::sys::clock::Time;

/// The longest chain of successors that is followed, since hand edits could create a cycle.
const MAX_GENERATIONS: usize = 32;

/// Retires the note that stands in the place of the note `returning`, and returns its id.
pub fn retire_successor(notes: &mut Operations<'_>, returning: &NoteId) -> Result<Option<NoteId>> {
    let index = notes.index();
    let Some(card) = index
        .get(returning)
        .and_then(|it| in_use_instead(index, it))
    else {
        return Ok(None);
    };
    let found = index.load(card)?;
    let retirement = Retirement {
        successor: Some(returning),
        ..Retirement::now(
            Ending::Retired,
            "the rule that it had replaced was restored",
        )
    };
    notes.retire(&found.id, found.note, &retirement)?;
    Ok(Some(found.id))
}

/// Whether restoring the note together with others only takes back the user's own retirement of it.
/// A note that was refused, reversed, merged or replaced has to be restored by itself.
pub fn is_restored_with_others(index: &Index, card: &Card) -> bool {
    let links = card.links();
    let is_in_use = |id: &NoteId| {
        index
            .get(id)
            .is_some_and(|it| it.standing == Standing::Live)
    };
    let retires_others =
        links.kind != ProposalKind::Exception && links.targets.iter().any(is_in_use);
    card.standing == Standing::Retired
        && card.is_a_rule()
        && !card.may_be_refused
        && links.replaced_by.is_none()
        && links.superseded_by.is_none()
        && !retires_others
}

/// Follows a note's successors, through merges and further reversals, to the one that is in use.
pub fn in_use_instead<'a>(index: &'a Index, mut card: &'a Card) -> Option<&'a Card> {
    for _ in 0..MAX_GENERATIONS {
        card = index.survivor(successor(index, card)?);
        if card.standing == Standing::Live {
            return Some(card);
        }
    }
    None
}

/// Returns the note that directly replaced `card`.
pub fn successor<'a>(index: &'a Index, card: &Card) -> Option<&'a Card> {
    if let Some(id) = &card.links().replaced_by {
        return index.get(id);
    }
    if card.standing != Standing::Reversed {
        return None;
    }
    // A note that an earlier release reversed does not name its successor.
    let note = index.read(card).ok()?;
    let (rule, reversed_at) = (
        NormalizedRule::of(&note.front.lesson),
        note.front.retired_at(),
    );
    let mut others = index.cards().iter();
    others.find(|other| other.id != card.id && has_replaced(other, card, &rule, reversed_at))
}

/// Whether `other` is an accepted reversal of `reversed`, or a rule on the same subject that was
/// taught by the turn which reversed it.
fn has_replaced(
    other: &Card,
    reversed: &Card,
    rule: &NormalizedRule,
    reversed_at: Option<Time>,
) -> bool {
    if !other.has_rule || matches!(other.standing, Standing::Held | Standing::Refused) {
        return false;
    }
    let links = other.links();
    if links.kind == ProposalKind::Reversal {
        return links.targets.contains(&reversed.id);
    }
    let resembles = |its: &str| rule.resembles(&NormalizedRule::of(&Lesson::of_rule(its)));
    Some(other.created) == reversed_at
        && other.covers_scope_of(reversed)
        && other.stated_rule().is_some_and(resembles)
}
