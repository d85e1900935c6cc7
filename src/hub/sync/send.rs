//! Sends the notes that have changed here. A file is read only if its stamp has changed.

use std::collections::{HashMap, HashSet};

use anyhow::Result;

use super::Syncer;
use super::local::{self, LocalNote};
use crate::app::App;
use crate::base::{disk, text};
use crate::hub::Hub;
use crate::hub::notes::{NoteRow, PAGE_BYTES, PAGE_NOTES, Put};
use crate::notes::card::Card;
use crate::notes::index::Index;
use crate::state::hub::SyncedNote;
use crate::state::journal::QueueLock;

/// A row to send, and what to remember once the hub has written it.
struct Change {
    row: NoteRow,
    synced: SyncedNote,
}

impl Syncer<'_> {
    /// Returns whether there was anything to send.
    pub(super) fn send(&mut self, hub: &mut Hub) -> Result<bool> {
        let changes = self.changes()?;
        let mut refused = Vec::new();
        let mut rest = &changes[..];
        while !rest.is_empty() {
            let (page, later) = rest.split_at(page_length(rest));
            rest = later;
            let results = hub.put_notes(&Vec::from_iter(page.iter().map(|change| &change.row)))?;
            for (change, result) in page.iter().zip(results) {
                match result {
                    Put::Written(revision) => {
                        let synced = SyncedNote {
                            revision,
                            ..change.synced.clone()
                        };
                        self.synced.sent += usize::from(synced.version.is_some());
                        self.known.by_key.insert(change.row.key.clone(), synced);
                    }
                    Put::Refused(theirs) => refused.push(theirs),
                }
            }
        }
        self.receive(refused)?;
        self.save()?;
        Ok(!changes.is_empty())
    }

    /// The files that are new or changed come first, so that no machine sees a move as a loss.
    fn changes(&mut self) -> Result<Vec<Change>> {
        let app = self.app;
        // Under the lock, no move is half done.
        let _lock = QueueLock::take(&app.state)?;
        let index = Index::open(&app.notebook)?;
        let mut keys = HashMap::new();
        for (key, note) in &self.known.by_key {
            keys.insert(note.file.clone(), key.clone());
        }
        let mut changes = Vec::new();
        for card in index.cards() {
            changes.extend(self.change_of(card, keys.get(&card.file)));
        }

        let listed: HashSet<_> = index.cards().iter().map(|card| &card.file).collect();
        for (key, note) in &self.known.by_key {
            if note.version.is_some() && !listed.contains(&note.file) && self.is_gone(&note.file) {
                changes.push(Change {
                    row: NoteRow {
                        key: key.clone(),
                        revision: note.revision,
                        text: None,
                        sidecar: None,
                    },
                    synced: SyncedNote {
                        file: note.file.clone(),
                        ..SyncedNote::default()
                    },
                });
            }
        }
        Ok(changes)
    }

    /// `key` is the one that the file has been synced under, if it has.
    fn change_of(&mut self, card: &Card, key: Option<&String>) -> Option<Change> {
        let app = self.app;
        let known = key.and_then(|key| self.known.by_key.get_mut(key));
        if known
            .as_ref()
            .is_some_and(|known| known.stamp == Some(card.stamp))
            || is_excluded(app, card)
        {
            return None;
        }
        // One that has gone meanwhile is seen to by the next sync.
        let note = LocalNote::read(app, &card.file).ok()?;
        let mut revision = 0;
        if let Some(known) = known {
            if known.version.as_ref() == Some(&note.version) {
                known.stamp = Some(card.stamp);
                return None;
            }
            revision = known.revision;
        }
        if let Err(error) = local::check(app, &card.file, &note.scrubbed) {
            local::warn(
                app,
                &format!("a note is not sent, since without its secrets it is damaged: {error:#}"),
            );
            return None;
        }
        Some(Change {
            row: NoteRow {
                key: key.cloned().unwrap_or_else(|| self.new_key(&card.file)),
                revision,
                text: Some(note.scrubbed),
                sidecar: local::scrubbed_sidecar(app, &card.file),
            },
            synced: SyncedNote {
                file: card.file.clone(),
                revision,
                version: Some(note.version),
                stamp: Some(card.stamp),
            },
        })
    }

    /// The file's own name, unless that holds a secret or is the key of another file.
    fn new_key(&self, file: &str) -> String {
        let scrubbed = self.app.scrubber.clean(file);
        if scrubbed == file && !self.known.by_key.contains_key(file) {
            return scrubbed;
        }
        format!("{scrubbed} {}", text::digest(file, 8))
    }

    /// A damaged file is not gone, nor is one behind a link to a disk that is not mounted.
    fn is_gone(&self, file: &str) -> bool {
        let path = self.app.notebook.root.join(file);
        matches!(disk::optional(path.symlink_metadata()), Ok(None))
            && !path.ancestors().any(disk::is_dangling)
    }
}

pub(super) fn is_excluded(app: &App, card: &Card) -> bool {
    card.project
        .as_ref()
        .is_some_and(|project| project.is_excluded(app.exclusion()))
}

fn page_length(changes: &[Change]) -> usize {
    let mut bytes = 0;
    for (count, Change { row, .. }) in changes.iter().enumerate() {
        if count == PAGE_NOTES || bytes >= PAGE_BYTES {
            return count;
        }
        bytes += row.text.as_ref().map_or(0, String::len);
        bytes += row.sidecar.as_ref().map_or(0, String::len);
    }
    changes.len()
}
