//! Merges the hub's rows into the local notes, and writes the winning version of each to its file.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use anyhow::Result;
use tracing::info;

use super::choice::{MergeWinner, Side, choose};
use super::fetch::FetchedRows;
use super::newcomers::Newcomers;
use super::outbound::Outbound;
use super::survey::FileScan;
use super::synced::{Edits, Fingerprint, RowId, SyncedNotes, TrackedNote};
use super::transfer::{self, Transfer};
use super::{local, reconcile};
use crate::app::App;
use crate::config::Config;
use crate::hub::client::notes::NoteRow;
use crate::hub::files::SyncFiles;
use crate::ids::NoteId;
use crate::notes::file::note::Note;
use crate::notes::index::card::Standing;
use crate::notes::learn::draft::file_stem;
use crate::scrub::REDACTED;
use crate::store::handoff::HandoffFiles;
use crate::store::journal::QueueLock;
use crate::store::ledger::row::NoteChanges;
use crate::sys::{fault, text};

/// The result of applying the fetched rows.
#[derive(Default)]
pub(super) struct Received {
    /// The files that a row has been applied to.
    pub arrived: HashSet<String>,
    pub written: usize,
    pub conflicts: usize,
}

/// One version of a note, before it is stored locally. `note.path` is its preferred path.
struct Version {
    note: Note,
    hub_path: String,
    sidecar: Option<String>,
    edits: Edits,
    /// The version differs from the hub's current row, so it must be sent.
    is_unsent: bool,
    /// The version comes from a backup of schema 2, so it is older than the local version although
    /// its edits do not show that.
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

