//! Decides what each of the hub's rows means for the notes here. [`store`] writes the result.

mod store;

use std::collections::{HashMap, HashSet};

use anyhow::Result;
use tracing::info;

use super::choice::{Choice, Side, choose};
use super::fetch::Fetched;
use super::local;
use super::newcomers::Newcomers;
use super::outbound::Outbound;
use super::survey::Survey;
use crate::app::App;
use crate::base::{fault, text};
use crate::hub::notes::NoteRow;
use crate::model::names::NoteId;
use crate::model::row::NoteChanges;
use crate::notes::card::Standing;
use crate::notes::note::Note;
use crate::notes::reconcile;
use crate::notes::transfer::{self, Transfer};
use crate::reflect::handoff;
use crate::state::journal::QueueLock;
use crate::state::synced::{Edits, Fingerprint, RowId, SyncedNotes, TrackedNote};

#[derive(Default)]
pub(super) struct Received {
    /// The files that a row has been applied to.
    pub arrived: HashSet<String>,
    pub written: usize,
    pub conflicts: usize,
}

/// A version of a note, before it has a file here. The note's path is the one that it would like.
struct Version {
    note: Note,
    hub_path: String,
    sidecar: Option<String>,
    edits: Edits,
    /// It is not the hub's row as it stands.
    is_unsent: bool,
    /// It is from a backup of schema 2, so it is older than ours, though its edits do not show that.
    predates_edits: bool,
}

impl Version {
    fn standing(&self) -> Standing {
        Standing::of(&self.note.path, &self.note.front)
    }

    fn side(&self) -> Side<'_> {
        Side {
            edits: &self.edits,
            standing: self.standing(),
            is_pinned: self.note.front.is_pinned(),
        }
    }

    /// Whether the note is pinned once this version has won over the other.
    fn pin_after(&self, loser: &Self) -> bool {
        let [ours, its] = [self, loser].map(|it| it.note.front.is_pinned());
        if !loser.edits.changes_state(&self.edits) || self.standing().has_ended() {
            ours
        } else if self.edits.changes_state(&loser.edits) {
            ours || its
        } else {
            its
        }
    }

    fn retire_as_deleted(&mut self) {
        info!("{} was deleted, so its note is retired", self.hub_path);
        if let Some(retired) = reconcile::as_retired(&self.note, "its file was deleted") {
            self.note = retired;
        }
        self.hub_path = transfer::in_archive(&self.hub_path);
        self.edits.add_change_of_state();
        self.is_unsent = true;
    }
}

/// How a row comes to be compared with a note here.
#[derive(Clone, Copy, PartialEq)]
enum Meeting {
    Usual,
    /// The two have not been synced before, so nothing is known of their past.
    First,
    /// The row is older than one that the hub has had.
    AfterRestore,
}

struct Receiver<'a> {
    app: &'a App,
    known: &'a mut SyncedNotes,
    survey: &'a Survey,
    outbound: &'a Outbound<'a>,
    transfer: Transfer<'a>,
    /// The note that each file is, even if it cannot be seen now.
    by_file: HashMap<String, RowId>,
    received: Received,
}

pub(super) fn apply(
    fetched: Fetched,
    known: &mut SyncedNotes,
    survey: &Survey,
    outbound: &Outbound<'_>,
    lock: &QueueLock<'_>,
) -> Result<Received> {
    let app = outbound.app;
    if fetched.is_everything {
        forget_lost_rows(&fetched, known);
    }
    known.wanted.retain(|id| known.rows.contains_key(id));
    known.revision = fetched.revision;
    let mut rows = Vec::from_iter(fetched.rows.into_values());
    rows.retain(|row| {
        known.rows.get(&row.id) != Some(&row.revision) || known.wanted.contains(&row.id)
    });
    if rows.is_empty() {
        return Ok(Received::default());
    }
    // Of two notes that want one place, the older one gets it.
    rows.sort_by_key(|row| row.revision);
    tell_reflect(app, &rows, known, lock)?;
    let files = known
        .notes
        .iter()
        .map(|(id, note)| (note.file.clone(), id.clone()));
    let mut receiver = Receiver {
        app,
        by_file: files.collect(),
        known,
        survey,
        outbound,
        transfer: Transfer::new(&app.notebook, lock),
        received: Received::default(),
    };
    receiver.apply(rows)?;
    fault::kill_point("hub-notes-copied");
    receiver.transfer.finish()?;
    Ok(receiver.received)
}

