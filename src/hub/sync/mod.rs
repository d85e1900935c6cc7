//! Syncs this machine's Markdown files with the member's notes on the hub.
//!
//! Each note is one row, with a random id and the set of edits that led to its text. A round
//! fetches new rows, scans the files for edits, applies the rows, and sends what the hub lacks.
//! [`choice`] decides from the edits alone which version is newer, so a restored hub needs no other
//! handling.
//!
//! The files are written first, then the sync state is saved, and only then are rows sent. After a
//! crash between those steps, the next round finds that the two sides already agree.

pub mod aliases;
mod choice;
mod excluded;
mod fetch;
mod fingerprint;
mod linked;
mod local;
mod migrate;
mod newcomers;
mod offers;
mod outbound;
mod receive;
mod reconcile;
pub mod redact;
mod survey;
pub mod synced;
mod transfer;
mod twins;

use std::collections::{BTreeSet, HashSet};

use anyhow::{Result, bail, ensure};
use tracing::info;

use super::client::notes::{NoteRow, PAGE_BYTES, PAGE_NOTES};
use super::client::{Hub, Member, connection};
use super::files::SyncFiles;
use crate::app::App;
use crate::notes::edit::operations::Operations;
use crate::notes::index::Index;
use crate::notes::undo::log::{Actor, Operation};
use crate::store::hub::NameSet;
use crate::store::hub::job::SyncCounts;
use crate::store::journal::QueueLock;
use crate::sys::{disk, fault, text};
use fetch::FetchedRows;
use outbound::Outbound;
use survey::FileScan;
use synced::SyncedNotes;

/// The most rounds in one sync. A round is repeated if another machine has sent a note meanwhile.
const MAX_ROUNDS: usize = 100;

/// Syncs this machine's notes with the hub. The caller holds the drain's lock, so a machine has
/// only one `Syncer` at a time.
pub struct Syncer<'a> {
    app: &'a App,
    files: SyncFiles,
    known: SyncedNotes,
    /// The value of `known` when it was last saved.
    saved: SyncedNotes,
    secret_names: BTreeSet<String>,
    /// The digest of each set of secret patterns that the hub's texts have been scrubbed with.
    scrubbed_with: Vec<String>,
    /// The files that cannot be sent because they are damaged, unreachable or excluded.
    unsendable_files: HashSet<String>,
    /// The fingerprint of the notes' index at the last scan.
    pub fingerprint: u64,
    pub synced: SyncCounts,
}

impl<'a> Syncer<'a> {
    pub fn new(app: &'a App, member: &Member) -> Result<Self> {
        migrate::from_paths(&app.state.root, &app.notebook, &app.scrubber)?;
        let files = SyncFiles::at(&app.state.root);
        let mut known = files.notes.load().unwrap_or_default();
        if known.identity != member.identity || known.root != app.notebook.root {
            known = SyncedNotes {
                identity: member.identity.clone(),
                root: app.notebook.root.clone(),
                ..SyncedNotes::default()
            };
        }
        Ok(Self {
            app,
            saved: known.clone(),
            known,
            secret_names: files.secret_names.load().unwrap_or_default().names,
            files,
            scrubbed_with: member.scrubbed_with.clone(),
            unsendable_files: HashSet::new(),
            fingerprint: 0,
            synced: SyncCounts::default(),
        })
    }

    /// Receives what has changed on the hub, and sends what has changed here.
    pub fn sync(&mut self, hub: &mut Hub) -> Result<()> {
        for _ in 0..MAX_ROUNDS {
            let asked_for = self.known.wanted.clone();
            let unsent = self.receive(hub)?;
            // If the scan asked for more rows, fetch them before sending: a file that seems new may
            // belong to one of them.
            if self.known.wanted.is_subset(&asked_for) && self.send(hub, &unsent)? {
                return self.scrub_hub(hub);
            }
        }
        bail!(connection::outage(
            "other machines keep changing the hub's notes; the next run sends ours"
        ))
    }

