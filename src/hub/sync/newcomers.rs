//! Matches incoming rows to newcomers: the local notes that have no row on the hub.
//!
//! A newcomer can be the same note as an incoming row if the folder was copied, two machines link
//! one checkout, or a sync was interrupted.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use super::local;
use super::outbound::Outbound;
use super::synced::{Fingerprint, RowId, SyncedNotes, TrackedNote};
use crate::notes::edit::accept::have_same_scope;
use crate::notes::file::note::Note;
use crate::notes::index::card::Standing;

fn all(known: &SyncedNotes) -> impl Iterator<Item = (&RowId, &TrackedNote)> {
    known
        .notes
        .iter()
        .filter(|(id, _)| !known.rows.contains_key(id))
}

pub(super) fn files(known: &SyncedNotes) -> HashSet<String> {
    all(known).map(|(_, note)| note.file.clone()).collect()
}

/// A key on which two versions of one note can match, from the most reliable to the least.
#[derive(PartialEq, Eq, Hash)]
enum MatchKey {
    WordingAndPath(u64, PathBuf),
    Name(u64),
    Wording(u64),
    /// The path alone. Used only in a linked folder, which each machine may have at a different
    /// commit.
    Path(PathBuf),
}

fn match_keys(note: &Note, fingerprint: &Fingerprint) -> Vec<MatchKey> {
    let mut all = vec![MatchKey::WordingAndPath(
        fingerprint.wording,
        note.path.clone(),
    )];
    all.extend(fingerprint.name.map(MatchKey::Name));
    all.push(MatchKey::Wording(fingerprint.wording));
    all.push(MatchKey::Path(note.path.clone()));
    all
}

/// The local notes that have no row on the hub, indexed for matching.
#[derive(Default)]
pub(super) struct Newcomers {
    /// Each note in the scrubbed form in which it would be sent.
    notes: HashMap<RowId, (Note, Fingerprint)>,
    by_match_key: HashMap<MatchKey, Vec<RowId>>,
}

impl Newcomers {
    pub fn read(known: &SyncedNotes, outbound: &Outbound<'_>) -> Self {
        let mut newcomers = Self::default();
        for (id, tracked) in all(known) {
            let Ok(note) = local::read(&outbound.app.notebook, &tracked.file)
                .and_then(|it| outbound.note(&it))
            else {
                continue;
            };
            let fingerprint = Fingerprint::of(&note);
            let is_linked = outbound
                .app
                .notebook
                .is_in_a_linked_folder(Path::new(&tracked.file));
            for likeness in match_keys(&note, &fingerprint) {
                if is_linked || !matches!(likeness, MatchKey::Path(_)) {
                    newcomers
                        .by_match_key
                        .entry(likeness)
                        .or_default()
                        .push(id.clone());
                }
            }
            newcomers.notes.insert(id.clone(), (note, fingerprint));
        }
        newcomers
    }

    /// Removes and returns the newcomer that is a version of `theirs`. If `exactly` is set, only a
    /// newcomer with the same wording and path matches.
    pub fn take(&mut self, theirs: &Note, exactly: bool, outbound: &Outbound<'_>) -> Option<RowId> {
        if self.notes.is_empty() {
            return None;
        }
        let theirs = &outbound.note(theirs).ok()?;
        let its = Fingerprint::of(theirs);
        let mut likenesses = match_keys(theirs, &its);
        if exactly {
            likenesses.truncate(1);
        }
        let standing = |note: &Note| Standing::of(&note.path, &note.front);
        for likeness in &likenesses {
            let is_it = |(ours, fingerprint): &(Note, Fingerprint)| match likeness {
                MatchKey::Name(_) => ours.front.created == theirs.front.created,
                MatchKey::Path(_) => have_same_scope(ours, theirs),
                // A title taken from the file's name distinguishes notes, but may change when a
                // note is retired.
                MatchKey::Wording(_) | MatchKey::WordingAndPath(..) => {
                    have_same_scope(ours, theirs)
                        && fingerprint.has_same_wording_as(&its)
                        && (ours.title() == theirs.title() || standing(ours) != standing(theirs))
                }
            };
            let mut alike = self.by_match_key.get(likeness).into_iter().flatten();
            if let Some(id) = alike.find(|id| self.notes.get(id).is_some_and(is_it)) {
                self.notes.remove(id);
                return Some(id.clone());
            }
        }
        None
    }
}
