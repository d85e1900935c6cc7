//! The drain's lock: reflect's `drain.lock.d`, with an flock behind it, because reflect's script
//! deletes that folder even when another drain holds it. No PID read here is ever signalled.

use std::fs::{self, File, TryLockError};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::{State, json};
use crate::base::clock::{self, Time};
use crate::base::disk;
use crate::base::{fault, platform, text};

/// A process's start time is only known to the second, and is derived from the boot time.
const START_SLACK: Duration = Duration::from_secs(2);

/// After `kill -9` the sentinel holds the flock for a moment longer, until the writer is dead.
const SENTINEL_GRACE: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, PartialEq)]
pub enum Holder {
    Nobody,
    Live { pid: u32, since: Time },
    Stale { pid: Option<u32> },
}

pub enum Acquired {
    Held { lock: DrainLock, reclaimed: Holder },
    Busy { pid: Option<u32> },
    LostRace,
}

#[derive(PartialEq, Serialize, Deserialize)]
struct Owner {
    run: String,
}

pub struct DrainLock {
    folder: PathBuf,
    owner: Owner,
    flock: File,
}

impl State {
    pub fn lock_folder(&self) -> PathBuf {
        self.path("drain.lock.d")
    }

    /// Looks without touching. A PID counts only if its process is older than the pid file;
    /// otherwise the number has been reused, perhaps after a reboot.
    pub fn lock_holder(&self) -> Holder {
        if !self.lock_folder().exists() {
            return Holder::Nobody;
        }
        let file = self.lock_folder().join("pid");
        let pid = disk::read_text(&file, 64)
            .ok()
            .flatten()
            .and_then(|pid| text::without_bom(&pid).trim().parse().ok());
        let live = pid.and_then(|pid| {
            let written = disk::modified(&fs::metadata(&file).ok()?);
            let since = platform::process_start(pid)?;
            (since <= clock::after(written, START_SLACK)).then_some(Holder::Live { pid, since })
        });
        live.unwrap_or(Holder::Stale { pid })
    }

    pub fn lock_drain(&self) -> Result<Acquired> {
        let flock = disk::open_append(&self.path("drain.flock"))?;
        let started = Instant::now();
        loop {
            match flock.try_lock() {
                Ok(()) => break,
                Err(TryLockError::WouldBlock) if fault::broken("flock") => break,
                Err(TryLockError::WouldBlock) => match self.lock_holder() {
                    Holder::Live { pid, .. } => return Ok(Acquired::Busy { pid: Some(pid) }),
                    _ if started.elapsed() > SENTINEL_GRACE => {
                        return Ok(Acquired::Busy { pid: None });
                    }
                    _ => std::thread::sleep(Duration::from_millis(10)),
                },
                Err(TryLockError::Error(error)) => {
                    return Err(error).context("cannot lock drain.flock");
                }
            }
        }
        let folder = self.lock_folder();
        let reclaimed = match self.lock_holder() {
            // With the flock in our hands, no other drain of ours can be alive.
            Holder::Live { pid, .. } if folder.join("owner").exists() => {
                Holder::Stale { pid: Some(pid) }
            }
            Holder::Live { pid, .. } => return Ok(Acquired::Busy { pid: Some(pid) }),
            holder => holder,
        };
        if reclaimed != Holder::Nobody {
            disk::remove(&folder)?;
        }

        // Published already filled, so that nobody takes it for an abandoned folder.
        let staged = self.path("drain.lock.staged");
        let owner = Owner {
            run: super::new_id(),
        };
        disk::create_folder(&staged)?;
        disk::overwrite(
            &staged.join("pid"),
            format!("{}\n", std::process::id()).as_bytes(),
        )?;
        disk::overwrite(&staged.join("owner"), &json::document(&owner)?)?;
        Ok(match fs::rename(&staged, &folder) {
            Ok(()) => Acquired::Held {
                lock: DrainLock {
                    folder,
                    owner,
                    flock,
                },
                reclaimed,
            },
            Err(_) => Acquired::LostRace,
        })
    }
}

impl DrainLock {
    /// Whoever holds a copy of this descriptor keeps other drains out.
    pub fn flock(&self) -> &File {
        &self.flock
    }
}

impl Drop for DrainLock {
    fn drop(&mut self) {
        // The folder may have been deleted and made again by reflect; that one is not ours.
        if json::load(&self.folder.join("owner"))
            .is_ok_and(|owner| owner.as_ref() == Some(&self.owner))
        {
            let _ = fs::remove_dir_all(&self.folder);
        }
    }
}