    /// Receives the hub's changes if `revision` is newer than the last one that this machine has.
    pub fn catch_up(&mut self, hub: &mut Hub, revision: i64) -> Result<()> {
        if revision > self.known.revision {
            self.receive(hub)?;
        }
        Ok(())
    }

    /// Syncs, and also holds other members' offers for review.
    pub fn sync_with_offers(&mut self, hub: &mut Hub) -> Result<()> {
        self.sync(hub)?;
        let (taken, held) = offers::hold(self.app, hub)?;
        if !taken.is_empty() {
            self.synced.offered += held;
            // Send the held notes before marking the offers as taken, since the member's other
            // machines get the offers only as notes.
            self.sync(hub)?;
            hub.mark_offers_taken(&taken)?;
        }
        if self.synced != SyncCounts::default() {
            let SyncCounts {
                sent,
                received,
                conflicts,
                offered,
            } = self.synced;
            info!(
                "hub sync: sent={sent} received={received} conflicts={conflicts} offered={offered}"
            );
        }
        Ok(())
    }

    /// Brings the files up to date with the hub, and returns the rows that the hub then lacks.
    fn receive(&mut self, hub: &mut Hub) -> Result<Vec<NoteRow>> {
        for folder in self.app.notebook.folders() {
            ensure!(
                !disk::is_dangling(&folder),
                "{} is a link that leads nowhere",
                folder.display()
            );
        }
        let fetched = fetch::changed_rows(hub, &self.known)?;
        let unsent = self.reconcile(fetched);
        if unsent.is_err() {
            // As after a crash, the next round starts from what was saved.
            self.known.clone_from(&self.saved);
        }
        unsent
    }

    fn reconcile(&mut self, fetched: FetchedRows) -> Result<Vec<NoteRow>> {
        let app = self.app;
        // The lock ensures that no note is in the middle of being moved.
        let lock = QueueLock::take(&app.state)?;
        let mut index = Index::open(&app.notebook)?;
        let (mut survey, mut outbound) = self.survey(&index)?;
        let received = receive::apply(fetched, &mut self.known, &survey, &outbound, &lock)?;
        self.synced.received += received.written;
        self.synced.conflicts += received.conflicts;
        if !received.arrived.is_empty() {
            fault::kill_point("hub-notes-written");
            drop(index);
            let mut new = newcomers::files(&self.known);
            new.retain(|file| !outbound.excluded.contains(file));
            let mut notes = Operations::open(&app.notebook, Operation::new(Actor::Hub), &lock)?;
            twins::merge_duplicates(&mut notes, &app.scrubber, &received.arrived, |card| {
                new.contains(&card.file)
            })?;
            twins::break_merge_cycles(&mut notes, &received.arrived)?;
            index = notes.finish()?;
            (survey, outbound) = self.survey(&index)?;
        }
        linked::remove_copies(&self.files, &app.notebook, &mut self.known, &lock)?;
        self.fingerprint = index.fingerprint();
        self.unsendable_files = &survey.unreadable | &outbound.excluded;
        let mut rows = Vec::new();
        for (id, note) in &self.known.notes {
            if note.is_unsent
                && !self.unsendable_files.contains(&note.file)
                && !self.known.wanted.contains(id)
            {
                rows.extend(outbound.row(id, note));
            }
        }
        self.save()?;
        Ok(rows)
    }

