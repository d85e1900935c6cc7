//! One of the commands, done to notes that a person has picked from a list.

use anyhow::{Result, bail, ensure};
use serde::{Deserialize, Serialize};
use strum::Display;

use super::desk::{Desk, Named, at_desk};
use super::{REFUSED, RETIRED_BY_HAND, guards};
use crate::app::App;
use crate::base::project::Project;
use crate::base::text;
use crate::model::lesson::Kind;
use crate::notes::amend::Stale;
use crate::notes::card::{Card, Standing};
use crate::notes::index::Index;

/// The lock is given up after this many, so that a drain does not wait for thousands.
const NOTES_AT_ONCE: usize = 200;
pub const MAX_MERGED: usize = 25;

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Action {
    Accept,
    Refuse,
    Pin,
    Unpin,
    Move,
    Merge,
    Retire,
    Restore,
    /// Take its guard off.
    Unguard,
}

/// What some actions need to know.
#[derive(Default)]
pub struct Particulars {
    /// Why notes are retired.
    pub reason: String,
    /// Where they are moved; `None` makes them global.
    pub project: Option<Project>,
}

impl Action {
    /// Whether it would change this note. Other notes in a selection are left as they are.
    pub fn applies_to(self, card: &Card) -> bool {
        let is_a_rule = card.has_rule && card.standing.is_live_or_held();
        match self {
            Self::Accept | Self::Refuse => card.standing == Standing::Held,
            Self::Pin => is_a_rule && !card.pinned,
            Self::Unpin => is_a_rule && card.pinned,
            Self::Move => is_a_rule,
            Self::Merge => card.standing == Standing::Live,
            Self::Retire => matches!(card.standing, Standing::Live | Standing::Quarantined),
            Self::Restore => !card.standing.is_live_or_held() && card.standing != Standing::Applied,
            Self::Unguard => is_a_rule && (card.guard().is_some() || card.guard_flaw().is_some()),
        }
    }

    /// Whether restoring it would also carry out what it proposes for other notes. A person has to
    /// see that first.
    pub fn revives_a_proposal(self, card: &Card) -> bool {
        let is_a_proposal = !matches!(card.links().kind, Kind::Note | Kind::Exception);
        self == Self::Restore && is_a_proposal && card.standing != Standing::Merged
    }

    /// A merge keeps the first. The cards are of `shown`; it fails with [`Stale`] at a note that is
    /// no longer as it is there.
    pub fn carry_out(
        self,
        app: &App,
        shown: &Index,
        cards: &[&Card],
        particulars: &Particulars,
    ) -> Result<()> {
        ensure!(
            self != Self::Merge || cards.len() <= MAX_MERGED,
            "no more than {MAX_MERGED} notes can be merged at once"
        );
        let mut done = 0;
        for some in cards.chunks(NOTES_AT_ONCE) {
            let result = at_desk(app, |desk| {
                let notes = self.unchanged(desk, shown, some)?;
                self.on_notes(app, desk, &notes, particulars)
            });
            if done == 0 {
                result?;
            } else if let Err(error) = result {
                bail!(
                    "it stopped after {}: {error:#}",
                    text::counted(done, "note")
                );
            }
            done += some.len();
        }
        Ok(())
    }

    fn on_notes(
        self,
        app: &App,
        desk: &mut Desk<'_>,
        notes: &[Named],
        particulars: &Particulars,
    ) -> Result<()> {
        let reason = match particulars.reason.trim() {
            "" => RETIRED_BY_HAND,
            given => &app.scrubber.clean(given),
        };
        let project = particulars.project.as_ref();
        match self {
            Self::Accept | Self::Restore => super::accept_all(desk, notes).map(drop),
            Self::Refuse => super::retire_all(desk, notes, REFUSED).map(drop),
            Self::Pin => super::pin_all(desk, notes, true).map(drop),
            Self::Unpin => super::pin_all(desk, notes, false).map(drop),
            Self::Move => super::refile_all(desk, notes, project).map(drop),
            Self::Merge => super::merge_all(desk, notes).map(drop),
            Self::Retire => super::retire_all(desk, notes, reason).map(drop),
            Self::Unguard => guards::remove_all(desk, notes).map(drop),
        }
    }

    /// Changes when the note does. For a proposal that would be carried out, it also changes when
    /// one of the notes that it names does.
    pub fn version(self, index: &Index, card: &Card) -> u64 {
        let mut version = card.stamp;
        if matches!(self, Self::Accept | Self::Restore) {
            for target in card.links().targets.iter().filter_map(|id| index.get(id)) {
                version = version.wrapping_add(target.stamp);
            }
        }
        version
    }

    /// The same notes at the desk.
    fn unchanged(self, desk: &Desk<'_>, shown: &Index, cards: &[&Card]) -> Result<Vec<Named>> {
        let index = desk.notes.index();
        let mut notes = Vec::new();
        for card in cards {
            let path = shown.path(card);
            match index.at(&path) {
                Some(now) if self.version(index, now) == self.version(shown, card) => {
                    notes.push(desk.name(now));
                }
                _ => bail!(Stale(path)),
            }
        }
        Ok(notes)
    }
}
