//! Finds the notes that were added or withdrawn since an agent's context was last updated.

use std::collections::HashSet;

use super::message::RecallMessage;
use crate::notes::index::card::Card;
use crate::notes::search::Hit;
use crate::session::record::context::{AgentContext, RuleKeys};

/// Withdraws the rules that the context has and that no longer apply. Returns whether all fitted.
pub fn withdraw(
    message: &mut RecallMessage<'_>,
    context: &mut AgentContext,
    applying: &[Hit],
    merged: &[Card],
) -> bool {
    let mut holding = HashSet::<_>::from_iter(applying.iter().map(|hit| hit.card.rule_key));
    // A merged note's rule still applies, in the words of the note that it was merged into.
    holding.extend(merged.iter().map(|card| card.rule_key));

    let given = &mut context.given;
    given.retain(|given| holding.contains(&given.key) || !message.withdraw(&given.rule));
    given.iter().all(|given| holding.contains(&given.key))
}

/// Withdraws rules that the agent has read in an exported block. Returns whether all fitted.
pub fn withdraw_exported(
    message: &mut RecallMessage<'_>,
    context: &mut AgentContext,
    outdated: &[String],
) -> bool {
    let exported = &mut context.exported;
    exported.retain(|rule| {
        !outdated.contains(rule) || !message.withdraw(&message.lines.sanitize(rule))
    });
    !exported.iter().any(|rule| outdated.contains(rule))
}

/// Returns the notes in `applying` that came into use, or were reworded, since the context was last
/// updated.
pub fn new_among<'a>(applying: &'a [Hit], context: &AgentContext) -> Vec<&'a Hit> {
    let Some(known) = context.known.as_ref().and_then(RuleKeys::decoded) else {
        return Vec::new();
    };
    let is_new = |hit: &&Hit| !known.contains(&hit.card.rule_key);
    applying.iter().filter(is_new).collect()
}

/// Returns the rule keys to record as known to the context: all of `applying` except `still_new`.
pub fn known(applying: &[Hit], still_new: &[&Hit]) -> RuleKeys {
    let still_new = HashSet::<_>::from_iter(still_new.iter().map(|hit| hit.card.rule_key));
    let keys = applying.iter().map(|hit| hit.card.rule_key);
    RuleKeys::of(keys.filter(|key| !still_new.contains(key)))
}