    /// Scans the files for changes, and works out what must now be scrubbed or withheld from the
    /// hub.
    fn survey(&mut self, index: &Index) -> Result<(FileScan, Outbound<'a>)> {
        let has_new_patterns = !self
            .known
            .patterns
            .starts_with(&redact::patterns_digest(&self.app.scrubber));
        if has_new_patterns {
            // Any note's name may contain a secret now, so clear the stamps to reread every note.
            for note in self.known.notes.values_mut() {
                note.stamp = None;
            }
        }
        let survey = survey::survey(
            &self.app.state.errors,
            &self.app.notebook,
            &self.app.scrubber,
            index,
            &mut self.known,
            has_new_patterns,
        );
        if !survey.secret_names.is_subset(&self.secret_names) {
            let names = &self.secret_names | &survey.secret_names;
            self.secret_names = names.clone();
            self.files.secret_names.save(&NameSet { names })?;
        }
        let excluded = excluded::cards(index, &self.app.exclusion);
        let outbound = Outbound::new(self.app, &self.secret_names, &excluded)?;
        let patterns = self.patterns_digest();
        if self.known.patterns != patterns {
            outbound.mark_scrubbed_notes_unsent(&mut self.known);
            // Even if another machine has scrubbed the hub with these patterns, this machine may
            // have sent jobs since then that were not scrubbed with them.
            self.known.must_scrub_hub |= !self.known.patterns.is_empty();
            self.known.patterns = patterns;
        }
        Ok((survey, outbound))
    }

    /// Returns a digest of all that is scrubbed: the secret patterns, and the names that contain a
    /// secret.
    fn patterns_digest(&self) -> String {
        let names = Vec::from_iter(self.secret_names.iter().cloned()).join("\n");
        redact::patterns_digest(&self.app.scrubber) + &text::digest(names, 16)
    }

    fn save(&mut self) -> Result<()> {
        if self.known != self.saved {
            fault::kill_point("hub-sync");
            self.files.notes.save(&self.known)?;
            self.saved.clone_from(&self.known);
        }
        Ok(())
    }

    /// Sends this machine's versions. Returns false if the hub has a change that must be received
    /// first.
    fn send(&mut self, hub: &mut Hub, rows: &[NoteRow]) -> Result<bool> {
        let count = self.put(hub, rows)?;
        for row in &rows[..count] {
            if let Some(note) = self.known.notes.get_mut(&row.id) {
                note.is_unsent = false;
            }
        }
        self.synced.sent += count;
        self.save()?;
        Ok(count == rows.len())
    }

    /// Scrubs the hub's data, unless that has been done with the current patterns. Call it after
    /// `send`, which has already replaced the notes that can be sent.
    fn scrub_hub(&mut self, hub: &mut Hub) -> Result<()> {
        let patterns = self.patterns_digest();
        if self.scrubbed_with.contains(&patterns) && !self.known.must_scrub_hub {
            return Ok(());
        }
        let outbound = Outbound::new(self.app, &self.secret_names, &[])?;
        hub.scrub_texts(&self.app.scrubber, &outbound.aliases)?;
        let mut ids = Vec::from_iter(self.known.rows.keys());
        ids.retain(|id| {
            let note = self.known.notes.get(id);
            note.is_none_or(|note| note.is_unsent || self.unsendable_files.contains(&note.file))
        });
        let mut rows = Vec::new();
        for row in hub.notes_with(&ids)? {
            rows.extend(outbound.scrubbed_again(&row));
        }
        if self.put(hub, &rows)? == rows.len() {
            hub.record_scrubbing(&patterns)?;
            self.scrubbed_with.push(patterns);
            self.known.must_scrub_hub = false;
        }
        self.save()
    }

    /// Writes rows to the hub page by page, and returns how many the hub accepted.
    fn put(&mut self, hub: &mut Hub, rows: &[NoteRow]) -> Result<usize> {
        let mut count = 0;
        while count < rows.len() {
            let page = first_page(&rows[count..]);
            let Some(revisions) = hub.put_notes(self.known.revision, page)? else {
                break;
            };
            fault::kill_point("hub-notes-put");
            for (row, revision) in page.iter().zip(revisions) {
                self.known.rows.insert(row.id.clone(), revision);
                self.known.revision = revision;
            }
            count += page.len();
        }
        Ok(count)
    }
}

fn first_page(rows: &[NoteRow]) -> &[NoteRow] {
    let mut bytes = 0;
    for (count, row) in rows.iter().enumerate() {
        if count == PAGE_NOTES || bytes >= PAGE_BYTES {
            return &rows[..count];
        }
        bytes += row.text.as_ref().map_or(0, String::len);
        bytes += row.sidecar.as_ref().map_or(0, String::len);
    }
    rows
}
