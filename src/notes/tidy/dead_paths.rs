//! Finds notes about a file that git tracked when they were taught, and that has gone.

use super::Proposal;
use crate::notes::file::lesson::ProposalKind;
use crate::notes::index::card::Card;
use crate::notes::named_files::Checkouts;

pub fn find(cards: &[&Card], checkouts: &mut Checkouts) -> Vec<Proposal> {
    let mut proposals = Vec::new();
    for card in cards {
        let gone = checkouts.gone_files(card);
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
