//! Decides which version of a note wins: this machine's or the hub's.

use super::synced::Edits;
use crate::notes::index::card::Standing;

/// The winning version: ours is this machine's, and theirs is the hub's.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum MergeWinner {
    Ours,
    Theirs,
    /// A conflict: the loser has a rewording that the winner has not seen, which is held for
    /// review. `TheirsOverOurs` is the reverse.
    OursOverTheirs,
    TheirsOverOurs,
}

/// The properties of one version that `choose` compares.
#[derive(Clone, Copy)]
pub(super) struct Side<'a> {
    pub edits: &'a Edits,
    pub standing: Standing,
    pub is_pinned: bool,
}

/// Picks the winning version. `hub_went_back` means that the hub's row is older than one that the
/// hub had before, as after a restore.
pub(super) fn choose(
    ours: Side<'_>,
    theirs: Side<'_>,
    say_the_same: bool,
    hub_went_back: bool,
) -> MergeWinner {
    match (
        ours.edits.includes(theirs.edits),
        theirs.edits.includes(ours.edits),
    ) {
        (true, true) if hub_went_back => return MergeWinner::Ours,
        (_, true) => return MergeWinner::Theirs,
        (true, false) => return MergeWinner::Ours,
        (false, false) => {}
    }
    let we_reworded = !say_the_same && ours.edits.has_rewording_not_in(theirs.edits);
    let they_reworded = !say_the_same && theirs.edits.has_rewording_not_in(ours.edits);
    let rank = |side: Side<'_>| (side.standing == Standing::Live, side.is_pinned);
    let ours_wins = if ours.standing.has_ended() != theirs.standing.has_ended() {
        // A retirement wins, whichever side it comes from, unless the other has seen and undone it.
        match (
            ours.edits.has_state_change_not_in(theirs.edits),
            theirs.edits.has_state_change_not_in(ours.edits),
        ) {
            (true, false) => true,
            (false, true) => false,
            _ => ours.standing.has_ended(),
        }
    } else if we_reworded || they_reworded {
        !they_reworded
    } else {
        rank(ours) > rank(theirs)
    };
    match ours_wins {
        true if they_reworded => MergeWinner::OursOverTheirs,
        true => MergeWinner::Ours,
        false if we_reworded => MergeWinner::TheirsOverOurs,
        false => MergeWinner::Theirs,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use MergeWinner::*;
    use Standing::{Held, Live, Retired};

    #[test]
    #[rustfmt::skip]
    fn every_pair_of_changes() {
        let version = |edits: &[i64], standing, is_pinned| (Edits(edits.iter().copied().collect()), standing, is_pinned);
        let first = version(&[1], Live, false);
        let (edited, edited_too) = (version(&[1, 2], Live, false), version(&[1, 3], Live, false));
        let (retired, retired_too) = (version(&[1, -4], Retired, false), version(&[1, -5], Retired, false));
        let restored = version(&[1, -4, -6], Live, false);
        let (pinned, pinned_held) = (version(&[1, -7], Live, true), version(&[1, -8], Held, true));
        let edited_retired = version(&[1, 9, -9], Retired, false);
        let retired_edited = version(&[1, -4, 10], Retired, false);
        let table = [
            // ours           theirs        same   went back
            (&first,          &first,       true,  false, Theirs),
            (&first,          &first,       true,  true,  Ours),
            (&first,          &edited,      false, false, Theirs),
            (&edited,         &first,       false, false, Ours),
            (&edited,         &edited_too,  false, false, TheirsOverOurs),
            (&edited,         &edited_too,  false, true,  TheirsOverOurs),
            (&edited,         &edited_too,  true,  false, Theirs),
            (&edited,         &pinned,      false, false, Ours),
            (&pinned,         &edited,      false, false, Theirs),
            (&edited,         &retired,     false, false, TheirsOverOurs),
            (&retired,        &edited,      false, false, OursOverTheirs),
            (&retired,        &pinned,      true,  false, Ours),
            (&retired,        &retired_too, true,  false, Theirs),
            (&restored,       &retired,     true,  true,  Ours),
            (&retired,        &restored,    true,  false, Theirs),
            (&restored,       &pinned_held, true,  false, Ours),
            (&retired_edited, &restored,    false, false, TheirsOverOurs),
            (&edited_retired, &pinned,      false, false, Ours),
            (&edited_retired, &retired,     false, false, Ours),
        ];
        for (number, (ours, theirs, same, went_back, choice)) in table.into_iter().enumerate() {
            let [ours, theirs] = [ours, theirs].map(|(edits, standing, is_pinned)| {
                Side { edits, standing: *standing, is_pinned: *is_pinned }
            });
            assert_eq!(choose(ours, theirs, same, went_back), choice, "row {number}");
        }
    }
}
