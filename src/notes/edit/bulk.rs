//! Bulk actions on the notes that the user has selected from a list.

use anyhow::{Result, bail, ensure};
use serde::{Deserialize, Serialize};
use strum::Display;

use super::amend::StaleEdit;
use super::commands::{self, RETIRED_BY_HAND};
use super::locked::{Editor, LockedNotes, NoteRef, with_locked_notes};
use super::successors;
use crate::notes::file::lesson::ProposalKind;
use crate::notes::guard::guard_commands;
use crate::notes::index::Index;
use crate::notes::index::card::{Card, Standing};
use crate::project::Project;
use crate::scrub::Scrubber;
use crate::sys::text;

/// How many notes are changed before the lock is released, so that a drain does not wait for
/// thousands.
const NOTES_PER_LOCK: usize = 200;
pub const MAX_MERGED: usize = 25;

/// What to do to the selected notes.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum BulkAction {
    Accept,
    Refuse,
    Pin,
    Unpin,
    Move,
    Merge,
    Retire,
    Restore,
    /// Remove the note's guard.
    Unguard,
}

/// The extra arguments that some actions take.
#[derive(Default)]
pub struct ActionOptions {
    /// The reason to record when notes are retired.
    pub reason: String,
    /// The project that notes are moved to; `None` makes them global.
    pub project: Option<Project>,
}

impl BulkAction {
    /// Whether the action would change this note. Selected notes that it would not change are
    /// skipped.
    pub fn applies_to(self, card: &Card) -> bool {
        let is_a_rule = card.is_a_rule() && card.standing.is_live_or_held();
        match self {
            Self::Accept | Self::Refuse => {
                matches!(card.standing, Standing::Held | Standing::Candidate)
            }
            Self::Pin => is_a_rule && !card.pinned,
            Self::Unpin => is_a_rule && card.pinned,
            Self::Move => is_a_rule,
            Self::Merge => card.standing == Standing::Live,
            Self::Retire => matches!(card.standing, Standing::Live | Standing::Quarantined),
            Self::Restore => card.standing.is_out_of_use() && card.standing != Standing::Applied,
            Self::Unguard => is_a_rule && (card.guard().is_some() || card.guard_flaw().is_some()),
        }
    }

    /// Whether the action may be applied to this note as one of several.
    pub fn applies_among_others(self, index: &Index, card: &Card) -> bool {
        self != Self::Restore
            || card.standing == Standing::Quarantined
            || successors::is_restored_with_others(index, card)
    }

    /// Whether the action would restore a note and so change others too: a proposal is carried out, and a
    /// note that took this one's place is retired. The user has to see those changes first.
    pub fn restores_over_others(self, index: &Index, card: &Card) -> bool {
        let is_a_proposal = !matches!(
            card.links().kind,
            ProposalKind::Note | ProposalKind::Exception
        );
        self == Self::Restore
            && card.standing != Standing::Merged
            && (is_a_proposal || successors::in_use_instead(index, card).is_some())
    }

    /// Applies the action to `cards`, which come from the index `shown`. Fails with [`StaleEdit`]
    /// at a note that has changed since `shown` was read. A merge keeps the first note.
    pub fn apply(
        self,
        editor: Editor<'_>,
        shown: &Index,
        cards: &[&Card],
        particulars: &ActionOptions,
    ) -> Result<()> {
        ensure!(
            self != Self::Merge || cards.len() <= MAX_MERGED,
            "no more than {MAX_MERGED} notes can be merged at once"
        );
        let mut done = 0;
        for some in cards.chunks(NOTES_PER_LOCK) {
            let result = with_locked_notes(editor, |locked| {
                let notes = self.require_unchanged(locked, shown, some)?;
                self.apply_to_batch(editor.scrubber, locked, &notes, particulars)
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

    fn apply_to_batch(
        self,
        scrubber: &Scrubber,
        locked: &mut LockedNotes<'_>,
        notes: &[NoteRef],
        particulars: &ActionOptions,
    ) -> Result<()> {
        let reason = match particulars.reason.trim() {
            "" => RETIRED_BY_HAND,
            given => &scrubber.clean(given),
        };
        let project = particulars.project.as_ref();
        match self {
            Self::Accept | Self::Restore => commands::accept_all(locked, notes).map(drop),
            Self::Pin => commands::pin_all(locked, notes, true).map(drop),
            Self::Unpin => commands::pin_all(locked, notes, false).map(drop),
            Self::Move => commands::refile_all(locked, notes, project).map(drop),
            Self::Merge => commands::merge_all(locked, notes).map(drop),
            Self::Retire | Self::Refuse => commands::retire_all(locked, notes, reason).map(drop),
            Self::Unguard => guard_commands::remove_all(locked, notes).map(drop),
        }
    }

    /// Returns a version number that changes when the note does. If the action would apply a
    /// proposal or retire a successor, the number also changes when one of those notes does.
    pub fn version(self, index: &Index, card: &Card) -> u64 {
        let mut version = card.stamp;
        if matches!(self, Self::Accept | Self::Restore) {
            let targets = card.links().targets.iter().filter_map(|id| index.get(id));
            for target in targets.chain(successors::in_use_instead(index, card)) {
                version = version.wrapping_add(target.stamp);
            }
        }
        version
    }

    /// Looks up `cards` in the locked index. Fails with [`StaleEdit`] if a note's version differs
    /// from its version in `shown`.
    fn require_unchanged(
        self,
        locked: &LockedNotes<'_>,
        shown: &Index,
        cards: &[&Card],
    ) -> Result<Vec<NoteRef>> {
        let index = locked.notes.index();
        let mut notes = Vec::new();
        for card in cards {
            let path = shown.path(card);
            match index.card_at_path(&path) {
                Some(now) if self.version(index, now) == self.version(shown, card) => {
                    notes.push(locked.note_ref(now));
                }
                _ => bail!(StaleEdit(path)),
            }
        }
        Ok(notes)
    }
}
