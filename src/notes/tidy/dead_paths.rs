//! Finds notes about a file that git tracked when they were taught, and that has gone.

use super::Proposal;
use crate::notes::file::lesson::ProposalKind;
use crate::notes::index::card::Card;
use crate::notes::learn::prescribed;
use crate::notes::named_files::{self, Checkouts};

pub fn find(rules: &[(&Card, String)], checkouts: &mut Checkouts) -> Vec<Proposal> {
    let mut proposals = Vec::new();
    for (card, rule) in rules {
        let mut gone = checkouts.gone_files(card);
        gone.retain(|path| !is_banned(path, rule));
        if !gone.is_empty() {
            let reason = format!("there is no {}", gone.join(" and no "));
            proposals.push(Proposal::new(
                ProposalKind::DeadPath,
                vec![card.id.clone()],
                reason,
            ));
        }
    }
    proposals
}

/// Whether the rule is against the file. Such a rule is not wrong for the file's absence.
fn is_banned(path: &str, rule: &str) -> bool {
    let at = named_files::word_for(path, rule).and_then(|word| rule.find(word));
    at.is_some_and(|at| prescribed::is_forbidden(rule, at))
}
