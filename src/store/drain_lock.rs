//! The lock that allows one drain at a time. It is reflect's `drain.lock.d` folder plus an flock,
//! because reflect's script deletes that folder even when another drain holds it. No PID read here
//! is ever signalled.

use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::stamps::NumberFile;
use crate::ids;
use crate::sys::clock::{self, Time};
use crate::sys::{disk, fault, json, platform};

/// The tolerance when comparing a process's start time, which is known only to the second and is
/// derived from the boot time.
const START_SLACK: Duration = Duration::from_secs(2);

/// How long to wait for an flock that has no live holder. After `kill -9` the sentinel process
/// keeps the flock for a moment, until the writer is dead.
const SENTINEL_GRACE: Duration = Duration::from_secs(1);

/// Who holds the lock folder, according to its pid file.
#[derive(Clone, Copy, PartialEq)]
pub enum LockHolder {
    Nobody,
    Live { pid: u32, since: Time },
    Stale { pid: Option<u32> },
}

/// The result of trying to take the drain lock.
pub enum AcquireResult {
    /// The lock was taken. `reclaimed` is the stale holder of the old lock folder, if there was
    /// one.
    Held {
        lock: DrainLock,
        reclaimed: LockHolder,
    },
    Busy {
        pid: Option<u32>,
    },
    /// reflect's script created the lock folder between our check and our rename.
    LostRace,
}

/// The `owner` file of a lock folder. It marks the folder as ours and names the run that made it.
#[derive(PartialEq, Serialize, Deserialize)]
struct Owner {
    run: String,
}

/// The paths of the drain lock, through which it is inspected and acquired.
pub struct LockFolder {
    pub path: PathBuf,
    staged: PathBuf,
    flock: PathBuf,
}

impl LockFolder {
    pub(super) fn new(root: &Path) -> Self {
        Self {
            path: root.join("drain.lock.d"),
            staged: root.join("drain.lock.staged"),
            flock: root.join("drain.flock"),
        }
    }

    /// Whether a drain may be running. Cheaper than [`Self::holder`], which inspects the process.
    pub fn may_be_held(&self) -> bool {
        self.path.exists()
    }

    /// Returns the current holder of the lock. Changes nothing.
    pub fn holder(&self) -> LockHolder {
        if !self.may_be_held() {
            return LockHolder::Nobody;
        }
        let file = self.path.join("pid");
        let pid = NumberFile(file.clone())
            .read()
            .and_then(|pid| u32::try_from(pid).ok());
        // A process younger than the pid file has reused the PID, perhaps after a reboot.
        if let Some(pid) = pid
            && let Some(written) = disk::modified_at(&file)
            && let Some(since) = platform::process_start(pid)
            && since <= clock::after(written, START_SLACK)
        {
            return LockHolder::Live { pid, since };
        }
        LockHolder::Stale { pid }
    }

    /// Takes the flock and then the lock folder, replacing a stale folder.
    pub fn acquire(&self) -> Result<AcquireResult> {
        let flock = disk::open_append(&self.flock)?;
        let started = Instant::now();
        while !try_flock(&flock)? {
            if let LockHolder::Live { pid, .. } = self.holder() {
                return Ok(AcquireResult::Busy { pid: Some(pid) });
            }
            if started.elapsed() > SENTINEL_GRACE {
                return Ok(AcquireResult::Busy { pid: None });
            }
            std::thread::sleep(Duration::from_millis(10));
        }

        let reclaimed = match self.holder() {
            // We hold the flock, so no other drain of ours can be alive.
            LockHolder::Live { pid, .. } if self.path.join("owner").exists() => {
                LockHolder::Stale { pid: Some(pid) }
            }
            LockHolder::Live { pid, .. } => return Ok(AcquireResult::Busy { pid: Some(pid) }),
            holder => holder,
        };
        if reclaimed != LockHolder::Nobody {
            disk::remove(&self.path)?;
        }

        // Fill the folder before renaming it into place, so that it never looks abandoned.
        let owner = Owner { run: ids::new_id() };
        disk::create_folder(&self.staged)?;
        disk::overwrite(
            &self.staged.join("pid"),
            format!("{}\n", std::process::id()).as_bytes(),
        )?;
        disk::overwrite(
            &self.staged.join("owner"),
            &json::serialize_document(&owner)?,
        )?;
        if fs::rename(&self.staged, &self.path).is_err() {
            return Ok(AcquireResult::LostRace);
        }
        let lock = DrainLock {
            folder: self.path.clone(),
            owner,
            flock,
        };
        Ok(AcquireResult::Held { lock, reclaimed })
    }
}

/// Tries to take the flock without waiting, and returns whether that succeeded.
fn try_flock(flock: &File) -> Result<bool> {
    match flock.try_lock() {
        Ok(()) => Ok(true),
        Err(TryLockError::WouldBlock) => Ok(fault::is_disabled("flock")),
        Err(TryLockError::Error(error)) => Err(error).context("cannot lock drain.flock"),
    }
}

/// The held drain lock: proof that this process is the only drain. Functions that rely on that take
/// it as a parameter.
pub struct DrainLock {
    folder: PathBuf,
    owner: Owner,
    flock: File,
}

impl DrainLock {
    /// Returns the locked file. Any process with a copy of this descriptor keeps other drains out.
    pub fn flock(&self) -> &File {
        &self.flock
    }
}

impl Drop for DrainLock {
    fn drop(&mut self) {
        // reflect may have deleted and recreated the folder, so remove it only if it is ours.
        if let Ok(Some(owner)) = json::load::<Owner>(&self.folder.join("owner"))
            && owner == self.owner
        {
            let _ = fs::remove_dir_all(&self.folder);
        }
    }
}

/// Says that another drain has the lock. `pid` is `None` if its process id is unknown.
pub fn busy_message(pid: Option<u32>) -> String {
    let pid = pid.map_or("?".into(), |pid| pid.to_string());
    format!("another drain is running (pid={pid})")
}
