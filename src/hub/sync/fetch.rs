//! Fetches the note rows that this machine has not seen, or all rows if the hub has lost any.

use std::collections::BTreeMap;

use anyhow::Result;
use tracing::info;

use super::synced::{RowId, SyncedNotes};
use crate::hub::client::Hub;
use crate::hub::client::notes::NoteRow;
use crate::sys::fault;

/// The note rows that one round of a sync has fetched.
#[derive(Default)]
pub(super) struct FetchedRows {
    pub rows: BTreeMap<RowId, NoteRow>,
    /// The hub's newest revision.
    pub revision: i64,
    /// Whether `rows` holds all the hub's rows, and not only the changed ones.
    pub is_everything: bool,
}

pub(super) fn changed_rows(hub: &mut Hub, known: &SyncedNotes) -> Result<FetchedRows> {
    if known.revision > 0 {
        let mut fetched = FetchedRows {
            revision: known.revision,
            ..FetchedRows::default()
        };
        fetched.add(hub.notes_with(&Vec::from_iter(&known.wanted))?);
        let sum = fetched.add_later_changes(hub)?;
        if sum == Some(fetched.expected_revision_sum(known)) || fault::is_disabled("sync-restore") {
            return Ok(fetched);
        }
        info!("the hub has lost changes to the notes, as after a restore; comparing them all");
    }
    let mut everything = FetchedRows {
        is_everything: true,
        ..FetchedRows::default()
    };
    everything.add_later_changes(hub)?;
    Ok(everything)
}

impl FetchedRows {
    fn add(&mut self, rows: Vec<NoteRow>) {
        self.rows
            .extend(rows.into_iter().map(|row| (row.id.clone(), row)));
    }

    /// Fetches every change after `revision`, and returns the sum of the hub's revisions.
    fn add_later_changes(&mut self, hub: &mut Hub) -> Result<Option<i128>> {
        loop {
            let page = hub.notes_after(self.revision, None)?;
            let last = page.rows.last().map_or(0, |row| row.revision);
            self.add(page.rows);
            let is_last = page.sum.is_some() || last <= self.revision;
            self.revision = self.revision.max(last);
            if is_last {
                return Ok(page.sum);
            }
        }
    }

    /// Returns the expected sum of the hub's revisions. The real sum differs if the hub has lost
    /// changes.
    fn expected_revision_sum(&self, known: &SyncedNotes) -> i128 {
        let mut sum = 0;
        for (id, revision) in &known.rows {
            if !self.rows.contains_key(id) {
                sum += i128::from(*revision);
            }
        }
        for row in self.rows.values() {
            sum += i128::from(row.revision);
        }
        sum
    }
}