    /// Whether the note is pinned after this version has won over `loser`.
    fn pin_after(&self, loser: &Self) -> bool {
        let [ours, its] = [self, loser].map(|it| it.note.front.is_pinned());
        if !loser.edits.has_state_change_not_in(&self.edits) || self.standing().has_ended() {
            ours
        } else if self.edits.has_state_change_not_in(&loser.edits) {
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

/// The circumstances in which a hub row is merged with a local note.
#[derive(Clone, Copy, PartialEq)]
enum MergeKind {
    Usual,
    /// The row and the note have never been synced, so they have no shared history.
    First,
    /// The row is older than one that the hub had before, as after a restore.
    AfterRestore,
}

struct RowMerger<'a> {
    app: &'a App,
    known: &'a mut SyncedNotes,
    survey: &'a FileScan,
    outbound: &'a Outbound<'a>,
    transfer: Transfer<'a>,
    /// The row id of each tracked file, including files that cannot be read now.
    by_file: HashMap<String, RowId>,
    received: Received,
}

pub(super) fn apply(
    fetched: FetchedRows,
    known: &mut SyncedNotes,
    survey: &FileScan,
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
    // If two notes want the same path, the one with the older revision gets it.
    rows.sort_by_key(|row| row.revision);
    record_handoff(&app.config, &app.state.handoff, &rows, known, lock)?;
    let files = known
        .notes
        .iter()
        .map(|(id, note)| (note.file.clone(), id.clone()));
    let mut receiver = RowMerger {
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

/// Forgets the rows that the hub has lost, and marks their notes to be sent again.
fn forget_lost_rows(everything: &FetchedRows, known: &mut SyncedNotes) {
    known.rows.retain(|id, _| everything.rows.contains_key(id));
    for (id, note) in &mut known.notes {
        note.is_unsent |= !everything.rows.contains_key(id);
    }
}

/// Records the incoming changes for the hand-off to reflect. Called before the files change, so
/// that a crash causes at worst a needless reindex and never a stale index.
fn record_handoff(
    config: &Config,
    handoff_files: &HandoffFiles,
    rows: &[NoteRow],
    known: &SyncedNotes,
    lock: &QueueLock<'_>,
) -> Result<()> {
    let Some(owed) = handoff_files.pending_if_in_use(config) else {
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
    handoff_files.save(&owed.with(&changes), lock)
}

impl RowMerger<'_> {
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
                let meeting = if went_back {
                    MergeKind::AfterRestore
                } else {
                    MergeKind::Usual
                };
                self.merge(&row.id, theirs, meeting)?;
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

    /// Parses a row into the hub's version of a note. Warns and returns `None` if the note is
    /// invalid.
    fn their_version(&self, row: &NoteRow) -> Option<Version> {
        let reveal = |text: &str| self.outbound.aliases.reveal(&text::printable(text));
        let (text, hub_path) = (reveal(row.text.as_ref()?), reveal(&row.path));
        let [place, spare] = transfer::candidate_paths(&hub_path);
        let mut note = local::parse_validated(&self.app.notebook, &spare, &text)
            .inspect_err(|error| self.warn_skipped(error))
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

    /// Reads the local version of a note. Returns `None` if its file is damaged or unreachable.
    fn our_version(&self, id: &RowId) -> Option<Version> {
        let tracked = self.known.notes.get(id)?;
        if self.survey.unreadable.contains(&tracked.file) {
            return None;
        }
        Some(Version {
            note: local::read(&self.app.notebook, &tracked.file).ok()?,
            hub_path: tracked.path().to_owned(),
            sidecar: local::read_sidecar(&self.app.notebook, &tracked.file),
            edits: tracked.edits.clone(),
            is_unsent: true,
            predates_edits: false,
        })
    }

    fn warn_skipped(&self, error: &anyhow::Error) {
        local::warn(
            &self.app.state.errors,
            &self.app.scrubber,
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

    /// Gives a new random id to a note whose row has no text, and returns that id. The note is then
    /// a newcomer, and can match another row that it may have moved to.
    fn detach(&mut self, id: &RowId) -> Option<RowId> {
        let mut note = self
            .forget(id)
            .filter(|_| !self.survey.missing.contains(id))?;
        note.is_unsent = true;
        let new_id = RowId::random();
        self.track(&new_id, note);
        Some(new_id)
    }

    /// Retires a detached note that matched no other row and has no local edit, since another
    /// machine must have deleted it.
    fn retire_orphan(&mut self, id: &RowId) -> Result<()> {
        match self.our_version(id) {
            Some(mut ours) if ours.edits == Edits::default() && !ours.standing().has_ended() => {
                ours.retire_as_deleted();
                self.store(id, ours)
            }
            _ => Ok(()),
        }
    }

    /// Stores the hub's version of a locally deleted note as a retired note. If the hub has a
    /// rewording or a move that this machine has not seen, that overrides the deletion.
    fn replace_deleted(&mut self, id: &RowId, mut theirs: Version) -> Result<()> {
        let deletion_counts = self.forget(id).is_some_and(|ours| {
            !theirs.edits.has_rewording_not_in(&ours.edits)
                && transfer::top_folder(ours.path()) == transfer::top_folder(&theirs.hub_path)
        });
        if deletion_counts && !theirs.standing().has_ended() {
            theirs.retire_as_deleted();
        }
        self.store(id, theirs)
    }

    /// Stores the rows that have no local note. A row that matches a newcomer is merged with it
    /// instead.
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

    /// Gives a newcomer the id of its matching hub row, and merges the two versions.
    fn adopt(&mut self, id: &RowId, mut ours: TrackedNote, theirs: Version) -> Result<()> {
        let its = Fingerprint::of(&theirs.note);
        if ours.fingerprint.has_same_wording_as(&its) && ours.fingerprint.state == its.state {
            ours.edits = theirs.edits.clone();
        }
        if transfer::top_folder(&ours.file) == transfer::top_folder(&theirs.hub_path) {
            ours.hub_path = Some(theirs.hub_path.clone());
        }
        self.track(id, ours);
        self.merge(id, theirs, MergeKind::First)
    }

    fn merge(&mut self, id: &RowId, theirs: Version, meeting: MergeKind) -> Result<()> {
        let hub_went_back = meeting == MergeKind::AfterRestore;
        let Some(mut ours) = self.our_version(id) else {
            self.known.wanted.insert(id.clone());
            return Ok(());
        };
        if theirs.predates_edits {
            ours.edits.0.extend(&theirs.edits.0);
        }
        let [ours_as_sent, theirs_as_sent] = [&ours.note, &theirs.note].map(|note| {
            let sent = self.outbound.note(note);
            Fingerprint::without_id(sent.as_ref().unwrap_or(note))
        });
        let say_the_same = ours_as_sent.has_same_wording_as(&theirs_as_sent);
        let choice = choose(ours.side(), theirs.side(), say_the_same, hub_went_back);
        let (mut winner, loser) = match choice {
            MergeWinner::Ours | MergeWinner::OursOverTheirs => (ours, theirs),
            MergeWinner::Theirs | MergeWinner::TheirsOverOurs => (theirs, ours),
        };
        if matches!(
            choice,
            MergeWinner::OursOverTheirs | MergeWinner::TheirsOverOurs
        ) && !fault::is_disabled("sync-conflict")
        {
            self.keep_loser(&loser, &winner, meeting)?;
        }
        let is_concurrent = !winner.edits.includes(&loser.edits);
        let is_pinned = winner.pin_after(&loser);
        if let Some(note) = reconcile::merge_into_winner(&winner.note, &loser.note, is_pinned) {
            (winner.note, winner.is_unsent) = (note, true);
        }
        if is_concurrent {
            winner.edits.0.extend(loser.edits.0);
            winner.is_unsent = true;
        }
        winner.sidecar = winner.sidecar.or(loser.sidecar);
        self.store(id, winner)
    }

    fn keep_loser(&mut self, loser: &Version, winner: &Version, meeting: MergeKind) -> Result<()> {
        let (mut file, text) = reconcile::loser_as_proposal(&loser.note, &winner.note);
        // An unedited copy of a note that has since been retired needs no review.
        if meeting == MergeKind::First && winner.standing().has_ended() && is_unedited(&loser.note)
        {
            file = transfer::in_archive(&file);
        }
        if self.transfer.is_free(&file) {
            self.transfer.put(&file, &text, None)?;
        }
        info!(
            "{} was changed on two machines; one version is kept as {file}",
            winner.hub_path
        );
        self.received.conflicts += 1;
        Ok(())
    }

    /// Writes a version to its file, and updates the sync state. If writing into a linked folder
    /// fails, the row is fetched and tried again later.
    fn store(&mut self, id: &RowId, mut version: Version) -> Result<()> {
        let old = self.known.notes.get(id).cloned();
        let notebook = &self.app.notebook;
        let is_linked = old
            .as_ref()
            .is_some_and(|it| notebook.is_in_a_linked_folder(Path::new(&it.file)));
        let as_sent = |path: &str| self.outbound.scrub_plain_text(path);
        let file = match &old {
            Some(old) if is_linked || as_sent(old.path()) == as_sent(&version.hub_path) => {
                old.file.clone()
            }
            _ => self.path_for(id, &version),
        };
        // A sidecar is replaced only along with the wording, and none is added to a linked folder.
        if let Some(old) = &old {
            let keeps_its_own = match local::read_sidecar(&self.app.notebook, &old.file) {
                Some(_) => old.fingerprint.wording == Fingerprint::of(&version.note).wording,
                None => is_linked,
            };
            if keeps_its_own {
                version.sidecar = None;
            }
        }
        // Files are never moved out of a linked folder, so the note's front matter must mark it as
        // retired.
        if transfer::top_folder(&file) != transfer::top_folder(&version.hub_path)
            && Standing::of(Path::new(&file), &version.note.front) == Standing::Live
            && let Some(retired) =
                reconcile::as_retired(&version.note, "another machine moved it out of use")
        {
            version.note = retired;
        }
        let (note, stamp) = match self.write(old.as_ref(), &file, &version) {
            Err(error) if is_linked => {
                self.warn_skipped(&error);
                self.known.wanted.insert(id.clone());
                return Ok(());
            }
            written => written?,
        };
        self.forget(id);
        self.received.arrived.insert(file.clone());
        let tracked = TrackedNote {
            hub_path: (version.hub_path != file).then_some(version.hub_path),
            fingerprint: Fingerprint::of(&note),
            file,
            // Without a stamp the next scan rereads the file, and so detects a secret in its name.
            stamp: stamp.filter(|_| !version.is_unsent),
            edits: version.edits,
            is_unsent: version.is_unsent,
        };
        self.track(id, tracked);
        Ok(())
    }

    fn path_for(&self, id: &RowId, version: &Version) -> String {
        let [file, spare] = transfer::candidate_paths(&version.hub_path);
        let is_fit = match self.by_file.get(&file) {
            Some(owner) => owner == id,
            None => {
                self.transfer.is_free(&file)
                    && local::parse_validated(&self.app.notebook, &file, &version.note.text).is_ok()
            }
        };
        if is_fit { file } else { spare }
    }

    /// Writes a version to `file`, and returns the note that the file then holds and its stamp.
    ///
    /// A note that moves is written at its old path and then renamed, so there is always exactly
    /// one copy. A file that differs from the version only by its secrets keeps its text.
    fn write(
        &mut self,
        old: Option<&TrackedNote>,
        file: &str,
        version: &Version,
    ) -> Result<(Note, Option<u64>)> {
        let (mut text, sidecar) = (version.note.text.clone(), version.sidecar.as_deref());
        let Some(old) = old else {
            self.received.written += 1;
            let stamp = self.transfer.put(file, &text, sidecar)?;
            return Ok((Note::parse(Path::new(file), text)?, stamp));
        };
        let ours = local::read(&self.app.notebook, &old.file)?.text;
        let sent = self.outbound.scrub_note_text(&ours);
        let is_new_text = sent != self.outbound.scrub_note_text(&text);
        let mut stamp = old.stamp;
        if is_new_text {
            let redactions = |text: &str| text.matches(REDACTED).count();
            if self.outbound.aliases.reveal(&sent) != text::printable(&ours)
                || redactions(&text) > redactions(&ours)
            {
                let kept = SyncFiles::at(&self.app.state.root).back_up_replaced_note(&ours)?;
                info!(
                    "{} held text that the hub lacks; it is kept as {}",
                    old.file,
                    kept.display()
                );
            }
            stamp = self.transfer.put(&old.file, &text, sidecar)?;
        } else {
            text = ours;
        }
        if old.file != file {
            stamp = self.transfer.rename(&old.file, file)?;
        }
        self.received.written += usize::from(is_new_text || old.file != file);
        Ok((Note::parse(Path::new(file), text)?, stamp))
    }
}

/// Whether the note is unedited: its id still matches the hash of its title and body, and its
/// rule is unchanged.
fn is_unedited(note: &Note) -> bool {
    note.front.id == NoteId::of_stem(&file_stem(note.title(), note.body())).0
        && !note.has_hand_edited_rule()
}
