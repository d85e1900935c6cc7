//! Keeps this machine's Markdown files and the member's notes on the hub the same.
//!
//! Each file is a row, so a note that moves, as when it is retired, is one row that appears and one
//! that goes. The state folder remembers each row as it was last synced, and [`choice`] decides from
//! that whose change counts. The files are changed first and that memory last: after a crash the two
//! sides are found to be the same already.

mod choice;
mod local;
mod offers;
mod receive;
mod send;

use anyhow::{Result, ensure};
use tracing::info;

use super::{Hub, Member};
use crate::app::App;
use crate::base::{disk, fault};
use crate::model::hub::Synced;
use crate::state::hub::SyncedNotes;

/// A conflict makes a file of its own to send, so one round is not always enough.
const MAX_ROUNDS: usize = 5;

/// The caller holds the drain's lock, so there is one of these on a machine.
pub struct Syncer<'a> {
    app: &'a App,
    known: SyncedNotes,
    /// What `known` was when it was last saved.
    saved: SyncedNotes,
    pub synced: Synced,
}

impl<'a> Syncer<'a> {
    pub fn new(app: &'a App, member: &Member) -> Self {
        let saved = app.state.hub.notes.load().unwrap_or_default();
        let mut known = saved.clone();
        // Another hub, one that was restored from a backup, or another folder of notes.
        if (&known.identity, known.copy) != (&member.identity, member.copy)
            || known.revision > member.notes_revision
            || known.root != app.notebook.root
        {
            known = SyncedNotes {
                identity: member.identity.clone(),
                copy: member.copy,
                root: app.notebook.root.clone(),
                ..SyncedNotes::default()
            };
        }
        let mut syncer = Self {
            app,
            known,
            saved,
            synced: Synced::default(),
        };
        syncer.forget_missing_folders();
        syncer
    }

    /// A whole folder that is gone is fetched again. It is more likely lost than emptied on purpose.
    fn forget_missing_folders(&mut self) {
        let root = &self.app.notebook.root;
        let mut missing = self.app.notebook.folders().to_vec();
        missing.retain(|folder| !folder.exists());
        let count = self.known.by_key.len();
        self.known.by_key.retain(|_, note| {
            note.version.is_none()
                || !missing
                    .iter()
                    .any(|folder| root.join(&note.file).starts_with(folder))
        });
        if self.known.by_key.len() < count {
            self.known.revision = 0;
        }
    }

    /// Receives what has changed on the hub, and sends what has changed here.
    pub fn sync(&mut self, hub: &mut Hub) -> Result<()> {
        for _ in 0..MAX_ROUNDS {
            self.receive_all(hub)?;
            if !self.send(hub)? {
                break;
            }
        }
        Ok(())
    }

    /// Receives, if the hub's notes are known to have got further than ours.
    pub fn catch_up(&mut self, hub: &mut Hub, revision: i64) -> Result<()> {
        if revision > self.known.revision {
            self.receive_all(hub)?;
        }
        Ok(())
    }

    /// A sync that also puts other members' offers into review.
    pub fn sync_with_offers(&mut self, hub: &mut Hub) -> Result<()> {
        self.sync(hub)?;
        let (taken, held) = offers::hold(self.app, hub)?;
        if !taken.is_empty() {
            self.synced.offered += held;
            // The member's other machines get them as notes, so they are sent before they are taken.
            self.sync(hub)?;
            hub.take_offers(&taken)?;
        }
        if self.synced != Synced::default() {
            let Synced {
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

    fn receive_all(&mut self, hub: &mut Hub) -> Result<()> {
        for folder in self.app.notebook.folders() {
            ensure!(
                !disk::is_dangling(&folder),
                "{} is a link that leads nowhere",
                folder.display()
            );
        }
        let mut rows = Vec::new();
        let mut revision = self.known.revision;
        // All pages are applied together, so that both rows of a move are seen.
        loop {
            let mut page = hub.notes_after(revision)?;
            match page.last() {
                Some(last) if last.revision > revision => revision = last.revision,
                _ => break,
            }
            rows.append(&mut page);
        }
        self.receive(rows)?;
        self.known.revision = revision;
        self.save()
    }

    fn save(&mut self) -> Result<()> {
        if self.known != self.saved {
            fault::kill_point("hub-sync");
            self.app.state.hub.notes.save(&self.known)?;
            self.saved.clone_from(&self.known);
        }
        Ok(())
    }
}
