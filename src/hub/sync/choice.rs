//! Whose version of a file counts. `None` is a file that is not there.

use crate::state::hub::Version;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Choice {
    Ours,
    Theirs,
    /// Both have changed its words. The loser's version waits for review.
    OursOverTheirs,
    TheirsOverOurs,
}

/// `base` is the version that both sides had at the last sync.
pub(super) fn choose(
    base: Option<&Version>,
    ours: Option<&Version>,
    theirs: Option<&Version>,
) -> Choice {
    let words = |version: Option<&Version>| version.map(|version| version.words);
    if ours == theirs || theirs == base {
        Choice::Ours
    } else if words(ours) == words(base) || words(ours) == words(theirs) {
        Choice::Theirs
    } else if words(theirs) == words(base) {
        Choice::Ours
    } else if ours.is_none() {
        // A retirement wins, whichever side it comes from.
        Choice::OursOverTheirs
    } else {
        Choice::TheirsOverOurs
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use Choice::*;

    #[test]
    fn every_pair_of_changes() {
        let version = |whole, words| Some(Version { whole, words });
        let (first, gone) = (version(1, 1), None);
        let (proved, proved_too) = (version(2, 1), version(3, 1));
        let (edited, edited_too) = (version(4, 4), version(5, 5));
        #[rustfmt::skip]
        let table = [
            // base   ours      theirs
            (&gone,  &gone,    &first,      Theirs),
            (&gone,  &first,   &gone,       Ours),
            (&gone,  &first,   &first,      Ours),
            (&gone,  &first,   &proved,     Theirs),
            (&gone,  &first,   &edited,     TheirsOverOurs),
            (&first, &first,   &proved,     Theirs),
            (&first, &first,   &gone,       Theirs),
            (&first, &proved,  &first,      Ours),
            (&first, &proved,  &proved_too, Theirs),
            (&first, &proved,  &edited,     Theirs),
            (&first, &proved,  &gone,       Theirs),
            (&first, &edited,  &proved,     Ours),
            (&first, &edited,  &edited,     Ours),
            (&first, &edited,  &edited_too, TheirsOverOurs),
            (&first, &edited,  &gone,       TheirsOverOurs),
            (&first, &gone,    &gone,       Ours),
            (&first, &gone,    &proved,     Ours),
            (&first, &gone,    &edited,     OursOverTheirs),
        ];
        for (base, ours, theirs, choice) in table {
            let chosen = choose(base.as_ref(), ours.as_ref(), theirs.as_ref());
            assert_eq!(chosen, choice, "{base:?} {ours:?} {theirs:?}");
        }
    }
}
