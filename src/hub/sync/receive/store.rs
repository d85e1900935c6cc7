//! Writes the winning version of a note to its file, and keeps the loser of a conflict.

use std::path::Path;

use anyhow::Result;
use tracing::info;

use super::{Meeting, Receiver, Version};
use crate::hub::sync::synced::{Fingerprint, RowId, TrackedNote};
use crate::hub::sync::{local, reconcile, transfer};
use crate::notes::file::note::Note;
use crate::notes::index::card::Standing;
use crate::scrub::REDACTED;
use crate::sys::text;

impl Receiver<'_> {
    pub(super) fn keep_loser(
        &mut self,
        loser: &Version,
        winner: &Version,
        meeting: Meeting,
    ) -> Result<()> {
        let (mut file, text) = reconcile::as_other_edit(&loser.note, &winner.note);
        // An unedited copy of a note that has since been retired needs no review.
        if meeting == Meeting::First
            && winner.standing().has_ended()
            && loser.note.is_as_first_written()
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
    pub(super) fn store(&mut self, id: &RowId, mut version: Version) -> Result<()> {
        let old = self.known.notes.get(id).cloned();
        let notebook = &self.app.notebook;
        let is_linked = old
            .as_ref()
            .is_some_and(|it| notebook.is_in_a_linked_folder(Path::new(&it.file)));
        let as_sent = |path: &str| self.outbound.other_text(path);
        let file = match &old {
            Some(old) if is_linked || as_sent(old.path()) == as_sent(&version.hub_path) => {
                old.file.clone()
            }
            _ => self.place_for(id, &version),
        };
        // A sidecar is replaced only along with the wording, and none is added to a linked folder.
        if let Some(old) = &old {
            let keeps_its_own = match local::read_sidecar(self.app, &old.file) {
                Some(_) => {
                    old.fingerprint.wording
                        == Fingerprint::of(&version.note.path, &version.note).wording
                }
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
                self.leave_out(&error);
                self.known.wanted.insert(id.clone());
                return Ok(());
            }
            written => written?,
        };
        self.forget(id);
        self.received.arrived.insert(file.clone());
        let tracked = TrackedNote {
            hub_path: (version.hub_path != file).then_some(version.hub_path),
            fingerprint: Fingerprint::of(&note.path, &note),
            file,
            // Without a stamp the next scan rereads the file, and so detects a secret in its name.
            stamp: stamp.filter(|_| !version.is_unsent),
            edits: version.edits,
            is_unsent: version.is_unsent,
        };
        self.track(id, tracked);
        Ok(())
    }

    fn place_for(&self, id: &RowId, version: &Version) -> String {
        let [file, spare] = transfer::places(&version.hub_path);
        let is_fit = match self.by_file.get(&file) {
            Some(owner) => owner == id,
            None => {
                self.transfer.is_free(&file)
                    && local::check(self.app, &file, &version.note.text).is_ok()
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
        let ours = local::read(self.app, &old.file)?.text;
        let sent = self.outbound.note_text(&ours);
        let is_new_text = sent != self.outbound.note_text(&text);
        let mut stamp = old.stamp;
        if is_new_text {
            let redactions = |text: &str| text.matches(REDACTED).count();
            if self.outbound.aliases.reveal(&sent) != text::printable(&ours)
                || redactions(&text) > redactions(&ours)
            {
                let kept = self.app.state.hub.keep_replaced(&ours)?;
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
