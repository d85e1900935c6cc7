//! Keeps the state folder from growing without end. The ledger and the archive are kept whole.

use std::path::Path;
use std::time::Duration;

use anyhow::Result;

use super::cursor::{CURSORS, Cursor};
use super::{State, json};
use crate::base::clock::{self, Time};
use crate::base::disk;

const KEEP: Duration = Duration::from_secs(30 * 86_400);

impl State {
    /// Needs the drain's lock. The parts that read whole folders run once a day.
    pub fn prune(&self, notes_folders: &[std::path::PathBuf], now: Time) -> Result<()> {
        let _lock = self.lock_queue()?;
        self.prune_spools()?;
        self.compact_counters()?;
        let last = self.last_prune.read();
        if last.is_some_and(|last| clock::within(last, clock::DAY, now)) {
            return Ok(());
        }
        self.prune_seen(now)?;
        remove_older(&self.markers.folder, KEEP, now, |_| true)?;
        let transcript_is_gone =
            |path: &Path| !json::load_or_default::<Cursor>(path).transcript.exists();
        remove_older(&self.path(CURSORS), KEEP, now, transcript_is_gone)?;

        let is_staging = |path: &Path| {
            path.file_name()
                .is_some_and(|name| name.to_string_lossy().starts_with(disk::STAGING_PREFIX))
        };
        for folder in ["", "retired", "inflight"]
            .map(|name| self.path(name))
            .iter()
            .chain(notes_folders)
        {
            // Litter only; a notes folder that cannot be read is reported where it matters.
            let _ = remove_older(folder, clock::DAY, now, is_staging);
        }
        self.last_prune.write(now)
    }
}

fn remove_older(
    folder: &Path,
    age: Duration,
    now: Time,
    unwanted: impl Fn(&Path) -> bool,
) -> Result<()> {
    for file in disk::list(folder)? {
        if file
            .metadata()
            .is_ok_and(|metadata| clock::older_than(disk::modified(&metadata), age, now))
            && unwanted(&file.path())
        {
            disk::remove(&file.path())?;
        }
    }
    Ok(())
}
