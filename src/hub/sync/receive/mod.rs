//! Applies the hub's rows to the files here.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use anyhow::Result;
use tracing::info;

use super::choice::{Choice, choose};
use super::local::{self, LocalNote};
use super::{Syncer, send};
use crate::base::{disk, fault, text};
use crate::hub::notes::NoteRow;
use crate::model::names::NoteId;
use crate::model::row::NoteChanges;
use crate::notes::card::Card;
use crate::notes::index::Index;
use crate::notes::operations::Operations;
use crate::notes::transfer::{self, Transfer};
use crate::notes::{stem_of, twins};
use crate::reflect::handoff;
use crate::state::hub::SyncedNote;
use crate::state::journal::QueueLock;

/// The files that some rows have touched.
#[derive(Default)]
struct Touched {
    /// The sound notes that were here before.
    listed: HashSet<String>,
    /// The files that belong to a key.
    keyed: HashSet<String>,
    written: HashSet<String>,
    /// Those, and the files that had the hub's text already, as after a sync that was killed.
    arrived: HashSet<String>,
    losers: HashSet<String>,
    /// Gone on the hub, and still here.
    to_remove: Vec<String>,
}

impl Syncer<'_> {
    pub(super) fn receive(&mut self, mut rows: Vec<NoteRow>) -> Result<()> {
        let known = &self.known.by_key;
        rows.retain(|row| {
            known
                .get(&row.key)
                .is_none_or(|note| note.revision != row.revision)
        });
        if rows.is_empty() {
            return Ok(());
        }
        let app = self.app;
        let lock = QueueLock::take(&app.state)?;
        let mut touched = Touched::default();
        for card in Index::open(&app.notebook)?.cards() {
            touched.listed.insert(card.file.clone());
        }
        touched
            .keyed
            .extend(known.values().map(|note| note.file.clone()));
        self.tell_reflect(&rows, &lock)?;

        // What is known changes only once every file has.
        let mut by_key = self.known.by_key.clone();
        let transfer = Transfer::new(&app.notebook, &lock);
        for row in rows {
            let mut note = by_key.remove(&row.key).unwrap_or_else(|| SyncedNote {
                file: self.place(&row.key, &touched),
                ..SyncedNote::default()
            });
            touched.keyed.insert(note.file.clone());
            self.apply(&row, &mut note, &transfer, &mut touched)?;
            by_key.insert(row.key, note);
        }
        fault::kill_point("hub-notes-written");
        let open = || Operations::open(&app.notebook, &lock);
        remove(
            &mut open()?,
            &transfer,
            &touched.to_remove,
            &app.notebook.root,
        )?;
        let synced = by_key.values().filter(|note| note.version.is_some());
        let not_new: HashSet<_> = synced
            .map(|note| &note.file)
            .chain(&touched.losers)
            .collect();
        let is_new = |card: &Card| !not_new.contains(&card.file) && !send::is_excluded(app, card);
        twins::uphold_retirements(&mut open()?, &transfer, &touched.arrived, is_new)?;
        twins::fold(&mut open()?, &touched.arrived, is_new)?;
        transfer.finish()?;
        self.known.by_key = by_key;
        self.synced.received += touched.written.len();
        self.synced.conflicts += touched.losers.len();
        Ok(())
    }

    /// The file for a key that is new here. Only a plain key, or a file that we listed, is a name.
    fn place(&self, key: &str, touched: &Touched) -> String {
        let is_free = || {
            transfer::is_plain(key) && self.app.notebook.root.join(key).symlink_metadata().is_err()
        };
        if !touched.keyed.contains(key) && (touched.listed.contains(key) || is_free()) {
            key.to_owned()
        } else {
            transfer::file_for(key)
        }
    }

    fn apply(
        &self,
        row: &NoteRow,
        note: &mut SyncedNote,
        transfer: &Transfer<'_>,
        touched: &mut Touched,
    ) -> Result<()> {
        let (app, file) = (self.app, note.file.clone());
        let path = app.notebook.root.join(&file);
        let theirs = row.text.as_deref().map(text::printable);
        if let Some(Err(error)) = theirs.as_ref().map(|text| local::check(app, &file, text)) {
            local::warn(app, &format!("a note from the hub is left out: {error:#}"));
            note.revision = row.revision;
            return Ok(());
        }
        let ours = if touched.listed.contains(&file) || touched.written.contains(&file) {
            Some(LocalNote::read(app, &file)?)
        } else if path.symlink_metadata().is_ok() || path.ancestors().any(disk::is_dangling) {
            // It is damaged or out of reach. Once it is back it is sent, refused, and compared then.
            if let Some(version) = &mut note.version {
                version.whole = 0;
            }
            note.stamp = None;
            return Ok(());
        } else {
            None
        };

        // As we would send it, since another machine may have fewer patterns of secrets than this one.
        let version = theirs
            .as_deref()
            .map(|text| transfer::synced_version(&app.scrubber.clean(text)));
        let choice = choose(
            note.version.as_ref(),
            ours.as_ref().map(|ours| &ours.version),
            version.as_ref(),
        );
        if version.is_some() && version.as_ref() == ours.as_ref().map(|ours| &ours.version) {
            touched.arrived.insert(file.clone());
        }
        (note.revision, note.version, note.stamp) = (row.revision, version, None);
        let loser = match choice {
            Choice::TheirsOverOurs => ours.as_ref().map(|ours| ours.written.as_str()),
            Choice::OursOverTheirs => theirs.as_deref(),
            Choice::Ours | Choice::Theirs => None,
        };
        if let Some(loser) = loser {
            let copy = transfer.keep_loser(&file, loser)?;
            info!("{file} was changed on two machines; one version is kept as {copy}");
            touched.losers.insert(copy);
        }
        if matches!(choice, Choice::Ours | Choice::OursOverTheirs) {
            return Ok(());
        }
        if let Some(ours) = ours
            .as_ref()
            .filter(|ours| ours.would_lose_secrets(theirs.as_deref()))
        {
            let kept = app.state.hub.keep_replaced(&ours.written)?;
            info!(
                "{file} held text that the hub lacks; it is kept as {}",
                kept.display()
            );
        }
        match theirs {
            Some(text) => {
                let sidecar = row.sidecar.as_deref().map(text::printable);
                note.stamp = transfer.put(&file, &text, sidecar.as_deref())?;
                touched.arrived.insert(file.clone());
                touched.written.insert(file);
            }
            None => touched.to_remove.push(file),
        }
        Ok(())
    }

    /// Before the change, so that a crash costs a needless reindex and never a stale one.
    fn tell_reflect(&self, rows: &[NoteRow], lock: &QueueLock<'_>) -> Result<()> {
        let Some(owed) = handoff::owed(self.app) else {
            return Ok(());
        };
        let mut changes = NoteChanges::default();
        for row in rows {
            let is_new = row.text.is_some()
                && !self.known.by_key.contains_key(&row.key)
                && transfer::is_plain(&row.key);
            match transfer::stem_in_use(&row.key) {
                Some(stem) if is_new => changes.created.push(NoteId::of_stem(&stem)),
                _ => changes.updated.push(NoteId(row.key.clone())),
            }
        }
        self.app.state.handoff.save(&owed.with(&changes), lock)
    }
}

/// Removes the files that have moved, or were retired already. One that somebody deleted while it was
/// in use is archived instead, so that a slip on one machine loses nothing on the others.
fn remove(
    notes: &mut Operations<'_>,
    transfer: &Transfer<'_>,
    files: &[String],
    root: &Path,
) -> Result<()> {
    let going: HashSet<_> = files.iter().collect();
    let mut ids = HashMap::new();
    let mut staying = HashSet::new();
    for card in notes.index().cards() {
        if going.contains(&card.file) {
            ids.insert(card.file.clone(), card.own_id.clone());
        } else {
            staying.insert(card.own_id.clone());
        }
    }
    for (file, id) in ids {
        if staying.contains(&id) || transfer::is_retired(&file) {
            transfer.remove(&file)?;
        } else {
            let path = root.join(&file);
            notes.put_away(&path, &stem_of(&path))?;
        }
    }
    Ok(())
}
