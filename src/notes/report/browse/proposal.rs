//! What accepting or restoring a note would change: the rules that agents get before and after.

use crate::guard::Guard;
use crate::notes::edit::successors;
use crate::notes::file::lesson::ProposalKind;
use crate::notes::index::Index;
use crate::notes::index::card::Card;

pub struct BeforeAndAfter<'a> {
    pub before: Vec<RuleState<'a>>,
    pub after: Vec<RuleState<'a>>,
    /// How many of the notes that it is about no longer exist.
    pub missing: usize,
}

/// A note's rule, with the guard that it has or would have.
pub struct RuleState<'a> {
    pub card: &'a Card,
    pub guard: Option<Guard>,
}

impl<'a> RuleState<'a> {
    fn of(card: &'a Card) -> Self {
        Self {
            card,
            guard: card.guard().cloned(),
        }
    }
}

pub fn before_and_after<'a>(index: &'a Index, held: &'a Card) -> BeforeAndAfter<'a> {
    let links = held.links();
    let mut targets = Vec::new();
    for mut target in links.targets.iter().filter_map(|id| index.get(id)) {
        match links.kind {
            ProposalKind::Guard | ProposalKind::Exception => target = index.survivor(target),
            ProposalKind::Reversal if held.has_rule => {
                let instead = successors::in_use_instead(index, target);
                target = instead.filter(|it| it.id != held.id).unwrap_or(target);
            }
            _ => {}
        }
        targets.push(target);
    }
    let missing = links.targets.len() - targets.len();
    // Restoring a note retires the one that took its place.
    if let Some(successor) = successors::in_use_instead(index, held) {
        targets.retain(|target| target.id != successor.id);
        targets.push(successor);
    }

    let mut after = Vec::new();
    match (links.kind, targets.first()) {
        (ProposalKind::Guard, Some(target)) => after.push(RuleState {
            card: target,
            guard: match (target.guard(), held.guard()) {
                (Some(old), Some(new)) => Some(old.merged(new).unwrap_or_else(|_| new.clone())),
                (old, new) => new.or(old).cloned(),
            },
        }),
        (ProposalKind::Rewording, Some(target)) => after.push(RuleState {
            card: held,
            guard: target.guard().cloned(),
        }),
        _ if held.has_rule => after.push(RuleState::of(held)),
        (ProposalKind::Merge, Some(kept)) => after.push(RuleState::of(kept)),
        _ => {}
    }
    BeforeAndAfter {
        missing,
        before: targets.into_iter().map(RuleState::of).collect(),
        after,
    }
}
