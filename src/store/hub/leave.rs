//! Leaving a hub, which also works in a build that cannot connect to one.

use anyhow::{Result, bail, ensure};
use serde::Serialize;

use super::job::{HubFault, Submission};
use crate::config::Config;
use crate::store::State;
use crate::store::drain_lock::{self, AcquireResult, DrainLock, LockFolder};
use crate::store::journal::QueueLock;
use crate::store::queue::entry::Subject;
use crate::sys::disk;

pub fn queue_here(state: &State, job: &Submission) -> Result<()> {
    let file = state.hub.save_returned_job(job)?;
    let queue = &state.queue;
    if queue.lines()?.iter().all(|line| line.name() != file) {
        queue.append_synced(&[job.origin.entry(Subject::ReturnedJob(file))])?;
    }
    Ok(())
}

/// The result of `hub leave`.
#[derive(Default, Serialize)]
pub struct LeaveReport {
    /// How many of this machine's jobs were moved back to its local queue.
    pub returned: usize,
    /// How many jobs stay on the hub for the member's other machines. `None` if the hub could not
    /// be queried.
    pub staying: Option<usize>,
}

pub fn acquire_drain_lock(drain_lock: &LockFolder) -> Result<DrainLock> {
    let pid = match drain_lock.acquire()? {
        AcquireResult::Held { lock, .. } => return Ok(lock),
        AcquireResult::Busy { pid } => pid,
        AcquireResult::LostRace => None,
    };
    bail!(
        "{}; try again once it has ended",
        drain_lock::busy_message(pid)
    )
}

/// Leaves the hub: syncs once more, takes this machine's waiting jobs back, and removes the local
/// hub state. With `force`, it succeeds even if the hub cannot be used.
pub fn leave(
    config: &Config,
    state: &State,
    force: bool,
    take_jobs_back: impl FnOnce(&mut LeaveReport, &DrainLock) -> Result<()>,
) -> Result<LeaveReport> {
    config.require_valid()?;
    ensure!(state.hub.is_joined(config), "this machine has no hub");
    let lock = acquire_drain_lock(&state.drain_lock)?;
    ensure!(
        force || !state.hub.attempts.may_have_open(),
        "a call for one of the hub's jobs is not settled yet; `reflect-drain run` settles it, and `hub leave --force` gives it up"
    );
    let mut left = LeaveReport::default();
    match take_jobs_back(&mut left, &lock) {
        Err(error) if error.is::<HubFault>() && force => {}
        Err(error) if error.is::<HubFault>() => {
            bail!(
                "{error:#}. `hub leave --force` leaves all the same, and the jobs that the hub has stay there"
            )
        }
        done => done?,
    }
    // Taking the lock completes any interrupted settlement, which may add to the outbox.
    drop(QueueLock::take(state)?);
    for file in state.hub.unsent()? {
        for job in state.hub.read_unsent(&file)? {
            queue_here(state, &job)?;
            left.returned += 1;
        }
        disk::remove(&file)?;
    }
    state.hub.leave()?;
    Ok(left)
}
