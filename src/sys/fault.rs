//! Fault injection for the test suite. Without the `fault-injection` feature every function here
//! is a constant, and no variable is read.

use std::fs::File;
use std::io::{self, Read, Write};
use std::os::unix::fs::MetadataExt;
use std::os::unix::net::UnixStream;
use std::sync::atomic::{AtomicUsize, Ordering};

use nix::errno::Errno;
use nix::sys::signal::{Signal, raise};

use super::clock::{self, Time};

#[cfg(feature = "fault-injection")]
fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok()
}

#[cfg(not(feature = "fault-injection"))]
fn variable(_name: &str) -> Option<String> {
    None
}

/// Kills this process with SIGKILL if `FAULT_KILL_AT` is `name`. That happens the first time that
/// the point is reached, or the Nth time if `FAULT_KILL_PASSING` is N.
pub fn kill_point(name: &str) {
    static PASSED: AtomicUsize = AtomicUsize::new(0);
    if variable("FAULT_KILL_AT").is_some_and(|wanted| wanted == name) {
        let passing = variable("FAULT_KILL_PASSING").and_then(|count| count.parse().ok());
        if PASSED.fetch_add(1, Ordering::Relaxed) + 1 == passing.unwrap_or(1) {
            let _ = raise(Signal::SIGKILL);
        }
    }
}

/// Whether `FAULT_BREAK` disables this safeguard, which is done to show that the tests notice.
pub fn is_disabled(safeguard: &str) -> bool {
    variable("FAULT_BREAK").is_some_and(|wanted| wanted == safeguard)
}

/// Returns the fake current time, read from the file that `FAULT_CLOCK` names.
pub fn clock() -> Option<Time> {
    clock::parse(
        std::fs::read_to_string(variable("FAULT_CLOCK")?)
            .ok()?
            .trim(),
    )
}

/// Returns the fake free space that `FAULT_FREE_BYTES` sets for every disk.
pub fn free_space() -> Option<u64> {
    variable("FAULT_FREE_BYTES")?.parse().ok()
}

/// Simulates a full disk: fails every write after the first `FAULT_DISK_FULL_AFTER` writes.
pub fn disk_space() -> io::Result<()> {
    static WRITES: AtomicUsize = AtomicUsize::new(0);
    match variable("FAULT_DISK_FULL_AFTER").and_then(|count| count.parse().ok()) {
        Some(allowed) if WRITES.fetch_add(1, Ordering::Relaxed) >= allowed => {
            Err(Errno::ENOSPC.into())
        }
        _ => Ok(()),
    }
}

/// Refuses a full sync, as a network share does, when `FAULT_BREAK` is `full-sync`.
pub fn full_sync() -> io::Result<()> {
    if is_disabled("full-sync") {
        Err(Errno::ENOTSUP.into())
    } else {
        Ok(())
    }
}

/// Tells the test that listens on the socket `FAULT_SYNC_SOCKET` which file is about to be synced,
/// and waits while it records what a power cut would now leave.
pub fn before_sync(file: &File) -> io::Result<()> {
    if let Some(socket) = variable("FAULT_SYNC_SOCKET") {
        let mut test = UnixStream::connect(socket)?;
        test.write_all(&file.metadata()?.ino().to_le_bytes())?;
        test.read_to_end(&mut Vec::new())?;
    }
    Ok(())
}