/// The notes that the hub has lost are sent again.
fn forget_lost_rows(everything: &Fetched, known: &mut SyncedNotes) {
    known.rows.retain(|id, _| everything.rows.contains_key(id));
    for (id, note) in &mut known.notes {
        note.is_unsent |= !everything.rows.contains_key(id);
    }
}

/// Before the change, so that a crash costs a needless reindex and never a stale one.
fn tell_reflect(
    app: &App,
    rows: &[NoteRow],
    known: &SyncedNotes,
    lock: &QueueLock<'_>,
) -> Result<()> {
    let Some(owed) = handoff::owed(app) else {
        return Ok(());
    };
    let mut changes = NoteChanges::default();
    for row in rows {
        match transfer::stem_in_use(&row.path) {
            Some(stem) if !known.notes.contains_key(&row.id) => {
                changes.created.push(NoteId::of_stem(&stem))
            }
            _ => changes.updated.push(NoteId(row.path.clone())),
        }
    }
    app.state.handoff.save(&owed.with(&changes), lock)
}

impl Receiver<'_> {
    fn apply(&mut self, rows: Vec<NoteRow>) -> Result<()> {
        let (mut unknown, mut orphans) = (Vec::new(), Vec::new());
        for row in rows {
            let before = self.known.rows.insert(row.id.clone(), row.revision);
            self.known.wanted.remove(&row.id);
            if row.text.is_none() {
                orphans.extend(self.detach(&row.id));
                continue;
            }
            let Some(mut theirs) = self.their_version(&row) else {
                continue;
            };
            let went_back = before > Some(row.revision);
            theirs.predates_edits = went_back && row.edits.0.contains(&row.revision);
            if self.survey.missing.contains(&row.id) {
                self.replace_deleted(&row.id, theirs)?;
            } else if self.known.notes.contains_key(&row.id) {
                self.merge(
                    &row.id,
                    theirs,
                    if went_back {
                        Meeting::AfterRestore
                    } else {
                        Meeting::Usual
                    },
                )?;
            } else {
                unknown.push((row.id, theirs));
            }
        }
        self.add(unknown)?;
        for id in orphans {
            self.retire_orphan(&id)?;
        }
        Ok(())
    }

    /// `None`, with a warning, if the row is unfit to be obeyed.
    fn their_version(&self, row: &NoteRow) -> Option<Version> {
        let reveal = |text: &str| self.outbound.aliases.reveal(&text::printable(text));
        let (text, hub_path) = (reveal(row.text.as_ref()?), reveal(&row.path));
        let [place, spare] = transfer::places(&hub_path);
        let mut note = local::check(self.app, &spare, &text)
            .inspect_err(|error| self.leave_out(error))
            .ok()?;
        note.path = place.into();
        Some(Version {
            note,
            hub_path,
            sidecar: row.sidecar.as_deref().map(reveal),
            edits: row.edits.clone(),
            // Another machine may have fewer secret patterns than this one.
            is_unsent: self.outbound.scrubbed_again(row).is_some(),
            predates_edits: false,
        })
    }

    /// `None` if the note's file is damaged or out of reach.
    fn our_version(&self, id: &RowId) -> Option<Version> {
        let tracked = self.known.notes.get(id)?;
        if self.survey.unreadable.contains(&tracked.file) {
            return None;
        }
        Some(Version {
            note: local::read(self.app, &tracked.file).ok()?,
            hub_path: tracked.path().to_owned(),
            sidecar: local::read_sidecar(self.app, &tracked.file),
            edits: tracked.edits.clone(),
            is_unsent: true,
            predates_edits: false,
        })
    }

    fn leave_out(&self, error: &anyhow::Error) {
        local::warn(
            self.app,
            &format!("a note from the hub is left out: {error:#}"),
        );
    }

    fn forget(&mut self, id: &RowId) -> Option<TrackedNote> {
        let note = self.known.notes.remove(id)?;
        self.by_file.remove(&note.file);
        Some(note)
    }

    fn track(&mut self, id: &RowId, note: TrackedNote) {
        self.by_file.insert(note.file.clone(), id.clone());
        self.known.notes.insert(id.clone(), note);
    }

    /// Makes a newcomer of a note whose row has no text, since it may have moved to another row.
    fn detach(&mut self, id: &RowId) -> Option<RowId> {
        let mut note = self
            .forget(id)
            .filter(|_| !self.survey.missing.contains(id))?;
        note.is_unsent = true;
        let new_id = RowId::random();
        self.track(&new_id, note);
        Some(new_id)
    }

    /// Retires a detached note that matched no other row and has no edit here: another machine has
    /// deleted it.
    fn retire_orphan(&mut self, id: &RowId) -> Result<()> {
        match self.our_version(id) {
            Some(mut ours) if ours.edits == Edits::default() && !ours.standing().has_ended() => {
                ours.retire_as_deleted();
                self.store(id, ours)
            }
            _ => Ok(()),
        }
    }

    /// Puts the hub's text of a deleted note among the retired ones. A rewording or a move that this
    /// machine has not seen counts for more than the deletion.
    fn replace_deleted(&mut self, id: &RowId, mut theirs: Version) -> Result<()> {
        let deletion_counts = self.forget(id).is_some_and(|ours| {
            !theirs.edits.rewords(&ours.edits)
                && transfer::top_folder(ours.path()) == transfer::top_folder(&theirs.hub_path)
        });
        if deletion_counts && !theirs.standing().has_ended() {
            theirs.retire_as_deleted();
        }
        self.store(id, theirs)
    }

    /// Writes the notes that are new here, unless a newcomer is that note already.
    fn add(&mut self, mut unknown: Vec<(RowId, Version)>) -> Result<()> {
        if unknown.is_empty() {
            return Ok(());
        }
        let mut newcomers = Newcomers::read(self.known, self.outbound);
        for exactly in [true, false] {
            for (id, theirs) in std::mem::take(&mut unknown) {
                let newcomer = newcomers.take(&theirs.note, exactly, self.outbound);
                match newcomer.and_then(|old_id| self.forget(&old_id)) {
                    Some(ours) => self.adopt(&id, ours, theirs)?,
                    None => unknown.push((id, theirs)),
                }
            }
        }
        for (id, theirs) in unknown {
            self.store(&id, theirs)?;
        }
        Ok(())
    }

    /// Gives a newcomer the id of the hub's row for it.
    fn adopt(&mut self, id: &RowId, mut ours: TrackedNote, theirs: Version) -> Result<()> {
        let its = Fingerprint::of(&theirs.note.path, &theirs.note);
        if ours.fingerprint.says_the_same_as(&its) && ours.fingerprint.state == its.state {
            ours.edits = theirs.edits.clone();
        }
        if transfer::top_folder(&ours.file) == transfer::top_folder(&theirs.hub_path) {
            ours.hub_path = Some(theirs.hub_path.clone());
        }
        self.track(id, ours);
        self.merge(id, theirs, Meeting::First)
    }

    fn merge(&mut self, id: &RowId, theirs: Version, meeting: Meeting) -> Result<()> {
        let hub_went_back = meeting == Meeting::AfterRestore;
        let Some(mut ours) = self.our_version(id) else {
            self.known.wanted.insert(id.clone());
            return Ok(());
        };
        if theirs.predates_edits {
            ours.edits.0.extend(&theirs.edits.0);
        }
        let [ours_as_sent, theirs_as_sent] = [&ours.note, &theirs.note].map(|note| {
            let sent = self.outbound.note(note);
            let sent = sent.as_ref().unwrap_or(note);
            Fingerprint::of(&sent.path, sent)
        });
        let say_the_same = ours_as_sent.says_the_same_as(&theirs_as_sent);
        let choice = choose(ours.side(), theirs.side(), say_the_same, hub_went_back);
        let (mut winner, loser) = match choice {
            Choice::Ours | Choice::OursOverTheirs => (ours, theirs),
            Choice::Theirs | Choice::TheirsOverOurs => (theirs, ours),
        };
        if matches!(choice, Choice::OursOverTheirs | Choice::TheirsOverOurs)
            && !fault::broken("sync-conflict")
        {
            self.keep_loser(&loser, &winner, meeting)?;
        }
        let is_concurrent = !winner.edits.includes(&loser.edits);
        let is_pinned = winner.pin_after(&loser);
        if let Some(note) = reconcile::with_gains(&winner.note, &loser.note, is_pinned) {
            (winner.note, winner.is_unsent) = (note, true);
        }
        if is_concurrent {
            winner.edits.0.extend(loser.edits.0);
            winner.is_unsent = true;
        }
        winner.sidecar = winner.sidecar.or(loser.sidecar);
        self.store(id, winner)
    }
}
