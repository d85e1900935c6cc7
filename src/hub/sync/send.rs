//! Sends rows to the hub, a page at a time.

use anyhow::Result;

use super::Syncer;
use super::outbound::Outbound;
use crate::hub::client::Hub;
use crate::hub::client::notes::{NoteRow, PAGE_BYTES, PAGE_NOTES};
use crate::sys::fault;

impl Syncer<'_> {
    /// Sends this machine's versions. Returns false if the hub has a change that must be received
    /// first.
    pub(super) fn send(&mut self, hub: &mut Hub, rows: &[NoteRow]) -> Result<bool> {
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
    pub(super) fn scrub_hub(&mut self, hub: &mut Hub) -> Result<()> {
        let patterns = self.patterns();
        if self.scrubbed_with.contains(&patterns) && !self.known.must_scrub_hub {
            return Ok(());
        }
        let outbound = Outbound::new(self.app, &self.secret_names, &[])?;
        hub.scrub_texts(&self.app.scrubber, &outbound.aliases)?;
        let mut ids = Vec::from_iter(self.known.rows.keys());
        ids.retain(|id| {
            let note = self.known.notes.get(id);
            note.is_none_or(|note| note.is_unsent || self.kept_back.contains(&note.file))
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
